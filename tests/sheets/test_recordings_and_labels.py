from pathlib import Path

import pytest

from lexicortex.errors import InputError
from lexicortex.sheets.labels import read_labels
from lexicortex.sheets.recordings import Recording, read_recordings
from tests.recordings.file_writers import write_tsv


def read_single_row(directory, **cells):
    columns = {"participant": "P1", "file": "b.nii", **cells}
    return read_recordings(write_tsv(directory / "r.tsv", **{k: [v] for k, v in columns.items()}))[
        "P1"
    ][0]


def test_participant_ids_stay_text_and_rows_stay_ordered(tmp_path):
    file = write_tsv(
        tmp_path / "r.tsv", participant=["NA", "1", "01", "1"], file=["a", "z", "c", "b"]
    )
    file_names = {
        name: [row.file.name for row in rows] for name, rows in read_recordings(file).items()
    }
    assert file_names == {"01": ["c"], "1": ["z", "b"], "NA": ["a"]}


def test_windows_afni_and_home_paths_are_resolved(tmp_path):
    row = read_single_row(tmp_path, file=r"sub 1\stats+tlrc.", mask="n/a", trials="~/t.tsv")
    file, trials = tmp_path / "sub 1" / "stats+tlrc.HEAD", Path.home() / "t.tsv"
    assert row == Recording(file=file, trials=trials)


@pytest.mark.parametrize(
    ("column_name", "expected_name"),
    [
        ("masks", "mask"),
        ("Mask file", "mask"),
        ("brain_mask", "mask"),
        ("maks", "mask"),
        ("trial", "trials"),
        ("axis", "axes"),
        ("refrence", "reference"),
        ("stimulus_id", "stimulus"),
    ],
)
def test_misspelt_column_is_rejected(tmp_path, column_name, expected_name):
    with pytest.raises(InputError, match=f"would be ignored. Did you mean '{expected_name}'"):
        read_single_row(tmp_path, **{column_name: "x"})


def test_unrelated_columns_are_ignored(tmp_path):
    others = dict.fromkeys(["task", "session", "run", "age", "sex", "notes", "trial_type"], "x")
    assert read_single_row(tmp_path, trial="7", **others) == Recording(file=tmp_path / "b.nii")


def test_row_errors_include_row_number(tmp_path):
    with pytest.raises(InputError, match=r"row 2: unknown preset 'mitchell'.*'mitchell2008'"):
        read_single_row(tmp_path, preset="mitchell")
    with pytest.raises(InputError, match="row 2: give 'trials' or 'stimulus'"):
        read_single_row(tmp_path, trials="t.tsv", stimulus="a")


@pytest.mark.parametrize(
    "text",
    [
        "3\tNA\n200\tIFG_L\n",
        "index\tname\tcolor\n3\tNA\t#ff0000\n200\tIFG_L\t#00ff00\n",
        "\ufeffParcels;\r\n;\r\nlabel;ROI\r\n3,0;NA\r\n\r\n200,0;IFG_L\r\n",
        ",name\n3,NA\n200,IFG_L\n",
        "# A colour table, v2\n\n  3   NA     0 0 0 0\n# left\n200   IFG_L  9 9 9 0\n",
        "3 NA 2001\n200 IFG_L 2002\n",
    ],
)
def test_read_labels_accepts_common_atlas_formats(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert read_labels(tmp_path / "labels.txt") == {3: "NA", 200: "IFG_L"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IFG,3\nMFG,4\n", "a label's number and then its name"),
        ("3,IFG\n4,\n", "row 2"),
        ("3,IFG\n3,MFG\n", "row 2: label 3 already has another name"),
        ("3 Area 44\n4 Area 45\n", "row 2: an earlier label is named 'Area' too"),
        ("3,IFG,L\n4,IFG,R\n", "whole name in one tab-separated column"),
        ("0,3,IFG\n1,7,MFG\n", "both hold numbers"),
        ("index,label,name\n0,3,IFG\n1,7,MFG\n", "'index', 'label' could each hold"),
    ],
)
def test_invalid_labels_sheet_is_rejected(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "labels.csv")

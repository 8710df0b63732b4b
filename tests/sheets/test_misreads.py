"""Files that look valid under a wrong interpretation: each is read correctly or rejected."""

from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from lexicortex.config import parse_study
from lexicortex.errors import InputError
from lexicortex.features.table_rows import read_rows
from lexicortex.recordings.formats.table import open_series, open_table
from lexicortex.sheets.events import read_events
from lexicortex.sheets.labels import read_labels
from lexicortex.sheets.matrix import read_matrix
from lexicortex.sheets.recordings import Recording, read_recordings
from lexicortex.sheets.runs import read_runs
from lexicortex.sheets.series import read_confounds, read_series
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.sheets.trials import Trial, read_trials
from lexicortex.study.tables import Table
from lexicortex.text import split_words
from lexicortex.validation.folds import check_group_columns

STIMULUS_ROWS = [["s1", "a", "p1"], ["s2", "b", None], ["s3", "c", "p2"], ["s4", "d", None]]
VALUES = np.random.default_rng(0).normal(size=(20, 3))


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="sheet.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write_text


def save_workbook(directory, rows, merged_ranges=(), hidden_rows=()):
    workbook = openpyxl.Workbook()
    worksheets = workbook.active, workbook.create_sheet()
    for worksheet, worksheet_rows in zip(worksheets, (hidden_rows, rows), strict=True):
        for row in worksheet_rows:
            worksheet.append(row)
    for cell_range in merged_ranges:
        worksheets[1].merge_cells(cell_range)
    workbook.active, worksheets[0].sheet_state = 1, "hidden"
    workbook.save(directory / "sheet.xlsx")
    return directory / "sheet.xlsx"


def test_merged_cell_applies_to_all_its_rows(tmp_path):
    rows = [["Title"], ["stimulus", "text", "group"], *STIMULUS_ROWS]
    path = save_workbook(tmp_path, rows, ["A1:C1", "C3:C4", "C5:C6"])
    assert read_stimuli(path).columns["group"] == ["p1", "p1", "p2", "p2"]


def test_hidden_worksheet_is_ignored(tmp_path):
    header = ["stimulus", "text"]
    path = save_workbook(tmp_path, [header, ["s1", "new"]], hidden_rows=[header, ["s1", "old"]])
    assert read_stimuli(path).texts == ["new"]


def test_header_merged_over_two_rows_is_rejected(tmp_path):
    rows = [["stimulus", "text", "Design"], [None, None, "group"], *STIMULUS_ROWS]
    with pytest.raises(InputError, match="row 2: the header continues"):
        read_stimuli(save_workbook(tmp_path, rows, ["A1:A2", "B1:B2"]))


def test_formula_error_is_neither_empty_nor_text(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'b': '#DIV/0!' is not a number"):
        read_matrix(save_workbook(tmp_path, [["id", "a", "b"], ["x", 1.5, "#DIV/0!"]]))
    with pytest.raises(InputError, match="row 2: the 'text' cell holds the formula error #NAME"):
        read_stimuli(save_workbook(tmp_path, [["stimulus", "text"], ["s1", "#NAME?"]]))


def save_ods(path, row_span):
    cell = '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
    span = f' table:number-rows-spanned="{row_span}"'
    rows = [cell.format("", "stimulus") + cell.format("", "text")]
    rows += [cell.format("", "s1") + cell.format(span, "dog")]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{table}</table:table>')
    return path


def test_merged_ods_rows_are_rejected(tmp_path):
    assert read_stimuli(save_ods(tmp_path / "sheet.ods", row_span=1)).texts == ["dog"]
    with pytest.raises(InputError, match=r"merged over several rows.*\.xlsx"):
        read_stimuli(save_ods(tmp_path / "sheet.ods", row_span=2))


def check_groups(path, **analysis):
    config = {"name": "s", "stimuli": str(path), "recordings": "r.tsv"}
    config["models"] = {"m": {"kind": "random"}}
    config["analyses"] = {"a": {"kind": "encoding", **analysis}}
    check_group_columns(parse_study(config, "study.yaml")[0], read_stimuli(path))


@pytest.mark.parametrize(("name", "label"), [("groups", "p1"), ("Group ID", "1"), ("gruop", "p1")])
def test_misspelt_group_column_is_rejected_unless_the_study_names_it(write_file, name, label):
    path = write_file(f"stimulus,text,{name}\ns1,a,{label}\ns2,b,{label}\n")
    check_groups(path, group=name)
    with pytest.raises(InputError, match=r"would be ignored. Did you mean 'group'"):
        check_groups(path)


def test_group_label_in_first_row_only_is_rejected(write_file):
    text = "stimulus,text,passage\ns1,a,p1\ns2,b,{}\ns3,c,p2\ns4,d,\n"
    check_groups(write_file(text.format("p1")), group="passage")
    with pytest.raises(InputError, match=r"row 3: the 'passage' cell is empty.*Repeat the label"):
        check_groups(write_file(text.format("")), group="passage")


def test_failed_lookup_is_neither_a_group_nor_a_repeat(write_file):
    path = write_file("stimulus,text,group,repeat\ns1,a,p1,#REF!\ns2,b,#N/A,1\n")
    with pytest.raises(InputError, match="row 3: the 'group' cell holds the formula error"):
        check_groups(path)
    with pytest.raises(InputError, match="row 2: the 'repeat' cell holds the formula error"):
        read_trials(path)


def test_infinite_first_confound_is_rejected(write_file):
    with pytest.raises(InputError, match="row 2: 'a' has no finite value"):
        read_confounds(write_file("a,b\ninf,NA\n0.5,0.5\n"), None)


def test_unquoted_comma_in_text_is_rejected(write_file):
    with pytest.raises(InputError, match="row 2: the text would be 'Well'"):
        read_stimuli(write_file("stimulus,text,group\ns1,Well, it ran\ns2,It barked,p1\n"))
    for header in "stimulus,text,group", "stimulus, text, group":
        path = write_file(f'{header}\ns1, Well, p1\ns2,"Well, p1",p1\n')
        assert read_stimuli(path).texts == ["Well", "Well, p1"]


@pytest.mark.parametrize(
    "text",
    [
        '"","item","a","b"\n"1",3,0.5,1.5\n"2",1,2.5,3.5\n"3",2,4.5,5.5\n',
        '"item" "a" "b"\n"1" 3 0.5 1.5\n"2" 1 2.5 3.5\n"3" 2 4.5 5.5\n',
        "X,item,a,b\n2,3,0.5,1.5\n3,1,2.5,3.5\n1,2,4.5,5.5\n",
        ",Unnamed: 0,stimulus,a,b\n0,0,3,0.5,1.5\n1,1,1,2.5,3.5\n2,2,2,4.5,5.5\n",
    ],
    ids=["write.csv", "write.table", "sorted in R", "saved twice by pandas"],
)
def test_row_numbers_before_the_id_column_are_dropped(write_file, text):
    path = write_file(text)
    expected = {"3": [0.5, 1.5], "1": [2.5, 3.5], "2": [4.5, 5.5]}
    rows = read_rows(Table(file=path), set(expected))
    assert {name: row.tolist() for name, row in rows.items()} == expected
    recording = open_table(path)
    assert (recording.stimuli, recording.grid.names) == (list(expected), ["a", "b"])


@pytest.mark.parametrize("options", [{"id": "item"}, {"columns": "a"}])
def test_row_numbers_are_neither_ids_nor_features_with_table_options(write_file, options):
    path = write_file("Unnamed: 0,item,a\n1,2,0.5\n2,1,1.5\n")
    assert read_rows(Table(file=path, **options), {"1"})["1"].tolist() == [1.5]


@pytest.mark.parametrize("header", [",code,a\n", "No,item,a\n", "index,item,a\n", ""])
def test_possible_row_numbers_are_rejected(write_file, header):
    path = write_file(f"{header}1,3,0.5\n2,1,1.5\n3,2,2.5\n")
    with pytest.raises(InputError, match="may be row numbers or ids"):
        read_rows(Table(file=path), {"1"})
    with pytest.raises(InputError, match="may be row numbers or ids"):
        open_table(path)


@pytest.mark.parametrize("name", ["rep", "Block", "run_id", "trial number", "list"])
def test_design_column_in_a_recording_is_rejected(tmp_path, name):
    table = pd.DataFrame(VALUES, columns=list("abc")).rename(index="s{}".format)
    table.assign(flat=0).to_csv(path := tmp_path / "recording.csv")
    assert open_table(path).grid.names == ["a", "b", "c", "flat"]
    table.assign(**{name: np.arange(20) % 2}).to_csv(path)
    with pytest.raises(InputError, match=f"'{name}' would be taken for a channel"):
        open_table(path)


def test_integer_counts_are_channels(tmp_path):
    table = pd.DataFrame(np.abs(10 * VALUES).astype(int), columns=list("abc"))
    table.rename(index="s{}".format).to_csv(tmp_path / "counts.csv")
    assert open_table(tmp_path / "counts.csv").grid.names == list("abc")


def test_clock_column_in_a_run_is_rejected(tmp_path):
    table = pd.DataFrame(VALUES, columns=list("abc")).assign(t=0.72 * np.arange(20))
    table.to_csv(tmp_path / "run.csv", index=False)
    with pytest.raises(InputError, match="'t' would be taken for a channel"):
        open_series(tmp_path / "run.csv")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1 Frontal Pole\n2 Area 44\n", ["Frontal Pole", "Area 44"]),
        ("1 Frontal Pole 9 9 9 0\n2 Insula 0 0 9 0\n", ["Frontal Pole", "Insula"]),
        ("index name\n1 Frontal Pole\n2 Insula\n", ["Frontal Pole", "Insula"]),
        ("index,name\n1,IFG, pars orbitalis\n2,AngG\n", ["IFG, pars orbitalis", "AngG"]),
        ("1,IFG, pars orbitalis\n2,AngG\n", ["IFG, pars orbitalis", "AngG"]),
        ("1\tFrontal\xa0Pole\n2\tAngG\n", ["Frontal Pole", "AngG"]),
        ("name,index\nIFG,1\nAngG,2\n", ["IFG", "AngG"]),
        (",label,name\n0,1,IFG\n1,2,AngG\n", ["IFG", "AngG"]),
        ("index\themisphere\tname\n1\tL\tIFG\n2\tR\tIFG\n", ["L_IFG", "R_IFG"]),
        ("index\themisphere\tname\n1\tL\tIFG\n2\tR\tAngG\n", ["IFG", "AngG"]),
    ],
)
def test_labels_keep_whole_names(write_file, text, names):
    assert read_labels(write_file(text)) == dict(enumerate(names, 1))


@pytest.mark.parametrize(
    "text",
    [
        "stimulus,skip,repeat\ns1,,\n,1.0,\ns3,0.0,2.0\n",
        '"stimulus","skip","repeat"\n"s1",NA,NA\nNA,TRUE,NA\n"s3",FALSE,2\n',
    ],
    ids=["pandas", "R"],
)
def test_trials_accept_pandas_and_r_spellings(write_file, text):
    assert read_trials(write_file(text)) == [Trial("s1"), None, Trial("s3", "2")]


def test_na_in_recordings_sheet_is_empty_except_as_an_id(write_file, tmp_path):
    path = write_file("participant,file,trials,stimulus,mask\nNA,a,t,NA,NA\nNA,b,NA,NA,NA\n")
    assert read_recordings(path)["NA"] == [
        Recording(file=tmp_path / "a", trials=tmp_path / "t"),
        Recording(file=tmp_path / "b", stimulus="NA"),
    ]


def test_thousands_separator_in_onsets_is_rejected(write_file):
    with pytest.raises(InputError, match="row 3: the comma in '1,002' is ambiguous"):
        read_events(write_file("onset\tduration\n998\t0\n1,002\t0\n"))
    events = read_events(write_file("onset\tduration\n0,5\t0\n1,002\t0\n"))
    assert events.onsets.tolist() == [0.5, 1.002]


@pytest.mark.parametrize(
    ("name", "header"),
    [("fd.1D", ""), ("fd.1D", "# a\n# b c\n"), ("fd.txt", "fd\n"), ("fd.tsv", "fd\n")],
)
def test_single_column_keeps_its_first_value(write_file, name, header):
    path = write_file(f"{header}0\n0.0044\n0.0734\n", name)
    assert read_confounds(path, None)[1].ravel().tolist() == [0, 0.0044, 0.0734]
    assert open_series(path).grid.size == 1
    assert read_series(path).values.shape == (3, 1)


@pytest.mark.parametrize("name", ["run.csv", "run.tsv", "run.txt"])
@pytest.mark.parametrize("decimal_count", [3, 15])
def test_single_column_with_pandas_default_header_is_rejected(tmp_path, name, decimal_count):
    pd.Series(VALUES[:, 0].round(decimal_count)).to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match="row 1: '0' may be the column's name or the first"):
        read_series(tmp_path / name)


def test_space_separated_header_stays_aligned_with_its_columns(tmp_path):
    np.savetxt(path := tmp_path / "run.txt", VALUES, header="a b c")
    assert read_series(path).names == ["a", "b", "c"]
    np.savetxt(path, VALUES, header="Frontal Pole b c", comments="")
    with pytest.raises(InputError, match="row 1: the header has 4 words for 3 column"):
        read_series(path)


RUNS_HEADER = "participant,session,file,events,tr"


@pytest.mark.parametrize("cell", ["NA", "n/a", "nan", "<NA>"])
def test_missing_values_in_optional_runs_columns_are_empty(write_file, cell):
    expected = read_runs(write_file(f"{RUNS_HEADER}\np,1,a.nii,a.tsv,2\n"))
    names = "mask,confounds,confound_columns,condition,space,start_time,variable,voxel_order"
    path = write_file(f"{RUNS_HEADER},{names}\np,1,a.nii,a.tsv,2{f',{cell}' * 8}\n")
    assert read_runs(path) == expected


def test_runs_labels_that_resemble_missing_values_are_kept(write_file):
    rows = "p,1,a.nii,a.tsv,2,NA,c.tsv,none\np,1,b.nii,b.tsv,2,PA,d.tsv,NA\n"
    runs = read_runs(write_file(f"{RUNS_HEADER},condition,confounds,confound_columns\n{rows}"))
    actual = [(run.condition, run.confound_columns) for run in runs["p"]]
    assert actual == [("NA", "none"), ("PA", None)]


def test_formula_error_in_an_optional_runs_column_is_rejected(write_file):
    with pytest.raises(InputError, match="row 2: the 'mask' cell holds the formula error #N/A"):
        read_runs(write_file(f"{RUNS_HEADER},mask\np,1,a.nii,a.tsv,2,#N/A\n"))


@pytest.mark.parametrize("word", ["ꦲꦱꦸ", "ᨠᩣᩴᨾᩮ", "ᬅᬓ", "ꆈꌠ", "ᥖᥭᥰ"])
def test_script_without_a_segmenter_needs_word_boundaries(write_file, word):
    for text in (word * 3, f"{word * 7} {word}"):
        with pytest.raises(InputError, match=r"row 2: .* cannot be segmented"):
            read_stimuli(write_file(f"stimulus,text\ns1,{text}\n"))
    for separator in (" ", "\u200b"):
        stimuli = read_stimuli(write_file(f"stimulus,text\ns1,{separator.join([word] * 3)}\n"))
        assert split_words(stimuli.texts[0]) == [word] * 3
    assert read_stimuli(write_file(f"stimulus,text,verbatim\ns1,{word},true\n")).texts == [word]


@pytest.mark.parametrize("text", ["狗追了猫", "หมาไล่แมว", "ຫມາໄລ່ແມວ", "ឆ្កែដេញឆ្មា", "ခွေးကကြောင်"])
def test_script_with_a_segmenter_needs_no_word_boundaries(write_file, text):
    assert len(split_words(read_stimuli(write_file(f"stimulus,text\ns1,{text}\n")).texts[0])) > 1


@pytest.mark.parametrize(
    "template", ["sub-1_task-a_bold.{}.mgz", "{}/sub-1_task-a_bold.mgz", "sub-1_desc-{}_bold.mgz"]
)
def test_hemispheres_of_a_run_are_not_versions_of_it(write_file, template):
    rows = "".join(f"p,1,{template.format(hemisphere)},a.tsv,2\n" for hemisphere in ("lh", "rh"))
    assert len(read_runs(write_file(f"{RUNS_HEADER}\n{rows}"))["p"]) == 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["none,", "NA,", "null,"], ["none", "", "null"]),
        (["the,", "NA,true", "team,"], ["the", "NA", "team"]),
        (["ESTOU,", "NA,", "CASA,"], ["estou", "na", "casa"]),
    ],
)
def test_r_missing_value_is_not_a_word_of_a_transcript(write_file, cells, expected):
    rows = "".join(f"{onset},1,{cell}\n" for onset, cell in enumerate(cells))
    events = read_events(write_file(f"onset,duration,word,verbatim\n{rows}"))
    assert events.column("word") == expected

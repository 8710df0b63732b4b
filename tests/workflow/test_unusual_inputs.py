"""Unusual inputs that pass through several parts of a study."""

import numpy as np
import pytest

from lexicortex.cross_validation.splits import encode_labels, make_folds
from lexicortex.sheets.recordings import read_recordings
from lexicortex.tables import read_table
from tests.workflow.running import run_snakemake
from tests.workflow.studies import write_study


def test_excel_recordings_sheet_matches_clean_sheet(tmp_path):
    (tmp_path / "clean.tsv").write_text("participant\tfile\n01\ta b.nii\n1\tc.nii\nNA\td.nii\n")
    excel_text = (
        "\ufeffScans;\r\n;\r\nParticipant ;FILE\r\n01;a b.nii\r\n;\r\n1;c.nii\r\nNA;d.nii\r\n"
    )
    (tmp_path / "excel.csv").write_bytes(excel_text.encode())
    recordings = read_recordings(tmp_path / "excel.csv")
    assert recordings == read_recordings(tmp_path / "clean.tsv")
    assert set(recordings) == {"01", "1", "NA"}


@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_equal_texts_of_shared_words_are_held_out_together(split):
    texts = ["The", "the.", *(f"w{i}" for i in range(10))]
    folds = make_folds(texts, encode_labels([""] * 12), split, 4, ["the"], 0)
    test_folds = [fold for fold in folds if np.isin([0, 1], fold.test).any()]
    assert test_folds
    assert not any(np.isin([0, 1], [*fold.train, *fold.tune]).any() for fold in test_folds)


@pytest.mark.slow
def test_code_like_text_is_escaped_in_report(tmp_path):
    study, texts, *_ = write_study(tmp_path, ["<script>"], permutations=0)
    texts[:3] = "<script>alert(1)</script> w", "=1+1 w", "{x} $(touch made) w"
    rows = "".join(f"s{i}\t{text} known\n" for i, text in enumerate(texts))
    (tmp_path / study["stimuli"]).write_text("stimulus\ttext\n" + rows)
    (tmp_path / "{y} <b>.txt").write_text("known 1 2\nw 2 1\n")
    study["models"]["bow"] = {"kind": "bow", "vectors": "{y} <b>.txt", "unknown": "skip"}
    study["analyses"]["enc"] |= {"split": "kfold", "folds": 4}
    run_snakemake(tmp_path, study)
    page = (tmp_path / "results/s/report.html").read_text("utf-8")
    assert (page.count("<script"), page.count("<b>.txt")) == (1, 0)
    assert "<td>&lt;script&gt;</td>" in page
    assert "{y} &lt;b&gt;.txt" in page
    assert set(read_table(tmp_path / "results/s/enc/scores.tsv").participant) == {"<script>"}
    assert not (tmp_path / "made").exists()

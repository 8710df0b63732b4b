from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from lexicortex.config import build_context
from lexicortex.validation.study import check_study

STIMULUS_COUNT = 24


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    indices = range(STIMULUS_COUNT)
    rows = "".join(f"s{i},text{i},P{i // 2},r{i // 3}\n" for i in indices)
    Path("stimuli.csv").write_text(f"stimulus,text,group,run\n{rows}")
    rows = "".join(f"s{i},{i},0.5,{i % 3},{i % 5}\n" for i in indices)
    Path("table.csv").write_text(f"item,a,b,c,d\n{rows}")
    Path("recordings.csv").write_text("participant,file\nP1,table.csv\n")
    return {
        "name": "test",
        "stimuli": "stimuli.csv",
        "recordings": "recordings.csv",
        "models": {"mine": {"kind": "table", "file": "table.csv"}},
        "analyses": {"main": {"kind": "encoding", "permutations": 0, "group": "run"}},
    }


def test_summary_shows_groups_texts_id_column_and_channels(study):
    assert check_study(build_context(study))[:8] == [
        "stimuli: 24, 12 group(s) in the column 'group'",
        "  stimulus 's0': 'text0', group 'P0'",
        "  stimulus 's1': 'text1', group 'P0'",
        "  stimulus 's2': 'text2', group 'P1'",
        "  words of 's0': text0",
        "models.mine: table, ids in the column 'item' of table.csv, "
        "4 feature(s): 'a', 'b', 'c' and 1 more",
        "participant 'P1': 24 stimuli, up to 1 repeat(s), 4 channel(s): 'a', 'b', 'c' and 1 more",
        "analyses.main: 8 group(s) in the column 'run'",
    ]


def test_summary_lists_regions_once_for_all_participants(study):
    betas = np.random.default_rng(0).normal(size=(2, 2, 2, STIMULUS_COUNT))
    for name, values in ("P1", betas), ("P2", -betas), ("atlas", 1.0 + np.indices((2, 2, 2))[0]):
        nib.save(nib.Nifti1Image(values, np.eye(4)), f"{name}.nii")
    Path("labels.txt").write_text("1\tIFG\n2\tAngG\n")
    Path("recordings.csv").write_text(
        "participant,file,trials\nP1,P1.nii,stimuli.csv\nP2,P2.nii,stimuli.csv\n"
    )
    study["regions"] = {"atlas": {"atlas": "atlas.nii", "labels": "labels.txt"}}
    study["analyses"]["main"]["regions"] = "atlas"
    lines = [line for line in check_study(build_context(study)) if "region" in line]
    assert lines == ["analyses.main: 2 region(s): 'IFG', 'AngG'"]

import numpy as np
import pytest

from lexicortex.sheets.recordings import Recording
from lexicortex.tables import read_table
from tests.recordings.file_writers import (
    SHAPE,
    make_betas,
    write_betas,
    write_response_table,
    write_tsv,
)
from tests.workflow.running import run_snakemake

# One of each reader. That their variants give the same store is tested without Snakemake.
FORMATS = [
    "tables",
    "nifti-runs",
    "analyze",
    "afni",
    "gifti",
    "cifti",
    "npy",
    "glmsingle",
    "matlab-7.3",
    "mitchell",
]


@pytest.mark.slow
def test_every_format_gives_identical_scores(tmp_path):
    betas, rng = make_betas(stimuli=24, repeats=3), np.random.default_rng(1)
    ids, features = [f"s{n + 1}" for n in range(24)], rng.normal(size=(24, 4))
    simulated_effect = (
        rng.normal(size=(*SHAPE, 4)) @ features[[ids.index(name) for name in betas.ids]].T
    )
    betas.volumes += (0.2 * simulated_effect).astype(np.float32)
    rows = []
    for file_format in FORMATS:
        # Copies of the same data are refused, and doubling changes no z-score.
        betas.volumes *= 2
        file_rows = write_betas(file_format, tmp_path / file_format, betas)
        rows += [{"participant": file_format, **row} for row in file_rows]
    columns = ["participant", *Recording.model_fields]
    write_tsv(tmp_path / "recordings.tsv", **{c: [row.get(c, "") for row in rows] for c in columns})
    write_tsv(tmp_path / "stimuli.tsv", stimulus=ids, text=[f"word{name}" for name in ids])
    write_response_table(tmp_path / "features.tsv", ids, features)
    study = {
        "name": "formats",
        "stimuli": "stimuli.tsv",
        "recordings": {"file": "recordings.tsv", "random_order": True},
        "models": {"true": {"kind": "table", "file": "features.tsv"}},
        "analyses": {"all": {"kind": "encoding", "voxels": 20, "permutations": 0}},
    }
    run_snakemake(tmp_path, study, "results/formats/all/scores.tsv")
    scores = read_table(tmp_path / "results/formats/all/scores.tsv")
    assert sorted(scores.participant) == sorted(FORMATS)
    assert len(scores[["score", "chance"]].drop_duplicates()) == 1
    assert scores.chance[0] + 0.1 < scores.score[0] < 1

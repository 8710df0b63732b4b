"""The encoding analysis through Snakemake."""

import numpy as np
import pandas as pd
import pytest

from lexicortex import encode
from lexicortex.tables import read_table
from tests.workflow.running import run_snakemake
from tests.workflow.studies import write_rows, write_study

SCORES_PATH = "results/s/enc/scores.tsv"
NUMERIC_COLUMNS = ["score", "chance", "p"]


def test_special_ids_and_row_orders_match_array_api(tmp_path):
    ids = ["<script>", "=1+1", "None", "nan", "null", *(f"s{i}" for i in range(1, 15)), "{x}"]
    study, texts, features, responses = write_study(tmp_path, ["01", "1", "NA", "a b/../{c}"], ids)
    run_snakemake(tmp_path, study)
    scores = read_table(tmp_path / SCORES_PATH)
    expected = encode({"true": features}, responses, texts=texts, permutations=10)
    pd.testing.assert_frame_equal(scores, expected, check_dtype=False, atol=1e-8)
    stimulus_scores = read_table(tmp_path / "results/s/enc/stimulus_scores.tsv.gz")
    assert list(stimulus_scores.stimulus[:20]) == ids
    np.testing.assert_allclose(stimulus_scores.groupby("participant").score.mean(), scores.score)
    assert (tmp_path / "results/s/enc/figures/models.pdf").is_file()


@pytest.mark.slow
def test_participants_with_different_stimuli(tmp_path):
    study, texts, features, responses = write_study(tmp_path, "ABC", split="kfold", folds=4)
    presented_rows = {"A": range(20), "B": range(4, 20), "C": range(4, 20)}
    for i, (name, rows) in enumerate(presented_rows.items()):
        write_rows(
            tmp_path / f"my data {{x}}/p{i}.tsv", [f"s{r}" for r in rows], responses[name][rows]
        )
    output = run_snakemake(tmp_path, study, ok=False)
    assert "has no response to 's0', 's1', 's2', 's3'" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results/s/_work/store").exists()

    study["analyses"]["enc"] |= {"missing": "allow", "models": ["true", "cross-participant"]}
    run_snakemake(tmp_path, study, SCORES_PATH)
    scores = read_table(tmp_path / SCORES_PATH).set_index(["model", "participant"])
    for name, rows in presented_rows.items():
        settings = {"texts": [texts[r] for r in rows], "split": "kfold", "folds": 4}
        expected = encode(features[rows], responses[name][rows], permutations=0, **settings)
        assert scores.score["true", name] == pytest.approx(expected.score.item())
        assert scores.n_stimuli["true", name] == len(rows)
    assert list(scores.score["cross-participant"].isna()) == [True, False, False]
    assert list(scores.p["true"]) == pytest.approx([1 / 11] * 3)
    assert len(list(tmp_path.glob("results/s/_work/analyses/enc/operators/*/true.h5"))) == 2


@pytest.mark.slow
def test_single_participant_with_five_stimuli(tmp_path):
    study, *_ = write_study(tmp_path, "A", list("abcde"), chance=0.5)
    study["models"]["copy"] = study["models"]["true"]
    run_snakemake(tmp_path, study)
    scores, tests = (read_table(tmp_path / f"results/s/enc/{n}.tsv") for n in ("scores", "tests"))
    assert scores[NUMERIC_COLUMNS].notna().all(axis=None)
    assert (scores.chance == 0.5).all()
    assert list(tests.test) == ["permutation", "permutation", "none"]
    assert (tests.note != "").all()


@pytest.mark.slow
def test_unequal_groups_fall_back_to_group_test(tmp_path):
    study, texts, *_ = write_study(tmp_path, split="kfold", folds=4)
    runs = np.repeat(list("abcde"), [2, 3, 4, 5, 6])
    rows = [f"s{i}\t{text}\t{run}\n" for i, (text, run) in enumerate(zip(texts, runs, strict=True))]
    (tmp_path / study["stimuli"]).write_text("stimulus\ttext\tgroup\n" + "".join(rows))
    assert "too few distinct permutations" in run_snakemake(tmp_path, study, SCORES_PATH)
    assert read_table(tmp_path / SCORES_PATH).p.isna().all()
    assert list(read_table(tmp_path / "results/s/enc/tests.tsv").test) == ["crossed-t"]


def build_public_study(directory, files, **analysis):
    return {
        "name": "s",
        "stimuli": str(directory / "stimuli.tsv"),
        "recordings": str(directory / "recordings.tsv"),
        "models": {
            file.split(".")[0]: {"kind": "table", "file": str(directory / file)} for file in files
        },
        "analyses": {"enc": {"kind": "encoding", **analysis}},
    }


def assert_scores_match(scores, path):
    expected = read_table(path)
    merged_scores = expected.merge(
        scores.replace("semipartial:s", "semipartial"), on=["participant", "model", "metric"]
    )
    assert len(merged_scores) == len(expected)
    np.testing.assert_allclose(merged_scores.score_y, merged_scores.score_x, rtol=0, atol=1e-5)


MITCHELL_FILES = ["verbs.csv", "glove.csv", "word2vec.csv"]
MITCHELL_MODELS = ["verbs", "glove", "word2vec"]


@pytest.mark.slow
def test_mitchell_matches_expected_scores(data, tmp_path):
    directory = data / "mitchell2008"
    study = build_public_study(
        directory,
        MITCHELL_FILES,
        models=[*MITCHELL_MODELS, "cross-participant"],
        semipartial={"s": MITCHELL_MODELS},
    )
    run_snakemake(tmp_path, study, SCORES_PATH)
    scores, tests = (
        read_table(tmp_path / SCORES_PATH),
        read_table(tmp_path / "results/s/enc/tests.tsv"),
    )
    assert_scores_match(scores, directory / "expected.tsv")
    cross_participant = scores[scores.model == "cross-participant"]
    assert round(cross_participant.score.mean(), 3) == 0.668
    assert cross_participant.chance.mean() == pytest.approx(0.5, abs=0.02)
    assert list(tests.p[tests.test == "permutation"]) == pytest.approx([1 / 101] * 3)


@pytest.mark.slow
def test_mitchell_trials_match_expected_scores(data, tmp_path):
    directory = data / "mitchell2008"
    (tmp_path / "one.tsv").write_text(f"participant\tfile\nP1\t{directory / 'P1_trials.tsv.gz'}\n")
    study = build_public_study(
        directory, MITCHELL_FILES, voxels=50, semipartial={"s": MITCHELL_MODELS}, permutations=0
    )
    output = run_snakemake(tmp_path, study | {"recordings": "one.tsv"}, SCORES_PATH)
    assert_scores_match(read_table(tmp_path / SCORES_PATH), directory / "expected_trials.tsv")
    assert "Excluded 1 voxel(s) as constant" in output


@pytest.mark.slow
def test_pereira_matches_expected_scores(data, tmp_path):
    study = build_public_study(data / "pereira2018", ["glove.tsv"])
    study["analyses"]["enc"]["permutations"] = 20
    run_snakemake(tmp_path, study, SCORES_PATH)
    assert_scores_match(read_table(tmp_path / SCORES_PATH), data / "pereira2018" / "expected.tsv")
    assert read_table(tmp_path / "results/s/enc/tests.tsv").p.item() == pytest.approx(1 / 21)

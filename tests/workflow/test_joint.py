"""`joint` sets through the workflow."""

import numpy as np
import pytest

from lexicortex.config import build_context
from lexicortex.cross_validation.splits import make_folds
from lexicortex.errors import InputError
from lexicortex.tables import read_table
from lexicortex.validation.study import check_study
from tests.reference import joint as reference
from tests.workflow.running import count_jobs_by_rule, run_snakemake
from tests.workflow.studies import write_rows, write_study

IDS = [f"s{i:02}" for i in range(20)]
SCORES_PATH = "results/s/enc/scores.tsv"


def write_network_study(directory, layer_count=2, **analysis):
    """Write the small study, with a network of random layers beside its true model."""
    study, texts, features, responses = write_study(directory, ids=IDS, permutations=0, **analysis)
    models = {"true": features}
    for layer in range(1, layer_count + 1):
        models[f"net.L{layer}"] = np.random.default_rng(layer).normal(size=(20, 6))
        write_rows(directory / f"L{layer}.tsv", IDS, models[f"net.L{layer}"])
    study["models"]["net"] = {"kind": "layers", "files": [f"{n[4:]}.tsv" for n in [*models][1:]]}
    return study, texts, models, responses


@pytest.mark.parametrize(
    ("members", "layer_count", "message"),
    [
        (["true", "cross-participant"], 2, "has no features"),
        (["true", "net.best"], 2, "Name one layer"),
        (["true", "true"], 2, "two different models"),
        (["net", "net.L1"], 1, "two different models"),
        (["true", "net"], 40, "has 41 models and layers"),
    ],
)
def test_invalid_set_is_rejected_before_any_job(
    tmp_path, monkeypatch, members, layer_count, message
):
    monkeypatch.chdir(tmp_path)
    study, *_ = write_network_study(tmp_path, layer_count, joint={"s": members})
    with pytest.raises(InputError, match=message):
        check_study(build_context(study))


@pytest.mark.slow
def test_gains_match_reference_and_new_set_reruns_only_itself(tmp_path):
    settings = {"missing": "allow", "penalties": [1, 100], "chance": 0.5}
    study, texts, models, responses = write_network_study(
        tmp_path, joint={"s": ["true", "net"]}, **settings
    )
    presented_rows = {"A": np.arange(20), "B": np.arange(5, 20)}
    write_rows(tmp_path / "my data {x}" / "p1.tsv", IDS[5:], responses["B"][5:])
    run_snakemake(tmp_path, study, SCORES_PATH)

    scores = read_table(tmp_path / SCORES_PATH).set_index(["participant", "model", "metric"])
    for participant, rows in presented_rows.items():
        folds = make_folds([texts[i] for i in rows], rows, "word-disjoint", 0, ["the"], 0)
        participant_features = {name: features[rows] for name, features in models.items()}
        expected = reference.compute_scores(
            "s", participant_features, responses[participant][rows], folds, penalties=[1, 100]
        )
        for (model, metric), values in expected.items():
            row = scores.loc[participant, model, metric]
            assert row.score == pytest.approx(values[:, 0].mean(), abs=1e-6)
            assert (row.chance, row.n_stimuli) == (0.5 * (metric == "joint"), len(rows))

    initial_jobs = count_jobs_by_rule(tmp_path, study)
    assert not {"joint", "tables"} & set(initial_jobs)
    analysis = study["analyses"]["enc"]
    analysis["joint"]["pair"] = ["true", "net.L2"]
    assert count_jobs_by_rule(tmp_path, study) == initial_jobs | {"joint": 1, "tables": 1}
    analysis["penalties"] = [1, 10]
    assert count_jobs_by_rule(tmp_path, study)["joint"] == 2


@pytest.mark.slow
def test_word_vectors_add_to_random_features_on_real_recordings(tmp_path, data):
    directory = data / "mitchell2008"
    study = {
        "name": "s",
        "stimuli": str(directory / "stimuli.tsv"),
        "recordings": str(directory / "recordings.tsv"),
        "models": {
            "glove": {"kind": "table", "file": str(directory / "glove.csv")},
            "random": {"kind": "random"},
        },
        "analyses": {
            "enc": {"kind": "encoding", "permutations": 0, "joint": {"s": ["glove", "random"]}}
        },
    }
    run_snakemake(tmp_path, study, SCORES_PATH)
    tests = read_table(tmp_path / "results/s/enc/tests.tsv").set_index(["family", "model"])
    assert tests.q["gain:s", "glove"] < 0.01
    assert tests.p["gain:s", "random"] > 0.05

"""The additional metrics, ceilings and `MODEL.best` through Snakemake."""

import copy

import numpy as np
import pandas as pd
import pytest

from lexicortex import encode, noise_ceilings
from lexicortex.constants import METRICS
from lexicortex.io.files import read_json
from lexicortex.tables import read_table
from tests.analyses.encoding.cases import simulate_responses
from tests.workflow.running import count_jobs_by_rule, run_snakemake
from tests.workflow.studies import write_rows, write_study
from tests.workflow.test_encoding import build_public_study

pytestmark = pytest.mark.slow
KEYS = ["participant", "model", "metric"]


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    """Two participants with repeats, of whom the second missed two stimuli."""
    directory, rng = tmp_path_factory.mktemp("metrics"), np.random.default_rng(1)
    study, texts, features, _ = write_study(
        directory,
        models=["true", "net.best", "net.L1"],
        metrics=list(METRICS),
        ceilings=["repeats", "participants"],
        voxels=8,
        pairs=20,
        missing="allow",
        permute="true",
    )
    data, ids = (directory / study["stimuli"]).parent, np.array([f"s{i}" for i in range(20)])
    trials = simulate_responses(features, rng, 12, 3)
    for name, rows in ("p0", slice(None)), ("p1", slice(2, None)):
        write_rows(data / f"{name}.tsv", ids[rows].repeat(3), trials[rows].reshape(-1, 12))
    layers = {"net.L1": rng.normal(size=(20, 4)), "net.L2": features}
    write_rows(data / "noise.tsv", ids, layers["net.L1"])
    files = [f"{data.name}/{name}.tsv" for name in ("noise", "features")]
    study["models"]["net"] = {"kind": "layers", "files": files}
    study["analyses"]["enc"]["compare"] = {
        "f": {"models": "true", "versus": ["net.best", "net.L1"]}
    }
    run_snakemake(directory, study, "results/s/enc/figures")
    return directory, study, {"true": features} | layers, trials, texts


def read_result(finished_study, name):
    return read_table(finished_study[0] / f"results/s/enc/{name}.tsv")


def test_scores_and_ceilings_match_array_api(finished_study):
    *_, features, trials, texts = finished_study
    arguments = {"texts": texts, "voxels": 8, "metrics": METRICS}
    best = {"net": ["net.L1", "net.L2"]}
    expected = encode(features, {"A": trials}, pairs=20, permutations=10, best=best, **arguments)
    merged_scores = read_result(finished_study, "scores").merge(expected, on=KEYS)
    assert len(merged_scores) == 9
    np.testing.assert_allclose(
        merged_scores[["score_x", "chance_x"]], merged_scores[["score_y", "chance_y"]], atol=1e-8
    )
    np.testing.assert_allclose(
        *merged_scores[merged_scores.model == "true"][["p_x", "p_y"]].T.values
    )
    ceilings = read_result(finished_study, "ceilings").query("participant == 'A'")
    pd.testing.assert_frame_equal(
        ceilings, noise_ceilings({"A": trials}, **arguments), atol=1e-5, check_dtype=False
    )


def test_each_metric_has_tests_intervals_and_figures(finished_study):
    tests = read_result(finished_study, "tests")
    families = tests[tests.versus != "chance"].groupby("family").versus.agg(list).to_dict()
    metric_families = {f"f:{metric}": ["net.L1"] for metric in METRICS[1:]}
    assert families == {"f": ["net.best", "net.L1"]} | metric_families
    assert set(tests.query("test == 'permutation'").metric) == set(METRICS)
    assert ((tests.ci_low <= tests.effect) & (tests.effect <= tests.ci_high)).all()
    captions = read_json(finished_study[0] / "results/s/enc/figures/captions.json")
    assert {"differences", "rsa-differences", "best-net"} < set(captions)
    assert all("ceilings from repeats" in captions[name] for name in ("models", "2v2", "decoding"))
    assert "ceiling" not in captions["rsa"]
    assert (
        read_result(finished_study, "best-net").query("layer == 'net.L2'").share.astype(float) > 0.5
    ).all()


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({"pairs": 40}, {"measure": 1, "tables": 1}),
        ({"ceilings": "repeats"}, {"ceilings": 1}),
        (
            {"penalties": 5},
            {
                "operators": 4,
                "crossval": 2,
                "permute": 1,
                "measure": 2,
                "best_layer": 1,
                "tables": 1,
            },
        ),
    ],
)
def test_changed_setting_reruns_only_dependent_jobs(finished_study, change, jobs):
    study = copy.deepcopy(finished_study[1])
    study["analyses"]["enc"] |= change
    assert count_jobs_by_rule(finished_study[0], study) == jobs | {"figures": 1, "report": 1}


def test_unused_rules_are_skipped_and_all_errors_are_reported(tmp_path):
    study, *_ = write_study(tmp_path, metrics="rsa")
    assert not {"operators", "crossval", "permute", "ceilings"} & set(
        count_jobs_by_rule(tmp_path, study)
    )
    study["analyses"]["enc"] |= {
        "metrics": "2v2",
        "ceilings": "repeats",
        "split": "kfold",
        "folds": 15,
    }
    output = run_snakemake(tmp_path, study, ok=False)
    assert "Lower 'folds'" in output
    assert "no participant has repeats" in output
    assert not (tmp_path / "results/s/_work/store").exists()


def test_two_vs_two_is_significant_on_mitchell_data(data, tmp_path):
    study = build_public_study(data / "mitchell2008", ["verbs.csv"], metrics="2v2", permutations=19)
    study["recordings"] = "two.tsv"
    rows = (f"P{n}\t{data}/mitchell2008/P{n}.tsv.gz\n" for n in (1, 2))
    (tmp_path / "two.tsv").write_text("participant\tfile\n" + "".join(rows))
    run_snakemake(tmp_path, study, "results/s/enc/tests.tsv")
    assert read_table(tmp_path / "results/s/enc/tests.tsv").p.item() == 1 / 20


def test_anatomy_table_is_scheduled_only_on_request(tmp_path):
    region_set = {"atlas": {"simulated": "atlas.nii.gz"}}
    study = {
        "name": "s",
        "simulate": {"participants": 2},
        "models": {"a": {"kind": "random"}},
        "regions": {"r": region_set},
        "analyses": {"enc": {"kind": "encoding", "regions": "r"}},
    }
    assert "anatomy" not in count_jobs_by_rule(tmp_path, study)
    region_set["anatomy"] = {"simulated": "anatomy.nii.gz"}
    assert count_jobs_by_rule(tmp_path, study)["anatomy"] == 1

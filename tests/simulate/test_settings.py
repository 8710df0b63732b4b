import pytest

from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.sheets.sheet import read_sheet
from lexicortex.validation.simulation import check_simulation
from tests.workflow.running import count_jobs_by_rule, run_snakemake

MODELS = {"random": {"kind": "random"}, "net": {"kind": "transformer", "model": "any"}}


def make_context(simulate, **study):
    return build_context({"name": "s", "simulate": simulate, "models": MODELS, **study})


def make_table_model(name):
    return {"models": {"t": {"kind": "table", "file": {"simulated": name}}}}


@pytest.mark.parametrize(
    ("simulate", "study", "message"),
    [
        (
            {"tables": {"ab": 3}},
            make_table_model("features-a.tsv"),
            "Did you mean 'features-ab.tsv'",
        ),
        (
            {},
            {"stimuli": "own.tsv", **make_table_model("stimuli.tsv")},
            "no file named 'stimuli.tsv'",
        ),
        ({"sentences": 50}, {"stimuli": "own.tsv"}, "sentences has no effect"),
        ({"signal": {"model": "randon"}}, {}, "Did you mean 'random'"),
        ({"signal": {"model": "random.L1"}}, {}, "'random' has no layers"),
        ({"signal": {"model": "net"}}, {}, "'net' has layers"),
        ({"signal": {"model": "random", "atlas": "a.nii"}}, {}, "no effect without 'regions'"),
        ({"signal": {"model": "random", "labels": "a.tsv"}}, {}, "needs the 'atlas'"),
        ({"participants": 3, "repeats": [2, 4]}, {}, "2 numbers for 3 participants"),
    ],
)
def test_invalid_simulation_settings_are_rejected(simulate, study, message):
    with pytest.raises(InputError, match=message):
        check_simulation(make_context(simulate, **study))


@pytest.mark.slow
def test_repeats_apply_by_participant_and_adding_one_reruns_no_other(tmp_path):
    def make_study(repeats):
        simulate = {"participants": len(repeats), "repeats": repeats, "signal": {"model": "random"}}
        sizes = {"sentences": 10, "voxel_size": 12}
        return {"name": "s", "simulate": simulate | sizes, "models": {"random": MODELS["random"]}}

    run_snakemake(tmp_path, make_study([2, 5]))
    trials = read_sheet(tmp_path / "results/s/simulated/P02_trials.tsv", ["stimulus"])
    assert len(trials.rows) == 10 * 5
    jobs = count_jobs_by_rule(tmp_path, make_study([2, 5, 3]))
    simulation_jobs = {rule: count for rule, count in jobs.items() if rule.startswith("simulate")}
    assert simulation_jobs == {"simulate": 1, "simulate_recordings": 1}

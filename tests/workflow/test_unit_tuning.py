import pytest

from lexicortex.analyses.unit_tuning.methods import describe_methods
from lexicortex.analyses.unit_tuning.whole import unit_tuning
from lexicortex.config import build_context, read_config
from lexicortex.errors import InputError
from lexicortex.io.files import read_json
from lexicortex.tables import write_table
from lexicortex.validation.study import check_study
from tests.analyses.unit_tuning.cases import SMALL_AREAS, save_nwb, save_sheets, simulate_study
from tests.workflow.running import CHECKOUT, count_jobs_by_rule, run_snakemake

SHEETS = {"spikes": {"simulated": "spikes.tsv"}, "trials": {"simulated": "spike-trials.tsv"}}
SETTINGS = {"permutations": 20, "drops": 3}


def make_config(**settings):
    return {"name": "units", "analyses": {"vowels": {"kind": "unit-tuning", **settings}}}


def assert_tables_match_api(directory):
    tables = unit_tuning(*simulate_study()[:2], **SETTINGS)
    for key in tables.keys() - {"notes"}:
        name = f"{key}.tsv.gz" if key == "stimulus_scores" else f"{key}.tsv"
        write_table(directory / name, tables[key])
        assert (directory / name).read_bytes() == (
            directory / "results/units/vowels" / name
        ).read_bytes()


@pytest.mark.slow
def test_a_simulated_study_needs_nothing_else(tmp_path):
    study = make_config(**SHEETS, **SETTINGS) | {
        "simulate": {"spikes": {"areas": SMALL_AREAS, "sessions": 3}}
    }
    run_snakemake(tmp_path, study)
    results = tmp_path / "results/units"
    written = sorted(path.name for path in (results / "simulated").glob("[!.]*"))
    assert written == ["spike-trials.tsv", "spike-truth.tsv", "spikes.tsv"]
    assert_tables_match_api(tmp_path)
    captions = read_json(results / "vowels/figures/captions.json")
    assert {"sharp-units", "broad-units", "broad-curves", "accuracy", "links"} <= set(captions)
    assert "1 silent unit(s)" in (results / "report.html").read_text()


@pytest.mark.slow
def test_nwb_gives_the_same_tables_and_edits_run_only_what_they_affect(tmp_path):
    files = save_nwb(tmp_path, simulate_study())
    settings = {"nwb": [file.name for file in files], **SETTINGS}
    run_snakemake(tmp_path, make_config(**settings), "results/units/vowels/units.tsv")
    assert_tables_match_api(tmp_path)

    def list_pending_rules(**changes):
        jobs = count_jobs_by_rule(tmp_path, make_config(**settings | changes))
        return {rule.removeprefix("unit_") for rule in jobs} - {"figures", "report", "check"}

    assert list_pending_rules() == set()
    assert list_pending_rules(order=list("aeiou")) == {"tables"}
    assert list_pending_rules(drops=4) == {"decode", "tables"}
    assert list_pending_rules(permutations=30) == {"permute", "tables"}
    save_nwb(tmp_path, simulate_study(seed=1))
    assert list_pending_rules() == {"read", "decode", "permute", "tables"}


def test_default_baseline_is_rejected_for_short_trials(data):
    sheets = {"spikes": data / "objects/spikes.tsv.gz", "trials": data / "objects/trials.tsv"}
    with pytest.raises(InputError, match=r"trials\.tsv, row 2 .*'baseline'.*-0\.5 to 0\.5 s"):
        check_study(build_context(make_config(**sheets)))


def test_check_reports_that_a_mistyped_condition_prevents_decoding(tmp_path):
    study = simulate_study()
    study.trials.loc[20, "condition"] = "A"
    summary = str(check_study(build_context(make_config(**save_sheets(tmp_path, study)))))
    assert "fewer than 3 trials of" in summary
    assert "is not decoded" in summary


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (make_config(spikes="a.tsv"), "either 'spikes' and 'trials', or 'nwb'"),
        (make_config(spikes="a", trials="b", nwb="c"), "either 'spikes' and 'trials', or 'nwb'"),
        (make_config(spikes="a", trials="b", columns={"cue": "x"}), "applies to 'nwb' only"),
        (make_config(nwb="absent.nwb"), "no such file: 'absent.nwb'"),
        (make_config(**SHEETS) | {"simulate": {}}, "only if it has 'spikes'"),
        (
            make_config(**SHEETS) | {"simulate": {"spikes": {"areas": {"A": {"sharp": 10**9}}}}},
            "Simulate fewer",
        ),
    ],
)
def test_invalid_studies_are_rejected(study, message):
    with pytest.raises(InputError, match=message):
        check_study(build_context(study))


def test_the_papers_study_has_the_default_settings_and_its_methods():
    config = read_config(CHECKOUT / "config/studies/tankus2012.yaml")
    settings = build_context(config).study.analyses["vowels"]
    sheets = {"spikes": settings.spikes, "trials": settings.trials, "order": list("aeiuo")}
    assert (
        settings.model_dump()
        == build_context(make_config(**sheets)).study.analyses["vowels"].model_dump()
    )
    text, [reference] = describe_methods(settings)
    assert "from −1000 to 0 ms around the cue" in text
    assert "binomial" in text
    assert (
        "binomial" not in describe_methods(settings.model_copy(update={"responsive_test": "t"}))[0]
    )
    assert reference.startswith("Tankus")

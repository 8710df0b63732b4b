"""The demo recovers exactly its simulated effects, after being killed and resumed."""

import pytest

from lexicortex.tables import read_table
from tests.report.browser import LAPTOP, PHONE, load_page, open_chromium
from tests.workflow.repeating import run_with_kills
from tests.workflow.running import count_jobs_by_rule

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("demo")
    run_with_kills(run_directory, None)
    return run_directory


@pytest.fixture
def demo(run_directory):
    return run_directory / "results" / "demo"


@pytest.fixture
def truth(demo):
    """The model simulated in each region."""
    table = read_table(demo / "simulated" / "truth.tsv")
    return dict(zip(table.region, table.model, strict=True))


def read_significant_tests(demo, analysis):
    return read_table(demo / analysis / "tests.tsv").query("q <= 0.05 and effect > 0")


def test_simulated_model_is_significant_and_best_in_its_region(demo, truth):
    ranks = read_significant_tests(demo, "regions").query("metric == 'rank' and versus == 'chance'")
    best = ranks.loc[ranks.groupby("region").effect.idxmax()]
    assert dict(zip(best.region, best.model, strict=True)) == truth


def test_null_regions_are_not_significant(demo, truth):
    tests = read_table(demo / "regions" / "tests.tsv")
    noise = tests[~tests.region.isin(list(truth))]
    assert noise.region.nunique() == 2
    assert (noise.q > 0.05).all()


def test_comparisons_and_semipartial_scores_tell_related_models_apart(demo, truth):
    tests = read_significant_tests(demo, "regions")
    assert list(tests.query("family == 'roles'").region) == ["L_IFG"]
    wins = tests.query("family == 'controls' and region == 'L_PosTemp' and model == 'bow'")
    assert set(wins.versus) == {"length", "random"}
    semipartial = tests.query("metric == 'semipartial:primary'")
    assert set(truth.items()) <= set(zip(semipartial.region, semipartial.model, strict=True))


def test_the_whole_brain_shows_meaning_and_what_participants_share(demo):
    tests = read_significant_tests(demo, "whole-brain").query("metric == 'rank'")
    assert {("bow", "chance"), ("bow", "random")} <= set(
        zip(tests.model, tests.versus, strict=True)
    )
    scores = read_table(demo / "whole-brain" / "scores.tsv").query("model == 'cross-participant'")
    assert (scores.score - scores.chance).min() > 0.1


def test_other_analyses_recover_simulated_effects(demo, truth):
    def get_regions(analysis, query="versus == 'chance'"):
        return set(read_significant_tests(demo, analysis).query(query).region)

    gains = read_significant_tests(demo, "regions").query("metric == 'gain:primary'")
    assert dict(zip(gains.region, gains.model, strict=True)) == truth
    assert get_regions("maps") == set(truth)
    assert get_regions("network") == {"L_PosTemp"}
    assert get_regions("localizer") == {"L_AntTemp", "L_PosTemp", "L_IFG"}
    assert get_regions("timing", "metric == 'r2' and model == 'dynamic' and versus == 'static'")
    assert get_regions("vowels", "metric == 'accuracy'") == {"all", "STG", "rAC-MOF"}
    order = read_table(demo / "vowels" / "order.tsv").query("region == 'STG'")
    assert "".join(order.condition) in ("aeiuo", "aouie")


def test_the_report_says_that_it_is_simulated_and_nothing_is_left_to_run(run_directory, demo):
    assert "simulated" in (demo / "report.html").read_text("utf-8").lower()
    assert count_jobs_by_rule(run_directory, None) == {}


def test_the_report_opens_alone_and_fits_the_screen(demo):
    with open_chromium() as browser:
        for width in LAPTOP, PHONE:
            assert load_page(browser, demo / "report.html", width) == ([], set())
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lexicortex.analyses.encoding.plotting.scores import write_score_figures
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.results import CEILING_COLUMNS
from tests.analyses.encoding.plotting.test_scores import BERT, InMemoryWriter, collect_figures
from tests.plotting.cases import build_results


def test_ceilings_are_drawn_unclipped_on_their_own_metric_with_controls_beside_layers():
    rows = [("all", "rank", "repeats", value, "") for value in (0.1, 0.3, np.nan)]
    rows += [("all", "rank", "participants", np.nan, "not estimated")]
    results = build_results(["a", *BERT], metrics=["rank", "decoding"])
    results, writer = (
        replace(results, ceilings=pd.DataFrame(rows, columns=CEILING_COLUMNS)),
        InMemoryWriter(),
    )
    write_score_figures(writer, results, RegionGrid(["all"], {}), ["a", "bert"], {}, controls=["a"])
    bars, curve = (writer.figures[name][0].axes[0] for name in ("models", "layers-bert"))
    assert bars.lines[0].get_xdata()[0] == curve.lines[0].get_ydata()[0] == pytest.approx(0.2)
    assert 0 < bars.get_xlim()[0] < 0.1
    assert "ceilings from repeats" in writer.captions["models"]
    control = results.select_scores("rank", ["a"]).scores.score.mean()
    assert curve.lines[1].get_ydata()[0] == pytest.approx(control)
    assert "ceiling" not in writer.captions["decoding"]


def test_differences_show_their_intervals_and_fill_those_that_are_significant():
    results = build_results(list("abc"))
    tests = results.tests.assign(ci_low=lambda t: t.effect - 0.1, ci_high=lambda t: t.effect + 0.1)
    tests.loc[tests.versus != "chance", "q"] = [0.3, 0.01, 0.06]
    writer = collect_figures(replace(results, tests=tests), list("abc"))
    assert writer.get_row_labels("differences") == ["a − b", "a − c", "b − c"]
    lines, points = writer.figures["differences"][0].axes[0].collections
    ends = np.array(lines.get_segments())[..., 0]
    np.testing.assert_allclose(ends, tests[tests.versus != "chance"][["ci_low", "ci_high"]])
    assert list((points.get_facecolor() < 1).any(axis=1)) == [False, True, False]


def test_gains_stand_beside_the_semipartial_scores_of_the_same_models():
    results = build_results(list("ab"), metrics=["rank", "semipartial:s", "gain:j"])
    writer = collect_figures(results, list("ab"))
    assert writer.get_row_labels("gain-j") == [
        "a: gain",
        "a: semipartial",
        "b: gain",
        "b: semipartial",
    ]
    model_scores = results.select_scores("semipartial:s", ["a"]).scores
    bar = writer.figures["gain-j"][0].axes[0].patches[1]
    assert (bar.get_x(), bar.get_width()) == pytest.approx(
        (0, (model_scores.score - model_scores.chance).mean())
    )
    assert collect_figures(build_results(list("ab"), metrics=["gain:j"]), []).get_row_labels(
        "gain-j"
    ) == ["a", "b"]

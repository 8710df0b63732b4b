from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from lexicortex.analyses.encoding.plotting.scores import write_score_figures
from lexicortex.analyses.encoding.settings import Figure
from lexicortex.analyses.mlp.plotting.boxes import draw_box_pages
from lexicortex.plotting.bars import plot_bars
from lexicortex.plotting.layers import plot_layer_curves
from lexicortex.plotting.marks import describe_marks, format_significance
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.style import PAGE_WIDTH
from lexicortex.plotting.writer import FigureWriter
from tests.plotting.cases import TEST_COLUMNS, build_results

BERT = [f"bert.L{n}" for n in range(13)]


def plot_bar_pages(results, models):
    return list(
        plot_bars(
            results, "rank", models, RegionGrid(list(results.scores.region.unique()), {}), "x"
        )
    )


def with_tests(results, *rows):
    """Rows of family, model, versus, effect and q."""
    rows = [(f, "all", "rank", a, b, "signed-rank", 9, effect, q) for f, a, b, effect, q in rows]
    return replace(results, tests=pd.DataFrame(rows, columns=TEST_COLUMNS).assign(note=""))


class InMemoryWriter(FigureWriter):
    """Keeps figures instead of writing them."""

    def __init__(self):
        self.figures, self.captions = {}, {}

    def add(self, name, pages, caption):
        self.figures[name], self.captions[name] = list(pages), caption

    def get_row_labels(self, name):
        return [label.get_text() for label in self.figures[name][0].axes[0].get_yticklabels()]


def collect_figures(results, references, **custom_figures):
    writer = InMemoryWriter()
    write_score_figures(
        writer,
        results,
        RegionGrid(list(results.scores.region.unique()), {}),
        references,
        custom_figures,
    )
    return writer


def test_bars_run_from_chance_to_the_mean_with_every_participant():
    results, models = build_results(["a", "b", "c"], ["x", "y"]), ["c", "a"]
    for axes, region in zip(plot_bar_pages(results, models)[0].axes, "xy", strict=True):
        points = next(line for line in axes.lines if line.get_mfc() == "white").get_xydata()
        for row, (model, bar) in enumerate(zip(models, axes.patches, strict=True)):
            model_scores = results.scores.groupby(["model", "region"]).get_group((model, region))
            assert bar.get_x() == pytest.approx(model_scores.chance.mean())
            assert bar.get_x() + bar.get_width() == pytest.approx(model_scores.score.mean())
            assert list(points[points[:, 1].round() == row, 0]) == list(model_scores.score)
            assert (
                axes.get_xlim()[0]
                < model_scores.score.min()
                < model_scores.score.max()
                < axes.get_xlim()[1]
            )


def test_stars_follow_q_and_untested_models_get_none():
    assert [format_significance(q) for q in (0.051, 0.05, 0.01, 0.0009, np.nan)] == [
        "n.s.",
        "*",
        "**",
        "***",
        "",
    ]
    rows = [("chance:a", "a", "chance", 0.1, 0.2), ("chance:c", "c", "chance", 0.1, 0.004)]
    results = with_tests(
        build_results(list("abc")), *rows, ("chance:b", "b", "chance", 0.1, np.nan)
    )
    marks = plot_bar_pages(results, list("abc"))[0].axes[0].texts
    assert {text.get_position()[1]: text.get_text() for text in marks} == {0: "n.s.", 2: "**"}


@pytest.mark.parametrize("boxed", [False, True])
def test_underpowered_tests_and_scores_below_chance_have_distinct_marks(boxed):
    models, few = list("abcd"), "too few participants: p cannot fall below 0.0625"
    test_rows = zip(models, [0.1, -0.1, 0.1, 0.1], [0.0625, 0.01, 0.01, 0.5], strict=True)
    results = with_tests(
        build_results(models), *(("f", m, "chance", *values) for m, *values in test_rows)
    )
    kinds = ["signed-rank", *["permutation"] * 3]
    results = replace(results, tests=results.tests.assign(test=kinds, note=[few, "", "", ""]))
    [page] = (
        draw_box_pages(results, models, RegionGrid(["all"], {}), "x")
        if boxed
        else plot_bar_pages(results, models)
    )
    assert [text.get_text() for text in page.axes[0].texts] == ["n/a", "†", "**", "n.s."]
    assert "n/a marks" in describe_marks(results.tests)
    assert "† marks" in describe_marks(results.tests)
    assert "†" not in describe_marks(results.tests[2:])


def test_a_comparison_runs_from_its_winner_and_must_hold_in_every_family():
    results = with_tests(
        build_results(list("abcd")),
        ("one", "a", "c", -0.1, 0.01),
        ("one", "a", "b", 0.1, 0.01),
        ("two", "b", "a", -0.1, 0.2),
        ("one", "b", "d", 0.1, 0.06),
    )
    assert results.find_wins() == {"all": {"c": {"a"}}}
    ticks, dot = plot_bar_pages(results, list("abcd"))[0].axes[0].lines[-2:]
    assert list(dot.get_ydata()) == [2]
    assert list(ticks.get_ydata()) == [0]


def test_a_model_keeps_its_colour_in_every_figure():
    writer = collect_figures(
        build_results(["a", "b", *BERT]), ["a", "b", "bert"], few=Figure(models=["bert", "b"])
    )
    standard, few = (writer.figures[name][0].axes[0].patches for name in ("models", "few"))
    assert standard[1].get_facecolor() == few[-1].get_facecolor() != few[0].get_facecolor()
    curve = writer.figures["layers-bert"][0].axes[0].lines[-1]
    assert {to_hex(bar.get_facecolor()) for bar in few[:-1]} == {curve.get_color()}


def test_layers_are_bars_only_when_named():
    results = replace(build_results(["a", *BERT, "bert.all"]), labels={"bert": "untrained"})
    writer = collect_figures(results, ["a", "bert", "bert.L3", "bert.all"])
    assert writer.get_row_labels("models") == ["a", "bert.L3 (untrained)", "bert.all (untrained)"]
    assert list(collect_figures(build_results(BERT), ["bert"]).figures) == ["layers-bert"]
    assert collect_figures(build_results(["bert.L4"]), ["bert"]).get_row_labels("models") == [
        "bert.L4"
    ]


def test_the_layer_curve_is_in_order_of_depth_and_fills_significant_layers():
    results = build_results(BERT)
    axes = next(plot_layer_curves(results, sorted(BERT), RegionGrid(["all"], {}))).axes[0]
    chance, curve, filled = axes.lines
    means = results.scores.groupby("model")[["score", "chance"]].mean().loc[BERT]
    assert list(curve.get_xdata()) == list(range(13))
    np.testing.assert_allclose(curve.get_ydata(), means.score)
    np.testing.assert_allclose(chance.get_ydata(), means.chance)
    above = results.tests.query("versus == 'chance' and q <= 0.05").model
    assert 0 < len(above) < 13
    assert [f"bert.L{depth}" for depth in filled.get_xdata()] == list(above)


def test_each_set_has_a_figure_whose_caption_names_hidden_members():
    results = build_results(list("abc"), metrics=["rank", "semipartial:s"])
    writer = collect_figures(
        results, list("abc"), two=Figure(models=["b", "a"], metric="semipartial:s")
    )
    assert list(writer.figures) == ["models", "semipartial-s", "two"]
    assert writer.get_row_labels("two") == ["b", "a"]
    assert "'a', 'b', 'c'" in writer.captions["two"]


def test_single_participant_and_unscorable_regions_show_no_tests():
    writer = collect_figures(
        build_results(["a", *BERT], ["x", "y"], 1, unscorable=["y"]), ["a", "bert"]
    )
    for name in "models", "layers-bert":
        scored, unscorable = writer.figures[name][0].axes
        assert [text.get_text() for text in (*scored.texts, *unscorable.texts)] == ["not scorable"]
        assert "one participant" in writer.captions[name]
        assert "q ≤" not in writer.captions[name]
    nothing = collect_figures(build_results(["a"], unscorable=["all"]), ["a"])
    assert nothing.captions["models"] == "No region could be scored."


def test_many_regions_are_paged_and_each_is_drawn_once():
    regions = [f"region {n}" for n in range(101)]
    figures = plot_bar_pages(build_results(["a", "b"], regions, 2), ["a", "b"])
    assert len(figures) > 1
    assert [text.get_text() for figure in figures for text in figure.texts] == regions
    assert all(f.get_figwidth() <= PAGE_WIDTH and f.get_figheight() < 9 for f in figures)


@pytest.mark.parametrize(
    ("models", "regions"),
    [
        ([f"model-{n}" for n in range(36)], ["all"]),
        (
            ["m" * 64, "a_long-name" * 4, "c"],
            ["Left posterior temporal gyrus $x_$ " * 3, *"abcde"],
        ),
    ],
)
def test_no_text_overlaps(models, regions):
    for figure in plot_bar_pages(build_results(models, regions), models):
        figure.draw_without_rendering()
        texts = [*figure.texts, *figure.legends]
        for axes in figure.axes:
            low, high = axes.get_xlim()
            texts += [t for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
            texts += [*axes.get_yticklabels(), *axes.texts]
        boxes = [(text, text.get_window_extent()) for text in texts]
        assert not [(a, b) for (a, x), (b, y) in combinations(boxes, 2) if x.overlaps(y)]

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lexicortex.analyses.similarity import correlation, design
from lexicortex.analyses.similarity.correlation import (
    compare_models,
    correlate_ranks,
    rank_stimulus_pairs,
)
from lexicortex.analyses.similarity.design import check_layer_count, label_permutation_groups
from lexicortex.analyses.similarity.plotting import add_matrix_figure, draw_matrix, format_caption
from lexicortex.cross_validation.permutations import draw_permutation
from lexicortex.errors import InputError
from lexicortex.features.embedding import SINGLE_LAYER, Embedding
from lexicortex.features.storage import expand_references, list_layers, load_layer, save_features
from lexicortex.plotting.writer import FigureWriter
from lexicortex.sheets.stimuli import Stimuli

SEED = 3


def compute_reference_rho(first, second):
    lower_triangle = np.tril_indices(len(first), -1)
    similarities = (np.corrcoef(x)[lower_triangle].round(9) for x in (first, second))
    return stats.spearmanr(*similarities).statistic


def make_stimuli(stimulus_count, **columns):
    ids = [f"s{index}" for index in range(stimulus_count)]
    cells = {name: list(map(str, values)) for name, values in columns.items()}
    return Stimuli(
        "stimuli.tsv", list(range(stimulus_count)), {"stimulus": ids, "text": ids} | cells
    )


def compare_arrays(models, permutation_count=199, group_column="group", **columns):
    """Return the tests and notes of `models`, which are arrays by name."""
    stimuli = make_stimuli(len(next(iter(models.values()))), **columns)
    labels = label_permutation_groups(stimuli, group_column)
    return compare_models(
        models.values(),
        list(models),
        stimuli.ids,
        labels,
        permutation_count=permutation_count,
        seed=SEED,
    )


def draw_noise(model_count, stimulus_count=20, seed=0):
    rng = np.random.default_rng(seed)
    return {f"m{index}": rng.standard_normal((stimulus_count, 8)) for index in range(model_count)}


@given(st.integers(4, 12), st.integers(2, 4), st.integers(1, 2), st.integers(0, 99))
def test_every_permutation_matches_scipy(stimulus_count, model_count, group_size, seed):
    features = list(draw_noise(model_count, stimulus_count, seed).values())
    labels = np.arange(stimulus_count) // group_size
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlation, "BLOCK_SIZE", 20)
        ranks = np.column_stack(list(map(rank_stimulus_pairs, features)))
        result = correlate_ranks(ranks, labels, 3, seed)
    permutations = [draw_permutation(seed, index, stimulus_count, labels) for index in range(3)]
    expected = [
        [compute_reference_rho(a, b[indices]) for a, b in combinations(features, 2)]
        for indices in [np.arange(stimulus_count), *permutations]
    ]
    np.testing.assert_allclose([result.rho, *result.null], expected, atol=1e-12)


def test_table_matches_published_method_with_ties():
    models = {"frames": np.eye(6)[np.arange(20) % 4] + np.eye(6)[5], **draw_noise(2)}
    tests, notes = compare_arrays(models, permutation_count=49)
    assert (len(tests), notes) == (3, [])
    for test in tests.itertuples():
        first, second = models[test.model], models[test.versus]
        rho = compute_reference_rho(first, second)
        null = [
            compute_reference_rho(first, second[draw_permutation(SEED, i, 20)]) for i in range(49)
        ]
        assert (test.metric, test.n, test.effect) == ("rho", 20, pytest.approx(rho))
        assert test.p == pytest.approx(((np.array(null) >= rho - 1e-12).sum() + 1) / 50)
    np.testing.assert_allclose(tests["q"], stats.false_discovery_control(tests["p"]))


def test_rounding_does_not_order_equal_correlations():
    rng = np.random.default_rng(0)
    frames = np.eye(6)[np.arange(30) % 5] + np.eye(6)[5]
    rescaled = frames * rng.uniform(1, 9, (30, 1)) + rng.uniform(0, 9, (30, 1))
    assert len(set(rank_stimulus_pairs(rescaled))) == 2


def test_simulated_relation_is_detected_and_noise_holds_its_level():
    models = draw_noise(30)
    models["copy"] = models["m0"] + 0.5 * draw_noise(1, seed=1)["m0"]
    tests, _ = compare_arrays(models, permutation_count=999)
    is_related = (tests["model"] == "m0") & (tests["versus"] == "copy")
    assert tests["p"][is_related].item() == 0.001
    assert tests["effect"][is_related].item() > 0.5
    assert 0.02 < (tests["p"][~is_related] <= 0.05).mean() < 0.08


@pytest.mark.parametrize("column", ["group", "text"])
def test_shared_passages_or_texts_relate_no_models(column):
    labels = np.arange(40) % 10
    models = {name: values[labels] for name, values in draw_noise(20, 10).items()}
    grouped, notes = compare_arrays(models, **{column: labels})
    ungrouped, _ = compare_arrays(models, group_column=None, **{column: labels})
    assert (grouped["p"] <= 0.05).mean() < 0.1 < 0.5 < (ungrouped["p"] <= 0.05).mean()
    assert notes == []


def test_undefined_correlations_are_reported_and_others_are_tested():
    models = draw_noise(3)
    models["m1"][4] = 2
    models["same"] = np.tile([1.0, 2, 4], (20, 1))
    tests, notes = compare_arrays(models)
    tested = tests[tests["test"] == "permutation"]
    assert tested[["model", "versus"]].values.tolist() == [["m0", "m2"]]
    expected = compute_reference_rho(models["m0"], models["m2"])
    assert tested["effect"].item() == pytest.approx(expected)
    assert tests.drop(tested.index)[["effect", "p", "q"]].isna().all(axis=None)
    assert "m1 is not compared" in notes[0]
    assert "'s4'" in notes[0]
    assert "same is not compared" in notes[1]
    assert "Grey pairs" in format_caption(tests, list(models))


def test_too_few_permutations_are_reported():
    assert "too few" in compare_arrays(draw_noise(2), permutation_count=18)[1][0]
    assert compare_arrays(draw_noise(2), permutation_count=19)[1] == []  # p can be 0.05
    tests, notes = compare_arrays(draw_noise(2), group_column="Run", run=["a"] * 9 + ["b"] * 11)
    assert tests["p"].item() == 1
    assert "too few distinct" in notes[0]
    tests, notes = compare_arrays(draw_noise(2), permutation_count=0)
    assert tests[["effect", "p"]].isna().values.tolist() == [[False, True]]


def test_unsuitable_studies_are_rejected(monkeypatch):
    with pytest.raises(InputError, match="two or more models"):
        check_layer_count(["a"], 20)
    with pytest.raises(InputError, match="takes 3 to 10,000 stimuli, not 2"):
        label_permutation_groups(make_stimuli(2), "group")
    with pytest.raises(InputError, match="no column 'story'"):
        label_permutation_groups(make_stimuli(20), "story")
    monkeypatch.setattr(design, "MAX_RANK_COUNT", 400)
    with pytest.raises(InputError, match="at most 2 models"):
        check_layer_count(["a", "b", "c"], 20)


def test_figure_shows_saved_layers_in_requested_order(tmp_path):
    a, b, c = draw_noise(3).values()
    paths = [tmp_path / "one.npz", tmp_path / "net.npz"]
    for path, layers in zip(paths, [{SINGLE_LAYER: a}, {"L0": b, "L1": c}], strict=True):
        save_features(path, path.stem, make_stimuli(20).ids, Embedding(layers))
    names = expand_references(["one", "net", "net.all"], list_layers(paths))
    tests, _ = compare_arrays({name: load_layer(paths, name) for name in names})
    assert list(tests["versus"][:3]) == ["net.L0", "net.L1", "net.all"]
    axes = draw_matrix(tests, ["net.all", "one", "net.L1"]).axes[0]
    both = np.hstack([b, c])
    expected = [
        [compute_reference_rho(both, a), np.nan],
        [compute_reference_rho(both, c), compute_reference_rho(a, c)],
    ]
    np.testing.assert_allclose(axes.collections[1].get_array().filled(np.nan), expected, atol=1e-8)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["one", "net.L1"]
    assert [text.get_text().startswith("(") for text in axes.texts] == [True, False, True]

    writer = FigureWriter(tmp_path / "figures", "")
    add_matrix_figure(writer, "two", tests, ["net"])
    assert {file.name for file in (tmp_path / "figures").iterdir()} == {"two.pdf", "two.png"}

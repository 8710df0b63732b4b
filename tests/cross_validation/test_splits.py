import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.cross_validation.design import make_design
from lexicortex.cross_validation.permutations import draw_permutation
from lexicortex.cross_validation.splits import encode_labels, make_folds
from lexicortex.errors import InputError
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.split import Split


def build_folds(texts, groups=None, split="word-disjoint", fold_count=4):
    return make_folds(
        texts, encode_labels(groups or [""] * len(texts)), split, fold_count, ["The"], 0
    )


def test_word_disjoint_ignores_case_punctuation_and_shared_words():
    texts = [
        *["The dog ran.", "A DOG, asleep", "the cat", "the dog ran"],
        *["bird", "fish", "cow", "hen"],
    ]
    fold = build_folds(texts, groups=["a", "", "", "", "a", "", "", ""])[0]
    assert [list(part) for part in (fold.train, fold.tune, fold.test)] == [[2, 5, 6, 7], [1], [0]]


def test_krns_folds_match_published_sizes(data):
    folds = make_design(read_stimuli(data / "krns" / "stimuli.tsv"), Split(), 0, None).folds
    sizes = np.array([(len(fold.train), len(fold.tune)) for fold in folds])
    assert list(sizes.mean(axis=0).round(1)) == [214.4, 24.6]
    assert list(sizes.std(axis=0, ddof=1).round(1)) == [17.0, 17.0]


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([f"it is w{i}" for i in range(9)], {}, r"'it \(9\)', 'is \(9\)'.*kfold"),
        (list("abcdefgh"), {"groups": list("xxxxxyyy")}, "its group"),
        (list("abc"), {}, "at least 4"),
        (list("abcdefgh"), {"groups": list("xxxyyyzz"), "split": "kfold"}, "there are 3"),
        (list(map(str, range(1001))), {}, "limit of 1,000 folds"),
    ],
)
def test_invalid_splits_raise_input_error(texts, settings, message):
    with pytest.raises(InputError, match=message):
        build_folds(texts, **settings)


@given(seed=st.integers(0, 10**6), fold_count=st.integers(2, 10))
def test_kfold_keeps_groups_and_equal_texts_together(seed, fold_count):
    rng = np.random.default_rng(seed)
    groups, texts = rng.integers(40, size=80), rng.integers(400, size=80)
    folds = make_folds(list(map(str, texts)), groups, "kfold", fold_count, [], seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(80))
    for fold in folds:
        parts = fold.train, fold.tune, fold.test
        assert all(map(len, parts))
        assert sum(map(len, parts)) == 80
        for labels in groups, texts:
            assert sum(len(set(labels[part])) for part in parts) == len(set(labels))


@given(seed=st.integers(0, 10**6), index=st.integers(0, 1000))
def test_permutations_exchange_whole_groups_of_equal_size(seed, index):
    groups = np.random.default_rng(seed).integers(15, size=40)
    permutation = draw_permutation(seed, index, 40, groups)
    assert sorted(permutation) == list(range(40))
    for group in set(groups):
        (source,) = set(groups[permutation[groups == group]])
        assert (groups == source).sum() == (groups == group).sum()


def test_permutations_are_uniform_and_seeded():
    permutations = np.array([draw_permutation(1, index, 5) for index in range(2000)])
    assert np.abs(np.array([(permutations == v).mean(axis=0) for v in range(5)]) - 0.2).max() < 0.04
    assert (
        list(draw_permutation(1, 7, 30))
        == list(draw_permutation(1, 7, 30))
        != list(draw_permutation(2, 7, 30))
    )

"""Assigning the stimuli to cross-validation folds."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.errors import InputError, format_list
from lexicortex.text import split_lowercase_words

MIN_TRAIN_COUNT = 3
# Work grows with the fourth power of the stimuli if each has a fold, and the cube in k-fold.
MAX_FOLD_COUNT = 1_000
MAX_STIMULUS_COUNT = 10_000


@dataclass(frozen=True)
class Fold:
    """Three disjoint, sorted sets of stimulus indices. Each stimulus is tested in one fold."""

    train: Ints
    tune: Ints
    test: Ints
    group_labels: Ints | None = None
    """Shape (stimulus_count,), the same in every fold. None means independent stimuli."""

    @property
    def held(self) -> Ints:
        """The indices that are excluded from training: `tune`, then `test`."""
        return np.concatenate([self.tune, self.test])


def encode_labels(labels: Iterable[Hashable]) -> Ints:
    """Encode labels as integers from 0 by first appearance. Each empty label gets a new code."""
    codes: dict[Hashable, int] = {}
    keys = (object() if label in ("", None) else label for label in labels)
    return np.array([codes.setdefault(key, len(codes)) for key in keys], dtype=np.int64)


def make_folds(
    texts: Sequence[str],
    groups: Ints,
    split: str,
    fold_count: int,
    shared_words: Sequence[str],
    seed: int,
) -> list[Fold]:
    """Build the folds of a split. Equal texts and stimuli of one group never train each other.

    Args:
        texts: Each stimulus's text.
        groups: Shape (stimulus_count,): integer labels of the user's groups.
        split: `word-disjoint` or `kfold`.
        fold_count: The number of folds of `kfold`.
        shared_words: The words that `word-disjoint` allows in both training and test stimuli.
        seed: Seeds the assignment of `kfold`.
    """
    if len(texts) <= MIN_TRAIN_COUNT:
        raise InputError(f"{len(texts)} stimuli are too few: at least 4 are needed.")
    if len(texts) > MAX_STIMULUS_COUNT:
        raise InputError(f"{len(texts):,} stimuli exceed the limit of {MAX_STIMULUS_COUNT:,}.")
    if (fold_count if split == "kfold" else len(texts)) > MAX_FOLD_COUNT:
        raise InputError(
            f"This split has more than the limit of {MAX_FOLD_COUNT:,} folds. "
            "Use 'split: kfold' with about 10 folds."
        )
    group_labels = merge_groups_by_text(texts, groups)
    if split == "kfold":
        folds = _make_k_folds(group_labels, fold_count, seed)
    else:
        words = [tuple(split_lowercase_words(text)) for text in texts]
        folds = _make_word_disjoint_folds(
            words, groups, {w for word in shared_words for w in split_lowercase_words(word)}
        )
    if (min_train_count := min(len(fold.train) for fold in folds)) < MIN_TRAIN_COUNT:
        raise InputError(
            f"A fold has only {min_train_count} stimuli for training, and needs {MIN_TRAIN_COUNT}. "
            "Use more folds, more stimuli or smaller groups."
        )
    return [replace(fold, group_labels=group_labels) for fold in folds]


def _make_word_disjoint_folds(
    words: list[tuple[str, ...]], groups: Ints, shared_words: set[str]
) -> list[Fold]:
    stimulus_count, text_labels = len(words), encode_labels(words)
    stimuli_by_word: dict[str, list[int]] = {}
    for stimulus_index, stimulus_words in enumerate(words):
        for word in sorted(set(stimulus_words) - shared_words):
            stimuli_by_word.setdefault(word, []).append(stimulus_index)
    folds = []
    for test_index, stimulus_words in enumerate(words):
        is_independent = (groups != groups[test_index]) & (text_labels != text_labels[test_index])
        shares_word = np.zeros(stimulus_count, bool)
        shares_word[
            [other for word in stimulus_words for other in stimuli_by_word.get(word, [])]
        ] = True
        train, validation = (
            np.flatnonzero(is_independent & ~shares_word),
            np.flatnonzero(is_independent & shares_word),
        )
        folds.append(Fold(train, validation, np.array([test_index])))
    if small_folds := [fold for fold in folds if 2 * len(fold.train) < stimulus_count]:
        word_counts = Counter(
            {
                w: len(stimuli_by_word[w])
                for f in small_folds
                for w in words[f.test[0]]
                if w in stimuli_by_word
            }
        )
        smallest_fold = min(small_folds, key=lambda fold: len(fold.train))
        if 2 * (len(smallest_fold.train) + len(smallest_fold.tune)) < stimulus_count:
            reason = "its group and the stimuli with its text are over half. Use smaller groups"
        else:
            common_words = format_list(
                f"{word} ({n})" for word, n in word_counts.most_common(8) if n > 1
            )
            reason = f"many stimuli share the words {common_words}. Add them to 'shared_words'"
        raise InputError(
            f"In {len(small_folds)} word-disjoint folds, under half of the {stimulus_count} "
            f"stimuli are left for training. {' '.join(words[smallest_fold.test[0]])!r} keeps "
            f"{len(smallest_fold.train)}, because {reason}, or use 'split: kfold'."
        )
    return folds


def merge_groups_by_text(texts: Sequence[str], groups: Ints) -> Ints:
    """Label the connected sets of stimuli that share a group or a text, directly or transitively.

    Args:
        texts: Each stimulus's text.
        groups: Shape (stimulus_count,): integer labels of the user's groups.

    Returns:
        Shape (stimulus_count,): consecutive labels from 0.
    """
    text_labels = encode_labels(tuple(split_lowercase_words(text)) for text in texts)
    group_labels = np.arange(len(groups))
    while True:
        previous_labels = group_labels
        for labels in groups, text_labels:
            min_labels = np.full(labels.max() + 1, len(group_labels))
            np.minimum.at(min_labels, labels, group_labels)
            group_labels = min_labels[labels]
        if np.array_equal(group_labels, previous_labels):
            return np.unique(group_labels, return_inverse=True)[1]


def partition_groups(group_labels: Ints, fold_count: int, seed: int) -> list[Ints]:
    """Return each fold's test indices, as scikit-learn's `GroupKFold(shuffle=True)` assigns them.

    This balances the number of groups, whereas `make_folds` balances the number of stimuli.

    Args:
        group_labels: Shape (stimulus_count,): consecutive labels from 0.
        fold_count: The number of folds.
        seed: scikit-learn's `random_state`.

    Returns:
        Stimulus indices, sorted by group, since the stimuli of a group may share noise.
    """
    group_count = group_labels.max() + 1
    _check_group_count(group_count, fold_count)
    indices = np.argsort(group_labels, kind="stable")
    group_order = np.random.RandomState(seed % 2**32).permutation(group_count)
    return [
        indices[np.isin(group_labels[indices], fold_groups)]
        for fold_groups in np.array_split(group_order, fold_count)
    ]


def _check_group_count(group_count: int, fold_count: int) -> None:
    if group_count < fold_count:
        raise InputError(
            f"{fold_count} folds need as many groups (or distinct stimuli), but there are "
            f"{group_count}. Lower 'folds', or choose another 'group'."
        )


def _make_k_folds(group_labels: Ints, fold_count: int, seed: int) -> list[Fold]:
    sizes = np.bincount(group_labels)
    _check_group_count(len(sizes), fold_count)
    rng = np.random.default_rng([seed, 0, 1])  # a stream that no permutation uses
    fold_indices = _assign_to_smallest_fold(rng.permutation(len(sizes)), sizes, fold_count)[
        group_labels
    ]
    folds = []
    for fold_index in range(fold_count):
        other_groups = rng.permutation(np.unique(group_labels[fold_indices != fold_index]))
        # The validation set is about one fold, at most a quarter, and never the only other group.
        is_validation = (
            _assign_to_smallest_fold(other_groups, sizes, max(fold_count - 1, 4))[group_labels] == 0
        ) & (len(other_groups) > 1)
        is_test = fold_indices == fold_index
        folds.append(
            Fold(*map(np.flatnonzero, (~is_test & ~is_validation, is_validation, is_test)))
        )
    return folds


def _assign_to_smallest_fold(group_order: Ints, sizes: Ints, fold_count: int) -> Ints:
    """Assign each group in turn to the smallest fold. Groups not in `group_order` get -1."""
    fold_indices, fold_sizes = np.full(len(sizes), -1), np.zeros(fold_count, int)
    for group in group_order:
        fold_indices[group] = fold_index = fold_sizes.argmin()
        fold_sizes[fold_index] += sizes[group]
    return fold_indices

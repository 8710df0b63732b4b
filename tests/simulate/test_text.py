import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.sheets.matrix import read_matrix
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.simulate.sentences import WORDS, make_sentences, write_stimuli
from lexicortex.simulate.vectors import simulate_word_vectors, write_features, write_vectors
from lexicortex.text import split_lowercase_words, split_words


def compute_training_fractions(texts):
    sets = [set(split_lowercase_words(text)) - {"the"} for text in texts]
    return np.array([np.mean([not test & other for other in sets]) for test in sets])


@given(st.integers(16, 300), st.integers(0, 1000))
def test_sentences_are_distinct_and_leave_most_for_training(count, seed):
    sentences = make_sentences(count, seed)
    assert len(sentences) == count
    assert compute_training_fractions(sentences).min() > 0.5
    for text, roles in sentences.items():
        phrases = re.findall(r"\[(S|V|O|IO|COP|ADJ): ([A-Za-z ]+)\]", roles)
        assert [w for _, phrase in phrases for w in phrase.split(" ")] == split_words(text)


def test_240_sentences_are_shaped_like_the_papers():
    sentences = make_sentences(240, 0)
    assert compute_training_fractions(sentences).mean() == pytest.approx(214 / 240, abs=0.015)
    assert max(len(split_words(text)) for text in sentences) == 9
    assert max(len(word) for text in sentences for word in split_words(text)) == 11
    assert len({tuple(re.findall(r"\[(\w+):", roles)) for roles in sentences.values()}) == 9


def test_the_seed_decides_the_sentences():
    assert make_sentences(20, 1) == make_sentences(20, 1) != make_sentences(20, 2)


def test_words_of_a_topic_are_alike():
    farm, law = WORDS["farm"]["thing"], WORDS["law"]["person"]
    vectors = simulate_word_vectors([*farm, *law], 2000, 0)
    r = np.corrcoef([vectors[word] for word in [*farm, *law]])
    assert r[:5, :5][np.triu_indices(5, 1)] == pytest.approx(2 / 3, abs=0.07)
    assert np.abs(r[:5, 5:]).max() < 0.1


def test_a_words_vector_does_not_depend_on_the_other_sentences(tmp_path):
    write_vectors(tmp_path / "a.txt", ["The café closed."], 4, 0)
    write_vectors(tmp_path / "b.txt", ["A goat", "closed the Café"], 4, 0)
    a, b = ((tmp_path / name).read_text("utf-8").splitlines() for name in ("a.txt", "b.txt"))
    assert [line.split(" ")[0] for line in a] == ["café", "closed", "the"]
    assert {len(line.split(" ")) for line in a} == {5}
    assert set(a) < set(b)


def test_tables_have_their_width_and_differ_by_name(tmp_path):
    write_stimuli(tmp_path / "stimuli.tsv", 12, 0)
    stimuli = read_stimuli(tmp_path / "stimuli.tsv")
    for name in "ab":
        write_features(tmp_path / f"{name}.tsv", stimuli, name, 70, 0)
    a, b = read_matrix(tmp_path / "a.tsv"), read_matrix(tmp_path / "b.tsv")
    assert a.ids == stimuli.ids
    assert a.values.shape == b.values.shape == (12, 70)
    assert not np.allclose(a.values, b.values)

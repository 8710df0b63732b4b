import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lexicortex.errors import InputError
from lexicortex.features import composed
from lexicortex.features.vectors import lookup
from lexicortex.sheets.stimuli import read_stimuli
from tests.features.words import (
    SENTENCES,
    VOCABULARY,
    compute_embedding,
    compute_features,
    generate_vectors,
    validate_settings,
    write_vectors,
)

VECTORS = generate_vectors()
ZERO = np.zeros(5)
TEXTS = list(SENTENCES)


@pytest.fixture
def vectors(tmp_path):
    return write_vectors(tmp_path / "vectors.txt", VECTORS)


def average_vectors(words):
    return np.mean([VECTORS[word] for word in words.split()], axis=0)


def test_bow_finds_last_words_accents_and_curly_apostrophes(tmp_path, vectors):
    texts = ["The dog ran.", "The cafe\u0301 was empty!", "“The artist didn’t paint”", "dog "]
    expected = ["the dog ran", "the café was empty", "the artist didn't paint", "dog"]
    actual = compute_features(tmp_path, texts, kind="bow", vectors=vectors)
    assert_allclose(actual, [average_vectors(words) for words in expected])


def test_a_word_is_looked_up_as_written_and_then_in_lower_case(tmp_path):
    table = {"Bill": [1], "bill": [2], "dog": [3], "don’t": [4], "null": [5], "None": [6]}
    vectors = write_vectors(tmp_path / "v.txt", table)
    texts = ["Bill", "bill", "BILL", "Dog", "Don't", "null", "None"]
    actual = compute_features(tmp_path, texts, kind="bow", vectors=vectors)
    assert actual.ravel().tolist() == [1, 2, 2, 3, 4, 5, 6]


def test_seq_pads_to_the_longest_stimulus(tmp_path, vectors):
    actual = compute_features(tmp_path, kind="seq", vectors=vectors)
    assert actual.shape == (4, 11 * 5)
    assert_array_equal(
        actual[0], np.concatenate([VECTORS["the"], VECTORS["dog"], VECTORS["ran"], *[ZERO] * 8])
    )


def test_function_words_are_removed_and_reported(tmp_path, vectors):
    result = compute_embedding(tmp_path, kind="seq", vectors=vectors, words="content")
    actual = result.layers[""].reshape(4, 6, 5)
    assert_array_equal(actual[2], [VECTORS["café"], VECTORS["empty"], *[ZERO] * 4])
    assert result.notes == ["""Left out as function words: "didn't", 'in', 'the', 'to', 'was'."""]
    options = {"words": "content", "function_words": ["DOG"]}
    assert_allclose(
        compute_features(tmp_path, kind="bow", vectors=vectors, **options)[0],
        average_vectors("the ran"),
    )


def test_gramm_averages_each_roles_content_words(tmp_path, vectors):
    actual = compute_features(tmp_path, kind="gramm", vectors=vectors).reshape(4, 6, 5)
    full = [
        average_vectors("small child"),
        VECTORS["gave"],
        VECTORS["flower"],
        VECTORS["artist"],
        ZERO,
        VECTORS["spring"],
    ]
    assert_allclose(actual[1], full)
    assert_allclose(actual[2], [VECTORS["café"], ZERO, ZERO, ZERO, VECTORS["empty"], ZERO])
    with_all = compute_features(tmp_path, kind="gramm", vectors=vectors, words="all")
    assert_allclose(with_all[0, :5], average_vectors("the dog"))


def test_grammar_marks_the_roles(tmp_path):
    expected = [[1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 1], [1, 0, 0, 0, 1, 0], [1, 1, 0, 0, 0, 0]]
    assert compute_features(tmp_path, kind="grammar").tolist() == expected


def test_the_controls_for_appearance(tmp_path):
    texts = ["A cat jumped.", "cafe\u0301", "+++"]
    overlay = [[3, 2, 2, 1, 1, 1], [1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 0, 0]]
    assert compute_features(tmp_path, texts, kind="word-overlay").tolist() == overlay
    stats = [[3, 10 / 3, (19 / 3) ** 0.5, 6, 1, 10], [1, 4, 0, 4, 4, 4], [1, 3, 0, 3, 3, 3]]
    assert_allclose(compute_features(tmp_path, texts, kind="char-stats"), stats)


@pytest.mark.parametrize("run_model", [validate_settings, compute_features])
def test_unknown_words_stop_the_model_by_name(tmp_path, vectors, run_model):
    with pytest.raises(InputError, match=r"vectors.txt: .*stimuli.tsv: 'Wug', 'blick'\. "):
        run_model(tmp_path, ["The dog ran.", "Wug ran blick."], kind="bow", vectors=vectors)


def test_a_skipped_word_is_reported_and_keeps_its_slot(tmp_path, vectors):
    settings = {"texts": ["The wug ran."], "vectors": vectors, "unknown": "skip"}
    result = compute_embedding(tmp_path, kind="bow", **settings)
    assert_allclose(result.layers[""], [average_vectors("the ran")])
    assert result.notes == ["Skipped 1 of 3 words, which have no vector: 'wug'."]
    assert_array_equal(
        compute_features(tmp_path, kind="seq", **settings)[0],
        [*VECTORS["the"], *ZERO, *VECTORS["ran"]],
    )


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("Wug blick.", {"unknown": "skip"}, "row 3: .*no word.*'Wug blick.'.*'s1'"),
        ("It was.", {"words": "content"}, "no content word.*'s1'"),
        ("+++", {}, "no word.*'s1'"),
        ("The wug.", {"aliases": {"wug": "dgo"}, "unknown": "skip"}, "these aliases: 'dgo'"),
    ],
)
def test_no_stimulus_becomes_all_zeros(tmp_path, vectors, text, settings, message):
    with pytest.raises(InputError, match=message):
        compute_features(tmp_path, ["The dog ran.", text], kind="bow", vectors=vectors, **settings)


def test_a_file_without_any_of_the_words(tmp_path, vectors):
    with pytest.raises(InputError, match="none of the words: 'wug'"):
        compute_features(tmp_path, ["wug"], kind="bow", vectors=vectors)


def test_an_alias_replaces_its_word(tmp_path):
    vectors = write_vectors(tmp_path / "v.txt", {"spoke": [1, 1], "spoke (to)": [2, 3]})
    actual = compute_features(
        tmp_path, ["Spoke"], kind="bow", vectors=vectors, aliases={"spoke": "spoke (to)"}
    )
    assert actual.tolist() == [[2, 3]]


def test_the_check_reads_only_the_top_of_a_large_file(tmp_path, vectors, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_VALIDATION_BYTES", 10)
    validate_settings(tmp_path, ["wug"], kind="bow", vectors=vectors)
    vectors.write_text("<html><body>Not found</body></html>")
    with pytest.raises(InputError, match="web page"):
        validate_settings(tmp_path, kind="bow", vectors=vectors)


def test_seq_rejects_features_over_the_size_limit(tmp_path, vectors, monkeypatch):
    monkeypatch.setattr(composed, "MAX_VALUE_COUNT", 200)
    with pytest.raises(InputError, match="row 3: 4 stimuli × 11 slots × 5 dimensions"):
        compute_features(tmp_path, kind="seq", vectors=vectors)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in ("grammar", "char-stats", "word-overlay", "random")),
        *((kind, {"vectors": True}) for kind in ("bow", "seq", "gramm")),
        ("infersent", {"vectors": True, "untrained": True, "units": 16, "unknown": "skip"}),
    ],
)
def test_features_are_independent_of_batch_and_order(tmp_path, vectors, kind, settings):
    settings = settings | {"kind": kind} | ({"vectors": vectors} if settings else {})
    batched = compute_features(tmp_path, **settings)
    assert_allclose(compute_features(tmp_path, TEXTS[::-1], **settings)[::-1], batched, atol=1e-6)
    for text, row in zip(TEXTS, batched, strict=True):
        (single,) = compute_features(tmp_path, [text], **settings)
        assert_allclose(np.pad(single, (0, len(row) - len(single))), row, atol=1e-6)


@given(st.lists(st.sampled_from(VOCABULARY), min_size=1, max_size=12), st.randoms())
def test_bow_is_the_mean_of_seq_and_ties_exactly_across_orders(tmp_path_factory, words, random):
    directory = tmp_path_factory.getbasetemp()
    vectors = write_vectors(directory / "thirds.txt", {word: v / 3 for word, v in VECTORS.items()})
    texts = [" ".join(order).capitalize() for order in (words, random.sample(words, len(words)))]
    bow, seq = (
        compute_features(directory, texts, kind=kind, vectors=vectors) for kind in ("bow", "seq")
    )
    assert_array_equal(bow[0], bow[1])
    assert_allclose(seq.reshape(2, len(words), 5).mean(axis=1), bow, atol=1e-12)


def test_the_krns_sentences_give_the_papers_widths(tmp_path, data):
    texts = read_stimuli(data / "krns" / "stimuli.tsv").texts
    assert compute_features(tmp_path, texts, kind="word-overlay").shape == (240, 11)
    vectors = data / "vectors" / "english_300d.txt.gz"
    assert compute_features(tmp_path, texts, kind="seq", vectors=vectors).shape == (240, 2700)
    # Every content word was rated, and no function word.
    ratings = {"file": data / "binder2016" / "WordSet1_Ratings.xlsx", "id": "Word"}
    ratings |= {"columns": "Vision:Arousal", "duplicates": "mean", "empty": 0}
    aliases = {"listened": "listened (to)", "spoke": "spoke (to)"}
    actual = compute_features(
        tmp_path, texts, kind="seq", vectors=ratings, words="content", aliases=aliases
    )
    assert actual.shape == (240, 5 * 65)


def test_a_list_of_function_words_is_never_ignored(tmp_path, vectors):
    with pytest.raises(ValueError, match="only with 'words: content'"):
        compute_features(tmp_path, kind="bow", vectors=vectors, function_words=["the"])

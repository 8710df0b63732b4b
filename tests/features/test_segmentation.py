"""Words in scripts without spaces, elided words, clitics and capitals."""

from itertools import product

import numpy as np
import pytest

from lexicortex.cross_validation.design import make_design
from lexicortex.features.embedding import SINGLE_LAYER, EmbeddingContext
from lexicortex.features.story import vectors as story_vectors
from lexicortex.study.split import Split
from lexicortex.study.word_models import BowModel
from lexicortex.text import split_words
from tests.features.networks import create_stimuli
from tests.features.words import (
    compute_features,
    generate_vectors,
    validate_settings,
    write_vectors,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("老师看见苹果。", "老师 看见 苹果"),
        ("老师 看见 iPhone。", "老师 看见 iPhone"),
        ("先生がりんごを見る。", "先生 が りんご を 見る"),
        ("ครูเห็นแมว", "ครู เห็น แมว"),
        ("L’homme qu'il voit aujourd'hui", "L' homme qu' il voit aujourd'hui"),
        ("dell'acqua l' eau", "dell' acqua l' eau"),
        ("it ’s O'Neil's 't' we 'll do n't", "it 's O'Neil's t we 'll do n't"),
        ("'Stop' at five o'clock, c'mon", "Stop at five o'clock c'mon"),
    ],
)
def test_text_is_split_into_words(text, expected):
    assert split_words(text) == expected.split()


@pytest.mark.parametrize(
    "slots",
    [
        ["老师 医生 学生 警察 司机", "看见 喜欢 拿走 发现 需要", "苹果 汽车 报纸 电话 手表"],
        [
            "l'homme l'enfant l'ami l'ours l'oncle",
            "_aime _voit _a _sent _boit",
            "_peu _tout _bien _mal _ici",
        ],
    ],
)
def test_folds_equal_those_of_spaced_text(slots):
    sentences = list(product(*(slot.split() for slot in slots)))
    unspaced = ["".join(sentence).replace("_", " ") for sentence in sentences]
    spaced = [" ".join(sentence).replace("_", "").replace("'", "' ") for sentence in sentences]
    split = Split(shared_words=["l'"])
    sheets = map(create_stimuli, (unspaced, spaced))
    actual, expected = (make_design(sheet, split, 0, sheet.ids).folds for sheet in sheets)
    assert [fold.train.tolist() for fold in actual] == [fold.train.tolist() for fold in expected]
    assert {len(fold.train) for fold in actual} == {4**3}


VECTORS = generate_vectors(
    ["s", "'s", "us", "US", "Alice", "DOG", "l", "eau", "c'est", "老师", "苹果", "苹果老师"]
)


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("'s", ["'s"]),
        ("US ALICE DOG", ["us", "Alice", "DOG"]),
        ("c'est l'eau", ["c'est", "l", "eau"]),
        ("老师苹果", ["老师", "苹果"]),
        ("苹果老师", ["苹果老师"]),
    ],
)
def test_words_get_their_vectors(tmp_path, text, expected_words):
    path = write_vectors(tmp_path / "vectors.txt", VECTORS)
    expected = np.array([VECTORS[word] for word in expected_words])
    validate_settings(tmp_path, [text], kind="bow", vectors=path)
    actual = compute_features(tmp_path, [text], kind="bow", vectors=path)
    np.testing.assert_allclose(actual[0], expected.mean(0), atol=1e-6)
    model, story = BowModel(kind="bow", vectors=path), create_stimuli([text.lower()])
    actual = story_vectors.embed_stimuli(model, [story], EmbeddingContext()).layers[SINGLE_LAYER]
    np.testing.assert_allclose(actual[0], expected.sum(0), atol=1e-6)

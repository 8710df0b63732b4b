"""Decoding, on simulated effects and on null data."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.word_timing_truths import measure_scores
from lexicortex.analyses.word_timing.decoding import decode_sessions
from lexicortex.analyses.word_timing.on_arrays import decode_words
from lexicortex.errors import InputError
from lexicortex.recordings.geometry import Geometry
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.simulate.bold import Response
from lexicortex.simulate.sentences import make_sentences
from tests.analyses.word_timing.cases import (
    fit_simulated_session,
    make_word_sequences,
    simulate_sessions,
)

RANDOM_SENTENCES = make_word_sequences(60, [f"w{'o' * (i % 7)}{i}" for i in range(50)])
STRUCTURED_SENTENCES = list(make_sentences(60, 0))
"""Each word has a typical position in these, as in real sentences."""


def compute_mean_scores(responses, channels=200, texts=RANDOM_SENTENCES, **settings):
    decoded = decode_words(
        simulate_sessions(responses, texts, channels), 1, downsample=1, **settings
    ).fastest
    return decoded.pairwise.mean(axis=1), decoded.r2.mean(axis=1)


def test_words_are_decoded_and_r2_identifies_true_model():
    pairwise, (static, dynamic) = compute_mean_scores({"word": 0.4})
    assert pairwise.min() > 0.9
    assert dynamic > static > 0
    _, (static, dynamic) = compute_mean_scores({"sentence": 0.4})
    assert static > dynamic > 0


def test_voxel_selection_keeps_noise_at_chance():
    pairwise, r2 = compute_mean_scores({}, 1000, voxels=30)
    assert pairwise == pytest.approx(0.5, abs=0.08)
    assert r2.max() < 1e-4


@pytest.mark.parametrize("autocorrelation", [0, 0.5])
def test_the_f_ratio_of_noise_exceeds_one_but_not_its_chance(autocorrelation):
    sessions = simulate_sessions({}, STRUCTURED_SENTENCES, 500, autocorrelation=autocorrelation)
    decoded = decode_words(sessions, 1, downsample=1).fastest
    assert 1.1 < decoded.f_ratio.mean() < 1.01 * decoded.null_ratio.mean()


def test_a_common_response_decodes_only_as_published():
    common_response = [Response("common", 1, np.arange(200) % 2 == 0)]
    pairwise, r2 = compute_mean_scores(common_response, texts=STRUCTURED_SENTENCES)
    assert pairwise == pytest.approx(0.5, abs=0.08)
    assert r2.max() < 1e-4
    assert (
        compute_mean_scores(common_response, texts=STRUCTURED_SENTENCES, common_response="keep")[0][
            1
        ]
        > 0.6
    )


def test_r2_identifies_true_model_despite_common_response():
    _, (static, dynamic) = compute_mean_scores({"word": 0.4, "common": 2})
    assert dynamic > static > 0


def test_the_f_difference_is_largest_where_responses_are_word_timed():
    part = np.arange(300) // 100
    effects = [Response("word", 1, part == 0), Response("sentence", 1, part == 1)]
    static, dynamic = fit_simulated_session(
        simulate_sessions(effects, RANDOM_SENTENCES, 300, sessions=1)[0]
    )[1]
    word, sentence, noise = (dynamic.f - static.f).reshape(3, -1).mean(axis=1)
    assert word > 2 * abs(noise)
    assert sentence < noise


def test_voxel_selection_ignores_test_sessions():
    fits = [fit_simulated_session(session)[1] for session in simulate_sessions({"word": 0.3})]
    reversed_fits = [replace(fit, f=fit.f[::-1]) for fit in fits[2]]
    original, modified = (
        decode_sessions([*fits[:2], last], voxels=8, min_ratio=1.01)
        for last in (fits[2], reversed_fits)
    )
    assert original.train[0].tolist() == [0, 1]
    assert original.ratio_voxels[0] == modified.ratio_voxels[0] > 0
    assert original.f_ratio[0] != modified.f_ratio[0]
    np.testing.assert_array_equal(original.pairwise[:, 0], modified.pairwise[:, 0])
    np.testing.assert_array_equal(original.r2[:, 0], modified.r2[:, 0])


def test_f_ratio_uses_face_connected_clusters():
    static, dynamic = fit_simulated_session(simulate_sessions({}, channels=60, sessions=1)[0])[1]
    ratio = np.ones((3, 4, 5))
    ratio[0, :2] = 1.5  # ten voxels
    ratio[1, 2:] = 3  # nine, which meet those only along an edge
    ratio[1, 3, 4] = 1.09
    pair = [replace(static, f=np.ones(60)), replace(dynamic, f=ratio.ravel())]
    volume = Geometry(ratio.shape, np.arange(60), np.eye(4))
    decoded = decode_sessions([pair] * 3, geometry=volume)
    assert (decoded.ratio_voxels.tolist(), decoded.f_ratio.tolist()) == ([10] * 3, [1.5] * 3)
    assert decode_sessions([pair] * 3).ratio_voxels.tolist() == [19] * 3
    assert np.isnan(decode_sessions([pair] * 3, min_cluster=11, geometry=volume).f_ratio).all()


def test_constant_and_nonfinite_channels_are_excluded():
    sessions = simulate_sessions({"word": 0.3})
    clean = decode_words(sessions, 1, penalty=1).decoded
    extended = [
        [(events, np.hstack([bold, bold[:, :3]])) for events, bold in session]
        for session in sessions
    ]
    extended[0][1][1][:, -1], extended[1][0][1][5, -2], extended[2][0][1][0, -3] = (
        7.1,
        np.nan,
        np.inf,
    )
    for factor, decoded in decode_words(extended, 1, penalty=1).decoded.items():
        np.testing.assert_allclose(decoded.pairwise, clean[factor].pairwise)
        np.testing.assert_allclose(decoded.r2, clean[factor].r2, rtol=1e-3)
        assert np.isnan(decoded.f_map[:, -3:]).all()
        assert np.isnan(decoded.r2_map[:, -3:]).all()


def test_a_word_in_every_sentence_or_in_one_session_is_not_classified():
    texts = [f"The {text}" for text in make_word_sequences()]
    sessions = simulate_sessions({"word": 1}, texts)
    sessions[0] = simulate_sessions({"word": 1}, [*texts, "The zebra"])[0]

    def list_unclassified_words(**settings):
        subject = decode_words(sessions, 1, downsample=1, **settings)
        return np.array(subject.words)[np.isnan(subject.fastest.by_word).any(axis=0)].tolist()

    assert list_unclassified_words() == ["The", "zebra"]
    assert list_unclassified_words(common_response="keep") == ["zebra"]


def test_inseparable_words_tie_in_static_model():
    subject = decode_words(
        simulate_sessions({"word": 1}, [*make_word_sequences(), "yak zebu"]), 1, downsample=1
    )
    assert subject.words[-2:] == ["yak", "zebu"]
    assert subject.fastest.errors[0, -1, -2] == subject.fastest.errors[0, -2, -1] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_sessions": 3}, "leaves none to test"),
        ({"downsample": 50}, "'downsample' 50 leaves"),
        ({"tr": 0.5}, "past the end of the run"),
    ],
)
def test_invalid_settings_raise(options, message):
    with pytest.raises(InputError, match=message):
        decode_words(simulate_sessions({}), **{"tr": 1, **options})


@pytest.mark.slow
def test_krns_sentences_recover_simulated_effects(data):
    texts = read_stimuli(data / "krns" / "stimuli.tsv").texts
    word, sentence = (measure_scores(texts, truth, 0) for truth in ("word", "sentence"))
    assert min(*word["pairwise"], *sentence["pairwise"]) > 0.7
    assert word["r2"][1] > word["r2"][0] > 0
    assert sentence["r2"][0] > sentence["r2"][1] > 0
    assert sentence["pairwise"][0] > sentence["pairwise"][1]
    for truth in "noise", "same", "same, sentence-timed":
        assert measure_scores(texts, truth, 0)["pairwise"] == pytest.approx(0.5, abs=0.05)

"""Word-timing scores for simulated effects at the paper's design: the table in its manual page.

python -m benchmarks.word_timing_truths STIMULI.tsv [PARTICIPANTS]
"""

import sys
from pathlib import Path

import numpy as np

from lexicortex.analyses.word_timing.on_arrays import decode_words
from lexicortex.design.regressors import build_regressors
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.simulate.bold import Response
from tests.analyses.word_timing.cases import simulate_sessions

CHANNEL_COUNT = 400
COMMON_RESPONSE_MASK = np.arange(CHANNEL_COUNT) % 2 == 0


RESPONSES = {
    "word": [Response("word", 0.05)],
    "sentence": [Response("sentence", 0.05)],
    "noise": [],
    "same": [Response("common", 0.3, COMMON_RESPONSE_MASK)],
    "same, sentence-timed": [],
    "word and same": [Response("word", 0.05), Response("common", 0.3, COMMON_RESPONSE_MASK)],
}


def measure_scores(texts, truth, seed, **settings):
    """Each metric's mean over the splits: static, then dynamic."""
    sessions = simulate_sessions(
        RESPONSES[truth], texts, CHANNEL_COUNT, seed, sessions=5, runs=10, tr=0.5
    )
    if truth == "same, sentence-timed":
        for events, bold in (run for session in sessions for run in session):
            starts, lengths = events.filter_nonempty("word").spans("trial")
            times = 0.5 * np.arange(len(bold))
            response = build_regressors(starts, lengths, np.zeros(len(starts), int), 1, times)
            bold[:, COMMON_RESPONSE_MASK] += 0.3 * response / response.std()
    decoded = decode_words(sessions, 0.5, downsample=1, **settings).fastest
    ratio = decoded.f_map[1] / decoded.f_map[0]
    return {"pairwise": decoded.pairwise.mean(1), "r2": decoded.r2.mean(1), "f": ratio.mean()}


SHARED_PENALTY = 0.1, 3.3
"""One absolute penalty in each model's units: a static regressor has 33 times the squares."""


def main(stimuli, participants=4):
    texts = read_stimuli(Path(stimuli)).texts
    for truth, common in *((truth, "remove") for truth in RESPONSES), ("same", "keep"):
        results = [
            measure_scores(texts, truth, s, common_response=common)
            for s in range(int(participants))
        ]
        print(f"{truth}; common_response: {common}")
        for metric in "pairwise", "r2":
            static, dynamic = 100 * np.transpose([scores[metric] for scores in results])
            means = f"static {static.mean():.4f}%, dynamic {dynamic.mean():.4f}%"
            print(f"  {metric}: {means}; dynamic is higher in {(dynamic > static).sum()}")
        print(f"  F ratio, over all channels: {np.mean([scores['f'] for scores in results]):.3f}")
    print_shared_penalty_scores(texts, int(participants))


def print_shared_penalty_scores(texts, participants):
    for truth in "word", "sentence":
        static, dynamic = (
            np.mean(
                [
                    measure_scores(texts, truth, s, penalty=penalty)["pairwise"][model]
                    for s in range(participants)
                ]
            )
            for model, penalty in enumerate(SHARED_PENALTY)
        )
        print(f"{truth}; one absolute penalty: static {static:.3f}, dynamic {dynamic:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

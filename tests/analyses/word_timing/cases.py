"""Simulated sessions for the word-timing tests."""

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.fitting import build_run_design, fit_session
from lexicortex.analyses.word_timing.inputs import build_vocabulary, extract_word_events
from lexicortex.simulate.bold import Response, SimulatedParticipant, white
from lexicortex.study.simulated_runs import SimulatedRuns

WORDS = ["ant", "bird", "camel", "dog", "eagle", "fox", "goat", "horse", "ibis", "jaguar", "kiwi"]


def make_word_sequences(count=16, words=WORDS):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(words, rng.integers(2, 6), replace=False)) for _ in range(count)]


def simulate_sessions(responses, texts=None, channels=30, seed=0, **design):
    """Sessions of (events, values). `responses` are strengths by kind, or `Response`s."""
    texts = texts or make_word_sequences()
    design = SimulatedRuns(**{"sessions": 3, "runs": 2, "repeats": 2, "tr": 1, **design})
    if isinstance(responses, dict):
        responses = [Response(*response) for response in responses.items()]
    ids = [str(index) for index in range(len(texts))]
    participant = SimulatedParticipant(ids, texts, design, responses, white(channels), seed=seed)
    return [
        [(timeline.events, values) for timeline, values in participant.session(str(session))]
        for session in range(design.sessions)
    ]


def to_event_table(events):
    return pd.DataFrame({"onset": events.onsets, "duration": events.durations, **events.columns})


def fit_simulated_session(session, tr=1, downsample=(1,), penalty=None, **design):
    events = [extract_word_events(run_events) for run_events, _ in session]
    words = build_vocabulary(events)
    designs = [
        build_run_design(run_events, words, tr * np.arange(len(bold)), **design)
        for run_events, (_, bold) in zip(events, session, strict=True)
    ]
    return fit_session(designs, (bold for _, bold in session), downsample, penalty)

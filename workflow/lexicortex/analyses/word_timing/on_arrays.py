"""One participant's analysis, on arrays in memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.decoding import decode_sessions
from lexicortex.analyses.word_timing.fitting import build_run_design, fit_session
from lexicortex.analyses.word_timing.inputs import (
    build_vocabulary,
    check_run_length,
    check_split_count,
    count_words,
    extract_word_events,
)
from lexicortex.analyses.word_timing.results import POOLED, Subject
from lexicortex.analyses.word_timing.settings import TimingMethod
from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.recordings.geometry import Geometry
from lexicortex.sheets.events import Events, check_event_timing

ArrayRun = tuple[pd.DataFrame | Events, Floats]
"""Events with `onset`, `duration`, `word` and `trial`, and (volume_count, channel_count) values."""


def decode_words(
    sessions: Iterable[Iterable[ArrayRun]],
    tr: float,
    participant: str = "1",
    condition: str = POOLED,
    geometry: Geometry | None = None,
    **settings: object,
) -> Subject:
    """Fit and decode one participant's sessions, for `summarise`.

    Args:
        sessions: Each session's runs. A run is its events, with the columns `onset`, `duration`,
            `word` and `trial`, and its (volume_count, channel_count) values.
        tr: The repetition time in seconds.
        participant: The participant's id in the tables.
        condition: The condition's label in the tables.
        geometry: The channels' locations. Clusters apply only to a volume.
        **settings: The study keys of `TimingMethod`.
    """
    method = TimingMethod.model_validate(settings)
    runs = [[_validate_run(*run, tr, method) for run in session] for session in sessions]
    check_split_count(len(runs), method.train_sessions)
    if len({bold.shape[1] for session in runs for _, bold in session}) > 1:
        raise InputError("Every run needs the same channels, as volumes × channels.")
    all_events = [events for session in runs for events, _ in session]
    words, fits = build_vocabulary(all_events), []
    for session in runs:
        designs = [
            build_run_design(
                events, words, tr * np.arange(len(bold)), method.common_response, method.onsets
            )
            for events, bold in session
        ]
        series = (bold for _, bold in session)
        fits.append(fit_session(designs, series, method.downsample, method.penalty))
    decoding_settings = method.train_sessions, method.voxels, method.min_ratio, method.min_cluster
    decoded = {
        factor: decode_sessions(
            [by_factor[factor] for by_factor in fits], *decoding_settings, geometry
        )
        for factor in method.downsample
    }
    session_names = [str(number) for number in range(1, len(runs) + 1)]
    counts = count_words(all_events, words, len(runs))
    return Subject(participant, condition, tr, session_names, words, *counts, decoded)


def _validate_run(
    events: pd.DataFrame | Events, bold: Floats, tr: float, method: TimingMethod
) -> tuple[Events, Floats]:
    if isinstance(events, pd.DataFrame):
        rows = events.sort_values("onset", kind="stable")
        text = rows.drop(columns=["onset", "duration"]).astype("string").fillna("")
        columns = {str(name): cells.replace("n/a", "").tolist() for name, cells in text.items()}
        events = Events(
            rows.onset.to_numpy(float), rows.duration.fillna(0).to_numpy(float), columns
        )
    check_run_length("a run", len(bold), 0, method.downsample)
    check_event_timing(events, tr * np.arange(len(bold)), Path("its run"))
    return extract_word_events(events), np.asarray(bold)

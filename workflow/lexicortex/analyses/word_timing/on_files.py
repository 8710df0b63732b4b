"""Fit one subject's sessions from run files, with one run in memory at a time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lexicortex.analyses.word_timing.fitting import build_run_design, fit_session
from lexicortex.analyses.word_timing.inputs import (
    build_vocabulary,
    check_run_length,
    count_words,
    extract_word_events,
)
from lexicortex.analyses.word_timing.maps import write_f_maps, write_t_maps
from lexicortex.analyses.word_timing.results import POOLED, Subject
from lexicortex.analyses.word_timing.storage import SubjectRecord, save_session_fits
from lexicortex.execution.layout import encode_file_key
from lexicortex.execution.progress import log_progress
from lexicortex.io import hdf5
from lexicortex.recordings.runs import describe_unusable_channels, open_runs
from lexicortex.sheets.runs import Run


def fit_run_files(
    runs: Sequence[Run],
    fits_path: Path,
    map_directory: Path,
    *,
    downsample: Sequence[int],
    penalty: float | None,
    common_response: str,
    onsets: str,
    t_maps: bool,
) -> None:
    """Fit both word models to each session, and write the fits and maps as each one finishes.

    Args:
        runs: The runs of one participant in one condition.
        fits_path: The HDF5 file to create.
        map_directory: The directory for each session's maps at the fastest TR.
        downsample, penalty, common_response, onsets, t_maps: The study keys.
    """
    opened, first_run = open_runs(runs), runs[0]
    scans = [(scan, extract_word_events(scan.events)) for scan in opened.scans]
    for scan, _ in scans:
        check_run_length(scan.run.file, len(scan.times), scan.confounds.shape[1], downsample)
    words = build_vocabulary(events for _, events in scans)
    sessions = list(dict.fromkeys(run.session for run in runs))
    is_valid = np.ones(len(opened.geometry.index), bool)
    with hdf5.create_file(fits_path) as file:
        for index, session in enumerate(log_progress(sessions, len(sessions), "sessions")):
            session_scans = [
                (scan, events) for scan, events in scans if scan.run.session == session
            ]
            designs = [
                build_run_design(events, words, scan.times, common_response, onsets, scan.confounds)
                for scan, events in session_scans
            ]
            series = (scan.read()[0] for scan, _ in session_scans)
            fits = fit_session(designs, series, downsample, penalty)
            save_session_fits(file, index, fits)
            fastest_fits = fits[min(fits)]
            del fits  # frees the memory before the next session is fitted
            is_valid &= np.isfinite(fastest_fits[0].f)
            stem = map_directory / f"ses-{encode_file_key(session)}"
            write_f_maps(stem, opened.geometry, fastest_fits, first_run.file)
            if t_maps:
                write_t_maps(stem, opened.geometry, fastest_fits, words)

        counts = count_words((events for _, events in scans), words, len(sessions))
        labels = first_run.participant, first_run.condition or POOLED
        subject = Subject(*labels, first_run.tr, sessions, words, *counts, decoded={})
        notes = [*opened.notes, *describe_unusable_channels(is_valid)]
        if len(sessions) == len(scans) and penalty is None:
            notes.append("Each session is one run, so its segments were left out to tune the fit.")
        SubjectRecord(subject, opened.geometry, opened.simulated, notes).save(file)

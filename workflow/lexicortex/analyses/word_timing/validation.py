"""Validate a `word-timing` analysis from its sheets and headers."""

from lexicortex.analyses.word_timing.inputs import (
    build_vocabulary,
    check_run_length,
    check_split_count,
    extract_word_events,
)
from lexicortex.analyses.word_timing.results import POOLED, format_subject_label
from lexicortex.analyses.word_timing.settings import WordTiming
from lexicortex.analyses.word_timing.subjects import group_runs_by_subject
from lexicortex.errors import InputError, format_list
from lexicortex.features.vectors.lookup import MAX_VALIDATION_BYTES, read_word_vectors
from lexicortex.features.vectors.reading import choose_reader
from lexicortex.recordings.runs import OpenedRun
from lexicortex.sheets.runs import Run
from lexicortex.validation.runs import check_runs
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Report the errors in the inputs of the analysis `name` to `validator`."""
    settings, config_path = validator.context.get_analysis(name, WordTiming), f"analyses.{name}"
    scans_by_participant = check_runs(validator, settings.runs, config_path, ["word", "trial"])
    scans = {
        scan.run: scan
        for participant_scans in scans_by_participant.values()
        for scan in participant_scans.scans
    }
    words: set[str] = set()
    with validator.collect_errors(config_path):
        for runs in group_runs_by_subject(validator.context, name).values():
            label = format_subject_label(runs[0].participant, runs[0].condition or POOLED)
            subject_path = f"{config_path}, participant {label!r}"
            with validator.collect_errors(subject_path):
                _validate_sheet_rows(runs, settings)
            with validator.collect_errors(subject_path):
                if runs[0].participant in scans_by_participant:
                    words |= _validate_events(
                        [scans[run] for run in runs if run in scans], settings
                    )
    if (semantics := settings.semantics) and validator.check_files(
        semantics, f"{config_path}.semantics"
    ):
        choose_reader(semantics)
        if words and semantics.file.stat().st_size <= MAX_VALIDATION_BYTES:
            read_word_vectors(semantics, sorted(words))


def _validate_sheet_rows(runs: list[Run], settings: WordTiming) -> None:
    check_split_count(len({run.session for run in runs}), settings.train_sessions)
    if len(trs := sorted({run.tr for run in runs})) > 1:
        raise InputError(
            f"the runs in {settings.runs} have different TRs: {format_list(trs)}. Give each TR "
            "its own 'condition'."
        )
    if runs[0].condition == POOLED:
        raise InputError(f"{settings.runs}: {POOLED!r} stands for every 'condition'. Rename it.")


def _validate_events(scans: list[OpenedRun], settings: WordTiming) -> set[str]:
    """Return the vocabulary of one subject's `scans`, if the analysis can use them."""
    words_by_session: dict[str, set[str]] = {}
    for scan in scans:
        check_run_length(
            scan.run.file, len(scan.times), scan.confounds.shape[1], settings.downsample
        )
    events = [extract_word_events(scan.events) for scan in scans]
    words = build_vocabulary(events)
    for scan, run_events in zip(scans, events, strict=True):
        words_by_session.setdefault(scan.run.session, set()).update(run_events.column("word"))
    repeated = [
        word for word in words if sum(word in forms for forms in words_by_session.values()) > 1
    ]
    if len(words_by_session) > 1 and len(repeated) < 2:
        raise InputError("the sessions share fewer than two words, so none can be classified.")
    return set(words)

"""Collect all participants' scores, run the group tests, and write the tables."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.settings import SummarySettings
from lexicortex.analyses.encoding.storage import load_nulls, load_participant_scores
from lexicortex.analyses.encoding.summary import summarize_scores
from lexicortex.execution.progress import logger
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    participant_scores: list[Path],
    nulls: list[Path],
    scores: Path,
    tests: Path,
    summary: Path,
    stimulus_scores: Path,
    penalties: Path,
    notes: Path,
    participant_ids: list[str],
    settings: SummarySettings,
) -> None:
    results, participant_notes = load_participant_scores(participant_scores, participant_ids)
    tables, messages = summarize_scores(
        results, participant_notes, load_nulls(nulls), load_stimuli(stimuli), settings
    )
    for message in messages:
        logger.info(message)
    for path, table in zip(
        [scores, tests, summary, stimulus_scores, penalties], tables, strict=True
    ):
        write_table(path, table)
    write_json(notes, messages)


run_job(main)

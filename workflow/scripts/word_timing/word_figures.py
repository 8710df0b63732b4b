"""Draw a word-timing analysis's figures."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.word_timing.plotting import read_result_table, write_figures
from lexicortex.analyses.word_timing.storage import SubjectRecord


def main(
    decoded: list[Path],
    scores: Path,
    tests: Path,
    words: Path,
    conditions: Path,
    confusions: Path,
    figures: Path,
) -> None:
    tables = map(read_result_table, (scores, tests, words, conditions, confusions))
    write_figures(figures, map(SubjectRecord.load, decoded), *tables)


run_job(main)

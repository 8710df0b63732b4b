"""Write a word-timing analysis's scores, tests and notes."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.word_timing.notes import collect_notes
from lexicortex.analyses.word_timing.results import list_words
from lexicortex.analyses.word_timing.storage import SubjectRecord
from lexicortex.analyses.word_timing.summary import summarise
from lexicortex.features.vectors.lookup import read_word_vectors
from lexicortex.io.files import write_json
from lexicortex.study.first_level import GroupTest
from lexicortex.study.tables import Table
from lexicortex.tables import write_table


def main(
    decoded: list[Path],
    tables: list[Path],
    notes: Path,
    semantics: Table | None,
    ratio_chance: int | str,
    group_test: GroupTest,
    confusion_test: str,
    frequent_words: int,
    permutation_count: int,
    seed: int,
) -> None:
    records = [SubjectRecord.load(path) for path in decoded]
    subjects = [record.subject for record in records]
    vectors = read_word_vectors(semantics, list_words(subjects)) if semantics else None
    test_settings = permutation_count, seed, ratio_chance, group_test, confusion_test
    results = summarise(subjects, vectors, frequent_words, *test_settings)
    write_json(notes, collect_notes(records, vectors, group_test))
    for path in tables:
        write_table(path, getattr(results, path.name.partition(".")[0]))


run_job(main)

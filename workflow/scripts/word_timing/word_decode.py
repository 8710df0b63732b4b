"""Classify a subject's words, and compare the models' fits, in every split of the sessions."""

from dataclasses import replace
from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.word_timing.decoding import decode_sessions
from lexicortex.analyses.word_timing.inputs import check_split_count
from lexicortex.analyses.word_timing.maps import write_mean_maps
from lexicortex.analyses.word_timing.notes import describe_selection
from lexicortex.analyses.word_timing.storage import SubjectRecord, iterate_factors, load_fits
from lexicortex.io import hdf5


def main(
    fits: Path,
    decoded: Path,
    maps: Path,
    map_template: Path,
    train_sessions: int,
    voxels: int,
    min_ratio: float,
    min_cluster: int,
) -> None:
    record = SubjectRecord.load(fits)
    check_split_count(len(record.subject.sessions), train_sessions)
    settings = train_sessions, voxels, min_ratio, min_cluster, record.geometry
    by_factor = {
        factor: decode_sessions(load_fits(fits, factor), *settings)
        for factor in iterate_factors(fits)
    }
    record = replace(record, subject=replace(record.subject, decoded=by_factor))
    write_mean_maps(maps / "mean", record.geometry, record.subject.fastest, map_template)
    notes = [*record.notes, *describe_selection(record, voxels, min_cluster)]
    with hdf5.create_file(decoded) as file:
        replace(record, notes=notes).save(file)


run_job(main)

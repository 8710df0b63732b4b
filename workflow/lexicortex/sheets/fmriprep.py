"""The runs in an fMRIPrep output directory."""

import re
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.sheets.bids import (
    ACQUISITION_ENTITIES,
    find_applicable_files,
    normalize_entity,
    parse_entities,
    read_sidecars,
)
from lexicortex.sheets.runs import Run, get_run_sort_key

VOLUME_SUFFIX = re.compile(r"_desc-preproc_bold\.nii(\.gz)?$")
SURFACE_SUFFIX = re.compile(r"_bold\.(func\.gii|dtseries\.nii)$")
DEFAULT_VALUES = {"space": "native"}
"""The value of an entity in files whose name lacks it. For other entities it is `none`."""
UNIFORM_ENTITIES = ("task", "space", "res")
"""The entities that must be equal in all runs. Each has its own command-line option."""


def find_runs(
    directory: Path,
    bids_root: Path | None,
    filters: Mapping[str, str],
    default_start_time: float | None = None,
) -> list[Run]:
    """Return one row for each acquisition (and hemisphere) in fMRIPrep's output `directory`.

    `bids_root` holds the events and raw sidecars; by default it is the parent of `derivatives`.
    `filters` maps entities to the values to keep. `default_start_time`, in seconds, applies to
    runs whose sidecar records no slice-time reference.
    """
    paths = sorted(
        path
        for pattern in ("sub-*/func/sub-*_bold.*", "sub-*/ses-*/func/sub-*_bold.*")
        for path in directory.glob(pattern)
        if VOLUME_SUFFIX.search(path.name) or SURFACE_SUFFIX.search(path.name)
    )
    if not paths:
        raise InputError(
            f"{directory}: found no sub-*/func/*_desc-preproc_bold.nii.gz, *_bold.func.gii or "
            "*_bold.dtseries.nii, with or without a ses-* directory. Give the directory that "
            "holds fMRIPrep's sub-* directories."
        )
    for key, text in filters.items():
        values = sorted({_get_entity(path, key) for path in paths})
        if (value := normalize_entity(key, text)) not in values:
            raise InputError(
                f"{directory}: no run has {key} {text!r}. {format_suggestion(value, values)}"
            )
        paths = [path for path in paths if _get_entity(path, key) == value]
    paths = [path for path in paths if VOLUME_SUFFIX.search(path.name)] or paths
    acquisitions = [_drop_byproducts(versions) for versions in _group_by_acquisition(paths)]
    paths = [path for versions in acquisitions for path in versions]
    for key in UNIFORM_ENTITIES:
        _check_single_value(directory, paths, key)
    roots = (path.parent for path in (directory, *directory.parents) if path.name == "derivatives")
    bids_root = bids_root or next(roots, directory)
    paths = [_select_version(versions) for versions in acquisitions]
    runs = (_make_run(path, directory, bids_root, default_start_time) for path in paths)
    return sorted(runs, key=get_run_sort_key)


def _get_entity(path: Path, key: str) -> str:
    return parse_entities(path).get(key, DEFAULT_VALUES.get(key, "none"))


def _get_acquisition(path: Path) -> frozenset[tuple[str, str]]:
    return frozenset(
        item for item in parse_entities(path).items() if item[0] in ACQUISITION_ENTITIES
    )


def _group_by_acquisition(paths: list[Path]) -> list[list[Path]]:
    """Group the versions of each acquisition. Its second hemisphere forms a group of its own."""
    groups: dict[object, list[Path]] = {}
    for path in paths:
        key = _get_acquisition(path), _get_entity(path, "hemi") == "R"
        groups.setdefault(key, []).append(path)
    return list(groups.values())


def _drop_byproducts(paths: list[Path]) -> list[Path]:
    """Drop phase images and single echoes, unless the acquisition has nothing else."""
    paths = [path for path in paths if _get_entity(path, "part") != "phase"] or paths
    return [path for path in paths if "echo" not in parse_entities(path)] or paths


def _check_single_value(location: Path, paths: list[Path], key: str) -> None:
    if len(values := sorted({_get_entity(path, key) for path in paths})) > 1:
        option = f"--{key}" if key in UNIFORM_ENTITIES else f"--entity {key}=VALUE"
        raise InputError(f"{location}: choose one of {format_list(values, 20)} with {option}.")


def _select_version(paths: list[Path]) -> Path:
    """Return the one file among an acquisition's `paths`, which must agree in every entity."""
    for key in sorted({key for path in paths for key in parse_entities(path)}):
        _check_single_value(paths[0].parent, paths, key)
    # Beside fMRIPrep's .nii.gz, a .nii is a decompressed copy.
    return max(paths, key=lambda path: path.suffix == ".gz")


def _make_run(
    path: Path, directory: Path, bids_root: Path, default_start_time: float | None
) -> Run:
    entities, metadata = parse_entities(path), _read_metadata(path)
    if not isinstance(tr := metadata.get("RepetitionTime"), int | float):
        raise InputError(f"{path}: expected a JSON sidecar with the 'RepetitionTime' in seconds.")
    relative_directory = path.parent.relative_to(directory)
    raw_directories = [bids_root / p for p in (relative_directory, *relative_directory.parents)]
    if not (events := find_applicable_files(entities, raw_directories, "*events.tsv")):
        raise InputError(
            f"{path.name} has no events file in {bids_root}. Give the root of the BIDS dataset "
            "with --bids, and a task that has events with --task."
        )
    is_uncorrected = metadata.get("SliceTimingCorrected") is False
    start_time = metadata.get("StartTime", 0 if is_uncorrected else default_start_time)
    if start_time is None:
        raw_sidecars = find_applicable_files(entities, raw_directories, "*bold.json")
        raw_metadata = read_sidecars([] if bids_root == directory else raw_sidecars)
        start_time = _derive_start_time(path, raw_metadata, directory, tr)
    if not (isinstance(start_time, int | float) and 0 <= start_time <= tr):
        raise InputError(
            f"{path}: the start time is {start_time!r}, but must be from 0 to the TR of {tr:g} s. "
            "Give --start-time, or the sidecar's 'StartTime', in seconds."
        )
    confound_entities = entities | {"desc": "confounds"}
    confounds = find_applicable_files(confound_entities, [path.parent], "*-confounds_*.tsv")
    return Run(
        participant=f"sub-{entities['sub']}",
        session=entities.get("ses", "1"),
        file=path,
        events=events[0],
        tr=tr,
        mask=_find_mask(path) if VOLUME_SUFFIX.search(path.name) else None,
        confounds=next(iter(confounds), None),
        space=_get_entity(path, "space"),
        start_time=start_time,
    )


def _read_metadata(path: Path) -> dict[str, Any]:
    """Read a file's sidecar. A surface also takes the timing of its acquisition's other files."""
    stem = path.name.partition(".")[0]
    pattern = f"{stem}.json" if VOLUME_SUFFIX.search(path.name) else "sub-*_bold*.json"
    sidecars = [
        p for p in path.parent.glob(pattern) if _get_acquisition(p) == _get_acquisition(path)
    ]
    return read_sidecars(sorted(sidecars, key=lambda p: (not p.name.startswith(stem), p)))


def _find_mask(path: Path) -> Path | None:
    """Return the brain mask on a volume's grid. Its name may lack the `echo` and `part`."""
    entities = parse_entities(path) | {"desc": "brain"}
    for mask in find_applicable_files(entities, [path.parent], "*_desc-brain_mask.nii*"):
        if entities.keys() - parse_entities(mask).keys() <= {"echo", "part"}:
            return mask
    return None


def _derive_start_time(
    path: Path, raw_metadata: Mapping[str, Any], directory: Path, tr: float
) -> float:
    """Return the slice-time reference of a run from before fMRIPrep 20.2.4, which recorded none.

    Those versions ran 3dTshift with its default reference, the mean of the slice times.
    """
    slice_times = raw_metadata.get("SliceTiming")
    if not slice_times and "RepetitionTime" in raw_metadata:
        return 0
    if slice_times and (citation := directory / "logs" / "CITATION.md").is_file():
        methods = b" ".join(citation.read_bytes().split())
        if b"slice-time corrected using" in methods:
            try:
                return round(fmean(slice_times), 6)
            except TypeError:
                raise InputError(
                    f"{path}: its raw 'SliceTiming' is not a list of numbers."
                ) from None
        if b"BOLD" in methods and b"slice-time corrected" not in methods:
            return 0
    raise InputError(
        f"{path}: its sidecar has no 'StartTime', and the raw 'SliceTiming' and logs/CITATION.md "
        "do not show whether it was slice-time corrected. fMRIPrep before 20.2.4 shifted runs by "
        "about half a TR without recording it. See 'Slice timing correction' in the participant's "
        f"HTML report: give --start-time {tr / 2:g} if it was applied, and --start-time 0 if not."
    )

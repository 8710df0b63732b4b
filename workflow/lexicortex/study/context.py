"""A study with its layout, stimuli and participants."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lexicortex.errors import InputError
from lexicortex.execution.layout import Layout, encode_file_key
from lexicortex.sheets.recordings import Recording, read_recordings
from lexicortex.sheets.runs import Run, read_runs
from lexicortex.study.analysis import Analysis
from lexicortex.study.base import Download
from lexicortex.study.regions import RegionSet
from lexicortex.study.simulated_files import (
    RUNS,
    RUNS_DIRECTORY,
    list_simulated_recordings,
    list_simulated_runs,
)
from lexicortex.study.study import Study


class StudyContext:
    """A study with its layout, and the participants and runs that its sheets list.

    Args:
        study: The validated settings.
        downloads: The downloads that the settings name, by their local path.
        config: The study file's content, as the user wrote it.
    """

    def __init__(
        self, study: Study, downloads: dict[Path, Download], config: Mapping[str, Any]
    ) -> None:
        self.study, self._downloads, self.config = study, downloads, dict(config)
        self.layout = Layout(self.study.name)
        self.stimuli = self.study.stimuli or self.layout.simulated / "stimuli.tsv"
        self._runs: dict[Path, dict[str, list[Run]]] = {}

    @cached_property
    def recordings(self) -> dict[str, list[Recording]]:
        """Each participant's rows of the recordings sheet. A run's trials are its events."""
        if first_level := self.study.first_level:
            return {
                name: [Recording(file=run.file, trials=run.events, mask=run.mask) for run in runs]
                for name, runs in self.get_runs(first_level.runs).items()
            }
        if self.study.simulate:
            return list_simulated_recordings(self.study.simulate, self.layout.simulated)
        sheet = self.study.recordings_sheet
        return read_recordings(sheet, self._register_download) if sheet else {}

    @cached_property
    def downloads(self) -> dict[Path, Download]:
        """The downloads of both the study file and, if it is valid, the recordings sheet."""
        with suppress(InputError):
            _ = self.recordings
        return self._downloads

    def _register_download(self, url: str) -> Path:
        download = Download(url=url)
        self._downloads[download.path] = download
        return download.path

    @cached_property
    def participants(self) -> dict[str, str]:
        """Each participant's id, by the form that it takes in file names and wildcards."""
        return map_participant_keys(self.recordings)

    def get_runs(self, sheet: Path) -> dict[str, list[Run]]:
        """Return each participant's rows of the runs `sheet`, even before it is simulated."""
        if sheet not in self._runs:
            simulation, directory = self.study.simulate, self.layout.simulated
            if simulation and simulation.runs and sheet == directory / RUNS:
                self._runs[sheet] = list_simulated_runs(simulation, directory)
            else:
                self._runs[sheet] = read_runs(sheet)
        return self._runs[sheet]

    def read_sheets(self) -> None:
        """Read the recordings sheet and every runs sheet now, so that their errors are raised."""
        _ = self.recordings
        for analysis in self.study.analyses.values():
            if sheet := getattr(analysis, "runs", None):
                self.get_runs(sheet)

    def get_analysis[Kind: Analysis](self, name: str, kind: type[Kind]) -> Kind:
        """Return the settings of the analysis `name`, which must be an instance of `kind`."""
        settings = self.study.analyses[name]
        assert isinstance(settings, kind)
        return settings

    def get_regions(self, analysis: str, participant: str) -> dict[str, RegionSet]:
        """Return the region sets of `analysis` for the participant id `participant`.

        `anatomy` is omitted: it selects no voxel, so changing it must not rerun a fit.
        """
        without_anatomy = {"anatomy": None, "anatomy_labels": None}
        return {
            name: self.study.regions[name]
            .resolve_for_participant(participant)
            .model_copy(update=without_anatomy)
            for name in self.study.analyses[analysis].get_region_set_names()
        }

    def get_selection_paths(
        self, analysis: str, keys: Iterable[str] | None = None
    ) -> dict[str, Path]:
        """Return the voxel selection file of each participant in `keys` (by default, all)."""
        keys = self.participants if keys is None else keys
        return {key: self.layout.get_selection_path(analysis, key) for key in keys}

    def is_generated(self, path: Path) -> bool:
        """Return whether `path` is a job's output rather than a user's file."""
        if path in self.downloads:
            return True
        generated_directories = ("_work", "features", "simulated", *self.study.analyses)
        return path.parts[:2] == self.layout.root.parts and any(
            f in path.parts[2:3] for f in generated_directories
        )

    def get_output(self, path: Path) -> Path:
        """Return the directory output (simulated runs or maps) that has `path`, or else `path`."""
        relative_parts = path.parts[len(self.layout.root.parts) : -1]
        is_map = self.layout.is_result(path) and relative_parts[1:2] in (("maps",), ("group",))
        runs = path.parent.parent == self.layout.simulated / RUNS_DIRECTORY
        return path.parent if is_map or runs else path


def map_participant_keys(participants: Iterable[str]) -> dict[str, str]:
    """Return participant ids, keyed by their encoding in file names and wildcards."""
    return {encode_file_key(name): name for name in participants}

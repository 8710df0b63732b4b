"""The state that a study's validation accumulates: errors, summary lines and parsed inputs."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lexicortex.arrays import Ints
from lexicortex.constants import BEST
from lexicortex.errors import InputError, format_list
from lexicortex.execution.checksums import find_paths
from lexicortex.features.storage import expand_references
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.metadata import RecordingMetadata
from lexicortex.recordings.regions import find_regions
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.context import StudyContext


class InputValidator:
    """Collects errors and summary lines. Generated files are read only if in `current_paths`."""

    def __init__(self, context: StudyContext, current_paths: Collection[Path]) -> None:
        self.context = context
        self.current_paths = {*current_paths, *context.downloads}
        self.errors: list[str] = []
        self.summary: list[str] = []
        self.stimuli: Stimuli | None = None
        """None if the study has none, or they cannot be read yet."""
        self.recording_metadata: dict[str, RecordingMetadata] = {}
        """The recordings that could be read, by participant."""
        self.layers: dict[str, list[str]] = {}
        """The full names of a model's layers, for the layered models that could tell them."""

    @contextmanager
    def collect_errors(self, prefix: str = "") -> Iterator[None]:
        """Record an `InputError` that the block raises, with `prefix` before its message."""
        try:
            yield
        except InputError as error:
            self.errors.append(f"{prefix}: {error}" if prefix else str(error))

    def get_layers(self, references: Collection[str]) -> list[str] | None:
        """Expand `references` to layer names, or return None if a model's are still unknown."""
        layered = self.context.study.layered
        if any(layered(reference) and reference not in self.layers for reference in references):
            return None
        return list(dict.fromkeys(name for r in references for name in self.layers.get(r, [r])))

    def register_layers(self, model: str, layers: list[str], references: Iterable[str]) -> None:
        """Store the `layers` of `model`, and reject `references` to any other layer of it."""
        self.layers[model] = [f"{model}.{layer}" for layer in layers]
        model_references = [r.removesuffix(BEST) for r in references if r.startswith(f"{model}.")]
        expand_references(model_references, self.layers[model])

    def check_regions(self, analysis: str, participant: str, geometry: Geometry) -> list[Ints]:
        """Return the channel indices of each region of `analysis`, or [] if files are missing."""
        study = self.context.study
        names = study.analyses[analysis].get_region_set_names()
        region_sets = {
            name: study.regions[name].resolve_for_participant(participant) for name in names
        }
        if not self.check_files(region_sets, f"analyses.{analysis}.regions"):
            return []
        channels = find_regions(region_sets, geometry).channels
        if channels:
            self.summary.append(
                f"analyses.{analysis}: {len(channels)} region(s): {format_list(channels, 5)}"
            )
        return list(channels.values())

    def check_files(self, settings: object, prefix: str) -> bool:
        """Return whether all files in `settings` are ready. Missing user files are errors."""
        unavailable_paths = [
            path
            for path in dict.fromkeys(find_paths(settings))
            if not path.exists()
            or (self.context.is_generated(path) and path not in self.current_paths)
        ]
        if missing_user_files := [
            path for path in unavailable_paths if not self.context.is_generated(path)
        ]:
            self.errors.append(
                f"{prefix}: there is no such file: {format_list(missing_user_files)}."
            )
        elif unavailable_paths:
            self.summary.append(f"{prefix}: not checked until its files are downloaded or made")
        return not unavailable_paths

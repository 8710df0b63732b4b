"""Where a study's files go."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from lexicortex.constants import get_model_name

DOWNLOAD_DIRECTORY = Path("resources")


def encode_file_key(name: str) -> str:
    """Return the form that a user's id takes in file names and wildcards."""
    return quote(name, safe="").replace(".", "%2E")


@dataclass(frozen=True)
class Layout:
    """The paths of the study `name`. Rules write them as `<results>` and `<work>`."""

    name: str

    @classmethod
    def from_log_path(cls, path: Path) -> Layout:
        return cls(path.parts[1])

    @property
    def root(self) -> Path:
        return Path("results", self.name)

    @property
    def work(self) -> Path:
        """Intermediate files, whose format may change in any release."""
        return self.root / "_work"

    @property
    def outdated(self) -> Path:
        """Former results that were moved rather than deleted."""
        return self.root / "_outdated"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def simulated(self) -> Path:
        return self.root / "simulated"

    @property
    def checked(self) -> Path:
        return self.work / "check.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def is_generated(self, path: Path) -> bool:
        """Whether `path` is among the study's results or intermediate files."""
        return path.is_relative_to(self.work) or self.is_result(path)

    def is_result(self, path: Path) -> bool:
        """Whether `path` is in a directory of results, where the user may keep files too."""
        excluded = self.work, self.outdated, self.logs
        return path.is_relative_to(self.root) and not any(map(path.is_relative_to, excluded))

    def get_features_path(self, reference: str) -> Path:
        """Return the file of a model, or of the model that has the layer `reference`."""
        return self.root / "features" / f"{get_model_name(reference)}.npz"

    def get_store_path(self, participant_key: str) -> Path:
        return self.work / "store" / f"{participant_key}.h5"

    def get_result_path(self, analysis: str, name: str) -> Path:
        return self.root / analysis / name

    def get_work_path(self, analysis: str, name: str) -> Path:
        """Return the path of an analysis's intermediate file."""
        return self.work / "analyses" / analysis / name

    def get_notes_path(self, analysis: str) -> Path:
        return self.get_work_path(analysis, "notes.json")

    def get_selection_path(self, analysis: str, participant_key: str) -> Path:
        return self.get_work_path(analysis, f"select/{participant_key}.h5")

    def get_log_path(self, job: str) -> Path:
        return self.logs / f"{job}.log"

"""The base classes of the model kinds' settings, and the parameters of a job that runs a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from lexicortex.study.base import Section


class Model(Section):
    """A way to turn the stimuli into features."""

    module: ClassVar[str]
    """The module that computes its features (see `lexicortex.features.embedding`)."""
    layered: ClassVar[bool] = False
    """Whether it gives layers `NAME.L<number>` instead of the single layer `NAME`."""
    network: ClassVar[bool] = False
    """Whether it runs a neural network, which uses the study's device and every core."""

    kind: str

    @property
    def is_seeded(self) -> bool:
        """Whether its features depend on the study's seed."""
        return False

    @property
    def label(self) -> str:
        """The qualifier that figures and reports show beside its name, such as `untrained`."""
        return ""


class Untrainable(Model):
    """A network that can also run with random weights."""

    untrained: bool = False
    """Use seeded random weights in the same architecture: a control."""

    @property
    def is_seeded(self) -> bool:
        return self.untrained

    @property
    def label(self) -> str:
        return "untrained" if self.untrained else ""


@dataclass(frozen=True)
class ModelParams:
    """All that a job needs to run one model, and nothing that the features do not depend on."""

    name: str
    settings: Model
    seed: int
    device: str
    inputs: dict[str, Path]
    """The model's files that `settings` does not hold as paths, such as earlier jobs' outputs."""

    @property
    def module_names(self) -> list[str]:
        """The modules that the job loads by name, for its code hash."""
        return [self.settings.module, type(self.settings).__module__]

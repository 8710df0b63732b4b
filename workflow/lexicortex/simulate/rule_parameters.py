"""The targets of the simulation rules, and those of their parameters that need logic."""

from collections.abc import Sequence
from pathlib import Path

from lexicortex.execution.checksums import find_paths
from lexicortex.sheets.runs import Run
from lexicortex.study import simulated_files as files
from lexicortex.study.context import StudyContext
from lexicortex.study.signal import SignalLocation
from lexicortex.study.simulated_runs import Condition, SimulatedRuns


def list_simulated_targets(context: StudyContext) -> list[Path]:
    """Return the simulated sheets that the analyses use, or all if there are no analyses.

    Each sheet depends on all the files that it lists.
    """
    study, directory = context.study, context.layout.simulated
    if not study.simulate:
        return []
    names = []
    needs_recordings = any(analysis.needs_recordings for analysis in study.analyses.values())
    if study.models and not study.recordings and (needs_recordings or not study.analyses):
        names += [files.RECORDINGS, files.TRUTH]
    input_paths = find_paths([study.analyses, study.recordings if needs_recordings else None])
    if study.simulate.runs and (directory / files.RUNS in input_paths or not study.analyses):
        names += [files.RUNS, files.RUNS_TRUTH]
    return [directory / name for name in names]


def apply_default_atlas[Effect: SignalLocation](
    effects: Sequence[Effect], directory: Path
) -> list[Effect]:
    """Give the simulated atlas in `directory` to those `effects` with regions but no atlas."""
    defaults = {"atlas": directory / files.ATLAS, "labels": directory / files.ATLAS_LABELS}
    return [
        effect.model_copy(update=defaults) if effect.regions and not effect.atlas else effect
        for effect in effects
    ]


def get_session_noise(design: SimulatedRuns, runs: Sequence[Run]) -> dict[str, float]:
    """Return the noise's standard deviation in each session of one participant's `runs`."""
    default = Condition.model_validate({})
    return {run.session: design.conditions.get(run.condition or "", default).noise for run in runs}

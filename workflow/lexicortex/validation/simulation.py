"""Validation of a study's references to its `simulate` section, which runs at every start."""

from lexicortex.errors import InputError, format_suggestion
from lexicortex.execution.checksums import find_paths
from lexicortex.study import simulated_files as files
from lexicortex.study.context import StudyContext
from lexicortex.study.simulated_spikes import SPIKE_FILES
from lexicortex.study.simulation import Simulation
from lexicortex.study.study import Study


def check_simulation(context: StudyContext) -> None:
    """Reject references to simulated files that no rule writes, and to invalid signal models."""
    if simulation := context.study.simulate:
        _check_files(context, simulation)
        _check_signal(context.study, simulation)


def _check_files(context: StudyContext, simulation: Simulation) -> None:
    study = context.study
    writes_stimuli = context.stimuli == context.layout.simulated / files.STIMULI
    valid_names = [files.VECTORS, *files.BRAIN, *files.list_table_files(simulation)]
    valid_names += [files.STIMULI] if writes_stimuli else []
    valid_names += [files.RUNS] if simulation.runs else []
    valid_names += SPIKE_FILES if simulation.spikes else []
    for path in find_paths(study):
        if path.parent == context.layout.simulated and path.name in set(SPIKE_FILES) - set(
            valid_names
        ):
            raise InputError(f"'simulate' writes {path.name!r} only if it has 'spikes'.")
        if path == context.layout.simulated / files.RUNS and not simulation.runs:
            raise InputError(f"'simulate' writes {files.RUNS!r} only if it has 'runs'.")
        if path.parent == context.layout.simulated and path.name not in valid_names:
            raise InputError(
                f"'simulate' writes no file named {path.name!r}. "
                f"{format_suggestion(path.name, valid_names)}"
            )
    if "sentences" in simulation.model_fields_set and not writes_stimuli:
        raise InputError("simulate.sentences has no effect, since the study gives its 'stimuli'.")
    if study.first_level and study.first_level.runs != context.layout.simulated / files.RUNS:
        raise InputError("With 'simulate', 'recordings' can only be {runs: {simulated: runs.tsv}}.")


def _check_signal(study: Study, simulation: Simulation) -> None:
    if study.first_level and simulation.signal:
        raise InputError(
            "simulate.signal has no effect, since the betas are fitted to the runs. "
            "Move it to simulate.runs.signal."
        )
    for signal in simulation.signal:
        _check_model(study, signal.model, "simulate.signal")
    for response in simulation.runs.signal if simulation.runs else []:
        if response.model:
            _check_model(study, response.model, "simulate.runs.signal")


def _check_model(study: Study, reference: str, config_path: str) -> None:
    if reason := study.find_reference_error(reference):
        raise InputError(f"{config_path}: {reason}")
    if study.layered(reference):
        raise InputError(
            f"{config_path}: {reference!r} has layers. Name one, as in {reference}.L1."
        )

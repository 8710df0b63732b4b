"""Resource estimates of the simulation rules."""

from lexicortex.execution.resources import JobDescription, Resources
from lexicortex.study.context import StudyContext
from lexicortex.study.sizes import count_simulated_voxels, count_stimuli


def estimate_simulate_runs(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate memory for four copies of one run, and for 1000 patterns of each response."""
    simulation = context.study.simulate
    assert simulation is not None
    design = simulation.runs
    assert design is not None
    sentence_count = count_stimuli(context) * design.repeats / design.runs
    trial_count = sentence_count + design.probes + design.fixations + 4
    volume_count = trial_count * design.trial_seconds / design.tr
    voxel_count = count_simulated_voxels(simulation)
    run_count = design.runs * design.sessions * max(len(design.conditions), 1)
    row_count = 4 * volume_count + 1000 * len(design.signal)
    return Resources(4 * row_count * voxel_count, 2e-7 * run_count * volume_count * voxel_count)

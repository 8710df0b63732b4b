"""The names of a simulated study's files, known before they are written."""

from itertools import product
from pathlib import Path

from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.runs import Run, get_run_sort_key
from lexicortex.study.simulation import Simulation

STIMULI, VECTORS, RECORDINGS, TRUTH = "stimuli.tsv", "vectors.txt", "recordings.tsv", "truth.tsv"
MASK, ATLAS, ATLAS_LABELS = "mask.nii.gz", "atlas.nii.gz", "atlas.tsv"
BRAIN = (MASK, ATLAS, ATLAS_LABELS, "anatomy.nii.gz", "anatomy.tsv")
BETAS, TRIALS = "{participant}_betas.nii", "{participant}_trials.tsv"
TABLE = "features-{table}.tsv"
RUNS, RUNS_TRUTH, RUNS_DIRECTORY = "runs.tsv", "runs-truth.tsv", "runs"


def list_table_files(simulation: Simulation) -> list[str]:
    """Return the file name of each simulated feature table."""
    return [TABLE.format(table=name) for name in simulation.tables]


def list_simulated_recordings(
    simulation: Simulation, directory: Path
) -> dict[str, list[Recording]]:
    """Return each participant's rows of the recordings sheet, with files in `directory`."""
    return {
        name: [
            Recording(
                file=directory / BETAS.format(participant=name),
                trials=directory / TRIALS.format(participant=name),
                mask=directory / MASK,
            )
        ]
        for name in _list_participant_ids(simulation.participants)
    }


def list_simulated_runs(simulation: Simulation, directory: Path) -> dict[str, list[Run]]:
    """Return each participant's rows of the runs sheet, in the order that `read_runs` gives."""
    design = simulation.runs
    assert design
    names = _list_participant_ids(design.participants or simulation.participants)
    condition_participants = {
        name: names[: settings.participants] for name, settings in design.conditions.items()
    }
    participant_runs: dict[str, list[Run]] = {}
    for name, condition, session_number, run in product(
        names,
        condition_participants or [""],
        range(1, design.sessions + 1),
        range(1, design.runs + 1),
    ):
        if name in condition_participants.get(condition, names):
            session = f"{condition}-{session_number}" if condition else str(session_number)
            stem = directory / RUNS_DIRECTORY / name / f"ses-{session}_run-{run}"
            row = Run(
                participant=name,
                session=session,
                file=Path(f"{stem}_bold.nii"),
                events=Path(f"{stem}_events.tsv"),
                tr=design.tr,
                mask=directory / MASK,
                condition=condition or None,
            )
            participant_runs.setdefault(name, []).append(row)
    return {name: sorted(runs, key=get_run_sort_key) for name, runs in participant_runs.items()}


def _list_participant_ids(participant_count: int) -> list[str]:
    return [f"P{number:02d}" for number in range(1, participant_count + 1)]

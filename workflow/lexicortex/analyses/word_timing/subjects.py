"""Group runs by subject: a participant in one condition."""

from lexicortex.analyses.word_timing.settings import WordTiming
from lexicortex.errors import InputError
from lexicortex.execution.layout import encode_file_key
from lexicortex.sheets.runs import Run
from lexicortex.study.context import StudyContext


def group_runs_by_subject(context: StudyContext, analysis: str) -> dict[str, list[Run]]:
    """Return the runs of `analysis` by the subject's key in file names: `P01`, or `P01@7T`."""
    runs_by_subject: dict[str, list[Run]] = {}
    for runs in context.get_runs(context.get_analysis(analysis, WordTiming).runs).values():
        for run in runs:
            names = filter(None, (run.participant, run.condition))
            runs_by_subject.setdefault("@".join(map(encode_file_key, names)), []).append(run)
    return runs_by_subject


def get_subject_runs(context: StudyContext, analysis: str, subject_key: str) -> list[Run]:
    """Return the runs of `analysis` that belong to the subject with the key `subject_key`."""
    if runs := group_runs_by_subject(context, analysis).get(subject_key):
        return runs
    sheet = context.get_analysis(analysis, WordTiming).runs
    raise InputError(f"{sheet} has no runs of {subject_key!r}.")

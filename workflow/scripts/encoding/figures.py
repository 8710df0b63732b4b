"""Draw the figures of an encoding analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.plotting.result_figures import write_result_figures
from lexicortex.analyses.encoding.settings import FigureSettings


def main(
    scores: Path,
    tests: Path,
    brains: Path,
    layer_tables: list[Path],
    figures: Path,
    best_layer_models: list[str],
    settings: FigureSettings,
    ceilings: Path | None = None,
    anatomy: Path | None = None,
) -> None:
    write_result_figures(
        figures,
        settings,
        scores_path=scores,
        tests_path=tests,
        brain_directory=brains,
        layer_table_paths=dict(zip(best_layer_models, layer_tables, strict=True)),
        ceilings_path=ceilings,
        anatomy_path=anatomy,
    )


run_job(main)

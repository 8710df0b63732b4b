"""All figures of an analysis, from its tables."""

from unittest.mock import Mock

import pandas as pd

from lexicortex.analyses.encoding.anatomy import NUMERIC_COLUMNS
from lexicortex.analyses.encoding.plotting import result_figures
from lexicortex.analyses.encoding.settings import Figure, FigureSettings
from lexicortex.io.files import read_json
from lexicortex.tables import write_table
from tests.plotting.cases import build_results
from tests.plotting.test_brain import build_selection, run_maps


def test_figures_are_written_to_one_directory_with_captions_and_stamp(tmp_path, monkeypatch):
    run_maps(tmp_path, build_selection("simulated"))
    results = build_results(["net"], ["a"])
    anatomy = pd.DataFrame(
        [("a", "gyrus", 1, 0, 3, 0, 2)], columns=["region", "anatomy", *NUMERIC_COLUMNS]
    )
    for name, table in ("scores", results.scores), ("tests", results.tests), ("anatomy", anatomy):
        write_table(tmp_path / name, table)
    writer_class = Mock(wraps=result_figures.FigureWriter)
    monkeypatch.setattr(result_figures, "FigureWriter", writer_class)
    directory = tmp_path / "figures"
    result_figures.write_result_figures(
        directory,
        FigureSettings(["net"], {"masks": Figure()}, {"net": 0}, {"net": "untrained"}, []),
        scores_path=tmp_path / "scores",
        tests_path=tmp_path / "tests",
        brain_directory=tmp_path / "brains",
        layer_table_paths={},
        anatomy_path=tmp_path / "anatomy",
    )

    writer_class.assert_called_once_with(directory, "Simulated data · Untrained: net")
    captions = read_json(directory / "captions.json")
    assert list(captions) == ["models", "masks", "anatomy", "selected"]
    assert captions["masks"] == captions["models"]
    file_names = {f"{name}.{suffix}" for name in captions for suffix in ("pdf", "png")}
    assert {path.name for path in directory.iterdir()} == {*file_names, "captions.json"}

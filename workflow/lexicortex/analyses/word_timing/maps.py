"""Write the F, t and R² maps of a word-timing analysis."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.results import MODELS, Decoded
from lexicortex.analyses.word_timing.ridge import WordFit
from lexicortex.arrays import Floats
from lexicortex.io.files import write_atomically
from lexicortex.plotting.map_files import write_map, write_maps
from lexicortex.recordings.geometry import Geometry
from lexicortex.tables import write_table


def write_f_maps(
    stem: Path, geometry: Geometry, fits: Sequence[WordFit], template_path: Path
) -> None:
    """Write `STEM_MODEL_F` for one session's `fits`, in the format of `template_path`."""
    maps = {f"{model}_F": fit.f for model, fit in zip(MODELS, fits, strict=True)}
    write_maps(stem, geometry, maps, template_path)


def write_t_maps(stem: Path, geometry: Geometry, fits: Sequence[WordFit], words: list[str]) -> None:
    """Write `STEM_MODEL_t` for one session's `fits`, and the order of `words` to `words.tsv`."""
    write_table(stem.with_name("words.tsv"), pd.DataFrame({"word": words}))
    for model, fit in zip(MODELS, fits, strict=True):
        path, t = f"{stem}_{model}_t", fit.compute_t()
        t[~fit.is_estimable] = t[:, np.isnan(fit.f)] = np.nan
        if geometry.affine is not None:
            write_map(Path(f"{path}.nii.gz"), geometry, t.T)
        elif geometry.names is not None:
            names = [geometry.names[i] for i in geometry.index]
            write_table(Path(f"{path}.tsv"), pd.DataFrame(t, columns=names))
        else:
            grid_values = np.full((len(words), geometry.grid.size), np.nan, np.float32)
            grid_values[:, geometry.index] = t
            with write_atomically(Path(f"{path}.npy")) as partial_path:
                np.save(partial_path, grid_values)


def write_mean_maps(stem: Path, geometry: Geometry, decoded: Decoded, template_path: Path) -> None:
    """Write each model's mean F and R² in `decoded`, and their differences."""
    maps: dict[str, Floats] = {}
    for statistic, (static, dynamic) in ("F", decoded.f_map), ("r2", decoded.r2_map):
        by_model = {"static": static, "dynamic": dynamic, "difference": dynamic - static}
        maps |= {f"{model}_{statistic}": values for model, values in by_model.items()}
    write_maps(stem, geometry, maps, template_path)

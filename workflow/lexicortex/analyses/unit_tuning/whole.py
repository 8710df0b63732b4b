"""The Python API of `unit-tuning`, and the assembly of its result tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.decoder_tables import build_decoder_tables
from lexicortex.analyses.unit_tuning.decoding import DecodingResult, decode_regions, permute_regions
from lexicortex.analyses.unit_tuning.method_checks import check_method, resolve_cyclic_order
from lexicortex.analyses.unit_tuning.population import build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION, Spikes
from lexicortex.analyses.unit_tuning.spikes.tabular import Columns, build_spikes_from_columns
from lexicortex.analyses.unit_tuning.unit_tables import build_unit_tables
from lexicortex.arrays import Floats


def unit_tuning(
    spikes: Columns, trials: Columns, seed: int = 0, **settings: Any
) -> dict[str, pd.DataFrame]:
    """Classify the units and decode the conditions.

    Args:
        spikes: A table or dict of arrays with the columns of the spikes sheet.
        trials: A table or dict of arrays with the columns of the trials sheet.
        seed: The seed of trial matching, dropout and permutations.
        **settings: The analysis settings of the study file.

    Returns:
        Each result table by its file name without the suffix, and the table `notes`.
    """
    method = UnitMethod(**settings)
    data = build_spikes_from_columns(spikes, trials, method.missing)
    check_method(data, method)
    contrast = Contrast(method.baseline, method.response, method.responsive_test)
    region_populations, population_notes = build_populations(
        data, contrast, method.bins, method.folds
    )
    decoding_results = decode_regions(region_populations, method.drops, method.dropped, seed)
    null_statistics = permute_regions(region_populations, range(method.permutations), seed)
    tables, notes = build_result_tables(data, method, decoding_results, null_statistics)
    return {**tables, "notes": pd.DataFrame({"note": [*notes, *population_notes]})}


def build_result_tables(
    spikes: Spikes,
    method: UnitMethod,
    decoding_results: Mapping[str, DecodingResult | None],
    null_statistics: Mapping[str, Floats],
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return all result tables by name, and notes, from the decoder's results by region."""
    display_order = resolve_cyclic_order(spikes.conditions, method.order) or spikes.conditions
    unit_level, unit_notes = build_unit_tables(spikes, method)
    overall = decoding_results[ALL_UNITS_REGION]
    unit_level["units"]["decoded"] = np.isin(
        unit_level["units"].index, overall.units if overall else []
    )
    population_level, order_notes = build_decoder_tables(
        decoding_results, null_statistics, spikes.conditions, display_order, method.accuracy_test
    )
    return {**unit_level, **population_level}, [*spikes.notes, *unit_notes, *order_notes]

"""The decoder's intermediate files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lexicortex.analyses.unit_tuning.decoding import DecodingResult
from lexicortex.arrays import Floats
from lexicortex.io.files import read_json, write_json

JSON_KEYS = {
    "units": "units",
    "trial_scores": "hits",
    "penalty_indices": "levels",
    "sigma": "sigma",
    "confusion": "confusion",
    "wrong_class_confusion": "wrong",
    "fixed_penalty_outputs": "fixed",
    "subset_summaries": "by_count",
}
"""The stored name of each field of `DecodingResult`."""


def save_decoding(
    path: Path, results: Mapping[str, DecodingResult | None], notes: list[str]
) -> None:
    """Save each region's result, or None if it was not decoded, with `notes`."""
    regions = {
        region: result and {key: getattr(result, name).tolist() for name, key in JSON_KEYS.items()}
        for region, result in results.items()
    }
    write_json(path, {"regions": regions, "notes": notes})


def load_decoding(path: Path) -> tuple[dict[str, DecodingResult | None], list[str]]:
    """Return the results and notes that `save_decoding` wrote."""
    content = read_json(path)
    results: dict[str, DecodingResult | None] = dict.fromkeys(content["regions"])
    for region, values in content["regions"].items():
        if values:
            fields = {name: np.array(values[key]) for name, key in JSON_KEYS.items()}
            results[region] = DecodingResult(**fields)
    return results, content["notes"]


def save_null_statistics(path: Path, null_statistics: Mapping[str, Floats]) -> None:
    """Save one block of permutations: each region's array of shape (permutation_count, 2)."""
    write_json(path, {region: values.tolist() for region, values in null_statistics.items()})


def load_null_statistics(paths: Sequence[Path]) -> dict[str, Floats]:
    """Concatenate each region's blocks of permutations, in the order of `paths`."""
    blocks = [read_json(path) for path in paths]
    regions = blocks[0] if blocks else {}
    return {region: np.concatenate([block[region] for block in blocks]) for region in regions}

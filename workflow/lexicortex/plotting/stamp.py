"""The disclaimer on figures and reports of simulated data or untrained networks."""

from collections.abc import Mapping

SIMULATED_STAMP = "Simulated data"
PNG_STAMP_KEY = "Disclaimer"
"""The PNG metadata key from which the report reads a figure's stamp."""


def format_stamp(is_simulated: bool, labels: Mapping[str, str]) -> str:
    """Return text such as `Simulated data · Untrained: bert`, given `labels` by model name."""
    parts = [SIMULATED_STAMP] if is_simulated else []
    for label in dict.fromkeys(labels.values()):
        models = ", ".join(model for model in labels if labels[model] == label)
        parts.append(f"{label[:1].upper()}{label[1:]}: {models}")
    return " · ".join(parts)

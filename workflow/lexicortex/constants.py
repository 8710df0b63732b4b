"""Names that mean the same in the study file, the engine and the results."""

FORMULA_PATTERN = r"'*(?:[=@]|[+-](?![\d.]*$))"


SCORE_COLUMNS = ["participant", "region", "model", "metric", "score", "chance", "p", "n_stimuli"]


def get_nominal_chance(metric: str) -> float:
    """Return the chance level of `metric` under the setting `chance: 0.5`."""
    return 0 if metric in (RSA, "r", "r2") or metric.startswith("gain:") else 0.5


RANK, TWO_VS_TWO, RSA, DECODING = "rank", "2v2", "rsa", "decoding"
METRICS = (RANK, TWO_VS_TWO, RSA, DECODING)
"""The scores of single models."""
CROSS_PARTICIPANT = "cross-participant"
BEST = ".best"
"""The suffix of a reference to the layer that each fold selects."""

SIGNIFICANCE_LEVEL = 0.05
"""The false discovery rate at which a test counts as significant."""
CROSSED_T, SIGNED_RANK = "crossed-t", "signed-rank"
"""The values of the setting `group_test`."""
POPULATION_SCOPE = "participants and stimuli"
STIMULUS_SCOPE, PARTICIPANT_SCOPE = "stimuli", "participants"
"""The values of the column `generalizes_to`: what a test treats as a random sample."""
MIN_POPULATION_SAMPLE = 5
"""With fewer participants, `crossed-t` generalizes over stimuli only."""


def get_model_name(reference: str) -> str:
    """Return the model of `reference`: `bert` for `bert`, `bert.L12` or `bert.best`."""
    return reference.partition(".")[0]


NO_PARTICIPANT_CEILING = (
    "no ceiling is estimated from other participants, because without repeats a weak or "
    "participant-specific signal cannot be distinguished from noise"
)

"""Detection rates of joint fits, in simulated groups with an informative and a redundant model.

`python -m tools.simulate_joint_fits` prints the rates in docs/joint.md.
"""

from collections.abc import Callable

import numpy as np

from lexicortex.analyses.encoding.model_selection import fit_joint_set
from lexicortex.analyses.encoding.variance_factors import compute_training_factor
from lexicortex.arrays import Floats, Ints
from lexicortex.cross_validation.design import Design
from lexicortex.stats.group_tests import run_group_test
from tests.analyses.encoding.cases import CPU, make_split_folds, make_target, run_cross_validation
from tests.reference.encoding import PENALTIES

PARTICIPANT_COUNT, VOXEL_COUNT, FEATURE_COUNT = 10, 40, 12
STIMULUS_COUNTS = {"kfold": 120, "sentences": 48, "words": 48}
DEFAULT_STRENGTHS = (0.4, 0.25)
REDUNDANT_MODELS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "nonlinear copy": lambda base, rng: np.tanh(base @ rng.normal(size=(FEATURE_COUNT, 40)) / 2),
    "noisy copy": lambda base, rng: base + 0.7 * rng.normal(size=base.shape),
    "close copy": lambda base, rng: base + 0.1 * rng.normal(size=base.shape),
}


def simulate_group(
    copy_kind: str,
    split: str,
    rng: np.random.Generator,
    strengths: tuple[float, float] = DEFAULT_STRENGTHS,
) -> tuple[Floats, float]:
    """Simulate and score one group of participants.

    Args:
        copy_kind: The key of `REDUNDANT_MODELS` that derives the redundant model from the base one.
        split: A key of `STIMULUS_COUNTS`.
        rng: The random generator.
        strengths: The SDs of the base and the informative model in a voxel. The noise has SD 1.

    Returns:
        The effects, of shape (2, 2, participant_count, stimulus_count) for (gain, semipartial) ×
        (informative, redundant), and their variance factor.
    """
    stimulus_count = STIMULUS_COUNTS[split]
    base, informative = rng.normal(size=(2, stimulus_count, FEATURE_COUNT))
    # The names' alphabetical order resolves ties between weightings.
    models = {"added": informative, "copy": REDUNDANT_MODELS[copy_kind](base, rng), "main": base}
    sources = np.hstack([strengths[0] * base, strengths[1] * informative]) / FEATURE_COUNT**0.5
    signal = sources @ rng.normal(size=(PARTICIPANT_COUNT, 2 * FEATURE_COUNT, VOXEL_COUNT))
    folds = make_split_folds(split, stimulus_count, rng)
    targets = [make_target(patterns, folds) for patterns in signal + rng.normal(size=signal.shape)]
    joint = fit_joint_set(models, Design(np.arange(stimulus_count), folds), targets, PENALTIES, CPU)
    separate = run_cross_validation(
        models, dict(enumerate(targets)), folds, sets={"s": list(models)}
    ).values
    joint, separate = (-np.diff(values)[..., 0] for values in (joint, separate))
    effects = np.stack([joint[:, :1] - joint[:, 1:3], separate[:, 3:5]]).swapaxes(1, 2)
    return effects, compute_training_factor(folds)


def count_significant_groups(
    copy_kind: str,
    split: str,
    group_count: int,
    strengths: tuple[float, float] = DEFAULT_STRENGTHS,
) -> Ints:
    """Count the groups with p ≤ 0.05, as (gain, semipartial) × (informative, redundant)."""
    seed = [list(REDUNDANT_MODELS).index(copy_kind), list(STIMULUS_COUNTS).index(split)]
    rng = np.random.default_rng(seed)
    counts, labels = np.zeros((2, 2), int), np.arange(STIMULUS_COUNTS[split])
    for _ in range(group_count):
        effects, factor = simulate_group(copy_kind, split, rng, strengths)
        for index in np.ndindex(2, 2):
            result = run_group_test(effects[index], labels, variance_factor=factor, two_sided=False)
            counts[index] += result.p <= 0.05
    return counts


def main() -> None:
    print("| Folds | Copy | Groups | Copy: gain, semipartial | Informative: gain, semipartial |")
    cases = [("kfold", copy_kind, 200) for copy_kind in REDUNDANT_MODELS]
    cases += [("sentences", "nonlinear copy", 40), ("words", "noisy copy", 40)]
    for split, copy_kind, group_count in cases:
        informative, redundant = count_significant_groups(copy_kind, split, group_count).T
        labels = f"| {split} | {copy_kind} | {group_count} |"
        print(labels, *redundant, "|", *informative, "|", flush=True)
    null_counts = count_significant_groups("noisy copy", "kfold", 200, strengths=(0, 0))
    print("Pure noise, of 200:", *null_counts[:, 1])


if __name__ == "__main__":
    main()

"""Simulated single-trial betas: a linear effect of model features plus smooth noise.

Volumes have the axes (z, y, x), the order in which a NIfTI file stores them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.images import INT16_MAX, write_volumes
from lexicortex.simulate.sampling import SmoothNoise, compute_loadings, create_rng

MAX_NOISE_AMPLITUDE = 8
"""In standard deviations. Larger values are too rare to occur."""


@dataclass(frozen=True)
class Effect:
    name: str
    features: Floats
    """(stimulus_count, feature_count)"""
    voxel_mask: Bools
    """The voxels with the effect, as (x, y, z)."""
    strength: float


def simulate_patterns(effect: Effect, noise: SmoothNoise, rng: np.random.Generator) -> Floats:
    """Return noise-free responses as (stimulus_count, effect_voxel_count), from smooth weights."""
    blocks = noise.iter_blocks(len(effect.features), rng)
    weights = np.vstack([volumes[:, effect.voxel_mask.T] for _, volumes in blocks])
    return (effect.strength * compute_loadings(effect.name, effect.features)).astype(
        np.float32
    ) @ weights


def write_participant(
    betas: Path,
    trials: Path,
    *,
    participant: str,
    stimuli: Sequence[str],
    repeats: int,
    mask: Path,
    effects: Sequence[Effect],
    fwhm: float,
    seed: int,
) -> None:
    """Write one participant's 4-D image and trials sheet. Each repeat is a run in random order.

    Args:
        betas: The output image.
        trials: The output sheet.
        participant: The participant's id, which selects the random streams.
        stimuli: The stimulus ids.
        repeats: The number of presentations of each stimulus.
        mask: The image that defines the grid and the voxels with data.
        effects: The effects, which are summed.
        fwhm: The smoothness of signal and noise, in mm.
        seed: The study's seed.
    """
    if (trial_count := len(stimuli) * repeats) > INT16_MAX:
        raise InputError(
            f"simulate.repeats: {len(stimuli)} stimuli × {repeats} repeats are more than the "
            f"{INT16_MAX} volumes that a NIfTI file holds. Ask for fewer."
        )
    image = nib.Nifti1Image.from_filename(mask)
    brain_mask = image.get_fdata().T > 0
    noise = SmoothNoise(brain_mask.shape, fwhm / float(image.header.get_zooms()[0]))
    signal_mask = np.zeros_like(brain_mask)
    for effect in effects:
        signal_mask |= effect.voxel_mask.T
    signal = np.zeros((len(stimuli), signal_mask.sum()), np.float32)
    for effect_index, effect in enumerate(effects):
        rng = create_rng(seed, "weights", participant, effect_index)
        signal[:, effect.voxel_mask.T[signal_mask]] += simulate_patterns(effect, noise, rng)

    rng = create_rng(seed, "order", participant)
    trial_stimuli: Ints = np.concatenate([rng.permutation(len(stimuli)) for _ in range(repeats)])

    def iter_trial_blocks() -> Iterator[Floats]:
        columns = np.flatnonzero(signal_mask)
        for span, volumes in noise.iter_blocks(trial_count, create_rng(seed, "noise", participant)):
            volumes *= brain_mask
            for volume, stimulus in zip(volumes, trial_stimuli[span], strict=True):
                volume.reshape(-1)[columns] += signal[stimulus]
            yield volumes

    max_amplitude = MAX_NOISE_AMPLITUDE + float(np.abs(signal).max(initial=0))
    trial_blocks = log_progress(
        iter_trial_blocks(), -(-trial_count // noise.block_size), "blocks of trials"
    )
    write_volumes(betas, trial_blocks, (*image.shape, trial_count), image.affine, max_amplitude)
    runs = np.arange(trial_count) // len(stimuli) + 1
    rows = ([stimuli[index], run, run] for index, run in zip(trial_stimuli, runs, strict=True))
    write_sheet(trials, ["stimulus", "repeat", "run"], rows)

"""Error rates of the `glm` analysis's tests on simulated runs.

Every channel has separate noise and shared signal, so each is an independent null test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from lexicortex.analyses.glm.group_tests import compute_group_maps, compute_region_tests
from lexicortex.analyses.glm.model import LinearModel, Timing
from lexicortex.arrays import Floats
from lexicortex.design.regressors import build_regressors
from lexicortex.sheets.events import Events
from tools.calibration.rates import Rate, compute_rate

CONTRASTS = {"difference": {"a": 1, "b": -1}, "baseline": {"a": 1}}
NOISES = ("white", "AR(1) plus white", "AR(2) plus white", "1/f plus white")
GROUP_NULLS = (
    ("pure noise", 0),
    ("uneven noise", 0),
    ("shared signal 0.25", 0.25),
    ("shared signal 1", 1),
    ("shared signal 2", 2),
)


@dataclass(frozen=True)
class Paradigm:
    """Stimuli of the conditions `a` and `b`, in blocks of `block_size` with rests between."""

    name: str
    stimulus_count: int
    stimulus_seconds: float
    block_size: int
    max_rest_seconds: float

    def build_timing(self, tr: float, rng: np.random.Generator, run_index: int = 0) -> Timing:
        """Return a run of the `run_index`-th set of stimuli, in a random order."""
        block_count = self.stimulus_count // self.block_size
        conditions = np.repeat(rng.permutation(block_count) % 2, self.block_size)
        stimuli = np.empty(len(conditions), int)
        for condition in 0, 1:
            count = (conditions == condition).sum()
            stimuli[conditions == condition] = 2 * rng.permutation(count) + condition
        rests = np.repeat(
            rng.uniform(0, self.max_rest_seconds, block_count).cumsum(), self.block_size
        )
        onsets = 6 + self.stimulus_seconds * np.arange(len(stimuli)) + rests
        columns = {
            "trial_type": ["ab"[condition] for condition in conditions],
            "stimulus": [str(run_index * len(stimuli) + stimulus) for stimulus in stimuli],
        }
        events = Events(onsets, np.full(len(onsets), 0.8 * self.stimulus_seconds), columns)
        return Timing(events, np.arange(0, onsets[-1] + 20, tr))


PARADIGMS = (
    Paradigm("40 events", 40, 4, 1, 6),
    Paradigm("blocks of 96 stimuli", 96, 2, 4, 12),
    Paradigm("500 rapid events", 500, 0.9, 1, 0.6),
)


def simulate_noise(
    kind: str, times: Floats, channel_count: int, rng: np.random.Generator
) -> Floats:
    """Return stationary (volume, channel) noise of variance about 1. `kind` is one of `NOISES`."""
    tr, length = times[1] - times[0], 256 * (len(times) // 256 + 2)
    frequencies = rfftfreq(length, tr)
    delay = np.exp(-2j * np.pi * frequencies * tr)
    respiration = np.exp(tr * (-0.2 + 2j * np.pi * 0.27))
    power = {
        "white": np.ones(len(delay)),
        "AR(1) plus white": np.abs(1 - np.exp(-tr / 5) * delay) ** -2,
        "AR(2) plus white": np.abs((1 - respiration * delay) * (1 - respiration.conj() * delay))
        ** -2,
        "1/f plus white": 1 / frequencies.clip(frequencies[1]),
    }[kind]
    gain = np.sqrt(0.4 + 0.6 * power / power.mean()).astype(np.float32)
    white = rng.standard_normal((channel_count, length), np.float32)
    return np.ascontiguousarray(irfft(rfft(white) * gain)[:, : len(times)].T)


def simulate_signal(run: Timing, amplitudes: Floats) -> Floats:
    """Return the (volume, channel) response to (stimulus, channel) `amplitudes`, with SD 1."""
    events = run.events
    codes = np.array(events.column("stimulus"), int)
    signal = build_regressors(events.onsets, events.durations, codes, len(amplitudes), run.times)
    signal = signal @ amplitudes
    return (signal / signal.std()).astype(np.float32)


def simulate_participant_rates(quick: bool, seed: int) -> Iterator[Rate]:
    """Yield the rates of a participant's p map, on a fractional design."""
    cells = list(product((0.4, 0.7, 1.3, 3), (*NOISES, "uneven noise", "shared signal")))
    for index, (tr, null) in list(enumerate(cells))[:: 5 if quick else 1]:
        rng, p_values = np.random.default_rng([seed, index]), []
        paradigm = PARADIGMS[(index + index // 6) % len(PARADIGMS)]
        scales = (1, 5, 2) if null == "uneven noise" else (1,) * (1 + index // 6 % 2)
        strength = (0.25, 0.5, 1, 2)[index // 6] * (null == "shared signal")
        for _ in range(2 if quick else 10):
            runs = [paradigm.build_timing(tr, rng, run_index) for run_index in range(len(scales))]
            amplitudes = rng.standard_normal((paradigm.stimulus_count * len(runs), 300))
            kind = null if null in NOISES else NOISES[1]
            series = (
                scale * simulate_noise(kind, run.times, 300, rng)
                + strength * simulate_signal(run, amplitudes)
                for scale, run in zip(scales, runs, strict=True)
            )
            p_values += list(LinearModel(runs, CONTRASTS).fit(series).p.T)
        design = f"1 participant, TR {tr:g} s, {len(scales)} run(s), {paradigm.name}"
        label = f"{null} {strength:g}" if strength else null
        yield compute_rate("glm", "participant map", label, design, p_values)


def simulate_group_rates(quick: bool, seed: int) -> Iterator[Rate]:
    """Yield the rates of the group map and the regions' tests, on a fractional design."""
    orders = {"one order": 1, "two orders": 2, "own orders": 30}
    cells = list(product((3, 14, 30), GROUP_NULLS, orders))
    channel_count, region_size = 400, 2
    regions = dict(enumerate(np.arange(channel_count).reshape(-1, region_size)))
    regions_by_name = {str(index): channels for index, channels in regions.items()}
    for index, (count, (null, strength), order) in list(enumerate(cells))[:: 7 if quick else 1]:
        rng = np.random.default_rng([seed, 1, index])
        paradigm = PARADIGMS[(index + index // 3 + index // 15) % len(PARADIGMS)]
        map_p_values, region_p_values = [], []
        for _ in range(1 if quick else 3):
            runs = [paradigm.build_timing(2.5, rng) for _ in range(min(orders[order], count))]
            amplitudes = rng.standard_normal((paradigm.stimulus_count, channel_count))
            models = [LinearModel([run], CONTRASTS) for run in runs]
            signals = [strength * simulate_signal(run, amplitudes) for run in runs]
            fits = []
            for participant_index in range(count):
                order_index = participant_index % len(runs)
                noise = simulate_noise(NOISES[1], runs[order_index].times, channel_count, rng)
                if null == "uneven noise":  # fivefold between participants, and within a run
                    ramp = np.geomspace(1, 5, len(noise), dtype=np.float32)[:, None]
                    noise *= 5 ** rng.random() * ramp
                fits.append(models[order_index].fit([noise + signals[order_index]]))
            maps = [compute_group_maps(fits, name, [np.asarray] * count) for name in CONTRASTS]
            map_p_values += list(np.transpose([group_map["p"] for group_map in maps]))
            tests = compute_region_tests(fits, [regions_by_name] * count)
            region_p_values += list(tests.p.to_numpy().reshape(len(CONTRASTS), -1).T)
        design = f"{count} participants, {order}, {paradigm.name}"
        yield compute_rate("glm", "group map", null, design, map_p_values)
        yield compute_rate("glm", "region", null, design, region_p_values)


def simulate_rates(quick: bool, seed: int = 0) -> list[Rate]:
    """Return the rate of each default test on each design."""
    return [*simulate_participant_rates(quick, seed), *simulate_group_rates(quick, seed)]

"""Simulated BOLD time series: responses, autocorrelated noise and drift."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Bools, Floats
from lexicortex.design.nuisance import build_drift_terms
from lexicortex.design.regressors import build_regressors
from lexicortex.simulate.paradigm import Timeline, build_session_timelines, split_spoken_words
from lexicortex.simulate.sampling import compute_loadings, create_rng
from lexicortex.study.simulated_runs import ResponseKind, SimulatedRuns

FieldSampler = Callable[[int, np.random.Generator], Floats]
"""Samples an array of (row_count, channel_count) with unit variance and independent rows."""


@dataclass(frozen=True)
class Response:
    kind: ResponseKind
    strength: float
    """Its standard deviation over time, as a root mean square over its channels."""
    where: Bools | None = None
    """The mask of the responding channels. By default, all."""
    features: Floats | None = None
    """For the kind `model`: (stimulus_count, feature_count)."""
    name: str = "the model"


def white(channels: int) -> FieldSampler:
    """Return a sampler of `channels` independent standard normal channels."""
    return lambda row_count, rng: rng.standard_normal((row_count, channels), np.float32)


class SimulatedParticipant:
    """A participant whose response patterns are the same in every session."""

    def __init__(
        self,
        ids: Sequence[str],
        texts: Sequence[str],
        design: SimulatedRuns,
        responses: Sequence[Response],
        fields: FieldSampler,
        name: str = "P01",
        seed: int = 0,
    ) -> None:
        """Sample the participant's response patterns.

        Args:
            ids: The stimulus ids.
            texts: Each stimulus's sentence.
            design: The timing and noise settings. Its `signal` is ignored in favor of `responses`.
            responses: The responses, which are summed.
            fields: The sampler of spatial patterns and noise.
            name: The participant's id, which selects the random streams.
            seed: The study's seed.
        """
        self.ids, self.texts, self.design = ids, texts, design
        self.responses, self.fields, self.name, self.seed = responses, fields, name, seed
        self.words = sorted({word for text in texts for word in split_spoken_words(text)})
        self.patterns = [
            self._sample_patterns(index, response) for index, response in enumerate(responses)
        ]
        """For each response: (word_count or stimulus_count, responding_channel_count)."""

    def session(self, name: str, noise: float = 1) -> Iterator[tuple[Timeline, Floats]]:
        """Yield each run's timeline and its values, as (volume_count, channel_count).

        `name` selects the session's random streams, and `noise` is the noise's standard deviation.
        """
        order_rng = create_rng(self.seed, "run order", self.name, name)
        timelines = build_session_timelines(self.ids, self.texts, self.design, order_rng)
        scaled_designs = []
        for response, patterns in zip(self.responses, self.patterns, strict=True):
            designs = [self._build_regressors(response.kind, timeline) for timeline in timelines]
            covariance = np.atleast_2d(np.cov(np.vstack(designs), rowvar=False))
            variance = (covariance * (patterns @ patterns.T)).sum() / patterns.shape[1]
            scaled_designs.append(
                [np.float32(matrix * response.strength / variance**0.5) for matrix in designs]
            )
        for run_index, timeline in enumerate(timelines):
            rng = create_rng(self.seed, "run noise", self.name, name, run_index)
            values = self._sample_noise(timeline.times, noise, rng)
            for response, patterns, run_designs in zip(
                self.responses, self.patterns, scaled_designs, strict=True
            ):
                values[:, _get_channel_indexer(response)] += run_designs[run_index] @ patterns
            yield timeline, values

    def _sample_patterns(self, response_index: int, response: Response) -> Floats:
        pattern_count = {"common": 1, "model": len(self.ids)}.get(response.kind, len(self.words))
        rng = create_rng(self.seed, "run patterns", self.name, response_index)
        weights = self.fields(pattern_count, rng)[:, _get_channel_indexer(response)]
        if response.features is not None:
            return compute_loadings(response.name, response.features).astype(np.float32) @ weights
        return np.ones_like(weights) if response.kind == "common" else weights

    def _build_regressors(self, kind: ResponseKind, timeline: Timeline) -> Floats:
        events = timeline.events.filter_nonempty("word")
        if kind == "model":  # once for each sentence
            events = events.merged("trial")
        names = {"common": [""], "model": self.ids}.get(kind, self.words)
        name_indices = {name: index for index, name in enumerate(names)}
        cells = events.column("stimulus" if kind == "model" else "word")
        codes = np.array([0 if kind == "common" else name_indices[cell] for cell in cells])
        onsets, durations = (
            events.spans("trial") if kind == "sentence" else (events.onsets, events.durations)
        )
        return build_regressors(onsets, durations, codes, len(names), timeline.times)

    def _sample_noise(self, times: Floats, noise: float, rng: np.random.Generator) -> Floats:
        values = self.fields(len(times), rng)
        coefficient = self.design.autocorrelation**self.design.tr
        values[0] *= noise
        values[1:] *= noise * (1 - coefficient**2) ** 0.5
        for volume in range(1, len(values)):
            values[volume] += coefficient * values[volume - 1]
        drift = build_drift_terms(times, "cubic")[:, 1:]
        drift *= self.design.drift / np.sqrt(drift.var(axis=0).sum())
        values += drift.astype(np.float32) @ self.fields(drift.shape[1], rng)
        return values


def _get_channel_indexer(response: Response) -> Bools | slice:
    return slice(None) if response.where is None else response.where

"""Error rates of the `word-timing` analysis's tests on simulated runs.

Sentences have topics, and each session has new sentences from one vocabulary. The shared signal is
a response that is common to all words, plus a pattern for each sentence that is unrelated to its
words. Participants share the sentences' features, so no word can be decoded except by chance.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.confusions import compute_confusions
from lexicortex.analyses.word_timing.decoding import decode_sessions
from lexicortex.analyses.word_timing.fitting import build_run_design, fit_session
from lexicortex.analyses.word_timing.inputs import count_words, get_word_indices
from lexicortex.analyses.word_timing.paired_tests import (
    compute_design_effect,
    compute_word_crossed_p,
)
from lexicortex.analyses.word_timing.results import Subject
from lexicortex.analyses.word_timing.tables import CONDITION_COLUMNS, compute_occurrence_tests
from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.design.regressors import build_regressors
from lexicortex.sheets.events import Events
from tools.calibration.glm import GROUP_NULLS, NOISES, simulate_noise
from tools.calibration.rates import Rate, compute_rate

TR, CHANNEL_COUNT, FEATURE_COUNT, TOPIC_COUNT, SENTENCE_LENGTH = 1.0, 24, 6, 4, 4
SESSION_COUNT, RUN_COUNT, DOWNSAMPLE = 3, 2, (1, 2)
SIZES = ((28, 16), (40, 14), (32, 22))
"""The words, and the sentences of each run."""
GROUP_SIZES, MAX_GROUP_COUNT = (1, 3, 14, 30), 4
Result = tuple[str, int, float]
"""A test's family, participant count and p-value."""


@dataclass(frozen=True)
class Design:
    null: str
    strength: float
    word_count: int
    sentence_count: int
    """In each run."""


def build_run(design: Design, words: Sequence[str], rng: np.random.Generator) -> Events:
    """Return sentences that take 80% of their words from a topic. Word i has topic i mod 4."""
    shape = design.sentence_count, SENTENCE_LENGTH
    topics = rng.integers(TOPIC_COUNT, size=(design.sentence_count, 1))
    topics = np.where(rng.random(shape) < 0.8, topics, rng.integers(TOPIC_COUNT, size=shape))
    ranks = (rng.random(shape) ** 1.5 * (len(words) // TOPIC_COUNT)).astype(int)
    trials, positions = np.indices(shape).reshape(2, -1)
    onsets = 4 + 4 * trials + rng.uniform(0, 2, design.sentence_count)[trials] + 0.4 * positions
    forms = [words[index] for index in (TOPIC_COUNT * ranks + topics).ravel()]
    columns = {"word": forms, "trial": list(map(str, trials))}
    return Events(onsets, np.full(len(onsets), 0.4), columns)


def simulate_subjects(
    design: Design, subject_count: int, rng: np.random.Generator, has_word_patterns: bool = False
) -> list[Subject]:
    """Decode participants who get the same runs, and have their own loadings on the features.

    For speed, their channels are fitted together, and so share the tuned penalties. With
    `has_word_patterns`, the features belong to the words, and all sessions have the same sentences.
    """
    words = [f"w{'a' * rng.integers(6)}{index:03d}" for index in range(design.word_count)]
    runs = [build_run(design, words, rng) for _ in range(SESSION_COUNT * RUN_COUNT)]
    if has_word_patterns:
        runs = runs[:RUN_COUNT] * SESSION_COUNT
    times = np.arange(0, 4 * design.sentence_count + 16, TR)
    word_features = rng.standard_normal((len(words), FEATURE_COUNT))
    signals = []
    for run in runs:
        trials = np.array(run.column("trial"), int)
        features = 1 + rng.standard_normal((design.sentence_count, FEATURE_COUNT))[trials]
        if has_word_patterns:
            features = word_features[get_word_indices(run, words)]
        indices = np.arange(len(trials))
        signals.append(
            build_regressors(run.onsets, run.durations, indices, len(indices), times) @ features
        )
    signal = np.array(signals) * design.strength / (np.std(signals) * FEATURE_COUNT**0.5)
    channel_count = subject_count * CHANNEL_COUNT
    values = signal @ rng.standard_normal((FEATURE_COUNT, channel_count))
    for run_values in values:
        noise = simulate_noise(NOISES[1], times, channel_count, rng)
        if design.null == "uneven noise":  # fivefold between runs, and within each
            noise *= 5 ** rng.random() * np.geomspace(1, 5, len(times))[:, None]
        run_values += noise
    designs = [build_run_design(run, words, times) for run in runs]
    sessions = [
        fit_session(
            designs[start : start + RUN_COUNT], values[start : start + RUN_COUNT], DOWNSAMPLE
        )
        for start in range(0, len(runs), RUN_COUNT)
    ]
    names, counts = list("abc"), count_words(runs, words, SESSION_COUNT)
    subjects = []
    for index in range(subject_count):
        channels, decoded = slice(index * CHANNEL_COUNT, (index + 1) * CHANNEL_COUNT), {}
        for factor in DOWNSAMPLE[:1] if has_word_patterns else DOWNSAMPLE:
            fits = [
                [
                    replace(fit, cross=fit.cross[:, channels], f=fit.f[channels])
                    for fit in session[factor]
                ]
                for session in sessions
            ]
            decoded[factor] = decode_sessions(fits, voxels=16)
        subjects.append(Subject(str(index), "all", TR, names, words, *counts, decoded))
    return subjects


def split_groups(subject_count: int, max_group_count: int) -> Iterator[slice]:
    """Yield disjoint groups of each of `GROUP_SIZES`, up to `max_group_count` of each."""
    for size in GROUP_SIZES:
        for index in range(min(subject_count // size, max_group_count)):
            yield slice(index * size, (index + 1) * size)


def compute_score_p_values(subjects: Sequence[Subject]) -> Iterator[Result]:
    """Yield one study's tests of scores. They run on arrays, as building the tables is slow."""
    design_effect = compute_design_effect(subjects[0])
    # Each is (participant, model, word).
    fast, slow = (np.array([s.decoded[k].by_word - 0.5 for s in subjects]) for k in DOWNSAMPLE)
    r2 = np.array([subject.fastest.r2_by_word for subject in subjects])
    words = pd.DataFrame({"word": subjects[0].words, "occurrences": subjects[0].occurrences})
    words["frequent"] = words.occurrences.rank(method="first", ascending=False) <= 7
    no_conditions = pd.DataFrame(columns=CONDITION_COLUMNS)

    def compute_p(terms: Floats, two_sided: bool = True) -> float:
        return compute_word_crossed_p(np.nanmean(terms, axis=1), terms, design_effect, two_sided)

    for group in split_groups(len(subjects), MAX_GROUP_COUNT):
        (static, dynamic), count = fast[group].swapaxes(0, 1), group.stop - group.start
        if not group.start:
            table = words.assign(static=static.mean(axis=0), dynamic=dynamic.mean(axis=0)).dropna()
            table["difference"] = table.dynamic - table.static
            for _, test in compute_occurrence_tests(table, no_conditions):
                yield "occurrences", count, test.p
        if count == 1:
            continue
        yield from (("chance", count, compute_p(terms, False)) for terms in (static, dynamic))
        yield "timing", count, compute_p(dynamic - static)
        yield "tr", count, compute_p(slow[group, 1] - dynamic)
        predicts = (
            min(compute_p(terms, False) for terms in r2[group].swapaxes(0, 1)) <= SIGNIFICANCE_LEVEL
        )
        yield "fit", count, compute_p(r2[group, 1] - r2[group, 0]) if predicts else 1
        # The next group stands for a second condition of the same participants.
        if len(other := fast[group.stop : group.stop + count]) == count:
            for terms in (other - fast[group]).swapaxes(0, 1):
                yield "condition", count, compute_p(terms)


def compute_confusion_p_values(
    subjects: Sequence[Subject], rng: np.random.Generator
) -> Iterator[Result]:
    """Yield one study's partial tests of vectors that follow the topics, unlike the patterns."""
    words = subjects[0].words
    for group in split_groups(len(subjects), 2):
        topics = rng.standard_normal((TOPIC_COUNT, 8))[np.arange(len(words)) % TOPIC_COUNT]
        vectors = dict(zip(words, topics + rng.standard_normal(topics.shape), strict=True))
        for test in compute_confusions(subjects[group], vectors).compute_tests(
            99, int(rng.integers(2**31))
        ):
            if test.family == "partial-confusion":
                yield test.family, group.stop - group.start, test.p


def simulate_rates(quick: bool, seed: int = 0) -> list[Rate]:
    """Return each family's rate by null and by participant count, each pooled over the other.

    `fit` is withheld unless a model predicts the test sessions, which counts as no rejection. The
    quick version pools the participant counts too.
    """
    p_values: defaultdict[tuple[str, str, str], defaultdict[int, list[float]]]
    p_values = defaultdict(lambda: defaultdict(list))
    for index in range(10 if quick else 240):
        rng = np.random.default_rng([seed, index])
        null, strength = GROUP_NULLS[index % len(GROUP_NULLS)]
        design = Design(null, strength, *SIZES[index % len(SIZES)])
        subject_count = 30 if index % 2 and not quick else 14
        results = list(compute_score_p_values(simulate_subjects(design, subject_count, rng)))
        if index % 4 == 1:
            subjects = simulate_subjects(design, subject_count, rng, has_word_patterns=True)
            results += compute_confusion_p_values(subjects, rng)
        for family, count, p in results:
            cells = [("all", f"{count} participant(s)"), (design.null, "all sizes")]
            for null, size in [("all", "all sizes")] if quick else cells:
                p_values[family, null, size][index].append(p)
    return [
        compute_rate(
            "word-timing", *key, list(by_study.values()), may_be_conservative=key[0] == "fit"
        )
        for key, by_study in sorted(p_values.items())
    ]

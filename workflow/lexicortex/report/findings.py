"""Summarizes a table of tests in sentences."""

from dataclasses import dataclass

import pandas as pd

from lexicortex.constants import (
    PARTICIPANT_SCOPE,
    POPULATION_SCOPE,
    SIGNIFICANCE_LEVEL,
    STIMULUS_SCOPE,
)

MAX_SENTENCE_COUNT = 8
MAX_NAME_COUNT = 6
LOCATION_FORMATS = {"region": "{}", "condition": "{}", "tr": "TR {} s"}
"""The columns that say where a test was made, with their wording."""
POOLED_LABELS = {
    "region": "the whole recording",
    "condition": "the conditions together",
    "tr": "any TR",
}
CORRELATIONS = ("rho", "correlation", "partial-correlation")
"""The metrics whose effect relates a model to its `versus`. The others' is a difference."""
SEMIPARTIAL_MEANING = (
    "This does not show that a model adds information, since a copy of another model can also "
    "have a significant semipartial score. A 'joint' set tests that."
)
SCOPES = {
    POPULATION_SCOPE: "generalizes to new participants and stimuli",
    STIMULUS_SCOPE: "generalizes to new stimuli, for these participants only",
    PARTICIPANT_SCOPE: "generalizes to new participants, for these stimuli only",
}


@dataclass(frozen=True)
class Finding:
    """One metric's tests in one family."""

    family: str
    summary: str
    """Which tests they are, and how many are significant."""
    sentences: list[str]
    significant: bool


def list_findings(tests: pd.DataFrame) -> list[Finding]:
    """Return a finding for each family and metric in `tests`, the content of `tests.tsv`."""
    tests = tests.assign(
        location=_format_locations(tests), significant=tests.q <= SIGNIFICANCE_LEVEL
    )
    groups = tests.groupby(["family", "metric"], sort=False)
    return [_build_finding(family, metric, rows) for (family, metric), rows in groups]


def _format_locations(tests: pd.DataFrame) -> list[str]:
    # "In all" would read as "in every region", so it is reworded or left out.
    columns = [
        column for column in LOCATION_FORMATS if column in tests and (tests[column] != "all").any()
    ]
    locations = []
    for row in tests[columns].to_numpy():
        cells = [(column, cell) for column, cell in zip(columns, row, strict=True) if cell]
        words = [
            POOLED_LABELS[c] if cell == "all" else LOCATION_FORMATS[c].format(cell)
            for c, cell in cells
        ]
        locations.append(f"{words[0]} ({', '.join(words[1:])})" if words[1:] else "".join(words))
    return locations


def _build_finding(family: str, metric: str, rows: pd.DataFrame) -> Finding:
    tested_rows, significant_rows = rows.dropna(subset="q"), rows[rows.significant]
    summary = [] if metric in ("", family) else [metric]
    if len(tested_rows):
        sizes = tested_rows.n.dropna()
        names = " or ".join(tested_rows.test.unique()).removesuffix("-test")
        summary += [f"{names} test" + f", n = {_format_range(sizes, '.0f')}" * any(sizes)]
        summary += [f"{len(significant_rows)} of {len(tested_rows)} significant"]
    if "generalizes_to" in tested_rows:
        summary += [
            SCOPES[scope] for scope in tested_rows.generalizes_to.unique() if scope in SCOPES
        ]
    sentences = _describe_significant_rows(metric, significant_rows)
    if len(significant_rows) and metric.startswith("semipartial:"):
        sentences.append(SEMIPARTIAL_MEANING)
    if len(tested_rows) and not len(significant_rows):
        sentences.append(f"Nothing is significant (the smallest q is {tested_rows.q.min():.2g}).")
    # Only a signed-rank test can disagree with the interval.
    if "ci_low" in significant_rows and (
        count := ((significant_rows.ci_low < 0) & (significant_rows.ci_high > 0)).sum()
    ):
        sentences.append(f"Caution ({count} of {len(rows)}): the effect's interval includes 0.")
    # A note on a test that was made qualifies it, so it must stand beside the result.
    notes = rows.get("note", pd.Series("", rows.index)).str.rstrip(".")
    for (is_tested, note), count in (
        notes.groupby([rows.q.notna(), notes], sort=False).size().items()
    ):
        count_text = f"{count} of {len(rows)}"
        if not is_tested:
            sentences.append(f"Not tested ({count_text}){': ' * bool(note)}{note}.")
        elif note:
            sentences.append(f"Caution ({count_text}): {note}.")
    return Finding(family, " · ".join(summary), sentences, bool(len(significant_rows)))


def _describe_significant_rows(metric: str, significant_rows: pd.DataFrame) -> list[str]:
    """Return a sentence per model, relation and set of locations, the largest effect first."""
    significant_rows = significant_rows.assign(
        sign=significant_rows.effect.gt(0).astype(int) - significant_rows.effect.lt(0)
    )
    claims: dict[tuple[str, str, tuple[str, ...]], list[int]] = {}
    for (model, versus, sign), rows in significant_rows.groupby(
        ["model", "versus", "sign"], sort=False
    ):
        key = model, _describe_relation(metric, versus, sign), tuple(rows.location.unique())
        claims.setdefault(key, []).extend(rows.index)
    size = significant_rows.effect.abs().fillna(0)
    ordered = sorted(claims.items(), key=lambda claim: -size[claim[1]].max())
    sentences = [
        _format_sentence(*key, significant_rows.loc[index])
        for key, index in ordered[:MAX_SENTENCE_COUNT]
    ]
    if omitted_count := sum(len(index) for _, index in ordered[MAX_SENTENCE_COUNT:]):
        sentences.append(
            f"The table has {omitted_count} more that "
            f"{'is' if omitted_count == 1 else 'are'} significant."
        )
    return sentences


def _describe_relation(metric: str, versus: str, sign: int) -> str:
    if not versus:
        return "gave a significant result"
    if not sign:
        return "differed from"
    if metric in CORRELATIONS and versus != "chance":
        return "correlated with" if sign > 0 else "correlated negatively with"
    if metric == "t":
        return "gave a contrast above" if sign > 0 else "gave a contrast below"
    return "scored above" if sign > 0 else "scored below"


def _format_sentence(
    model: str, relation: str, locations: tuple[str, ...], rows: pd.DataFrame
) -> str:
    location_text = _join_names(list(filter(None, locations))) if any(locations) else ""
    location_text = (
        location_text and f"{'at' if location_text.startswith('TR ') else 'in'} {location_text}"
    )
    words = [model or "The test", relation, _join_names(list(rows.versus.unique())), location_text]
    effects = rows.effect.dropna()
    statistics = [f"effect {_format_range(effects, '.2g')}"] if len(effects) else []
    statistics.append(f"q {'=' if rows.q.nunique() == 1 else 'up to'} {rows.q.max():.2g}")
    return f"{' '.join(filter(None, words))} ({'; '.join(statistics)})."


def _join_names(names: list[str]) -> str:
    if len(names) > MAX_NAME_COUNT + 1:
        names = [*names[:MAX_NAME_COUNT], f"{len(names) - MAX_NAME_COUNT} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _format_range(values: pd.Series[float], format_spec: str) -> str:
    return " to ".join(dict.fromkeys(format(v, format_spec) for v in (values.min(), values.max())))

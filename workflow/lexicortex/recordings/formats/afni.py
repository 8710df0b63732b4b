"""Stimulus ids from the sub-brick labels and the command history of an AFNI dataset."""

import re
from dataclasses import replace
from typing import Any

from lexicortex.recordings.source import Source
from lexicortex.sheets.cells import normalize_id

COEFFICIENT = re.compile(r"(.+)#(\d+)(?:_Coef)?")
STATISTIC = re.compile(r"|#\d+|.*_(?:[TF]stat|R\^2|MSE)")
BASELINE_OR_CONTRAST = re.compile(r"Run#\d+Pol#.*|.*_GLT#\d+_Coef|GLT#\d+#\d+_Coef")
ARGUMENT = r"""('[^']*'|"[^"]*"|\S+)"""
SINGLE_BASIS = re.compile(r"(?:dm)?U?BLOCK|(?:TWO)?GAM|SPMG1|WAV|MION")
"""Response models with one regressor. The others, such as SPMG and TENT, have several."""
MAX_LABEL_LENGTH = 32
"""3dREMLfit truncates stimulus and contrast names to this length."""


def apply_sub_brick_labels(source: Source, attributes: dict[str, Any]) -> Source:
    """Return `source` with the `stimuli` and `volume_subsets` that the HEAD `attributes` imply."""
    labels = str(attributes.get("BRICK_LABS", "")).split("~")
    if len(labels) != source.volume_count:
        return source
    # AFNI stores the history with its quotes and line breaks escaped.
    history = str(attributes.get("HISTORY_NOTE", "")).replace('\\"', '"').replace("\\n", "\n")
    is_coefficient = [not STATISTIC.fullmatch(label) for label in labels]
    is_named = [
        not (STATISTIC.fullmatch(label) or BASELINE_OR_CONTRAST.fullmatch(label))
        for label in labels
    ]
    stimuli = _find_stimuli(labels, is_named, history)
    is_response = [stimulus is not None for stimulus in stimuli]
    source = replace(source, volume_subsets=(is_response, is_named, is_coefficient))
    if not any(is_response):
        return source
    matches = (
        COEFFICIENT.fullmatch(label) for label, name in zip(labels, stimuli, strict=True) if name
    )
    if not any(match and int(match[2]) > 0 for match in matches):
        return replace(source, stimuli=stimuli)
    if _has_trial_coefficients(history):
        notes = ["Sub-bricks NAME#0, NAME#1 … were read as separate trials."]
        return replace(source, stimuli=stimuli, notes=notes)
    notes = [
        "The sub-brick labels were not used: the history does not show that NAME#0, NAME#1 … are "
        "trials (3dLSS, or -stim_times_IM with one basis function). If they are lags, derivatives "
        "or modulators, 'trials' must mark all but one of each NAME as 'skip'. It may have a row "
        f"for each of the {sum(is_response)} stimulus coefficients."
    ]
    return replace(source, notes=notes)


def _find_stimuli(labels: list[str], is_named: list[bool], history: str) -> list[str | None]:
    """Return each sub-brick's stimulus id, or None for a statistic, baseline or contrast."""
    names_by_index = {option[0]: option[1] for option in _find_options(history, "stim_label", 2)}
    baselines = {names_by_index.get(index) for (index,) in _find_options(history, "stim_base", 1)}
    baselines |= {name for _, name in _find_options(history, "ortvec", 2)}
    # 3dDeconvolve appends _GLT to a contrast's name, but 3dREMLfit does not.
    contrasts = {
        name[:MAX_LABEL_LENGTH]
        for _, name in _find_options(history, "(?:glt_label|gltsym)", 2)
        if "3dREMLfit" in history
    }
    stimulus_names = {name[:MAX_LABEL_LENGTH] for name in names_by_index.values()}
    stimuli: list[str | None] = []
    previous_labels = set()
    for label, is_candidate in zip(labels, is_named, strict=True):
        name = match[1] if (match := COEFFICIENT.fullmatch(label)) else label
        prefix = name[:MAX_LABEL_LENGTH]
        # A contrast may have the name of a stimulus, and then comes after it.
        is_contrast = prefix in contrasts and (
            prefix not in stimulus_names or label in previous_labels
        )
        is_baseline = re.sub(r"\[\d+\]$", "", name) in baselines
        stimuli.append(
            normalize_id(name) if is_candidate and not (is_contrast or is_baseline) else None
        )
        previous_labels.add(label)
    return stimuli


def _has_trial_coefficients(history: str) -> bool:
    """Return whether the history shows that a stimulus's coefficients are separate trials."""
    if re.search(r"\b3dLSS\b", history):
        return True
    models = [model for *_, model in _find_options(history, "stim_times(?:_IM|_AM1|_FSL)?", 3)]
    return (
        "stim_times_IM" in history
        and all(map(SINGLE_BASIS.match, models))
        and not re.search(r"stim_times_AM[2x]|stim_maxlag", history)
    )


def _find_options(history: str, option: str, argument_count: int) -> list[tuple[str, ...]]:
    """Return the unquoted arguments of each command-line option that matches `option`."""
    pattern = f"-{option}(?=" + rf"[\s\\]+{ARGUMENT}" * argument_count + ")"
    return [
        tuple(argument.strip("'\"") for argument in match.groups())
        for match in re.finditer(pattern, history)
    ]

"""Which sub-bricks of an AFNI bucket are trials."""

import numpy as np
import pytest

from lexicortex.errors import InputError
from tests.recordings.file_writers import (
    IM_HISTORY,
    SHAPE,
    write_afni,
    write_and_load_store,
    write_tsv,
)

LABELS = ["Full_Fstat", "Run#1Pol#0_Coef", "a#0_Coef", "a#0_Tstat", "a#1_Coef", "a#1_Tstat"]


def read_bucket(directory, labels, history, **trial_columns):
    """Return the indices of each stimulus's sub-bricks."""
    volumes = np.ones((*SHAPE, 1), np.float32) * np.arange(1, len(labels) + 1, dtype=np.float32)
    row = {"file": write_afni(directory / "stats+tlrc.HEAD", volumes, labels, history=history)}
    if trial_columns:
        row["trials"] = write_tsv(directory / "trials.tsv", **trial_columns)
    store = write_and_load_store(directory, row)
    return dict(zip(store.stimuli, (store.responses[..., 0] - 1).tolist(), strict=True))


@pytest.mark.parametrize("history", [IM_HISTORY, "3dLSS -matrix X.xmat.1D"])
def test_numbered_coefficients_are_repeats_if_history_shows_trials(tmp_path, history):
    assert read_bucket(tmp_path, LABELS, history) == {"a": [2, 4]}


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-stim_times 1 a.1D TENT(0,8,2)",
        "-stim_times 1 a.1D SPMG",
        "-stim_times 1 a.1D 'EXPR(0,12) t t^2'",
        "-stim_times_AMx 1 a.1D GAM",
        "-stim_times_IM 1 '1D: 4 20' SPMG2",
        "-stim_times_IM 1 b.1D GAM -stim_times_AM2 2 a.1D GAM",
    ],
)
def test_other_numbered_coefficients_need_trials(tmp_path, options):
    history = f"3dDeconvolve {options}"
    with pytest.raises(InputError, match=r"are lags.*'skip'.*each of the 2 stimulus coefficients"):
        read_bucket(tmp_path, LABELS, history)
    assert read_bucket(tmp_path, LABELS, history, stimulus="aa", skip=[0, 1]) == {"a": [2]}
    assert read_bucket(tmp_path, LABELS, history, stimulus="-aa", skip=[1, 1, 0]) == {"a": [4]}


@pytest.mark.parametrize("labels", [["#0", "#1"], ["a#0_Tstat", "Full_Fstat"]])
def test_labels_without_coefficients_need_trials(tmp_path, labels):
    with pytest.raises(InputError, match="nothing says which stimuli"):
        read_bucket(tmp_path, labels, "")


def test_reml_contrasts_and_baseline_regressors_are_omitted(tmp_path):
    history = (
        "3dDeconvolve -stim_label 1 a -stim_label 2 b -stim_base 3 -stim_label 3 roll -ortvec m.1D "
        "mot -gltsym 'SYM: +a -b' -glt_label 1 a-b -gltsym 'SYM: a' -glt_label 2 a\\n"
        "3dREMLfit -matrix X.xmat.1D -gltsym 'SYM: +a +b' sum -Rbuck stats"
    )
    labels = [f"{name}#0_Coef" for name in ("a", "b", "roll", "mot[0]", "a-b", "a", "sum")]
    assert read_bucket(tmp_path, labels, history) == {"a": [0], "b": [1]}
    assert read_bucket(tmp_path, labels, history, stimulus="xy") == {"x": [0], "y": [1]}
    with pytest.raises(InputError, match="or for each of the 2 stimulus coefficients"):
        read_bucket(tmp_path, labels, history, stimulus="xyz")

"""The word-timing analysis through Snakemake, and its checks."""

import copy

import nibabel
import numpy as np
import pandas as pd
import pytest

from lexicortex.analyses.word_timing.methods import describe_methods
from lexicortex.analyses.word_timing.on_arrays import decode_words
from lexicortex.analyses.word_timing.summary import summarise
from lexicortex.config import build_context, read_config
from lexicortex.errors import InputError
from lexicortex.io.files import read_json
from lexicortex.tables import read_table
from lexicortex.validation.study import check_study
from tests.analyses.word_timing.cases import make_word_sequences, simulate_sessions, to_event_table
from tests.workflow.running import CHECKOUT, count_jobs_by_rule, run_snakemake

STUDY = {"name": "s", "analyses": {"t": {"kind": "word-timing", "runs": "runs.tsv"}}}


def build_study(**settings):
    study = copy.deepcopy(STUDY)
    study["analyses"]["t"] |= settings
    return study


def write_tables(directory, participants=("01",)):
    """Write runs as tables of channels, and return each participant's sessions."""
    rows, sessions_by_participant = [], {}
    for seed, name in enumerate(participants):
        sessions_by_participant[name] = simulate_sessions({"word": 0.3}, seed=seed)
        for session, runs in enumerate(sessions_by_participant[name], 1):
            for run_index, (events, bold) in enumerate(runs):
                file, sheet = (f"{seed}-{session}-{run_index}-{n}.tsv" for n in ("bold", "events"))
                table = pd.DataFrame(bold.astype(float)).add_prefix("roi")
                table.to_csv(directory / file, sep="\t", index=False)
                to_event_table(events).to_csv(directory / sheet, sep="\t", index=False)
                rows.append((name, f"day {session}", file, sheet, 1))
    sheet = pd.DataFrame(rows, columns=["participant", "session", "file", "events", "tr"])
    sheet.to_csv(directory / "runs.tsv", sep="\t", index=False)
    return sessions_by_participant


def edit_table(path, change):
    change(pd.read_csv(path, sep="\t", dtype=str)).to_csv(path, sep="\t", index=False)


EVENTS = "0-1-0-events.tsv"
INPUT_ERRORS = {
    "no column 'trial'": (EVENTS, lambda t: t.drop(columns="trial")),
    "has no 'trial'": (EVENTS, lambda t: t.assign(trial=t.trial.where(t.word != "dog"))),
    "resumes at": (EVENTS, lambda t: t.assign(trial=t.trial.astype(int) % 2)),
    "milliseconds": (EVENTS, lambda t: t.assign(onset=t.onset.astype(float) * 1000)),
    "leaves none to test": ("runs.tsv", lambda t: t.head(4)),
    "different TRs": ("runs.tsv", lambda t: t.assign(tr=[1, 1, 1, 1, 2, 2])),
    "stands for every 'condition'": ("runs.tsv", lambda t: t.assign(condition="all")),
}


@pytest.mark.parametrize("message", INPUT_ERRORS)
def test_validation_reports_input_error(message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)
    edit_table(*INPUT_ERRORS[message])
    with pytest.raises(InputError, match=message):
        check_study(build_context(STUDY))


def test_validation_reports_all_setting_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)
    assert check_study(build_context(STUDY))
    study = build_study(downsample=40, train_sessions=3, semantics="none.txt")
    with pytest.raises(InputError, match=r"(?s)none to test.*'downsample' 40.*no such file"):
        check_study(build_context(study))
    (tmp_path / "other.txt").write_text("chat 1 2 3\nchien 3 1 2\n")
    with pytest.raises(InputError, match="none of the words"):
        check_study(build_context(build_study(semantics="other.txt")))


def test_the_methods_follow_the_settings():
    context = build_context(read_config(CHECKOUT / "config" / "studies" / "vu2016.yaml"))
    default, published = (
        describe_methods(settings)[0] for settings in context.study.analyses.values()
    )
    assert ("any word" in default, "any word" in published) == (True, False)
    assert ("rounded" in default, "rounded" in published) == (False, True)


@pytest.mark.slow
def test_workflow_matches_array_api_and_reruns_exactly(tmp_path):
    sessions_by_participant = write_tables(tmp_path, ["01", "=a b"])
    run_snakemake(tmp_path, STUDY)
    output_directory = tmp_path / "results" / "s" / "t"
    expected = summarise(
        [decode_words(sessions, 1, name) for name, sessions in sessions_by_participant.items()]
    )
    scores = read_table(output_directory / "scores.tsv")
    assert scores.participant.tolist() == expected.scores.participant.tolist()
    np.testing.assert_allclose(scores.score, expected.scores.score, rtol=1e-3)
    maps = output_directory / "maps" / "sessions" / "01"
    words = sorted({word for text in make_word_sequences() for word in text.split()})
    assert read_table(maps / "words.tsv").word.tolist() == words
    assert read_table(maps / "ses-day%201_dynamic_t.tsv").shape == (len(words), 30)

    downstream_jobs = {"word_tables": 1, "word_figures": 1, "report": 1}
    assert count_jobs_by_rule(tmp_path, STUDY) == {}
    assert count_jobs_by_rule(tmp_path, build_study(permutations=9)) == {
        "check": 1,
        **downstream_jobs,
    }
    assert count_jobs_by_rule(tmp_path, build_study(voxels=9)) == {
        "check": 1,
        "word_decode": 2,
        **downstream_jobs,
    }
    edit_table(tmp_path / EVENTS, lambda table: table.assign(duration=0.25))
    assert count_jobs_by_rule(tmp_path, STUDY) == {
        "check": 1,
        "word_fit": 1,
        "word_decode": 1,
        **downstream_jobs,
    }


@pytest.mark.slow
def test_published_study_on_simulated_runs(tmp_path, data):
    study = read_config(CHECKOUT / "config" / "studies" / "vu2016.yaml")
    del study["analyses"]["as-published"]
    settings = study["analyses"]["timing"]
    settings |= {"runs": {"simulated": "runs.tsv"}, "voxels": 60, "permutations": 100}
    settings["semantics"]["file"] = str(data / "binder2016" / "WordSet1_Ratings.xlsx")
    active_regions = ["L_AntTemp", "L_PosTemp", "L_IFG"]
    runs = {
        "conditions": {"3T": {"noise": 1}, "7T": {"noise": 0.7, "participants": 1}},
        "sessions": 3,
        "runs": 3,
        "tr": 0.5,
        "signal": {"response": "word", "regions": active_regions, "strength": 0.25},
    }
    study["stimuli"] = str(data / "krns" / "stimuli.tsv")
    study["simulate"] = {"participants": 2, "voxel_size": 12, "runs": runs}
    run_snakemake(tmp_path, study)

    root = tmp_path / "results" / "vu2016"
    output_directory = root / "timing"
    tests = read_table(output_directory / "tests.tsv").query("tr == '0.5'")
    assert (tests.query("family == 'chance'").effect > 0.2).all()
    assert (tests.query("family == 'fit'").effect > 0).all()
    assert (tests.query("family == 'condition' and metric == 'pairwise'").effect > 0).all()
    assert len(read_table(output_directory / "words.tsv")) == 260
    assert "Not classified: 'The'" in " ".join(read_json(root / "_work/analyses/timing/notes.json"))
    assert len(read_json(output_directory / "figures" / "captions.json")) == 7

    atlas, labels = nibabel.load(root / "simulated/atlas.nii.gz"), root / "simulated/atlas.tsv"
    numbers = [int(n) for n, name in read_table(labels).to_numpy()[:, :2] if name in active_regions]
    inside = np.isin(atlas.get_fdata(), numbers)
    r2 = nibabel.load(output_directory / "maps/means/P01@7T/mean_dynamic_r2.nii.gz").get_fdata()
    assert np.nanmedian(r2[inside]) > np.nanquantile(r2[~inside], 0.99)
    t = nibabel.load(output_directory / "maps/sessions/P01@7T/ses-7T-1_dynamic_t.nii.gz")
    assert t.shape == (*atlas.shape, 261)

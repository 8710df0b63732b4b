import copy

import nibabel
import numpy as np
import pandas as pd
import pytest

from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.tables import read_table
from lexicortex.validation.study import check_study
from tests.features.networks import require_hub_model
from tests.recordings.file_writers import write_nifti, write_tsv
from tests.reference.voxelwise import build_regressors
from tests.workflow.running import count_jobs_by_rule, run_snakemake
from tools.calibration.voxelwise import TR, simulate_series

AFFINE = np.array([[12, 0, 0, -66], [0, 12, 0, -96], [0, 0, 12, -42], [0, 0, 0, 1]], float)
GRID = np.indices((12, 14, 10)).transpose(1, 2, 3, 0)
MASK = (((GRID - [5.5, 6.5, 4.5]) / [6, 7, 5]) ** 2).sum(axis=-1) < 1
PATCH = MASK & (np.abs(GRID - [1, 6, 4]) <= [1, 2, 1]).all(axis=-1)
VOLUME_COUNT = 120
DISTILGPT2 = "distilbert/distilgpt2"


def write_story_study(directory):
    """Three participants hear two stories; the last in the other order, with a smaller mask."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(60, 5))
    vectors -= vectors.mean(axis=0)  # or the word rate would predict too
    pd.DataFrame(vectors, [f"w{n}" for n in range(60)]).to_csv(
        directory / "v.txt", sep=" ", header=False
    )
    weights, signals = rng.normal(size=(5, PATCH.sum())), []
    for story in "ab":
        onsets, words = np.sort(rng.uniform(0, TR * VOLUME_COUNT, 500)), rng.integers(60, size=500)
        write_tsv(
            directory / f"{story}.tsv",
            onset=onsets,
            duration=0 * onsets,
            word=[f"w{n}" for n in words],
        )
        signal = build_regressors(vectors[words], onsets, TR, VOLUME_COUNT, [2]) @ weights
        signals.append(0.6 * signal / signal.std(axis=0))
    rows = []
    for participant, mask in {"01": MASK, "=2": MASK, "3": MASK & (GRID[..., 2] < 8)}.items():
        write_nifti(directory / f"mask{participant}.nii", mask, AFFINE, "mni")
        for session, story in enumerate([1, 0] if participant == "3" else [0, 1]):
            bold = np.zeros((*MASK.shape, VOLUME_COUNT), np.float32)
            bold[MASK] = 100 + simulate_series(rng, VOLUME_COUNT, rng.uniform(0, 0.8, MASK.sum())).T
            bold[PATCH] += signals[story].T
            bold[6, 6, 4] = 100
            file = write_nifti(directory / f"{participant}_{session}.nii", bold, AFFINE, "mni")
            rows.append(
                (
                    participant,
                    session,
                    file.name,
                    f"{'ab'[story]}.tsv",
                    TR,
                    f"mask{participant}.nii",
                )
            )
    columns = ["participant", "session", "file", "events", "tr", "mask"]
    pd.DataFrame(rows, columns=columns).to_csv(directory / "runs.tsv", sep="\t", index=False)
    write_nifti(directory / "atlas.nii", MASK * (2 - PATCH).astype(np.int16), AFFINE, "mni")
    write_tsv(directory / "atlas.tsv", number=[1, 2], name=["patch", "rest"])
    analysis = {"kind": "voxelwise", "runs": "runs.tsv", "regions": "truth", "permutations": 40}
    return {
        "name": "s",
        "models": {"bow": {"kind": "bow", "vectors": "v.txt"}, "rate": {"kind": "word-rate"}},
        "regions": {"truth": {"atlas": "atlas.nii", "labels": "atlas.tsv"}},
        "analyses": {"v": analysis | {"joint": {"both": ["bow", "rate"]}, "mixtures": 1}},
    }


def test_check_lists_every_error_of_story_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = write_story_study(tmp_path)
    assert any("bow" in line for line in check_study(build_context(study)))
    (tmp_path / "v.txt").write_text("w1 1 2\nw2 3 4\n")
    study["models"]["roles"] = {"kind": "grammar"}
    study["analyses"]["v"] |= {"gap": 100, "joint": {"Rate": ["bow", "rate"]}}
    study["regions"]["truth"]["include"] = "pach"
    with pytest.raises(InputError) as raised:
        check_study(build_context(study))
    for words in "no vector for", "cannot read a story", "smaller 'gap'", "of its own", "'patch'?":
        assert words in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"delays": [1]}, "no effect without 'runs'"),
        ({"runs": "r.tsv", "missing": "allow"}, "no effect with 'runs'"),
        ({"runs": "r.tsv", "delays": [1, 1]}, "twice"),
        ({"models": "cross-participant"}, "'encoding' analysis only"),
        ({"figures": {"f": {"metric": "rank"}}}, "unknown metric 'rank'"),
    ],
)
def test_inconsistent_settings_raise_input_error(settings, message):
    study = {"name": "s", "stimuli": "s.tsv", "recordings": "r.tsv"}
    study |= {"models": {"m": {"kind": "word-rate"}}}
    with pytest.raises(InputError, match=message):
        build_context(study | {"analyses": {"v": {"kind": "voxelwise", **settings}}})


@pytest.mark.slow
def test_simulated_effect_is_detected_and_edits_rerun_only_affected_jobs(tmp_path):
    study = write_story_study(tmp_path)
    run_snakemake(tmp_path, study)
    results = tmp_path / "results/s/v"
    for map_name in "group", "sub-01", "sub-%3D2", "sub-3":
        is_significant = nibabel.load(results / f"maps/{map_name}/bow_q.nii.gz").get_fdata() <= 0.05
        assert is_significant[PATCH].mean() > 0.9
        assert is_significant[~PATCH].sum() < 0.2 * is_significant.sum()
    r = nibabel.load(results / "maps/group/bow_r.nii.gz").get_fdata()
    assert np.isnan([r[6, 6, 4], r[6, 6, 8]]).all()
    gain = nibabel.load(results / "maps/group/bow_gain-both.nii.gz").get_fdata()
    assert gain[PATCH].min() > 0.1 > np.nanmax(gain[~PATCH])
    tests = read_table(results / "tests.tsv").query("metric == 'r' and q <= 0.05")
    assert tests.query("versus != 'chance'").region.tolist() == ["patch"]
    tests = tests.query("versus == 'chance'")
    assert {*zip(tests.model, tests.region, strict=True)} == {("bow", "patch"), ("both", "patch")}
    assert "constant or not finite" in (tmp_path / "results/s/report.html").read_text()

    def list_pending_jobs(edit=None):
        edited = copy.deepcopy(study)
        edited["analyses"]["v"] |= edit or {}
        jobs = count_jobs_by_rule(tmp_path, edited).items()
        return {rule.removeprefix("voxelwise_"): n for rule, n in jobs if "voxelwise" in rule}

    after = {"results": 1, "figures": 1}
    assert list_pending_jobs({"figures": {"f": {"metric": "r2"}}}) == {"figures": 1}
    assert list_pending_jobs({"group_test": "signed-rank"}) == after
    assert list_pending_jobs({"delays": [1, 2]}) == {"fit": 3, **after}
    assert list_pending_jobs({"mixtures": 2}) == {"fit": 1, **after}
    (tmp_path / "3_0.nii").write_bytes((tmp_path / "01_1.nii").read_bytes())
    assert list_pending_jobs() == {"responses": 1, "fit": 3, **after}


@pytest.mark.slow
def test_betas_with_layers_repeats_and_missing_stimuli(tmp_path):
    rng = np.random.default_rng(0)
    ids, layers = [f"s{n}" for n in range(80)], rng.normal(size=(2, 80, 4))
    write_tsv(tmp_path / "stimuli.tsv", stimulus=ids, text=ids)
    for layer_index, values in enumerate(layers):
        pd.DataFrame(values, ids).to_csv(tmp_path / f"{layer_index}.csv")
    for participant, stimulus_indices in {
        "a": np.arange(80),
        "b": rng.permutation(80)[:60],
    }.items():
        trials = np.concatenate([stimulus_indices, stimulus_indices[:30]])
        betas = {"first": layers[0, trials, 0], "second": layers[1, trials, 1], "flat": 0 * trials}
        betas = pd.DataFrame(betas, np.array(ids)[trials])
        (betas + rng.normal(size=betas.shape) * [0.3, 0.3, 0]).to_csv(
            tmp_path / f"{participant}.csv"
        )
    write_tsv(tmp_path / "recordings.tsv", participant="ab", file=["a.csv", "b.csv"])
    study = {
        "name": "s",
        "stimuli": "stimuli.tsv",
        "recordings": "recordings.tsv",
        "models": {"net": {"kind": "layers", "files": ["0.csv", "1.csv"]}},
        "analyses": {"v": {"kind": "voxelwise", "models": ["net", "net.best"], "missing": "allow"}},
    }
    run_snakemake(tmp_path, study)
    scores = read_table(tmp_path / "results/s/v/scores.tsv").query("metric == 'r'")
    high = scores[scores.score > 0.85].groupby(["model", "region"]).size().to_dict()
    best = {("net.best", "first"): 2, ("net.best", "second"): 2}
    assert high == {("net.L1", "first"): 2, ("net.L2", "second"): 2, **best}
    assert scores[scores.region == "flat"].score.isna().all()
    assert scores.groupby("participant").n_stimuli.max().tolist() == [80, 60]


@pytest.mark.slow
def test_alice_is_predicted_and_not_with_the_words_a_minute_late(tmp_path, data):
    events = pd.read_csv(data / "alice/events.tsv", sep="\t", keep_default_na=False)
    late = events.assign(onset=(events.onset + 60) % 724)
    files = sorted((data / "alice").glob("s*.tsv"))
    for name, condition_events in {"true": events, "late": late}.items():
        condition_events.to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False)
        runs = {"participant": [f.stem for f in files], "file": files, "events": f"{name}.tsv"}
        pd.DataFrame(runs | {"session": 1, "tr": 2}).to_csv(tmp_path / f"{name}.csv", index=False)
    vectors = str(data / "vectors/english_300d.txt.gz")
    study = {
        "name": "s",
        "models": {
            "rate": {"kind": "word-rate"},
            "bow": {"kind": "bow", "vectors": vectors, "unknown": "skip"},
            "gpt": {"kind": "transformer", "model": require_hub_model(DISTILGPT2), "layers": [3]},
        },
        "analyses": {n: {"kind": "voxelwise", "runs": f"{n}.csv"} for n in ("true", "late")},
    }
    study["analyses"]["late"]["models"] = ["rate", "bow"]
    study["analyses"]["true"]["compare"] = {"gpt": {"models": "gpt", "versus": "rate"}}
    run_snakemake(tmp_path, study, "results/s/true/tests.tsv", "results/s/late/tests.tsv")
    r = read_table(tmp_path / "results/s/true/scores.tsv").query("metric == 'r'")
    assert r.groupby("model").score.mean().to_dict() == pytest.approx(
        {"rate": 0.085, "bow": 0.13, "gpt.L3": 0.14}, abs=0.02
    )
    true, late = (
        read_table(tmp_path / f"results/s/{name}/tests.tsv").query("versus == 'chance'")
        for name in ("true", "late")
    )
    assert true.query("model != 'rate'").q.max() < 0.05 < late.q.min()
    # A few time blocks carry word rate's score, so its standard error is large.
    assert true.query("model == 'rate'").p.median() < 0.05
    comparisons = read_table(tmp_path / "results/s/true/tests.tsv").query("versus == 'rate'")
    assert ((comparisons.q <= 0.05) & (comparisons.ci_low > 0)).any()
    assert set(comparisons.generalizes_to) == {"participants and stimuli"}


@pytest.mark.slow
def test_layer_curve_and_comparison_on_tuckute(tmp_path, data):
    table = pd.read_csv(data / "tuckute2024/bold_response_LH.csv")
    write_tsv(tmp_path / "stimuli.tsv", stimulus=table.item_id, text=table.sentence)
    table.drop(columns="sentence").to_csv(tmp_path / "betas.csv", index=False)
    write_tsv(tmp_path / "recordings.tsv", participant=["all"], file=["betas.csv"])
    expected = {0: 0.29, 3: 0.32, 6: 0.37, 9: 0.41, 12: 0.36}
    bert = {"kind": "transformer", "model": require_hub_model("google-bert/bert-base-uncased")}
    study = {"name": "s", "stimuli": "stimuli.tsv", "recordings": "recordings.tsv"}
    study |= {"models": {"bert": bert | {"layers": list(expected)}}}
    study["models"]["gpt"] = {
        "kind": "transformer",
        "model": require_hub_model(DISTILGPT2),
        "layers": [3],
    }
    # Nearly every sentence has six words, so length is counted in characters.
    write_tsv(tmp_path / "length.tsv", stimulus=table.item_id, characters=table.sentence.str.len())
    study["models"]["length"] = {"kind": "table", "file": "length.tsv"}
    compare = {"gpt": {"models": "gpt", "versus": "length"}}
    study |= {"analyses": {"v": {"kind": "voxelwise", "permutations": 0, "compare": compare}}}
    run_snakemake(tmp_path, study, "results/s/v/scores.tsv")
    scores = read_table(tmp_path / "results/s/v/scores.tsv")
    network = scores.query("region == 'lang_LH_netw' and metric == 'r'")
    bert_scores = network.score[network.model.str.startswith("bert")]
    assert bert_scores.tolist() == pytest.approx(list(expected.values()), abs=0.03)
    tests = read_table(tmp_path / "results/s/v/tests.tsv")
    [comparison] = tests.query("region == 'lang_LH_netw' and versus == 'length'").itertuples()
    assert comparison.p <= 0.05
    assert comparison.ci_low > 0
    assert comparison.generalizes_to == "stimuli"

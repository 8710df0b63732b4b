"""The `mlp` analysis through Snakemake, and the study of Oota et al. (2018)."""

import gzip
import io
import zipfile

import nibabel as nib
import numpy as np
import pytest
from sklearn.metrics import r2_score

from lexicortex.analyses.mlp.arrays import predict_images
from lexicortex.analyses.mlp.settings import VERBS
from lexicortex.cli.init import init
from lexicortex.config import build_context, read_config
from lexicortex.errors import InputError
from lexicortex.io.files import read_json
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.tables import read_table
from lexicortex.validation.study import check_study
from tests.features.serving import serve_files
from tests.features.vector_writers import encode_word2vec
from tests.recordings.file_writers import (
    AFFINE,
    SHAPE,
    Betas,
    write_mitchell,
    write_nifti,
    write_tsv,
)
from tests.workflow.running import count_jobs_by_rule, run_snakemake
from tests.workflow.studies import write_rows, write_study


def write_mlp_study(directory, **settings):
    study, *arrays = write_study(directory)
    return study | {"analyses": {"net": {"kind": "mlp", "hidden": 10, **settings}}}, *arrays


def test_check_reports_every_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, *_ = write_mlp_study(tmp_path, words="nowhere", draw="C", slices=2, group="passage")
    with pytest.raises(InputError) as raised:
        check_study(build_context(study))
    for expected_message in "'nowhere'", "named 'C'", "with coordinates", "no column 'passage'":
        assert expected_message in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "cross-participant"}, "no features"),
        ({"epochs": 5, "patience": 3}, "'patience' has no effect"),
        ({"folds": 3}, "'folds' has no effect"),
    ],
)
def test_invalid_settings_are_rejected(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        build_context(write_mlp_study(tmp_path, **settings)[0])


def test_oota_study_initializes_in_any_directory_with_downloads(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Did you mean 'oota2018'"):
        init(tmp_path, study="oota")
    init(tmp_path, study="oota2018")
    monkeypatch.chdir(tmp_path)
    context = build_context(read_config(tmp_path / "study.yaml"))
    assert len(context.downloads) == 9 + 3
    assert all(row.file in context.downloads for (row,) in context.recordings.values())
    assert len(read_stimuli(context.stimuli).ids) == 60


@pytest.mark.slow
def test_workflow_matches_api_and_reruns_only_affected_jobs(tmp_path):
    study, texts, features, responses = write_mlp_study(
        tmp_path, learning_rate=0.02, permutations=3
    )
    run_snakemake(tmp_path, study)
    directory = tmp_path / "results" / "s" / "net"
    scores = read_table(directory / "scores.tsv").set_index(["participant", "metric"])
    expected = predict_images(features, responses["B"], texts=texts, hidden=10, learning_rate=0.02)
    saved = np.load(directory / "predicted" / "B" / "true.npz")
    np.testing.assert_allclose(
        scores.loc["B", ["score", "chance"]], expected.scores.mean(1), atol=1e-5
    )
    np.testing.assert_allclose(saved["images"], expected.predicted, atol=1e-4)
    assert list(saved["channel"]) == [f"c{i}" for i in range(12)]
    assert set(scores.p) == {0.25}
    assert set(read_table(directory / "tests.tsv").test) == {"permutation"}

    def get_pending_after_edit(models=None, **settings):
        edited = {"analyses": {"net": study["analyses"]["net"] | settings}}
        return count_jobs_by_rule(
            tmp_path, study | edited | {"models": study["models"] | (models or {})}
        )

    downstream_jobs = dict.fromkeys(["mlp_tables", "mlp_images", "mlp_figures", "report"], 1)
    assert get_pending_after_edit(hidden=11) == downstream_jobs | {"mlp": 2}
    assert get_pending_after_edit(words="s3") == downstream_jobs | {"mlp_neighbours": 1}
    assert get_pending_after_edit({"more": {"kind": "random"}}) == downstream_jobs | {
        "embed": 1,
        "mlp": 2,
        "mlp_neighbours": 1,
    }
    write_rows(tmp_path / "my data {x}" / "p0.tsv", [f"s{i}" for i in range(20)], responses["B"])
    assert get_pending_after_edit() == downstream_jobs | {"store": 1, "mlp_select": 1, "mlp": 1}


@pytest.mark.slow
def test_exported_images_keep_coordinates_with_regions_and_missing_stimuli(tmp_path):
    study, _, features, _ = write_mlp_study(tmp_path, words=["s4", "s0"], missing="allow")
    rng = np.random.default_rng(0)
    volumes = (rng.normal(size=(*SHAPE, 4)) @ features.T + rng.normal(size=(*SHAPE, 20)))[..., 1:]
    atlas = np.zeros(SHAPE, np.int16)
    atlas[:3], atlas[4, 1:], atlas[5, 0, 0] = 1, 2, 3
    write_nifti(tmp_path / "betas.nii.gz", volumes)
    write_tsv(tmp_path / "trials.tsv", stimulus=[f"s{i}" for i in range(1, 20)])
    write_tsv(tmp_path / "r.tsv", participant=["a/b"], file=["betas.nii.gz"], trials=["trials.tsv"])
    study["regions"] = {"parts": {"atlas": str(write_nifti(tmp_path / "atlas.nii.gz", atlas))}}
    study["analyses"]["net"] |= {"regions": "parts", "epochs": 60, "learning_rate": 0.02}
    run_snakemake(tmp_path, study | {"recordings": "r.tsv"})

    directory = tmp_path / "results" / "s" / "net"
    scores = read_table(directory / "scores.tsv").query("metric == 'rank'")
    assert list(scores.n_stimuli) == [19, 19, 0]
    assert scores.score.min() > 0.8
    names = "_observed", "true"
    observed, predicted = (np.load(directory / "predicted" / "a%2Fb" / f"{n}.npz") for n in names)
    first = observed["region"] == scores.region.iloc[0]
    by_stimulus = read_table(directory / "stimulus_scores.tsv.gz").query("metric == 'r2'")
    r2 = r2_score(observed["images"][:, first].T, predicted["images"][:, first].T)
    assert r2 == pytest.approx(by_stimulus.score[:19].mean(), abs=1e-5)
    image = nib.load(directory / "predicted" / "a%2Fb" / "_observed.nii.gz")
    np.testing.assert_array_equal(image.affine, AFFINE)
    (values,) = np.moveaxis(image.get_fdata(), 3, 0)
    np.testing.assert_allclose(values[*observed["coordinates"].T], observed["images"][3])
    inside = np.isin(atlas, [1, 2])
    assert np.corrcoef(values[inside], volumes[inside, 3])[0, 1] > 0.9
    assert not values[~inside].any()
    assert list(read_json(directory / "figures" / "captions.json"))[2:4] == [
        "slices-a_b-s4",
        "neighbours",
    ]


def simulate_downloads(directory, nouns, participants):
    """Return the Oota study's files by name, with images that are linear in the vectors."""
    rng, words = np.random.default_rng(0), [*nouns, *VERBS, "celeriac"]
    latent_vectors = rng.normal(size=(len(words), 5))
    latent_vectors[-1] = latent_vectors[words.index("celery")] + 0.01
    first, second, third = (latent_vectors @ rng.normal(size=(5, 8)) for _ in range(3))
    word2vec = encode_word2vec(dict(zip(words, first, strict=True)))
    files = {"word2vec-google-news-300.gz": gzip.compress(word2vec)}
    for name, header, values in [
        ("glove.840B.300d", "", second),
        ("crawl-300d-2M.vec", f"{len(words)} 8\n", third),
    ]:
        rows = (f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, values, strict=True))
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr(name, header + "".join(rows))
        files[f"{name}.zip"] = packed.getvalue()
    for participant_number in range(1, participants + 1):
        order = np.concatenate([rng.permutation(len(nouns)) for _ in range(2)])
        volumes = rng.normal(size=(*SHAPE, 5)) @ latent_vectors[order].T
        volumes += rng.normal(size=volumes.shape)
        betas = Betas([nouns[i] for i in order], volumes, rng.random(SHAPE) < 0.8)
        files[f"data-science-P{participant_number}.mat"] = write_mitchell(
            directory / "p.mat", betas
        ).read_bytes()
    write_tsv(
        directory / "verbs.tsv",
        word=nouns,
        **dict(zip(VERBS, latent_vectors[:60].T.tolist(), strict=False)),
    )
    return files


@pytest.mark.slow
def test_oota_study_runs_on_simulated_downloads(tmp_path, monkeypatch):
    sheets = tmp_path / "config" / "studies" / "oota2018"
    init(tmp_path, study="oota2018")
    study = read_config(tmp_path / "study.yaml")
    study["models"]["verbs"]["file"], study["models"]["meta"]["dimensions"] = "verbs.tsv", 5
    smaller = {"slices": [1, 4], "words": ["celery", "bell"], "participants_per_job": 2}
    study["analyses"]["network"] |= smaller | {"epochs": 30}
    study["analyses"]["ridge"] |= {"models": "meta", "permutations": 0, "pairs": 60}
    with serve_files(monkeypatch) as server:
        server.files = simulate_downloads(tmp_path, read_stimuli(sheets / "stimuli.tsv").ids, 2)
        models = study["models"]
        for source in (models[name]["vectors"] for name in ("word2vec", "glove", "fasttext")):
            source["url"] = f"{server.url}/{source['url'].rpartition('/')[2]}"
        rows = (sheets / "recordings.tsv").read_text().splitlines(keepends=True)[:3]
        address = rows[1].split("\t")[1].rpartition("/")[0]
        (sheets / "recordings.tsv").write_text("".join(rows).replace(address, server.url))
        monkeypatch.chdir(tmp_path)
        assert all(d.url.startswith(server.url) for d in build_context(study).downloads.values())
        run_snakemake(tmp_path, study)
        assert sorted(server.requested) == sorted(server.files)

    results = tmp_path / "results" / "oota2018"
    scores = read_table(results / "network" / "scores.tsv").query("metric == 'rank'")
    means = scores.groupby("model").score.mean()
    assert means.drop("random").min() > 0.85 > 0.65 > means["random"]
    assert read_table(results / "ridge" / "scores.tsv").query("metric == '2v2'").score.min() > 0.9
    assert len(read_table(results / "network" / "scheffe.tsv")) == 3 * 15
    neighbours = read_table(results / "network" / "neighbours.tsv").query("word == 'celery'")
    first = neighbours[neighbours["rank"] == "1"].groupby("among").neighbour.agg(list)
    assert first["vocabulary"] == ["celeriac"] * 4
    assert first["features"][0] in VERBS
    assert len(read_table(results / "network" / "verbs.tsv")) == 4 * 2 * 25
    assert (results / "network" / "figures" / "slices-P2-bell.pdf").is_file()
    assert "Oota" in (results / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_glove_exceeds_chance_on_mitchell_recordings(tmp_path, data):
    directory, participant_ids = data / "mitchell2008", ["P1", "P2", "P3"]
    write_tsv(
        tmp_path / "r.tsv",
        participant=participant_ids,
        file=[directory / f"{p}.tsv.gz" for p in participant_ids],
    )
    models = {"glove": {"kind": "table", "file": str(directory / "glove.csv")}}
    study = {
        "name": "m",
        "stimuli": str(directory / "stimuli.tsv"),
        "recordings": "r.tsv",
        "models": models | {"random": {"kind": "random"}},
        "analyses": {"net": {"kind": "mlp", "participants_per_job": 3}},
    }
    run_snakemake(tmp_path, study, "results/m/net/tests.tsv")
    tests = read_table(tmp_path / "results/m/net/tests.tsv").query("metric == 'rank'")
    effects = tests.set_index(["model", "versus"]).effect
    assert effects["glove", "chance"] > 0.05 > abs(effects["random", "chance"])

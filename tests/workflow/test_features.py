"""The rules that download files, read word vectors, train and embed."""

import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest

from tests.features.serving import serve_files
from tests.features.words import (
    VOCABULARY,
    format_vectors,
    generate_vectors,
    write_stimuli,
    write_vectors,
)
from tests.workflow.running import count_jobs_by_rule, run_snakemake

VECTORS = generate_vectors([*VOCABULARY, "did", "hound"])


def load_features(directory, model):
    return np.load(directory / "results" / "s" / "features" / f"{model}.npz")[model]


def count_feature_jobs(directory, study):
    rules = "fetch", "unpack", "vectors", "train", "embed"
    return {
        rule: count for rule, count in count_jobs_by_rule(directory, study).items() if rule in rules
    }


def test_a_vector_file_is_read_once_and_only_affected_models_run_again(tmp_path):
    write_stimuli(tmp_path)
    file = write_vectors(tmp_path / "my vectors.txt", VECTORS)
    models = {kind: {"kind": kind, "vectors": file.name} for kind in ("bow", "gramm")}
    study = {"name": "s", "stimuli": "stimuli.tsv", "models": models}
    assert run_snakemake(tmp_path, study).count("Reading my vectors.txt") == 1
    np.testing.assert_array_equal(load_features(tmp_path, "gramm")[0, :5], VECTORS["dog"])

    models["seq"] = {"kind": "seq", "vectors": file.name}
    assert count_feature_jobs(tmp_path, study) == {"embed": 1}
    models["gramm"]["aliases"] = {"dog": "hound"}
    unaffected_path = tmp_path / "results" / "s" / "features" / "bow.npz"
    modification_time = unaffected_path.stat().st_mtime_ns
    run_snakemake(tmp_path, study)
    np.testing.assert_array_equal(load_features(tmp_path, "gramm")[0, :5], VECTORS["hound"])
    assert unaffected_path.stat().st_mtime_ns == modification_time
    assert count_feature_jobs(tmp_path, study) == {}

    write_vectors(file, {word: -vector for word, vector in VECTORS.items()})
    os.utime(file, (0, 0))
    assert count_feature_jobs(tmp_path, study) == {"vectors": 2, "embed": 3}


@pytest.mark.slow
def test_an_archive_is_downloaded_once_for_all_its_members(tmp_path, monkeypatch):
    archive_bytes = io.BytesIO()
    with zipfile.ZipFile(archive_bytes, "w") as archive:
        archive.write(write_stimuli(tmp_path), "stimuli.tsv")
        archive.writestr("first.txt", format_vectors(VECTORS))
        archive.writestr("second.txt", format_vectors(generate_vectors(seed=1)))
    with serve_files(monkeypatch) as server:
        server.files = {
            "all.zip": archive_bytes.getvalue(),
            "third.txt": format_vectors(VECTORS).encode(),
        }
        url = f"{server.url}/all.zip"
        models = {"a": {"kind": "seq", "vectors": {"url": url, "member": "first.txt"}}}
        study = {"name": "s", "stimuli": {"url": url, "member": "stimuli.tsv"}, "models": models}
        run_snakemake(tmp_path, study)
        np.testing.assert_array_equal(load_features(tmp_path, "a")[0, 5:10], VECTORS["dog"])

        models["b"] = {"kind": "seq", "vectors": {"url": url, "member": "second.txt"}}
        models["c"] = {"kind": "seq", "vectors": {"url": f"{server.url}/third.txt"}}
        assert count_feature_jobs(tmp_path, study) == {
            "fetch": 1,
            "unpack": 1,
            "vectors": 2,
            "embed": 2,
        }
        run_snakemake(tmp_path, study, "--forceall")
        assert server.requested == ["all.zip", "third.txt"]
    records = [json.loads(p.read_text()) for p in tmp_path.glob("resources/*/*.source.json")]
    assert sorted(record["url"] for record in records) == [url, f"{server.url}/third.txt"]
    assert count_feature_jobs(tmp_path, study) == {}


@pytest.mark.slow
def test_validation_precedes_the_download_and_a_truncated_one_is_repeated(tmp_path, monkeypatch):
    with serve_files(monkeypatch) as server:
        server.files, server.truncated = {"v.txt": format_vectors(VECTORS).encode()}, {"v.txt"}
        models = {"a": {"kind": "seq", "vectors": {"url": f"{server.url}/v.txt"}}}
        study = {"name": "s", "stimuli": "stimuli.tsv", "models": models}
        assert "no such file" in run_snakemake(tmp_path, study, ok=False)
        assert server.requested == []
        write_stimuli(tmp_path)
        output = run_snakemake(tmp_path, study, ok=False)
        assert "the download failed" in output
        assert "Traceback" not in output
        server.truncated.clear()
        run_snakemake(tmp_path, study)
    np.testing.assert_array_equal(load_features(tmp_path, "a")[0, 5:10], VECTORS["dog"])


@pytest.mark.slow
def test_trained_weights_survive_new_stimuli_and_load_like_published_ones(tmp_path):
    write_stimuli(tmp_path)
    write_vectors(tmp_path / "v.txt", VECTORS)
    pair = {"sentence1": "The hound ran.", "sentence2": "The dog ran.", "gold_label": "entailment"}
    (tmp_path / "pairs.jsonl").write_text(json.dumps(pair))
    shared = {"kind": "infersent", "vectors": "v.txt", "units": 4}
    training = {"train": "pairs.jsonl", "dev": "pairs.jsonl", "epochs": 1}
    models = {"trained": shared | {"train": training}}
    study = {"name": "s", "stimuli": "stimuli.tsv", "models": models}
    run_snakemake(tmp_path, study)

    write_stimuli(tmp_path, ["The dog ran.", "The child ran."])
    shutil.copy(tmp_path / "results" / "s" / "features" / "trained" / "trained.pt", tmp_path)
    models["loaded"] = shared | {"weights": "trained.pt"}
    assert count_feature_jobs(tmp_path, study) == {"vectors": 1, "embed": 2}
    run_snakemake(tmp_path, study)
    np.testing.assert_array_equal(
        load_features(tmp_path, "loaded"), load_features(tmp_path, "trained")
    )
    training["epochs"] = 2
    assert count_feature_jobs(tmp_path, study) == {"train": 1, "embed": 1}

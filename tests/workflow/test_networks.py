"""Transformers, ELMo and the similarity analysis, run as a user runs them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lexicortex.tables import read_table
from tests.features.networks import TEXTS, save_network
from tests.workflow.running import count_jobs_by_rule, run_snakemake

# allennlp's public class, new for each sentence, with its mix set to one layer at a time.
ALLENNLP = """
import json, sys
from allennlp.modules.elmo import Elmo, batch_to_ids
def layer(tokens, number):
    mix = [0.0 if i == number else -1e4 for i in range(3)]
    elmo = Elmo(sys.argv[1], sys.argv[2], 1, scalar_mix_parameters=mix).eval()
    return elmo(batch_to_ids([tokens]))["elmo_representations"][0][0].tolist()
print(json.dumps([[layer(tokens, i) for i in range(3)] for tokens in json.loads(sys.argv[3])]))
"""


def create_study(directory, texts, **sections):
    rows = "".join(f"s{i}\t{text}\n" for i, text in enumerate(texts))
    (directory / "stimuli.tsv").write_text(f"stimulus\ttext\n{rows}", encoding="utf-8")
    return {"name": "x", "stimuli": "stimuli.tsv", **sections}


def test_only_elmo_asks_for_conda(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in filter(shutil.which, ["bash", "which"]):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    env_without_conda = {**os.environ, "PATH": str(tmp_path / "bin")}
    study = create_study(tmp_path, TEXTS, models={"bert": {"kind": "transformer", "model": "a/b"}})
    assert count_jobs_by_rule(tmp_path, study, env_without_conda)["embed"] == 1
    study["models"]["old"] = {"kind": "elmo", "options": "o.json", "weights": "w.hdf5"}
    output = run_snakemake(tmp_path, study, env=env_without_conda, ok=False)
    assert "ELMo ('old') runs in a conda environment" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_similarity_of_a_local_transformer(tmp_path):
    save_network(tmp_path / "my model", "bert")
    net = {"kind": "transformer", "model": "my model"}
    models = {"net": net, "blank": {**net, "untrained": True, "layers": 1}}
    analysis = {"kind": "similarity", "models": ["net.L3", "blank"]}
    study = create_study(tmp_path, TEXTS, models=models, analyses={"rsa": analysis})
    assert "There is no layer 'net.L3'" in run_snakemake(tmp_path, study, ok=False)
    assert not (tmp_path / "results/x/features").exists()

    del analysis["models"]
    run_snakemake(tmp_path, study)
    tests = read_table(tmp_path / "results/x/rsa/tests.tsv")
    assert list(tests["versus"][:3]) == ["net.L1", "net.L2", "blank.L1"]
    assert tests["p"].between(0, 1).all()
    assert "untrained" in (tmp_path / "results/x/report.html").read_text(encoding="utf-8").lower()

    analysis["permutations"] = 50
    jobs = count_jobs_by_rule(tmp_path, study)
    assert (jobs["similarity"], jobs.get("embed")) == (1, None)
    save_network(tmp_path / "my model", "bert", seed=1)
    assert count_jobs_by_rule(tmp_path, study)["embed"] == 2


@pytest.mark.slow
def test_elmo_equals_allennlp_alone_in_a_batch_and_reversed(tmp_path, data, conda_prefix):
    env = os.environ | {"SNAKEMAKE_CONDA_PREFIX": conda_prefix}
    files = [str(shutil.copyfile(f, tmp_path / f"a {f.name}")) for f in data.glob("elmo-tiny/*")]
    weights, options = sorted(files)
    models = {"elmo": {"kind": "elmo", "options": options, "weights": weights}}
    target = "results/x/features/elmo.npz"
    texts = ["The dog ran.", "A café opened in the old {x} park.", "Dogs.", "The cat sat."]

    def compute_features(batch):
        output = run_snakemake(
            tmp_path, create_study(tmp_path, batch, models=models), target, env=env
        )
        with np.load(tmp_path / target) as archive:
            return np.stack([archive[f"elmo.L{n}"] for n in (1, 2, 3)], axis=1), output

    batched, output = compute_features(texts)
    np.testing.assert_allclose(compute_features(texts[::-1])[0][::-1], batched, atol=1e-5)
    np.testing.assert_allclose(compute_features(texts[:1])[0], batched[:1], atol=1e-5)

    prefix = tmp_path / re.search("Activating conda environment: (.*)", output)[1]
    sentences = [re.findall(r"\w+|\S", text) for text in texts]
    command = [prefix / "bin/python", "-I", "-c", ALLENNLP, options, weights, json.dumps(sentences)]
    states = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for actual, expected, sentence in zip(batched, states, sentences, strict=True):
        is_word = [token.isalpha() for token in sentence]
        np.testing.assert_allclose(actual, np.array(expected)[:, is_word].mean(axis=1), atol=1e-5)

    study = {"name": "x", "stimuli": "stimuli.tsv", "models": models}
    assert "elmo" not in count_jobs_by_rule(tmp_path, study, env)
    with Path(weights).open("ab") as file:
        file.write(b"\0")
    assert count_jobs_by_rule(tmp_path, study, env)["elmo"] == 1

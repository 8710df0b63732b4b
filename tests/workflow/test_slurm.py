"""The SLURM profile, on a real one-node cluster in a private network namespace."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.workflow.running import CHECKOUT, run_snakemake
from tests.workflow.studies import write_study

CLUSTER = CHECKOUT.parent / "shared" / "tools" / "one-node-slurm"
TABLES = [f"results/s/enc/{name}" for name in ("scores.tsv", "tests.tsv", "stimulus_scores.tsv.gz")]
PROFILE = ["--profile", str(CHECKOUT / "workflow" / "profiles" / "slurm")]


def test_only_cuda_studies_ask_for_gpus_and_only_for_the_engine(tmp_path):
    study, *_ = write_study(tmp_path)

    def get_gpu_rules(device):
        jobs = run_snakemake(tmp_path, study | {"device": device}, "--dry-run").split("\nrule ")[1:]
        return {job.split(":")[0] for job in jobs if "gpu=1" in job}

    assert get_gpu_rules("cuda") == {"operators", "crossval", "permute"}
    assert get_gpu_rules("auto") == set()


@pytest.mark.slow
@pytest.mark.skipif(
    not (CLUSTER.is_file() and shutil.which("slurmctld") and os.geteuid() == 0),
    reason="needs root, SLURM's daemons and ../shared/tools/one-node-slurm",
)
def test_a_submitted_study_gives_the_tables_of_a_local_run(tmp_path_factory):
    local, submitted = (tmp_path_factory.mktemp(name) for name in ("local", "submitted"))
    run_snakemake(local, write_study(local, permutations=20)[0], *TABLES)
    study, *_ = write_study(submitted, permutations=20, shuffles_per_job=10)
    (submitted / "study.yaml").write_text(yaml.safe_dump(study))
    # munge requires every directory above its socket to be world-accessible.
    state = subprocess.check_output(["mktemp", "-d", "/tmp/slurm.XXXXXX"], text=True).strip()
    command = ["unshare", "--net", "--uts", "--mount", "bash", CLUSTER, state]
    command += ["timeout", "-k", "10", "400", sys.executable, "-m", "snakemake", *TABLES, *PROFILE]
    command += ["--slurm-status-command", "squeue", "--slurm-no-account", "--retries", "0"]
    command += ["--slurm-init-seconds-before-status-checks", "2"]
    command += ["--seconds-between-status-checks", "2"]
    command += ["--snakefile", CHECKOUT / "Snakefile", "--configfile", "study.yaml"]
    try:
        process = subprocess.run(command, cwd=submitted, capture_output=True, text=True)
    finally:
        shutil.rmtree(state)
    output = process.stdout + process.stderr
    assert process.returncode == 0, output
    assert output.count("has been submitted with SLURM jobid") == 11
    for table in TABLES:
        assert (submitted / table).read_bytes() == (local / table).read_bytes()

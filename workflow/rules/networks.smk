# Runs ELMo, whose library needs a conda environment of its own.

import shutil

from snakemake.settings.types import DeploymentMethod

from lexicortex.errors import format_list

ELMO_MODEL_NAMES = [name for name, model in study.models.items() if model.kind == "elmo"]

if ELMO_MODEL_NAMES:
    if not shutil.which("conda"):
        sys.exit(
            f"Error: ELMo ({format_list(ELMO_MODEL_NAMES)}) runs in a conda environment of its "
            "own, but there is no 'conda' on the PATH. Install Miniforge "
            "(https://conda-forge.org/download/), or remove the model from the study. "
            "No other model needs conda."
        )
    # Equivalent to `--sdm conda`, which studies without ELMo must not require.
    workflow.deployment_settings.imply_deployment_method(DeploymentMethod.CONDA)


def get_elmo_settings(wildcards):
    return study.models[wildcards.model]


rule elmo_tokens:
    """Write the tokens and the paths of the weights that the rule `elmo` reads."""
    input:
        stimuli="<work>/stimuli.json",
        downloaded=find_generated_files(get_elmo_settings),
    output:
        request="<work>/elmo/{model}.json",
    log:
        "<results>/logs/elmo_tokens/{model}.log",
    params:
        settings=get_elmo_settings,
        code_hash=hash_script("features/elmo_tokens.py"),
    script:
        "../scripts/features/elmo_tokens.py"


rule elmo:
    """Compute ELMo's layers for each token. New weights re-run `elmo_tokens`, and so this rule."""
    input:
        request="<work>/elmo/{model}.json",
        script=workflow.source_path("../scripts/features/elmo.py"),
    output:
        states="<work>/elmo/{model}.npy",
    log:
        "<results>/logs/elmo/{model}.log",
    conda:
        "../../envs/elmo.yaml"
    threads: CORE_COUNT or 4
    resources:
        mem_mb=4000,
        runtime=120,
    shell:
        # An active virtual environment can hide conda's `python`.
        '"$CONDA_PREFIX/bin/python" -I {input.script:q} {input.request:q} {output:q} > {log:q} 2>&1'

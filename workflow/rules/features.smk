# Computes each model's features, after reading, fitting or training what the model needs.

from lexicortex.features.resources import (
    estimate_embed,
    estimate_meta,
    estimate_train,
    estimate_vectors,
)
from lexicortex.study.infersent import PUBLISHED_HIDDEN_SIZE
from lexicortex.study.model_files import (
    build_model_params,
    build_stimulus_model_params,
    find_vector_model,
    get_alias_targets,
)


def get_model_params(model, unused_setting):
    """Return the `ModelParams` of the model named `model`, with `unused_setting` at its default.

    Its `module_names` belong in the code hash, and its generated files among the inputs. A script
    runs it with `Context.from_params(params)` and the module `params.settings.module`.
    """
    return build_model_params(context, model, unused_setting)


def get_stimulus_model_params(wildcards):
    return build_stimulus_model_params(context, wildcards.model)


def get_model_setting(name):
    """Return a params function that gives the setting `name` of the job's model."""
    return lambda wildcards: getattr(study.models[wildcards.model], name)


def get_vectors_source(wildcards):
    return find_vector_model(context, wildcards.key).vectors


rule vectors:
    """Read a file of word vectors, and keep the words of the stimuli."""
    input:
        stimuli="<work>/stimuli.json",
        simulated_or_downloaded=find_generated_files(get_vectors_source),
    output:
        vectors="<work>/vectors/{key}.npz",
    log:
        "<results>/logs/vectors/{key}.log",
    resources:
        **request_resources(estimate_vectors),
    params:
        source=get_vectors_source,
        aliases=lambda wildcards: get_alias_targets(find_vector_model(context, wildcards.key)),
        code_hash=hash_script("features/vectors.py"),
    script:
        "../scripts/features/vectors.py"


rule meta:
    """Fit a meta-embedding of the whole shared vocabulary, so that new stimuli need no refit."""
    input:
        simulated_or_downloaded=find_generated_files(get_model_setting("vectors")),
    output:
        vectors="<work>/meta/{model}.npz",
    log:
        "<results>/logs/meta/{model}.log",
    resources:
        **request_resources(estimate_meta),
    params:
        sources=get_model_setting("vectors"),
        dimensions=get_model_setting("dimensions"),
        code_hash=hash_script("features/meta.py"),
    script:
        "../scripts/features/meta.py"


rule train:
    """Train an InferSent encoder. It reads its own word vectors, so new stimuli do not re-run it."""
    input:
        simulated_or_downloaded=find_generated_files(
            get_model_setting("train"), get_model_setting("vectors")
        ),
    output:
        weights="<results>/features/trained/{model}.pt",
        history="<results>/features/trained/{model}.json",
    log:
        "<results>/logs/train/{model}.log",
    threads: request_threads(estimate_train)
    resources:
        **request_resources(estimate_train),
    params:
        training=get_model_setting("train"),
        source=get_model_setting("vectors"),
        version=get_model_setting("version"),
        hidden_size=lambda wildcards: study.models[wildcards.model].units or PUBLISHED_HIDDEN_SIZE,
        seed=study.seed,
        device=study.device,
        code_hash=hash_script("features/train.py"),
    script:
        "../scripts/features/train.py"


rule embed:
    """Compute one model's features for the stimuli."""
    input:
        stimuli="<work>/stimuli.json",
        model_files=find_generated_files(get_stimulus_model_params),
    output:
        features="<results>/features/{model}.npz",
        metadata="<results>/features/{model}.json",
    log:
        "<results>/logs/embed/{model}.log",
    threads: request_threads(estimate_embed)
    resources:
        **request_resources(estimate_embed),
    params:
        model_params=get_stimulus_model_params,
        code_hash=hash_script(
            "features/embed.py",
            lambda wildcards: get_stimulus_model_params(wildcards).module_names,
        ),
    script:
        "../scripts/features/embed.py"

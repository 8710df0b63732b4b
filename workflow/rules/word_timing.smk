# The wildcard `participant` is a subject: a participant in one condition, such as `P01@7T`.

from lexicortex.analyses.word_timing.resources import (
    estimate_word_decode,
    estimate_word_figures,
    estimate_word_fit,
    estimate_word_tables,
)
from lexicortex.analyses.word_timing.subjects import get_subject_runs, group_runs_by_subject

WORD_TIMING_TABLES = [
    *("scores.tsv", "tests.tsv", "stimulus_scores.tsv.gz", "splits.tsv", "words.tsv"),
    *("best_static.tsv", "best_dynamic.tsv", "conditions.tsv", "confusions.tsv.gz"),
    "penalties.tsv",
]


@register_targets("word-timing")
@exit_on_input_error
def get_word_timing_targets(analysis):
    keys = group_runs_by_subject(context, analysis)
    maps = [f"maps/{kind}/{key}" for key in keys for kind in ("sessions", "means")]
    names = *WORD_TIMING_TABLES, "figures", *maps
    return [layout.get_result_path(analysis, name) for name in names]


@exit_on_input_error
def get_word_timing_runs(wildcards):
    return get_subject_runs(context, wildcards.analysis, wildcards.participant)


def get_word_timing_map_template(wildcards):
    """Return the subject's first run, whose file format the maps take."""
    return get_word_timing_runs(wildcards)[0].file


@exit_on_input_error
def get_word_timing_decoded_paths(wildcards):
    keys = group_runs_by_subject(context, wildcards.analysis)
    return [layout.get_work_path(wildcards.analysis, f"decoded/{key}.h5") for key in keys]


rule word_fit:
    """Fit the static and the dynamic word model to each session of a subject."""
    input:
        run_files=find_generated_files(get_word_timing_runs),
    output:
        fits="<work>/analyses/{analysis}/fits/{participant}.h5",
        maps=directory("<results>/{analysis}/maps/sessions/{participant}"),
    log:
        "<results>/logs/word_fit/{analysis}/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("word-timing"),
    resources:
        **request_resources(estimate_word_fit),
    params:
        runs=get_word_timing_runs,
        downsample=get_setting("downsample"),
        penalty=get_setting("penalty"),
        common_response=get_setting("common_response"),
        onsets=get_setting("onsets"),
        t_maps=get_setting("t_maps"),
        code_hash=hash_script("word_timing/word_fit.py"),
    script:
        "../scripts/word_timing/word_fit.py"


rule word_decode:
    """Classify a subject's words, and compare the models' fits, in every split of the sessions."""
    input:
        fits="<work>/analyses/{analysis}/fits/{participant}.h5",
        generated_template=find_generated_files(get_word_timing_map_template),
    output:
        decoded="<work>/analyses/{analysis}/decoded/{participant}.h5",
        maps=directory("<results>/{analysis}/maps/means/{participant}"),
    log:
        "<results>/logs/word_decode/{analysis}/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("word-timing"),
    resources:
        **request_resources(estimate_word_decode),
    params:
        map_template=get_word_timing_map_template,
        train_sessions=get_setting("train_sessions"),
        voxels=get_setting("voxels"),
        min_ratio=get_setting("min_ratio"),
        min_cluster=get_setting("min_cluster"),
        code_hash=hash_script("word_timing/word_decode.py"),
    script:
        "../scripts/word_timing/word_decode.py"


rule word_tables:
    """Summarize and test all subjects' scores and confusions."""
    input:
        decoded=get_word_timing_decoded_paths,
        semantics_file=find_generated_files(get_setting("semantics")),
    output:
        tables=["<results>/{analysis}/" + name for name in WORD_TIMING_TABLES],
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/word_tables/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("word-timing"),
    resources:
        **request_resources(estimate_word_tables),
    params:
        semantics=get_setting("semantics"),
        ratio_chance=get_setting("ratio_chance"),
        group_test=get_setting("group_test"),
        confusion_test=get_setting("confusion_test"),
        frequent_words=get_setting("frequent_words"),
        permutation_count=get_setting("permutations"),
        seed=lambda wildcards: study.seed if study.analyses[wildcards.analysis].permutations else 0,
        code_hash=hash_script("word_timing/word_tables.py"),
    script:
        "../scripts/word_timing/word_tables.py"


rule word_figures:
    """Draw the scores, difference maps, words and confusions."""
    input:
        decoded=get_word_timing_decoded_paths,
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        words="<results>/{analysis}/words.tsv",
        conditions="<results>/{analysis}/conditions.tsv",
        confusions="<results>/{analysis}/confusions.tsv.gz",
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/word_figures/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("word-timing"),
    resources:
        **request_resources(estimate_word_figures),
    params:
        code_hash=hash_script("word_timing/word_figures.py"),
    script:
        "../scripts/word_timing/word_figures.py"

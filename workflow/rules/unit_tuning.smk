from lexicortex.analyses.unit_tuning.resources import estimate_unit_decode, estimate_unit_read
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.plotting.stamp import format_stamp

UNIT_PERMUTATIONS_PER_JOB = 100


@register_targets("unit-tuning")
def get_unit_tuning_targets(analysis):
    tables = "units tuning tests classes confusion order scores areas folds".split()
    names = [*(f"{table}.tsv" for table in tables), "stimulus_scores.tsv.gz", "figures"]
    return [layout.get_result_path(analysis, name) for name in names]


def get_unit_source(wildcards):
    return study.analyses[wildcards.analysis].get_source()


def get_unit_contrast(wildcards):
    settings = study.analyses[wildcards.analysis]
    return dict(
        baseline=settings.baseline, response=settings.response, test=settings.responsive_test
    )


def list_unit_permutation_blocks(wildcards):
    """Return the (start, stop) of each job's permutation indices."""
    count, size = study.analyses[wildcards.analysis].permutations, UNIT_PERMUTATIONS_PER_JOB
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def get_unit_permutation_paths(wildcards):
    blocks = range(len(list_unit_permutation_blocks(wildcards)))
    return [layout.get_work_path(wildcards.analysis, f"shuffles/{block}.json") for block in blocks]


def get_unit_figure_stamp(wildcards):
    sheet = study.analyses[wildcards.analysis].spikes
    return format_stamp(bool(sheet and layout.simulated in sheet.parents), {})


rule unit_read:
    """Read and validate the spikes and trials, and save them in a form that loads quickly."""
    input:
        simulated_or_downloaded=find_generated_files(get_unit_source),
    output:
        spikes="<work>/analyses/{analysis}/spikes.h5",
    log:
        "<results>/logs/unit_read/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("unit-tuning"),
    resources:
        **request_resources(estimate_unit_read),
    params:
        source=get_unit_source,
        code_hash=hash_script("unit_tuning/unit_read.py"),
    script:
        "../scripts/unit_tuning/unit_read.py"


rule unit_decode:
    """Decode the conditions from all units, and from each area's units."""
    input:
        spikes="<work>/analyses/{analysis}/spikes.h5",
    output:
        decoding="<work>/analyses/{analysis}/decoding.json",
    log:
        "<results>/logs/unit_decode/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("unit-tuning"),
    resources:
        **request_resources(estimate_unit_decode),
    params:
        contrast=get_unit_contrast,
        bins=get_setting("bins"),
        fold_count=get_setting("folds"),
        dropout_count=get_setting("drops"),
        dropout_fraction=get_setting("dropped"),
        seed=study.seed,
        code_hash=hash_script("unit_tuning/unit_decode.py"),
    script:
        "../scripts/unit_tuning/unit_decode.py"


rule unit_permute:
    """Refit every region's decoder under one block of permutations."""
    input:
        spikes="<work>/analyses/{analysis}/spikes.h5",
    output:
        null_statistics="<work>/analyses/{analysis}/shuffles/{block}.json",
    log:
        "<results>/logs/unit_permute/{analysis}/{block}.log",
    wildcard_constraints:
        analysis=match_analyses("unit-tuning"),
        block=r"\d+",
    resources:
        **request_resources(estimate_unit_decode),
    params:
        contrast=get_unit_contrast,
        bins=get_setting("bins"),
        fold_count=get_setting("folds"),
        index_range=lambda wildcards: list_unit_permutation_blocks(wildcards)[int(wildcards.block)],
        seed=study.seed,
        code_hash=hash_script("unit_tuning/unit_permute.py"),
    script:
        "../scripts/unit_tuning/unit_permute.py"


rule unit_tables:
    """Classify the units, test the decoder, and write the result tables."""
    input:
        spikes="<work>/analyses/{analysis}/spikes.h5",
        decoding="<work>/analyses/{analysis}/decoding.json",
        null_statistics=get_unit_permutation_paths,
    output:
        units="<results>/{analysis}/units.tsv",
        tuning="<results>/{analysis}/tuning.tsv",
        areas="<results>/{analysis}/areas.tsv",
        scores="<results>/{analysis}/scores.tsv",
        stimulus_scores="<results>/{analysis}/stimulus_scores.tsv.gz",
        folds="<results>/{analysis}/folds.tsv",
        classes="<results>/{analysis}/classes.tsv",
        confusion="<results>/{analysis}/confusion.tsv",
        order="<results>/{analysis}/order.tsv",
        tests="<results>/{analysis}/tests.tsv",
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/unit_tables/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("unit-tuning"),
    resources:
        **request_resources(),
    params:
        method=lambda wildcards: study.analyses[wildcards.analysis].extract_section(UnitMethod),
        code_hash=hash_script("unit_tuning/unit_tables.py"),
    script:
        "../scripts/unit_tuning/unit_tables.py"


rule unit_figures:
    """Draw the tuned units, and the decoder's accuracy and confusion matrices."""
    input:
        spikes="<work>/analyses/{analysis}/spikes.h5",
        units="<results>/{analysis}/units.tsv",
        tuning="<results>/{analysis}/tuning.tsv",
        classes="<results>/{analysis}/classes.tsv",
        confusion="<results>/{analysis}/confusion.tsv",
        order="<results>/{analysis}/order.tsv",
        tests="<results>/{analysis}/tests.tsv",
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/unit_figures/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("unit-tuning"),
    resources:
        **request_resources(),
    params:
        dropout_fraction=get_setting("dropped"),
        stamp=get_unit_figure_stamp,
        code_hash=hash_script("unit_tuning/unit_figures.py"),
    script:
        "../scripts/unit_tuning/unit_figures.py"

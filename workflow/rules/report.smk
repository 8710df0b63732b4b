from lexicortex.execution.resources import READ_RATE, sum_file_sizes
from lexicortex.execution.resources import Resources as JobResources  # Snakemake has its own
from lexicortex.io.files import read_json
from lexicortex.study.input_files import list_input_files


def get_analysis_results(wildcards):
    """Return the files and directories of each analysis, by its name."""
    results = {}
    for name, analysis in study.analyses.items():
        shared_paths = [
            layout.get_result_path(name, "tests.tsv"),
            layout.get_result_path(name, "figures"),
            layout.get_notes_path(name),
        ]
        results[name] = list(dict.fromkeys([*TARGET_FUNCTIONS[analysis.kind](name), *shared_paths]))
    return results


def get_reported_features(wildcards):
    return [layout.get_features_path(name) for name in study.stimulus_models if study.has_stimuli]


def flag_for_snakemake_report(path):
    """Mark an analysis's figures and tables for `snakemake --report`, whichever rule makes them."""
    analysis = path.parent.name
    if path.parent.parent != layout.root or analysis not in study.analyses:
        return str(path)
    if path.name == "figures":

        def get_labels(wildcards):
            default = "Saved or edited by the user. It may show earlier results."
            caption = read_json(path / "captions.json").get(wildcards.figure, default)
            # Snakemake would read a caption's braces as wildcards.
            caption = caption.translate(str.maketrans("{}", "()"))
            return {"figure": wildcards.figure, "caption": caption}

        return report(str(path), None, analysis, "Figures", get_labels, patterns=["{figure}.png"])
    if path.suffix == ".tsv":
        return report(str(path), None, analysis, "Tables", {"table": path.name})
    return str(path)


def estimate_report(context, job):
    table_bytes = sum_file_sizes(path for path in job.inputs["results"] if path.suffix == ".tsv")
    return JobResources(20 * table_bytes, sum_file_sizes(context.downloads) / READ_RATE)


rule report:
    """Assemble every result of the study in one HTML page."""
    input:
        results=lambda wildcards: [
            flag_for_snakemake_report(path) for path in find_paths(get_analysis_results(wildcards))
        ],
        features=get_reported_features,
    output:
        page=report("<results>/report.html", category="Report"),
    log:
        "<results>/logs/report.log",
    resources:
        **request_resources(estimate_report),
    params:
        config=lambda wildcards: context.config,
        analysis_results=get_analysis_results,
        user_files=exit_on_input_error(lambda wildcards: list_input_files(context)),
        download_urls=lambda wildcards: {str(p): d.url for p, d in context.downloads.items()},
        code_hash=hash_script(
            "study/report.py",
            lambda wildcards: [f"{a.get_package()}.methods" for a in study.analyses.values()],
        ),
    script:
        "../scripts/study/report.py"

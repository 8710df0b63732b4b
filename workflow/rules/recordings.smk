# Converts each participant's recordings to the store that the analyses of betas read.

from lexicortex.recordings.resources import estimate_beta_fitting, estimate_store


def get_recording_rows(wildcards):
    return context.recordings[context.participants[wildcards.participant]]


def get_recording_runs(wildcards):
    return context.get_runs(study.first_level.runs)[context.participants[wildcards.participant]]


if study.first_level:

    rule store:
        """Fit a beta to each presentation in one participant's runs, and store the betas."""
        input:
            simulated_or_downloaded=find_generated_files(get_recording_runs),
        output:
            store="<work>/store/{participant}.h5",
        log:
            "<results>/logs/store/{participant}.log",
        resources:
            **request_resources(estimate_beta_fitting),
        params:
            runs=get_recording_runs,
            hrf=study.first_level.hrf,
            drift=study.first_level.drift,
            equalise=study.first_level.equalise,
            code_hash=hash_script("recordings/store_fitted_betas.py"),
        script:
            "../scripts/recordings/store_fitted_betas.py"

else:

    rule store:
        """Mask one participant's ready-made betas, and store them."""
        input:
            simulated_or_downloaded=find_generated_files(get_recording_rows),
        output:
            store="<work>/store/{participant}.h5",
        log:
            "<results>/logs/store/{participant}.log",
        resources:
            **request_resources(estimate_store),
        params:
            rows=get_recording_rows,
            code_hash=hash_script("recordings/store.py"),
        script:
            "../scripts/recordings/store.py"

from lexicortex.simulate.resources import estimate_simulate_runs
from lexicortex.simulate.rule_parameters import apply_default_atlas, get_session_noise
from lexicortex.validation.simulation import check_simulation

exit_on_input_error(check_simulation)(context)


def get_simulated_signal(wildcards):
    return apply_default_atlas(study.simulate.signal, layout.simulated)


def get_simulated_run_signal(wildcards):
    return apply_default_atlas(study.simulate.runs.signal, layout.simulated)


def get_simulated_feature_paths(effects):
    """Return the features file of each model in `effects`, once."""
    paths = (layout.get_features_path(effect.model) for effect in effects if effect.model)
    return list(dict.fromkeys(paths))


def get_simulated_repeat_count(wildcards):
    return study.simulate.get_repeat_count(list(context.recordings).index(wildcards.participant))


def get_simulated_runs(wildcards):
    """Return the rows of the simulated runs sheet: the job's participant's, or else all."""
    runs = context.get_runs(layout.simulated / "runs.tsv")
    if "participant" in wildcards.keys():
        return runs[wildcards.participant]
    return [run for participant_runs in runs.values() for run in participant_runs]


def get_simulated_run_files(wildcards):
    """Return file names as strings, since a `Path` in params would be tracked as an input."""
    return [(run.session, run.file.name, run.events.name) for run in get_simulated_runs(wildcards)]


def get_simulated_noise(wildcards):
    return get_session_noise(study.simulate.runs, get_simulated_runs(wildcards))


def get_simulated_design(wildcards):
    """Omit the settings that concern other participants, so that adding one reruns nothing."""
    return study.simulate.runs.model_dump(exclude={"participants", "conditions"})


if context.stimuli == layout.simulated / "stimuli.tsv":

    rule simulate_stimuli:
        """Write sentences with their grammatical roles."""
        output:
            stimuli="<results>/simulated/stimuli.tsv",
        log:
            "<results>/logs/simulate/stimuli.log",
        params:
            sentence_count=study.simulate.sentences,
            seed=study.seed,
            code_hash=hash_script("simulate/simulate_stimuli.py"),
        script:
            "../scripts/simulate/simulate_stimuli.py"


rule simulate_vectors:
    """Write a vector for each word of the stimuli."""
    input:
        stimuli="<work>/stimuli.json",
    output:
        vectors="<results>/simulated/vectors.txt",
    log:
        "<results>/logs/simulate/vectors.log",
    params:
        dimensions=study.simulate.dimensions,
        seed=study.seed,
        code_hash=hash_script("simulate/simulate_vectors.py"),
    script:
        "../scripts/simulate/simulate_vectors.py"


rule simulate_table:
    """Write a feature table."""
    input:
        stimuli="<work>/stimuli.json",
    output:
        features="<results>/simulated/features-{table}.tsv",
    log:
        "<results>/logs/simulate/features-{table}.log",
    wildcard_constraints:
        table=match_any(study.simulate.tables),
    params:
        feature_count=lambda wildcards: study.simulate.tables[wildcards.table],
        seed=study.seed,
        code_hash=hash_script("simulate/simulate_table.py"),
    script:
        "../scripts/simulate/simulate_table.py"


rule simulate_brain:
    """Write the mask, and two atlases with their label sheets."""
    output:
        mask="<results>/simulated/mask.nii.gz",
        atlas="<results>/simulated/atlas.nii.gz",
        atlas_labels="<results>/simulated/atlas.tsv",
        anatomy="<results>/simulated/anatomy.nii.gz",
        anatomy_labels="<results>/simulated/anatomy.tsv",
    log:
        "<results>/logs/simulate/brain.log",
    params:
        voxel_size=study.simulate.voxel_size,
        voxel_count=study.simulate.voxels,
        code_hash=hash_script("simulate/simulate_brain.py"),
    script:
        "../scripts/simulate/simulate_brain.py"


rule simulate_truth:
    """Write the voxels of each effect in the betas."""
    input:
        mask="<results>/simulated/mask.nii.gz",
        atlases=find_generated_files(get_simulated_signal),
    output:
        truth="<results>/simulated/truth.tsv",
        effect_masks="<work>/planted.npy",
    log:
        "<results>/logs/simulate/truth.log",
    params:
        signal=get_simulated_signal,
        code_hash=hash_script("simulate/simulate_truth.py"),
    script:
        "../scripts/simulate/simulate_truth.py"


rule simulate:
    """Write one participant's betas and trials."""
    input:
        stimuli="<work>/stimuli.json",
        mask="<results>/simulated/mask.nii.gz",
        effect_masks="<work>/planted.npy",
        features=get_simulated_feature_paths(study.simulate.signal),
    output:
        betas="<results>/simulated/{participant}_betas.nii",
        trials="<results>/simulated/{participant}_trials.tsv",
    log:
        "<results>/logs/simulate/{participant}.log",
    wildcard_constraints:
        participant=match_any(context.recordings),
    params:
        repeat_count=get_simulated_repeat_count,
        signal=lambda wildcards: [(item.model, item.strength) for item in study.simulate.signal],
        fwhm=study.simulate.fwhm,
        seed=study.seed,
        code_hash=hash_script("simulate/simulate.py"),
    script:
        "../scripts/simulate/simulate.py"


rule simulate_recordings:
    """Write the sheet that lists the simulated betas."""
    input:
        files=find_generated_files(lambda wildcards: context.recordings),
    output:
        sheet="<results>/simulated/recordings.tsv",
    log:
        "<results>/logs/simulate/recordings.log",
    params:
        recordings=lambda wildcards: context.recordings,
        code_hash=hash_script("simulate/simulate_recordings.py"),
    script:
        "../scripts/simulate/simulate_recordings.py"


if study.simulate.runs:

    rule simulate_runs:
        """Write one participant's BOLD runs and their events."""
        input:
            stimuli="<work>/stimuli.json",
            mask="<results>/simulated/mask.nii.gz",
            effect_masks="<work>/planted-runs.npy",
            features=get_simulated_feature_paths(study.simulate.runs.signal),
            atlases=find_generated_files(get_simulated_design),
        output:
            runs=directory("<results>/simulated/runs/{participant}"),
        log:
            "<results>/logs/simulate/runs/{participant}.log",
        resources:
            **request_resources(estimate_simulate_runs),
        params:
            run_files=get_simulated_run_files,
            session_noise=get_simulated_noise,
            design=get_simulated_design,
            fwhm=study.simulate.fwhm,
            seed=study.seed,
            code_hash=hash_script("simulate/simulate_runs.py"),
        script:
            "../scripts/simulate/simulate_runs.py"

    rule simulate_runs_truth:
        """Write the voxels of each response in the runs."""
        input:
            mask="<results>/simulated/mask.nii.gz",
            atlases=find_generated_files(get_simulated_run_signal),
        output:
            truth="<results>/simulated/runs-truth.tsv",
            effect_masks="<work>/planted-runs.npy",
        log:
            "<results>/logs/simulate/runs-truth.log",
        params:
            signal=get_simulated_run_signal,
            code_hash=hash_script("simulate/simulate_truth.py"),
        script:
            "../scripts/simulate/simulate_truth.py"

    rule simulate_runs_sheet:
        """Write the sheet that lists the simulated runs."""
        input:
            files=find_generated_files(get_simulated_runs),
        output:
            sheet="<results>/simulated/runs.tsv",
        log:
            "<results>/logs/simulate/runs-sheet.log",
        params:
            runs=get_simulated_runs,
            code_hash=hash_script("simulate/simulate_runs_sheet.py"),
        script:
            "../scripts/simulate/simulate_runs_sheet.py"


if study.simulate.spikes:

    rule simulate_spikes:
        """Write spikes, their trials, and each unit's true tuning."""
        output:
            spikes="<results>/simulated/spikes.tsv",
            trials="<results>/simulated/spike-trials.tsv",
            truth="<results>/simulated/spike-truth.tsv",
        log:
            "<results>/logs/simulate/spikes.log",
        params:
            settings=study.simulate.spikes,
            seed=study.seed,
            code_hash=hash_script("simulate/simulate_spikes.py"),
        script:
            "../scripts/simulate/simulate_spikes.py"

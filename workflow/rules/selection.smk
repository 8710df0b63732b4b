# Voxel selection, for every analysis that scores regions in the folds of a `Split`.

from lexicortex.cross_validation.resources import estimate_select


def get_selection_region_sets(wildcards):
    return context.get_regions(wildcards.analysis, context.participants[wildcards.participant])


rule select:
    """Select one participant's voxels in each region and fold."""
    input:
        stimuli="<work>/stimuli.json",
        store="<work>/store/{participant}.h5",
        region_files=find_generated_files(get_selection_region_sets),
    output:
        selection="<work>/analyses/{analysis}/select/{participant}.h5",
    log:
        "<results>/logs/{analysis}/select/{participant}.log",
    resources:
        **request_resources(estimate_select),
    params:
        participant_id=lambda wildcards: context.participants[wildcards.participant],
        split=get_split,
        seed=get_split_seed,
        allow_missing=lambda wildcards: study.analyses[wildcards.analysis].missing == "allow",
        region_sets=get_selection_region_sets,
        voxel_limit=lambda wildcards: study.analyses[wildcards.analysis].get_voxel_limit(),
        code_hash=hash_script("selection/select_voxels.py"),
    script:
        "../scripts/selection/select_voxels.py"

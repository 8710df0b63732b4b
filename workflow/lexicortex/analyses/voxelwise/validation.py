"""Validation of a `voxelwise` analysis from sheets and file headers."""

from importlib import import_module

from lexicortex.analyses.voxelwise.designs import build_stimulus_design
from lexicortex.analyses.voxelwise.job_inputs import get_references_by_model, get_runs
from lexicortex.analyses.voxelwise.settings import Voxelwise
from lexicortex.analyses.voxelwise.story import StoryRun, make_story_folds
from lexicortex.cross_validation.design import match_stimuli
from lexicortex.errors import InputError, format_list
from lexicortex.features.story.kinds import get_story_module
from lexicortex.features.story.words import Story, collect_distinct_stories
from lexicortex.recordings.geometry import Geometry
from lexicortex.study.split import Split
from lexicortex.validation.folds import check_context, check_participant_count
from lexicortex.validation.runs import check_runs
from lexicortex.validation.summary import describe_story, describe_tokens
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Record the problems of the analysis `name`, and its summary lines, in `validator`."""
    settings, config_path = validator.context.get_analysis(name, Voxelwise), f"analyses.{name}"
    geometries = (
        _validate_stories(validator, name) if settings.runs else _validate_betas(validator, name)
    )
    for participant, geometry in geometries.items():
        with validator.collect_errors(config_path):
            validator.check_regions(name, participant, geometry)
    if geometries:
        participants = get_runs(validator.context, name) or validator.context.participants
        check_participant_count(validator, name, len(participants))
    models = {model.lower() for model in validator.context.study.models}
    for joint, members in settings.joint.items():
        with validator.collect_errors(f"{config_path}.joint.{joint}"):
            if joint.lower() in {*models, "chance"}:
                raise InputError("a set needs a name of its own: not a model's, and not 'chance'.")
            layered_members = [m for m in members if len(validator.get_layers([m]) or []) > 1]
            if layered_members:
                names, example = format_list(layered_members), f"{layered_members[0]}.L1"
                raise InputError(f"name one layer of {names}, such as {example}.")


def _validate_betas(validator: InputValidator, name: str) -> dict[str, Geometry]:
    settings, stimuli = validator.context.get_analysis(name, Voxelwise), validator.stimuli
    if not stimuli:
        return {}
    cohorts = set() if validator.recording_metadata else {tuple(stimuli.ids)}
    for participant, metadata in validator.recording_metadata.items():
        with validator.collect_errors(f"analyses.{name}"):
            participant_label = f"participant {participant!r}"
            match_stimuli(stimuli, metadata.stimuli, participant_label, settings.missing == "allow")
            cohorts.add(tuple(metadata.stimuli))
    with validator.collect_errors(f"analyses.{name}"):
        for stimulus_ids in sorted(cohorts):
            design = build_stimulus_design(
                stimuli, stimulus_ids, settings.get_fit_settings(), validator.context.study.seed
            )
            validator.summary += [f"analyses.{name}: {note}" for note in design.notes]
        check_context(validator, name, Split(group=settings.group), stimuli)
    return {
        participant: metadata.geometry
        for participant, metadata in validator.recording_metadata.items()
    }


def _validate_stories(validator: InputValidator, name: str) -> dict[str, Geometry]:
    settings, config_path = validator.context.get_analysis(name, Voxelwise), f"analyses.{name}"
    assert settings.runs
    participant_runs = check_runs(validator, settings.runs, config_path, ["word"])
    cohorts = {}
    for participant, runs_metadata in participant_runs.items():
        scans = runs_metadata.scans
        story_runs = (StoryRun.from_events(scan.events, scan.times, scan.run.tr) for scan in scans)
        cohorts[tuple(sorted(story_runs))] = participant
    notes = []
    for runs, participant in cohorts.items():
        with validator.collect_errors(f"{config_path}, participant {participant!r}"):
            notes += make_story_folds(runs, settings)[1]
    validator.summary += [f"{config_path}: {note}" for note in dict.fromkeys(notes)]
    stories = collect_distinct_stories(
        scan.events for runs_metadata in participant_runs.values() for scan in runs_metadata.scans
    )
    validator.summary += [f"{config_path}: {describe_story(story)}" for story in stories[:1]]
    for model, references in get_references_by_model(validator.context, name).items():
        with validator.collect_errors(f"{config_path}, models.{model}"):
            _validate_story_model(validator, model, references, stories)
    return {
        participant: runs_metadata.geometry
        for participant, runs_metadata in participant_runs.items()
    }


def _validate_story_model(
    validator: InputValidator, name: str, references: list[str], stories: list[Story]
) -> None:
    model = validator.context.study.models[name]
    module = import_module(get_story_module(name, model))
    if not (stories and validator.check_files(model, f"models.{name}")):
        return
    if layers := module.validate_model(model, stories):
        validator.register_layers(name, layers, references)
    tokens = describe_tokens(model, stories[0].texts)
    validator.summary.append(
        f"models.{name}: {model.kind}, on {len(stories)} story or stories{tokens}"
    )

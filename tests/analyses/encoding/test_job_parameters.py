"""The parameters and resources that the encoding rules derive from a study."""

import pytest

from lexicortex.analyses.encoding.resources import estimate_permute
from lexicortex.config import build_context
from lexicortex.execution.resources import JobDescription
from lexicortex.plotting.model_labels import get_model_order


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_study_context(regions=None, participant_count=4):
    return build_context(
        {
            "name": "s",
            "simulate": {"participants": participant_count},
            "models": {"a": {"kind": "random"}, "net": {"kind": "transformer", "model": "gpt2"}},
            "regions": {"r": {"atlas": "atlas.nii", **(regions or {})}},
            "analyses": {"e": {"kind": "encoding", "regions": "r"}},
        }
    )


def test_anatomy_does_not_change_selection_parameters():
    default, with_anatomy, with_include = (
        build_study_context(regions).get_regions("e", "P01")
        for regions in ({}, {"anatomy": "lobes.nii"}, {"include": "1"})
    )
    assert default == with_anatomy != with_include


def test_figure_parameters_omit_unused_models():
    assert get_model_order(build_study_context(), ["net.L3"]) == {"net": 1}


def test_permutation_jobs_are_estimated_before_inputs_exist():
    def estimate_seconds(reference="net.L3", last="99", **settings):
        context = build_study_context(**settings)
        wildcards = {"analysis": "e", "reference": reference, "first": "0", "last": last}
        inputs = {"selections": list(context.get_selection_paths("e").values())}
        return estimate_permute(context, JobDescription(wildcards, inputs, 1, "cpu")).work_s

    baseline = estimate_seconds()
    assert baseline > 5 * estimate_seconds(last="9") > 0
    assert estimate_seconds(participant_count=16) > 2 * baseline
    assert estimate_seconds(regions={"merge": True}) < baseline / 2
    assert estimate_seconds("net") > 10 * baseline

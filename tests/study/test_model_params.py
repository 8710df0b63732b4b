"""A job's model parameters hold only the settings that it uses."""

from lexicortex.config import build_context
from lexicortex.study.model_files import build_model_params, build_stimulus_model_params


def test_window_affects_only_stories_and_context_only_stimuli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contexts = [
        build_context(
            {
                "name": "s",
                "simulate": {"runs": {}},
                "models": {"net": {"kind": "transformer", "model": "gpt2", **settings}},
                "analyses": {
                    "e": {"kind": "encoding"},
                    "v": {"kind": "voxelwise", "runs": {"simulated": "runs.tsv"}},
                },
            }
        )
        for settings in ({}, {"window": 8}, {"context": "passage"})
    ]
    default, with_window, with_context = (build_stimulus_model_params(c, "net") for c in contexts)
    assert default == with_window != with_context
    default, with_window, with_context = (build_model_params(c, "net", "context") for c in contexts)
    assert default == with_context != with_window

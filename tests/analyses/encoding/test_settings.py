import pytest

from lexicortex.analyses.encoding.methods import describe_methods
from lexicortex.analyses.encoding.partition import get_comparisons, list_permuted_references
from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.study.references import get_fitted_references

MODELS = {"a": {"kind": "random"}, "net": {"kind": "layers", "files": ["1.tsv", "2.tsv"]}}


def build_encoding_context(**settings):
    analyses = {"e": {"kind": "encoding", **settings}}
    return build_context({"name": "s", "simulate": {}, "models": MODELS, "analyses": analyses})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "a.best"}, "'a' has no layers"),
        ({"permute": "net.best"}, "permute cannot take 'net.best'"),
        ({"joint": {"s": ["a", "net.best"]}}, "joint.s cannot take"),
        ({"semipartial": {"s": ["a", "net.best"]}}, "semipartial.s cannot take"),
        ({"joint": {"s": ["a", "cross-participant"]}}, "cannot be in 'joint'"),
        ({"kind": "similarity", "models": ["a", "net.best"]}, "Name a layer"),
        ({"metrics": "rsa", "models": ["a", "net.best"]}, "'net.best' needs 'rank'"),
        ({"metrics": "rsa", "joint": {"s": ["a", "net"]}}, "'joint' needs 'rank'"),
        ({"metrics": ["rank", "rsa"], "models": "net.best"}, "Add other 'models'"),
        (
            {"metrics": ["rank", "rsa"], "figures": {"f": {"metric": "rsa", "models": "net.best"}}},
            "scored by 'rank' alone",
        ),
        ({"figures": {"f": {"metric": "rsa"}}}, "unknown metric 'rsa'"),
        (
            {
                "kind": "voxelwise",
                "joint": {"s": ["a", "net.L1"]},
                "figures": {"f": {"models": "s"}},
            },
            "'s' is the set joint.s.*'metric: gain:s'",
        ),
        ({"joint": {"s": ["a", "net"]}, "compare": {"c": {"models": ["s", "a"]}}}, "is the set"),
        ({"pairs": 5}, "only on the metric '2v2'"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        build_encoding_context(**settings)


def test_best_layer_is_compared_by_default_but_not_permuted():
    context = build_encoding_context(models=["a", "net.best"])
    assert list(get_fitted_references(context, "e")) == ["a"]
    assert list_permuted_references(context, "e") == ["a"]
    assert get_comparisons(context, "e")["pairs"].models == ["a", "net.best"]


def test_methods_paragraph_follows_settings():
    default_text, default_references = describe_methods(
        build_encoding_context().study.analyses["e"]
    )
    settings = {"metrics": ["rank", "2v2"], "ceilings": "repeats", "voxels": 77, "permutations": 0}
    text, references = describe_methods(build_encoding_context(**settings).study.analyses["e"])
    assert all(
        phrase in text and phrase not in default_text for phrase in ("2-vs-2", "ceilings", "77")
    )
    assert "100 permutations" in default_text
    assert "permutations of the features" not in text
    assert [reference[:8] for reference in references if reference not in default_references] == [
        "Mitchell"
    ]

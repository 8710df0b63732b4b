import pytest
import yaml

from lexicortex.config import parse_study, read_config
from lexicortex.errors import InputError

STUDY = {
    "name": "s",
    "stimuli": "stimuli.tsv",
    "recordings": "recordings.tsv",
    "models": {"glove": {"kind": "table", "file": "glove.csv"}},
}


def make_config(settings):
    return STUDY | {"analyses": {"a": {"kind": "encoding"} | yaml.safe_load(settings)}}


def test_values_are_coerced_to_field_types():
    study, _ = parse_study(
        make_config("{penalties: [1, 1e5], models: glove}") | {"name": 2021}, "f"
    )
    assert (study.name, study.analyses["a"].penalties) == ("2021", [1, 100_000])
    assert study.analyses["a"].models == ["glove"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (STUDY | {"Seeds": 1}, "unknown key 'Seeds'. Did you mean 'seed'"),
        (STUDY | {"models": {"../x": {"kind": "random"}}}, "'../x' cannot be a name"),
        (STUDY | {"models": {"x": {"kind": "tabel"}}}, "models.x: unknown kind.*'table'"),
        (STUDY | {"models": {"x": {"kind": "table"}}}, "models.x: the key 'file' is missing"),
        (STUDY | {"models": {"x": {"kind": "random"}, "X": {"kind": "random"}}}, "only in case"),
        (STUDY | {"models": {"chance": {"kind": "random"}}}, "reserved"),
        (make_config("permutation: 5"), "analyses.a: unknown key.*'permutations'"),
        (make_config("{voxel: 5, fold: 5}"), "'voxel'.*Also: unknown key 'fold'"),
        (
            STUDY | {"analyses": {n: {"kind": "encoding", "models": n} for n in "ab"}},
            "named 'a'.*\nanalyses.b: no model",
        ),
        (make_config("models: [glov]"), "no model is named 'glov'. Did you mean 'glove'"),
        (make_config("models: [glove.L2]"), "'glove' has no layers"),
        (make_config("regions: cortex"), "no regions are named 'cortex'"),
        (make_config("penalties: [1, 0]"), "penalties.item 2: .*greater than 0"),
        (make_config("shared_words: [the, on]"), "Put the word in quotes"),
        (make_config("voxels: most"), "voxels: .*'all'.*integer"),
        (
            make_config(
                "{semipartial: {s: [a, b]}, figures: {f: {models: c, metric: 'semipartial:s'}}}"
            ),
            "'c' is not in semipartial:s",
        ),
        (make_config("models: []"), "models: .*at least 1"),
        (make_config("semipartial: {s: [glove, glove]}"), "semipartial.s needs two"),
        (make_config("compare: {c: {models: glove}}"), "compare.c needs two"),
        (make_config("figures: {f: {compare: pair}}"), "Did you mean 'pairs'"),
        (make_config("folds: 5"), "no effect without 'split: kfold'"),
        (make_config("permutations: 1000000"), "100000"),
    ],
)
def test_invalid_study_message(config, message):
    with pytest.raises(InputError, match=f"^study.yaml: .*{message}"):
        parse_study(config, "study.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models:\n  a: 1\n  a: 2\n", "line 3.*'a' is given twice"),
        ("name: a\nmodels:\n\ta: 1\n", "line 3: not valid YAML"),
        ("", "expected settings"),
    ],
)
def test_invalid_yaml_message(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "study.yaml")


def test_an_id_with_a_leading_zero_needs_quotes(tmp_path):
    (tmp_path / "study.yaml").write_text("seed: 0\nwords: ['01', 10, 010]\n")
    with pytest.raises(InputError, match=r"line 2.*010 would lose its leading zero"):
        read_config(tmp_path / "study.yaml")

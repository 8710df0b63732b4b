import pytest
from jsonschema import ValidationError, validate

from lexicortex.config import read_config
from tests.workflow.running import CHECKOUT
from tools.schema import build_schema, render_schema


def test_the_schema_is_current():
    saved = CHECKOUT / "workflow" / "schemas" / "config.schema.yaml"
    assert saved.read_text("utf-8") == render_schema(), "Run `make settings`."


def test_it_takes_every_shipped_study_and_no_unknown_key():
    generated = build_schema()
    for path in CHECKOUT.glob("config/**/*.yaml"):
        validate(read_config(path), generated)
    with pytest.raises(ValidationError, match="dimension"):
        validate({"name": "s", "models": {"m": {"kind": "random", "dimension": 5}}}, generated)

"""The manual's study files are valid, its Python runs and its links lead somewhere."""

import re

import numpy as np
import pytest
import yaml

from lexicortex.config import parse_study
from lexicortex.errors import InputError
from tests.docs.pages import PAGES, get_code_blocks, get_prose, list_pages_with
from tests.workflow.running import CHECKOUT

PLACEHOLDERS = {"model": {"kind": "transformer", "model": "x"}, "region": {"atlas": "x.nii"}}


def validate_snippet(snippet, page):
    """Validate a study, or a part of one after adding what it refers to."""
    study = yaml.safe_load(snippet)
    if "name" in study and study.keys() & {"models", "simulate"}:
        return parse_study(study, page)
    if snippet.startswith(" "):  # keys of the analysis that the page began with
        kind = re.search(r"analyses:.*?kind: ([\w-]+)", PAGES[page], re.DOTALL)[1]
        study = {"analyses": {"a": {"kind": kind} | study}}
    simulates = "simulate" in study or "simulated:" in snippet
    files = {"simulate": {}} if simulates else {"stimuli": "s.tsv", "recordings": "r.tsv"}
    study = {"name": "s", "models": {"x": PLACEHOLDERS["model"]}, "regions": {}} | files | study
    while True:
        try:
            return parse_study(study, page)
        except InputError as error:
            if not (
                missing_name := re.search(r"no (model|region)s? \w+ named '(.+?)'", str(error))
            ):
                raise
        section = study[f"{missing_name[1]}s"]
        assert missing_name[2] not in section
        section[missing_name[2]] = PLACEHOLDERS[missing_name[1]]


@pytest.mark.parametrize("page", list_pages_with("yaml"))
def test_study_files(page):
    for snippet in get_code_blocks(page, "yaml"):
        if not snippet.startswith("default-resources:"):  # a Snakemake profile
            validate_snippet(snippet, page)


def test_a_wrong_snippet_would_be_noticed():
    with pytest.raises(InputError, match="unknown key 'voxel'"):
        validate_snippet("analyses: {a: {kind: encoding, models: glove, voxel: 5}}", "page")


@pytest.mark.slow
@pytest.mark.parametrize("page", list_pages_with("python"))
def test_python(page, tmp_path, monkeypatch):
    """A page's examples run in order, from the first with an import, on the reader's arrays."""
    monkeypatch.chdir(tmp_path)
    normal = np.random.default_rng(0).normal
    names = {
        **{name: normal(size=(30, 8)) for name in ("features", "images", "betas")},
        **{"passages": np.arange(30) // 2, "onsets": np.arange(800) / 2},
        **{"vectors": normal(size=(800, 4)), "bold": normal(size=(210, 8))},
    }
    for code in get_code_blocks(page, "python"):
        compiled = compile(code, page, "exec")
        if "__builtins__" in names or re.search(r"^(import|from) ", code, re.MULTILINE):
            exec(compiled, names)


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", get_prose(page)):
        target = ((CHECKOUT / page).parent / file).resolve() if file else CHECKOUT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

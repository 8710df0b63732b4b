import re

import pytest

from lexicortex.config import build_context, parse_study, read_config
from lexicortex.methods import models, regions
from lexicortex.report.study_methods import build_methods
from lexicortex.study.input_files import list_input_files
from lexicortex.study.network_models import TransformerModel
from lexicortex.study.regions import RegionSet
from lexicortex.study.word_models import WordRateModel
from tests.workflow.running import CHECKOUT

STUDIES = sorted(CHECKOUT.glob("config/**/*.yaml"))


def build_file_methods(path):
    return build_methods(parse_study(read_config(path), path.name)[0], "1.0")


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.name)
def test_the_references_are_those_that_the_text_cites(path):
    study_methods = build_file_methods(path)
    text = " ".join(text for _, text in study_methods.paragraphs)
    years = set(re.findall(r"(?:et al\.|(?:and|&) [A-Z]\w+),? \(?(\d{4})\b", text))
    citations = {(r.split()[0], re.search(r"\((\d{4})\)", r)[1]) for r in study_methods.references}
    assert years <= {year for _, year in citations}
    for author, year in citations:
        assert re.search(rf"{author}\b.{{0,30}}{year}", text), (author, year)


def test_a_source_has_one_wording_in_all_the_analyses():
    references = {
        reference for path in STUDIES for reference in build_file_methods(path).references
    }
    sources = {(r.split()[0], re.search(r"\d{4}", r)[0]) for r in references}
    assert len(sources) == len(references), sorted(references)


def test_models_and_regions_are_described_from_their_settings():
    net = TransformerModel(kind="transformer", model="gpt2", pooling="last", untrained=True)
    text, cited = models.describe_models({"net": net, "rate": WordRateModel(kind="word-rate")})
    assert re.search("gpt2.*last token, untrained. “rate” was the number of words", text)
    assert cited == [models.WOLF]
    region_set = RegionSet(atlas="{participant}/a.nii", exclude="V1", localizer="t.nii", top=0.1)
    assert re.search(
        "own atlas a.nii, without V1.*top 10% of", regions.describe_regions({"r": region_set})[0]
    )


def test_provenance_covers_the_files_that_a_runs_sheet_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["runs.tsv", "bold.hdr", "bold.img", "events.tsv", "A.nii"]
    for name in [*names, "unused.nii"]:
        (tmp_path / name).touch()
    (tmp_path / "runs.tsv").write_text(
        "participant,session,file,events,tr\nA,1,bold.hdr,events.tsv,2"
    )
    sets = {"own": {"atlas": "{participant}.nii"}, "other": {"atlas": "unused.nii"}}
    analysis = {"kind": "glm", "runs": "runs.tsv", "regions": "own"}
    context = build_context({"name": "s", "regions": sets, "analyses": {"a": analysis}})
    assert sorted(map(str, list_input_files(context))) == sorted(names)

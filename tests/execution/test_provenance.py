from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

from lexicortex.execution.layout import Layout
from lexicortex.execution.provenance import JobSignature
from lexicortex.io.files import write_text


@dataclass
class DataclassSettings:
    file: Path


class ModelSettings(BaseModel):
    file: Path


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_record(settings, inputs=(), name="study", recorded_checksums=()):
    signature = JobSignature(Layout(name), dict(recorded_checksums))
    return signature.build_record("rule", settings, dict(inputs))


@pytest.mark.parametrize("path", [Path("mask.nii"), Path("results/study/mask.nii")])
@pytest.mark.parametrize("container", [dict, DataclassSettings, ModelSettings, lambda file: {file}])
def test_signature_follows_contents_of_user_files(path, container):
    signatures = []
    for content in "first", "other", "first":
        write_text(path, content)
        signatures.append(build_record({"settings": container(file=path)}).signature)
    assert signatures[0] == signatures[2] != signatures[1]


def test_signature_follows_values_but_not_order_of_params():
    signature = build_record({"a": 1, "b": 2}).signature
    assert build_record({"b": 2, "a": 1}).signature == signature
    assert build_record({"a": 2, "b": 1}).signature != signature


def test_signature_follows_inputs_but_not_study_name():
    def get_signature(name, input_signature):
        maps = Layout(name).root / "fit/maps"
        return build_record({"mask": maps / "a.nii"}, {maps: input_signature}, name).signature

    assert get_signature("old", "1") == get_signature("new", "1") != get_signature("new", "2")


def test_signature_of_directory_follows_file_names_but_not_hidden_files():
    settings = {"directory": Path("data")}
    write_text(Path("data/p1.tsv"), "content")
    signature = build_record(settings).signature
    write_text(Path("data/.DS_Store"), "")
    assert build_record(settings).signature == signature
    Path("data/p1.tsv").rename("data/p2.tsv")
    assert build_record(settings).signature != signature


@pytest.mark.parametrize("is_download", [True, False])
def test_recorded_checksum_replaces_only_a_deleted_download(is_download):
    path = Path("resources/vectors.txt")
    settings, inputs = {"file": path}, {path: None} if is_download else {}
    write_text(path, "content")
    record = build_record(settings, inputs)
    path.unlink()
    later_record = build_record(settings, inputs, recorded_checksums=record.source_checksums)
    assert (later_record.signature == record.signature) == is_download

import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from lexicortex.errors import InputError
from lexicortex.features.vectors.reading import read_vectors
from lexicortex.study.base import Download
from lexicortex.study.downloads import strip_member
from lexicortex.study.fetching import download_file, extract_member
from lexicortex.study.tables import Table
from tests.features.serving import serve_files

CONTENT = b"dog 1 2 3\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(monkeypatch):
    with serve_files(monkeypatch) as server:
        server.files |= {"v.txt": CONTENT, "page": b"<!doctype html><p>Sign in", "empty": b""}
        yield server


def fetch_file(server, directory, name="v.txt", **settings):
    download_file(
        Download(url=f"{server.url}/{name}", **settings), directory / "file", directory / "record"
    )


@pytest.mark.parametrize("sha256", [None, SHA256, SHA256.upper()])
def test_the_checksum_is_checked_where_given_and_always_recorded(server, tmp_path, sha256):
    fetch_file(server, tmp_path, sha256=sha256)
    assert (tmp_path / "file").read_bytes() == CONTENT
    record = json.loads((tmp_path / "record").read_text())
    assert record == {"url": f"{server.url}/v.txt", "sha256": SHA256, "checked": bool(sha256)}


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("v.txt", {"sha256": "0" * 64}, f"has the sha256 {SHA256}, but the study asks for 000"),
        ("absent", {}, "download failed.*404"),
        ("page", {}, "a web page instead"),
        ("empty", {}, "nothing instead"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, name, settings, message):
    with pytest.raises(InputError, match=message):
        fetch_file(server, tmp_path, name, **settings)
    assert not list(tmp_path.iterdir())


def test_a_truncated_or_killed_download_is_completed_by_the_next_run(server, tmp_path):
    server.truncated.add("v.txt")
    with pytest.raises(InputError, match="download failed"):
        fetch_file(server, tmp_path)
    assert not list(tmp_path.iterdir())
    server.truncated.clear()
    (tmp_path / ".partial-0123abcd-file").write_bytes(CONTENT[:99])
    fetch_file(server, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "record"]
    assert (tmp_path / "file").read_bytes() == CONTENT


MEMBERS = {"set/a.txt": b"a", "set/b.txt": b"b", "old/b.txt": b"old", "../c.txt": CONTENT}


@pytest.fixture(params=["zip", "w", "w:gz"])
def archive(tmp_path, request):
    path = tmp_path / "archive"
    if request.param == "zip":
        with zipfile.ZipFile(path, "w") as zip_file:
            for name, content in MEMBERS.items():
                zip_file.writestr(name, content)
    else:
        with tarfile.open(path, request.param) as tar:
            for name, content in MEMBERS.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return path


def test_a_member_is_found_by_its_path_or_its_only_name(archive, tmp_path):
    for member, content in ("set/b.txt", b"b"), ("a.txt", b"a"), ("../c.txt", CONTENT):
        extract_member(archive, member, tmp_path / "out" / "file")
        assert (tmp_path / "out" / "file").read_bytes() == content
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "file", "out"]


def test_invalid_member_or_archive_is_rejected(archive, tmp_path):
    with pytest.raises(InputError, match="several directories"):
        extract_member(archive, "b.txt", tmp_path / "file")
    with pytest.raises(InputError, match=r"no member 'sat/a.txt'. Did you mean 'set/a.txt'"):
        extract_member(archive, "sat/a.txt", tmp_path / "file")
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(InputError, match="not a complete zip or tar"):
        extract_member(archive, "c.txt", tmp_path / "file")
    assert not (tmp_path / "file").exists()


@pytest.mark.parametrize(("field", "value"), [(8, 1), (10, 9)], ids=["password", "deflate64"])
def test_a_zip_that_python_cannot_unpack(tmp_path, field, value):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as zip_file:
        zip_file.writestr("v.txt", CONTENT)
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + field] = value
    path.write_bytes(content)
    with pytest.raises(InputError, match="Unzip it yourself"):
        extract_member(path, "v.txt", tmp_path / "out" / "v.txt")
    with pytest.raises(InputError, match="Unzip it yourself"):
        read_vectors(Table(file=path), {"dog"})


def test_a_name_gives_the_file_its_format_and_members_still_share_their_archive():
    download = Download(url="https://example.org/download?id=7")
    assert download.path == Path("resources/34ac7ec021ba/download")  # as it has always been
    assert Download(url=download.url, name="atlas.nii.gz").path.name == "atlas.nii.gz"
    assert strip_member(Download(url=download.url, member="a", name="a.nii")) == download

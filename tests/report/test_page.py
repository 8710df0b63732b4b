import hashlib
import os
import re
from base64 import b64decode

import pandas as pd
import pytest

from lexicortex.execution.provenance import Record, write_record
from lexicortex.report import tables
from lexicortex.tables import write_table
from tests.report.studies import LAYOUT, STUDY, write_report


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_users_text_stays_text():
    page = write_report()
    assert page.count("<script") == 1
    # Two each in the findings, the table and the model; a note, a caption, the methods, the study.
    assert page.count("&lt;script&gt;{{ 7 * 191 }}") == 10


def test_the_page_holds_its_pictures_and_its_links_lead_somewhere():
    page = write_report()
    [source] = re.findall(r'src="([^"]*)"', page)
    picture = LAYOUT.get_result_path("sim", "figures") / "models.png"
    assert b64decode(source.removeprefix("data:image/png;base64,")) == picture.read_bytes()
    links = re.findall(r'<a [^>]*href="([^"]*)"', page)
    assert "sim/tests.tsv" in links
    for link in links:
        assert f'id="{link[1:]}"' in page if link[0] == "#" else (LAYOUT.root / link).exists()
    assert "2 layers of 1,024" in page
    assert not re.search(r"\bnan\b", page.replace(source, ""))


def test_banners():
    assert 'class="banner"' not in write_report()
    assert "<b>Simulated data." in write_report(STUDY | {"simulate": {}})
    assert "<b>Simulated data." in write_report(stamp="Simulated data · Untrained: ü")
    untrained = {"models": {"a": STUDY["models"]["a"] | {"untrained": True}}}
    assert "<b>Untrained: a." in write_report(STUDY | untrained)


def test_an_analysis_may_have_no_tests():
    assert "It has no tests" in write_report(rows=[])


def test_a_long_table_keeps_its_smallest_q_and_is_counted_in_full(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROW_COUNT", 2)
    page = write_report()
    assert "2 of its 4 rows" in page
    assert page.count('<tr class="significant">') == 2
    assert "2 of 3 significant" in page


def test_numbers_are_rounded_and_ids_are_not(tmp_path):
    columns = {"unit": ["01", "1.23456"], "n": [12345, 2], "x": [1234.5678, 1.23456e-7], "e": ""}
    write_table(tmp_path / "t.tsv", pd.DataFrame(columns))
    html_table = tables.build_html_table(tmp_path / "t.tsv")
    assert html_table.columns == {"unit": False, "n": True, "x": True}
    assert [cells for _, cells in html_table.rows] == [
        ["01", "12345", "1235"],
        ["1.23456", "2", "1.23e-07"],
    ]


def test_checksum_follows_a_replacement_of_same_size_and_time(tmp_path):
    file = tmp_path / "betas.nii"
    for content in b"a" * 2**20, b"b" * 2**20:
        file.write_bytes(content)
        os.utime(file, (1, 1))
        assert hashlib.sha256(content).hexdigest() in write_report(inputs=[file])


def test_versions_are_those_recorded_with_the_results():
    versions = {"lexicortex": ["0.0.1"], "numpy": ["1.0", "1.1"]}
    write_record(LAYOUT.get_result_path("sim", "tests.tsv"), Record(versions=versions))
    assert "made with:</b> lexicortex 0.0.1, numpy 1.0 and 1.1." in " ".join(write_report().split())

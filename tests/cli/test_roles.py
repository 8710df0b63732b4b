import sys
from collections import Counter

import pytest

from lexicortex.cli.roles import roles
from lexicortex.errors import InputError
from lexicortex.features.roles import read_roles
from lexicortex.sheets.sheet import read_sheet
from lexicortex.sheets.stimuli import read_stimuli


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "stimuli.csv"
    path.write_text("stimulus,text\n1,The dog ran.\n")
    return path


@pytest.fixture
def parser():
    pytest.importorskip("en_core_web_md", reason="spaCy's en_core_web_md is not installed")


def test_no_file_is_overwritten(sheet, tmp_path):
    before = sheet.read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        roles(sheet, sheet)
    with pytest.raises(InputError, match=r"must end in \.tsv"):
        roles(sheet, tmp_path / "out.xlsx")
    assert (sheet.read_bytes(), list(tmp_path.iterdir())) == (before, [sheet])


def test_a_missing_spacy_is_explained(sheet, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(InputError, match="pip install"):
        roles(sheet, tmp_path / "out.tsv")


@pytest.mark.slow
@pytest.mark.usefixtures("parser")
def test_a_missing_or_unsuitable_model_is_explained(sheet, tmp_path):
    with pytest.raises(InputError, match="spacy download absent"):
        roles(sheet, tmp_path / "out.tsv", "absent")
    with pytest.raises(InputError, match="not an English model with a parser"):
        roles(sheet, tmp_path / "out.tsv", "blank:en")


@pytest.mark.slow
@pytest.mark.usefixtures("parser")
def test_proposals_are_readable_and_the_rest_of_the_sheet_stays(sheet, tmp_path, capsys):
    expected = {
        "The nurse gave the girl a pen.": "[S: The nurse] [V: gave] [IO: the girl] [O: a pen]",
        "The café didn’t open [today].": "[S: The café] [V: didn't open] [ADJ: today]",
        "The lake was cold in May.": "[S: The lake] [COP: was cold] [ADJ: in May]",
        "The cup is on the shelf.": "[S: The cup] [COP: is on the shelf]",
        "She drank a cup of tea at home.": "[S: She] [V: drank] [O: a cup of tea] [ADJ: at home]",
        "He ate and she talked to us.": "[S: He] [V: ate and] [S: she] [V: talked] [IO: to us]",
        "apple": "[S: apple]",
    }
    rows = [f"{9 - i};{text};;-x" for i, text in enumerate(expected)]
    rows += ["01;=1+1;[O: 1];@a", 'NA;"""Go,"" he said.";[V: Go];"a\nb"']
    sheet.write_text("\r\n".join(["Stimulus;Text;Roles;=Note", *rows]), encoding="utf-8-sig")
    out = tmp_path / "out.tsv"
    roles(sheet, out)

    before, after = (read_sheet(path, ["text"]).columns for path in (sheet, out))
    assert after.pop("roles") == [*expected.values(), "[O: 1]", "[V: Go]"]
    assert after.pop("=note")[-3:] == ["-x", "@a", "a b"]
    assert after == {name: before[name] for name in ("stimulus", "text")}
    assert not any(cell.startswith(("=", "@", "-")) for cell in out.read_text("utf-8").split("\t"))
    assert len(read_roles(read_stimuli(out))) == len(rows)
    assert "no subject or no verb: '3'." in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.usefixtures("parser")
def test_counts_are_near_the_papers(data, tmp_path):
    roles(data / "krns" / "stimuli.tsv", tmp_path / "out.tsv")
    counts = Counter(
        role
        for stimulus_roles in read_roles(read_stimuli(tmp_path / "out.tsv"))
        for role in stimulus_roles
    )
    paper = {"S": 240, "V": 196, "O": 128, "IO": 27, "COP": 44, "ADJ": 74}
    assert counts == pytest.approx(paper, abs=3)

import gzip

import numpy as np
import openpyxl
import pytest

from lexicortex.errors import InputError
from lexicortex.sheets.matrix import read_matrix
from lexicortex.sheets.stimuli import read_stimuli

STIMULI = {"01": "null", "1": 'She said "no", twice', "NA": "café; None"}


def write_content(tmp_path, content, name="sheet.txt"):
    path = tmp_path / name
    if isinstance(content, list):
        workbook = openpyxl.Workbook()
        workbook.active.append(["Notes on this workbook"])
        rows = workbook.create_sheet()
        for row in content:
            rows.append(row)
        workbook.save(path := tmp_path / "sheet.xlsx")
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        'stimulus\ttext\n01\tnull\n1\tShe said "no", twice\nNA\tcafé; None\n',
        'text\tstimulus\r"She said ""no"", twice"\t1\rcafe\u0301; None\tNA\rnull\t01',
        "\ufeffMy study;;\r\n;;\r\nStimulus ;TEXT;\r\n01;null;\r\n;;\r\n"
        '1;"She said ""no"", twice";\r\n'
        'NA;"café; None";\r\n',
        "stimulus, text\n01, null\nstimulus, text\n"
        '1, "She said ""no"", twice"\nNA, café;\xa0 None\n\n',
        [["Title"], [], [None, "stimulus", "text"], *([None, *row] for row in STIMULI.items())],
    ],
    ids=["clean", "reordered", "excel", "typed", "workbook"],
)
def test_read_stimuli_is_independent_of_file_format(tmp_path, content):
    stimuli = read_stimuli(write_content(tmp_path, content))
    assert list(zip(stimuli.ids, stimuli.texts, strict=True)) == list(STIMULI.items())


def test_dialogue_in_a_tsv_keeps_its_rows_and_quotes(tmp_path):
    content = 'stimulus\ttext\ns10\t"Go," he said.\ns2\t"It is late.\ns3\tWe must go."\n'
    stimuli = read_stimuli(write_content(tmp_path, gzip.compress(content.encode()), "s.tsv.gz"))
    assert stimuli.texts == ['"It is late.', 'We must go."', '"Go," he said.']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("stimulus,text\n", "no rows"),
        ("stimulus,sentence\na,b\n", "no header row has the column.*'text'.*'sentence'"),
        ("stimulus,text\na,one, two\n", "row 2: 3 cells"),
        ('stimulus,text\na,"one\nb,two"\n', "row 2: the quotation marks"),
        ('stimulus\ttext\tgroup\na\t"one\ntwo"\tg\n', "row 3: a quoted cell from the row above"),
        ("stimulus,text\na,x\n\nb,\n", "row 4: the 'text' cell is empty"),
        ("stimulus,text\na,x\na,y\n", "more than one row: 'a'"),
        ("stimulus,text,Text\na,x,y\n", "'text' more than once"),
        ("stimulus,text\na,café\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_invalid_stimuli_sheet_is_rejected(tmp_path, content, message):
    with pytest.raises(InputError, match=f"sheet.txt.*{message}"):
        read_stimuli(write_content(tmp_path, content))


@pytest.mark.parametrize(
    "content",
    [
        "stimulus\ta\tb\n01\t1.5\t-2\nnan\t0.25\t1e3\n",
        ",0,1\n01,1.5,-2\nnan,0.25,1000\n",
        "word,1,2\n01,1.5,-2\nnan,0.25,1000\n",
        '"a" "b"\n"01" 1.5 -2\n"nan"   0.25   1000 \n',
        "01,1.5,-2\nnan,0.25,1000\n",
        "Betas\n01,1.5,-2\nnan,0.25,1000\n",
        "\ufeffBetas, session 1;;\r\n\r\nid;a;b;\r\n01;1,5;−2;\r\n;;;\r\nnan;0,25;1000;\r\n",
        [["Betas"], [None, "id", "a", "b"], [None, "01", 1.5, -2], [None, "nan", 0.25, 1000]],
    ],
    ids=["clean", "pandas", "numbered", "R", "headless", "title only", "excel", "workbook"],
)
def test_read_matrix_is_independent_of_file_format(tmp_path, content):
    table = read_matrix(write_content(tmp_path, content))
    assert table.ids == ["01", "nan"]
    assert table.values.tolist() == [[1.5, -2], [0.25, 1000]]


def test_first_data_row_is_not_read_as_header(tmp_path):
    table = read_matrix(
        write_content(tmp_path, "id,a,b,c,d,e\nx,1,2,3,4,5\ny,0,1,2,3,4\nz,9,9,9,9,9\n")
    )
    assert table.ids == ["x", "y", "z"]
    table = read_matrix(write_content(tmp_path, "id,a,b\nx,,\ny,1,2\nz,3,NA\n"))
    assert table.ids == ["x", "y", "z"]
    np.testing.assert_equal(table.values, [[np.nan, np.nan], [1, 2], [3, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;a;b\nx;1,250;2\ny;3;4\n", "row 2.*'1,250'.*thousands"),
        ("id;a;b\nx;1,25;2.5\ny;3;4\n", "row 2.*other cells use a point"),
        ("id,a,b\nx,1,2\ny,3,four\n", "row 3, column 'b': 'four' is not a number"),
        ("id,a,b\nx,oops,bad\ny,1,2\nz,3,4\n", "row 2, column 'a'"),
        ("id,a,b\nx,1,2\ny,3,4,5\n", "row 3: 4 cells"),
        ("id,a,b\nx,1,2\n,3,4\n", "row 3: the id cell is empty"),
        ("row,stimulus,a\n0,2,0.5\n1,0,0.7\n2,1,0.9\n", "'stimulus' column.*must be the first"),
        ("<html>Not found</html>", "found no table"),
    ],
)
def test_invalid_matrix_is_rejected(tmp_path, content, message):
    with pytest.raises(InputError, match=f"sheet.txt.*{message}"):
        read_matrix(write_content(tmp_path, content))


@pytest.mark.parametrize(
    ("name", "column_count"),
    [("P1_100_voxels_as_found.txt", 100), ("glove.csv", 300), ("verbs.csv", 25)],
)
def test_read_matrix_accepts_published_tables(data, name, column_count):
    table = read_matrix(data / "mitchell2008" / name)
    assert table.values.shape == (60, column_count)
    assert sorted(table.ids) == read_stimuli(data / "mitchell2008" / "stimuli.tsv").ids

import numpy as np
import pandas as pd
import pytest

from lexicortex.config import parse_study
from lexicortex.errors import InputError
from lexicortex.features.table_rows import read_rows
from lexicortex.study.tables import Table
from tests.features.words import compute_embedding, compute_features

RATINGS = """Ratings of a few words
No,Word,N,Size,Speed,Colour,Class
1,dog,30,2,4,1,animal
2,null,30,0,0.5,0,other
3,used,28,1,,3,verb
4,used,29,2,5,4,adjective
5,spare,,not rated,,,
"""


@pytest.fixture
def ratings(tmp_path):
    (tmp_path / "ratings.csv").write_text(RATINGS)
    return tmp_path / "ratings.csv"


@pytest.mark.parametrize(
    ("columns", "dog"),
    [
        ("Size:Colour", [2, 4, 1]),
        ("size : COLOUR", [2, 4, 1]),
        (["Colour", "N:Size"], [1, 30, 2]),
        ("No:N", [1, 30]),
    ],
)
def test_columns_are_chosen_by_name_and_range(ratings, columns, dog):
    rows = read_rows(Table(file=ratings, id="word", columns=columns), {"dog", "null", "absent"})
    assert rows.keys() == {"dog", "null"}
    assert rows["dog"].tolist() == dog


def test_without_an_id_the_first_column_is_taken(ratings):
    assert read_rows(Table(file=ratings, columns="Size:Speed"), {"1"})["1"].tolist() == [2, 4]


def test_row_numbers_before_the_id_are_no_feature(tmp_path):
    (tmp_path / "t.csv").write_text(",size,word,speed\n0,2,dog,4\n")
    assert read_rows(Table(file=tmp_path / "t.csv", id="word"), {"dog"})["dog"].tolist() == [2, 4]


def test_empty_cells_are_filled_before_duplicates_are_averaged(ratings):
    table = Table(file=ratings, id="Word", columns="Size:Colour", duplicates="mean", empty=0)
    assert read_rows(table, {"used"})["used"].tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "Size:Colour"}, "row 5, column 'Speed': the cell is empty.*empty: 0"),
        ({"columns": "Size"}, "more than one row: 'used'.*duplicates: mean"),
        ({"columns": "Size:Color"}, "no column 'Color'. Did you mean 'Colour'"),
        ({"columns": "Colour:Size"}, "reverse order"),
        ({"columns": "Word"}, "no column of features"),
        ({}, "row 5, column 'Class': 'verb' is not a number"),
        ({"id": "Item"}, "no header row has the column.*'item'"),
    ],
)
def test_errors_name_the_row_and_column(ratings, options, message):
    with pytest.raises(InputError, match=message):
        read_rows(Table(**{"file": ratings, "id": "Word"} | options), {"used"})


def test_a_table_model_joins_by_id_in_either_form(tmp_path):
    path = tmp_path / "t.tsv"
    path.write_text("note\tid\ta\tb\nx\ts1\t3\t\ny\tspare\t0\t0\nz\ts0\t1\t2\n")
    form = {"file": path, "id": "id", "columns": "a:b", "empty": 0}
    for settings in form, {"file": form}:
        assert compute_features(tmp_path, "AB", kind="table", **settings).tolist() == [
            [1, 2],
            [3, 0],
        ]
    with pytest.raises(InputError, match="these stimuli have no row: 's2'"):
        compute_features(tmp_path, "ABC", kind="table", **form)


def parse_model_study(model):
    return parse_study({"name": "s", "stimuli": "s.tsv", "models": {"m": model}}, "study.yaml")


def test_a_table_may_be_a_download():
    url = {"url": "https://example.org/r.zip", "member": "r.xlsx"}
    for model in (
        {"kind": "bow", "vectors": url},
        {"kind": "bow", "vectors": {"file": url, "id": "Word"}},
        {"kind": "table", "file": url},
        {"kind": "table", "file": {"file": url, "id": "Word"}},
    ):
        assert [path.name for path in parse_model_study(model)[1]] == ["r.xlsx"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"kind": "bow", "vectors": {"file": "a", "colums": "b"}}, "vectors: .*mean 'columns'"),
        ({"kind": "bow", "vectors": {"id": "Word"}}, "vectors: the key 'file' is missing"),
        ({"kind": "table", "file": {"file": "a", "id": "b"}, "id": "c"}, "'id' is given both"),
    ],
)
def test_invalid_table_form_is_rejected(model, message):
    with pytest.raises(InputError, match=message):
        parse_model_study(model)


@pytest.mark.filterwarnings("ignore:Unknown extension")
def test_the_binder_workbook_as_published(data):
    path = data / "binder2016" / "WordSet1_Ratings.xlsx"
    sheet = pd.read_excel(path, index_col="Word", na_values=["na"], engine="openpyxl")
    expected = sheet.loc[:, "Vision":"Arousal"].fillna(0).groupby("Word").mean()
    table = Table(file=path, id="Word", columns="Vision:Arousal", duplicates="mean", empty=0)
    rows = read_rows(table, set(expected.index))
    assert expected.shape == (534, 65)
    np.testing.assert_allclose([rows[word] for word in expected.index], expected)


def test_layers_come_from_a_table_each_joined_by_id(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\ns1,2\ns0,1\n")
    (tmp_path / "b.csv").write_text("x,y,id\n3,4,s0\n5,6,s1\n")
    files = [str(tmp_path / "a.csv"), {"file": str(tmp_path / "b.csv"), "id": "id"}]
    layers = compute_embedding(tmp_path, ["one", "two"], kind="layers", files=files).layers
    assert {name: values.tolist() for name, values in layers.items()} == {
        "L1": [[1], [2]],
        "L2": [[3, 4], [5, 6]],
    }

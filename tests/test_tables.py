import numpy as np
import pandas as pd
import pytest

from lexicortex.io.files import write_atomically
from lexicortex.tables import read_table, write_table


def test_text_cells_round_trip(tmp_path):
    ids = ["=1+1", "@a", "+cmd", "-2", "'=x", "NA", "01", "a\tb"]
    table = pd.DataFrame({"stimulus": ids, "score": [np.nan, *range(7)]})
    write_table(tmp_path / "t.tsv", table)
    cells = [line.split("\t")[0] for line in (tmp_path / "t.tsv").read_text().splitlines()]
    assert cells[1:6] == ["'=1+1", "'@a", "'+cmd", "-2", "''=x"]
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.tsv"), table)


def test_a_gzipped_table_has_the_same_bytes_each_time(tmp_path):
    for name in "ab":
        write_table(tmp_path / f"{name}.tsv.gz", pd.DataFrame({"score": [0.5]}))
    assert (tmp_path / "a.tsv.gz").read_bytes() == (tmp_path / "b.tsv.gz").read_bytes()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_then_fail():
        with write_atomically(tmp_path / "file") as partial:
            partial.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_then_fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

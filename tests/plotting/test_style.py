import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imread

from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.style import get_model_colour, save_figure


def save_example_figure(directory, stamp, title="x"):
    figure = Figure((3, 2), layout="constrained")
    figure.add_subplot().set_title(title)
    save_figure(figure, directory, "f", stamp)
    return figure


def test_files_are_reproducible_and_undated(tmp_path):
    save_example_figure(tmp_path / "a", "Simulated data")
    save_example_figure(tmp_path / "b", "Simulated data")
    for name in "f.pdf", "f.png":
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert b"Date" not in (tmp_path / "a" / "f.pdf").read_bytes()


def test_stamp_is_drawn_below_figure(tmp_path):
    save_example_figure(tmp_path / "plain", "")
    save_example_figure(tmp_path / "stamped", "Simulated data")
    plain, stamped = (imread(tmp_path / directory / "f.png") for directory in ("plain", "stamped"))
    red = np.flatnonzero((stamped[..., 0] - stamped[..., 1] > 0.3).any(axis=1))
    assert len(plain) - 10 < red.min() < red.max() < len(stamped) - 5


def test_mathtext_is_disabled(tmp_path):
    figure = save_example_figure(tmp_path, "", r"$\nonsense_$")
    assert not figure.axes[0].title.get_parse_math()


def test_36_models_have_distinct_colours():
    assert len({get_model_colour(index) for index in range(36)}) == 36


def test_stamp_text():
    assert format_stamp(False, {}) == ""
    labels = {"a": "untrained", "b": "untrained"}
    assert format_stamp(True, labels) == "Simulated data · Untrained: a, b"

"""TextGrids in each of Praat's text formats, and the conventions of transcripts."""

import numpy as np
import pytest

from lexicortex.errors import InputError
from lexicortex.recordings.presentations import find_presentations
from lexicortex.sheets.events import read_events
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.sheets.transcript import describe_changes

WORDS = [
    (-0.1, 6.25e-05, "Once"),
    (6.25e-05, 0.5, 'café "A"'),
    (0.5, 1, ""),
    (1, 1.5, "xmin = 3!"),
    (5, 6, "upon"),
]
TIERS = [
    ("IntervalTier", "phones", [(0, 1, "W")]),
    ("TextTier", "bell", [(0.9, "ding")]),
    ("IntervalTier", "words", WORDS),
    ("IntervalTier", "sentence", [(-0.1, 2, "s7"), (5, 6, "s7")]),
]
FORMATS = ["full", "short", "chronological"]


def format_value(value):
    return '"' + value.replace('"', '""') + '"' if isinstance(value, str) else repr(value)


def format_textgrid(tiers, file_format):
    """The text of a TextGrid, without a final line break."""
    if file_format == "chronological":
        lines = ['"Praat chronological TextGrid text file"', "-1 9 ! Time domain.", len(tiers)]
        lines += [f'"{tier_class}" "{name}" -1 9' for tier_class, name, _ in tiers]
        entries = [(entry, number) for number, tier in enumerate(tiers, 1) for entry in tier[2]]
        for entry, number in sorted(entries, key=lambda pair: pair[0][0]):
            lines += [f'! tier {number} "x":', number, *map(format_value, entry)]
        return "\n".join(map(str, lines))
    fields = [("xmin =", -1), ("xmax =", 9), ("tiers?", "<exists>"), ("size =", len(tiers))]
    for number, (tier_class, name, entries) in enumerate(tiers, 1):
        fields += [(f"item [{number}]:\nclass =", f'"{tier_class}"'), ("name =", f'"{name}"')]
        fields += [("xmin =", -1), ("xmax =", 9), ("intervals: size =", len(entries))]
        for index, entry in enumerate(entries, 1):
            labels = [f"intervals [{index}]:\nxmin =", "xmax =", "text ="]
            fields += zip(labels, map(format_value, entry), strict=False)
    lines = [f"{label} {value} " if file_format == "full" else value for label, value in fields]
    return "\n".join(['File type = "ooTextFile"', 'Object class = "TextGrid"', *map(str, lines)])


def read_text(path, text, **options):
    path.write_text(text, **{"encoding": "utf-8"} | options)
    return read_events(path)


@pytest.fixture(params=["run.TextGrid", "events.tsv"])
def read_words(request, tmp_path):
    def read_transcript(words):
        if request.param == "events.tsv":
            rows = (f"{onset}\t1\t{word}\n" for onset, word in enumerate(words))
            text = "onset\tduration\tword\n" + "".join(rows)
        else:
            intervals = [(onset, onset + 1, word) for onset, word in enumerate(words)]
            text = format_textgrid([("IntervalTier", "words", intervals)], "full")
        return read_text(tmp_path / request.param, text).filter_nonempty("word")

    return read_transcript


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_textgrid_formats_give_the_same_events(tmp_path, file_format, encoding, newline):
    text = format_textgrid(TIERS, file_format)
    events = read_text(tmp_path / "run.TextGrid", text, encoding=encoding, newline=newline)
    starts, ends, labels = zip(*(word for word in WORDS if word[2]), strict=True)
    assert events.column("word") == list(labels)
    np.testing.assert_allclose([events.onsets, events.onsets + events.durations], [starts, ends])
    assert (events.column("trial"), events.column("stimulus")) == (list("1112"), ["s7"] * 4)


def test_a_low_interval_count_loses_no_word(tmp_path):
    text = format_textgrid(TIERS, "full").replace("size = 5", "size = 2")
    assert read_text(tmp_path / "run.TextGrid", text).column("word")[-1] == "upon"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("xmax = 0.5", "xmax = 0,5", r"line \d+: .*expected a number, but found '0,5'"),
        ("xmax = 0.5", "xmax = -0.5", r"starts at 6.25e-05 s and ends at -0.5 s"),
        ('"upon"', '"up"on"', r"line \d+: .*expected a string"),
        ("size = 2", "size = 3", "expected a number, but found the end of the file"),
        ('"phones"', '"words"', "expected one interval tier named 'words'"),
        ('"TextGrid"', '"Pitch"', "the header does not name a TextGrid"),
        ("File type = ", "ooBinaryFile", "binary TextGrid"),
    ],
)
def test_invalid_textgrid_is_rejected(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "run.TextGrid", format_textgrid(TIERS, "full").replace(old, new))


def test_pause_marks_are_not_words(read_words):
    marks = "SIL sil # {BR} SP <SIL> br lg SENTENCE_START {LG <unk> [noise] ++UH++ !SIL"
    events = read_words(["once", *marks.split(), "spa", "Sil"])
    assert (events.column("word"), events.onsets.tolist()) == (["once", "spa", "Sil"], [0, 15, 16])


def test_capitals_are_read_in_lower_case(read_words):
    events = read_words(["WHO", "sp", "TOLD", "sp", "US", "'S", "1865"])
    assert events.column("word") == ["who", "told", "us", "'s", "1865"]
    assert "is read in lower case" in describe_changes(events.columns, "word")[-1]


@pytest.mark.parametrize("words", [["the", "WHO", "told", "US"], ["A", "B", "C"]])
def test_acronyms_and_letters_keep_their_case(read_words, words):
    events = read_words(words)
    assert (events.column("word"), describe_changes(events.columns, "word")) == (words, [])


def test_pause_mark_does_not_split_a_presentation(tmp_path):
    text = "onset,duration,stimulus,word\n10,1,s1,the\n11,0.2,s1,sp\n11.2,1,s1,dog\n"
    events = read_text(tmp_path / "events.csv", text)
    assert find_presentations(events, np.arange(50.0)).stimuli == ["s1"]


def test_verbatim_rows_are_not_changed(tmp_path):
    text = "onset,duration,word,verbatim\n0,1,THE,\n1,1,FBI,true\n2,1,LG,1\n3,1,LG,0\n"
    assert read_text(tmp_path / "events.csv", text).column("word") == ["the", "FBI", "LG", ""]


def test_stimuli_in_capitals_keep_their_ids(tmp_path):
    path = tmp_path / "stimuli.tsv"
    path.write_text("stimulus\ttext\troles\nA\tIT RAN.\t[S: IT] [V: RAN]\nB\tUS\t[O: US]\n")
    stimuli = read_stimuli(path)
    assert (stimuli.ids, stimuli.texts) == (["A", "B"], ["it ran.", "us"])
    assert stimuli.columns["roles"] == ["[s: it] [v: ran]", "[o: us]"]

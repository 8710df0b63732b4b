import pytest

from lexicortex.errors import InputError
from lexicortex.features.roles import parse_roles, read_roles
from lexicortex.sheets.stimuli import read_stimuli

TEXT = "At noon the dog ran in the park."


def test_labels_ignore_case_and_a_repeated_role_gets_both_phrases():
    cell = "[adj: At noon][ S : the dog] [V:ran] [ADJ: in the park]."
    expected = {"ADJ": ["At", "noon", "in", "the", "park"], "S": ["the", "dog"], "V": ["ran"]}
    assert parse_roles(cell, TEXT) == expected


def test_words_may_be_left_without_a_role():
    assert parse_roles("At noon [S: the dog] [V: ran]", TEXT) == {"S": ["the", "dog"], "V": ["ran"]}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("S: the dog", "cannot be read"),
        ("[S: the dog [V: ran]", "cannot be read"),
        ("[S: the dog] [ran]", "cannot be read"),
        ("[Subject: the dog]", "'Subject' is not a role"),
        ("[S: the dog] [O: ]", "O has no words"),
        ("[S: the cat] [V: ran]", "lacks.*'cat'"),
        ("[S: the dog] [O: the dog]", "less often: 'dog'"),
        ("[S: the dog] V: ran", "lacks.*'v'"),
    ],
)
def test_errors_name_the_row(tmp_path, cell, message):
    path = tmp_path / "s.tsv"
    path.write_text(f"stimulus\ttext\troles\nb\tGo\t[V: Go]\na\t{TEXT}\t{cell}\n")
    with pytest.raises(InputError, match=f"s.tsv, row 3: .*{message}"):
        read_roles(read_stimuli(path))


def test_a_missing_column_says_how_to_get_one(tmp_path):
    (tmp_path / "s.tsv").write_text("stimulus\ttext\na\tGo\n")
    with pytest.raises(InputError, match=r"no column 'roles'.*lexicortex roles"):
        read_roles(read_stimuli(tmp_path / "s.tsv"))

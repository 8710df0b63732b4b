import bz2
import gzip
import lzma
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.errors import InputError
from lexicortex.features.vectors import word2vec
from lexicortex.features.vectors.reading import read_vectors
from lexicortex.study.tables import Table
from tests.features.vector_writers import encode_word2vec
from tests.features.words import format_vectors, generate_vectors

UNUSUAL_TOKENS = [
    ". . .",
    ".",
    "a\u00a0b",
    "a",
    "null",
    "None",
    "nan",
    "1",
    "café",
    "at name@x.com",
    "at",
]
VECTORS = generate_vectors([*UNUSUAL_TOKENS, "\u0085", '"', "dog", "Dog", "last"])
TEXT = format_vectors(VECTORS)
COUNT_LINE = f"{len(VECTORS)} 5\n"


def write_and_read(directory, content, name="vectors.txt", requested_words=(*VECTORS, "absent")):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_vectors(Table(file=path), set(requested_words))


def assert_vectors_equal(actual, expected):
    np.testing.assert_equal(actual, dict(expected))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(TEXT, id="GloVe"),
        pytest.param(COUNT_LINE + TEXT, id="word2vec"),
        pytest.param(COUNT_LINE + TEXT.replace("\n", " \n"), id="fastText"),
        pytest.param("\ufeff" + (COUNT_LINE + TEXT).replace("\n", "\r\n"), id="Windows, counted"),
        pytest.param("\ufeff" + TEXT.replace("\n", "\r\n"), id="Windows"),
        pytest.param("\n" + TEXT.replace("\n", "\n\n"), id="empty rows"),
        pytest.param(TEXT.rstrip(), id="no last line break"),
        pytest.param(
            "".join("\t".join([w, *map(str, v)]) + "\n" for w, v in VECTORS.items()), id="tabs"
        ),
    ],
)
def test_text_files_give_every_token_its_vector(tmp_path, content):
    assert_vectors_equal(write_and_read(tmp_path, content), VECTORS)


def test_a_token_is_not_mistaken_for_a_longer_one_that_starts_with_it(tmp_path):
    requested_words = [".", "a", "at"]
    assert_vectors_equal(
        write_and_read(tmp_path, TEXT, requested_words=requested_words),
        {word: VECTORS[word] for word in requested_words},
    )


def test_the_first_of_two_rows_counts(tmp_path):
    assert_vectors_equal(write_and_read(tmp_path, "dog 1 2\ndog 3 4\n"), {"dog": [1, 2]})


def test_a_first_row_of_two_whole_numbers_may_be_a_vector(tmp_path):
    assert_vectors_equal(
        write_and_read(tmp_path, "1 7\ndog 3\na 4\n"), {"1": [7], "dog": [3], "a": [4]}
    )


UNSPACED_VECTORS = {word: vector for word, vector in VECTORS.items() if " " not in word}


@pytest.mark.parametrize(
    "content",
    [format_vectors(UNSPACED_VECTORS).encode(), encode_word2vec(UNSPACED_VECTORS)],
    ids=["text", "bin"],
)
@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files_are_read_and_truncation_is_detected(tmp_path, content, suffix):
    if suffix == "zip":
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("folder/vectors", content)
            archive.writestr("__MACOSX/folder/._vectors", "")
        compressed = (tmp_path / "a.zip").read_bytes()
    else:
        compressed = {"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(content)
    assert_vectors_equal(write_and_read(tmp_path, compressed, f"v.{suffix}"), UNSPACED_VECTORS)
    with pytest.raises(InputError, match="cannot be read"):
        write_and_read(tmp_path, compressed[:-9], f"v.{suffix}")


def test_a_zip_of_several_files_lists_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", TEXT)
        archive.writestr("100d.txt", TEXT)
    with pytest.raises(InputError, match=r"2 files \('50d.txt', '100d.txt'\)"):
        read_vectors(Table(file=tmp_path / "glove.zip"), {"dog"})


@pytest.mark.parametrize("after", [b"", b"\n"])
@pytest.mark.parametrize("buffer", [1, 7, 2**20])
def test_binary_rows_may_cross_blocks(tmp_path, monkeypatch, after, buffer):
    monkeypatch.setattr(word2vec, "BUFFER_SIZE", buffer)
    assert_vectors_equal(
        write_and_read(tmp_path, encode_word2vec(UNSPACED_VECTORS, after), "v.bin"),
        UNSPACED_VECTORS,
    )


@pytest.mark.parametrize("header", ["", COUNT_LINE])
def test_every_truncation_in_the_last_row_is_an_error(tmp_path, header):
    for removed_count in range(2, len(TEXT.splitlines()[-1]) + 1):
        with pytest.raises(InputError, match=rf"vectors.txt, row {len(VECTORS) + bool(header)}: "):
            write_and_read(tmp_path, header + TEXT[:-removed_count], requested_words=["dog"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (COUNT_LINE + TEXT[: TEXT.index("last")], "announces 16 words, but 15 follow"),
        (encode_word2vec(UNSPACED_VECTORS)[:-2], "ends in word 14 of 14"),
        (
            encode_word2vec(UNSPACED_VECTORS).replace(b"14 5", b"13 5", 1),
            "does not end after the 13 vectors",
        ),
        (encode_word2vec({"dog": np.full(5, np.nan)}), "'dog' is not all finite"),
        ("a 1 2 3\nb 1 2 3\ndog 1 2\nc 1 2 3\n", "row 3: 2 numbers, but the other rows have 3"),
        ("a 1 2\nb 1 2\ndog 1 nan\nc 1 2\n", "row 3: the vector of 'dog' is not all finite"),
        ("<!DOCTYPE html>\n<html><body>404 1 2</body></html>\n", "web page"),
        (pickle.dumps(VECTORS), "Pickles"),
        (gzip.compress(TEXT.encode()), "must be named '.gz'"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_damaged_files_are_errors_that_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"vectors.txt.*{message}"):
        write_and_read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.csv", ",0,1\ndog,1.5,2\ncat,3,4\n"),
        ("v.txt", "word\tsize\tspeed\ndog\t1.5\t2\ncat\t3\t4\n"),
        ("v.txt", "dog 1,5 2\ncat 3,25 4\n"),
        ("download", "word;size;speed\ndog;1,5;2\ncat;3;4\n"),
    ],
)
def test_tables_serve_as_vectors_under_any_name(tmp_path, name, content):
    assert_vectors_equal(write_and_read(tmp_path, content, name), {"dog": [1.5, 2]})


def test_memory_depends_only_on_the_requested_words(tmp_path):
    row = " ".join(["-0.12345"] * 300)
    (tmp_path / "v.txt").write_text("".join(f"w{i} {row}\n" for i in range(10_000)))  # 27 MB
    tracemalloc.start()
    actual = read_vectors(Table(file=tmp_path / "v.txt"), {"w9999"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(actual) == ["w9999"]
    assert peak < 6e6


TOKENS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@given(st.lists(TOKENS, min_size=1, max_size=40, unique=True), st.integers(1, 6), st.booleans())
def test_arbitrary_tokens_round_trip(tmp_path_factory, words, dimensions, counted):
    vectors = generate_vectors(words, dimensions)
    content = (f"{len(words)} {dimensions}\n" if counted else "") + format_vectors(vectors)
    actual = write_and_read(tmp_path_factory.getbasetemp(), content, requested_words=words[::2])
    assert_vectors_equal(actual, {word: vectors[word] for word in words[::2]})


def test_a_header_of_column_numbers_is_not_the_vector_of_word(tmp_path):
    vectors = generate_vectors(["dog", "word", "cat"])
    path = tmp_path / "v.txt"
    path.write_text("word 0 1 2 3 4\n" + format_vectors(vectors))
    np.testing.assert_array_equal(read_vectors(Table(file=path), {"word"})["word"], vectors["word"])

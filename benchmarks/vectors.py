"""Reading a study's words from a file of GloVe 840B's shape, against gensim's full load.

python benchmarks/vectors.py [ROWS]

GloVe 840B has 2,196,017 rows; the default is a tenth. Each reader runs in a process of its own,
and is timed after its imports. gensim has no build for Python 3.14, so uv runs it on 3.13.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DIMENSIONS = 300
REQUESTED_WORD_COUNT = 1000
UV = shutil.which("uv") or Path(__file__).parents[1] / ".uv" / "bin" / "uv"
GENSIM_PYTHON = [UV, "run", "--no-project", "--python", "3.13", "--with", "gensim", "python"]


def write_vector_file(path, rows):
    """Five significant digits, as in GloVe. For speed, 1009 vectors are repeated."""
    values = np.random.default_rng(0).normal(0, 0.4, (1009, DIMENSIONS))
    numbers = [" ".join(f"{x:.5g}" for x in row) for row in values]
    with path.open("w") as file:
        file.write(f"{rows} {DIMENSIONS}\n")  # without it, gensim would read the file twice
        file.writelines(f"word{i} {numbers[i % len(numbers)]}\n" for i in range(rows))


def import_lexicortex_reader():
    from lexicortex.features.vectors.reading import read_vectors
    from lexicortex.study.tables import Table

    return lambda path, words: read_vectors(Table(file=path), set(words))


def import_gensim_reader():
    from gensim.models import KeyedVectors

    return lambda path, words: KeyedVectors.load_word2vec_format(path)


def measure_reader(name, path, rows):
    read = {"lexicortex": import_lexicortex_reader, "gensim": import_gensim_reader}[name]()
    words = [f"word{i}" for i in np.linspace(0, int(rows) - 1, REQUESTED_WORD_COUNT, dtype=int)]
    start = time.process_time()
    vectors = read(path, words)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(seconds, megabytes, sum(np.abs(vectors[word]).sum(dtype=float) for word in words))


def main(rows="219602"):
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        write_vector_file(path := Path(directory, "vectors.txt"), int(rows))
        print(f"{int(rows):,} × {DIMENSIONS}, {path.stat().st_size / 1e9:.2f} GB")
        for name in "lexicortex", "gensim":
            python = GENSIM_PYTHON if name == "gensim" else [sys.executable]
            output = subprocess.check_output([*python, __file__, name, path, rows])
            results[name] = seconds, megabytes, _ = [float(x) for x in output.split()]
            print(f"{name}: {seconds:.2f} CPU s, {megabytes:.0f} MB at most")
    lexicortex_result, gensim_result = results.values()
    assert np.isclose(lexicortex_result[2], gensim_result[2]), "the readers disagree"
    print(f"{gensim_result[0] / lexicortex_result[0]:.0f}× faster")


if __name__ == "__main__":
    (measure_reader if len(sys.argv) == 4 else main)(*sys.argv[1:])

"""A small study of tables, written as a user would."""

import numpy as np

from tests.analyses.encoding.cases import draw_sentences, simulate_responses


def write_rows(path, ids, values):
    lines = ["\t".join(["stimulus", *(f"c{i}" for i in range(values.shape[1]))])]
    lines += [
        "\t".join([name, *map(repr, row)]) for name, row in zip(ids, values.tolist(), strict=True)
    ]
    path.write_text("\n".join(lines) + "\n")


def write_study(directory, participants=("A", "B"), ids=None, **analysis):
    """Returns the study, and its texts, features and responses in the order of `ids`."""
    rng = np.random.default_rng(0)
    ids = ids or [f"s{i}" for i in range(20)]
    texts, features = draw_sentences(rng, len(ids), 80), rng.normal(size=(len(ids), 4))
    responses = {name: simulate_responses(features, rng, 12) for name in participants}
    directory = directory / "my data {x}"
    directory.mkdir()
    rows = [f"{ids[i]}\t{texts[i]}\n" for i in rng.permutation(len(ids))]
    (directory / "stimuli.tsv").write_text("stimulus\ttext\n" + "".join(rows))
    files = {"features": features} | {
        f"p{i}": values for i, values in enumerate(responses.values())
    }
    for name, values in files.items():
        order = rng.permutation(len(ids))
        write_rows(directory / f"{name}.tsv", [ids[i] for i in order], values[order])
    rows = [f"{name}\tp{i}.tsv\n" for i, name in enumerate(participants)]
    (directory / "recordings.tsv").write_text("participant\tfile\n" + "".join(rows))
    study = {
        "name": "s",
        "stimuli": f"{directory.name}/stimuli.tsv",
        "recordings": f"{directory.name}/recordings.tsv",
        "models": {"true": {"kind": "table", "file": f"{directory.name}/features.tsv"}},
        "analyses": {"enc": {"kind": "encoding", "permutations": 10} | analysis},
    }
    return study, texts, features, responses

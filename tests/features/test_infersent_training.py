import json

import numpy as np
import pytest
import torch

from lexicortex.errors import InputError
from lexicortex.features.infersent import training as training_module
from lexicortex.features.infersent.encoder import create_random_encoder, load_encoder, save_encoder
from lexicortex.features.infersent.pairs import LABELS, Pair, read_pairs
from lexicortex.features.infersent.training import (
    Classifier,
    Examples,
    fit_classifier,
    train_encoder,
)
from lexicortex.study.infersent import Training
from lexicortex.study.tables import Table
from tests.features.words import generate_vectors, write_vectors

NOUNS = ["dog", "child", "artist", "flower"]
PAIRS = [Pair('A "dog ran.', "It moved.", 0), Pair("A dog ran.", "It slept.", 2)]
SNLI = [
    {"gold_label": "entailment", "sentence1": 'A "dog ran.', "sentence2": "It moved."},
    {"gold_label": "-", "sentence1": "A dog ran.", "sentence2": "It was glad."},
    {"gold_label": "contradiction", "sentence1": "A dog ran.", "sentence2": "It slept."},
]


@pytest.mark.parametrize(
    "lines",
    [
        [json.dumps(record) for record in SNLI],
        [
            "gold_label\tsentence1_parse\tsentence1\tsentence2\tlabel5",
            *(f"{r['gold_label']}\t(ROOT)\t{r['sentence1']}\t{r['sentence2']}" for r in SNLI),
        ],
        [
            "\ufeffpair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\r",
            *(f"1\t{a}\t{b}\t3.3\t{LABELS[label].upper()}\r" for a, b, label in PAIRS),
            "",
        ],
    ],
    ids=["SNLI jsonl", "SNLI txt", "SICK"],
)
def test_the_corpora_are_read_as_published(tmp_path, lines):
    (tmp_path / "pairs").write_text("\n".join(lines), encoding="utf-8")
    assert list(read_pairs(tmp_path / "pairs")) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\nx\ty\n", "row 2: expected the fields of SNLI"),
        (json.dumps(SNLI[0]) + "\n" + json.dumps(SNLI[0])[:-5], "row 2: this row is truncated"),
        (json.dumps(SNLI[0] | {"gold_label": 1}), "row 1: the label '1' is not"),
        (json.dumps(SNLI[1]), "no labelled sentence pairs"),
    ],
)
def test_invalid_corpus_is_rejected(tmp_path, content, message):
    (tmp_path / "pairs").write_text(content)
    with pytest.raises(InputError, match=message):
        list(read_pairs(tmp_path / "pairs"))


def create_classifier_and_examples():
    table = torch.tensor(np.array(list(generate_vectors(NOUNS).values())), dtype=torch.float32)
    sentences = [torch.tensor(rows) for rows in ([0], [1, 2, 3], [3, 0])]
    examples = Examples(sentences, sentences[::-1], torch.tensor([0, 1, 2]))
    return Classifier(create_random_encoder(5, 4, seed=0), table, 6), examples


def test_a_step_is_plain_gradient_descent_on_the_mean_loss():
    stepped, examples = create_classifier_and_examples()
    reference, _ = create_classifier_and_examples()
    loss = 0
    for a, b, label in zip(examples.premises, examples.hypotheses, examples.labels, strict=True):
        u, v = (reference.encoder.enc_lstm(reference.table[s])[0].max(dim=0).values for s in (a, b))
        loss -= reference.layers(torch.cat([u, v, (u - v).abs(), u * v])).log_softmax(0)[label] / 3
    loss.backward()
    (epoch,) = fit_classifier(
        stepped, examples, examples, epochs=1, batch_size=64, learning_rate=0.1
    )
    assert epoch.loss == pytest.approx(loss.item())
    for after, before in zip(stepped.parameters(), reference.parameters(), strict=True):
        torch.testing.assert_close(after, before - 0.1 * before.grad, atol=1e-7, rtol=1e-6)


def test_rate_is_divided_when_accuracy_decreases_and_best_epoch_is_restored(monkeypatch):
    classifier, examples = create_classifier_and_examples()
    accuracies = iter([0.5, 0.5, 0.8, 0.6, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1])
    weights_by_epoch = []

    def get_next_accuracy(*_):
        weights_by_epoch.append(classifier.encoder.enc_lstm.weight_ih_l0.detach().clone())
        return next(accuracies)

    monkeypatch.setattr(training_module, "compute_accuracy", get_next_accuracy)
    history = fit_classifier(
        classifier, examples, examples, epochs=50, batch_size=2, learning_rate=0.1
    )
    decrease_counts = [0, 0, 0, 0, 1, 1, 2, 3, 4, 5]  # one more takes the rate below 1e-5
    expected = [0.1 * 0.99**epoch / 5**count for epoch, count in enumerate(decrease_counts)]
    assert [epoch.learning_rate for epoch in history] == pytest.approx(expected)
    assert torch.equal(classifier.encoder.enc_lstm.weight_ih_l0, weights_by_epoch[2])
    assert not torch.equal(weights_by_epoch[2], weights_by_epoch[-1])


def run_training(directory, source, training, hidden_size, seed=0):
    encoder, summary = train_encoder(training, Table(file=source), 1, hidden_size, seed, "cpu")
    save_encoder(directory / "weights.pt", encoder)
    return summary, load_encoder(directory / "weights.pt")


def simulate_corpus(directory, has_effect):
    """The same noun entails, `no` and the same noun contradicts, and another noun is neutral."""
    rng = np.random.default_rng(0)
    for split in "train", "dev", "test":
        lines = ["sentence_A\tsentence_B\tentailment_judgment"]
        for label in rng.integers(3, size=450):
            noun, other = rng.permutation(NOUNS)[:2]
            second = [f"A {noun}", f"A wug {other}", f"No {noun}"][label]
            lines.append(
                f"A {noun} ran\t{second}\t{LABELS[label if has_effect else rng.integers(3)]}"
            )
        (directory / split).write_text("\n".join(lines))
    files = {split: directory / split for split in ("train", "dev", "test")}
    source = write_vectors(directory / "v.txt", generate_vectors([*NOUNS, "a", "no", "ran"], 8))
    return source, Training(
        **files, epochs=6, batch_size=16, learning_rate=0.5, classifier_units=32
    )


def test_training_learns_a_simulated_rule_reproducibly(tmp_path):
    summary, first = run_training(
        tmp_path, *simulate_corpus(tmp_path, has_effect=True), hidden_size=16
    )
    assert summary["accuracy"]["test"] > 0.9
    assert summary["unknown"] == ["wug"]
    repeated = run_training(tmp_path, *simulate_corpus(tmp_path, has_effect=True), hidden_size=16)[
        1
    ]
    torch.testing.assert_close(first.state_dict(), repeated.state_dict(), atol=0, rtol=0)


def test_training_on_random_labels_stays_at_chance(tmp_path):
    summary, _ = run_training(
        tmp_path, *simulate_corpus(tmp_path, has_effect=False), hidden_size=16
    )
    assert summary["accuracy"]["test"] == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.slow
def test_a_small_encoder_learns_sick(tmp_path, data):
    names = {"train": "train", "dev": "trial", "test": "test_annotated"}
    files = {split: data / "sick" / f"SICK_{name}.txt" for split, name in names.items()}
    source = data / "vectors" / "english_300d.txt.gz"
    summary, _ = run_training(tmp_path, source, Training(**files, epochs=12), hidden_size=64)
    assert summary["accuracy"]["test"] >= 0.75

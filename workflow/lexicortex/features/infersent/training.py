"""Trains the encoder to classify entailment pairs (Conneau et al. 2017)."""

from copy import deepcopy
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from lexicortex.compute import select_device
from lexicortex.errors import InputError, format_list
from lexicortex.execution.progress import log_progress, logger
from lexicortex.features.infersent.encoder import Encoder, create_random_encoder, index_sentences
from lexicortex.features.infersent.pairs import Pair, read_pairs
from lexicortex.features.infersent.tokens import is_word, tokenize_sentence
from lexicortex.features.vectors.lookup import collect_spellings, find_vectors
from lexicortex.features.vectors.reading import read_vectors
from lexicortex.study.infersent import Training
from lexicortex.study.tables import Table

LEARNING_RATE_DECAY = 0.99
LEARNING_RATE_DIVISOR = 5
MIN_LEARNING_RATE = 1e-5
MAX_GRADIENT_NORM = 5


@dataclass(frozen=True)
class Examples:
    """Sentence pairs as rows of a table of word vectors, with their classes."""

    premises: list[Tensor]
    hypotheses: list[Tensor]
    labels: Tensor


@dataclass(frozen=True)
class Epoch:
    learning_rate: float
    loss: float
    dev_accuracy: float


class Classifier(nn.Module):
    """One hidden layer over both sentences' vectors, their absolute difference and product."""

    def __init__(self, encoder: Encoder, table: Tensor, hidden_size: int) -> None:
        super().__init__()
        self.encoder, self.table = encoder, table
        input_size = 8 * encoder.enc_lstm.hidden_size
        self.layers = nn.Sequential(
            nn.Linear(input_size, hidden_size), nn.Tanh(), nn.Linear(hidden_size, 3)
        )

    def forward(self, examples: Examples, batch: Tensor) -> Tensor:
        sides = examples.premises, examples.hypotheses
        u, v = self.encoder(
            self.table, [side[row] for side in sides for row in batch.tolist()]
        ).chunk(2)
        return self.layers(torch.cat([u, v, (u - v).abs(), u * v], dim=1))


def compute_accuracy(classifier: Classifier, examples: Examples) -> float:
    with torch.no_grad():
        batches = torch.arange(len(examples.labels)).split(256)
        predictions = torch.cat([classifier(examples, batch).argmax(dim=1) for batch in batches])
    return (predictions.cpu() == examples.labels).double().mean().item()


def compute_next_learning_rate(history: list[Epoch]) -> float:
    """The rate decays after each epoch, and is also divided if the accuracy has just decreased."""
    has_decreased = any(new.dev_accuracy < old.dev_accuracy for old, new in pairwise(history[-2:]))
    return (
        history[-1].learning_rate
        * LEARNING_RATE_DECAY
        / (LEARNING_RATE_DIVISOR if has_decreased else 1)
    )


def fit_classifier(
    classifier: Classifier,
    train: Examples,
    dev: Examples,
    epochs: int,
    batch_size: int,
    learning_rate: float,
) -> list[Epoch]:
    """Run stochastic gradient descent, and restore the weights with the best accuracy on `dev`."""
    history: list[Epoch] = []
    for epoch_number in range(1, epochs + 1):
        loss = _run_epoch(classifier, train, batch_size, learning_rate)
        history.append(epoch := Epoch(learning_rate, loss, compute_accuracy(classifier, dev)))
        logger.info(
            "Epoch %d: loss %.3f, dev accuracy %.1f%%", epoch_number, loss, 100 * epoch.dev_accuracy
        )
        if epoch is max(history, key=lambda past: past.dev_accuracy):
            best_state = deepcopy(classifier.state_dict())
        if (learning_rate := compute_next_learning_rate(history)) < MIN_LEARNING_RATE:
            break
    classifier.load_state_dict(best_state)
    return history


def _run_epoch(
    classifier: Classifier, train: Examples, batch_size: int, learning_rate: float
) -> float:
    """Make one pass over the pairs in a new random order, and return the mean loss."""
    optimiser = torch.optim.SGD(classifier.parameters(), learning_rate)
    batches = torch.randperm(len(train.labels)).split(batch_size)
    total_loss = torch.zeros((), device=classifier.table.device)
    for batch in log_progress(batches, len(batches), "batches", every=60):
        optimiser.zero_grad()
        labels = train.labels[batch].to(total_loss.device)
        loss = nn.functional.cross_entropy(classifier(train, batch), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(classifier.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        total_loss += loss.detach() * len(batch)
    if not total_loss.isfinite():
        raise InputError("Training InferSent diverged. Lower 'learning_rate'.")
    return total_loss.item() / len(train.labels)


def train_encoder(
    training: Training, source: Table, version: int, hidden_size: int, seed: int, device: str
) -> tuple[Encoder, dict[str, object]]:
    """Train an encoder on a corpus of entailment pairs.

    Args:
        training: The corpus's files and the schedule.
        source: The word vectors.
        version: The InferSent version whose tokenization to use.
        hidden_size: The LSTM's size in each direction.
        seed: Seeds the initial weights and the order of the pairs.
        device: The study's `device` setting.

    Returns:
        The encoder, and a summary of its training that can be saved as JSON.
    """
    splits = [list(read_pairs(file)) for file in training.files]
    texts = sorted({text for pairs in splits for pair in pairs for text in pair[:2]})
    sentences = [tokenize_sentence(text, version) for text in texts]
    corpus_tokens = {token for sentence in sentences for token in sentence}
    vectors = find_vectors(
        corpus_tokens, read_vectors(source, collect_spellings(corpus_tokens)), {}
    )
    table, rows = index_sentences(sentences, vectors)
    rows_by_text = {text: row for text, row in zip(texts, rows, strict=True) if len(row)}
    examples = [
        _build_examples(file, pairs, rows_by_text, source)
        for file, pairs in zip(training.files, splits, strict=True)
    ]
    train, dev, *tests = examples

    torch_device = select_device(device)
    encoder = create_random_encoder(table.shape[1], hidden_size, seed)
    classifier = Classifier(encoder, table.to(torch_device), training.classifier_units)
    classifier.to(torch_device)
    history = fit_classifier(
        classifier, train, dev, training.epochs, training.batch_size, training.learning_rate
    )

    held_out = dict(zip(("dev", "test"), (dev, *tests), strict=False))
    scores = {name: compute_accuracy(classifier, pairs) for name, pairs in held_out.items()}
    notes = [f"Trained on {len(train.labels)} pairs of {training.train.name}."]
    notes += [_describe_accuracy(name, scores[name], pairs) for name, pairs in held_out.items()]
    vocabulary = set(filter(is_word, corpus_tokens))
    if unknown_words := sorted(vocabulary - vectors.keys()):
        notes.append(
            f"Training skipped {len(unknown_words)} of {len(vocabulary)} distinct words, which "
            f"have no vector: {format_list(unknown_words)}."
        )
    if skipped_count := sum(map(len, splits)) - sum(len(pairs.labels) for pairs in examples):
        notes.append(
            f"Training left out {skipped_count} pairs in which a sentence has no known token."
        )
    for note in notes:
        logger.info(note)
    epochs = [asdict(epoch) for epoch in history]
    return encoder, {"accuracy": scores, "epochs": epochs, "unknown": unknown_words, "notes": notes}


def _build_examples(
    path: Path, pairs: list[Pair], rows_by_text: dict[str, Tensor], source: Table
) -> Examples:
    pairs = [pair for pair in pairs if {pair.premise, pair.hypothesis} <= rows_by_text.keys()]
    if not pairs:
        raise InputError(f"{source.file} has no vectors for the words of {path}.")
    return Examples(
        [rows_by_text[pair.premise] for pair in pairs],
        [rows_by_text[pair.hypothesis] for pair in pairs],
        torch.tensor([pair.label for pair in pairs]),
    )


def _describe_accuracy(split_name: str, score: float, examples: Examples) -> str:
    majority_fraction = examples.labels.bincount().max().item() / len(examples.labels)
    return (
        f"Accuracy on the {len(examples.labels)} {split_name} pairs: {score:.1%} "
        f"(always giving the commonest label: {majority_fraction:.1%})."
    )

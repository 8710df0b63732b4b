"""The tokens that a transformer reads for each stimulus, and which of them are pooled."""

from collections import defaultdict
from collections.abc import Sequence
from math import isfinite

from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.features.transformer_pooling import TokenSequence
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.numbers import parse_number
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.network_models import TransformerModel
from lexicortex.text import join_texts, needs_space, normalize_text, remove_word_separators

END_OF_TEXT = "<|endoftext|>"


class TextEncoder:
    """Encodes text with the tokens that it has within running text.

    With `model.leading_space`, `encode` prepends a space if the tokenizer would otherwise give the
    first word different tokens than it has after another word.

    `is_causal` says whether the network is causal. Until the network is loaded, leave it out:
    any network but an encoder-decoder is then taken as causal.
    """

    def __init__(
        self, model: TransformerModel, source: PretrainedSource, is_causal: bool | None = None
    ) -> None:
        self.model, self.source = model, source
        # WordPiece and most SentencePiece tokenizers already treat the start as a word boundary.
        first_word, two_words = map(source.tokenizer.tokenize, ("a", "a a"))
        self._adds_space = model.leading_space and two_words != first_word * 2
        self._lead_ids = self._get_lead_ids(
            not source.is_encoder_decoder if is_causal is None else is_causal
        )

    def _get_lead_ids(self, is_causal: bool) -> list[int]:
        """The token for position 0, where a causal network's state is an outlier, if needed."""
        tokenizer, lead_token = self.source.tokenizer, self.model.lead_token
        vocabulary = tokenizer.get_vocab()
        if isinstance(lead_token, str):
            if lead_token not in vocabulary:
                raise InputError(
                    f"lead_token={lead_token!r} is not a token of {self.source.name}. Give true, "
                    f"false or a token, such as {format_list(tokenizer.all_special_tokens, 3)}."
                )
            return [vocabulary[lead_token]]
        has_prefix = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"][0]
        if has_prefix or not (lead_token and is_causal):
            return []
        # A chat model's bos_token starts a message, and may leave the outlier on the next token.
        for token in END_OF_TEXT, tokenizer.bos_token, tokenizer.eos_token:
            if token in vocabulary:
                return [vocabulary[token]]
        return tokenizer(".", add_special_tokens=False)["input_ids"][-1:]

    def encode(self, texts: Sequence[str]) -> tuple[list[int], list[int]]:
        """Return the token ids of the joined `texts`, and the indices of non-special tokens."""
        text = join_texts([remove_word_separators(normalize_text(text)) for text in texts])
        if self._adds_space and text and needs_space("", normalize_text(texts[0])):
            text = f" {text}"
        encoding = self.source.tokenizer(
            text, return_special_tokens_mask=True, split_special_tokens=True
        )
        mask = enumerate(encoding["special_tokens_mask"], len(self._lead_ids))
        text_indices = [index for index, is_special in mask if not is_special]
        return [*self._lead_ids, *encoding["input_ids"]], text_indices

    def encode_last(self, texts: Sequence[str]) -> TokenSequence:
        """Return the tokens of all `texts`, with the indices to pool for the last (maybe none)."""
        token_ids, text_indices = self.encode(texts)
        context_ids, context_indices = self.encode(texts[:-1])
        context_length = _count_common_prefix(
            [context_ids[index] for index in context_indices],
            [token_ids[index] for index in text_indices],
        )
        indices = text_indices[context_length:]
        return TokenSequence(tuple(token_ids), indices and self._select_pooled(token_ids, indices))

    def _select_pooled(self, token_ids: list[int], indices: list[int]) -> list[int]:
        if self.model.pooling != "cls":
            return indices if self.model.pooling == "mean" else indices[-1:]
        if (cls_id := self.source.tokenizer.cls_token_id) not in token_ids:
            raise InputError(
                f"{self.source.name} has no classification token. Use pooling: mean or last."
            )
        return [token_ids.index(cls_id)]


def tokenize_stimuli(encoder: TextEncoder, stimuli: Stimuli) -> list[TokenSequence]:
    """Return each stimulus's tokens, preceded by those of its context, without truncation."""
    sequences, source = {}, encoder.source
    for passage in group_passages(stimuli, encoder.model.context):
        texts = [stimuli.texts[index] for index in passage]
        for text_count, index in enumerate(passage, 1):
            sequences[index] = sequence = encoder.encode_last(texts[:text_count])
            if len(sequence.tokens) > source.max_token_count:
                raise stimuli.error(
                    index, _format_length_error(source, len(sequence.tokens), text_count > 1)
                )
            if not sequence.pooled:
                raise stimuli.error(index, f"{source.name} finds no token in this text.")
    return [sequences[index] for index in range(len(sequences))]


def tokenize_story(
    encoder: TextEncoder, story: Stimuli, starts: Sequence[int]
) -> list[TokenSequence]:
    """Return each word's tokens, preceded by those of the words from its index in `starts`."""
    sequences, source = [], encoder.source
    for index, start in enumerate(starts):
        sequence = encoder.encode_last(story.texts[start : index + 1])
        if len(sequence.tokens) > source.max_token_count:
            raise InputError(
                f"{story.path}: word {index + 1} with its context has {len(sequence.tokens)} "
                f"tokens, but {source.name} reads at most {source.max_token_count}. "
                "Lower the model's 'window'."
            )
        if not sequence.pooled:
            raise InputError(
                f"{story.path}: {source.name} finds no token in {story.texts[index]!r}."
            )
        sequences.append(sequence)
    return sequences


def group_passages(stimuli: Stimuli, column: str | None) -> list[list[int]]:
    """Return each passage's stimulus indices by `position`. An empty cell is its own passage."""
    if column is None:
        return [[index] for index in range(len(stimuli.ids))]
    for name in column, "position":
        if normalize_column_name(name) not in stimuli.columns:
            raise InputError(
                f"{stimuli.path}: 'context: {column}' needs the column {name!r}. "
                f"{format_suggestion(name, stimuli.columns)}"
            )
    single_stimuli = []
    indices_by_passage: defaultdict[str, dict[float, int]] = defaultdict(dict)
    for index, passage in enumerate(stimuli.columns[normalize_column_name(column)]):
        if not passage:
            single_stimuli.append([index])
            continue
        cell = stimuli.columns["position"][index]
        position = parse_number(cell)
        if position is None or not isfinite(position):
            raise stimuli.error(index, f"the position {cell!r} is not a number.")
        if indices_by_passage[passage].setdefault(position, index) != index:
            raise stimuli.error(index, f"{column} {passage!r} has the position {cell} twice.")
    return single_stimuli + [
        [indices[key] for key in sorted(indices)] for indices in indices_by_passage.values()
    ]


def _count_common_prefix(context_ids: list[int], token_ids: list[int]) -> int:
    """Count the tokens that both lists start with. One that spans the join is the later text's."""
    pairs = enumerate(zip(context_ids, token_ids, strict=False))
    return next((index for index, (first, second) in pairs if first != second), len(context_ids))


def _format_length_error(source: PretrainedSource, token_count: int, has_context: bool) -> str:
    subject, remedy = "this text", "analyse its words' onsets in a 'voxelwise' analysis of runs"
    if has_context:
        subject = "this text with its context"
        remedy = "name a column of shorter passages as 'context', and leave 'group' as it is"
    return (
        f"{subject} has {token_count} tokens, but {source.name} reads at most "
        f"{source.max_token_count}. Choose a model that reads more, or {remedy}."
    )

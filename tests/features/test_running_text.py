"""Networks read a stimulus as they would in running text, whatever their tokenizer."""

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from lexicortex.errors import InputError
from lexicortex.features import transformer
from lexicortex.features.embedding import EmbeddingContext
from lexicortex.features.story import transformer as story_transformer
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.features.transformer_tokens import TextEncoder, tokenize_stimuli, tokenize_story
from lexicortex.study.network_models import TransformerModel
from tests.features.networks import create_stimuli, require_hub_model, save_network

CORPUS = ["so the dog ran", "so it's late and we'll go", "so l'homme said 老师看见苹果 a a."] * 5
SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
# Each family's architecture, and the tokens that must precede the text.
FAMILIES = {
    "gpt2": ("gpt2", ["<|endoftext|>"]),
    "chat": ("llama", ["<|endoftext|>"]),
    "roberta": ("roberta", ["<s>"]),
    "llama": ("llama", ["<s>"]),
    "gemma": ("llama", ["<s>"]),
    "sentencepiece": ("t5", []),
    "wordpiece": ("bert", ["<s>"]),
}


def train_tokenizer(family):
    special_tokens = SPECIAL_TOKENS + ["<|endoftext|>"] * (family in ("gpt2", "chat"))
    backend, trainer_class = Tokenizer(models.BPE(unk_token="<unk>")), trainers.BpeTrainer
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if family == "wordpiece":
        backend = Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer_class = trainers.WordPieceTrainer
    elif family in ("llama", "gemma", "sentencepiece"):
        scheme = "always" if family == "sentencepiece" else "never"
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme)
    if family == "llama":  # Llama 2 prepends its word marker even to a space
        backend.normalizer = normalizers.Prepend("▁")
    trainer = trainer_class(special_tokens=special_tokens, show_progress=False)
    backend.train_from_iterator(CORPUS, trainer)
    if family not in ("gpt2", "chat"):
        templates = {"llama": "<s> $A", "gemma": "<s> $A", "sentencepiece": "$A </s>"}
        backend.post_processor = processors.TemplateProcessing(
            templates.get(family, "<s> $A </s>"), special_tokens=[("<s>", 1), ("</s>", 2)]
        )
    bos_token = "<|endoftext|>" if family == "gpt2" else "<s>"
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", bos_token=bos_token, eos_token="</s>"
    )


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    directories = {}
    for family, (architecture, _) in FAMILIES.items():
        directories[family] = directory = str(tmp_path_factory.mktemp(family))
        tokenizer = train_tokenizer(family)
        sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
        sizes |= {"vocab_size": len(tokenizer), "intermediate_size": 16, "d_ff": 16, "d_kv": 8}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(directory)
        tokenizer.save_pretrained(directory)
    return directories


def create_model(name, **options):
    return TransformerModel(kind="transformer", model=str(name), **options)


def create_encoder(name, **options):
    return TextEncoder(create_model(name, **options), PretrainedSource(name, None))


def check_running_text(name, expected_prefix):
    """In every path, the pooled tokens are those that the text has after another word."""
    encoder = create_encoder(name)
    tokenizer = encoder.source.tokenizer
    expected = tokenizer.tokenize("so the dog ran")[1:]
    passage = create_stimuli(["the dog", "ran"], story=["a", "a"], position=["1", "2"])
    for sequences in (
        tokenize_stimuli(encoder, create_stimuli(["the dog ran"])),
        tokenize_stimuli(create_encoder(name, context="story"), passage),
        tokenize_story(encoder, create_stimuli(["the", "dog", "ran"]), [0, 0, 2]),
    ):
        pooled_ids = [sequence.tokens[i] for sequence in sequences for i in sequence.pooled]
        assert tokenizer.convert_ids_to_tokens(pooled_ids) == expected
        prefix_ids = list(sequences[0].tokens[: sequences[0].pooled[0]])
        assert tokenizer.convert_ids_to_tokens(prefix_ids) == expected_prefix


@pytest.mark.parametrize("family", FAMILIES)
def test_tokens_match_running_text(directories, family):
    check_running_text(directories[family], FAMILIES[family][1])


@pytest.mark.parametrize("family", FAMILIES)
def test_features_match_reference(directories, family):
    source = PretrainedSource(directories[family], None)
    prefix = FAMILIES[family][1]
    suffix = ["</s>"] * (family in ("roberta", "sentencepiece", "wordpiece"))
    tokens = [*prefix, source.tokenizer.tokenize("so the dog")[-1], *suffix]
    with torch.no_grad():
        output = source.load_trained()(
            torch.tensor([source.tokenizer.convert_tokens_to_ids(tokens)])
        )
    model, sheet = create_model(directories[family]), create_stimuli(["dog"])
    for embedding in (
        transformer.embed_stimuli(model, sheet, EmbeddingContext()),
        story_transformer.embed_stimuli(model, [sheet], EmbeddingContext()),
    ):
        expected = output.last_hidden_state[:, len(prefix)]
        np.testing.assert_allclose(embedding.layers["L1"], expected, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_options_restore_the_tokenizer_defaults(directories, family):
    encoder = create_encoder(directories[family], leading_space=False, lead_token=False)
    assert encoder.encode(["the dog"])[0] == encoder.source.tokenizer("the dog")["input_ids"]


def test_lead_token_can_be_named(directories):
    assert create_encoder(directories["chat"], lead_token="<s>").encode(["dog"])[0][0] == 1
    with pytest.raises(InputError, match="lead_token='<bos>' is not a token"):
        create_encoder(directories["chat"], lead_token="<bos>")


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["it", "’s", "late", "and", "we", "'ll", "go", "."], " it's late and we'll go."),
        (["l'", "homme", "said"], " l'homme said"),
        (["老师", "看见 苹果"], "老师看见苹果"),
    ],
)
def test_story_words_are_joined_as_written(directories, words, text):
    encoder = create_encoder(directories["gpt2"])
    sequences = tokenize_story(encoder, create_stimuli(words), [0] * len(words))
    assert list(sequences[-1].tokens[1:]) == encoder.source.tokenizer(text)["input_ids"]


def create_encoder_decoder(name):
    if name == "t5-encoder":
        config = transformers.T5Config(vocab_size=30, d_model=16, d_ff=16, d_kv=8, num_layers=2)
        return transformers.T5EncoderModel(config)
    sizes = {"vocab_size": 30, "hidden_size": 16, "intermediate_size": 16, "head_dim": 4}
    options = {
        "t5": {"d_model": 16, "d_ff": 16, "num_layers": 2, "num_decoder_layers": 3},
        "bart": {"d_model": 16, "encoder_layers": 2, "decoder_layers": 3},
        "t5gemma": {
            "encoder": sizes | {"num_hidden_layers": 2},
            "decoder": sizes | {"num_hidden_layers": 3},
        },
    }[name]
    config = transformers.AutoConfig.for_model(name, vocab_size=30, **options)
    return transformers.AutoModel.from_config(config)


@pytest.mark.parametrize("name", ["t5-encoder", "t5", "bart", "t5gemma"])
def test_encoder_decoder_gives_its_encoder_layers(tmp_path, name):
    save_network(tmp_path, "t5")
    network = create_encoder_decoder(name).eval()
    network.save_pretrained(tmp_path)
    model, sheet = create_model(tmp_path), create_stimuli(["the dog"])
    layers = transformer.embed_stimuli(model, sheet, EmbeddingContext()).layers
    assert list(layers) == transformer.validate_model(model, sheet) == ["L0", "L1", "L2"]
    token_ids = (
        PretrainedSource(str(tmp_path), None).tokenizer("the dog", return_tensors="pt").input_ids
    )
    with torch.no_grad():
        expected = network.encoder(token_ids).last_hidden_state.mean(1)
    np.testing.assert_allclose(layers["L2"], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected_prefix"),
    [
        ("distilbert/distilgpt2", ["<|endoftext|>"]),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", ["<|endoftext|>"]),
        ("FacebookAI/roberta-base", ["<s>"]),
        ("google-t5/t5-small", []),
        ("sentence-transformers/all-MiniLM-L6-v2", ["[CLS]"]),
    ],
)
def test_hub_tokenizers_match_running_text(name, expected_prefix):
    check_running_text(require_hub_model(name), expected_prefix)

"""A Hugging Face model's files. None of its own code is run, and pickles give tensors only."""

import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import cached_file

from lexicortex.errors import InputError, format_list
from lexicortex.features.legacy_checkpoint import read_legacy_state_dict


class PretrainedSource:
    """One version of a model: its configuration and tokenizer, and its network on demand."""

    def __init__(self, name: str, revision: str | None) -> None:
        # The library's own reports are about the prediction heads, which are not used.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.name = name
        self.location = str(Path(name).expanduser())
        self.revision = self._resolve_commit(revision)
        self._options: dict[str, Any] = {"revision": self.revision, "trust_remote_code": False}
        with self._convert_load_errors("configuration"):
            self.config = transformers.AutoConfig.from_pretrained(self.location, **self._options)
            text_config = _get_encoder_config(self.config)
            text_config.use_cache = False
            # In a flat encoder-decoder configuration, num_hidden_layers may be the decoder's.
            self.layer_count: int = (
                getattr(text_config, "encoder_layers", None) or text_config.num_hidden_layers
            )
        with self._convert_load_errors("tokenizer"):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.location, **self._options
            )
        # Without its files, a tokenizer still loads, and knows only its special tokens.
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(
                f"{name}: the tokenizer's files are missing. Save the tokenizer beside the model."
            )
        limits = (
            self.tokenizer.model_max_length,
            getattr(text_config, "max_position_embeddings", None),
        )
        self.max_token_count: int = min(limit for limit in limits if limit and limit > 0)

    @property
    def is_encoder_decoder(self) -> bool:
        """Whether the architecture has both. A saved `T5EncoderModel` overrides this to false."""
        return bool(self.config.is_encoder_decoder or type(self.config).is_encoder_decoder)

    def load_trained(self) -> torch.nn.Module:
        with self._convert_load_errors("weights"):
            network, report = self._load_network()
        # The library fills missing weights at random. A pooler or a decoder is never run.
        encoder = self._get_encoder(network)
        encoder_ids = {id(tensor) for tensor in encoder.state_dict(keep_vars=True).values()}
        tensors = network.state_dict(keep_vars=True)
        if missing := sorted(
            key
            for key in report["missing_keys"]
            if "pooler" not in key and id(tensors.get(key)) in encoder_ids
        ):
            raise InputError(
                f"{self.name}: the weights do not match the configuration. "
                f"They lack {format_list(missing, 3)}."
            )
        return encoder

    def create_untrained(self, seed: int) -> torch.nn.Module:
        with torch.random.fork_rng(devices=[]), self._convert_load_errors("configuration"):
            torch.manual_seed(seed)
            network = transformers.AutoModel.from_config(
                self.config, dtype=torch.float32, trust_remote_code=False
            )
        return self._get_encoder(network)

    def _load_network(self) -> tuple[transformers.PreTrainedModel, dict[str, Any]]:
        """Return the network with its weights, and the library's report of missing keys."""
        options = {"config": self.config, "dtype": torch.float32, "output_loading_info": True}
        try:
            return transformers.AutoModel.from_pretrained(
                self.location, weights_only=True, **options, **self._options
            )
        except pickle.UnpicklingError:
            # With `weights_only`, torch refuses every checkpoint that is not a zip archive.
            checkpoint = cached_file(self.location, "pytorch_model.bin", revision=self.revision)
            if zipfile.is_zipfile(checkpoint):
                raise
        with Path(checkpoint).open("rb") as file:
            state_dict = read_legacy_state_dict(file)
        # `AutoModel` accepts no state dict, so get its class from a network without storage.
        with torch.device("meta"):
            network = transformers.AutoModel.from_config(self.config, trust_remote_code=False)
        return type(network).from_pretrained(None, state_dict=state_dict, **options)

    def _get_encoder(self, network: transformers.PreTrainedModel) -> torch.nn.Module:
        encoder = network.get_encoder() if self.is_encoder_decoder else network
        encoder = getattr(encoder, "text_model", encoder)  # of CLIP and its like
        if (input_name := getattr(encoder, "main_input_name", "input_ids")) != "input_ids":
            raise InputError(
                f"{self.name} reads {input_name!r}, not text. Choose a language model."
            )
        return encoder.eval()

    def _resolve_commit(self, revision: str | None) -> str | None:
        """Return the hub commit that all files are loaded from, or None for a local directory."""
        if Path(self.location).is_dir():
            if revision:
                raise InputError(f"{self.name} is a directory, so it has no 'revision'.")
            return None
        try:
            config = cached_file(self.name, "config.json", revision=revision)
        except Exception as error:
            raise InputError(
                f"{self.name}: this is not a directory, and the Hugging Face hub request failed. "
                f"Check the name, the revision and the connection. ({_get_first_line(error)})"
            ) from None
        return Path(str(config)).parent.name

    @contextmanager
    def _convert_load_errors(self, part: str) -> Iterator[None]:
        """The hub, safetensors, tokenizers and torch raise errors with no common class."""
        try:
            yield
        except Exception as error:
            raise InputError(
                f"{self.name}: its {part} cannot be loaded. A file may be missing or damaged, or "
                f"need the model's own code, which is never run. ({_get_first_line(error)})"
            ) from None


def _get_encoder_config(config: transformers.PreTrainedConfig) -> transformers.PreTrainedConfig:
    """Return the configuration of the text layers that are run, without any decoder."""
    encoder = getattr(config, "encoder", None)
    if isinstance(encoder, transformers.PreTrainedConfig):
        config = encoder
    return config.get_text_config()


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

"""Transformer features against a loop over sentences, on the same loaded network.

python benchmarks/transformer.py STIMULI.tsv [MODEL] [THREADS]
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from lexicortex.features.transformer_pooling import pool_layers
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.features.transformer_tokens import TextEncoder, tokenize_stimuli
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.network_models import TransformerModel


def main(path, name="google-bert/bert-large-uncased", threads="1"):
    torch.set_num_threads(int(threads))
    stimuli = read_stimuli(Path(path))
    model = TransformerModel(kind="transformer", model=name, leading_space=False, lead_token=False)
    source = PretrainedSource(name, None)
    network = source.load_trained()

    def run_batched():
        sequences = tokenize_stimuli(TextEncoder(model, source), stimuli)
        layers = pool_layers(network, sequences, range(source.layer_count + 1))
        return np.stack(list(layers.values()), axis=1)

    @torch.inference_mode()
    def run_loop(texts=stimuli.texts):
        rows = []
        for text in texts:
            encoded = source.tokenizer(text, return_special_tokens_mask=True, return_tensors="pt")
            is_text = encoded.pop("special_tokens_mask")[0] == 0
            states = network(**encoded, output_hidden_states=True).hidden_states
            rows.append(torch.cat(states)[:, is_text].mean(1))
        return torch.stack(rows).numpy()

    run_loop(stimuli.texts[:2])  # reads the weights from disk
    seconds, results = [], []
    for run_method in run_loop, run_batched:
        start, cpu = time.perf_counter(), time.process_time()
        results.append(run_method())
        seconds.append(time.process_time() - cpu)
        print(
            f"{run_method.__name__}: {seconds[-1]:.1f} CPU s, {time.perf_counter() - start:.1f} s"
        )
    print(f"{name}, {len(stimuli.ids)} stimuli: {seconds[0] / seconds[1]:.1f}× faster")
    difference = np.abs(results[0] - results[1]).max()
    print(f"largest difference {difference:.1e}, largest value {np.abs(results[0]).max():.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

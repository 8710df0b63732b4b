"""ELMo's layers for each token: `python elmo.py REQUEST.json STATES.npy`.

This runs in the environment of envs/elmo.yaml, on Python 3.10, without lexicortex. The request
holds the paths `options` and `weights`, and `sentences`, each a list of tokens. The result has
shape (token_count, layer_count, feature_count), with the sentences concatenated.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from allennlp.modules.elmo import _ElmoBiLm, batch_to_ids

BATCH_TOKENS = 1024


def main(request_path: Path, states_path: Path) -> None:
    request = json.loads(request_path.read_bytes())
    sentences = request["sentences"]
    # The public `Elmo` class gives only a weighted sum of the layers.
    network = _ElmoBiLm(request["options"], request["weights"]).eval()
    starts = np.cumsum([0, *map(len, sentences)]).tolist()
    indices_by_length = defaultdict(list)
    for index, sentence in enumerate(sentences):
        indices_by_length[len(sentence)].append(index)

    partial_path = states_path.with_name(f".partial-{states_path.name}")
    shape = (starts[-1], network.num_layers, network.get_output_dim())
    states = np.lib.format.open_memmap(partial_path, "w+", np.float32, shape)
    for length, indices in indices_by_length.items():
        indices.sort(key=sentences.__getitem__)
        batch_size = max(1, BATCH_TOKENS // length)
        for offset in range(0, len(indices), batch_size):
            batch = indices[offset : offset + batch_size]
            # Otherwise the LSTMs start from where the last batch left them, even in eval mode.
            network._elmo_lstm.reset_states()
            with torch.no_grad():
                layers = network(batch_to_ids([sentences[i] for i in batch]))["activations"]
            for index, sentence in zip(batch, torch.stack(layers, dim=2), strict=True):
                states[starts[index] : starts[index + 1]] = sentence[1:-1]  # without <S> and </S>
    states.flush()
    partial_path.replace(states_path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

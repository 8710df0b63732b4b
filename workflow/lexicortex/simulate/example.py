"""The small example data that a new study starts with."""

from pathlib import Path

import numpy as np

from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.sheets.writing import write_recordings
from lexicortex.simulate.anatomy import write_brain
from lexicortex.simulate.betas import Effect, write_participant
from lexicortex.simulate.sentences import write_stimuli
from lexicortex.simulate.truth import write_truth
from lexicortex.simulate.vectors import simulate_word_vectors, write_vectors
from lexicortex.study import simulated_files as files
from lexicortex.study.simulation import Signal, Simulation
from lexicortex.text import split_lowercase_words

EXAMPLE = Simulation(participants=8, sentences=60, repeats=[3], voxel_size=8)
SEED = 0


def write_example(directory: Path) -> None:
    """Write a study's input files to `directory`. Mean word vectors drive one region."""
    write_stimuli(directory / files.STIMULI, EXAMPLE.sentences, SEED)
    stimuli = read_stimuli(directory / files.STIMULI)
    write_vectors(directory / files.VECTORS, stimuli.texts, EXAMPLE.dimensions, SEED)
    vectors = simulate_word_vectors(stimuli.texts, EXAMPLE.dimensions, SEED)
    means = [
        np.mean([vectors[word] for word in split_lowercase_words(text)], axis=0)
        for text in stimuli.texts
    ]

    write_brain(directory, EXAMPLE.voxel_size, EXAMPLE.voxels)
    signal = Signal(
        model="meaning",
        regions=["L_PosTemp"],
        strength=0.6,
        atlas=directory / files.ATLAS,
        labels=directory / files.ATLAS_LABELS,
    )
    [voxel_mask] = write_truth(directory / files.TRUTH, [signal], directory / files.MASK)

    recordings = files.list_simulated_recordings(EXAMPLE, directory)
    for participant_index, participant in enumerate(recordings):
        write_participant(
            directory / files.BETAS.format(participant=participant),
            directory / files.TRIALS.format(participant=participant),
            participant=participant,
            stimuli=stimuli.ids,
            repeats=EXAMPLE.get_repeat_count(participant_index),
            mask=directory / files.MASK,
            effects=[Effect(signal.model, np.stack(means), voxel_mask, signal.strength)],
            fwhm=EXAMPLE.fwhm,
            seed=SEED,
        )
    write_recordings(directory / files.RECORDINGS, recordings)

"""Write the request that `elmo.py` reads."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.execution.checksums import compute_checksum
from lexicortex.features.elmo import tokenize_text, validate_model
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.network_models import ElmoModel


def main(stimuli: Path, request: Path, settings: ElmoModel) -> None:
    sheet = load_stimuli(stimuli)
    validate_model(settings, sheet)  # downloaded files did not exist when the study was validated
    paths = {"options": str(settings.options), "weights": str(settings.weights)}
    # The rule `elmo` must see a changed request whenever one of these files changes.
    checksums = [compute_checksum(path) for path in (settings.options, settings.weights)]
    sentences = [tokenize_text(text) for text in sheet.texts]
    write_json(request, {**paths, "checksums": checksums, "sentences": sentences})


run_job(main)

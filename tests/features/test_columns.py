"""The model kind `columns`."""

import numpy as np
import pandas as pd
import pytest

from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.features import columns, table
from lexicortex.features.embedding import SINGLE_LAYER, EmbeddingContext
from lexicortex.features.story import columns as story_columns
from lexicortex.features.story.kinds import get_story_module
from lexicortex.features.story.words import collect_distinct_stories
from lexicortex.sheets.events import read_events
from lexicortex.study.word_models import ColumnsModel, TableModel
from lexicortex.validation.study import check_study
from tests.features.networks import create_stimuli, save_network

EVENTS = "onset\tduration\tword\tSurprisal\n3\t.4\tthe\t7\n1\t.2\tthe\t2\n2\t.3\tsp\tn/a\n"


def create_model(names, **options):
    return ColumnsModel(kind="columns", columns=names, **options)


def embed_story(directory, model, *event_texts):
    paths = [directory / f"run{index}.tsv" for index in range(len(event_texts))]
    for path, text in zip(paths, event_texts, strict=True):
        path.write_text(text)
    return story_columns.embed_stimuli(
        model, collect_distinct_stories(map(read_events, paths)), EmbeddingContext()
    )


def test_stimulus_columns_are_read_in_the_listed_order():
    sheet = create_stimuli(["a", "b"], pitch=["1,5", "NA"], depth=["2", "3"])
    embedding = columns.embed_stimuli(
        create_model(["Depth", "pitch"], empty=0), sheet, EmbeddingContext()
    )
    assert embedding.layers[SINGLE_LAYER].tolist() == [[2, 1.5], [3, 0]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pitch", "row 3: the 'pitch' cell is empty"),
        ("text", "row 2, column 'text': 'a' is not a number"),
        ("pich", "no column 'pich'. Did you mean 'pitch'"),
    ],
)
def test_invalid_column_is_rejected(name, message):
    with pytest.raises(InputError, match=message):
        columns.validate_model(create_model(name), create_stimuli(["a", "b"], pitch=["1", ""]))


def test_each_occurrence_has_separate_values(tmp_path):
    embedding = embed_story(tmp_path, create_model(["surprisal", "duration"]), EVENTS, EVENTS)
    assert embedding.layers[SINGLE_LAYER].tolist() == [[2, 0.2], [7, 0.4]]


def test_runs_of_one_story_must_have_equal_values(tmp_path):
    with pytest.raises(InputError, match="differ in 'surprisal' at word 2, 'the'"):
        embed_story(tmp_path, create_model("surprisal"), EVENTS, EVENTS.replace("7", "8"))


def test_errors_recommend_columns_for_occurrences(tmp_path):
    (path := tmp_path / "surprisal.tsv").write_text("word\tsurprisal\ns0\t1\ns0\t2\n")
    model = TableModel(kind="table", file=path)
    with pytest.raises(InputError, match=r"each occurrence .* \{kind: columns"):
        get_story_module("surprisal", model)
    with pytest.raises(InputError, match=r"occurrences .* \{kind: columns"):
        table.validate_model(model, create_stimuli(["the"]))


def test_check_shows_words_and_tokens_and_finds_event_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    words = ["THE", "sp", "DOG", *(f"WORD{index}" for index in range(97))]
    events = {"onset": np.arange(100) * 3.7, "duration": 0.3, "word": words}
    pd.DataFrame(events | {"pitch": random.random(100)}).to_csv("events.csv", index=False)
    pd.DataFrame(random.random((200, 2)), columns=["a", "b"]).to_csv("bold.csv", index=False)
    (tmp_path / "runs.csv").write_text(
        "participant,session,file,events,tr\nP,1,bold.csv,events.csv,2"
    )
    (tmp_path / "stimuli.csv").write_text("stimulus,text\ns1,CHILD RAN.\n")
    models = {
        "pitch": {"kind": "columns", "columns": "pitch"},
        "net": {
            "kind": "transformer",
            "model": save_network(tmp_path / "net", "gpt2"),
            "window": 4,
        },
    }
    analyses = {"story": {"kind": "voxelwise", "runs": "runs.csv"}}
    context = build_context(
        {"name": "s", "stimuli": "stimuli.csv", "models": models, "analyses": analyses}, "s"
    )
    output = "\n".join(check_study(context))
    for expected in (
        "words of 's1': child | ran\n",
        "first tokens <|endoftext|> | child | ran | .\n",
        "99 words in events.csv: the | dog | ",
        "first tokens <|endoftext|> | the | dog | ",
        "not words: sp.",
        "'text' is in capitals",
        "'word' is in capitals",
        "models.pitch: columns, on 1 story",
    ):
        assert expected in output
    assert context.study.stimulus_models == ["net"]

import shutil
from contextlib import chdir

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from lexicortex.analyses.encoding.partition import group_participants
from lexicortex.analyses.glm.localizers import check_localizers
from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.plotting.stamp import PNG_STAMP_KEY, SIMULATED_STAMP
from lexicortex.recordings.selection import Selection
from lexicortex.recordings.store import open_store
from lexicortex.tables import read_table
from lexicortex.validation.study import check_study
from tests.workflow.running import count_jobs_by_rule, run_snakemake

RUNS = {"simulated": "runs.tsv"}
MAP = "results/s/loc/maps/{participant}/language_t.nii.gz"
ATLAS = {"atlas": {"simulated": "atlas.nii.gz"}, "labels": {"simulated": "atlas.tsv"}}
SIGNAL = [
    {"model": "bow", "regions": "L_PosTemp", "strength": 0.5},
    {"response": "common", "regions": ["L_PosTemp", "L_IFG"], "strength": 0.5},
]
STUDY = {
    "name": "s",
    "simulate": {"sentences": 60, "voxel_size": 8, "runs": {"participants": 2, "signal": SIGNAL}},
    "recordings": {"runs": RUNS},
    "models": {"bow": {"kind": "bow", "vectors": {"simulated": "vectors.txt"}}},
    "regions": {"top": {**ATLAS, "include": ["L_PosTemp", "L_IFG"], "localizer": MAP, "top": 25}},
    "analyses": {
        "loc": {
            "kind": "glm",
            "runs": RUNS,
            "contrasts": {"language": "sentence - probe"},
            "independent_contrasts": "language",
        },
        "enc": {"kind": "encoding", "regions": "top", "voxels": 20, "permutations": 0},
    },
}


def build_edited_study(name, **settings):
    return STUDY | {"analyses": STUDY["analyses"] | {name: STUDY["analyses"][name] | settings}}


@pytest.fixture
def table_study(tmp_path):
    """A study of two participants' region tables, in the working directory."""
    rows = ["participant\tsession\tfile\tevents\ttr"]
    for seed, name in enumerate(["a 1", "b"]):
        values = np.random.default_rng(seed).normal(size=(100, 3))
        np.savetxt(tmp_path / f"{name}.txt", values, header="x y z", comments="")
        event_rows = [f"{10 * i}\t2\ts{i % 8}\tword\n" for i in range(16)]
        events = "".join(["onset\tduration\tstimulus\ttrial_type\n", *event_rows])
        (tmp_path / f"{name}.tsv").write_text(events)
        rows.append(f"{name}\t1\t{name}.txt\t{name}.tsv\t2")
    (tmp_path / "runs.tsv").write_text("\n".join(rows))
    texts = (f"s{i}\tword{i}" for i in range(8))
    (tmp_path / "stimuli.tsv").write_text("\n".join(["stimulus\ttext", *texts]))
    analyses = {
        "glm": {"kind": "glm", "runs": "runs.tsv"},
        "enc": {"kind": "encoding", "voxels": 3},
    }
    with chdir(tmp_path):
        yield {
            "name": "t",
            "stimuli": "stimuli.tsv",
            "recordings": {"runs": "runs.tsv", "random_order": True},
            "models": {"random": {"kind": "random"}},
            "analyses": analyses,
        }


def test_check_summarizes_runs_and_reports_every_error(table_study, tmp_path):
    summary = check_study(build_context(table_study))
    assert "recordings, participant 'b': 1 run(s), 100 volumes, 3 channel(s): " in str(summary)
    first, second = tmp_path / "a 1.tsv", tmp_path / "b.tsv"
    second.write_text(second.read_text().replace("s7", "n/a"))
    assert len(group_participants(build_context(table_study), allow_missing=True)) == 2
    first.write_text(first.read_text().replace("0\t2\t", "0000\t2000\t"))
    table_study["analyses"]["glm"]["contrasts"] = {"c": "words"}
    with pytest.raises(InputError) as raised:
        check_study(build_context(table_study))
    for part in "milliseconds", "Did you mean 'word'", "'s7'":
        assert part in str(raised.value)


def test_fixed_order_is_rejected_unless_declared_random(table_study, tmp_path):
    for name in "a 1", "b":
        event_rows = (f"{10 * i}\t2\ts{i}\tword" for i in range(16))
        events = "\n".join(["onset\tduration\tstimulus\ttrial_type", *event_rows])
        (tmp_path / f"{name}.tsv").write_text(events)
    texts = (f"s{i}\tword{i}" for i in range(16))
    (tmp_path / "stimuli.tsv").write_text("\n".join(["stimulus\ttext", *texts]))
    table_study["analyses"]["enc"]["voxels"] = "all"
    random_order_context = build_context(table_study)
    check_study(random_order_context)
    default_context = build_context(table_study | {"recordings": {"runs": "runs.tsv"}})
    with pytest.raises(InputError, match=r"analyses.enc: .*the stimuli keep the same neighbours"):
        check_study(default_context)


def test_localizer_encodes_ids_and_requires_every_participant(table_study, tmp_path):
    def build_study_context(contrast, sheet):
        path = f"results/t/glm/maps/{{participant}}/{contrast}_t.nii.gz"
        region_set = {"atlas": "atlas.nii", "localizer": path, "top": 3}
        analyses = {"glm": {"kind": "glm", "runs": sheet, "independent_contrasts": contrast}}
        analyses["enc"] = {"kind": "encoding", "regions": "top"}
        return build_context(table_study | {"regions": {"top": region_set}, "analyses": analyses})

    regions = (
        build_study_context("word", "runs.tsv").study.regions["top"].resolve_for_participant("a 1")
    )
    assert regions.localizer.parent.name == "a%201"
    (tmp_path / "one.tsv").write_text((tmp_path / "runs.tsv").read_text().rpartition("\n")[0])
    with pytest.raises(InputError, match=r"(?s)no runs of 'b'.*'a 1' lacks. Did you mean 'word'"):
        check_study(build_study_context("words", "one.tsv"))


@pytest.mark.parametrize("directory", ["maps/{participant}", "group"])
@pytest.mark.parametrize(
    "analysis",
    [
        {"kind": "encoding"},
        {"kind": "glm", "runs": "runs.tsv"},
        {"kind": "voxelwise", "runs": "runs.tsv"},
    ],
)
def test_localizer_is_rejected_only_with_common_runs(table_study, tmp_path, directory, analysis):
    localizer = f"results/t/loc/{directory}/word_t.nii.gz"
    study = table_study | {
        "regions": {"top": {"atlas": "atlas.nii", "localizer": localizer, "top": 3}},
        "analyses": {"loc": {"kind": "glm", "runs": "loc.tsv"}, "a": analysis | {"regions": "top"}},
    }
    (tmp_path / "loc.tsv").write_text((tmp_path / "runs.tsv").read_text().replace(".txt", "-2.txt"))
    check_localizers(build_context(study), "loc")
    (tmp_path / "b-2.txt").symlink_to("b.txt")
    with pytest.raises(InputError, match=r"analyses.a: .*'b.txt'. That is circular.* no run in"):
        check_study(build_context(study))


@pytest.mark.slow
def test_edited_events_rerun_only_that_participant(table_study, tmp_path):
    stores = [f"results/t/_work/store/{key}.h5" for key in ("a%201", "b")]
    run_snakemake(tmp_path, table_study, *stores, "results/t/glm/tests.tsv")
    events = tmp_path / "b.tsv"
    events.write_text(events.read_text().replace("\n10\t", "\n11\t"))
    jobs = count_jobs_by_rule(tmp_path, table_study)
    assert (jobs["store"], jobs["glm"]) == (1, 1)


@pytest.mark.parametrize(
    ("localizer", "settings", "message"),
    [
        (MAP.replace("language", "langauge"), {}, "Did you mean 'language'"),
        (MAP.replace("}/", "}_"), {}, "does not write"),
        (MAP, {"regions": "top"}, "circular"),
        (MAP, {"independent_contrasts": []}, "analyses.enc: .* circular"),
    ],
)
def test_invalid_localizers_are_rejected(localizer, settings, message):
    regions = {"top": STUDY["regions"]["top"] | {"localizer": localizer}}
    with pytest.raises(InputError, match=message):
        check_localizers(
            build_context(build_edited_study("loc", **settings) | {"regions": regions}), "loc"
        )


@pytest.mark.slow
def test_simulated_effect_is_recovered_from_localized_betas(tmp_path):
    run_snakemake(tmp_path, STUDY)
    results = tmp_path / "results" / "s"
    scores = read_table(results / "enc" / "scores.tsv")
    effects = (scores.score - scores.chance).groupby(scores.region)
    assert effects.min()["L_PosTemp"] > 0.25
    assert abs(effects.mean()["L_IFG"]) < 0.1
    assert not list(results.glob("simulated/*betas*"))
    with open_store(results / "_work" / "store" / "P01.h5") as store:
        assert store.simulated
        assert store.present.shape == (60, 3)

    selection = Selection.load(results / "_work" / "analyses" / "enc" / "select" / "P02.h5")
    t = nib.load(tmp_path / MAP.format(participant="P02")).get_fdata()
    atlas = nib.load(results / "simulated" / "atlas.nii.gz").get_fdata()
    selected_t = t.flat[selection.geometry.index[selection.regions["L_IFG"].channels]]
    np.testing.assert_array_equal(np.sort(selected_t), np.sort(t[atlas == 7])[-25:])
    assert selected_t.min() > 5

    assert not count_jobs_by_rule(tmp_path, STUDY)
    jobs = count_jobs_by_rule(tmp_path, build_edited_study("loc", hrf="glover"))
    assert (jobs["glm"], jobs["glm_group"], jobs["select"]) == (2, 1, 2)
    assert jobs.keys().isdisjoint(["store", "simulate_runs"])
    jobs = count_jobs_by_rule(tmp_path, STUDY | {"recordings": {"runs": RUNS, "drift": "cubic"}})
    assert (jobs["store"], jobs["select"]) == (2, 2)
    assert jobs.keys().isdisjoint(["glm", "glm_group", "simulate_runs"])
    jobs = count_jobs_by_rule(
        tmp_path, STUDY | {"recordings": {"runs": RUNS, "random_order": True}}
    )
    assert "store" not in jobs

    # A study that reads a copy of the simulated files must also label its figures as simulated.
    shutil.copytree(results / "simulated", tmp_path / "data")
    second_study = {"name": "later", "analyses": {"loc": {"kind": "glm", "runs": "data/runs.tsv"}}}
    run_snakemake(tmp_path, second_study)
    with Image.open(tmp_path / "results/later/loc/figures/participants-sentence.png") as figure:
        assert figure.info[PNG_STAMP_KEY] == SIMULATED_STAMP


def test_impulses_with_different_trs_are_rejected(table_study, tmp_path):
    sheet = tmp_path / "runs.tsv"
    sheet.write_text(
        sheet.read_text().replace("b\t1\tb.txt\tb.tsv\t2", "a 1\t2\tb.txt\tb.tsv\t2.5")
    )
    table_study["recordings"] = {"runs": "runs.tsv", "random_order": True}
    check_study(build_context(table_study))
    glm_only = {"name": "t", "analyses": {"g": table_study["analyses"]["glm"] | {"impulses": True}}}
    with pytest.raises(InputError, match=r"analyses.g: .* the TRs '2.0', '2.5'"):
        check_study(build_context(glm_only))
    for events in tmp_path / "a 1.tsv", tmp_path / "b.tsv":
        events.write_text(events.read_text().replace("\t2\t", "\t0\t"))
    with pytest.raises(InputError, match=r"recordings, participant 'a 1': .* the TRs"):
        check_study(build_context(table_study))

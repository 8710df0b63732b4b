"""The shipped studies of Anderson et al. (2021)."""

import pytest
import transformers

from lexicortex.config import build_context, read_config
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.anatomy import LOBES
from lexicortex.tables import read_table
from lexicortex.text import split_lowercase_words, split_words
from tests.workflow.running import CHECKOUT, count_jobs_by_rule, run_snakemake

STUDIES = CHECKOUT / "config" / "studies"
SIGNAL_REGIONS = ["LH_AntTemp", "LH_PosTemp"]


def build_substitute_study(directory, data, stimuli, bert, participants):
    """Return the paper's study with substitute files, and every other setting unchanged."""
    study = read_config(STUDIES / "anderson2021.yaml")
    models, regions = study["models"], study["regions"]
    for name in "infersent", "seq", "gramm", "bow":
        models[name]["vectors"] = str(data / "vectors" / "english_300d.txt.gz")
    del models["infersent"]["weights"]
    models["infersent"]["untrained"] = True
    models["elmo"]["options"] = str(data / "elmo-tiny" / "options.json")
    models["elmo"]["weights"] = str(data / "elmo-tiny" / "lm_weights.hdf5")
    models["bert"]["model"] = str(bert)
    models["attribute"]["vectors"]["file"] = str(data / "binder2016" / "WordSet1_Ratings.xlsx")

    # The simulated anatomy replaces Destrieux's, with two parts under the excluded names.
    renamed = {"occipital": "Pole_occipital", "cerebellum": "S_calcarine"}
    names = [f"{side} {renamed.get(lobe, lobe)}" for side in "LR" for lobe in LOBES]
    write_sheet(directory / "anatomy.tsv", ["index", "name"], enumerate(names, 1))
    anatomy = {"simulated": "anatomy.nii.gz"}
    parcels = {
        "atlas": str(data / "atlases" / "language_parcels.nii.gz"),
        "labels": str(data / "atlases" / "language_parcels.csv"),
    }
    regions["cortex"] |= {"atlas": anatomy, "labels": "anatomy.tsv"}
    regions["language"] |= {**parcels, "anatomy": anatomy, "anatomy_labels": "anatomy.tsv"}

    del study["recordings"]
    signal = [
        {"model": "infersent", "regions": SIGNAL_REGIONS, "strength": 0.6, **parcels},
        {"model": "bert.L12", "regions": ["LH_AngG"], "strength": 0.4, **parcels},
    ]
    simulate = {"participants": participants, "repeats": 3, "voxel_size": 4, "signal": signal}
    return study | {"stimuli": str(stimuli), "simulate": simulate}


def save_narrow_bert(directory, texts):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "."]
    vocabulary += sorted({word for text in texts for word in split_lowercase_words(text)})
    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=24, **sizes)
    transformers.BertModel(config).save_pretrained(directory)
    transformers.BertTokenizer({w: i for i, w in enumerate(vocabulary)}).save_pretrained(directory)


def assign_roles_by_position(text):
    """Return approximate roles, which suffice to fill the slots."""
    article, noun, verb, *rest = split_words(text)
    return f"[S: {article} {noun}] [V: {verb}]" + (f" [O: {' '.join(rest)}]" if rest else "")


def test_paper_study_downloads_seven_files():
    context = build_context(read_config(STUDIES / "anderson2021.yaml"))
    assert len(context.downloads) == 7
    assert all(download.sha256 is None for download in context.downloads.values())


def test_paper_size_study_job_counts_and_no_downloads(tmp_path):
    study = read_config(STUDIES / "paper-size.yaml")
    jobs = count_jobs_by_rule(tmp_path, study)
    assert jobs["simulate"] == 14
    assert jobs["embed"] == 10
    assert jobs["crossval"] == 2 * 14
    assert "fetch" not in jobs


@pytest.mark.slow
def test_paper_study_runs_to_figures_with_substitute_files(tmp_path, data, conda_prefix):
    krns = read_stimuli(data / "krns" / "stimuli.tsv")
    texts = krns.texts[::5]
    rows = [[f"s{i}", text, assign_roles_by_position(text)] for i, text in enumerate(texts)]
    write_sheet(tmp_path / "stimuli.tsv", ["stimulus", "text", "roles"], rows)
    save_narrow_bert(tmp_path / "bert", texts)
    substitute_study = build_substitute_study(tmp_path, data, "stimuli.tsv", "bert", 3)
    run_snakemake(tmp_path, substitute_study, "--conda-prefix", conda_prefix)

    results = tmp_path / "results" / "anderson2021"
    study = read_config(STUDIES / "anderson2021.yaml")
    for analysis in "cortex", "rois":
        for figure in study["analyses"][analysis]["figures"]:
            assert (results / analysis / "figures" / f"{figure}.pdf").is_file()
    assert (results / "cortex" / "figures" / "layers-bert.png").is_file()
    assert len(read_table(results / "similarity" / "tests.tsv")) == 10 * 9 // 2

    cortex = read_table(results / "cortex" / "scores.tsv")
    assert cortex.model.nunique() == 36 + 1
    assert set(cortex.dropna(subset="p").model) == {"infersent", "seq", "gramm", "bow", "grammar"}
    assert cortex.groupby("metric").model.nunique().to_dict() == {
        "rank": 37,
        "semipartial:primary": 7,
        "semipartial:figure9-top": 7,
        "semipartial:figure9-bottom": 8,
    }
    families = read_table(results / "rois" / "tests.tsv").family.value_counts()
    assert families["figure7"] == 4 * 12
    assert families["semipartial:primary"] == 7 * 12
    rois = read_table(results / "rois" / "scores.tsv")
    means = rois.query("model == 'infersent' and metric == 'rank'").groupby("region").score.mean()
    assert set(SIGNAL_REGIONS) <= set(means.nlargest(3).index)
    assert "untrained" in (results / "report.html").read_text("utf-8")

"""The encoding analysis beside himalaya and scikit-learn, as Markdown tables.

make bench                      everything: about 30 minutes on 2 cores, and 25 GB of disk
make bench ONLY="widths small"  some of: widths, paper, small, growth
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import yaml
from threadpoolctl import threadpool_info

from benchmarks import peers
from benchmarks.peers import CORES, run_in_subprocess
from benchmarks.studies import make_study_folds, run_study
from lexicortex.analyses.encoding.partition import list_permuted_references
from lexicortex.config import build_context
from lexicortex.cross_validation.splits import make_folds
from lexicortex.features.storage import load_layers
from lexicortex.recordings.selection import Selection
from lexicortex.simulate.sentences import make_sentences
from lexicortex.study.references import get_fitted_references
from tests.workflow.running import CHECKOUT

PENALTIES = (1, 10, 100, 1e3, 1e4, 1e5)
PEERS = {
    "himalaya": peers.fit_himalaya,
    "himalaya, one penalty for all": peers.fit_himalaya_one_penalty,
    "scikit-learn": peers.fit_scikit_learn,
}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table_header(title, *header):
    print(f"\n### {title}\n")
    print_row(*header)
    print("|---" * len(header) + "|")


def print_comparison_header(title):
    print_table_header(
        title, "Case", "Tool", "Wall time, s", "Peak memory, MB", "Ratio", "Fraction of peak"
    )


def print_comparison(case, timings, fits, flops):
    """Print `timings` (seconds and MB by label), and the peers' timings for `fits`.

    Each of `fits` is the arguments of `time_peer_fit` after the peer, and a repetition count.
    """
    for label, (seconds, memory) in timings.items():
        peak_fraction = flops / seconds / CORES / peers.measure_peak_flops()
        print_row(case, label, f"{seconds:.1f}", f"{memory:.0f}", "", f"{peak_fraction:.0%}")
    for name, peer in PEERS.items():
        sample = 3 if peer is peers.fit_scikit_learn else 12
        timed = [
            (run_in_subprocess(peers.measure_fit_seconds, peer, *fit, sample), n * len(fit[0]))
            for fit, n in fits
        ]
        seconds = sum(fit_seconds * count for (fit_seconds, _), count in timed) / CORES
        memory = max(memory for (_, memory), _ in timed)
        ratios = ", ".join(
            f"{seconds / engine_seconds:.1f}×" for engine_seconds, _ in timings.values()
        )
        print_row(case, name, f"{seconds:.1f}", f"{memory:.0f}", ratios, "")


def time_encode(texts, feature_count, participant_count, voxel_count, permutations):
    from lexicortex import encode

    rng = np.random.default_rng(0)
    features = rng.normal(size=(len(texts), feature_count))
    responses = {
        str(i): rng.normal(size=(len(texts), voxel_count)) for i in range(participant_count)
    }
    start = time.perf_counter()
    encode(features, responses, texts=texts, permutations=permutations, device="cpu")
    return time.perf_counter() - start


def benchmark_feature_counts(directory):
    print_comparison_header("One model through Python: 240 sentences, 14 participants × 500 voxels")
    texts = list(make_sentences(240, 0))
    folds = make_folds(texts, np.arange(240), "word-disjoint", 0, ["the"], 0)
    for feature_count, permutation_count in (300, 100), (1024, 100), (4096, 100), (1024, 0):
        fit = folds, feature_count, 14, 500, PENALTIES
        timings = {
            "lexicortex": run_in_subprocess(
                time_encode, texts, feature_count, 14, 500, permutation_count
            )
        }
        case = f"{feature_count:,} features, {permutation_count} permutations"
        print_comparison(
            case,
            timings,
            [(fit, permutation_count + 1)],
            (permutation_count + 1) * peers.count_engine_flops(*fit),
        )


def list_required_fits(directory, study):
    """List the fits that a peer needs for a finished study, each with its repetition count."""
    context, fits = build_context(study), []
    for name, settings in context.study.analyses.items():
        first = context.layout.get_selection_path(name, min(context.participants))
        regions = Selection.load(directory / first).scorable.values()
        voxel_count = round(np.mean([region.chosen[0].sum() for region in regions]))
        counts = Counter()
        for model, references in get_fitted_references(context, name).items():
            for layer, values in load_layers(
                directory / context.layout.get_features_path(model), references
            ):
                permutation_count = settings.permutations * (
                    layer in list_permuted_references(context, name)
                )
                counts[values.shape[1]] += 1 + permutation_count
        folds, targets = (
            make_study_folds(directory, study, name),
            len(context.participants) * len(regions),
        )
        fits += [
            ((folds, w, targets, voxel_count, settings.penalties), n) for w, n in counts.items()
        ]
    return fits


def compare_study(case, directory, study):
    run = run_study(directory, study)
    fits = list_required_fits(directory, study)
    timings = {
        "lexicortex, whole run": (run.seconds, run.memory),
        "lexicortex, encoding and permutations": (run.engine_seconds, run.memory),
    }
    print_comparison(
        case, timings, fits, sum(n * peers.count_engine_flops(*fit) for fit, n in fits)
    )
    return run


def benchmark_paper_study(directory):
    print_comparison_header("The paper-sized study through Snakemake")
    study = yaml.safe_load((CHECKOUT / "config/studies/paper-size.yaml").read_text())
    run = compare_study("Paper size", directory, study | {"device": "cpu"})
    print_table_header(
        "Its stages", "Rule", "Jobs", "CPU time, s", "Longest job, s", "Peak memory, MB"
    )
    for rule, jobs in run.stages.items():
        seconds, cpu, memory = np.transpose(jobs)
        print_row(
            f"`{rule}`",
            len(jobs),
            f"{cpu.sum():.0f}",
            f"{seconds.max():.1f}",
            f"{memory.max():.0f}",
        )


def make_kfold_study(stimuli=384, voxels=4000, participants=8, features=768, selected=500):
    simulate = {"sentences": stimuli, "participants": participants, "repeats": 2}
    simulate |= {"voxel_size": 3, "voxels": voxels, "tables": {"a": features, "b": features // 3}}
    analysis = {"kind": "encoding", "split": "kfold", "voxels": selected}
    return {
        "name": "kfold",
        "device": "cpu",
        "simulate": simulate,
        "models": {m: {"kind": "table", "file": {"simulated": f"features-{m}.tsv"}} for m in "ab"},
        "analyses": {"all": analysis},
    }


def benchmark_small_studies(directory):
    print_comparison_header("Smaller studies through Snakemake")
    data = CHECKOUT.parent / "shared" / "data" / "mitchell2008"
    if data.is_dir():
        names = "verbs", "glove", "word2vec"
        study = {
            "name": "mitchell",
            "device": "cpu",
            "stimuli": str(data / "stimuli.tsv"),
            "recordings": str(data / "recordings.tsv"),
            "models": {m: {"kind": "table", "file": str(data / f"{m}.csv")} for m in names},
            "analyses": {"all": {"kind": "encoding", "permutations": 1000}},
        }
        compare_study("Mitchell, 1,000 permutations", directory, study)
    for permutation_count in 100, 1000:
        study = make_kfold_study() | {"name": f"kfold{permutation_count}"}
        study["analyses"]["all"]["permutations"] = permutation_count
        compare_study(f"K-fold, {permutation_count:,} permutations", directory, study)


def benchmark_scaling(directory):
    print_table_header(
        "Ten times the size", "Change", "Wall time, s", "Engine, s", "Peak memory, MB"
    )
    default_sizes = {
        "stimuli": 240,
        "voxels": 4000,
        "participants": 8,
        "features": 768,
        "selected": "all",
    }
    for change in None, "stimuli", "voxels", "participants", "features":
        sizes = default_sizes | ({change: 10 * default_sizes[change]} if change else {})
        with tempfile.TemporaryDirectory(dir=directory) as study_directory:
            run = run_study(Path(study_directory), make_kfold_study(**sizes))
        label = f"{sizes[change]:,} {change}" if change else "None"
        print_row(label, f"{run.seconds:.0f}", f"{run.engine_seconds:.0f}", f"{run.memory:.0f}")


if __name__ == "__main__":
    kernel = next((pool.get("architecture") for pool in threadpool_info()), None)
    print(
        f"{CORES} cores; {peers.measure_peak_flops() / 1e9:.0f} GFLOP/s each in float32 ({kernel})."
    )
    benchmarks = {
        "widths": benchmark_feature_counts,
        "paper": benchmark_paper_study,
        "small": benchmark_small_studies,
        "growth": benchmark_scaling,
    }
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Path(scratch))

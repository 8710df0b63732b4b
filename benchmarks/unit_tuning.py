"""The sparse decoder beside spgl1, called once for each σ and condition, as a Markdown table.

python -m benchmarks.unit_tuning [small|large]

Both get one thread, the same folds and the same σ. spgl1 is timed on a sample of the fits and
scaled, and is charged for its solving alone. Through Snakemake, the product is charged for the CPU
time of its decoding and permutation jobs, with their start.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.peers import run_in_subprocess
from benchmarks.studies import SUCCESS_PATTERN, run_snakemake
from lexicortex.analyses.unit_tuning import decoder
from lexicortex.analyses.unit_tuning.decoder import solve_basis_pursuit
from lexicortex.analyses.unit_tuning.decoding import decode_regions, permute_regions
from lexicortex.analyses.unit_tuning.population import build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.spikes.tabular import build_spikes_from_columns
from tests.analyses.unit_tuning.cases import PAPER_AREAS, save_sheets, simulate_study
from tests.reference.unit_tuning import solve_with_spgl1

WEAKLY_TUNED_AREAS = {"A": {"sharp": 60, "cosine": 72}}
CASES = {
    "small": {"60 units": {"areas": {"A": {"cosine": 30, "sharp": 10, "unresponsive": 20}}}},
    "large": {
        "716 units, 7 areas": {"areas": PAPER_AREAS, "sessions": 14},
        "132 units, 7 × 60 trials": {
            **{
                "areas": WEAKLY_TUNED_AREAS,
                "sessions": 21,
                "trials": 60,
                "conditions": list("ABCDEFG"),
            },
            **{"rate": 3, "gain": 6},
        },
    },
}
METHOD, SAMPLE_COUNT = UnitMethod(), 4


def search_penalties(regions):
    counts = regions["all"].match_trials(np.random.default_rng(0))
    decoder.cross_validate(counts, decoder.select_penalties(counts, METHOD.folds))


def run_full_analysis(regions):
    decode_regions(regions, METHOD.drops, METHOD.dropped, 0)
    permute_regions(regions, range(METHOD.permutations), 0)


def time_decoder(workload, regions):
    with threadpool_limits(1):
        start = time.process_time()
        workload(regions)
        return time.process_time() - start


def time_spgl1(workload, regions):
    """Extrapolate from a sample of the fits of each shape and σ, which take similar times."""
    fit_groups, rng = defaultdict(lambda: [0, []]), np.random.default_rng(0)

    def solve_and_sample(features, targets, penalty_ratios):
        weights = solve_basis_pursuit(features, targets, penalty_ratios)
        # Outside the search, only the last level is used.
        used_penalties = (
            slice(None) if len(penalty_ratios) == len(decoder.PENALTY_RATIOS) else slice(-1, None)
        )
        fit_group = fit_groups[features.shape[1], targets.shape[1], *penalty_ratios[used_penalties]]
        fit_group[0] += targets.shape[1]
        if len(fit_group[1]) < SAMPLE_COUNT or rng.random() < 0.02:
            target_index = rng.integers(targets.shape[1])
            sigmas = np.linalg.norm(
                weights[target_index, used_penalties] @ features.T - targets[:, target_index],
                axis=1,
            )
            start = time.process_time()
            for sigma in sigmas:
                solve_with_spgl1(features, targets[:, target_index], sigma)
            fit_group[1].append(time.process_time() - start)
        return weights

    with threadpool_limits(1), patch.object(decoder, "solve_basis_pursuit", solve_and_sample):
        workload(regions)
    return sum(count * np.mean(seconds) for count, seconds in fit_groups.values())


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare_case(case, study):
    contrast = Contrast(METHOD.baseline, METHOD.response, METHOD.responsive_test)
    spikes = build_spikes_from_columns(study.spikes, study.trials)
    regions, _ = build_populations(spikes, contrast, METHOD.bins, METHOD.folds)
    for name, workload in (
        ("search for σ", search_penalties),
        ("with dropout and permutations", run_full_analysis),
    ):
        (cpu_seconds, memory), (peer_seconds, peer_memory) = (
            run_in_subprocess(time_decoder, workload, regions),
            run_in_subprocess(time_spgl1, workload, regions),
        )
        print_row(
            case,
            f"Python, {name}",
            f"{cpu_seconds:.2f}",
            f"{memory:.0f}",
            *format_comparison(cpu_seconds, peer_seconds, peer_memory),
        )
    seconds, cpu_seconds, memory = time_workflow(study)
    name = f"Snakemake ({seconds:.0f} s from sheets to report)"
    print_row(
        case,
        name,
        f"{cpu_seconds:.2f}",
        f"{memory:.0f}",
        *format_comparison(cpu_seconds, peer_seconds, peer_memory),
    )


def time_workflow(study):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        sheets = {key: path.name for key, path in save_sheets(directory, study).items()}
        analyses = {"units": {"kind": "unit-tuning", **sheets}}
        (directory / "study.yaml").write_text(
            yaml.safe_dump({"name": "bench", "analyses": analyses})
        )
        start = time.perf_counter()
        run_snakemake(directory)
        seconds, logs = time.perf_counter() - start, directory / "results/bench/logs"
        jobs = {
            log: SUCCESS_PATTERN.search(log.read_text()) for log in logs.glob("unit_*/**/*.log")
        }
    decoding = [log for log in jobs if {"unit_decode", "unit_permute"} & set(log.parts)]
    cpu = sum(float(jobs[log][2]) for log in decoding)
    return seconds, cpu, max(int(job[3]) for job in jobs.values())


def format_comparison(cpu_seconds, peer_seconds, memory):
    return f"{peer_seconds:.2f}", f"{memory:.0f}", f"{peer_seconds / cpu_seconds:.1f}×"


if __name__ == "__main__":
    print_row("Case", "Work", "CPU s", "MB", "spgl1, CPU s", "spgl1, MB", "Ratio")
    print("|---" * 7 + "|")
    for size in sys.argv[1:] or CASES:
        for case, settings in CASES[size].items():
            compare_case(case, simulate_study(**settings))

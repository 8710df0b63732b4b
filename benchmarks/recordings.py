"""Time and memory of storing one paper-sized participant, beside nilearn's `apply_mask`.

    python -m benchmarks.recordings [TRIALS]

It needs about 4 GB of temporary disk and, for nilearn, 6 GB of memory. Linux only.
"""

import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import nibabel as nib
import numpy as np

from lexicortex.recordings.store import write_store
from lexicortex.sheets.recordings import Recording
from tests.recordings.file_writers import write_hdf5, write_nifti, write_tsv

SHAPE, VOXEL_COUNT, STIMULUS_COUNT = (53, 63, 46), 40_000, 240


def write_recording(file_format, directory, trial_count):
    distance = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1.01, n) for n in SHAPE)))
    mask = distance.ravel().argsort().argsort().reshape(SHAPE) < VOXEL_COUNT
    volumes = np.zeros(
        (*SHAPE, trial_count), np.float32, order="C" if file_format == "b.hdf5" else "F"
    )
    volumes[mask] = np.random.default_rng(0).standard_normal((VOXEL_COUNT, trial_count), np.float32)
    ids = [str(n % STIMULUS_COUNT) for n in range(trial_count)]
    default_cells = {"mask": write_nifti(directory / "mask.nii", mask)}
    if file_format == "3-D files":
        files = [write_nifti(directory / f"{n}.nii", volumes[..., n]) for n in range(trial_count)]
        return [
            Recording(file=f, stimulus=s, **default_cells) for f, s in zip(files, ids, strict=True)
        ]
    default_cells["trials"] = write_tsv(directory / "trials.tsv", stimulus=ids)
    if file_format == "b.hdf5":
        file = write_hdf5(directory / file_format, betasmd=volumes)
        return [Recording(file=file, reference=default_cells["mask"], **default_cells)]
    return [Recording(file=write_nifti(directory / file_format, volumes), **default_cells)]


def measure_storing(tool, rows):
    if tool == "nilearn":
        from nilearn.masking import apply_mask
    start, directory = time.process_time(), rows[0].file.parent
    if tool == "nilearn":
        images = [row.file for row in rows] if len(rows) > 1 else nib.load(rows[0].file)
        np.save(directory / "out", apply_mask(images, rows[0].mask))
    else:
        write_store(directory / "out.npy", rows)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return f"{tool} {time.process_time() - start:.1f} CPU s, {int(peak) / 1024:.0f} MB"


def run_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    for file_format in "b.nii", "b.nii.gz", "3-D files", "b.hdf5":
        with tempfile.TemporaryDirectory() as directory:
            rows = run_in_subprocess(
                write_recording,
                file_format,
                Path(directory),
                int(sys.argv[1]) if sys.argv[1:] else 2880,
            )
            tools = ["lexicortex"] if file_format == "b.hdf5" else ["lexicortex", "nilearn"]
            print(
                file_format,
                *(run_in_subprocess(measure_storing, tool, rows) for tool in tools),
                sep=" | ",
                flush=True,
            )

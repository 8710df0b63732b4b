"""A small simulated data set, and functions that write it in every supported format."""

import gzip
from dataclasses import dataclass
from types import SimpleNamespace

import h5py
import nibabel as nib
import numpy as np
from nibabel.cifti2 import BrainModelAxis, ScalarAxis
from nibabel.gifti import GiftiDataArray, GiftiImage, GiftiMetaData
from scipy.io import savemat

from lexicortex.recordings.store import open_store, write_store
from lexicortex.sheets.recordings import Recording

SHAPE = (6, 5, 4)
IM_HISTORY = "3dDeconvolve -stim_times_IM 1 s1.1D 'BLOCK(2,1)' -stim_label 1 s1"
AFFINE = np.array([[-3, 0, 0, 9], [0, 3, 0, -6], [0, 0, 3, -3], [0, 0, 0, 1]], float)
OBLIQUE_AFFINE = AFFINE + np.diag([0, 0.05, 0], 1)


@dataclass
class Betas:
    ids: list
    volumes: np.ndarray  # x, y, z, trial
    mask: np.ndarray

    @property
    def masked(self):
        return self.volumes[self.mask].T

    def build_reference_responses(self):
        """Return the ids (s1, s2, ...) and a naive (stimulus, repeat, voxel) array of the betas."""
        names = sorted(set(self.ids), key=lambda name: int(name[1:]))
        max_repeat_count = max(map(self.ids.count, names))
        values = np.full((len(names), max_repeat_count, self.mask.sum()), np.nan)
        for trial, name in enumerate(self.ids):
            values[names.index(name), self.ids[:trial].count(name)] = self.masked[trial]
        return names, values


def make_betas(stimuli=11, repeats=2, seed=0):
    rng = np.random.default_rng(seed)
    ids = [f"s{n + 1}" for _ in range(repeats) for n in rng.permutation(stimuli)]
    volumes = rng.normal(size=(*SHAPE, len(ids))).astype(np.float32)
    return Betas(ids, volumes, rng.random(SHAPE) < 0.6)


def write_and_load_store(directory, *rows):
    """Write a store from `rows` (Recordings or their fields), and load it into memory."""
    write_store(
        directory / "store.h5", [Recording(**r) if isinstance(r, dict) else r for r in rows]
    )
    with open_store(directory / "store.h5") as store:
        return SimpleNamespace(**{**vars(store), "responses": store.responses[()]})


def write_tsv(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def write_nifti(path, values, affine=AFFINE, space="aligned"):
    values = np.asarray(values)
    values = values.astype({"b": np.uint8, "i": np.int16}.get(values.dtype.kind, values.dtype))
    image = nib.Nifti1Image(values, affine)
    image.set_sform(affine, space)
    image.to_filename(path)
    return path


def flip_first_axis(values, affine=AFFINE):
    """Return the values and affine of the same image with its first axis reversed."""
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = len(values) - 1
    return values[::-1], affine @ flip


def write_afni(path, volumes, labels, space="MNI", factors=None, history=""):
    """Write NAME+tlrc.HEAD and a gzipped BRIK, which nibabel cannot do."""
    count = volumes.shape[3]
    attributes = {
        "DATASET_RANK": [3, count],
        "DATASET_DIMENSIONS": list(volumes.shape[:3]),
        "BRICK_TYPES": [{"i": 1, "f": 3}[volumes.dtype.kind]] * count,
        "BRICK_FLOAT_FACS": factors or [0.0] * count,
        "DELTA": [3.0, -3.0, 3.0],
        "IJK_TO_DICOM_REAL": (AFFINE[:3] * [[-1], [-1], [1]]).ravel().tolist(),
        "BYTEORDER_STRING": "LSB_FIRST",
        "TEMPLATE_SPACE": space,
        "BRICK_LABS": "~".join(labels),
        "HISTORY_NOTE": history or "3dDeconvolve",
    }
    blocks = []
    for name, value in attributes.items():
        text = f"'{value}~" if isinstance(value, str) else " ".join(map(str, value))
        kind = {str: "string", int: "integer", float: "float"}[type(value[0])]
        blocks.append(f"type = {kind}-attribute\nname = {name}\ncount = {len(value)}\n{text}\n")
    path.write_text("\n" + "\n".join(blocks))
    path.with_suffix(".BRIK.gz").write_bytes(gzip.compress(volumes.tobytes("F")))
    return path


def write_gifti(path, rows, structure=None, labels=None):
    meta = GiftiMetaData({"AnatomicalStructurePrimary": structure} if structure else {})
    kind = np.int32 if labels else np.float32
    image = GiftiImage(meta=meta, darrays=[GiftiDataArray(np.array(row, kind)) for row in rows])
    for key, name in (labels or {}).items():
        image.labeltable.labels.append(nib.gifti.GiftiLabel(key))
        image.labeltable.labels[-1].label = name
    image.to_filename(path)
    return path


def write_cifti(path, rows, models, maps=None):
    maps = maps or ScalarAxis([""] * len(rows))
    nib.Cifti2Image(np.array(rows, np.float32), (maps, models)).to_filename(path)
    return path


def make_hemisphere_axis(left, right):
    """Return the CIFTI axis for the vertex masks `left` and `right`."""
    return BrainModelAxis.from_mask(left, "CortexLeft") + BrainModelAxis.from_mask(
        right, "CortexRight"
    )


def write_mat73(path, **variables):
    """Write MATLAB 7.3: HDF5 after a text header, with every array's axes reversed."""

    def write_item(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key, field in value.items():
                write_item(item, key, field)
        elif isinstance(value, list):
            references = file.require_group("#refs#")
            refs = [write_item(references, str(len(references)), cell).ref for cell in value]
            item, kind = group.create_dataset(name, data=[refs], dtype=h5py.ref_dtype), "cell"
        elif isinstance(value, str):
            item, kind = (
                group.create_dataset(name, data=np.uint16([[ord(c)] for c in value])),
                "char",
            )
        else:
            value = np.atleast_2d(value)
            item = group.create_dataset(name, data=value.T, compression="gzip")
            kind = "single" if value.dtype == np.float32 else "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write_item(file, name, value)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def make_cell_array(items):
    column = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        column[row, 0] = item
    return column


def write_mat(path, version="5", **variables):
    """Write a MATLAB file, in which lists become cell arrays."""
    if version == "7.3":
        return write_mat73(path, **variables)
    variables = {k: make_cell_array(v) if isinstance(v, list) else v for k, v in variables.items()}
    savemat(path, variables, format=version, do_compression=True)
    return path


def write_npy(path, values):
    np.save(path, values)
    return path


def write_hdf5(path, chunks=None, **variables):
    with h5py.File(path, "w") as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values, chunks=chunks)
    return path


def write_response_table(path, ids, rows, names=None):
    names = names or [f"v{n}" for n in range(len(rows[0]))]
    return write_tsv(path, stimulus=ids, **dict(zip(names, np.array(rows).T.tolist(), strict=True)))


def mask_in_matlab_order(betas):
    """Return MATLAB's `volume(mask)` for each trial, and those voxels' 1-based coordinates."""
    coordinates = np.argwhere(betas.mask.T)[:, ::-1]
    return betas.volumes[tuple(coordinates.T)].T, coordinates + 1


def make_voxel_metadata(betas):
    dims = dict(zip(("dimx", "dimy", "dimz"), SHAPE, strict=True))
    return {**dims, "colToCoord": mask_in_matlab_order(betas)[1]}


def write_mitchell(path, betas):
    info = np.array(
        [[("animal", 2, name, 1, 1) for name in betas.ids]],
        [(field, object) for field in ("cond", "cond_number", "word", "word_number", "epoch")],
    )
    data = [row[None].astype(float) for row in mask_in_matlab_order(betas)[0]]
    return write_mat(path, data=data, info=info, meta=make_voxel_metadata(betas))


def write_pereira(path, betas, version="5", responses="examples", key="keyConcept"):
    variables = {responses: mask_in_matlab_order(betas)[0].astype(float), key: betas.ids}
    return write_mat(path, version, meta=make_voxel_metadata(betas), **variables)


def write_betas(file_format, directory, betas):
    """Write `betas` in `file_format`, a key of `FORMATS`, and return their sheet rows."""
    directory.mkdir(exist_ok=True)
    trials = write_tsv(directory / "trials.tsv", stimulus=betas.ids)
    mask = write_nifti(directory / "mask.nii.gz", betas.mask)
    return FORMATS[file_format](directory, betas, {"trials": trials, "mask": mask})


def _write_nifti_runs(directory, betas, default_cells):
    return [
        {
            **default_cells,
            "file": write_nifti(directory / f"run{run}.nii.gz", betas.volumes[..., part]),
            "trials": write_tsv(directory / f"run{run}.tsv", stimulus=betas.ids[part]),
        }
        for run, part in enumerate([slice(7), slice(7, None)])
    ]


def _make_per_trial_writer(image_class, suffix):
    def write_files(directory, betas, default_cells):
        rows = []
        for n, name in enumerate(betas.ids):
            image_class(betas.volumes[..., n], AFFINE).to_filename(directory / f"beta_{n}{suffix}")
            rows.append({"file": directory / f"beta_{n}{suffix}", "stimulus": name})
        return [{**row, "mask": default_cells["mask"]} for row in rows]

    return write_files


def _write_afni_bucket(directory, betas, default_cells):
    """Write a bucket as `3dDeconvolve -stim_times_IM -bout -tout -fout` does."""
    other = np.ones(SHAPE, np.float32)
    bricks = {"Full_Fstat": other, "Run#1Pol#0_Coef": other, "Run#1Pol#0_Tstat": other}
    for n, name in enumerate(betas.ids):
        label = f"{name}#{betas.ids[:n].count(name)}"
        bricks |= {f"{label}_Coef": betas.volumes[..., n], f"{label}_Tstat": other}
        bricks[f"{name}_Fstat"] = other
    bricks |= {"a-b_GLT#0_Coef": other, "a-b_GLT#0_Tstat": other, "a-b_GLT_Fstat": other}
    file = write_afni(
        directory / "stats+tlrc.HEAD",
        np.stack(list(bricks.values()), -1),
        list(bricks),
        history=IM_HISTORY,
    )
    return [{"file": file, "mask": default_cells["mask"]}]


def _write_gifti_hemispheres(directory, betas, default_cells):
    """Write two hemispheres. The right one is first, and only its file name identifies it."""
    left, right = np.split(betas.volumes.reshape(-1, len(betas.ids)).T, 2, axis=1)
    masks = np.split(betas.mask.ravel(), 2)
    files = (
        write_gifti(directory / "a.func.gii", left, "CortexLeft"),
        write_gifti(directory / "hemi-R.gii", right),
    )
    return [
        {
            **default_cells,
            "file": files[n],
            "mask": write_gifti(directory / f"mask{n}.shape.gii", [masks[n]]),
        }
        for n in (1, 0)
    ]


def _write_cifti_betas(directory, betas, default_cells):
    models = make_hemisphere_axis(*np.split(betas.mask.ravel(), 2))
    return [
        {
            "file": write_cifti(directory / "b.dscalar.nii", betas.masked, models),
            "trials": default_cells["trials"],
        }
    ]


def _write_matlab_struct(directory, betas, default_cells):
    names, values = betas.build_reference_responses()
    file = write_mat(directory / "b.mat", results={"betas": values, "other": np.eye(2)})
    trials = write_tsv(directory / "stimuli.tsv", stimulus=names)
    axes = "stimulus x repeat x voxel"
    return [{"file": file, "trials": trials, "variable": "results.betas", "axes": axes}]


def _write_tables(directory, betas, default_cells):
    names = [f"v{n}" for n in range(betas.mask.sum())]
    return [
        {"file": write_response_table(directory / "a.tsv", betas.ids[:9], betas.masked[:9], names)},
        {
            "file": write_response_table(
                directory / "b.tsv", betas.ids[9:], betas.masked[9:, ::-1], names[::-1]
            )
        },
    ]


def _write_npz(path, **variables):
    np.savez_compressed(path, **variables)
    return path


def _make_single_file_writer(write_file, on_grid=False, **columns):
    def write_rows(directory, betas, default_cells):
        reference = {"reference": default_cells["mask"]} if on_grid else {}
        return [{"file": write_file(directory, betas), **default_cells, **reference, **columns}]

    return write_rows


def _make_preset_writer(write_file, name):
    return lambda directory, betas, default_cells: [
        {
            "file": write_file(directory / "b.mat", betas),
            "preset": name,
            "reference": default_cells["mask"],
        }
    ]


FORMATS = {
    "nifti": _make_single_file_writer(
        lambda directory, b: write_nifti(directory / "b.nii", b.volumes)
    ),
    "nifti-5d": _make_single_file_writer(
        lambda directory, b: write_nifti(directory / "b.nii.gz", b.volumes[:, :, :, None])
    ),
    "nifti-runs": _write_nifti_runs,
    "nifti-trials": _make_per_trial_writer(nib.Nifti2Image, ".nii.gz"),
    "analyze": _make_per_trial_writer(nib.Spm2AnalyzeImage, ".hdr"),
    "mgh": _make_per_trial_writer(nib.MGHImage, ".mgz"),
    "afni": _write_afni_bucket,
    "gifti": _write_gifti_hemispheres,
    "cifti": _write_cifti_betas,
    "npy": _make_single_file_writer(
        lambda directory, b: write_npy(directory / "b.npy", b.masked.copy("C"))
    ),
    "npy-fortran": _make_single_file_writer(
        lambda directory, b: write_npy(directory / "b.npy", b.volumes.copy("F")), True
    ),
    "npz": _make_single_file_writer(
        lambda directory, b: _write_npz(directory / "b.npz", a=b.volumes.T),
        True,
        axes="trial, z, y, x",
    ),
    "glmsingle": _make_single_file_writer(
        lambda directory, b: write_hdf5(directory / "D.hdf5", betasmd=b.volumes, R2=b.mask), True
    ),
    "matlab-4": _make_single_file_writer(
        lambda directory, b: write_mat(directory / "b.mat", "4", betas=mask_in_matlab_order(b)[0])
    ),
    "matlab-7": _make_single_file_writer(
        lambda directory, b: write_mat(directory / "b.mat", modelmd=b.volumes, R2=b.mask), True
    ),
    "matlab-7.3": _make_single_file_writer(
        lambda directory, b: write_mat(directory / "b.mat", "7.3", a=b.volumes, b=1.0),
        True,
        variable="a",
        axes="x y z trial",
    ),
    "matlab-cells": _make_single_file_writer(
        lambda directory, b: write_mat(
            directory / "b.mat", "7.3", data=list(mask_in_matlab_order(b)[0])
        )
    ),
    "matlab-struct": _write_matlab_struct,
    "mitchell": _make_preset_writer(write_mitchell, "mitchell2008"),
    "pereira": _make_preset_writer(write_pereira, "pereira2018"),
    "tables": _write_tables,
}

"""Tensors from the format that `torch.save` wrote before PyTorch 1.6.

InferSent's published weights have this format, as do older Hugging Face models.
`torch.load` opens this format only with `weights_only=False`, which runs code from the file.
The file is five pickles (magic number, format version, system description, the saved object, and
the storage keys), then for each key a 64-bit element count and the elements.
"""

import os
import pickle
import struct
from collections import OrderedDict
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import torch

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
STORAGE_DTYPES = {
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    # Transformers also save buffers, such as position indices and attention masks.
    "BoolStorage": torch.bool,
    "ByteStorage": torch.uint8,
    "IntStorage": torch.int32,
    "LongStorage": torch.int64,
}


class StorageReference(NamedTuple):
    key: str
    offset: int


class TensorReference(NamedTuple):
    storage: StorageReference
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class RestrictedUnpickler(pickle.Unpickler):
    """Imports nothing that the file names. Tensors become `TensorReference`s, which are data."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")  # the encoding of Python 2's strings
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: TensorReference(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in STORAGE_DTYPES:
                return STORAGE_DTYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a state dict")

    def persistent_load(self, identifier: Any) -> StorageReference:
        match identifier:
            case "storage", torch.dtype() as dtype, key, _device, _size, view:
                self.dtypes[key] = dtype
                # Before PyTorch 0.4.1 a storage could be a view: (its key, offset, size).
                return StorageReference(key, view[1] if view else 0)
        raise pickle.UnpicklingError("a persistent ID does not refer to a storage")


def read_legacy_state_dict(file: IO[bytes]) -> dict[str, torch.Tensor]:
    """The CPU tensors of the state dict in `file`, a binary file at position 0.

    The result is empty if the saved object is not a mapping.
    """
    magic_number, _version, _system = (RestrictedUnpickler(file).load() for _ in range(3))
    if magic_number != MAGIC_NUMBER:
        raise pickle.UnpicklingError("the file does not start with PyTorch's magic number")
    unpickler = RestrictedUnpickler(file)
    references = unpickler.load()
    if not isinstance(references, Mapping):
        return {}
    if not all(isinstance(reference, TensorReference) for reference in references.values()):
        raise pickle.UnpicklingError("the saved mapping has a value that is not a tensor")
    keys = RestrictedUnpickler(file).load()
    storages = {key: _read_storage(file, unpickler.dtypes[key]) for key in keys}
    # `as_strided` raises an error if a tensor extends beyond its storage.
    return {
        name: storages[storage.key].as_strided(shape, strides, storage.offset + offset)
        for name, (storage, offset, shape, strides) in references.items()
    }


def _read_storage(file: IO[bytes], dtype: torch.dtype) -> torch.Tensor:
    (element_count,) = struct.unpack("<Q", file.read(8))
    size = element_count * dtype.itemsize
    if size > os.fstat(file.fileno()).st_size - file.tell():
        raise EOFError(f"the file ends in a storage of {size} bytes")
    return torch.frombuffer(bytearray(file.read(size)), dtype=dtype)

"""Tensors in a message's payload, as NumPy arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adjudge import Array
from adjudge.channel import Declined, Json

# NumPy has no bf16 and no cf16, so those are widened.
NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(numpy_name)
    for name, numpy_name in {
        "u8": "uint8",
        "i8": "int8",
        "u16": "uint16",
        "i16": "int16",
        "i32": "int32",
        "u32": "uint32",
        "i64": "int64",
        "f16": "float16",
        "bf16": "float32",
        "f32": "float32",
        "f64": "float64",
        "cf16": "complex64",
        "cf32": "complex64",
        "cf64": "complex128",
    }.items()
}
# The later of two names is that of the NumPy type itself.
NAMES = {dtype: name for name, dtype in NUMPY_TYPES.items()}

_LARGEST_LAZY = 1 << 24


def from_bf16(bits: Array) -> Array:
    wide: Array = bits.astype(np.uint32) << 16
    return wide.view(np.float32)


def to_bf16(values: Array) -> Array:
    """The bits of f32 numbers that bf16 holds exactly."""
    return (values.view(np.uint32) >> 16).astype(np.uint16)


def _elements(dtype: str, run: list[int], payload: bytearray) -> Array:
    raw = np.frombuffer(payload, np.uint8, run[1], run[0])
    if dtype == "bf16":
        return from_bf16(raw.view(np.uint16))
    if dtype == "cf16":
        return raw.view(np.float16).astype(np.float32).view(np.complex64)
    return raw.view(NUMPY_TYPES[dtype])


def decode(node: Json, payload: bytearray) -> Array:
    """A view keeps its strides. A lazy tensor is materialised."""
    dtype, shape = node["dtype"], node["shape"]
    if "fill" in node:
        if math.prod(shape) > _LARGEST_LAZY:
            raise Declined("NumPy would have to materialise a huge lazy tensor")
        flat = np.repeat(_elements(dtype, node["fill"], payload), math.prod(shape))
        indices = _elements("i64", node["patch_indices"], payload)
        flat[indices] = _elements(dtype, node["patch_data"], payload)
        return flat.reshape(shape)
    storage = _elements(dtype, node["data"], payload)
    if "strides" not in node:
        return storage.reshape(shape)
    strides = [stride * storage.itemsize for stride in node["strides"]]
    return np.lib.stride_tricks.as_strided(storage[node["offset"] :], shape, strides)


def encode(array: Array, payload: bytearray, dtype: str = "") -> Json:
    """Appends to the payload. `dtype` is the op's type, which an f32 array of bf16 gets back."""
    name = NAMES[array.dtype]
    if (dtype, name) == ("bf16", "f32"):
        name, array = dtype, to_bf16(array)
    begin = len(payload)
    payload += array.tobytes()
    return {"dtype": name, "shape": list(array.shape), "data": [begin, array.nbytes]}

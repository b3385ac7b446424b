"""PyTorch's element types, by adjudge's names for them."""

from __future__ import annotations

import ctypes

import torch

TORCH_TYPES: dict[str, torch.dtype] = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "u16": torch.uint16,
    "i16": torch.int16,
    "u32": torch.uint32,
    "i32": torch.int32,
    "i64": torch.int64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
_NAMES = {dtype: name for name, dtype in TORCH_TYPES.items()}


def name_of(dtype: torch.dtype) -> str:
    if dtype not in _NAMES:
        known = ", ".join(map(str, _NAMES))
        raise TypeError(f"adjudge has no {dtype}; it has {known}")
    return _NAMES[dtype]


def float_bytes(value: float, name: str) -> bytes:
    """The number in a float type, rounded to nearest."""
    if name in ("f32", "f64"):
        return bytes(ctypes.c_float(value) if name == "f32" else ctypes.c_double(value))
    number = torch.tensor([value], dtype=TORCH_TYPES[name], device="cpu")
    return bytes(number.view(torch.uint8).tolist())

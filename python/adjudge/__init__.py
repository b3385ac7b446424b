"""Judges a kernel on tensors against a plain PyTorch function, with no tolerance to choose.

docs/tensors.md is the manual. `Array`, `Arrays`, `Params` and `Profile` are types for the files
that `adjudge check --impl python:FILE` judges.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, TypedDict

from adjudge.conformance import (
    BadReference,
    Failure,
    Result,
    Sharpness,
    assert_conforms,
    check,
)
from adjudge.inputs import TensorSpec, tensor
from adjudge.mutation import Mutant, MutationResult, mutate
from adjudge.scripts import recording
from adjudge.triton import attach_on_import

__all__ = [
    "Array",
    "Arrays",
    "BadReference",
    "Failure",
    "Mutant",
    "MutationResult",
    "Params",
    "Profile",
    "Result",
    "Sharpness",
    "TensorSpec",
    "assert_conforms",
    "check",
    "cuda",
    "mutate",
    "recording",
    "tensor",
]

if TYPE_CHECKING:
    from adjudge import cuda
    from adjudge.arrays import Array, Arrays
else:

    def __getattr__(name: str) -> Any:
        """What takes time to import waits until it is used."""
        if name == "cuda":
            return importlib.import_module("adjudge.cuda")
        if name in ("Array", "Arrays"):
            return getattr(importlib.import_module("adjudge.arrays"), name)
        raise AttributeError(f"module 'adjudge' has no attribute {name!r}")


Params = dict[str, Any]


class Profile(TypedDict, total=False):
    """How precisely an implementation claims to compute. docs/bounds.md explains each field."""

    accumulator: str
    results: str
    compensated_sums: bool
    summation_depth: int
    flush_to_zero: bool
    flushing_atomics: bool
    library_ulp: float
    whole_range: bool
    weights: str
    coordinate_roundings: int
    rescales_coordinates: bool
    weight_bits: int
    filters_in_16_bits: bool
    operand_bits: int
    truncation_bits: int
    promotion_interval: int
    exact_approximations: bool
    intermediates: str
    saved: str
    scaled_operands: bool
    fast_math: bool
    truncating_floordiv: bool


attach_on_import()

"""New tensors, copies, and copies in another arrangement."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from adjudge.tracing.nodes import (
    Node,
    Operand,
    broadcast,
    cast,
    constant,
    equal,
    iota,
    less,
    result_type,
    retype,
    rounded,
    view,
    where,
)
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import (
    concatenate,
    counting,
    flip,
    narrow,
    pad,
    reshape,
    stack,
)
from adjudge.tracing.strides import axis_of, row_major


@rule("full")
def _full(
    size: Sequence[int], value: Operand, dtype: torch.dtype | None = None
) -> Node:
    dtype = dtype or result_type(value)
    if isinstance(value, Node):
        return broadcast(cast(value, dtype), size)
    return constant(rounded(value, dtype), dtype, size)


def _register_filled(name: str, number: float) -> None:
    def filled(size: Sequence[int], dtype: torch.dtype | None = None) -> Node:
        dtype = dtype or torch.get_default_dtype()
        return constant(number if dtype.is_floating_point else number == 1, dtype, size)

    RULES[name] = filled
    RULES[f"{name}_like"] = lambda x, dtype=None: filled(x.shape, dtype or x.dtype)
    RULES[f"new_{name}"] = lambda x, size, dtype=None: filled(size, dtype or x.dtype)


_register_filled("zeros", 0)
_register_filled("ones", 1)
_register_filled("empty", math.nan)

RULES.update(
    {
        "full_like": lambda x, value, dtype=None: _full(
            x.shape, value, dtype or x.dtype
        ),
        "new_full": lambda x, size, value, dtype=None: _full(
            size, value, dtype or x.dtype
        ),
        "empty_strided": lambda size, _, dtype=None: RULES["empty"](size, dtype),
        "empty_permuted": lambda size, _, dtype=None: RULES["empty"](size, dtype),
        "new_empty_strided": lambda x, size, _, dtype=None: RULES["new_empty"](
            x, size, dtype
        ),
        "scalar_tensor": lambda value, dtype=None: _full(
            (), value, dtype or result_type(0.0)
        ),
        "fill": lambda x, value: _full(x.shape, value, x.dtype),
        "zero": lambda x: constant(0, x.dtype, x.shape),
        "clone": lambda x: x,
        "copy": lambda x, source, non_blocking=False: broadcast(source, x.shape),
        "flip": flip,
        "stack": lambda parts, dim=0: stack(parts, dim),
        "tril": lambda x, diagonal=0: where(
            less(diagonal, _above_diagonal(x)), 0, x, x.dtype
        ),
        "triu": lambda x, diagonal=0: where(
            less(_above_diagonal(x), diagonal), 0, x, x.dtype
        ),
    }
)


def _above_diagonal(x: Node) -> Node:
    return counting(x.shape[-2:], 1) - counting(x.shape[-2:], 0)


@rule("arange")
def _arange(*limits: float, dtype: torch.dtype | None = None) -> Node:
    start, end, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
    steps = iota(max(math.ceil((end - start) / step), 0))
    if all(float(number).is_integer() for number in (start, step)):
        return cast(steps * int(step) + int(start), dtype or result_type(*limits))
    return cast(
        cast(steps, torch.float64) * step + start, dtype or result_type(*limits)
    )


@rule("eye")
def _eye(n: int, m: int | None = None, dtype: torch.dtype | None = None) -> Node:
    shape = (n, n if m is None else m)
    return cast(
        equal(counting(shape, 0), counting(shape, 1)), dtype or result_type(0.0)
    )


@rule("cat")
def _cat(parts: list[Node], dim: int = 0) -> Node:
    # An empty vector joins tensors of any shape.
    joined = concatenate([part for part in parts if part.shape != (0,)] or parts, dim)
    return retype(joined, result_type(*parts))


@rule("constant_pad_nd")
def _constant_pad(x: Node, widths: list[int], value: float = 0) -> Node:
    for i in range(len(widths) // 2):
        x = pad(x, -1 - i, widths[2 * i], widths[2 * i + 1], rounded(value, x.dtype))
    return x


@rule("repeat")
def _repeat(x: Node, repeats: list[int]) -> Node:
    shape = (1,) * (len(repeats) - x.rank) + x.shape
    pairs = list(zip(repeats, shape, strict=True))
    strides = [step for stride in row_major(shape) for step in (0, stride)]
    tiled = view(x, [extent for pair in pairs for extent in pair], strides)
    return reshape(tiled, [times * extent for times, extent in pairs])


@rule("roll")
def _roll(x: Node, shifts: list[int], dims: Sequence[int] = ()) -> Node:
    if not dims:
        return reshape(_roll(reshape(x, [x.count]), shifts, [0]), x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        axis = axis_of(dim, x.rank)
        extent = x.shape[axis]
        cut = -shift % max(extent, 1)
        x = concatenate(
            [narrow(x, axis, cut, extent - cut), narrow(x, axis, 0, cut)], axis
        )
    return x

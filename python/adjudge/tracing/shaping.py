"""Rearranges nodes, and applies the primitives on rows along any axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from adjudge.tracing.nodes import (
    Node,
    constant,
    iota,
    make,
    promote,
    result_type,
    retype,
    view,
)
from adjudge.tracing.strides import Shape, axis_of, count_of, replaced, row_major

Dims = int | Sequence[int] | None


def reshape(x: Node, shape: Sequence[int]) -> Node:
    return view(x, shape, row_major(shape))


def permute(x: Node, axes: Sequence[int]) -> Node:
    strides = row_major(x.shape)
    return view(x, [x.shape[axis] for axis in axes], [strides[axis] for axis in axes])


def transpose(x: Node) -> Node:
    return permute(x, [*range(x.rank - 2), -1, -2])


def unsqueeze(x: Node, axis: int) -> Node:
    axis = axis_of(axis, x.rank + 1)
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def narrow(x: Node, axis: int, start: int, length: int) -> Node:
    axis %= x.rank
    strides = row_major(x.shape)
    return view(x, replaced(x.shape, axis, length), strides, start * strides[axis])


def flip(x: Node, dims: Sequence[int]) -> Node:
    strides, offset = list(row_major(x.shape)), 0
    for axis in axes_of(x, dims) if dims else ():
        offset += strides[axis] * (x.shape[axis] - 1)
        strides[axis] *= -1
    return view(x, x.shape, strides, offset)


def along(x: Node, axis: int, rank: int) -> Node:
    """A vector, shaped to broadcast along one axis."""
    return reshape(x, replaced((1,) * rank, axis % rank, x.count))


def counting(shape: Sequence[int], axis: int) -> Node:
    """The index along one axis, shaped to broadcast to `shape`."""
    return along(iota(shape[axis]), axis, len(shape))


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    first, dtype = parts[0], result_type(*parts)
    axis = axis_of(axis, first.rank)
    if len({(part.rank, replaced(part.shape, axis)) for part in parts}) > 1:
        raise RuntimeError(
            f"cannot join the shapes {[list(part.shape) for part in parts]}"
        )
    of = tuple(promote(part, dtype) for part in parts if part.shape[axis]) or (first,)
    if len(of) == 1:
        return retype(of[0], dtype)
    shape = replaced(first.shape, axis, sum(part.shape[axis] for part in of))
    return make("concatenate", of, dtype, shape, axis=axis)


def stack(parts: Sequence[Node], axis: int) -> Node:
    return concatenate([unsqueeze(part, axis) for part in parts], axis)


def pad(x: Node, axis: int, before: int, after: int, number: float = 0) -> Node:
    """A negative width crops."""
    axis %= x.rank
    ends = [
        constant(number, x.dtype, replaced(x.shape, axis, max(n, 0)))
        for n in (before, after)
    ]
    padded = concatenate([ends[0], x, ends[1]], axis)
    return narrow(padded, axis, max(-before, 0), x.shape[axis] + before + after)


def axes_of(x: Node, dims: Dims) -> Shape:
    """No dimensions mean all."""
    dims = [dims] if isinstance(dims, int) else dims or range(x.rank)
    return tuple(sorted({axis_of(dim, x.rank) for dim in dims}))[: x.rank]


def to_rows(x: Node, axes: Shape) -> Node:
    """Makes one last axis of `axes`."""
    kept = [axis for axis in range(x.rank) if axis not in axes]
    shape = (*(x.shape[axis] for axis in kept), count_of(x.shape, axes))
    return reshape(permute(x, [*kept, *axes]), shape)


def from_rows(rows: Node, shape: Shape, axes: Shape) -> Node:
    """Undoes `to_rows`."""
    order = [axis for axis in range(len(shape)) if axis not in axes] + list(axes)
    strides = row_major([shape[axis] for axis in order])
    return view(rows, shape, [strides[order.index(axis)] for axis in range(len(shape))])


def reduced(rows: Node, x: Node, axes: Shape, keepdim: bool) -> Node:
    """Shapes one number for each row as a reduction of `x`."""
    shape = [
        1 if i in axes else n for i, n in enumerate(x.shape) if keepdim or i not in axes
    ]
    return reshape(rows, shape)


def of_rows(op: str, rows: Node) -> Node:
    return make(op, (rows,), rows.dtype, (*rows.shape[:-1], 1))


def reduce(op: str, x: Node, dims: Dims = None, keepdim: bool = False) -> Node:
    axes = axes_of(x, dims)
    return reduced(of_rows(op, to_rows(x, axes)), x, axes, keepdim)


def map_rows(op: str, x: Node, axes: Shape, **fields: Any) -> Node:
    rows = to_rows(x, axes)
    return from_rows(make(op, (rows,), x.dtype, rows.shape, **fields), x.shape, axes)


def sort_rows(rows: Node, count: int, **fields: bool) -> tuple[Node, Node]:
    """The first `count` of each row in order, and their positions."""
    if not 0 <= count <= rows.shape[-1]:
        raise RuntimeError(f"cannot take {count} of {rows.shape[-1]} elements")
    shape = (*rows.shape[:-1], count)
    order = make("argsort", (rows,), torch.int64, shape, **fields)
    return make("sorted", (rows, order), rows.dtype, shape), order

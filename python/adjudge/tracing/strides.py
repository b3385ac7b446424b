"""The arithmetic of strided views, on plain integers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Where each element lies in a row-major run."""

    shape: Shape
    strides: Shape
    offset: int = 0


def row_major(shape: Sequence[int]) -> Shape:
    """An axis of one element has the stride 0, so that equal layouts compare equal."""
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step if extent != 1 else 0)
        step *= extent
    return tuple(reversed(strides))


def coordinates(layout: Layout, extents: Sequence[int]) -> list[Layout] | None:
    """Splits positions in a row-major block of `extents` into one layout for each coordinate.

    Gives None where a step carries from one coordinate into the next.
    """

    def digits(position: int) -> list[int]:
        sign, rest, found = (-1 if position < 0 else 1), abs(position), []
        for extent in reversed(extents[1:]):
            rest, digit = divmod(rest, extent)
            found.append(sign * digit)
        return [sign * rest, *reversed(found)]

    steps = [digits(stride) for stride in layout.strides]
    result = []
    for axis, start in enumerate(digits(layout.offset)):
        strides = tuple(step[axis] for step in steps)
        least = greatest = start
        for stride, extent in zip(strides, layout.shape, strict=True):
            if stride < 0:
                least += stride * (extent - 1)
            else:
                greatest += stride * (extent - 1)
        if least < 0 or greatest >= extents[axis]:
            return None
        result.append(Layout(layout.shape, strides, start))
    return result


def combine(parts: Sequence[Layout], steps: Sequence[int], offset: int = 0) -> Layout:
    """The inverse of `coordinates`, for a block with the strides `steps`."""
    strides = [0] * len(parts[0].shape)
    for part, step in zip(parts, steps, strict=True):
        offset += part.offset * step
        for axis, stride in enumerate(part.strides):
            strides[axis] += stride * step
    return Layout(parts[0].shape, tuple(strides), offset)


def compose(outer: Layout, inner: Layout) -> Layout | None:
    """`outer` picks from the elements that `inner` picks. Gives one layout for both, if any."""
    extents: list[int] = []
    steps: list[int] = []
    for extent, stride in zip(inner.shape, inner.strides, strict=True):
        if extent == 1:
            continue
        if steps and steps[-1] == stride * extent:
            extents[-1] *= extent
            steps[-1] = stride
        else:
            extents.append(extent)
            steps.append(stride)
    parts = coordinates(outer, extents or [1])
    return None if parts is None else combine(parts, steps or [0], inner.offset)


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if result[axis] == 1:
                result[axis] = shape[axis]
            elif shape[axis] not in (1, result[axis]):
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise RuntimeError(f"the shapes {listed} do not broadcast")
    return tuple(result)


def axis_of(dim: int, rank: int) -> int:
    """PyTorch's `dim`, from 0. A scalar counts as having one axis."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"a tensor of {rank} dimensions has no dimension {dim}")
    return dim % rank


def replaced(values: Sequence[int], axis: int, *new: int) -> Shape:
    return (*values[:axis], *new, *values[axis + 1 :])


def count_of(shape: Sequence[int], axes: Sequence[int]) -> int:
    return math.prod(shape[axis] for axis in axes)

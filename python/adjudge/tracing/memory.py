"""The memory that a tensor shares with its views, as a node that each write replaces."""

from __future__ import annotations

import bisect
import itertools
import math

from adjudge.tracing.errors import UnknownOp
from adjudge.tracing.nodes import Node, iota, make, view
from adjudge.tracing.shaping import concatenate, permute, reshape
from adjudge.tracing.strides import Layout, coordinates, row_major

# The start and the end along each axis.
Box = tuple[tuple[int, int], ...]
Patch = tuple[Box, Node]


def _covers(outer: Box, inner: Box) -> bool:
    return all(a <= c and d <= b for (a, b), (c, d) in zip(outer, inner, strict=True))


def _meets(one: Box, other: Box) -> bool:
    return all(a < d and c < b for (a, b), (c, d) in zip(one, other, strict=True))


def _assemble(box: Box, patches: list[Patch]) -> Node:
    """The contents of a box. Later patches lie over earlier ones, and the first covers it."""
    visible = []
    for patch in reversed(patches):
        if _meets(patch[0], box):
            visible.append(patch)
            if _covers(patch[0], box):
                break
    for axis, (start, end) in enumerate(box):
        cuts = sorted(
            {cut for at, _ in visible for cut in at[axis] if start < cut < end}
        )
        if not cuts:
            continue
        slabs: list[list[Patch]] = [[] for _ in range(len(cuts) + 1)]
        for patch in reversed(visible):
            low, high = patch[0][axis]
            for slab in slabs[
                bisect.bisect_right(cuts, low) : bisect.bisect_left(cuts, high) + 1
            ]:
                slab.append(patch)
        spans = zip(itertools.pairwise([start, *cuts, end]), slabs, strict=True)
        parts = [
            _assemble((*box[:axis], span, *box[axis + 1 :]), slab)
            for span, slab in spans
        ]
        return concatenate(parts, axis)
    at, node = visible[0]
    strides = row_major(node.shape)
    offset = sum(
        (a - b) * step for (a, _), (b, _), step in zip(box, at, strides, strict=True)
    )
    return view(node, [end - start for start, end in box], strides, offset)


class Memory:
    """Writes to slices wait as patches, so a loop that fills a tensor costs one concatenation."""

    def __init__(self, node: Node, is_input: bool = False) -> None:
        self.is_input = is_input
        self.written = False
        self.is_copy = False  # It stands in for a view, so a write would be lost.
        self._shape = node.shape
        self._whole: Box = tuple((0, extent) for extent in node.shape)
        self._patches: list[Patch] = [(self._whole, node)]

    @property
    def latest(self) -> Node:
        """What was last written."""
        return self._patches[-1][1]

    def contents(self) -> Node:
        if len(self._patches) > 1:
            self._patches = [(self._whole, _assemble(self._whole, self._patches))]
        return self._patches[0][1]

    def read(self, layout: Layout) -> Node:
        if len(self._patches) == 1 or not (found := self._box_of(layout)):
            return view(self.contents(), *layout)
        box, order = found
        extents = [layout.shape[axis] for axis in order]
        strides = row_major(extents)
        steps = [strides[order.index(axis)] for axis in range(len(order))]
        return view(_assemble(box, self._patches), layout.shape, steps)

    def write(self, layout: Layout, value: Node) -> None:
        if not value.count:
            return
        if self.is_copy:
            raise UnknownOp("a write through a view of another type")
        if any(
            n > 1 and not step
            for n, step in zip(layout.shape, layout.strides, strict=True)
        ):
            raise RuntimeError(
                "cannot write to an expanded tensor, whose elements share memory"
            )
        self.written = True
        if found := self._box_of(layout):
            box, order = found
            patch = (
                box,
                reshape(permute(value, order), [end - start for start, end in box]),
            )
            self._patches = [patch] if box == self._whole else [*self._patches, patch]
        else:
            old = self.contents()
            at = view(iota(old.count), *layout)
            new = make("scatter", (old, at, value), old.dtype, old.shape)
            self._patches = [(self._whole, new)]

    def _box_of(self, layout: Layout) -> tuple[Box, list[int]] | None:
        """The box that a layout fills, if it does, and its axes in the order of memory."""
        if 0 in layout.shape:
            return None
        order = sorted(range(len(layout.shape)), key=lambda axis: -layout.strides[axis])
        extents = [layout.shape[axis] for axis in order]
        steps = tuple(
            layout.strides[axis] if layout.shape[axis] > 1 else 0 for axis in order
        )
        if steps == row_major(extents) and math.prod(extents) == math.prod(self._shape):
            return self._whole, order
        parts = coordinates(
            Layout(tuple(extents), steps, layout.offset), self._shape or [1]
        )
        if parts is None or not self._shape:
            return None
        box, moved = [], []
        for part in parts:
            moving = [axis for axis, step in enumerate(part.strides) if step]
            lengths = [extents[axis] for axis in moving]
            if tuple(part.strides[axis] for axis in moving) != row_major(lengths):
                return None
            box.append((part.offset, part.offset + math.prod(lengths)))
            moved += moving
        if moved != [axis for axis, extent in enumerate(extents) if extent > 1]:
            return None
        return tuple(box), order

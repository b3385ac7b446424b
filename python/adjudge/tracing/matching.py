"""Takes expressions apart, whatever views and upcasts lie between their steps.

Views are pushed down through elementwise ops, so every part has the shape of the whole.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from adjudge.tracing.nodes import Node, holds, layout_of, view
from adjudge.tracing.strides import Layout, Shape, count_of, row_major


def split(x: Node) -> tuple[Node, list[Layout]]:
    """What `x` is a view of, and the views, the last one first."""
    views = []
    while x.op == "view":
        views.append(layout_of(x))
        x = x.of[0]
    return x, views


def viewed(x: Node, views: list[Layout]) -> Node:
    for layout in reversed(views):
        x = view(x, *layout)
    return x


def plain(x: Node, with_gradient: bool = True) -> Node:
    """Without upcasts. If the gradient does not matter, without `detach` too."""
    while True:
        base, views = split(x)
        is_upcast = base.op == "cast" and holds(base.dtype, base.of[0].dtype)
        if not is_upcast and (with_gradient or base.op != "detach"):
            return x
        x = viewed(base.of[0], views)


def operands(x: Node, op: str) -> list[Node]:
    """Those of `x`, if it is that elementwise op."""
    base, views = split(plain(x))
    return [viewed(operand, views) for operand in base.of] if base.op == op else []


def either_way(x: Node, op: str) -> Iterator[tuple[Node, Node]]:
    if pair := operands(x, op):
        yield pair[0], pair[1]
        yield pair[1], pair[0]


def differences(x: Node) -> Iterator[tuple[Node, Node]]:
    """(a, b) for a - b."""
    for a, other in either_way(x, "add"):
        for b in operands(other, "negate"):
            yield a, b


def same(a: Node, b: Node, depth: int = 4) -> bool:
    a, b = plain(a), plain(b)
    if a is b:
        return True
    if a.op == b.op == "constant":
        return bool(a.fields == b.fields)
    op = split(a)[0].op
    if not depth or op not in ("add", "multiply", "divide", "negate", "exp"):
        return False
    pairs = list(zip(operands(a, op), operands(b, op), strict=False))
    return bool(pairs) and all(same(x, y, depth - 1) for x, y in pairs)


def number(x: Node) -> float | None:
    """Also where the reference takes the root of a scalar tensor."""
    base = split(plain(x))[0]
    if base.op == "constant":
        return float(base.fields["number"])
    if not base.known or base.op not in ("sqrt", "rsqrt", "multiply", "divide"):
        return None
    parts = [part for of in base.of if (part := number(of)) is not None and part > 0]
    if len(parts) < len(base.of):
        return None
    if base.op in ("multiply", "divide"):
        return parts[0] * parts[1] if base.op == "multiply" else parts[0] / parts[1]
    return math.sqrt(parts[0]) if base.op == "sqrt" else 1 / math.sqrt(parts[0])


def unscaled(x: Node) -> tuple[Node, float]:
    """(y, c) for y times a positive number c, which is 1 if there is none."""
    for y, other in either_way(x, "multiply"):
        if (factor := number(other)) and 0 < factor < math.inf:
            return y, factor
    if (
        (pair := operands(x, "divide"))
        and (factor := number(pair[1]))
        and 0 < factor < math.inf
    ):
        return pair[0], 1 / factor
    return x, 1


def factors(x: Node, depth: int = 2) -> tuple[list[Node], list[Node]]:
    """Those above the line, and those below."""
    for op in ("multiply", "divide") if depth else ():
        if pair := operands(x, op):
            (above, below), (more_above, more_below) = (
                factors(part, depth - 1) for part in pair
            )
            if op == "divide":
                more_above, more_below = more_below, more_above
            return above + more_above, below + more_below
    return [x], []


def squared(x: Node) -> Node | None:
    """y, for y times y."""
    pair = operands(x, "multiply")
    return pair[0] if pair and same(pair[0], pair[1]) else None


class Reduction(NamedTuple):
    """A view of a node that has one number for each row."""

    node: Node
    layout: Layout

    @property
    def width(self) -> int:
        return self.node.of[0].shape[-1]

    def rows(self) -> Node:
        """What each element was reduced from, along a new last axis."""
        shape, strides, offset = self.layout
        n = self.width
        return view(
            self.node.of[0], (*shape, n), (*(s * n for s in strides), 1), offset * n
        )

    def spread(self) -> tuple[Node, Shape] | None:
        """If it was broadcast back over the axes that it reduced: what it reduced, and those."""
        shape, strides, offset = self.layout
        axes = tuple(
            axis for axis, n in enumerate(shape) if n > 1 and not strides[axis]
        )
        if count_of(shape, axes) != self.width:
            return None
        steps = [stride * self.width for stride in strides]
        for axis, step in zip(
            axes, row_major([shape[axis] for axis in axes]), strict=True
        ):
            steps[axis] = step
        return view(self.node.of[0], shape, steps, offset * self.width), axes


def reduction(x: Node, op: str) -> Reduction | None:
    base, views = split(plain(x))
    if base.op != op or len(views) > 1 or base.shape[-1] != 1 or not base.of[0].count:
        return None
    return Reduction(base, views[0] if views else layout_of(base))


def spread(x: Node, op: str) -> tuple[Node, Shape] | None:
    found = reduction(x, op)
    return found.spread() if found else None

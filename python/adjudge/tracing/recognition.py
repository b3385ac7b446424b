"""Finds the primitives that a reference spells out.

A primitive's bound allows each of its stable formulas, and no unstable one. A bound for the steps
as written would do neither. No rewrite changes a value or a gradient.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import torch

from adjudge.tracing.attention import as_attention
from adjudge.tracing.matching import (
    Reduction,
    differences,
    either_way,
    factors,
    number,
    operands,
    plain,
    reduction,
    same,
    split,
    spread,
    squared,
    unscaled,
    viewed,
)
from adjudge.tracing.nodes import (
    Node,
    cast,
    equal,
    in_order,
    layout_of,
    make,
    multiply,
    real,
    retype,
    view,
)
from adjudge.tracing.shaping import map_rows, narrow, of_rows, reshape
from adjudge.tracing.strides import Shape


def _last_axis(x: Node) -> Shape:
    """As `Reduction.spread` gives it."""
    return (x.rank - 1,) if x.shape[-1] > 1 else ()


def _as_wide_as(x: Node, dtype: torch.dtype) -> Node:
    return retype(x, dtype) if dtype.itemsize > x.dtype.itemsize else x


def _shifted(y: Node, axes: Shape) -> tuple[Node, Node] | None:
    """(x, m) for x - m, where m is the greatest x along the axes."""
    for x, shift in differences(y):
        found = reduction(plain(shift, with_gradient=False), "sorted")
        if not found or not found.node.of[1].fields.get("descending"):
            continue
        source = found.spread()
        if (
            source
            and source[1] == axes
            and same(plain(source[0], False), plain(x, False))
        ):
            return x, shift
    return None


def _softmax_of(op: str, y: Node, axes: Shape, dtype: torch.dtype) -> Node:
    x = (_shifted(y, axes) or (y,))[0]
    return map_rows(op, _as_wide_as(x, dtype), axes)


def _average(x: Node) -> tuple[Reduction, float] | None:
    """(r, c) for c times the mean of what r reduces."""
    term, factor = unscaled(x)
    if found := reduction(term, "mean"):
        return found, factor
    if found := reduction(term, "sum"):
        weight = factor * found.width
        return found, 1 if math.isclose(weight, 1, rel_tol=1e-15) else weight
    return None


def _mean(x: Node) -> Reduction | None:
    found = _average(x)
    return found[0] if found and found[1] == 1 else None


def _centred(y: Node) -> tuple[Node, Shape] | None:
    """(x, axes) for x less its mean along the axes."""
    for x, centre in differences(y):
        if (
            (found := _mean(centre))
            and (source := found.spread())
            and same(source[0], x)
        ):
            return x, source[1]
    return None


def _reduced(op: str, rows: Node, root: Node) -> Node:
    return reshape(of_rows(op, _as_wide_as(rows, root.dtype)), root.shape)


def _variance(root: Node) -> Node | None:
    if not (found := _average(root)) or not (deviation := squared(found[0].rows())):
        return None
    if not (centred := _centred(deviation)) or centred[1] != _last_axis(deviation):
        return None
    return _reduced("variance", centred[0], root) * found[1]


def _needless_clamp(root: Node) -> Node | None:
    """Rounding can make a mean of squares less a square negative, but no variance is."""
    for x, least in either_way(root, "maximum"):
        if number(least) == 0 and reduction(x, "variance"):
            return x
    return None


def _mean_of_squares(root: Node) -> Node | None:
    for first, second in differences(root):
        if (
            (squares := _mean(first))
            and (centre := squared(second))
            and (mean := _mean(centre))
        ):
            x = squared(squares.rows())
            if x and x.shape == mean.rows().shape and same(x, mean.rows()):
                return _reduced("variance", x, root)
    return None


def _normalized(above: Node, radicand: Node, dtype: torch.dtype) -> Node | None:
    """above / sqrt(radicand). An unbiased variance only scales the result and eps."""
    sums = [
        (x, eps)
        for x, y in either_way(radicand, "add")
        if (eps := number(y)) is not None
    ]
    term, eps = sums[0] if sums else (radicand, 0)
    variance, factor = unscaled(term)
    source = spread(variance, "variance")
    if not source or eps < 0 or not (centred := _centred(above)):
        return None
    if centred[1] != source[1] or not same(centred[0], source[0]):
        return None
    x = _as_wide_as(centred[0], dtype)
    return map_rows("normalize", x, source[1], number=eps / factor) * math.pow(
        factor, -0.5
    )


def _exponent(x: Node) -> Node | None:
    """y, for 1 + exp(y)."""
    for one, other in either_way(x, "add"):
        if number(one) == 1 and (found := operands(other, "exp")):
            return found[0]
    return None


def _late_division(above: Node, below: Node) -> Node | None:
    """(exp(x) @ v) / sum(exp(x)), as flash attention has it."""
    product, sums = plain(above), reduction(below, "sum")
    if product.op != "matmul" or not sums or any(sums.layout.strides[-1:]):
        return None
    weights, v = product.of
    rows = reshape(narrow(sums.rows(), -2, 0, 1), (*product.shape[:-1], sums.width))
    if (
        rows.shape != weights.shape
        or not same(rows, weights)
        or not (y := operands(rows, "exp"))
    ):
        return None
    p = _softmax_of("softmax", y[0], _last_axis(rows), weights.dtype)
    return as_attention(make("matmul", (p, v), product.dtype, product.shape))


def _ratio(above: Node, below: Node, dtype: torch.dtype) -> Node | None:
    if radicand := operands(below, "sqrt"):
        return _normalized(above, radicand[0], dtype)
    if y := operands(above, "exp"):
        if (source := spread(below, "sum")) and same(source[0], above):
            return _softmax_of("softmax", y[0], source[1], dtype)
        if (other := _exponent(below)) and same(other, y[0]):
            return real("sigmoid", other)
    return _late_division(above, below)


def _product(root: Node) -> Node | None:
    """Two of its factors may make a primitive, however they are grouped."""
    above, below = factors(root)

    def join(found: Node, above: list[Node], below: list[Node]) -> Node:
        result = functools.reduce(multiply, [x for x in above if number(x) != 1], found)
        return functools.reduce(Node.__truediv__, below, result)

    def without(nodes: list[Node], *taken: int) -> list[Node]:
        return [node for i, node in enumerate(nodes) if i not in taken]

    for j, other in enumerate(above):
        for radicand in operands(other, "rsqrt"):
            for i, x in enumerate(above):
                if found := _normalized(x, radicand, root.dtype):
                    return join(found, without(above, i, j), below)
    for j, other in enumerate(below):
        for i, x in enumerate(above):
            if found := _ratio(x, other, root.dtype):
                return join(found, without(above, i), without(below, j))
        if y := _exponent(other):
            return join(real("sigmoid", -y), above, without(below, j))
    return None


def _log(root: Node) -> Node | None:
    (x,) = root.of
    base, views = split(plain(x))
    if base.op == "softmax" and not base.fields:
        return viewed(make("log_softmax", base.of, root.dtype, base.shape), views)
    if base.op == "sum" and (y := operands(base.of[0], "exp")):
        return viewed(of_rows("logsumexp", _as_wide_as(y[0], root.dtype)), views)
    if y := operands(x, "sigmoid"):
        return -real("softplus", -y[0])
    exponent = _exponent(x)
    return real("softplus", exponent) if exponent else None


def _log1p(root: Node) -> Node | None:
    y = operands(root.of[0], "exp")
    return real("softplus", y[0]) if y else None


def _exp(root: Node) -> Node | None:
    base, views = split(plain(root.of[0]))
    if base.op != "log_softmax":
        return None
    return viewed(make("softmax", base.of, root.dtype, base.shape), views)


def _logsumexp(root: Node) -> Node | None:
    """m + logsumexp(x - m)"""
    for term, greatest in either_way(root, "add"):
        if found := reduction(term, "logsumexp"):
            rows = found.rows()
            parts = _shifted(rows, _last_axis(rows))
            if parts and same(
                reshape(narrow(parts[1], -1, 0, 1), root.shape), greatest
            ):
                return _reduced("logsumexp", parts[0], root)
    return None


def _log_softmax(root: Node) -> Node | None:
    for y, term in differences(root):
        if (source := spread(term, "logsumexp")) and same(source[0], y):
            return _softmax_of("log_softmax", y, source[1], root.dtype)
    return None


def _needless_shift(root: Node) -> Node | None:
    parts = _shifted(root.of[0], _last_axis(root)) if root.count else None
    return (
        make(root.op, parts[:1], root.dtype, root.shape, **root.fields)
        if parts
        else None
    )


def _safe_softmax(root: Node) -> Node | None:
    """A softmax is never infinite, and NaN where a whole row is hidden."""
    condition, fill, p = root.of
    base, views = split(p)
    if base.op == "cast":
        base, views = split(viewed(base.of[0], views))
    if base.op != "softmax":
        return None
    for x, other in either_way(condition, "equal"):
        if x is p and number(other) in (math.inf, -math.inf):
            return p
    if condition is not ~equal(p, p) or number(fill) != 0:
        return None
    return cast(
        viewed(make("softmax", base.of, base.dtype, base.shape, safe=True), views),
        p.dtype,
    )


# By the op at the root: each pattern, and ops of which one must have come before it.
_SUMS = frozenset({"sum", "mean"})
_PRODUCTS = [(_variance, _SUMS), (_product, frozenset({"exp", "variance"}))]
_PATTERNS: dict[str, list[tuple[Callable[[Node], Node | None], frozenset[str]]]] = {
    "multiply": [*_PRODUCTS],
    "divide": [*_PRODUCTS],
    "add": [
        (_log_softmax, frozenset({"logsumexp"})),
        (_logsumexp, frozenset({"logsumexp"})),
        (_mean_of_squares, _SUMS),
    ],
    "maximum": [(_needless_clamp, frozenset({"variance"}))],
    "log": [(_log, frozenset({"exp", "softmax", "sigmoid"}))],
    "log1p": [(_log1p, frozenset({"exp"}))],
    "exp": [(_exp, frozenset({"log_softmax"}))],
    "softmax": [(_needless_shift, frozenset({"sorted"}))],
    "log_softmax": [(_needless_shift, frozenset({"sorted"}))],
    "where": [(_safe_softmax, frozenset({"softmax"}))],
    "matmul": [(as_attention, frozenset({"softmax"}))],
}


def recognise(
    outputs: dict[str, Node], held: set[Node]
) -> tuple[dict[str, Node], set[Node]]:
    """Rewrites a graph. `held`, the nodes that the reference holds as tensors, goes along."""
    new: dict[Node, Node] = {}
    seen: set[str] = set()
    for old in in_order(outputs.values()):
        node, of = old, tuple(new[operand] for operand in old.of)
        if of != old.of and old.op == "view":
            node = view(of[0], *layout_of(old))
        elif of != old.of:
            node = make(old.op, of, old.dtype, old.shape, **old.fields)
        for pattern, wanted in (
            _PATTERNS.get(old.op, ()) if old.is_float and old.count else ()
        ):
            if not seen.isdisjoint(wanted) and (found := pattern(node)):
                node = retype(found, old.dtype)
                seen.update(split(part)[0].op for part in (found, *split(found)[0].of))
                break
        new[old] = node
        seen.add(node.op)
    kept = {split(new[node])[0] for node in held | set(outputs.values()) if node in new}
    return {name: new[node] for name, node in outputs.items()}, kept

"""Finds attention in a product of a softmax and a matrix."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch

from adjudge.tracing.matching import (
    either_way,
    number,
    operands,
    plain,
    split,
    unscaled,
    viewed,
)
from adjudge.tracing.nodes import Node, constant, holds, layout_of, make, view, where
from adjudge.tracing.shaping import narrow, pad, transpose
from adjudge.tracing.strides import Layout, combine, coordinates
from adjudge.tracing.values import values_of

# How many scalings, masks and biases may lie between q k^T and the softmax.
_MOST_STEPS = 8


class _Scores(NamedTuple):
    q: Node
    k: Node
    scale: float = 1
    bias: Node | None = None
    causal: bool = False


def _picked(x: Node, batch: Layout, row: Layout, along: int) -> Node:
    """The rows of [..., rows, width] that one of the last two axes of the scores runs through."""
    rows, width = x.shape[-2:]
    shape, strides, offset = combine([batch, row], [rows * width, width])
    return view(
        x,
        (*shape[:-2], shape[along], width),
        (*strides[:-2], strides[along], 1),
        offset,
    )


def _product(x: Node) -> _Scores | None:
    base, views = split(plain(x))
    if base.op != "matmul" or len(views) > 1 or not base.of[0].count:
        return None
    extents = (math.prod(base.shape[:-2]), *base.shape[-2:])
    parts = coordinates(views[0] if views else layout_of(base), extents)
    if parts is None or any(parts[0].strides[-2:]):
        return None
    sides = [(base.of[0], parts[1]), (transpose(base.of[1]), parts[2])]
    for (q, queries), (k, keys) in (sides, sides[::-1]):
        if not queries.strides[-1] and not keys.strides[-2]:
            return _Scores(
                _picked(q, parts[0], queries, -2), _picked(k, parts[0], keys, -1)
            )
    return None


def _biased(scores: _Scores, bias: Node) -> _Scores:
    shape, strides, offset = layout_of(bias)
    if bias.known and not any(strides[:-2]):
        base = bias.of[0] if bias.op == "view" else bias
        given = values_of(view(base, shape[-2:], strides[-2:], offset))
        if torch.equal(given, torch.full_like(given, -math.inf).triu(1)):
            return scores._replace(causal=True)
    return scores._replace(bias=bias if scores.bias is None else scores.bias + bias)


def _scores(x: Node, steps: int = _MOST_STEPS) -> _Scores | None:
    if (found := _product(x)) or not steps:
        return found
    term, factor = unscaled(x)
    if term is not x and (found := _scores(term, steps - 1)):
        bias = None if found.bias is None else found.bias * factor
        return found._replace(scale=found.scale * factor, bias=bias)
    for term, bias in either_way(x, "add"):
        if found := _scores(term, steps - 1):
            return _biased(found, bias)
    # A finite mask value is no bias: it replaces a score, and a hidden row gets equal weights.
    if choice := operands(x, "where"):
        mask, views = split(choice[0])
        for term, fill, bias in (
            (choice[1], choice[2], where(mask, 0, -math.inf, x.dtype)),
            (choice[2], choice[1], where(mask, -math.inf, 0, x.dtype)),
        ):
            if number(fill) == -math.inf and (found := _scores(term, steps - 1)):
                return _biased(found, viewed(bias, views))
    return None


def _keeps_rows(layout: Layout, width: int) -> bool:
    moving = [
        pair for pair in zip(layout.shape, layout.strides, strict=True) if pair[0] > 1
    ]
    if width > 1 and moving[-1:] != [(width, 1)]:
        return False
    return all(
        step % width == 0 for step in (layout.offset, *(s for _, s in moving[:-1]))
    )


def _whole_rows(layout: Layout, v: Node, width: int) -> tuple[Layout, Node]:
    """Weights that are cut off, such as those of a sink, might as well meet zeros."""
    shape, strides, offset = layout
    before = offset % width
    after = width - before - shape[-1]
    if after < 0 or strides[-1] != min(shape[-1] - 1, 1):
        return layout, v
    whole = Layout((*shape[:-1], width), (*strides[:-1], 1), offset - before)
    return whole, pad(v, -2, before, after)


def _attention(p: Node, v: Node, dtype: torch.dtype, safe: bool = False) -> Node | None:
    base, views = split(p)
    # Attention may round its weights to the type of v, so it takes in a cast that does no more.
    while base.op == "cast" and holds(base.dtype, plain(v).dtype):
        base, views = split(viewed(base.of[0], views))
    if base.op == "where" and base.count:
        zeroed, fill, rest = (viewed(x, views) for x in base.of)
        return _with_rows_zeroed(zeroed, fill, rest, v, dtype)
    if base.op != "softmax" or not base.count:
        return None
    width = base.shape[-1]
    if len(views) == 1:
        views[0], v = _whole_rows(views[0], v, width)
    if v.shape[-2] != width or not all(_keeps_rows(layout, width) for layout in views):
        return None
    x = viewed(base.of[0], views)
    scores = _scores(x) or _Scores(
        constant(0, p.dtype, (*p.shape[:-1], 0)),
        constant(0, p.dtype, (*v.shape[:-1], 0)),
        bias=x,
    )
    of = (scores.q, scores.k, v, *([] if scores.bias is None else [scores.bias]))
    safe = safe or base.fields.get("safe", False)
    shape = (*p.shape[:-1], v.shape[-1])
    return make(
        "attention",
        of,
        dtype,
        shape,
        number=scores.scale,
        causal=scores.causal,
        safe=safe,
    )


def _with_rows_zeroed(
    zeroed: Node, fill: Node, p: Node, v: Node, dtype: torch.dtype
) -> Node | None:
    """References zero the weights of queries that are padding, or that see no key."""
    if number(fill) != 0 or layout_of(zeroed).strides[-1]:
        return None
    found = _attention(p, v, dtype, safe=True)
    return where(narrow(zeroed, -1, 0, 1), 0, found) if found else None


def as_attention(product: Node) -> Node | None:
    a, b = product.of
    if found := _attention(a, b, product.dtype):
        return found
    found = _attention(transpose(b), transpose(a), product.dtype)
    return transpose(found) if found else None

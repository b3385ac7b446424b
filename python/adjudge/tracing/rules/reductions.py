"""Sums, statistics, scans and order."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import torch

from adjudge.tracing.nodes import (
    Node,
    broadcast,
    cast,
    constant,
    detach,
    equal,
    float_type,
    less,
    maximum,
    minimum,
    multiply,
    real,
    where,
)
from adjudge.tracing.rules.elementwise import absolute, is_nan, logaddexp, power
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import (
    Dims,
    axes_of,
    concatenate,
    counting,
    from_rows,
    map_rows,
    narrow,
    reduce,
    reduced,
    sort_rows,
    to_rows,
)
from adjudge.tracing.strides import count_of, replaced

Type = torch.dtype | None


def _accumulated(x: Node, dtype: Type) -> Node:
    return cast(x, dtype or (x.dtype if x.is_float else torch.int64))


@rule("sum")
def total(x: Node, dim: Dims = None, keepdim: bool = False, dtype: Type = None) -> Node:
    if dtype == torch.bool:
        return _any(x, dim or None, keepdim)
    return reduce("sum", _accumulated(x, dtype), dim, keepdim)


def _is_plain(x: Node, depth: int = 8) -> bool:
    """Whether it is data, or a sum of data, which a kernel may take a running mean of."""
    if x.op in ("view", "cast", "detach", "negate", "add", "concatenate"):
        return depth > 0 and all(_is_plain(operand, depth - 1) for operand in x.of)
    return x.op in ("input", "constant")


@rule("mean")
def mean(x: Node, dim: Dims = None, keepdim: bool = False, dtype: Type = None) -> Node:
    x = cast(x, dtype or x.dtype)
    if not x.is_float:
        raise RuntimeError(f"mean() takes floats, not {x.dtype}")
    if _is_plain(x) and x.count:
        return reduce("mean", x, dim, keepdim)
    return total(x, dim, keepdim) / count_of(x.shape, axes_of(x, dim))


@rule("var.correction")
def _var(
    x: Node, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Node:
    count = count_of(x.shape, axes_of(x, dim))
    freedom = count - (1 if correction is None else correction)
    return reduce("variance", x, dim, keepdim) * (
        count / freedom if freedom > 0 else math.inf
    )


@rule("std.correction")
def _std(
    x: Node, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Node:
    return real("sqrt", _var(x, dim, correction, keepdim))


def _with_mean(
    spread: Callable[..., Node],
    x: Node,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Node, Node]:
    return spread(x, dim, correction, keepdim), reduce("mean", x, dim, keepdim)


RULES["var_mean.correction"] = functools.partial(_with_mean, _var)
RULES["std_mean.correction"] = functools.partial(_with_mean, _std)


@rule("linalg_vector_norm", "norm")
def norm(
    x: Node,
    ord: float | None = 2,
    dim: Dims = None,
    keepdim: bool = False,
    dtype: Type = None,
) -> Node:
    x, ord = cast(x, dtype or x.dtype), 2 if ord is None else ord
    if ord == 0:
        return total(~equal(x, 0), dim, keepdim, x.dtype)
    if math.isinf(ord):
        return extreme(ord > 0, absolute(x), dim, keepdim)
    powers = total(x * x if ord == 2 else power(absolute(x), ord), dim, keepdim)
    if ord != 1 and powers.varies:  # PyTorch gives the norm of zeros the gradient 0.
        powers = where(equal(powers, 0), detach(powers), powers)
    return power(powers, 1 / ord)


@rule("any")
def _any(x: Node, dim: Dims = None, keepdim: bool = False) -> Node:
    truth = cast(x, torch.bool)
    found = truth if dim == [] else less(0, total(truth, dim, keepdim))
    return cast(found, torch.uint8 if x.dtype == torch.uint8 else torch.bool)


@rule("all")
def _all(x: Node, dim: Dims = None, keepdim: bool = False) -> Node:
    found = ~_any(~cast(x, torch.bool), dim, keepdim)
    return cast(found, torch.uint8 if x.dtype == torch.uint8 else torch.bool)


@rule("prod")
def product(
    x: Node, dim: Dims = None, keepdim: bool = False, dtype: Type = None
) -> Node:
    """By halves. Every order has the same number of roundings."""
    axes = axes_of(x, dim)
    rows = to_rows(_accumulated(x, dtype), axes)
    if not rows.count:
        rows = constant(1, rows.dtype, (*rows.shape[:-1], 1))
    while half := rows.shape[-1] // 2:
        pairs = narrow(rows, -1, 0, half) * narrow(rows, -1, half, half)
        rows = concatenate([pairs, narrow(rows, -1, 2 * half, rows.shape[-1] % 2)], -1)
    return reduced(rows, x, axes, keepdim)


def _scan(join: Callable[..., list[Node]], dim: int, *tensors: Node) -> list[Node]:
    """Hillis and Steele's. `join` takes the earlier part of each tensor, then the later ones."""
    shape, axes = tensors[0].shape, axes_of(tensors[0], dim)
    rows = [to_rows(x, axes) for x in tensors]
    step, width = 1, rows[0].shape[-1]
    while step < width:
        joined = join(
            *(narrow(x, -1, start, width - step) for start in (0, step) for x in rows)
        )
        heads = [narrow(x, -1, 0, step) for x in rows]
        rows = [concatenate(parts, -1) for parts in zip(heads, joined, strict=True)]
        step *= 2
    return [from_rows(x, shape, axes) for x in rows]


def _running_extreme(greatest: bool, x: Node, dim: int) -> tuple[Node, ...]:
    def join(a: Node, at_a: Node, b: Node, at_b: Node) -> list[Node]:
        if greatest:
            return [maximum(a, b), where(less(b, a), at_a, at_b)]
        return [minimum(a, b), where(less(a, b), at_a, at_b)]

    at = (
        broadcast(counting(x.shape, dim), x.shape)
        if x.rank
        else constant(0, torch.int64)
    )
    return tuple(_scan(join, dim, x, at))


def extreme(greatest: bool, x: Node, dim: Dims = None, keepdim: bool = False) -> Node:
    axes = axes_of(x, dim)
    return reduced(
        sort_rows(to_rows(x, axes), 1, descending=greatest)[0], x, axes, keepdim
    )


def first_extreme(
    greatest: bool, x: Node, dim: int | None = None, keepdim: bool = False
) -> tuple[Node, ...]:
    """With its index. PyTorch promises the first of several."""
    axes = axes_of(x, dim)
    found = sort_rows(to_rows(x, axes), 1, descending=greatest, stable=True)
    return tuple(reduced(part, x, axes, keepdim) for part in found)


def _ordered(x: Node, dim: int, count: int | None, **fields: bool) -> tuple[Node, ...]:
    axes = axes_of(x, dim)
    rows = to_rows(x, axes)
    count = rows.shape[-1] if count is None else count
    shape = replaced(x.shape, axes[0], count) if axes else ()
    return tuple(
        from_rows(part, shape, axes) for part in sort_rows(rows, count, **fields)
    )


@rule("sort")
def _sort(
    x: Node, dim: int = -1, descending: bool = False, stable: bool | None = False
) -> tuple[Node, ...]:
    return _ordered(x, dim, None, descending=descending, stable=bool(stable))


@rule("topk")
def _topk(
    x: Node, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Node, ...]:
    return _ordered(x, dim, k, descending=largest, any_order=not sorted)


@rule("kthvalue")
def _kthvalue(
    x: Node, k: int, dim: Dims = -1, keepdim: bool = False
) -> tuple[Node, ...]:
    axes = axes_of(x, dim)
    found = sort_rows(to_rows(x, axes), k)
    return tuple(
        reduced(narrow(part, -1, k - 1, 1), x, axes, keepdim) for part in found
    )


@rule("median.dim")
def _median(x: Node, dim: Dims, keepdim: bool = False) -> tuple[Node, ...]:
    return _kthvalue(x, (count_of(x.shape, axes_of(x, dim)) + 1) // 2, dim, keepdim)


RULES.update(
    {
        "nansum": lambda x, *rest, **named: total(
            where(is_nan(x), 0, x), *rest, **named
        ),
        "logsumexp": lambda x, dim, keepdim=False: reduce(
            "logsumexp", cast(x, float_type(x)), dim, keepdim
        ),
        "cumsum": lambda x, dim, dtype=None: map_rows(
            "cumsum", _accumulated(x, dtype), axes_of(x, dim)
        ),
        "cumprod": lambda x, dim, dtype=None: _scan(
            lambda a, b: [multiply(a, b)], dim, _accumulated(x, dtype)
        )[0],
        "logcumsumexp": lambda x, dim: _scan(lambda a, b: [logaddexp(a, b)], dim, x)[0],
        "cummax": functools.partial(_running_extreme, True),
        "cummin": functools.partial(_running_extreme, False),
        "amax": functools.partial(extreme, True),
        "amin": functools.partial(extreme, False),
        "max.default": functools.partial(extreme, True),
        "min.default": functools.partial(extreme, False),
        "max.dim": functools.partial(first_extreme, True),
        "min.dim": functools.partial(first_extreme, False),
        "argmax": lambda *given: first_extreme(True, *given)[1],
        "argmin": lambda *given: first_extreme(False, *given)[1],
        "median.default": lambda x: _median(x, None)[0],
    }
)

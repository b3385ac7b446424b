"""Reads and writes at positions that a tensor gives."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import torch

from adjudge.tracing.nodes import (
    Node,
    Operand,
    broadcast,
    cast,
    constant,
    detach,
    elementwise,
    equal,
    float_type,
    iota,
    less,
    make,
    maximum,
    minimum,
    multiply,
    table,
    view,
    where,
)
from adjudge.tracing.rules.elementwise import at_most
from adjudge.tracing.rules.reductions import extreme, product, total
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import (
    along,
    counting,
    map_rows,
    narrow,
    pad,
    reshape,
    unsqueeze,
)
from adjudge.tracing.strides import (
    Shape,
    axis_of,
    broadcast_shapes,
    replaced,
    row_major,
)
from adjudge.tracing.values import values_of

Indices = Sequence[Node | None]


def checked(at: Node, extent: int) -> Node:
    """Marks an index. The generator of data learns an input's range from this."""
    if at.is_float:
        raise IndexError(f"a tensor of {at.dtype} cannot be an index")
    return make("index", (cast(at, torch.int64),), torch.int64, at.shape, number=extent)


def _plus_grid(at: Node, shape: Shape, strides: Shape) -> Node:
    """Adds the positions along the axes that no tensor indexes."""
    if not any(strides):
        return broadcast(at, shape)
    last = sum(
        (extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)
    )
    return at + view(iota(max(last, 0) + 1), shape, strides)


def _is_mask(at: Node) -> bool:
    return at.dtype in (torch.bool, torch.uint8)


def _positions(x: Node, indices: Indices) -> Node:
    """Of `x[indices]`, by NumPy's rules."""
    spread: list[Node | None] = []
    for at in indices:
        if at is None or not _is_mask(at):
            spread.append(at)
        elif at.shape != x.shape[len(spread) : len(spread) + at.rank]:
            raise IndexError(f"a mask of {list(at.shape)} does not fit {list(x.shape)}")
        else:
            chosen = values_of(at, "selects by the values of a mask").nonzero()
            spread += [table(column) for column in chosen.unbind(1)]
    given = {axis: at for axis, at in enumerate(spread) if at is not None}
    strides = row_major(x.shape)
    terms = [checked(at, x.shape[axis]) * strides[axis] for axis, at in given.items()]
    picked = sum(terms[1:], terms[0])
    kept = [axis for axis in range(x.rank) if axis not in given]
    split = min(given) if max(given) - min(given) == len(given) - 1 else 0
    before, after = kept[:split], kept[split:]
    return _plus_grid(
        reshape(picked, picked.shape + (1,) * len(after)),
        (*(x.shape[a] for a in before), *picked.shape, *(x.shape[a] for a in after)),
        (
            *(strides[a] for a in before),
            *(0,) * picked.rank,
            *(strides[a] for a in after),
        ),
    )


def _positions_along(x: Node, dim: int, at: Node) -> Node:
    """Of `x.gather(dim, at)`."""
    shape, own = x.shape or (1,), at.shape or (1,)
    axis, strides = axis_of(dim, x.rank), row_major(shape)
    if not at.count:
        return constant(0, torch.int64, at.shape)
    if len(own) != len(shape) or any(
        n > shape[i] for i, n in enumerate(own) if i != axis
    ):
        raise RuntimeError(f"an index of {list(at.shape)} does not fit {list(x.shape)}")
    picked = reshape(checked(at, shape[axis]), own) * strides[axis]
    return reshape(_plus_grid(picked, own, replaced(strides, axis, 0)), at.shape)


def _take(x: Node, at: Node) -> Node:
    return make("gather", (x, at), x.dtype, at.shape)


def _put(x: Node, at: Node, values: Operand, accumulate: bool = False) -> Node:
    if accumulate and x.dtype == torch.bool:
        return cast(_put(cast(x, torch.int64), at, values, True), torch.bool)
    new = (
        cast(values, x.dtype) if isinstance(values, Node) else constant(values, x.dtype)
    )
    new = broadcast(reshape(new, new.shape[max(new.rank - at.rank, 0) :]), at.shape)
    return make(
        "scatter_add" if accumulate else "scatter", (x, at, new), x.dtype, x.shape
    )


@rule("index.Tensor", "_unsafe_index")
def _index(x: Node, indices: Indices) -> Node:
    return _take(x, _positions(x, indices))


@rule("index_put", "_unsafe_index_put", "_index_put_impl")
def _index_put(
    x: Node,
    indices: Indices,
    values: Node,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Node:
    given = [(axis, at) for axis, at in enumerate(indices) if at is not None]
    axis, mask = given[0]
    after = x.rank - axis - mask.rank
    # Where all that a mask selects get the same, its values need not be known.
    if (
        len(given) == 1
        and _is_mask(mask)
        and values.count == _count_of_last(values, after)
    ):
        new = reshape(
            cast(values, x.dtype), values.shape[max(values.rank - after, 0) :]
        )
        chosen = where(
            reshape(mask, mask.shape + (1,) * after), x + new if accumulate else new, x
        )
        if chosen.shape == x.shape:
            return chosen
    return _put(x, _positions(x, indices), values, accumulate)


def _count_of_last(x: Node, axes: int) -> int:
    return math.prod(x.shape[max(x.rank - axes, 0) :])


def _positions_of_slices(x: Node, dim: int, at: Node) -> Node:
    indices = [
        *[None] * axis_of(dim, x.rank),
        reshape(cast(at, torch.int64), [at.count]),
    ]
    found = _positions(reshape(x, x.shape or [1]), indices)
    return found if x.rank else reshape(found, [])


@rule("embedding")
def _embedding(
    weight: Node,
    at: Node,
    padding_idx: int = -1,
    by_frequency: bool = False,
    sparse: bool = False,
) -> Node:
    if by_frequency:
        return NotImplemented  # type: ignore[no-any-return]
    rows = _index(weight, [cast(at, torch.int64)])
    if padding_idx < 0 or not rows.varies:
        return rows
    return where(unsqueeze(equal(at, padding_idx), -1), detach(rows), rows)


@rule("gather")
def gather(x: Node, dim: int, at: Node, sparse_grad: bool = False) -> Node:
    return _take(x, _positions_along(x, dim, at))


def _corner(source: Operand, at: Node) -> Operand:
    """The part of a scatter's source that its index reaches."""
    if not isinstance(source, Node):
        return source
    if source.rank != at.rank:
        return reshape(source, [source.count] * at.rank) if at.count else 0
    if tuple(map(min, source.shape, at.shape)) != at.shape:
        raise RuntimeError(
            f"an index of {list(at.shape)} does not fit {list(source.shape)}"
        )
    return view(source, at.shape, row_major(source.shape))


@rule("scatter")
def _scatter(
    x: Node, dim: int, at: Node, source: Operand, reduce: str | None = None
) -> Node:
    if reduce == "multiply":
        source = (
            source if isinstance(source, Node) else constant(source, x.dtype, at.shape)
        )
        return _scatter_reduce(x, dim, at, source, "prod")
    return _put(x, _positions_along(x, dim, at), _corner(source, at), reduce == "add")


@rule("scatter_reduce")
def _scatter_reduce(
    x: Node, dim: int, at: Node, source: Node, reduce: str, include_self: bool = True
) -> Node:
    if not at.count:
        return x
    if not x.rank or not at.rank:
        own, at, source = (reshape(part, [part.count]) for part in (x, at, source))
        return reshape(
            _scatter_reduce(own, 0, at, source, reduce, include_self), x.shape
        )
    positions = _positions_along(x, dim, at)
    hits = _put(constant(0, torch.int64, x.shape), positions, 1, True)
    if reduce in ("sum", "mean"):
        start = x if include_self else where(equal(hits, 0), x, 0, x.dtype)
        summed = _put(start, positions, _corner(source, at), True)
        counts = hits + 1 if include_self else maximum(hits, 1)
        return (
            summed
            if reduce == "sum"
            else elementwise("divide", summed, counts, dtype=x.dtype)
        )
    # No primitive scatters a product or an extreme, so each target gets a row of all its sources.
    axis = axis_of(dim, x.rank)
    width = at.shape[axis]
    limits = (-math.inf, math.inf) if x.is_float else _limits(x.dtype)
    ways: dict[str, tuple[float, Callable[..., Node], Callable[..., Node]]] = {
        "prod": (1, multiply, product),
        "amax": (limits[0], maximum, functools.partial(extreme, True)),
        "amin": (limits[1], minimum, functools.partial(extreme, False)),
    }
    neutral, join, fold = ways[reduce]
    slots = positions * width + counting(at.shape, axis)
    rows = _put(
        constant(neutral, x.dtype, (*x.shape, width)), slots, _corner(source, at)
    )
    folded = cast(fold(rows, -1), x.dtype)
    return where(equal(hits, 0), x, join(x, folded) if include_self else folded)


def _limits(dtype: torch.dtype) -> tuple[int, int]:
    return (
        (0, 1)
        if dtype == torch.bool
        else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    )


@rule("index_reduce")
def _index_reduce(
    x: Node, dim: int, at: Node, source: Node, reduce: str, include_self: bool = True
) -> Node:
    spread = broadcast(along(at, dim, source.rank), source.shape) if source.rank else at
    return _scatter_reduce(x, dim, spread, source, reduce, include_self)


@rule("embedding_bag")
def _embedding_bag(
    weight: Node,
    at: Node,
    offsets: Node,
    by_frequency: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Node | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> tuple[Node, ...]:
    if by_frequency or padding_idx is not None:
        return NotImplemented  # type: ignore[no-any-return]
    rows = _embedding(weight, at)
    if per_sample_weights is not None:
        rows *= unsqueeze(per_sample_weights, 1)
    bag = _searchsorted(offsets, iota(at.count), right=True) - 1
    zeros = constant(0, weight.dtype, (offsets.count, weight.shape[1]))
    bags = _index_reduce(zeros, 0, bag, rows, ("sum", "mean", "amax")[mode], False)
    # The other results serve only PyTorch's backward pass.
    return narrow(bags, 0, 0, offsets.count - include_last_offset), bag, bag, bag


@rule("index_fill")
def _index_fill(x: Node, dim: int, at: Node, value: Operand) -> Node:
    named = _put(constant(0, torch.bool, x.shape), _positions_of_slices(x, dim, at), 1)
    return where(named, value, x, x.dtype)


@rule("masked_scatter")
def _masked_scatter(x: Node, mask: Node, source: Node) -> Node:
    mask = broadcast(mask, broadcast_shapes(mask.shape, x.shape))
    taken = map_rows("cumsum", cast(mask, torch.int64), tuple(range(mask.rank)))
    return where(mask, _take(source, checked(maximum(taken - 1, 0), source.count)), x)


@rule("masked_select")
def _masked_select(x: Node, mask: Node) -> Node:
    shape = broadcast_shapes(x.shape, mask.shape) or (1,)
    return _index(broadcast(x, shape), [broadcast(mask, shape)])


def _classes(at: Node) -> int:
    return (
        int(values_of(at, "takes a size from a tensor's values").max()) + 1
        if at.count
        else 0
    )


@rule("one_hot")
def _one_hot(at: Node, num_classes: int = -1) -> Node:
    count = _classes(at) if num_classes < 0 else num_classes
    return cast(equal(unsqueeze(checked(at, count), -1), iota(count)), torch.int64)


@rule("bincount")
def _bincount(at: Node, weights: Node | None = None, minlength: int = 0) -> Node:
    """An input is taken to lie below `minlength`, as it does where that counts the bins."""
    count = max(minlength, _classes(at)) if at.known or not minlength else minlength
    if weights is None:
        return _put(constant(0, torch.int64, [count]), checked(at, count), 1, True)
    dtype = weights.dtype if weights.dtype == torch.float32 else torch.float64
    return _put(constant(0, dtype, [count]), checked(at, count), weights, True)


@rule("histc")
def _histc(x: Node, bins: int = 100, min: float = 0, max: float = 0) -> Node:
    if min == max:  # The data would choose the range.
        return NotImplemented  # type: ignore[no-any-return]
    flat = reshape(detach(x), (1, x.count))
    # Comparisons with the edges are exact for counts of integers, and a division would not be.
    edges = torch.linspace(min, max, bins + 1, dtype=torch.float64, device="cpu")
    reached = at_most(table(edges[:-1, None].to(float_type(x))), flat) & at_most(
        flat, max
    )
    tails = pad(total(reached, 1), 0, 0, 1)
    return cast(narrow(tails, 0, 0, bins) - narrow(tails, 0, 1, bins), x.dtype)


@rule("searchsorted")
def _searchsorted(
    edges: Node,
    x: Operand,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Node | None = None,
) -> Node:
    if isinstance(x, Node):
        edges, x = unsqueeze(edges, -2) if x.rank else edges, unsqueeze(x, -1)
    passed = at_most(edges, x) if right or side == "right" else less(edges, x)
    return total(passed, -1, dtype=torch.int32 if out_int32 else torch.int64)


RULES.update(
    {
        "take": lambda x, at: _take(x, checked(at, x.count)),
        "index_select": lambda x, dim, at: _take(x, _positions_of_slices(x, dim, at)),
        "index_copy": lambda x, dim, at, new: _put(
            x, _positions_of_slices(x, dim, at), new
        ),
        "index_add": lambda x, dim, at, new, alpha=1: _put(
            x, _positions_of_slices(x, dim, at), new * alpha, True
        ),
        "scatter_add": lambda x, dim, at, source: _scatter(x, dim, at, source, "add"),
        "bucketize": lambda x, edges, **named: _searchsorted(edges, x, **named),
    }
)

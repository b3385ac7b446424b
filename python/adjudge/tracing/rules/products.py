"""Matrix products and attention."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch

from adjudge.tracing.errors import Untraceable
from adjudge.tracing.nodes import Node, broadcast, cast, less, make, where
from adjudge.tracing.rules.reductions import norm, total
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import (
    along,
    concatenate,
    counting,
    flip,
    narrow,
    pad,
    reshape,
    transpose,
    unsqueeze,
)
from adjudge.tracing.strides import broadcast_shapes


def _batched(x: Node, batch: tuple[int, ...]) -> Node:
    return broadcast(x, batch + x.shape[-2:])


@rule("matmul", "mm", "bmm", "mv")
def matmul(a: Node, b: Node, out_dtype: torch.dtype | None = None) -> Node:
    if not a.rank or not b.rank or a.shape[-1] != b.shape[-min(b.rank, 2)]:
        raise RuntimeError(
            f"cannot multiply the shapes {list(a.shape)} and {list(b.shape)}"
        )
    if a.dtype != b.dtype and out_dtype is None:
        raise RuntimeError(f"cannot multiply matrices of {a.dtype} and {b.dtype}")
    if b.rank == 1:
        result = matmul(a, unsqueeze(b, 1), out_dtype)
        return reshape(result, result.shape[:-1])
    if a.rank == 1:
        result = matmul(unsqueeze(a, 0), b, out_dtype)
        return reshape(result, result.shape[:-2] + result.shape[-1:])
    if b.rank == 2 < a.rank:  # One tall product, so that the weights are not copied.
        tall = reshape(a, (math.prod(a.shape[:-1]), a.shape[-1]))
        return reshape(matmul(tall, b, out_dtype), a.shape[:-1] + b.shape[-1:])
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, a.shape[-2], b.shape[-1])
    return make(
        "matmul", (_batched(a, batch), _batched(b, batch)), out_dtype or a.dtype, shape
    )


def _added_to(product: Callable[..., Node]) -> Callable[..., Node]:
    def added(x: Node, *factors: Node, beta: float = 1, alpha: float = 1) -> Node:
        scaled = product(*factors) * alpha
        return scaled + x * beta if beta else scaled

    return added


rule("addmm", "baddbmm", "addmv")(_added_to(matmul))
RULES["addbmm"] = _added_to(lambda a, b: total(matmul(a, b), 0, dtype=a.dtype))
RULES["_int_mm"] = lambda a, b: matmul(cast(a, torch.int32), cast(b, torch.int32))
rule("dot", "vdot")(lambda a, b: total(a * b, dtype=a.dtype))


@rule("linear")
def _linear(x: Node, weight: Node, bias: Node | None = None) -> Node:
    product = matmul(x, transpose(weight) if weight.rank > 1 else weight)
    return product if bias is None else product + bias


@rule("_scaled_mm")
def _scaled_mm(
    a: Node,
    b: Node,
    scale_a: Node,
    scale_b: Node,
    bias: Node | None = None,
    scale_result: Node | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Node:
    if scale_a.count not in (1, a.shape[0]) or scale_b.count not in (1, b.shape[1]):
        return NotImplemented  # type: ignore[no-any-return]
    result = matmul(a, b, torch.float32) * reshape(scale_a, (scale_a.count, 1))
    result *= reshape(scale_b, (1, scale_b.count))
    if bias is not None:
        result += bias
    if scale_result is not None:
        result /= scale_result
    return cast(result, out_dtype or a.dtype)


@rule("_scaled_mm_v2")
def _scaled_mm_v2(
    a: Node,
    b: Node,
    scales_a: list[Node],
    recipe_a: list[int],
    swizzle_a: list[int],
    scales_b: list[Node],
    recipe_b: list[int],
    swizzle_b: list[int],
    bias: Node | None,
    out_dtype: torch.dtype | None,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Node:
    by_tensor_or_row = ([0], [1])
    if (
        recipe_a not in by_tensor_or_row
        or recipe_b not in by_tensor_or_row
        or contraction_dim
    ):
        return NotImplemented  # type: ignore[no-any-return]
    return _scaled_mm(a, b, scales_a[0], scales_b[0], bias, None, out_dtype)


@rule("_grouped_mm")
def _grouped_mm(
    a: Node,
    b: Node,
    offs: Node | None = None,
    bias: Node | None = None,
    out_dtype: torch.dtype | None = None,
) -> Node:
    """Each group multiplies all rows and keeps its own, so the offsets may follow from data."""
    if bias is not None or (a.rank, b.rank) != (3 if offs is None else 2, 3):
        return NotImplemented  # type: ignore[no-any-return]
    products = matmul(a, b, out_dtype)
    if offs is None:
        return products
    rows, ends = counting(products.shape, 1), along(offs, 0, 3)
    chosen = less(rows, ends) & ~less(rows, pad(ends, 0, 1, -1))
    return total(where(chosen, products, 0), 0)


@rule("linalg_solve_triangular")
def _solve_triangular(
    a: Node, b: Node, upper: bool, left: bool = True, unitriangular: bool = False
) -> Node:
    """By substitution."""
    if not left:
        return transpose(
            _solve_triangular(
                transpose(a), transpose(b), not upper, True, unitriangular
            )
        )
    if upper:
        return flip(
            _solve_triangular(
                flip(a, [-2, -1]), flip(b, [-2]), False, True, unitriangular
            ),
            [-2],
        )
    if a.shape[-2:] != (b.shape[-2],) * 2:
        raise RuntimeError(
            f"cannot solve a system of {list(a.shape)} for {list(b.shape)}"
        )
    b = _batched(b, broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    solved = narrow(b, -2, 0, 0)
    for i in range(b.shape[-2]):
        row, rest = narrow(a, -2, i, 1), narrow(b, -2, i, 1)
        if i:
            rest -= matmul(narrow(row, -1, 0, i), solved)
        solved = concatenate(
            [solved, rest if unitriangular else rest / narrow(row, -1, i, 1)], -2
        )
    return solved


@rule("bilinear")
def _bilinear(a: Node, b: Node, weight: Node, bias: Node | None = None) -> Node:
    halves = matmul(reshape(a, (*a.shape[:-1], 1, 1, a.shape[-1])), weight)
    result = total(halves * reshape(b, (*b.shape[:-1], 1, 1, b.shape[-1])), (-2, -1))
    return result if bias is None else result + bias


@rule("cdist")
def _cdist(a: Node, b: Node, p: float = 2, compute_mode: int | None = None) -> Node:
    return norm(unsqueeze(a, -2) - unsqueeze(b, -3), p, -1)


def _for_each_head(x: Node, heads: int) -> Node:
    *batch, groups, length, width = x.shape
    if heads % groups:
        raise RuntimeError(
            f"{heads} heads cannot share {groups} heads of keys and values"
        )
    shared = broadcast(
        unsqueeze(x, -3), (*batch, groups, heads // groups, length, width)
    )
    return reshape(shared, (*batch, heads, length, width))


@rule("scaled_dot_product_attention")
def _attention(
    q: Node,
    k: Node,
    v: Node,
    attn_mask: Node | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Node:
    if dropout_p:
        raise Untraceable("the reference is random: its attention has dropout")
    if q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise RuntimeError(
            f"attention cannot take the shapes {[list(x.shape) for x in (q, k, v)]}"
        )
    if enable_gqa:
        k, v = (_for_each_head(x, q.shape[-3]) for x in (k, v))
    batch = broadcast_shapes(*(x.shape[:-2] for x in (q, k, v)))
    operands = [_batched(x, batch) for x in (q, k, v)]
    if attn_mask is not None:
        bias = (
            attn_mask if attn_mask.is_float else where(attn_mask, 0, -math.inf, q.dtype)
        )
        operands.append(broadcast(bias, (*batch, q.shape[-2], k.shape[-2])))
    number = 1 / math.sqrt(q.shape[-1] or 1) if scale is None else scale
    shape = (*batch, q.shape[-2], v.shape[-1])
    return make(
        "attention",
        tuple(operands),
        q.dtype,
        shape,
        number=number,
        causal=is_causal,
        safe=True,
    )

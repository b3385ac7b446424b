"""Softmax, the norms and the losses."""

from __future__ import annotations

import functools
import math
from typing import Any

import torch

from adjudge.tracing.nodes import (
    Node,
    cast,
    constant,
    detach,
    equal,
    real,
    retype,
    where,
)
from adjudge.tracing.rules.indexing import gather
from adjudge.tracing.rules.reductions import mean, total
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import along, axes_of, map_rows, reduce, reshape, unsqueeze
from adjudge.tracing.strides import Shape, replaced

# ATen's numbers for `reduction`.
_NONE, _MEAN = 0, 1


def _softmax(
    op: str, x: Node, dim: int, dtype: torch.dtype | None = None, **fields: Any
) -> Node:
    return map_rows(op, cast(x, dtype or x.dtype), axes_of(x, dim), **fields)


def _widening(op: str, x: Node, dim: int, half_to_float: bool) -> Node:
    return _softmax(op, x, dim, torch.float32 if half_to_float else None)


RULES["_softmax"] = functools.partial(_widening, "softmax")
RULES["_log_softmax"] = functools.partial(_widening, "log_softmax")
RULES["_safe_softmax"] = functools.partial(_softmax, "softmax", safe=True)


def _last_axes(x: Node, shape: list[int]) -> Shape:
    if x.shape[x.rank - len(shape) :] != tuple(shape):
        raise RuntimeError(
            f"cannot normalize {list(x.shape)} over the last extents {shape}"
        )
    return tuple(range(x.rank - len(shape), x.rank))


def _affine(x: Node, weight: Node | None, bias: Node | None) -> Node:
    scaled = x if weight is None else x * weight
    return retype(scaled if bias is None else scaled + bias, x.dtype)


def _statistics(x: Node, axes: Shape, eps: float, keepdim: bool) -> tuple[Node, Node]:
    rstd = real("rsqrt", reduce("variance", x, axes, keepdim) + eps)
    return detach(reduce("mean", x, axes, keepdim)), detach(rstd)


@rule("native_layer_norm")
def _layer_norm(
    x: Node, shape: list[int], weight: Node | None, bias: Node | None, eps: float
) -> tuple[Node, ...]:
    axes = _last_axes(x, shape)
    result = _affine(map_rows("normalize", x, axes, number=eps), weight, bias)
    return result, *_statistics(x, axes, eps, True)


@rule("native_group_norm")
def _group_norm(
    x: Node,
    weight: Node | None,
    bias: Node | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    eps: float,
) -> tuple[Node, ...]:
    rows = reshape(x, (batch, groups, channels // groups * pixels))
    normal = reshape(map_rows("normalize", rows, (2,), number=eps), x.shape)
    weight, bias = (None if v is None else along(v, 1, x.rank) for v in (weight, bias))
    return _affine(normal, weight, bias), *_statistics(rows, (2,), eps, False)


@rule("_fused_rms_norm")
def _rms_norm(
    x: Node, shape: list[int], weight: Node | None = None, eps: float | None = None
) -> tuple[Node, Node]:
    """With its rstd, which kernels save."""
    wide = cast(x, torch.promote_types(x.dtype, torch.float32))
    squares = total(wide * wide, _last_axes(x, shape), True) / math.prod(shape)
    rstd = real(
        "rsqrt", squares + (torch.finfo(wide.dtype).eps if eps is None else eps)
    )
    return retype(_affine(wide * rstd, weight, None), x.dtype), rstd


@rule("nll_loss_forward", "nll_loss2d_forward")
def _nll_loss(
    x: Node, target: Node, weight: Node | None, reduction: int, ignore_index: int
) -> tuple[Node, Node]:
    axis = min(x.rank - 1, 1)
    if target.shape != replaced(x.shape, axis):
        raise ValueError(
            f"targets of {list(target.shape)} do not fit scores of {list(x.shape)}"
        )
    target = cast(target, torch.int64)
    ignored = equal(target, ignore_index)
    classes = where(ignored, 0, target)
    losses = -reshape(gather(x, axis, unsqueeze(classes, axis)), target.shape)
    if weight is None:
        weights = cast(total(~ignored), torch.promote_types(x.dtype, torch.float32))
    else:
        each = reshape(
            gather(weight, 0, reshape(classes, [target.count])), target.shape
        )
        losses, weights = losses * each, total(where(ignored, 0, each))
    losses = where(ignored, 0, losses)
    if reduction == _NONE:
        return losses, constant(0, x.dtype)
    summed = total(losses) / weights if reduction == _MEAN else total(losses)
    return retype(summed, x.dtype), retype(weights, x.dtype)


@rule("binary_cross_entropy_with_logits")
def _binary_cross_entropy(
    x: Node,
    target: Node,
    weight: Node | None = None,
    pos_weight: Node | None = None,
    reduction: int = _MEAN,
) -> Node:
    # The usual formulas are softplus(x) - x t and softplus(-x) + x (1 - t). Each cancels for one
    # sign of x. Their mean does for both, so its bound allows either.
    of_positive = real("softplus", -x)
    losses = 0.5 * (real("softplus", x) + of_positive) + x * (0.5 - target)
    if pos_weight is not None:
        losses += (pos_weight - 1) * target * of_positive
    losses = retype(losses if weight is None else losses * weight, target.dtype)
    if reduction == _NONE:
        return losses
    return mean(losses) if reduction == _MEAN else total(losses)

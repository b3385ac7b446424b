"""Convolution and pooling, as views of the windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import torch

from adjudge.tracing.nodes import Node, broadcast, constant, iota, retype, view
from adjudge.tracing.rules.indexing import gather
from adjudge.tracing.rules.products import matmul
from adjudge.tracing.rules.reductions import first_extreme, total
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import (
    along,
    concatenate,
    flip,
    narrow,
    pad,
    permute,
    reshape,
    transpose,
    unsqueeze,
)
from adjudge.tracing.strides import replaced, row_major

Sizes = Sequence[int]


def _each(sizes: Sizes, rank: int) -> list[int]:
    return list(sizes) * (rank if len(sizes) == 1 else 1)


def _windows(x: Node, kernel: Sizes, stride: Sizes, dilation: Sizes) -> Node:
    """[..., *pixels] becomes [..., *windows, *kernel]."""
    lead = x.rank - len(kernel)
    steps = row_major(x.shape)
    counts = [
        (n - d * (k - 1) - 1) // s + 1
        for n, k, s, d in zip(x.shape[lead:], kernel, stride, dilation, strict=True)
    ]
    if min(counts) < 1:
        raise RuntimeError(
            f"a kernel of {list(kernel)} is larger than {list(x.shape[lead:])}"
        )
    moves = [
        a * b
        for by in (stride, dilation)
        for a, b in zip(steps[lead:], by, strict=True)
    ]
    return view(x, (*x.shape[:lead], *counts, *kernel), (*steps[:lead], *moves))


@rule("convolution")
def _convolution(
    x: Node,
    weight: Node,
    bias: Node | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Node:
    kernel = weight.shape[2:]
    rank, size = len(kernel), math.prod(kernel)
    stride, padding, dilation, extra = (
        _each(sizes, rank) for sizes in (stride, padding, dilation, output_padding)
    )
    filters = reshape(
        weight, (groups, weight.shape[0] // groups, weight.shape[1], size)
    )
    if (
        transposed
    ):  # A plain convolution of the input with zeros between, by the mirrored kernel.
        filters = flip(permute(filters, (0, 2, 1, 3)), [3])
    for i, axis in enumerate(range(2, x.rank)):
        if transposed:
            spaced = pad(unsqueeze(x, axis + 1), axis + 1, 0, stride[i] - 1)
            x = reshape(spaced, replaced(x.shape, axis, x.shape[axis] * stride[i]))
            margin = dilation[i] * (kernel[i] - 1) - padding[i]
            x = pad(x, axis, margin, margin + extra[i] - stride[i] + 1)
        else:
            x = pad(x, axis, padding[i], padding[i])
    _, made, taken, _ = filters.shape
    if x.rank != weight.rank or x.shape[1] != groups * taken:
        raise RuntimeError(
            f"weights of {list(weight.shape)} do not fit {x.shape[1]} channels"
        )
    windows = _windows(x, kernel, [1] * rank if transposed else stride, dilation)
    batch, pixels = x.shape[0], windows.shape[2 : 2 + rank]
    count = math.prod(pixels)
    # [groups, batch, *pixels, channels, *kernel]
    split = reshape(windows, (batch, groups, taken, *windows.shape[2:]))
    patches = permute(
        split, (1, 0, *range(3, 3 + rank), 2, *range(3 + rank, split.rank))
    )
    product = matmul(
        reshape(patches, (groups, batch * count, taken * size)),
        transpose(reshape(filters, (groups, made, taken * size))),
    )
    result = permute(reshape(product, (groups, batch, count, made)), (1, 0, 3, 2))
    result = reshape(result, (batch, groups * made, *pixels))
    return result if bias is None else result + along(bias, 1, result.rank)


class _Pooling:
    def __init__(
        self,
        rank: int,
        kernel: Sizes,
        stride: Sizes,
        padding: Sizes,
        dilation: Sizes,
        ceil: bool,
    ) -> None:
        self.kernel, self.stride, self.padding, self.dilation = (
            _each(sizes, rank)
            for sizes in (kernel, stride or kernel, padding, dilation)
        )
        self.rank = rank
        self.ceil = ceil

    def rows(self, x: Node, padding: float, beyond: float) -> Node:
        """A row for each window. In ceil mode, the last may reach beyond the padding."""
        axes = range(-self.rank, 0)
        for i in axes:
            x = pad(x, i, self.padding[i], self.padding[i], padding)
        for i in axes if self.ceil else ():
            room = x.shape[i] - self.dilation[i] * (self.kernel[i] - 1) - 1
            over = -room % self.stride[i]
            if room + over < x.shape[i] - self.padding[i]:
                x = pad(x, i, 0, over, beyond)
        windows = _windows(x, self.kernel, self.stride, self.dilation)
        return reshape(windows, (*windows.shape[: -self.rank], math.prod(self.kernel)))


def _max_pool(
    rank: int,
    x: Node,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    dilation: Sizes = (1,),
    ceil_mode: bool = False,
) -> tuple[Node, Node]:
    pooling = _Pooling(rank, kernel, stride, padding, dilation, ceil_mode)
    least = -math.inf if x.is_float else torch.iinfo(x.dtype).min
    rows = pooling.rows(x, least, least)
    greatest, at = first_extreme(True, rows, -1)
    pixels = broadcast(pooling.rows(iota(*x.shape[-rank:]), 0, 0), rows.shape)
    return greatest, reshape(gather(pixels, -1, unsqueeze(at, -1)), at.shape)


def _avg_pool(
    rank: int,
    x: Node,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Node:
    pooling = _Pooling(rank, kernel, stride, padding, (1,), ceil_mode)
    counted = pooling.rows(
        constant(1, torch.int64, x.shape[-rank:]), count_include_pad, 0
    )
    whole = counted.shape[-1] if counted.op == "constant" else total(counted, -1)
    return retype(
        total(pooling.rows(x, 0, 0), -1) / (divisor_override or whole), x.dtype
    )


def _spans(extent: int, count: int) -> list[tuple[int, int]]:
    """The start and the length of each window of an adaptive pool."""
    starts = [i * extent // count for i in range(count)]
    return [(a, -(-(i + 1) * extent // count) - a) for i, a in enumerate(starts)]


@rule("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
def _adaptive_avg_pool(x: Node, size: Sizes) -> Node:
    for axis, count in zip(range(-len(size), 0), size, strict=True):
        spans = _spans(x.shape[axis], count)
        means = [total(narrow(x, axis, a, n), axis, True) / n for a, n in spans]
        x = concatenate(means, axis)
    return x


@rule("adaptive_max_pool2d", "adaptive_max_pool3d")
def _adaptive_max_pool(x: Node, size: Sizes) -> tuple[Node, Node]:
    """The last axis goes first, so that the first of equal elements wins."""
    pixels = broadcast(iota(*x.shape[-len(size) :]), x.shape)
    for axis in range(-1, -len(size) - 1, -1):
        greatest, chosen = [], []
        for span in _spans(x.shape[axis], size[axis]):
            value, at = first_extreme(True, narrow(x, axis, *span), axis, True)
            greatest.append(value)
            chosen.append(gather(narrow(pixels, axis, *span), axis, at))
        x, pixels = concatenate(greatest, axis), concatenate(chosen, axis)
    return x, pixels


for _rank in (1, 2, 3):
    RULES[f"max_pool{_rank}d_with_indices"] = functools.partial(_max_pool, _rank)
    RULES[f"avg_pool{_rank}d"] = functools.partial(_avg_pool, _rank)
RULES["max_pool1d"] = lambda *given: _max_pool(1, *given)[0]

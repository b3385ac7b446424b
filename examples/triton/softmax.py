"""Softmax over the rows of a matrix. One program takes one row, a block at a time."""

import torch
import triton
import triton.language as tl

BLOCK = 512


@triton.jit(do_not_specialize=range(5))
def forward(x, y, width, x_row, x_col, BLOCK: tl.constexpr):
    tl.assume(width > 0)
    row = tl.program_id(0).to(tl.int64)
    x += row * x_row
    y += row * width

    peak = -float("inf")
    total = 0.0
    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        block = tl.load(x + cols * x_col, cols < width, -float("inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(block))
        # While all so far is -inf, subtracting the peak would give NaN.
        shift = tl.where(new_peak == -float("inf"), 0.0, new_peak)
        total = total * tl.exp(peak - shift) + tl.sum(tl.exp(block - shift))
        peak = new_peak

    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        block = tl.load(x + cols * x_col, cols < width).to(tl.float32)
        tl.store(y + cols, tl.exp(block - peak) / total, cols < width)


@triton.jit(do_not_specialize=range(6))
def backward(y, dy, dx, width, dy_row, dy_col, BLOCK: tl.constexpr):
    tl.assume(width > 0)
    row = tl.program_id(0).to(tl.int64)
    y += row * width
    dx += row * width
    dy += row * dy_row

    products = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        p = tl.load(y + cols, cols < width, 0.0).to(tl.float32)
        products += p * tl.load(dy + cols * dy_col, cols < width, 0.0).to(tl.float32)
    expected = tl.sum(products)

    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        p = tl.load(y + cols, cols < width).to(tl.float32)
        dp = tl.load(dy + cols * dy_col, cols < width).to(tl.float32)
        tl.store(dx + cols, p * (dp - expected), cols < width)


class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        rows, width = x.shape
        y = x.new_empty(rows, width)
        forward[(rows,)](x, y, width, *x.stride(), BLOCK)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, dy):
        (y,) = ctx.saved_tensors
        rows, width = y.shape
        dx = torch.empty_like(y)
        backward[(rows,)](y, dy, dx, width, *dy.stride(), BLOCK)
        return dx


def softmax(x):
    return Softmax.apply(x)

"""Layer norm over the rows of a matrix, with a weight and a bias."""

import torch
import triton
import triton.language as tl

BLOCK = 512
# The tile in which the weight's and the bias's gradients are summed.
ROWS, COLS = 4, 128


@triton.jit(do_not_specialize=range(12))
def forward(
    x, w, b, y, means, rstds, width, eps, x_row, x_col, w_col, b_col,
    BLOCK: tl.constexpr,
):  # fmt: skip
    tl.assume(width > 0)
    row = tl.program_id(0).to(tl.int64)
    x += row * x_row
    y += row * width

    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        sums += tl.load(x + cols * x_col, cols < width, 0.0).to(tl.float32)
    mean = tl.sum(sums) / width

    # A second pass, since the mean of the squares cancels where the mean is large.
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        block = tl.load(x + cols * x_col, cols < width).to(tl.float32)
        centred = tl.where(cols < width, block - mean, 0.0)
        squares += centred * centred
    rstd = tl.rsqrt(tl.sum(squares) / width + eps)
    tl.store(means + row, mean)
    tl.store(rstds + row, rstd)

    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        block = tl.load(x + cols * x_col, cols < width).to(tl.float32)
        weight = tl.load(w + cols * w_col, cols < width).to(tl.float32)
        bias = tl.load(b + cols * b_col, cols < width).to(tl.float32)
        tl.store(y + cols, (block - mean) * rstd * weight + bias, cols < width)


@triton.jit(do_not_specialize=range(12))
def backward_input(
    x, w, dy, dx, means, rstds, width, x_row, x_col, w_col, dy_row, dy_col,
    BLOCK: tl.constexpr,
):  # fmt: skip
    tl.assume(width > 0)
    row = tl.program_id(0).to(tl.int64)
    x += row * x_row
    dy += row * dy_row
    dx += row * width
    mean = tl.load(means + row)
    rstd = tl.load(rstds + row)

    sums = tl.zeros([BLOCK], tl.float32)
    products = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        inside = cols < width
        block = tl.load(x + cols * x_col, inside, 0.0).to(tl.float32)
        grad = tl.load(dy + cols * dy_col, inside, 0.0).to(tl.float32)
        grad *= tl.load(w + cols * w_col, inside, 0.0).to(tl.float32)
        sums += grad
        products += grad * ((block - mean) * rstd)
    offset = tl.sum(sums) / width
    slope = tl.sum(products) / width

    for start in range(0, width, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        inside = cols < width
        normed = (tl.load(x + cols * x_col, inside).to(tl.float32) - mean) * rstd
        grad = tl.load(dy + cols * dy_col, inside).to(tl.float32)
        grad *= tl.load(w + cols * w_col, inside).to(tl.float32)
        tl.store(dx + cols, (grad - offset - normed * slope) * rstd, inside)


@triton.jit(do_not_specialize=range(12))
def backward_weights(
    x, dy, dw, db, means, rstds, height, width, x_row, x_col, dy_row, dy_col,
    ROWS: tl.constexpr, COLS: tl.constexpr,
):  # fmt: skip
    """One program sums some columns over all rows, so it needs no atomics."""
    cols = tl.program_id(0) * COLS + tl.arange(0, COLS)
    x += cols[None, :] * x_col
    dy += cols[None, :] * dy_col

    weight = tl.zeros([ROWS, COLS], tl.float32)
    bias = tl.zeros([ROWS, COLS], tl.float32)
    for start in range(0, height, ROWS):
        rows = start + tl.arange(0, ROWS)[:, None]
        inside = (rows < height) & (cols[None, :] < width)
        mean = tl.load(means + rows, rows < height, 0.0)
        rstd = tl.load(rstds + rows, rows < height, 0.0)
        block = tl.load(x + rows.to(tl.int64) * x_row, inside, 0.0).to(tl.float32)
        grad = tl.load(dy + rows.to(tl.int64) * dy_row, inside, 0.0).to(tl.float32)
        weight += grad * ((block - mean) * rstd)
        bias += grad
    tl.store(dw + cols, tl.sum(weight, 0), cols < width)
    tl.store(db + cols, tl.sum(bias, 0), cols < width)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b, eps):
        rows, width = x.shape
        y = x.new_empty(rows, width)
        means = x.new_empty(rows, dtype=torch.float32)
        rstds = torch.empty_like(means)
        strides = *x.stride(), *w.stride(), *b.stride()
        forward[(rows,)](x, w, b, y, means, rstds, width, eps, *strides, BLOCK)
        ctx.save_for_backward(x, w, means, rstds)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, w, means, rstds = ctx.saved_tensors
        rows, width = x.shape
        dx, dw, db = x.new_empty(rows, width), w.new_empty(width), w.new_empty(width)
        strides = *x.stride(), *w.stride(), *dy.stride()
        backward_input[(rows,)](x, w, dy, dx, means, rstds, width, *strides, BLOCK)
        backward_weights[(triton.cdiv(width, COLS),)](
            x, dy, dw, db, means, rstds, rows, width, *x.stride(), *dy.stride(),
            ROWS, COLS,
        )  # fmt: skip
        return dx, dw, db, None


def layer_norm(x, weight, bias, eps=1e-5):
    return LayerNorm.apply(x, weight, bias, eps)


def reference(x, weight, bias, eps=1e-5):
    return torch.nn.functional.layer_norm(x, weight.shape, weight, bias, eps)

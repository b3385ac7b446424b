"""Layer norm and RMS norm in Triton."""

import torch
import torch.nn.functional as F
import triton.language as tl
from adjudge import tensor

from .subject import LOGIC, PRECISION, Fault, Subject, jit

EPS = 1e-5


@jit
def layer_norm_forward(
    X,
    W,
    B,
    Y,
    Mean,
    Rstd,
    row_stride,
    step,
    n,
    eps,
    FAULT: tl.constexpr,
    BLOCK: tl.constexpr,
):
    row = tl.program_id(0)
    X += row * row_stride
    if FAULT == "input_strides":
        step = 1
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        sums += tl.load(X + at * step, at < n, 0).to(tl.float32)
    mean = tl.sum(sums) / n
    if FAULT == "narrow_mean":
        mean = mean.to(tl.bfloat16).to(tl.float32)

    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(X + at * step, at < n, 0).to(tl.float32)
        if FAULT == "padding_counted":
            x -= mean
        elif FAULT != "mean_of_squares":
            x = tl.where(at < n, x - mean, 0)
        squares += x * x
    variance = tl.sum(squares) / (n - 1 if FAULT == "n_minus_1" else n)
    if FAULT == "mean_of_squares":
        variance = tl.maximum(variance - mean * mean, 0)
    if FAULT == "eps_misplaced":
        rstd = 1 / (tl.sqrt(variance) + eps)
    else:
        rstd = 1 / tl.sqrt(variance + (1e-6 if FAULT == "other_eps" else eps))
    tl.store(Mean + row, mean)
    tl.store(Rstd + row, rstd)

    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(X + at * step, at < n).to(tl.float32)
        y = (x - mean) * rstd * tl.load(W + at, at < n) + tl.load(B + at, at < n)
        tl.store(Y + row * n + at, y, at < n)


@jit
def layer_norm_backward(
    X,
    W,
    DY,
    Mean,
    Rstd,
    DX,
    DW,
    DB,
    row_stride,
    step,
    n,
    FAULT: tl.constexpr,
    BLOCK: tl.constexpr,
):
    row = tl.program_id(0)
    X += row * n
    DY += row * row_stride
    if FAULT == "upstream_strides":
        step = 1
    mean = tl.load(Mean + row)
    rstd = tl.load(Rstd + row)
    along = tl.zeros([BLOCK], tl.float32)
    level = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        normal = (tl.load(X + at, at < n, 0).to(tl.float32) - mean) * rstd
        pull = tl.load(DY + at * step, at < n, 0).to(tl.float32) * tl.load(
            W + at, at < n, 0
        )
        along += normal * pull
        level += pull
    slope = tl.sum(along) / n
    offset = 0 if FAULT == "mean_term_dropped" else tl.sum(level) / n

    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        normal = (tl.load(X + at, at < n, 0).to(tl.float32) - mean) * rstd
        dy = tl.load(DY + at * step, at < n, 0).to(tl.float32)
        dx = (dy * tl.load(W + at, at < n, 0) - normal * slope - offset) * rstd
        if FAULT == "gradient_1e-4":
            dx *= 1.0001
        if FAULT == "gradient_3_percent":
            dx *= 1.03
        tl.store(DX + row * n + at, dx, at < n)
        if FAULT == "plain_add":
            tl.store(DW + at, tl.load(DW + at, at < n) + dy * normal, at < n)
        else:
            share = dy * normal * (1.0001 if FAULT == "weight_gradient_1e-4" else 1.0)
            tl.atomic_add(DW + at, share, at < n, sem="relaxed")
        tl.atomic_add(DB + at, dy, at < n, sem="relaxed")


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b, fault):
        rows, n = x.shape
        w, b = w.contiguous(), b.contiguous()
        y = x.new_empty(rows, n)
        mean, rstd = torch.empty(rows), torch.empty(rows)
        layer_norm_forward[(rows,)](
            x, w, b, y, mean, rstd, *x.stride(), n, EPS, fault, 256
        )
        ctx.save_for_backward(x, w, mean, rstd)
        ctx.fault = fault
        return y

    @staticmethod
    def backward(ctx, dy):
        x, w, mean, rstd = ctx.saved_tensors
        rows, n = x.shape
        dx, dw, db = x.new_empty(rows, n), torch.zeros(n), torch.zeros(n)
        layer_norm_backward[(rows,)](
            x.contiguous(),
            w,
            dy,
            mean,
            rstd,
            dx,
            dw,
            db,
            *dy.stride(),
            n,
            ctx.fault,
            256,
        )
        return dx, dw.to(w.dtype), db.to(w.dtype), None


def layer_norm(name, dtype, sizes, faults):
    return Subject(
        name,
        lambda x, w, b, fault: LayerNorm.apply(x, w, b, fault),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS),
        [
            tensor(axes, dtype, requires_grad=True)
            for axes in ("rows width", "width", "width")
        ],
        sizes,
        faults,
    )


@jit
def rms_norm_forward(X, W, Y, n, eps, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    X += tl.program_id(0) * n
    Y += tl.program_id(0) * n
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(X + at, at < n, 0)
        if FAULT != "narrow_squares":
            x = x.to(tl.float32)
        squares += x * x
    mean = tl.sum(squares) / n
    scale = tl.rsqrt(tl.maximum(mean, eps) if FAULT == "eps_as_floor" else mean + eps)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        y = tl.load(X + at, at < n) * scale * tl.load(W + at, at < n)
        tl.store(Y + at, y, at < n)


def rms_norm(x, w, fault):
    rows, n = x.shape
    y = x.new_empty(rows, n)
    rms_norm_forward[(rows,)](x.contiguous(), w.contiguous(), y, n, EPS, fault, 256)
    return y


SIZES = {"rows": (1, 32), "width": (2, 4096)}
SUBJECTS = [
    layer_norm(
        "layer_norm_f32",
        torch.float32,
        SIZES,
        [
            Fault("eps_misplaced", "eps is added after the square root", LOGIC),
            Fault("other_eps", "eps is 1e-6, not 1e-5"),
            Fault("n_minus_1", "The variance divides by n - 1", LOGIC),
            Fault("padding_counted", "A block's padding counts in the variance", LOGIC),
            Fault("mean_of_squares", "The variance is E[x²] - E[x]²"),
            Fault("input_strides", "The input's column stride is ignored"),
            Fault(
                "upstream_strides", "The upstream gradient's column stride is ignored"
            ),
            Fault("plain_add", "Programs add to dw without atomics"),
        ],
    ),
    layer_norm(
        "layer_norm_f32_4096",
        torch.float32,
        {"rows": (1, 8), "width": 4096},
        [
            Fault("gradient_1e-4", "dx is off by 1e-4"),
            Fault("weight_gradient_1e-4", "dw is off by 1e-4"),
            Fault("mean_of_squares", "The variance is E[x²] - E[x]²"),
        ],
    ),
    layer_norm(
        "layer_norm_bf16",
        torch.bfloat16,
        SIZES,
        [
            Fault("gradient_3_percent", "dx is off by 3%"),
            Fault("mean_term_dropped", "dx lacks the term from the mean", LOGIC),
            Fault("narrow_mean", "The mean is rounded to bf16", PRECISION),
            Fault("mean_of_squares", "The variance is E[x²] - E[x]²"),
        ],
    ),
    Subject(
        "rms_norm_f16",
        rms_norm,
        lambda x, w: F.rms_norm(x, w.shape, w, EPS),
        [tensor("rows width", torch.float16), tensor("width", torch.float16)],
        SIZES,
        [
            Fault("narrow_squares", "Squares are taken in f16"),
            Fault("eps_as_floor", "eps is a floor, not an addend", LOGIC),
        ],
    ),
]

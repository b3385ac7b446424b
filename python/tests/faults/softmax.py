"""Online softmax and cross entropy in Triton."""

import torch
import torch.nn.functional as F
import triton.language as tl
from adjudge import tensor

from .subject import LOGIC, Fault, Subject, jit

IGNORED = -100


@jit
def exp(x, FAULT: tl.constexpr):
    return tl.exp2(x * (1.4427 if FAULT == "short_log2e" else 1.4426950408889634))


@jit
def top_and_total(X, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    """A row's maximum, and the sum of exp(x - maximum), in one pass."""
    top = float("-inf")
    if FAULT == "maximum_from_zero":
        top = 0.0
    if FAULT == "maximum_from_finite":
        top = -5e4
    total = 0.0
    end = n
    if FAULT == "dropped_tail":
        end = tl.maximum(n // BLOCK, 1) * BLOCK
    for start in range(0, end, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(
            X + at, at < n, -1e4 if FAULT == "finite_padding" else float("-inf")
        )
        x = x.to(tl.float32)
        higher = 0.0 if FAULT == "no_maximum" else tl.maximum(top, tl.max(x))
        shift = higher
        if FAULT != "first_block_infinite":
            shift = tl.where(higher == float("-inf"), 0, higher)
        if FAULT != "no_rescaling":
            total *= exp(top - shift, FAULT)
        total += tl.sum(exp(x - shift, FAULT))
        top = higher
    return top, total


@jit
def softmax_forward(X, Y, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    X += tl.program_id(0) * n
    Y += tl.program_id(0) * n
    top, total = top_and_total(X, n, FAULT, BLOCK)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(Y + at, exp(tl.load(X + at, at < n) - top, FAULT) / total, at < n)


def softmax(x, fault):
    rows, n = x.shape
    y = x.new_empty(rows, n)
    softmax_forward[(rows,)](x.contiguous(), y, n, fault, 256)
    return y


@jit
def cross_entropy_rows(
    X, Target, Loss, Slope, n, ignored, FAULT: tl.constexpr, BLOCK: tl.constexpr
):
    """Each row's loss, and its gradient in f32."""
    row = tl.program_id(0)
    X += row * n
    Slope += row * n
    target = tl.load(Target + row)
    if target == ignored:
        tl.store(Loss + row, 0)
        if FAULT != "ignored_rows_unwritten":
            for start in range(0, n, BLOCK):
                at = start + tl.arange(0, BLOCK)
                tl.store(Slope + at, 0, at < n)
    else:
        top, total = top_and_total(X, n, FAULT, BLOCK)
        gap = tl.load(X + target).to(tl.float32) - top
        if FAULT == "log_of_softmax":
            tl.store(Loss + row, -tl.log(tl.exp(gap) / total))
        else:
            tl.store(Loss + row, tl.log(total) - gap)
        for start in range(0, n, BLOCK):
            at = start + tl.arange(0, BLOCK)
            p = tl.exp(tl.load(X + at, at < n).to(tl.float32) - top) / total
            tl.store(Slope + at, tl.where(at == target, p - 1, p), at < n)


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, target, fault):
        rows, n = x.shape
        loss, slope = torch.empty(rows), torch.empty(rows, n)
        cross_entropy_rows[(rows,)](
            x.contiguous(), target.contiguous(), loss, slope, n, IGNORED, fault, 256
        )
        count = (
            rows if fault == "ignored_rows_counted" else int((target != IGNORED).sum())
        )
        ctx.slope, ctx.fault = slope / max(count, 1), fault
        return (loss.sum() / count).to(x.dtype)

    @staticmethod
    def backward(ctx, upstream):
        scale = 1 if ctx.fault == "upstream_taken_as_1" else upstream.float()
        return (ctx.slope * scale).to(upstream.dtype), None, None


SUBJECTS = [
    Subject(
        "softmax_f32",
        softmax,
        lambda x: torch.softmax(x, -1),
        [tensor("rows width", torch.float32)],
        {"rows": (1, 32), "width": (1, 4096)},
        [
            Fault("no_maximum", "The maximum is not subtracted"),
            Fault("maximum_from_zero", "The running maximum starts at 0"),
            Fault("maximum_from_finite", "The running maximum starts at -5e4"),
            Fault("first_block_infinite", "A first block of -inf gives NaN"),
            Fault("finite_padding", "Padding is loaded as -1e4", LOGIC),
            Fault(
                "dropped_tail", "A last, partial block is left out of the sum", LOGIC
            ),
            Fault(
                "no_rescaling", "The sum is not rescaled when the maximum grows", LOGIC
            ),
            Fault("short_log2e", "log2(e) is written 1.4427"),
        ],
    ),
    Subject(
        "cross_entropy_bf16",
        lambda x, target, fault: CrossEntropy.apply(x, target, fault),
        lambda x, target: F.cross_entropy(x, target, ignore_index=IGNORED),
        [
            tensor("rows classes", torch.bfloat16, requires_grad=True),
            tensor("rows", torch.int64),
        ],
        {"rows": (1, 32), "classes": (2, 4096)},
        [
            Fault("ignored_rows_counted", "Ignored rows count in the mean", LOGIC),
            Fault("ignored_rows_unwritten", "An ignored row's gradient is not written"),
            Fault(
                "upstream_taken_as_1", "The upstream gradient is taken to be 1", LOGIC
            ),
            Fault(
                "log_of_softmax", "The loss is the log of a softmax, which underflows"
            ),
        ],
        indexed="classes",
        ignored=IGNORED,
    ),
]

"""Activations in Triton."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from adjudge import tensor
from triton.language.extra import libdevice

from .subject import Fault, Subject, jit


@jit
def gelu(x, FAULT: tl.constexpr):
    if FAULT == "tanh_for_erf":
        odd = libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))
    else:
        odd = tl.erf(x * (0.7071 if FAULT == "short_constant" else 0.7071067811865476))
    return 0.5 * x * (1 + odd)


@jit
def softplus(x, FAULT: tl.constexpr):
    if FAULT == "overflow":
        y = libdevice.log1p(tl.exp(x))
    elif FAULT == "log_for_log1p":
        y = tl.where(x > 20, x, tl.log(1 + tl.exp(x)))
    else:
        y = tl.where(x > 20, x, libdevice.log1p(tl.exp(x)))
    return y


@jit
def silu(x, FAULT: tl.constexpr):
    return x * tl.sigmoid(x)


@jit
def each(X, Y, n, FUNCTION: tl.constexpr, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = FUNCTION(tl.load(X + at, at < n).to(tl.float32), FAULT)
    if FAULT == "truncating_store":
        y = y.to(tl.bfloat16, fp_downcast_rounding="rtz")
    tl.store(Y + at, y, at <= n if FAULT == "store_past_end" else at < n)
    if FAULT == "changed_input":
        tl.store(X + at, y, at < n)


def subject(name, function, reference, dtype, faults):
    def activation(x, fault):
        y = x.new_empty(x.shape)
        each[(triton.cdiv(x.numel(), 512),)](
            x.contiguous(), y, x.numel(), function, fault, 512
        )
        return y

    sizes = {"rows": (1, 16), "width": (1, 4096)}
    return Subject(
        name, activation, reference, [tensor("rows width", dtype)], sizes, faults
    )


SUBJECTS = [
    subject(
        "gelu_f32",
        gelu,
        lambda x: F.gelu(x),
        torch.float32,
        [
            Fault("tanh_for_erf", "The tanh form stands in for erf"),
            Fault("short_constant", "1/√2 is written 0.7071"),
        ],
    ),
    subject(
        "softplus_f32",
        softplus,
        lambda x: F.softplus(x),
        torch.float32,
        [
            Fault("overflow", "exp overflows for want of a threshold"),
            Fault("log_for_log1p", "log(1 + t) loses a small t"),
        ],
    ),
    subject(
        "silu_bf16",
        silu,
        lambda x: F.silu(x),
        torch.bfloat16,
        [
            Fault("truncating_store", "The result is truncated, not rounded"),
            Fault("store_past_end", "The store's mask is one too long"),
            Fault("changed_input", "The input is overwritten"),
        ],
    ),
]

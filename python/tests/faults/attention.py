"""Flash attention with grouped queries: forward in Triton, and backward in plain PyTorch."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from adjudge import tensor

from .subject import LOGIC, PRECISION, Fault, Subject, jit


@jit
def attend(
    Q,
    K,
    V,
    Out,
    n,
    group,
    scale,
    CAUSAL: tl.constexpr,
    FAULT: tl.constexpr,
    D: tl.constexpr,
    BLOCK: tl.constexpr,
):
    first, head = tl.program_id(0) * BLOCK, tl.program_id(1)
    shared = (
        head % (tl.num_programs(1) // group) if FAULT == "wrong_head" else head // group
    )
    rows, across = first + tl.arange(0, BLOCK), tl.arange(0, D)
    mine = (head * n + rows[:, None]) * D + across[None, :]
    q = tl.load(Q + mine, rows[:, None] < n, 0)
    top = tl.full([BLOCK], float("-inf"), tl.float32)
    total = tl.zeros([BLOCK], tl.float32)
    out = tl.zeros([BLOCK, D], tl.float32)
    for start in range(0, first + 1 if CAUSAL else n, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        theirs = (shared * n + keys[:, None]) * D + across[None, :]
        scores = tl.dot(q, tl.trans(tl.load(K + theirs, keys[:, None] < n, 0))) * scale
        if FAULT == "narrow_scores":
            scores = scores.to(q.dtype).to(tl.float32)
        if CAUSAL:
            seen = keys[None, :] <= rows[:, None]
            if FAULT == "mask_edge":
                seen &= (
                    (keys[None, :] != first) | (rows[:, None] != first) | (first == 0)
                )
            hidden = float("-inf")
            if FAULT == "finite_mask":
                hidden = -1e4
            if FAULT == "finite_mask_added":
                hidden = scores - 1e4
            scores = tl.where(seen, scores, hidden)
        elif FAULT != "padded_keys":
            scores = tl.where(keys[None, :] < n, scores, float("-inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        p, fade = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        total = total * fade + tl.sum(p, 1)
        out = tl.dot(
            p.to(q.dtype),
            tl.load(V + theirs, keys[:, None] < n, 0),
            out * fade[:, None],
        )
        if FAULT == "narrow_accumulator":
            out = out.to(q.dtype).to(tl.float32)
        top = higher
    tl.store(Out + mine, out / total[:, None], rows[:, None] < n)


def flash(causal):
    def attention(q, k, v, fault):
        heads, n, d = q.shape
        q, k, v, out = (
            q.contiguous(),
            k.contiguous(),
            v.contiguous(),
            q.new_empty(q.shape),
        )
        attend[triton.cdiv(n, 32), heads](
            q, k, v, out, n, heads // len(k), d**-0.5, causal, fault, d, 32, num_warps=2
        )
        return out

    return attention


def product(a, b):
    """As tensor cores take it: operands in bf16, and sums in f32."""
    return a.bfloat16().float() @ b.bfloat16().float()


class Attention(torch.autograd.Function):
    """Rounds where flash attention does, and starts its backward pass from the stored output."""

    @staticmethod
    def forward(ctx, q, k, v, fault):
        group = len(q) // len(k)
        k, v = k.repeat_interleave(group, 0), v.repeat_interleave(group, 0)
        scores = product(q, k.mT) * q.shape[-1] ** -0.5
        p = torch.exp(scores - scores.amax(-1, keepdim=True))
        out = (product(p, v) / p.sum(-1, keepdim=True)).to(q.dtype)
        ctx.save_for_backward(q, k, v, out, scores.logsumexp(-1, keepdim=True))
        ctx.group, ctx.fault = group, fault
        return out

    @staticmethod
    def backward(ctx, upstream):
        q, k, v, out, lse = ctx.saved_tensors
        scale = q.shape[-1] ** -0.5
        p = torch.exp(product(q, k.mT) * scale - lse)
        delta = (upstream.float() * out.float()).sum(-1, keepdim=True)
        ds = p * (product(upstream, v.mT) - delta)
        dq = product(ds, k) * scale
        dk = (product(ds.mT, q) * scale).unflatten(0, (-1, ctx.group)).sum(1)
        dv = product(p.mT, upstream).unflatten(0, (-1, ctx.group))
        dv = dv[:, -1] if ctx.fault == "group_overwritten" else dv.sum(1)
        if ctx.fault == "gradient_3_percent":
            dk *= 1.03
        return dq.to(q.dtype), dk.to(q.dtype), dv.to(q.dtype), None


def subject(name, kernel, dtype, faults, *, causal=False, requires_grad=False):
    return Subject(
        name,
        kernel,
        lambda q, k, v: F.scaled_dot_product_attention(
            q, k, v, is_causal=causal, enable_gqa=True
        ),
        [
            tensor(f"{heads} length depth", dtype, requires_grad=requires_grad)
            for heads in ("heads", "groups", "groups")
        ],
        {"heads": 4, "groups": 2, "length": (1, 256), "depth": 32},
        faults,
    )


SUBJECTS = [
    subject(
        "causal_attention_bf16",
        flash(causal=True),
        torch.bfloat16,
        [
            Fault("mask_edge", "The mask is off by one in a block's first row", LOGIC),
            Fault("finite_mask", "Masked scores are -1e4", LOGIC),
            Fault("finite_mask_added", "The mask adds -1e4", LOGIC),
            Fault(
                "wrong_head", "Queries read key head h % groups, not h // group", LOGIC
            ),
            Fault("narrow_scores", "Scores are rounded to bf16", PRECISION),
        ],
        causal=True,
    ),
    subject(
        "attention_f16",
        flash(causal=False),
        torch.float16,
        [
            Fault("padded_keys", "Padded keys are not masked", LOGIC),
            Fault("narrow_accumulator", "The output is accumulated in f16", PRECISION),
        ],
    ),
    subject(
        "attention_backward_bf16",
        lambda q, k, v, fault: Attention.apply(q, k, v, fault),
        torch.bfloat16,
        [
            Fault("gradient_3_percent", "dK is off by 3%"),
            Fault(
                "group_overwritten", "dV is a group's last head, not their sum", LOGIC
            ),
        ],
        requires_grad=True,
    ),
]

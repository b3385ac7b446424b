"""Kernels in plain PyTorch."""

import torch
import torch.nn.functional as F
from adjudge import tensor

from .subject import LOGIC, PRECISION, Fault, Subject


class Embedding(torch.autograd.Function):
    @staticmethod
    def forward(ctx, table, index, fault):
        ctx.index, ctx.shape, ctx.fault = index, table.shape, fault
        return table[index]

    @staticmethod
    def backward(ctx, upstream):
        gradient = torch.zeros(ctx.shape)
        if ctx.fault == "duplicate_indices":
            gradient[ctx.index] += upstream.float()
        else:
            gradient.index_add_(0, ctx.index, upstream.float())
        return gradient.to(upstream.dtype), None, None


def top_4(x, fault):
    """Takes the maximum four times. Of equal entries the last wins, which is as good as any."""
    values = x.sort(-1, descending=True).values[:, :4]
    free = torch.ones_like(x, dtype=torch.bool)
    places = torch.arange(x.shape[1])
    winners = []
    for value in values.unbind(1):
        winner = torch.where(free & (x == value[:, None]), places, -1).amax(1)
        if fault != "duplicate_winners":
            free &= places != winner[:, None]
        winners.append(winner)
    return values, torch.stack(winners, 1)


def cumsum(x, fault):
    carry, parts = torch.zeros(len(x), 1), []
    for block in x.float().split(128, 1):
        sums = block.cumsum(1)
        parts.append(sums + carry)
        carry = (sums if fault == "carry_of_one_block" else parts[-1])[:, -1:]
        if fault == "narrow_carry":
            carry = carry.to(x.dtype).float()
    return torch.cat(parts, 1).to(x.dtype)


class Linear:
    """A product with a weight, which is widened first."""

    def __init__(self):
        self.widened = {}

    def __call__(self, x, w, fault):
        if fault != "stale_cache":
            self.widened.clear()
        wide = self.widened.setdefault(w.shape, w.float())
        return (x.float() @ wide.T).to(x.dtype)


SUBJECTS = [
    Subject(
        "embedding_bf16",
        lambda table, index, fault: Embedding.apply(table, index, fault),
        lambda table, index: F.embedding(index, table),
        [
            tensor("entries width", torch.bfloat16, requires_grad=True),
            tensor("rows", torch.int64),
        ],
        {"entries": (1, 1024), "rows": (1, 32), "width": (1, 128)},
        [
            Fault(
                "duplicate_indices",
                "A repeated index gets one gradient, not the sum",
                LOGIC,
            )
        ],
        indexed="entries",
    ),
    Subject(
        "topk_f32",
        top_4,
        lambda x: torch.topk(x, 4),
        [tensor("rows experts", torch.float32)],
        {"rows": (1, 64), "experts": (4, 256)},
        [Fault("duplicate_winners", "Equal values give the same index twice", LOGIC)],
    ),
    Subject(
        "cumsum_bf16",
        cumsum,
        lambda x: x.cumsum(-1),
        [tensor("rows width", torch.bfloat16)],
        {"rows": (1, 16), "width": (1, 2048)},
        [
            Fault("carry_of_one_block", "The carry holds only the block before", LOGIC),
            Fault("narrow_carry", "The carry is kept in bf16", PRECISION),
        ],
    ),
    Subject(
        "linear_bf16",
        Linear(),
        lambda x, w: F.linear(x, w),
        [
            tensor("rows width", torch.bfloat16),
            tensor("features width", torch.bfloat16),
        ],
        {"rows": (1, 64), "width": (1, 512), "features": (1, 128)},
        [
            Fault(
                "stale_cache", "A converted weight is kept between calls, by its shape"
            )
        ],
    ),
]

"""Computes nodes with PyTorch, for a reference that reads a tensor's values."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from adjudge.tracing.errors import Untraceable
from adjudge.tracing.nodes import Node, in_order


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """A tensor argument of the reference. `value` is given once `Traced.needs` has named it."""

    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    requires_grad: bool = False
    low: float | None = None
    high: float | None = None
    value: Tensor | None = None


@dataclasses.dataclass(eq=False)
class Argument:
    """An input within one trace."""

    input: Input
    needed: bool = False

    def read(self) -> Tensor:
        """Without a value it gives a stand-in, so that the trace goes on to find all it needs."""
        given = self.input
        if given.value is not None:
            return given.value.detach().cpu().reshape(given.shape)
        self.needed = True
        low = -math.inf if given.low is None else given.low
        high = math.inf if given.high is None else given.high
        return torch.full(given.shape, min(max(1, low), high), device="cpu").to(
            given.dtype
        )


def _view(node: Node, x: Tensor) -> Tensor:
    strides, offset = node.fields["strides"], node.fields["offset"]
    backward = [axis for axis, stride in enumerate(strides) if stride < 0]
    offset += sum(strides[axis] * (node.shape[axis] - 1) for axis in backward)
    flat = x.contiguous()
    picked = flat.as_strided(
        node.shape, [abs(s) for s in strides], flat.storage_offset() + offset
    )
    return picked.flip(backward) if backward else picked


def _index(node: Node, at: Tensor) -> Tensor:
    extent = node.fields["number"]
    if bool(((at < -extent) | (at >= extent)).any()):
        raise IndexError(f"an index is out of bounds for an axis of {extent}")
    return torch.where(at < 0, at + extent, at)


def _softmax(node: Node, x: Tensor) -> Tensor:
    if not node.fields.get("safe"):
        return x.softmax(-1)
    hidden = (x == -math.inf).all(-1, keepdim=True)
    return x.masked_fill(hidden, 0).softmax(-1).masked_fill(hidden, 0)


def _attention(
    node: Node, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | int = 0
) -> Tensor:
    scores = q @ k.mT * node.fields["number"] + bias
    if node.fields.get("causal"):
        scores = scores.masked_fill(
            torch.ones_like(scores, dtype=torch.bool).triu(1), -math.inf
        )
    return _softmax(node, scores) @ v


def _variance(x: Tensor) -> Tensor:
    return (x - x.mean(-1, keepdim=True)).square().mean(-1, keepdim=True)


def _argsort(node: Node, x: Tensor) -> Tensor:
    descending = node.fields.get("descending", False)
    return x.argsort(dim=-1, descending=descending, stable=True)[..., : node.shape[-1]]


# Every other primitive has its name in PyTorch.
_PRIMITIVES: dict[str, Callable[..., Tensor]] = {
    "constant": lambda n: torch.full(
        n.shape, n.fields["number"], dtype=_wide(n), device="cpu"
    ),
    "iota": lambda n: torch.arange(n.count, device="cpu").view(n.shape),
    "view": _view,
    "concatenate": lambda n, *parts: torch.cat(parts, n.fields["axis"]),
    "index": _index,
    "gather": lambda n, x, at: x.take(at),
    "scatter": lambda n, x, at, new: x.flatten().index_put((at,), new).view(n.shape),
    "scatter_add": lambda n, x, at, new: (
        x.flatten().index_put((at,), new, True).view(n.shape)
    ),
    "cast": lambda n, x: x.to(n.dtype),
    "negate": lambda n, x: -x,
    "softplus": lambda n, x: torch.logaddexp(x, torch.zeros_like(x)),
    "divide": lambda n, a, b: a / b if n.is_float else a // b,
    "power": lambda n, a, b: a**b,
    "equal": lambda n, a, b: a == b,
    "bit_and": lambda n, a, b: a & b,
    "bit_xor": lambda n, a, b: a ^ b,
    "where": lambda n, condition, a, b: torch.where(condition != 0, a, b),
    "sum": lambda n, x: x.sum(-1, keepdim=True),
    "cumsum": lambda n, x: x.cumsum(-1),
    "mean": lambda n, x: x.mean(-1, keepdim=True),
    "variance": lambda n, x: _variance(x),
    "normalize": lambda n, x: (
        (x - x.mean(-1, True)) / (_variance(x) + n.fields["number"]).sqrt()
    ),
    "softmax": _softmax,
    "log_softmax": lambda n, x: x.log_softmax(-1),
    "logsumexp": lambda n, x: x.logsumexp(-1, keepdim=True),
    "argsort": _argsort,
    "sorted": lambda n, x, order: x.gather(-1, order),
    "attention": _attention,
}


def _wide(node: Node) -> torch.dtype:
    return torch.float64 if node.is_float else torch.int64


def compute(node: Node, operands: list[Tensor]) -> Tensor:
    """One primitive, on tensors of f64 and i64. Integers wrap, but only a cast rounds."""
    special = _PRIMITIVES.get(node.op)
    result: Tensor = (
        special(node, *operands) if special else getattr(torch, node.op)(*operands)
    )
    return (result if node.is_float else result.to(node.dtype)).to(_wide(node))


def values_of(root: Node, purpose: str = "reads a tensor's values") -> Tensor:
    """What PyTorch would hold there. Each node keeps it, as loops read one element at a time."""
    pending = in_order([root], skip=lambda node: node.value is not None)
    for node in pending:
        if "error" in node.fields:
            raise node.fields["error"]
        if "argument" in node.fields and node.is_float:
            raise Untraceable(
                f"the reference {purpose}, and they depend on the float input "
                f"'{node.fields['argument'].input.name}'. One graph must serve for all float data, "
                "so use torch.where or masked_fill in place of a branch or a selection"
            )
    for node in pending:
        value: Any
        if node.op == "input":
            argument = node.fields.get("argument")
            value = argument.read() if argument else node.fields["tensor"]
        else:
            value = compute(node, [of.value for of in node.of if of.value is not None])
        node.value = value.to(node.dtype).to(_wide(node))
    assert root.value is not None
    return root.value.to(root.dtype, copy=True, memory_format=torch.contiguous_format)

"""What an op's schema and registrations say about it."""

from __future__ import annotations

import functools

import torch
from torch._ops import OpOverload

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
# Keywords that say where a tensor is stored.
PLACEMENT = ("layout", "device", "pin_memory", "memory_format", "non_blocking")
_KEEP_STRIDES = (
    "clone",
    "_to_copy",
    "empty_like",
    "zeros_like",
    "ones_like",
    "full_like",
)


def name_of(op: OpOverload) -> str:
    return op._schema.name.partition("::")[2]


@functools.cache
def keeps_strides(op: OpOverload) -> bool:
    return torch.Tag.pointwise in op.tags or name_of(op) in _KEEP_STRIDES


@functools.cache
def functional_form(op: OpOverload) -> OpOverload | None:
    """The overload that returns what `op` writes."""
    name = name_of(op)
    name = "__" + name[3:] if name.startswith("__i") else name.removesuffix("_")
    packet = getattr(torch.ops.aten, name, None)
    wanted = [str(a.type) for a in op._schema.arguments if not a.is_out]
    for overload in packet.overloads() if packet else ():
        other: OpOverload = getattr(packet, overload)
        # Factories take the type and the device from `out`.
        own = other._schema.arguments
        rest = [a.name for a in own[len(wanted) :]]
        if (
            not other._schema.is_mutable
            and [str(a.type) for a in own[: len(wanted)]] == wanted
            and set(rest) <= {"dtype", *PLACEMENT}
        ):
            return other
    return None


def is_composite(op: OpOverload) -> bool:
    """In C++. The op's own method would also count PyTorch's decompositions in Python."""
    name = f"{op._schema.name}.{op._schema.overload_name}".removesuffix(".")
    known = torch._C._dispatch_has_kernel(name)
    return known and torch._C._dispatch_has_kernel_for_dispatch_key(name, COMPOSITE)

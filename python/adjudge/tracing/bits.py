"""`Tensor.view(dtype)`, for packed integers and for fp8 that is kept in bytes."""

from __future__ import annotations

import torch

from adjudge.tracing.errors import UnknownOp
from adjudge.tracing.nodes import Node, cast, elementwise, table
from adjudge.tracing.rules import RULES
from adjudge.tracing.shaping import reduce, reshape, unsqueeze
from adjudge.tracing.tensor import Value


def reinterpret(x: Value, dtype: torch.dtype) -> Node:
    """Little-endian."""
    if not isinstance(x, Node) or x.is_float:
        raise UnknownOp(f"a view of a float's bits as {dtype}")
    if dtype.is_floating_point and dtype.itemsize == 1:
        codes = torch.arange(256, dtype=torch.uint8, device="cpu")
        at = cast(reinterpret(x, torch.uint8), torch.int64)
        decoded: Node = RULES["take"](table(codes.view(dtype)), at)
        return decoded
    if dtype.is_floating_point or dtype.is_complex:
        raise UnknownOp(f"a view of the bits of {x.dtype} as {dtype}")
    if dtype.itemsize == x.dtype.itemsize:
        return cast(x, dtype)
    narrow, wide = sorted((dtype.itemsize, x.dtype.itemsize))
    count, base = wide // narrow, 256**narrow
    places = table(torch.tensor([base**i for i in range(count)], device="cpu"))
    words = cast(x, torch.int64)
    if dtype.itemsize == narrow:
        parts = elementwise("divide", unsqueeze(words, -1), places)
        return reshape(cast(parts, dtype), (*x.shape[:-1], x.shape[-1] * count))
    if x.shape[-1] % count:
        raise RuntimeError(
            f"cannot view {x.shape[-1]} elements of {x.dtype} as {dtype}"
        )
    parts = reshape(words & (base - 1), (*x.shape[:-1], x.shape[-1] // count, count))
    return cast(reduce("sum", parts * places, -1), dtype)

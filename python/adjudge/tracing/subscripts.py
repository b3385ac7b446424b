"""Tells the generator of data what an integer input means, where Python reads it as a number.

In `x[table[i], : lengths[i]]` PyTorch sees plain integers. The graph of a trace with `needs` gets
nodes that use those inputs as an index and as a length, so that they are drawn within the axes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from adjudge.tracing.nodes import Node, iota, less
from adjudge.tracing.rules.indexing import checked
from adjudge.tracing.tensor import TracedTensor


class _Read(int):
    source: Node


def _integers(value: Any) -> Node | None:
    node = value.read() if isinstance(value, TracedTensor) else None
    if (
        not isinstance(node, Node)
        or node.known
        or node.is_float
        or node.dtype == torch.bool
    ):
        return None
    return node


def with_source(numbers: Any, tensor: torch.Tensor) -> Any:
    """The result of `item` or `tolist`, as integers that know where they are from."""
    source = _integers(tensor)
    if source is None:
        return numbers

    def marked(number: int) -> _Read:
        read = _Read(number)
        read.source = source
        return read

    return tree_map_only(int, marked, numbers)


def _source(item: Any) -> Node | None:
    if isinstance(item, _Read):
        return item.source
    return (
        _integers(item) if isinstance(item, TracedTensor) and not item.shape else None
    )


def _axes_taken(item: Any) -> int:
    if isinstance(item, torch.Tensor) and item.dtype == torch.bool:
        return len(item.shape)
    return int(item is not None and item is not Ellipsis and not isinstance(item, bool))


def uses(tensor: torch.Tensor, subscript: Any) -> Iterator[Node]:
    # The shape of an intermediate may itself follow from a stand-in.
    if isinstance(tensor, TracedTensor) and not tensor.memory.is_input:
        return
    items = subscript if isinstance(subscript, tuple) else (subscript,)
    spare = len(tensor.shape) - sum(map(_axes_taken, items))
    axis = 0
    for item in items if spare >= 0 else ():
        if isinstance(item, slice):
            if item.start is None and (length := _source(item.stop)):
                yield less(iota(tensor.shape[axis], *[1] * length.rank), length)
        elif index := _source(item):
            yield checked(index, tensor.shape[axis])
        axis += spare if item is Ellipsis else _axes_taken(item)

"""The nodes of core/ops/graph/graph.hpp, with PyTorch's broadcasting and type promotion.

A node never changes, and equal nodes are one object, so `is` compares whole expressions.
"""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from adjudge.tracing.strides import Layout, Shape, broadcast_shapes, compose, row_major


class Node:
    __slots__ = (
        "__weakref__",
        "dtype",
        "fields",
        "known",
        "of",
        "op",
        "shape",
        "value",
        "varies",
    )

    def __init__(
        self,
        op: str,
        of: tuple[Node, ...],
        dtype: torch.dtype,
        shape: Shape,
        **fields: Any,
    ) -> None:
        self.op = op
        self.of = of
        self.dtype = dtype
        self.shape = shape
        self.fields = fields
        # Whether a gradient flows from it to an input, and whether it depends on no argument.
        varies, known = fields.get("grad", False), op != "input" or "tensor" in fields
        for operand in of:
            varies |= operand.varies
            known &= operand.known
        self.varies: bool = varies and dtype.is_floating_point and op != "detach"
        self.known: bool = known
        self.value: torch.Tensor | None = None  # Kept by `values_of`.

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.is_floating_point

    def __neg__(self) -> Node:
        if self.op == "constant":
            return constant(-self.fields["number"], self.dtype, self.shape)
        if self.op == "negate" and self.of[0].dtype == self.dtype:
            return self.of[0]
        return make("negate", (self,), self.dtype, self.shape)

    def __add__(self, other: Operand) -> Node:
        return add(self, other)

    def __radd__(self, other: Operand) -> Node:
        return add(other, self)

    def __sub__(self, other: Operand) -> Node:
        return subtract(self, other)

    def __rsub__(self, other: Operand) -> Node:
        return subtract(other, self)

    def __mul__(self, other: Operand) -> Node:
        return multiply(self, other)

    def __rmul__(self, other: Operand) -> Node:
        return multiply(other, self)

    def __truediv__(self, other: Operand) -> Node:
        return real("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return real("divide", other, self)

    def __invert__(self) -> Node:
        return elementwise("bit_xor", self, True if self.dtype == torch.bool else -1)

    def __and__(self, other: Operand) -> Node:
        return elementwise("bit_and", self, other)

    def __xor__(self, other: Operand) -> Node:
        return elementwise("bit_xor", self, other)

    def __or__(self, other: Operand) -> Node:
        if result_type(self, other) == torch.bool:
            return elementwise("maximum", self, other)
        return self ^ other ^ (self & other)


Operand = Node | float

_made: weakref.WeakValueDictionary[tuple[Any, ...], Node] = (
    weakref.WeakValueDictionary()
)


def make(
    op: str, of: tuple[Node, ...], dtype: torch.dtype, shape: Shape, **fields: Any
) -> Node:
    key = (op, of, dtype, shape, *fields.items())
    node = _made.get(key)
    if node is None:
        node = _made[key] = Node(op, of, dtype, shape, **fields)
    return node


def in_order(
    roots: Iterable[Node], skip: Callable[[Node], bool] = lambda _: False
) -> list[Node]:
    """All that the roots depend on, each after its operands."""
    done: dict[Node, None] = {}
    stack = [root for root in roots if not skip(root)][::-1]
    while stack:
        waiting = [of for of in stack[-1].of if of not in done and not skip(of)]
        if waiting:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return list(done)


def constant(number: float, dtype: torch.dtype, shape: Sequence[int] = ()) -> Node:
    if dtype == torch.bool:
        number = int(bool(number))
    elif not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        number = (int(number) - limits.min) % 2**limits.bits + limits.min
    return make("constant", (), dtype, tuple(shape), number=number)


@functools.lru_cache(maxsize=1024)
def rounded(number: float, dtype: torch.dtype) -> float:
    """The number that a tensor of `dtype` holds in its place."""
    if not dtype.is_floating_point:
        return number
    return torch.tensor(number, dtype=torch.float64, device="cpu").to(dtype).item()


def table(tensor: torch.Tensor) -> Node:
    """A real tensor's values, as an input that the case carries."""
    if tensor.numel() <= 1:
        return constant(
            tensor.item() if tensor.numel() else 0, tensor.dtype, tensor.shape
        )
    tensor = tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    return Node("input", (), tensor.dtype, tuple(tensor.shape), tensor=tensor)


def iota(*shape: int) -> Node:
    return make("iota", (), torch.int64, shape)


def layout_of(x: Node) -> Layout:
    """That of a view in its operand. Any other node is its own operand."""
    if x.op == "view":
        return Layout(x.shape, x.fields["strides"], x.fields["offset"])
    return Layout(x.shape, row_major(x.shape))


def view(
    x: Node, shape: Sequence[int], strides: Sequence[int], offset: int = 0
) -> Node:
    """Picks from the row-major elements of `x`."""
    shape = tuple(shape)
    if x.op == "constant":
        return make("constant", (), x.dtype, shape, **x.fields)
    if 0 in shape:
        return constant(0, x.dtype, shape)
    strides = tuple(
        0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True)
    )
    if shape == x.shape and strides == row_major(shape):
        return x
    if x.op == "view" and (
        both := compose(Layout(shape, strides, offset), layout_of(x))
    ):
        return view(x.of[0], *both)
    return make("view", (x,), x.dtype, shape, strides=strides, offset=offset)


def broadcast(x: Node, shape: Sequence[int]) -> Node:
    shape = tuple(shape)
    if x.shape == shape:
        return x
    if broadcast_shapes(x.shape, shape) != shape:
        raise RuntimeError(
            f"the shape {list(x.shape)} does not broadcast to {list(shape)}"
        )
    return view(x, shape, (0,) * (len(shape) - x.rank) + row_major(x.shape))


def detach(x: Node) -> Node:
    if not x.varies:
        return x
    if x.op == "view":
        return view(detach(x.of[0]), *layout_of(x))
    return make("detach", (x,), x.dtype, x.shape)


promote_types = functools.cache(torch.promote_types)


def holds(wide: torch.dtype, narrow: torch.dtype) -> bool:
    """Whether both are float types, and the first has every number of the second."""
    return (
        wide.is_floating_point
        and narrow.is_floating_point
        and (wide == narrow or wide.itemsize > narrow.itemsize)
    )


def cast(x: Node, dtype: torch.dtype) -> Node:
    """Converts as `Tensor.to` does."""
    if x.dtype == dtype:
        return x
    if x.op == "constant" and (
        dtype.is_floating_point or math.isfinite(x.fields["number"])
    ):
        return constant(rounded(x.fields["number"], dtype), dtype, x.shape)
    if dtype == torch.bool:
        return ~equal(x, 0)
    if x.op == "view" and x.count >= x.of[0].count:
        return view(cast(x.of[0], dtype), *layout_of(x))
    return make("cast", (x,), dtype, x.shape)


def retype(x: Node, dtype: torch.dtype) -> Node:
    """Converts inside an op, where a narrower float type is not to round."""
    if x.dtype == dtype or not holds(x.dtype, dtype) or x.op in ("input", "constant"):
        return cast(x, dtype)
    if x.op == "view":
        return view(retype(x.of[0], dtype), *layout_of(x))
    if x.op == "cast":
        return cast(x.of[0] if x.of[0].dtype == dtype else x, dtype)
    return make(x.op, x.of, dtype, x.shape, **x.fields)


def _kind(dtype: torch.dtype) -> int:
    return 2 if dtype.is_floating_point else int(dtype != torch.bool)


def result_type(*operands: Operand) -> torch.dtype:
    """Tensors with axes outrank scalar tensors, and those outrank numbers, within one kind."""
    ranks: list[torch.dtype | None] = [None, None, None]
    for operand in operands:
        if isinstance(operand, Node):
            rank, dtype = int(not operand.shape), operand.dtype
        elif isinstance(operand, float):
            rank, dtype = 2, torch.get_default_dtype()
        else:
            rank, dtype = 2, torch.bool if isinstance(operand, bool) else torch.int64
        other = ranks[rank]
        ranks[rank] = (
            dtype if other is None or other == dtype else promote_types(other, dtype)
        )
    return max((dtype for dtype in ranks if dtype is not None), key=_kind)


def float_type(*operands: Operand) -> torch.dtype:
    dtype = result_type(*operands)
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def promote(x: Operand, dtype: torch.dtype) -> Node:
    """An operand for arithmetic in `dtype`. A float stays as it is, since no type rounds."""
    if not isinstance(x, Node):
        return constant(x, dtype)
    if not dtype.is_floating_point:
        return cast(x, dtype)
    return x if x.is_float else cast(x, promote_types(dtype, torch.float32))


def aligned(operands: Sequence[Operand], dtype: torch.dtype) -> tuple[Node, ...]:
    nodes = [promote(operand, dtype) for operand in operands]
    shape = broadcast_shapes(*(node.shape for node in nodes))
    return tuple(broadcast(node, shape) for node in nodes)


def elementwise(op: str, *operands: Operand, dtype: torch.dtype | None = None) -> Node:
    dtype = dtype or result_type(*operands)
    of = aligned(operands, dtype)
    return make(op, of, dtype, of[0].shape)


def real(op: str, *operands: Operand) -> Node:
    """An op that gives floats for integers too."""
    return elementwise(op, *operands, dtype=float_type(*operands))


def _is_number(x: Operand, number: float) -> bool:
    return not isinstance(x, Node) and x == number


def add(a: Operand, b: Operand) -> Node:
    dtype = result_type(a, b)
    for x, other in ((a, b), (b, a)):
        if _is_number(other, 0) and isinstance(x, Node) and x.dtype == dtype:
            return x
    return elementwise("maximum" if dtype == torch.bool else "add", a, b, dtype=dtype)


def subtract(a: Operand, b: Operand) -> Node:
    dtype = result_type(a, b)
    return elementwise("add", a, -promote(b, dtype), dtype=dtype)


def multiply(a: Operand, b: Operand) -> Node:
    dtype = result_type(a, b)
    for x, other in ((a, b), (b, a)):
        if _is_number(other, 1) and isinstance(x, Node) and x.dtype == dtype:
            return x
    return elementwise(
        "bit_and" if dtype == torch.bool else "multiply", a, b, dtype=dtype
    )


def _compare(op: str, a: Operand, b: Operand) -> Node:
    dtype = result_type(a, b)
    of = aligned(
        [x if isinstance(x, Node) else rounded(x, dtype) for x in (a, b)], dtype
    )
    return make(op, of, torch.bool, of[0].shape)


def less(a: Operand, b: Operand) -> Node:
    return _compare("less", a, b)


def equal(a: Operand, b: Operand) -> Node:
    return _compare("equal", a, b)


def where(
    condition: Node, a: Operand, b: Operand, dtype: torch.dtype | None = None
) -> Node:
    dtype = dtype or result_type(a, b)
    operands = (cast(condition, torch.bool), promote(a, dtype), promote(b, dtype))
    shape = broadcast_shapes(*(x.shape for x in operands))
    return make("where", tuple(broadcast(x, shape) for x in operands), dtype, shape)


def maximum(a: Operand, b: Operand) -> Node:
    return elementwise("maximum", a, b)


def minimum(a: Operand, b: Operand) -> Node:
    dtype = result_type(a, b)
    if not dtype.is_floating_point:  # The least integer has no negative.
        return where(less(b, a), b, a)
    return -elementwise("maximum", -promote(a, dtype), -promote(b, dtype), dtype=dtype)

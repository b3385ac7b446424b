"""The tensors that a reference sees while it is traced."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from adjudge.tracing.complex import Complex
from adjudge.tracing.errors import Untraceable
from adjudge.tracing.memory import Memory
from adjudge.tracing.nodes import Node, detach, table
from adjudge.tracing.shaping import permute
from adjudge.tracing.strides import Layout
from adjudge.tracing.values import values_of

Value = Node | Complex

_alive: weakref.WeakValueDictionary[int, TracedTensor] = weakref.WeakValueDictionary()


class TracedTensor(torch.Tensor):
    """Has no data. `twin` is a meta tensor with its strides, on which PyTorch works out views."""

    memory: Memory
    twin: torch.Tensor
    detached: bool

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(  # noqa: PYI034
        cls, memory: Memory, twin: torch.Tensor, detached: bool = False
    ) -> TracedTensor:
        self: TracedTensor = torch.Tensor._make_wrapper_subclass(
            cls,
            twin.shape,
            twin.stride(),
            twin.storage_offset(),
            dtype=twin.dtype,
            device=torch.device("cpu"),
        )
        self.memory, self.twin, self.detached = memory, twin, detached
        _alive[id(self)] = self
        return self

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Outside a trace, for one that `settle` has not made real."""
        args, kwargs = tree_map_only(cls, cls.real_tensor, (args, kwargs or {}))
        return op(*args, **kwargs)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"tensor(..., size={tuple(self.twin.shape)}, dtype={self.twin.dtype})"

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.detach().clone()

    def _layouts(self) -> list[Layout]:
        """One, or those of the real and the imaginary parts."""
        twin = self.twin
        shape, strides, offset = (
            tuple(twin.shape),
            twin.stride(),
            int(twin.storage_offset()),
        )
        if not twin.dtype.is_complex:
            return [Layout(shape, strides, offset)]
        return [
            Layout(shape, tuple(2 * s for s in strides), 2 * offset + i) for i in (0, 1)
        ]

    def read(self, with_gradient: bool = True) -> Value:
        parts = [self.memory.read(layout) for layout in self._layouts()]
        if self.detached or not with_gradient:
            parts = [detach(part) for part in parts]
        return parts[0] if len(parts) == 1 else Complex(*parts)

    def write(self, value: Value, with_gradient: bool = True) -> None:
        parts = value if isinstance(value, Complex) else [value]
        for layout, part in zip(self._layouts(), parts, strict=True):
            hidden = not with_gradient or (self.detached and not part.varies)
            if (
                hidden
                and not self.memory.is_input
                and (old := self.memory.read(layout)).varies
            ):
                # Autograd does not see this write, so the gradient passes it by.
                part = detach(part) + (old - detach(old))
            self.memory.write(layout, part)
        self.detached &= not any(part.varies for part in parts)

    def become(self, other: TracedTensor) -> None:
        with torch._C._DisableTorchDispatch():
            self.data = other
        self.memory, self.twin, self.detached = other.memory, other.twin, other.detached

    def assign_data(self, other: TracedTensor) -> None:
        """An input counts as updated, and a tensor with a gradient keeps it."""
        if not self.memory.is_input and not self.memory.contents().varies:
            self.become(other)
            self.detached = True
        elif (other.shape, other.dtype) == (self.shape, self.dtype):
            self.write(other.read(with_gradient=False), with_gradient=False)
        else:
            raise Untraceable("the reference assigns .data of another shape or type")

    def real_tensor(self) -> torch.Tensor:
        value = self.read()
        if isinstance(value, Complex):
            return torch.view_as_complex(values_of(value.pairs()))
        return values_of(value)


def fresh(
    value: Value, like: torch.Tensor | None = None, is_input: bool = False
) -> TracedTensor:
    """A tensor with memory of its own, whose axes lie in the order of `like`."""
    if isinstance(value, Complex):
        pairs = fresh(value.pairs())
        return TracedTensor(pairs.memory, torch.view_as_complex(pairs.twin))
    order = list(range(value.rank))
    if like is not None:
        order.sort(key=lambda axis: -like.stride()[axis])
    strides, step = [0] * value.rank, 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(value.shape[axis], 1)
    twin = torch.empty_strided(value.shape, strides, dtype=value.dtype, device="meta")
    return TracedTensor(
        Memory(value if like is None else permute(value, order), is_input), twin
    )


def closed_over(tensor: torch.Tensor) -> TracedTensor:
    """A real tensor, which is a constant. Writes to it stay within the trace."""
    if tensor.is_meta or tensor.layout != torch.strided:
        raise Untraceable("the reference uses a sparse or meta tensor")
    if not tensor.is_complex():
        return fresh(table(tensor))
    pairs = fresh(table(torch.view_as_real(tensor.resolve_conj())))
    return TracedTensor(pairs.memory, torch.view_as_complex(pairs.twin))


def settle() -> None:
    """Makes real the tables that a reference has left in caches, which a kernel may read too."""
    left = list(_alive.values())
    _alive.clear()
    for tensor in left:
        if tensor.memory.contents().known:
            # Autograd may hold it, or a trace that failed may have left it.
            with contextlib.suppress(RuntimeError, IndexError):
                torch.utils.swap_tensors(tensor, tensor.real_tensor())  # type: ignore[no-untyped-call]

"""Turns each op that a reference calls into nodes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from adjudge.tracing.bits import reinterpret
from adjudge.tracing.complex import COMPLEX_RULES, Complex
from adjudge.tracing.errors import UnknownOp, Untraceable
from adjudge.tracing.nodes import Node, broadcast, cast, retype, table
from adjudge.tracing.rules import RULES
from adjudge.tracing.schemas import (
    COMPOSITE,
    PLACEMENT,
    functional_form,
    is_composite,
    keeps_strides,
    name_of,
)
from adjudge.tracing.tensor import TracedTensor, Value, closed_over, fresh
from adjudge.tracing.values import values_of

aten = torch.ops.aten
Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Handler = Callable[["Tracer", OpOverload, Args, Kwargs], Any]

_WITHOUT_USUAL_RULE = ("_to_copy", "_conj", "polar", "complex", "angle")
_UNDECLARED_VIEWS = ("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes")
# Their results are numbers, or have a shape that depends on values.
_READERS = (
    *("_local_scalar_dense", "equal", "allclose", "nonzero", "repeat_interleave"),
    *("_unique2", "unique_dim", "unique_consecutive", "tril_indices", "triu_indices"),
)


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies it to the tensors among an op's arguments or results."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(
            _map(function, x) for x in value
        )
    return value


class Tracer(TorchDispatchMode):
    """Takes each op to one of its handlers, which `_handler_of` chooses."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        # Nodes that the reference holds, as opposed to steps inside its ops.
        self.results: set[Node] = set()
        # The grad mode that the reference set. An autograd.Function's forward does not count.
        self.grad_mode = True
        self.hints: list[Node] = []  # From subscripts.py.
        self._constants: dict[int, tuple[torch.Tensor, TracedTensor]] = {}
        self._open: list[OpOverload] = []
        self._decomposing: list[OpOverload] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping would import it, which takes longer than all of a test's traces."""
        return False

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        self._open.append(op)
        try:
            result = _handler_of(op)(self, op, args, kwargs or {})
        finally:
            self._open.pop()
        if not self._open:
            _map(self._hold, result)
        return result

    def traced(self, tensor: torch.Tensor) -> TracedTensor:
        if isinstance(tensor, TracedTensor):
            return tensor
        if id(tensor) not in self._constants:
            self._constants[id(tensor)] = tensor, closed_over(tensor)
        return self._constants[id(tensor)][1]

    def _hold(self, tensor: torch.Tensor) -> None:
        if isinstance(tensor, TracedTensor):
            node = tensor.memory.latest
            while node.op == "view":
                node = node.of[0]
            self.results.add(node)

    def _has_gradient(self) -> bool:
        return self.grad_mode and not torch.is_inference_mode_enabled()

    def _read(self, tensor: torch.Tensor) -> Value:
        return self.traced(tensor).read(self._has_gradient())

    def _converted(self, x: Node, dtype: torch.dtype) -> Node:
        if (
            x.known
            and x.is_float
            and not dtype.is_floating_point
            and x.op != "constant"
        ):
            # An index that was worked out in floats is the one that PyTorch gets.
            return table(values_of(x).to(dtype))
        return retype(x, dtype) if self._decomposing else cast(x, dtype)

    def _store(self, target: torch.Tensor, value: Value) -> None:
        own = self.traced(target)
        if own.is_complex():
            parts = COMPLEX_RULES["_to_copy"](value, own.dtype)
            value = Complex(*(broadcast(part, own.shape) for part in parts))
        else:
            assert isinstance(value, Node)
            value = broadcast(self._converted(value, own.dtype), own.shape)
        own.write(value, self._has_gradient())

    def unknown(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        raise UnknownOp(str(op.overloadpacket), str(self._open[0].overloadpacket))

    def random(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        error = Untraceable(
            f"the reference is random: it calls {self._open[0].overloadpacket}. "
            "Pass the random numbers or the mask as an input"
        )
        if name_of(op) not in ("uniform_", "normal_") or len(self._open) > 1:
            raise error
        # A module draws its weights, which the reference may go on to replace.
        self._store(
            args[0], Node("input", (), args[0].dtype, tuple(args[0].shape), error=error)
        )
        return args[0]

    def by_rule(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        name = name_of(op)
        if (
            name == "_to_copy"
            and type(args[0]) is torch.nn.Parameter
            and not self.grad_mode
        ):
            return op(*args, **kwargs)  # `module.to(...)` keeps this.
        given = _map(self._read, args)
        named = {
            k: _map(self._read, v) for k, v in kwargs.items() if k not in PLACEMENT
        }
        if name == "_to_copy" and not _is_complex(given, named):
            return fresh(
                self._converted(given[0], named.get("dtype") or given[0].dtype),
                *_like(op, args, kwargs),
            )
        rule = _rule_of(op)
        if rule is None or _is_complex(given, named):
            rule = COMPLEX_RULES.get(name)
        result = NotImplemented if rule is None else rule(*given, **named)
        if result is NotImplemented:
            raise UnknownOp(f"this form of {op.overloadpacket}")
        if isinstance(result, Node | Complex):
            return fresh(result, *_like(op, args, kwargs, result))
        return tuple(fresh(part) for part in result)

    def rms_norm(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        result, rstd = RULES["_fused_rms_norm"](*_map(self._read, args), **kwargs)
        self.results.add(rstd)
        return fresh(result)

    def as_view(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        base, name = self.traced(args[0]), name_of(op)
        if name == "view" and op._overloadname == "dtype" and args[1] != base.dtype:
            bits = fresh(reinterpret(self._read(base), args[1]))
            bits.memory.is_copy = True
            return bits
        in_forward = not torch._C._is_fwd_grad_enabled()
        detached = (
            base.detached
            or not self._has_gradient()
            or (name == "detach" and not in_forward)
        )
        if name in ("view", "_unsafe_view") and not base.twin.is_contiguous():
            # Where PyTorch would have chosen other strides for a result, a copy stands in.
            with contextlib.suppress(RuntimeError):
                return TracedTensor(
                    base.memory, op(base.twin, *args[1:], **kwargs), detached
                )
            base = fresh(self._read(base))
        twins = op(base.twin, *args[1:], **kwargs)
        return _map(lambda twin: TracedTensor(base.memory, twin, detached), twins)

    def as_view_in_place(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        tensor = args[0]
        if not isinstance(tensor, TracedTensor) or name_of(op) in (
            "resize_",
            "resize_as_",
            "set_",
        ):
            return self.unknown(op, args, kwargs)
        if name_of(op) == "detach_":
            tensor.detached = True
            return tensor
        tensor.twin = op(aten.alias(tensor.twin), *args[1:], **kwargs)
        with torch._C._DisableTorchDispatch():
            op(*args, **kwargs)
        return tensor

    def in_place(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        """Also for `out=`."""
        outs = [a.name for a in op._schema.arguments if a.is_out]
        targets = [kwargs[name] for name in outs] or args[:1]
        rest = {name: value for name, value in kwargs.items() if name not in outs}
        plain = functional_form(op)
        assert plain is not None
        if (
            outs
            and "dtype" not in rest
            and any(a.name == "dtype" for a in plain._schema.arguments)
        ):
            rest["dtype"] = targets[0].dtype
        results = self.__torch_dispatch__(plain, (), args, rest)
        if isinstance(targets[0], list):  # The _foreach ops, which return nothing.
            for target, result in zip(targets[0], results, strict=True):
                self._store(target, self._read(result))
            return None
        for target, result in zip(
            targets, results if len(targets) > 1 else [results], strict=True
        ):
            if outs and target.shape != result.shape:  # It is resized.
                self.traced(target).become(self.traced(result))
            else:
                self._store(target, self._read(result))
        return tuple(targets) if len(targets) > 1 else targets[0]

    def by_values(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        given = _map(lambda tensor: self.traced(tensor).real_tensor(), args)
        named = {**kwargs, "device": "cpu"} if "device" in kwargs else kwargs
        return _map(closed_over, op(*given, **named))

    def by_composite(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        if (
            op is aten.tensor_split.tensor_indices_or_sections
        ):  # It would read the memory.
            cuts = self.traced(args[1]).real_tensor().tolist()
            with self:
                return torch.tensor_split(args[0], cuts, *args[2:])
        with self:
            return op._op_dk(COMPOSITE, *args, **kwargs)

    def by_decomposition(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        # The decomposition of an op such as lgamma is a prim that calls the op again.
        if self._decomposing.count(op) > 2:
            return self.unknown(
                self._decomposing[-1 if op.namespace == "prims" else -2], (), {}
            )
        self._decomposing.append(op)
        try:
            with self:
                result = (getattr(op, "impl_aten", None) or decomposition_table[op])(
                    *args, **kwargs
                )
        finally:
            self._decomposing.pop()
        if result is NotImplemented:
            return self.unknown(op, args, kwargs)
        if op.is_view:
            return result
        # A decomposition may return its operand, or a view of it, where the op makes a copy.
        return _map(lambda tensor: fresh(self._read(tensor)), result)

    def for_each(self, op: OpOverload, args: Args, kwargs: Kwargs) -> Any:
        single = getattr(torch, name_of(op).removeprefix("_foreach_"), None)
        if single is None:
            return self.unknown(op, args, kwargs)
        count = len(next(arg for arg in args if isinstance(arg, list)))
        columns = [arg if isinstance(arg, list) else [arg] * count for arg in args]
        with self:
            if single in (torch.addcmul, torch.addcdiv) and len(args) == 4:
                return [
                    single(*row[:3], value=row[3]) for row in zip(*columns, strict=True)
                ]
            return [single(*row, **kwargs) for row in zip(*columns, strict=True)]


def _is_complex(given: Args, named: Kwargs) -> bool:
    first = given[0] if given and isinstance(given[0], list) else ()
    return any(isinstance(x, Complex | complex) for x in (*given, *first)) or bool(
        (dtype := named.get("dtype")) and dtype.is_complex
    )


def _like(
    op: OpOverload, args: Args, kwargs: Kwargs, result: Value | None = None
) -> Args:
    """The operand whose order of axes the result keeps, if that is not row-major."""
    if not keeps_strides(op) or kwargs.get("memory_format") not in (
        None,
        torch.preserve_format,
    ):
        return ()
    shape = (
        result.shape
        if isinstance(result, Node)
        else args[0].shape
        if result is None
        else None
    )
    for arg in args:
        if (
            isinstance(arg, torch.Tensor)
            and arg.shape == shape
            and 0 not in arg.stride()
        ):
            return () if arg.is_contiguous() else (arg,)
    return ()


@functools.cache
def _rule_of(op: OpOverload) -> Callable[..., Any] | None:
    return RULES.get(f"{name_of(op)}.{op._overloadname}") or RULES.get(name_of(op))


@functools.cache
def _handler_of(op: OpOverload) -> Handler:
    name, is_aten = name_of(op), op.namespace == "aten"
    if op.namespace == "profiler":
        return lambda _, op, args, kwargs: op(*args, **kwargs)
    if op.namespace == "prims":
        return Tracer.by_decomposition
    if is_aten and name == "rms_norm":
        return Tracer.rms_norm
    writes = op._schema.is_mutable
    if is_aten and not writes and (_rule_of(op) or name in _WITHOUT_USUAL_RULE):
        return Tracer.by_rule
    if is_composite(op) and not (is_aten and writes and functional_form(op)):
        return Tracer.by_composite
    if not is_aten or "attention" in name:
        return Tracer.unknown
    if torch.Tag.nondeterministic_seeded in op.tags:
        return Tracer.random
    if name in ("_assert_async", "_assert_tensor_metadata"):
        return lambda *_: None
    if op.is_view or name in _UNDECLARED_VIEWS:
        return Tracer.as_view
    if torch.Tag.inplace_view in op.tags:
        return Tracer.as_view_in_place
    if writes and functional_form(op):
        return Tracer.in_place
    if name in _READERS:
        return Tracer.by_values
    if name.startswith("_foreach_"):
        return Tracer.for_each
    return Tracer.by_decomposition if op in decomposition_table else Tracer.unknown

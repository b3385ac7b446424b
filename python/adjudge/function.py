"""A kernel, its reference and their inputs."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch

from adjudge import buffers, tracebacks
from adjudge.channel import Json
from adjudge.conformance import BadReference, Names
from adjudge.dtypes import name_of
from adjudge.inputs import TensorSpec, sizes_text
from adjudge.server import Message
from adjudge.tracing import Input, trace

Callee = Callable[..., Any]

_MOST_KEPT_BYTES = 1 << 26


def _parameters(function: Callee, count: int) -> list[str | None]:
    try:
        signature = inspect.signature(getattr(function, "forward", function))
    except (TypeError, ValueError):
        return [None] * count
    names: list[str | None] = [
        parameter.name
        for parameter in signature.parameters.values()
        if parameter.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD
    ]
    return (names + [None] * count)[:count]


def _name_inputs(kernel: Callee, reference: Callee, count: int) -> list[str]:
    names: list[str] = []
    both = zip(_parameters(reference, count), _parameters(kernel, count), strict=True)
    for position, (first, second) in enumerate(both):
        name = first or second or f"input{position}"
        # An output with an input's name would be that input, updated in place.
        while name in names or re.fullmatch(r"out\d*", name):
            name += "_"
        names.append(name)
    return names


def _replace_tensors(value: Any, name: str, replace: Callable[[str, Any], Any]) -> Any:
    """Also inside lists, tuples and dicts, where they have names such as "weights_0"."""
    if isinstance(value, (TensorSpec, torch.Tensor)):
        return replace(name, value)
    if type(value) not in (list, tuple, dict):
        return value
    items = dict(value.items() if isinstance(value, dict) else enumerate(value))
    changed = {
        key: _replace_tensors(item, name + "_" + re.sub(r"\W", "_", str(key)), replace)
        for key, item in items.items()
    }
    if all(changed[key] is item for key, item in items.items()):
        return value
    return changed if isinstance(value, dict) else type(value)(changed.values())


class Selection:
    """The inputs and upstream gradients that a keyword names, such as ["x", "d out"]."""

    def __init__(self, keyword: str, names: Names) -> None:
        self._keyword = keyword
        self._all = names is True
        listed = (
            []
            if isinstance(names, bool)
            else [names]
            if isinstance(names, str)
            else names
        )
        if not isinstance(listed, (list, tuple, set, frozenset)) or not all(
            isinstance(name, str) for name in listed
        ):
            raise TypeError(
                f"{keyword} must be True, or a list of names, not {names!r}"
            )
        self._names = set(listed)

    def __contains__(self, name: str) -> bool:
        return self._all or name in self._names

    @property
    def has_upstream(self) -> bool:
        return self._all or any(name.startswith("d ") for name in self._names)

    def require_among(self, known: Sequence[str]) -> None:
        for name in sorted(self._names.difference(known)):
            raise ValueError(
                f"{self._keyword} names {name!r}; expected one of: {', '.join(map(repr, known))}"
            )


class Function:
    def __init__(
        self,
        kernel: Callee,
        reference: Callee,
        inputs: Sequence[Any],
        backward: Callee | None,
        contiguous: Names,
        overwrites: Names,
    ) -> None:
        callees = {"the kernel": kernel, "the reference": reference}
        for role, callee in (
            callees | ({"backward": backward} if backward else {})
        ).items():
            if not callable(callee):
                raise TypeError(f"{role} must be callable, not {type(callee).__name__}")
        if not isinstance(inputs, (list, tuple)):
            raise TypeError(
                f"inputs must be a list with an item for each argument, not {type(inputs).__name__}"
            )
        self.kernel, self.reference, self.backward = kernel, reference, backward
        self.arguments = dict(
            zip(_name_inputs(kernel, reference, len(inputs)), inputs, strict=True)
        )
        self.tensors: dict[str, TensorSpec | torch.Tensor] = {}
        self.arguments_with(self._add_tensor)
        self.specs = {
            n: t for n, t in self.tensors.items() if isinstance(t, TensorSpec)
        }
        self.given = {
            n: t for n, t in self.tensors.items() if isinstance(t, torch.Tensor)
        }
        self.with_gradients = [n for n, a in self.tensors.items() if a.requires_grad]
        self.contiguous = Selection("contiguous", contiguous)
        self.overwrites = Selection("overwrites", overwrites)
        # The outputs that are judged in the kernel's type, which is narrower than the reference's.
        self.output_dtypes: dict[str, torch.dtype] = {}
        self._traces: dict[str, Message] = {}
        self._validate()

    def arguments_with(self, replace: Callable[[str, Any], Any]) -> list[Any]:
        """`replace` gets each tensor's name, and its item of the inputs."""
        return [
            _replace_tensors(item, name, replace)
            for name, item in self.arguments.items()
        ]

    def _add_tensor(self, name: str, item: TensorSpec | torch.Tensor) -> None:
        if name in self.tensors:
            raise ValueError(
                f"two inputs would be named {name}; rename a parameter or a key"
            )
        self.tensors[name] = item

    def _validate(self) -> None:
        for name, tensor in self.given.items():
            name_of(tensor.dtype)
            if tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested:
                raise TypeError(
                    f"the input {name} must be a dense tensor that holds data"
                )
        if not self.tensors:
            raise ValueError("no item of inputs is a tensor or an adjudge.tensor")
        if self.backward is not None and not self.with_gradients:
            raise ValueError("backward is given, but no input has requires_grad=True")

    def judge_in(self, output: str, got: torch.dtype, stated: torch.dtype) -> bool:
        """Takes the kernel's type for an output, where the reference only computes in a wider one."""
        allowed = {tensor.dtype for tensor in self.tensors.values()}
        if torch.float64 not in allowed:
            allowed.add(torch.float32)
        if (
            output in self.output_dtypes
            or not (got.is_floating_point and stated.is_floating_point)
            or got.itemsize >= stated.itemsize
            or got not in allowed
        ):
            return False
        self.output_dtypes[output] = got
        self._traces.clear()
        return True

    def trace(self, request: Json, payload: bytearray) -> Message:
        if request["known"]:
            return self._trace(request["sizes"], request["known"], payload)
        key = sizes_text(request["sizes"])
        if key not in self._traces:
            # Each has a copy of the reference's constants, which may be large weights.
            if (
                sum(len(constants) for _, constants in self._traces.values())
                > _MOST_KEPT_BYTES
            ):
                self._traces.clear()
            self._traces[key] = self._trace(request["sizes"], {}, payload)
        return self._traces[key]

    def _trace(self, sizes: dict[str, int], known: Json, payload: bytearray) -> Message:
        def argument(name: str, item: TensorSpec | torch.Tensor) -> Input:
            value = None
            if name in known:
                value = buffers.Buffer(known[name], payload, item.dtype).tensor
            if isinstance(item, TensorSpec):
                shape, (low, high) = item.shape_at(sizes), item.range_at(sizes)
            else:
                shape, low, high = tuple(item.shape), None, None
            return Input(name, item.dtype, shape, item.requires_grad, low, high, value)

        arguments = self.arguments_with(argument)
        try:
            traced = trace(self.reference, arguments, self.output_dtypes or None)
        except Exception as error:
            if tracebacks.ends_the_test(error):
                raise
            where = f" at {sizes_text(sizes)}" if sizes else ""
            raise BadReference(
                f"the reference cannot be traced{where}: {tracebacks.describe(error)}"
            ) from error
        if not traced.needs:
            self._validate_names(traced.graph["outputs"])
        answer = bytearray()
        return {
            "graph": json.dumps(traced.graph, separators=(",", ":")),
            "constants": encode_all(traced.constants, answer),
            "needs": list(traced.needs),
        }, answer

    def _validate_names(self, outputs: Iterable[str]) -> None:
        upstream = [f"d {name}" for name in outputs]
        for selection in (self.contiguous, self.overwrites):
            selection.require_among([*self.tensors, *upstream])


def encode_all(tensors: Mapping[str, torch.Tensor], payload: bytearray) -> Json:
    return {name: buffers.encode(tensor, payload) for name, tensor in tensors.items()}

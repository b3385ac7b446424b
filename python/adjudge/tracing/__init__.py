"""Turns a PyTorch function into a graph of core/ops/graph. docs/references.md says what it takes."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from adjudge.dtypes import name_of
from adjudge.tracing.dispatch import Tracer
from adjudge.tracing.errors import UnknownOp, Untraceable
from adjudge.tracing.nodes import Node, cast, in_order
from adjudge.tracing.recognition import recognise
from adjudge.tracing.recording import NeedsAutograd, recording
from adjudge.tracing.tensor import TracedTensor, fresh, settle
from adjudge.tracing.values import Argument, Input

__all__ = ["Input", "Traced", "UnknownOp", "Untraceable", "name_results", "trace"]


@dataclasses.dataclass(frozen=True)
class Traced:
    graph: dict[str, Any]
    # The values of the graph's other inputs: tensors that the reference closes over or works out.
    constants: dict[str, torch.Tensor]
    # Integer inputs whose values the reference reads. Unless this is empty, the graph serves only
    # to draw them: trace again with `Input.value`.
    needs: list[str]
    # Inputs that it changes in place. They are outputs under their own names.
    updated: list[str]


def name_results(result: Any) -> dict[str, torch.Tensor]:
    """The tensors that a function returned: "out"; "out0", "out1" and so on; or a dict's keys."""
    named: dict[str, torch.Tensor] = {}

    def visit(value: Any, name: str) -> None:
        joint = f"{name}_" if name else ""
        if isinstance(value, torch.Tensor):
            named[name or "out"] = (
                torch.view_as_real(value) if value.is_complex() else value
            )
        elif isinstance(value, Mapping):
            for key, item in value.items():
                visit(item, f"{joint}{key}")
        elif isinstance(value, list | tuple):
            for number, item in enumerate(value):
                visit(item, f"{joint or 'out'}{number}")

    visit(result, "")
    return named


def trace(
    reference: Callable[..., Any],
    arguments: Sequence[Any],
    output_dtypes: Mapping[str, torch.dtype] | None = None,
) -> Traced:
    """Calls `reference` with a tensor in place of each `Input`, also within lists and dicts.

    An output that `output_dtypes` names is cast to that type.
    """
    try:
        traced = _trace(reference, arguments, output_dtypes or {}, autograd=False)
    except NeedsAutograd:
        traced = None
    traced = traced or _trace(reference, arguments, output_dtypes or {}, autograd=True)
    settle()
    return traced


def _trace(
    reference: Callable[..., Any],
    arguments: Sequence[Any],
    output_dtypes: Mapping[str, torch.dtype],
    autograd: bool,
) -> Traced:
    inputs: dict[str, tuple[Node, TracedTensor]] = {}

    def tensor_of(given: Input) -> TracedTensor:
        if given.name not in inputs:
            shape, grad = tuple(given.shape), given.requires_grad
            node = Node(
                "input", (), given.dtype, shape, grad=grad, argument=Argument(given)
            )
            inputs[given.name] = node, fresh(node, is_input=True)
            inputs[given.name][1].requires_grad_(grad and autograd)
        return inputs[given.name][1]

    def needs() -> list[str]:
        return [
            name for name, (node, _) in inputs.items() if node.fields["argument"].needed
        ]

    tracer = Tracer()
    tensors = tree_map_only(Input, tensor_of, list(arguments))
    try:
        with recording(tracer, autograd):
            results = name_results(reference(*tensors))
    except Exception:
        if not needs():  # Otherwise the stand-ins for values may be the cause.
            raise
        results = {}

    updated = {
        name: tensor for name, (_, tensor) in inputs.items() if tensor.memory.written
    }
    outputs = {name: tensor.memory.contents() for name, tensor in updated.items()}
    for name, result in results.items():
        tensor = tracer.traced(result)
        node = tensor.read()
        assert isinstance(node, Node)
        if any(
            tensor.memory is own.memory and node is outputs[key]
            for key, own in updated.items()
        ):
            continue
        if name in inputs:
            raise ValueError(
                f"the reference has an input and a result that are both named '{name}'"
            )
        outputs[name] = cast(node, output_dtypes.get(name, node.dtype))
    if not outputs and not needs():
        raise ValueError(
            "the reference returns no tensor, and changes none of its inputs"
        )

    outputs, held = recognise(outputs, tracer.results)
    nodes = [node for node, _ in inputs.values()]
    graph, constants = _export(nodes, tracer.hints if needs() else [], outputs, held)
    return Traced(graph, constants, needs(), list(updated))


def _number(value: float) -> float | str:
    if isinstance(
        value, int
    ):  # As a double, the greatest i64 would be one too great, and wrap.
        return value - 1023 if value == 2**63 - 1 else int(value)
    return value if math.isfinite(value) else str(value)


def _export(
    inputs: list[Node], hints: list[Node], outputs: dict[str, Node], held: set[Node]
) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    numbers: dict[Node, int] = {}
    items: list[dict[str, Any]] = []
    constants: dict[str, torch.Tensor] = {}
    taken = {node.fields["argument"].input.name for node in inputs} | set(outputs)
    free_names = (name for n in itertools.count() if (name := f"_c{n}") not in taken)
    for node in in_order([*inputs, *hints, *outputs.values()]):
        numbers[node] = len(items)
        item: dict[str, Any] = {
            "op": node.op,
            "dtype": name_of(node.dtype),
            "shape": [*node.shape],
        }
        if node.of:
            item["of"] = [numbers[operand] for operand in node.of]
        for key, value in node.fields.items():
            if key == "error":
                raise value
            if key == "tensor":
                item |= {"name": next(free_names), "captured": True}
                constants[item["name"]] = value
            elif key == "argument":
                if node not in inputs:
                    raise ValueError(
                        "the reference remembers a tensor from an earlier call"
                    )
                item["name"] = value.input.name
                limits = {"low": value.input.low, "high": value.input.high}
                item |= {
                    end: x
                    for end, x in limits.items()
                    if x is not None and math.isfinite(x)
                }
            elif key == "number":
                item[key] = _number(value)
            elif key == "strides":
                item[key] = [*value]
            elif value:
                item[key] = value
        # A view is saved as its operand is.
        if (
            items[item["of"][0]].get("inner")
            if node.op == "view"
            else node.of and node not in held
        ):
            item["inner"] = True
        items.append(item)
    return {
        "nodes": items,
        "outputs": {k: numbers[node] for k, node in outputs.items()},
    }, constants

"""Holds a traced graph against PyTorch itself, for the tests of tracing."""

import dataclasses
import json

import torch
from adjudge.dtypes import TORCH_TYPES
from adjudge.tracing import Input, name_results, trace
from adjudge.tracing.nodes import Node
from adjudge.tracing.values import compute


def floats(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=torch.float64).to(dtype)


def positive(*shape):
    return torch.rand(shape, dtype=torch.float64) * 0.9 + 0.05


def integers(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, dtype=dtype)


def flags(*shape):
    return torch.rand(shape) < 0.5


def traced(reference, *tensors, grad=True):
    """Names the inputs a, b, c and so on, and gives it the values that it asks for."""
    inputs = [
        Input(name, x.dtype, tuple(x.shape), grad and x.dtype == torch.float64)
        for name, x in zip("abcdefghij", tensors)
    ]
    while (result := trace(reference, inputs)).needs:
        inputs = [
            dataclasses.replace(given, value=x) if given.name in result.needs else given
            for given, x in zip(inputs, tensors)
        ]
    return result


def interpret(graph, tensors):
    """Works from the graph's text, in f64."""
    graph = json.loads(json.dumps(graph, allow_nan=False))
    nodes, values = [], []
    for item in graph["nodes"]:
        fields = {"offset": 0, "axis": 0, **item}
        op, dtype, shape = (
            fields.pop("op"),
            TORCH_TYPES[fields.pop("dtype")],
            fields.pop("shape"),
        )
        of = fields.pop("of", [])
        if isinstance(fields.get("number"), str):
            fields["number"] = float(fields["number"])
        node = Node(op, tuple(nodes[i] for i in of), dtype, tuple(shape), **fields)
        if op == "input":
            assert tensors[item["name"]].dtype == dtype
            value = tensors[item["name"]].to(
                torch.float64 if node.is_float else torch.int64
            )
        else:
            value = compute(node, [values[i] for i in of])
        assert value.shape == node.shape, item
        nodes.append(node)
        values.append(value)
    return {name: (values[i], nodes[i].dtype) for name, i in graph["outputs"].items()}


def eager(reference, tensors, updated):
    copies = [x.clone() for x in tensors]
    results = name_results(reference(*copies))
    changed = {name: copies["abcdefghij".index(name)] for name in updated}
    for name, copy, x in zip("abcdefghij", copies, tensors):
        assert name in changed or torch.equal(copy.double(), x.double()), (
            f"{name} was changed"
        )
    return changed | {
        k: v for k, v in results.items() if all(v is not x for x in changed.values())
    }


def assert_agrees(reference, *tensors, grad=True, tolerance=None):
    """Compares names, types, values and gradients, and gives the trace."""
    result = traced(reference, *tensors, grad=grad)
    leaves = [
        x.clone().requires_grad_(grad and x.dtype == torch.float64) for x in tensors
    ]
    expected = eager(reference, leaves, result.updated)
    actual = interpret(result.graph, dict(zip("abcdefghij", leaves)) | result.constants)
    assert {k: v.dtype for k, v in expected.items()} == {
        k: v[1] for k, v in actual.items()
    }

    # PyTorch rounds to each tensor's type, and the graph does not.
    types = {TORCH_TYPES[node["dtype"]] for node in result.graph["nodes"]}
    eps = max((torch.finfo(t).eps for t in types if t.is_floating_point), default=0)
    tolerance = tolerance or min(max(30 * eps, 1e-10), 0.06)

    def compare(name, got, want):
        slack = tolerance if want.is_floating_point() else 0
        torch.testing.assert_close(
            got,
            want.to(got.dtype),
            rtol=slack,
            atol=slack,
            equal_nan=True,
            msg=lambda text: f"{name}: {text}",
        )

    sums = [torch.zeros((), requires_grad=True)] * 2
    for name, want in expected.items():
        compare(name, actual[name][0], want)
        if want.is_floating_point() and want.element_size() > 1:
            seed = floats(*want.shape)
            sums = [
                sum + (x * seed).sum() for sum, x in zip(sums, (actual[name][0], want))
            ]
    if varying := [x for x in leaves if x.requires_grad]:
        gradients = [
            torch.autograd.grad(s, varying, materialize_grads=True) for s in sums
        ]
        for number, (got, want) in enumerate(zip(*gradients)):
            compare(f"gradient {number}", got, want)
    return result


def ops(result):
    return [node["op"] for node in result.graph["nodes"]]

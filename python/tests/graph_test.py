"""adjudge reads each traced graph, and gets PyTorch's values and gradients from it."""

import json
import subprocess

import pytest
import spellings
import torch
from adjudge.dtypes import name_of
from adjudge.server import program
from graphs import floats, interpret, traced
from references import REFERENCES

CASES = REFERENCES | {
    f"attention {number}": spelling
    for number, spelling in enumerate(
        [s[2:] for s in spellings.ATTENTIONS] + spellings.OTHER_SCORES
    )
}


def written(tensors):
    return {
        name: {
            "dtype": "u8" if x.dtype == torch.bool else name_of(x.dtype),
            "shape": list(x.shape),
            "data": (x.double() if x.is_floating_point() else x.long())
            .flatten()
            .tolist(),
        }
        for name, x in tensors.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_adjudge_evaluates_the_graph(name, tmp_path):
    reference, *tensors = CASES[name]
    result = traced(reference, *tensors)
    inputs = {
        key: x.clone().requires_grad_(x.dtype == torch.float64)
        for key, x in zip("abcdefghij", tensors)
    }
    # tracing_test.py holds these against the reference itself.
    outputs = {
        k: v for k, (v, _) in interpret(result.graph, inputs | result.constants).items()
    }
    types = {
        k: result.graph["nodes"][n]["dtype"] for k, n in result.graph["outputs"].items()
    }
    seeds = {
        k: floats(*x.shape)
        for k, x in outputs.items()
        if x.requires_grad and types[k] == "f64"
    }
    case = {
        "op": "tensor.function",
        "params": {"name": "f", "graph": json.dumps(result.graph)},
        "inputs": written(inputs | result.constants),
    }
    expected = {"outputs": outputs}
    if seeds:
        case["seeds"] = written(seeds)
        varying = {key: x for key, x in inputs.items() if x.requires_grad}
        total = sum((outputs[key] * seed).sum() for key, seed in seeds.items())
        grads = torch.autograd.grad(total, [*varying.values()], materialize_grads=True)
        expected["grads"] = dict(zip(varying, grads))
    (tmp_path / "case.json").write_text(json.dumps(case))
    run = subprocess.run(
        [program(), "eval", tmp_path / "case.json"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    answer = json.loads(run.stdout)

    # adjudge lets a kernel skip a cast to a narrower type, so there it keeps the exact value.
    casts = {node["dtype"] for node in result.graph["nodes"] if node["op"] == "cast"}
    slack = 0.03 if casts & {"f16", "bf16"} else 1e-5 if "f32" in casts else 1e-9
    for group, wanted in expected.items():
        for key, want in wanted.items():
            got = torch.tensor(
                [float(x) for x in answer[group][key]["data"]], dtype=torch.float64
            )
            torch.testing.assert_close(
                got, want.double().flatten(), rtol=slack, atol=slack, equal_nan=True
            )

"""Liger's kernels, unmodified. liger_departures_test.py confirms what they need declared."""

from dataclasses import dataclass, field

import adjudge
import pytest
import torch
import torch.nn.functional as F

liger = pytest.importorskip("liger_kernel.transformers.functional")

EPS = 1e-6
# Liger compiles anew for each width, so these are few.
ROWS = {"rows": (1, 16), "width": [7, 100, 1024]}


@dataclass
class Op:
    kernel: object
    reference: object
    axes: dict
    sizes: dict
    overwrites: list = field(default_factory=list)
    # Whether it rounds more often in bf16 than the default precision allows.
    rounds: bool = False
    # Inputs for whose views it is wrong.
    contiguous: list = field(default_factory=list)


def rope(q, k, cos, sin):
    def turned(x):
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    return turned(q), turned(k)


OPS = {
    "rms_norm": Op(
        lambda x, w: liger.liger_rms_norm(x, w, EPS),
        lambda x, w: F.rms_norm(x, w.shape, w, EPS),
        {"x": "rows width", "w": "width"},
        ROWS,
        overwrites=["d out"],
        rounds=True,
    ),
    "rms_norm_gemma": Op(
        lambda x, w: liger.liger_rms_norm(
            x, w, EPS, casting_mode="gemma", in_place=False
        ),
        lambda x, w: F.rms_norm(x, w.shape, w, EPS),
        {"x": "rows width", "w": "width"},
        ROWS,
    ),
    "layer_norm": Op(
        lambda x, w, b: liger.liger_layer_norm(x, w, b, EPS),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS),
        {"x": "rows width", "w": "width", "b": "width"},
        ROWS,
    ),
    "swiglu": Op(
        liger.liger_swiglu,
        lambda a, b: F.silu(a) * b,
        {"a": "rows width", "b": "rows width"},
        ROWS,
        overwrites=["a", "b"],
        rounds=True,
    ),
    "geglu": Op(
        liger.liger_geglu,
        lambda a, b: F.gelu(a, approximate="tanh") * b,
        {"a": "rows width", "b": "rows width"},
        ROWS,
        overwrites=["a", "b"],
        rounds=True,
    ),
    "rope": Op(
        lambda q, k, cos, sin: liger.liger_rope(
            q, k, cos.repeat(1, 1, 2), sin.repeat(1, 1, 2)
        ),
        rope,
        {
            "q": "batch heads length 2*half",
            "k": "batch groups length 2*half",
            "cos": "1 length half",
            "sin": "1 length half",
        },
        {"batch": 2, "heads": 6, "groups": 2, "length": (1, 40), "half": 20},
        overwrites=["q", "k", "d out0", "d out1"],
        rounds=True,
    ),
    "cross_entropy": Op(
        liger.liger_cross_entropy,
        lambda x, target: F.cross_entropy(x, target),
        {"x": "rows width", "target": "rows"},
        {**ROWS, "width": [2, 7, 100, 1024]},
        overwrites=["x"],
        contiguous=["x"],
    ),
}


def check(name, dtype, **declared):
    def spec(name, axes):
        if name == "target":
            return adjudge.tensor(axes, torch.int64)
        if name in ("cos", "sin"):
            return adjudge.tensor(axes, dtype, low=-1, high=1)
        return adjudge.tensor(axes, dtype, requires_grad=True)

    op = OPS[name]
    inputs = [spec(*item) for item in op.axes.items()]
    return adjudge.check(
        op.kernel, op.reference, inputs, sizes=op.sizes, name=name, **declared
    )


def declarations(name, dtype, without=None):
    op = OPS[name]
    declared = {"overwrites": op.overwrites, "contiguous": op.contiguous}
    if op.rounds and dtype == torch.bfloat16:
        declared["precision"] = {"intermediates": dtype}
    return {key: value for key, value in declared.items() if value and key != without}


TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


@pytest.mark.parametrize("short", TYPES)
@pytest.mark.parametrize("name", OPS)
def test_passes_as_declared(name, short, tmp_path):
    result = check(name, TYPES[short], out=tmp_path, **declarations(name, TYPES[short]))
    assert result.ok, result.summary


@pytest.mark.parametrize(
    ("name", "keyword"),
    [(name, keyword) for name in OPS for keyword in declarations(name, torch.bfloat16)],
)
def test_declaration_is_needed_and_suggested(name, keyword, tmp_path):
    declared = declarations(name, torch.bfloat16, without=keyword)
    result = check(name, torch.bfloat16, out=tmp_path, **declared)
    assert result.failures and f"{keyword}=" in result.summary, result.summary

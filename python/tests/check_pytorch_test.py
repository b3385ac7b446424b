"""PyTorch's own CPU kernels, judged against themselves, must raise no false alarm."""

import adjudge
import pytest
import torch
import torch.nn.functional as F
from checking_rig import alone  # noqa: F401

SIZES = {"n": (1, 5), "w": (2, 200), "h": (1, 2), "s": (1, 20), "d": [8], "c": (1, 3)}
TARGETS = adjudge.tensor("n", torch.int64, low=0, high="w-1")

OPS = {
    "softmax": (lambda x: x.softmax(-1), "n w"),
    "log_softmax": (lambda x: x.log_softmax(-1), "n w"),
    "logsumexp": (lambda x: x.logsumexp(-1), "n w"),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, w.shape, w, b), "n w", "w", "w"),
    "rms_norm": (lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), "n w", "w"),
    "group_norm": (lambda x: F.group_norm(x, 2), "n 2*c w"),
    "variance": (lambda x: x.var(-1), "n w"),
    "cumsum": (lambda x: x.cumsum(-1), "n w"),
    "gelu": (F.gelu, "n w"),
    "gelu_tanh": (lambda x: F.gelu(x, approximate="tanh"), "n w"),
    "silu": (F.silu, "n w"),
    "linear": (F.linear, "n w", "s w", "s"),
    "conv2d": (lambda x, w: F.conv2d(x, w, padding=1), "h c s n", "2 c 3 3"),
    "cross_entropy": (F.cross_entropy, "n w", TARGETS),
    "attention": (
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        *["1 h s d"] * 3,
    ),
    "sort": (lambda x: x.sort(-1), "n w"),
}


@pytest.mark.parametrize(
    "dtype",
    [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)],
    ids=str,
)
@pytest.mark.parametrize("name", OPS)
def test_it_conforms_to_itself(name, dtype):
    op, *items = OPS[name]
    inputs = [
        adjudge.tensor(item, dtype, requires_grad=True)
        if isinstance(item, str)
        else item
        for item in items
    ]
    sizes = {axis: SIZES[axis] for item in inputs for axis in item.names}
    adjudge.assert_conforms(op, op, inputs, sizes=sizes, name=name)

from functools import partial

import adjudge
import pytest
import torch
from descriptor_matmul import matmul


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="host"),
        pytest.param({"on_device": True, "specialize": True}, id="specialized"),
        pytest.param({"on_device": True}, id="device", marks=pytest.mark.slow),
        pytest.param({"cluster": 2}, id="cluster"),
    ],
)
def test_descriptor_matmul(options):
    a = adjudge.tensor("m 8*k", torch.float16, contiguous=True)
    b = adjudge.tensor("8*n 8*k", torch.float16, contiguous=True)
    sizes = {"m": [1, 100, 128, 129], "n": [1, 8, 9], "k": [1, 8, 9, 41]}
    kernel = partial(matmul, **options)
    adjudge.assert_conforms(
        kernel, lambda a, b: a @ b.T, [a, b], sizes=sizes, arch="sm_90"
    )

from functools import partial

import adjudge
import pytest
import torch
from quantized_matmul import matmul, reference

PROMOTED = ["fp8", {"promotion_interval": 128}]


def check(kernel, dtype, arch="sm_90", **keywords):
    inputs = [adjudge.tensor("m k", dtype), adjudge.tensor("n k", dtype)]
    sizes = {"m": [1, 64, 65], "n": [1, 32, 33], "k": [1, 100, 128, 129, 2000]}
    return adjudge.check(kernel, reference, inputs, sizes=sizes, arch=arch, **keywords)


@pytest.mark.parametrize(
    "arch", ["sm_80", pytest.param("sm_90", marks=pytest.mark.slow)]
)
def test_int8(arch):
    result = check(matmul, torch.int8, arch)
    assert result.ok, result.summary


@pytest.mark.parametrize(
    "dtype",
    [torch.float8_e4m3fn, pytest.param(torch.float8_e5m2, marks=pytest.mark.slow)],
    ids=["e4m3", "e5m2"],
)
def test_fp8(dtype):
    result = check(matmul, dtype, precision=PROMOTED)
    assert result.ok, result.summary


def test_fp8_that_never_promotes_must_say_so():
    kernel = partial(matmul, promote=False)
    assert 'precision="fp8"' in check(kernel, torch.float8_e4m3fn).failures[0].message
    assert check(kernel, torch.float8_e4m3fn, precision=PROMOTED).failures
    assert check(kernel, torch.float8_e4m3fn, precision="fp8").ok

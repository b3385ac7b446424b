"""What the tests are run for."""

import pytest
import torch

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


@pytest.fixture(params=DTYPES)
def dtype(request: pytest.FixtureRequest) -> torch.dtype:
    return DTYPES[request.param]


@pytest.fixture(params=["full", "causal"])
def causal(request: pytest.FixtureRequest) -> bool:
    return bool(request.param == "causal")

"""What the tests of adjudge.check share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import adjudge
import pytest
import torch
from adjudge import settings

X = adjudge.tensor("rows width", torch.float32)
DX = adjudge.tensor("rows width", torch.float32, requires_grad=True)
SMALL = {"rows": (1, 4), "width": (1, 9)}


@pytest.fixture(autouse=True)
def alone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Checks run without the plugin, and save their failures in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "harness", None)


def judge(kernel: Any, reference: Any, *inputs: Any, **keywords: Any) -> adjudge.Result:
    return adjudge.check(kernel, reference, inputs, **{"sizes": SMALL, **keywords})


def passes(*arguments: Any, **keywords: Any) -> adjudge.Result:
    result = judge(*arguments, **keywords)
    assert result.ok, result.summary
    return result


def fails(*arguments: Any, **keywords: Any) -> adjudge.Failure:
    result = judge(*arguments, **keywords)
    assert result.failures and not result.ok, result.summary
    assert result.failures[0].message in result.summary
    return result.failures[0]


def double(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


def custom(forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    """An autograd function."""
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (torch.autograd.Function,), methods).apply  # type: ignore[attr-defined]

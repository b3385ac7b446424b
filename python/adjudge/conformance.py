"""`check` and `assert_conforms`, and what they return. docs/tensors.md is the manual."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, ParamSpec

from adjudge import settings
from adjudge.inputs import Size
from adjudge.mutation import mutate_for_harness

FilePath = str | os.PathLike[str]
Names = bool | str | Collection[str]
Precision = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None

_Arguments = ParamSpec("_Arguments")


class BadReference(Exception):
    """The reference raised, or cannot be traced. It says nothing of the kernel."""


@dataclass(frozen=True)
class Failure:
    id: str  # tensor.function/NAME/SUITE/FAMILY
    direction: Literal["forward", "adjoint"]
    message: str  # What, where and how far, the shrunk case, and how to replay it.
    file: Path  # For `cases`.


class Sharpness(NamedTuple):
    """How small a relative error would have failed."""

    best: float
    typical: float
    elements: int


@dataclass(frozen=True, repr=False)
class Result:
    ok: bool  # Something was judged, and any failure or gap has an excuse.
    summary: str
    failures: list[Failure]
    not_judged: list[str]
    sharpness: dict[str, Sharpness]  # By output or gradient: "out", "d x".
    passed: int  # Results, each of one id in one direction.

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.summary


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Sequence[Any],
    *,
    sizes: Mapping[str, Size] | None = None,
    precision: Precision = None,
    arch: str | None = None,
    tier: str | None = None,
    seed: int | None = None,
    out: FilePath | None = None,
    backward: Callable[..., Any] | None = None,
    contiguous: Names = False,
    overwrites: Names = False,
    name: str | None = None,
    cases: Sequence[FilePath] | FilePath | None = None,
    waivers: FilePath | None = None,
    device: str | None = None,
) -> Result:
    """Judges `kernel(*inputs)`, and its gradients, against a plain PyTorch `reference`.

    Args:
        inputs: Each an `adjudge.tensor`, a real tensor, or any other value, which is passed on.
        sizes: By axis: a number, a `(low, high)` with both ends, or a list.
        precision: What the kernel may lose: "tf32", "fast_math", a dict, or a list of those.
        arch: What kernels are compiled for: "sm_80" or "sm_90". By default the first, or pytest's option.
        tier: "quick", "full" or "soak". By default "quick", or pytest's option.
        seed: Chooses the cases. By default 1, or pytest's option.
        out: A folder for the reports and failing cases.
        backward: `backward(*inputs, *upstream_gradients)` gives the gradients, in autograd's place.
        contiguous: True, or the inputs and upstream gradients ("d out") that get no views.
        overwrites: The inputs and upstream gradients that the kernel may destroy.
        name: For the check's ids.
        cases: Saved failures, to judge in place of the suites.
        waivers: A file of failures and gaps to let pass.
        device: "emulator" or "gpu". By default the emulator, and a GPU too if there is one.

    Raises:
        BadReference: The reference raised, or cannot be traced.
        TypeError, ValueError: An argument is wrong.
    """
    arguments = dict(locals())
    from adjudge.checking import Check

    checking = Check(**arguments)
    reply, report = checking.call("check")
    if settings.harness is not None:
        settings.harness.finished(report.decode(), checking.out)
    is_mutated = reply["ok"] and checking.mutants
    if is_mutated:
        mutate_for_harness(checking)
    has_files = reply["failures"] or is_mutated
    if has_files and checking.out == settings.DEFAULT_OUT.absolute():
        (checking.out / ".gitignore").write_text("*\n")
    return result_of(reply)


def result_of(reply: Mapping[str, Any]) -> Result:
    return Result(
        ok=reply["ok"],
        summary=reply["summary"],
        failures=[
            Failure(each["id"], each["direction"], each["message"], Path(each["file"]))
            for each in reply["failures"]
        ],
        not_judged=reply["not_judged"],
        sharpness={
            result: Sharpness(float(best), float(typical), elements)
            for result, (best, typical, elements) in reply["sharpness"].items()
        },
        passed=reply["passed"],
    )


def _asserting(judge: Callable[_Arguments, Result]) -> Callable[_Arguments, Result]:
    @functools.wraps(judge, assigned=())
    def assert_conforms(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Result:
        """Takes the arguments of `check`. Raises AssertionError with the summary unless it is ok."""
        __tracebackhide__ = True
        result = judge(*args, **kwargs)
        if not result.ok:
            raise AssertionError(result.summary)
        return result

    return assert_conforms


assert_conforms = _asserting(check)

"""`mutate`: how many small faults in a kernel its test would notice. docs/mutation.md is the manual."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adjudge import settings

if TYPE_CHECKING:
    from adjudge.checking import Check


@dataclass(frozen=True)
class Mutant:
    """A kernel with one instruction of its PTX changed."""

    entry: str  # The kernel's name, with a number if it has several specialisations.
    file: str  # Of the Python or CUDA line; empty if the PTX does not say.
    line: int
    source: str
    kind: str  # "operator", "comparison", "constant", ...
    mutation: str  # "add.s32 _, _, 1 -> sub.s32 _, _, 1"
    # What killed it; "unreached", "same-bits" or "other-bits" for a survivor; or "proved".
    how: str
    reason: str  # The killer's diagnostic, or the proof.


@dataclass(frozen=True, repr=False)
class MutationResult:
    kills: list[Mutant]
    survivors: list[Mutant]
    equivalents: list[Mutant]
    population: int  # All mutants of the kernels, from which these were drawn.
    summary: str

    @property
    def killed(self) -> int:
        return len(self.kills)

    @property
    def survived(self) -> int:
        return len(self.survivors)

    @property
    def equivalent(self) -> int:
        return len(self.equivalents)

    @property
    def unreached(self) -> int:
        """The survivors in code that no case reaches."""
        return sum(mutant.how == "unreached" for mutant in self.survivors)

    @property
    def kill_rate(self) -> float:
        """Of the mutants that are not equivalent. NaN if there is none."""
        return self.killed / ((self.killed + self.survived) or float("nan"))

    def __repr__(self) -> str:
        return self.summary


def mutate(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Sequence[Any],
    *,
    sample: int = 200,
    test_proofs: bool = False,
    **keywords: Any,
) -> MutationResult:
    """Plants faults in the PTX that `kernel` launches, and counts those that `check` would find.

    Args:
        sample: How many mutants to draw. `seed` chooses them, and the cases.
        test_proofs: Whether to run the mutants that are proved equivalent too.
        keywords: Those of `check`. With `out`, the report goes to mutation/NAME.json there.

    Raises:
        RuntimeError: The kernel fails as it is, or launches no Triton or CUDA kernel.
    """
    from adjudge.checking import Check

    if isinstance(sample, bool) or not isinstance(sample, int):
        raise TypeError(f"sample must be a whole number, not {sample!r}")
    if sample < 1:
        raise ValueError(f"sample is {sample}; it must be at least 1")
    if keywords.get("device") not in (None, "emulator"):
        raise ValueError(
            f"device is {keywords['device']!r}, but mutants run only on the emulator"
        )
    keywords["device"] = "emulator"
    checking = Check(kernel, reference, inputs, **keywords)
    out = None if keywords.get("out") is None else checking.out
    result = _run_mutants(checking, sample, out, bool(test_proofs))
    if settings.harness is not None:
        settings.harness.finished("", checking.out)
        settings.harness.mutated(checking.name, result.summary)
    return result


def mutate_for_harness(checking: Check) -> None:
    """After a check that has passed. It never fails the test."""
    assert settings.harness is not None
    checking.leave_gpu()
    try:
        summary = _run_mutants(checking, checking.mutants, checking.out).summary
    except RuntimeError as error:
        summary = f"Not mutated: {error}\n"
    settings.harness.mutated(checking.name, summary)


def _run_mutants(
    checking: Check, sample: int, out: Path | None, test_proofs: bool = False
) -> MutationResult:
    file = None if out is None else out / "mutation" / f"{checking.name}.json"
    if file is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
    reply, text = checking.call(
        "mutate",
        arch=checking.arch,
        sample=sample,
        test_proofs=test_proofs,
        report=str(file or ""),
    )
    report = json.loads(text)

    def mutants(key: str) -> list[Mutant]:
        rows = ({"reason": row.get("diagnostic", "")} | row for row in report[key])
        return [Mutant(*(row[field.name] for field in fields(Mutant))) for row in rows]

    return MutationResult(
        mutants("kills"),
        mutants("survivors"),
        mutants("equivalents"),
        report["population"],
        reply["summary"],
    )

"""How a test runner takes part in checks: it gives their defaults, and collects their runs."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

DEFAULT_OUT = Path(".adjudge")
# Checks that share a folder add to its reports, unless those are from before this time.
SESSION_START = time.time()


@dataclass(frozen=True)
class Settings:
    """But for `name`, a keyword that is given to `check` takes the place of its field."""

    name: str  # In the check's ids, once `plain_name` has been applied to it.
    tier: str = "quick"
    seed: int = 1
    # Failures go under cases/ in this folder. No report is written there.
    out: Path = DEFAULT_OUT
    cases: Sequence[Path] = ()  # To judge in place of the suites.
    waivers: Path | None = None
    baseline: Path | None = None  # The failures and gaps that it has are excused.
    accepts: bool = False  # Whether all are, since they are to go into a baseline.
    device: str | None = None
    arch: str | None = None
    # Whether to go on after a failure, as a comparison with a baseline needs.
    exhaustive: bool = False
    # A shell command that replays a failure, once its file is appended.
    replay: str = ""
    mutants: int = 0  # How many to try on a check that passes.


class Harness(Protocol):
    def settings(self, name: str | None, kernel: str) -> Settings:
        """Called as a check starts, with its keyword `name` and its kernel's own name."""

    def finished(self, report: str, out: Path) -> None:
        """Called with the text of a report.json, whose counterexamples are relative to `out`.

        The text is empty after `mutate`, which has no records.
        """

    def mutated(self, name: str, summary: str) -> None:
        """Called as a run of mutants ends."""


harness: Harness | None = None


def plain_name(name: str) -> str:
    """Without what would split an id, or mean something in a pattern or a `Variant`."""
    return re.sub(r"[^\w.+=,:-]+|\.(?=gpu|config)", "_", name).strip("_") or "kernel"


class Variant(NamedTuple):
    """The variant part of an id: "softmax", "softmax.config2", "softmax.gpu"."""

    name: str
    gpu: bool = False
    configuration: int = 0  # Of the autotuners, counted from 0.

    def __str__(self) -> str:
        number = f".config{self.configuration}" if self.configuration else ""
        return self.name + (".gpu" if self.gpu else "") + number

    @staticmethod
    def parse(text: str) -> Variant:
        found = re.fullmatch(r"(.*?)(\.gpu)?(?:\.config([1-9]\d*))?", text, re.DOTALL)
        assert found is not None
        return Variant(found[1], bool(found[2]), int(found[3] or 0))

    @staticmethod
    def of_case(file: Path) -> Variant:
        """Raises OSError, or ValueError for a file that no check saved."""
        try:
            return Variant.parse(json.loads(file.read_bytes())["params"]["name"])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{file} is not a case of a tensor function") from None

"""Shows what `--adjudge-mutate` found, in the process that ends the session."""

from __future__ import annotations

from typing import Any

import pytest


class Mutations:
    def __init__(self) -> None:
        self._summaries: dict[str, str] = {}  # By the name of the check.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._summaries.update(getattr(report, "adjudge_mutations", ()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for name, summary in sorted(self._summaries.items()):
            terminalreporter.write_sep("=", f"mutants of {name}")
            terminalreporter.write(summary)

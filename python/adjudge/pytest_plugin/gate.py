"""The side of the plugin that ends a session: `adjudge session` makes one run of its checks."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Any

import pytest

from adjudge.installation import environment, program
from adjudge.pytest_plugin.options import Options
from adjudge.pytest_plugin.recorder import Check, Collected, Recorder
from adjudge.pytest_plugin.scope import patterns_of_session, patterns_of_tests

_BAD_INPUT = 2
_PROGRAMS_OPTION = re.compile(r"(?<= )--(?=(update-baseline|baseline|out)\b)")


@dataclass
class _Test:
    name: str = ""  # Empty until it has finished.
    checks: tuple[Check, ...] = ()
    failed: bool = False
    skipped: bool = False


class Gate:
    def __init__(self, options: Options, recorder: Recorder) -> None:
        self._options = options
        self._recorder = recorder
        self._tests: dict[str, _Test] = {}
        self._collections = [recorder.collected]
        self._has_lost_tests = False
        self._summary = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """A mistake in a file costs no run, and a killed session leaves no old report."""
        if self._options.makes_run:
            done = self._call("--begin", patterns=[], checks=[], unfinished=0)
            if done.returncode != 0:
                raise pytest.UsageError(done.stdout.rstrip())

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_lost_tests |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self._tests.setdefault(report.nodeid, _Test())
        test.failed |= report.failed
        test.skipped |= report.skipped and not hasattr(report, "wasxfail")
        if finished := getattr(report, "adjudge", None):
            test.name, test.checks = finished["name"], tuple(finished["checks"])

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        collected = getattr(node, "workeroutput", {}).get("adjudge")
        self._has_lost_tests |= bool(error) or collected is None
        if collected is not None:
            self._collections.append(collected)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._options.is_dry:
            return
        # By name, with whether its tests took it as it was.
        checks = {
            check["name"]: (check, not any(t.failed for t in self._tests.values()))
            for collected in self._collections
            for check in collected["checks"]
        }
        for test in self._tests.values():
            checks |= {check["name"]: (check, not test.failed) for check in test.checks}
        status = pytest.ExitCode.OK
        if self._options.makes_run and (checks or self._options.baseline):
            status = self._conclude(session, exitstatus, checks)
        for name in sorted(self._options.cases.keys() - checks.keys()):
            file = self._options.cases[name][0]
            self._summary += (
                f"{file} was saved by the check {name}, which did not run\n"
            )
            status = pytest.ExitCode.USAGE_ERROR
        if status and exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = status

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.write_sep("=", "adjudge")
            terminalreporter.write(self._summary)

    def _conclude(
        self,
        session: pytest.Session,
        status: int,
        checks: dict[str, tuple[Check, bool]],
    ) -> pytest.ExitCode:
        finished = sum(bool(test.name) for test in self._tests.values())
        is_cut_short = (
            self._has_lost_tests
            or finished < len({item.nodeid for item in session.items})
            or (not session.items and finished < session.testscollected)
            or status in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        )
        if status == pytest.ExitCode.USAGE_ERROR:
            return pytest.ExitCode.USAGE_ERROR
        broken = [
            name
            for name, (c, expected) in checks.items()
            if not (c["has_finished"] or expected)
        ]
        done = self._call(
            patterns=self._patterns(session.config, is_cut_short),
            checks=[
                {**check, "expected": expected}
                for _, (check, expected) in sorted(checks.items())
                if check["report"]
            ],
            unfinished=len(broken) + is_cut_short,
        )
        if broken:
            self._summary = (
                f"{len(broken)} of the checks raised, such as {min(broken)}\n"
            )
        self._summary += done.stdout
        if self._options.out is None and self._recorder.out.is_dir():
            (self._recorder.out / ".gitignore").write_text("*\n")
        if done.returncode == _BAD_INPUT:
            return pytest.ExitCode.USAGE_ERROR
        return pytest.ExitCode.TESTS_FAILED if done.returncode else pytest.ExitCode.OK

    def _patterns(self, config: pytest.Config, is_cut_short: bool) -> list[str]:
        if self._options.cases:
            return patterns_of_tests(set())
        # A skipped test's results vanish from a baseline, but say nothing of a waiver.
        ran = {
            test.name
            for test in self._tests.values()
            if test.name
            and not test.failed
            and (self._options.baseline or not test.skipped)
        }
        if is_cut_short:
            return patterns_of_tests(ran)
        collected: Collected = self._collections[-1]
        return patterns_of_session(config, self._recorder.names, collected, ran)

    def _call(self, *flags: str, **session: Any) -> subprocess.CompletedProcess[str]:
        options = self._options
        session.update(
            seed=options.seed,
            tier=options.tier,
            device=options.device or "emulator",
            flags=options.replay_flags,
        )
        arguments = [*flags, f"--out={self._recorder.out}"]
        arguments += [f"--baseline={options.baseline}"] if options.baseline else []
        arguments += ["--update-baseline"] if options.updates_baseline else []
        arguments += [f"--waivers={options.waivers}"] if options.waivers else []
        with tempfile.NamedTemporaryFile(
            "w", prefix="adjudge-", suffix=".json"
        ) as file:
            json.dump(session, file)
            file.flush()
            try:
                done = subprocess.run(
                    [program(), "session", file.name, *arguments],
                    env=environment(),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="backslashreplace",
                    check=False,
                )
            except OSError as error:
                raise pytest.UsageError(f"adjudge: {error}") from None
        done.stdout = _PROGRAMS_OPTION.sub("--adjudge-", done.stdout)
        return done

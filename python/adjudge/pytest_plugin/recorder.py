"""The side of the plugin that runs with the tests: it gives checks their settings."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import pytest

from adjudge.pytest_plugin.names import FIXTURE, Names, is_within, part
from adjudge.pytest_plugin.options import Options
from adjudge.settings import DEFAULT_OUT, Settings


class Check(TypedDict):
    name: str
    has_finished: bool
    report: str  # Empty if it has none, as with `mutate`.
    out: str


class Finished(TypedDict):
    """A test's `adjudge`, on the report of its teardown."""

    name: str
    checks: list[Check]


class Collected(TypedDict):
    """What a process knows at its end, apart from its tests' reports."""

    files: list[str]  # Their names, as with the tests.
    tests: list[str]  # Those that were deselected too.
    checks: list[Check]  # Made by shared fixtures, or while a file was imported.


@dataclass
class _Owner:
    """A test, a shared fixture or a file, and the checks that it has made."""

    name: str
    path: Path | None = None
    checks: list[Check] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def _is_to_fail(item: pytest.Item) -> bool:
    return item.get_closest_marker("xfail") is not None


def _have_not_passed(checks: list[Check]) -> list[str]:
    return [
        check["name"]
        for check in checks
        if check["report"] and json.loads(check["report"])["outcome"] != "passed"
    ]


class Recorder:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.names = Names(config)
        self.collected = Collected(files=[], tests=[], checks=[])
        self.out = options.out or config.invocation_params.dir / DEFAULT_OUT
        self._config = config
        self._options = options
        self._owner = _Owner("session:", checks=self.collected["checks"])
        self._accepted: set[str] = set()
        self._started: dict[int, Check] = {}  # By thread.
        self._mutations: list[tuple[str, str]] = []  # Not yet on a report.
        self._lock = threading.Lock()

    def settings(self, name: str | None, kernel: str) -> Settings:
        owner, options = self._owner, self._options
        full = f"{owner.name}.{part(name)}" if name else owner.name
        with self._lock:
            owner.counts[full] += 1
            if owner.counts[full] > 1:
                full += f".check{owner.counts[full]}"
            check = Check(name=full, has_finished=False, report="", out="")
            owner.checks.append(check)
            self._started[threading.get_ident()] = check
        replay = ["pytest", *options.replay_flags, "--adjudge-case"]
        if owner.path is not None:
            start = self._config.invocation_params.dir
            replay.insert(1, os.path.relpath(owner.path, start))
        return Settings(
            full,
            tier=options.tier,
            seed=options.seed,
            out=self.out,
            cases=options.cases.get(full, ()),
            waivers=options.waivers,
            baseline=None if options.updates_baseline else options.baseline,
            accepts=full in self._accepted,
            device=options.device,
            arch=options.arch,
            exhaustive=options.baseline is not None,
            replay=shlex.join(replay),
            mutants=options.mutants,
        )

    def finished(self, report: str, out: Path) -> None:
        check = self._started.pop(threading.get_ident())
        check["has_finished"] = True
        if self._options.makes_run:
            check["report"], check["out"] = report, str(out)

    def mutated(self, name: str, summary: str) -> None:
        if self._options.mutants:
            self._mutations.append((name, summary))

    @contextlib.contextmanager
    def _owned_by(self, owner: _Owner) -> Iterator[None]:
        outer, self._owner = self._owner, owner
        try:
            yield
        finally:
            self._owner = outer

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if not isinstance(collector, pytest.File):
            return (yield)
        name = self.names.of_node(collector)
        self.collected["files"].append(name)
        with self._owned_by(_Owner(name, collector.path, self.collected["checks"])):
            return (yield)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if self._options.makes_run:
            self.collected["tests"].append(self.names.of_node(item))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not self._options.cases:
            return

        def saved_a_case(item: pytest.Item) -> bool:
            fixtures = getattr(item, "fixturenames", ())
            owners = [self.names.of_node(item), *(FIXTURE + part(f) for f in fixtures)]
            return any(
                is_within(name, each) for name in self._options.cases for each in owners
            )

        others = [item for item in items if not saved_a_case(item)]
        items[:] = filter(saved_a_case, items)
        self._config.hook.pytest_deselected(items=others)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item
    ) -> Generator[None, object, object]:
        with self._owned_by(_Owner(self.names.of_node(item), item.path)):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        # A plugin may run a test again, and its checks must get the same names.
        self._owner.checks.clear()
        self._owner.counts.clear()
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        if request.scope == "function":
            return (yield)
        # Which test comes first to a shared fixture depends on the selection, and on xdist.
        parts = [FIXTURE + part(fixturedef.argname), self.names.of_node(request.node)]
        if request.scope == "session":
            parts[1] = part(fixturedef.func.__module__)
        if hasattr(request, "param"):
            parts.append(str(getattr(request, "param_index", 0)))
        name = ".".join(filter(None, parts))
        with self._owned_by(_Owner(name, self._owner.path, self.collected["checks"])):
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        set_up, counts = len(self._owner.checks), self._owner.counts.copy()
        try:
            return (yield)
        except (AssertionError, pytest.fail.Exception):
            if not self._options.updates_baseline or _is_to_fail(item):
                raise
            if not self._passes_once_accepted(item, set_up, counts):
                raise

    def _passes_once_accepted(
        self, item: pytest.Item, set_up: int, counts: Counter[str]
    ) -> bool:
        """Runs a test again, as it will run against the new baseline.

        Only by failing does a test show that it did not expect a check to fail.
        """
        owner = self._owner
        while failed := _have_not_passed(owner.checks[set_up:]):
            if failed[-1] in self._accepted:
                break
            self._accepted.add(failed[-1])
            before, owner.checks = owner.checks, owner.checks[:set_up]
            owner.counts = counts.copy()
            try:
                item.runtest()
            except (Exception, pytest.fail.Exception):  # noqa: BLE001
                if len(owner.checks) < len(before):
                    owner.checks = before
                    return False
            else:
                return True
        return False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "teardown" and (self._options.makes_run or self._options.cases):
            finished = Finished(name=self._owner.name, checks=list(self._owner.checks))
            vars(report)["adjudge"] = finished
        if self._mutations:
            vars(report)["adjudge_mutations"], self._mutations = self._mutations, []
        return report

    def pytest_sessionfinish(self) -> None:
        getattr(self._config, "workeroutput", {})["adjudge"] = self.collected

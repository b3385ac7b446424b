"""What a session answers for, as a run's patterns: only there can a result vanish."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pytest

from adjudge.pytest_plugin.names import FIXTURE, Names, is_within, paths_asked_for
from adjudge.pytest_plugin.recorder import Collected

# What comes before a check's name in an id: that of a tensor function, and of a recording.
_STEMS = ("tensor.function/", "*/script/")


def _patterns(names: Iterable[str], sign: str = "") -> list[str]:
    return [f"{sign}{stem}{name}" for name in names for stem in _STEMS]


def patterns_of_tests(names: set[str]) -> list[str]:
    return _patterns(sorted(names)) or ["!*"]


def patterns_of_session(
    config: pytest.Config, names: Names, collected: Collected, ran: set[str]
) -> list[str]:
    """The files and folders that were asked for, less the tests in them that did not run.

    A test that was deleted is then still covered. The list is empty if no test was left out.
    """
    asked = paths_asked_for(config)
    picks_tests = (
        config.getoption("keyword")
        or config.getoption("lf", False)
        or any("::" in argument for argument in config.args)
    )
    if picks_tests or not all(
        p.exists() and p.is_relative_to(names.root) for p in asked
    ):
        return patterns_of_tests(ran)

    places = {names.of_path(path) for path in asked}
    missed = {names.of_path(file) for file in _test_files(config, names.root)}
    missed.difference_update(collected["files"])
    ignored = {
        name
        for name in missed
        if "" in places or any(is_within(name, p) for p in places)
    }
    left_out = sorted(ignored.union(collected["tests"]) - ran)
    exclusions = _patterns(left_out, "!")
    # A file that pytest would not find by itself may have others like it.
    if missed != ignored or not all(
        p.is_dir() or _is_test_file(config, p) for p in asked
    ):
        return patterns_of_tests(places) + exclusions
    fixtures = _patterns([f"{FIXTURE}*"], "!")
    return [*_STEMS, *exclusions, *fixtures] if exclusions else []


def _matches(path: Path, patterns: list[str]) -> bool:
    return any(
        fnmatch.fnmatch(str(path), f"*/{each}") if "/" in each else path.match(each)
        for each in patterns
    )


def _is_test_file(config: pytest.Config, file: Path) -> bool:
    return file.suffix == ".py" and _matches(file, config.getini("python_files"))


def _test_files(config: pytest.Config, root: Path) -> Iterator[Path]:
    skipped = config.getini("norecursedirs")
    for folder, folders, files in os.walk(root):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [
            name for name in folders if not _matches(Path(folder, name), skipped)
        ]
        scripts = (Path(folder, name) for name in files if name.endswith(".py"))
        yield from (file for file in scripts if _is_test_file(config, file))

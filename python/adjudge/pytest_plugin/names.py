"""The names of checks, such as tests.test_norm.test_rms.bf16-4096.check2.

A dot parts folder, file, class, test, parameters and check, so a pattern that ends at any of them
selects all that is in it. A name depends on nothing but its own test.
"""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

import pytest

from adjudge.settings import plain_name

# Starts the names of checks in fixtures that tests share.
FIXTURE = "fixture:"

_LONGEST_PART = 100
# These would read as a variant, or as the number of a check.
_TAKEN = re.compile(r"gpu|config|check\d|=")


def part(text: str) -> str:
    """One part of a name. If anything is lost, a hash keeps it distinct."""
    dotless = text.replace(".", ",")
    kept = plain_name(dotless)[:_LONGEST_PART]
    if kept != dotless or "," in text:
        digest = hashlib.sha256(text.encode(errors="backslashreplace"))
        kept += "-" + digest.hexdigest()[:8]
    return f"={kept}" if _TAKEN.match(kept) else kept


def is_within(name: str, outer: str) -> bool:
    return f"{name}.".startswith(f"{outer}.")


def paths_asked_for(config: pytest.Config) -> list[Path]:
    start = config.invocation_params.dir
    return [
        Path(os.path.abspath(start / arg.partition("::")[0])) for arg in config.args
    ]


class Names:
    def __init__(self, config: pytest.Config) -> None:
        self.root = config.rootpath
        if config.inipath is None and not config.getoption("rootdir"):
            # pytest's guess would vary: it takes the FILE of `--option FILE` for a test's path.
            self.root = config.invocation_params.dir
            asked = paths_asked_for(config)
            if not all(path.is_relative_to(self.root) for path in asked):
                folders = [path if path.is_dir() else path.parent for path in asked]
                self.root = Path(os.path.commonpath(folders))

    def of_path(self, path: Path) -> str:
        """Empty for the root."""
        parts = Path(os.path.relpath(path, self.root)).parts
        return ".".join(part(each.removesuffix(".py")) for each in parts)

    def of_node(self, node: pytest.Item | pytest.Collector) -> str:
        parts: list[str] = []
        for each in node.listchain():
            if isinstance(each, pytest.File):
                parts = []
            else:
                name, bracket, parameters = each.name.partition("[")
                parts += [name, parameters.removesuffix("]")] if bracket else [name]
        if not any(isinstance(each, pytest.File) for each in node.listchain()):
            return self.of_path(node.path)
        return ".".join([self.of_path(node.path), *map(part, parts)])

"""The installed Warp, and modules of it made from text."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from adjudge import clock, fingerprint
from adjudge.channel import Refusal

PREAMBLE = "import warp as wp\n"
OLDEST = (1, 12)
# The settings in wp.config that change the code which Warp generates. A source may set these.
SETTINGS = ("enable_backward", "enable_vector_component_overwrites", "max_unroll")

_CHOOSE = "or choose another Python with --python"


def _files_of(package: Path) -> dict[str, Path]:
    """Warp's headers, code generator and libraries."""
    patterns = ("native/**/*.h", "*.py", "_src/*.py", "bin/*")
    found = (path for pattern in patterns for path in package.glob(pattern))
    return {str(path.relative_to(package)): path for path in found if path.is_file()}


def _state_of(files: dict[str, Path]) -> str:
    """Warp's own cache would not notice that a working tree's headers or generator changed."""
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        status = path.stat()
        digest.update(f"{name} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _require_recent(version: str) -> None:
    if release_of(version) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise Refusal(
            "cannot_run",
            f"{sys.executable} has Warp {version}, but adjudge needs {oldest} or later; "
            f"run `{sys.executable} -m pip install --upgrade warp-lang`, {_CHOOSE}",
        )


def import_warp() -> Any:
    try:
        wp: Any = importlib.import_module("warp")
        version = wp.config.version
    except Exception as error:  # noqa: BLE001 An old release fails in many ways on a new NumPy.
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            _require_recent(importlib.metadata.version("warp-lang"))
        raise Refusal(
            "cannot_run",
            f"{sys.executable} cannot import Warp ({error}); "
            f"run `{sys.executable} -m pip install warp-lang`, {_CHOOSE}",
        ) from None
    _require_recent(version)
    return wp


class Library:
    def __init__(self, cache: Path) -> None:
        self.wp = import_warp()
        self.version: str = self.wp.config.version
        self.folder = Path(str(self.wp.__file__)).parent
        self._files = _files_of(self.folder)
        self._cache = cache / _state_of(self._files)
        self._sources = cache / "sources"
        self._settings: dict[str, dict[str, Any]] = {}
        config = self.wp.config
        config.kernel_cache_dir = str(self._cache)
        if hasattr(self.wp, "LOG_WARNING"):
            config.log_level = self.wp.LOG_WARNING
        else:
            config.quiet = True
        self.module = functools.cache(self._import)
        self.evaluate = functools.cache(self._evaluate)
        clock.stop_for_warp()

    @functools.cached_property
    def code(self) -> str:
        """A hash of Warp by content. Its libraries are large, so each state is read once."""
        note = self._cache / "code.txt"
        with contextlib.suppress(OSError):
            if known := note.read_text():
                return known
        code = fingerprint.of_files(self._files)
        with contextlib.suppress(OSError):
            _write(note, code.encode())
        return code

    @contextlib.contextmanager
    def settings_of(self, source: str) -> Iterator[None]:
        """What a source has set in wp.config holds only within this."""
        before = self._current_settings()
        vars(self.wp.config).update(self._settings.get(source, {}))
        try:
            yield
        finally:
            vars(self.wp.config).update(before)

    def _current_settings(self) -> dict[str, Any]:
        return {name: getattr(self.wp.config, name, None) for name in SETTINGS}

    def internal(self, name: str) -> Any:
        """One of Warp's private modules."""
        return importlib.import_module(f"warp._src.{name}")

    def _import(self, source: str) -> ModuleType:
        # Warp reads a kernel's text from its file.
        name = "adjudge_" + hashlib.sha256(source.encode()).hexdigest()[:12]
        path = self._sources / f"{name}.py"
        text = (source if PREAMBLE in source else PREAMBLE + source).encode()
        if not path.is_file() or path.read_bytes() != text:
            _write(path, text)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with clock.untimed(), self.settings_of(source):
            spec.loader.exec_module(module)
            self._settings[source] = self._current_settings()
        return module

    def _evaluate(self, source: str, expression: str) -> Any:
        return eval(expression, vars(self.module(source)))

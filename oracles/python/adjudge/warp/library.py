"""The installed Warp, and modules of it made from text."""

from __future__ import annotations

import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from adjudge.channel import Refusal

PREAMBLE = "import warp as wp\n"


def _fingerprint(package: Path) -> str:
    """Warp's own cache would not notice that a working tree's headers or generator changed."""
    digest = hashlib.sha256()
    for pattern in ("native/**/*.h", "*.py", "_src/*.py", "bin/*"):
        for path in sorted(package.glob(pattern)):
            status = path.stat()
            digest.update(f"{path.name} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


class Library:
    def __init__(self, cache: Path) -> None:
        try:
            self.wp: Any = importlib.import_module("warp")
            self.version: str = self.wp.config.version
        except (ImportError, AttributeError) as error:
            raise Refusal(
                "cannot_run",
                f"{sys.executable} cannot import Warp ({error}); "
                "install warp-lang, or choose another Python with --python",
            ) from None
        self.folder = Path(str(self.wp.__file__)).parent
        self._sources = cache / "sources"
        config = self.wp.config
        config.kernel_cache_dir = str(cache / _fingerprint(self.folder))
        if hasattr(self.wp, "LOG_WARNING"):
            config.log_level = self.wp.LOG_WARNING
        else:
            config.quiet = True
        self.module = functools.cache(self._import)
        self.evaluate = functools.cache(self._evaluate)

    def internal(self, name: str) -> Any:
        """One of Warp's private modules, which moved to `_src` in 1.10."""
        private = (self.folder / "_src").is_dir()
        return importlib.import_module(
            f"warp._src.{name}" if private else f"warp.{name}"
        )

    def _import(self, source: str) -> ModuleType:
        # Warp reads a kernel's text from its file.
        name = "adjudge_" + hashlib.sha256(source.encode()).hexdigest()[:12]
        path = self._sources / f"{name}.py"
        text = (source if PREAMBLE in source else PREAMBLE + source).encode()
        if not path.is_file() or path.read_bytes() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(text)
            draft.replace(path)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _evaluate(self, source: str, expression: str) -> Any:
        return eval(expression, vars(self.module(source)))

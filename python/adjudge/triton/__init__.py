"""Attaches adjudge to Triton, once something else imports that."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def _attach() -> None:
    if "triton.backends.nvidia.compiler" in sys.modules:
        from adjudge.triton.attaching import attach

        attach()


class _Loader:
    """Triton's own, and then `_attach`."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _attach()


class _Finder:
    is_asking_others = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != "triton" or self.is_asking_others:
            return None
        self.is_asking_others = True
        try:
            spec = find_spec(name)
        finally:
            self.is_asking_others = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


def attach_on_import() -> None:
    if "triton" in sys.modules:
        _attach()
    else:
        sys.meta_path.insert(0, _Finder())

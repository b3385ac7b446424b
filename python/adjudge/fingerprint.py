"""Hashes of the code being judged. They go by content, so they agree between machines."""

from __future__ import annotations

import ast
import hashlib
import importlib.machinery
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path


def of_files(files: Mapping[str, Path]) -> str:
    """Each file counts under its name here."""
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        digest.update(f"{name}\0{path.stat().st_size}\0".encode(errors="replace"))
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:32]


def _files_of(folder: Path, dotted: str) -> Iterator[Path]:
    """Those under `folder` that importing this name runs."""
    for part in filter(None, dotted.split(".")):
        for suffix in importlib.machinery.all_suffixes():
            if suffix != ".pyc":
                yield from (
                    folder / f"{part}{suffix}",
                    folder / part / f"__init__{suffix}",
                )
        folder /= part


def _imported_by(path: Path, folder: Path) -> Iterator[Path]:
    """Wherever the import stands, since one within a function has not run yet."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_of(folder, alias.name)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
            start = path.parents[node.level - 1] if node.level else folder
            for alias in node.names:
                yield from _files_of(start, f"{node.module or ''}.{alias.name}")


def of_user_file(path: Path) -> str:
    """Of the file, which has been loaded, and of the modules beside it that it imports."""
    folder = path.parent
    pending = [path]
    for name, module in list(sys.modules.items()):
        loaded = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(loaded, str) and loaded.startswith(str(folder)):
            pending += [file for file in _files_of(folder, name) if str(file) == loaded]
    files: dict[str, Path] = {}
    while pending:
        file = pending.pop()
        if not file.is_relative_to(folder) or not file.is_file():
            continue
        name = "" if file == path else str(file.relative_to(folder))
        if name not in files:
            files[name] = file
            pending += _imported_by(file, folder)
    return of_files(files)

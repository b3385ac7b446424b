"""The names of files and lines, as messages give them."""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from types import FrameType

_OURS = str(Path(__file__).parent)
_WARPS = os.path.join("warp", "_src", "")


@functools.cache
def short(file: str) -> str:
    """As it is imported, so that it is the same on every machine."""
    path = Path(file).absolute()
    roots = [Path(entry).absolute() for entry in (*sys.path, ".")]
    within = [str(path.relative_to(r)) for r in roots if path.is_relative_to(r)]
    return min(within, key=len, default=path.name)


def _text_of(frame: FrameType) -> str:
    return f"{short(frame.f_code.co_filename)}:{frame.f_lineno}"


def host_line(script: str) -> str:
    """The line that has called Warp, and the script's own line that led there."""
    frame: FrameType | None = sys._getframe(1)
    first = ""
    while frame is not None:
        file = frame.f_code.co_filename
        if file == script:
            return f"{first}, from {_text_of(frame)}" if first else _text_of(frame)
        if not first and not file.startswith(_OURS) and _WARPS not in file:
            first = _text_of(frame)
        frame = frame.f_back
    return first

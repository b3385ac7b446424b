"""Why a reference has no graph."""

from __future__ import annotations

import os
import traceback

import torch

_LIBRARIES = tuple(
    os.path.dirname(file) + os.sep for file in (torch.__file__, __file__)
)


class Untraceable(RuntimeError):
    """The reference does what a graph cannot hold. The message ends with the user's line."""

    def __init__(self, cause: str) -> None:
        frames = [
            f
            for f in traceback.extract_stack()
            if not f.filename.startswith(_LIBRARIES)
        ]
        place = f"\n  at {frames[-1].filename}:{frames[-1].lineno}: {frames[-1].line}"
        super().__init__(cause + place.removesuffix(": "))


class UnknownOp(Untraceable):
    """The reference uses an op that adjudge has no rule for."""

    def __init__(self, op: str, within: str = "") -> None:
        self.op = op
        caller = f", as a step of {within}" if within and within != op else ""
        super().__init__(
            f"the reference uses {op}{caller}, which adjudge does not know; "
            "spell it out with simpler ops"
        )

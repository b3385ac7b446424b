"""Exceptions from a user's kernel or reference."""

from __future__ import annotations

import dis
import traceback
from collections.abc import Iterator
from types import FrameType

_LIBRARIES = {"adjudge", "torch", "triton", "numpy", "contextlib"}
_MOST_FRAMES = 8
_MOST_LETTERS = 4000


def _is_users(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and then each that it was raised from."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and all(cause is not each for each in seen):
        yield cause
        seen.append(cause)
        cause = cause.__cause__


def ends_the_test(error: Exception) -> bool:
    """Of the ways to skip a test or to quit, those that `except Exception` catches."""
    names = {(kind.__module__, kind.__name__) for kind in type(error).__mro__}
    return any(
        module in ("_pytest.outcomes", "bdb") or name == "SkipTest"
        for module, name in names
    )


def is_raised_by_user(error: Exception) -> bool:
    """By a `raise` of theirs. An error from PyTorch's C++ also ends at the user's line."""
    last = error.__traceback__
    assert last is not None
    while last.tb_next is not None:
        last = last.tb_next
    operation = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return _is_users(last.tb_frame) and operation == "RAISE_VARARGS"


def describe(error: BaseException) -> str:
    """Its type and message, and the user's lines of the traceback."""
    parts = []
    for cause in causes(error):
        said = str(cause).strip()[:_MOST_LETTERS]
        frames = [
            (frame, line)
            for frame, line in traceback.walk_tb(cause.__traceback__)
            if _is_users(frame)
        ]
        lines = traceback.StackSummary.extract(iter(frames[-_MOST_FRAMES:])).format()
        name = type(cause).__name__
        parts.append((f"{name}: {said}\n" if said else f"{name}\n") + "".join(lines))
    return "from ".join(parts).rstrip()

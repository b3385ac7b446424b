"""Keeps compiling out of the time that a case may take."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from adjudge.channel import Channel

# Only the thread that answers requests may use the channel.
_channels: dict[tuple[int, int], Channel] = {}


def _this_thread() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def tell_through(channel: Channel) -> None:
    _channels[_this_thread()] = channel


@contextlib.contextmanager
def untimed() -> Iterator[None]:
    """Stops the clock of the case. These may nest."""
    channel = _channels.pop(_this_thread(), None)
    if channel is None:
        yield
        return
    channel.call("clock", stopped=True)
    try:
        yield
    finally:
        tell_through(channel)
        channel.call("clock", stopped=False)


@functools.cache
def _stop_for_loads(module_class: Any) -> None:
    module_class.load = untimed()(module_class.load)


def stop_for_warp() -> None:
    """Warp compiles within whichever call first needs a module, always by way of Module.load."""
    for name in ("warp._src.context", "warp.context"):
        if module_class := getattr(sys.modules.get(name), "Module", None):
            return _stop_for_loads(module_class)

"""Answers adjudge's requests, in a child process that is cheap to replace when it dies."""

from __future__ import annotations

import functools
import mmap
import os
import signal
import sys
import traceback
from collections.abc import Callable, Container
from pathlib import Path
from typing import NoReturn, Protocol

from adjudge import clock, tensors
from adjudge.case import Case, Result
from adjudge.channel import Channel, Declined, Json, Refusal

_LONGEST_TRACEBACK = 2000


class Implementation(Protocol):
    @property
    def ops(self) -> Container[str]: ...

    def describe(self) -> Json: ...

    def run(self, case: Case) -> Result: ...


Opener = Callable[[Channel], Implementation]


def explain(error: BaseException) -> str:
    """The exception first, as reports lead with that, and then the frames that are not ours."""
    ours = (f"{Path(__file__).parent}/", "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if not frame.filename.startswith(ours)
    ] or frames[-1:]
    name = type(error).__name__
    head = f"{name}: {error}" if str(error) else name
    trace = "".join(traceback.format_list(theirs[-4:]))
    return f"{head[:_LONGEST_TRACEBACK]}\n{trace}".rstrip()


def _error(kind: str, message: str) -> Json:
    return {"error": {"kind": kind, "message": message}}


def _encode(case: Case, result: Result, payload: bytearray) -> Json:
    reply: Json = {
        "profile": result.profile,
        "findings": result.findings,
        "declined_grads": result.declined_grads,
    }
    for key, arrays, types in (
        ("outputs", result.outputs, case.output_types),
        ("grads", result.grads, case.grad_types),
    ):
        reply[key] = {
            name: tensors.encode(
                array, payload, types[name].dtype if result.exact_types else ""
            )
            for name, array in arrays.items()
        }
    return {"result": reply}


def _answer(
    channel: Channel, opener: Opener, request: Json, payload: bytearray
) -> tuple[Json, bytearray]:
    reply = bytearray()
    try:
        implementation = opener(channel)
        if "describe" in request:
            return {"description": implementation.describe()}, reply
        op = request["run"]["op"]
        if op not in implementation.ops:
            raise Declined(f"it does not implement {op}")
        case = Case(channel, request["run"], payload)
        return _encode(case, implementation.run(case), reply), reply
    except Refusal as refusal:
        return _error(refusal.kind, str(refusal)), bytearray()
    except (Exception, SystemExit, KeyboardInterrupt) as error:  # noqa: BLE001
        return _error("exception", explain(error)), bytearray()


def _answer_requests(
    channel: Channel, opener: Opener, owes_reply: mmap.mmap
) -> NoReturn:
    open_once = functools.cache(opener)
    clock.tell_through(channel)
    try:
        while True:
            request = channel.receive()
            owes_reply[0] = 1
            reply = _answer(channel, open_once, *request)
            sys.stdout.flush()
            owes_reply[0] = 0
            channel.send(*reply)
    except (EOFError, ConnectionError):
        os._exit(0)


def _cause_of_death(status: int) -> str:
    if os.WIFEXITED(status):
        return f"Python exited with status {os.WEXITSTATUS(status)}"
    number = os.WTERMSIG(status)
    return f"Python died of signal {number} ({signal.strsignal(number)})"


def serve(opener: Opener) -> None:
    """What has been imported by now is imported once, however many cases crash."""
    channel = Channel()
    owes_reply = mmap.mmap(-1, 1)
    while True:
        owes_reply[0] = 0
        child = os.fork()
        if child == 0:
            _answer_requests(channel, opener, owes_reply)
        _, status = os.waitpid(child, 0)
        if not owes_reply[0]:
            return
        channel.send(_error("exception", _cause_of_death(status)))

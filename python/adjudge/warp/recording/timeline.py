"""All that happens to memory from the start of a tape, and the file that is made of it.

properties/tape/recording.hpp describes that file.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from adjudge.channel import Json
from adjudge.warp.families.texture import SOFTWARE
from adjudge.warp.recording.memory import Changes, Memory, Span
from adjudge.warp.recording.source import Program
from adjudge.warp.recording.views import View


@dataclass(eq=False)
class Step:
    kind: str  # launch, copy, fill, func, host, or native for what cannot be followed.
    name: str = ""
    place: str = ""
    # A copy's are its destinations, and then as many sources.
    views: list[View] = field(default_factory=list)
    entry: int | None = None  # Its index in the tape's list, if it is there.
    program: Program | None = None
    details: Json = field(default_factory=dict)  # They go into the file as they are.
    changes: Changes = field(default_factory=list)

    def spans(self) -> list[Span]:
        return [view.span for view in self.views]

    def gradient_spans(self) -> list[Span]:
        return [view.gradient_span for view in self.views]

    def may_write(self, span: Span) -> bool:
        return any(
            view.may_write and view.span[0] < span[1] and span[0] < view.span[1]
            for view in self.views
        )


@dataclass
class Backward:
    """What the backward pass did at one step."""

    changes: Changes = field(default_factory=list)
    has_run: bool = False  # The kernel's adjoint was launched.
    rebound: list[str] = field(default_factory=list)  # Arguments that it got otherwise.
    # Of a large launch: some ranges of its threads, and the changes before and after each.
    windows: list[tuple[int, int, Changes, Changes]] = field(default_factory=list)


class Timeline:
    def __init__(self, place: str = "") -> None:
        self.place = place
        self.memory = Memory()
        self.steps: list[Step] = []
        self.end = 0  # Later steps came after the tape was closed.
        self.has_run_backward = False

    def look(self, spans: list[Span]) -> None:
        """Whatever has changed unseen is the work of the host."""
        if changes := self.memory.sync(spans):
            self.steps.append(Step("host", "host code", changes=changes))

    def before(self, step: Step) -> Callable[[], None]:
        """Gives what to call after it."""
        spans = step.spans()
        self.look(spans)

        def after() -> None:
            step.changes = self.memory.sync(spans)
            self.steps.append(step)

        return after

    def save(self, path: Path, backward: dict[Step, Backward], **details: Any) -> None:
        _Writer(self, backward).write(path, details)


def _kernel_json(program: Program) -> Json:
    keys = ("params", "has_backward", "custom", "no_adjoint", "unspelled")
    return {key: getattr(program, key) for key in keys}


class _Writer:
    """Lays all regions out in one image, so that an address becomes an offset in that."""

    def __init__(self, timeline: Timeline, backward: dict[Step, Backward]) -> None:
        self._timeline = timeline
        self._backward = backward
        self._data = bytearray()
        self._offsets = {
            region: self._append(region.first)
            for region in sorted(timeline.memory.regions, key=lambda r: r.number)
        }
        self._image = len(self._data)
        self._constants: dict[bytes, int] = {}
        self._views: dict[str, int] = {}  # By their JSON.
        self._kernels: dict[int, tuple[int, Program]] = {}

    def _append(self, data: bytes | bytearray) -> int:
        self._data += bytes(-len(self._data) % 8)
        self._data += data
        return len(self._data) - len(data)

    def _offset(self, address: int) -> int:
        region = self._timeline.memory.region_at(address)
        return self._offsets[region] + address - region.start

    def _changes(self, changes: Changes) -> list[int]:
        def triples() -> Iterator[int]:
            for address, data in changes:
                yield from (self._offset(address), len(data), self._append(data))

        return list(triples())

    def _view(self, view: View, has_gradients: bool) -> int:
        keys = ("name", "array", "dtype", "shape", "strides", "rank", "may_write")
        entry = {key: getattr(view, key) for key in keys}
        if view.constant is not None:
            if view.constant not in self._constants:
                self._constants[view.constant] = self._append(view.constant)
            entry |= {"address": self._constants[view.constant], "is_constant": True}
        elif view.span != (0, 0):
            entry["address"] = self._offset(view.address)
            if has_gradients and view.to_gradient:
                entry["gradient"] = self._offset(view.address + view.to_gradient)
                entry["retains"] = bool(getattr(view.owner, "retain_grad", False))
        return self._views.setdefault(json.dumps(entry), len(self._views))

    def _step(self, step: Step, has_gradients: bool) -> Json:
        entry = step.details | {
            "kind": step.kind,
            "name": step.name,
            "place": step.place,
            "on_tape": step.entry is not None,
            "views": [self._view(view, has_gradients) for view in step.views],
            "changes": self._changes(step.changes),
        }
        if step.program is not None:
            known = (len(self._kernels), step.program)
            entry["kernel"] = self._kernels.setdefault(id(step.program), known)[0]
            has_textures = "samplers" in step.details.get("params", ())
            entry["profile"] = SOFTWARE if has_textures else {"weights": "f32"}
        if (back := self._backward.get(step)) is not None:
            entry["backward"] = {
                "changes": self._changes(back.changes),
                "has_run": back.has_run,
                "rebound": back.rebound,
                "windows": [
                    {
                        "begin": begin,
                        "end": end,
                        "before": self._changes(before),
                        "after": self._changes(after),
                    }
                    for begin, end, before, after in back.windows
                ],
            }
        return entry

    def write(self, path: Path, details: Json) -> None:
        timeline = self._timeline
        has_gradients = timeline.has_run_backward
        steps = [self._step(step, has_gradients) for step in timeline.steps]
        leftovers = [self._view(view, True) for view in details.pop("leftovers", ())]
        recording = details | {
            "place": timeline.place,
            "end": details.get("end", len(steps)),
            "image": self._image,
            "regions": list(self._offsets.values()),
            "kernels": [_kernel_json(program) for _, program in self._kernels.values()],
            "views": [json.loads(text) for text in self._views],
            "steps": steps,
            "leftovers": leftovers,
        }
        # A script may be killed at any time, and must leave no half of a recording.
        path.unlink(missing_ok=True)
        memory = path.with_suffix(".npy")
        np.save(memory, np.frombuffer(self._data, np.uint8))
        case = {
            "op": "tape.backward",
            "params": {"recording": json.dumps(recording, separators=(",", ":"))},
            "inputs": {"memory": {"file": memory.name}},
        }
        path.with_suffix(".draft").write_text(json.dumps(case))
        path.with_suffix(".draft").replace(path)

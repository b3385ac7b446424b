"""Chooses what to keep of a script's launches and tapes, and writes it to a folder."""

from __future__ import annotations

import ctypes
import json
import math
import weakref
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adjudge.channel import Json
from adjudge.warp.recording.backward import BackwardPass
from adjudge.warp.recording.memory import Span, read
from adjudge.warp.recording.source import Program, program_of
from adjudge.warp.recording.spelling import Unspellable
from adjudge.warp.recording.timeline import Step, Timeline
from adjudge.warp.recording.views import (
    Arguments,
    Objects,
    Unrecordable,
    View,
    views_within,
)

# Passes that repeat the steps of two earlier ones are judged while the run is this small.
_PASSES_ALIKE = 2
_SMALL_RUN_PASSES = 32
_SMALL_RUN_THREADS = 100_000
# A closed tape is followed for so many steps, in case it is opened again or run backward.
_MOST_STEPS_AFTER = 20_000


@dataclass
class Launch:
    """One launch on the CPU, as it is about to run."""

    kernel: Any
    hooks: Any
    packed: Sequence[Any]  # Its bounds, its arguments, and perhaps their adjoints.
    adjoint: bool
    invoke: Callable[..., None]
    values: Sequence[Any]  # The arguments as Python gave them.
    dim: tuple[int, ...]  # Without a tiled launch's last axis.
    tiled: bool
    block: int  # The threads in a block here.
    asked_block: int  # And on a GPU, if the script says.
    place: str
    entry: int | None

    def run(self, threads: int | None = None) -> None:
        bounds, *rest = self.packed
        if threads is not None:
            bounds = type(bounds).from_buffer_copy(bounds)
            bounds.size = min(threads, bounds.size)
        self.invoke(self.kernel, self.hooks, [bounds, *rest], self.adjoint)


@dataclass
class _Kernel:
    number: int
    name: str
    program: Program | None
    problem: str = ""
    launches: int = 0
    on_tape: bool = False
    # By which arguments are one array: its number, and its launches.
    patterns: dict[tuple[int, ...], list[int]] = field(default_factory=dict)


def _pattern_of(packed: Sequence[Any]) -> tuple[int, ...]:
    addresses = [getattr(each, "data", 0) for each in packed]
    addresses = [each for each in addresses if isinstance(each, int)]
    return tuple(addresses.index(a) if a else i for i, a in enumerate(addresses))


def _overlap(a: Span, b: Span) -> bool:
    return a[0] < b[1] and b[0] < a[1]


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.objects = Objects()
        self._folder = folder
        self._kernels: dict[tuple[Any, Any], _Kernel] = {}
        self._by_text: dict[str, _Kernel] = {}
        self._timelines: weakref.WeakKeyDictionary[Any, Timeline] = (
            weakref.WeakKeyDictionary()
        )
        self._open: Timeline | None = None  # Its tape is active.
        self._closed: Timeline | None = None  # The last one, until it has run backward.
        self._passes: list[
            BackwardPass | None
        ] = []  # A function may run a tape of its own.
        self._tapes: list[
            tuple[str, list[bool]]
        ] = []  # Where each began, and if it ran backward.
        self._ran: weakref.WeakKeyDictionary[Timeline, list[bool]] = (
            weakref.WeakKeyDictionary()
        )
        self._alike: Counter[int] = Counter()
        self._judged = self._skipped = self._threads = 0
        self._left: dict[
            Span, int
        ] = {}  # A checksum of what a pass has left in a gradient.
        self._gaps: dict[str, Json] = {}

    def note_gap(self, what: str, why: str, declined: bool = False) -> None:
        if what not in self._gaps:
            self._gaps[what] = {"what": what, "why": why, "declined": declined}
            self._write_notes()

    def close(self) -> None:
        for place in dict.fromkeys(place for place, ran in self._tapes if not ran):
            self.note_gap(f"the tape at {place}", "it never ran backward", True)
        if self._skipped:
            self.note_gap(
                f"{self._skipped} of {self._skipped + self._judged} backward passes",
                "they repeat the steps of passes that are judged",
                True,
            )
        self._write_notes()

    def _write_notes(self) -> None:
        kernels = [
            {"number": k.number, "launches": k.launches, "on_tape": k.on_tape}
            for k in self._by_text.values()
        ]
        notes = {"gaps": list(self._gaps.values()), "kernels": kernels}
        (self._folder / "notes.draft").write_text(json.dumps(notes))
        (self._folder / "notes.draft").replace(self._folder / "notes.json")

    # The forward pass.

    def enter(self, tape: Any, is_empty: bool, place: str) -> None:
        if is_empty or tape not in self._timelines:
            timeline = self._timelines[tape] = Timeline(place)
            self._tapes.append((place, self._ran.setdefault(timeline, [])))
        self._open, self._closed = self._timelines[tape], None

    def exit(self) -> None:
        if self._open is not None:
            self._open.end = len(self._open.steps)
        self._open, self._closed = None, self._open

    def record_func(self, tape: Any, is_empty: bool, step: Step) -> None:
        if tape not in self._timelines or (is_empty and self._timelines[tape].end > 0):
            self._timelines[tape] = Timeline(step.place)
        timeline = self._timelines[tape]
        timeline.before(step)()
        timeline.end = len(timeline.steps)

    @property
    def is_following(self) -> bool:
        return bool(self._open or self._closed or any(self._passes))

    def step(self, step: Step, run: Callable[[], Any]) -> Any:
        """Runs whatever writes memory."""
        afters = [
            each.before(step.spans()) for each in self._passes if each is not None
        ]
        if (
            self._closed
            and len(self._closed.steps) > self._closed.end + _MOST_STEPS_AFTER
        ):
            self._closed = None
        if timeline := self._open or self._closed:
            afters.append(timeline.before(step))
        result = run()
        for after in afters:
            after()
        return result

    def launch(self, launch: Launch) -> None:
        kernel = self._kernel_of(launch)
        if launch.adjoint:
            self._adjoint(kernel, launch)
            return
        current = self._passes[-1] if self._passes else None
        # Warp's own kernel for the adjoint of a copy is judged with that copy.
        is_warps = self._passes and "_src" in launch.kernel.adj.filename
        if not (
            is_warps
            and (current is None or getattr(current.step, "kind", "") == "copy")
        ):
            self._sample(kernel, launch)
        if self.is_following:
            self.step(self._step_of(kernel, launch), launch.run)
        else:
            launch.run()

    def _kernel_of(self, launch: Launch) -> _Kernel:
        """Its hooks change when its module is built again, as for another constant."""
        key = launch.kernel, ctypes.cast(launch.hooks.forward, ctypes.c_void_p).value
        if key not in self._kernels:
            kernel = _Kernel(len(self._by_text), launch.kernel.adj.fun_name, None)
            try:
                kernel.program = program_of(launch.kernel)
            except Unspellable as kind:
                kernel.problem = f"it takes a {kind}, which a case cannot hold"
            except Exception as error:  # noqa: BLE001 The script must go on as it would.
                kernel.problem = f"its source cannot be written out: {error!r}"
            text = (
                json.dumps(kernel.program.params)
                if kernel.program
                else launch.kernel.key
            )
            self._kernels[key] = self._by_text.setdefault(text, kernel)
        return self._kernels[key]

    def _step_of(self, kernel: _Kernel, launch: Launch) -> Step:
        step = Step("launch", kernel.name, launch.place, entry=launch.entry)
        try:
            if kernel.program is None:
                raise Unrecordable(kernel.problem)
            arguments = Arguments(
                launch.kernel,
                launch.packed[1:],
                launch.values,
                kernel.program.writes,
                self.objects,
            )
        except Unrecordable as cause:
            step.kind, step.details = "native", {"problem": str(cause)}
            for parameter, value in zip(
                launch.kernel.adj.args, launch.values, strict=False
            ):
                step.views += views_within(parameter.label, value)
            return step
        step.program, step.views = kernel.program, arguments.views
        tasks = math.prod(launch.dim)
        step.details = {
            "number": kernel.number,
            "dim": launch.dim,
            "params": arguments.params,
        }
        if launch.tiled or kernel.program.has_tiles:
            step.details |= {
                "block": launch.block,
                "asked_block": launch.asked_block or launch.block,
                "tiled": launch.tiled,
            }
            tasks = tasks if launch.tiled else -(-tasks // launch.block)
        step.details["tasks"] = tasks
        return step

    def _sample(self, kernel: _Kernel, launch: Launch) -> None:
        """Keeps the first launch, and the last two whose number is a power of two.

        It is saved before it runs, since it may be the one that kills the process.
        """
        kernel.launches += 1
        kernel.on_tape |= launch.entry is not None
        pattern = _pattern_of(launch.packed[1:])
        counts = kernel.patterns.setdefault(pattern, [len(kernel.patterns), 0])
        counts[1] += 1
        number, count = counts
        if count & (count - 1) or number >= 4:
            return
        step = self._step_of(kernel, launch)
        if step.program is None:
            self.note_gap(
                f"the kernel '{kernel.name}' at {launch.place}", step.details["problem"]
            )
            return
        alone = Timeline(launch.place)
        alone.look(step.spans())
        alone.steps.append(step)
        step.details["has_gradients"] = [v.name for v in step.views if v.to_gradient]
        slot = 0 if count == 1 else 1 + count.bit_length() % 2
        alone.save(self._folder / f"kernel-{kernel.number:05}-{number}{slot}.json", {})

    # The backward pass.

    def call_backward(self) -> None:
        """Its seeding is no step of a tape."""
        self._closed = None

    def begin_backward(self, tape: Any, seeded: list[View]) -> Callable[[bool], None]:
        """Gives what to call at its end, with whether it got there."""
        timeline = self._timelines.get(tape)
        if timeline is None:
            self._passes.append(None)
            if tape.launches:
                self.note_gap("a backward pass", "its forward pass was not recorded")
            return lambda is_finished: self._passes.remove(None)
        self._ran.get(timeline, []).append(True)
        timeline.has_run_backward = True
        end = self._end_of(timeline, seeded)
        written = {
            view.gradient_span: view
            for step in timeline.steps[:end]
            for view in step.views
            if view.may_write and view.to_gradient
        }
        # Without a loss, whatever the gradients hold is the seed.
        leftovers = [
            view
            for span, view in written.items()
            if seeded
            and self._left.get(span) == zlib.crc32(read(span))
            and not any(_overlap(view.span, each.span) for each in seeded)
        ]
        suspended, self._open = self._open, None
        backward = BackwardPass(timeline) if self._is_due(timeline, end) else None
        self._passes.append(backward)
        number = self._judged + self._skipped

        def finish(is_finished: bool) -> None:
            self._passes.pop()
            self._open = suspended
            self._left = {span: zlib.crc32(read(span)) for span in written}
            if backward is None:
                return
            backward.finish()
            if is_finished and backward.is_whole:
                path = self._folder / f"tape-{number:07}.json"
                timeline.save(
                    path, backward.done, end=end, number=number, leftovers=leftovers
                )
            else:
                why = (
                    "some entries were put on it by hand, or before the recording began"
                )
                self.note_gap(
                    f"the tape at {timeline.place}",
                    why if is_finished else "its backward pass raised an error",
                )
            changes = [
                change for back in backward.done.values() for change in back.changes
            ]
            timeline.steps.append(Step("host", "a backward pass", changes=changes))

        return finish

    def enter_entry(self, entry: int) -> None:
        if backward := self._passes[-1]:
            backward.enter(entry)

    def leave_entry(self) -> None:
        if backward := self._passes[-1]:
            backward.leave()

    def _end_of(self, timeline: Timeline, seeded: list[View]) -> int:
        """What follows a tape is part of it only if the loss is not there before."""
        if timeline is self._open:
            return len(timeline.steps)
        writers = [
            number
            for number, step in enumerate(timeline.steps)
            if step.kind != "fill" and any(step.may_write(view.span) for view in seeded)
        ]
        return (
            writers[-1] + 1 if writers and writers[0] >= timeline.end else timeline.end
        )

    def _is_due(self, timeline: Timeline, end: int) -> bool:
        steps = [step for step in timeline.steps[:end] if step.kind != "host"]
        arrays: dict[int, int] = {}
        shape = hash(
            tuple(
                (step.name, step.place, step.entry)
                + tuple(
                    (arrays.setdefault(view.address, len(arrays)), not view.to_gradient)
                    for view in step.views
                )
                for step in steps
            )
        )
        self._alike[shape] += 1
        self._threads += sum(step.details.get("tasks", 0) for step in steps)
        is_small = (
            self._judged < _SMALL_RUN_PASSES and self._threads < _SMALL_RUN_THREADS
        )
        is_due = is_small or self._alike[shape] <= _PASSES_ALIKE
        self._judged += is_due
        self._skipped += not is_due
        return is_due

    def _adjoint(self, kernel: _Kernel, launch: Launch) -> None:
        if not any(self._passes):
            launch.run()
            return
        step = self._step_of(kernel, launch)
        backward = self._passes[-1]
        if backward and backward.step and backward.step.kind in ("launch", "native"):
            lanes = launch.block if "block" in step.details else 1
            backward.probe(step.views, lambda tasks: launch.run(tasks * lanes))
        afters = [each.before(step.gradient_spans()) for each in self._passes if each]
        launch.run()
        for after in afters:
            after()

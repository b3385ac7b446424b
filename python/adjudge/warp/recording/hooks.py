"""Stands between a script and Warp, and tells the recorder of all that writes memory.

While a graph is captured nothing runs, so each event is kept instead. A launch of that graph then
runs the events, which make the same native calls in the same order.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import warp
from warp._src import context, utils

from adjudge.warp.recording import host_steps
from adjudge.warp.recording.places import host_line
from adjudge.warp.recording.recorder import Launch, Recorder
from adjudge.warp.recording.timeline import Step
from adjudge.warp.recording.views import OBJECT_KINDS, views_within

wp: Any = warp
_context: Any = context

Event = Callable[[], Any]
Function = Callable[..., Any]


@dataclass
class _Graph:
    place: str
    events: list[Event] = field(default_factory=list)
    operations: int = (
        0  # As many as Warp has counted, unless it has captured something else.
    )
    is_whole: bool = True


class _Followed(list[Any]):
    """A tape's entries. Warp's own loop over them tells where each one begins and ends."""

    follow: Callable[[], Iterator[Any]]

    def __reversed__(self) -> Iterator[Any]:
        return self.follow()


class Hooks:
    """They are in place within a `with` block."""

    def __init__(self, recorder: Recorder, script: str) -> None:
        self._recorder = recorder
        self._script = script
        self._thread: int | None = None
        self._undo = contextlib.ExitStack()
        self._call: dict[
            str, Any
        ] = {}  # What Python knows of the launch that is being made.
        self._tiled_block = 0
        self._within = False  # A copy or the like, whose own calls are no steps.
        self._graph: _Graph | None = None
        self._graphs: weakref.WeakKeyDictionary[Any, _Graph] = (
            weakref.WeakKeyDictionary()
        )
        self._invoke = _context.invoke
        self._invoke_blocks: Any = getattr(_context, "invoke_cpu_blocks", None)

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        functions: dict[str, Function] = {
            "launch": self._launch,
            "launch_tiled": self._launch_tiled,
            "invoke": self._run,
            "invoke_cpu_blocks": self._run,
            "_build_cpu_args_structs": self._capture_launch,
            "copy": functools.partial(self._write, host_steps.copy),
            "capture_begin": self._begin_capture,
            "capture_end": self._end_capture,
            "capture_launch": self._launch_graph,
        }
        hooks = {getattr(context, n, None): hook for n, hook in functions.items()}
        for name in host_steps.NATIVE:
            describe = functools.partial(host_steps.native, name)
            hooks[getattr(utils, name, None)] = functools.partial(self._write, describe)
        self._replace_everywhere(
            {id(f): self._wrapped(f, h) for f, h in hooks.items() if f}
        )

        methods: tuple[tuple[Any, str, Function], ...] = (
            (wp.Launch, "launch", self._launch_command),
            (wp.array, "zero_", functools.partial(self._write, host_steps.fill)),
            (wp.array, "fill_", functools.partial(self._write, host_steps.fill)),
            (wp.Tape, "__enter__", self._enter),
            (wp.Tape, "__exit__", self._exit),
            (wp.Tape, "record_func", self._record_func),
            (wp.Tape, "backward", self._backward),
            (wp.HashGrid, "build", self._build_grid),
            (wp.Mesh, "refit", self._rebuild),
            (wp.Bvh, "refit", self._rebuild),
            (wp.Bvh, "rebuild", self._rebuild),
            *((getattr(wp, kind), "__init__", self._create) for kind in OBJECT_KINDS),
        )
        for owner, name, hook in methods:
            self._set(owner, name, self._wrapped(getattr(owner, name), hook))
        kinds = tuple(getattr(wp, kind) for kind in OBJECT_KINDS)
        self._recorder.objects.alive.update(
            each for each in gc.get_objects() if issubclass(type(each), kinds)
        )

    def __exit__(self, *error: object) -> None:
        self._thread = None
        self._undo.close()

    def _set(self, owner: Any, name: str, value: Any) -> None:
        self._undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def _replace_everywhere(self, wrappers: dict[int, Function]) -> None:
        """`from warp import launch` has made another name for it."""
        for module in list(sys.modules.values()):
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if id(value) in wrappers:
                    self._set(module, name, wrappers[id(value)])

    def _wrapped(self, original: Function, hook: Function) -> Function:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if self._thread == threading.get_ident():
                return hook(original, *args, **kwargs)
            if self._thread is not None and hook == self._launch:
                self._recorder.note_gap(
                    "launches from other threads", "they are not recorded"
                )
            return original(*args, **kwargs)

        vars(wrapper)["is_recorded"] = True
        return wrapper

    def _emit(self, event: Event) -> None:
        self._graph.events.append(event) if self._graph is not None else event()

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        """Around what adds operations to a graph, and has events for them."""
        graph, capture = self._graph, getattr(_context.runtime, "_apic_capture", None)
        if graph is None or capture is None:
            yield
            return
        graph.is_whole &= capture.operation_count == graph.operations
        yield
        graph.operations = capture.operation_count

    # Launches.

    def _launch(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        given = _signature(original).bind(*args, **kwargs).arguments
        tiled_block, self._tiled_block = self._tiled_block, 0
        stream = given.get("stream")
        device = stream.device if stream else wp.get_device(given.get("device"))
        block = 1
        if self._invoke_blocks is not None:
            block = _context._resolve_launch_block_dim(device, given.get("block_dim"))
        dim = given["dim"]
        extents = tuple(map(int, dim if hasattr(dim, "__len__") else [dim]))
        tape: Any = _context.runtime.tape if given.get("record_tape", True) else None
        is_taped = tape is not None and not given.get("adjoint")
        return self._launching(
            device,
            functools.partial(original, *args, **kwargs),
            values=[*given.get("inputs", ()), *given.get("outputs", ())],
            dim=extents[:-1] if tiled_block else extents,
            tiled=bool(tiled_block),
            block=int(block),
            asked_block=tiled_block or max(int(given.get("block_dim") or 0), 0),
            entry=len(tape.launches) if is_taped else None,
        )

    def _launch_tiled(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._tiled_block = max(int(kwargs.get("block_dim") or 0), 0) or 256
        try:
            return original(*args, **kwargs)
        finally:
            self._tiled_block = 0

    def _launch_command(
        self, original: Function, command: Any, *args: Any, **kwargs: Any
    ) -> Any:
        bounds = command.bounds
        dim = tuple(bounds.shape)[: getattr(bounds, "ndim", None)]
        rest = getattr(bounds, "coord_mult", 1)
        return self._launching(
            command.device,
            functools.partial(original, command, *args, **kwargs),
            values=list(getattr(command, "fwd_args", None) or ()),
            dim=(*dim, rest) if rest > 1 else dim,
            tiled=False,
            block=command.block_dim if self._invoke_blocks else 1,
            asked_block=0,
            entry=None,
        )

    def _launching(self, device: Any, launch: Event, **call: Any) -> Any:
        place = host_line(self._script)
        if not device.is_cpu:
            why = "only launches on the CPU are recorded; put its arrays there"
            self._recorder.note_gap(f"the launch at {place}", why)
        outer, self._call = self._call, call | {"place": place}
        try:
            with self._counted():
                return launch()
        finally:
            self._call = outer

    def _run(
        self, invoke: Function, kernel: Any, hooks: Any, packed: Any, adjoint: bool
    ) -> None:
        if self._within or not self._call:
            invoke(kernel, hooks, packed, adjoint)
        elif packed[0].size > 0:
            self._recorder.launch(
                Launch(kernel, hooks, packed, adjoint, invoke, **self._call)
            )

    def _capture_launch(
        self, original: Function, kernel: Any, hooks: Any, packed: Any, adjoint: bool
    ) -> Any:
        if self._graph is not None and self._call and not self._within:
            copies = [type(each).from_buffer_copy(each) for each in packed]
            invoke = self._invoke_blocks if self._call["block"] > 1 else self._invoke
            launch = Launch(kernel, hooks, copies, adjoint, invoke, **self._call)
            self._emit(lambda: self._recorder.launch(launch))
        return original(kernel, hooks, packed, adjoint)

    # What else writes memory.

    def _unseen(self, run: Event) -> Any:
        outer, self._within = self._within, True
        try:
            return run()
        finally:
            self._within = outer

    def _write(
        self,
        describe: Callable[..., Step],
        original: Function,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        run = functools.partial(
            self._unseen, functools.partial(original, *args, **kwargs)
        )
        if self._within or (self._graph is None and not self._recorder.is_following):
            return run()
        given = _signature(original).bind(*args, **kwargs).arguments
        place, tape = host_line(self._script), _context.runtime.tape
        entries = len(tape.launches) if tape else 0

        def step_of(entry: int | None) -> Step:
            step = describe(given)
            step.place, step.entry = place, entry
            return step

        def entry() -> int | None:
            return entries if tape and len(tape.launches) > entries else None

        if self._graph is None:
            step = step_of(None)
            result = self._recorder.step(step, run)
            step.entry = entry()
            return result
        with self._counted():
            result = run()
        own = entry()
        self._emit(lambda: self._recorder.step(step_of(own), run))
        return result

    def _rebuild(self, original: Function, *args: Any, **kwargs: Any) -> None:
        run = functools.partial(
            self._unseen, functools.partial(original, *args, **kwargs)
        )
        if self._graph is not None:
            with self._counted():
                run()
        self._emit(run)

    def _build_grid(self, original: Function, *args: Any, **kwargs: Any) -> None:
        self._rebuild(original, *args, **kwargs)
        given = _signature(original).bind(*args, **kwargs).arguments
        grid = given["self"], given["points"], given["radius"], given.get("groups")
        self._emit(
            lambda: self._unseen(lambda: self._recorder.objects.note_build(*grid))
        )

    def _create(self, original: Function, it: Any, *args: Any, **kwargs: Any) -> None:
        original(it, *args, **kwargs)
        self._recorder.objects.alive.add(it)

    # Tapes.

    def _enter(self, original: Function, tape: Any) -> Any:
        result = original(tape)
        state = not tape.launches, host_line(self._script)
        self._emit(lambda: self._recorder.enter(tape, *state))
        return result

    def _exit(self, original: Function, tape: Any, *error: Any) -> Any:
        self._emit(self._recorder.exit)
        return original(tape, *error)

    def _record_func(
        self, original: Function, tape: Any, backward: Any, arrays: Any
    ) -> None:
        entry = len(tape.launches)
        original(tape, backward, arrays)
        if not self._within:
            place, arrays = host_line(self._script), list(arrays)
            self._emit(
                lambda: self._recorder.record_func(
                    tape, entry == 0, host_steps.func(backward, arrays, place, entry)
                )
            )

    def _backward(
        self, original: Function, tape: Any, loss: Any = None, grads: Any = None
    ) -> Any:
        recorder, entries = self._recorder, tape.launches
        seeded = [
            view for each in (loss, *(grads or ())) for view in views_within("", each)
        ]
        ends: list[Callable[[bool], None]] = []
        has_begun = is_finished = False

        def follow() -> Iterator[Any]:
            nonlocal has_begun, is_finished
            has_begun = True
            self._emit(lambda: ends.append(recorder.begin_backward(tape, seeded)))
            for index in reversed(range(len(entries))):
                if not _is_empty(entries[index]):
                    self._emit(functools.partial(recorder.enter_entry, index))
                yield entries[index]
                self._emit(recorder.leave_entry)
            is_finished = True

        tape.launches = followed = _Followed(entries)
        followed.follow = follow
        self._emit(recorder.call_backward)
        try:
            return original(tape, loss, grads)
        finally:
            entries[:] = followed
            tape.launches = entries
            if has_begun:
                self._emit(lambda: ends.pop()(is_finished))

    # Graphs.

    def _begin_capture(self, original: Function, *args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        if getattr(_context.runtime, "_apic_capture", None) is not None:
            self._graph = _Graph(host_line(self._script))

    def _end_capture(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        with self._counted():
            graph = self._graph
        self._graph = None
        result = original(*args, **kwargs)
        if graph is not None:
            self._graphs[result] = graph
        return result

    def _launch_graph(
        self, original: Function, graph: Any, *args: Any, **kwargs: Any
    ) -> None:
        known = self._graphs.get(graph)
        if known is None or not known.is_whole or self._graph is not None:
            self._recorder.note_gap(
                f"the graph at {known.place if known else host_line(self._script)}",
                "it holds more than launches, copies and fills, or was captured before the "
                "recording began, so its launches were not seen; run them without a graph",
            )
            original(graph, *args, **kwargs)
            return
        tape, _context.runtime.tape = _context.runtime.tape, None
        try:
            for event in known.events:
                event()
        finally:
            _context.runtime.tape = tape


_signature = functools.cache(inspect.signature)


def _is_empty(entry: Any) -> bool:
    """A launch of no threads is on the tape, but never ran."""
    return not callable(entry) and 0 in (
        entry[1] if hasattr(entry[1], "__len__") else [entry[1]]
    )

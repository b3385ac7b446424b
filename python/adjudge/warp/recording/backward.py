"""Follows one backward pass, entry by entry."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from adjudge.warp.recording.memory import Changes, Span, read
from adjudge.warp.recording.timeline import Backward, Step, Timeline
from adjudge.warp.recording.views import View

# A larger launch is judged on three windows. Where there are tiles, these count blocks.
_MOST_TASKS = {False: 4096, True: 128}
_WINDOW = {False: 256, True: 8}


def _busy_part(step: Step) -> float:
    """How far along its outputs the seeds that are not zero lie, from 0 to 1."""
    for view in step.views:
        if view.may_write and view.to_gradient:
            seeds = np.frombuffer(read(view.gradient_span), np.uint8)
            if len(seeds) > 64 and len(busy := np.flatnonzero(seeds)):
                return float(busy[len(busy) // 2] / len(seeds))
    return 0.5


class BackwardPass:
    """It begins once the seeds are in place."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.done: dict[Step, Backward] = {}
        self.step: Step | None = None  # Whose entry is running.
        self._last_func: Backward | None = None
        self._by_entry = {s.entry: s for s in timeline.steps if s.entry is not None}
        self.is_whole = True  # Every entry is one of the steps.
        spans = [span for step in self._by_entry.values() for span in step.spans()]
        timeline.look(
            spans + [s for step in timeline.steps for s in step.gradient_spans()]
        )

    def enter(self, entry: int) -> None:
        self.step = self._by_entry.get(entry)
        self.is_whole &= self.step is not None
        if self.step is not None:
            self.done[self.step] = Backward()
            if self.step.kind == "func":
                self._last_func = self.done[self.step]

    def leave(self) -> None:
        if self.step is not None:
            self.done[self.step].changes += self._sync(self.step.gradient_spans())
        self.step = None

    def finish(self) -> None:
        self._look([s for step in self.timeline.steps for s in step.gradient_spans()])

    def before(self, spans: list[Span]) -> Callable[[], None]:
        """Of whatever an entry does. Gives what to call after it."""
        self._look(spans)
        step = self.step

        def after() -> None:
            if step is not None:
                self.done[step].changes += self._sync(spans)

        return after

    def probe(self, views: list[View], run_first: Callable[[int], None]) -> None:
        """Before an entry's own adjoint, which `run_first` runs for so many of its tasks."""
        step = self.step
        assert step is not None
        back = self.done[step]
        back.has_run = True
        back.rebound = [
            now.name
            for now, then in zip(views, step.views, strict=False)
            if now != then
        ]
        spans = [*step.gradient_spans(), *step.spans()]
        self._look(spans)
        tasks, has_tiles = step.details.get("tasks", 0), "block" in step.details
        if tasks <= _MOST_TASKS[has_tiles] or back.rebound:
            return

        def state_after(count: int) -> Changes:
            """Threads run in order on the CPU, so this is a state that the launch goes through."""
            run_first(count)
            changes = self.timeline.memory.peek(spans)
            self.timeline.memory.undo(changes)
            return changes

        width = _WINDOW[has_tiles]
        last = (tasks - 1) // width
        for window in sorted({0, int(_busy_part(step) * last), last}):
            begin, end = window * width, min((window + 1) * width, tasks)
            before = state_after(begin) if begin else []
            back.windows.append((begin, end, before, state_after(end)))

    def _sync(self, spans: list[Span]) -> Changes:
        return self.timeline.memory.sync(spans)

    def _look(self, spans: list[Span]) -> None:
        """Only a function can have changed memory unseen, by writing through NumPy."""
        changes = self._sync(spans)
        if self._last_func is not None:
            self._last_func.changes += changes
        elif self.step is not None:
            self.done[self.step].changes += changes

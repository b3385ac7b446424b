"""Runs Triton and CUDA kernels on CPU tensors. docs/triton.md is the manual."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from adjudge.channel import CannotJudge, Json, Refusal
from adjudge.server import Server, server

ARCHITECTURES = ("sm_80", "sm_90")


class KernelFault(RuntimeError):
    """What the checkers found in a launch outside any session."""

    def __init__(self, findings: Sequence[str]) -> None:
        super().__init__("\n".join(findings))
        self.findings = list(findings)


@dataclass
class Session:
    """How kernels are to run, and what came of those that did."""

    arch: str = "sm_80"
    device: str = "emulator"
    schedule: int = 0
    fuse: bool = False
    configuration: int = 0

    findings: list[str] = field(default_factory=list)
    #: The configurations that were passed over, and why.
    notes: list[str] = field(default_factory=list)
    #: The most that any autotuner had.
    configurations: int = 1
    #: Those that were taken, as "kernel(BLOCK=64, num_warps=4, ...)".
    configuration_names: list[str] = field(default_factory=list)
    flushing_atomics: bool = False
    launches: int = 0
    sources: set[Source] = field(default_factory=set, repr=False)

    #: Each autotuner's choices by key, in place of its own.
    tuned: dict[Any, dict[Any, Any]] = field(default_factory=dict, repr=False)
    undo: ExitStack = field(default_factory=ExitStack, repr=False)
    _has_faulted: bool = False

    def record(self, findings: Sequence[str], is_fault: bool) -> None:
        # What follows a fault is its consequence, and a GPU would not have run it.
        if not self._has_faulted:
            self.findings += [each for each in findings if each not in self.findings]
        self._has_faulted |= is_fault


_sessions: list[Session] = []
#: What adapts to each session as it opens. Triton adds itself once it is imported.
adapters: list[Callable[[Session], None]] = []


def current() -> Session | None:
    return _sessions[-1] if _sessions else None


@contextmanager
def session(
    arch: str = "sm_80",
    device: str = "emulator",
    schedule: int = 0,
    fuse: bool = False,
    configuration: int = 0,
) -> Iterator[Session]:
    """Findings are collected, not raised. A session holds for every thread of the process."""
    if arch not in ARCHITECTURES:
        raise ValueError(f"arch is {arch!r}; the emulator models sm_80 and sm_90")
    if device not in ("emulator", "gpu"):
        raise ValueError(f"device is {device!r}; expected 'emulator' or 'gpu'")
    if schedule < 0 or configuration < 0:
        raise ValueError("schedule and configuration count from 0")
    from adjudge import cuda_on_cpu, poisoning

    opened = Session(arch, device, schedule, fuse, configuration)
    with opened.undo as undo:
        _sessions.append(opened)
        undo.callback(_sessions.pop)
        if device == "emulator":
            undo.enter_context(cuda_on_cpu.pretend(arch))
        else:
            undo.enter_context(poisoning.Poisoning())
        for adapt in adapters:
            adapt(opened)
        yield opened


@dataclass(frozen=True)
class Limits:
    architecture: int
    max_shared_bytes: int
    processors: int


@cache
def limits(arch: str) -> Limits:
    return Limits(**server().call("limits", device=arch)[0])


@dataclass(frozen=True)
class Source:
    """CUDA, or PTX if the name ends in .ptx."""

    name: str
    text: bytes
    options: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()

    def call(self, what: str, device: str, **fields: Any) -> Json:
        return server().call(
            what,
            self.text,
            device=device,
            name=self.name,
            options=self.options,
            include_dirs=self.include_dirs,
            **fields,
        )[0]


@dataclass(frozen=True)
class Pointer:
    """An argument that is a tensor, and what findings call it."""

    tensor: Any
    name: str
    #: The whole argument, where the address is only a member of it, and that member's offset.
    within: bytes = bytes(8)
    at: int = 0


class Kernel:
    """One entry of a source. A `device` is an architecture of the emulator, or "gpu"."""

    swaps_whole_words = False

    def __init__(self, source: Source, name: str) -> None:
        self.source = source
        self.name = name
        self._loaded: WeakKeyDictionary[Server, dict[str, Json]] = WeakKeyDictionary()

    def on(self, device: str) -> Json:
        """Its module, entry, signature and parameters. The first call compiles and loads it."""
        loaded = self._loaded.setdefault(server(), {})
        if device not in loaded:
            try:
                loaded[device] = self.source.call("kernel", device, entry=self.name)
            except Refusal as refusal:
                if refusal.kind == "cannot_judge":
                    raise CannotJudge(str(refusal)) from None
                raise
        return loaded[device]

    def reword(self, finding: str) -> str:
        return finding

    def launch(
        self,
        device: str,
        grid: Sequence[int],
        block: Sequence[int],
        shared_bytes: int,
        arguments: Sequence[bytes | Pointer],
    ) -> None:
        import torch

        from adjudge.lending import Loans

        if 0 in grid:
            return
        loaded = self.on(device)
        now = current() or Session()
        now.launches += 1
        now.sources.add(self.source)
        now.flushing_atomics |= loaded["flushing_atomics"]

        def run(loans: Loans) -> tuple[Json, bytearray]:
            fields, payload = loans.request()
            return server().call(
                "launch_on",
                payload,
                device=device,
                module=loaded["module"],
                entry=loaded["entry"],
                grid=grid,
                block=block,
                shared_bytes=shared_bytes,
                schedule=now.schedule,
                fuse=now.fuse,
                blocks=[],
                **fields,
            )

        with torch._C.DisableTorchFunction():
            loans = Loans(arguments, self.swaps_whole_words)
            answer, changed = run(loans)
            if answer["fault"] == "out-of-bounds" and loans.follow_addresses():
                answer, changed = run(loans)
            loans.take_back(answer, changed)
        if answer["printed"]:
            sys.stdout.write(answer["printed"])
        now.record(list(map(self.reword, answer["findings"])), bool(answer["fault"]))
        if now.findings and now is not current():
            raise KernelFault(now.findings)

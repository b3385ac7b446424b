"""Joins the adapters to a back end."""

from __future__ import annotations

import functools
import importlib
import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from adjudge.case import Case, Result
from adjudge.channel import CannotJudge, Channel, Declined, Json, Refusal
from adjudge.warp import families, script
from adjudge.warp.cuda import Compiler, CudaBackend, NotCompiled
from adjudge.warp.execution import CANNOT_COMPILE, Backend, Execution
from adjudge.warp.library import Library
from adjudge.warp.native import Loader, NativeBackend
from adjudge.warp.plan import Plan
from adjudge.worker import Implementation, Opener

# One that has to ask Warp about a case takes the library too.
Adapters = dict[str, Callable[..., Plan]]

_MOST_HEADING_LINES = 4
_MISSING_BUILTIN = re.compile(r"Could(n't| not) find function .*")


def _find_adapters() -> Adapters:
    """By op. An entry of OPS that ends in a full stop stands for a whole family."""
    adapters: Adapters = {}
    for found in pkgutil.iter_modules(families.__path__):
        if not found.name.endswith("_test"):
            family = importlib.import_module(f"{families.__name__}.{found.name}")
            adapters.update({op: family.plan for op in getattr(family, "OPS", ())})
    return adapters


class _Warp:
    def __init__(self, library: Library, adapters: Adapters, channel: Channel) -> None:
        self._library = library
        self._channel = channel
        self.ops: Adapters = {}
        for op in channel.call("ops")[0]["ops"]:
            if adapter := adapters.get(op) or adapters.get(op.split(".")[0] + "."):
                if "library" in inspect.signature(adapter).parameters:
                    adapter = functools.partial(adapter, library=library)
                self.ops[op] = adapter

    def describe(self) -> Json:
        return {
            "name": "warp",
            "version": self._library.version,
            "device": "cpu",
            "device_detail": f"the CPU, Warp {self._library.version}",
            "compiler": f"Warp {self._library.version}",
            "code": self._library.code,
            "capabilities": {"buffers": True, "launch": False},
        }

    def _execute(self, case: Case, backend: Backend) -> Result:
        plan = self.ops[case.op](case)
        if reason := plan.not_on_cuda if backend.is_cuda else plan.not_on_cpu:
            raise Declined(reason)
        if plan.launches and plan.launches[0].origin is not None:
            return self._execute_users(case, plan, backend)
        try:
            return Execution(self._library, backend).run(case, plan)
        except Refusal as refusal:
            if not str(refusal).startswith(CANNOT_COMPILE):
                raise
        return self._execute_apart(case, plan, backend)

    def _execute_users(self, case: Case, plan: Plan, backend: Backend) -> Result:
        """A kernel that Warp refuses is bad input, and one that the adapter does is not judged."""
        [launch] = plan.launches
        assert launch.origin is not None
        try:
            with self._library.settings_of(launch.source):
                return Execution(self._library, backend).run(case, plan)
        except Refusal as refusal:
            message = launch.origin.in_message(str(refusal))
            if isinstance(refusal, NotCompiled) or refusal.kind == "unsupported":
                other = "; --impl warp may run it" if isinstance(self, _Cuda) else ""
                raise CannotJudge(message + other) from None
            if message.startswith(CANNOT_COMPILE) and "arguments" in case.params:
                raise CannotJudge(
                    f"{message}; --bind gives it other arguments"
                ) from None
            kind = "input" if message.startswith(CANNOT_COMPILE) else refusal.kind
            raise Refusal(kind, message) from None

    def _execute_apart(self, case: Case, plan: Plan, backend: Backend) -> Result:
        """Kernels share a module to save compiles, but one that fails must not fail the rest."""
        for launch in plan.launches:
            launch.source = script.only_what_is_used(launch.source, launch.kernel)
        try:
            return Execution(self._library, backend).run(case, plan)
        except Refusal as refusal:
            if missing := _MISSING_BUILTIN.search(str(refusal)):
                raise Declined(
                    f"Warp {self._library.version} lacks this builtin: {missing[0]}"
                ) from None
            raise


class _Native(_Warp):
    def __init__(
        self, library: Library, adapters: Adapters, channel: Channel, target: str
    ):
        super().__init__(library, adapters, channel)
        on_gpu = target != "cpu" and library.wp.is_cuda_available()
        if target == "gpu" and not on_gpu:
            raise Refusal(
                "cannot_run",
                f"--device asks for a GPU, but the Warp in {library.folder} finds none, or was "
                "built without CUDA; --impl warp-cuda needs no CUDA build of Warp",
            )
        self._device = "cuda:0" if on_gpu else "cpu"
        self._loader = Loader()
        if on_gpu:
            # Its context is no part of a case.
            library.wp.synchronize_device(self._device)

    def describe(self) -> Json:
        if self._device == "cpu":
            return super().describe()
        model = self._library.wp.get_device(self._device).name
        detail = f"{model}, Warp {self._library.version}"
        return super().describe() | {"device": "gpu", "device_detail": detail}

    def run(self, case: Case) -> Result:
        if case.op == "program.run" and case.launch.get("windows"):
            raise CannotJudge(
                "Warp's runtime cannot run only a part of a launch; --impl warp-cuda can"
            )
        return self._execute(
            case, NativeBackend(self._library.wp, self._loader, self._device)
        )


class _Cuda(_Warp):
    def __init__(self, library: Library, adapters: Adapters, channel: Channel) -> None:
        super().__init__(library, adapters, channel)
        self._compiler = Compiler(library, channel)

    def describe(self) -> Json:
        device = self._compiler.device
        return super().describe() | {
            "name": "warp-cuda",
            "device": device["kind"],
            "device_detail": device["detail"],
            "architecture": f"sm_{device['architecture']}",
            "compiler": f"Warp {self._library.version}, {device['compiler']}",
            "assumptions": device["assumptions"],
            "capabilities": {"buffers": True, "launch": True},
        }

    def run(self, case: Case) -> Result:
        backend = CudaBackend(self._library, self._channel, self._compiler, case.launch)
        return self._execute(case, backend)


class _Scribe(_Warp):
    """Runs nothing, but hands adjudge a script for each case."""

    def run(self, case: Case) -> Result:
        failure, _ = self._channel.call("failure")
        exact = {
            n: np.array(list(map(float, v))) for n, v in failure["expected"].items()
        }
        lines = failure["heading"].splitlines()[:_MOST_HEADING_LINES]
        if "data race" in failure["heading"]:
            lines.append(
                "A race may not show in the numbers; compute-sanitizer can look for it."
            )
        heading = f"Warp {self._library.version}: " + "\n".join(lines)
        plan = self.ops[case.op](case)
        text = script.write(self._library, case, plan, heading, exact, failure["cuda"])
        self._channel.call("script", text.encode())
        return Result()


def prepare(target: str, cache: Path) -> Opener:
    """Does the slow part once. `target` is auto, cpu, gpu, cuda or script."""
    may_use_gpu = target in ("auto", "gpu")
    if not may_use_gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    adapters = _find_adapters()
    library: Library | Refusal
    try:
        library = Library(cache)
        # A CUDA context does not survive a fork.
        if not may_use_gpu:
            library.wp.init()
    except Refusal as refusal:
        library = refusal

    def open_warp(channel: Channel) -> Implementation:
        if isinstance(library, Refusal):
            raise library
        if target == "cuda":
            return _Cuda(library, adapters, channel)
        if target == "script":
            return _Scribe(library, adapters, channel)
        return _Native(library, adapters, channel, target)

    return open_warp

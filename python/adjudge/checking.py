"""One check: what it asks of the adjudge program, and its answers to that program's calls."""

from __future__ import annotations

import contextlib
import functools
import numbers
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from adjudge import buffers, launching, settings, tracebacks
from adjudge.channel import Json, Refusal
from adjudge.conformance import FilePath, Names, Precision
from adjudge.dtypes import TORCH_TYPES, name_of
from adjudge.function import Callee, Function
from adjudge.inputs import Size, choose_sizes
from adjudge.running import Fault, Retrace, Trial
from adjudge.server import Handler, Message, server
from adjudge.settings import Settings, Variant

# A real tensor keeps its place within so many bytes, which is what kernels specialise on.
_ALIGNMENT = 128
_NARROW_IN_SOURCE = {
    "f32": rb"\.f32|\bfloat\b",
    "f16": rb"\.f16|\b(__)?half",
    "bf16": rb"\.bf16|bfloat16",
    "f8e4m3": rb"\.e4m3|fp8_e4m3",
    "f8e5m2": rb"\.e5m2|fp8_e5m2",
}
# A session of launches holds for the whole process, so checks take turns.
_turn = threading.RLock()


def _own_name(kernel: Any) -> str:
    if isinstance(kernel, functools.partial):
        return _own_name(kernel.func)
    name = getattr(kernel, "__name__", type(kernel).__name__)
    if name == "apply" and isinstance(owner := getattr(kernel, "__self__", None), type):
        return owner.__name__
    return "kernel" if name == "<lambda>" else str(name)


def _declarations(precision: Precision) -> list[Any]:
    """As JSON, with adjudge's names for types."""

    def field(value: object) -> object:
        dtype = getattr(torch, value, None) if isinstance(value, str) else value
        if isinstance(dtype, torch.dtype):
            return name_of(dtype)
        if value is not None and not isinstance(value, (str, int, float)):
            raise TypeError(f"precision cannot have the value {value!r}")
        return value

    if precision is None:
        return []
    if isinstance(precision, str):
        return [precision]
    if isinstance(precision, Mapping):
        return [{str(key): field(value) for key, value in precision.items()}]
    if isinstance(precision, (list, tuple)):
        return [each for item in precision for each in _declarations(item)]
    raise TypeError(
        'precision must be a word such as "tf32", a dict such as {"intermediates": '
        f"torch.bfloat16}}, or a list of those, not {precision!r}"
    )


def _path(keyword: str, path: object) -> Path:
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{keyword} must be a path, not {path!r}")
    if not os.fspath(path):
        raise ValueError(f"{keyword} is an empty path")
    # The program keeps the folder that it started in.
    return Path(path).absolute()


def _architecture_of_gpu() -> str:
    major, minor = torch.cuda.get_device_capability()
    return f"sm_{major}{minor}"


class _NarrowTypes(TorchDispatchMode):
    """Notes which float types below f64 PyTorch's ops take or give."""

    def __init__(self, seen: set[str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._seen = seen

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        for tensor in (*args, result):
            self._seen.update(
                name
                for name in _NARROW_IN_SOURCE
                if getattr(tensor, "dtype", None) is TORCH_TYPES[name]
            )
        return result


@contextlib.contextmanager
def _leaving_no_trace() -> Iterator[None]:
    dtype = torch.get_default_dtype()
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []  # type: ignore[no-untyped-call]
    with torch.random.fork_rng(gpus), torch.inference_mode(False), torch.enable_grad():
        try:
            yield
        finally:
            torch.set_default_dtype(dtype)


class Check:
    """Takes the arguments of `adjudge.check`, and raises TypeError or ValueError for bad ones."""

    def __init__(
        self,
        kernel: Callee,
        reference: Callee,
        inputs: Sequence[Any],
        *,
        sizes: Mapping[str, Size] | None = None,
        precision: Precision = None,
        arch: str | None = None,
        tier: str | None = None,
        seed: int | None = None,
        out: FilePath | None = None,
        backward: Callee | None = None,
        contiguous: Names = False,
        overwrites: Names = False,
        name: str | None = None,
        cases: Sequence[FilePath] | FilePath | None = None,
        waivers: FilePath | None = None,
        device: str | None = None,
    ) -> None:
        self.function = Function(
            kernel, reference, inputs, backward, contiguous, overwrites
        )
        if name is not None and not isinstance(name, str):
            raise TypeError(f"name must be a string, not {name!r}")
        if arch is not None and arch not in launching.ARCHITECTURES:
            raise ValueError(
                f"arch is {arch!r}; expected one of: {', '.join(launching.ARCHITECTURES)}"
            )
        defaults = (
            settings.harness.settings(name, _own_name(kernel))
            if settings.harness is not None
            else Settings(name or _own_name(kernel))
        )
        self.name = settings.plain_name(defaults.name)
        self.out = _path("out", defaults.out if out is None else out)
        if out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
        elif not self.out.exists() and not os.access(".", os.W_OK):
            self.out = Path(tempfile.mkdtemp(prefix="adjudge-"))
        arch = defaults.arch if arch is None else arch
        self.arch = arch or "sm_80"
        self.mutants = defaults.mutants
        self._device = defaults.device if device is None else device
        self._has_gpu = torch.cuda.is_available()
        if self._device not in (None, "emulator", "gpu"):
            raise ValueError(
                f'device is {self._device!r}; expected "emulator" or "gpu"'
            )
        if self._device == "gpu" and not self._has_gpu:
            raise RuntimeError('device is "gpu", but PyTorch has none')
        if self._device == "gpu" and arch not in (None, _architecture_of_gpu()):
            raise ValueError(
                f"arch is {arch!r}, but the GPU is {_architecture_of_gpu()}; "
                'leave arch out, or give device="emulator"'
            )
        # By whether they ran on the GPU.
        self._configurations = {self._device == "gpu": 1}
        self._notes: list[str] = []

        seed = defaults.seed if seed is None else seed
        if isinstance(seed, bool) or not isinstance(seed, numbers.Integral):
            raise TypeError(f"seed must be a whole number, not {seed!r}")
        waivers = defaults.waivers if waivers is None else waivers
        declarations = _declarations(precision)
        self.payload: bytearray = bytearray()
        self.request: Json = {
            **self._describe_inputs(sizes),
            "description": self._describe_device(),
            "precision": declarations,
            "declared": [repr(each).replace("'", '"') for each in declarations],
            "tier": str(defaults.tier if tier is None else tier),
            "seed": int(seed),
            "out": str(self.out),
            "waivers": "" if waivers is None else str(_path("waivers", waivers)),
            "cases": self._describe_cases(
                defaults.cases or None if cases is None else cases
            ),
            "baseline": str(defaults.baseline or ""),
            "accepts": defaults.accepts,
            "exhaustive": defaults.exhaustive,
            "replay": defaults.replay,
        }
        if out is not None:
            self.request["reports"] = {
                "name": self.name,
                "replaces": name is not None,
                "since": settings.SESSION_START,
            }
        self.handlers: dict[str, Handler] = {
            "trace": self.function.trace,
            "run": self._run,
            "variants": self._variants,
            "notes": self._give_notes,
            "failure": self._announce,
        }

    def call(self, what: str, **fields: Any) -> tuple[Json, bytearray]:
        """Sends the request, and answers until the program replies."""
        while True:
            try:
                with _turn, _leaving_no_trace():
                    return server().call(
                        what, self.payload, self.handlers, **(self.request | fields)
                    )
            except Retrace:
                continue
            except Refusal as refusal:
                kind = ValueError if refusal.kind == "input" else RuntimeError
                raise kind(str(refusal)) from None

    def leave_gpu(self) -> None:
        """From now on, cases run on the emulator alone."""
        self._device = "emulator"
        self._configurations = {False: 1}
        self.request["description"] = self._describe_device()

    def _describe_inputs(self, sizes: Mapping[str, Size] | None) -> Json:
        function = self.function
        return {
            "sizes": choose_sizes(function.specs.values(), sizes),
            "given": {
                name: {
                    "values": buffers.encode(tensor, self.payload),
                    "strides": tensor.stride(),
                    "offset": tensor.storage_offset()
                    % (_ALIGNMENT // tensor.element_size()),
                }
                for name, tensor in function.given.items()
            },
            "contiguous": [
                name
                for name in function.tensors
                if name in function.contiguous
                or (name in function.specs and function.specs[name].contiguous)
            ],
            "contiguous_seeds": function.contiguous.has_upstream,
        }

    def _describe_device(self) -> Json:
        detail = f"the CPU, with any PTX on the emulator as {self.arch}"
        if self._device == "gpu":
            detail = torch.cuda.get_device_name()
        elif self._device is None and self._has_gpu:
            detail += f"; ids with .gpu on {torch.cuda.get_device_name()}"
        return {
            "name": "pytorch",
            "device": self._device or "emulator",
            "device_detail": detail,
            "architecture": _architecture_of_gpu()
            if self._device == "gpu"
            else self.arch,
        }

    def _describe_cases(
        self, cases: Sequence[FilePath] | FilePath | None
    ) -> list[Json]:
        if cases is None:
            return []
        files = cases if isinstance(cases, (list, tuple)) else [cases]
        if not files:
            raise ValueError("cases is empty; leave it out to judge the suites")
        described = []
        for file in (_path("cases", file) for file in files):
            saved = Variant.of_case(file)
            gpu = saved.gpu if self._device is None else self._device == "gpu"
            if gpu and not self._has_gpu:
                raise RuntimeError(
                    f'{file} failed on a GPU, and PyTorch has none; give device="emulator"'
                )
            variant = Variant(self.name, gpu, saved.configuration)
            described.append({"file": str(file), "variant": str(variant)})
        return described

    def _variants(self, request: Json, payload: bytearray) -> Message:
        variants = [
            str(Variant(self.name, gpu, configuration))
            for gpu, count in self._configurations.items()
            for configuration in range(count)
        ]
        return {"variants": variants}, b""

    def _give_notes(self, request: Json, payload: bytearray) -> Message:
        notes = [
            f"{name} is judged as the kernel's {dtype}; the reference gives a wider type."
            for name, dtype in self.function.output_dtypes.items()
        ]
        if (count := max(self._configurations.values())) > 1:
            notes.append(f"The kernel is autotuned over {count} configurations.")
        return {"notes": notes + self._notes}, b""

    def _announce(self, request: Json, payload: bytearray) -> Message:
        print(request["text"] + "  shrinking it ...", file=sys.stderr, flush=True)
        return {}, b""

    def _run(self, request: Json, payload: bytearray) -> Message:
        variant = Variant.parse(request["case"]["params"]["name"])
        launch = request["case"].get("launch", {})
        trial = Trial(self.function, request, payload, "cuda" if variant.gpu else "cpu")
        narrow: set[str] = set()
        answer = bytearray()
        asking = server()
        with launching.session(
            arch=self.arch,
            device="gpu" if variant.gpu else "emulator",
            schedule=launch.get("schedule", 0),
            fuse=launch.get("fuse", False),
            configuration=variant.configuration,
        ) as session:
            try:
                with (
                    _NarrowTypes(narrow)
                    if request["watch"]
                    else contextlib.nullcontext()
                ):
                    reply = {"result": trial.run(answer)}
            except Fault as fault:
                reply = {"result": {"findings": [str(fault)]}}
            except Exception as error:
                if (
                    isinstance(error, Retrace)
                    or tracebacks.ends_the_test(error)
                    or not asking.is_open
                ):
                    raise
                reply = {"error": _error_of(error)}
        # What a checker found is the cause of whatever else went wrong.
        if session.findings:
            reply = {"result": {"findings": list(session.findings)}}
        if "result" in reply:
            reply["result"]["profile"] = {"flushing_atomics": session.flushing_atomics}
        self._learn(variant, session)
        if request["watch"]:
            narrow.update(
                name
                for name, pattern in _NARROW_IN_SOURCE.items()
                if any(re.search(pattern, source.text) for source in session.sources)
            )
        remarks = trial.remarks
        if session.configurations > 1:
            named = "; ".join(session.configuration_names)
            remarks.append(f"configuration {variant.configuration}: {named}")
        return {**reply, "remarks": remarks, "narrow": sorted(narrow)}, answer

    def _learn(self, variant: Variant, session: launching.Session) -> None:
        known = self._configurations.get(variant.gpu, 1)
        self._configurations[variant.gpu] = max(known, session.configurations)
        self._notes += [note for note in session.notes if note not in self._notes]
        # Plain PyTorch code on CPU tensors may have no meaning on a GPU.
        for_gpu = session.launches or any(
            t.is_cuda for t in self.function.given.values()
        )
        if self._device is None and self._has_gpu and for_gpu:
            self._configurations.setdefault(True, 1)


def _error_of(error: Exception) -> Json:
    for cause in tracebacks.causes(error):
        if isinstance(cause, Refusal) and cause.kind not in ("input", "crash"):
            return {"kind": cause.kind, "message": str(cause)}
    if isinstance(error, NotImplementedError) and tracebacks.is_raised_by_user(error):
        return {"kind": "unsupported", "message": str(error) or "NotImplementedError"}
    return {"kind": "crash", "message": tracebacks.describe(error)}

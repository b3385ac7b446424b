"""Makes "cuda" mean the CPU, for code that was written for a GPU.

That code sees its tensors on cuda:0, so that it takes the path with the kernel and not a fallback.
PyTorch's own code, and ours, sees the truth.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch.utils._device import DeviceContext

from adjudge.launching import limits
from adjudge.poisoning import Poisoning, is_custom_op

_CPU = torch.device("cpu")
_NAMES = {"sm_80": "NVIDIA A100 (emulated)", "sm_90": "NVIDIA H100 (emulated)"}
_MEMORY_BYTES = 80 << 30
REGISTERS = 65536


def _is_asked_by_user() -> bool:
    """About the caller's caller, beyond any other modes that handed the call on."""
    frame = sys._getframe(2)
    while frame.f_code.co_name == "__torch_function__" and frame.f_back:
        frame = frame.f_back
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package not in ("torch", "adjudge")


class _Device(str):
    """To Python it is cuda:0. To PyTorch, which takes a string for a device, it is "cpu"."""

    __slots__ = ()
    type = "cuda"
    index = 0  # type: ignore[assignment]
    __class__ = torch.device  # type: ignore[assignment]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, torch.device) and other.type in ("cpu", "cuda")

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(_CPU)

    def __str__(self) -> str:
        return "cuda:0"

    def __repr__(self) -> str:
        return "device(type='cuda', index=0)"

    def __reduce__(self) -> tuple[Any, ...]:
        return torch.device, ("cpu",)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.__reduce__()


_ANSWERS: dict[Any, Any] = {
    torch.Tensor.is_cuda.__get__: True,  # type: ignore[attr-defined]
    torch.Tensor.is_cpu.__get__: False,  # type: ignore[attr-defined]
    torch.Tensor.device.__get__: _Device("cpu"),
    torch.Tensor.get_device: 0,
}


def _on_cpu(device: Any) -> Any:
    """Anything that is no CUDA device stays as it is."""
    if isinstance(device, torch.device):
        return _CPU if device.type == "cuda" else device
    if isinstance(device, str):
        return _CPU if device.partition(":")[0] == "cuda" else device
    return _CPU if type(device) is int else device


class _Mode(Poisoning):
    def __init__(self) -> None:
        super().__init__()
        self._libraries: list[torch.library.Library] = []

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        for library in self._libraries:
            library._destroy()  # type: ignore[no-untyped-call]

    def _offer_on_cpu(self, op: Any) -> None:
        """A custom op that has a Python function for CUDA, and nothing for the CPU."""
        if isinstance(op, torch._ops.OpOverloadPacket):
            for overload in op.overloads():  # type: ignore[no-untyped-call]
                self._offer_on_cpu(getattr(op, overload))
            return
        keys, name = torch._C.DispatchKey, op.name().partition("::")[2]
        in_python = f"{op.namespace}/{name}/CUDA" in torch.library._impls
        if in_python and not op.has_kernel_for_dispatch_key(keys.CPU):
            library = torch.library.Library(op.namespace, "IMPL")  # type: ignore[no-untyped-call]
            run = torch.library.get_kernel(op, "CUDA").call_boxed
            library.impl(op, run, "CPU", with_keyset=True)  # type: ignore[no-untyped-call]
            self._libraries.append(library)

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in _ANSWERS and args[0].is_cpu and _is_asked_by_user():
            return _ANSWERS[func]
        if func is torch.Tensor.cuda or func is torch.Tensor.pin_memory:
            return args[0].cpu()
        if is_custom_op(func) and hasattr(torch.library, "get_kernel"):
            self._offer_on_cpu(func)
        if func is torch.Tensor.record_stream:
            return None
        if func is torch.Tensor.to and len(args) > 1:
            args = (args[0], _on_cpu(args[1]), *args[2:])
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": _on_cpu(kwargs["device"])}
        if kwargs and kwargs.get("pin_memory"):
            kwargs = {**kwargs, "pin_memory": False}
        return super().__torch_function__(func, types, args, kwargs)


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


class _Scope(nullcontext[None]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()


class _Event(_Scope):
    """A launch has ended when it returns, so nothing is ever waited for."""

    record = wait = synchronize = _nothing

    def query(self) -> bool:
        return True


class _Stream(_Event):
    cuda_stream = 0
    wait_stream = wait_event = _nothing

    def record_event(self, event: _Event | None = None) -> _Event:
        return event or _Event()


@cache
def _queries(arch: str) -> dict[str, Any]:
    """What raises in torch.cuda if there is no GPU."""
    major, minor = divmod(int(arch.removeprefix("sm_")), 10)
    stream = _Stream()

    def properties(device: Any = None) -> SimpleNamespace:
        return SimpleNamespace(
            name=_NAMES[arch],
            major=major,
            minor=minor,
            total_memory=_MEMORY_BYTES,
            multi_processor_count=limits(arch).processors,
            max_threads_per_multi_processor=2048,
            max_threads_per_block=1024,
            regs_per_multiprocessor=REGISTERS,
            warp_size=32,
            shared_memory_per_block=48 << 10,
            shared_memory_per_block_optin=limits(arch).max_shared_bytes,
            shared_memory_per_multiprocessor=limits(arch).max_shared_bytes + 1024,
            L2_cache_size=(40 if major == 8 else 50) << 20,
            is_integrated=0,
        )

    return {
        "current_device": lambda: 0,
        "get_device_name": lambda device=None: _NAMES[arch],
        "get_device_capability": lambda device=None: (major, minor),
        "get_device_properties": properties,
        "mem_get_info": lambda device=None: (_MEMORY_BYTES, _MEMORY_BYTES),
        "is_current_stream_capturing": lambda: False,
        "current_stream": lambda device=None: stream,
        "default_stream": lambda device=None: stream,
        "set_device": _nothing,
        "synchronize": _nothing,
        "device": _Scope,
    }


def _answering(answers: Mapping[str, Any]) -> type[ModuleType]:
    """A class for the module torch.cuda."""

    class Answering(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if name in answers and _is_asked_by_user():
                return answers[name]
            return super().__getattribute__(name)

    return Answering


@cache
def _with_gpu(arch: str) -> type[ModuleType]:
    return _answering(
        {
            **_queries(arch),
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "is_bf16_supported": lambda including_emulation=True: True,
            "manual_seed": torch.manual_seed,
            "manual_seed_all": torch.manual_seed,
            "set_stream": _nothing,
            "stream": _Scope,
            "device_of": _Scope,
            "Stream": _Stream,
            "Event": _Event,
        }
    )


def answer_queries(arch: str) -> None:
    """For good. Libraries that are told of a GPU by Triton go on to ask PyTorch about it."""
    if type(torch.cuda) is ModuleType:
        torch.cuda.__class__ = _answering(_queries(arch))


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def pretend(arch: str) -> Iterator[None]:
    start_autocast, start_default = torch.autocast.__init__, DeviceContext.__init__

    def autocast(
        self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.get_autocast_dtype("cuda")
        start_autocast(self, device_type, dtype, *args, **kwargs)

    # A default device is a mode that acts after all others.
    def default_device(self: Any, device: Any) -> None:
        start_default(self, _on_cpu(device))

    with (
        _replaced(torch.cuda, "__class__", _with_gpu(arch)),
        _replaced(torch.autocast, "__init__", autocast),
        _replaced(DeviceContext, "__init__", default_device),
        _Mode(),
    ):
        yield

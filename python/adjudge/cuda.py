"""The kernels of a .cu or .ptx file, launched on tensors. docs/triton.md is the manual."""

from __future__ import annotations

import ctypes
import numbers
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adjudge import launching
from adjudge.channel import Json, Refusal

__all__ = ["CompileError", "Kernel", "Module", "load"]

Extents = int | Sequence[int]
_FLOATS = ("f16", "bf16", "f32", "f64")


class CompileError(ValueError):
    """The compiler's message, or that the file has no such kernel."""


@contextmanager
def _input_errors_as(error: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.kind != "input":
            raise
        raise error(str(refusal)) from None


def _device(values: Sequence[Any] = ()) -> str:
    if session := launching.current():
        return "gpu" if session.device == "gpu" else session.arch
    return "gpu" if any(getattr(each, "is_cuda", False) for each in values) else "sm_80"


def _extents(what: str, given: Extents) -> list[int]:
    try:
        extents = [
            operator.index(each)
            for each in (given if isinstance(given, Sequence) else [given])
        ]
    except TypeError:
        raise TypeError(f"the {what} is {given!r}, but takes integers") from None
    if not 1 <= len(extents) <= 3 or not all(0 <= each < 1 << 31 for each in extents):
        raise ValueError(f"the {what} is {given!r}, but takes 1 to 3 sizes below 2^31")
    return extents + [1] * (3 - len(extents))


def _may_point(parameter: Json) -> bool:
    if parameter["cpp_type"]:
        return bool(parameter["cpp_type"].endswith("*"))
    return parameter["type"] in ("u64", "s64", "b64")


def _pointer(tensor: Any, parameter: Json, name: str) -> launching.Pointer:
    from adjudge.dtypes import TORCH_TYPES

    if not _may_point(parameter):
        raise TypeError("it is a tensor; `.item()` gives a tensor's number")
    if parameter["points_to"] is not None:
        dtype = tensor.dtype.to_real() if tensor.dtype.is_complex else tensor.dtype
        if not any(TORCH_TYPES.get(each) == dtype for each in parameter["points_to"]):
            raise TypeError(
                f"it is a tensor of {tensor.dtype}; convert it, or pass its bytes with `.view(dtype)`"
            )
    return launching.Pointer(tensor, name)


def _integer(value: Any, parameter: Json) -> bytes:
    size, scalar = int(parameter["bytes"]), parameter["scalar"] or ""
    half = 1 << (8 * size - 1)
    # PTX does not tell whether an integer has a sign.
    low = 0 if scalar.startswith(("u", "bool")) else -half
    high = (
        1 if scalar == "bool" else half - 1 if scalar.startswith("i") else 2 * half - 1
    )
    if not low <= value <= high:
        raise OverflowError(f"{value} is not between {low} and {high}")
    return (int(value) % (2 * half)).to_bytes(size, "little")


def _argument(value: Any, parameter: Json, name: str) -> bytes | launching.Pointer:
    import torch

    from adjudge.dtypes import float_bytes

    if isinstance(value, torch.Tensor):
        return _pointer(value, parameter, name)
    if value is None and _may_point(parameter):
        return bytes(8)
    if isinstance(value, (bytes, ctypes.Structure, ctypes.Array)):
        if len(raw := bytes(value)) != parameter["bytes"]:
            raise TypeError(f"it has {len(raw)} bytes, not {parameter['bytes']}")
        return raw
    if parameter["scalar"] in _FLOATS and isinstance(value, numbers.Real):
        return float_bytes(float(value), parameter["scalar"])
    if parameter["cpp_type"].endswith("*"):
        raise TypeError(f"it is {value!r}, not a tensor or None")
    if parameter["type"] == "b8" and parameter["scalar"] is None:
        raise TypeError(
            f"it is {value!r}; give a struct as bytes or a ctypes.Structure"
        )
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"it is {value!r}")
    return _integer(value, parameter)


class Kernel:
    """`kernel[grid, block](args...)`, or `kernel[grid, block, shared_bytes](args...)`."""

    def __init__(self, source: launching.Source, name: str) -> None:
        self._kernel = launching.Kernel(source, name)
        self._on(_device())

    def _on(self, device: str) -> Json:
        with _input_errors_as(CompileError):
            return self._kernel.on(device)

    def __repr__(self) -> str:
        return f"<kernel {self._kernel.name} of {self._kernel.source.name}>"

    def __call__(self, *values: Any) -> None:
        raise TypeError(f"launch it as {self._kernel.name}[grid, block](...)")

    def __getitem__(
        self, shape: tuple[Extents, Extents] | tuple[Extents, Extents, int]
    ) -> Callable[..., None]:
        if not isinstance(shape, tuple) or len(shape) not in (2, 3):
            raise TypeError(
                f"a launch takes [grid, block] or [grid, block, shared_bytes], not [{shape!r}]"
            )
        grid, block = _extents("grid", shape[0]), _extents("block", shape[1])
        shared_bytes = operator.index(shape[2]) if len(shape) == 3 else 0
        if 0 in block or shared_bytes < 0:
            raise ValueError(
                f"a block cannot be {block} with {shared_bytes} shared bytes"
            )

        def launch(*values: Any) -> None:
            device = _device(values)
            arguments = self._arguments(self._on(device), values)
            with _input_errors_as(ValueError):
                self._kernel.launch(device, grid, block, shared_bytes, arguments)

        return launch

    def _arguments(
        self, loaded: Json, values: Sequence[Any]
    ) -> list[bytes | launching.Pointer]:
        signature, parameters = loaded["signature"], loaded["parameters"]
        if len(values) != len(parameters):
            raise TypeError(
                f"{signature} takes {len(parameters)} arguments, but was given {len(values)}"
            )
        arguments = []
        for index, (value, parameter) in enumerate(
            zip(values, parameters, strict=True)
        ):
            name = f"argument {index + 1}"
            try:
                arguments.append(_argument(value, parameter, name))
            except (TypeError, OverflowError) as error:
                wanted = parameter["cpp_type"] or f".{parameter['type']}"
                raise type(error)(
                    f"{name} of {signature} must be {wanted}, but {error}"
                ) from None
        return arguments


class Module:
    """`module.name` is a kernel, and so is `module["ns::name<float, 4>"]`."""

    def __init__(self, source: launching.Source) -> None:
        self._source = source
        self._kernels: dict[str, Kernel] = {}
        with _input_errors_as(CompileError):
            self._names: list[str] = source.call("kernels", _device())["kernels"]

    def __repr__(self) -> str:
        return f"<module {self._source.name}: {', '.join(self._names)}>"

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self._source, name)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__") or "_kernels" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except CompileError as error:
            raise AttributeError(
                f'{error}\nA template takes its arguments, as in module["{name}<float>"]'
            ) from None


def load(
    path: str | os.PathLike[str],
    *,
    options: Sequence[str] = (),
    include_dirs: Sequence[str | os.PathLike[str]] = (),
) -> Module:
    """`options` are for NVRTC, as in "-DTILE=16". The file's own folder is searched first."""
    if isinstance(options, str) or isinstance(include_dirs, (str, os.PathLike)):
        raise TypeError("options and include_dirs are lists")
    file = Path(path).absolute()
    folders = [file.parent, *(Path(each).absolute() for each in include_dirs)]
    return Module(
        launching.Source(
            str(file), file.read_bytes(), tuple(options), tuple(map(str, folders))
        )
    )

"""Turns the arguments of a Triton kernel into those of its PTX."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from adjudge.channel import CannotJudge
from adjudge.launching import Kernel, Pointer, Source

_FLOATS = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "f32": "f32", "fp64": "f64"}

# The checkers' advice, which is for CUDA.
_ADVICE = {
    r"a (__sync(warp|threads)\(\) between them|__threadfence_block).*? would order them": (
        "a program runs as many threads, and a tl.debug_barrier() between the two would order them"
    ),
    r"a (grid-wide sync|__threadfence\(\)).*? would order them": (
        "programs run in any order, so only an atomic that releases, after a tl.debug_barrier(), "
        "and one that acquires would order them"
    ),
}


class _TritonKernel(Kernel):
    def reword(self, finding: str) -> str:
        for cuda, triton in _ADVICE.items():
            finding = re.sub(cuda, triton, finding)
        return finding


@cache
def _kernel_of(name: str, ptx: bytes, file: str) -> Kernel:
    if ptx.startswith(b"\x7fELF"):
        raise CannotJudge(
            f"{name} was compiled for a real GPU's target; leave `target` out of triton.compile"
        )
    if file and '"' not in file and "\\" not in file:
        # Triton's cache takes no note of the file, so the PTX may name another with the same text.
        path = file.encode(errors="replace")
        ptx = re.sub(rb'(\.file\s+1\s+").*"', lambda it: it[1] + path + b'"', ptx)
    kernel = _TritonKernel(Source(f"{name}.ptx", ptx), name)
    # Before sm_90 an atomic on a bf16 is a loop that compares and swaps the word around it.
    kernel.swaps_whole_words = b".cas.b32" in ptx
    return kernel


def _flatten(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    """The name, Triton's type and the value of each parameter of the PTX."""
    if isinstance(kind, tuple):
        for index, item in enumerate(zip(kind, value, strict=True)):
            yield from _flatten(f"{name}[{index}]", *item)
    elif kind.startswith("tensordesc"):
        # Without TMA a descriptor is its members. The flags came with later releases.
        layout = [*value.shape, *value.strides]
        flags = [value.padding == "nan"] if hasattr(value, "padding") else []
        if hasattr(value, "round_f32_to_tf32"):
            flags.append(value.round_f32_to_tf32)
        yield name, "*", value.base
        yield from ((name, "i", number) for number in layout + flags + layout)
    elif kind != "constexpr":
        yield name, kind, value


def _argument(name: str, kind: str, value: Any, size: int) -> bytes | Pointer:
    import torch

    from adjudge.dtypes import float_bytes

    if kind in _FLOATS:
        return float_bytes(value, _FLOATS[kind])
    if kind.startswith("*") and hasattr(value, "data_ptr"):
        # `triton.reinterpret` wraps a tensor.
        while not isinstance(value, torch.Tensor) and hasattr(value, "base"):
            value = value.base
        if isinstance(value, torch.Tensor):
            return Pointer(value, name)
        value = value.data_ptr()
    number = 0 if value is None else operator.index(value)
    return (number % (1 << 8 * size)).to_bytes(size, "little")


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = source.signature
        self._metadata = metadata
        self._file = source.fn.fn.__code__.co_filename if hasattr(source, "fn") else ""

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: Any,
        ptx: bytes,
        packed_metadata: Any,
        launch_metadata: Any,
        on_enter: Any,
        on_exit: Any,
        *values: Any,
    ) -> None:
        metadata = self._metadata
        kernel = _kernel_of(metadata.name, ptx, self._file)
        device = f"sm_{metadata.target.arch}"
        if metadata.num_ctas > 1:
            raise CannotJudge(
                f"{kernel.name} has num_ctas={metadata.num_ctas}, and the emulator has no clusters"
            )
        grid = [operator.index(extent) for extent in (x, y, z)]
        flat = [
            parameter
            for (name, kind), value in zip(self._signature.items(), values, strict=True)
            for parameter in _flatten(str(name), kind, value)
        ]
        flat += self._scratch(math.prod(grid))
        # Releases differ in how many of the scratch pointers they add.
        arguments = [
            _argument(*given, parameter["bytes"])
            for given, parameter in zip(
                flat, self._parameters(kernel, device), strict=False
            )
        ]
        if on_enter is not None:
            on_enter(launch_metadata)
        block = [32 * metadata.num_warps, 1, 1]
        kernel.launch(device, grid, block, metadata.shared, arguments)
        if on_exit is not None:
            on_exit(launch_metadata)

    def _scratch(self, blocks: int) -> Iterator[tuple[str, str, Any]]:
        import torch

        for name in ("global_scratch", "profile_scratch"):
            size = blocks * getattr(self._metadata, f"{name}_size", 0)
            yield name, "*", torch.zeros(size, dtype=torch.uint8) if size else None

    @staticmethod
    def _parameters(kernel: Kernel, device: str) -> Any:
        try:
            return kernel.on(device)["parameters"]
        except CannotJudge as error:
            if device == "sm_80":
                raise
            raise CannotJudge(
                f'{error}. The emulator has no wgmma, TMA or mbarrier; with arch="sm_80" '
                "Triton compiles the same kernel without them"
            ) from None

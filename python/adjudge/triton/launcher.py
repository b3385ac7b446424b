"""Turns the arguments of a Triton kernel into those of its PTX."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

from triton.runtime import _allocation

from adjudge.channel import CannotJudge, Json
from adjudge.launching import Kernel, Pointer, Source
from adjudge.server import server

_FLOATS = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "f32": "f32", "fp64": "f64"}
# As `tensormap.replace` numbers the types of elements.
_TF32 = 11
# With the first register of its result.
_FP8_PRODUCT = re.compile(rb"wgmma\.mma_async\S*\.e[45]m[23]\s+\{\s*(%\w+)[^;]*;")
_WAIT = b"""
wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 0;
wgmma.fence.sync.aligned;"""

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


def _with_waits_for_promotions(ptx: bytes) -> bytes:
    """For `max_num_imprecise_acc`, Triton adds up an fp8 wgmma's result with no wait between.

    It leaves that wait to ptxas, which does not run here.
    """

    def with_wait(product: re.Match[bytes]) -> bytes:
        use = re.compile(rb"wgmma\.wait_group|\n\s*(\S+)[^;\n]*" + product[1] + rb"\b")
        first = use.search(ptx, product.end())
        is_promoted = first and (first[1] or b"").startswith((b"add.", b"fma."))
        return product[0] + _WAIT if is_promoted else product[0]

    return _FP8_PRODUCT.sub(with_wait, ptx)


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
    kernel = _TritonKernel(Source(f"{name}.ptx", _with_waits_for_promotions(ptx)), name)
    # Before sm_90 an atomic on a bf16 is a loop that compares and swaps the word around it.
    kernel.swaps_whole_words = b".cas.b32" in ptx
    return kernel


def _tensor_map(name: str, descriptor: Any, form: Json) -> Pointer:
    """What a GPU's driver would encode. Its axes come in the opposite order to PyTorch's."""
    if form.get("is_im2col"):
        raise CannotJudge(f"{name} is an im2col descriptor, which adjudge cannot pass")
    base = _tensor_in(descriptor.base)
    is_tf32 = getattr(descriptor, "round_f32_to_tf32", False)
    answer, encoded = server().call(
        "tensor_map",
        element=_TF32 if is_tf32 else form["elem_type"],
        address=base.data_ptr(),
        sizes=[int(size) for size in descriptor.shape][::-1],
        strides=[int(each) * form["elem_size"] for each in descriptor.strides][-2::-1],
        box=[*form["block_size"]][::-1],
        swizzle=form["swizzle"],
        fills_with_nan=getattr(descriptor, "padding", "") == "nan",
    )
    return Pointer(base, name, bytes(encoded), answer["address_at"])


def _flatten(
    name: str, kind: Any, value: Any, forms: Iterator[Json]
) -> Iterator[tuple[str, str, Any]]:
    """The name, Triton's type and the value of each parameter of the PTX.

    `forms` describes each descriptor in turn, if they were compiled for TMA.
    """
    if isinstance(kind, tuple):
        for index, (inner, item) in enumerate(zip(kind, value, strict=True)):
            yield from _flatten(f"{name}[{index}]", inner, item, forms)
    elif kind.startswith("tensordesc"):
        numbers = [*value.shape, *value.strides]
        if form := next(forms, None):
            yield name, kind, _tensor_map(name, value, form)
        else:
            # Without TMA a descriptor is its members. The flags came with later releases.
            flags = [value.padding == "nan"] if hasattr(value, "padding") else []
            if hasattr(value, "round_f32_to_tf32"):
                flags.append(value.round_f32_to_tf32)
            numbers = numbers + flags + numbers
            yield name, "*", value.base
        yield from ((name, "i", number) for number in numbers)
    elif kind != "constexpr":
        yield name, kind, value


def _tensor_in(value: Any) -> Any:
    """`triton.reinterpret` wraps a tensor."""
    import torch

    while not isinstance(value, torch.Tensor) and hasattr(value, "base"):
        value = value.base
    return value


def _argument(name: str, kind: str, value: Any, size: int) -> bytes | Pointer:
    import torch

    from adjudge.dtypes import float_bytes

    if isinstance(value, Pointer):
        return value
    if kind in _FLOATS:
        return float_bytes(value, _FLOATS[kind])
    if kind.startswith("*") and hasattr(value, "data_ptr"):
        value = _tensor_in(value)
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
        # A program is a cluster of blocks, whose shape the PTX states.
        cluster = getattr(metadata, "cluster_dims", (metadata.num_ctas, 1, 1))
        grid = [
            operator.index(programs) * blocks
            for programs, blocks in zip((x, y, z), cluster, strict=True)
        ]
        forms = iter(getattr(metadata, "tensordesc_meta", None) or ())
        flat = [
            parameter
            for (name, kind), value in zip(self._signature.items(), values, strict=True)
            for parameter in _flatten(str(name), kind, value, forms)
        ]
        flat += self._scratch(math.prod(grid), stream)
        # Releases differ in how many of the scratch pointers they add.
        arguments = [
            _argument(*given, parameter["bytes"])
            for given, parameter in zip(
                flat, kernel.on(device)["parameters"], strict=False
            )
        ]
        if on_enter is not None:
            on_enter(launch_metadata)
        block = [32 * metadata.num_warps, 1, 1]
        kernel.launch(device, grid, block, metadata.shared, arguments)
        if on_exit is not None:
            on_exit(launch_metadata)

    def _scratch(self, blocks: int, stream: Any) -> Iterator[tuple[str, str, Any]]:
        import torch

        metadata, scratch = self._metadata, None
        if size := blocks * getattr(metadata, "global_scratch_size", 0):
            # As on a GPU, it is an error if `triton.set_allocator` was not called.
            allocate: Any = _allocation._allocator
            allocate = allocate.get() if isinstance(allocate, ContextVar) else allocate
            scratch = allocate(size, metadata.global_scratch_align, stream)
        yield "global_scratch", "*", scratch
        size = blocks * getattr(metadata, "profile_scratch_size", 0)
        yield (
            "profile_scratch",
            "*",
            torch.zeros(size, dtype=torch.uint8) if size else None,
        )

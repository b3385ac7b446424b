"""Warp's generated CUDA, compiled and run by adjudge on its emulator or a GPU.

Warp generates the source and packs the arguments, so this needs no CUDA build of it. Its arrays
only describe the device's memory here, and are never read.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from adjudge import clock, tensors
from adjudge.channel import Channel, Declined, Json, Refusal
from adjudge.warp.execution import Call, compile_failure
from adjudge.warp.library import Library
from adjudge.warp.native import create_index, create_mesh, create_texture
from adjudge.warp.origin import Origin
from adjudge.warp.plan import Bvh, HashGrid, Mesh, Texture, Volume
from adjudge.warp.structs import move_index, move_mesh

_DEFAULT_BLOCK = 256
_LARGEST_BLOCK = 1024

# What Warp gives NVRTC in a release build.
_OPTIONS = [
    "--device-as-default-execution-space",
    "--extra-device-vectorization",
    "--restrict",
    "--define-macro=NDEBUG",
    "--define-macro=WP_ENABLE_MATHDX=0",
    "--diag-suppress=177,550",
]


class NotCompiled(Refusal):
    """NVRTC refuses what Warp has generated."""


@dataclass
class _Compiled:
    handle: int
    meta: dict[str, int]


class Compiler:
    """Keeps what it compiles, and the failures too."""

    def __init__(self, library: Library, channel: Channel) -> None:
        self._library = library
        self._channel = channel
        self._modules: dict[tuple[Any, ...], _Compiled | Refusal] = {}
        self.device: Json = channel.call("device")[0]

    def compile(self, module: Any, block: int, origin: Origin | None) -> _Compiled:
        module.options["block_dim"] = block  # Older releases hash only this.
        with clock.untimed():
            try:
                key = (module, block, module.get_module_hash(block), origin)
            except Exception as error:  # noqa: BLE001 Hashing evaluates each wp.static.
                raise Refusal("exception", compile_failure("", error)) from None
            if key not in self._modules:
                self._modules[key] = self._compile(module, block, origin)
        compiled = self._modules[key]
        if isinstance(compiled, Refusal):
            raise compiled.with_traceback(None)
        return compiled

    def _compile(
        self, module: Any, block: int, origin: Origin | None
    ) -> _Compiled | Refusal:
        options = module.options
        if hasattr(type(module), "resolve_options"):
            options = module.resolve_options(self._library.wp.config)
        # MathDx comes as link-time code, which is not PTX. With no architecture to build that
        # for, Warp puts plain CUDA in its place.
        options = options | {"output_arch": None}
        if origin is not None:
            options["lineinfo"] = True  # So that a finding names the Python line.
        context = self._library.internal("context")
        try:
            builder = context.ModuleBuilder(
                module, options, hasher=module.hashers.get(block)
            )
            text = builder.codegen("cuda")
        except Exception as error:  # noqa: BLE001 Warp's generator raises many kinds.
            return Refusal("exception", compile_failure("", error))
        if builder.ltoirs:
            return Declined("Warp needs MathDx for this, which is not PTX")
        flags = ["--fmad=true" if options["fuse_fp"] else "--fmad=false"]
        if options["fast_math"]:
            flags.append("--use_fast_math")
        try:
            answer, _ = self._channel.call(
                "compile",
                (text if origin is None else origin.in_code(text)).encode(),
                name=f"{module.name}.cu",
                include_dirs=[str(self._library.folder / "native")],
                options=_OPTIONS + flags,
            )
        except Refusal as refusal:
            # Source that does not compile is Warp's fault here, and not the user's.
            if refusal.kind != "input":
                return refusal
            return NotCompiled("exception", compile_failure(str(refusal), refusal))
        return _Compiled(answer["module"], builder.build_meta())


def _blocks_of(windows: list[list[int]], tasks_each: int, grid: int) -> list[list[int]]:
    """The ranges of blocks that hold these ranges of tasks, sorted and disjoint."""
    ranges: list[list[int]] = []
    for begin, end in windows:
        first, last = begin // tasks_each, -(-end // tasks_each)
        if last > grid:
            raise Declined("its windows lie beyond the largest grid")
        if ranges and first <= ranges[-1][1]:
            first = ranges.pop()[0]
        ranges.append([first, last])
    return ranges


class CudaBackend:
    device = "cpu"
    is_cuda = True

    def __init__(
        self, library: Library, channel: Channel, compiler: Compiler, launch: Json
    ):
        self._library = library
        self._channel = channel
        self._compiler = compiler
        self._options = launch
        self._sizes: dict[int, int] = {}
        self.built: dict[int, Any] = {}

    def upload(self, data: bytes, label: str) -> int:
        if not data:
            return 0
        address = int(self._channel.call("upload", data, label=label)[0]["address"])
        self._sizes[address] = len(data)
        return address

    def download(self, address: int) -> bytes:
        if not address:
            return b""
        return bytes(
            self._channel.call("read", address=address, bytes=self._sizes[address])[1]
        )

    def texture(self, texture: Texture) -> Any:
        *extents, channels = texture.texels.shape
        size = extents[::-1]
        # What else a kernel is told of a texture differs between releases.
        on_cpu = create_texture(self._library.wp, texture, "cpu")
        levels = [texture.texels]
        if texture.levels != 1:
            levels = on_cpu._generate_mipmap_chain(texture.texels)
        answer, _ = self._channel.call(
            "texture",
            b"".join(level.tobytes() for level in levels),
            levels=len(levels),
            blends_levels=texture.blends_levels,
            dtype=tensors.NAMES[texture.texels.dtype],
            channels=channels,
            size=size,
            address=list(texture.address),
            linear=texture.linear,
            normalized=texture.normalized,
        )
        descriptor = on_cpu.__ctype__()
        descriptor.tex = answer["handle"]
        return descriptor

    def volume(self, volume: Volume) -> int:
        return self.upload(volume.buffer, volume.name)

    def mesh(self, mesh: Mesh, arrays: dict[str, Any]) -> int:
        wp = self._library.wp
        copies = {
            name: wp.array(buffer.data, dtype=arrays[name].dtype, device="cpu")
            for name, buffer in mesh.buffers().items()
        }
        on_cpu = create_mesh(wp, mesh, copies)
        moved = move_mesh(self._library, on_cpu, arrays, self.upload, mesh.name)
        self.built[moved] = on_cpu
        return moved

    def index(self, index: Bvh | HashGrid) -> int:
        on_cpu = create_index(self._library.wp, index, "cpu")
        moved = move_index(self._library, on_cpu, self.upload, index.name)
        self.built[moved] = on_cpu
        return moved

    def run(self, calls: list[Call], backward: bool) -> list[str]:
        passes = [(call, False) for call in calls]
        if backward:
            passes += [(call, True) for call in reversed(calls)]
        for call, adjoint in passes:
            if findings := self._launch(call, adjoint):
                return findings
        return []

    def _launch(self, call: Call, adjoint: bool) -> list[str]:
        tiled = call.tile_block and not call.plain_launch
        dim = (*call.dim, call.tile_block) if tiled else call.dim
        threads = int(np.prod(dim, dtype=object))
        if threads == 0:
            return []
        kernel = call.overload()
        block = call.tile_block or self._options.get("block") or _DEFAULT_BLOCK
        if bounds := kernel.options.get("launch_bounds"):
            most = bounds if isinstance(bounds, int) else bounds[0]
            if call.tile_block > most:
                raise Declined(
                    f"its launch_bounds allow {most} threads; give --tile-block"
                )
            block = min(block, most)
        # Without tiles, a module serves every block up to the size that it was compiled for.
        ceiling = _DEFAULT_BLOCK if block <= _DEFAULT_BLOCK else _LARGEST_BLOCK
        compiled = self._compiler.compile(
            kernel.module, call.tile_block or ceiling, call.origin
        )
        windows = self._options.get("windows", [])
        strides = getattr(kernel, "grid_stride", True) is not False
        most_blocks = self._options.get("grid") if strides and not windows else 0
        grid = min(-(-threads // block), most_blocks or (1 << 31) - 1)

        if getattr(getattr(kernel.adj, "det_meta", None), "needs_deterministic", False):
            raise Declined("its deterministic atomics need Warp's runtime")
        direction = "backward" if adjoint else "forward"
        entry = f"{kernel.get_mangled_name()}_cuda_kernel_{direction}"
        shared = compiled.meta[f"{entry}_smem_bytes"]
        if shared > self._compiler.device["max_shared_bytes"]:
            raise Declined(f"Warp's tiles need {shared} bytes of shared memory")
        arguments = self._pack(kernel, dim, call.arguments, adjoint)
        answer, _ = self._channel.call(
            "launch",
            b"".join(arguments),
            module=compiled.handle,
            entry=entry,
            grid=grid,
            block=block,
            blocks=_blocks_of(windows, 1 if call.tile_block else block, grid),
            shared_bytes=shared,
            argument_bytes=[len(argument) for argument in arguments],
            schedule=self._options.get("schedule", 0),
            fuse=self._options.get("fuse", False),
        )
        findings: list[str] = answer["findings"]
        return [call.origin.leading(f) for f in findings] if call.origin else findings

    def _pack(
        self, kernel: Any, dim: tuple[int, ...], values: list[Any], adjoint: bool
    ) -> list[bytes]:
        context = self._library.internal("context")
        if hasattr(context, "_build_kernel_launch_bounds"):
            packed = [context._build_kernel_launch_bounds(dim, kernel)]
        else:
            packed = [self._library.internal("types").launch_bounds_t(dim)]
        groups = [(values, False)]
        if adjoint:
            tape = self._library.wp.Tape()
            groups.append(([tape.get_adjoint(value) for value in values], True))
        for group, is_adjoint in groups:
            for parameter, value in zip(kernel.adj.args, group, strict=True):
                packed.append(
                    context.pack_arg(
                        kernel,
                        parameter.type,
                        parameter.label,
                        value,
                        self.device,
                        is_adjoint,
                    )
                )
        return [bytes(argument) for argument in packed]

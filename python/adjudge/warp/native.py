"""Warp's own runtime, on its CPU or a GPU, with gradients from its tape."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from adjudge import Array
from adjudge.channel import Declined, Refusal
from adjudge.warp import objects
from adjudge.warp.execution import Call, compile_failure
from adjudge.warp.plan import Bvh, HashGrid, Mesh, Texture, Volume


@contextlib.contextmanager
def _printed_to(file: IO[bytes]) -> Iterator[None]:
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def create_texture(wp: Any, texture: Texture, device: str) -> Any:
    if not hasattr(wp, "Texture1D"):
        raise Declined("this Warp has no textures")
    modes = wp.TextureFilterMode
    mipmap = {}
    if texture.levels != 1:
        if not hasattr(wp.Texture1D, "num_mip_levels"):
            raise Declined("this Warp has no mipmaps")
        between = modes.LINEAR if texture.blends_levels else modes.CLOSEST
        mipmap = {"num_mip_levels": texture.levels, "mip_filter_mode": between}
    return getattr(wp, f"Texture{len(texture.address)}D")(
        np.array(texture.texels, order="C"),
        filter_mode=modes.LINEAR if texture.linear else modes.CLOSEST,
        address_mode=tuple(
            getattr(wp.TextureAddressMode, m.upper()) for m in texture.address
        ),
        normalized_coords=texture.normalized,
        device=device,
        **mipmap,
    )


def create_mesh(wp: Any, mesh: Mesh, arrays: dict[str, Any]) -> Any:
    if mesh.indices.data.size == 0:
        raise Declined("Warp has no mesh without faces")
    return wp.Mesh(**arrays, support_winding_number=mesh.winding)


def create_index(wp: Any, index: Bvh | HashGrid, device: str) -> Any:
    arrays: list[Array] = []

    def spell(data: Array) -> str:
        arrays.append(np.ascontiguousarray(data))
        return f"arrays[{len(arrays) - 1}]"

    scope = {"wp": wp, "device": device, "arrays": arrays}
    try:
        exec("\n".join(objects.statements("built", index, spell)), scope)  # noqa: S102
    except TypeError as error:
        raise Declined(f"this Warp cannot build '{index.name}': {error}") from None
    return scope["built"]


class Loader:
    """Warp's compiler prints its errors once, but each case that meets them should tell them."""

    def __init__(self) -> None:
        self._errors: dict[tuple[Any, Any, int], str] = {}

    def load(self, call: Call, device: str) -> None:
        module = call.kernel.module
        block = 1 if device == "cpu" and not call.cpu_blocks else call.tile_block or 256
        # Each new instance of a generic kernel changes its module.
        key = (module, call.overload() if call.kernel.is_generic else None, block)
        if key not in self._errors:
            self._errors[key] = self._error_of(module, block, device)
        if self._errors.get(key):
            raise Refusal("exception", self._errors[key])

    @staticmethod
    def _error_of(module: Any, block: int, device: str) -> str:
        with tempfile.TemporaryFile() as log:
            try:
                with _printed_to(log):
                    module.load(device, block)
            except Exception as error:  # noqa: BLE001 Warp raises this very class.
                log.seek(0)
                return compile_failure(log.read().decode(errors="replace"), error)
        return ""


class NativeBackend:
    def __init__(self, wp: Any, loader: Loader, device: str) -> None:
        self._wp = wp
        self._loader = loader
        self.device = device
        self.is_cuda = device != "cpu"
        self._memory: dict[int, Any] = {}
        self._volumes: list[Any] = []
        self.built: dict[int, Any] = {}

    def upload(self, data: bytes, label: str) -> int:
        if not data:
            return 0
        # On the CPU, a wp.array would only cost time.
        array: Any = (
            self._bytes(data) if self.is_cuda else np.frombuffer(data, np.uint8).copy()
        )
        address = int(array.ptr if self.is_cuda else array.ctypes.data)
        self._memory[address] = array
        return address

    def download(self, address: int) -> bytes:
        if not address:
            return b""
        array = self._memory[address]
        return bytes((array.numpy() if self.is_cuda else array).tobytes())

    def texture(self, texture: Texture) -> Any:
        return create_texture(self._wp, texture, self.device)

    def volume(self, volume: Volume) -> int:
        self._volumes.append(self._wp.Volume(self._bytes(volume.buffer)))
        return int(self._volumes[-1].id)

    def mesh(self, mesh: Mesh, arrays: dict[str, Any]) -> int:
        return self._keep(create_mesh(self._wp, mesh, arrays))

    def index(self, index: Bvh | HashGrid) -> int:
        return self._keep(create_index(self._wp, index, self.device))

    def run(self, calls: list[Call], backward: bool) -> list[str]:
        wp = self._wp
        with wp.Tape() as tape:
            for call in calls:
                if hasattr(wp.config, "enable_cpu_blocks"):
                    wp.config.enable_cpu_blocks = call.cpu_blocks
                else:
                    call.cpu_blocks = False
                self._loader.load(call, self.device)
                common = {
                    "dim": call.dim,
                    "inputs": call.arguments,
                    "device": self.device,
                }
                if call.tile_block:
                    launch = wp.launch if call.plain_launch else wp.launch_tiled
                    launch(call.kernel, block_dim=call.tile_block, **common)
                else:
                    wp.launch(call.kernel, **common)
        if backward:
            tape.backward()
        if self.is_cuda:
            self._require_live_context()
        return []

    def _keep(self, built: Any) -> int:
        self.built[built.id] = built
        return int(built.id)

    def _bytes(self, data: bytes) -> Any:
        return self._wp.array(
            np.frombuffer(data, np.uint8), self._wp.uint8, device=self.device
        )

    def _require_live_context(self) -> None:
        """Warp only prints a fault, and every later case would then fail for it."""
        self._wp.synchronize_device(self.device)
        try:
            alive = self._bytes(b"alive").numpy().tobytes() == b"alive"
        except RuntimeError:
            alive = False
        if not alive:
            raise Refusal("crash", "a kernel faulted, and Warp lost its CUDA context")

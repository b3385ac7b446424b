"""A Triton driver whose GPU is the emulator, and a backend that stops at PTX."""

from __future__ import annotations

from functools import cache
from typing import Any, NoReturn

from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import ty_to_cpp

from adjudge.launching import limits
from adjudge.triton.launcher import Launcher

# Only ptxas knows. With so few, a block of any size fits.
_REGISTERS_A_THREAD = 32


class EmulatedTarget(GPUTarget):  # type: ignore[misc]
    """To kernels that ask, it is a CUDA GPU like any other."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GPUTarget) and vars(self) == vars(other)

    __hash__ = GPUTarget.__hash__


class PtxBackend(CUDABackend):  # type: ignore[misc]
    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return isinstance(target, EmulatedTarget)

    def make_cubin(self, ptx: str, *_: Any) -> bytes:
        return ptx.encode()

    def hash(self) -> str:
        """It is part of the key in Triton's cache, so no GPU is ever given one of these."""
        return f"{super().hash()}-adjudge-ptx"


@cache
def _claim_emulated_targets() -> None:
    """Triton wants exactly one backend for a target."""
    nvidia = backends["nvidia"]

    class RealBackend(nvidia.compiler):  # type: ignore[misc,name-defined]
        @staticmethod
        def supports_target(target: GPUTarget) -> bool:
            is_cuda = nvidia.compiler.supports_target(target)
            return is_cuda and not PtxBackend.supports_target(target)

    backends["nvidia"] = Backend(RealBackend, nvidia.driver)


class _DeviceIndex(int):
    """0, but as a key it is apart from a real GPU and from other architectures.

    Triton keeps compiled kernels and limits by device.
    """

    arch: str

    def __hash__(self) -> int:
        return hash(self.arch)


class _Utilities:
    def __init__(self, arch: str) -> None:
        self._arch = arch

    def get_device_properties(self, device: Any = None) -> dict[str, int]:
        is_a100 = self._arch == "sm_80"
        return {
            "max_shared_mem": limits(self._arch).max_shared_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": limits(self._arch).processors,
            "warpSize": 32,
            "sm_clock_rate": 1_410_000 if is_a100 else 1_980_000,
            "mem_clock_rate": 1_593_000 if is_a100 else 2_619_000,
            "mem_bus_width": 5120,
        }

    def load_binary(self, name: str, ptx: bytes, *_: Any) -> tuple[Any, ...]:
        """There is no module, which Triton would give to whichever driver is active at its end."""
        from triton import __version__

        loaded = (None, ptx, _REGISTERS_A_THREAD, 0, 1024)
        return loaded[:4] if __version__.startswith("3.3.") else loaded

    def unload_module(self, module: Any) -> None:
        pass

    def set_printf_fifo_size(self, size: int) -> None:
        pass


class EmulatorDriver(DriverBase):  # type: ignore[misc]
    launcher_cls = Launcher

    def __init__(self, arch: str = "sm_80") -> None:
        super().__init__()
        _claim_emulated_targets()
        self.utils = _Utilities(arch)
        self._index = _DeviceIndex()
        self._index.arch = arch
        self._target = EmulatedTarget("cuda", int(arch.removeprefix("sm_")), 32)

    @classmethod
    def is_active(cls) -> bool:
        return False

    def get_current_target(self) -> GPUTarget:
        return self._target

    def get_current_device(self) -> int:
        return self._index

    def set_current_device(self, device: Any) -> None:
        pass

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return divmod(int(self._target.arch), 10)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Any:
        return self.get_empty_cache_for_benchmark

    def get_empty_cache_for_benchmark(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(
            "kernels run on adjudge's emulator here, which cannot time them"
        )


class LastResortDriver(EmulatorDriver):
    """The one that Triton finds on a machine without a GPU."""

    def __init__(self) -> None:
        from adjudge.cuda_on_cpu import answer_queries

        super().__init__()
        answer_queries("sm_80")

    @classmethod
    def is_active(cls) -> bool:
        others = (each.driver for each in backends.values() if each.driver is not cls)
        return not any(other.is_active() for other in others)

"""A buffer as the bytes that Warp sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from adjudge import Array, tensors
from adjudge.warp.plan import Buffer


def _overlaps(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    reach = 1
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride < reach:
            return True
        reach += stride * (extent - 1)
    return False


@dataclass(frozen=True)
class Layout:
    """Strides, offset and size count scalars. A gradient has the layout of its array."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    size: int
    scalar: np.dtype[Any]
    bf16: bool
    dense: bool

    @staticmethod
    def of(buffer: Buffer, bf16: bool) -> Layout:
        data = buffer.data
        strides = tuple(stride // data.itemsize for stride in data.strides)
        # Warp strides between elements only, and a gradient may not overlap itself.
        dense = (
            data.flags.c_contiguous
            or not data[(slice(1),) * buffer.ndim].flags.c_contiguous
            or (buffer.grad is not None and _overlaps(data.shape, strides))
        )
        if dense:
            strides = tuple(
                int(np.prod(data.shape[axis + 1 :])) for axis in range(data.ndim)
            )
            offset, size = 0, data.size
        else:
            reaches = [s * (n - 1) for s, n in zip(strides, data.shape, strict=True)]
            offset = -sum(reach for reach in reaches if reach < 0)
            size = sum(map(abs, reaches)) + 1
        scalar = np.dtype(np.uint16) if bf16 else data.dtype
        return Layout(data.shape, strides, offset, size, scalar, bf16, dense)

    @property
    def byte_strides(self) -> tuple[int, ...]:
        return tuple(stride * self.scalar.itemsize for stride in self.strides)

    @property
    def byte_offset(self) -> int:
        return self.offset * self.scalar.itemsize

    def pack(self, array: Array) -> bytes:
        """The gaps of a view hold NaN, or -1."""
        array = (
            tensors.to_bf16(array)
            if self.bf16
            else array.astype(self.scalar, copy=False)
        )
        if self.dense:
            return array.tobytes()
        storage = bytearray(b"\xff" * (self.size * self.scalar.itemsize))
        self._view(storage)[...] = array
        return bytes(storage)

    def unpack(self, storage: bytes) -> Array:
        array = self._view(bytearray(storage))
        return tensors.from_bf16(array) if self.bf16 else array

    def _view(self, storage: bytearray) -> Array:
        if self.dense:
            return np.frombuffer(storage, self.scalar).reshape(self.shape)
        return np.ndarray(
            self.shape, self.scalar, storage, self.byte_offset, self.byte_strides
        )

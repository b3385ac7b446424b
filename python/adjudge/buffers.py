"""Tensors in a message's payload, as PyTorch tensors with their whole storage."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from adjudge.channel import Json
from adjudge.dtypes import TORCH_TYPES, name_of

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def bits_of(tensor: torch.Tensor) -> torch.Tensor:
    """Integers can be copied and compared in every type, and keep a NaN's payload."""
    return tensor.detach().resolve_neg().view(_INTEGERS[tensor.element_size()])


def encode(tensor: torch.Tensor, payload: bytearray) -> Json:
    """Appends its elements to the payload."""
    begin = len(payload)
    payload += bits_of(tensor).cpu().contiguous().numpy().tobytes()
    return {
        "dtype": "u8" if tensor.dtype == torch.bool else name_of(tensor.dtype),
        "shape": list(tensor.shape),
        "data": [begin, len(payload) - begin],
    }


class Buffer:
    """A tensor of a case: its strides, its offset, and the poison between its elements."""

    def __init__(
        self,
        node: Json,
        payload: bytearray,
        dtype: torch.dtype | None = None,
        device: str = "cpu",
    ) -> None:
        stored = TORCH_TYPES[node["dtype"]]
        begin, length = node["data"]
        raw = np.frombuffer(
            payload, f"i{stored.itemsize}", length // stored.itemsize, begin
        )
        self._node = node
        self._dtype = dtype or stored
        self._held = torch.from_numpy(raw).to(device)
        self._storage = self._held.clone()
        self.tensor = self._lay_out(self._storage).view(self._dtype).detach()
        self._layout = self._layout_now()

    def _lay_out(self, storage: torch.Tensor) -> torch.Tensor:
        node = self._node
        if "strides" not in node:
            return storage.view(node["shape"])
        return storage.as_strided(node["shape"], node["strides"], node["offset"])

    def _layout_now(self) -> tuple[Any, ...]:
        return self.tensor.shape, self.tensor.stride(), self.tensor.data_ptr()

    def _distinct(self, storage: torch.Tensor) -> torch.Tensor:
        """The elements, less those that a stride of 0 repeats."""
        view = self._lay_out(storage)
        return view[tuple(slice(None if step else 1) for step in view.stride())]

    @property
    def repeats_elements(self) -> bool:
        return self._distinct(self._storage).numel() < self.tensor.numel()

    def holds(self, tensor: torch.Tensor) -> bool:
        storages = tensor.untyped_storage(), self._storage.untyped_storage()
        return storages[0].data_ptr() == storages[1].data_ptr()

    def restore(self) -> None:
        self._storage.copy_(self._held)

    def scramble(self, factor: float, low: float, high: float) -> None:
        """Reverses the elements, and scales each float that then stays from `low` to `high`."""
        self.restore()
        elements = self._distinct(self._storage)
        other = elements.flip(list(range(elements.dim())))
        if self._dtype.is_floating_point:
            wide = other.view(self._dtype).double()
            scaled = (wide * factor).to(self._dtype)
            fits = (low <= scaled.double()) & (scaled.double() <= high)
            fits &= (wide * factor).abs() <= torch.finfo(self._dtype).max
            other = torch.where(fits, bits_of(scaled), other)
        elements.copy_(other)

    def changes(self) -> tuple[bool, bool]:
        """Whether an element is no longer the case's, and whether the memory between them is not."""
        moved = self._layout_now() != self._layout
        if torch.equal(self._storage, self._held):
            return moved, False
        differs = self._storage != self._held
        inside = bool(self._lay_out(differs).any())
        self._distinct(differs).fill_(False)
        return moved or inside, bool(differs.any())

"""Lends the storages of tensors to a device for one launch."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from adjudge.channel import Json
from adjudge.dtypes import name_of
from adjudge.launching import Pointer

# Triton specialises on it, and no access is wider.
_ALIGNMENT = 16
_POISONED = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# No process has memory outside this range.
_ADDRESSES = range(1 << 16, 1 << 57)


def _memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")


@dataclass
class _Buffer:
    """The storages that overlap, which is nearly always one."""

    begin: int
    end: int
    pointers: list[Pointer] = field(default_factory=list)
    #: The bytes that go after it on the device.
    tail: int = 0
    #: Of a storage on a GPU.
    host_copy: torch.UntypedStorage | None = None

    @property
    def skew(self) -> int:
        """The bytes that go before it on the device, so that it keeps its alignment."""
        return self.begin % _ALIGNMENT

    @property
    def label(self) -> str:
        return ", ".join(dict.fromkeys(pointer.name for pointer in self.pointers))

    def content(self) -> memoryview:
        tensor = self.pointers[0].tensor
        if tensor.is_cpu:
            return _memory(self.begin, self.end - self.begin)
        if self.host_copy is None:
            self.host_copy = tensor.untyped_storage().cpu()
        return _memory(self.host_copy.data_ptr(), self.end - self.begin)

    def describe(self) -> Json:
        size = self.skew + self.end - self.begin + self.tail
        described = {"label": self.label, "bytes": size}
        for pointer in self.pointers:
            if pointer.tensor.dtype in _POISONED:
                dtype = name_of(pointer.tensor.dtype)
                return {**described, "dtype": dtype, "first": self.skew}
        return described

    def words(self) -> np.ndarray:
        """Its content, if that is integers of 64 bits; else nothing."""
        if self.pointers[0].tensor.dtype not in (torch.int64, torch.uint64):
            return np.empty(0, np.int64)
        return np.frombuffer(self.content(), np.int64, (self.end - self.begin) // 8)


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    storage = tensor.untyped_storage()
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


def _live_tensors() -> Iterator[torch.Tensor]:
    for each in gc.get_objects():
        if (
            type(each) in (torch.Tensor, torch.nn.Parameter)
            and each.is_cpu
            and torch._C._has_storage(each)
        ):
            yield each


class Loans:
    def __init__(self, arguments: Sequence[bytes | Pointer], whole_words: bool) -> None:
        """With `whole_words`, the kernel may swap the word that holds a storage's last bf16."""
        self._whole_words = whole_words
        self._arguments = arguments
        self._pointers = [each for each in arguments if isinstance(each, Pointer)]
        for pointer in self._pointers:
            if pointer.tensor.is_meta or pointer.tensor.layout != torch.strided:
                raise ValueError(
                    f"{pointer.name} is a sparse or meta tensor, which has no memory to point to"
                )
        self._follows_addresses = False
        self._gather()

    def _gather(self) -> None:
        self._buffers: list[_Buffer] = []
        self._buffer_of: dict[int, int] = {}
        extents = [(_extent(pointer.tensor), pointer) for pointer in self._pointers]
        for (begin, end), pointer in sorted(extents, key=lambda each: each[0]):
            if not self._buffers or begin >= self._buffers[-1].end:
                self._buffers.append(_Buffer(begin, end))
            self._buffers[-1].end = max(self._buffers[-1].end, end)
            self._buffers[-1].pointers.append(pointer)
            self._buffer_of[id(pointer)] = len(self._buffers) - 1
        for buffer in self._buffers if self._whole_words else ():
            if any(each.tensor.dtype == torch.bfloat16 for each in buffer.pointers):
                buffer.tail = -buffer.end % 4

    def _integers(self) -> Iterator[tuple[Json, str, np.ndarray]]:
        """Where addresses may hide: the place, its name, and its words."""
        for index, argument in enumerate(self._arguments):
            if isinstance(argument, bytes):
                words = np.frombuffer(argument, np.int64, len(argument) // 8)
                yield {"argument": index}, f"argument {index + 1}", words
        for index, buffer in enumerate(self._buffers):
            yield {"buffer": index}, buffer.label, buffer.words()

    def follow_addresses(self) -> bool:
        """Lends the live tensors too whose data_ptr() is among the integers. False if none is."""
        unmet: list[tuple[int, int, torch.Tensor]] | None = None
        found = True
        while found:
            found = False
            for _, name, words in self._integers():
                if not ((words >= _ADDRESSES.start) & (words < _ADDRESSES.stop)).any():
                    continue
                if unmet is None:
                    unmet = [(*_extent(tensor), tensor) for tensor in _live_tensors()]
                others = []
                for begin, end, tensor in unmet:
                    (hits,) = np.nonzero((words >= begin) & (words < end))
                    if hits.size == 0:
                        others.append((begin, end, tensor))
                        continue
                    label = name if words.size == 1 else f"{name}[{hits[0]}]"
                    self._pointers.append(Pointer(tensor, f"*{label}"))
                    found = self._follows_addresses = True
                unmet = others
            self._gather()
        return self._follows_addresses

    def _links(self) -> Iterator[Json]:
        for index, argument in enumerate(self._arguments):
            if isinstance(argument, Pointer):
                to, tensor = self._buffer_of[id(argument)], argument.tensor
                # An empty view has no data_ptr().
                start = _extent(tensor)[0] + tensor.storage_offset() * tensor.itemsize
                offset = start - self._buffers[to].begin + self._buffers[to].skew
                yield {"argument": index, "at": argument.at, "to": to, "offset": offset}
        for place, _, words in self._integers() if self._follows_addresses else ():
            skew = self._buffers[place["buffer"]].skew if "buffer" in place else 0
            for to, buffer in enumerate(self._buffers):
                for at in np.flatnonzero(
                    (words >= buffer.begin) & (words < buffer.end)
                ):
                    offset = int(words[at]) - buffer.begin + buffer.skew
                    yield {
                        **place,
                        "at": skew + 8 * int(at),
                        "to": to,
                        "offset": offset,
                    }

    def request(self) -> tuple[Json, bytes]:
        """The fields and the payload of a `launch_on`."""
        arguments = [
            each if isinstance(each, bytes) else each.within for each in self._arguments
        ]
        parts: list[bytes | memoryview] = list(arguments)
        for buffer in self._buffers:
            parts += [bytes(buffer.skew), buffer.content(), bytes(buffer.tail)]
        fields = {
            "argument_bytes": [len(each) for each in arguments],
            "buffers": [buffer.describe() for buffer in self._buffers],
            "pointers": list(self._links()),
        }
        return fields, b"".join(parts)

    def take_back(self, answer: Json, changed: bytearray) -> None:
        rest = memoryview(changed)
        for index, offset, size in answer["changes"]:
            buffer = self._buffers[index]
            stretch, rest = rest[:size], rest[size:]
            start, content = offset - buffer.skew, buffer.content()
            first, last = max(-start, 0), min(size, len(content) - start)
            if any(stretch[:first]) or any(stretch[last:]):
                answer["findings"].append(
                    f"out-of-bounds write just beside '{buffer.label}'"
                )
            content[start + first : start + last] = stretch[first:last]
        for buffer in self._buffers:
            if self._follows_addresses:
                self._restore_addresses(buffer.words(), answer["addresses"])
            if buffer.host_copy is not None:
                buffer.pointers[0].tensor.untyped_storage().copy_(buffer.host_copy)

    def _restore_addresses(self, words: np.ndarray, addresses: list[int]) -> None:
        """The device's addresses mean nothing after the launch."""
        on_device = words.copy()
        for buffer, address in zip(self._buffers, addresses, strict=True):
            offsets = on_device - (address + buffer.skew)
            inside = (offsets >= 0) & (offsets < buffer.end - buffer.begin)
            words[inside] = buffer.begin + offsets[inside]

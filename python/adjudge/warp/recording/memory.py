"""A copy of the memory that a tape touches, which tells what has changed since the last look."""

from __future__ import annotations

import bisect
import ctypes
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

Span = tuple[int, int]  # Of addresses, without its end.
Changes = list[tuple[int, bytes]]  # An address, and what is now there.

_BLOCK = 64


def read(span: Span) -> bytes:
    return bytes((ctypes.c_char * (span[1] - span[0])).from_address(span[0]))


@dataclass(eq=False)
class Region:
    start: int
    first: bytearray  # Each byte as it was first seen.
    last: bytearray
    number: int  # In the order in which they were seen.

    @property
    def end(self) -> int:
        return self.start + len(self.first)


def _differences(start: int, old: bytearray, new: bytes) -> Changes:
    if old == new:
        return []
    if len(new) <= 4 * _BLOCK:
        return [(start, new)]
    differs = np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)
    blocks = np.logical_or.reduceat(differs, np.arange(0, len(new), _BLOCK))
    edges = (np.flatnonzero(np.diff(blocks, prepend=0, append=0)) * _BLOCK).tolist()
    return [(start + a, new[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)]


class Memory:
    """Its regions are disjoint: views that overlap share one."""

    def __init__(self) -> None:
        self.regions: list[Region] = []  # By address.
        self._starts: list[int] = []
        self._seen = 0

    def region_at(self, address: int) -> Region:
        return self.regions[bisect.bisect_right(self._starts, address) - 1]

    def sync(self, spans: Iterable[Span]) -> Changes:
        """What is seen for the first time is no change."""
        changes = self.peek(spans)
        for address, data in changes:
            region = self.region_at(address)
            at = address - region.start
            region.last[at : at + len(data)] = data
        return changes

    def peek(self, spans: Iterable[Span]) -> Changes:
        """The same, but they will be changes again at the next look."""
        changes: Changes = []
        for span in dict.fromkeys(spans):
            if span[0] < span[1]:
                changes += _differences(span[0], self._known(span), read(span))
        return changes

    def undo(self, changes: Changes) -> None:
        """Of `peek`, in the real memory."""
        for address, data in changes:
            known = self._known((address, address + len(data)))
            ctypes.memmove(address, bytes(known), len(known))

    def _known(self, span: Span) -> bytearray:
        region = self._region_for(span)
        return region.last[span[0] - region.start : span[1] - region.start]

    def _region_for(self, span: Span) -> Region:
        start, end = span
        first = bisect.bisect_right(self._starts, start)
        if first > 0 and self.regions[first - 1].end > start:
            first -= 1
            if self.regions[first].end >= end:
                return self.regions[first]
        last = bisect.bisect_left(self._starts, end)
        parts = self.regions[first:last]
        if parts:
            start, end = min(start, parts[0].start), max(end, parts[-1].end)
        now = read((start, end))
        self._seen += 1
        whole = Region(start, bytearray(now), bytearray(now), self._seen)
        for part in parts:
            whole.first[part.start - start : part.end - start] = part.first
            whole.last[part.start - start : part.end - start] = part.last
        self.regions[first:last] = [whole]
        self._starts[first:last] = [start]
        return whole

"""The steps that are no launches, from the arguments of Warp's functions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import warp

from adjudge.warp.recording.timeline import Step
from adjudge.warp.recording.views import Unrecordable, View, views_at, views_within

wp: Any = warp

# Functions of warp.utils that run outside any kernel, with the arguments that they only read.
NATIVE = {
    "array_sum": ("values",),
    "array_inner": ("a", "b"),
    "array_scan": ("in_array",),
    "radix_sort_pairs": (),
    "segmented_sort_pairs": (),
    "runlength_encode": ("values",),
}


def _unfollowed(name: str, given: Mapping[str, Any], reads: tuple[str, ...]) -> Step:
    step = Step("native", name, details={"problem": f"{name} has no reference"})
    for label, value in given.items():
        step.views += views_within(label, value, label not in reads)
    return step


def native(name: str, given: Mapping[str, Any]) -> Step:
    return _unfollowed(f"wp.utils.{name}", given, NATIVE[name])


def fill(given: Mapping[str, Any]) -> Step:
    return Step("fill", "fill", views=views_within("array", given["self"]))


def func(backward: Any, arrays: list[Any], place: str, entry: int) -> Step:
    step = Step("func", getattr(backward, "__name__", "function"), place, entry=entry)
    for number, array in enumerate(arrays):
        step.views += views_within(f"arrays[{number}]", array, False)
    return step


def _window(
    name: str, array: Any, offset: int, count: int, is_flat: bool
) -> list[View]:
    shape, strides = array.shape, array.strides
    if is_flat or array.ndim == 1:
        shape, strides = (count,), strides[-1:]
        if array.is_contiguous:
            strides = (wp.types.type_size_in_bytes(array.dtype),)
    views = views_at(name, array.dtype, array.ptr + offset * strides[0], shape, strides)
    for view in views:
        view.owner, view.may_write = array, name == "dest"
    return views


def copy(given: Mapping[str, Any]) -> Step:
    dest, source = given["dest"], given["src"]
    unfollowed = _unfollowed("wp.copy", {"dest": dest, "src": source}, ("src",))
    if not all(
        isinstance(a, wp.array) and a.ptr and a.device.is_cpu for a in (dest, source)
    ):
        return unfollowed
    count = int(given.get("count") or source.size)
    offsets = [int(given.get(f"{side}_offset", 0)) for side in ("dest", "src")]
    # Warp refuses these, and nothing beyond an array may be read before it does.
    if any(
        min(at, count) < 0 or at + count > a.size
        for at, a in zip(offsets, (dest, source), strict=True)
    ):
        return unfollowed
    is_flat = dest.is_contiguous and source.is_contiguous
    if (
        not is_flat
        and dest.ndim + source.ndim > 2
        and (any(offsets) or dest.shape != source.shape)
    ):
        return unfollowed
    try:
        to = _window("dest", dest, offsets[0], count, is_flat)
        origin = _window("src", source, offsets[1], count, is_flat)
    except Unrecordable:
        return unfollowed
    if [(v.dtype, v.shape) for v in to] != [(v.dtype, v.shape) for v in origin]:
        return unfollowed
    root = source
    while isinstance(getattr(root, "_ref", None), wp.array):
        root = root._ref
    return Step(
        "copy",
        "wp.copy",
        views=to + origin,
        details={"from_host": root.deleter is None},
    )

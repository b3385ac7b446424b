"""A launch's arguments as the inputs of a case: where in memory each one's scalars lie."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import warp
from warp._src import codegen, types

from adjudge.channel import Json
from adjudge.warp.recording.memory import Span, read
from adjudge.warp.recording.writes import Writes

wp: Any = warp

# A case takes a bool as u8, and a uint64 as i64.
_DTYPES = {
    "bool": ("u8", 1),
    "uint8": ("u8", 1),
    "int8": ("i8", 1),
    "uint16": ("u16", 2),
    "int16": ("i16", 2),
    "uint32": ("u32", 4),
    "int32": ("i32", 4),
    "uint64": ("i64", 8),
    "int64": ("i64", 8),
    "float16": ("f16", 2),
    "bfloat16": ("bf16", 2),
    "float32": ("f32", 4),
    "float64": ("f64", 8),
}
_SIZES = dict(_DTYPES.values())
OBJECT_KINDS = {"Mesh": "mesh", "Bvh": "bvh", "HashGrid": "grid", "Volume": "volume"}


class Unrecordable(Exception):
    """A case cannot hold this argument."""


@dataclass
class View:
    name: str
    dtype: str
    shape: tuple[int, ...]  # An array's own axes, and then an element's.
    strides: tuple[int, ...]  # In bytes.
    address: int = 0
    constant: bytes | None = None  # In place of an address, for a value.
    rank: int = 0  # How many axes are an array's own.
    may_write: bool = False
    array: str = (
        ""  # Its own name, or that of the array of structs that it is a field of.
    )
    owner: Any = field(default=None, compare=False)  # It keeps the memory alive.

    @property
    def span(self) -> Span:
        if self.constant is not None or 0 in self.shape:
            return 0, 0
        reaches = [s * (n - 1) for s, n in zip(self.strides, self.shape, strict=True)]
        low = self.address + sum(reach for reach in reaches if reach < 0)
        return low, low + sum(map(abs, reaches)) + _SIZES[self.dtype]

    @property
    def to_gradient(self) -> int:
        """From a scalar's address to that of its gradient, as the array now stands; 0 for none."""
        grad = getattr(self.owner, "grad", None) if "f" in self.dtype else None
        if not isinstance(grad, wp.array) or not grad.ptr or self.span == (0, 0):
            return 0
        return int(grad.ptr - self.owner.ptr)

    @property
    def gradient_span(self) -> Span:
        shift = self.to_gradient
        return (self.span[0] + shift, self.span[1] + shift) if shift else (0, 0)


def _dense(shape: Sequence[int], size: int) -> tuple[int, ...]:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _constant(name: str, dtype: str, shape: tuple[int, ...], data: bytes) -> View:
    return View(name, dtype, shape, _dense(shape, _SIZES[dtype]), constant=data)


def _parts(name: str, kind: Any, at: int = 0) -> Iterator[tuple[str, Any, int]]:
    """The numbers in an array's element: each one's name, type and offset."""
    if isinstance(kind, codegen.Struct):
        for label, var in kind.vars.items():
            offset = at + getattr(kind.ctype, label).offset
            yield from _parts(f"{name}.{label}", var.type, offset)
    else:
        yield name, types.type_to_warp(kind), at


def _scalar_of(name: str, kind: Any) -> tuple[str, tuple[int, ...]]:
    """Its name in Warp, and the shape of a number of this type."""
    scalar = getattr(getattr(kind, "_wp_scalar_type_", kind), "__name__", "")
    if scalar not in _DTYPES:
        raise Unrecordable(
            f"'{name}' is a {types.type_repr(kind)}, which a case cannot hold"
        )
    return scalar, tuple(getattr(kind, "_shape_", ()))


def views_at(
    name: str, dtype: Any, address: int, shape: Sequence[int], strides: Sequence[int]
) -> list[View]:
    views = []
    for part, kind, offset in _parts(name, dtype):
        scalar, inner = _scalar_of(part, kind)
        own, size = _DTYPES[scalar]
        steps = (*strides, *_dense(inner, size))
        view = View(part, own, (*shape, *inner), steps, address + offset)
        view.rank, view.array = len(shape), name
        views.append(view)
    return views


def views_of(name: str, array: Any, may_write: bool = False) -> list[View]:
    views = views_at(name, array.dtype, array.ptr or 0, array.shape, array.strides)
    for view in views:
        view.owner, view.may_write = array, may_write
    return views


def views_within(name: str, value: Any, may_write: bool = True) -> list[View]:
    """Of the arrays in any value, as far as they can be told."""
    if isinstance(value, wp.indexedarray):
        value = value.data
    if isinstance(value, wp.array) and value.device is not None and value.device.is_cpu:
        try:
            return views_of(name, value, may_write)
        except Unrecordable:
            return []
    labels = getattr(getattr(value, "_cls", None), "vars", ())
    return [
        view
        for label in labels
        for view in views_within(f"{name}.{label}", getattr(value, label), may_write)
    ]


class Objects:
    """The meshes, BVHs, grids and volumes that are alive, which kernels know by their ids."""

    def __init__(self) -> None:
        self.alive: weakref.WeakSet[Any] = weakref.WeakSet()
        self._builds: weakref.WeakKeyDictionary[Any, list[View]] = (
            weakref.WeakKeyDictionary()
        )

    def by_id(self) -> dict[int, Any]:
        return {each.id: each for each in self.alive if getattr(each, "id", None)}

    def note_build(self, grid: Any, points: Any, radius: float, groups: Any) -> None:
        """Warp keeps neither a grid's points nor its radius."""
        dims = [getattr(grid, f"_dim_{axis}", 0) for axis in "xyz"]
        parts = {
            "points": (
                "f" + str(points.numpy().itemsize * 8),
                points.numpy().reshape(-1, 3),
            ),
            "cell_width": ("f64", np.array(radius, np.float64)),
            "dims": ("i32", np.array(dims, np.int32)),
        }
        if groups is not None:
            parts["groups"] = "i32", groups.numpy().ravel()
        self._builds[grid] = [
            _constant(part, dtype, data.shape, data.tobytes())
            for part, (dtype, data) in parts.items()
        ]

    def views_of(self, name: str, kind: str, it: Any) -> list[View]:
        if kind == "grid":
            if it not in self._builds:
                raise Unrecordable(
                    "its wp.HashGrid was built before the recording began"
                )
            return [
                replace(view, name=f"{name}.{view.name}") for view in self._builds[it]
            ]
        if kind == "volume":
            [view] = views_of(f"{name}.nanovdb", it.array())
            view.owner, view.rank = it, 0
            return [view]
        parts = ("points", "velocities", "indices", "lowers", "uppers", "groups")
        arrays = {part: getattr(it, part, None) for part in parts}
        return [
            view
            for part, array in arrays.items()
            if array is not None and array.size > 0
            for view in views_of(f"{name}.{part}", array)
        ]


class Arguments:
    """From the packed parameters, which are what the kernel gets. Raises Unrecordable."""

    def __init__(
        self,
        kernel: Any,
        packed: Sequence[Any],
        values: Sequence[Any],
        writes: Writes,
        objects: Objects,
    ) -> None:
        self.views: list[View] = []
        self.params: Json = {}
        self._writes = writes
        self._objects = objects
        self._numbers: dict[int, int] = {}  # By id.
        for i, parameter in enumerate(kernel.adj.args):
            value = values[i] if i < len(values) else None
            self._add(
                parameter.label, parameter.type, ctypes.addressof(packed[i]), value
            )

    def _param(self, name: str, word: str) -> None:
        self.params.setdefault(name, []).append(word)

    def _add(self, name: str, kind: Any, at: int, value: Any) -> None:
        if isinstance(kind, codegen.Struct):
            for label, var in kind.vars.items():
                offset = at + getattr(kind.ctype, label).offset
                member = getattr(value, label, None)
                self._add(f"{name}.{label}", var.type, offset, member)
        elif types.is_array(kind):
            self._add_array(name, kind, at, value)
        elif "Texture" in getattr(kind, "__name__", ""):
            self._add_texture(name, value)
        else:
            scalar, shape = _scalar_of(name, types.type_to_warp(kind))
            dtype, size = _DTYPES[scalar]
            data = read((at, at + size * math.prod(shape)))
            self._add_view(_constant(name, dtype, shape, data), scalar)

    def _add_array(self, name: str, kind: Any, at: int, value: Any) -> None:
        if (family := types.concrete_array_type(kind)) is not wp.array:
            raise Unrecordable(
                f"'{name}' is a wp.{family.__name__}, which is not recorded"
            )
        array = types.array_t.from_address(at)
        shape = array.shape[: kind.ndim]
        views = views_at(
            name, kind.dtype, array.data, shape, array.strides[: kind.ndim]
        )
        may_write = self._writes.may_write(name.rpartition(".")[2], kind.ndim)
        is_owner = getattr(value, "ptr", array.data) == array.data
        for view, (_, part, _) in zip(views, _parts(name, kind.dtype), strict=True):
            view.owner, view.may_write = value if is_owner else None, may_write
            self._add_view(view, _scalar_of(name, part)[0])

    def _add_texture(self, name: str, texture: Any) -> None:
        if not getattr(texture, "_host_ptr", 0) or getattr(
            texture, "is_mipmapped", False
        ):
            raise Unrecordable(f"the texture '{name}' is empty, or has mipmaps")
        extents = (texture.depth, texture.height, texture.width)[-texture.ndim :]
        shape = (*extents, texture.num_channels)
        dtype, size = _DTYPES[texture.dtype.__name__]
        address = ctypes.cast(texture._host_ptr, ctypes.c_void_p).value or 0
        view = View(name, dtype, shape, _dense(shape, size), address, owner=texture)
        self.views.append(view)
        words = [wp.TextureFilterMode(texture.filter_mode).name]
        for axis in "uvw"[: texture.ndim]:
            words.append(
                wp.TextureAddressMode(getattr(texture, f"address_mode_{axis}")).name
            )
        words += ["normalized"] * texture.normalized_coords
        self._param("samplers", f"{name}={','.join(words).lower()}")

    def _add_view(self, view: View, scalar: str) -> None:
        self.views.append(view)
        if (
            scalar != "uint64"
            or 0 in view.shape
            or not (alive := self._objects.by_id())
        ):
            return
        data = view.constant or read(view.span)
        start = 0 if view.constant else view.address - view.span[0]
        ids = (
            np.ndarray(view.shape, np.uint64, data, start, view.strides)
            .ravel()
            .tolist()
        )
        if not any(each in alive for each in ids):
            return
        numbers = [self._number(alive[each]) if each in alive else 0 for each in ids]
        view.constant = np.array(numbers, np.int64).tobytes()
        view.strides = _dense(view.shape, 8)
        self._param("ids", view.name)

    def _number(self, it: Any) -> int:
        """A case numbers its objects from 1."""
        if it.id not in self._numbers:
            self._numbers[it.id] = len(self._numbers) + 1
            kind = next(
                k for c, k in OBJECT_KINDS.items() if isinstance(it, getattr(wp, c))
            )
            name = f"{kind}_{len(self._numbers)}"
            self._param("objects", f"{name}={kind}")
            self.views += self._objects.views_of(name, kind, it)
        return self._numbers[it.id]

"""Moves what Warp has built on its CPU, such as a mesh and its tree, to another device's memory.

The layouts differ between releases, so they are read from the headers of the Warp at hand.
"""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable
from typing import Any

from adjudge.channel import Declined
from adjudge.warp.library import Library

Upload = Callable[[bytes, str], int]

_HEADERS = ("mesh.h", "bvh.h", "solid_angle.h", "hashgrid.h")
_PLAIN: dict[str, Any] = {
    "int": ctypes.c_int,
    "float": ctypes.c_float,
    "vec3": ctypes.c_float * 3,
    "bounds3": ctypes.c_float * 6,
}
_FIELD = re.compile(r"^    ([\w<>]+)(\*?) (\w+)(?: = [^;]+)?;", re.MULTILINE)
# Of a node's lower or upper half: a corner, and one word of links.
_HALF_NODE_BYTES = 16


@functools.cache
def layout_of(library: Library, name: str, real: Any = None) -> Any:
    """A ctypes.Structure, in which each pointer is an integer. `real` is a template's type."""
    text = "".join((library.folder / "native" / h).read_text() for h in _HEADERS)
    found = re.search(
        rf"(?:struct|class) {name} {{.*?^}};", text, re.MULTILINE | re.DOTALL
    )
    if found is None:
        raise Declined(f"Warp {library.version} has a type that is not known: {name}")

    def type_of(kind: str, star: str) -> Any:
        if star:
            return ctypes.c_uint64
        if kind == "Type":
            return real
        if kind.startswith("array_t<"):
            return library.internal("types").array_t
        return _PLAIN.get(kind) or layout_of(library, kind)

    fields = [(n, type_of(kind, star)) for kind, star, n in _FIELD.findall(found[0])]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def copy_of(library: Library, name: str, address: int, real: Any = None) -> Any:
    layout = layout_of(library, name, real)
    return layout.from_buffer_copy(ctypes.string_at(address, ctypes.sizeof(layout)))


def move_fields(struct: Any, sizes: dict[str, int], upload: Upload, label: str) -> None:
    """Uploads so many bytes from each of these pointers, and makes it point at the copy."""
    for field, size in sizes.items():
        if address := getattr(struct, field):
            data = ctypes.string_at(address, size)
            setattr(struct, field, upload(data, f"{label}.{field}"))


def move_bvh(bvh: Any, upload: Upload, label: str) -> None:
    """Changes a copy of a BVH struct in place."""
    nodes, items = bvh.max_nodes, bvh.num_items
    sizes = {
        "node_lowers": _HALF_NODE_BYTES * nodes,
        "node_uppers": _HALF_NODE_BYTES * nodes,
        "node_parents": 4 * nodes,
        "primitive_indices": 4 * items,
        "root": 4,
        "item_lowers": 12 * items,
        "item_uppers": 12 * items,
        "item_groups": 4 * items,
    }
    move_fields(bvh, sizes, upload, label)


def move_mesh(
    library: Library, on_cpu: Any, arrays: dict[str, Any], upload: Upload, label: str
) -> int:
    """Gives the id of the copy. `arrays` describe the mesh's own, which are on the device."""
    mesh = copy_of(library, "Mesh", on_cpu.id)
    for name in ("points", "velocities", "indices"):
        if name in arrays:
            setattr(mesh, name, arrays[name].__ctype__())
    expansion = ctypes.sizeof(layout_of(library, "SolidAngleProps"))
    sizes = {"solid_angle_props": expansion * (2 * mesh.num_tris - 1)}
    move_fields(mesh, sizes, upload, label)
    move_bvh(mesh.bvh, upload, label)
    mesh.lowers, mesh.uppers = mesh.bvh.item_lowers, mesh.bvh.item_uppers
    return upload(bytes(mesh), label)


def move_index(library: Library, on_cpu: Any, upload: Upload, label: str) -> int:
    """Gives the id of the copy of a wp.Bvh or a wp.HashGrid."""
    if isinstance(on_cpu, library.wp.Bvh):
        bvh = copy_of(library, "BVH", on_cpu.id)
        move_bvh(bvh, upload, label)
        return upload(bytes(bvh), label)
    grid = copy_of(library, "HashGrid_t", on_cpu.id, on_cpu.dtype._type_)
    points, cells = grid.num_points, grid.dim_x * grid.dim_y * grid.dim_z
    sizes = {"point_cells": 4 * points, "point_ids": 4 * points}
    sizes |= {"cell_starts": 4 * cells, "cell_ends": 4 * cells}
    if getattr(grid, "has_groups", False):
        sizes["point_keys"] = 8 * points
    move_fields(grid, sizes, upload, label)
    return upload(bytes(grid), label)

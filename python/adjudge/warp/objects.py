"""Warp source that builds a BVH or a hash grid, or finds a root. Runs and scripts share it."""

from __future__ import annotations

from collections.abc import Callable

from adjudge import Array
from adjudge.warp.plan import Bvh, HashGrid

# A module of its own, so that only a case with roots has it compiled.
ROOTS = """
@wp.kernel(module="unique", enable_backward=False)
def find_root(tree: wp.uint64, is_mesh: bool, group: int, root: wp.array(dtype=int)):
    if is_mesh:
        root[0] = wp.mesh_get_group_root(tree, group)
    else:
        root[0] = wp.bvh_get_group_root(tree, group)


def root_of(tree, group):
    root = wp.zeros(1, dtype=int, device=tree.device)
    inputs = [tree.id, isinstance(tree, wp.Mesh), group, root]
    wp.launch(find_root, 1, inputs, device=tree.device)
    return int(root.numpy()[0])
"""

_VECTORS = {"float16": "wp.vec3h", "float32": "wp.vec3", "float64": "wp.vec3d"}


def statements(
    name: str, built: Bvh | HashGrid, spell: Callable[[Array], str]
) -> list[str]:
    """They assign the object to `name`, on `device`. `spell` gives an expression for an array."""
    keywords = ", ".join(
        f"{key}=wp.array({spell(data)}, {_VECTORS.get(data.dtype.name, 'int')}, device=device)"
        for key, data in built.arrays.items()
    )
    if isinstance(built, Bvh):
        return [f"{name} = wp.Bvh({keywords})"]
    scalar = built.arrays["points"].dtype.name
    dtype = "" if scalar == "float32" else f", dtype=wp.{scalar}"
    lines = [f"{name} = wp.HashGrid(*{tuple(built.dims)}, device=device{dtype})"]
    if built.arrays["points"].size > 0:
        lines.append(f"{name}.build({keywords}, radius={built.cell_width!r})")
    return lines

"""Has Warp load the grids that grid_test.cpp built in a folder, and compares what it finds."""

import sys
from pathlib import Path

import numpy as np
import warp as wp
from numpy.testing import assert_array_equal

wp.set_module_options({"enable_backward": False})

VALUE_TYPES = {
    "f32x1": wp.float32,
    "f32x3": wp.vec3f,
    "f32x4": wp.vec4f,
    "f64x1": wp.float64,
    "f64x3": wp.vec3d,
    "f64x4": wp.vec4d,
    "i32x1": wp.int32,
    "u32x1": wp.uint32,
    "i64x1": wp.int64,
}
# An inactive voxel of a leaf, then the rest of a lower node, of an upper node and of the root.
UNLISTED = np.array(
    [[1, 1, 1], [100, 100, 100], [3000, 0, 0], [-99999, 0, 0]], np.int32
)


def make_lookup(dtype):
    @wp.kernel
    def lookup(
        grid: wp.uint64, at: wp.array(dtype=wp.vec3i), out: wp.array(dtype=dtype)
    ):
        voxel = at[wp.tid()]
        out[wp.tid()] = wp.volume_lookup(
            grid, voxel[0], voxel[1], voxel[2], dtype=dtype
        )

    return lookup


@wp.kernel
def lookup_index(
    grid: wp.uint64, at: wp.array(dtype=wp.vec3i), out: wp.array(dtype=wp.int32)
):
    voxel = at[wp.tid()]
    out[wp.tid()] = wp.volume_lookup_index(grid, voxel[0], voxel[1], voxel[2])


@wp.kernel
def to_index(
    grid: wp.uint64, at: wp.array(dtype=wp.vec3i), out: wp.array(dtype=wp.vec3f)
):
    out[wp.tid()] = wp.volume_world_to_index(grid, wp.vec3f(at[wp.tid()]))


LOOKUPS = {name: make_lookup(dtype) for name, dtype in VALUE_TYPES.items()}


def run(kernel, volume, at, dtype):
    out = wp.empty(len(at), dtype=dtype)
    wp.launch(kernel, len(at), [volume.id, wp.array(at, dtype=wp.vec3i), out])
    return out.numpy().reshape(len(at), -1)


def check(path):
    def load(part):
        return np.load(path.with_suffix(f".{part}.npy"))

    name = path.stem
    volume = wp.Volume.load_from_nvdb(path.read_bytes())
    ijk, indices = np.ascontiguousarray(load("voxels")[:, :3]), load("voxels")[:, 3]

    info = volume.get_grid_info()
    assert info.name == "built"
    assert_array_equal(
        np.array(info.transform_matrix).flat, [0, -2, 0, 1, 0, 0.5, 0, 0, 4]
    )
    assert_array_equal(run(to_index, volume, [[6, 23, 46]], wp.vec3f), [[1, 2, 4]])
    assert_array_equal(volume.get_voxels().numpy()[indices], ijk)
    assert_array_equal(run(lookup_index, volume, ijk, wp.int32)[:, 0], indices)
    unlisted = run(lookup_index, volume, UNLISTED, wp.int32)[:, 0]
    assert_array_equal(unlisted >= 0, [not name.startswith("on_"), False, False, False])

    if name == "on_index":  # Warp's own builder numbers them in the same order.
        theirs = wp.Volume.allocate_by_voxels(
            wp.array(ijk, dtype=wp.vec3i), 1.0, device="cpu"
        )
        assert_array_equal(theirs.get_voxels().numpy(), volume.get_voxels().numpy())
    assert volume.is_index == (name not in VALUE_TYPES)
    if name in VALUE_TYPES:
        at = np.concatenate([ijk, load("tiles"), UNLISTED])
        expected = [
            load("values"),
            load("tile_values"),
            np.tile(load("background"), (4, 1)),
        ]
        got = run(LOOKUPS[name], volume, at, VALUE_TYPES[name])
        assert_array_equal(got, np.concatenate(expected), err_msg=name)


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.nvdb"))
    with wp.ScopedDevice("cpu"):
        for grid_path in paths:
            check(grid_path)
    print(f"{len(paths)} grids agree")

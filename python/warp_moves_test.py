"""Warp's tile moves and atomics: what adjudge finds, and the same by a route without adjudge."""

import importlib.util
import sys
import unittest

from rig_test import ROOT, Check, folder

if importlib.util.find_spec("warp") is None:
    sys.exit(77)

import numpy as np
import warp as wp

wp.config.kernel_cache_dir = str(folder())
KNOWN_VERSION = wp.config.version == "1.20.1"
Floats = wp.array(dtype=float)


@wp.kernel
def least(start: Floats, x: Floats, out: Floats):
    out[0] = start[0]
    for i in range(2):
        wp.atomic_min(out, 0, x[i])


@wp.kernel
def sort(keys: Floats, values: Floats):
    tile_keys = wp.tile_load(keys, 3, storage="shared")
    tile_values = wp.tile_load(values, 3, storage="shared")
    wp.tile_sort(tile_keys, tile_values)
    wp.tile_store(keys, tile_keys)
    wp.tile_store(values, tile_values)


@wp.kernel
def copy(x: wp.array(dtype=wp.vec2), out: wp.array(dtype=wp.vec2)):
    wp.tile_store(out, wp.tile_load(x, 2, storage="shared"))


def floats(numbers):
    return wp.array(numbers, dtype=float, device="cpu", requires_grad=True)


def least_of(start, x):
    """The value, and the gradients from Warp's tape."""
    arrays = [floats([start]), floats(x), floats([0.0])]
    with wp.Tape() as tape:
        wp.launch(least, dim=1, inputs=arrays, device="cpu")
    value = float(arrays[2].numpy()[0])
    tape.backward(arrays[2])
    return value, float(arrays[0].grad.numpy()[0]), arrays[1].grad.numpy().tolist()


@unittest.skipUnless(KNOWN_VERSION, "these are the defects of Warp 1.20.1")
class SecondRoute(unittest.TestCase):
    def test_what_an_atomic_replaces_keeps_its_gradient(self):
        value, by_start, _ = least_of(5.0, [1.0, 2.0])
        self.assertEqual(least_of(6.0, [1.0, 2.0])[0] - value, 0)
        self.assertEqual(by_start, 1)

    def test_each_tie_takes_the_whole_seed(self):
        value, _, by_x = least_of(5.0, [1.0, 1.0])
        self.assertEqual(least_of(5.0, [2.0, 2.0])[0] - value, 1)
        self.assertEqual(sum(by_x), 2)

    def test_the_sort_loses_an_infinite_key_and_its_value(self):
        keys, values = floats([np.inf, 1.0, 2.0]), floats([7.0, 8.0, 9.0])
        wp.launch_tiled(sort, dim=1, inputs=[keys, values], block_dim=32, device="cpu")
        self.assertEqual(keys.numpy()[2], np.finfo(np.float32).max)
        self.assertNotIn(7.0, values.numpy())

    def test_a_shared_tile_misplaces_the_gradient_of_spaced_vectors(self):
        memory = floats(np.arange(6.0))
        spaced = {"dtype": wp.vec2, "shape": 2, "strides": (12,), "device": "cpu"}
        gradient = wp.array(ptr=memory.grad.ptr, **spaced)
        x = wp.array(ptr=memory.ptr, grad=gradient, **spaced)
        out = wp.zeros(2, dtype=wp.vec2, device="cpu", requires_grad=True)
        with wp.Tape() as tape:
            wp.launch_tiled(copy, dim=1, inputs=[x, out], block_dim=32, device="cpu")
        self.assertEqual(out.numpy().tolist(), [[0, 1], [3, 4]])
        tape.backward(grads={out: wp.ones_like(out)})
        self.assertEqual(memory.grad.numpy().tolist(), [1, 1, 1, 1, 0, 0])

    def test_the_gate_finds_those_in_the_atomics_and_the_sort(self):
        check = Check(
            *("atomic.min/f32/boundary/tickets", "atomic.min/f32/boundary/one-index"),
            *("tile.sort/f32/boundary/infinities", "tile.sort/f32/boundary/no-batch"),
            *("--impl", "warp", "--waivers", ROOT / "ci/warp-waivers.json"),
        )
        self.assertEqual(check.status, 0, check.printed)
        self.assertEqual(sum(each["verdict"] == "waived" for each in check.results), 3)


if __name__ == "__main__":
    unittest.main()

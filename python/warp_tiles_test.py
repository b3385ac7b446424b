"""Tiles inside programs on Warp: what adjudge finds, and the same by a route without adjudge."""

import importlib.util
import sys
import unittest

from rig_test import Check, folder, write

if importlib.util.find_spec("warp") is None:
    sys.exit(77)

import warp as wp

wp.config.kernel_cache_dir = str(folder())

# A plain launch in blocks of 8, in which each thread has its own part.
LANES = """import warp as wp

@wp.func
def line(a: float, b: float):
    return a * b + wp.sin(b)

@wp.kernel
def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    i = wp.tid()
    bins = wp.tile_zeros(shape=6, dtype=float, storage="shared")
    wp.tile_scatter_add(bins, i % 6, x[i] * x[i], i != 3)
    grid = wp.tile_transpose(wp.tile_reshape(bins, shape=(2, 3)))
    wp.tile_atomic_add(y, wp.tile_sum(wp.tile_map(line, grid, grid), axis=1))

def run(x, y):
    wp.launch(k, dim=len(x), inputs=[x, y], block_dim=8)
"""

SPOILT = """import warp as wp

@wp.kernel
def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    t = wp.tile_load(x, shape=2)
    square = t * t
    t += square
    wp.tile_store(y, wp.tile_scan_inclusive(t))
"""


@wp.kernel
def changed(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    t = wp.tile_load(x, shape=1)
    square = t * t
    t += square
    wp.tile_store(y, t)


@wp.kernel
def scanned(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    wp.tile_store(y, wp.tile_scan_inclusive(wp.tile_load(x, shape=1)))


@wp.kernel
def filled(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    wp.tile_store(y, wp.tile_full(shape=1, value=x[0], dtype=float))


def value_and_slope(kernel, at):
    x = wp.array([at], dtype=float, device="cpu", requires_grad=True)
    y = wp.zeros(1, dtype=float, device="cpu", requires_grad=True)
    with wp.Tape() as tape:
        wp.launch_tiled(kernel, dim=[1], inputs=[x, y], block_dim=1, device="cpu")
    tape.backward(y)
    return float(y.numpy()[0]), float(x.grad.numpy()[0])


def check(source):
    return Check(
        "--kernel", write("k.py", source), "--impl", "warp", "--device", "emulator"
    )


@unittest.skipUnless(wp.config.version == "1.20.1", "these are the findings in 1.20.1")
class Tiles(unittest.TestCase):
    def test_threads_of_a_block_pass_on_the_cpu(self):
        done = check(LANES)
        self.assertEqual(done.status, 0, done.printed)

    def test_a_wrong_gradient_names_its_lines(self):
        done = check(SPOILT)
        self.assertEqual(done.status, 1, done.printed)
        self.assertIn("k.py:7: this changes the tile 't'", done.printed)
        self.assertIn("k.py:8: Warp has no adjoint for wp.tile_scan_incl", done.printed)

    def test_the_tape_disagrees_with_differences(self):
        for kernel, taped, right in (changed, 5, 3), (scanned, 0, 1), (filled, 0, 1):
            rise = value_and_slope(kernel, 1.5)[0] - value_and_slope(kernel, 0.5)[0]
            self.assertEqual((value_and_slope(kernel, 1.0)[1], rise), (taped, right))


if __name__ == "__main__":
    unittest.main()

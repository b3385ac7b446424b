"""What adjudge finds in Warp's transforms, factors and mipmaps, by a route without it."""

import importlib.util
import multiprocessing
import signal
import sys
import unittest

from rig_test import folder

if importlib.util.find_spec("warp") is None:
    sys.exit(77)

import numpy as np
import warp as wp

if wp.config.version != "1.20.1":
    sys.exit(77)
wp.config.kernel_cache_dir = str(folder())


@wp.kernel
def transform(x: wp.array2d(dtype=wp.vec2), y: wp.array2d(dtype=wp.vec2)):
    direct = wp.tile_load(x, shape=(1, 120))
    wp.tile_fft(direct)
    wp.tile_store(x, direct)
    fast = wp.tile_load(y, shape=(1, 4096))
    wp.tile_fft(fast)
    wp.tile_store(y, fast)


@wp.kernel
def solve(
    a: wp.array2d(dtype=float), b: wp.array(dtype=float), x: wp.array(dtype=float)
):
    rest = wp.tile_load(b, shape=1)
    wp.tile_lower_solve_inplace(wp.tile_load(a, shape=(1, 1)), rest)
    wp.tile_store(x, rest)


@wp.kernel
def root(a: wp.array2d(dtype=float), x: wp.array2d(dtype=float)):
    wp.tile_store(x, wp.tile_transpose(wp.tile_cholesky(wp.tile_load(a, shape=(1, 1)))))


@wp.kernel
def sample(image: wp.Texture1D, lod: float, y: wp.array(dtype=float)):
    y[0] = wp.texture_sample(image, 0.5, dtype=float, lod=lod)


def sampled_at(lod):
    image = wp.Texture1D(np.ones(4, "f4"), num_mip_levels=0, device="cpu")
    y = wp.zeros(1, device="cpu")
    wp.launch(sample, dim=1, inputs=[image, lod, y], device="cpu")
    return y.numpy().item()


def on_tape(kernel, *values):
    arrays = [
        wp.array(v, dtype=float, requires_grad=True, device="cpu") for v in values
    ]
    with wp.Tape() as tape:
        wp.launch_tiled(kernel, dim=1, inputs=arrays, block_dim=1, device="cpu")
    tape.backward(grads={arrays[-1]: wp.ones_like(arrays[-1])})
    return arrays


class Factors(unittest.TestCase):
    def test_the_error_of_a_transform_on_the_cpu_grows_with_its_length(self):
        impulses = [np.eye(1, n, n - 1, np.complex64) for n in (120, 4096)]
        arrays = [
            wp.array(x[..., None].view("f4"), wp.vec2, device="cpu") for x in impulses
        ]
        wp.launch_tiled(transform, dim=1, inputs=arrays, block_dim=1, device="cpu")
        for impulse, array in zip(impulses, arrays, strict=True):
            exact = np.fft.fft(impulse.astype(complex))
            self.assertLess(abs(np.fft.fft(impulse) - exact).max(), 5e-7)
            self.assertGreater(
                abs(array.numpy().view("c8")[..., 0] - exact).max(), 2e-5
            )

    def test_a_solve_in_place_passes_its_seed_on_unchanged(self):
        _, b, x = on_tape(solve, [[4.0]], [1.0], [0.0])
        self.assertEqual((x.numpy()[0], b.grad.numpy()[0]), (0.25, 1.0))

    def test_a_transposed_factor_gets_half_its_gradient(self):
        a, x = on_tape(root, [[4.0]], [[0.0]])
        self.assertEqual((x.numpy().item(), a.grad.numpy().item()), (2.0, 0.25 / 2))

    def test_a_level_of_detail_of_nan_crashes(self):
        self.assertEqual(sampled_at(0.5), 1.0)
        child = multiprocessing.get_context("fork").Process(
            target=sampled_at, args=[np.nan]
        )
        child.start()
        child.join()
        self.assertEqual(child.exitcode, -signal.SIGSEGV)


if __name__ == "__main__":
    unittest.main()

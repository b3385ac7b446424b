"""Warp's random numbers and noise: what adjudge finds, and the same without adjudge."""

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


@wp.kernel
def probe(which: int, x: wp.array(dtype=float), out: wp.array(dtype=float)):
    state = wp.rand_init(3)
    if which == 0:
        out[0] = wp.randf(state, 0.0, x[0])
    if which == 1:
        out[0] = wp.curlnoise(state, wp.vec2(0.3, 0.6), wp.uint32(2), x[0], 0.5)[0]
    if which == 2:
        out[0] = wp.curlnoise(state, wp.vec2(0.3, 0.6), wp.uint32(2), 2.0, x[0])[0]
    if which == 5:
        out[0] = float(wp.lower_bound(x, 2.5))
    if 3 <= which <= 4:
        out[0] = wp.noise(state, x[0])
    if which == 4:
        wp.randf(state)


def run(which, at):
    """The value, and its gradient."""
    x = wp.array([at], dtype=float, device="cpu", requires_grad=True)
    out = wp.zeros(1, dtype=float, device="cpu", requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(probe, 1, [which, x, out], device="cpu")
    tape.backward(out)
    return out.numpy()[0], x.grad.numpy()[0]


def slopes(which):
    """Warp's gradient, and a difference quotient of its values."""
    above, below = (run(which, 1.375 + step)[0] for step in (2**-9, -(2**-9)))
    return run(which, 1.375)[1], (above - below) * 2**8


@unittest.skipUnless(KNOWN_VERSION, "the findings are those in Warp 1.20.1")
class Findings(unittest.TestCase):
    def test_limits_lacunarity_and_gain_get_no_gradient(self):
        for which in range(3):
            gradient, quotient = slopes(which)
            self.assertEqual(gradient, 0)
            self.assertGreater(abs(quotient), 0.01)

    def test_a_later_draw_changes_the_gradient_of_noise_but_not_its_value(self):
        np.testing.assert_allclose(*slopes(3), atol=1e-3)
        gradient, quotient = slopes(4)
        self.assertEqual(quotient, slopes(3)[1])
        self.assertGreater(abs(gradient - quotient), 0.05)

    def test_a_search_takes_a_view_for_the_array_behind_it(self):
        every_other = wp.array(np.arange(8), dtype=float, device="cpu")[::2]
        out = wp.zeros(1, dtype=float, device="cpu")
        for array, found in ((every_other.contiguous(), 2), (every_other, 3)):
            wp.launch(probe, 1, [5, array, out], device="cpu")
            self.assertEqual(out.numpy()[0], found)

    def test_the_gate_finds_those_and_nothing_else_in_the_draws(self):
        check = Check(
            *("random.rand*", "random.sample*", "random.poisson"),
            "program.run/state_moves_on",
            *("--impl", "warp", "--waivers", ROOT / "ci/warp-waivers.json"),
        )
        self.assertEqual(check.status, 0, check.printed)
        waived = {
            (each["id"].rsplit("/", 2)[0], each["direction"])
            for each in check.results
            if each["verdict"] == "waived"
        }
        self.assertEqual(
            waived,
            {
                ("random.randf/range", "adjoint"),
                ("random.sample_cdf/f32", "forward"),
                ("program.run/state_moves_on", "adjoint"),
            },
        )


if __name__ == "__main__":
    unittest.main()

"""Warp's math builtins: what adjudge finds, and the same by a route that has no adjudge in it."""

import importlib.util
import json
import math
import sys
import unittest

from rig_test import ROOT, Check, adjudge, folder, write

if importlib.util.find_spec("warp") is None:
    sys.exit(77)

import numpy as np
import warp as wp

wp.config.kernel_cache_dir = str(folder())
KNOWN_VERSION = wp.config.version == "1.20.1"
Numbers = wp.array(dtype=float)


@wp.func
def matrix_of(x: Numbers):
    return wp.mat33(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8])


@wp.kernel
def probe(which: int, x: Numbers, out: Numbers):
    if which == 0:
        out[0] = x[0] % x[1]
    if which == 1:
        out[0] = wp.frac(x[0])
    if which == 2:
        out[0] = wp.pow(x[0], x[1])
    if which == 3:
        end = wp.quat(x[0], x[1], x[2], x[3])
        out[0] = wp.quat_slerp(wp.quat_identity(), end, 0.25)[0]
    if which == 4:
        moved = wp.transform(wp.vec3(x[0], x[1], x[2]), wp.quat_identity())
        wp.transform_set_translation(moved, wp.vec3(5.0))
        out[0] = wp.transform_get_translation(moved)[0]
    if which == 5:
        turned = wp.transform(wp.vec3(), wp.quat(x[0], x[1], x[2], x[3]))
        wp.transform_set_rotation(turned, wp.quat_identity())
        out[0] = wp.transform_get_rotation(turned)[0]
    if which == 6:
        a2 = wp.mat22(x[0], x[1], x[2], x[3])
        u2, sigma2, v2 = wp.svd2(a2)
        miss2 = u2 * wp.diag(sigma2) * wp.transpose(v2) - a2
        out[0] = wp.sqrt(wp.ddot(miss2, miss2))
    if which == 7:
        u3, sigma3, v3 = wp.svd3(matrix_of(x))
        miss3 = u3 * wp.diag(sigma3) * wp.transpose(v3) - matrix_of(x)
        out[0] = wp.sqrt(wp.ddot(miss3, miss3))
    if which == 8:
        left, _sigma, _right = wp.svd3(matrix_of(x))
        out[0] = left[0, 1] * left[1, 1]
    if which == 9:
        basis, _values = wp.eig3(matrix_of(x))
        out[0] = basis[0, 1] * basis[1, 1]
    if which == 10:
        _q, r = wp.qr3(matrix_of(x))
        out[0] = r[2, 2]
    if which == 11:
        _rotation, upper = wp.qr3(matrix_of(x))
        out[0] = upper[1, 0]
    if which == 12:
        vectors, d = wp.eig3(matrix_of(x))
        miss = vectors * wp.diag(d) * wp.transpose(vectors) - matrix_of(x)
        out[0] = wp.sqrt(wp.ddot(miss, miss))


def run(which, numbers):
    """The value, and the gradient from Warp's tape."""
    x = wp.array(np.ravel(numbers), dtype=float, device="cpu", requires_grad=True)
    out = wp.zeros(1, dtype=float, device="cpu", requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(probe, dim=1, inputs=[which, x, out], device="cpu")
    value = float(out.numpy()[0])
    tape.backward(out)
    return value, x.grad.numpy()


def slope(function, numbers, place, step):
    moved = np.zeros(np.size(numbers))
    moved[place] = step
    numbers = np.ravel(numbers)
    return (function(numbers + moved) - function(numbers - moved)) / (2 * step)


@unittest.skipUnless(KNOWN_VERSION, "these are the defects of Warp 1.20.1")
class SecondRoute(unittest.TestCase):
    def test_the_tape_disagrees_with_differences_of_warps_own_values(self):
        for name, which, numbers, place, wrong, right in [
            ("mod", 0, [7, 2], 1, 0, -3),
            ("frac", 1, [2.25], 0, 0, 1),
            ("pow", 2, [0, 2], 1, math.nan, 0),
            ("quat_slerp", 3, [0, 0, 0, 1], 0, 0, 0.25),
            ("transform_set_translation", 4, [1, 2, 3], 0, 1, 0),
            ("transform_set_rotation", 5, [1, 0, 0, 0], 0, 1, 0),
            ("qr3", 10, np.diag([1, 1, 0]), 8, 0, 1),
        ]:
            with self.subTest(name):
                np.testing.assert_equal(run(which, numbers)[1][place], wrong)
                measured = slope(lambda x, k=which: run(k, x)[0], numbers, place, 2**-7)
                self.assertAlmostEqual(measured, right, delta=1e-3)

    def test_the_vectors_of_a_small_matrix_lose_their_gradient(self):
        # They do not depend on the scale, so their gradient must grow as that shrinks.
        for which in (8, 9):
            ordinary = run(which, np.diag([3, 2, 1]))[1][1]
            small = run(which, np.diag([3e-7, 2e-7, 1e-7]))[1][1]
            self.assertGreater(abs(ordinary), 0.1)
            self.assertLess(abs(small) * 1e-7, 0.2 * abs(ordinary))

    def test_factors_do_not_multiply_back(self):
        self.assertGreater(run(6, [-1, -1, -1.0000001, -1])[0], 0.5)
        slow = [-2048, 5488, -6632, 5488, 0, -6944, -6632, -6944, -6144]
        self.assertGreater(run(12, slow)[0], 5)
        self.assertGreater(run(6, [0, 0, 1, 1.0002098])[0], 1e-4)
        self.assertGreater(run(7, [0, 0, 0, 0.625, 0, -0.5, 0, 1.5, -2])[0], 1e-4)
        self.assertGreater(
            abs(run(11, [0, 1e-13, 0, 1e-13, 0, 0, 0, 1e-13, 1e-13])[0]), 5e-14
        )


class Gate(unittest.TestCase):
    def test_sound_builtins_pass(self):
        names = ("sin/f32", "dot/f32.vec3-vec3", "cross/f32", "quat_rotate/f32")
        check = Check(*(f"math.{name}" for name in names), "--impl", "warp")
        self.assertEqual(check.status, 0, check.printed)
        # Warp does not claim the whole exponent range, so its ends may leave these open.
        extreme = (
            "/products-overflow",
            "/lone-extremes",
            "/far-operands",
            "/one-faint-operand",
            "/one-faint-operand-or-seed",
        )
        for result in check.results:
            if not (
                result["id"].endswith(extreme) and result["verdict"] == "unconstrained"
            ):
                self.assertEqual(result["verdict"], "pass", result["id"])

    @unittest.skipUnless(KNOWN_VERSION, "a defect of Warp 1.20.1")
    def test_the_gradient_of_a_remainder_fails_unless_waived(self):
        arguments = ("math.mod/*/boundary/seven-by-two", "--impl", "warp")
        verdicts = {
            each["direction"]: each["verdict"] for each in Check(*arguments).results
        }
        self.assertEqual(verdicts, {"forward": "pass", "adjoint": "fail"})
        waived = Check(*arguments, "--waivers", ROOT / "ci/warp-waivers.json")
        self.assertEqual((waived.status, waived.verdicts()), (0, {"pass", "waived"}))


class Coverage(unittest.TestCase):
    def listed(self, **variables):
        done = adjudge("list", "--coverage", "--json", **variables)
        return {each["builtin"]: each for each in json.loads(done.stdout)}, done.stderr

    def unjudged(self, listed):
        return [name for name, each in listed.items() if not each["judged"]]

    def test_every_builtin_of_the_installed_warp_is_judged(self):
        listed, _ = self.listed()
        self.assertEqual(self.unjudged(listed), [])
        self.assertGreater(sum(each["differentiable"] for each in listed.values()), 160)
        ops = {name: (each["op"], each["adjoint"]) for name, each in listed.items()}
        self.assertEqual(ops["min"], ("math.min", True))
        self.assertEqual(ops["tile_min"], ("tile.min", True))
        self.assertEqual(ops["volume_lookup_f"][0], "volume.lookup")

    def test_one_that_warp_gains_shows(self):
        gain = write(
            "sitecustomize.py",
            "from warp._src.context import add_builtin\n"
            "add_builtin('gamma', input_types={'x': float}, value_type=float)\n",
        )
        listed, _ = self.listed(PYTHONPATH=str(gain.parent))
        self.assertEqual(self.unjudged(listed), ["gamma"])

    def test_without_warp_it_lists_what_adjudge_knows(self):
        stub = write("warp.py", "raise ImportError('none here')")
        listed, note = self.listed(PYTHONPATH=str(stub.parent))
        self.assertEqual(listed["sin"]["op"], "math.sin")
        self.assertIn("cannot import Warp", note)


if __name__ == "__main__":
    unittest.main()

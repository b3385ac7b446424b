"""Warp's geometry builtins: what adjudge finds, and the same by a route that has no adjudge in it."""

import importlib.util
import sys
import unittest

from rig_test import ROOT, Check, folder

if importlib.util.find_spec("warp") is None:
    sys.exit(77)

import numpy as np
import warp as wp
from adjudge.warp.library import Library
from adjudge.warp.structs import move_mesh

LIBRARY = Library(folder())
KNOWN_VERSION = wp.config.version == "1.20.1"
CLOSEST, FURTHEST, SIGN, RAY, TRIANGLES, WINDING = range(6)


@wp.kernel
def probe(
    which: int, mesh: wp.uint64, x: wp.array(dtype=wp.vec3), out: wp.array(dtype=float)
):
    if which == 0:
        found = wp.mesh_query_point_no_sign(mesh, x[0], 9.0)
        out[0] = wp.length(
            wp.mesh_eval_position(mesh, found.face, found.u, found.v) - x[0]
        )
    if which == 1:
        out[0] = wp.mesh_query_furthest_point_no_sign(mesh, x[0], 0.0).u
    if which == 2:
        out[0] = wp.mesh_query_point_sign_normal(mesh, x[0], 9.0).sign
    if which == 3:
        out[0] = wp.mesh_query_ray(mesh, x[0], x[1], x[2][0]).t
    if which == 4:
        out[0] = float(wp.intersect_tri_tri(x[0], x[1], x[2], x[3], x[4], x[5]))
    if which == 5:
        out[0] = wp.mesh_query_point_sign_winding_number(mesh, x[0], 9.0).sign


def mesh_of(points, indices=(0, 1, 2), **options):
    return wp.Mesh(
        wp.array(points, dtype=wp.vec3, device="cpu"),
        wp.array(indices, dtype=int, device="cpu"),
        **options,
    )


def run(which, mesh, *vectors):
    """The result, and its gradient by the first vector."""
    x = wp.array(vectors, dtype=wp.vec3, device="cpu", requires_grad=True)
    out = wp.zeros(1, device="cpu", requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(probe, 1, [which, getattr(mesh, "id", mesh), x, out], device="cpu")
    tape.backward(loss=out)
    return float(out.numpy()[0]), x.grad.numpy()[0].tolist()


CORNER = [(0, 0, 0), (2, 0, 0), (0, 2, 0)]


def grid(cells):
    """A flat floor of unit squares, from the origin on."""
    points = [(x, y, 0) for y in range(cells + 1) for x in range(cells + 1)]
    starts = [y * (cells + 1) + x for y in range(cells) for x in range(cells)]
    steps = (0, 1, cells + 2, 0, cells + 2, cells + 1)
    return points, [start + step for start in starts for step in steps]


@unittest.skipUnless(KNOWN_VERSION, "the defects are of Warp 1.20.1")
class Defects(unittest.TestCase):
    def test_rays_slip_through_a_floor(self):
        floor = mesh_of(*grid(4))
        random = np.random.default_rng(1)
        slipped = 0
        for _ in range(200):
            start = np.float32(random.uniform(1, 3, 3))
            target = np.float32([2, random.uniform(1, 3), 0])
            slipped += run(RAY, floor, start, target - start, (9, 0, 0))[0] == 0
        self.assertGreater(slipped, 0)

    def test_a_miss_has_the_gradient_of_a_hit(self):
        mesh = mesh_of(CORNER)
        ray = ((0.5, 0.5, 1), (0, 0, -1), (0.5, 0, 0))
        self.assertEqual(run(RAY, mesh, *ray), (0, [0, 0, 1]))

    def test_the_furthest_point_has_the_gradient_of_the_closest(self):
        mesh = mesh_of(CORNER)
        self.assertEqual(run(FURTHEST, mesh, (0.5, 0.25, 1)), (0, [-0.5, -0.5, 0]))
        self.assertEqual(run(FURTHEST, mesh, (0.6, 0.35, 1))[0], 0)

    def test_a_point_on_a_thin_face_is_far_from_it(self):
        corners = np.float32([(0, 0, 0), (0.6, 0.8, 0), (0.3 - 8e-5, 0.4 + 6e-5, 0)])
        mesh = mesh_of(corners)
        weights = np.random.default_rng(1).dirichlet((1, 1, 1), 50)
        self.assertGreater(
            max(run(CLOSEST, mesh, w @ corners)[0] for w in weights), 0.05
        )

    def test_both_sides_of_a_needles_tip_are_inside(self):
        signs = set()
        for x in np.linspace(0.1, 1, 20):
            mesh = mesh_of([(0, 0, 0), (x, 0.7, 0), (x, 0.7001, 0)])
            signs.add(tuple(run(SIGN, mesh, (-1, -1, z))[0] for z in (1, -1)))
        self.assertEqual(signs, {(1, -1), (-1, -1)})

    def test_triangles_meet_if_they_are_small_or_large(self):
        apart = np.float32([*CORNER, (0, 0, 4), (2, 0, 4), (0, 2, 4)])
        self.assertEqual(
            [run(TRIANGLES, 0, *apart * s)[0] for s in (1, 0.0025)], [0, 1]
        )
        beside = np.float32([*CORNER, (3, 3, -1), (3, 3, 1), (5, 4, 1)])
        self.assertEqual([run(TRIANGLES, 0, *beside * s)[0] for s in (1, 1000)], [0, 1])


class Adapter(unittest.TestCase):
    def test_a_moved_mesh_needs_nothing_of_the_original(self):
        memory = []

        def upload(data, _label):
            memory.append(np.frombuffer(data, np.uint8).copy())
            return memory[-1].ctypes.data

        original = mesh_of(*grid(4), support_winding_number=True)
        arrays = {
            "points": wp.clone(original.points),
            "indices": wp.clone(original.indices),
        }
        moved = move_mesh(LIBRARY, original, arrays, upload, "mesh")
        original.points.fill_(100)
        original.refit()
        self.assertEqual(run(CLOSEST, moved, (3.25, 0.5, 2))[0], 2)
        self.assertEqual(run(SIGN, moved, (5, 2, 1))[0], 1)
        self.assertEqual(run(WINDING, moved, (2, 2, -3))[0], 1)

    @unittest.skipUnless(KNOWN_VERSION, "the waivers are of Warp 1.20.1")
    def test_only_known_defects_fail(self):
        patterns = ("mesh.*/boundary", "mesh.query_ray_anyhit/*/watertight")
        check = Check(
            *patterns, "--impl", "warp", "--waivers", ROOT / "ci/warp-waivers.json"
        )
        self.assertEqual(check.status, 0, check.printed)
        self.assertLessEqual({"pass", "waived"}, check.verdicts())


if __name__ == "__main__":
    unittest.main()

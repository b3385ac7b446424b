"""Meshes, BVHs and hash grids in programs, on both of Warp's back ends and in a saved script."""

import importlib.metadata
import subprocess
import sys
import unittest

from rig_test import ROOT, Check, said, write

# Ids and roots in an array of structs, and an id as a result.
QUERIES = """import warp as wp

@wp.struct
class Shape:
    mesh: wp.uint64
    root: int

@wp.kernel
def k(shapes: wp.array[Shape], tree: wp.uint64, grid: wp.uint64, x: wp.array[wp.vec3],
      ids: wp.array[wp.uint64], n: wp.array[int], y: wp.array[float]):
    i = wp.hash_grid_point_id(grid, wp.tid())
    ids[i] = shapes[i].mesh
    item = int(0)
    query = wp.bvh_query_sphere(tree, x[i], 0.25, shapes[i].root)
    while wp.bvh_query_next(query, item):
        n[i] += 1 << item
    for j in wp.hash_grid_query(grid, x[i], 0.5):
        if wp.length(x[j] - x[i]) < 0.5:
            n[i] += 1024 * j
    y[i] = wp.mesh_query_ray(shapes[i].mesh, x[i], wp.vec3(0.6, 0.0, 0.8), 0.25).t
"""


class Queries(unittest.TestCase):
    def test_values_pass_and_the_gradient_of_a_miss_is_named(self):
        file = write("queries.py", QUERIES)
        check = Check("--kernel", file, "--device", "emulator")
        self.assertEqual(
            {(result["direction"], result["verdict"]) for result in check.results},
            {("forward", "pass"), ("adjoint", "fail")},
            "\n".join(map(said, check.results)),
        )
        self.assertIn("queries.py:20: a ray misses here", check.printed)

        waivers = "--waivers", ROOT / "ci/warp-waivers.json"
        native = Check("--kernel", file, "--impl", "warp", *waivers)
        self.assertEqual(native.verdicts(), {"pass", "waived"}, native.printed)

        script = next((check.out / "cases").glob("*.py"))
        script.write_text(script.read_text().replace('"cuda:0"', '"cpu"'))
        printed = subprocess.run(
            [sys.executable, script], capture_output=True, text=True, check=True
        ).stdout
        self.assertIn("d x, from Warp:", printed)


if __name__ == "__main__":
    try:
        if importlib.metadata.version("warp-lang") != "1.20.1":
            sys.exit(77)
    except importlib.metadata.PackageNotFoundError:
        sys.exit(77)
    unittest.main()

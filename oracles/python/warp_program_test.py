"""Whole kernels, as Warp 1.17 runs them."""

import importlib.metadata
import json
import subprocess
import sys
import unittest

from adjudge.warp.isolate import isolate
from rig_test import ROOT, Check, adjudge, case_file, folder, said, tensor, write

PRODUCT = """import warp as wp
import a_module_that_is_not_installed

@wp.kernel
def product(x: wp.array2d(dtype=float), out: wp.array(dtype=float)):
    i = wp.tid()
    p = float(1.0)
    for k in range(x.shape[1]):
        p *= x[i, k]
    out[i] = p

x = wp.zeros(4)
raise SystemExit("host code ran")
"""

FACTORY = """from __future__ import annotations
import warp as wp
SHIFT = 1.0

@wp.struct
class Spring:
    stiffness: float
    rest: wp.array(dtype=wp.vec2)

def make(dtype, power=2):
    size = expensive()
    @wp.kernel
    def energy(spring: Spring, x: wp.array(dtype=wp.vec2), y: wp.array(dtype=dtype)):
        i = wp.tid()
        stretch = wp.length_sq(x[i] - spring.rest[i])
        y[i] = dtype(spring.stiffness * (stretch + SHIFT) ** float(power))
    wp.launch(energy, dim=size)

if __name__ == "__main__":
    SHIFT = ask()
"""

# Prints, for each program, its value, and its slope by x[0] from the tape and from differences.
WITHOUT_ADJUDGE = """import json, sys
import warp as wp
wp.config.kernel_cache_dir = sys.argv[1]

@wp.func
def rank(a: wp.array(dtype=float)):
    return 1.0

@wp.func
def rank(a: wp.array2d(dtype=float)):
    return 2.0

@wp.kernel
def probe(which: int, x: wp.array2d(dtype=float), y: wp.array(dtype=wp.vec3)):
    if which == 0:
        y[0].z = rank(x)
    if which == 1:
        y[0].z += x[0, 0]
    if which == 2:
        p = float(1.0)
        for k in range(x.shape[1]):
            p *= x[0, k]
        y[0].z = p
    if which == 3:
        v = wp.vec3(x[0, 0])
        v[1] = 0.5
        y[0].z = v[1]

def run(which, first):
    x = wp.array([[first, 3, 4]], dtype=float, device="cpu", requires_grad=True)
    y = wp.zeros(1, dtype=wp.vec3, device="cpu", requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(probe, dim=1, inputs=[which, x, y], device="cpu")
    value = float(y.numpy()[0, 2])
    y.grad.fill_(wp.vec3(0, 0, 1))
    tape.backward()
    return value, float(x.grad.numpy()[0, 0])

print(json.dumps([[*run(k, 2), run(k, 2.5)[0] - run(k, 1.5)[0]] for k in range(4)]))
"""


def on(impl):
    return "--impl", impl, "--device", "emulator"


class Programs(unittest.TestCase):
    def test_a_product_over_a_dynamic_loop_has_the_wrong_gradient(self):
        case = case_file(
            op="program.run",
            params={"source": PRODUCT, "kernel": "product", "dim": 1},
            inputs={
                "x": tensor("f32", [1, 3], [2, 3, 4]),
                "out": tensor("f32", [1], [0]),
            },
            seeds={"out": tensor("f32", [1], [1])},
        )
        for impl, gradient in {
            "reference": [12, 8, 6],
            "cuda": [12, 8, 6],
            "warp": [288, 48, 4],
            "warp-cuda": [288, 48, 4],
        }.items():
            printed = json.loads(adjudge("eval", case, *on(impl)).stdout)
            self.assertEqual(printed["grads"]["x"]["data"], gradient, impl)

    def test_generated_inputs_find_that_and_the_failure_replays(self):
        file = write("product.py", PRODUCT)
        self.assertEqual(Check("--kernel", file, *on("cuda")).verdicts(), {"pass"})
        check = Check("--kernel", file, *on("warp"))
        self.assertEqual(
            {(result["direction"], result["verdict"]) for result in check.results},
            {("forward", "pass"), ("adjoint", "fail")},
        )
        saved = check.out / check.results[1]["counterexample"]
        self.assertEqual(Check("--case", saved, *on("warp")).status, 1)

    def test_a_factory_takes_its_arguments_from_the_command_line(self):
        binds = "--bind", "dtype=wp.float64", "--bind", "SHIFT=3.0"
        check = Check("--kernel", write("factory.py", FACTORY), *binds, *on("warp"))
        self.assertEqual(check.verdicts(), {"pass"}, check.printed)

    def test_only_what_the_kernel_needs_is_kept(self):
        kept = isolate(FACTORY, "make.energy", {"dtype": "float"})
        for host_code in ("expensive", "launch", "ask"):
            self.assertNotIn(host_code, kept)
        self.assertIn("energy = make(float, 2)", kept)

    def test_a_kernel_that_warp_refuses_is_bad_input(self):
        file = write("constant.py", PRODUCT.replace("float(1.0)", "1.0"))
        check = Check("--kernel", file, *on("warp"))
        self.assertEqual(check.status, 2, check.printed)
        self.assertIn("Warp cannot compile the kernel", check.printed)

    def test_named_programs_fail_only_where_that_is_known(self):
        names = (
            "array_of_structs",
            "component_*",
            "overloads_by_rank",
            "sum_then_scale",
            "textured",
            "voxels",
        )
        patterns = [f"program.run/{name}" for name in names]
        waivers = ROOT / "ci/warp-waivers.json"
        check = Check(*patterns, *on("warp"), "--waivers", waivers)
        self.assertEqual(check.status, 0, "\n".join(map(said, check.results)))
        self.assertEqual(check.verdicts(), {"pass", "waived"})

    def test_the_findings_hold_without_adjudge(self):
        script = write("probe.py", WITHOUT_ADJUDGE)
        printed = subprocess.check_output([sys.executable, script, folder()], text=True)
        overload, added, looped, overwritten = json.loads(printed.splitlines()[-1])
        self.assertEqual(overload[0], 1)
        self.assertEqual(
            [added[1:], looped[1:], overwritten[1:]], [[0, 1], [288, 12], [1, 0]]
        )


if __name__ == "__main__":
    try:
        if importlib.metadata.version("warp-lang") != "1.17.0":
            sys.exit(77)
    except importlib.metadata.PackageNotFoundError:
        sys.exit(77)
    unittest.main()

"""Whole kernels, as the pinned Warp runs them."""

import importlib.metadata
import json
import subprocess
import sys
import unittest

from adjudge.warp.isolate import Sources, isolate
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

# Each kernel takes something from host code that must not run, or cannot.
ODD_HOST = """import math, a_missing_module
import warp as wp
from another_missing_module import SCALE
from a_third import *
wp.config.enable_vector_component_overwrites = True

class Config:
    SHIFT = math.pi
    def plot(self):
        a_missing_module.plot()

if Config.SHIFT > 3:
    @wp.kernel(grid_stride=False, launch_bounds=16)
    def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
        v = wp.vec3(x[wp.tid()])
        v[1] = SCALE
        y[wp.tid()] = v[0] * v[1] + Config.SHIFT + LATE
else:
    @wp.kernel
    def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
        y[wp.tid()] = 0.0

if __name__ == "__main__":
    LATE = 2.0
"""

CUSTOM_GRADIENT = """import warp as wp

@wp.func
def cube(x: float):
    return x * x * x

@wp.func_grad(cube)
def adj_cube(x: float, adj_ret: float):
    wp.adjoint[x] += 2.0 * x * x * adj_ret

@wp.kernel
def total(x: wp.array2d(dtype=float), out: wp.array(dtype=float)):
    p = float(0.0)
    for k in range(x.shape[1]):
        p += cube(x[wp.tid(), k])
    out[wp.tid()] = p
"""

BESIDE_A_COUNTER = """import warp as wp
# Host code, which moves the kernel's lines.
print("hello")

@wp.kernel(enable_backward=False)
def k(x: wp.array(dtype=float), n: wp.array(dtype=int), y: wp.array(dtype=float)):
    y[wp.atomic_add(n, 0, 1) + 1] = x[wp.tid()]
    y[0] = y[0] + x[wp.tid()]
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
        check = Check("--kernel", file, "--device", "emulator")
        self.assertEqual(check.report["implementation"], "warp-cuda")
        self.assertRegex(check.printed, r"inputs: .*x = \[\[")
        self.assertIn(
            "product.py:8: Warp's reverse pass does not replay", check.printed
        )
        self.assertNotIn("host code ran", check.printed)
        self.assertEqual(
            {(result["direction"], result["verdict"]) for result in check.results},
            {("forward", "pass"), ("adjoint", "fail")},
        )
        saved = check.out / check.results[1]["counterexample"]
        self.assertEqual(Check("--case", saved, *on("warp")).status, 1)

    def test_the_waiver_for_loops_covers_that_defect_alone(self):
        waivers = "--waivers", ROOT / "ci/warp-waivers.json"
        product = CUSTOM_GRADIENT.replace("p += ", "p *= 1.0 + ").replace("0.0", "1.0")
        other_builtin = PRODUCT.replace("*= x[i, k]", "+= wp.frac(x[i, k])")
        for source, status in (
            (PRODUCT, 0),
            (CUSTOM_GRADIENT, 1),
            (product, 1),
            (other_builtin, 1),
        ):
            file = write("k.py", source)
            check = Check("--kernel", file, "*/random", *on("warp"), *waivers)
            self.assertEqual(check.status, status, check.printed)

    def test_a_race_beside_a_counter_fails_at_its_line_with_or_without_checkers(self):
        file = write("k.py", BESIDE_A_COUNTER)
        for impl, words in (
            ("warp", "k.py:8: data race"),
            ("warp-cuda", "k.py:8, in "),
        ):
            check = Check("--kernel", file, *on(impl))
            self.assertEqual(check.status, 1, check.printed)
            self.assertIn(words, check.printed)
        right = write("k.py", BESIDE_A_COUNTER.rsplit("    y[0]", 1)[0])
        self.assertEqual(Check("--kernel", right, *on("warp-cuda")).status, 0)

    def test_warp_gets_the_definitions_and_settings_that_the_reference_takes(self):
        file = write("odd.py", ODD_HOST)
        check = Check("--kernel", file, "--bind", "SCALE=0.5", *on("warp-cuda"))
        self.assertEqual((check.status, check.verdicts()), (0, {"pass"}), check.printed)

    def test_what_the_adapter_cannot_run_is_not_judged(self):
        source = ODD_HOST.replace("class Config", "class Config(a_missing_module.Base)")
        file = write("odd.py", source)
        check = Check("--kernel", file, "--bind", "SCALE=0.5", *on("warp-cuda"))
        self.assertEqual(check.status, 3, check.printed)
        self.assertRegex(check.printed, "NOT JUDGED.*\n.*a_missing_module")

    def test_compiling_is_no_part_of_a_cases_time(self):
        slow = write(
            "sitecustomize.py",
            "import time, warp._src.build as b\n"
            "build = b.build_cpu\n"
            "b.build_cpu = lambda *a, **k: (time.sleep(4), build(*a, **k))[1]\n",
        )
        file = write("k.py", PRODUCT.replace("*=", "+="))
        cold = {"ADJUDGE_CACHE": str(folder()), "PYTHONPATH": str(slow.parent)}
        check = Check(
            "--kernel", file, *on("warp"), "--timeout", 3, "--jobs", 1, **cold
        )
        self.assertEqual(check.status, 0, check.printed)

    def test_a_factory_takes_its_arguments_from_the_command_line(self):
        binds = "--bind", "dtype=wp.float64", "--bind", "SHIFT=3.0"
        check = Check("--kernel", write("factory.py", FACTORY), *binds, *on("warp"))
        self.assertEqual(check.verdicts(), {"pass"}, check.printed)

    def test_only_what_the_kernel_needs_is_kept(self):
        kept, _ = isolate(
            Sources(FACTORY, "f.py", "make.energy", bind=(("dtype", "float"),))
        )
        for host_code in ("expensive", "launch", "ask"):
            self.assertNotIn(host_code, kept)
        self.assertIn("energy = make(float, 2)", kept)

    def test_a_kernel_that_warp_refuses_is_bad_input(self):
        file = write("constant.py", PRODUCT.replace("float(1.0)", "1.0"))
        check = Check("--kernel", file, *on("warp"))
        self.assertEqual(check.status, 2, check.printed)
        self.assertRegex(
            check.printed, r"Warp cannot compile the kernel.*constant\.py:\d"
        )

    def test_so_is_a_runtime_value_in_wp_static(self):
        file = write(
            "static.py", PRODUCT.replace("*= x[i, k]", "+= float(wp.static(i))")
        )
        for impl in ("warp", "warp-cuda"):
            check = Check("--kernel", file, *on(impl))
            self.assertEqual(check.status, 2, check.printed)
            self.assertIn("static.py:9", check.printed)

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
            [added[1:], looped[1:], overwritten[1:]], [[1, 1], [288, 12], [1, 0]]
        )


if __name__ == "__main__":
    try:
        if importlib.metadata.version("warp-lang") != "1.20.1":
            sys.exit(77)
    except importlib.metadata.PackageNotFoundError:
        sys.exit(77)
    unittest.main()

"""Kernels that are spread over a project, as Warp is given them."""

import runpy
import shutil
import unittest

from adjudge.warp.isolate import Sources, isolate
from rig_test import Check, folder, said, write

HOST = "raise SystemExit('host code ran')\n"
PROJECT = {
    "site/dep-1.dist-info/RECORD": "",
    "site/dep.py": "import enum\nKind = enum.IntEnum('Kind', 'A B')\nGAIN = float('1.5')\n",
    "src/pkg/__init__.py": "from .consts import *\n" + HOST,
    "src/pkg/consts.py": """import dep, enum
SCALE = dep.GAIN
class Kind(enum.IntFlag):
    A = dep.Kind.A
    B = dep.Kind.B
    C = enum.auto()
NOT_B = int(~Kind.B)
def remember(factory):
    def wrapper(*args):
        print(open('missing'))
        return factory(*args)
    return wrapper
"""
    + HOST,
    "src/pkg/laws.py": """import warp as wp
from . import consts
SCALE = 3.0

@wp.func
def cube(x: float):
    if x > 1.0 and x < -1.0:
        return 0.0
    return SCALE * consts.SCALE * x * x * x

@wp.func_grad(cube)
def adj_cube(x: float, adj: float):
    wp.adjoint[x] += 2.0 * SCALE * x * x * adj

@consts.remember
def make_shift(by):
    launch_everything()
    @wp.func
    def shift(x: float):
        return x + by
    return shift
""",
    "src/pkg/model.py": """import warp as wp
import pkg
from . import laws

def make(f, n: int):
    @wp.kernel(module="shared")
    def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
        cube = laws.cube(x[wp.tid()])
        y[wp.tid()] = f(cube) + float(n * pkg.NOT_B) + pkg.SCALE
    return k

def run(model):
    wp.launch(make(laws.make_shift(0.25), model.n), 1)
"""
    + HOST,
}

NATIVE = """import warp as wp

def make(scale: int):
    lines = []
    lines.append(f"y[INDEX] = {scale} * i;")

    @wp.func_native("".join(lines))
    def put(y: wp.array(dtype=int), i: int): ...

    @wp.kernel(enable_backward=False)
    def k(y: wp.array(dtype=int)):
        put(y, wp.tid())
    return k
"""


def linked(main, **modules):
    """The globals of the module that Warp would be given for `k`."""
    source = f"import warp as wp\n{main}\n@wp.kernel\ndef k():\n    return A\n"
    text, _ = isolate(Sources(source, "k.py", "k", modules=tuple(modules.items())))
    plain = text.replace("import warp as wp", "").replace("@wp.kernel", "")
    return runpy.run_path(str(write("plain.py", plain)))["k"]()


class Projects(unittest.TestCase):
    def test_a_failure_names_its_files_and_replays_without_them(self):
        root = folder()
        for name, text in PROJECT.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        check = Check(
            *("--kernel", root / "src/pkg/model.py", "k", "--jobs", 1),
            PYTHONPATH=str(root / "site"),
        )
        self.assertEqual(check.status, 1, check.printed)
        self.assertIn("f=pkg.laws.make_shift(0.25), n=4", check.printed)
        self.assertRegex(check.printed, r"NOT JUDGED.*pkg/laws\.py:8\b")
        failed = [r for r in check.results if r["verdict"] == "fail"]
        self.assertEqual({r["direction"] for r in failed}, {"adjoint"})
        self.assertRegex(said(failed[0]), r"laws\.py:12: the gradient of 'cube' comes")

        shutil.rmtree(root)
        again = Check("--case", check.out / failed[0]["counterexample"], "--jobs", 1)
        self.assertEqual(again.verdicts(), {"pass", "fail"}, again.printed)

    def test_native_code_runs_under_the_checkers_and_its_values_are_not_judged(self):
        def check(index):
            return Check(
                "--kernel", write("k.py", NATIVE.replace("INDEX", index)), "--jobs", 1
            )

        right = check("2 * i + 1")
        self.assertEqual(right.status, 3, right.printed)
        self.assertRegex(right.printed, r"k\.py:12 calls a wp\.func_native")
        racing = check("0")
        self.assertEqual(racing.status, 1, racing.printed)
        self.assertIn("race", racing.printed)

    def test_names_keep_their_meaning_in_one_module(self):
        both = "import a, b\nN = 100\nA = a.N + b.f(0) + N"
        self.assertEqual(linked(both, a="N = 1", b="N = 10\ndef f(N_2): return N"), 111)
        self.assertEqual(
            linked("from a import B\nA = max(B, 1)", a="max = 5\nB = max"), 5
        )
        self.assertEqual(
            linked("from a import C\nA = C.N", a="N = 2\nclass C:\n N = N + 1"), 3
        )
        either = "if 2 > 1:\n from a import A\nelse:\n from b import A"
        self.assertEqual(linked(either, a="A = 1", b="A = 2"), 1)
        self.assertEqual(
            linked(
                "from a import A",
                a="import b\nB = 1\nA = b.A",
                b="import a\nA = a.B + 1",
            ),
            2,
        )


if __name__ == "__main__":
    unittest.main()

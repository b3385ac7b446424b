"""The pinned Warp under the general suites: its known defects are found, and nothing else fails."""

import fnmatch
import functools
import importlib.metadata
import importlib.util
import json
import math
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from rig_test import ROOT, Check, adjudge, case_file, folder, said, tensor, write

WAIVERS = ROOT / "ci/warp-waivers.json"
# What CI holds to the waivers. Each new type of a family costs Warp another compile.
ON_THE_CPU = [
    "texture.sample/1d.f32x1",
    "texture.sample/1d.*.closest.wrap*/random",
    "texture.sample/1d.*.normalized/boundary/huge-coordinates",
    "texture.sample/[23]d.*/[er]*/[dtf]*",
    "volume.*/f32",
    "volume.*/f64",
    "volume.*/f32x1",
    "volume.sample_grad/f64x3",
    "tile.*/f32/[lr]a*/[ant]*",
    "tile.*/f32/laws",
    "tile.*/f32/boundary/[bf]*",
]
AS_CUDA = [
    "texture.sample/1d.f32x1.*.normalized",
    "volume.*/f32",
    "volume.sample_index/f32x1.linear",
    "tile.matmul/f32/boundary/beta-*",
    "tile.matmul/f32/laws/subsets",
    "tile.lower_solve/f32/laws",
    "tile.block_cholesky/f32/random/typical",
]

# A cure for each defect, as (header, what to find, what to put there).
CURES = [
    (
        "volume.h",
        r"(\w+_dirf)\(buf, grid, PNANOVDB_REF\(pos\)\);\s+(adj_\w+) = [^;]+;",
        r"""pos;
        for (int i = 0; i < 3; ++i) {
            const pnanovdb_vec3_t axis { float(i == 0), float(i == 1), float(i == 2) };
            const pnanovdb_vec3_t column = \1(buf, grid, &axis);
            \2[i] += column.x * pos.x + column.y * pos.y + column.z * pos.z;
        }""",
    ),
    ("volume.h", r"(adj_atomic_add\(&index_grad\(data,)", r"if (data.grad) \1"),
    (
        "tile_matmul.h",
        r"(adj_C.grad\(i\)) \*= (T_C\(beta\))",
        r"\1 = \2 == T_C(0) ? T_C(0) : \1 * \2",
    ),
]


def cured_tree():
    """A folder for PYTHONPATH, as a developer of Warp would have."""
    installed = Path(importlib.util.find_spec("warp").origin).parent
    tree = folder() / "warp"
    unused = shutil.ignore_patterns("bin", "tests", "examples")
    shutil.copytree(installed, tree, ignore=unused)
    (tree / "bin").symlink_to(installed / "bin")
    for name, before, after in CURES:
        header = tree / "native" / name
        text, count = re.subn(before, after, header.read_text(), flags=re.DOTALL)
        assert count > 0, before
        header.write_text(text)
    return tree.parent


@functools.cache
def gate(impl):
    patterns = ON_THE_CPU if impl == "warp" else AS_CUDA
    return Check(
        *patterns, "--impl", impl, "--device", "emulator", "--waivers", WAIVERS
    )


def results(impl, pattern, direction):
    return [
        result
        for result in gate(impl).results
        if fnmatch.fnmatch(result["id"], pattern)
        and result["direction"] == direction
        and result["verdict"] != "unsupported"
    ]


def evaluate(case, impl="warp", **variables):
    done = adjudge("eval", case, "--impl", impl, "--device", "emulator", **variables)
    printed = json.loads(done.stdout)
    return {name: t["data"] for group in printed.values() for name, t in group.items()}


def run_script(check, result):
    """As someone without adjudge would."""
    script = (check.out / result["counterexample"]).with_suffix(".py")
    return subprocess.run(
        [sys.executable, "-I", script],
        env={"WARP_CACHE_PATH": str(folder())},
        capture_output=True,
        text=True,
        check=False,
    )


def numbers_in(case):
    return sum(math.prod(each["shape"]) for each in case["inputs"].values())


QUARTER_TURN = case_file(
    op="volume.index_to_world",
    inputs={
        "points": tensor("f32", [1, 3], [0, 0, 0]),
        "matrix": tensor("f64", [3, 3], [0, -1, 0, 1, 0, 0, 0, 0, 1]),
    },
    seeds={"out": tensor("f32", [1, 3], [1, 0, 0])},
)


def ramp(at, **params):
    return case_file(
        op="texture.sample",
        params=params,
        inputs={
            "texels": tensor("f32", [4, 1], [10, 20, 30, 40]),
            "coords": tensor("f32", [1, 1], [at]),
        },
        seeds={"out": tensor("f32", [1, 1], [1])},
    )


class Findings(unittest.TestCase):
    def found(self, pattern, direction, words, most_numbers, impl="warp"):
        """Some generated case shows the defect, and every counterexample of it is small."""
        waived = [
            r for r in results(impl, pattern, direction) if r["verdict"] == "waived"
        ]
        showing = [result for result in waived if words in said(result)]
        self.assertTrue([r for r in showing if "/boundary/" not in r["id"]], waived)
        for result in showing:
            self.assertLessEqual(
                numbers_in(gate(impl).case_of(result)), most_numbers, result
            )
        return showing[0]

    def test_the_gates_are_green_with_the_waivers(self):
        for impl, least in (("warp", 700), ("warp-cuda", 150)):
            check = gate(impl)
            self.assertEqual(check.status, 0, check.printed)
            self.assertGreater(check.report["verdicts"]["pass"], least)
            self.assertEqual(check.report["implementation"], impl)

    def test_f32_transform_adjoints_are_not_transposed(self):
        for op in (
            "index_to_world",
            "world_to_index",
            "index_to_world_dir",
            "world_to_index_dir",
        ):
            for impl in ("warp", "warp-cuda"):
                result = self.found(
                    f"volume.{op}/f32/*", "adjoint", "transpose", 15, impl
                )
        printed = run_script(
            gate("warp"), self.found("volume.*/f32/*", "adjoint", "got", 15)
        )
        warp, exact = (
            line.split(":")[1].split() for line in printed.stdout.splitlines()[-2:]
        )
        self.assertNotEqual(warp, exact)
        self.assertIn('device = "cuda:0"', self.script_of("warp-cuda", result))
        self.assertEqual(evaluate(QUARTER_TURN)["points"], [0, 1, 0])
        self.assertEqual(evaluate(QUARTER_TURN, "reference")["points"], [0, -1, 0])

    def script_of(self, impl, result):
        return (
            (gate(impl).out / result["counterexample"]).with_suffix(".py").read_text()
        )

    def test_textures_wrap_and_have_a_coordinate_gradient(self):
        wrapped = ramp(0.0625, filter="closest", address=["wrap"], normalized=True)
        for impl in ("warp", "warp-cuda"):
            self.assertEqual(evaluate(wrapped, impl)["out"], [10])
        case = ramp(2, filter="linear", address=["clamp"])
        self.assertEqual(evaluate(case), {"out": [25], "coords": [10]})

    def test_beta_zero_multiplies_the_seed(self):
        result = self.found("tile.matmul/f32/*", "adjoint", "nan", 5)
        self.assertRegex(run_script(gate("warp"), result).stdout, r"from Warp: \[nan\]")

    def test_the_index_adjoint_crashes_without_a_voxel_gradient(self):
        pattern = "volume.sample_index/f32x1.*"
        result = self.found(pattern, "adjoint", "Segmentation fault", 8)
        self.assertNotIn("values", gate("warp").case_of(result)["wants"])
        self.assertEqual(run_script(gate("warp"), result).returncode, -11)
        self.found(pattern, "adjoint", "out-of-bounds atomic update", 8, "warp-cuda")

    def test_the_upper_solve_has_no_adjoint(self):
        self.found("tile.upper_solve/f32/[lr]a*", "adjoint", "got 0 ", 6)
        [named] = results(
            "warp", "tile.upper_solve/f32/*/four-times-identity", "adjoint"
        )
        self.assertEqual(named["verdict"], "waived")

    def test_its_tiles_are_clean_under_the_checkers(self):
        for pattern, direction in (
            ("tile.matmul/f32/laws/*", "adjoint"),
            ("tile.block_cholesky/*/typical", "forward"),
        ):
            ran = results("warp-cuda", pattern, direction)
            self.assertEqual({result["verdict"] for result in ran}, {"pass"})

    def test_what_is_right_passes(self):
        for pattern, direction in (
            ("volume.*_to_*/f64/*", "adjoint"),
            ("volume.sample_grad/f*.linear/random/[!f]*", "forward"),
            ("volume.sample_grad/f*.linear/random/[!f]*", "adjoint"),
            ("texture.sample/*.linear.border/*", "forward"),
            ("tile.lower_solve/*/laws/*", "adjoint"),
        ):
            verdicts = {
                result["verdict"] for result in results("warp", pattern, direction)
            }
            self.assertEqual(verdicts - {"unconstrained"}, {"pass"}, pattern)


class Choosing(unittest.TestCase):
    def test_each_defect_goes_with_its_cure(self):
        variables = {"PYTHONPATH": str(cured_tree()), "ADJUDGE_CACHE": str(folder())}
        for impl, defects in (("warp", 3), ("warp-cuda", 2)):
            shown = {
                result["excuse"]: gate(impl).out / result["counterexample"]
                for result in gate(impl).results
                if result.get("excuse", "").startswith("Defect")
                and "beyond i32" not in result["excuse"]
            }
            self.assertEqual(len(shown), defects, shown)
            cases = [word for path in shown.values() for word in ("--case", path)]
            check = Check(*cases, "--impl", impl, "--device", "emulator", **variables)
            failures = [r for r in check.results if r["verdict"] != "pass"]
            self.assertEqual((check.status, failures), (0, []), check.printed)

    def test_waivers_hold_for_what_they_name_alone(self):
        waiver = {
            "pattern": "volume",
            "implementation": "warp",
            "device": "*",
            "reason": "Known.",
        }
        for more, status in (
            ({"version": "1.20.*", "direction": "adjoint"}, 0),
            ({"version": "1.16.0|1.20.1"}, 0),
            ({"version": "1.16.0"}, 1),
            ({"direction": "forward"}, 1),
            ({"direction": "backward"}, 2),
            ({"saying": "d points*got 1 "}, 0),
            ({"saying": "data race"}, 1),
        ):
            file = write("waivers.json", json.dumps([waiver | more]))
            check = Check("--case", QUARTER_TURN, "--impl", "warp", "--waivers", file)
            self.assertEqual(check.status, status, check.printed)

    def test_a_waiver_by_words_is_stale_only_if_all_of_it_ran(self):
        waiver = {
            "pattern": "volume.index_to_world/f64",
            "implementation": "warp",
            "device": "*",
            "saying": "transpose",
            "reason": "Known.",
        }
        file = write("waivers.json", json.dumps([waiver]))
        for more, kinds in (("", ["stale-waiver"]), ("/exact", [])):
            check = Check(waiver["pattern"] + more, "--impl", "warp", "--waivers", file)
            self.assertEqual([o["kind"] for o in check.report["objections"]], kinds)

    def test_a_python_without_warp_cannot_run(self):
        stub = write("warp.py", "raise ImportError('none here')")
        check = Check("volume", "--impl", "warp", PYTHONPATH=str(stub.parent))
        self.assertEqual(check.status, 3)
        self.assertIn("cannot import Warp (none here)", check.printed)
        self.assertIn("pip install warp-lang", check.printed)

    def test_an_old_release_is_refused_by_name(self):
        stub = write("warp.py", "class config: version = '1.7.2'")
        check = Check("volume", "--impl", "warp", PYTHONPATH=str(stub.parent))
        self.assertEqual(check.status, 3)
        self.assertIn("has Warp 1.7.2, but adjudge needs 1.12 or later", check.printed)


if __name__ == "__main__":
    if (
        importlib.util.find_spec("warp") is None
        or importlib.metadata.version("warp-lang") != "1.20.1"
    ):
        print("skipped: these tests are about Warp 1.20.1")
        sys.exit(77)
    unittest.main()

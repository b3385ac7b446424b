"""--impl python:FILE, on files that are right, wrong and unruly."""

import json
import sys
import textwrap
import unittest
from pathlib import Path

from rig_test import ROOT, Check, adjudge, case_file, folder, said, tensor, write

EXAMPLES = ROOT / "examples/python"
SUMS = ("tile.sum/f32/random/typical", "tile.sum/f32/boundary/ties")
ROW = case_file(
    op="tile.sum",
    inputs={"a": tensor("f32", [1, 3], [1, 2, 4])},
    seeds={"out": tensor("f32", [1], [3])},
)


def summing(body="pass", top="", name="mine.py"):
    """A right tile.sum, which `body` may spoil."""
    text = f"""\
import os, sys, time
import numpy as np
OPS = ["tile.sum"]
{top}
def run(op, params, inputs, seeds):
    a = inputs["a"]
    outputs = {{"out": a.sum(axis=1)}}
    grads = {{"a": np.ones_like(a) * seeds["out"][:, None]}} if seeds else {{}}
{textwrap.indent(body, "    ")}
    return outputs, grads
"""
    return write(name, text)


def check_row(path, *more, **variables):
    return Check("--case", ROW, "--impl", f"python:{path}", *more, **variables)


class Examples(unittest.TestCase):
    def test_numpy_passes_and_a_changed_copy_fails(self):
        example = EXAMPLES / "texture_numpy.py"
        check = Check("texture.sample/[12]d.*x[12].*", "--impl", f"python:{example}")
        self.assertEqual(check.status, 0, check.printed)
        self.assertGreater(check.report["verdicts"]["pass"], 1000)
        self.assertEqual(check.report["implementation"], "python")

        wrong = write(
            "wrong.py", example.read_text().replace("slope * scale[axis]", "slope")
        )
        check = Check(
            "*/1d.f32x1.linear.wrap.normalized/random", "--impl", f"python:{wrong}"
        )
        failed = {
            (r["direction"], r["where"])
            for r in check.results
            if r["verdict"] == "fail"
        }
        self.assertEqual(failed, {("adjoint", "d coords[0,0]")})

    def test_the_custom_op_passes(self):
        check = Check("tile.lower_solve", "--impl", f"python:{EXAMPLES}/solve_torch.py")
        self.assertEqual((check.status, check.verdicts()), (0, {"pass"}), check.printed)


class Commands(unittest.TestCase):
    def test_eval_prints_what_the_file_gives(self):
        done = adjudge("eval", ROW, "--impl", f"python:{summing()}")
        printed = json.loads(done.stdout)
        self.assertEqual(printed["outputs"]["out"], tensor("f32", [1], [7]))
        self.assertEqual(printed["grads"]["a"], tensor("f32", [1, 3], [3, 3, 3]))

    def test_accuracy_measures_it_beside_the_kernels(self):
        out = folder()
        impls = (
            "--impl",
            "cuda",
            "--impl",
            f"python:{summing()}",
            "--python",
            sys.executable,
        )
        done = adjudge("accuracy", SUMS[0], *impls, "--cases", 5, "--out", out)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("mine.py", (out / "accuracy.md").read_text())

    def test_a_failure_is_shrunk_and_replays(self):
        path = summing('outputs["out"] = a[:, :32].sum(axis=1)')
        check = Check(SUMS[0], "--impl", f"python:{path}")
        [failure] = [result for result in check.results if result["verdict"] == "fail"]
        self.assertEqual(check.case_of(failure)["inputs"]["a"]["shape"], [1, 33])
        self.assertIn(f"--impl python:{path}", check.printed)
        saved = check.out / failure["counterexample"]
        self.assertEqual(Check("--case", saved, "--impl", f"python:{path}").status, 1)

    def test_the_interpreter_can_be_chosen(self):
        environment = folder()
        (environment / "bin").mkdir()
        python = environment / "bin/python"
        python.write_text(f'#!/bin/sh\nCHOSEN=1 exec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
        path = summing(top='os.environ["CHOSEN"]')
        self.assertEqual(check_row(path).status, 2)
        self.assertEqual(check_row(path, "--python", python).status, 0)
        self.assertEqual(check_row(path, "--python", environment).status, 0)
        self.assertEqual(check_row(path, ADJUDGE_PYTHON=str(python)).status, 0)
        self.assertIn("neither a Python", check_row(path, "--python", folder()).printed)


class WhatUsersWrite(unittest.TestCase):
    def test_these_pass(self):
        crlf = summing().read_text().replace("    ", "\t").replace("\n", "\r\n")
        with_helper = summing(top="import helper")
        (with_helper.parent / "helper.py").write_text("")
        files = {
            "BOM, CRLF and tabs": write(
                "my kernel.py", b"\xef\xbb\xbf" + crlf.encode()
            ),
            "a module beside it": with_helper,
            "a library's name": summing(name="numpy.py"),
            "printing": summing('print("x" * 200000); os.write(1, b"ADJ1")'),
            "a main guard": summing(top='if __name__ == "__main__": sys.exit(5)'),
            "lists": summing('outputs["out"] = outputs["out"].tolist()'),
            "a number": summing('outputs["out"] = float(a.sum())'),
            "no grads": summing("if not seeds: return outputs, None"),
            "outputs alone": summing("if not seeds: return outputs"),
            "more keys": summing('outputs["debug"] = "text"'),
            "big-endian": summing('outputs["out"] = outputs["out"].astype(">f8")'),
            "changed inputs": summing("a[:] = 0"),
            "a family": summing(top='OPS = "tile"'),
            "NumPy's types": summing(top='PROFILE = {"accumulator": np.float64}'),
            "a profile by case": summing(
                top="def PROFILE(op, params, inputs): return {}"
            ),
        }
        for name, path in files.items():
            with self.subTest(name):
                check = check_row(path)
                self.assertEqual(
                    (check.status, check.verdicts()), (0, {"pass"}), check.printed
                )

    def test_these_are_refused_with_their_cause(self):
        files = {
            "No such file": Path("/no/such/file.py"),
            "SyntaxError": write("a.py", "def run(:"),
            "--python chooses another": summing(top="import no_such_module"),
            "must define OPS": write(
                "a.py", "def run(op, params, inputs, seeds): pass"
            ),
            "must define a function run": write("a.py", "OPS = ['tile.sum']"),
            "it has run(x)": write("a.py", "OPS = ['tile.sum']\ndef run(x): pass"),
            "did you mean 'tile.sum'": summing(top="OPS = ['tile.sums']"),
            "acumulator": summing(top="PROFILE = {'acumulator': 'f64'}"),
            "must be a dict": summing(top="PROFILE = 'f64'"),
        }
        for cause, path in files.items():
            with self.subTest(cause):
                check = check_row(path)
                self.assertEqual(check.status, 2, check.printed)
                self.assertIn(cause, check.printed)
        self.assertIn("expected python:mine.py", Check("--impl", "mine.py").printed)

    def test_types_and_seeds_are_as_promised(self):
        path = summing(
            "assert a.dtype == np.float32 and a.flags.c_contiguous and a.tolist() == [[3, 1.5]]\n"
            'if seeds: seen.append(seeds["out"].tolist()); assert seen[0] == [0]',
            top="seen = []",
        )
        view = {**tensor("bf16", [1, 2], [1.5, 3]), "strides": [2, -1], "offset": 1}
        case = case_file(op="tile.sum", inputs={"a": view}, seeds={})
        check = Check("--case", case, "--impl", f"python:{path}", "--jobs", "1")
        self.assertEqual((check.status, len(check.results)), (0, 2), check.printed)

    def test_the_profile_sets_the_bound(self):
        half = 'outputs["out"] = a.astype(np.float16).sum(axis=1).astype(np.float32)'
        case = case_file(op="tile.sum", inputs={"a": tensor("f32", [1, 2], [2048, 1])})
        for top, status in (("", 1), ("PROFILE = {'accumulator': 'float16'}", 0)):
            check = Check("--case", case, "--impl", f"python:{summing(half, top)}")
            self.assertEqual(check.status, status, check.printed)

    def test_a_gradient_is_left_out_only_by_saying_so(self):
        example = (EXAMPLES / "texture_numpy.py").read_text()
        for value, status in (("NotImplemented", 0), ("None", 1)):
            path = write(
                "a.py", example.replace('"texels": d_texels', f'"texels": {value}')
            )
            check = Check(
                "*/1d.f32x1.linear.border/random/typical", "--impl", f"python:{path}"
            )
            self.assertEqual(check.status, status, check.printed)
        self.assertIn("no gradient 'texels'; it returned 'coords'", check.printed)


class Unruly(unittest.TestCase):
    def test_each_becomes_a_record_and_the_run_goes_on(self):
        faults = [
            ("raise ValueError('no luck')", "crash", "ValueError: no luck"),
            ("sys.exit(4)", "crash", "SystemExit: 4"),
            ("os._exit(4)", "crash", "exited with status 4"),
            ("import ctypes; ctypes.string_at(0)", "crash", "signal 11"),
            ("print('last words', flush=True); os.abort()", "crash", "last words"),
            ("time.sleep(1000)", "crash", "timed out after 5 s"),
            (
                "outputs['out'] = a",
                "fail",
                "'out' has shape [2, 40], but must have [2]",
            ),
            (
                "outputs = {'result': a}",
                "fail",
                "no output 'out'; it returned 'result'",
            ),
            ("outputs['out'] = ['a', 'b']", "fail", "not an array of numbers"),
            ("return None", "fail", "must return (outputs, grads)"),
            ("raise NotImplementedError('too wide')", "unsupported", "too wide"),
        ]
        for fault, verdict, cause in faults:
            with self.subTest(fault):
                path = summing(
                    f"if not seeds and a.shape == (2, 40) and (a == 2).all(): {fault}"
                )
                check = Check(
                    *SUMS, "--impl", f"python:{path}", "--jobs", 1, "--timeout", 5
                )
                verdicts = [result["verdict"] for result in check.results]
                self.assertEqual(
                    verdicts, [verdict, "pass", "pass", "pass"], check.printed
                )
                self.assertIn(cause, said(check.results[0]))
                self.assertEqual(check.status, 0 if verdict == "unsupported" else 1)
                self.assertEqual(
                    "counterexample" in check.results[0], check.status == 1
                )

    def test_only_the_files_own_raise_declines_a_case(self):
        # The second is raised by compiled code, which has no frame of its own.
        for body in ("helper.abstract()", "memoryview(np.zeros(2, 'c8'))[0]"):
            path = summing(body, top="import helper")
            (path.parent / "helper.py").write_text(
                "def abstract(): raise NotImplementedError"
            )
            check = check_row(path)
            self.assertEqual((check.status, check.verdicts()), (1, {"crash"}), body)
            self.assertIn("NotImplementedError", said(check.results[0]))

    def test_shards_merge_only_if_the_modules_beside_the_file_agree(self):
        def shard(number, helper):
            path = summing("import parts.helper")
            (path.parent / "parts").mkdir()
            (path.parent / "parts/helper.py").write_text(helper)
            (path.parent / "unused.py").write_text(f"{number}")
            return check_row(path, "--shard", f"{number}/2").out

        first = shard(1, "A = 1")
        for helper, status in (("A = 1", 0), ("A = 2", 2)):
            done = adjudge("report", first, shard(2, helper), "--out", folder())
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)

    def test_an_exception_names_the_users_line(self):
        check = check_row(summing("1 / 0"))
        self.assertIn('mine.py", line 9, in run', said(check.results[0]))
        self.assertNotIn("worker.py", said(check.results[0]))

    def test_other_ops_are_unsupported_and_show_nothing_to_be_right(self):
        check = Check("tile.min/f32/random", "--impl", f"python:{summing()}")
        self.assertEqual((check.status, check.verdicts()), (3, {"unsupported"}))


if __name__ == "__main__":
    unittest.main()

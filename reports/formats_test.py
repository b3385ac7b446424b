"""junit.xml, results.csv and summary.md, read as other tools read them."""

import csv
import json
import re
import shlex
import unittest
from xml.etree import ElementTree

from rig_test import ON_ONE_LINE, RAMP, SHOWN, awkward_run, check, render, result


def junit(out):
    return ElementTree.parse(out / "junit.xml").getroot()


def rows(out):
    with open(out / "results.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def markdown(out):
    return (out / "summary.md").read_text(encoding="utf-8")


class RealRuns(unittest.TestCase):
    def test_every_format_has_the_records_of_the_json(self):
        out = check(RAMP)
        results = json.loads((out / "report.json").read_text(encoding="utf-8"))[
            "results"
        ]
        self.assertEqual(
            [
                case.get("name")
                for case in junit(out).findall("*[@name='texture.sample']/testcase")
            ],
            [f"{each['id']} {each['direction']}" for each in results],
        )
        self.assertEqual(junit(out).get("name"), "adjudge PASSED: cuda on emulator")
        self.assertEqual(
            [
                (row["id"], row["verdict"], float(row["max_ratio"]))
                for row in rows(out)[1:]
            ],
            [(each["id"], each["verdict"], each["max_ratio"]) for each in results],
        )
        self.assertEqual(
            {(row["outcome"], row["device"]) for row in rows(out)},
            {("passed", "emulator")},
        )
        self.assertTrue(markdown(out).startswith("## adjudge: PASSED\n"))
        self.assertIn("on `emulator`", markdown(out))

    def test_junit_has_only_the_attributes_of_the_xunit_schema(self):
        counts = {"name", "tests", "failures", "errors"}
        root = junit(check(RAMP))
        self.assertEqual(set(root.attrib), counts)
        for suite in root:
            self.assertEqual(set(suite.attrib), counts | {"skipped"})

    def test_a_shard_is_not_a_whole_pass(self):
        out = check(RAMP, "--shard", "1/3")
        self.assertIn(
            '"outcome":"shard-passed"',
            (out / "report.json").read_text(encoding="utf-8"),
        )
        self.assertIn(
            "only shard 1 of 3",
            junit(out).find("*[@name='gate']//skipped").get("message"),
        )
        self.assertEqual({row["outcome"] for row in rows(out)}, {"shard-passed"})
        self.assertTrue(markdown(out).startswith("## adjudge: SHARD 1/3 PASSED\n"))


class Outcomes(unittest.TestCase):
    def expect_no_pass(self, out, outcome, element):
        self.assertEqual(len(junit(out).findall(f".//{element}")), 1)
        self.assertEqual(junit(out).get(f"{element}s"), "1")
        self.assertEqual(
            (rows(out)[0]["outcome"], rows(out)[0]["fails_gate"]), (outcome, "true")
        )
        headline = outcome.upper().replace("-", " ")
        self.assertTrue(markdown(out).startswith(f"## adjudge: {headline}\n"))
        self.assertIn(
            f"<title>{headline}: ", (out / "report.html").read_text(encoding="utf-8")
        )

    def test_an_incomplete_run(self):
        self.expect_no_pass(
            render([result("v/s/a")], planned=9, status=3), "incomplete", "error"
        )

    def test_a_run_in_which_nothing_passed(self):
        out = render([result("v/s/a", "unsupported")], status=3)
        self.expect_no_pass(out, "nothing-passed", "error")

    def test_an_objection_alone(self):
        objection = {"kind": "vanished", "id": "some.op/v/s/b", "message": "gone"}
        out = render([result("v/s/a")], objections=[objection], status=1)
        self.expect_no_pass(out, "failed", "failure")

    def test_markdown_fits_a_comment(self):
        long = "`|é" * 2000
        results = [
            result(
                f"v/s/{long}",
                "fail",
                op=f"{i}{long}",
                diagnostic=[long],
                excuse=i % 2 * f"{i}{long}",
            )
            for i in range(200)
        ]
        objections = [
            {"kind": long, "id": f"{i}{long}", "message": long} for i in range(200)
        ]
        out = render(
            results,
            objections=objections,
            assumptions=[long] * 200,
            compiler=long,
            status=1,
        )
        self.assertLess(len(markdown(out).encode()), 65536)
        self.assertEqual(markdown(out).count("more in `report.html`"), 5)


class AwkwardNames(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.out = awkward_run()

    def test_junit(self):
        root = junit(self.out)
        counts = {name: int(root.get(name)) for name in ("tests", "failures", "errors")}
        self.assertEqual(counts, {"tests": 7, "failures": 2, "errors": 1})
        self.assertEqual(sum(int(suite.get("skipped")) for suite in root), 2)
        (case,) = (
            each for each in root.iter("testcase") if each.get("classname") == SHOWN
        )
        self.assertEqual(case.get("name"), f"{SHOWN}/v/random/a forward")
        self.assertEqual(
            shlex.split(case.find("failure").text.splitlines()[-1]),
            [
                "adjudge",
                "check",
                "--case",
                str(self.out / "it's.json"),
                "--kernels",
                "my kernels",
            ],
        )

    def test_csv(self):
        table = rows(self.out)
        self.assertEqual(
            [row["kind"] for row in table], ["run", "objection", *["result"] * 5]
        )
        self.assertEqual(
            [row["fails_gate"] for row in table], ["true"] * 4 + ["false"] * 3
        )
        self.assertEqual(table[2]["op"], "'" + ON_ONE_LINE)
        for row in table:
            self.assertEqual(
                [value for value in row.values() if value.startswith("=")], []
            )

    def test_markdown(self):
        text = markdown(self.out)
        self.assertIn("1 passed, 2 failed, 1 objection, 2 excused", text)
        self.assertIn(f"`` {ON_ONE_LINE} ``", text)
        prose = re.sub(
            r"^(`{3,})text\n.*?^\1$", "", text, flags=re.DOTALL | re.MULTILINE
        )
        for line in re.findall(r"^\|.*", prose, flags=re.MULTILINE):
            self.assertEqual(len(re.findall(r"(?<!\\)\|", line)), 9, line)
        prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", prose)
        self.assertNotRegex(prose, "script|img|=1|`")


if __name__ == "__main__":
    unittest.main()

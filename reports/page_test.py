"""report.html in headless Chromium. Any script error, or request for another file, fails a test."""

import json
import unittest

from browser_test import PROGRAM, Browser
from rig_test import RAMP, SHOWN, awkward_run, check, render, result, skip


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        out = check(f"{RAMP}/", "texture.sample/2d.f32x1.linear.border/")
        cls.real = out / "report.html"
        cls.results = json.loads((out / "report.json").read_text(encoding="utf-8"))[
            "results"
        ]
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        problems, self.browser.problems = self.browser.problems, []
        self.assertEqual(problems, [])

    def expect_shown(self, wanted):
        count = sum(map(wanted, self.results))
        self.assertEqual(
            self.browser.texts("#shown"), [f"{count} of {len(self.results)} results"]
        )
        self.assertEqual(self.browser.texts("#detail dd")[0], str(count))

    def counted_in(self, chart):
        titles = self.browser.texts(f"{chart} rect title")
        return sum(
            int(title.split(": ")[1].split()[0].replace(",", "")) for title in titles
        )

    def test_leads_with_the_outcome_and_the_device(self):
        page = self.browser
        page.open(self.real)
        self.assertEqual(page.texts("#outcome"), ["PASSED"])
        self.assertEqual(page.texts("#facts dd")[:2], ["cuda", "emulator"])
        self.assertGreater(len(page.texts("#assumptions li")), 0)
        self.assertEqual(page.texts(".finding"), [])

    def test_filters_combine_and_clear(self):
        page = self.browser
        page.open(self.real)
        page.press(*"/1D*border random")
        self.expect_shown(lambda each: each["id"].startswith(f"{RAMP}/random/"))
        page.choose("[name=direction]", "adjoint")
        self.expect_shown(
            lambda each: (
                each["id"].startswith(f"{RAMP}/random/")
                and each["direction"] == "adjoint"
            )
        )
        page.choose("[name=suite]", "exact")
        self.expect_shown(lambda each: False)
        self.assertEqual(page.texts("#matrix"), ["No result matches the filters."])
        page.click("[type=reset]")
        self.expect_shown(lambda each: True)

    def test_a_link_keeps_the_filters(self):
        page = self.browser
        page.open(self.real)
        page.choose("[name=suite]", "laws")
        page.open(self.real, page.run("location.hash"))
        self.expect_shown(lambda each: "/laws/" in each["id"])

    def test_charts_show_the_records_of_the_selection(self):
        page = self.browser
        page.open(self.real)
        self.assertEqual(len(page.texts(".heat")), 2)
        page.choose("#order", "name")
        page.click(".variant .name")
        page.choose("#tensor", "out")
        outs = [
            each["tensors"].get("out")
            for each in self.results
            if each["id"].startswith(RAMP + "/")
        ]
        outs = list(filter(None, outs))
        self.assertEqual(
            self.counted_in("#ulp-histogram"),
            sum(out["elements"] - out["vacuous"] for out in outs),
        )
        self.assertEqual(
            self.counted_in("#ratio-histogram"), sum(sum(out["ratios"]) for out in outs)
        )
        cells = [
            cell
            for out in outs
            for plot in out.get("plots", [])
            for cell in plot["cells"]
        ]
        for metric, column in (("ratio", 3), ("ulp", 4)):
            page.choose("#metric", metric)
            self.assertEqual(
                [float(text) for text in page.texts(".heat td")],
                [max(cell[column] for cell in cells if cell[0] == x) for x in range(7)],
            )

    def test_the_matrix_works_by_keyboard(self):
        page = self.browser
        page.open(self.real)
        page.choose("#order", "name")
        page.run("document.getElementById('order').focus()")
        page.press("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
        self.assertEqual(
            page.texts("#detail h2"),
            ["texture.sample / 1d.f32x1.linear.border / boundary / adjoint"],
        )
        page.press("ArrowUp", *["ArrowLeft"] * 3, "Enter")
        self.assertEqual(page.texts(".variant"), [])
        page.press("Tab")
        self.assertFalse(
            page.run(
                "document.getElementById('matrix').contains(document.activeElement)"
            )
        )

    def test_shows_the_sharpness_of_the_selection(self):
        self.browser.open(self.real)
        best, typical = map(float, self.browser.texts("#detail dd")[-1].split(" / "))
        parts = [part for each in self.results for part in each["sharpness"].values()]
        self.assertEqual(best, min(float(part["best"]) for part in parts))
        self.assertIn(typical, [part["typical"] for part in parts])

    def test_is_dark_on_request_and_fits_a_phone(self):
        page = self.browser
        page.open(self.real, width=400)
        self.assertEqual(page.run("document.documentElement.scrollWidth"), 400)
        light = page.run("getComputedStyle(document.body).backgroundColor")
        page.click("#theme")
        self.assertNotEqual(
            page.run("getComputedStyle(document.body).backgroundColor"), light
        )

    def test_failures_come_with_inputs_and_names_stay_text(self):
        page = self.browser
        page.open(awkward_run() / "report.html")
        self.assertEqual(
            page.texts("h1"), ["FAILED 1 passed, 2 failed, 1 objection, 2 excused"]
        )
        self.assertEqual(page.texts("#facts dd")[2:4], [SHOWN, str(2**64 - 1)])
        self.assertEqual(
            page.texts("#assumptions li, #objections code"), [SHOWN, SHOWN]
        )
        self.assertEqual(
            page.texts("#failures .finding > code")[0], f"{SHOWN}/v/random/a"
        )
        self.assertRegex(
            page.texts(".command code")[0],
            "^adjudge check --case .* --kernels 'my kernels'$",
        )
        self.assertIn("1234.5", page.texts("#failures details pre")[0])
        self.assertEqual(page.texts("img"), [])
        page.click("#failures .more")
        self.assertEqual(
            page.texts("#failures .finding > b"),
            ["fail", "crash", "excused", "excused"],
        )
        page.choose("[name=status]", "excused")
        self.assertEqual(page.texts("#failures h2"), ["0 failures, and 2 excused"])

    def test_plots_error_against_a_size(self):
        cells = [[0, 0, 1, 0, 0], [5, 0, 2, 0.01, 3], [13, 0, 4, "inf", "inf"]]
        tensors = {"c": {"elements": 7, "plots": [{"axes": [0], "cells": cells}]}}
        out = render(
            [result("v/s/a", "fail", tensors=tensors)], axes=[{"name": "K"}], status=1
        )
        self.browser.open(out / "report.html")
        titles = [
            title.split(":")[0]
            for title in self.browser.texts(".ratio-curve circle title")
        ]
        self.assertEqual(titles, ["K ≤ 0", "K ≤ 16", "K ≤ 4096"])
        self.assertEqual(len(self.browser.texts(".ratio-curve circle.over")), 1)

    def test_thirty_thousand_results_make_a_small_document(self):
        results = [
            result(f"v{i // 2}/random/{i % 2}", "pass" if i % 3 else "fail")
            for i in range(30_000)
        ]
        page = self.browser
        page.open(render(results, status=1) / "report.html")
        self.assertEqual(page.texts("#failures h2"), ["10,000 failures"])
        self.assertLess(page.run("document.querySelectorAll('*').length"), 1000)
        page.click(".rest button")
        self.assertEqual(len(page.texts(".variant")), 220)


if __name__ == "__main__":
    if PROGRAM is None:
        skip("no Chromium was found")
    unittest.main()

"""Holds real reports against the published schema."""

import copy
import json
import os
import sys
import unittest

from rig_test import RAMP, ROOT, awkward_run, check, skip

SYSTEM_PYTHON = "/usr/bin/python3"

try:
    from jsonschema import Draft202012Validator
except ImportError:
    if sys.executable != SYSTEM_PYTHON and os.path.exists(SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-B", *sys.argv])
    skip("no Python has jsonschema")

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text(encoding="utf-8"))


def closed(schema):
    """Readers must allow unknown fields, but whatever adjudge writes must be in the schema."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: closed(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False, **strict} if "properties" in strict else strict
    )


def report_in(out):
    return json.loads((out / "report.json").read_text(encoding="utf-8"))


class Schema(unittest.TestCase):
    validator = Draft202012Validator(closed(SCHEMA))

    def test_is_itself_valid(self):
        Draft202012Validator.check_schema(SCHEMA)

    def test_holds_for_what_adjudge_writes(self):
        square = "texture.sample/2d.f32x1.linear.border"
        for out in (check(RAMP, square), check(RAMP, "--shard", "2/2"), awkward_run()):
            self.validator.validate(report_in(out))

    def test_refuses_what_is_wrong(self):
        report = report_in(check(f"{RAMP}/random/typical"))
        for change in (
            lambda it: it.pop("device"),
            lambda it: it.update(outcome="fine"),
            lambda it: it["results"][0].update(verdict="ok"),
            lambda it: it["results"][0].update(max_ratio="large"),
            lambda it: it["results"][0]["tensors"]["out"]["plots"][0]["cells"].append(
                [1]
            ),
        ):
            changed = copy.deepcopy(report)
            change(changed)
            self.assertFalse(self.validator.is_valid(changed))


if __name__ == "__main__":
    unittest.main()

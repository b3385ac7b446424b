"""What the tests of the report files share: real runs, and made-up ones with awkward names."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ADJUDGE = os.environ.get("ADJUDGE", ROOT / "build/bin/adjudge")
RAMP = "texture.sample/1d.f32x1.linear.border"
SCRATCH = tempfile.TemporaryDirectory(prefix="adjudge-reports-")

# As a report holds it, and as every format must show it.
AWKWARD = "=1+1 </script><img src=x onerror=\"alert(1)\"> ]]> &amp; 'a',b|c `d` {{data}} \x1b[2J\x00 é\nend"
SHOWN = AWKWARD.replace("\x1b", "\\x1b").replace("\x00", "\\x00")
ON_ONE_LINE = SHOWN.replace("\n", "\\n")


def skip(reason):
    print(f"skipped: {reason}; ci/system-packages installs it")
    sys.exit(77)


def adjudge(*arguments, status):
    """Runs a command, and returns its output folder."""
    out = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    done = subprocess.run(
        [ADJUDGE, *arguments, "--out", out], capture_output=True, check=False
    )
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return out


def check(*arguments, status=0):
    return adjudge("check", *arguments, "--device", "emulator", status=status)


def result(name, verdict="pass", op="some.op", **more):
    return {
        "id": f"{op}/{name}",
        "op": op,
        "direction": "forward",
        "verdict": verdict,
        "cases": 1,
        "elements": 4,
        "max_ulp": 1,
        "max_ratio": 0.25 if verdict == "pass" else "inf",
        **more,
    }


def render(results, *, status, files=None, **more):
    """Has `adjudge report` render a made-up run."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    head = {
        "schema": 1,
        "device": "emulator",
        "implementation": "cuda",
        "seed": 2**64 - 1,
    }
    report = {**head, "tier": "quick", "results": results, **more}
    for name, content in {"report.json": report, **(files or {})}.items():
        (folder / name).write_text(json.dumps(content))
    return adjudge("report", folder / "report.json", status=status)


def awkward_run():
    """One failure, one crash, two excused failures, a pass and an objection."""
    case = {
        "op": "texture.sample",
        "params": {"filter": "linear", "address": ["border"], "normalized": False},
        "inputs": {
            "texels": {"dtype": "f32", "shape": [2, 1], "data": [1234.5, 20]},
            "coords": {"dtype": "f32", "shape": [1, 1], "data": [0.25]},
        },
    }
    failure = {
        "where": AWKWARD,
        "diagnostic": [AWKWARD, "```"],
        "counterexample": "it's.json",
    }
    return render(
        [
            result("v/random/a", "fail", op=AWKWARD, **failure),
            result("v/random/crashes", "crash", diagnostic=["died"]),
            result("v/random/known", "fail", excuse="in the baseline"),
            result("v/random/waived", "waived", excuse=AWKWARD),
            result("w/exact/good"),
        ],
        status=1,
        files={"it's.json": case},
        objections=[{"kind": "vanished", "id": AWKWARD, "message": AWKWARD}],
        device_detail=AWKWARD,
        assumptions=[AWKWARD],
        replay_flags=["--kernels", "my kernels"],
    )

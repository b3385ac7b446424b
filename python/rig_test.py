"""Runs the built program as a user would, with no Python environment active."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ADJUDGE = os.environ.get("ADJUDGE", ROOT / "build/bin/adjudge")
SCRATCH = tempfile.TemporaryDirectory(prefix="adjudge-python-")


def folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def write(name, content):
    path = folder() / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def adjudge(*arguments, **variables):
    kept = ("HOME", "ADJUDGE_CACHE", "XDG_CACHE_HOME")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    return subprocess.run(
        [ADJUDGE, *map(str, arguments)],
        env={**environment, "PATH": "/usr/bin:/bin", **variables},
        cwd=folder(),
        capture_output=True,
        text=True,
        check=False,
    )


class Check:
    """One `adjudge check`."""

    def __init__(self, *arguments, **variables):
        self.out = folder()
        done = adjudge("check", *arguments, "--out", self.out, **variables)
        self.status, self.printed = done.returncode, done.stdout + done.stderr
        path = self.out / "report.json"
        self.report = json.loads(path.read_text()) if path.exists() else {"results": []}
        self.results = self.report["results"]

    def verdicts(self):
        return {result["verdict"] for result in self.results}

    def case_of(self, result):
        return json.loads((self.out / result["counterexample"]).read_text())


def said(result):
    return "\n".join(result.get("diagnostic", []))


def tensor(dtype, shape, data):
    return {"dtype": dtype, "shape": shape, "data": data}


def case_file(**keys):
    return write("case.json", json.dumps(keys))

"""Runs a file of scenarios under `adjudge run`: scenarios.py BUILD FILE.cu [NAME...].

scenarios.cuh says what each kind of scenario expects.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SCENARIO = re.compile(
    r'^(RIGHT|NOTED|WRONG|UNJUDGED)\(\s*(\w+)((?:[\s,]*"(?:[^"\\]|\\.)*")*)\) \{',
    re.MULTILINE,
)
STATUS = {"RIGHT": 0, "NOTED": 0, "WRONG": 1, "UNJUDGED": 3}


def cited_lines(source: Path, name: str) -> list[str]:
    return [
        f"{source.name}:{number}"
        for number, line in enumerate(source.read_text("utf-8").splitlines(), 1)
        if name in line.partition("// <- ")[2].split()
    ]


def complaint(build: Path, source: Path, form: str, name: str, texts: list[str]) -> str:
    """Empty if the scenario went as its source says."""
    text = source.read_text("utf-8")
    own = re.search(rf"^// options: (.*)\n\w+\(\s*{name}\b", text, re.MULTILINE)
    options = own[1].split() if own else []
    if re.search(r"^// nvcc: .*_(90|100)", text, re.MULTILINE):
        options += ["--arch", "sm_90"]
    with tempfile.TemporaryDirectory() as out:
        options += ["--out", out]
        program = build / "tests" / source.stem
        run = subprocess.run(
            [str(build / "bin/adjudge"), "run", *options, "--", str(program), name],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        said = run.stdout + run.stderr
        if run.returncode != STATUS[form]:
            return f"exit status {run.returncode}\n{said}"
        records = json.loads(Path(out, "report.json").read_bytes())["results"]
    if form == "WRONG":
        kind, *texts = texts
        failed = [record["id"] for record in records if record["verdict"] == "fail"]
        if not all(f"/{kind}/" in each + "/" for each in failed):
            return f"findings of another kind than {kind}: {failed}\n{said}"
    absent = [text for text in texts if text not in run.stderr]
    absent += [
        at for at in cited_lines(source, name) if not re.search(rf"{at}\b", run.stderr)
    ]
    return f"{absent} not in\n{said}" if absent else ""


def main(build: Path, source: Path, chosen: list[str]) -> int:
    text = source.read_text("utf-8")
    scenarios = SCENARIO.findall(text)
    if len(scenarios) != len(
        re.findall(rf"^({'|'.join(STATUS)})\(", text, re.MULTILINE)
    ):
        sys.exit(f"{source}: the head of a scenario cannot be read")
    scenarios = [each for each in scenarios if not chosen or each[1] in chosen]
    failures = 0
    for form, name, texts in scenarios:
        expected = list(ast.literal_eval(f"[None{texts}]"))[1:]
        if why := complaint(build, source, form, name, expected):
            print(f"FAILED {name}: {why}")
            failures += 1
    print(f"{len(scenarios) - failures} of {len(scenarios)} scenarios passed")
    return 0 if scenarios and not failures else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.argv[3:]))

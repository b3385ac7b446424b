"""Counts the kernels of Newton and MuJoCo Warp that `adjudge check --kernel` judges with no hint.

It installs both into the output folder, unless `--packages` names folders that have them. Each
kernel's report stays there, so a run that was interrupted goes on where it stopped.
"""

from __future__ import annotations

import argparse
import ast
import collections
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PROJECTS = {"newton": "newton==1.9.0", "mujoco_warp": "mujoco-warp==4.2.0"}
# MuJoCo Warp takes its enums from here.
DEPENDENCIES = ["mujoco==4.2.0"]
WITH_A_VERDICT = ("pass", "pass, with gaps", "fail")


class Kernel(NamedTuple):
    project: str
    file: Path
    name: str


def names_in(node: ast.AST, factories: str = "") -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef):
            yield from names_in(child, factories)
            continue
        marks = [ast.unparse(mark).split("(")[0] for mark in child.decorator_list]
        if "wp.kernel" in marks:
            yield factories + child.name
        yield from names_in(child, f"{factories}{child.name}.")


def kernels_in(folders: list[Path]) -> list[Kernel]:
    return [
        Kernel(project, file, name)
        for project in PROJECTS
        for folder in folders
        for file in sorted((folder / project).rglob("*.py"))
        for name in dict.fromkeys(names_in(ast.parse(file.read_bytes())))
    ]


def install(folder: Path) -> Path:
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        wanted = [*PROJECTS.values(), *DEPENDENCIES]
        subprocess.run([*pip, "--target", str(folder), *wanted], check=True)
    return folder


def outcome_in(out: Path) -> str:
    if not (out / "report.json").exists():
        return "no report"
    results = json.loads((out / "report.json").read_text())["results"]
    verdicts = {result["verdict"] for result in results}
    if "fail" in verdicts:
        return "fail"
    if "crash" in verdicts:
        return "crash"
    if not verdicts & {"pass", "convention"}:
        return "not judged"
    gaps = [gap for result in results for gap in result.get("gaps", [])]
    return "pass" if all(gap.get("declined") for gap in gaps) else "pass, with gaps"


def judge(kernel: Kernel, options: argparse.Namespace) -> str:
    parts = kernel.file.with_suffix("").parts
    out = options.out / ".".join([*parts[parts.index(kernel.project) :], kernel.name])
    printed = out.with_name(out.name + ".txt")
    if not printed.exists():
        command = [options.adjudge, "check", "--kernel", kernel.file, kernel.name]
        done = subprocess.run(
            ["timeout", str(options.timeout), *command, "--jobs", "1", "--out", out],
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(map(str, options.packages))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        printed.write_bytes(done.stdout)
    outcome = outcome_in(out)
    print(f"{outcome:16} {printed}", flush=True)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, help="so many kernels, drawn at random")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=int, default=600, help="seconds a kernel")
    parser.add_argument("--adjudge", type=Path, default=ROOT / "build/bin/adjudge")
    parser.add_argument("--packages", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=ROOT / "build/tally")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    options.packages = options.packages or [install(options.out / "packages")]

    kernels = kernels_in(options.packages)
    random.Random(options.seed).shuffle(kernels)
    chosen = kernels[: options.sample]
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda kernel: judge(kernel, options), chosen))

    print(f"\n{len(chosen)} of {len(kernels)} kernels, at seed {options.seed}")
    for project in (*PROJECTS, ""):
        counts = collections.Counter(
            outcome
            for kernel, outcome in zip(chosen, outcomes, strict=True)
            if kernel.project.startswith(project)
        )
        judged = sum(counts[outcome] for outcome in WITH_A_VERDICT)
        share = judged / max(counts.total(), 1)
        details = "; ".join(f"{name}: {n}" for name, n in counts.most_common())
        print(
            f"{project or 'both':12} {judged} of {counts.total()} get a verdict "
            f"({share:.1%}). {details}"
        )


if __name__ == "__main__":
    main()

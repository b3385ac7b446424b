"""The pytest plugin, on small projects of plain PyTorch kernels."""

import json
import os
import shlex
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

import adjudge
import pytest
import torch
from adjudge.installation import program

REPORTS = ("report.json", "junit.xml", "summary.md", "results.csv", "report.html")
PRELUDE = """
import os, signal, adjudge, pytest, torch

def arguments(kernel):
    return kernel, lambda x: x * 3, [adjudge.tensor("n", torch.float32, low=-4, high=4)]

def check(kernel=lambda x: x * 3, **keywords):
    return adjudge.check(*arguments(kernel), sizes={"n": 5}, **keywords)

def conforms(kernel=lambda x: x * 3, **keywords):
    adjudge.assert_conforms(*arguments(kernel), sizes={"n": 5}, **keywords)

def wrong(x):
    return x * 3.01
"""
GOOD = "def test_good(): conforms()\n"
BAD = "def test_bad(): conforms(wrong)\n"
OUT = "--adjudge-out=out"
BASELINE = (OUT, "--adjudge-baseline=baseline.json")
UPDATE = (*BASELINE, "--adjudge-update-baseline")


@dataclass
class Session:
    status: int
    printed: str
    report: dict | None

    @property
    def names(self):
        return {result["id"].split("/")[1] for result in self.report["results"]}

    @property
    def ending(self):
        return self.status, self.report and self.report["outcome"]

    def objections(self, kind):
        found = self.report["objections"]
        return {each["id"].split("/")[1] for each in found if each["kind"] == kind}


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, **files):
        for name, text in files.items():
            (self.folder / f"{name}.py").write_text(PRELUDE + text)

    def waive(self, pattern):
        waiver = {"implementation": "pytorch", "device": "*", "reason": "It is known."}
        waivers = [{"pattern": f"tensor.function/{pattern}", **waiver}]
        (self.folder / "waivers.json").write_text(json.dumps(waivers))
        return OUT, "--adjudge-waivers=waivers.json"

    def baseline(self):
        results = json.loads((self.folder / "baseline.json").read_text())["baseline"]
        return {variant.split("/")[1] for variant in results}

    def run(self, *arguments):
        """In a fork, which has PyTorch loaded already."""
        log = self.folder.with_suffix(".log")
        with log.open("w") as file:
            if (child := os.fork()) == 0:
                status = 99
                try:
                    os.chdir(self.folder)
                    os.dup2(file.fileno(), 1)
                    os.dup2(file.fileno(), 2)
                    sys.stdout = sys.stderr = file
                    sys.dont_write_bytecode = True
                    # A job in the background starts with this signal ignored.
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                    status = pytest.main(["-q", "-p", "no:cacheprovider", *arguments])
                    file.flush()
                finally:
                    os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(log.read_text())
        report = self.folder / "out/report.json"
        return Session(
            status,
            log.read_text(),
            json.loads(report.read_text()) if report.exists() else None,
        )


@pytest.fixture(scope="module", autouse=True)
def loaded(tmp_path_factory):
    """A failure loads parts of PyTorch that take seconds, and the forks then have those."""
    x = adjudge.tensor("n", torch.float32)
    out = tmp_path_factory.mktemp("out")
    assert not adjudge.check(torch.abs, torch.neg, [x], sizes={"n": 1}, out=out)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


def test_checks_are_named_after_their_tests_with_or_without_xdist(project):
    project.write(
        test_a="""
@pytest.mark.parametrize("p", ["a b", "a*b", "gpu", 0.5])
def test_p(p): conforms()

class TestGroup:
    def test_many(self):
        conforms(); conforms(name="wide"); conforms()

@pytest.fixture(scope="module")
def shared(): return check()

def test_first(shared): assert shared.ok

@pytest.mark.xdist_group("g")
def test_second(shared): conforms()
""",
        test_b=BAD,
    )
    alone = project.run(OUT)
    assert alone.ending == (1, "failed")
    hashed = {name for name in alone.names if name.startswith("test_a.test_p.a_b-")}
    assert len(hashed) == 2
    assert alone.names - hashed == {
        "fixture:shared.test_a",
        "test_a.TestGroup.test_many",
        "test_a.TestGroup.test_many.check2",
        "test_a.TestGroup.test_many.wide",
        "test_a.test_p.0,5",
        "test_a.test_p.=gpu",
        "test_a.test_second",
        "test_b.test_bad",
    }
    out = project.folder / "out"
    assert ET.parse(out / "junit.xml").findall(".//failure")
    files = {name: (out / name).read_bytes() for name in REPORTS}
    assert project.run(OUT, "-n", "2", "--dist=loadgroup").status == 1
    assert files == {name: (out / name).read_bytes() for name in REPORTS}


def test_names_do_not_depend_on_where_the_reports_go(project, tmp_path):
    project.write(test_a=GOOD)
    (tmp_path / "elsewhere").mkdir()
    assert project.run("test_a.py", "--adjudge-out", "../elsewhere").status == 0
    report = json.loads((tmp_path / "elsewhere/report.json").read_text())
    assert Session(0, "", report).names == {"test_a.test_good"}


def test_options_come_before_ini_keys_and_keywords_before_both(project):
    project.write(
        test_a="""
def test_seeds():
    os.chdir("/")
    assert "Seed 7," in check().summary and "Seed 3," in check(seed=3).summary
"""
    )
    (project.folder / "pytest.ini").write_text(
        "[pytest]\nadjudge_out = out\nadjudge_seed = 5\n"
    )
    session = project.run("--adjudge-seed=7")
    assert session.ending == (0, "passed") and session.report["seed"] == 7


@pytest.mark.parametrize(
    "option, message",
    [
        ("--adjudge-tier=long", "expected one of: quick"),
        ("--adjudge-seed=-1", "expected a whole number"),
        ("--adjudge-out=", "is empty"),
        ("--adjudge-update-baseline", "needs --adjudge-baseline"),
        ("--adjudge-baseline=none.json", "--adjudge-update-baseline creates it"),
        ("--adjudge-waivers=test_a.py", "test_a.py"),
        ("--adjudge-case=test_a.py", "not a case"),
    ],
)
def test_bad_input_stops_the_session_at_once(project, option, message):
    project.write(test_a="open('imported', 'w').close()")
    session = project.run(option)
    assert session.status == 4 and message in session.printed
    assert os.listdir(project.folder) == ["test_a.py"]


def test_a_session_without_checks_loads_and_writes_nothing(project):
    (project.folder / "test_a.py").write_text(
        "import sys\n"
        "def test_modules(): assert not {'torch', 'triton', 'numpy'} & set(sys.modules)\n"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", OUT],
        cwd=project.folder,
        env=os.environ | {"PYTHONPATH": str(Path(adjudge.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert os.listdir(project.folder) == ["test_a.py"]


def test_a_failure_is_replayed_by_the_command_that_it_prints(project):
    project.write(test_a=GOOD + "def test_bad(): conforms(); conforms(wrong)")
    printed = project.run().printed
    command = next(line for line in printed.splitlines() if "--adjudge-case" in line)
    words = shlex.split(command.partition(" pytest ")[2])
    replay = project.run(*words, OUT)
    assert "1 failed, 1 deselected" in replay.printed
    (failure,) = [r for r in replay.report["results"] if r["verdict"] == "fail"]
    assert failure["id"].startswith("tensor.function/test_a.test_bad.check2/case/")
    assert "pytest --adjudge-case=" in (project.folder / "out/summary.md").read_text()

    project.write(test_a="def test_bad(): conforms(); conforms()")
    assert project.run(*words).status == 0
    project.write(test_a="def test_bad(): conforms()")
    gone = project.run(*words)
    assert gone.status == 4 and "which did not run" in gone.printed


def test_the_architecture_is_recorded_and_replayed(project):
    hopper = "--adjudge-arch=sm_90"
    project.write(test_a=GOOD + BAD)
    assert f"{hopper} --adjudge-case" in project.run(hopper).printed
    assert project.run(*UPDATE, hopper).report["architecture"] == "sm_90"
    other = project.run(*BASELINE)
    assert other.status != 0 and "architecture sm_90, not sm_80" in other.printed
    project.write(test_a=GOOD + "def test_bad(): conforms(wrong, arch='sm_90')")
    assert "architecture" not in project.run(OUT).report


def test_expected_failures_fail_nothing_and_stay_out_of_the_baseline(project):
    project.write(
        test_a=GOOD
        + """
def test_not_ok(tmp_path): assert not check(wrong, out=tmp_path).ok

def test_raises():
    with pytest.raises(AssertionError): conforms(wrong)

@pytest.mark.xfail(strict=True)
def test_marked(): conforms(wrong)
"""
    )
    for options in ((OUT,), UPDATE, BASELINE):
        session = project.run(*options)
        assert session.ending == (0, "passed")
        failures = [r for r in session.report["results"] if r["verdict"] == "fail"]
        assert {r["excuse"] for r in failures} == {"its test expects it"}
        assert all(
            (project.folder / "out" / r["counterexample"]).exists() for r in failures
        )


def test_a_waiver_excuses_a_failure_and_goes_stale(project):
    project.write(test_a=GOOD + BAD, test_b=GOOD)
    session = project.run(*project.waive("test_a"))
    assert session.ending == (0, "passed") and session.report["verdicts"]["waived"] > 0
    for part in (("-k", "good"), ("--deselect", "test_a.py::test_bad")):
        assert project.run(*project.waive("test_a"), *part).ending == (0, "passed")
    assert project.run(*project.waive("*"), "test_b.py").ending == (0, "passed")

    project.write(test_a=GOOD)
    for pattern, part in (("test_a", ["test_a.py"]), ("*", ["."])):
        stale = project.run(*project.waive(pattern), *part)
        assert stale.ending == (1, "failed") and "STALE-WAIVER" in stale.printed


def test_a_baseline_accepts_failures_but_no_new_or_worse_ones(project):
    tests = "def test_a(): conforms({}); conforms(wrong)\ndef test_b(): check({})"
    project.write(test_a=tests.format("wrong", ""))
    assert project.run(*UPDATE).ending == (0, "passed")
    assert project.run(*BASELINE).ending == (0, "passed")

    project.write(test_a=tests.format("lambda x: x * 30", ""))
    assert project.run(*BASELINE).objections("worse") == {"test_a.test_a"}
    # Even where the test does not look at the result.
    project.write(test_a=tests.format("wrong", "wrong"))
    session = project.run(*BASELINE)
    assert session.ending == (1, "failed") and "2 passed in" in session.printed
    other = project.run(*BASELINE, "--adjudge-seed=2")
    assert other.ending == (4, None) and "seed 1, not 2" in other.printed


def test_lost_accuracy_fails_the_session(project):
    test = """
def test_sum():
    x = adjudge.tensor("rows n", torch.float32, low=1, high=2)
    adjudge.assert_conforms({}, lambda x: x.sum(1), [x], sizes={{"rows": 32, "n": 48}})
"""
    project.write(test_a=test.format("lambda x: x.double().sum(1).float()"))
    assert project.run(*UPDATE).status == 0
    project.write(test_a=test.format("lambda x: sum(x.unbind(1))"))
    session = project.run(*BASELINE)
    assert session.status == 1 and "1 passed in" in session.printed
    assert session.objections("less-accurate") == {"test_a.test_sum"}


def test_only_what_was_selected_can_vanish(project):
    other = "def test_other(): conforms()\n"
    project.write(test_a=GOOD + other, test_b=GOOD)
    project.run(*UPDATE)
    everything = project.baseline()
    assert len(everything) == 3
    for part in (
        ["-k", "other"],
        ["-k", "nothing"],
        ["test_b.py"],
        ["test_a.py::test_good"],
        ["--ignore", "test_a.py", "--deselect", "test_b.py::test_none"],
        ["--deselect", "test_a.py::test_good"],
    ):
        assert project.run(*BASELINE, *part).status in (0, 5), part
    project.run(*UPDATE, "test_b.py")
    assert project.baseline() == everything

    project.write(test_a="@pytest.mark.skip\n" + GOOD)
    assert project.run(*BASELINE, "test_b.py").ending == (0, "passed")
    session = project.run(*BASELINE, "test_a.py")
    assert session.status == 1
    assert session.objections("vanished") == everything - {"test_b.test_good"}

    project.write(test_a=GOOD + other)
    (project.folder / "test_b.py").unlink()
    session = project.run(*BASELINE, "--deselect", "test_a.py::test_good")
    assert session.objections("vanished") == {"test_b.test_good"}
    assert project.run(*UPDATE).status == 0
    assert project.baseline() == everything - {"test_b.test_good"}


@pytest.mark.parametrize(
    "ending, options, outcome",
    [
        ("conforms(lambda x: signal.raise_signal(signal.SIGINT))", [], "incomplete"),
        ("pytest.exit('enough', returncode=0)", [], "incomplete"),
        ("assert False\ndef test_later(): pass", ["-x"], "incomplete"),
        ("adjudge.check(abs, lambda x: 1 / 0, [torch.ones(2)])", [], "incomplete"),
        ("os._exit(0)", ["-n", "1", "--max-worker-restart=0"], "incomplete"),
        ("os.kill(os.getpid(), signal.SIGKILL)", [], None),
    ],
)
def test_a_session_that_is_cut_short_is_not_clean(project, ending, options, outcome):
    project.write(test_a=GOOD)
    assert project.run(OUT).ending == (0, "passed")
    project.write(test_a=f"{GOOD}def test_end(): {ending}")
    status, reported = project.run(*UPDATE, *options).ending
    assert status != 0 and reported == outcome
    assert not (project.folder / "baseline.json").exists()


def test_the_program_reads_a_sessions_report(project):
    project.write(test_a=GOOD + "def test_other(): conforms()\n")
    project.run(*UPDATE)
    project.run(OUT, "--deselect", "test_a.py::test_good")
    command = [program(), "report", "out", "--baseline=baseline.json", "--out=again"]
    assert subprocess.run(command, cwd=project.folder, check=False).returncode == 0

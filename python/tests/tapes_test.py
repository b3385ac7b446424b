"""`adjudge check --script` and `adjudge.recording`, on the simulations of taped.py."""

import json
import re
import subprocess
from pathlib import Path

import adjudge
import numpy as np
import pytest
from adjudge.installation import program

wp = pytest.importorskip("warp")

import taped
from taped import applied, start, through, zeros

SOURCE = Path(taped.__file__)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    """The script imports its kernels, so that Warp need not compile them again."""
    monkeypatch.chdir(tmp_path)
    Path("sim.py").write_text(
        f"import sys\nsys.path.append({str(SOURCE.parent)!r})\nimport taped\ntaped.main()\n"
    )


def line_of(words):
    lines = SOURCE.read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f"# {words}")]
    return f"taped.py:{number}"


def judged(run, pattern="tape.backward"):
    with adjudge.recording(pattern, raises=False) as recording:
        run()
    return recording.result


def fails_at(run, step, *words):
    result = judged(run)
    assert result.failures, result.summary
    message = result.failures[0].message
    assert re.search(f"first goes wrong at step {step}", message), message
    assert all(each in message for each in words), message
    return result.failures[0]


def check(*arguments):
    done = subprocess.run(
        [program(), "check", "--jobs", "1", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


def copies(x, tape):
    y = zeros(8)
    wp.copy(y, applied(taped.square, x), dest_offset=1, src_offset=1, count=3)
    wp.copy(y[4:], wp.clone(x))
    return applied(taped.square, y[::2])


def overwrites_what_is_linear(x, tape):
    y = applied(taped.square, x)
    wp.launch(taped.move, 4, [y, x, y])
    return applied(taped.move, y, x)


def measures_on_the_side(x, tape):
    applied(taped.soften, applied(taped.square, x, requires_grad=False))
    constant = applied(taped.square, wp.ones(4), requires_grad=False)
    return applied(taped.move, x, constant)


@pytest.mark.parametrize(
    "run",
    [
        taped.springs,
        lambda: taped.springs(steps=100),
        lambda: taped.by_hand(3.0),
        lambda: taped.twice(clears=True),
        lambda: through(copies),
        lambda: through(overwrites_what_is_linear),
        lambda: through(measures_on_the_side),
        taped.in_a_graph,
    ],
)
def test_right_tapes_pass(run):
    result = judged(run)
    assert result.ok, result.summary


def test_missing_requires_grad():
    fails_at(lambda: taped.springs("no force"), ".*'move'", "'f' has no requires_grad")
    fails_at(lambda: taped.in_a_graph(False), ".*wp.copy", "'src' has no requires_grad")


def test_overwritten_state_is_found_however_long_the_tape():
    for steps in (4, 100):
        run = lambda steps=steps: taped.springs("two states", steps)
        fails_at(run, ".*'pull'", "'x' is overwritten before", "as 'after' by")


def test_launch_that_overwrites_its_input():
    def body(x, tape):
        y = wp.clone(x)
        wp.launch(taped.square, 4, [y, y])
        return y

    fails_at(lambda: through(body), ".*'square'", "overwrites it itself")


def test_fill_keeps_a_gradient():
    fails_at(lambda: taped.springs("one force"), ".*the fill", "no adjoint to clear")


def test_struct_that_changes_after_its_launch():
    fails_at(lambda: taped.springs("changed struct"), ".*'pull'", "'spring.law'")


def test_gradient_of_an_earlier_pass():
    fails_at(lambda: taped.twice(clears=False), ".*'pull'", "tape.zero()")


def test_hand_written_gradient():
    words = "wrong custom gradient", line_of("the function"), "the launch of 'cube'"
    fails_at(lambda: taped.by_hand(3.001), ".*record_func", *words)
    fails_at(lambda: taped.by_hand(0), ".*'cube'", "enable_backward=False")


@pytest.mark.parametrize(
    ("launch", "cause", "line"),
    [
        ((taped.power, 3, 0), "a dynamic loop", "the dynamic loop"),
        ((taped.soften,), "a wrong custom gradient", "the wrong gradient"),
        ((taped.swap_in,), "a builtin with no adjoint", "the builtin"),
    ],
)
def test_causes_within_a_kernel(launch, cause, line):
    kernel, *values = launch
    run = lambda: through(lambda x, tape: applied(kernel, x, *values))
    words = f"cause: {cause}\n", line_of(line), line_of("the launch")
    fails_at(run, f".*'{kernel.key}'", *words)


def test_launch_beside_the_tape():
    def body(x, tape):
        return applied(taped.square, x, record_tape=False)

    fails_at(lambda: through(body), ".*'square'", "it is not on the tape")


def test_what_cannot_be_followed_is_a_gap():
    def sums(x, tape):
        out = zeros(1)
        wp.utils.array_sum(x, out)
        return out

    for run, words in (
        (taped.on_the_host, "NumPy"),
        (lambda: through(sums), "array_sum"),
    ):
        result = judged(run)
        assert not result.ok and not result.failures, result.summary
        assert words in result.not_judged[0]


def test_large_launches_are_sampled():
    def run(first):
        return through(lambda x, tape: applied(taped.power, x, 3, first), 4500)

    result = judged(lambda: run(4500))
    assert result.ok and "660 of 4500" in result.summary, result.summary
    fails_at(lambda: run(4499), ".*'power'", "d x[4499]")


def test_recording_changes_no_result():
    def run():
        large = through(lambda x, tape: applied(taped.square, x), 4500)
        return np.concatenate([taped.springs("two states"), *taped.in_a_graph(), large])

    launch, plain = wp.launch, run()
    with pytest.raises(InterruptedError), adjudge.recording():
        recorded = run()
        raise InterruptedError
    assert recorded.tobytes() == plain.tobytes()
    assert wp.launch is launch


def test_kernels_on_their_real_arguments():
    def run():
        taped.springs()
        x = start(8)
        wp.launch(taped.move, 4, [x[::2], start(), x[::2]])
        applied(taped.power, start(), 3, 0)

    with adjudge.recording(
        "program.run/pull", "program.run/move", "program.run/power"
    ) as it:
        run()
    assert it.result.passed == 5  # `power` is on no tape, so it has no adjoint result.


def test_failures_replay_without_the_script():
    result = judged(
        lambda: through(lambda x, tape: applied(taped.soften, x)), "*/[s1]*/script"
    )
    assert [failure.id.split("/")[0] for failure in result.failures] == [
        "program.run",
        "tape.backward",
    ]
    for failure in result.failures:
        status, printed = check("--case", failure.file)
        assert status == 1 and line_of("the wrong gradient") in printed, printed


def test_damaged_recording_is_refused():
    file = judged(lambda: taped.springs("no force")).failures[0].file
    case = json.loads(file.read_text())
    recording = json.loads(case["params"]["recording"])
    recording["views"][0]["address"] = 1 << 30
    case["params"]["recording"] = json.dumps(recording)
    file.write_text(json.dumps(case))
    status, printed = check("--case", file)
    assert status == 2 and "outside the memory" in printed, printed


def test_script_and_its_report():
    status, printed = check("--script", "sim.py", "tape", "--", "springs", "no force")
    assert status == 1 and "gradient: [" in printed, printed
    [result] = json.loads(Path("out/report.json").read_text())["results"]
    [wrong] = [step for step in result["tape"] if step["state"] == "wrong"]
    assert wrong["name"] == "move" and wrong["place"] in printed


@pytest.mark.parametrize(
    ("how", "status", "words"),
    [
        ("raises", 3, "raised KeyError: 'a typo'"),
        ("exits", 3, "exited with status 4"),
        ("dies", 3, "ended by signal 9"),
        ("idle", 3, "launched no Warp kernel"),
        ("strays", 1, "out-of-bounds"),
    ],
)
def test_how_a_script_ends(how, status, words):
    got, printed = check("--script", "sim.py", "--", how)
    assert got == status and words in printed, printed


def test_bad_scripts():
    Path("bad.py").write_text("def (")
    assert check("--script", "bad.py")[0] == check("--script", "missing.py")[0] == 2

"""adjudge.mutate, on Triton and CUDA kernels."""

import json
import subprocess
import sys
from pathlib import Path

import adjudge
import adjudge.cuda
import pytest
import torch
import triton
import triton.language as tl

X = [adjudge.tensor("n", torch.float32)]


@triton.autotune([triton.Config({"BLOCK": n}, num_warps=1) for n in (32, 64)], key=[])
@triton.jit(do_not_specialize=range(3))
def tripling(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 3 * tl.load(x + at, at < n), at < n)


def triple(x):
    y = torch.empty_like(x)
    tripling[lambda config: (triton.cdiv(len(x), config["BLOCK"]),)](x, y, len(x))
    return y


def mutate(kernel=triple, n=(1, 130), **keywords):
    return adjudge.mutate(
        kernel, lambda x: 3 * x, X, sizes={"n": n}, contiguous=True, **keywords
    )


def report_in(out):
    (file,) = (out / "mutation").iterdir()
    return json.loads(file.read_text())


def test_a_good_test_kills_the_mutants_of_every_configuration(tmp_path):
    result = mutate(sample=1000, test_proofs=True, out=tmp_path)
    assert result.killed + result.survived + result.equivalent == result.population
    assert result.kill_rate > 0.95, result
    assert {mutant.entry for mutant in result.kills} == {"tripling #1", "tripling #2"}
    assert {"judge", "checker"} <= {mutant.how for mutant in result.kills}
    assert any("the same mask drops" in mutant.reason for mutant in result.equivalents)
    report = report_in(tmp_path)
    assert report["killed"] == result.killed
    assert report["refuted_reasons"] == []


def test_one_block_leaves_survivors_at_the_line_that_finds_the_block():
    result = mutate(n=32)
    line = "at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)"
    survivor = next(m for m in result.survivors if "%ctaid.y" in m.mutation)
    assert (survivor.source, survivor.how) == (line, "same-bits")
    assert f"mutation_test.py:{survivor.line}: {line}" in result.summary
    # The mutants leave nothing behind.
    adjudge.assert_conforms(
        triple, lambda x: 3 * x, X, sizes={"n": 33}, contiguous=True
    )


def test_the_seed_chooses_the_sample():
    def kills(seed):
        result = mutate(n=33, sample=8, seed=seed)
        return [(mutant.entry, mutant.mutation, mutant.how) for mutant in result.kills]

    assert kills(1) == kills(1) != kills(2)


def test_cuda_counts_unreached_code_but_not_kernels_that_never_launch(tmp_path):
    (tmp_path / "k.cu").write_text(
        """
        __global__ void unused(float* y) { y[threadIdx.x] += 5; }
        __global__ void scale(const float* x, float* y, int n) {
          if (threadIdx.x < n) y[threadIdx.x] = 3 * x[threadIdx.x];
          for (int i = 32 + threadIdx.x; i < n; i += 32) y[i] = 3 * x[i];
        }"""
    )
    scale = adjudge.cuda.load(tmp_path / "k.cu").scale

    def kernel(x):
        y = torch.empty_like(x)
        scale[1, 32](x, y, len(x))
        return y

    result = mutate(kernel, n=(30, 32), sample=30)
    mutants = result.kills + result.survivors
    assert {mutant.entry for mutant in mutants} == {"scale"}
    assert result.unreached > 0
    assert {m.line for m in result.survivors if m.how == "unreached"} == {5}
    assert f"no case reaches: {result.unreached}." in result.summary


def test_a_result_that_is_waived_kills_nothing(tmp_path):
    waiver = {
        "pattern": "*/data/*",
        "implementation": "*",
        "device": "*",
        "reason": "Not yet.",
    }
    (tmp_path / "waivers.json").write_text(
        json.dumps({"schema": 1, "waivers": [waiver]})
    )
    mutate(n=33, sample=20, waivers=tmp_path / "waivers.json", out=tmp_path)
    kills = report_in(tmp_path)["kills"]
    assert kills
    assert not any("/data/" in kill["killer"] for kill in kills)


def test_the_pytest_option_mutates_each_check_that_passes(tmp_path):
    (tmp_path / "their_test.py").write_text(
        f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from mutation_test import X, adjudge, mutate, triple

def conforms(kernel):
    adjudge.assert_conforms(kernel, lambda x: 3 * x, X, sizes=dict(n=33), contiguous=True)

def test_triton(): conforms(triple)
def test_torch(): conforms(lambda x: 3 * x)
def test_wrong(): conforms(lambda x: 4 * triple(x))
def test_too_weak(): assert mutate(n=1, sample=9).kill_rate == 1
"""
    )
    options = ["-q", "-n1", "--adjudge-mutate", "12", "--adjudge-out", "out"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "2 failed, 2 passed" in done.stdout, done.stdout + done.stderr
    assert done.stdout.count(" mutants of their_test") == 3
    assert "Drew 12 of the" in done.stdout
    assert "Not mutated: no selected case launches a kernel" in done.stdout
    assert "of the checks raised" not in done.stdout
    assert report_in(tmp_path / "out")["total"] == 12


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"kernel": lambda x: triple(x) + 1}, RuntimeError, "before any is mutated"),
        ({"kernel": lambda x: 3 * x}, RuntimeError, "launches a kernel"),
        ({"sample": 0}, ValueError, "at least 1"),
        ({"sample": "all"}, TypeError, "whole number"),
        ({"device": "gpu"}, ValueError, "only on the emulator"),
        ({"samples": 3}, TypeError, "samples"),
    ],
)
def test_refuses_what_cannot_be_measured(keywords, error, message):
    with pytest.raises(error, match=message):
        mutate(n=3, **keywords)

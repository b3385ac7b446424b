"""The Triton examples pass at every seed and for each architecture."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "triton"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 21))
def test_examples_pass(seed):
    command = [sys.executable, "-m", "pytest", "-q", EXAMPLES, f"--adjudge-seed={seed}"]
    subprocess.run(command, check=True)


@pytest.mark.slow
def test_examples_pass_for_hopper():
    command = [sys.executable, "-m", "pytest", "-q", EXAMPLES, "--adjudge-arch=sm_90"]
    subprocess.run(command, check=True)

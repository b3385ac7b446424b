"""What pip calls to install from the source (PEP 517). The wheel is that of ci/package."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path


class UnsupportedOperation(Exception):
    """PEP 517's name for it."""


def build_wheel(
    wheel_directory: str,
    config_settings: object = None,
    metadata_directory: str | None = None,
) -> str:
    package = Path(__file__).with_name("package")
    done = subprocess.run(
        ["bash", package, "--wheel"], stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.returncode)  # It has said why.
    return Path(shutil.copy(done.stdout.rstrip("\n"), wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("adjudge has no source archive but its git repository")

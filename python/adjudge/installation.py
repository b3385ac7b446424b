"""Where the adjudge program is, and what it must know of this Python's environment."""

from __future__ import annotations

import os
import sys
from pathlib import Path

# Links are not followed: a build tree's package is a link to the source.
_PACKAGE = Path(__file__).absolute().parent
_NATIVE = _PACKAGE / "native"  # Only a wheel has it.


def program() -> Path:
    """$ADJUDGE, else the one that was installed or built with this package."""
    if named := os.environ.get("ADJUDGE"):
        return Path(named)
    for root in (_NATIVE, *_PACKAGE.parents[3:4]):
        if (root / "bin" / "adjudge").exists():
            return root / "bin" / "adjudge"
    raise FileNotFoundError(
        f"there is no adjudge program beside {_PACKAGE}; install the wheel, or import "
        "the package from build/share/adjudge/python"
    )


def environment() -> dict[str, str]:
    """A wheel's program uses this Python, and NVIDIA's wheels wherever they are on its path."""
    variables = dict(os.environ)
    if _NATIVE.is_dir():
        folders = (Path(entry, "nvidia", "cu13").absolute() for entry in sys.path)
        variables["ADJUDGE_CUDA_WHEELS"] = ":".join(
            str(folder) for folder in folders if folder.is_dir()
        )
        variables["ADJUDGE_PYTHON"] = variables.get("ADJUDGE_PYTHON") or sys.executable
    return variables

"""Lists what NVIDIA's libraries export: exports.py FOLDER NM INCLUDE LIBRARY...

exports.cpp gives each function a weak definition that stops the run by name, so that a program
loads whatever it imports, and gives each its form for a default stream per thread.
names.inc has the names of errors, and the CUDA versions at which a driver function changed.
"""

import re
import subprocess
import sys
from pathlib import Path


def exported(nm: str, library: str) -> set[str]:
    listing = subprocess.check_output([nm, "-D", "--defined-only", library], text=True)
    return set(re.findall(r" T ((?:__)?cu\w+)", listing))


def members(header: str, enum: str) -> list[str]:
    body = header.split(enum, 1)[1].split("}", 1)[0]
    return re.findall(r"^\s*(\w+)\s*=\s*\d+", body, re.MULTILINE)


def definitions(functions: set[str], declared: str) -> str:
    lines = ['#include "device/substitutes/base/exports.hpp"']
    current = set(re.findall(r"_API_PT(?:DS|SZ)\((\w+)\)", declared)) | {
        "__cudaLaunchKernel"
    }
    for name in sorted(functions):
        per_thread = name.endswith(("_ptds", "_ptsz")) and name[:-5] in current
        lines.append(
            f"PER_THREAD({name}, {name[:-5]})" if per_thread else f"MISSING({name})"
        )
    return "\n".join(lines) + "\n"


def names(include: Path) -> str:
    def text(name: str) -> str:
        return (include / name).read_text("latin-1")

    # A per-thread form has the version that brought such streams, and is no form of its own.
    versions = set(re.findall(r"\*PFN_(cu\w+?)_v(\d{4,})\)", text("cudaTypedefs.h")))
    tables = {
        "RUNTIME_ERROR": members(
            text("driver_types.h"), "enum __device_builtin__ cudaError\n"
        ),
        "DRIVER_ERROR": members(text("cuda.h"), "typedef enum cudaError_enum"),
        "DRIVER_VERSION": [f"{name}, {version}" for name, version in sorted(versions)],
    }
    return "".join(
        f"#ifdef {macro}\n"
        + "".join(f"{macro}({row})\n" for row in rows)
        + f"#undef {macro}\n#endif\n"
        for macro, rows in tables.items()
    )


def main(folder: Path, nm: str, include: Path, libraries: list[str]) -> None:
    functions = set().union(*(exported(nm, library) for library in libraries))
    declared = "".join(
        (include / n).read_text("latin-1") for n in ("cuda.h", "cuda_runtime_api.h")
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "exports.cpp").write_text(definitions(functions, declared))
    (folder / "names.inc").write_text(names(include))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), sys.argv[4:])

"""Repacks the archive as a wheel, beside it. ci/package runs this, with ARCHIVE ENVIRONMENT."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parents[1]
TAG = "py3-none-manylinux_2_28_x86_64"

# The packages whose headers or static libraries are in the programs. Warp's is PNanoVDB.h.
COMPILED_IN = (
    "cli11",
    "eigen",
    "libboost-headers",
    "nlohmann_json",
    "rapidcheck",
    "warp-lang",
    "xxhash",
)


def copy_libraries(source: Path, target: Path) -> None:
    """A wheel holds no links, so each library goes in once, under the name that is asked for."""
    target.mkdir()
    linked_to = {file.readlink().name for file in source.iterdir() if file.is_symlink()}
    for file in source.iterdir():
        if file.name not in linked_to:
            shutil.copy(file, target / file.name)


def copy_licences(libraries: set[str], environment: Path, target: Path) -> None:
    target.mkdir()
    shutil.copy(ROOT / "LICENSE", target)
    notices = ["adjudge/native holds code of these conda-forge packages:", ""]
    unowned = {f"lib/{name}" for name in libraries if not name.startswith("libadjudge")}
    for file in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(file.read_bytes())
        name = package["name"]
        if name not in COMPILED_IN and unowned.isdisjoint(package["files"]):
            continue
        unowned.difference_update(package["files"])
        # GCC's libraries install the exception to their licence, and have no copy of the GPL.
        texts = [path for path in package["files"] if "RUNTIME.LIBRARY" in path]
        for path in texts:
            (target / name).mkdir(exist_ok=True)
            shutil.copy(environment / path, target / name)
        if not texts:
            shutil.copytree(environment / "licences" / file.stem, target / name)
        notices.append(f"{name} {package['version']}: {package['license']}")
    if unowned:
        sys.exit(f"no package gives a licence for {', '.join(sorted(unowned))}")
    (gpl,) = environment.glob("licences/ld_impl_*/COPYING3")
    shutil.copy(gpl, target / "GPL-3.0")
    (target / "NOTICE").write_text("\n".join(notices) + "\n")


def metadata(project: dict[str, Any], version: str, licences: Path) -> str:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", version),
        ("Summary", project["description"]),
        ("Requires-Python", project["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
        *(("Classifier", each) for each in project["classifiers"]),
        *(("Requires-Dist", each) for each in project["dependencies"]),
        *(
            ("License-File", str(file.relative_to(licences)))
            for file in sorted(licences.rglob("*"))
            if file.is_file()
        ),
    ]
    head = "".join(f"{name}: {value}\n" for name, value in fields)
    return head + "\n" + Path(ROOT, project["readme"]).read_text("utf-8")


def entry_points(project: dict[str, Any]) -> str:
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return "".join(
        f"[{group}]\n" + "".join(f"{name} = {at}\n" for name, at in entries.items())
        for group, entries in groups.items()
    )


def lay_out(unpacked: Path, version: str, environment: Path, wheel: Path) -> None:
    python = unpacked / "share/adjudge/python"
    shutil.move(python / "adjudge", wheel)
    for stand_in in python.glob("*.dist-info"):
        shutil.rmtree(stand_in)
    native = wheel / "adjudge/native"
    native.mkdir()
    shutil.move(unpacked / "bin", native)
    shutil.move(unpacked / "share", native)
    copy_libraries(unpacked / "lib", native / "lib")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    info = wheel / f"adjudge-{version}.dist-info"
    info.mkdir()
    libraries = {file.name for file in (native / "lib").iterdir()}
    copy_licences(libraries, environment, info / "licenses")
    for name, text in {
        "METADATA": metadata(project, version, info / "licenses"),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: adjudge\nRoot-Is-Purelib: false\nTag: {TAG}\n",
        "entry_points.txt": entry_points(project),
    }.items():
        (info / name).write_text(text, "utf-8")


def main(archive: Path, environment: Path) -> None:
    named = re.fullmatch(r"(adjudge-(.*)-linux-x86_64)\.tar\.gz", archive.name)
    if named is None:
        sys.exit(f"{archive} is not adjudge's archive for x86-64")
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        with tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")
        wheel = Path(scratch, "wheel")
        wheel.mkdir()
        lay_out(Path(scratch, named[1]), named[2], environment, wheel)
        pack = [sys.executable, "-I", "-m", "wheel", "pack", "-d", str(archive.parent)]
        subprocess.run([*pack, wheel], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Starts a Python worker. adjudge runs this, with `user FILE` or `warp TARGET CACHE`.

With `builtins CACHE` it prints the registry of Warp instead, and with `record FOLDER SCRIPT` it
runs a user's script.
"""

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path


def import_package() -> None:
    """It is beside this file, or around it in a wheel.

    A wheel's folder must stay off the path: its other packages may be for another Python.
    """
    here = Path(__file__).absolute().parent
    folder = here if (here / "adjudge").is_dir() else here.parents[4]
    spec = importlib.machinery.PathFinder.find_spec("adjudge", [str(folder)])
    if spec is None or spec.loader is None:
        sys.exit(f"the package adjudge is missing from {folder}")
    sys.modules["adjudge"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["adjudge"])


def main() -> None:
    if sys.hexversion < 0x030A0000:
        sys.exit(
            f"{sys.executable} is older than Python 3.10; --python chooses another"
        )
    if importlib.util.find_spec("numpy") is None:
        sys.exit(f"{sys.executable} has no NumPy; --python chooses another Python")
    sys.dont_write_bytecode = True
    if sys.argv[1] == "record":
        import_package()
        from adjudge.warp.recording.session import run_script

        run_script(Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
        return
    # There is a worker for each job already.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

    import_package()
    from adjudge import worker

    kind, *arguments = sys.argv[1:]
    if kind == "user":
        from adjudge.user import UserFile

        worker.serve(lambda channel: UserFile(channel, Path(arguments[0])))
    elif kind == "builtins":
        from adjudge.warp import registry

        registry.main(Path(arguments[0]))
    else:
        from adjudge.warp.implementation import prepare

        worker.serve(prepare(arguments[0], Path(arguments[1])))


if __name__ == "__main__":
    main()

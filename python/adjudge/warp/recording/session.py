"""Records a block of code, or a whole script."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adjudge.channel import Refusal
from adjudge.warp.library import import_warp

_BAD_SCRIPT = "unreadable"  # The file that tells the program of a syntax error.


@contextlib.contextmanager
def recorded(folder: Path, script: str) -> Iterator[None]:
    """`script` is the file whose lines are named beside those of the libraries that it calls."""
    wp = import_warp()
    from adjudge.warp.recording.hooks import Hooks
    from adjudge.warp.recording.recorder import Recorder

    if hasattr(wp.launch, "is_recorded"):
        raise RuntimeError("a recording is already under way")
    recorder = Recorder(folder)
    process = os.getpid()
    try:
        with Hooks(recorder, script), _on_the_cpu(wp):
            yield
    finally:
        if os.getpid() == process:
            recorder.close()


@contextlib.contextmanager
def _on_the_cpu(wp: Any) -> Iterator[None]:
    """Without a GPU, its names stand for the CPU. Warp is not started, since a script may yet
    change its settings."""
    runtime = wp._src.context.Runtime
    original = runtime.get_device

    def get_device(self: Any, ident: Any = None) -> Any:
        is_gpu = isinstance(ident, str) and ident.startswith("cuda")
        return original(self, "cpu" if is_gpu and not self.cuda_devices else ident)

    runtime.get_device = get_device
    try:
        yield
    finally:
        runtime.get_device = original


def run_script(folder: Path, script: str, arguments: list[str]) -> None:
    """As `python SCRIPT ARGUMENTS` does."""
    path = os.path.abspath(script)
    try:
        compile(Path(path).read_bytes(), script, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        (folder / _BAD_SCRIPT).write_text(f"{script} is not valid Python: {error}")
        return
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    sys.argv[:] = [script, *arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        with recorded(folder, path):
            runpy.run_path(path, run_name="__main__")
    except Refusal as refusal:
        sys.exit(str(refusal))
    except Exception as error:  # noqa: BLE001 Its traceback starts where Python's own would.
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames or error.__traceback__)
        (folder / "error").write_text(f"{type(error).__name__}: {error}")
        sys.exit(1)

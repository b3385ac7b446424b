"""`recording`: judges the Warp kernels and tapes of a block of code. docs/tapes.md is the manual."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from adjudge import settings
from adjudge.channel import Json, Refusal
from adjudge.conformance import FilePath, Result, result_of
from adjudge.settings import Settings


class recording:
    """Records what its block does with Warp, on the CPU, and judges that as the block ends.

    Args:
        patterns: Globs or prefixes of the ids to judge, such as "tape.backward"; all by default.
        name: Ends the ids. By default the test's, or the calling function's.
        out: A folder for the reports and failing cases.
        waivers: A file of failures and gaps to let pass.
        raises: Whether to raise AssertionError with the summary unless `result` is ok.
    """

    result: Result  # Once the block has ended without an error.

    def __init__(
        self,
        *patterns: str,
        name: str | None = None,
        out: FilePath | None = None,
        waivers: FilePath | None = None,
        raises: bool = True,
    ) -> None:
        if not all(isinstance(each, str) for each in (*patterns, name or "")):
            raise TypeError("patterns and name must be strings")
        self._patterns: Sequence[str] = patterns
        self._name, self._out, self._waivers, self._raises = name, out, waivers, raises
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> recording:  # noqa: PYI034 Python 3.10 has no Self.
        from adjudge.warp.library import import_warp
        from adjudge.warp.recording.session import recorded

        caller = sys._getframe(1).f_code
        try:
            wp = import_warp()
        except Refusal as refusal:
            raise RuntimeError(str(refusal)) from None
        with contextlib.ExitStack() as stack:
            self._folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="adjudge-")
            )
            self._recording = stack.enter_context(contextlib.ExitStack())
            self._recording.enter_context(wp.ScopedDevice("cpu"))
            self._recording.enter_context(
                recorded(Path(self._folder), caller.co_filename)
            )
            self._settings = (
                settings.harness.settings(self._name, caller.co_name)
                if settings.harness is not None
                else Settings(self._name or caller.co_name)
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        __tracebackhide__ = True
        with self._stack:
            self._recording.close()
            if error is not None:
                return
            self.result = self._judge()
        if self._raises and not self.result.ok:
            raise AssertionError(self.result.summary)

    def _judge(self) -> Result:
        from adjudge.server import server

        given = self._settings
        out = Path(given.out if self._out is None else self._out).absolute()
        waivers = given.waivers if self._waivers is None else self._waivers
        name = settings.plain_name(given.name)
        request: Json = {
            "folder": self._folder,
            "name": name,
            "patterns": self._patterns,
            "python": sys.executable,
            "device": given.device or "emulator",
            "arch": given.arch or "sm_80",
            "seed": given.seed,
            "tier": given.tier,
            "out": str(out),
            "waivers": str(Path(waivers).absolute()) if waivers else "",
            "baseline": str(given.baseline or ""),
            "accepts": given.accepts,
        }
        if self._out is not None:
            request["reports"] = {
                "name": name,
                "replaces": self._name is not None,
                "since": settings.SESSION_START,
            }
        try:
            reply, report = server().call("recording", **request)
        except Refusal as refusal:
            kind = ValueError if refusal.kind == "input" else RuntimeError
            raise kind(str(refusal)) from None
        if settings.harness is not None:
            settings.harness.finished(report.decode(), out)
        if reply["failures"] and out == settings.DEFAULT_OUT.absolute():
            (out / ".gitignore").write_text("*\n")
        return result_of(reply)

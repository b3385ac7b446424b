"""What adjudge changes in Triton: for good, and for the time of a session."""

from __future__ import annotations

from functools import cache, wraps
from typing import Any

from triton.backends import Backend, backends
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from adjudge import launching
from adjudge.server import server
from adjudge.triton.autotuning import run_configuration
from adjudge.triton.driver import EmulatorDriver, LastResortDriver, PtxBackend


@cache
def attach() -> None:
    """With a GPU and outside sessions, none of this has any effect."""
    backends["adjudge"] = Backend(PtxBackend, LastResortDriver)
    benchmark_and_run = Autotuner.run

    @wraps(benchmark_and_run)
    def run(tuner: Autotuner, /, *args: Any, **kwargs: Any) -> Any:
        session = launching.current()
        if session is None and not _is_emulating():
            return benchmark_and_run(tuner, *args, **kwargs)
        return run_configuration(tuner, session, benchmark_and_run, args, kwargs)

    Autotuner.run = run
    launching.adapters.append(_adapt)
    if session := launching.current():
        _adapt(session)


def _is_emulating() -> bool:
    # In older releases the active driver is a proxy.
    return getattr(driver.active, "launcher_cls", None) is EmulatorDriver.launcher_cls


def _adapt(session: launching.Session) -> None:
    if session.device == "gpu":
        _watch_launches(session)
        return
    # Asking for the active driver would create one.
    session.undo.callback(vars(driver).update, dict(vars(driver)))
    driver.set_active(EmulatorDriver(session.arch))


@cache
def _has_flushing_atomics(ptx: str, entry: str) -> bool:
    answer = server().call("atomics", ptx.encode(), entry=entry)[0]
    return bool(answer["flushing_atomics"])


def _watch_launches(session: launching.Session) -> None:
    """Those that Triton's own driver makes."""
    launch = JITFunction.run

    def run(function: JITFunction, /, *args: Any, warmup: bool, **kwargs: Any) -> Any:
        kernel = launch(function, *args, warmup=warmup, **kwargs)
        if not warmup and not _is_emulating():
            session.launches += 1
            session.flushing_atomics |= _has_flushing_atomics(
                kernel.asm["ptx"], kernel.name
            )
        return kernel

    session.undo.callback(setattr, JITFunction, "run", launch)
    JITFunction.run = run

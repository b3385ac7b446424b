"""Has an autotuner take a given configuration in place of the fastest."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner, Config
from triton.runtime.errors import OutOfResources, PTXASError

from adjudge.launching import Session


def _name(tuner: Autotuner, config: Config) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in config.all_kwargs().items())
    return f"{tuner.base_fn.__name__}({settings})"


def _misfit(
    tuner: Autotuner, config: Config, args: Sequence[Any], kwargs: dict[str, Any]
) -> str:
    """Why Triton would pass over it; empty if it would not. This compiles it."""
    options = {**kwargs, **config.all_kwargs()}
    if config.pre_hook:
        config.pre_hook({**tuner.nargs, **options})
    try:
        kernel = tuner.fn.run(*args, **{**options, "warmup": True})
        if kernel is not None:
            kernel._init_handles()
            # A kernel that has failed to load keeps its error there.
            if error := next(iter(getattr(kernel.run, "args", ())), None):
                raise error
    except (OutOfResources, CompileTimeAssertionFailure, PTXASError) as error:
        return str(error).strip().splitlines()[-1].partition(" Reducing")[0]
    return ""


def run_configuration(
    tuner: Autotuner,
    session: Session | None,
    run: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    """Triton's own `run` does the work, with its keys and hooks. Only its timings are ours."""
    now = session or Session()
    prune = tuner.prune_configs
    chosen: list[Config] = []

    def prune_and_choose(options: dict[str, Any]) -> list[Config]:
        configs = list(prune(options))
        now.configurations = max(now.configurations, len(configs))
        first = now.configuration % len(configs)
        for config in configs[first:] + configs[:first]:
            why = _misfit(tuner, config, args, kwargs)
            if not why:
                chosen.append(config)
                break
            note = f"{_name(tuner, config)} is skipped: {why}"
            if session is None:
                warnings.warn(note, stacklevel=1)
            elif note not in session.notes:
                session.notes.append(note)
        return configs

    def bench(*_: Any, config: Config, **__: Any) -> list[float]:
        return [0.0 if config in chosen else math.inf]

    ours: dict[str, Any] = {
        "prune_configs": prune_and_choose,
        "_bench": bench,
        "cache_results": False,
        "cache": session.tuned.setdefault(tuner, {}) if session else tuner.cache,
    }
    own = {key: value for key, value in vars(tuner).items() if key in ours}
    vars(tuner).update(ours)
    try:
        kernel = run(tuner, *args, **kwargs)
    finally:
        for key in ours:
            delattr(tuner, key)
        vars(tuner).update(own)
    if (name := _name(tuner, tuner.best_config)) not in now.configuration_names:
        now.configuration_names.append(name)
    return kernel

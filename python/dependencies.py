"""Tells adjudge where a package is installed, and the constants of a project's dependencies."""

from __future__ import annotations

import importlib
import importlib.util
import math
import numbers
import os
import runpy
import sys
from pathlib import Path
from typing import Any

_MOST_ITEMS = 256


def locate(name: str) -> str:
    """Imports nothing."""
    if name in sys.stdlib_module_names:
        return ""
    spec = importlib.util.find_spec(name)
    if spec is None:
        return ""
    return next(iter(spec.submodule_search_locations or []), spec.origin or "")


def value_of(path: str) -> Any:
    name, *parts = path.split(".")
    value = importlib.import_module(name)
    for part in parts:
        name += f".{part}"
        is_unloaded = hasattr(value, "__path__") and not hasattr(value, part)
        if is_unloaded and importlib.util.find_spec(name):
            importlib.import_module(name)
        value = getattr(value, part)
    return value


def literal_of(value: Any) -> str | None:
    if isinstance(value, type):
        return None
    if isinstance(value, (tuple, list)) and len(value) <= _MOST_ITEMS:
        items = [literal_of(item) for item in value]
        return None if None in items else f"({''.join(f'{item},' for item in items)})"
    if value is None or type(value) in (bool, str):
        return ascii(value)
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    # The enums of compiled modules are no ints, but convert to them.
    if isinstance(value, numbers.Integral) or hasattr(type(value), "__members__"):
        return str(int(value))
    return None


def answer(request: dict[str, Any]) -> str | None:
    if "locate" in request:
        return locate(request["locate"])
    # So a dependency that imports the project fails, and runs none of it.
    for name in request["project"]:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    return literal_of(value_of(request["constant"]))


def main() -> None:
    here = Path(__file__).absolute().parent
    sys.path = [entry for entry in sys.path if entry != os.path.realpath(here)]
    sys.dont_write_bytecode = True
    # The package would import NumPy, which takes longer than all the rest.
    folder = here if (here / "adjudge").is_dir() else here.parents[4]
    channel = runpy.run_path(str(folder / "adjudge/channel.py"))["Channel"]()
    while True:
        try:
            request, _ = channel.receive()
        except EOFError:
            return
        try:
            channel.send({"answer": answer(request)})
        except AttributeError:
            channel.send({"answer": None})
        except (Exception, SystemExit) as error:  # noqa: BLE001 Any code may run on import.
            channel.send({"answer": None, "error": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    main()

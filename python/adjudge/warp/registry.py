"""The builtins that the installed Warp documents."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from adjudge.channel import Json, Refusal
from adjudge.warp.library import Library


def describe(library: Library) -> Json:
    builtins = []
    for name, function in sorted(library.internal("context").builtin_functions.items()):
        overloads = getattr(function, "overloads", [function])
        # A removed builtin stays in the registry, only to raise an error.
        shown = [f for f in overloads if not f.hidden and "versionremoved" not in f.doc]
        if shown:
            builtins.append(
                {
                    "name": name,
                    "group": shown[0].group,
                    "differentiable": any(each.is_differentiable for each in shown),
                }
            )
    return {"version": library.version, "builtins": builtins}


def main(cache: Path) -> None:
    try:
        print(json.dumps(describe(Library(cache))))
    except Refusal as refusal:
        sys.exit(str(refusal))

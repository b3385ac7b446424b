"""The table of rules.

A rule has the signature of its op's schema, with nodes for tensors, and without the keywords that
say where a tensor is stored. It also serves the op's in-place and `out=` forms.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Rule = TypeVar("Rule", bound=Callable[..., Any])

# By "op.overload", or by "op" for all other overloads.
RULES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register

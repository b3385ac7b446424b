"""Python text for Warp's live types and constants, and for syntax trees at their own lines."""

from __future__ import annotations

import ast
import ctypes
import enum
import functools
import math
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
import warp
from warp._src import types

wp: Any = warp


class Unspellable(Exception):
    """No text would make this object again."""


@functools.cache
def _public() -> dict[int, str]:
    """Of several names the longest, which is `vec3f` and not `vec3`."""
    names = sorted((name for name in vars(wp) if name[0] != "_"), key=len)
    kinds = (type, typing.TypeVar)
    return {id(vars(wp)[n]): n for n in names if isinstance(vars(wp)[n], kinds)}


def _number(value: float) -> str:
    if math.isnan(value):
        return "wp.nan"
    return repr(value).replace("inf", "wp.inf")


def _scalars(value: Any) -> list[Any]:
    if isinstance(value, ctypes.Array):
        rows = range(value._shape_[0])  # type: ignore[attr-defined]
        return [scalar for row in rows for scalar in _scalars(value[row])]
    return [getattr(value, "value", value)]


def _composite(kind: Any, inner: Callable[[Any], str]) -> str:
    scalar = inner(kind._wp_scalar_type_)
    extents = [str(extent or inner(Any)) for extent in kind._shape_]
    return {
        "vec_t": f"wp.types.vector({extents[0]}, {scalar})",
        "mat_t": f"wp.types.matrix(({', '.join(extents)}), {scalar})",
        "quat_t": f"wp.types.quaternion({scalar})",
        "transform_t": f"wp.types.transformation({scalar})",
    }[kind._wp_generic_type_str_]


def spelled(value: Any, inner: Callable[[Any], str]) -> str:
    """`inner` spells its parts, and knows functions, structs and `Any`. Raises Unspellable."""

    def listed(items: Any) -> str:
        return "".join(f"{inner(item)}, " for item in items)

    if isinstance(value, (enum.Enum, np.generic)):
        return inner(value.value if isinstance(value, enum.Enum) else value.item())
    if value is None or isinstance(value, (bool, int, str)):
        return repr(value)
    if isinstance(value, float):
        return _number(value)
    if any(value is kind for kind in (bool, int, float)):
        return str(value.__name__)
    if id(value) in _public():
        return f"wp.{_public()[id(value)]}"
    if isinstance(value, type) and hasattr(value, "_wp_generic_type_str_"):
        return _composite(value, inner)
    if types.is_value(value):
        return f"{inner(type(value))}({listed(_scalars(value))[:-2]})"
    if isinstance(value, (tuple, range)):
        return f"({listed(value)})"
    if isinstance(value, list):
        return f"[{listed(value)}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{inner(k)}: {inner(v)}' for k, v in value.items())}}}"
    if typing.get_origin(value) is tuple:
        return f"tuple[{listed(typing.get_args(value))[:-2]}]"
    if isinstance(value, types.Reference):
        return f"wp.ref[{inner(value.value_type)}]"
    if isinstance(value, types.tile):
        return f"wp.tile[{inner(value.dtype)}, {inner(value.shape)}]"
    if types.is_array(value) and not getattr(value, "ptr", None):
        family = types.concrete_array_type(value).__name__
        return f"wp.{family}(dtype={inner(value.dtype)}, ndim={inner(value.ndim)})"
    raise Unspellable(type(value).__name__)


class Page:
    """A file whose statements stand on the lines that they have in another, as far as they fit."""

    def __init__(self) -> None:
        self.lines = [""]  # The first is kept for what the others need.
        self._open: int | None = None  # The depth of a simple last statement.

    def put(self, line: int, depth: int, text: str) -> None:
        self.lines += [""] * (line - 1 - len(self.lines))
        self.lines.append("    " * depth + text)
        self._open = None

    def block(self, header: str, line: int, depth: int, body: list[ast.stmt]) -> None:
        self.put(line, depth, header)
        is_simple = not any(hasattr(node, "body") for node in body)
        if is_simple and all(node.lineno == line for node in body):
            self.lines[-1] += " " + ("; ".join(map(ast.unparse, body)) or "pass")
            return
        for node in body:
            self._statement(node, depth + 1)

    def _statement(self, node: ast.stmt, depth: int, keyword: str = "if") -> None:
        if isinstance(node, ast.If):
            header = f"{keyword} {ast.unparse(node.test)}:"
            self.block(header, node.lineno, depth, node.body)
            if len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
                self._statement(node.orelse[0], depth, "elif")
            elif node.orelse:
                line = max(node.orelse[0].lineno - 1, len(self.lines) + 1)
                self.block("else:", line, depth, node.orelse)
        elif isinstance(node, ast.For):
            header = f"for {ast.unparse(node.target)} in {ast.unparse(node.iter)}:"
            self.block(header, node.lineno, depth, node.body)
        elif isinstance(node, ast.While):
            header = f"while {ast.unparse(node.test)}:"
            self.block(header, node.lineno, depth, node.body)
        elif self._open == depth and node.lineno == len(self.lines):
            self.lines[-1] += f"; {ast.unparse(node)}"
        else:
            self.put(node.lineno, depth, ast.unparse(node))
            self._open = depth

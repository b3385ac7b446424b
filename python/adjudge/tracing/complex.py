"""Complex tensors, as far as rotary embeddings use them. Their memory holds pairs of floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from adjudge.tracing.nodes import Node, aligned, cast, real, result_type
from adjudge.tracing.rules import RULES
from adjudge.tracing.shaping import stack


class Complex(NamedTuple):
    re: Any
    im: Any

    def pairs(self) -> Node:
        return stack(aligned(self, result_type(*self)), -1)


def _complex(x: Any) -> Complex:
    if isinstance(x, Complex):
        return x
    return Complex(x.real, x.imag) if isinstance(x, complex) else Complex(x, 0)


def _multiply(a: Any, b: Any) -> Complex:
    if not isinstance(a, Complex | complex):
        a, b = b, a
    x = _complex(a)
    if not isinstance(b, Complex | complex):
        return Complex(x.re * b, x.im * b)
    y = _complex(b)
    return Complex(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re)


def _polar(size: Node, angle: Node) -> Complex:
    return Complex(size * real("cos", angle), size * real("sin", angle))


def _convert(x: Any, dtype: torch.dtype | None = None) -> Complex | Node:
    x = _complex(x)
    if dtype is not None and not dtype.is_complex:
        return cast(x.re, dtype)
    part = x.re.dtype if dtype is None else dtype.to_real()
    return Complex(*(cast(half, part) for half in aligned(x, x.re.dtype)))


def _by_parts(name: str, operands: int = 1) -> Callable[..., Complex]:
    """For an op that is linear in its first operands, or in a list of tensors."""

    def half(x: Any, which: int) -> Any:
        return (
            [half(item, which) for item in x]
            if isinstance(x, list)
            else _complex(x)[which]
        )

    def lower(*given: Any, **named: Any) -> Complex:
        linear, rest = given[:operands], given[operands:]
        return Complex(
            *(
                RULES[name](*(half(x, i) for x in linear), *rest, **named)
                for i in (0, 1)
            )
        )

    return lower


# These take the place of the usual rules where an operand or the result is complex.
COMPLEX_RULES: dict[str, Callable[..., Any]] = {
    "complex": Complex,
    "polar": _polar,
    "mul": _multiply,
    "exp": lambda x: _polar(real("exp", x.re), x.im),
    "abs": lambda x: RULES["hypot"](*x),
    "angle": lambda x: real("atan2", *_complex(x)[::-1]),
    "_conj": lambda x: Complex(x.re, -x.im),
    "_to_copy": _convert,
    "index": _by_parts("index.Tensor"),
    **{name: _by_parts(name, 2) for name in ("add", "sub", "copy")},
    **{
        name: _by_parts(name)
        for name in (
            "neg",
            "clone",
            "cat",
            "stack",
            "sum",
            "repeat",
            "index_select",
            "gather",
        )
    },
}

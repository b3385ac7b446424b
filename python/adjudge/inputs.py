"""The tensors that adjudge draws for a check, and the sizes of their axes."""

from __future__ import annotations

import ast
import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import torch

Size = int | tuple[int, int] | Sequence[int]

_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")

# By the rank of the largest tensor that has the axis. Each is a little over a power of two.
_DEFAULT_HIGHS = (4100, 4100, 260, 66, 18)
_LARGEST_SIZE = 1 << 31


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


class Expression:
    """Arithmetic on numbers and the names of axes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names = tuple(dict.fromkeys(_NAME.findall(text)))
        try:
            # With a prefix, an axis may be called "in".
            self._tree = ast.parse(_NAME.sub(r"_\g<0>", text.strip()), mode="eval").body
            valid = all(map(_is_arithmetic, ast.walk(self._tree)))
        except SyntaxError:
            valid = False
        if not valid:
            raise ValueError(
                f"{text!r} is no number, name of an axis, or arithmetic on those such as '2*d'"
            )

    def __repr__(self) -> str:
        return repr(self.text)

    def at(self, sizes: Mapping[str, int]) -> float:
        def value(node: ast.expr) -> Any:
            if isinstance(node, ast.BinOp):
                return _OPERATORS[type(node.op)](value(node.left), value(node.right))
            if isinstance(node, ast.UnaryOp):
                return _OPERATORS[type(node.op)](value(node.operand))
            if isinstance(node, ast.Name):
                return sizes[node.id[1:]]
            return ast.literal_eval(node)

        try:
            result: float = value(self._tree)
        except (ArithmeticError, ValueError) as error:
            raise ValueError(f"{self!r} at {sizes_text(sizes)}: {error}") from None
        return result

    def extent_at(self, sizes: Mapping[str, int]) -> int:
        extent = self.at(sizes)
        if not 0 <= extent <= _LARGEST_SIZE or extent != int(extent):
            where = sizes_text({name: sizes[name] for name in self.names})
            raise ValueError(
                f"the axis {self!r} would have {extent} elements"
                + (f" at {where}; give other sizes" if where else "")
            )
        return int(extent)


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    return type(node) in (ast.BinOp, ast.UnaryOp, ast.Name, ast.Load, *_OPERATORS)


@dataclass(frozen=True)
class TensorSpec:
    """What `adjudge.tensor` returns."""

    axes: tuple[Expression, ...]
    dtype: torch.dtype
    requires_grad: bool
    low: float | Expression | None
    high: float | Expression | None
    contiguous: bool

    @property
    def names(self) -> list[str]:
        parts = (*self.axes, self.low, self.high)
        return [n for part in parts if isinstance(part, Expression) for n in part.names]

    def shape_at(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(axis.extent_at(sizes) for axis in self.axes)

    def range_at(self, sizes: Mapping[str, int]) -> tuple[float | None, float | None]:
        import torch

        low, high = (
            end.at(sizes) if isinstance(end, Expression) else end
            for end in (self.low, self.high)
        )
        least: float = 0
        most: float = 1
        if self.dtype.is_floating_point:
            least, most = torch.finfo(self.dtype).min, torch.finfo(self.dtype).max
        elif self.dtype != torch.bool:
            least, most = torch.iinfo(self.dtype).min, torch.iinfo(self.dtype).max
        first = least if low is None else max(low, least)
        last = most if high is None else min(high, most)
        if first > last or (
            not self.dtype.is_floating_point and math.ceil(first) > last
        ):
            where = f" at {sizes_text(sizes)}" if sizes else ""
            raise ValueError(
                f"no {self.dtype} lies from low={low} to high={high}{where}"
            )
        return (
            None if low == -math.inf else low,
            None if high == math.inf else high,
        )


def _split(axes: str) -> list[str]:
    joined = re.sub(r"\s*([-+*/%])\s*", r"\1", axes)
    return re.sub(r"(?<=\()\s+|\s+(?=\))", "", joined).replace(",", " ").split()


def _end(value: object, keyword: str) -> float | Expression | None:
    if value is None:
        return None
    if isinstance(value, str):
        return Expression(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{keyword} must be a number or an expression, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{keyword} is NaN")
    return float(value)


def tensor(
    axes: str | Sequence[str | int],
    dtype: torch.dtype,
    *,
    requires_grad: bool = False,
    low: float | str | None = None,
    high: float | str | None = None,
    contiguous: bool = False,
) -> TensorSpec:
    """An input that adjudge draws.

    `axes` are names, numbers or arithmetic on those: "rows width", "n 2*d 3", or "" for a scalar.
    Values lie from `low` to `high`, with both ends, which may be such expressions too.
    With `contiguous` it is never a view.
    """
    from adjudge.dtypes import name_of

    if isinstance(axes, str):
        words = _split(axes)
    elif isinstance(axes, (tuple, list)):
        words = [str(axis) for axis in axes]
    else:
        raise TypeError(f'axes must be a string such as "rows width", not {axes!r}')
    name_of(dtype)
    if requires_grad and not dtype.is_floating_point:
        raise TypeError(f"a tensor of {dtype} cannot require a gradient")
    spec = TensorSpec(
        tuple(map(Expression, words)),
        dtype,
        bool(requires_grad),
        _end(low, "low"),
        _end(high, "high"),
        bool(contiguous),
    )
    for axis in spec.axes:
        if not axis.names:
            axis.extent_at({})
    if not any(isinstance(end, Expression) for end in (spec.low, spec.high)):
        spec.range_at({})
    return spec


class SizeChoice(TypedDict):
    low: int
    high: int
    listed: list[int]


def _choice(axis: str, size: object) -> SizeChoice:
    def whole(number: object) -> int:
        if isinstance(number, bool) or not isinstance(number, numbers.Integral):
            raise TypeError(
                f"the size of {axis!r} must be a whole number, a (low, high) or a list, "
                f"not {size!r}"
            )
        if not 0 <= int(number) <= _LARGEST_SIZE:
            raise ValueError(
                f"the size of {axis!r} is {number}; it must be from 0 to 2^31"
            )
        return int(number)

    listed: list[int] = []
    if isinstance(size, tuple):
        if len(size) != 2:
            raise ValueError(
                f"the size of {axis!r} is {size!r}, but a tuple is (low, high); "
                "put other choices in a list"
            )
        low, high = map(whole, size)
    else:
        choices = size if isinstance(size, (list, range)) else [size]
        listed = sorted(set(map(whole, choices)))
        low, high = (listed[0], listed[-1]) if listed else (1, 0)
    if low > high:
        raise ValueError(f"the size of {axis!r} is {size!r}, which is empty")
    return SizeChoice(low=low, high=high, listed=listed)


def choose_sizes(
    specs: Iterable[TensorSpec], sizes: Mapping[str, Size] | None
) -> dict[str, SizeChoice]:
    """For every axis, be it in `sizes` or not."""
    ranks: dict[str, int] = {}
    for spec in specs:
        for name in spec.names:
            ranks[name] = max(ranks.get(name, 0), len(spec.axes))
    sizes = {} if sizes is None else sizes
    if not isinstance(sizes, Mapping):
        raise TypeError(f"sizes must be a dict by the names of axes, not {sizes!r}")
    for name in sizes:
        if name not in ranks:
            raise ValueError(
                f"sizes names {name!r}, which is no axis of an adjudge.tensor; "
                + (f"the axes are {', '.join(ranks)}" if ranks else "none has a name")
            )
    return {
        name: _choice(name, sizes.get(name, (1, _DEFAULT_HIGHS[min(rank, 4)])))
        for name, rank in ranks.items()
    }

"""Arithmetic, comparisons, bits and activations."""

from __future__ import annotations

import functools
import math

import torch

from adjudge.tracing.nodes import (
    Node,
    Operand,
    add,
    aligned,
    cast,
    constant,
    detach,
    elementwise,
    equal,
    float_type,
    less,
    maximum,
    minimum,
    multiply,
    promote,
    real,
    result_type,
    retype,
    subtract,
    where,
)
from adjudge.tracing.rules.registry import RULES, rule
from adjudge.tracing.shaping import reduce, stack

for _name in (
    *("sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "erf", "erfc", "sigmoid"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
):
    RULES[_name] = functools.partial(real, _name)


def _as_float(x: Node) -> Node:
    return retype(x, float_type(x))


def _scaled(x: Operand, alpha: float) -> Operand:
    return x if alpha == 1 else x * alpha


def _truth(x: Node) -> Node:
    return cast(x, torch.bool)


def is_nan(x: Node) -> Node:
    return ~equal(x, x)


def at_most(a: Operand, b: Operand) -> Node:
    return (
        less(a, b) | equal(a, b) if result_type(a, b).is_floating_point else ~less(b, a)
    )


def absolute(x: Node) -> Node:
    return elementwise("abs", x)


def truncate(x: Node) -> Node:
    return (
        where(less(x, 0), elementwise("ceil", x), elementwise("floor", x))
        if x.is_float
        else x
    )


def _sign(x: Node) -> Node:
    return where(less(0, x), 1, where(less(x, 0), -1, 0, x.dtype), x.dtype)


def _has_sign_bit(x: Operand) -> Node:
    x = promote(x, result_type(x))
    return less(where(equal(x, 0), 1 / detach(x), x) if x.is_float else x, 0)


def _log_sigmoid(x: Node) -> Node:
    return -real("softplus", -x)


def logaddexp(a: Node, b: Node) -> Node:
    return reduce("logsumexp", stack(aligned([a, b], float_type(a, b)), -1), -1)


RULES.update(
    {
        "add": lambda a, b, alpha=1: add(a, _scaled(b, alpha)),
        "sub": lambda a, b, alpha=1: subtract(a, _scaled(b, alpha)),
        "rsub": lambda a, b, alpha=1: subtract(b, _scaled(a, alpha)),
        "mul": multiply,
        "neg": lambda x: -x,
        "abs": absolute,
        "sign": _sign,
        "sgn": _sign,
        "reciprocal": lambda x: 1 / x,
        "addcmul": lambda x, a, b, value=1: x + a * b * value,
        "addcdiv": lambda x, a, b, value=1: x + a / b * value,
        "lerp": lambda start, end, weight: start + (end - start) * weight,
        "floor": lambda x: elementwise("floor", x) if x.is_float else x,
        "ceil": lambda x: elementwise("ceil", x) if x.is_float else x,
        "trunc": truncate,
        "frac": lambda x: x - truncate(x),
        "exp2": lambda x: real("power", 2, x),
        "log2": lambda x: real("log", x) / math.log(2),
        "log10": lambda x: real("log", x) / math.log(10),
        "logaddexp": logaddexp,
        "hypot": lambda a, b: real("sqrt", a * a + b * b),
        "atanh": lambda x: (real("log1p", x) - real("log1p", -_as_float(x))) * 0.5,
        "acosh": lambda x: real("log1p", x - 1.0 + real("sqrt", (x - 1.0) * (x + 1.0))),
        "maximum": maximum,
        "minimum": minimum,
        "fmax": lambda a, b: where(is_nan(a), b, where(is_nan(b), a, maximum(a, b))),
        "fmin": lambda a, b: where(is_nan(a), b, where(is_nan(b), a, minimum(a, b))),
        "clamp_min": maximum,
        "clamp_max": minimum,
        "eq": equal,
        "ne": lambda a, b: ~equal(a, b),
        "lt": less,
        "gt": lambda a, b: less(b, a),
        "le": at_most,
        "ge": lambda a, b: at_most(b, a),
        "isnan": is_nan,
        "isinf": lambda x: equal(absolute(_as_float(x)), math.inf),
        "isfinite": lambda x: less(absolute(_as_float(x)), math.inf),
        "signbit": _has_sign_bit,
        "copysign": lambda a, b: where(
            _has_sign_bit(b), -absolute(a), absolute(a), float_type(a, b)
        ),
        "where.self": where,
        "masked_fill": lambda x, mask, value: where(mask, value, x, x.dtype),
        "logical_not": lambda x: ~_truth(x),
        "logical_and": lambda a, b: _truth(a) & _truth(b),
        "logical_or": lambda a, b: _truth(a) | _truth(b),
        "logical_xor": lambda a, b: _truth(a) ^ _truth(b),
        "bitwise_not": lambda x: ~x,
        "bitwise_and": functools.partial(elementwise, "bit_and"),
        "bitwise_xor": functools.partial(elementwise, "bit_xor"),
        "bitwise_or": lambda a, b: a | b if isinstance(a, Node) else b | a,
        "relu": lambda x: maximum(x, 0),
        "silu": lambda x: x * real("sigmoid", x),
        "mish": lambda x: x * real("tanh", real("softplus", x)),
        "log_sigmoid": _log_sigmoid,
        "log_sigmoid_forward": lambda x: (_log_sigmoid(x), constant(0, x.dtype, [0])),
    }
)


@rule("div")
def divide(a: Operand, b: Operand, rounding_mode: str | None = None) -> Node:
    if rounding_mode is None:
        return real("divide", a, b)
    quotient = elementwise("divide", a, b)
    if quotient.is_float:
        return (
            elementwise("floor", quotient)
            if rounding_mode == "floor"
            else truncate(quotient)
        )
    if rounding_mode == "floor":
        return quotient
    return quotient + (less(quotient, 0) & ~equal(quotient * b, a))


RULES["floor_divide"] = lambda a, b: divide(a, b, "floor")
RULES["remainder"] = lambda a, b: a - divide(a, b, "floor") * b
RULES["fmod"] = lambda a, b: a - divide(a, b, "trunc") * b


@rule("pow")
def power(base: Operand, exponent: Operand) -> Node:
    dtype = result_type(base, exponent)
    if isinstance(exponent, Node) or not isinstance(base, Node):
        return elementwise("power", base, exponent)
    x = retype(base, dtype)
    if exponent == 0:
        return constant(1, dtype, x.shape)
    if exponent in (0.5, -0.5):
        return real("sqrt" if exponent > 0 else "rsqrt", x)
    if exponent in (-1, -2):
        return 1 / power(x, -exponent)
    if exponent in (1, 2, 3, 4):
        return functools.reduce(multiply, [x] * int(exponent))
    return elementwise("power", x, exponent)


@rule("round")
def _round(x: Node, decimals: int = 0) -> Node:
    if not x.is_float:
        return x
    if not decimals:
        return elementwise("round", x)
    return elementwise("round", x * 10.0**decimals) / 10.0**decimals


@rule("xlogy")
def _xlogy(a: Operand, b: Operand) -> Node:
    x, y = aligned([a, b], float_type(a, b))
    return where(equal(x, 0) & at_most(y, 0), 0, x * real("log", y), float_type(a, b))


@rule("nan_to_num")
def _nan_to_num(
    x: Node,
    nan: float | None = 0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Node:
    if not x.is_float:
        return x
    x, limits = where(is_nan(x), nan or 0, x), torch.finfo(x.dtype)
    x = where(equal(x, math.inf), limits.max if posinf is None else posinf, x)
    return where(equal(x, -math.inf), limits.min if neginf is None else neginf, x)


@rule("asinh")
def _asinh(x: Node) -> Node:
    sign = where(less(x, 0), -1, 1, float_type(x))
    size = x * sign
    return sign * real(
        "log1p", size + size * (size / (1 + real("sqrt", 1 + size * size)))
    )


@rule("clamp")
def clamp(x: Node, min: Operand | None = None, max: Operand | None = None) -> Node:
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


def _shift(op: str, x: Operand, by: Operand) -> Node:
    """In 64 bits, since a narrower type may not hold the power of two."""
    factor = (
        elementwise("power", 2, cast(by, torch.int64))
        if isinstance(by, Node)
        else 2**by
    )
    return cast(elementwise(op, promote(x, torch.int64), factor), result_type(x, by))


rule("bitwise_left_shift", "__lshift__")(functools.partial(_shift, "multiply"))
rule("bitwise_right_shift", "__rshift__")(functools.partial(_shift, "divide"))


@rule("gelu")
def _gelu(x: Node, approximate: str = "none") -> Node:
    if approximate == "tanh":
        curve = real("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x)))
    else:
        curve = real("erf", x * math.sqrt(0.5))
    return 0.5 * x * (1 + curve)


@rule("elu")
def _elu(x: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
    positive = less(0, x)
    # The branch that is not taken must not overflow, or its gradient would be 0 times infinity.
    curve = real("expm1", where(positive, 0, x) * input_scale)
    return where(positive, x * scale, curve * (alpha * scale))


@rule("leaky_relu")
def _leaky_relu(x: Node, negative_slope: float = 0.01) -> Node:
    if 0 < negative_slope < 1:
        return maximum(x, x * negative_slope)
    return where(less(0, x), x, x * negative_slope)


@rule("softplus")
def _softplus(x: Node, beta: float = 1, threshold: float = 20) -> Node:
    curve = real("softplus", x * beta)
    return where(less(threshold, x * beta), x, curve if beta == 1 else curve / beta)


RULES["celu"] = lambda x, alpha=1.0: _elu(x, alpha, 1, 1 / alpha)
RULES["hardtanh"] = lambda x, min_val=-1, max_val=1: retype(
    clamp(x, min_val, max_val), x.dtype
)

"""The pivoted factorisations and the Fourier transforms through wp.tile_*."""

from __future__ import annotations

import numpy as np

from adjudge import Array
from adjudge.case import Case
from adjudge.channel import Declined
from adjudge.warp.plan import (
    SCALARS,
    Buffer,
    Launch,
    Part,
    Plan,
    input_buffer,
    output_buffer,
    padded,
)

_PIVOTED = ("lu", "ldlt")
_TRANSFORMS = ("fft", "ifft")
OPS = [f"tile.{name}" for name in (*_PIVOTED, *_TRANSFORMS)]

_BLOCK = 64
# Warp compiles a module for each size, so a matrix is padded with ones on its diagonal.
_ROWS = (16, 32, 40, 64)
_LONGEST = 4096

_FACTOR = """

@wp.kernel
def {name}(
    a: wp.array3d(dtype={dtype}),
    factors: wp.array3d(dtype={dtype}),
    pivots: wp.array2d(dtype=int),
    info: wp.array(dtype=int),
):
    i = wp.tid()
    packed, swaps, zero = wp.tile_{name}(wp.tile_load(a[i], shape=({rows}, {rows})))
    wp.tile_store(factors[i], packed)
    wp.tile_store(pivots[i], swaps)
    wp.tile_store(info, zero, offset=i)
"""

_TRANSFORM = """

@wp.kernel
def {name}(a: wp.array2d(dtype={dtype}), out: wp.array2d(dtype={dtype})):
    i = wp.tid()
    row = wp.tile_load(a, shape=(1, {length}), offset=(i, 0))
    wp.tile_{name}(row)
    wp.tile_store(out, row, offset=(i, 0))
"""


def _factor(case: Case, name: str) -> Plan:
    dtype = SCALARS[case.dtypes["a"]]
    batches, n, _ = case.inputs["a"].shape
    if not 0 < n <= _ROWS[-1]:
        raise Declined(f"the adapter's tiles have 1 to {_ROWS[-1]} rows")
    rows = next(size for size in _ROWS if n <= size)
    source = "".join(_FACTOR.format(name=f, dtype=dtype, rows=rows) for f in _PIVOTED)
    a = input_buffer(case, "a", dtype, 3)
    grads = {"a": padded(a, (batches, rows, rows), np.eye(rows))}
    outputs = {
        "factors": output_buffer(case, "factors", dtype, 3),
        "pivots": output_buffer(case, "pivots", "wp.int32", 2),
        "info": output_buffer(case, "info", "wp.int32"),
    }
    launch = Launch(source, name, [batches], [a, *outputs.values()], _BLOCK)
    return Plan([launch], outputs, grads)


def _pairs(numbers: Array) -> Array:
    return numbers[..., np.newaxis].view(numbers.real.dtype)


def _numbers(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs).view(f"c{2 * pairs.itemsize}")


def _transform(case: Case, name: str) -> Plan:
    dtype = "wp.vec2f" if case.dtypes["a"] == "cf32" else "wp.vec2d"
    batches, n = case.inputs["a"].shape
    if not 0 < n <= _LONGEST:
        raise Declined(f"the adapter's tiles have 1 to {_LONGEST} points")
    a = input_buffer(case, "a", dtype, 2)
    unwritten = np.full_like(a.data, np.nan)
    out = Buffer("out", unwritten, dtype, 2, case.seeds.get("out"), written=True)
    for buffer in (a, out):
        buffer.data = _pairs(buffer.data)
        buffer.grad = None if buffer.grad is None else _pairs(buffer.grad)
    source = "".join(
        _TRANSFORM.format(name=each, dtype=dtype, length=n) for each in _TRANSFORMS
    )
    return Plan(
        [Launch(source, name, [batches], [a, out], min(max(n // 2, 1), _BLOCK))],
        {"out": Part(out, finish=_numbers)},
        {"a": Part(a, finish=_numbers)},
        not_on_cuda="without MathDx, Warp takes only powers of two from 4"
        if n < 4 or n.bit_count() > 1
        else "",
    )


def plan(case: Case) -> Plan:
    name = case.op.removeprefix("tile.")
    return _factor(case, name) if name in _PIVOTED else _transform(case, name)

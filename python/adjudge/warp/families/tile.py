"""The tile ops through wp.tile_*.

Warp compiles a module for each tile shape, so a case goes into the smallest of a few tiles that
holds it. The rest of the tile is filled with what leaves the results as they are.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from adjudge import Profile
from adjudge.case import Case
from adjudge.channel import Declined
from adjudge.tensors import NUMPY_TYPES
from adjudge.warp.plan import (
    SCALARS,
    Argument,
    Launch,
    Plan,
    input_buffer,
    output_buffer,
    padded,
)

_SYSTEMS = ("cholesky", "lower_solve", "upper_solve", "cholesky_solve")
_REDUCTIONS = ("sum", "min", "max")
OPS = [f"tile.{name}" for name in ("matmul", "block_cholesky", *_SYSTEMS, *_REDUCTIONS)]

Tile = tuple[int, ...]

_BLOCK = 64
_TILE_MEMORY = 256 << 10
_PRODUCT_TILES = ((16, 16, 16), (35, 35, 35), (65, 65, 65), (2, 2, 2048))  # M, N, K
_SYSTEM_TILES = ((8, 3), (17, 6), (37, 37), (64, 8))  # Rows, right-hand sides
_BLOCKED_TILE = 8
_SHORT_ROWS = (3, 33, 300)  # These share a module.
_ROW_TILES = tuple((width,) for width in (*_SHORT_ROWS, 5000))

_PRODUCTS = """
M, N, K = {tile}


@wp.kernel
def matmul(
    a: wp.array3d(dtype={dtype}),
    b: wp.array3d(dtype={dtype}),
    alpha: {scalar},
    out: wp.array3d(dtype={dtype}),
):
    i = wp.tid()
    tile_a = wp.tile_load(a[i], shape=(M, K))
    tile_b = wp.tile_load(b[i], shape=(K, N))
    wp.tile_store(out[i], wp.tile_matmul(tile_a, tile_b, alpha=alpha))


@wp.kernel
def matmul_into(
    a: wp.array3d(dtype={dtype}),
    b: wp.array3d(dtype={dtype}),
    alpha: {scalar},
    c: wp.array3d(dtype={dtype}),
    beta: {scalar},
    out: wp.array3d(dtype={dtype}),
):
    i = wp.tid()
    tile_a = wp.tile_load(a[i], shape=(M, K))
    tile_b = wp.tile_load(b[i], shape=(K, N))
    tile_c = wp.tile_load(c[i], shape=(M, N))
    wp.tile_matmul(tile_a, tile_b, tile_c, alpha=alpha, beta=beta)
    wp.tile_store(out[i], tile_c)
"""

_FACTOR = """
N, R = {tile}


@wp.kernel
def cholesky(a: wp.array3d(dtype={dtype}), l: wp.array3d(dtype={dtype})):
    i = wp.tid()
    wp.tile_store(l[i], wp.tile_cholesky(wp.tile_load(a[i], shape=(N, N))))
"""

_SOLVE = """

@wp.kernel
def {name}{suffix}(
    matrix: wp.array3d(dtype={dtype}), b: wp.array{rank}d(dtype={dtype}), x: wp.array{rank}d(dtype={dtype})
):
    i = wp.tid()
    tile_matrix = wp.tile_load(matrix[i], shape=(N, N))
    tile_b = wp.tile_load(b[i], shape={shape})
    wp.tile_store(x[i], wp.tile_{name}(tile_matrix, tile_b))
"""

# Warp has no blocked factorisation, so this one is made of its in-place builtins.
_BLOCKED = """
T = {tile}


@wp.kernel(enable_backward=False)
def factor_in_blocks(a: wp.array3d(dtype={dtype}), l: wp.array3d(dtype={dtype})):
    m = wp.tid()
    n = a.shape[1]
    for k in range(0, n, T):
        pivot = wp.tile_load(a[m], shape=(T, T), offset=(k, k), storage="shared")
        for j in range(0, k, T):
            left = wp.tile_load(l[m], shape=(T, T), offset=(k, j), storage="shared")
            wp.tile_matmul(left, wp.tile_transpose(left), pivot, alpha=-1.0)
            wp.tile_store(l[m], wp.tile_zeros(shape=(T, T), dtype={dtype}), offset=(j, k))
        wp.tile_cholesky_inplace(pivot)
        wp.tile_store(l[m], pivot, offset=(k, k))
        for i in range(k + T, n, T):
            below = wp.tile_load(a[m], shape=(T, T), offset=(i, k), storage="shared")
            for j in range(0, k, T):
                own = wp.tile_load(l[m], shape=(T, T), offset=(i, j), storage="shared")
                pivots = wp.tile_load(l[m], shape=(T, T), offset=(k, j), storage="shared")
                wp.tile_matmul(own, wp.tile_transpose(pivots), below, alpha=-1.0)
            wp.tile_lower_solve_inplace(pivot, wp.tile_transpose(below))
            wp.tile_store(l[m], below, offset=(i, k))


@wp.kernel(enable_backward=False)
def solve_in_blocks(l: wp.array3d(dtype={dtype}), b: wp.array3d(dtype={dtype}), x: wp.array3d(dtype={dtype})):
    m, columns = wp.tid()
    n = l.shape[1]
    c = columns * T
    for i in range(0, n, T):
        rest = wp.tile_load(b[m], shape=(T, T), offset=(i, c), storage="shared")
        for j in range(0, i, T):
            left = wp.tile_load(l[m], shape=(T, T), offset=(i, j), storage="shared")
            known = wp.tile_load(x[m], shape=(T, T), offset=(j, c), storage="shared")
            wp.tile_matmul(left, known, rest, alpha=-1.0)
        pivot = wp.tile_load(l[m], shape=(T, T), offset=(i, i), storage="shared")
        wp.tile_lower_solve_inplace(pivot, rest)
        wp.tile_store(x[m], rest, offset=(i, c))
    for i in range(n - T, -1, -T):
        rest = wp.tile_load(x[m], shape=(T, T), offset=(i, c), storage="shared")
        for j in range(i + T, n, T):
            below = wp.tile_load(l[m], shape=(T, T), offset=(j, i), storage="shared")
            known = wp.tile_load(x[m], shape=(T, T), offset=(j, c), storage="shared")
            wp.tile_matmul(wp.tile_transpose(below), known, rest, alpha=-1.0)
        pivot = wp.tile_load(l[m], shape=(T, T), offset=(i, i), storage="shared")
        wp.tile_upper_solve_inplace(wp.tile_transpose(pivot), rest)
        wp.tile_store(x[m], rest, offset=(i, c))
"""

_REDUCE = """

@wp.kernel
def {name}_of_{tile}(a: wp.array2d(dtype={dtype}), out: wp.array(dtype={dtype})):
    i = wp.tid()
    wp.tile_store(out, wp.tile_{name}(wp.tile_load(a[i], shape={tile})), offset=i)
"""


def _tile_for(extents: Tile, tiles: Sequence[Tile]) -> Tile:
    """What fits none of `tiles` gets a tile of its own, in steps that keep those few."""
    if 0 in extents:
        raise Declined("a tile of Warp's cannot be empty")
    for tile in tiles:
        if all(extent <= size for extent, size in zip(extents, tile, strict=True)):
            return tile
    steps = [1 << max(extent.bit_length() - 2, 1) for extent in extents]
    return tuple(n + -n % step for n, step in zip(extents, steps, strict=True))


def _require_room(elements: int, dtype: str) -> None:
    """Warp does not check this on its CPU. Each tile has another for its gradient."""
    needed = 2 * elements * NUMPY_TYPES[dtype].itemsize
    if needed > _TILE_MEMORY:
        raise Declined(f"the tiles need {needed} bytes, and Warp has {_TILE_MEMORY}")


def _matmul(case: Case) -> Plan:
    dtype = case.output_types["out"].dtype
    if dtype not in SCALARS or {case.dtypes["a"], case.dtypes["b"]} != {dtype}:
        raise Declined("wp.tile_matmul is documented for one real type throughout")
    if dtype == "bf16":
        raise Declined("wp.tile_matmul refuses a result in bf16")
    if case.variant == "tf32":
        raise Declined("Warp has no TF32 variant")
    batches, m, k = case.inputs["a"].shape
    # A load fills what lies outside the array with zeros.
    tile = _tile_for((m, case.inputs["b"].shape[2], k), _PRODUCT_TILES)
    _require_room(tile[0] * tile[1] + (tile[0] + tile[1]) * tile[2], dtype)
    scalar = "wp.float64" if dtype == "f64" else "wp.float32"
    source = _PRODUCTS.format(tile=tile, dtype=SCALARS[dtype], scalar=scalar)

    def factor(name: str) -> float:
        return float(case.inputs[name][0]) if name in case.inputs else 1.0

    grads = {
        n: input_buffer(case, n, SCALARS[dtype], 3) for n in "abc" if n in case.inputs
    }
    out = output_buffer(case, "out", SCALARS[dtype], 3)
    arguments: list[Argument] = [grads["a"], grads["b"], factor("alpha")]
    if "c" in grads:
        arguments += [grads["c"], factor("beta")]
    kernel = "matmul_into" if "c" in grads else "matmul"
    return Plan(
        [Launch(source, kernel, [batches], [*arguments, out], _BLOCK)],
        {"out": out},
        grads,
        declined_grads=["alpha", "beta"],
        profile=Profile(accumulator=dtype),
    )


def _system(case: Case, name: str) -> Plan:
    matrix_name = {"cholesky": "a", "upper_solve": "u"}.get(name, "l")
    dtype = SCALARS[case.dtypes[matrix_name]]
    batches, n, _ = case.inputs[matrix_name].shape
    b = case.inputs.get("b")
    tile = _tile_for(
        (n, b.shape[2] if b is not None and b.ndim == 3 else 1), _SYSTEM_TILES
    )
    _require_room(2 * tile[0] * sum(tile), case.dtypes[matrix_name])
    source = _FACTOR.format(tile=tile, dtype=dtype) + "".join(
        _SOLVE.format(name=solve, suffix=suffix, dtype=dtype, rank=rank, shape=shape)
        for solve in _SYSTEMS[1:]
        for suffix, rank, shape in (("", 3, "(N, R)"), ("_vector", 2, "N"))
    )
    matrix = input_buffer(case, matrix_name, dtype, 3)
    grads = {matrix_name: padded(matrix, (batches, tile[0], tile[0]), np.eye(tile[0]))}
    if b is None:
        factor = output_buffer(case, "l", dtype, 3)
        launch = Launch(source, name, [batches], [matrix, factor], _BLOCK)
        return Plan([launch], {"l": factor}, grads)
    right = input_buffer(case, "b", dtype, b.ndim)
    x = output_buffer(case, "x", dtype, b.ndim)
    kernel = name + "_vector" * (b.ndim == 2)
    launch = Launch(source, kernel, [batches], [matrix, right, x], _BLOCK)
    return Plan([launch], {"x": x}, {**grads, "b": right})


def _blocked_system(case: Case) -> Plan:
    """The param `tile` changes only the rounding, and is ignored."""
    if case.adjoint:
        raise Declined("Warp's in-place builtins have no adjoints")
    dtype = SCALARS[case.dtypes["a"]]
    source = _BLOCKED.format(tile=_BLOCKED_TILE, dtype=dtype)
    a, b = (input_buffer(case, name, dtype, 3) for name in "ab")
    factor, x = (output_buffer(case, name, dtype, 3) for name in "lx")
    if b.data.ndim == 2:
        b.data, x.data = b.data[..., np.newaxis], x.data[..., np.newaxis]
    batches, n, columns = b.data.shape
    rows = n + -n % _BLOCKED_TILE
    padded(a, (batches, rows, rows), np.eye(rows))
    groups = -(-columns // _BLOCKED_TILE)
    launches = [
        Launch(source, "factor_in_blocks", [batches], [a, factor], _BLOCK),
        Launch(source, "solve_in_blocks", [batches, groups], [factor, b, x], _BLOCK),
    ]
    return Plan(launches, {"l": padded(factor, a.data.shape), "x": x})


def _reduction(case: Case, name: str) -> Plan:
    dtype = SCALARS[case.dtypes["a"]]
    batches, n = case.inputs["a"].shape
    (width,) = _tile_for((n,), _ROW_TILES)
    _require_room(width, case.dtypes["a"])
    source = "".join(
        _REDUCE.format(name=each, dtype=dtype, tile=size)
        for size in (_SHORT_ROWS if width in _SHORT_ROWS else [width])
        for each in _REDUCTIONS
    )
    a = input_buffer(case, "a", dtype, 2)
    out = output_buffer(case, "out", dtype)
    # Copies of a row's last number change neither its least nor its first winner.
    part = (
        padded(a, a.data.shape)
        if name == "sum"
        else padded(a, (batches, width), a.data[:, -1:])
    )
    launch = Launch(source, f"{name}_of_{width}", [batches], [a, out], _BLOCK)
    profile = (
        Profile(accumulator=case.dtypes["a"]) if "f" in case.dtypes["a"] else Profile()
    )
    return Plan([launch], {"out": out}, {"a": part}, profile=profile)


def plan(case: Case) -> Plan:
    name = case.op.removeprefix("tile.")
    if name == "matmul":
        return _matmul(case)
    if name == "block_cholesky":
        return _blocked_system(case)
    return _reduction(case, name) if name in _REDUCTIONS else _system(case, name)

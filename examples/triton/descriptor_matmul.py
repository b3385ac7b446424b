"""a @ b.T through tensor descriptors, which an H100 serves with TMA.

A descriptor fills what lies beyond its tensor with zeros, so nothing is masked. Rows must
be contiguous, and start at multiples of 16 bytes.
"""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

M, N, K = (tl.constexpr(size) for size in (128, 64, 64))
# On a GPU it would be one for each processor. So few make small products loop too.
PROGRAMS = 2


@triton.jit(do_not_specialize=["m", "n", "k"])
def product(a, b, c, m, n, k, SPECIALIZE: tl.constexpr):
    """It is persistent: each program takes one tile after another."""
    across = tl.cdiv(n, N)
    first, tiles, step = tl.program_id(0), tl.cdiv(m, M) * across, tl.num_programs(0)
    for tile in tl.range(first, tiles, step, warp_specialize=SPECIALIZE):
        row, col = tile // across * M, tile % across * N
        total = tl.zeros([M, N], tl.float32)
        for start in range(0, k, K):
            total = tl.dot(a.load([row, start]), b.load([col, start]).T, total)
        c.store([row, col], total.to(c.dtype))


@triton.jit(do_not_specialize=["m", "n", "k"])
def describe_and_multiply(a, b, c, m, n, k, SPECIALIZE: tl.constexpr):
    product(
        tl.make_tensor_descriptor(a, [m, k], [k, 1], [M, K]),
        tl.make_tensor_descriptor(b, [n, k], [k, 1], [N, K]),
        tl.make_tensor_descriptor(c, [m, n], [n, 1], [M, N]),
        m, n, k, SPECIALIZE,
    )  # fmt: skip


def matmul(a, b, on_device=False, specialize=False, cluster=1):
    """With `specialize`, some warps only load and others only multiply. It needs `on_device`.

    A `cluster` of several blocks shares one tile.
    """
    (m, k), n = a.shape, b.shape[0]
    c = a.new_empty(m, n)
    grid = (min(PROGRAMS, triton.cdiv(m, M.value) * triton.cdiv(n, N.value)),)
    options = {"SPECIALIZE": specialize, "num_ctas": cluster}
    if on_device:
        triton.set_allocator(lambda size, *_: a.new_empty(size, dtype=torch.int8))
        describe_and_multiply[grid](a, b, c, m, n, k, **options)
    else:
        described = (
            TensorDescriptor.from_tensor(tensor, [rows.value, cols.value])
            for tensor, rows, cols in ((a, M, K), (b, N, K), (c, M, N))
        )
        product[grid](*described, m, n, k, **options)
    return c

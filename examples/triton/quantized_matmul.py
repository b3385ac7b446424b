"""a @ b.T for int8, with an exact int32 result, and for fp8, with an f32 one."""

import torch
import triton
import triton.language as tl

M, N, K = (tl.constexpr(size) for size in (64, 32, 128))


@triton.jit(do_not_specialize=range(10))
def product(a, b, c, m, n, k, a_row, a_col, b_row, b_col, PROMOTE: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    cols = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    a += rows.to(tl.int64) * a_row
    b += cols.to(tl.int64) * b_row

    total = tl.zeros([M, N], c.dtype.element_ty)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(
            a + inner[None, :] * a_col, (rows < m) & (inner[None, :] < k), 0.0
        )
        right = tl.load(
            b + inner[:, None] * b_col, (inner[:, None] < k) & (cols < n), 0.0
        )
        # An H100 sums fp8 products in 14 bits. By default Triton leaves the whole sum to it.
        total = tl.dot(
            left, right, total,
            max_num_imprecise_acc=K if PROMOTE else None, out_dtype=total.dtype,
        )  # fmt: skip
    tl.store(c + rows.to(tl.int64) * n + cols, total, (rows < m) & (cols < n))


def matmul(a, b, promote=True):
    """With `promote`, each block's sum of fp8 products is added to the total in f32."""
    (m, k), n = a.shape, b.shape[0]
    c = a.new_empty(m, n, dtype=torch.float32 if a.is_floating_point() else torch.int32)
    grid = triton.cdiv(m, M.value), triton.cdiv(n, N.value)
    product[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), promote)
    return c


def reference(a, b):
    wide = torch.float32 if a.is_floating_point() else torch.int32
    return a.to(wide) @ b.to(wide).T

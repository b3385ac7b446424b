"""A matrix product. It follows strides, so the same kernel gives both gradients."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"M": 32, "N": 32, "K": 32}, num_warps=4, num_stages=2),
        triton.Config({"M": 64, "N": 64, "K": 16}, num_warps=4, num_stages=3),
    ],
    key=["m", "n", "k"],
)
@triton.jit(do_not_specialize=range(10))
def product(
    a, b, c, m, n, k, a_row, a_col, b_row, b_col,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    cols = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    a += rows.to(tl.int64) * a_row
    b += cols.to(tl.int64) * b_col

    total = tl.zeros([M, N], tl.float32)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(
            a + inner[None, :] * a_col, (rows < m) & (inner[None, :] < k), 0.0
        )
        right = tl.load(
            b + inner[:, None] * b_row, (inner[:, None] < k) & (cols < n), 0.0
        )
        # Triton's default for f32 is TF32, which a test would have to declare.
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + rows.to(tl.int64) * n + cols, total, (rows < m) & (cols < n))


def multiply(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)

    def grid(config):
        return triton.cdiv(m, config["M"]), triton.cdiv(n, config["N"])

    product[grid](a, b, c, m, n, k, *a.stride(), *b.stride())
    return c


class Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return multiply(a, b)

    @staticmethod
    def backward(ctx, dc):
        a, b = ctx.saved_tensors
        da = multiply(dc, b.T) if ctx.needs_input_grad[0] else None
        db = multiply(a.T, dc) if ctx.needs_input_grad[1] else None
        return da, db


def matmul(a, b):
    return Matmul.apply(a, b)

"""Matrix products in Triton."""

import torch
import triton
import triton.language as tl
from adjudge import tensor

from .subject import LOGIC, PRECISION, Fault, Subject, jit


@jit
def multiply(
    A,
    B,
    C,
    m,
    n,
    k,
    a_row,
    a_step,
    b_row,
    b_step,
    FAULT: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    if FAULT == "strides":
        b_row, b_step = n, 1
    c = tl.zeros([TILE, TILE], tl.float32)
    steps = tl.cdiv(k, DEPTH)
    if FAULT == "dropped_tail":
        steps = k // DEPTH
    if FAULT == "one_configuration":
        steps = tl.cdiv(k, 32)
    for step in range(steps):
        at = step * DEPTH + tl.arange(0, DEPTH)
        a = tl.load(
            A + rows * a_row + at[None, :] * a_step, (rows < m) & (at[None, :] < k), 0
        )
        b = tl.load(
            B + at[:, None] * b_row + columns * b_step,
            (at[:, None] < k) & (columns < n),
            0,
        )
        c = tl.dot(a, b, c, input_precision="tf32" if FAULT == "tf32" else "ieee")
        if FAULT == "narrow_accumulator":
            c = c.to(a.dtype).to(tl.float32)
    tl.store(C + rows * n + columns, c, (rows < m) & (columns < n))


# The deeper tile comes first: it is the one that wins on a GPU.
tuned = triton.autotune(
    [triton.Config({"DEPTH": d}, num_warps=2) for d in (32, 16)], []
)(multiply)


def launch(kernel, a, b, fault, **options):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    across = max(n // 32, 1) if fault == "unwritten_edge" else triton.cdiv(n, 32)
    kernel[triton.cdiv(m, 32), across](
        a, b, c, m, n, k, *a.stride(), *b.stride(), fault, 32, **options
    )
    return c


def matmul(a, b, fault):
    return launch(multiply, a, b, fault, DEPTH=32, num_warps=2)


def subject(name, kernel, dtype, faults):
    return Subject(
        name,
        kernel,
        lambda a, b: a @ b,
        [tensor("m k", dtype), tensor("k n", dtype)],
        {"m": (1, 96), "n": (1, 96), "k": (1, 512)},
        faults,
    )


SUBJECTS = [
    subject(
        "matmul_f32",
        matmul,
        torch.float32,
        [Fault("tf32", "TF32, which is Triton's default, is not declared", PRECISION)],
    ),
    subject(
        "matmul_f16",
        matmul,
        torch.float16,
        [
            Fault(
                "narrow_accumulator",
                "The sum is rounded to f16 after each block",
                PRECISION,
            ),
            Fault("dropped_tail", "A last, partial block of k is dropped", LOGIC),
            Fault("strides", "B is taken to be contiguous"),
            Fault(
                "unwritten_edge", "The grid is rounded down, so an edge is not written"
            ),
        ],
    ),
    subject(
        "tuned_matmul_bf16",
        lambda a, b, fault: launch(tuned, a, b, fault),
        torch.bfloat16,
        [
            Fault(
                "one_configuration",
                "The loop's count fits one configuration only",
                LOGIC,
            )
        ],
    ),
]

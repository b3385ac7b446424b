"""Flash attention, on tensors of [batch, heads, length, dim] with any lengths.

A causal query sees the keys up to its own index. Scores are kept in units of log 2.
"""

import torch
import triton
import triton.language as tl
from triton.language.extra.libdevice import fast_log2f

BLOCK = 32
WARPS = 4
LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def load(head, rows, length, dim, row_stride, col_stride, DIM: tl.constexpr):
    """Some rows of one head, with zeros beyond its edges."""
    cols = tl.arange(0, DIM)[None, :]
    inside = (rows[:, None] < length) & (cols < dim)
    return tl.load(head + rows[:, None] * row_stride + cols * col_stride, inside, 0.0)


@triton.jit
def store(head, rows, length, dim, tile, DIM: tl.constexpr):
    cols = tl.arange(0, DIM)[None, :]
    inside = (rows[:, None] < length) & (cols < dim)
    tl.store(head + rows[:, None] * dim + cols, tile, inside)


@triton.jit
def dot(a, b, total=None):
    # Triton's default for f32 is TF32, which a test would have to declare.
    return tl.dot(a.to(b.dtype), b, total, input_precision="ieee")


@triton.jit
def position():
    """This program's batch and head, and the number of that pair."""
    batch, head = tl.program_id(2).to(tl.int64), tl.program_id(1).to(tl.int64)
    return batch, head, batch * tl.num_programs(1) + head


@triton.jit(do_not_specialize=range(21))
def forward(
    q, k, v, out, lse, queries, keys, dim, scale,
    q_batch, q_head, q_row, q_col,
    k_batch, k_head, k_row, k_col,
    v_batch, v_head, v_row, v_col,
    CAUSAL: tl.constexpr, BLOCK: tl.constexpr, DIM: tl.constexpr,
):  # fmt: skip
    tl.assume(keys > 0)
    batch, head, pair = position()
    q += batch * q_batch + head * q_head
    k += batch * k_batch + head * k_head
    v += batch * v_batch + head * v_head
    first = tl.program_id(0) * BLOCK
    rows = first + tl.arange(0, BLOCK)
    q_tile = load(q, rows, queries, dim, q_row, q_col, DIM)

    peak = tl.full([BLOCK], -float("inf"), tl.float32)
    total = tl.zeros([BLOCK], tl.float32)
    blend = tl.zeros([BLOCK, DIM], tl.float32)
    for start in range(0, tl.minimum(keys, first + BLOCK) if CAUSAL else keys, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        k_tile = load(k, cols, keys, dim, k_row, k_col, DIM)
        v_tile = load(v, cols, keys, dim, v_row, v_col, DIM)
        seen = cols[None, :] < keys
        if CAUSAL:
            seen &= cols[None, :] <= rows[:, None]
        # The scale goes on the scores. On q it would cost another rounding.
        scores = tl.where(seen, dot(q_tile, k_tile.T) * (scale * LOG2_E), -float("inf"))
        # Every query sees key 0, so the peak is finite from the first block on.
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade = tl.exp2(peak - new_peak)
        p = tl.exp2(scores - new_peak[:, None])
        total = total * fade + tl.sum(p, 1)
        blend = dot(p, v_tile, blend * fade[:, None])
        peak = new_peak

    store(out + pair * queries * dim, rows, queries, dim, blend / total[:, None], DIM)
    # The total is at least 1, so the hardware's logarithm will do.
    tl.store(lse + pair * queries + rows, peak + fast_log2f(total), rows < queries)


@triton.jit(do_not_specialize=range(28))
def backward_queries(
    q, k, v, do, out, lse, delta, dq, queries, keys, dim, scale,
    q_batch, q_head, q_row, q_col,
    k_batch, k_head, k_row, k_col,
    v_batch, v_head, v_row, v_col,
    do_batch, do_head, do_row, do_col,
    CAUSAL: tl.constexpr, BLOCK: tl.constexpr, DIM: tl.constexpr,
):  # fmt: skip
    """Also leaves in `delta` each query's sum of out * do, for `backward_keys`."""
    tl.assume(keys > 0)
    batch, head, pair = position()
    q += batch * q_batch + head * q_head
    k += batch * k_batch + head * k_head
    v += batch * v_batch + head * v_head
    do += batch * do_batch + head * do_head
    first = tl.program_id(0) * BLOCK
    rows = first + tl.arange(0, BLOCK)
    q_tile = load(q, rows, queries, dim, q_row, q_col, DIM)
    do_tile = load(do, rows, queries, dim, do_row, do_col, DIM)
    out_tile = load(out + pair * queries * dim, rows, queries, dim, dim, 1, DIM)
    row_lse = tl.load(lse + pair * queries + rows, rows < queries, 0.0)
    row_delta = tl.sum(out_tile.to(tl.float32) * do_tile.to(tl.float32), 1)
    tl.store(delta + pair * queries + rows, row_delta, rows < queries)

    dq_tile = tl.zeros([BLOCK, DIM], tl.float32)
    for start in range(0, tl.minimum(keys, first + BLOCK) if CAUSAL else keys, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        k_tile = load(k, cols, keys, dim, k_row, k_col, DIM)
        v_tile = load(v, cols, keys, dim, v_row, v_col, DIM)
        seen = cols[None, :] < keys
        if CAUSAL:
            seen &= cols[None, :] <= rows[:, None]
        scores = dot(q_tile, k_tile.T) * (scale * LOG2_E)
        p = tl.where(seen, tl.exp2(scores - row_lse[:, None]), 0.0)
        ds = p * (dot(do_tile, v_tile.T) - row_delta[:, None])
        dq_tile = dot(ds, k_tile, dq_tile)
    store(dq + pair * queries * dim, rows, queries, dim, dq_tile * scale, DIM)


@triton.jit(do_not_specialize=range(28))
def backward_keys(
    q, k, v, do, lse, delta, dk, dv, queries, keys, dim, scale,
    q_batch, q_head, q_row, q_col,
    k_batch, k_head, k_row, k_col,
    v_batch, v_head, v_row, v_col,
    do_batch, do_head, do_row, do_col,
    CAUSAL: tl.constexpr, BLOCK: tl.constexpr, DIM: tl.constexpr,
):  # fmt: skip
    """Its tiles of scores are transposed: a row is a key, and a column a query."""
    batch, head, pair = position()
    q += batch * q_batch + head * q_head
    k += batch * k_batch + head * k_head
    v += batch * v_batch + head * v_head
    do += batch * do_batch + head * do_head
    first = tl.program_id(0) * BLOCK
    rows = first + tl.arange(0, BLOCK)
    k_tile = load(k, rows, keys, dim, k_row, k_col, DIM)
    v_tile = load(v, rows, keys, dim, v_row, v_col, DIM)

    dk_tile = tl.zeros([BLOCK, DIM], tl.float32)
    dv_tile = tl.zeros([BLOCK, DIM], tl.float32)
    for start in range(first if CAUSAL else 0, queries, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        # Beyond the last query, q and do are 0, and so is all that they add.
        q_tile = load(q, cols, queries, dim, q_row, q_col, DIM)
        do_tile = load(do, cols, queries, dim, do_row, do_col, DIM)
        col_lse = tl.load(lse + pair * queries + cols, cols < queries, 0.0)
        col_delta = tl.load(delta + pair * queries + cols, cols < queries, 0.0)
        p = tl.exp2(dot(k_tile, q_tile.T) * (scale * LOG2_E) - col_lse[None, :])
        if CAUSAL:
            p = tl.where(rows[:, None] <= cols[None, :], p, 0.0)
        dv_tile = dot(p, do_tile, dv_tile)
        ds = p * (dot(v_tile, do_tile.T) - col_delta[None, :])
        dk_tile = dot(ds, q_tile, dk_tile)
    store(dk + pair * keys * dim, rows, keys, dim, dk_tile * scale, DIM)
    store(dv + pair * keys * dim, rows, keys, dim, dv_tile, DIM)


def launch(kernel, length, inputs, tensors, causal):
    """One program for each block of `length` in each head. Only `inputs` have strides."""
    batch, heads, queries, dim = inputs[0].shape
    keys = inputs[1].shape[2]
    strides = [stride for tensor in inputs for stride in tensor.stride()]
    kernel[triton.cdiv(length, BLOCK), heads, batch](
        *inputs, *tensors, queries, keys, dim, dim**-0.5, *strides,
        causal, BLOCK, max(16, triton.next_power_of_2(dim)), num_warps=WARPS,
    )  # fmt: skip


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, q, k, v, causal):
        out = q.new_empty(q.shape)
        lse = q.new_empty(q.shape[:3], dtype=torch.float32)
        launch(forward, q.shape[2], (q, k, v), (out, lse), causal)
        ctx.save_for_backward(q, k, v, out, lse)
        ctx.causal = causal
        return out

    @staticmethod
    def backward(ctx, do):
        q, k, v, out, lse = ctx.saved_tensors
        dq, dk, dv = (tensor.new_empty(tensor.shape) for tensor in (q, k, v))
        delta = torch.empty_like(lse)
        inputs = q, k, v, do
        launch(backward_queries, q.shape[2], inputs, (out, lse, delta, dq), ctx.causal)
        launch(backward_keys, k.shape[2], inputs, (lse, delta, dk, dv), ctx.causal)
        return dq, dk, dv, None


def attention(q, k, v, causal=False):
    return Attention.apply(q, k, v, causal)


def reference(q, k, v, causal=False):
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

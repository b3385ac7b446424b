"""The bounds and the drawn data, on other formulas for the same function, right and wrong."""

import math

import adjudge
import pytest
import torch
import torch.nn.functional as F
from checking_rig import alone, custom, fails, passes  # noqa: F401

BF16, F16, F32, F64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
ROWS = {"rows": (1, 4), "width": (2, 130)}
EAGER = {"intermediates": BF16}


def rows(dtype=F32, grad=True, **limits):
    return adjudge.tensor("rows width", dtype, requires_grad=grad, **limits)


def in_f32(function):
    return lambda *args: function(*(x.float() for x in args)).to(args[0].dtype)


def scale_gradient(x, factor):
    return custom(lambda ctx, x: x.clone(), lambda ctx, dy: dy * factor)(x)


def softmax(x):
    e = (x - x.amax(-1, keepdim=True)).exp()
    return e / e.sum(-1, keepdim=True)


def log_softmax(x):
    z = x - x.amax(-1, keepdim=True)
    return z - z.exp().sum(-1, keepdim=True).log()


def layer_norm(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()


def rms_norm(x):
    return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt()


@pytest.mark.parametrize("function", [softmax, log_softmax, layer_norm, rms_norm])
def test_eager_code_passes_once_its_intermediates_are_declared(function):
    fails(function, function, rows(BF16), sizes=ROWS)
    passes(function, function, rows(BF16), sizes=ROWS, precision=EAGER)


def test_a_parallel_scan_passes_against_its_recurrence():
    def recurrence(a, b):
        states = [b[0]]
        for decay, term in zip(a[1:], b[1:], strict=True):
            states.append(decay * states[-1] + term)
        return torch.stack(states)

    def scan(a, b, growth=2):
        step = 1
        while step < len(a):
            b = torch.cat([b[:step], a[step:] * b[:-step] + b[step:]])
            a = torch.cat([a[:step], a[step:] * a[:-step]])
            step *= growth
        return b

    def backward(a, b, dy):
        db = scan(a.roll(-1, 0).flip(0), dy.flip(0)).flip(0)
        return db * F.pad(scan(a, b)[:-1], (0, 0, 1, 0)), db

    inputs = rows(low=0, high=1), rows()
    sizes = {"rows": 48, "width": 32}
    passes(scan, recurrence, *inputs, sizes=sizes, backward=backward)
    fails(lambda a, b: scan(a, b, 4), recurrence, *inputs, sizes=sizes)


def test_a_difference_may_not_be_multiplied_out():
    def reference(a, b):
        return (a - b).square().mean(-1)

    inputs = rows(grad=False), rows(grad=False)
    passes(lambda a, b: ((b - a) * (b - a)).mean(-1), reference, *inputs)
    fails(lambda a, b: (a * a - 2 * a * b + b * b).mean(-1), reference, *inputs)


def test_tied_maxima_share_their_gradient_in_any_way_but_not_twice():
    def forward(ctx, x):
        ctx.winners = x == x.amax(-1, keepdim=True)
        return x.amax(-1)

    def reference(x):
        return x.max(-1).values

    passes(lambda x: x.amax(-1), reference, rows(BF16))
    passes(lambda x: reference(x.flip(-1)), reference, rows())
    fails(custom(forward, lambda ctx, dy: ctx.winners * dy[:, None]), reference, rows())


def test_a_router_may_break_ties_its_own_way():
    def reference(logits):
        weights, experts = logits.softmax(-1).topk(2)
        return weights / weights.sum(-1, keepdim=True), experts

    def kernel(logits):
        best, experts = logits.flip(-1).topk(2)
        return best.softmax(-1), logits.shape[1] - 1 - experts

    passes(kernel, reference, rows(), sizes={"rows": (1, 4), "width": (2, 16)})


def test_a_norm_may_start_from_the_sum_that_it_stored():
    def reference(x, residual):
        total = x.float() + residual.float()
        return rms_norm(total).bfloat16(), total.bfloat16()

    def kernel(x, residual):
        return in_f32(rms_norm)(x + residual), x + residual

    passes(kernel, reference, rows(BF16, False), rows(BF16, False), sizes=ROWS)


def test_a_quantiser_may_multiply_by_a_reciprocal_but_not_truncate():
    def quantise(x, rounding):
        scale = x.abs().amax(-1, keepdim=True).clamp(min=1e-8) / 127
        return rounding(x, scale).to(torch.int8), scale

    def reference(x):
        return quantise(x, lambda x, s: (x / s).round())

    x = rows(grad=False)
    passes(lambda x: quantise(x, lambda x, s: (x * (1 / s)).round()), reference, x)
    fails(lambda x: quantise(x, torch.div), reference, x)


def test_every_bit_of_a_packed_integer_is_drawn():
    def unpack(order):
        return lambda words: (words[..., None] >> 4 * torch.tensor(order)) & 15

    right, words = unpack([0, 1, 2, 3, 4, 5, 6, 7]), rows(torch.int32, False)
    passes(right, right, words)
    fails(unpack([0, 1, 2, 3, 4, 6, 5, 7]), right, words)


@pytest.mark.parametrize("argument", [0, 1])
def test_a_wide_norm_shows_a_gradient_that_is_off_by_a_ten_thousandth(argument):
    def reference(x, w):
        return F.layer_norm(x, w.shape, w)

    def kernel(*args):
        return reference(
            *(
                scale_gradient(x, 1.0001) if i == argument else x
                for i, x in enumerate(args)
            )
        )

    w = adjudge.tensor("width", F32, requires_grad=True)
    fails(kernel, reference, rows(), w, sizes={"rows": 2, "width": 4096})


def test_pytorchs_own_half_attention_passes_and_an_added_finite_mask_does_not():
    def reference(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    def masked(q, k, v):
        mask = torch.full((q.shape[-2],) * 2, -1e4).triu(1)
        return (q @ k.mT / math.sqrt(q.shape[-1]) + mask).softmax(-1) @ v

    inputs = [adjudge.tensor("1 1 n 16", F16, requires_grad=True)] * 3
    passes(reference, reference, *inputs, sizes={"n": [5, 37]})
    fails(in_f32(masked), reference, *inputs, sizes={"n": [5, 37]})


def test_an_f64_kernel_is_held_to_f64():
    passes(lambda x: (x - x.logsumexp(-1, keepdim=True)).exp(), softmax, rows(F64))
    fails(lambda x: softmax(x) * (1 + 1e-13), softmax, rows(F64))


def test_sizes_past_the_limit_are_refused_at_once():
    with pytest.raises(ValueError, match=r"width=1000000000.*2\^27 elements"):
        adjudge.check(softmax, softmax, [rows()], sizes={"width": (1, 10**9)})


def test_an_f32_table_does_not_loosen_an_f64_kernel():
    table = torch.tensor([0.3, 0.7, 1.9])
    x = adjudge.tensor("rows width 3", F64)
    passes(lambda x: x * table, lambda x: x * table, x)
    fails(lambda x: (x.float() * table).double(), lambda x: x * table, x)


def test_scores_that_come_from_a_product_are_drawn_far_below_zero():
    def reference(x, w, target):
        return F.cross_entropy(x @ w.T, target, reduction="none")

    def kernel(x, w, target, start=-math.inf):
        logits = x @ w.T
        top = logits.detach().amax(-1, keepdim=True).clamp(min=start)
        total = (logits - top).exp().sum(-1, keepdim=True).log() + top
        return (total - logits.gather(1, target[:, None]))[:, 0]

    w = adjudge.tensor("classes width", F32, requires_grad=True)
    inputs = rows(), w, adjudge.tensor("rows", torch.int64, low=0)
    sizes = {"rows": (1, 4), "width": 16, "classes": (2, 40)}
    passes(kernel, reference, *inputs, sizes=sizes)
    failure = fails(lambda *args: kernel(*args, -5e4), reference, *inputs, sizes=sizes)
    assert "far-below-zero" in failure.id or "peaked" in failure.id


@pytest.mark.parametrize(("low", "least"), [(None, {-100}), (-100, {-100}), (0, set())])
def test_an_ignored_target_is_drawn_only_within_the_range(low, least):
    seen = set()

    def kernel(x, target):
        seen.update(target.tolist())
        return F.cross_entropy(x, target)

    target = adjudge.tensor("rows", torch.int64, low=low)
    passes(kernel, F.cross_entropy, rows(grad=False), target)
    assert {each for each in seen if each < 0} == least


def test_a_reference_that_reads_its_integers_is_drawn_shrunk_and_replayed():
    def reference(x, lengths):
        return torch.stack([x[i, :n].sum() for i, n in enumerate(lengths.tolist())])

    def kernel(x, lengths, extra=0):
        return (x * (torch.arange(x.shape[1]) < lengths[:, None] + extra)).sum(-1)

    def too_long(x, lengths):
        return kernel(x, lengths, 1)

    inputs = rows(), adjudge.tensor("rows", torch.int64, low=1, high="width")
    passes(kernel, reference, *inputs)
    failure = fails(too_long, reference, *inputs)
    assert "rows=1, width=2" in failure.message
    fails(too_long, reference, *inputs, cases=[failure.file])
    passes(kernel, reference, *inputs, cases=[failure.file])

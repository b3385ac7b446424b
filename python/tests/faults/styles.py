"""Right kernels in many styles, as f32 models in plain PyTorch. None may raise an alarm."""

import math

import torch
import torch.nn.functional as F
from adjudge import tensor

LOG2E = math.log2(math.e)
EPS = 1e-5
ROWS = {"rows": (1, 8), "width": (2, 2048)}

# name -> (kernel, reference, the inputs' axes, sizes)
STYLES = {}


def style(
    name, forward, backward, reference, axes=("rows width",), sizes=ROWS, narrow=False
):
    """`forward(*inputs)` and `backward(upstream, stored output, *inputs)` compute in f32. With
    `narrow`, the inputs keep their type, for the model to round the operands of products to."""
    widen = (lambda x: x) if narrow else widened

    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            out = forward(*map(widen, inputs)).to(inputs[0].dtype)
            ctx.save_for_backward(out, *inputs)
            return out

        @staticmethod
        def backward(ctx, upstream):
            found = backward(upstream.float(), *map(widen, ctx.saved_tensors))
            found = found if isinstance(found, tuple) else (found,)
            return tuple(g if g is None else g.to(upstream.dtype) for g in found)

    STYLES[name] = (lambda *inputs: Kernel.apply(*inputs), reference, axes, sizes)


def inputs_of(axes, dtype):
    """Axes that end in # are those of indices."""
    return [
        tensor(a[:-1], torch.int64)
        if a.endswith("#")
        else tensor(a, dtype, requires_grad=True)
        for a in axes
    ]


def widened(x):
    return x.float() if x.is_floating_point() else x


def total(x):
    return x.sum(-1, keepdim=True)


def mean(x):
    return total(x) * (1 / x.shape[-1])


def top(x):
    return x.amax(-1, keepdim=True)


def exp2(x):
    return torch.exp2(x * LOG2E)


def online(x, exp=torch.exp):
    """The maximum and the sum of exponentials, a block at a time."""
    highest, sums = torch.full_like(top(x), -math.inf), torch.zeros_like(top(x))
    for block in x.split(64, -1):
        higher = torch.maximum(highest, top(block))
        shift = higher.nan_to_num(neginf=0)
        highest, sums = higher, sums * exp(highest - shift) + total(exp(block - shift))
    return highest, sums


def lse(x):
    highest, sums = online(x)
    return highest + sums.log()


# Softmax and its kin.


def two_passes(x):
    return torch.exp(x - top(x)) / total(torch.exp(x - top(x)))


def one_pass(x):
    highest, sums = online(x, exp2)
    return exp2(x - highest) * (1 / sums)


def folded(x):
    return torch.exp2(x * LOG2E - top(x * LOG2E)) / total(
        torch.exp2(x * LOG2E - top(x * LOG2E))
    )


def from_output(dy, y, x):
    return y * (dy - total(dy * y))


def distributed(dy, y, x):
    return y * dy - y * total(dy * y)


def recomputed(dy, y, x):
    return from_output(dy, torch.exp(x - lse(x)), x)


def spelled_softmax(x):
    e = torch.exp(x.float() - x.float().max(-1, keepdim=True).values)
    return (e / e.sum(-1, keepdim=True)).to(x.dtype)


style("softmax", two_passes, from_output, lambda x: x.softmax(-1))
style("softmax_online", one_pass, distributed, lambda x: x.softmax(-1))
style("softmax_folded", folded, from_output, lambda x: x.softmax(-1))
style(
    "softmax_by_lse",
    lambda x: torch.exp(x - lse(x)),
    recomputed,
    lambda x: x.softmax(-1),
)
style("softmax_spelled", one_pass, from_output, spelled_softmax)
style(
    "log_softmax",
    lambda x: x - lse(x),
    lambda dy, y, x: dy - y.exp() * total(dy),
    lambda x: x.log_softmax(-1),
)
style(
    "logsumexp",
    lse,
    lambda dy, y, x: dy * torch.exp(x - y),
    lambda x: x.logsumexp(-1, keepdim=True),
)


def losses(x, target):
    kept = target != -100
    return torch.where(kept, (lse(x) - x.gather(1, (target * kept)[:, None]))[:, 0], 0)


def loss_slopes(dy, y, x, target):
    kept = target != -100
    slope = torch.exp(x - lse(x)) - F.one_hot(target * kept, x.shape[1])
    return torch.where(kept[:, None], slope * dy[:, None], 0), None


style(
    "cross_entropy",
    losses,
    loss_slopes,
    lambda x, target: F.cross_entropy(x, target, reduction="none"),
    ("rows width", "rows#"),
)

# Norms.


def centred(x):
    return mean(x), mean((x - mean(x)) ** 2)


def welford(x):
    """32 lanes of Welford's updates, merged by Chan's formula."""
    lanes = min(32, x.shape[-1])
    count, centre, squares = torch.zeros(3, len(x), lanes)
    for block in x.split(lanes, -1):
        live = slice(block.shape[-1])
        count[:, live] += 1
        step = block - centre[:, live]
        centre[:, live] += step / count[:, live]
        squares[:, live] += step * (block - centre[:, live])
    n, middle, spread = count[:, :1], centre[:, :1], squares[:, :1]
    for i in range(1, lanes):
        step, more = centre[:, i, None] - middle, count[:, i, None]
        middle = middle + step * (more / (n + more))
        spread = spread + squares[:, i, None] + step * step * (n * more / (n + more))
        n = n + more
    return middle, spread / n


def layer_norm(moments):
    def normal(x):
        centre, variance = moments(x)
        rstd = torch.rsqrt(variance + EPS)
        return (x - centre) * rstd, rstd

    def backward(dy, y, x, w, b):
        (z, rstd), pull = normal(x), dy * w
        return (
            (pull - (z * mean(z * pull) + mean(pull))) * rstd,
            (dy * z).sum(0),
            dy.sum(0),
        )

    return lambda x, w, b: normal(x)[0] * w + b, backward


def spelled_layer_norm(x, w, b):
    h = x.float() - x.float().mean(-1, keepdim=True)
    return (h / torch.sqrt(h.pow(2).mean(-1, keepdim=True) + EPS) * w + b).to(x.dtype)


def builtin_layer_norm(x, w, b):
    return F.layer_norm(x, w.shape, w, b, EPS)


AFFINE = ("rows width", "width", "width")
style("layer_norm", *layer_norm(centred), builtin_layer_norm, AFFINE)
style("layer_norm_welford", *layer_norm(welford), builtin_layer_norm, AFFINE)
style("layer_norm_spelled", *layer_norm(welford), spelled_layer_norm, AFFINE)


def rms_norm(x, w):
    return x / torch.sqrt(mean(x * x) + EPS) * w


def rms_slopes(dy, y, x, w):
    r = torch.rsqrt(mean(x * x) + EPS)
    return r * (dy * w) - r * r * r * mean(dy * w * x) * x, (dy * x * r).sum(0)


def spelled_rms_norm(x, w):
    h = x.float()
    return w * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + EPS)).to(x.dtype)


style(
    "rms_norm",
    rms_norm,
    rms_slopes,
    lambda x, w: F.rms_norm(x, w.shape, w, EPS),
    AFFINE[:2],
)
style("rms_norm_spelled", rms_norm, rms_slopes, spelled_rms_norm, AFFINE[:2])


def inverse_length(x):
    return torch.rsqrt(x.pow(2).sum(-1, keepdim=True) + EPS)


style(
    "l2_norm",
    lambda x: x * inverse_length(x),
    lambda dy, y, x: (dy - y * total(dy * y)) * inverse_length(x),
    lambda x: x * inverse_length(x),
)

# Activations.


def sigmoid(x):
    return 1 / (1 + exp2(-x))


def inner(x):
    return math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)


def inner_slope(x):
    return math.sqrt(2 / math.pi) * (1 + 3 * 0.044715 * x * x)


def gelu_by(tanh):
    def backward(dy, y, x):
        t = tanh(inner(x))
        return dy * (0.5 * (1 + t) + 0.5 * x * (1 - t * t) * inner_slope(x))

    return lambda x: 0.5 * x * (1 + tanh(inner(x))), backward


def gelu_by_sigmoid(dy, y, x):
    s = sigmoid(2 * inner(x))
    return dy * (s + x * s * (1 - s) * 2 * inner_slope(x))


def tanh_gelu(x):
    return F.gelu(x, approximate="tanh")


def normal_cdf(x):
    return 0.5 * (1 + torch.erf(x * math.sqrt(0.5)))


style("gelu_tanh", *gelu_by(torch.tanh), tanh_gelu)
style("gelu_tanh_by_sigmoid", *gelu_by(lambda x: 2 * sigmoid(2 * x) - 1), tanh_gelu)
style("gelu_sigmoid", lambda x: x * sigmoid(2 * inner(x)), gelu_by_sigmoid, tanh_gelu)
style(
    "gelu_erf",
    lambda x: x * normal_cdf(x),
    lambda dy, y, x: (
        dy * (normal_cdf(x) + x * exp2(-0.5 * x * x) / math.sqrt(2 * math.pi))
    ),
    lambda x: F.gelu(x),
)
style(
    "silu",
    lambda x: x / (1 + exp2(-x)),
    lambda dy, y, x: dy * sigmoid(x) * (1 + x * (1 - sigmoid(x))),
    lambda x: F.silu(x),
)
style(
    "swiglu",
    lambda a, b: a * sigmoid(a) * b,
    lambda dy, y, a, b: (
        dy * b * (sigmoid(a) + a * sigmoid(a) * (1 - sigmoid(a))),
        dy * a * sigmoid(a),
    ),
    lambda a, b: a * torch.sigmoid(a) * b,
    ("rows width",) * 2,
)
style("sigmoid", sigmoid, lambda dy, y, x: dy * y * (1 - y), lambda x: x.sigmoid())
style("tanh", torch.tanh, lambda dy, y, x: dy * (1 - y * y), lambda x: x.tanh())
style(
    "softplus",
    lambda x: x.clamp(min=0) + torch.log1p(exp2(-x.abs())),
    lambda dy, y, x: dy * sigmoid(x),
    lambda x: F.softplus(x),
)

# Sums and products.


def split_k(a, b):
    return sum(x @ y for x, y in zip(a.split(32, 1), b.split(32), strict=True))


def scan(x):
    """Hillis and Steele's."""
    for shift in (2**i for i in range((x.shape[-1] - 1).bit_length())):
        x = x + F.pad(x, (shift, -shift))
    return x


style(
    "split_k",
    split_k,
    lambda dy, y, a, b: (split_k(dy, b.T), split_k(a.T, dy)),
    lambda a, b: torch.einsum("mk,kn->mn", a, b),
    ("m k", "k n"),
    {"m": (1, 64), "n": (1, 64), "k": (1, 512)},
)
style("scan", scan, lambda dy, y, x: scan(dy.flip(-1)).flip(-1), lambda x: x.cumsum(-1))
style(
    "mean_of_shares",
    lambda x: total(x / x.shape[-1]),
    lambda dy, y, x: (dy * (1 / x.shape[-1])).expand_as(x),
    lambda x: x.mean(-1, keepdim=True),
)

# Attention.


def product(a, b):
    """Rounds `a` to the type of `b`, and sums in f32."""
    return a.to(b.dtype).float() @ b.float()


def scores(q, k):
    """Causal, and in base 2."""
    s = product(q, k.mT) * (q.shape[-1] ** -0.5 * LOG2E)
    return s.masked_fill(torch.ones_like(s, dtype=torch.bool).triu(1), -math.inf)


def weights(s):
    return torch.exp2(s - (top(s) + total(torch.exp2(s - top(s))).log2()))


def flash(q, k, v):
    highest, sums, out = torch.tensor(-math.inf), 0, 0
    for s, values in zip(scores(q, k).split(32, -1), v.split(32, -2), strict=True):
        higher = torch.maximum(highest, top(s))
        p, fade = torch.exp2(s - higher), torch.exp2(highest - higher)
        highest, sums, out = (
            higher,
            sums * fade + total(p),
            out * fade + product(p, values),
        )
    return out / sums


def flash_slopes(dy, y, q, k, v):
    p, scale = weights(scores(q, k)), q.shape[-1] ** -0.5
    ds = p * (product(dy, v.mT) - total(dy * y))
    return (
        product(ds, k) * scale,
        product(ds.mT, q) * scale,
        product(p.mT, dy.to(q.dtype)),
    )


def attention(q, k, v):
    return product(weights(scores(q, k)), v)


def attention_slopes(dy, y, q, k, v):
    p, dp = weights(scores(q, k)), product(dy, v.mT)
    ds = p * (dp - total(p * dp)) * q.shape[-1] ** -0.5
    return product(ds, k), product(ds.mT, q), product(p.mT, dy.to(q.dtype))


def builtin_attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def spelled_attention(q, k, v):
    s = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    s = s.masked_fill(torch.tril(torch.ones(s.shape[-2:])) == 0, -math.inf)
    return torch.softmax(s.float(), -1).to(q.dtype) @ v


HEADS = (
    ("heads length depth",) * 3,
    {"heads": 2, "length": (1, 160), "depth": [16, 40, 64]},
)
style("flash", flash, flash_slopes, builtin_attention, *HEADS, narrow=True)
style("flash_spelled", flash, flash_slopes, spelled_attention, *HEADS, narrow=True)
style("attention", attention, attention_slopes, builtin_attention, *HEADS, narrow=True)

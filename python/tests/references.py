"""References as people write them. Each is a function and its arguments."""

import collections
import copy
import math

import torch
import torch.nn.functional as F
from graphs import flags, floats, integers, positive
from torch import nn

torch.manual_seed(1)
f64, bf16, inf = torch.float64, torch.bfloat16, math.inf
x, y, w, b = floats(4, 6), floats(4, 6), floats(6), floats(6)
p, r, cube, image = positive(4, 6), positive(4, 6), floats(2, 3, 4), floats(2, 4, 7, 6)
i, j = integers(-9, 10, 4, 6), integers(1, 5, 4, 6)
rows, columns, mask = integers(0, 4, 5), integers(0, 6, 4, 3), flags(4, 6)
labels, distinct = torch.tensor([1, -100, 5, 0]), torch.tensor([3, 0, 2])
half, bytes_ = floats(4, 6, dtype=bf16), integers(0, 256, 4, 6, dtype=torch.uint8)
q, k, v = floats(2, 4, 5, 3), floats(2, 4, 5, 3), floats(2, 4, 5, 3)
few_k, few_v, visible = (
    floats(2, 2, 7, 3),
    floats(2, 2, 7, 2),
    flags(2, 1, 5, 5) | torch.eye(5).bool(),
)
sdpa = F.scaled_dot_product_attention

mlp = nn.Sequential(
    nn.Linear(6, 8), nn.GELU(), nn.LayerNorm(8), nn.Dropout(0), nn.Linear(8, 2)
).double()
encoder = nn.TransformerEncoderLayer(4, 2, 8, 0.0, batch_first=True).double()
gru, norm = nn.GRU(4, 3).double(), nn.BatchNorm2d(4).double()
turns = torch.polar(torch.ones(4, 3, dtype=f64), floats(4, 3))
Pair = collections.namedtuple("Pair", "first second")


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        with torch.no_grad():
            square = x.detach() * x
        return square * x

    @staticmethod
    def backward(ctx, g):
        return 3 * ctx.saved_tensors[0] ** 2 * g


def fill_columns(x):
    out = torch.empty_like(x)
    state = x.new_zeros(x.shape[0])
    for t in range(x.shape[1]):
        state = 0.5 * state + x[:, t]
        out[:, t] = state
    return out


def read_back(x):
    out = torch.zeros(x.shape, dtype=x.dtype, device=x.device)
    out[0] = x[0]
    for t in range(1, len(x)):
        out[t] = out[t - 1] * 0.5 + x[t]
        out[t, 1:3] += 1
    return out


def tiled_product(a, b):
    out = a.new_zeros(4, 4)
    for m in (0, 2):
        for n in (0, 3):
            for s in (0, 4):
                out[m : m + 2, n : n + 3] += (
                    a[m : m + 2, s : s + 4] @ b.T[s : s + 4, n : n + 3]
                )
    return out


def interleave(x):
    out = torch.empty_like(x)
    out[..., 0::2], out[..., 1::2] = -x[..., 1::2], x[..., 0::2]
    return out


def through_views(x):
    out = x * 2
    flat, turned = out.view(-1), out.t()
    flat[5:15] = 1
    turned[1].add_(3)
    out.diagonal().zero_()
    out.view(2, 2, 6)[1].masked_fill_(x[:2] > 0, -1)
    return out, flat, turned


def copy_of_transposed(x):
    turned = x.t() + 1
    dense = turned.contiguous()
    dense += 1
    return turned, dense, turned.t().view(-1)


def without_gradient(x):
    with torch.no_grad():
        scale = x.abs().amax() + Cube.apply(x).sum()
    return x / scale + (x.round() - x).detach() + x.data


def unseen_write(x):
    out = x * 2
    with torch.no_grad():
        out.clamp_(-1, 1)
    return out


def masked_writes(x, mask):
    out = x.clone()
    out[out < 0] = 0
    out[mask[:, 0]] = x[0]
    out[:, mask[0]] = 2.0
    return out


def adam(p, g, m, v):
    m.lerp_(g, 0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    p.addcdiv_(m.clone(), v.sqrt().add(1e-8), value=-0.01)


def in_place_views(x):
    out = x + 1
    out.t_().unsqueeze_(0)
    out[0, 1] = 5
    return out.squeeze_(0) * 2


def ragged(x, lengths):
    return torch.stack(
        [x[n, : lengths[n]].sum() if lengths[n] > 1 else x[n, 0] for n in range(4)]
    )


def rope(x):
    frequencies = 1.0 / 10000 ** (
        torch.arange(0, 6, 2, device=x.device).to(x.dtype) / 6
    )
    angles = torch.outer(torch.arange(4).type_as(x), frequencies).repeat(1, 2)
    first, second = x.chunk(2, -1)
    return x * angles.cos() + torch.cat((-second, first), -1) * angles.sin()


def complex_rope(x, turns):
    return torch.view_as_real(
        torch.view_as_complex(x.reshape(4, -1, 2)) * turns
    ).flatten(1)


def experts(x, choice, weights):
    out = torch.zeros_like(x)
    for number, weight in enumerate(weights):
        token, slot = torch.where(choice % 4 == number)
        out.index_add_(0, token, x[token] * weight * (slot[:, None] + 1))
    return out


def quantize(x):
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale).round().clamp(-128, 127).to(torch.int8), scale


def own_module(x, weight):
    layer = nn.Linear(6, 4, bias=False).to(x.device, x.dtype)
    layer.weight.data = weight
    return nn.RMSNorm(4).to(x.dtype)(layer(x))


def own_gradient(x, w, g):
    x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
    out = F.layer_norm(F.gelu(x), (6,), w).softmax(-1)
    return torch.autograd.grad(out, (x, w), g.detach())


def own_backward(q, k, v):
    q, k, v = (x.detach().requires_grad_() for x in (q, k, v))
    sdpa(q, k, v, is_causal=True)[:, 1:].square().sum().backward()
    return q.grad, k.grad, v.grad


UNARY = """abs neg sign floor ceil round trunc frac exp exp2 expm1 sin cos tan atan sinh cosh tanh
    asinh erf erfc sigmoid square reciprocal relu isnan isinf isfinite signbit nan_to_num sinc"""
OF_FRACTIONS = "sqrt rsqrt log log2 log10 log1p asin acos atanh logit"
BINARY = """add sub mul div atan2 maximum minimum fmax fmin eq ne lt le gt ge remainder fmod hypot
    logaddexp copysign logical_and logical_or logical_xor isclose"""
OF_INTEGERS = """add sub mul div floor_divide remainder fmod pow maximum minimum le ge bitwise_and
    bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"""
ACTIVATIONS = """gelu silu mish elu selu celu leaky_relu relu6 hardtanh hardswish softplus
    softsign logsigmoid tanhshrink softshrink hardshrink glu normalize"""
ALONG_AN_AXIS = """sum mean prod var std var_mean std_mean amax amin max min argmax argmin median
    logsumexp cumsum cumprod cummax cummin logcumsumexp softmax log_softmax sort argsort nansum
    count_nonzero any all unbind"""
OF_ALL = "sum mean prod var std max min argmax median norm any all trace"
LOSSES = "mse_loss l1_loss huber_loss smooth_l1_loss binary_cross_entropy_with_logits"


def _along(name):
    return lambda x: getattr(torch, name)(x, dim=1)


REFERENCES = {
    **{name: (getattr(torch, name), x) for name in UNARY.split()},
    **{name: (getattr(torch, name), p) for name in OF_FRACTIONS.split()},
    **{name: (getattr(torch, name), x, w) for name in BINARY.split()},
    **{f"integer {name}": (getattr(torch, name), i, j) for name in OF_INTEGERS.split()},
    **{name: (getattr(F, name), x * 3) for name in ACTIVATIONS.split()},
    **{f"{name} of an axis": (_along(name), cube) for name in ALONG_AN_AXIS.split()},
    **{f"{name} of all": (getattr(torch, name), x) for name in OF_ALL.split()},
    **{name: (getattr(F, name), x, p) for name in LOSSES.split()},
    "tanh gelu": (lambda x: F.gelu(x, approximate="tanh"), x),
    "hardsigmoid": (F.hardsigmoid, x.float() * 3),
    "prelu": (F.prelu, x, w),
    "powers": (
        lambda p, r: (p**2, p**3, p**-1, p**-0.5, p**1.7, 2**p, p**r, p**0),
        p,
        r,
    ),
    "clamps": (lambda x, y: (x.clamp(-0.5, 1), x.clamp(min=y), x.clip(max=0.2)), x, y),
    "lerp": (torch.lerp, x, y, w),
    "promotion": (
        lambda h, i, m: (
            h * 2.5,
            h + i,
            i / 2,
            i * 1.5,
            m + m,
            m * 3,
            h * i[0, 0].double(),
            h + h.float(),
        ),
        half,
        i,
        mask,
    ),
    "casts": (
        lambda x: (
            (x * 9).long(),
            x.bool(),
            x.half(),
            x.float().int(),
            x.bfloat16().double(),
        ),
        x,
    ),
    "fp8": (
        lambda x: (
            x.float().to(torch.float8_e4m3fn).float()
            + x.float().to(torch.float8_e5m2).float()
        ),
        half,
    ),
    "quantize": (quantize, x),
    "nibbles": (
        lambda u: (u >> 4, u & 15, u << 3, ~u, u - 200, u.view(torch.int8), u | 3),
        bytes_,
    ),
    "truncating division": (lambda i, j: torch.div(i, j, rounding_mode="trunc"), i, j),
    "flags": (
        lambda m, x: (~m | (x > 0), m & (x <= 0), m ^ True, m.sum(), m.float().mean()),
        mask,
        x,
    ),
    "where": (
        lambda x, m: (
            torch.where(m, x, 0),
            torch.where(m, 1.0, -inf),
            x.where(x > 0, -x),
        ),
        x,
        mask,
    ),
    "views": (
        lambda c: (
            c.permute(2, 0, 1).reshape(4, 6)[1:, ::2].T,
            c[..., None, 1],
            c.mT.flatten(1),
        ),
        cube,
    ),
    "more views": (
        lambda c: (
            c.unfold(2, 2, 1),
            c[:, :1].expand(2, 5, 4),
            c.diagonal(0, 1, 2),
            c.movedim(0, 2),
            c.unflatten(2, (2, 2)),
        ),
        cube,
    ),
    "split": (lambda x: (*x.split([1, 5], 1), *x.chunk(3), *x.tensor_split(4, 1)), x),
    "join": (
        lambda x, y: (
            torch.cat([x, y[:1], x[:0]]),
            torch.stack([x, y], -1),
            torch.hstack([x, y]),
        ),
        x,
        y,
    ),
    "pad": (
        lambda c: [
            F.pad(c, (2, -1, 0, 1), value=3),
            *(F.pad(c, (2, 1), mode) for mode in ("reflect", "replicate", "circular")),
        ],
        cube,
    ),
    "rearrange": (
        lambda x: (
            x.roll((1, -2), (0, 1)),
            x.roll(5),
            x.flip(0, 1)[1:].T,
            x.repeat(2, 1, 2),
            x.repeat_interleave(3, 0),
            x.tile(2),
        ),
        x,
    ),
    "triangles": (
        lambda x, w: (x.tril(), x.triu(1), x.tril(-2), w.diag(), torch.diag_embed(x)),
        x,
        w,
    ),
    "factories": (
        lambda x: (
            (
                torch.eye(4, 6)
                + torch.full((6,), 0.5)
                + torch.linspace(0, 1, 6)
                + torch.tensor([1, 2, 3, 4])[:, None]
                + torch.arange(1, 2.5, 0.25)
            )
            * x
        ),
        x,
    ),
    "pixel shuffle": (lambda x: F.pixel_shuffle(x, 2), image),
    "index": (
        lambda x, r, c: (
            x[r],
            x[:, c],
            x[r, r],
            x[torch.arange(4)[:, None], c],
            x[[0, -1]],
            x[r - 4],
        ),
        x,
        rows,
        columns,
    ),
    "index apart": (
        lambda x, r: (x[r % 2, :, r], x[:, r, r], x[..., r, None, 1:], x[1, :, r]),
        image,
        rows,
    ),
    "index by a scalar": (lambda x, r: x[r[0]] * r[1].item(), x, rows),
    "index by a mask": (
        lambda x, m: (x[m], x[m[:, 0]], x.masked_select(m), m.nonzero()),
        x,
        mask,
    ),
    "embedding": (
        lambda x, r: (F.embedding(r, x), F.embedding(r.int(), x, padding_idx=2)),
        x,
        torch.tensor([[2, 0], [3, 2]]),
    ),
    "gather": (
        lambda x, c: (
            x.gather(1, c),
            x.take(c),
            x.take_along_dim(c, 1),
            x.index_select(1, c[0]),
            x.gather(0, c[:2] % 4),
        ),
        x,
        columns,
    ),
    "scatter": (
        lambda x, y, c, d: (
            x.scatter(1, d.expand(4, 3), y),
            x.scatter(1, c, 2.0),
            x.scatter_add(1, c, y[:, :3]),
        ),
        x,
        y[:, :3],
        columns,
        distinct,
    ),
    **{
        f"scatter {how} {own}": (
            lambda x, y, c, how=how, own=own: x.scatter_reduce(
                1, c, y, how, include_self=own
            ),
            x,
            y[:, :3],
            columns,
        )
        for how in ("sum", "mean", "amax", "amin", "prod")
        for own in (True, False)
    },
    "index_add": (lambda x, r, n: x.index_add(0, r, n, alpha=2), x, rows, floats(5, 6)),
    "index_put": (
        lambda x, r, n: x.index_put((r, r), n, accumulate=True),
        x,
        rows,
        floats(5),
    ),
    "index_copy": (
        lambda x, d, y: (x.index_copy(0, d, y[:3]), x.index_fill(1, d, -1)),
        x,
        distinct,
        y,
    ),
    "masked_scatter": (torch.masked_scatter, x, mask, y),
    "one_hot": (
        lambda r: (
            F.one_hot(r, 7),
            F.one_hot(r),
            r.bincount(minlength=6),
            r.bincount(),
        ),
        rows,
    ),
    "repeats": (lambda w, r: w[:5].repeat_interleave(r), w, rows),
    "buckets": (
        lambda x, w: (
            torch.bucketize(x, w.sort().values),
            torch.searchsorted(x.sort().values, x, right=True),
        ),
        x,
        w,
    ),
    "several axes": (
        lambda x: (
            x.sum((0, 2)),
            x.mean((1, 3), True),
            x.var((0, 2, 3), unbiased=False),
            x.amax((0, 3)),
            x.logsumexp((1, 2)),
        ),
        image,
    ),
    "vector norms": (
        lambda x: [
            torch.linalg.vector_norm(x, order, 1) for order in (0, 1, 2, 3, inf)
        ],
        x,
    ),
    "norm of zeros": (lambda x: F.normalize(x, eps=0.5), torch.zeros(2, 3, dtype=f64)),
    "cosine": (F.cosine_similarity, x, y),
    "topk": (
        lambda x: (
            x.topk(2),
            x.topk(3, 0, largest=False),
            x.kthvalue(2),
            x.sort(descending=True, stable=True),
        ),
        x,
    ),
    "products": (
        lambda x, y, w: (
            x @ y.T,
            x @ w,
            w @ y.T,
            w @ w,
            torch.outer(w, w),
            torch.addmm(w, x.T, y, beta=2, alpha=3),
            F.linear(x, y, w[:4]),
        ),
        x,
        y,
        w,
    ),
    "batched products": (
        lambda q, k, c: (
            q @ k.mT,
            q @ c[0],
            q[:, :1] @ k[0].mT,
            torch.baddbmm(c[0, 0, 0], q[0], k[0].mT),
            torch.bmm(c, c.mT),
        ),
        q,
        k,
        cube,
    ),
    "einsum": (
        lambda q, k, x: (
            torch.einsum("bhid,bhjd->bijh", q, k),
            torch.einsum("ij,ij->i", x, x),
            torch.einsum("bhid,hj,kj->kb", q, x, x),
            torch.einsum("ii", x[:, :4]),
        ),
        q,
        k,
        x,
    ),
    "integer product": (
        lambda a, b: torch._int_mm(a, b),
        integers(-128, 128, 20, 8, dtype=torch.int8),
        integers(-128, 128, 8, 8, dtype=torch.int8),
    ),
    "scaled product": (
        lambda a, b, s: torch._scaled_mm(a, b.t(), s, s * 2, out_dtype=torch.float32),
        *floats(2, 16, 16, dtype=torch.float8_e4m3fn),
        torch.tensor(0.25),
    ),
    "grouped product": (
        lambda a, b, ends: torch._grouped_mm(a, b, ends),
        floats(6, 8).float(),
        floats(3, 8, 4).float(),
        torch.tensor([2, 2, 6], dtype=torch.int32),
    ),
    "triangular systems": (
        lambda a, b: (
            torch.linalg.solve_triangular(a, b, upper=False, unitriangular=True),
            torch.linalg.solve_triangular(a + 3, b.mT, upper=True, left=False),
        ),
        floats(2, 4, 4),
        x,
    ),
    "bilinear": (F.bilinear, x, y, floats(2, 6, 6), floats(2)),
    "cdist": (torch.cdist, x, y),
    "histc": (
        lambda r, x: (
            torch.histc(r.float(), 4, 0, 3),
            torch.histc(x.detach(), 3, -1, 1),
        ),
        rows,
        x,
    ),
    "signed zeros": (
        lambda x: (x.signbit(), torch.copysign(x + 1, x)),
        torch.tensor([0.0, -0.0, -2]),
    ),
    "least and greatest": (
        lambda i, m: i.masked_fill(
            m & (i > i.amin(1, True)), torch.iinfo(i.dtype).max
        ).amin(1),
        i,
        mask,
    ),
    "adaptive max pool": (lambda x: F.adaptive_max_pool2d(x, (3, 4), True), image),
    "pool beyond its padding": (
        lambda x: F.avg_pool2d(x, (5, 4), (3, 2), 2, True),
        floats(1, 5, 6),
    ),
    "tensors among numbers": (
        lambda x, r: (
            x.tensor_split(torch.tensor([1, r.max()]))[1] * torch.arange(r[0] + 1).sum()
        ),
        x,
        rows,
    ),
    "deepcopy": (lambda x: copy.deepcopy(x.detach()).add_(x), x),
    "conv1d": (
        lambda x, w, b: F.conv1d(x, w, b, padding=2, groups=3)[..., :4],
        cube,
        floats(3, 1, 3),
        floats(3),
    ),
    "conv2d": (
        lambda x, w: (
            F.conv2d(x, w, None, (2, 1), (1, 2), (1, 2), 2),
            F.conv2d(x[0], w, padding="same", groups=2),
        ),
        image,
        floats(6, 2, 3, 3),
    ),
    "conv3d": (
        lambda x, w: F.conv3d(x[:, None], w, stride=2, padding=1),
        image,
        floats(2, 1, 2, 3, 2),
    ),
    "transposed conv": (
        lambda x, w, b: F.conv_transpose2d(x, w, b, (2, 3), (3, 0), (1, 2), 2, (1, 2)),
        image,
        floats(4, 3, 3, 2),
        b,
    ),
    "unfold": (lambda x: F.unfold(x, 2, padding=1), image),
    "max pools": (
        lambda x: (
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
            F.max_pool1d(x[0], 2, dilation=2),
            F.max_pool3d(x, 2),
        ),
        image,
    ),
    "mean pools": (
        lambda x: (
            F.avg_pool2d(x, 3, 2, 1, True),
            F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            F.avg_pool1d(x[0], 2),
            F.adaptive_avg_pool2d(x, (3, 2)),
            F.adaptive_avg_pool2d(x, 1),
        ),
        image,
    ),
    "interpolate": (
        lambda x: (
            F.interpolate(x, scale_factor=2),
            F.interpolate(x, (5, 9), mode="bilinear"),
        ),
        image,
    ),
    "layer_norm": (
        lambda x, w, b: (F.layer_norm(x, (6,), w, b), F.layer_norm(x, x.shape)),
        x,
        w,
        b,
    ),
    "rms_norm": (
        lambda x, w: (F.rms_norm(x, (6,), w, 1e-3), F.rms_norm(x, x.shape)),
        x,
        w,
    ),
    "narrow norms": (
        lambda x: (
            F.rms_norm(x, (6,), x[0]),
            F.layer_norm(x, (6,), x[0]),
            F.hardswish(x),
            F.mse_loss(x, x * 2),
        ),
        half,
    ),
    "group_norm": (lambda x, w: F.group_norm(x, 2, w[:4], w[2:]), image, w),
    "instance_norm": (lambda x, w: F.instance_norm(x, weight=w[:4]), image, w),
    "batch_norm": (
        lambda x, m, v: F.batch_norm(x, m.detach(), v.detach(), training=False),
        x,
        w,
        p[0],
    ),
    "cross_entropy": (
        lambda x, t: [
            F.cross_entropy(x, t, reduction=how) for how in ("mean", "sum", "none")
        ],
        x,
        labels,
    ),
    "weighted cross_entropy": (
        lambda x, t, w: [
            F.cross_entropy(x, t, w.detach(), label_smoothing=s) for s in (0, 0.1)
        ],
        x,
        labels,
        p[0],
    ),
    "smooth cross_entropy": (
        lambda x, t: F.cross_entropy(x, t, label_smoothing=0.2),
        x,
        labels,
    ),
    "soft cross_entropy": (F.cross_entropy, x, p),
    "cross_entropy of images": (
        lambda x, t: F.cross_entropy(x, t, ignore_index=1),
        image,
        integers(0, 4, 2, 7, 6),
    ),
    "nll_loss": (lambda x, t: (F.nll_loss(x, t), F.nll_loss(x[0], t[0])), x, labels),
    "weighted logits": (
        lambda x, p, w: F.binary_cross_entropy_with_logits(
            x, p, w.detach(), reduction="none", pos_weight=w.detach()
        ),
        x,
        p,
        r[0],
    ),
    "binary_cross_entropy": (F.binary_cross_entropy, p, r),
    "kl_div": (
        lambda x, p: [
            F.kl_div(x, p, reduction="batchmean", log_target=log)
            for log in (False, True)
        ],
        x,
        p,
    ),
    "sdpa": (
        lambda q, k, v: (sdpa(q, k, v), sdpa(q, k, v, is_causal=True, scale=0.3)),
        q,
        k,
        v,
    ),
    "sdpa with masks": (
        lambda q, k, v, m, s: (
            sdpa(q, k, v, m),
            sdpa(q, k, v, s),
            sdpa(q, k, v, m & False),
        ),
        q,
        k,
        v,
        visible,
        floats(4, 5, 5),
    ),
    "sdpa with groups": (
        lambda q, k, v: sdpa(q, k, v, is_causal=True, enable_gqa=True),
        q,
        few_k,
        few_v,
    ),
    "rope": (rope, x),
    "complex rope": (lambda x: complex_rope(x, turns), x),
    "polar rope": (
        lambda x, a: complex_rope(x, torch.polar(torch.ones_like(a), a)[:4].conj()),
        x,
        floats(5, 3),
    ),
    "mlp": (mlp, x),
    "encoder": (encoder, cube),
    "gru": (gru, cube),
    "batch norm in training": (norm, image),
    "function": (Cube.apply, x),
    "no_grad": (without_gradient, x),
    "unseen write": (unseen_write, x),
    "fill columns": (fill_columns, x),
    "read back": (read_back, x),
    "tiled product": (tiled_product, x, y),
    "interleave": (interleave, x),
    "through views": (through_views, x),
    "copy of transposed": (copy_of_transposed, x),
    "in-place views": (in_place_views, x),
    "masked writes": (masked_writes, x, mask),
    "adam": (adam, x, y, floats(4, 6), p),
    "foreach": (
        lambda x, y: torch._foreach_add_([x, y], torch._foreach_mul([y + 1, x + 1], 2)),
        x,
        y,
    ),
    "returns its input": (lambda x, y: x.add_(y), x, y),
    "cache": (
        lambda cache, d, new: cache.index_copy_(0, d, new[:3]).sum(),
        x,
        distinct,
        y,
    ),
    "out": (
        lambda x, out: torch.add(x.detach(), 1, out=out.detach()) is None or None,
        x.float(),
        y.float(),
    ),
    "dict": (lambda x: {"sum": x.sum(), "nothing": None, "parts": Pair(x[0], x[1])}, x),
    "ragged": (ragged, x, torch.tensor([3, 0, 6, 2])),
    "tolist": (
        lambda x, r: torch.cat(
            [part.sum(0) for part in x.split((r[:2] * 0 + 2).tolist())]
        ),
        x,
        rows,
    ),
    "known values": (
        lambda x: x[: int(torch.arange(3).sum())][torch.arange(3) != 1],
        x,
    ),
    "experts": (experts, x, columns, y),
    "own gradient": (own_gradient, x, w, y),
    "vjp": (
        lambda x, y: torch.autograd.functional.vjp(torch.sin, x.detach(), y.detach()),
        x,
        y,
    ),
    "own module": (own_module, x, y),
    "functional_call": (
        lambda x, w: torch.func.functional_call(mlp, {"0.weight": w}, x),
        x,
        floats(8, 6),
    ),
    "resized out": (lambda x: torch.exp(x, out=torch.empty(0)), x.float()),
    "packed words": (
        lambda u, i: (
            u[:, :4].contiguous().view(torch.int32),
            (i * 70001).int().view(torch.int8),
        ),
        bytes_,
        i,
    ),
    "fp8 in bytes": (lambda u: u.view(torch.float8_e4m3fn).float(), bytes_ & 0xF7),
    "embedding_bag": (
        lambda x, r: [
            F.embedding_bag(r, x, torch.tensor([0, 2, 2]), mode=mode)
            for mode in ("sum", "mean")
        ],
        x,
        rows,
    ),
    "scaled_mm": (
        lambda a, s: F.scaled_mm(
            a, a.T, s, F.ScalingType.TensorWise, s, F.ScalingType.TensorWise
        ),
        floats(16, 16, dtype=torch.float8_e4m3fn),
        torch.tensor(0.5),
    ),
    "own backward": (own_backward, q, k, v),
    "empty": (lambda x: (x[:0].sum(0), x[:, :0] @ x[:, :0].T, x[:0].softmax(-1)), x),
}

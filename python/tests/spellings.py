"""Primitives as people spell them out. Each is a function and its arguments."""

import math

import torch
import torch.nn.functional as F
from references import (
    b,
    cube,
    few_k,
    few_v,
    flags,
    floats,
    half,
    image,
    inf,
    k,
    q,
    v,
    visible,
    w,
    x,
)


def softmax(x, dim=-1):
    e = torch.exp(x - x.max(dim, keepdim=True).values)
    return e / e.sum(dim, keepdim=True)


def tutorial_softmax(x):
    numerator = torch.exp(x - x.max(dim=1)[0][:, None])
    return numerator / numerator.sum(dim=1)[:, None]


def softmax_in_place(x):
    e = x.float() - x.amax(-1, keepdim=True).float()
    e.exp_()
    e /= e.sum(-1).unsqueeze(-1)
    return e.to(x.dtype)


def logsumexp(x, dim=-1):
    m = x.detach().amax(dim, keepdim=True)
    return m.squeeze(dim) + (x - m).exp().sum(dim).log()


def log_softmax(x):
    shifted = x - x.amax(0).detach()
    return shifted - shifted.exp().sum(0, keepdim=True).log()


def layer_norm(x, w, b):
    mean = x.mean(-1, keepdim=True)
    variance = (x - mean).pow(2).mean(-1, keepdim=True)
    return w * (x - mean) / torch.sqrt(variance + 1e-5) + b


def layer_norm_by_sums(x):
    centred = x - (x.sum(1) / x.shape[1])[:, None]
    rstd = 1 / ((centred * centred).sum(1) * (1 / x.shape[1]) + 1e-5).sqrt()
    return centred * rstd[:, None]


def batch_norm(x):
    mean = x.mean((0, 2, 3))[None, :, None, None]
    variance = (x - mean).square().mean((0, 2, 3))
    return (x - mean) * (1e-5 + variance.view(1, -1, 1, 1)) ** -0.5


def group_norm(x):
    groups = x.view(2, 2, -1)
    variance, mean = torch.var_mean(groups, -1, keepdim=True, correction=0)
    return ((groups - mean) * torch.rsqrt(variance + 1e-5)).view_as(x)


def causal(scores, fill=-inf):
    seen = scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril()
    return scores.masked_fill(~seen, fill)


def tutorial_attention(q, k, v):
    seen = torch.tril(torch.ones(5, 5))
    p = torch.matmul(q, k.transpose(2, 3)) * 0.5
    p[:, :, seen == 0] = float("-inf")
    return torch.matmul(torch.softmax(p.float(), dim=-1).to(q.dtype), v)


def grouped(q, k, v):
    k, v = (x[:, :, None].expand(2, 2, 2, 7, -1).reshape(2, 4, 7, -1) for x in (k, v))
    return (q @ k.mT / math.sqrt(3)).softmax(-1) @ v


def by_einsum(q, k, v, seen):
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    scores = torch.einsum("bthd,bshd->bhts", q / math.sqrt(3), k)
    scores.masked_fill_(~seen, -inf)
    return torch.einsum("bhts,bshd->bthd", scores.softmax(-1), v)


def keys_in_the_middle(q, k, v):
    scores = torch.einsum("bhid,bhjd->bijh", q, k)
    return torch.einsum("bhjd,bijh->bhid", v, scores.softmax(2))


def grouped_by_einsum(q, k, v):
    scores = torch.einsum("bhgqd,bhkd->bhgqk", q.view(2, 2, 2, 5, 3), k)
    return torch.einsum("bhgqk,bhkd->bhgqd", scores.softmax(-1), v)


def late_division(q, k, v):
    scores = q @ k.mT
    e = (scores - scores.amax(-1, keepdim=True)).exp()
    return e @ v / e.sum(-1, keepdim=True)


def padded_queries(q, k, v, padding):
    p = (q @ k.mT).masked_fill(padding, -inf).softmax(-1)
    return p.masked_fill(padding, 0) @ v


def with_sinks(q, k, v, sinks):
    scores = torch.cat([q @ k.mT, sinks.view(1, 4, 1, 1).expand(2, 4, 5, 1)], -1)
    return scores.softmax(-1)[..., :-1] @ v


def from_logsumexp(q, k, v):
    scores = causal(q @ k.mT * 0.3)
    lse = scores.logsumexp(-1)
    return torch.exp(scores - lse[..., None]) @ v, lse


def _alone(op, *spellings):
    return [(op, *spelling) for spelling in spellings]


# No step of the spelling is to be left.
PRIMITIVES = [
    *_alone(
        "softmax",
        (softmax, x),
        (softmax, x[:1]),
        (softmax, x[:, :1]),
        (lambda c: softmax(c, 1), cube),
        (lambda c: softmax(c.transpose(0, 2) * 2, 0), cube),
        (tutorial_softmax, x),
        (softmax_in_place, half),
        (lambda x: x.exp() / x.exp().sum(0), x),
        (lambda x: x.exp() / x.exp().sum(), x),
        (lambda x: x.exp() * (1 / x.exp().sum((1, 3), keepdim=True)), image),
        (lambda x: (x - x.logsumexp(-1, True)).exp(), x),
        (lambda x: (x - x.amax(-1, True)).softmax(-1), x),
    ),
    *_alone(
        "log_softmax",
        (log_softmax, x),
        (lambda x: x.softmax(0).log(), x),
        (lambda x: softmax(x).log(), x),
        (lambda x: x - logsumexp(x)[:, None], x),
    ),
    *_alone(
        "logsumexp",
        (logsumexp, x),
        (lambda c: logsumexp(c, 1), cube),
        (lambda x: x.exp().sum(0).log(), x),
    ),
    *_alone(
        "sigmoid",
        (lambda x: 1 / (1 + torch.exp(-x)), x),
        (lambda x: x / (torch.exp(-1.702 * x) + 1), x),
        (lambda x: x.exp() / (1 + x.exp()), x),
        (lambda x: (1 + (-x.float()).exp()) ** -1, half),
    ),
    *_alone(
        "softplus",
        (lambda x: torch.log(1 + x.exp()), x),
        (lambda x: x.exp().log1p(), x),
    ),
    *_alone(
        "variance",
        (lambda x: ((x - x.mean(0)) ** 2).mean(0), x),
        (lambda x: (x - x.mean(1, True)).square().sum(1) / 5, x),
        (lambda x: (x - x.mean()).square().mean(), x),
        (lambda x: (x * x).mean(-1) - x.mean(-1) ** 2, x),
        (lambda x: ((x**2).mean(0) - x.mean(0) ** 2).clamp(min=0), x),
    ),
    *_alone(
        "normalize",
        (layer_norm, x, w, b),
        (layer_norm, x[:1], w, b),
        (lambda x: layer_norm(x.float() + 1, 1, 0).to(x.dtype), half),
        (layer_norm_by_sums, x),
        (batch_norm, image),
        (group_norm, image),
        (lambda x: (x - x.mean(0)) / (x.var(0) + 1e-3).sqrt(), x),
        (lambda x: (x - x.mean(1, True)) / x.std(1, keepdim=True), x),
        (lambda x: F.batch_norm(x, None, None, training=True), image),
        (F.instance_norm, image),
    ),
]

# With whether it is causal, and whether it has a bias.
ATTENTIONS = [
    (
        False,
        False,
        lambda q, k, v: softmax(q @ k.mT / torch.tensor(4.0).sqrt()) @ v,
        q,
        k,
        v,
    ),
    (False, False, lambda q, k, v: (q @ k.T).softmax(1) @ v, q[0, 0], k[0, 0], v[0, 0]),
    (False, False, lambda q, k, v: (k @ q.mT).softmax(-2).mT @ v, q, k, v),
    (
        False,
        False,
        lambda q, k, v: (q @ k.mT).softmax(-1) @ v,
        q[:1, :, :1],
        k[:1],
        v[:1],
    ),
    (True, False, lambda q, k, v: causal(q @ k.mT * 0.5).softmax(-1) @ v, q, k, v),
    (
        True,
        False,
        lambda q, k, v: (q @ k.mT + causal(torch.zeros(5, 5))).softmax(-1) @ v,
        q,
        k,
        v,
    ),
    (True, False, tutorial_attention, *(x.bfloat16() for x in (q, k, v))),
    (True, False, from_logsumexp, q, k, v),
    (
        True,
        True,
        lambda q, k, v, s: (causal(q @ k.mT + s) / 2).softmax(-1) @ v,
        q,
        k,
        v,
        floats(4, 5, 5),
    ),
    (
        False,
        True,
        lambda q, k, v, m: torch.where(m, q @ k.mT, -inf).softmax(-1) @ v,
        q,
        k,
        v,
        visible,
    ),
    (False, True, by_einsum, q, k, v, visible),
    (False, False, keys_in_the_middle, q, k, v),
    (False, False, grouped, q, few_k, few_v),
    (False, False, grouped_by_einsum, q, few_k, few_v),
    (False, True, padded_queries, q, k, v, flags(2, 1, 5, 1)),
    (
        False,
        True,
        lambda q, k, v, m: (q @ k.mT).masked_fill(m, -inf).softmax(-1).nan_to_num() @ v,
        q,
        k,
        v,
        flags(5, 1),
    ),
    (False, False, late_division, q, k, v),
]

# Attention whose scores are more than a biased q k^T.
OTHER_SCORES = [
    (with_sinks, q, k, v, floats(4)),
    (lambda q, k, v: (torch.tanh(q @ k.mT / 30) * 30).softmax(-1) @ v, q, k, v),
    (lambda q, k, v: causal(q @ k.mT, -2.0).softmax(-1) @ v, q, k, v),
    (lambda s, v: s.softmax(-1) @ v, floats(2, 4, 3, 5), v),
]

# These only look like the primitive.
square = floats(5, 5)
LOOKALIKES = [
    ("softmax", lambda x: x.exp() / x.exp().sum(1), square),
    ("softmax", lambda x: x.exp() / x.exp().sum(1, True).detach(), x),
    ("softmax", lambda x: x.exp() / (x.exp().sum(1, True) + 1e-3), x),
    ("softmax", lambda x: (x - x.amax(1, True)).exp() / x.exp().sum(1, True), x),
    ("softmax", lambda x: x.exp() / x.exp().bfloat16().sum(1, True), x.float()),
    ("log_softmax", lambda x: x - x.logsumexp(1), square),
    ("log_softmax", lambda x: x.exp() - x.logsumexp(1, True), x),
    ("sigmoid", lambda x: 1 / (2 + torch.exp(-x)), x),
    ("variance", lambda x: (x - x.mean(1)).square().mean(1), square),
    ("variance", lambda x: (x - x.mean(0)).square().mean(1), square),
    ("variance", lambda x: (x - x.sum(1, True) / 5).square().mean(1), x),
    ("variance", lambda x: (x * x).mean(0) - x.mean(1) ** 2, square),
    ("normalize", lambda x: (x - x.mean(1, True)) / (x.std(1, keepdim=True) + 1e-3), x),
    ("normalize", lambda x: (x - x.mean(0)) / x.std(1, keepdim=True), square),
    ("normalize", lambda x: (x - x.mean(1, True).detach()) / x.std(1, keepdim=True), x),
    ("attention", lambda x: x.softmax(0) @ x, square),
    ("attention", lambda x: x.softmax(1).T @ x, square),
    ("attention", lambda x: x.softmax(1).detach() @ x, square),
    ("attention", lambda x: x.softmax(1).bfloat16().float() @ x, square.float()),
    # The shift stays, since it is not the one that is added back, or has another gradient.
    ("nothing", lambda x: x.amax(0) + (x - x.amax(1, True)).logsumexp(1), square),
    ("nothing", lambda x: x.amax(1) + (x - x.amax(1, True).detach()).logsumexp(1), x),
]

"""What adjudge finds in Liger's kernels is real.

These tests use no trace, bound or drawn data: only the kernels' outputs, and PyTorch in f64.
The emulator stands in for a GPU.
"""

import math

import pytest
import torch
import torch.nn.functional as F
from adjudge import launching

liger = pytest.importorskip("liger_kernel.transformers.functional")

BF16 = torch.bfloat16
EPS = 1e-6


@pytest.fixture(autouse=True)
def emulator():
    torch.manual_seed(1)
    with launching.session():
        yield


def gaussian(*shape, dtype=BF16):
    return torch.randn(shape).to(dtype)


def rounded(x):
    return x.to(BF16).double()


def assert_rounds_more(actual, exact, *models):
    """`actual` is often not the nearest bf16 to `exact`, but has the bits of a model."""
    assert (actual.double() != rounded(exact)).double().mean() > 0.15
    # f32 and f64 may round a near tie differently.
    explained = torch.stack(
        [actual.double() == rounded(model) for model in models]
    ).any(0)
    assert explained.double().mean() > 0.998


def test_rms_norm_rounds_before_the_weight():
    x, w = gaussian(8, 512), gaussian(512)
    normal = F.rms_norm(x.double(), w.shape, eps=EPS)
    assert_rounds_more(liger.liger_rms_norm(x, w, EPS), normal * w, rounded(normal) * w)


def test_rms_norm_overwrites_the_upstream_gradient():
    x, w, dy = (
        torch.randn(8, 512, requires_grad=True),
        torch.randn(512),
        torch.randn(8, 512),
    )
    before = dy.clone()
    (dx,) = torch.autograd.grad(liger.liger_rms_norm(x, w, EPS), x, dy)
    assert torch.equal(dy, dx) and not torch.equal(dy, before)


GATES = pytest.mark.parametrize(
    ("kernel", "gate"),
    [
        (liger.liger_swiglu, F.silu),
        (liger.liger_geglu, lambda a: F.gelu(a, approximate="tanh")),
    ],
    ids=["swiglu", "geglu"],
)


@GATES
def test_gate_is_rounded_before_the_product(kernel, gate):
    a, b = gaussian(8, 512), gaussian(8, 512)
    assert_rounds_more(
        kernel(a, b), gate(a.double()) * b, rounded(gate(a.double())) * b
    )


@GATES
def test_gate_overwrites_its_inputs_with_their_gradients(kernel, gate):
    a, b = (torch.randn(8, 512, requires_grad=True) for _ in range(2))
    before = a.detach().clone()
    da, db = torch.autograd.grad(kernel(a, b), (a, b), torch.randn(8, 512))
    assert torch.equal(a, da) and torch.equal(b, db) and not torch.equal(a, before)


def angles(dtype):
    turn = torch.rand(1, 40, 8).repeat(1, 1, 2) * 2 * math.pi
    return turn.cos().to(dtype), turn.sin().to(dtype)


def test_rope_rounds_a_product():
    q, k, (cos, sin) = gaussian(2, 6, 40, 16), gaussian(2, 2, 40, 16), angles(BF16)
    a, b = q.double().chunk(2, -1)
    straight, crossed = q.double() * cos, torch.cat([-b, a], -1) * sin
    actual, _ = liger.liger_rope(q, k, cos, sin)
    # The compiler fuses the addition with one of the products.
    models = rounded(straight) + crossed, straight + rounded(crossed)
    assert_rounds_more(actual, straight + crossed, *models)


def test_rope_overwrites_tensors_whose_tokens_are_outermost():
    q, k, dq, dk = (
        torch.randn(2, 40, heads, 16).transpose(1, 2) for heads in (6, 2, 6, 2)
    )
    before = q.clone(), dq.clone()
    turned = liger.liger_rope(
        q.requires_grad_(), k.requires_grad_(), *angles(torch.float32)
    )
    assert torch.equal(q, turned[0]) and torch.equal(k, turned[1])
    back = torch.autograd.grad(turned, (q, k), (dq, dk))
    assert torch.equal(dq, back[0]) and torch.equal(dk, back[1])
    assert not torch.equal(q, before[0]) and not torch.equal(dq, before[1])


def slope(x, target):
    x = x.detach().double().requires_grad_()
    return torch.autograd.grad(F.cross_entropy(x, target), x)[0]


def test_cross_entropy_overwrites_the_logits_in_its_forward_pass():
    x, target = torch.randn(8, 512, requires_grad=True), torch.randint(512, (8,))
    gradient = slope(x, target)
    liger.liger_cross_entropy(x, target)
    assert (x - gradient).abs().max() < 1e-7


def test_cross_entropy_gives_transposed_logits_as_their_own_gradient():
    x, target = torch.randn(512, 8).T.requires_grad_(), torch.randint(512, (8,))
    (dx,) = torch.autograd.grad(liger.liger_cross_entropy(x, target), x)
    assert torch.equal(dx, x) and (dx - slope(x, target)).abs().max() > 1

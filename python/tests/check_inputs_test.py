"""The inputs and other arguments of adjudge.check."""

import re
import subprocess
import sys

import adjudge
import pytest
import torch
from checking_rig import DX, SMALL, X, alone, double, fails, passes  # noqa: F401

F32 = torch.float32


def test_importing_the_package_does_not_import_torch():
    code = "import adjudge, sys; adjudge.check, adjudge.cuda.load; sys.exit('torch' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=adjudge.__path__[0] + "/.."
    )


def test_axes_and_ranges_follow_their_expressions():
    seen = set()

    def kernel(x, at, scale, text):
        seen.add(tuple(x.shape))
        assert scale.shape == () and 1 <= scale <= 2 and text == "as it is"
        assert 0 <= at.min() and at.max() < x.shape[0]
        return x[at] * scale

    passes(
        kernel,
        lambda x, at, scale, text: x[at] * scale,
        adjudge.tensor("in, 2 * (d + 1) 3", F32),
        adjudge.tensor("k", torch.int64, low=0, high="in-1"),
        adjudge.tensor("", F32, low=1, high=2),
        "as it is",
        sizes={"in": (2, 3), "d": [1, 4], "k": 5},
    )
    assert seen == {(2, 4, 3), (2, 10, 3), (3, 4, 3), (3, 10, 3)}


def test_an_axis_without_a_size_gets_a_range():
    seen = set()
    passes(
        lambda x: seen.add(len(x)) or 2 * x,
        double,
        adjudge.tensor("n", F32),
        sizes=None,
    )
    assert min(seen) == 1 and 1024 < max(seen) <= 4100


def test_a_real_tensor_is_judged_as_it_is_and_is_a_model():
    real = torch.arange(24.0).view(4, 6)[1:, ::2].t().requires_grad_()
    seen = []
    passes(lambda x: seen.append(x.detach().clone()) or 2 * x, double, real, sizes=None)
    assert {x.shape for x in seen} == {real.shape}
    assert len({tuple(x.flatten().tolist()) for x in seen}) > 4
    assert real.grad is None

    def wrong_for_it(x):
        return 2 * x + (x.stride() == real.stride() and torch.equal(x, real))

    fails(wrong_for_it, double, real, sizes=None)


def test_tensors_inside_lists_and_dicts_are_inputs():
    def reference(parts, options):
        return torch.cat(parts) * options["gain"] * options["sign"]

    result = passes(
        reference, reference, [DX, DX], {"gain": adjudge.tensor("", F32), "sign": -1}
    )
    assert result.sharpness.keys() == {"out", "d parts_0", "d parts_1"}


def test_a_module_is_its_own_reference():
    module = torch.nn.Linear(3, 2)
    x = adjudge.tensor("rows 3", F32, requires_grad=True)
    assert "d input" in passes(module, module, x, sizes={"rows": (1, 4)}).sharpness
    assert module.weight.grad is None


@pytest.mark.parametrize(
    ("dtype", "reference", "wrong"),
    [
        (torch.float64, lambda x: x / 3, lambda x: (x / 3).float().double()),
        (torch.int32, lambda x: x // 3, lambda x: x.div(3, rounding_mode="trunc")),
        (torch.bool, lambda x: ~x, lambda x: x),
        (
            torch.float8_e4m3fn,
            lambda x: x.float() * 3,
            lambda x: x.half().float() * 3.01,
        ),
        (
            F32,
            lambda x: x.clamp(-9, 9).to(torch.float8_e5m2),
            lambda x: x.clamp(-7, 7).to(torch.float8_e5m2),
        ),
    ],
)
def test_every_kind_of_type_is_judged(dtype, reference, wrong):
    x = adjudge.tensor("rows width", dtype)
    passes(reference, reference, x)
    fails(wrong, reference, x)


def test_topk_may_break_ties_either_way_and_give_int32():
    def last_first(x):
        at = x.flip(-1).argsort(dim=-1, descending=True, stable=True)[:, :2]
        at = x.shape[-1] - 1 - at
        return x.gather(-1, at), at.int()

    def reference(x):
        return x.topk(2)

    sizes = {"rows": (1, 4), "width": (2, 9)}
    passes(last_first, reference, DX, sizes=sizes)
    fails(lambda x: (x.topk(2)[0], last_first(x)[1]), reference, DX, sizes=sizes)


def test_a_reference_may_read_its_integers():
    def reference(x, count):
        return x[:, : int(count)].sum(-1)

    count = adjudge.tensor("", torch.int64, low=1, high="width")
    passes(reference, reference, DX, count)
    failure = fails(lambda x, count: x.sum(-1), reference, X, count)
    passes(reference, reference, X, count, cases=[failure.file])


@pytest.mark.parametrize(
    ("axes", "dtype", "keywords", "words"),
    [
        (3, F32, {}, "axes must be a string"),
        ("n 2d", F32, {}, "'2d' is no number"),
        ("f(n)", F32, {}, "is no number"),
        ("-1", F32, {}, "would have -1 elements"),
        ("n", torch.complex64, {}, "adjudge has no torch.complex64"),
        ("n", "f32", {}, "adjudge has no f32"),
        ("n", torch.int32, {"requires_grad": True}, "cannot require a gradient"),
        ("n", F32, {"low": 2, "high": 1}, "lies from low=2 to high=1"),
        ("n", torch.uint8, {"low": 256}, "no torch.uint8 lies"),
        ("n", torch.int8, {"low": 0.2, "high": 0.8}, "no torch.int8 lies"),
        ("n", F32, {"low": float("nan")}, "low is NaN"),
        ("n", F32, {"high": [1]}, "high must be a number"),
    ],
)
def test_a_bad_tensor_is_refused(axes, dtype, keywords, words):
    with pytest.raises((TypeError, ValueError), match=re.escape(words)):
        adjudge.tensor(axes, dtype, **keywords)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"kernel": 3}, "the kernel must be callable"),
        ({"inputs": X}, "inputs must be a list"),
        ({"inputs": [1.0]}, "no item of inputs is a tensor"),
        ({"inputs": [torch.eye(2).to_sparse()]}, "must be a dense tensor"),
        (
            {"inputs": [adjudge.tensor("rows width-20", F32)]},
            "the axis 'width-20' would have -",
        ),
        ({"sizes": {"cols": 3}}, "'cols', which is no axis"),
        ({"sizes": {"rows": (5, 2)}}, "which is empty"),
        ({"sizes": {"rows": []}}, "which is empty"),
        ({"sizes": {"rows": (1, 2, 3)}}, "a tuple is (low, high)"),
        ({"sizes": {"rows": 2.5}}, "must be a whole number"),
        ({"sizes": {"rows": -1}}, "must be from 0"),
        ({"sizes": [3]}, "sizes must be a dict"),
        ({"precision": "bf16"}, "unknown word 'bf16'"),
        ({"precision": {"acumulator": "f32"}}, "acumulator"),
        ({"precision": {"accumulator": torch.int32}}, "i32 is no float type"),
        ({"precision": {"library_ulp": -1}}, "precision[0].library_ulp"),
        ({"precision": 1e-3}, "precision must be a word"),
        ({"arch": "sm_35"}, "arch is 'sm_35'"),
        ({"tier": "fast"}, "fast"),
        ({"seed": "1"}, "seed must be a whole number"),
        ({"seed": -1}, "seed"),
        ({"device": "cuda"}, "device is 'cuda'"),
        ({"out": ""}, "out is an empty path"),
        ({"contiguous": ["y"]}, "contiguous names 'y'; expected one of: 'x', 'd out'"),
        ({"overwrites": ["dy"]}, "overwrites names 'dy'"),
        ({"overwrites": [0]}, "overwrites must be True, or a list of names"),
        ({"backward": double}, "no input has requires_grad"),
        ({"cases": []}, "cases is empty"),
        ({"cases": [__file__]}, "is not a case of a tensor function"),
        ({"waivers": "missing.json"}, "missing.json"),
    ],
)
def test_a_bad_argument_is_refused(keywords, words):
    arguments = {"kernel": double, "reference": double, "inputs": [X], "sizes": SMALL}
    with pytest.raises((TypeError, ValueError), match=re.escape(words)):
        adjudge.assert_conforms(**arguments | keywords)


def test_a_broken_reference_is_an_error_and_no_failure():
    def asserting(x):
        assert x.shape[1] < 5, "too wide"
        return 2 * x

    with pytest.raises(
        adjudge.BadReference, match=r"(?s)width=\d.*too wide.*in asserting"
    ):
        adjudge.assert_conforms(double, asserting, [X], sizes=SMALL)
    with pytest.raises(adjudge.BadReference, match="lgamma"):
        adjudge.assert_conforms(torch.lgamma, torch.lgamma, [X], sizes=SMALL)

"""What adjudge.check says of a failure, and the files that it leaves."""

import json
import multiprocessing
import os
import re
from pathlib import Path

import adjudge
import pytest
import torch
import torch.nn.functional as F
from adjudge import settings
from checking_rig import (  # noqa: F401
    DX,
    SMALL,
    X,
    alone,
    custom,
    double,
    fails,
    judge,
    passes,
)

F64 = adjudge.tensor("rows width", torch.float64, low=0.1, high=9)
BF16 = adjudge.tensor("rows width", torch.bfloat16, requires_grad=True)


def drops_the_tail(x):
    return x[:, :6].sum(-1)


def row_sums(x):
    return x.sum(-1)


def test_a_failure_is_shown_at_once_then_shrunk_saved_and_replayed(capsys):
    failure = fails(
        drops_the_tail, row_sums, X, sizes={"rows": (1, 50), "width": (1, 50)}
    )
    assert "shrinking it" in capsys.readouterr().err
    assert failure.id.startswith("tensor.function/drops_the_tail/")
    assert (
        re.search("sizes: rows=1, width=[78]\n", failure.message)
        and "wrong logic" in failure.message
    )
    assert f'cases=["{failure.file}"]' in failure.message
    assert failure.file.parent == Path(".adjudge/cases").absolute()
    assert "/case/" in fails(drops_the_tail, row_sums, X, cases=[failure.file]).id
    passes(row_sums, row_sums, X, cases=failure.file)
    passes(drops_the_tail, drops_the_tail, X, cases=[failure.file])
    with pytest.raises(ValueError, match="it has the sizes"):
        judge(
            double,
            double,
            adjudge.tensor("n", torch.float32),
            sizes=None,
            cases=[failure.file],
        )


def test_assert_conforms_raises_with_the_summary():
    with pytest.raises(AssertionError) as raised:
        adjudge.assert_conforms(drops_the_tail, row_sums, [X], sizes=SMALL)
    assert str(raised.value) == judge(drops_the_tail, row_sums, X).summary


def test_a_pass_leaves_no_file():
    passes(double, double, X)
    assert not os.listdir()


def test_a_failing_check_calls_the_kernel_no_more_than_a_passing_one():
    def calls(factor):
        made = []
        judge(lambda x: made.append(1) or factor * x, double, DX)
        return len(made)

    assert calls(3) <= calls(2)


def to_tf32(x):
    return (x.contiguous().view(torch.int32) & ~0x1FFF).view(torch.float32)


def gram(x):
    return x @ x.t()


def running_sum(x):
    total = torch.zeros_like(x[:, 0])
    for column in x.unbind(1):
        total = total + column
    return total


@pytest.mark.parametrize(
    ("kernel", "reference", "x", "declaration"),
    [
        (lambda x: gram(to_tf32(x)), gram, X, '"tf32"'),
        (lambda x: x * x.sigmoid(), F.silu, BF16, '{"intermediates": "bf16"}'),
        (running_sum, row_sums, BF16, '{"accumulator": "bf16"}'),
        (lambda x: gram(x.bfloat16().float()), gram, X, '{"operand_bits": 8}'),
        (
            lambda x: (x / 3).float().double(),
            lambda x: x / 3,
            F64,
            '{"intermediates": "f32"}',
        ),
        (lambda x: x.exp() - 1, torch.expm1, X, '"fast_math"'),
    ],
)
def test_lost_precision_names_a_declaration_that_allows_it(
    kernel, reference, x, declaration
):
    message = fails(kernel, reference, x).message
    assert "lost precision" in message and f"precision={declaration} " in message
    passes(kernel, reference, x, precision=json.loads(declaration))


def test_a_slight_error_that_nothing_allows_is_not_called_wrong_logic():
    def kernel(x):
        return 3 * x + 2.0**-20 * x.abs()

    assert "no declaration allows it" in fails(kernel, lambda x: 3 * x, X).message


def widened(function):
    return lambda x: function(x.float()).to(x.dtype)


@pytest.mark.parametrize(
    ("kernel", "reference", "x"),
    [
        (lambda x: F.gelu(x, approximate="tanh"), F.gelu, X),
        (lambda x: x.sum(-1) / (x.shape[1] + 1), lambda x: x.mean(-1), BF16),
        (
            custom(lambda ctx, x: widened(torch.exp)(x), lambda ctx, dy: dy),
            torch.exp,
            BF16,
        ),
        (lambda x: gram(x) * 1.0001, gram, X),
    ],
)
def test_wrong_logic_is_not_taken_for_lost_precision(kernel, reference, x):
    message = fails(kernel, reference, x).message
    assert "wrong logic" in message and "precision=" not in message


def test_a_constant_factor_is_named():
    kernel = custom(
        lambda ctx, x: x * 3, lambda ctx, dy: (dy.float() * 3.03).to(dy.dtype)
    )
    failure = fails(
        kernel, lambda x: x * 3 + x - x, BF16, sizes={"rows": 4, "width": 64}
    )
    assert re.search(r"wrong logic: .* 1(\.\d)?% too large", failure.message)


def report_in(out):
    report = json.loads(Path(out, "report.json").read_text())
    return report["outcome"], {
        result["id"].split("/")[1] for result in report["results"]
    }


def test_checks_share_the_reports_of_one_folder(monkeypatch):
    passes(double, double, X, out="out")
    passes(double, double, X, out="out")
    assert report_in("out") == ("passed", {"double"})
    passes(double, double, DX, out="out")
    failure = fails(drops_the_tail, row_sums, X, out="out", name="row sums/1")
    assert report_in("out") == ("failed", {"double", "double-2", "row_sums_1"})
    assert failure.file.parent == Path("out/cases").absolute()
    assert Path("out/report.html").exists() and Path("out/junit.xml").exists()
    passes(row_sums, row_sums, X, out="out", name="row sums/1")
    assert report_in("out") == ("passed", {"double", "double-2", "row_sums_1"})

    os.utime("out/report.json", (0, 0))
    passes(row_sums, row_sums, X, out="out")
    assert report_in("out") == ("passed", {"row_sums"})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_checks_of_several_processes_wait_their_turn_for_the_folder():
    with multiprocessing.get_context("fork").Pool(3) as pool:
        pool.map(check_into_out, ["a", "b", "c"])
    assert report_in("out") == ("passed", {"a", "b", "c"})


def check_into_out(name):
    passes(double, double, X, out="out", name=name)


def test_a_name_is_never_taken_for_a_device_or_a_configuration():
    failure = fails(drops_the_tail, row_sums, X, name="sums.gpu.config1")
    assert "/sums_gpu_config1/" in failure.id


def test_the_manuals_examples_pass():
    manual = Path(__file__).parents[2] / "docs" / "tensors.md"
    names = {}
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", manual.read_text())), names)  # noqa: S102
    tests = [test for name, test in names.items() if name.startswith("test_")]
    assert len(tests) == 3
    for test in tests:
        test()


def test_a_users_file_in_the_folder_is_kept():
    Path("report.json").write_text("mine")
    with pytest.raises(ValueError, match="adjudge did not write"):
        judge(double, double, X, out=".")
    assert Path("report.json").read_text() == "mine"


def test_a_waiver_excuses_one_fault_and_hides_no_other():
    waiver = {"pattern": "tensor.function", "implementation": "pytorch", "device": "*"}
    Path("waivers.json").write_text(
        json.dumps([waiver | {"direction": "adjoint", "reason": "a known fault"}])
    )
    kernel = custom(lambda ctx, x: 2 * x, lambda ctx, dy: 3 * dy)
    assert "a known fault" in passes(kernel, double, DX, waivers="waivers.json").summary
    assert (
        fails(kernel, lambda x: 3 * x, DX, waivers="waivers.json").direction
        == "forward"
    )


def test_a_harness_gives_defaults_and_gets_the_run(monkeypatch):
    class Harness:
        def settings(self, name, kernel):
            return settings.Settings(
                f"test-{kernel}",
                seed=7,
                out=Path("there"),
                exhaustive=True,
                replay="again",
            )

        def finished(self, report, out):
            self.report, self.out = json.loads(report), out

    harness = Harness()
    monkeypatch.setattr(settings, "harness", harness)
    assert re.search(
        r"again \S+/there/cases/", fails(drops_the_tail, row_sums, X).message
    )
    assert harness.report["seed"] == 7
    assert harness.report["planned"] == len(harness.report["results"])
    for result in harness.report["results"]:
        assert result["id"].startswith("tensor.function/test-drops_the_tail/")
        assert (harness.out / result.get("counterexample", "")).exists()
    passes(double, double, X, seed=1)
    assert harness.report["seed"] == 1


def test_every_configuration_is_judged_and_a_failure_replays_with_its_own():
    triton = pytest.importorskip("triton")
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": block}) for block in (64, 32)], key=[])
    @triton.jit(do_not_specialize=["n"])
    def twice(x, y, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)

    def kernel(x):
        y = torch.empty_like(x)
        twice[(1,)](x, y, len(x))
        return y

    x = adjudge.tensor("n", torch.float32, contiguous=True)
    assert "2 configurations" in passes(kernel, double, x, sizes={"n": (1, 32)}).summary
    failure = fails(kernel, double, x, sizes={"n": (1, 64)})
    assert "/kernel.config1/" in failure.id
    assert re.search(r"configuration 1: .*BLOCK.{1,2}32", failure.message)
    assert (
        "/kernel.config1/"
        in fails(kernel, double, x, sizes=None, cases=[failure.file]).id
    )


def squaring(saved_in):
    """Of 3 x, which it saves in that type."""

    def forward(ctx, x):
        ctx.save_for_backward((3 * x.float()).to(saved_in))
        return ((3 * x.float()) ** 2).to(x.dtype)

    def backward(ctx, dy):
        return (6 * ctx.saved_tensors[0].float() * dy.float()).to(dy.dtype)

    return custom(forward, backward), lambda x: (3 * x) * (3 * x)


def test_the_type_of_saved_tensors_can_be_declared_wider_or_narrower():
    passes(*squaring(torch.bfloat16), BF16)
    fails(*squaring(torch.bfloat16), BF16, precision={"saved": "f32"})
    passes(*squaring(torch.float32), BF16, precision={"saved": "f32"})
    assert '{"saved": "bf16"}' in fails(*squaring(torch.bfloat16), DX).message
    passes(*squaring(torch.bfloat16), DX, precision={"saved": torch.bfloat16})


@pytest.mark.parametrize(
    "function", [torch.sigmoid, torch.exp, lambda x: x.softmax(-1)]
)
def test_a_backward_pass_may_start_from_the_output_whatever_is_declared(function):
    def forward(ctx, x):
        ctx.save_for_backward(y := function(x.float()).to(x.dtype))
        return y

    def backward(ctx, dy):
        y, g = ctx.saved_tensors[0].float(), dy.float()
        slopes = {torch.sigmoid: g * (1 - y), torch.exp: g}
        return (y * slopes.get(function, g - (y * g).sum(-1, True))).to(dy.dtype)

    passes(custom(forward, backward), function, BF16, precision={"saved": "f32"})


def test_an_argument_may_have_the_name_of_a_constant():
    weight = torch.tensor([3.0])

    def scaled(_c0):
        return _c0 * weight

    passes(scaled, scaled, X)
    dense = fails(lambda x: scaled(x) + (not x.is_contiguous()), scaled, X)
    assert "/views/" in dense.id


def test_a_truncated_gradient_of_attentions_values_fails_where_nothing_is_saved_narrow():
    def attention(stored):
        def forward(ctx, *inputs):
            ctx.save_for_backward(*inputs)
            q, k, v = (each.float() for each in inputs)
            return ((q @ k.T).softmax(-1) @ v).bfloat16()

        def backward(ctx, dy):
            q, k, _ = (each.float() for each in ctx.saved_tensors)
            weights = (q @ k.T).softmax(-1).bfloat16().float()
            return None, None, stored(weights.T @ dy.float()).bfloat16()

        return custom(forward, backward)

    def reference(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, scale=1.0)

    def truncated(x):
        return (x.view(torch.int32) & -65536).view(torch.float32)

    q = adjudge.tensor("rows width", torch.bfloat16)
    passes(attention(torch.clone), reference, q, q, BF16, precision={"saved": "f32"})
    fails(attention(truncated), reference, q, q, BF16, precision={"saved": "f32"})

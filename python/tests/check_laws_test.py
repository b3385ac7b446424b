"""What adjudge.check asks of a kernel besides its values."""

import adjudge
import pytest
import torch
from checking_rig import (  # noqa: F401
    DX,
    X,
    alone,
    custom,
    double,
    fails,
    judge,
    passes,
)


def test_a_right_kernel_passes_and_says_how_sharply():
    result = passes(lambda x: x + x, double, DX)
    assert result.passed > 4 and not result.failures and not result.not_judged
    assert result.sharpness.keys() == {"out", "d x"}
    assert result.sharpness["out"].best < 1e-6
    assert "Sharpness" in result.summary and "PASSED" in result.summary


def test_zeros_never_pass():
    assert fails(torch.zeros_like, double, X).direction == "forward"
    negative = adjudge.tensor("rows width", torch.float32, high=-1)
    result = judge(torch.zeros_like, torch.relu, negative)
    assert not result.ok and "only zeros" in result.not_judged[0]


def test_an_element_that_is_not_written_fails():
    def kernel(x):
        y = torch.empty(x.shape)
        y[:, :4] = 2 * x[:, :4]
        return y

    message = fails(kernel, double, X).message
    assert "never written" in message and "width=5" in message


def test_a_gradient_that_is_not_written_says_so():
    kernel = custom(lambda ctx, x: 2 * x, lambda ctx, dy: torch.empty_like(dy))
    assert "d x holds poison" in fails(kernel, double, DX).message


def ignoring_strides(x):
    storage = torch.empty(0).set_(x.untyped_storage())[x.storage_offset() :]
    return 2 * storage.repeat(x.numel())[: x.numel()].view(x.shape)


def test_inputs_come_as_views_unless_declared():
    message = fails(ignoring_strides, double, X).message
    assert "contiguous=True" in message and "strides [" in message
    passes(ignoring_strides, double, X, contiguous=["x"])
    passes(
        ignoring_strides,
        double,
        adjudge.tensor("rows width", torch.float32, contiguous=True),
    )


def test_upstream_gradients_come_as_views_unless_declared():
    kernel = custom(lambda ctx, x: 2 * x, lambda ctx, dy: ignoring_strides(dy))
    assert fails(kernel, double, DX, contiguous="x").direction == "adjoint"
    passes(kernel, double, DX, contiguous="d out")


def test_a_crash_on_views_names_the_declaration():
    def kernel(x):
        assert x.is_contiguous(), "dense only"
        return 2 * x

    message = fails(kernel, double, X).message
    assert message.startswith("CRASH") and "AssertionError: dense only" in message
    assert "check_laws_test.py" in message and "running.py" not in message
    assert "contiguous=True" in message
    passes(kernel, double, X, contiguous=True)


def test_inputs_must_come_back_unchanged():
    assert (
        'overwrites=["x"]'
        in fails(lambda x: x.mul_(2), double, X, contiguous=True).message
    )
    passes(lambda x: x.mul_(2), double, DX, overwrites=["x"])


def test_the_backward_pass_must_leave_its_arguments_unchanged():
    def forward(ctx, x):
        ctx.x = x.detach()
        return 2 * x

    def clearing(ctx, dy):
        ctx.x.zero_()
        return 2 * dy

    message = fails(custom(forward, clearing), double, DX).message
    assert "the backward pass changed the input x" in message
    in_place = custom(forward, lambda ctx, dy: dy.mul_(2))
    assert (
        "upstream gradient d out"
        in fails(in_place, double, DX, contiguous=True).message
    )
    passes(in_place, double, DX, contiguous=True, overwrites="d out")


def test_the_gaps_of_a_view_must_come_back_unchanged():
    def kernel(x):
        y = 2 * x
        torch.empty(0).set_(x.untyped_storage()).zero_()
        return y

    assert "between the elements" in fails(kernel, double, X, overwrites=True).message


def test_an_input_that_the_reference_updates_is_an_output():
    def reference(x, y):
        return x.add_(y)

    def kernel(x, y):
        x += y

    assert passes(kernel, reference, DX, DX).sharpness.keys() == {"x", "d x", "d y"}
    passes(lambda x, y: x.add_(y), kernel, X, X)
    assert ", x[" in fails(lambda x, y: None, reference, X, X).message


def test_a_kernel_must_not_remember_a_tensor():
    def kernel(x):
        if not hasattr(x, "doubled"):
            x.doubled = 2 * x
        return x.doubled

    assert "the kernel remembers" in fails(kernel, double, X).message


def test_a_kernel_must_not_reuse_its_output():
    outputs = {}

    def kernel(x):
        return outputs.setdefault(x.shape, torch.zeros(x.shape)).copy_(2 * x)

    assert "a later call changed the out" in fails(kernel, double, X).message


def test_a_forward_call_must_not_spoil_an_earlier_backward_pass():
    saved = {}

    def forward(ctx, x):
        saved["x"] = x.detach().clone()
        return x * x

    kernel = custom(forward, lambda ctx, dy: 2 * saved["x"] * dy)
    assert fails(kernel, torch.square, DX).direction == "adjoint"


def test_a_missing_gradient_fails_unless_it_is_zero():
    kernel = custom(lambda ctx, x, y: x + y, lambda ctx, dy: (dy, None))
    assert "no gradient of y" in fails(kernel, lambda x, y: x + y, DX, DX).message
    passes(lambda x, y: 2 * x, lambda x, y: 2 * x, DX, DX)


def test_an_output_without_a_grad_fn_fails_unless_the_reference_has_none():
    def kernel(x):
        return 2 * x, 3 * x.detach()

    assert "out1 has no grad_fn" in fails(kernel, lambda x: (2 * x, 3 * x), DX).message
    passes(kernel, kernel, DX)


@pytest.mark.parametrize(
    "pack",
    [lambda a, b: (a, b), lambda a, b: (a, None, b), lambda a, b: {"y": b, "x": a}],
)
def test_a_backward_function_takes_the_place_of_autograd(pack):
    def kernel(x, scale, y):
        return torch.from_numpy(x.numpy() * y.numpy()) * scale

    def backward(x, scale, y, dz):
        return pack(dz * y * scale, dz * x * scale)

    passes(kernel, lambda x, scale, y: x * y * scale, DX, 2.0, DX, backward=backward)


@pytest.mark.parametrize(
    ("backward", "words"),
    [
        (lambda x, dy: 3 * dy, "d x["),
        (lambda x, dy: (dy, dy), "must return the gradients of x"),
        (lambda x, dy: {"z": dy}, "'z', which is no input"),
        (lambda x, dy: 2.0, "a tensor of floats, not float"),
        (lambda x, dy: dy[None], "expected f32 ["),
    ],
)
def test_a_wrong_backward_function_fails(backward, words):
    assert words in fails(double, double, DX, backward=backward).message


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda x: 2 * x[None], "wrong shape"),
        (lambda x: 2 * x.double(), "wrong dtype: torch.float64"),
        (lambda x: 2 * x.half(), "wrong dtype: torch.float16"),
        (lambda x: (2 * x, x), "returns out0, out1, but the reference returns out"),
        (lambda x: None, "returns no tensor"),
    ],
)
def test_a_result_of_another_form_fails(kernel, words):
    assert words in fails(kernel, double, X).message


def test_a_wider_reference_is_judged_in_the_kernels_type():
    x = adjudge.tensor("rows width", torch.bfloat16, requires_grad=True)
    result = passes(lambda x: x * 3, lambda x: x.float() * 3, x)
    assert "out is judged as the kernel's torch.bfloat16" in result.summary
    fails(lambda x: x * 3.1, lambda x: x.float() * 3, x)


def test_only_the_users_own_not_implemented_error_declines():
    def narrow(x):
        if x.shape[1] > 4:
            raise NotImplementedError("too wide")
        return 2 * x

    def never(x):
        raise NotImplementedError("not yet")

    assert "too wide" in passes(narrow, double, X).summary
    result = judge(never, double, X)
    assert not result.ok and not result.failures and "NOTHING PASSED" in result.summary
    lacking = fails(lambda x: x.to(torch.float8_e5m2).cumsum(0), double, X)
    assert lacking.message.startswith("CRASH")


def test_what_the_emulator_lacks_is_not_judged():
    from adjudge.channel import CannotJudge

    def kernel(x):
        if x.shape[1] > 4:
            raise CannotJudge("an unknown instruction")
        return 2 * x

    result = judge(kernel, double, X)
    assert not result.ok and not result.failures
    assert "an unknown instruction" in result.not_judged[0]


@pytest.mark.parametrize(
    "ending", [KeyboardInterrupt, pytest.skip.Exception, pytest.exit.Exception]
)
def test_an_interruption_passes_through(ending):
    def kernel(x):
        raise ending("stop")

    with pytest.raises(ending):
        judge(kernel, double, X)
    passes(double, double, X)


def test_the_process_is_left_as_it_was():
    def kernel(x):
        y = 2 * x
        torch.rand(3)
        torch.set_default_dtype(torch.float64)
        return y

    state = torch.get_rng_state()
    with torch.inference_mode():
        passes(kernel, double, DX)
        assert torch.is_inference_mode_enabled() and not torch.is_grad_enabled()
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_default_dtype() == torch.float32

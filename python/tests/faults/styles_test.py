"""Right kernels pass with default settings, whichever standard formula they use."""

import adjudge
import pytest
import torch

from .styles import EPS, ROWS, STYLES, inputs_of, rms_norm

TYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
# In 16 bits, these start a backward pass from a rounded output.
QUICK_IN_BF16 = {
    "softmax",
    "log_softmax",
    "l2_norm",
    "sigmoid",
    "flash",
    "flash_spelled",
}


def variants():
    for name in STYLES:
        for short, dtype in TYPES.items():
            quick = short == "f32" or (short == "bf16" and name in QUICK_IN_BF16)
            marks = [] if quick else [pytest.mark.slow]
            yield pytest.param(name, dtype, id=f"{name}-{short}", marks=marks)


@pytest.mark.parametrize(("name", "dtype"), list(variants()))
def test_style_passes(name, dtype, tmp_path):
    kernel, reference, axes, sizes = STYLES[name]
    adjudge.assert_conforms(
        kernel, reference, inputs_of(axes, dtype), sizes=sizes, out=tmp_path
    )


def test_norm_may_read_the_sum_that_it_stores(tmp_path):
    def reference(x, residual):
        h = x + residual
        return torch.nn.functional.rms_norm(h, h.shape[-1:], eps=EPS), h

    def kernel(x, residual):
        h = x + residual
        return rms_norm(h.float(), 1).to(h.dtype), h

    x = adjudge.tensor("rows width", torch.bfloat16)
    adjudge.assert_conforms(kernel, reference, [x, x], sizes=ROWS, out=tmp_path)

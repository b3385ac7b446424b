"""One kernel of each language. ci/test-wheel also runs this against the installed wheel."""

from pathlib import Path

import adjudge
import adjudge.cuda
import torch
import triton
import triton.language as tl


@triton.jit
def scale(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, 3 * tl.load(x + i, mask=i < n).to(tl.float32), mask=i < n)


def judge(launch):
    def kernel(x):
        y = torch.empty_like(x)
        launch(x, y, len(x))
        return y

    x = adjudge.tensor("n", torch.bfloat16)
    return adjudge.check(kernel, lambda x: 3 * x, [x], sizes={"n": 70}, contiguous=True)


def test_triton():
    assert judge(lambda x, y, n: scale[(2,)](x, y, n, 64))
    assert not judge(lambda x, y, n: scale[(1,)](x, y, n, 64))


def test_cuda():
    module = adjudge.cuda.load(Path(__file__).with_name("scale.cu"))
    assert judge(lambda x, y, n: module.scale[2, 64](x, y, n))
    assert not judge(lambda x, y, n: module.scale[1, 64](x, y, n))

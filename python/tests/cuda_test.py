"""adjudge.cuda: the kernels of a .cu or .ptx file, launched on tensors."""

import ctypes

import adjudge
import pytest
import torch
from adjudge import launching, server
from adjudge.installation import program

SOURCE = """#include <cuda_fp16.h>
#include "factor.cuh"
extern "C" __global__ void axpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += FACTOR * a * x[i] + SHIFT;
}
namespace ns {
template <class T, int N> __global__ void reverse(T* x) {
  extern __shared__ char bytes[];
  T* held = reinterpret_cast<T*>(bytes);
  const int i = threadIdx.y * blockDim.x + threadIdx.x;
  held[i] = x[i];
  if (N > 0) __syncthreads();
  x[i] = held[blockDim.x * blockDim.y - 1 - i];
}
}
struct Row { const double* data; int at; };
__global__ void kinds(double* out, unsigned char byte, bool flag, __half half, long long big,
                      Row row, const float* absent) {
  *out = byte + flag + __half2float(half) + big + row.data[row.at] + (absent == nullptr);
}
__device__ int calls;
__global__ void count(int* out) { out[0] = ++calls; }
"""

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry fill(.param .u64 out, .param .u32 value) {
  .reg .b64 at; .reg .b32 r;
  ld.param.u64 at, [out]; ld.param.u32 r, [value]; st.global.u32 [at], r;
}
"""


class Row(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("at", ctypes.c_int))


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    sources, headers = tmp_path_factory.mktemp("cu"), tmp_path_factory.mktemp("cuh")
    (sources / "k.cu").write_text(SOURCE)
    (headers / "factor.cuh").write_text("#define FACTOR 2\n")
    return adjudge.cuda.load(
        sources / "k.cu", options=["-DSHIFT=1"], include_dirs=[headers]
    )


def test_a_kernel_runs_and_a_fault_names_its_line(module):
    x, y = torch.arange(100.0), torch.ones(100)
    module.axpy[2, 64](100, 3, x, y)
    assert torch.equal(y, 6 * x + 2)
    with pytest.raises(
        launching.KernelFault, match=r"k.cu:5: out-of-bounds.*'argument"
    ):
        module.axpy[2, 64](101, 3, x, y)


def test_a_template_with_shared_memory(module):
    x = torch.arange(64.0).double()
    module["ns::reverse<double, 1>"][1, (16, 4), 512](x)
    assert x.tolist() == list(range(63, -1, -1))
    with launching.session() as session:
        module["ns::reverse<double, 0>"][1, (16, 4), 512](x)
    assert any("data race" in each and "k.cu:14" in each for each in session.findings)


def test_numbers_take_the_types_of_the_parameters(module):
    out, data = torch.zeros(1).double(), torch.tensor([0, 0.25]).double()
    module.kinds[1, 1](out, 200, True, 0.5, -1024, Row(data.data_ptr(), 1), None)
    assert out.item() == 200 + 1 + 0.5 - 1024 + 0.25 + 1


def test_variables_last_until_a_fault(module):
    out = torch.zeros(1, dtype=torch.int32)
    with pytest.raises(launching.KernelFault):
        module.count[1, 1](out.new_zeros(0))
    module.count[1, 1](out)
    module.count[1, 1](out)
    assert out.item() == 2


X = torch.zeros(4)


@pytest.mark.parametrize(
    "arguments, error, message",
    [
        ((4, 1.0, X), TypeError, "takes 4 arguments, but was given 3"),
        ((2**31, 1.0, X, X), OverflowError, "argument 1 of axpy must be int, but 2147"),
        ((4.0, 1.0, X, X), TypeError, "must be int, but it is 4.0"),
        ((4, X, X, X), TypeError, "argument 2 .* must be float, but it is a tensor"),
        ((4, 1.0, X.double(), X), TypeError, r"float const\*, but .* torch.float64"),
        ((4, 1.0, 7, X), TypeError, "it is 7, not a tensor or None"),
    ],
)
def test_arguments_that_do_not_fit(module, arguments, error, message):
    with pytest.raises(error, match=message):
        module.axpy[1, 4](*arguments)


def test_other_mistakes(module, tmp_path):
    with pytest.raises(AttributeError, match=r"(?s)no kernel named 'axpi'.*axpy"):
        _ = module.axpi
    with pytest.raises(TypeError, match=r"takes \[grid, block\]"):
        module.axpy[4]
    with pytest.raises(ValueError, match="a block of 2048 x 1 x 1"):
        module.axpy[1, 2048](4, 1.0, X, X)
    (tmp_path / "bad.cu").write_text("\n__global__ void k() { oops; }")
    with pytest.raises(adjudge.cuda.CompileError, match=r'bad.cu\(2\).*"oops"'):
        adjudge.cuda.load(tmp_path / "bad.cu")


def test_ptx(tmp_path):
    (tmp_path / "k.ptx").write_text(PTX)
    out = torch.zeros(2, dtype=torch.int32)
    adjudge.cuda.load(tmp_path / "k.ptx").fill[1, 1](out[1:], -5)
    assert out.tolist() == [0, -5]


def test_a_session_on_a_gpu_launches_through_its_driver(module, monkeypatch):
    driver = program().resolve().parents[1] / "tests" / "libstand_in_driver.so"
    if not driver.exists():
        pytest.skip("the stand-in driver is not built")
    monkeypatch.setenv("ADJUDGE_CUDA_DRIVER", str(driver))
    monkeypatch.setattr(server, "_servers", {})
    x, y = torch.arange(100.0), torch.ones(100)
    with launching.session(device="gpu") as session:
        module.axpy[2, 64](100, 3, x, y)
        assert torch.equal(y, 6 * x + 2) and session.launches == 1
        assert not x.is_cuda and torch.empty(1).isnan()
        with pytest.raises(Exception, match="faulted on the GPU"):
            module.axpy[2, 64](101, 3, x, y)
    module.axpy[2, 64](100, 3, x, y)
    assert torch.equal(y, 12 * x + 3), "the emulator outlives the GPU's context"
    server.server().close()

"""PyTorch and cuBLAS on a GPU. Each gets its inputs in its own layout before the clock starts."""

import ctypes
import statistics
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
Work = Callable[[], tuple[Tensor, ...]]

ROUNDS = 9
LAUNCHES_PER_ROUND = 10


def grid_sample(given: Tensors) -> Work:
    """Forward and backward as bare operators, so that autograd's bookkeeping costs nothing."""
    dims = given["coords"].shape[1]
    spread = (1,) * (dims - 1) + (-1,)
    image = given["texels"].movedim(-1, 0)[None].contiguous()
    grid = (2 * given["coords"] - 1).reshape(1, *spread, dims)
    seed = given["seed"].T.reshape(1, image.shape[1], *spread).contiguous()
    forward = getattr(torch.ops.aten, f"grid_sampler_{dims}d")
    backward = getattr(torch.ops.aten, f"grid_sampler_{dims}d_backward")
    bilinear_zeros_unaligned = (0, 0, False)
    return lambda: (
        forward(image, grid, *bilinear_zeros_unaligned),
        *backward(seed, image, grid, *bilinear_zeros_unaligned, [True, True]),
    )


def spectral_signal(given: Tensors) -> Work:
    inputs = [
        given[name].double().requires_grad_()
        for name in ("paths", "coefficients", "weights", "response")
    ]
    seed = given["seed"].double()

    def work() -> tuple[Tensor, ...]:
        paths, coefficients, weights, response = inputs
        # Two products and one exp: the fewest passes over [K,P] that eager PyTorch allows.
        out = (weights * response) @ torch.exp_(-coefficients.T @ paths)
        return (out, *torch.autograd.grad(out, inputs, seed))

    return work


def strided_batched(given: Tensors) -> Work:
    a, b = given["a"], given["b"]
    out = torch.empty_like(a)
    batches, size, _ = a.shape
    # cudaDataType, cublasComputeType_t, and the type of alpha and beta.
    kinds: dict[torch.dtype, tuple[int, int, Any]] = {
        torch.float16: (2, 68, ctypes.c_float),
        torch.float32: (0, 68, ctypes.c_float),
        torch.float64: (1, 70, ctypes.c_double),
    }
    stored, computed, scalar = kinds[a.dtype]
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())  # type: ignore[no-untyped-call]
    gemm = ctypes.CDLL("libcublas.so.13").cublasGemmStridedBatchedEx

    def matrix(tensor: Tensor) -> tuple[object, ...]:
        return (
            ctypes.c_void_p(tensor.data_ptr()),
            stored,
            size,
            ctypes.c_longlong(size * size),
        )

    # cuBLAS is column-major, so it is asked for (a b)^T = b^T a^T.
    arguments = (
        *(
            handle,
            0,
            0,
            size,
            size,
            size,
            ctypes.byref(scalar(1)),
            *matrix(b),
            *matrix(a),
        ),
        *(ctypes.byref(scalar(0)), *matrix(out), batches, computed, -1),
    )

    def work() -> tuple[Tensor, ...]:
        if status := gemm(*arguments):
            raise RuntimeError(f"cuBLAS gave status {status}")
        return (out,)

    if not torch.allclose(work()[0], a @ b, atol=size * torch.finfo(a.dtype).eps):
        raise RuntimeError("cuBLAS was not asked for the right product")
    return work


def seconds_of(work: Work) -> float:
    """By the same method as our own kernels."""
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    rounds = []
    for _ in range(ROUNDS):
        work()
        start.record()
        for _ in range(LAUNCHES_PER_ROUND):
            work()
        end.record()
        end.synchronize()
        rounds.append(start.elapsed_time(end) / 1e3 / LAUNCHES_PER_ROUND)
    return statistics.median(rounds)


def measure(op: str, arrays: dict[str, Any]) -> tuple[str, float]:
    name, prepare = {
        "texture.sample": (f"grid_sample, PyTorch {torch.__version__}", grid_sample),
        "spectral.signal": (f"PyTorch {torch.__version__} in float64", spectral_signal),
        "tile.matmul": ("cuBLAS strided-batched", strided_batched),
    }[op]
    given = {key: torch.from_numpy(array).cuda() for key, array in arrays.items()}
    return name, seconds_of(prepare(given))

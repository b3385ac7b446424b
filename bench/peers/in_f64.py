"""PyTorch's own op and its gradients in f64, on one core. The inputs' names say which op."""

import time
from typing import Any

import torch
from torch.nn import functional


def _result(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    if "q" in inputs:
        # With an axis for the batch, it takes its fused kernel.
        q, k, v = (inputs[name][None] for name in "qkv")
        return functional.scaled_dot_product_attention(q, k, v)[0]
    if "w" in inputs:
        w = inputs["w"]
        return functional.layer_norm(inputs["x"], w.shape, w, inputs["b"])
    return inputs["a"] @ inputs["b"]


def measure(_op: str, arrays: dict[str, Any]) -> tuple[str, float]:
    torch.set_num_threads(1)
    inputs = {name: torch.from_numpy(array).double() for name, array in arrays.items()}
    seed = inputs.pop("seed")
    leaves = [tensor.requires_grad_() for tensor in inputs.values()]

    def once() -> float:
        start = time.process_time()
        torch.autograd.grad(_result(inputs), leaves, seed)
        return time.process_time() - start

    return f"PyTorch {torch.__version__} in f64", sorted(once() for _ in range(5))[2]

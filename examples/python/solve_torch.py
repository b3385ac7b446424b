"""A PyTorch custom op with its own backward formula: a triangular solve.

adjudge check tile.lower_solve --impl python:examples/python/solve_torch.py
"""

from typing import Any

import torch
from adjudge import Arrays, Params

OPS = ["tile.lower_solve"]


@torch.library.custom_op("example::lower_solve", mutates_args=())
def lower_solve(lower: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    x = torch.empty_like(b)
    for row in range(b.shape[1]):
        known = (lower[:, row, :row, None] * x[:, :row]).sum(dim=1)
        x[:, row] = (b[:, row] - known) / lower[:, row, row, None]
    return x


def save(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0], output)


def backward(ctx: Any, seed: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    lower, x = ctx.saved_tensors
    # With both axes reversed, the transpose is lower triangular again.
    d_b = lower_solve(lower.mT.flip(1, 2), seed.flip(1)).flip(1)
    return -(d_b @ x.mT).tril(), d_b


lower_solve.register_autograd(backward, setup_context=save)


def run(
    op: str, params: Params, inputs: Arrays, seeds: Arrays
) -> tuple[dict[str, torch.Tensor], dict[str, torch.Tensor]]:
    lower, b = (torch.from_numpy(inputs[name]).requires_grad_() for name in ("l", "b"))
    x = (
        lower_solve(lower, b)
        if b.ndim == 3
        else lower_solve(lower, b[..., None])[..., 0]
    )
    if not seeds:
        return {"x": x}, {}
    d_lower, d_b = torch.autograd.grad(x, (lower, b), torch.from_numpy(seeds["x"]))
    return {"x": x}, {"l": d_lower, "b": d_b}

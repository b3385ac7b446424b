"""torch.autograd.gradcheck on grid_sample, for the coordinates alone, on one core."""

import time
from typing import Any

import torch
from torch.nn.functional import grid_sample


def measure(_op: str, arrays: dict[str, Any]) -> tuple[str, float]:
    torch.set_num_threads(1)
    image = torch.from_numpy(arrays["texels"]).double().movedim(-1, 0)[None]
    grid = (2 * torch.from_numpy(arrays["coords"]).double() - 1)[
        None, None
    ].requires_grad_()

    def once() -> float:
        start = time.process_time()
        # Its differences must not step across a texel's centre, or it would stop at that kink.
        torch.autograd.gradcheck(
            lambda at: grid_sample(image, at, align_corners=False),
            grid,
            eps=1e-9,
            atol=1e-4,
        )
        return time.process_time() - start

    return f"gradcheck, PyTorch {torch.__version__}", min(once() for _ in range(3))

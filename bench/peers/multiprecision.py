"""The spectral signal and its four gradients in mpmath at 256 bits. It derives no bounds."""

import time
from typing import Any

import mpmath  # type: ignore[import-untyped]

Numbers = list[Any]


def signal(
    paths: list[Numbers],
    coefficients: list[Numbers],
    weights: Numbers,
    response: Numbers,
    seed: Numbers,
) -> dict[str, Any]:
    out = [0] * len(seed)
    d_paths = [[0] * len(seed) for _ in paths]
    d_coefficients = [[0] * len(weights) for _ in paths]
    d_weights, d_response = [], []
    for k, (weight, gain) in enumerate(zip(weights, response, strict=True)):
        product = weight * gain
        seeded_sum = 0
        for p, pixel_seed in enumerate(seed):
            transmission = mpmath.exp(
                -sum(
                    path[p] * row[k]
                    for path, row in zip(paths, coefficients, strict=True)
                )
            )
            term = product * transmission
            out[p] += term
            seeded_sum += pixel_seed * transmission
            slope = pixel_seed * term
            for m, (path, row) in enumerate(zip(paths, coefficients, strict=True)):
                d_paths[m][p] -= slope * row[k]
                d_coefficients[m][k] -= slope * path[p]
        d_weights.append(seeded_sum * gain)
        d_response.append(seeded_sum * weight)
    return {
        "out": out,
        "paths": d_paths,
        "coefficients": d_coefficients,
        "weights": d_weights,
        "response": d_response,
    }


def exact(values: Any) -> Any:
    return [exact(row) for row in values] if values.ndim else mpmath.mpf(float(values))


def measure(_op: str, arrays: dict[str, Any]) -> tuple[str, float]:
    mpmath.mp.prec = 256
    inputs = {name: exact(array) for name, array in arrays.items()}

    def once() -> float:
        start = time.process_time()
        signal(**inputs)
        return time.process_time() - start

    name = f"mpmath {mpmath.__version__} ({mpmath.libmp.BACKEND})"
    return name, min(once() for _ in range(3))

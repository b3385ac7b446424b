"""Texture sampling and its adjoint in NumPy.

adjudge check texture --impl python:examples/python/texture_numpy.py
"""

import itertools

import numpy as np
from adjudge import Array, Arrays, Params, Profile

OPS = ["texture.sample"]

# Everything is in f64, so adjudge is asked to hold it to that.
PROFILE = Profile(accumulator="f64", weights="f64", results="f64")


def decode(texels: Array) -> Array:
    if texels.dtype.kind == "f":
        return texels.astype(np.float64)
    scaled: Array = np.maximum(texels / np.iinfo(texels.dtype).max, -1)
    return scaled


def address(cell: Array, step: int, size: int, mode: str) -> tuple[Array, Array]:
    """The texel that index cell + step reads, and whether there is one."""
    if mode in ("wrap", "mirror"):
        index = (cell % (2 * size) + step) % (2 * size if mode == "mirror" else size)
        index = np.minimum(index, 2 * size - 1 - index)
    else:
        index = cell + step
    inside = (mode != "border") | ((index >= 0) & (index < size))
    return np.clip(index, 0, size - 1).astype(np.int64), inside


def run(
    op: str, params: Params, inputs: Arrays, seeds: Arrays
) -> tuple[Arrays, Arrays]:
    texels = decode(inputs["texels"])
    sizes = texels.shape[-2::-1]  # Along u, v and w.
    scale = np.array(sizes if params["normalized"] else [1] * len(sizes), np.float64)
    linear = params["filter"] == "linear"
    x = np.nan_to_num(inputs["coords"]) * scale - (0.5 if linear else 0)
    cell = np.floor(x)

    out = np.zeros((len(x), texels.shape[-1]))
    seed = seeds.get("out", out).astype(np.float64)
    d_coords, d_texels = np.zeros_like(x), np.zeros_like(texels)
    for corner in itertools.product((0, 1) if linear else (0,), repeat=len(sizes)):
        reads = list(map(address, cell.T, corner, sizes, params["address"]))
        where = tuple(index for index, _ in reversed(reads))
        inside = np.all([inside for _, inside in reads], axis=0)[:, None]
        value = np.where(inside, texels[where], 0)
        weights = (
            np.where(corner, x - cell, 1 - (x - cell)) if linear else np.ones_like(x)
        )
        weight = weights.prod(axis=1, keepdims=True)
        out += weight * value
        np.add.at(d_texels, where, np.where(inside, weight * seed, 0))
        for axis in range(len(sizes) if linear else 0):
            slope = np.delete(weights, axis, 1).prod(axis=1) * (
                1 if corner[axis] else -1
            )
            d_coords[:, axis] += slope * scale[axis] * (value * seed).sum(axis=1)
    return {"out": out}, {"coords": d_coords, "texels": d_texels}

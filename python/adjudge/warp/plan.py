"""What an adapter makes of a case: Warp source, its launches, and where the results lie.

A plan is plain data, so the same one runs in Warp, runs as CUDA, or is written as a script.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adjudge import Array, Profile
from adjudge.case import Case
from adjudge.warp.origin import Origin

SCALARS = {
    "u8": "wp.uint8",
    "i8": "wp.int8",
    "u16": "wp.uint16",
    "i16": "wp.int16",
    "i32": "wp.int32",
    "u32": "wp.uint32",
    "i64": "wp.int64",
    "f16": "wp.float16",
    "bf16": "wp.bfloat16",
    "f32": "wp.float32",
    "f64": "wp.float64",
}

# The bits that the judge knows as never written.
_POISON = {
    "f16": 0x7EA5,
    "bf16": 0x7FE50000,
    "f32": 0x7FE5A5A5,
    "f64": 0x7FFDA5A57FE5A5A5,
}


@dataclass(eq=False)
class Buffer:
    """A wp.array. The first `ndim` axes of `data` are its own, and the rest are an element's."""

    name: str
    # bf16 is held as f32. A view keeps its strides where Warp can take them.
    data: Array
    dtype: str  # An expression, which may name what the source defines: "wp.vec3f".
    ndim: int = 1
    grad: Array | None = None  # What the gradient starts as, if one is required.
    written: bool = False  # Otherwise a change to `data` is a finding.
    # The numbers in `data` that stand for ids or roots, by the field of a struct that has them.
    references: dict[tuple[str, ...], References] = field(default_factory=dict)
    indexed: bool = False  # It is passed as a wp.indexedarray of all its elements.


@dataclass(eq=False)
class Texture:
    name: str
    texels: Array  # [W,C], [H,W,C] or [D,H,W,C]
    linear: bool
    address: Sequence[str]
    normalized: bool
    levels: int = 1  # 0 for as many as there can be.
    blends_levels: bool = False


@dataclass(eq=False)
class Volume:
    """Passed to a kernel as its id."""

    name: str
    buffer: bytes
    note: str = ""  # What it holds, for a script's reader.
    memory: Buffer | None = None  # The buffer as bytes, if it is read back.


@dataclass(eq=False)
class Mesh:
    """Passed to a kernel as its id. Its buffers may be arguments and results too."""

    name: str
    points: Buffer  # Of wp.vec3, and contiguous like the others.
    indices: Buffer  # Flat.
    velocities: Buffer | None = None
    groups: Buffer | None = None
    winding: bool = False  # support_winding_number

    def buffers(self) -> dict[str, Buffer]:
        """By the keywords of wp.Mesh."""
        names = ("points", "indices", "velocities", "groups")
        return {n: getattr(self, n) for n in names if getattr(self, n) is not None}


@dataclass(eq=False)
class Bvh:
    """Passed to a kernel as its id."""

    name: str
    arrays: Mapping[str, Array]  # By the keywords of wp.Bvh.


@dataclass(eq=False)
class HashGrid:
    """Passed to a kernel as its id."""

    name: str
    dims: Sequence[int]
    cell_width: float
    arrays: Mapping[str, Array]  # By the keywords of its `build`.


@dataclass(eq=False)
class Root:
    """Passed to a kernel as the node that holds this group."""

    tree: Mesh | Bvh
    group: int


Object = Volume | Mesh | Bvh | HashGrid
References = Mapping[int, Object | Root]


@dataclass(eq=False)
class Value:
    """Passed by value: `dtype(*scalars)`. A plain int, float or bool needs no such wrapper."""

    dtype: str
    scalars: Sequence[Any]


@dataclass(eq=False)
class Struct:
    dtype: str
    fields: Mapping[str, Argument]


Argument = Buffer | Texture | Object | Root | Value | Struct | int | float


@dataclass
class Launch:
    # A module's text, after `import warp as wp`. Each distinct text is compiled once.
    source: str
    kernel: str  # An expression, usually a name.
    dim: Sequence[int]
    arguments: Sequence[Argument]
    tile_block: int = 0  # If not 0, this is wp.launch_tiled with that block_dim.
    origin: Origin | None = None  # If the source was cut from a user's file.
    plain_launch: bool = False  # It is wp.launch instead, with that block_dim.
    cpu_blocks: bool = False  # A block has that many threads on the CPU too.


@dataclass
class Part:
    """Some of a buffer: `data[index]`, where each item of the index is a slice or an int."""

    buffer: Buffer
    index: tuple[slice | int, ...] = ()
    # For what an index cannot do. A script prints the array as it was before this.
    finish: Callable[[Array], Array] | None = None


@dataclass
class Plan:
    """An adjoint run makes the launches on a tape, and then runs that backward."""

    launches: Sequence[Launch]
    # Each is reshaped to the op's shape. Only the wanted gradients are read.
    outputs: Mapping[str, Buffer | Part]
    grads: Mapping[str, Buffer | Part] = field(default_factory=dict)
    declined_grads: Sequence[str] = ()  # Inputs of which Warp has no gradient.
    # By output: what its numbers would stand for.
    references: Mapping[str, References] = field(default_factory=dict)
    profile: Profile = field(default_factory=Profile)
    cuda_profile: Profile | None = None  # Where it differs.
    # Why one of Warp's back ends does not offer this, if it does not.
    not_on_cpu: str = ""
    not_on_cuda: str = ""

    def results(self, case: Case) -> dict[str, Part]:
        """The outputs of a forward run, or the wanted gradients of an adjoint one."""
        chosen = self.outputs
        if case.adjoint:
            chosen = {
                name: self.grads[name] for name in case.wants if name in self.grads
            }
        return {
            n: part if isinstance(part, Part) else Part(part)
            for n, part in chosen.items()
        }


def field_of(array: Array, path: Sequence[str]) -> Array:
    """Of an array of structs."""
    return field_of(array[path[0]], path[1:]) if path else array


def input_buffer(case: Case, name: str, dtype: str, ndim: int = 1) -> Buffer:
    """With a gradient if that is wanted, which starts as the case says."""
    grad = None
    if name in case.wants:
        prior = case.initial_grads.get(name)
        grad = case.grad_types[name].zeros() if prior is None else prior
    return Buffer(name, case.inputs[name], dtype, ndim, grad)


def output_buffer(case: Case, name: str, dtype: str, ndim: int = 1) -> Buffer:
    """Poisoned, with the seed as its gradient."""
    data = case.output_types[name].zeros()
    poison = _POISON.get(case.output_types[name].dtype, int("a5" * data.itemsize, 16))
    data.view(f"u{data.itemsize}")[...] = poison
    return Buffer(name, data, dtype, ndim, case.seeds.get(name), written=True)


def padded(buffer: Buffer, shape: Sequence[int], fill: Array | float = 0) -> Part:
    """Grows a buffer to `shape`, and gives the part of it that it was."""
    index = tuple(slice(extent) for extent in buffer.data.shape)

    def grown(array: Array, rest: Array | float) -> Array:
        whole = np.full(shape, rest, array.dtype)
        whole[index] = array
        return whole

    if tuple(shape) != buffer.data.shape:
        buffer.data = grown(buffer.data, fill)
        buffer.grad = None if buffer.grad is None else grown(buffer.grad, 0)
    return Part(buffer, index)

"""One call of one op, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from adjudge import Array, Arrays, Params, Profile, tensors
from adjudge.channel import CannotJudge, Channel, Declined, Json


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]

    def zeros(self) -> Array:
        if np.prod(self.shape, dtype=float) > 1 << 28:
            raise Declined("NumPy would have to materialise a huge result")
        return np.zeros(self.shape, tensors.NUMPY_TYPES[self.dtype])


class Grid(NamedTuple):
    buffer: bytes  # In NanoVDB's layout.
    indices: Array  # The linear index of each listed voxel.
    index_count: int
    value_type: str  # Such as "f32x3"; empty for an index grid.
    # With a prefix: where each listed voxel's value lies in the buffer, in bytes.
    offsets: list[int]


class MathValue(NamedTuple):
    name: str
    kind: str  # "scalar", "int", "vec3", "mat2x3", "quat" or "transform"
    dtype: str


class MathCall(NamedTuple):
    name: str
    arguments: list[MathValue]
    results: list[MathValue]
    warp: Json  # What the builtin's row says of Warp.


class Case:
    """Has the keys of a case file, with every default filled in."""

    def __init__(self, channel: Channel, node: Json, payload: bytearray) -> None:
        def decoded(group: str) -> Arrays:
            try:
                return {
                    n: tensors.decode(t, payload)
                    for n, t in node.get(group, {}).items()
                }
            except Declined as reason:
                # The suites have huge tensors on purpose, but a kernel program's are the user's.
                if node["op"] == "program.run":
                    raise CannotJudge(str(reason)) from None
                raise

        def typed(group: str) -> dict[str, TensorType]:
            return {
                n: TensorType(t["dtype"], tuple(t["shape"]))
                for n, t in types[group].items()
            }

        self._channel = channel
        self.op: str = node["op"]
        self.variant: str = node.get("variant", "")
        self.params: Params = node.get("params", {})
        self.launch: Json = node.get("launch", {})
        self.inputs = decoded("inputs")
        self.dtypes: dict[str, str] = {n: t["dtype"] for n, t in node["inputs"].items()}
        self.initial_grads = decoded("initial_grads")
        self.adjoint = "seeds" in node

        types, _ = channel.call("types")
        self.output_types = typed("outputs")
        self.grad_types = typed("grads")
        # These two are empty in a forward run.
        self.wants: list[str] = (
            node.get("wants", list(self.grad_types)) if self.adjoint else []
        )
        self.seeds = decoded("seeds")
        for name in types["seeded"] if self.adjoint else ():
            if name not in self.seeds:
                self.seeds[name] = self.output_types[name].zeros()

    def math_calls(self) -> list[MathCall]:
        """Every math builtin that takes the types of this case's inputs."""
        answer = self._channel.call("math_calls")[0]
        return [
            MathCall(
                name,
                [MathValue(*each) for each in arguments],
                [MathValue(*each) for each in results],
                warp,
            )
            for (name, arguments, results), warp in zip(
                answer["calls"], answer["warp"], strict=True
            )
        ]

    def grid(self, prefix: str = "") -> Grid:
        """The grid of the param `file`, or of the inputs `ijk`, `values` ... after `prefix`."""
        answer, payload = self._channel.call("grid", prefix=prefix)
        size = answer["bytes"]
        indices = np.frombuffer(payload[size:], np.int32)
        return Grid(
            bytes(payload[:size]),
            indices,
            answer["index_count"],
            answer["value_type"],
            answer["offsets"],
        )


@dataclass
class Result:
    outputs: Arrays = field(default_factory=dict)
    grads: Arrays = field(default_factory=dict)
    profile: Profile = field(default_factory=Profile)
    # The inputs whose gradients the implementation does not offer.
    declined_grads: list[str] = field(default_factory=list)
    # Any of these fails the case.
    findings: list[str] = field(default_factory=list)
    # Whether f32 arrays stand for bf16 where the op's type is that.
    exact_types: bool = False

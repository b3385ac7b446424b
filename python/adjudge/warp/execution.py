"""Runs a plan on a back end, and reads its results."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Protocol

from adjudge import Array
from adjudge.case import Case, Result
from adjudge.warp import objects
from adjudge.warp.layout import Layout
from adjudge.warp.library import Library
from adjudge.warp.origin import Origin
from adjudge.warp.plan import (
    Argument,
    Buffer,
    Bvh,
    HashGrid,
    Mesh,
    Object,
    Part,
    Plan,
    References,
    Root,
    Struct,
    Texture,
    Value,
    Volume,
    field_of,
)

CANNOT_COMPILE = "Warp cannot compile the kernel"


@dataclass
class Call:
    """A launch, in Warp's own objects."""

    kernel: Any
    dim: tuple[int, ...]
    arguments: list[Any]
    tile_block: int
    origin: Origin | None
    plain_launch: bool = False
    cpu_blocks: bool = False

    def overload(self) -> Any:
        """The kernel, and of a generic one the instance for these arguments."""
        if not self.kernel.is_generic:
            return self.kernel
        return self.kernel.add_overload(
            self.kernel.infer_argument_types(self.arguments)
        )


class Backend(Protocol):
    """The memory and launches of one case."""

    device: str  # What Warp is told that its arrays are on.
    is_cuda: bool
    built: dict[int, Any]  # By id: Warp's own mesh or BVH, or the one that was copied.

    def upload(self, data: bytes, label: str) -> int: ...

    def download(self, address: int) -> bytes: ...

    def texture(self, texture: Texture) -> Any: ...

    def volume(self, volume: Volume) -> int: ...

    def mesh(self, mesh: Mesh, arrays: dict[str, Any]) -> int:
        """`arrays` are its buffers, as this back end holds them."""

    def index(self, index: Bvh | HashGrid) -> int: ...

    def run(self, calls: list[Call], backward: bool) -> list[str]:
        """Gives what checkers found."""


@dataclass
class _Placed:
    layout: Layout
    before: bytes
    data: int
    grad: int | None


def holds_bf16(library: Library, dtype: Any) -> bool:
    return getattr(dtype, "_wp_scalar_type_", dtype) is getattr(
        library.wp, "bfloat16", None
    )


def compile_failure(log: str, error: Exception) -> str:
    """A compiler's first errors, without the folders, which differ between machines."""
    errors = [line for line in log.splitlines() if "error:" in line][:3]
    # Some of Warp's errors are KeyErrors, which would put their message in quotes.
    otherwise = str(
        error.args[0] if isinstance(error, KeyError) and error.args else error
    )
    text = re.sub(r"\S*/", "", "\n".join(errors)) or otherwise
    return f"{CANNOT_COMPILE}: {text[:1500]}"


class Execution:
    def __init__(self, library: Library, backend: Backend) -> None:
        self._library = library
        self._backend = backend
        self._objects: dict[Argument, Any] = {}
        self._placed: dict[Buffer, _Placed] = {}

    def run(self, case: Case, plan: Plan) -> Result:
        calls = [
            Call(
                self._library.evaluate(launch.source, launch.kernel),
                tuple(launch.dim),
                [
                    self._object(launch.source, argument)
                    for argument in launch.arguments
                ],
                launch.tile_block,
                launch.origin,
                launch.plain_launch,
                launch.cpu_blocks,
            )
            for launch in plan.launches
        ]
        findings = self._backend.run(calls, case.adjoint) or self._stray_writes()
        if findings:
            return Result(findings=findings)
        result = Result(declined_grads=list(plan.declined_grads), exact_types=True)
        result.profile = plan.profile
        if self._backend.is_cuda and plan.cuda_profile is not None:
            result.profile = plan.cuda_profile
        if self._backend.is_cuda and case.adjoint:
            # Warp adds to every gradient with an atomic, and those flush f32 subnormals.
            result.profile = {**result.profile, "flush_to_zero": True}
        arrays = result.grads if case.adjoint else result.outputs
        types = case.grad_types if case.adjoint else case.output_types
        for name, part in plan.results(case).items():
            arrays[name] = self._read(part, case.adjoint).reshape(types[name].shape)
            if name in plan.references:
                arrays[name] = self._as_in_case(arrays[name], plan.references[name])
        return result

    def _as_in_case(self, array: Array, references: References) -> Array:
        numbers = array.copy()
        for number, target in references.items():
            if target in self._objects:
                numbers[array == self._objects[target]] = number
        return numbers

    def _object(self, source: str, argument: Argument) -> Any:
        if isinstance(argument, (int, float)):
            return argument
        if argument not in self._objects:
            self._objects[argument] = self._create(source, argument)
        return self._objects[argument]

    def _create(
        self, source: str, argument: Buffer | Texture | Object | Root | Value | Struct
    ) -> Any:
        if isinstance(argument, Texture):
            return self._backend.texture(argument)
        if isinstance(argument, Volume):
            if argument.memory is not None:
                # A volume's id is the address of its buffer.
                return self._object(source, argument.memory).ptr
            return self._backend.volume(argument)
        if isinstance(argument, Mesh):
            arrays = {n: self._object(source, b) for n, b in argument.buffers().items()}
            return self._backend.mesh(argument, arrays)
        if isinstance(argument, (Bvh, HashGrid)):
            return self._backend.index(argument)
        if isinstance(argument, Root):
            tree = self._backend.built[self._object(source, argument.tree)]
            return self._library.evaluate(objects.ROOTS, "root_of")(
                tree, argument.group
            )
        dtype = self._library.evaluate(source, argument.dtype)
        if isinstance(argument, Buffer):
            array = self._array(source, argument, dtype)
            return self._library.wp.indexedarray(array) if argument.indexed else array
        if isinstance(argument, Value):
            return dtype(*argument.scalars)
        instance = dtype()
        for name, member in argument.fields.items():
            setattr(instance, name, self._object(source, member))
        return instance

    def _array(self, source: str, buffer: Buffer, dtype: Any) -> Any:
        layout = Layout.of(buffer, holds_bf16(self._library, dtype))

        def array_at(address: int, grad: Any = None) -> Any:
            return self._library.wp.array(
                ptr=address + layout.byte_offset,
                dtype=dtype,
                shape=layout.shape[: buffer.ndim],
                strides=layout.byte_strides[: buffer.ndim],
                device=self._backend.device,
                grad=grad,
            )

        data = buffer.data.copy() if buffer.references else buffer.data
        for path, references in buffer.references.items():
            numbers = field_of(buffer.data, path)
            for number, target in references.items():
                field_of(data, path)[numbers == number] = self._object(source, target)
        before = layout.pack(data)
        placed = _Placed(
            layout, before, self._backend.upload(before, buffer.name), None
        )
        self._placed[buffer] = placed
        if buffer.grad is None:
            return array_at(placed.data)
        placed.grad = self._backend.upload(
            layout.pack(buffer.grad), f"{buffer.name}.grad"
        )
        return array_at(placed.data, array_at(placed.grad))

    def _stray_writes(self) -> list[str]:
        findings = []
        for buffer, placed in self._placed.items():
            if (
                not buffer.written
                and self._backend.download(placed.data) != placed.before
            ):
                findings.append(f"the input '{buffer.name}' was changed")
            if placed.grad is not None and not placed.layout.dense:
                after = self._backend.download(placed.grad)
                if placed.layout.pack(placed.layout.unpack(after)) != after:
                    findings.append(
                        f"memory between the elements of d {buffer.name} was written"
                    )
        return findings

    def _read(self, part: Part, gradient: bool) -> Array:
        placed = self._placed[part.buffer]
        address = placed.grad if gradient else placed.data
        assert address is not None
        array = placed.layout.unpack(self._backend.download(address))[
            (*part.index, ...)
        ]
        return array if part.finish is None else part.finish(array)

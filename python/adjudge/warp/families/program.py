"""program.run: the case's own kernel, as Warp compiles and launches it."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from adjudge import Array, Profile, clock
from adjudge.case import Case
from adjudge.channel import CannotJudge, Declined, Refusal
from adjudge.warp.families import texture
from adjudge.warp.isolate import Sources, isolate
from adjudge.warp.library import Library, release_of
from adjudge.warp.origin import Origin
from adjudge.warp.plan import (
    SCALARS,
    Argument,
    Buffer,
    Bvh,
    HashGrid,
    Launch,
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

OPS = ["program.run"]


def _settings(case: Case, param: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in case.params.get(param, []))


@functools.lru_cache(maxsize=64)
def _isolated(sources: Sources) -> tuple[str, Origin]:
    with clock.untimed():
        return isolate(sources)


class _Arguments:
    """Warp's own annotations say what each input is."""

    def __init__(self, case: Case, library: Library) -> None:
        self._case = case
        self._wp = library.wp
        self._types = library.internal("types")
        self.arrays: dict[str, Part] = {}
        self._by_argument: dict[str, Buffer] = {}
        # By input: what its numbers stand for.
        self.references: dict[str, References] = {}
        kinds = _settings(case, "objects")
        # A volume need not be listed.
        for name, _, part in (name.rpartition(".") for name in sorted(case.inputs)):
            if part == "ijk" and f"{name}.background" in case.inputs:
                kinds.setdefault(name, "volume")
        self._objects = {
            n: self._object(n, *kind.split(",")) for n, kind in kinds.items()
        }
        self.ids: References = dict(enumerate(self._objects.values(), 1))
        self.references |= dict.fromkeys(case.params.get("ids", []), self.ids)
        for name, owner in _settings(case, "roots").items():
            tree = self._objects[owner]
            assert isinstance(tree, (Mesh, Bvh))
            groups = np.unique(case.inputs[name]).tolist()
            self.references[name] = {g: Root(tree, g) for g in groups if g >= 0}

    def _object(self, name: str, kind: str, points: str = "") -> Object:
        inputs = self._case.inputs

        def parts(*keys: str) -> dict[str, Array]:
            return {k: inputs[f"{name}.{k}"] for k in keys if f"{name}.{k}" in inputs}

        if kind == "volume":
            return self._volume(name)
        if kind == "bvh":
            return Bvh(name, parts("lowers", "uppers", "groups"))
        if kind == "grid":
            arrays = {"points": inputs[points or f"{name}.points"], **parts("groups")}
            width = inputs[f"{name}.cell_width"].item()
            return HashGrid(name, inputs[f"{name}.dims"].tolist(), width, arrays)
        buffers = {
            key: self._buffer(
                f"{name}.{key}", "wp.vec3" if data.ndim > 1 else "wp.int32", 1
            )
            for key, data in parts("points", "indices", "velocities", "groups").items()
        }
        return Mesh(name, **buffers, winding=True)

    def _volume(self, name: str) -> Volume:
        grid = self._case.grid(f"{name}.")
        volume = Volume(name, grid.buffer)
        if (output := f"{name}.values") in self._case.output_types:
            values = self._case.inputs[output]
            places = np.add.outer(grid.offsets, np.arange(values[:1].nbytes)).astype(
                int
            )
            data = np.frombuffer(grid.buffer, np.uint8)
            volume.memory = Buffer(f"{name}.bytes", data, "wp.uint8", written=True)
            self.arrays[output] = Part(
                volume.memory, finish=lambda after: after[places].view(values.dtype)
            )
        return volume

    def make(self, name: str, declared: Any, spelling: str) -> Argument:
        """`spelling` is an expression for `declared`, should that have no name."""
        case = self._case
        if hasattr(declared, "ndim") and not isinstance(declared, type):
            if first := _settings(case, "aliases").get(name):
                if first not in self._by_argument:
                    raise Refusal("input", f"'{name}' is an alias of no earlier array")
                return self._by_argument[first]
            buffer = self._by_argument[name] = self._array(name, declared, spelling)
            kind = self._types.concrete_array_type(declared)
            buffer.indexed = kind is self._wp.indexedarray
            if buffer.indexed and case.adjoint:
                raise Declined(f"'{name}' is an indexedarray, which no tape takes")
            return buffer
        # A texture's type has fields too.
        if sampler := _settings(case, "samplers").get(name):
            sampler, _, mipmap = sampler.partition(",mip-")
            between, _, levels = mipmap.partition(":")
            kind, *modes = sampler.split(",")
            return Texture(
                name,
                case.inputs[name],
                kind == "linear",
                [mode for mode in modes if mode != "normalized"],
                "normalized" in modes,
                int(levels or 1),
                between == "linear",
            )
        if hasattr(declared, "vars"):
            fields = {
                key: self.make(
                    f"{name}.{key}", var.type, f"{spelling}.vars[{key!r}].type"
                )
                for key, var in declared.vars.items()
            }
            return Struct(spelling, fields)
        if name not in case.inputs:
            return self._objects[name]
        data = case.inputs[name]
        if name in self.references:
            named: int = data.item()
            return self.references[name].get(named, named)
        if data.ndim > 0 or self._types.type_is_generic(declared):
            return Value(
                self._name_of(declared, name, 0, spelling), data.ravel().tolist()
            )
        if declared is self._wp.uint64:
            return int(data.item()) % (1 << 64)
        number: int | float = data.item()
        return bool(number) if declared in (bool, self._wp.bool) else number

    def _name_of(self, declared: Any, name: str, ndim: int, spelling: str) -> str:
        if not hasattr(declared, "vars") and self._types.type_is_generic(declared):
            scalar = SCALARS[self._case.dtypes[name]]
            shape = self._case.inputs[name].shape[ndim:]
            kind = getattr(declared, "_wp_generic_type_str_", "")
            if kind in ("quat_t", "transform_t"):
                return f"wp.types.{'quaternion' if kind == 'quat_t' else 'transformation'}({scalar})"
            if len(shape) == 1:
                return f"wp.types.vector({shape[0]}, {scalar})"
            return f"wp.types.matrix({shape}, {scalar})" if shape else scalar
        own = getattr(declared, "__name__", "")
        return f"wp.{own}" if getattr(self._wp, own, None) is declared else spelling

    def _gradient(self, name: str) -> Array | None:
        case = self._case
        if name in case.output_types:
            return case.seeds.get(name) if name in case.grad_types else None
        if name not in case.wants:
            return None
        return case.initial_grads.get(name, case.grad_types[name].zeros())

    def _buffer(self, name: str, dtype: str, ndim: int) -> Buffer:
        case = self._case
        written = name in case.output_types
        buffer = Buffer(
            name, case.inputs[name], dtype, ndim, self._gradient(name), written
        )
        if name in self.references:
            buffer.references[()] = self.references[name]
        self.arrays[name] = Part(buffer)
        return buffer

    def _array(self, name: str, declared: Any, spelling: str) -> Buffer:
        case = self._case
        ndim = declared.ndim
        if not isinstance(ndim, int) or ndim < 1:
            ndim = case.inputs[name].ndim
        dtype = self._name_of(declared.dtype, name, ndim, f"{spelling}.dtype")
        if not hasattr(declared.dtype, "vars"):
            return self._buffer(name, dtype, ndim)

        # A case has an array for each field of an array of structs.
        fields = [field for field in case.inputs if field.startswith(f"{name}.")]
        shape = case.inputs[fields[0]].shape[:ndim]
        records = np.zeros(shape, declared.dtype.numpy_dtype())
        buffer = Buffer(
            name, records, dtype, ndim, records.copy() if case.adjoint else None
        )
        for field in fields:
            path = field.removeprefix(f"{name}.").split(".")
            field_of(records, path)[...] = case.inputs[field]
            if buffer.grad is not None and (start := self._gradient(field)) is not None:
                field_of(buffer.grad, path)[...] = start
            if field in self.references:
                buffer.references[tuple(path)] = self.references[field]
            buffer.written = buffer.written or field in case.output_types
            self.arrays[field] = Part(
                buffer, finish=functools.partial(field_of, path=path)
            )
        return buffer


def plan(case: Case, library: Library) -> Plan:
    params = case.params
    name = params["kernel"].split(".")[-1]
    try:
        source, origin = _isolated(Sources.of(params))
        kernel = library.evaluate(source, name)
    except Exception as error:  # noqa: BLE001 The file's own code runs here.
        cause = f"{type(error).__name__}: {error}"
        message = f"{params['name']}: Warp cannot define '{name}': {cause}"
        # Only a part of the file runs, and not in the folder or the environment that it is used to.
        is_partial = isinstance(
            error, (ImportError, NameError, OSError, RecursionError)
        )
        if is_partial or params.keys() & {"modules", "arguments"}:
            raise CannotJudge(
                f"{message}; give what it takes from there with --bind, or choose "
                "another Python with --python"
            ) from None
        raise Refusal("input", message) from None
    # No bound is known for its approximations. The run's account says that they are left out.
    kernel.module.options["fast_math"] = False
    if case.adjoint and not (kernel.module.options | kernel.options)["enable_backward"]:
        raise Declined(f"'{name}' has enable_backward=False")
    if case.adjoint and release_of(library.version) < (1, 13):
        raise CannotJudge(
            f"in Warp {library.version} a store leaves the gradient of what it replaces, so the "
            "adjoint of a kernel program needs 1.13 or later; --python chooses another"
        )

    made = _Arguments(case, library)
    arguments = [
        made.make(argument.label, argument.type, f"{name}.adj.args[{i}].type")
        for i, argument in enumerate(kernel.adj.args)
    ]
    dim = params["dim"]
    extents = [int(n) for n in (dim if isinstance(dim, list) else str(dim).split(","))]
    block, plain = params.get("tile_block", 0), params.get("plain_launch", False)
    textures = [a for a in arguments if isinstance(a, Texture)]
    language = Profile()
    if library.wp.floordiv(-1, 2) == 0:
        language["truncating_floordiv"] = True
    return Plan(
        [Launch(source, name, extents, arguments, block, origin, plain, block > 1)],
        outputs={output: made.arrays[output] for output in case.output_types},
        grads=made.arrays,
        references={n: made.ids for n in case.output_types if case.dtypes[n] == "i64"}
        | made.references,
        profile=(texture.SOFTWARE if textures else Profile(weights="f32")) | language,
        cuda_profile=texture.HARDWARE | language if textures else None,
    )

"""The volume ops through wp.volume_*, on grids that adjudge builds or reads."""

from __future__ import annotations

import functools

import numpy as np

from adjudge import Profile
from adjudge.case import Case, Grid
from adjudge.channel import Declined
from adjudge.warp.plan import (
    SCALARS,
    Argument,
    Buffer,
    Launch,
    Plan,
    Volume,
    input_buffer,
    output_buffer,
)

OPS = ["volume."]

_TRANSFORMS = (
    "index_to_world",
    "index_to_world_dir",
    "world_to_index",
    "world_to_index_dir",
)
_POINTS = {"f32": "wp.vec3f", "f64": "wp.vec3d"}

_GEOMETRY = """

@wp.kernel
def lookup_index(grid: wp.uint64, at: wp.array(dtype=wp.vec3i), out: wp.array(dtype=wp.int32)):
    i = wp.tid()
    out[i] = wp.volume_lookup_index(grid, at[i][0], at[i][1], at[i][2])
""" + "".join(
    f"""

@wp.kernel
def {name}_{dtype}(grid: wp.uint64, points: wp.array(dtype={point}), out: wp.array(dtype={point})):
    i = wp.tid()
    out[i] = wp.volume_{name}(grid, points[i])
"""
    for name in _TRANSFORMS
    for dtype, point in _POINTS.items()
)

_ACCESS = """

@wp.kernel
def lookup(grid: wp.uint64, at: wp.array(dtype=wp.vec3i), out: wp.array(dtype={value})):
    i = wp.tid()
    out[i] = wp.volume_lookup(grid, at[i][0], at[i][1], at[i][2], dtype={value})


@wp.kernel
def store(grid: wp.uint64, at: wp.array(dtype=wp.vec3i), values: wp.array(dtype={value})):
    i = wp.tid()
    wp.volume_store(grid, at[i][0], at[i][1], at[i][2], values[i])


@wp.kernel
def put_in_grid_order(
    rows: wp.array(dtype=wp.int32),
    values: wp.array(dtype={value}),
    background: wp.array(dtype={value}),
    voxels: wp.array(dtype={value}),
):
    i = wp.tid()
    if rows[i] >= 0:
        voxels[i] = values[rows[i]]
    else:
        voxels[i] = background[0]
"""


def _value(value_type: str) -> str:
    """Of a name such as "f32x3"."""
    dtype, channels = value_type.split("x")
    if channels == "1":
        return SCALARS[dtype]
    return f"wp.vec{channels}{'f' if dtype == 'f32' else 'd'}"


def _jacobian(value_type: str) -> str:
    dtype, channels = value_type.split("x")
    if channels == "1":
        return f"wp.types.vector(3, {SCALARS[dtype]})"
    return f"wp.types.matrix(({channels}, 3), {SCALARS[dtype]})"


def _sampler(value: str, mode: str, jacobian: bool, indexed: bool) -> str:
    name = "sample" + "_grad" * jacobian + "_index" * indexed
    parameters = ["grid: wp.uint64", "uvw: wp.array(dtype=wp.vec3f)"]
    arguments = f"grid, uvw[i], wp.Volume.{mode.upper()}"
    if indexed:
        parameters += [
            f"voxels: wp.array(dtype={value})",
            f"background: wp.array(dtype={value})",
        ]
        arguments += ", voxels, background[0]"
    parameters.append(f"out: wp.array(dtype={value})")
    if jacobian:
        parameters.append("grad: wp.array(dtype=Jacobian)")
        arguments += ", jacobian"
    body = [
        f"out[i] = wp.volume_{name}({arguments}{'' if indexed else f', dtype={value}'})"
    ]
    if jacobian:
        body = ["jacobian = Jacobian()", *body, "grad[i] = jacobian"]
    head = "".join(f"    {parameter},\n" for parameter in parameters)
    lines = "".join(f"    {line}\n" for line in ["i = wp.tid()", *body])
    return f"\n\n@wp.kernel\ndef {name}_{mode}(\n{head}):\n{lines}"


@functools.cache
def _source(value_type: str, jacobian: bool = False) -> str:
    value = _value(value_type)
    modes = ("closest", "linear") if value_type.startswith("f") else ("closest",)
    start = (
        f"Jacobian = {_jacobian(value_type)}\n"
        if jacobian
        else _ACCESS.format(value=value)
    )
    return start + "".join(
        _sampler(value, mode, jacobian, indexed)
        for mode in modes
        for indexed in (False, True)
    )


def _type_of(case: Case, name: str) -> str:
    return f"{case.dtypes[name]}x{case.inputs[name].shape[1]}"


def _describe(case: Case) -> str:
    if "file" in case.params:
        return f"The grid of {case.params['file']}."
    parts = [
        f"{name} {case.inputs[name].tolist()}"
        for name in ("matrix", "translation", "ijk", "values", "background", "tiles")
        if name in case.inputs and case.inputs[name].size <= 24
    ]
    kind = case.params.get("grid_type", "value")
    return f"A NanoVDB {kind} grid{' with ' * bool(parts)}{', '.join(parts)}."


def _voxel_data(
    case: Case, grid: Grid, values: Buffer, background: Buffer, launches: list[Launch]
) -> Buffer:
    """Warp wants a row for each of the grid's indices, in the grid's order."""
    if "file" in case.params:
        return values
    first = case.params.get("first_index", 0)
    rows = np.full(grid.index_count, -1, np.int32)
    rows[grid.indices] = first + np.arange(len(grid.indices))
    if np.array_equal(rows[first:], np.arange(first, grid.index_count)):
        return values
    data = np.zeros((len(rows), values.data.shape[1]), values.data.dtype)
    voxels = Buffer("voxels", data, values.dtype, written=True)
    if values.grad is not None or (
        background.grad is not None and (rows[first:] < 0).any()
    ):
        voxels.grad = data
    arguments = [Buffer("rows", rows, "wp.int32"), values, background, voxels]
    launches.append(
        Launch(
            _source(_type_of(case, "values")),
            "put_in_grid_order",
            [len(rows)],
            arguments,
        )
    )
    return voxels


def _sample(case: Case, name: str, grid: Grid, volume: Volume) -> Plan:
    indexed, jacobian = name.endswith("_index"), "_grad" in name
    value_type = (
        _type_of(case, "values")
        if indexed
        else case.params.get("value_type", grid.value_type)
    )
    if jacobian and value_type.endswith("x4"):
        raise Declined("Warp documents no Jacobian for four components")
    value = _value(value_type)
    launches: list[Launch] = []
    grads = {"uvw": input_buffer(case, "uvw", "wp.vec3f")}
    arguments: list[Argument] = [volume, grads["uvw"]]
    if indexed:
        values = grads["values"] = input_buffer(case, "values", value)
        background = grads["background"] = input_buffer(case, "background", value)
        background.data = background.data[np.newaxis]
        if background.grad is not None:
            background.grad = background.grad[np.newaxis]
        arguments += [_voxel_data(case, grid, values, background, launches), background]
    outputs = {"out": output_buffer(case, "out", value)}
    if jacobian:
        outputs["grad"] = output_buffer(case, "grad", "Jacobian")
    kernel = f"{name}_{case.params['mode']}"
    count = len(case.inputs["uvw"])
    launches.append(
        Launch(
            _source(value_type, jacobian),
            kernel,
            [count],
            [*arguments, *outputs.values()],
        )
    )
    return Plan(launches, outputs, grads, profile=Profile(weights="f32"))


def _lookup(
    case: Case, volume: Volume, value_type: str, at: str, out: Buffer
) -> Launch:
    voxels = input_buffer(case, at, "wp.vec3i")
    return Launch(_source(value_type), "lookup", [len(out.data)], [volume, voxels, out])


def _store(case: Case, grid: Grid, volume: Volume) -> Plan:
    if case.adjoint:
        raise Declined("Warp documents no adjoint of a store")
    stored = _type_of(case, "new_values")
    at = input_buffer(case, "at", "wp.vec3i")
    values = input_buffer(case, "new_values", _value(stored))
    launches = [Launch(_source(stored), "store", [len(at.data)], [volume, at, values])]
    held = grid.value_type or stored
    outputs = {
        name: output_buffer(case, name, _value(held)) for name in case.output_types
    }
    places = {"out": "ijk" if "ijk" in case.inputs else "at", "probed": "probes"}
    launches += [
        _lookup(case, volume, held, places[name], out) for name, out in outputs.items()
    ]
    return Plan(launches, outputs)


def plan(case: Case) -> Plan:
    name = case.op.removeprefix("volume.")
    grid = case.grid()
    volume = Volume("grid", grid.buffer, _describe(case))
    if name.startswith("sample"):
        return _sample(case, name, grid, volume)
    if name == "store":
        return _store(case, grid, volume)
    if name == "lookup":
        value_type = case.params.get("value_type", grid.value_type)
        out = output_buffer(case, "out", _value(value_type))
        return Plan([_lookup(case, volume, value_type, "at", out)], {"out": out})
    if name == "lookup_index":
        at = input_buffer(case, "at", "wp.vec3i")
        out = output_buffer(case, "out", "wp.int32")
        return Plan(
            [Launch(_GEOMETRY, name, [len(out.data)], [volume, at, out])], {"out": out}
        )
    dtype = case.dtypes["points"]
    points = input_buffer(case, "points", _POINTS[dtype])
    out = output_buffer(case, "out", _POINTS[dtype])
    launch = Launch(
        _GEOMETRY, f"{name}_{dtype}", [len(out.data)], [volume, points, out]
    )
    return Plan([launch], {"out": out}, {"points": points})

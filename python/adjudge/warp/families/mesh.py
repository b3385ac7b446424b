"""mesh.* through Warp's geometry builtins."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from adjudge.case import Case
from adjudge.warp.plan import Buffer, Launch, Mesh, Plan, input_buffer, output_buffer

OPS = ["mesh."]

_VECTORS = {"point", "start", "dir", "normal", "p1", "q1", "p2", "q2"}
_CORNERS = "v0 v1 v2 u0 u1 u2"
_FOUND = "result face u v"


class _Call(NamedTuple):
    builtin: str
    inputs: str
    outputs: str = "out"  # Several are the fields of a struct.
    params: str = ""
    out: str = "wp.vec3"
    vector: str = "wp.vec3"

    @property
    def has_mesh(self) -> bool:
        return self.builtin.startswith("mesh_")

    def dtype_of(self, name: str) -> str:
        if name in _VECTORS or name in _CORNERS.split():
            return self.vector
        if name in ("result", "face", "n_sample"):
            return "int"
        return self.out if name == "out" else "float"


def _signed(rule: str, params: str) -> _Call:
    return _Call(f"mesh_query_point{rule}", "point max_dist", f"{_FOUND} sign", params)


_CALLS = {
    call.builtin.removeprefix("mesh_") + call.vector.removeprefix("wp.vec3"): call
    for call in (
        _Call("mesh_eval_position", "face bary_u bary_v"),
        _Call("mesh_eval_velocity", "face bary_u bary_v"),
        _Call("mesh_eval_face_normal", "face"),
        _Call("mesh_query_point_no_sign", "point max_dist", _FOUND),
        _Call("mesh_query_furthest_point_no_sign", "point min_dist", _FOUND),
        _signed("", ""),
        _signed("_sign_normal", "epsilon"),
        _signed("_sign_parity", "n_sample perturbation_scale"),
        _signed("_sign_winding_number", "accuracy threshold"),
        _Call("mesh_query_ray", "start dir max_t", f"{_FOUND} sign t normal"),
        _Call("mesh_query_ray_anyhit", "start dir max_t", out="int"),
        _Call("mesh_query_ray_count_intersections", "start dir", out="int"),
        _Call("closest_point_edge_edge", "p1 q1 p2 q2 epsilon"),
        _Call("intersect_tri_tri", _CORNERS, out="int"),
        _Call("intersect_tri_tri", _CORNERS, out="int", vector="wp.vec3d"),
    )
}


def _kernel(name: str, call: _Call) -> str:
    mesh = ["mesh"] if call.has_mesh else []
    inputs, outputs, params = (
        x.split() for x in (call.inputs, call.outputs, call.params)
    )
    parameters = [
        *(f"{each}: wp.uint64" for each in mesh),
        *(f"{each}: {call.dtype_of(each)}" for each in params),
        *(
            f"{each}: wp.array(dtype={call.dtype_of(each)})"
            for each in inputs + outputs
        ),
    ]
    arguments = [*mesh, *(f"{each}[i]" for each in inputs), *params]
    value = f"wp.{call.builtin}({', '.join(arguments)})"
    body = [f"out[i] = int({value})" if call.out == "int" else f"out[i] = {value}"]
    if len(outputs) > 1:
        # Warp defines the fields only on a hit, and of a ray's `sign` only the sign.
        fields = {"result": "1", "sign": "wp.sign(found.sign)"}
        body = [
            f"found = {value}",
            "if found.result:",
            *(f"    {o}[i] = {fields.get(o, f'found.{o}')}" for o in outputs),
            "else:",
            *(f"    {o}[i] = {call.dtype_of(o)}(0)" for o in outputs),
        ]
    head = "".join(f"    {each},\n" for each in parameters)
    lines = "".join(f"    {line}\n" for line in ["i = wp.tid()", *body])
    return f"\n\n@wp.kernel\ndef apply_{name}(\n{head}):\n{lines}"


_SOURCE = "".join(_kernel(name, call) for name, call in _CALLS.items())


def _mesh(case: Case) -> Mesh:
    def buffer(name: str, dtype: str, shape: tuple[int, ...]) -> Buffer:
        return Buffer(
            name, np.ascontiguousarray(case.inputs[name]).reshape(shape), dtype
        )

    moves = "velocities" in case.inputs
    return Mesh(
        "mesh",
        buffer("points", "wp.vec3", (-1, 3)),
        buffer("indices", "int", (-1,)),
        buffer("velocities", "wp.vec3", (-1, 3)) if moves else None,
        winding="accuracy" in case.params,
    )


def plan(case: Case) -> Plan:
    name = case.op.removeprefix("mesh.") + (
        "d" if case.dtypes.get("v0") == "f64" else ""
    )
    call = _CALLS[name]
    inputs = {n: input_buffer(case, n, call.dtype_of(n)) for n in call.inputs.split()}
    outputs = {
        n: output_buffer(case, n, call.dtype_of(n)) for n in call.outputs.split()
    }
    arguments = [
        *([_mesh(case)] if call.has_mesh else []),
        *(case.params[each] for each in call.params.split()),
        *inputs.values(),
        *outputs.values(),
    ]
    count = len(next(iter(inputs.values())).data)
    return Plan(
        [Launch(_SOURCE, f"apply_{name}", [count], arguments)],
        outputs=outputs,
        grads=inputs,
        declined_grads=[n for n in ("points", "velocities") if n in case.grad_types],
    )

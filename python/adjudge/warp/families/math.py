"""math.* through Warp's builtins, as their rows name them."""

from __future__ import annotations

from adjudge import Profile
from adjudge.case import Case, MathCall
from adjudge.channel import Declined
from adjudge.warp.plan import SCALARS, Launch, Plan, input_buffer, output_buffer

OPS = ["math."]

_SUFFIXES = {"f16": "h", "f32": "f", "f64": "d"}


def _warp_type(kind: str, dtype: str) -> str:
    if kind in ("scalar", "int"):
        return SCALARS[dtype]
    if kind in ("quat", "transform", "vec2", "vec3", "vec4"):
        return f"wp.{kind}{_SUFFIXES[dtype]}"
    if kind in ("mat2x2", "mat3x3", "mat4x4"):
        return f"wp.{kind.replace('x', '')}{_SUFFIXES[dtype]}"
    if kind.startswith("vec"):
        return f"wp.types.vector({kind[3:]}, {SCALARS[dtype]})"
    return f"wp.types.matrix(({kind[3:].replace('x', ', ')}), {SCALARS[dtype]})"


def _is_offered(call: MathCall) -> bool:
    return call.arguments[0].dtype == "f32" or not call.warp["only_f32"]


def _body(call: MathCall) -> list[str]:
    arguments = [f"{argument.name}[n]" for argument in call.arguments]
    first = call.results[0]
    if call.warp["in_place"]:
        return [
            f"changed = {arguments[0]}",
            f"wp.{call.name}(changed, {', '.join(arguments[1:])})",
            "out[n] = changed",
        ]
    function = f"wp.{call.name}"
    if call.warp["constructs"]:
        function = _warp_type(first.kind, first.dtype)
    value = f"{function}({', '.join(arguments)})"
    if call.warp["expression"]:
        named = {each.name: f"{each.name}[n]" for each in call.arguments}
        value = call.warp["expression"].format(**named)
    if len(call.results) == 1:
        return [
            f"out[n] = wp.int32({value})"
            if first.kind == "int"
            else f"out[n] = {value}"
        ]
    names = [result.name for result in call.results]
    return [
        f"{', '.join(f'{name}_n' for name in names)} = {value}",
        *(f"{name}[n] = {name}_n" for name in names),
    ]


def _kernel(call: MathCall) -> str:
    arrays = "".join(
        f"    {each.name}: wp.array(dtype={_warp_type(each.kind, each.dtype)}),\n"
        for each in (*call.arguments, *call.results)
    )
    body = "".join(f"    {line}\n" for line in ["n = wp.tid()", *_body(call)])
    return f"\n\n@wp.kernel\ndef apply_{call.name}(\n{arrays}):\n{body}"


def plan(case: Case) -> Plan:
    calls = case.math_calls()
    call = next(each for each in calls if f"math.{each.name}" == case.op)
    if not _is_offered(call):
        raise Declined(f"Warp has {call.name} in f32 only")
    inputs = {
        each.name: input_buffer(case, each.name, _warp_type(each.kind, each.dtype))
        for each in call.arguments
    }
    outputs = {
        each.name: output_buffer(case, each.name, _warp_type(each.kind, each.dtype))
        for each in call.results
    }
    # All the builtins that take these types share a module, which saves compiling each alone.
    source = "".join(_kernel(each) for each in calls if _is_offered(each))
    count = len(case.inputs[call.arguments[0].name])
    buffers = [*inputs.values(), *outputs.values()]
    ulp = call.warp["glibc_ulp"] if call.results[0].dtype == "f64" else 0
    return Plan(
        [Launch(source, f"apply_{call.name}", [count], buffers)],
        outputs=outputs,
        grads=inputs,
        profile=Profile(library_ulp=ulp + 0.5) if ulp else Profile(),
        # Every gradient is added with an atomic, which flushes subnormals.
        cuda_profile=Profile(flush_to_zero=case.adjoint),
    )

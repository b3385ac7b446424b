"""random.* through Warp's builtins of the same names."""

from __future__ import annotations

from adjudge.case import Case
from adjudge.warp.plan import SCALARS, Launch, Plan, input_buffer, output_buffer

OPS = ["random."]

_TYPES = {"i": "wp.int32", "u": "wp.uint32", "f": "wp.float32"}
_POINTS = ["x:f", "xy:2", "xyz:3", "xyzt:4"]
_PERIODS = ["px:i", "py:i", "pz:i", "pt:i"]

# Each group shares a module. A call is a name, the arguments and the result; a digit is a vector.
_MODULES = [
    [
        "rand_init seed:i u",
        "rand_init seed:i offset:i u",
        *(f"rand{t} state:u {t}" for t in "iuf"),
        *(f"rand{t} state:u low:{t} high:{t} {t}" for t in "iuf"),
        "randn state:u f",
        "poisson state:u lam:f u",
        "sample_cdf state:u cdf:f i",
        "sample_triangle state:u 2",
        *(f"sample_unit_{shape} state:u 2" for shape in ("ring", "disk", "square")),
        "sample_unit_cube state:u 3",
        *(
            f"sample_unit_{half}sphere{part} state:u 3"
            for half in ("", "hemi")
            for part in ("", "_surface")
        ),
    ],
    [
        *(f"noise state:u {point} f" for point in _POINTS),
        *(
            f"pnoise state:u {point} {' '.join(_PERIODS[: i + 1])} f"
            for i, point in enumerate(_POINTS)
        ),
    ],
    *(
        [f"curlnoise state:u {point} octaves:u lacunarity:f gain:f {result}"]
        for point, result in zip(_POINTS[1:], "233", strict=True)
    ),
]


class _Call:
    def __init__(self, text: str) -> None:
        self.name, *arguments, result = text.split()
        self.inputs = {
            name: _warp_type(letter)
            for name, letter in (argument.split(":") for argument in arguments)
        }
        self.outputs = {"out": _warp_type(result)}
        if "state" in self.inputs and not self.name.endswith("noise"):
            self.outputs["next"] = SCALARS["u32"]
        self.kernel = "_".join([self.name, *self.inputs])

    def source(self) -> str:
        first, *rest = self.inputs
        arrays = "".join(
            f"    {name}: wp.array(dtype={dtype}),\n"
            for name, dtype in (self.inputs | self.outputs).items()
        )
        others = "".join(f", {n}" if n == "cdf" else f", {n}[n]" for n in rest)
        lines = [
            "n = wp.tid()",
            f"own = {first}[n]",
            f"out[n] = wp.{self.name}(own{others})",
            *(["next[n] = own"] if "next" in self.outputs else []),
        ]
        body = "".join(f"    {line}\n" for line in lines)
        return f"\n\n@wp.kernel\ndef {self.kernel}(\n{arrays}):\n{body}"


def _warp_type(letter: str) -> str:
    return _TYPES.get(letter, f"wp.vec{letter}")


def plan(case: Case) -> Plan:
    call, module = next(
        (call, module)
        for module in _MODULES
        for call in map(_Call, module)
        if f"random.{call.name}" == case.op and set(call.inputs) == set(case.inputs)
    )
    inputs = {n: input_buffer(case, n, dtype) for n, dtype in call.inputs.items()}
    outputs = {n: output_buffer(case, n, dtype) for n, dtype in call.outputs.items()}
    source = "".join(_Call(text).source() for text in module)
    count = case.output_types["out"].shape[0]
    buffers = [*inputs.values(), *outputs.values()]
    return Plan(
        [Launch(source, call.kernel, [count], buffers)], outputs=outputs, grads=inputs
    )

"""Writes a plan as a script that needs only Warp and NumPy, for a bug report."""

from __future__ import annotations

import ast
import base64
import functools
import keyword
import math
import re
import textwrap
import zlib
from typing import Any

import numpy as np

from adjudge import Array, Arrays
from adjudge.case import Case
from adjudge.warp import objects
from adjudge.warp.execution import holds_bf16
from adjudge.warp.layout import Layout
from adjudge.warp.library import PREAMBLE, Library
from adjudge.warp.plan import (
    Argument,
    Buffer,
    Bvh,
    HashGrid,
    Mesh,
    Object,
    Part,
    Plan,
    Root,
    Struct,
    Texture,
    Value,
    Volume,
)

_MOST_LITERAL_NUMBERS = 256


def _number(value: Any) -> str:
    if isinstance(value, (list, np.ndarray)):
        return f"[{', '.join(map(_number, value))}]"
    if isinstance(value, (float, np.floating)) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    return str(value)  # NumPy gives the fewest digits that read back the same.


def _packed(data: bytes, dtype: str) -> str:
    text = base64.b64encode(zlib.compress(data, 9)).decode()
    lines = "".join(f'\n    "{text[at : at + 96]}"' for at in range(0, len(text), 96))
    return f"np.frombuffer(zlib.decompress(base64.b64decode({lines}\n)), np.{dtype})"


def _literal(array: Array) -> str:
    dtype = array.dtype.name
    if array.dtype.kind == "f" and array.size > 0 and np.isnan(array).all():
        return f"np.full({array.shape}, np.nan, np.{dtype})"
    if not array.any() and not np.signbit(array).any():
        return f"np.zeros({array.shape}, np.{dtype})"
    if array.size > _MOST_LITERAL_NUMBERS:
        return f"{_packed(array.tobytes(), dtype)}.reshape({array.shape})"
    return f"np.array({_number(array if array.ndim else array[()])}, np.{dtype})"


@functools.cache
def only_what_is_used(source: str, expressions: str) -> str:
    """Leaves out the kernels that are not launched."""
    lines = source.splitlines()
    used = set(re.findall(r"\w+", expressions))
    for node in reversed(ast.parse(source).body):
        if not isinstance(node, ast.FunctionDef) or node.name in used:
            continue
        if any("kernel" in ast.unparse(decorator) for decorator in node.decorator_list):
            del lines[node.decorator_list[0].lineno - 1 : node.end_lineno]
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines).replace(PREAMBLE, "")).strip()


def _comment(text: str) -> list[str]:
    lines = [re.sub(r"[^\x20-\x7e]", "?", line) for line in text.splitlines()]
    return [f"# {part}" for line in lines for part in textwrap.wrap(line, 98)]


class _Writer:
    def __init__(self, library: Library, taken: set[str]) -> None:
        self._library = library
        self._taken = taken | {"np", "wp", "zlib", "base64", "device", "tape", "print"}
        self._taken |= {"host", "real", "root_of", "find_root"}
        self.names: dict[Argument, str] = {}
        self.lines: list[str] = []

    def expression(self, source: str, argument: Argument) -> str:
        if isinstance(argument, (int, float)):
            return _number(argument)
        if isinstance(argument, Value):
            return f"{argument.dtype}({_number(list(argument.scalars))[1:-1]})"
        if isinstance(argument, Root):
            if objects.ROOTS not in self.lines:
                self.lines.append(objects.ROOTS)
            tree = self.expression(source, argument.tree).removesuffix(".id")
            return f"root_of({tree}, {argument.group})"
        if argument not in self.names:
            self.names[argument] = self._define(source, argument)
        return self.names[argument] + (".id" if isinstance(argument, Object) else "")

    def _fresh(self, wish: str) -> str:
        name = re.sub(r"\W", "_", wish)
        while name in self._taken or keyword.iskeyword(name):
            name += "_"
        self._taken.add(name)
        return name

    def _define(self, source: str, argument: Buffer | Texture | Object | Struct) -> str:
        if isinstance(argument, Struct):
            members = {
                key: self.expression(source, m) for key, m in argument.fields.items()
            }
            name = self._fresh(argument.dtype.lower())
            self.lines.append(f"{name} = {argument.dtype}()")
            self.lines += [
                f"{name}.{key} = {member}" for key, member in members.items()
            ]
            return name
        name = self._fresh(argument.name)
        if isinstance(argument, Buffer):
            self._buffer(name, argument, self._library.evaluate(source, argument.dtype))
            self._refer(source, name, argument)
            if argument.indexed:
                self.lines.append(f"{name} = wp.indexedarray({name})")
        elif isinstance(argument, (Bvh, HashGrid)):
            self.lines += objects.statements(name, argument, _literal)
        elif isinstance(argument, Mesh):
            keywords = [
                f"{key}={self.expression(source, buffer)}"
                for key, buffer in argument.buffers().items()
            ]
            keywords += ["support_winding_number=True"] if argument.winding else []
            self.lines.append(f"{name} = wp.Mesh({', '.join(keywords)})")
        elif isinstance(argument, Volume) and argument.memory is not None:
            memory = self.expression(source, argument.memory)
            self.lines.append(f"{name} = wp.Volume({memory}, copy=False)")
        elif isinstance(argument, Volume):
            data = _packed(argument.buffer, "uint8")
            self.lines += _comment(argument.note)
            self.lines.append(f"{name} = wp.Volume(wp.array({data}, device=device))")
        else:
            modes = "".join(
                f"wp.TextureAddressMode.{m.upper()}, " for m in argument.address
            )
            between = "LINEAR" if argument.blends_levels else "CLOSEST"
            mipmap = [
                f"    num_mip_levels={argument.levels},",
                f"    mip_filter_mode=wp.TextureFilterMode.{between},",
            ]
            self.lines += [
                f"{name} = wp.Texture{len(argument.address)}D(",
                f"    {_literal(argument.texels)},",
                "    filter_mode=wp.TextureFilterMode."
                + ("LINEAR," if argument.linear else "CLOSEST,"),
                f"    address_mode=({modes.strip()}),",
                f"    normalized_coords={argument.normalized},",
                *(mipmap if argument.levels != 1 else []),
                "    device=device,",
                ")",
            ]
        return name

    def _refer(self, source: str, name: str, buffer: Buffer) -> None:
        """Puts the real ids and roots in."""
        for path, references in buffer.references.items():
            items = [
                f"{n}: {self.expression(source, r)}" for n, r in references.items()
            ]
            field = "host" + "".join(f"[{key!r}]" for key in path)
            self.lines += [
                f"host, real = {name}.numpy().copy(), {{{', '.join(items)}}}",
                f"{field}.flat = [real.get(number, number) for number in {field}.flat]",
                f"{name}.assign(host)",
            ]

    def _buffer(self, name: str, buffer: Buffer, dtype: Any) -> None:
        layout = Layout.of(buffer, holds_bf16(self._library, dtype))
        shape = layout.shape[: buffer.ndim]

        def array(data: Array) -> str:
            if layout.dense and data.dtype.names is None and not hasattr(dtype, "vars"):
                start = f"wp.array({_literal(data)}, "
            else:
                memory = self._fresh(f"{name}_memory")
                packed = _packed(layout.pack(data), "uint8")
                self.lines.append(f"{memory} = wp.array({packed}, device=device)")
                start = (
                    f"wp.array(ptr={memory}.ptr + {layout.byte_offset}, "
                    f"strides={layout.byte_strides[: buffer.ndim]}, "
                )
            return f"{start}dtype={buffer.dtype}, shape={shape}, device=device)"

        self.lines.append(f"{name} = {array(buffer.data)}")
        if buffer.grad is not None:
            self.lines.append(f"{name}.grad = {array(buffer.grad)}")


def _reading(name: str, part: Part, gradient: bool) -> str:
    def item(index: slice | int) -> str:
        if isinstance(index, int):
            return str(index)
        return f"{index.start or ''}:{'' if index.stop is None else index.stop}"

    text = f"{name}.grad" if gradient else name
    if "bfloat16" in part.buffer.dtype:
        text = (
            f"({text}.numpy().view(np.uint16).astype(np.uint32) << 16).view(np.float32)"
        )
    else:
        text += ".numpy()"
    return f"{text}[{', '.join(map(item, part.index))}]" if part.index else text


def write(
    library: Library, case: Case, plan: Plan, heading: str, expected: Arrays, cuda: bool
) -> str:
    """`expected` has the exact outputs, or the exact gradients of an adjoint case."""
    kernels: dict[str, str] = {}
    for launch in plan.launches:
        kernels[launch.source] = f"{kernels.get(launch.source, '')} {launch.kernel}"
    source = "\n\n\n".join(only_what_is_used(*each) for each in kernels.items())
    writer = _Writer(
        library, set(re.findall(r"^(?:def |class )?(\w+)", source, re.MULTILINE))
    )

    steps = []
    for launch in plan.launches:
        arguments = ", ".join(
            writer.expression(launch.source, a) for a in launch.arguments
        )
        tiled = f"block_dim={launch.tile_block}, " if launch.tile_block else ""
        if launch.cpu_blocks and hasattr(library.wp.config, "enable_cpu_blocks"):
            steps.append("wp.config.enable_cpu_blocks = True")
        way = "launch_tiled" if tiled and not launch.plain_launch else "launch"
        steps.append(
            f"wp.{way}({launch.kernel}, dim={tuple(launch.dim)}, "
            f"inputs=[{arguments}], {tiled}device=device)"
        )
    if case.adjoint:
        steps = [
            "with wp.Tape() as tape:",
            *(f"    {step}" for step in steps),
            "tape.backward()",
        ]
    steps.append("")
    for name, part in plan.results(case).items():
        label = f"d {name}" if case.adjoint else name
        reading = _reading(writer.names[part.buffer], part, case.adjoint)
        steps.append(f"print({label + ', from Warp:'!r}, {reading}.ravel())")
        if name in expected:
            steps.append(
                f"print({label + ', exact:    '!r}, {_literal(expected[name].ravel())})"
            )

    body = "\n".join(
        [f'device = "{"cuda:0" if cuda else "cpu"}"', *writer.lines, "", *steps]
    )
    future = re.compile(r"^from __future__ .*\n?", re.MULTILINE)
    imports = [line.strip() for line in future.findall(source)]
    imports += ["import base64", "import zlib", ""] if "zlib." in body else []
    head = "\n".join([*_comment(heading), *imports, "import numpy as np", PREAMBLE])
    return f"{head}\n\n{future.sub('', source).strip()}\n\n\n{body}\n"

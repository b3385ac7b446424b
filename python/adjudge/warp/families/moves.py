"""The tile ops that move, map and order elements, and the atomics.

A tile's shape is part of a Warp kernel, so each has a module of its own. Warp's arrays have at
most four axes, so a batch of tiles lies end to end along the first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from adjudge import Profile
from adjudge.case import Case
from adjudge.channel import Declined
from adjudge.warp.library import Library
from adjudge.warp.plan import (
    SCALARS,
    Buffer,
    Launch,
    Part,
    Plan,
    input_buffer,
    output_buffer,
)

Shape = tuple[int, ...]

_BLOCK = 64
_MOST_THREADS = 1024
_TILE_MEMORY = 256 << 10

_SQUARE = """

@wp.func
def square(x: E):
    return {product}(x, x)
"""

_MADD = """

@wp.func
def madd(x: E, y: E, alpha: {scalar}):
    return alpha * x + y
"""


def _listed(items: Iterable[object]) -> str:
    return "(" + "".join(f"{item}, " for item in items).rstrip() + ")"


class _Kernel:
    """One kernel as it is written, with its arguments."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.name = case.op.partition(".")[2]
        self.scalar = SCALARS[case.dtypes["a"]]
        self.vectors = bool(case.params.get("vectors"))
        length = case.inputs["a"].shape[-1]
        element = f"wp.types.vector({length}, {self.scalar})"
        self.head = f"\nE = {element if self.vectors else self.scalar}\n"
        self.body: list[str] = []
        self.buffers: dict[str, Buffer] = {}
        self.grads: dict[str, Buffer | Part] = {}
        self.batches = len(next(case.inputs[n] for n in _BATCHED if n in case.inputs))
        self.threads = 0  # If the block must have just this many.
        self._tile_bytes = 0

    def shape(self, name: str) -> Shape:
        """Of one tile of a batch."""
        inputs = self.case.inputs
        shape = (inputs[name] if name in inputs else self.case.output_types[name]).shape
        return tuple(shape[1 : len(shape) - self.vectors])

    def array(self, name: str, dtype: str = "E", ndim: int = 0) -> str:
        inputs = self.case.inputs
        if name in inputs:
            buffer = self.grads[name] = input_buffer(self.case, name, dtype)
        else:
            buffer = output_buffer(self.case, name, dtype)
        buffer.ndim = ndim or buffer.data.ndim - (self.vectors and dtype == "E")
        # Warp misplaces the gradient of vectors that lie no whole number of them apart.
        element = buffer.data.itemsize * math.prod(buffer.data.shape[-1:])
        if self.vectors and any(step % element for step in buffer.data.strides[:-1]):
            buffer.data = np.ascontiguousarray(buffer.data)
        self.buffers[name] = buffer
        return name

    def updated(self) -> str:
        """`a` in place. The backward pass turns the seed into its gradient."""
        a = np.array(self.case.inputs["a"])
        seed = self.case.seeds.get("out")
        out = Buffer("out", a, "E", a.ndim - self.vectors, seed, written=True)
        prior = self.case.initial_grads.get("a")
        self.grads["a"] = Part(out, (), None if prior is None else prior.__add__)
        self.buffers["out"] = out
        return "out"

    def _end_to_end(self, name: str, dtype: str, shape: Shape) -> str:
        buffer = self.buffers[self.array(name, dtype, len(shape))]
        self._tile_bytes += 2 * math.prod(buffer.data.shape[1:]) * buffer.data.itemsize
        element = buffer.data.shape[len(shape) + 1 :]
        joined = (self.batches * shape[0], *shape[1:], *element)
        buffer.data = buffer.data.reshape(joined)
        buffer.grad = None if buffer.grad is None else buffer.grad.reshape(joined)
        return _listed([f"i * {shape[0]}", *[0] * (len(shape) - 1)])

    def load(self, name: str, dtype: str = "E", storage: str = "register") -> str:
        shape = self.shape(name) if dtype == "E" else self.case.inputs[name].shape[1:]
        offset = self._end_to_end(name, dtype, shape)
        self.body.append(
            f'tile_{name} = wp.tile_load({name}, shape={shape}, offset={offset}, storage="{storage}")'
        )
        return f"tile_{name}"

    def store(self, tile: str, name: str = "out", dtype: str = "E") -> None:
        offset = self._end_to_end(name, dtype, self.shape(name) or (1,))
        self.body.append(f"wp.tile_store({name}, {tile}, offset={offset})")

    def coordinates(self, name: str, row: str) -> list[str]:
        columns = self.case.inputs[self.array(name, "wp.int32")].shape[-1]
        return [f"{name}[{row}, {column}]" for column in range(columns)]

    def plan(self, points: int | None = None) -> Plan:
        """With `points` it has no tiles, but that many threads for each of the batch."""
        if self._tile_bytes > _TILE_MEMORY:
            raise Declined(f"the tiles need {self._tile_bytes} bytes")
        parameters = "".join(
            f"    {name}: wp.array(dtype={buffer.dtype}, ndim={buffer.ndim}),\n"
            for name, buffer in self.buffers.items()
        )
        options = "" if self.case.grad_types else "(enable_backward=False)"
        tid = "i, lane" if any("lane" in line for line in self.body) else "i"
        body = "".join(f"    {line}\n" for line in [f"{tid} = wp.tid()", *self.body])
        kernel = f"run_{self.name}"
        source = (
            f"{self.head}\n\n@wp.kernel{options}\ndef {kernel}(\n{parameters}):\n{body}"
        )
        launch = Launch(source, kernel, [self.batches], list(self.buffers.values()))
        if points is None:
            launch.tile_block = self.threads or _BLOCK
            launch.cpu_blocks = self.threads > 1
        else:
            launch.dim = [self.batches, points]
        dtype = self.case.dtypes["a"]
        narrow = dtype in ("f16", "bf16") and self.name != "astype"
        return Plan(
            [launch],
            {name: self.buffers[name] for name in self.case.output_types},
            self.grads,
            profile=Profile(accumulator=dtype) if narrow else Profile(),
        )


# The first of these that a case has tells the size of its batch.
_BATCHED = ("offsets", "indices", "a")


def _box(k: _Kernel) -> Plan:
    where = f"offset={_listed(k.coordinates('offsets', 'i'))}"
    indices = ""
    if k.name.endswith("indexed"):
        indices = k.load("indices", "wp.int32", "shared") + ", "
        where += f", axis={k.case.params['axis'] % len(k.case.inputs['offsets'].T)}"
    if k.name.startswith("load"):
        shape = k.shape("out")
        k.store(f"wp.tile_{k.name}({k.array('a')}, {indices}shape={shape}, {where})")
    elif k.name == "assign":
        whole = k.load("a", storage="shared")
        k.body.append(f"wp.tile_assign({whole}, {k.load('t')}, {where})")
        k.store(whole)
    else:
        call = f"wp.tile_{k.name}({k.updated()}, {indices}{k.load('t')}, {where})"
        k.store(call, "old") if "old" in k.case.output_types else k.body.append(call)
    return k.plan()


def _atomic(k: _Kernel) -> Plan:
    if k.name in ("min", "max") and k.case.dtypes["a"] == "f16":
        raise Declined(f"wp.atomic_{k.name} takes no f16")
    at = ", ".join(k.coordinates("indices", "i, lane"))
    update = f"wp.atomic_{k.name}({k.updated()}, {at}, {k.array('t')}[i, lane])"
    k.body.append(f"{k.array('old')}[i, lane] = {update}")
    return k.plan(k.case.inputs["indices"].shape[1])


def _points(k: _Kernel) -> Plan:
    whole = k.load("a", storage="shared")
    at = ", ".join(k.coordinates("indices", "i, p"))
    k.body += [
        "for first in range(0, indices.shape[1], wp.block_dim()):",
        "    p = wp.min(first + lane, indices.shape[1] - 1)",
    ]
    if k.name == "extract":
        k.body += [
            f"    value = wp.tile_extract({whole}, {at})",
            "    if p == first + lane:",
            f"        {k.array('out')}[i, p] = value",
        ]
        return k.plan()
    takes = "p == first + lane"
    if "mask" in k.case.inputs:
        takes += f" and int({k.array('mask', 'wp.uint8')}[i, p]) != 0"
    k.body.append(f"    wp.tile_{k.name}({whole}, {at}, {k.array('t')}[i, p], {takes})")
    k.store(whole)
    return k.plan()


def _view(k: _Kernel) -> Plan:
    a, params = k.load("a", storage="shared"), k.case.params
    if k.name == "slice_indexed":
        slices = [":"] * len(k.shape("a"))
        slices[params["axis"]] = k.load("indices", "wp.int32", "shared")
        k.store(f"{a}[{', '.join(slices)}]")
    elif k.name == "astype":
        dtype = SCALARS[params["dtype"]]
        k.store(f"wp.tile_astype({a}, dtype={dtype})", "out", dtype)
    elif "shape" in params:
        k.store(f"wp.tile_{k.name}({a}, shape={k.shape('out')})")
    else:
        axis = f", axis=({params['axis']},)" if "axis" in params else ""
        k.store(f"wp.tile_{k.name}({a}{axis})")
    return k.plan()


def _per_thread(k: _Kernel) -> Plan:
    side = "a" if k.name == "tile" else "out"
    k.threads, *value = k.shape(side)
    if k.threads > _MOST_THREADS:
        raise Declined(f"a block has at most {_MOST_THREADS} threads")
    kinds = ("E", "wp.types.vector({0[0]}, E)", "wp.types.matrix({0}, E)")
    k.head += f"V = {kinds[len(value)].format(tuple(value))}\n"
    own = f"{k.array(side, 'V', 2)}[i, lane]"
    if k.name == "tile":
        k.body.append(f"value = {own}")
        k.store(f"wp.tile(value, preserve_type={k.vectors})")
    else:
        k.body.append(f"{own} = wp.untile({k.load('a')})")
    return k.plan()


def _elementwise(k: _Kernel) -> Plan:
    tiles = ", ".join(k.load(name) for name in "ab" if name in k.case.inputs)
    alpha = f"{k.array('alpha', k.scalar)}[i]" if "alpha" in k.case.inputs else ""
    product = "wp.cw_mul" if k.vectors else "wp.mul"
    if k.name == "axpy":
        k.body.append(f"wp.tile_axpy({alpha}, {tiles})")
        k.store("tile_b")
    elif k.name == "dot":
        k.store(f"wp.tile_dot({tiles})", "out", k.scalar)
    elif alpha:
        k.head += _MADD.format(scalar=k.scalar)
        k.store(f"wp.tile_map(madd, {tiles}, {alpha})")
    elif k.case.params["function"] == "square":
        k.head += _SQUARE.format(product=product)
        k.store(f"wp.tile_map(square, {tiles})")
    else:
        k.store(f"wp.tile_map({product}, {tiles})")
    return k.plan()


def _ordering(k: _Kernel) -> Plan:
    dtype = k.case.dtypes["a"]
    if not k.name.startswith("arg") and (
        dtype == "f64" or (dtype == "i64" and k.name != "sort")
    ):
        raise Declined(f"wp.tile_{k.name} takes no {dtype}")
    if k.name == "sort":
        payload = SCALARS[k.case.dtypes["values"]]
        keys = k.load("a", storage="shared")
        values = k.load("values", payload, "shared")
        k.body.append(f"wp.tile_sort({keys}, {values})")
        k.store(keys)
        k.store(values, "moved", payload)
    else:
        result = SCALARS[k.case.output_types["out"].dtype]
        k.store(f"wp.tile_{k.name}({k.load('a')})", "out", result)
    return k.plan()


_WRITERS: dict[str, Callable[[_Kernel], Plan]] = {
    f"{'atomic' if writer is _atomic else 'tile'}.{name}": writer
    for writer, names in (
        (_box, "load store atomic_add assign"),
        (_box, "load_indexed store_indexed atomic_add_indexed"),
        (_atomic, "add sub min max"),
        (_points, "extract scatter_add scatter_masked"),
        (_view, "slice_indexed astype broadcast reshape squeeze transpose"),
        (_per_thread, "tile untile"),
        (_elementwise, "axpy dot map"),
        (_ordering, "sort argmin argmax scan_inclusive scan_exclusive"),
        (_ordering, "scan_min_inclusive scan_max_inclusive"),
    )
    for name in names.split()
}
OPS = list(_WRITERS)


def plan(case: Case, library: Library) -> Plan:
    made = _WRITERS[case.op](_Kernel(case))
    if made.launches[0].cpu_blocks and not hasattr(
        library.wp.config, "enable_cpu_blocks"
    ):
        made.not_on_cpu = "a block is one thread on this Warp's CPU"
    return made

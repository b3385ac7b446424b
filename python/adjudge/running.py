"""Runs one case on a user's kernel, and sees that it keeps the laws of every call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from adjudge import buffers
from adjudge.buffers import Buffer, bits_of
from adjudge.channel import Json
from adjudge.dtypes import TORCH_TYPES
from adjudge.function import Function, encode_all
from adjudge.poisoning import holds_poison
from adjudge.tracing import name_results

Tensors = dict[str, torch.Tensor]


class Fault(Exception):
    """The kernel is wrong, whatever its values."""


class Retrace(Exception):
    """The check must start again, since an output is now judged in another type."""


class _Computed(torch.autograd.Function):
    """The same memory as a leaf, which autograd lets a kernel update in place."""

    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.detach()

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return gradients[0]


class Trial:
    def __init__(
        self, function: Function, request: Json, payload: bytearray, device: str
    ) -> None:
        self._function = function
        self._case = request["case"]
        self._outputs: Json = request["outputs"]
        self._ranges: Json = request["ranges"]
        self._payload = payload
        self._device = device
        self._is_adjoint = "seeds" in self._case
        self._wants: list[str] = self._case.get("wants", function.with_gradients)
        self._updated = [name for name in function.tensors if name in self._outputs]
        self._inputs = self._make_inputs()
        self._seeds = {
            name: self._make_seed(name, output)
            for name, output in self._outputs.items()
            if self._is_adjoint and output["varies"]
        }
        self.remarks: list[str] = []

    def _is_writable(self, name: str) -> bool:
        return name in self._updated or name in self._function.overwrites

    def _make_inputs(self) -> dict[str, Buffer]:
        inputs = {}
        for name, item in self._function.tensors.items():
            node = self._case["inputs"][name]
            buffer = Buffer(node, self._payload, item.dtype, self._device)
            # Nothing could update a broadcast tensor.
            if self._is_writable(name) and buffer.repeats_elements:
                buffer = self._copy(buffer.tensor)
            if self._function.backward is None:
                buffer.tensor.requires_grad_(name in self._wants)
            inputs[name] = buffer
        return inputs

    def _make_seed(self, name: str, output: Json) -> Buffer:
        if name in self._case["seeds"]:
            return Buffer(self._case["seeds"][name], self._payload, None, self._device)
        dtype = TORCH_TYPES[output["dtype"]]
        return self._copy(torch.zeros(output["shape"], dtype=dtype, device="cpu"))

    def _copy(self, tensor: torch.Tensor) -> Buffer:
        payload = bytearray()
        node = buffers.encode(tensor, payload)
        return Buffer(node, payload, tensor.dtype, self._device)

    def run(self, answer: bytearray) -> Json:
        """The outputs and gradients, whose data go to `answer`. Raises Fault."""
        repeats = self._case["params"].get("repeat", False)
        earlier = self._call_on_other_data() if repeats else {}
        kept = {name: bits_of(tensor).clone() for name, tensor in earlier.items()}

        outputs = self._forward(self._inputs)
        self._require_types(outputs)
        self._require_unchanged("the kernel")
        # The reference reads the kernel's choice among ties from its integer outputs.
        shown = {
            name: tensor
            for name, tensor in outputs.items()
            if not (self._is_adjoint and tensor.is_floating_point())
        }
        result = {"outputs": encode_all(shown, answer)}
        if self._is_adjoint:
            if repeats and self._function.backward is None:
                self._forward(self._scrambled(self._make_inputs()))
            result["grads"] = encode_all(self._wanted(self._backward(outputs)), answer)
            self._require_unchanged("the backward pass")
        for name, tensor in earlier.items():
            if not torch.equal(bits_of(tensor), kept[name]):
                raise Fault(
                    f"a later call changed the {name} that an earlier one had returned"
                )
        return result

    def _scrambled(self, inputs: dict[str, Buffer]) -> dict[str, Buffer]:
        for name, buffer in inputs.items():
            # Nothing says what keeps a real tensor valid: its integers may be offsets.
            if name in self._function.specs:
                buffer.scramble(2, *map(float, self._ranges[name]))
            elif buffer.tensor.is_floating_point():
                buffer.scramble(0.5, -torch.inf, torch.inf)
        return inputs

    def _call_on_other_data(self) -> Tensors:
        """Gives the results that lie in memory of their own."""
        results = self._forward(self._scrambled(self._inputs))
        # A reference such as x[mask] gives other shapes for other data.
        if self._is_adjoint and all(
            (results[name].shape, results[name].dtype)
            == (seed.tensor.shape, seed.tensor.dtype)
            for name, seed in self._seeds.items()
        ):
            for seed in self._seeds.values():
                seed.scramble(2, -torch.inf, torch.inf)
            gradients = self._backward(results)
            results |= {f"d {n}": g for n, g in gradients.items() if g is not None}
        ours = [*self._inputs.values(), *self._seeds.values()]
        for buffer in ours:
            buffer.restore()
        return {
            name: tensor.detach()
            for name, tensor in results.items()
            if not any(buffer.holds(tensor) for buffer in ours)
        }

    def _forward(self, inputs: Mapping[str, Buffer]) -> Tensors:
        tensors = {name: buffer.tensor for name, buffer in inputs.items()}
        with torch.enable_grad():
            for name, tensor in tensors.items():
                # An update adds to a tensor's history, which the next call must not inherit.
                if self._is_writable(name):
                    tensors[name] = _Computed.apply(tensor)  # type: ignore[no-untyped-call]
            arguments = self._function.arguments_with(lambda name, _: tensors[name])
            returned = name_results(self._function.kernel(*arguments))
        updated = {name: tensors[name] for name in self._updated}
        # A kernel may return an input that it updated, as PyTorch's in-place ops do.
        results = {
            name: tensor
            for name, tensor in returned.items()
            if name in self._outputs
            or not any(inputs[n].holds(tensor) for n in updated)
        } | updated
        if results.keys() != self._outputs.keys():
            got, stated = (
                ", ".join(name for name in names if name not in updated) or "no tensor"
                for names in (results, self._outputs)
            )
            raise Fault(f"the kernel returns {got}, but the reference returns {stated}")
        return results

    def _require_types(self, outputs: Tensors) -> None:
        for name, tensor in outputs.items():
            dtype = TORCH_TYPES[self._outputs[name]["dtype"]]
            shape = self._outputs[name]["shape"]
            if list(tensor.shape) != shape or tensor.layout != torch.strided:
                raise Fault(
                    f"the kernel's {name} has the wrong shape: {list(tensor.shape)}, "
                    f"where the reference's is a dense {shape}"
                )
            if tensor.dtype == dtype or (tensor.dtype, dtype) == (
                torch.int32,
                torch.int64,
            ):
                continue
            if name not in self._updated and self._function.judge_in(
                name, tensor.dtype, dtype
            ):
                raise Retrace
            raise Fault(
                f"the kernel's {name} has the wrong dtype: {tensor.dtype}, "
                f"where the reference's is {dtype}"
            )

    def _require_unchanged(self, by: str) -> None:
        upstream = {f"d {name}": seed for name, seed in self._seeds.items()}
        for name, buffer in (self._inputs | upstream).items():
            what = "upstream gradient" if name in upstream else "input"
            inside, between = buffer.changes()
            if between:
                raise Fault(
                    f"{by} wrote to the memory between the elements of the {what} {name}"
                )
            if inside and not self._is_writable(name):
                raise Fault(
                    f"{by} changed the {what} {name}, which the reference leaves unchanged; "
                    f'if it may, declare overwrites=["{name}"]'
                )

    def _backward(self, outputs: Tensors) -> dict[str, torch.Tensor | None]:
        names = self._wants
        seeds = {
            name: self._seeds[name].tensor for name in outputs if name in self._seeds
        }
        if self._function.backward is not None:
            return self._call_backward(self._function.backward, seeds)
        for name in [name for name in seeds if not outputs[name].requires_grad]:
            # It may depend on no input whose gradient this case wants.
            del seeds[name]
            if len(names) == len(self._function.with_gradients):
                raise Fault(
                    f"the kernel's {name} has no grad_fn, so no gradient can be judged; give "
                    "backward=, or detach() it in the reference, or drop requires_grad"
                )
        if not seeds:
            return dict.fromkeys(names)
        gradients = torch.autograd.grad(
            [outputs[name] for name in seeds],
            [self._inputs[name].tensor for name in names],
            list(seeds.values()),
            allow_unused=True,
        )
        return dict(zip(names, gradients, strict=True))

    def _call_backward(
        self, backward: Any, seeds: Tensors
    ) -> dict[str, torch.Tensor | None]:
        function = self._function
        names = function.with_gradients
        for name, buffer in self._inputs.items():
            if self._is_writable(name):
                buffer.restore()
        arguments = function.arguments_with(lambda name, _: self._inputs[name].tensor)
        returned = backward(*arguments, *seeds.values())
        if not isinstance(returned, Mapping):
            items = returned if isinstance(returned, (tuple, list)) else [returned]
            forms = (names, list(function.arguments), list(function.tensors))
            form = next((form for form in forms if len(form) == len(items)), None)
            if form is None:
                raise Fault(
                    f"backward must return the gradients of {', '.join(names)}, "
                    f"but returns {len(items)} values"
                )
            returned = dict(zip(form, items, strict=True))
        for name in returned:
            if name not in function.arguments and name not in function.tensors:
                raise Fault(
                    f"backward returns a gradient of {name!r}, which is no input"
                )
        return {name: returned.get(name) for name in names}

    def _wanted(self, gradients: Mapping[str, object]) -> Tensors:
        wanted = {}
        for name in self._wants:
            gradient, like = gradients[name], self._inputs[name].tensor
            if gradient is None:
                self.remarks.append(
                    f"The kernel gives no gradient of {name}, which counts as 0."
                )
                gradient = torch.zeros_like(like)
            if (
                not isinstance(gradient, torch.Tensor)
                or not gradient.is_floating_point()
            ):
                kind = getattr(gradient, "dtype", type(gradient).__name__)
                raise Fault(
                    f"the gradient of {name} must be a tensor of floats, not {kind}"
                )
            # Autograd casts a gradient to its input's type, too.
            wanted[name] = gradient.to_dense().to(like.dtype)
            if holds_poison(wanted[name]):
                self.remarks.append(
                    f"d {name} holds poison: a part of it was never written, or was computed "
                    "from memory that was not."
                )
        return wanted

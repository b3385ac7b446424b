"""The state of PyTorch in which a reference is traced."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from adjudge.tracing import subscripts
from adjudge.tracing.dispatch import Args, Kwargs, Tracer
from adjudge.tracing.errors import UnknownOp, Untraceable
from adjudge.tracing.tensor import TracedTensor

_DIFFERENTIATIONS = (
    torch.autograd.grad,
    torch.autograd.backward,
    torch.Tensor.backward,
)


class NeedsAutograd(BaseException):
    """The reference takes gradients itself. No handler of its own is to catch this."""


class _Functions(TorchFunctionMode):
    """What never reaches the dispatcher: devices, autograd, and conversions to Python."""

    def __init__(self, tracer: Tracer, autograd: bool) -> None:
        super().__init__()
        self._tracer = tracer
        self._autograd = autograd
        self._has_leaves = False

    def __torch_function__(
        self, function: Any, types: Any, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if kwargs.get("device") is not None:
            kwargs = {**kwargs, "device": "cpu"}
        if name in ("cuda", "pin_memory"):
            return args[0]
        if name == "to" and len(args) > 1 and type(args[1]) in (str, int, torch.device):
            args = (args[0], "cpu", *args[2:])
        if name == "_set_grad_enabled" and torch._C._is_fwd_grad_enabled():
            self._tracer.grad_mode = args[0]
        elif name in ("tensor", "as_tensor", "new_tensor") and args:
            args = (*args[:-1], self._without_tensors(args[-1]))
        elif name in ("item", "tolist", "numpy", "__array__"):
            tensor = self._tracer.traced(args[0])
            with torch._C._DisableTorchDispatch():
                values = function(tensor.real_tensor(), *args[1:], **kwargs)
                return subscripts.with_source(values, tensor)
        elif name in ("__getitem__", "__setitem__"):
            with torch._C._DisableTorchDispatch():
                self._tracer.hints += subscripts.uses(args[0], args[1])
        elif name == "data_ptr" and isinstance(args[0], TracedTensor):
            raise Untraceable(
                "the reference takes a tensor's address. It must be plain PyTorch"
            )
        elif name == "__set__" and function.__self__.__name__ == "data":
            if any(isinstance(tensor, TracedTensor) for tensor in args):
                return self._tracer.traced(args[0]).assign_data(
                    self._tracer.traced(args[1])
                )
        elif name == "requires_grad_":
            self._has_leaves = True
        elif name == "__get__" and self._has_leaves and not self._autograd:
            # torch.autograd.functional asks which results have a gradient before it takes any.
            if getattr(function.__self__, "__name__", "") in (
                "requires_grad",
                "grad_fn",
            ):
                raise NeedsAutograd
        elif function in _DIFFERENTIATIONS:
            return self._differentiate(function, args, kwargs)
        return function(*args, **kwargs)

    def _without_tensors(self, data: Any) -> Any:
        """PyTorch reads the tensors in a list of numbers straight from their memory."""
        if not isinstance(data, list | tuple):
            return data
        with torch._C._DisableTorchDispatch():
            return tree_map_only(TracedTensor, TracedTensor.real_tensor, data)

    def _differentiate(self, function: Any, args: Args, kwargs: Kwargs) -> Any:
        if not self._autograd:
            raise NeedsAutograd
        if kwargs.get("create_graph"):
            raise UnknownOp("create_graph=True")
        before, self._tracer.grad_mode = self._tracer.grad_mode, False
        try:
            return function(*args, **kwargs)
        finally:
            self._tracer.grad_mode = before


@contextlib.contextmanager
def recording(tracer: Tracer, autograd: bool) -> Iterator[None]:
    """Without autograd, the tracer sees composite ops such as attention before they decompose."""
    with contextlib.ExitStack() as stack:
        if "torch._dynamo" in sys.modules:  # The reference may be compiled.
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if autograd:
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        else:
            stack.enter_context(torch._C._AutoDispatchBelowADInplaceOrView())
        stack.enter_context(_Functions(tracer, autograd))
        stack.enter_context(tracer)
        yield

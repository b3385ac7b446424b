"""Fills what `torch.empty` and its relatives give with adjudge's poison."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from adjudge.dtypes import TORCH_TYPES, name_of
from adjudge.server import server

_EMPTY = frozenset(
    [
        "empty",
        "empty_like",
        "empty_strided",
        "empty_permuted",
        "new_empty",
        "new_empty_strided",
    ]
)
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@cache
def _poison_of(dtype: torch.dtype) -> tuple[torch.dtype, int]:
    """As an integer of the same size."""
    dtype = dtype.to_real() if dtype.is_complex else dtype
    name = name_of(dtype if dtype in TORCH_TYPES.values() else torch.uint8)
    element = server().call("poison", dtype=name)[1]
    return _INTEGERS[len(element)], int.from_bytes(element, "little", signed=True)


def poison(tensor: torch.Tensor) -> None:
    """All of its storage, with the gaps between its elements."""
    if tensor.is_meta or not torch._C._has_storage(tensor):
        return
    integers, bits = _poison_of(tensor.dtype)
    whole = torch.zeros(0, dtype=integers, device=tensor.device)
    whole.set_(tensor.untyped_storage()).fill_(bits)


def holds_poison(tensor: torch.Tensor) -> bool:
    integers, bits = _poison_of(tensor.dtype)
    return bool((tensor.detach().resolve_neg().view(integers) == bits).any())


class Poisoning(TorchFunctionMode):
    """PyTorch turns a mode off inside each call that it handles. This one turns itself on again
    where such a call leads back to the user's code: in the backward pass, and in a custom op."""

    def __enter__(self) -> Any:
        self._run_backward = run_backward = vars(torch.autograd)["_engine_run_backward"]

        def run_within(*args: Any, **kwargs: Any) -> Any:
            return self._within(run_backward, *args, **kwargs)

        vars(torch.autograd)["_engine_run_backward"] = run_within
        return super().__enter__()  # type: ignore[no-untyped-call]

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)  # type: ignore[no-untyped-call]
        vars(torch.autograd)["_engine_run_backward"] = self._run_backward

    def _within(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        torch._C._push_on_torch_function_stack(self)
        try:
            return function(*args, **kwargs)
        finally:
            torch._C._pop_torch_function_stack()

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if is_custom_op(func) and hasattr(torch.overrides, "redispatch_function"):
            redispatch = torch.overrides.redispatch_function
            return self._within(redispatch, func, types, args, kwargs)
        result = func(*args, **kwargs)
        if (
            getattr(func, "__name__", "").partition(".")[0] in _EMPTY
            and type(result) is torch.Tensor
            and kwargs.get("out") is None
        ):
            poison(result)
        return result


def is_custom_op(func: Any) -> bool:
    if isinstance(func, torch._ops.OpOverloadPacket):
        return not func._qualified_op_name.startswith("aten::")
    return isinstance(func, torch._ops.OpOverload) and func.namespace != "aten"

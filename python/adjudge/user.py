"""A user's file that defines OPS and run, as an implementation."""

from __future__ import annotations

import difflib
import dis
import fnmatch
import importlib.machinery
import importlib.util
import inspect
import json
import platform
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np

from adjudge import Array, Arrays, Profile, clock, fingerprint, tensors
from adjudge.case import Case, Result, TensorType
from adjudge.channel import Channel, Declined, Json, Refusal
from adjudge.worker import explain

_CALL = "run(op, params, inputs, seeds)"
_WIDEST = {
    "b": np.uint8,
    "i": np.int64,
    "u": np.int64,
    "f": np.float64,
    "c": np.complex128,
}


class _BadResult(Exception):
    """What `run` returned cannot be judged."""


def _load(path: Path) -> ModuleType:
    # A file called torch.py must still be able to import torch.
    shadows = path.stem in sys.modules or (
        path.stem.isidentifier() and importlib.util.find_spec(path.stem) is not None
    )
    sys.path.insert(len(sys.path) if shadows else 0, str(path.parent))
    sys.argv = [str(path)]
    name = "judged_file" if shadows or not path.stem.isidentifier() else path.stem
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        hint = ""
        if isinstance(error, ModuleNotFoundError):
            hint = f"\nThat was with {sys.executable}; --python chooses another Python."
        raise Refusal(
            "input", f"{path} does not load: {explain(error)}{hint}"
        ) from None
    return module


def _is_raised_in(error: BaseException, path: Path) -> bool:
    """By a `raise` of that file. Compiled code has no frame, so what it raises shows at its call."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or last.tb_frame.f_code.co_filename != str(path):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _to_numpy(value: Any) -> Array:
    """Takes arrays of NumPy, PyTorch, Warp, CuPy or JAX, and plain lists and numbers."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().resolve_conj().resolve_neg()
        if str(value.dtype) == "torch.bfloat16":
            value = value.float()
        elif str(value.dtype) == "torch.complex32":
            value = value.cfloat()
    if hasattr(value, "numpy"):
        value = value.numpy()
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        value = value.get()
    array = np.asarray(value)
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    if array.dtype in tensors.NAMES:
        return array
    if array.dtype.kind not in _WIDEST:
        raise TypeError(f"a {type(value).__name__} of {array.dtype} holds no numbers")
    return array.astype(_WIDEST[array.dtype.kind])


def _checked(what: str, value: Any, expected: TensorType) -> Array:
    try:
        array = _to_numpy(value)
    except (TypeError, ValueError) as error:
        raise _BadResult(f"{what} is not an array of numbers: {error}") from None
    if array.shape == () and expected.shape == (1,):
        return array.reshape(1)
    if array.shape != expected.shape:
        raise _BadResult(
            f"{what} has shape {list(array.shape)}, but must have {list(expected.shape)}"
        )
    if np.iscomplexobj(array) != expected.dtype.startswith("c"):
        raise _BadResult(f"{what} is {array.dtype}, but must be {expected.dtype}")
    return array


def _collect(
    kind: str,
    given: Mapping[Any, Any],
    types: Mapping[str, TensorType],
    needed: Iterable[str],
) -> Arrays:
    for name in needed:
        if given.get(name) is None:
            names = (
                ", ".join(repr(key) for key in given if given[key] is not None)
                or "none"
            )
            raise _BadResult(f"run returned no {kind} '{name}'; it returned {names}")
    return {
        name: _checked(f"the {kind} '{name}'", given[name], expected)
        for name, expected in types.items()
        if given.get(name) is not None
    }


def _pair_of(returned: Any) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
    if isinstance(returned, Mapping):
        return returned, {}
    if isinstance(returned, (tuple, list)) and len(returned) == 2:
        outputs, grads = ({} if part is None else part for part in returned)
        if isinstance(outputs, Mapping) and isinstance(grads, Mapping):
            return outputs, grads
        given = f"({type(outputs).__name__}, {type(grads).__name__})"
    else:
        given = "None" if returned is None else f"a {type(returned).__name__}"
    raise _BadResult(
        f"run returned {given}, but must return (outputs, grads): two dicts by name"
    )


def _profile_value(value: Any) -> Any:
    """Types may be spelt "f64", "float64", np.float64 or torch.float64."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (bool, int, float)):
        return value
    name = str(value).removeprefix("torch.")
    if name in tensors.NUMPY_TYPES or name == "bfloat16":
        return name.replace("bfloat", "bf")
    try:
        return tensors.NAMES[np.dtype(value if isinstance(value, type) else name)]
    except (TypeError, KeyError):
        return name


class UserFile:
    def __init__(self, channel: Channel, path: Path) -> None:
        self._channel = channel
        self._path = path
        self._module = _load(path)
        self._code = fingerprint.of_user_file(path)
        self._valid_profiles: set[str] = set()
        self.ops = self._read_ops()
        self._takes_variant = self._check_run()
        self._profile: Any = getattr(self._module, "PROFILE", None)
        if not callable(self._profile):
            self._read_profile(self._profile)

    def describe(self) -> Json:
        return {
            "name": "python",
            "device": "cpu",
            "device_detail": f"{self._path.name} in Python {platform.python_version()}",
            "code": self._code,
        }

    def run(self, case: Case) -> Result:
        clock.stop_for_warp()
        try:
            return self._run(case)
        except NotImplementedError as error:
            if not _is_raised_in(error, self._path):
                raise
            raise Declined(str(error) or "NotImplementedError") from None

    def _run(self, case: Case) -> Result:
        if case.variant == "unchecked" and not self._takes_variant:
            raise Declined("only a run that takes `variant` gets unchecked calls")
        # Dense, writable and the function's own, as every library likes them.
        inputs = {name: array.copy() for name, array in case.inputs.items()}
        seeds = {name: array.copy() for name, array in case.seeds.items()}
        profile = self._profile
        if callable(profile):
            profile = profile(case.op, case.params, inputs)
        result = Result(profile=self._read_profile(profile))
        more = {"variant": case.variant} if self._takes_variant else {}
        returned = self._module.run(case.op, case.params, inputs, seeds, **more)
        try:
            outputs, grads = _pair_of(returned)
            result.declined_grads = [
                n for n in case.wants if grads.get(n) is NotImplemented
            ]
            wanted = {
                n: case.grad_types[n]
                for n in case.wants
                if n not in result.declined_grads
            }
            needed = () if case.adjoint else case.output_types
            result.outputs = _collect("output", outputs, case.output_types, needed)
            result.grads = _collect("gradient", grads, wanted, wanted)
        except _BadResult as fault:
            return Result(findings=[str(fault)])
        return result

    def _refuse(self, cause: str) -> Refusal:
        return Refusal("input", f"{self._path}: {cause}")

    def _read_ops(self) -> set[str]:
        listed: Any = getattr(self._module, "OPS", None)
        if isinstance(listed, str):
            listed = [listed]
        names = list(listed) if isinstance(listed, Iterable) else []
        if not names or not all(isinstance(name, str) for name in names):
            raise self._refuse(
                'it must define OPS, a list of op names such as ["tile.matmul"]'
            )
        known: list[str] = self._channel.call("ops")[0]["ops"]
        ops: set[str] = set()
        for name in names:
            matched = fnmatch.filter(known, name) + fnmatch.filter(known, f"{name}.*")
            if not matched:
                near = difflib.get_close_matches(name, known, n=1)
                hint = (
                    f"did you mean '{near[0]}'?"
                    if near
                    else "`adjudge list` shows them all"
                )
                raise self._refuse(f"OPS has '{name}', which is not an op; {hint}")
            ops.update(matched)
        return ops

    def _check_run(self) -> bool:
        """Whether `run` also takes the keyword `variant`."""
        run = getattr(self._module, "run", None)
        if not callable(run):
            raise self._refuse(f"it must define a function {_CALL}")
        try:
            signature = inspect.signature(run)
        except ValueError:
            return False
        more = {"variant": ""} if "variant" in signature.parameters else {}
        try:
            signature.bind("", {}, {}, {}, **more)
        except TypeError:
            raise self._refuse(f"it has run{signature}, but needs {_CALL}") from None
        return bool(more)

    def _read_profile(self, given: Any) -> Profile:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise self._refuse(
                f"PROFILE is a {type(given).__name__}, but must be a dict"
            )
        profile = {str(key): _profile_value(value) for key, value in given.items()}
        text = json.dumps(profile)
        if text not in self._valid_profiles:
            try:
                self._channel.call("profile", PROFILE=profile)
            except Refusal as refusal:
                raise self._refuse(str(refusal)) from None
            self._valid_profiles.add(text)
        return cast(Profile, profile)

"""A right kernel, the faults that can be switched on in it, and how a user would test it."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass

import adjudge
import triton

LOGIC = "logic"
PRECISION = "precision"


@dataclass(frozen=True)
class Fault:
    name: str
    what: str
    # What the failure must be blamed on, where only one answer is right.
    cause: str | None = None


@dataclass(frozen=True)
class Subject:
    name: str
    # Takes the reference's arguments and `fault`, which is empty for the right twin.
    kernel: Callable
    reference: Callable
    inputs: list
    sizes: dict
    faults: list[Fault]
    # The axis that integer inputs index, and the index that stands for none. adjudge finds
    # both in the reference, but `assert_close` must be told.
    indexed: str | None = None
    ignored: int | None = None

    def variant(self, fault):
        return functools.partial(self.kernel, fault=fault)

    def check(self, fault="", **options):
        return adjudge.check(
            self.variant(fault),
            self.reference,
            self.inputs,
            sizes=self.sizes,
            name=self.name,
            **options,
        )


def cause_of(result):
    """What the first failure is blamed on, if on either."""
    message = result.failures[0].message if result.failures else ""
    blamed = re.search("lost (precision)|wrong (logic)", message, re.IGNORECASE)
    return blamed and blamed[blamed.lastindex]


def jit(function):
    """`triton.jit`, but compiled once for all sizes and alignments, to keep the tests short."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.name for p in parameters if p.annotation is p.empty]
    return triton.jit(function, do_not_specialize=plain)

"""Small simulations for tapes_test.py, each with the faults that its arguments can plant."""

import enum
import os
import signal
import sys
from typing import Any

import numpy as np
import warp as wp

Floats = wp.array(dtype=float)


class Law(enum.IntEnum):
    LINEAR = 0
    CUBIC = 1


@wp.struct
class Spring:
    stiffness: Floats
    rest: wp.vec2
    law: int


def scaled_by(factor):
    @wp.func
    def scaled(x: Any):
        return x * type(x)(factor)

    return scaled


halved = scaled_by(0.5)


@wp.kernel
def pull(spring: Spring, x: Floats, f: Floats):
    i = wp.tid()
    stretch = x[i] - spring.rest[1]
    if spring.law == Law.CUBIC:
        stretch = stretch * stretch * stretch
    wp.atomic_add(f, i, -spring.stiffness[0] * halved(stretch))


@wp.kernel
def move(x: Floats, f: Floats, after: Floats):
    i = wp.tid()
    after[i] = x[i] + 0.1 * f[i]


@wp.kernel
def square(x: Floats, y: Floats):
    i = wp.tid()
    y[i] = x[i] * x[i]


@wp.kernel
def total(x: Floats, loss: Floats):
    wp.atomic_add(loss, 0, wp.sin(x[wp.tid()]))


@wp.kernel(enable_backward=False)
def cube(x: Floats, y: Floats):
    i = wp.tid()
    y[i] = x[i] * x[i] * x[i]


@wp.kernel(enable_backward=False)
def cube_adjoint(x: Floats, dy: Floats, factor: float, dx: Floats):
    i = wp.tid()
    dx[i] += factor * (x[i] * x[i]) * dy[i]


@wp.kernel
def power(x: Floats, n: int, first: int, y: Floats):
    i = wp.tid()
    p = float(1.0)  # noqa: UP018 Warp needs it for a variable.
    if i >= first:
        for _ in range(n):  # the dynamic loop
            p *= x[i]
    y[i] = p + x[i]


@wp.func
def soft(x: float):
    return wp.log(1.0 + x * x)


@wp.func_grad(soft)
def adj_soft(x: float, adj_ret: float):  # the wrong gradient
    wp.adjoint[x] += x / (1.0 + x * x) * adj_ret


@wp.kernel
def soften(x: Floats, y: Floats):
    i = wp.tid()
    y[i] = soft(x[i])


@wp.kernel
def swap_in(x: Floats, y: Floats):
    i = wp.tid()
    wp.atomic_exch(y, i, 2.0 * x[i])  # the builtin


def start(n=4):
    return wp.array(np.linspace(0.5, 1.5, n), dtype=float, requires_grad=True)


def zeros(n=4, requires_grad=True):
    return wp.zeros(n, requires_grad=requires_grad)


def through(body, n=4):
    """The gradient of a loss on what `body` makes of x."""
    x, loss = start(n), zeros(1)
    with wp.Tape() as tape:
        y = body(x, tape)
        wp.launch(total, len(y), [y, loss])
    tape.backward(loss)
    return x.grad.numpy().copy()


def applied(kernel, x, *values, requires_grad=True, **options):
    y = zeros(len(x), requires_grad)
    wp.launch(kernel, len(x), [x, *values, y], **options)  # the launch
    return y


def springs(fault="", steps=3):
    def body(x, tape):
        spring = Spring()
        spring.stiffness = wp.array([2.0], dtype=float, requires_grad=True)
        spring.rest, spring.law = wp.vec2(0.0, 0.25), int(Law.CUBIC)
        f, spare = zeros(), [zeros(), zeros()]
        for t in range(steps):
            if fault != "one force":
                f = zeros(requires_grad=fault != "no force" or t != 1)
            f.zero_()
            wp.launch(pull, 4, [spring, x, f])
            after = spare[t % 2] if fault == "two states" else zeros()
            wp.launch(move, 4, [x, f, after])
            x = after
        if fault == "changed struct":
            spring.law = int(Law.LINEAR)
        return x

    return through(body)


def by_hand(factor, steps=2):
    def body(x, tape):
        for _ in range(steps):
            y = applied(cube, x)

            def backward(x=x, y=y):
                wp.launch(cube_adjoint, 4, [x, y.grad, factor, x.grad])

            if factor:
                tape.record_func(backward, [x, y])  # the function
            x = applied(square, y)
        return x

    return through(body)


def on_the_host():
    def body(x, tape):
        y = wp.array(np.exp(x.numpy()), dtype=float, requires_grad=True)

        def backward():
            x.grad.numpy()[:] += y.numpy() * y.grad.numpy()

        tape.record_func(backward, [x, y])
        return y

    return through(body)


def twice(clears):
    x, f, loss = start(), zeros(), zeros(1)
    spring = Spring()
    spring.stiffness = wp.ones(1)
    for _ in range(2):
        f.zero_()
        with wp.Tape() as tape:
            wp.launch(pull, 4, [spring, x, f])
            wp.launch(total, 4, [f, loss])
        tape.backward(loss)
        if clears:
            tape.zero()


def in_a_graph(requires_grad=True):
    x, y, loss = start(), zeros(requires_grad=requires_grad), zeros(1)
    with wp.ScopedCapture() as capture:
        loss.zero_()
        with wp.Tape() as tape:
            wp.launch(square, 4, [x, y])
            wp.launch(total, 4, [wp.clone(y, requires_grad=True), loss])
        tape.backward(loss)
    for _ in range(2):
        wp.capture_launch(capture.graph)
    return x.grad.numpy().copy(), loss.numpy().copy()


def main():
    how = sys.argv[1]
    applied(square, start(), device="cuda:0") if how != "idle" else None
    if how == "raises":
        raise KeyError("a typo")
    if how == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "strays":
        wp.launch(square, 5, [start(8)[:4], zeros(8)[:4]])
    if how == "springs":
        print("gradient:", springs(*sys.argv[2:]).tolist())
    sys.exit(4 if how == "exits" else 0)

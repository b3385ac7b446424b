"""A tape of as many launches as its argument says: a ring of 32 masses on stiffening springs."""

# Kernels are typed for Warp, in ways that mypy does not take.
# mypy: ignore-errors

import itertools
import sys

import numpy as np
import warp as wp

MASSES = wp.constant(32)


@wp.kernel
def step(state: wp.array(dtype=wp.vec2), after: wp.array(dtype=wp.vec2)):
    i = wp.tid()
    x = state[i][0]
    stretch = state[(i + 1) % MASSES][0] + state[(i + MASSES - 1) % MASSES][0] - 2.0 * x
    speed = state[i][1] + 0.01 * (stretch - x * x * x)
    after[i] = wp.vec2(x + 0.01 * speed, speed)


@wp.kernel
def energy(state: wp.array(dtype=wp.vec2), loss: wp.array(dtype=float)):
    wp.atomic_add(loss, 0, wp.length_sq(state[wp.tid()]))


def main() -> None:
    start = np.random.default_rng(1).uniform(-1, 1, (MASSES, 2))
    states = [wp.array(start, dtype=wp.vec2, requires_grad=True)]
    states += [wp.zeros_like(states[0]) for _ in range(int(sys.argv[1]) - 1)]
    loss = wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        for state, after in itertools.pairwise(states):
            wp.launch(step, MASSES, [state, after])
        wp.launch(energy, MASSES, [states[-1], loss])
    tape.backward(loss)


if __name__ == "__main__":
    main()

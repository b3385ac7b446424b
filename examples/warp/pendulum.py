"""Finds the push that swings a pendulum to a given angle, by gradient descent through a tape."""

# Kernels are typed for Warp, in ways that mypy does not take.
# mypy: ignore-errors

import argparse

import warp as wp

DT = wp.constant(0.05)


@wp.func
def acceleration(angle: float):
    return -9.81 * wp.sin(angle)


@wp.kernel
def swing(state: wp.array(dtype=wp.vec2), after: wp.array(dtype=wp.vec2)):
    i = wp.tid()
    speed = state[i][1] + DT * acceleration(state[i][0])
    after[i] = wp.vec2(state[i][0] + DT * speed, speed)


@wp.kernel
def miss(state: wp.array(dtype=wp.vec2), target: float, loss: wp.array(dtype=float)):
    i = wp.tid()
    wp.atomic_add(loss, 0, (state[i][0] - target) * (state[i][0] - target))


def gradient(push: float, steps: int, buffers: int) -> float:
    """With fewer buffers than states, they are used in turn, which spoils the gradient."""
    states = [wp.array([wp.vec2(0.0, push)], dtype=wp.vec2, requires_grad=True)]
    states += [wp.zeros_like(states[0]) for _ in range(buffers - 1)]
    loss = wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        for t in range(steps):
            wp.launch(swing, 1, [states[t % buffers], states[(t + 1) % buffers]])
        wp.launch(miss, 1, [states[steps % buffers], 0.5, loss])
    tape.backward(loss)
    return float(states[0].grad.numpy()[0][1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--buffers", type=int, help="one for each state by default")
    args = parser.parse_args()
    push = 1.0
    for _ in range(3):
        push -= 4.0 * gradient(push, args.steps, args.buffers or args.steps + 1)
    print(f"push: {push:.4f}")


if __name__ == "__main__":
    main()

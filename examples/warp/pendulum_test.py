import adjudge
import pytest
from pendulum import gradient


def test_gradient_is_right():
    with adjudge.recording():
        gradient(1.0, steps=10, buffers=11)


def test_two_buffers_spoil_it(tmp_path):
    with (
        pytest.raises(
            AssertionError, match="'state' is overwritten before the backward pass"
        ),
        adjudge.recording("tape.backward", out=tmp_path),
    ):
        gradient(1.0, steps=10, buffers=2)

"""Each planted fault fails with default settings, and its twin passes on the same cases."""

import pytest

from .catalogue import SUBJECTS
from .subject import cause_of


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_twin_passes(subject, tmp_path):
    result = subject.check(out=tmp_path)
    assert result.ok, result.summary


@pytest.mark.parametrize(
    ("subject", "fault"),
    [
        pytest.param(s, fault, id=f"{s.name}-{fault.name}")
        for s in SUBJECTS
        for fault in s.faults
    ],
)
def test_fault_fails(subject, fault, tmp_path):
    result = subject.check(fault.name, out=tmp_path)
    assert result.failures and not result.ok, result.summary
    # A kernel that does not even compile would fail too.
    assert "Traceback" not in result.summary, result.summary
    if fault.cause:
        assert cause_of(result) == fault.cause, result.summary

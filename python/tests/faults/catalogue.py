"""Every subject."""

from . import attention, matmul, norms, plain, pointwise, rows, softmax

SUBJECTS = [
    subject
    for module in (norms, softmax, attention, matmul, pointwise, rows, plain)
    for subject in module.SUBJECTS
]

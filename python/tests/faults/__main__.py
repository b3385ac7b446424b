"""Prints the table of docs/faults.md. Arguments choose subjects by name."""

import os
import sys
import tempfile

import torch
from adjudge import launching

from .catalogue import SUBJECTS
from .subject import cause_of

# A tolerance that is often guessed, for both atol and rtol.
GUESSED = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 1e-2}
COLUMNS = ["adjudge", "`assert_close`", "With a guessed tolerance"]


def shapes(sizes):
    """The largest sizes, a quarter of those, and ragged ones."""
    for choose in (lambda n: n, lambda n: n // 4, lambda n: n * 5 // 7):
        yield {
            axis: max(size[0], choose(size[1])) if isinstance(size, tuple) else size
            for axis, size in sizes.items()
        }


def gaussian(subject, sizes):
    inputs = []
    for spec in subject.inputs:
        shape = spec.shape_at(sizes)
        if spec.dtype.is_floating_point:
            inputs.append(
                torch.randn(shape).to(spec.dtype).requires_grad_(spec.requires_grad)
            )
        else:
            indices = torch.randint(sizes[subject.indexed], shape)
            if subject.ignored is not None:
                indices[::4] = subject.ignored
            inputs.append(indices)
    return inputs


def results(function, inputs, upstream):
    """The outputs, and then the gradients."""
    outputs = function(*inputs)
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    if wanted := [x for x in inputs if x.requires_grad]:
        outputs += torch.autograd.grad(outputs[0], wanted, upstream(outputs[0]))
    return [x.detach() for x in outputs]


def pairs(subject, fault, sizes):
    """Each result of the kernel, with the reference's in f64, rounded to the same type."""
    inputs = gaussian(subject, sizes)
    dtype = inputs[0].dtype

    def upstream(out):
        drawn = torch.randn(out.shape, generator=torch.Generator().manual_seed(2))
        return drawn.to(dtype).to(out.dtype)

    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    exact = results(subject.reference, wide, upstream)
    # The emulator stands in for a GPU here, so what its checkers find is not used.
    with launching.session():
        actual = results(subject.variant(fault), inputs, upstream)
    return [(a, e.to(a.dtype)) for a, e in zip(actual, exact, strict=True)]


def differ(compared, tolerance=None):
    try:
        for actual, expected in compared:
            given = tolerance if actual.is_floating_point() else None
            torch.testing.assert_close(actual, expected, atol=given, rtol=given)
    except AssertionError:
        return True
    return False


def assert_close_fails(subject, fault):
    """With the default tolerances, and with a guessed one."""
    torch.manual_seed(1)
    compared = [
        pair for sizes in shapes(subject.sizes) for pair in pairs(subject, fault, sizes)
    ]
    return differ(compared), differ(compared, GUESSED[subject.inputs[0].dtype])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main(names):
    if unknown := set(names) - {subject.name for subject in SUBJECTS}:
        sys.exit(f"no such subject: {', '.join(sorted(unknown))}")
    row("Kernel", "Fault", *COLUMNS)
    print("|---" * 5 + "|")
    caught, told_apart, alarms = [], [], []
    for subject in (s for s in SUBJECTS if s.name in names or not names):
        alarms.append([not subject.check().ok, *assert_close_fails(subject, "")])
        words = ["**false alarm**" if alarm else "passes" for alarm in alarms[-1]]
        row(f"`{subject.name}`", "None", *words)
        for fault in subject.faults:
            result = subject.check(fault.name)
            caught.append(
                [bool(result.failures), *assert_close_fails(subject, fault.name)]
            )
            both = zip(caught[-1], alarms[-1], strict=True)
            told_apart.append([fails and not alarm for fails, alarm in both])
            words = ["fails" if fails else "**missed**" for fails in caught[-1]]
            if cause := cause_of(result):
                words[0] += f": {cause}"
            row("", fault.what, *words)
    print()
    row("", *COLUMNS)
    print("|---" + "|--:" * 3 + "|")
    for title, rows in (
        ("Faults that fail", caught),
        ("Faults that fail while their twin passes", told_apart),
        ("Right twins that fail", alarms),
    ):
        row(
            f"{title}, of {len(rows)}",
            *(str(sum(column)) for column in zip(*rows, strict=True)),
        )


if __name__ == "__main__":
    # Failures are saved in the working folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:])

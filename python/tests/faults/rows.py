"""The CUDA kernels of rows.cu."""

import functools
from pathlib import Path

import adjudge.cuda
import torch
from adjudge import tensor

from .subject import LOGIC, Fault, Subject

# In the order of the enum in rows.cu.
FAULTS = ["", "no_barrier", "whole_vectors_only", "plain_add"]


@functools.cache
def kernels():
    return adjudge.cuda.load(Path(__file__).with_suffix(".cu"))


def row_sum(x, fault):
    rows, n = x.shape
    sums = torch.empty(rows)
    kernels().row_sum[rows, 128](x.contiguous(), sums, n, FAULTS.index(fault))
    return sums


def add_rows(table, index, x, fault):
    rows, n = x.shape
    table = table.clone(memory_format=torch.contiguous_format)
    kernels().add_rows[rows, 64](
        table, index.contiguous(), x.contiguous(), n, FAULTS.index(fault)
    )
    return table


SUBJECTS = [
    Subject(
        "cuda_row_sum",
        row_sum,
        lambda x: x.sum(-1),
        [tensor("rows width", torch.float32)],
        {"rows": (1, 32), "width": (1, 4096)},
        [
            Fault("no_barrier", "A barrier is missing"),
            Fault(
                "whole_vectors_only", "What does not fill a float4 is dropped", LOGIC
            ),
        ],
    ),
    Subject(
        "cuda_index_add",
        add_rows,
        lambda table, index, x: table.index_add(0, index, x),
        [
            tensor("entries width", torch.float32),
            tensor("rows", torch.int64),
            tensor("rows width", torch.float32),
        ],
        {"entries": (1, 1024), "rows": (1, 32), "width": (1, 128)},
        [Fault("plain_add", "Rows with one index are added without atomics")],
        indexed="entries",
    ),
]

"""Kernels with planted faults, each beside its right twin. See docs/faults.md."""

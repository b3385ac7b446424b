"""How ATen's ops become primitives. Views, composites and PyTorch's decompositions need no rule."""

from adjudge.tracing.rules import (  # noqa: F401
    creation,
    elementwise,
    indexing,
    layers,
    products,
    reductions,
    windows,
)
from adjudge.tracing.rules.registry import RULES

__all__ = ["RULES"]

"""The types of NumPy arrays, apart so that `import adjudge` needs no NumPy."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

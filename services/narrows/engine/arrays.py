"""Array types, and the one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk. Sums may be reordered, to vectorise.

    Kernels spell out their loops: assigning or sorting whole arrays adds seconds to that first call.
    """
    # Numba is slow to import, and clients that only pass values around never need it.
    from narrows.engine.compiler import compiled

    return cast(Function, compiled(function, fastmath={"reassoc", "contract", "nsz"}))


def frozen(array: Array) -> Array:
    """A view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view

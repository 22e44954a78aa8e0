"""Compiling kernels with Numba, and keeping their machine code on disk.

Numba discards a cached function when its own file changes. But the machine code also holds every kernel that
the function calls and every global that it reads, and an upgrade may change only those. So the key of the
cache here covers them too.
"""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit`, with a cache on disk if there is anywhere to write one."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        try:
            dispatcher._cache = _Cache(function, options)
        except RuntimeError:  # Neither the package's folder nor the user's home can be written to.
            _warn_of_no_cache()
    return dispatcher


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "Compiled code cannot be saved, so each process compiles its own. Set NUMBA_CACHE_DIR to a folder "
        "that can be written to."
    )


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        _source(
            function.__module__
        )  # Read now, since an upgrade may replace the file while this process runs.
        self._options = {name: sorted(one) if isinstance(one, set) else one for name, one in options.items()}

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(repr(self._options).encode())
        for part in _ingredients(self._py_func, set()):
            digest.update(part.encode())
        return (*super()._index_key(signature, codegen), digest.hexdigest())


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """The source of a function's module, the constants that it reads, and the same for all that it calls."""
    seen.add(function)
    yield _source(function.__module__)
    names = sorted(_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in values if isinstance(value, ModuleType) and value is not np]
    values += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    for value in values:
        if isinstance(value, np.ndarray):
            yield value.tobytes().hex()
        elif isinstance(value, int | float | str | tuple | np.generic):
            yield repr(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            yield repr(getattr(value, "_fields", ()))
        elif (
            callable(value)
            and isinstance(called := inspect.unwrap(value), FunctionType)
            and called not in seen
        ):
            yield from _ingredients(called, seen)


def _names(code: CodeType) -> set[str]:
    """The globals and attributes that some code uses, with those of the functions nested in it."""
    return set(code.co_names).union(*(_names(one) for one in code.co_consts if isinstance(one, CodeType)))


@cache
def _source(module: str) -> str:
    return inspect.getsource(sys.modules[module])

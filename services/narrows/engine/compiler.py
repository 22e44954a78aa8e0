"""Compiling kernels with Numba, and keeping their machine code on disk.

Compiling everything that a search needs takes about 20 seconds, which is far longer than a small search takes
in plain Python. So a kernel that has no machine code yet runs as the Python function that it is, until its
input is large or the process has spent two seconds that way. The two ways differ only in rounding.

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
from time import thread_time
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from propcache import cached_property

_MOST_INTERPRETED = 50_000
"""A call whose arrays have more elements than this is compiled at once."""
_seconds_to_interpret = 2.0


def always_compile() -> None:
    """From now on, run only machine code, so that every process rounds alike."""
    global _seconds_to_interpret
    _seconds_to_interpret = 0.0


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """As `numba.njit`, with a cache on disk if there is anywhere to write one."""
    if numba.config.DISABLE_JIT:
        return function
    kernel = _Kernel(
        function, targetoptions={"nopython": True, "nogil": True, "error_model": "numpy", **options}
    )
    try:
        kernel._cache = _Cache(function, options)
    except RuntimeError:  # Neither the package's folder nor the user's home can be written to.
        _warn_of_no_cache()
    return kernel


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def _compile_for_args(self, *arguments: Any) -> Any:
        """Numba calls this when it has no machine code for the arguments, and then calls what it returns."""
        small = _seconds_to_interpret > 0 and _elements(arguments) <= _MOST_INTERPRETED
        if small and not self._is_cached and self.in_python:
            return self._interpret
        return super()._compile_for_args(*arguments)

    @cached_property
    def _is_cached(self) -> bool:
        return isinstance(self._cache, _Cache) and bool(self._cache._cache_file._load_index())

    @cached_property
    def in_python(self) -> FunctionType | None:
        """The function, calling other kernels in Python too. None if it needs an intrinsic."""
        function, scope = self.py_func, dict(self.py_func.__globals__)
        for name in _names(function.__code__) & scope.keys():
            if isinstance(scope[name], CPUDispatcher | _Intrinsic):
                scope[name] = getattr(scope[name], "in_python", None)
                if scope[name] is None:
                    return None
        return FunctionType(function.__code__, scope, function.__name__, function.__defaults__)

    def _interpret(self, *arguments: Any) -> Any:
        global _seconds_to_interpret
        assert self.in_python is not None
        started = thread_time()
        with np.errstate(divide="ignore", invalid="ignore"):  # Machine code does not warn of these either.
            result = self.in_python(*arguments)
        _seconds_to_interpret -= thread_time() - started
        return result


def _elements(value: Any) -> int:
    return sum(map(_elements, value)) if isinstance(value, tuple) else int(np.size(value))


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "Compiled code cannot be saved, so each process compiles its own. Set NUMBA_CACHE_DIR to a folder "
        "that can be written to."
    )


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function)
        _source(function.__module__)  # An upgrade may replace the file while this process runs.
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

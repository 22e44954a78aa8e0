"""The libraries that only some commands need."""

from importlib.util import find_spec

from narrows.engine.errors import InvalidInput

_MODULES = {"ray": ("ray", "cloudpickle"), "parquet": ("pyarrow",), "plot": ("matplotlib",)}


def installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, field: str, otherwise: str = "") -> None:
    """Refuse, without importing anything, unless an extra is installed."""
    for module in _MODULES[extra]:
        if find_spec(module) is None:
            remedy = f"run pip install 'narrows[{extra}]'" + (f", or {otherwise}" if otherwise else "")
            raise InvalidInput(f"{field}: this needs {module}, which is not installed; {remedy}")

"""Names for policies and response models, so that a log or a request can refer to one."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar, cast

from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NotFound

Member = TypeVar("Member")
Class = TypeVar("Class", bound=type)

_signature: Callable[[type], inspect.Signature] = cache(inspect.signature)


def cannot_load(field: str, name: str, error: Exception) -> InvalidInput:
    """The error for a `module:Class` that does not import."""
    if isinstance(error, AttributeError):
        remedy = "check the class's name"
    elif isinstance(error, ValueError) or ".py:" in name:
        remedy = "write it as module:Class, with no folder and no .py"
    else:
        remedy = "put its module on Python's path"
    return InvalidInput(f"{field}: cannot load {name!r} ({error}); {remedy}")


class Registry(Generic[Member]):
    """The classes of one kind. Only `load` imports code, so a server that calls `create` runs none."""

    def __init__(self, field: str, base: type) -> None:
        self._field = field
        self._base = base
        self._classes: dict[str, type[Member]] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._classes)

    def register(self, name: str) -> Callable[[Class], Class]:
        def add(member: Class) -> Class:
            self._classes[name] = member
            return member

        return add

    def load(self, name: str) -> type[Member]:
        """The class with this name. `module:Class` is imported, and registered under that name."""
        if name not in self._classes and ":" in name:
            try:
                found = resolve_name(name)
            except (ImportError, AttributeError, ValueError) as error:
                raise cannot_load(self._field, name, error) from error
            if not (isinstance(found, type) and issubclass(found, self._base)):
                raise InvalidInput(f"{self._field}: derive {name!r} from {self._base.__name__}")
            self._classes[name] = cast(type[Member], found)
        return self._registered(name)

    def create(self, name: str, parameters: Mapping[str, Any] | None = None) -> Member:
        """An instance of a class that is already registered."""
        member = self._registered(name)
        signature = _signature(member)
        try:
            signature.bind_partial(**(parameters or {}))  # A misspelt name comes before a missing one.
            signature.bind(**(parameters or {}))
        except TypeError as error:
            takes = ", ".join(signature.parameters) or "no parameters"
            raise InvalidInput(f"{self._field} {name!r}: {error}; it takes {takes}") from None
        return member(**(parameters or {}))

    def describe(self, member: Member) -> tuple[str, dict[str, Any]]:
        """The name and parameters from which `create` makes this member again."""
        kind = type(member)
        names = (name for name, registered in self._classes.items() if registered is kind)
        if dataclasses.is_dataclass(member):
            fields = [field.name for field in dataclasses.fields(member) if field.init]
        else:
            fields = list(_signature(kind).parameters)
        name = next(names, f"{kind.__module__}:{kind.__qualname__}")
        for field in fields:
            if not hasattr(member, field):
                raise InvalidInput(
                    f"{self._field} {name!r}: its parameter {field!r} cannot be logged; "
                    f"keep it as self.{field}"
                )
        return name, {field: getattr(member, field) for field in fields}

    def _registered(self, name: str) -> type[Member]:
        if name not in self._classes:
            if ":" in name:
                raise NotFound(
                    f"{self._field}: {name!r} is not known to the server; "
                    f"its operator can add it with `narrows serve --register {name}`"
                )
            raise checks.unknown(self._field, name, self.names)
        return self._classes[name]

"""The files and classes that an experiment's settings name."""

import dataclasses
import sys
from collections.abc import Mapping
from hashlib import sha256
from io import BytesIO
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Array
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.models import MODELS, ResponseModel
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES, Policy
from narrows.engine.registry import Registry
from narrows.engine.scene.space import Scene
from narrows.engine.simulation import Behaviour
from narrows.experiments import keys
from narrows.formats.tables import BUILTIN, Upload, read_catalog
from narrows.formats.tables.options import Options
from narrows.wire.spaces import catalog_blob, read_catalog_blob

Member = TypeVar("Member")


class Inputs:
    """Finds the files and classes that settings name.

    Given a folder, it reads and imports from there, and keeps a copy of each file to send to a server. A
    server gives no folder, so a request can use only the files that it sent and the registered classes.
    """

    def __init__(self, folder: Path | None, files: Mapping[str, bytes] | None = None) -> None:
        self.folder = folder
        self.files = dict(files or {})
        self.classes: dict[str, type] = {}
        """Those from outside narrows, by name."""
        self._catalogs: dict[str, Catalog] = {}

    def catalog(self, field: str, name: Any, options: Any = None) -> Catalog:
        """A table, or "builtin". Once read, it is kept as a Catalog message, so it is never read twice."""
        options = keys.table("options", options or {}, [one.name for one in dataclasses.fields(Options)])
        key = checks.text(field, name) + (f" {sorted(options.items())}" if options else "") + ".binpb"
        if key not in self._catalogs:
            if key in self.files:
                self._catalogs[key] = read_catalog_blob(self.files[key])
            else:
                self._catalogs[key] = read_catalog(self._table(field, name), **options)
                self.files[key] = catalog_blob(self._catalogs[key])
        return self._catalogs[key]

    def _table(self, field: str, name: str) -> Path | Upload:
        if name == "builtin":
            return BUILTIN
        return self.path(field, name) if self.folder else Upload(name, self.given(field, name))

    def raster(self, field: str, name: str) -> Array:
        """An array from a `.npy` file."""
        if self.folder and name not in self.files:
            self.files[name] = self.path(field, name).read_bytes()
        data = self.given(field, name)
        try:
            return np.lib.format.read_array(BytesIO(data), allow_pickle=False)
        except (ValueError, EOFError, MemoryError):
            raise InvalidInput(
                f"{field}: {name!r} is not an array of numbers; write it with numpy.save"
            ) from None

    def path(self, field: str, name: str) -> Path:
        """Of a file or a folder that the settings name. A server has none."""
        assert self.folder
        path = self.folder / Path(name).expanduser()
        if not path.exists():
            raise InvalidInput(f"{field}: there is no file {str(path)!r}; give a path from {self.folder}")
        return path

    def given(self, field: str, name: str) -> bytes:
        """A file that has been read, or that was sent with the settings."""
        if name not in self.files:
            raise InvalidInput(f"{field}: {name!r} is not among the files; send it with the settings")
        return self.files[name]

    def member(self, registry: Registry[Member], field: str, value: Any) -> Member:
        """A policy or a model, from its name, or from a table of its name and parameters."""
        parameters = {"name": value} if isinstance(value, str) else keys.table(field, value)
        if not isinstance(name := parameters.pop("name", None), str):
            raise InvalidInput(f"{field}.name: it is missing; give one of {', '.join(registry.names)}")
        if self.folder and ":" in name:
            places = [str(self.folder), str(Path.cwd())]
            sys.path += [place for place in places if place not in sys.path]
            registry.load(name)
        try:
            member = registry.create(name, parameters)
        except (
            ValueError,
            TypeError,
        ) as error:  # A researcher's class may refuse a parameter in its own way.
            text = str(error)
            raise InvalidInput(text if text.startswith(field) else f"{field} {name!r}: {text}") from None
        if not type(member).__module__.startswith("narrows."):
            self.classes[name] = type(member)
        return member

    def plain(self, value: Any, key: str = "") -> Any:
        """Settings as JSON values, from settings that hold Python's objects."""
        match value:
            case Mapping():
                return {name: self.plain(item, name) for name, item in value.items()}
            case Catalog():
                name = f"catalog-{value.digest[:8]}"
                self._catalogs[f"{name}.binpb"], self.files[f"{name}.binpb"] = value, catalog_blob(value)
                return {"catalog": name} if key == "space" else name
            case Scene():
                prior = {} if value.prior is None else {"prior": value.by_axes(value.prior)}
                return self._whole({"bounds": value.bounds, "tolerance": value.tolerance, **prior})
            case np.ndarray() if key == "prior":
                np.save(data := BytesIO(), value)
                name = f"prior-{sha256(data.getvalue()).hexdigest()[:8]}.npy"
                self.files[name] = data.getvalue()
                return name
            case np.ndarray() | np.generic():
                return value.tolist()
            case list() | tuple() | range():
                return [self.plain(item, key) for item in value]
            case Policy() | ResponseModel():
                registry: Registry[Any] = POLICIES if isinstance(value, Policy) else MODELS
                name, parameters = registry.describe(value)
                registry.register(name)(type(value))
                return {"name": name, **self._whole(parameters)}
            case Player() | Behaviour():
                given = {
                    one.name: (getattr(value, one.name), one.default) for one in dataclasses.fields(value)
                }
                return self._whole({name: now for name, (now, default) in given.items() if now != default})
            case PathLike():
                return fspath(value)
            case None | bool() | int() | float() | str():
                return value
        raise InvalidInput(f"{key}: {value!r} cannot be a setting; give a number, text, a list or a table")

    def _whole(self, values: Mapping[str, Any]) -> keys.Table:
        """An object's own lists are values, and not sweeps."""
        table = self.plain(values)
        return {name: {"value": item} if isinstance(item, list) else item for name, item in table.items()}

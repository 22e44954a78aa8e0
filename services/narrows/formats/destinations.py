"""Where a file is to be written."""

import os
from pathlib import Path

from narrows.engine.errors import InvalidInput


def writable(field: str, path: str | os.PathLike[str]) -> Path:
    """Refuse a file that cannot be written, so that this is known before the work and not after it."""
    place = Path(path)
    if place.is_dir():
        remedy = "give a file, not a folder"
    elif not place.parent.is_dir():
        remedy = f"make the folder {str(place.parent)!r} first"
    elif not os.access(place if place.exists() else place.parent, os.W_OK):
        remedy = "give a place that you may write to"
    else:
        return place
    raise InvalidInput(f"{field}: {str(place)!r} cannot be written; {remedy}")

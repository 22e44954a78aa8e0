"""Running a page of a release's manual, and noting how its searches end."""

import sys
from types import ModuleType
from unittest.mock import patch

from tests.release.reports import as_json

SEPARATOR = "\n# The next example on the page.\n"


def endings(source):
    """After each example, the outcome and best guess of each search that a variable holds."""
    module, found = ModuleType("manual"), []
    sys.modules["manual"] = module  # A dataclass looks its module up by name.
    with patch.object(sys, "argv", ["manual"]):
        for example in source.split(SEPARATOR):
            exec(compile(example, "manual", "exec"), vars(module))
            searches = {name: value for name, value in vars(module).items() if _is_search(value)}
            found.append({name: _ending(search) for name, search in searches.items()})
    return as_json(found)


def _is_search(value):
    return hasattr(value, "tell") and not isinstance(value, type)


def _ending(search):
    return {"outcome": search.outcome, "best": search.estimate.best}

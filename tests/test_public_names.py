"""What `import narrows` offers."""

import narrows
from narrows.engine import errors


def test_every_listed_name_is_there():
    assert all(getattr(narrows, name) for name in narrows.__all__)


def test_every_error_can_be_caught_by_its_public_name():
    kinds = {name: kind for name, kind in vars(errors).items() if isinstance(kind, type)}
    assert {name: getattr(narrows, name) for name in kinds} == kinds

"""The errors that callers see, locally and through the services. Each names the field and the remedy."""


class NarrowsError(Exception):
    """Anything that narrows refuses or fails to do."""


class InvalidInput(NarrowsError, ValueError):
    """The input is wrong or past a limit, and nothing was changed."""


class NotFound(InvalidInput):
    """The input names something that does not exist."""


class Conflict(InvalidInput):
    """The input contradicts what was already recorded under the same id."""


class Unavailable(NarrowsError):
    """A store or a service cannot be reached. A write may have happened; retrying it is safe."""


class Overloaded(Unavailable):
    """A store or a service has no room for this now."""


class Unauthenticated(NarrowsError):
    """The caller gave no valid token."""


class Forbidden(NarrowsError):
    """The caller's role does not allow this."""

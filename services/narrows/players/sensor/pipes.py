"""Frames between the adapter and its own child processes: a kind, a length, and that many bytes."""

import struct
from enum import IntEnum

HEADER = struct.Struct("!BQ")


class Kind(IntEnum):
    ANSWER = 1
    """An AnswerRequest. The child's reply is an AnswerResponse."""
    SCAN = 2
    """A Brief. The child's reply is a ScanResponse."""
    FETCH = 3
    """A GetBlobRequest for part of an image that the child wants."""
    BLOB = 4
    """A GetBlobResponse with that part; or from the child, an array that its reply will refer to."""
    REPLY = 5
    """The first one is empty, and says that the function is loaded."""
    FAILURE = 6
    """In place of a reply: what went wrong, as text."""

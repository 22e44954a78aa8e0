"""The one place where the bytes of a user's file become text."""

import chardet

from narrows.engine.errors import InvalidInput

# Unicode and the Windows code pages. With rarer candidates, a few accented letters are often misjudged.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030"),
)


def encoding_of(name: str, data: bytes) -> str:
    """The encoding that chardet finds for a whole file. `name` is the file's name, for messages."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInput(f"{name}: this is not a text file; check that it is the file that you meant")
    return encoding


def decode(name: str, data: bytes, encoding: str | None = None) -> str:
    """A file's text, in the given encoding or else the one that is found."""
    encoding = encoding or encoding_of(name, data)
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise InvalidInput(f"{name}: this is not {encoding} text; save it as UTF-8") from None

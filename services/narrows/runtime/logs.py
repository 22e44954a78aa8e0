"""Structured logs on standard error. Whatever a record is given as `extra` becomes a field."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from narrows.runtime.tokens import PREFIX

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_TOKEN = rf"{PREFIX}[\w-]+"
_URL_PASSWORD = r"(?<=://)[^\s/@]*:[^\s/]*(?=@)"


class Formatter(logging.Formatter):
    """No code logs a secret on purpose. Redaction is for those inside other programs' error messages."""

    def __init__(self, *, as_json: bool, secrets: Iterable[str | None] = ()) -> None:
        super().__init__()
        self._as_json = as_json
        known = [re.escape(secret.strip()) for secret in secrets if secret and secret.strip()]
        self._secret = re.compile("|".join([*known, _TOKEN, _URL_PASSWORD]))

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), self._redact(record.getMessage())
        fields = {
            name: self._redact(value) for name, value in vars(record).items() if name not in _STANDARD_FIELDS
        }
        trace = self._redact(self.formatException(record.exc_info)) if record.exc_info else None
        if self._as_json:
            line = {"time": time, "level": level, "logger": record.name, "message": message, **fields}
            return json.dumps(line | ({"exception": trace} if trace else {}))
        details = "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
        return f"{time} {level} {message}{details}" + (f"\n{trace}" if trace else "")

    def _redact(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        return self._secret.sub("[secret]", str(value))


def configure(level: str, *, as_json: bool, secrets: Iterable[str | None] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=as_json, secrets=secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("narrows").setLevel(level.upper())
    logging.captureWarnings(True)

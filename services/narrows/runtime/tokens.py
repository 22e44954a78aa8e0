"""Bearer tokens. The store holds only their hashes, so that a copy of it lets nobody in."""

import hmac
import json
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256

from cachetools import TTLCache

from narrows.engine import limits
from narrows.engine.errors import InvalidInput, NotFound, Unauthenticated
from narrows.runtime.caller import ANYONE, Caller, Role
from narrows.runtime.records import all_records
from narrows.store.interface import Store, Write

PREFIX = "nrw_"
TRUSTED_SECONDS = 2.0
_COLLECTION = "tokens"
_CACHED = 10_000


@dataclass(frozen=True, slots=True)
class Grant:
    """What a token allows. Its `id` is no secret. Times are seconds since the epoch."""

    id: str
    name: str
    role: Role
    players: tuple[str, ...]
    created: float
    expires: float | None


class Tokens:
    """Makes, checks and revokes tokens. A revocation reaches every replica within `TRUSTED_SECONDS`."""

    def __init__(
        self,
        store: Store,
        *,
        required: bool = True,
        supervisor_token: str | None = None,
        service_tokens: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """The operator's own tokens are never stored. `service_tokens` gives the players of each."""
        self.required = required
        self._store = store
        self._configured = {
            _digest(token.strip()): Caller("service", Role.SERVICE, frozenset(players))
            for token, players in (service_tokens or {}).items()
        }
        if supervisor_token:
            self._configured.setdefault(
                _digest(supervisor_token.strip()), Caller("supervisor", Role.SUPERVISOR)
            )
        self._trusted: TTLCache[str, Caller] = TTLCache(_CACHED, TRUSTED_SECONDS)

    async def create(
        self,
        name: str,
        role: Role,
        players: Iterable[str] = (),
        *,
        ttl_seconds: float | None = None,
        token: str | None = None,
    ) -> tuple[str, Grant]:
        """Return a new token, which cannot be read back later, or renew `token`."""
        listed = tuple(dict.fromkeys(players))
        if listed and role is not Role.SERVICE:
            raise InvalidInput(f"players: only a service's token lists players, and this is a {role}'s")
        if len(listed) > limits.PLAYERS:
            raise InvalidInput(f"players: list at most {limits.PLAYERS}")
        for text in (name, *listed):
            if not 0 < len(text.strip()) <= len(text) <= limits.NAME_CHARACTERS:
                raise InvalidInput(f"name: give 1 to {limits.NAME_CHARACTERS} characters")
        token, now = token or new_token(), time.time()
        expires = None if ttl_seconds is None else now + ttl_seconds
        grant = Grant(_id(token), name, role, (name,) if role is Role.PLAYER else listed, now, expires)
        value = json.dumps({**asdict(grant), "role": str(role), "sha256": _digest(token)}).encode()
        await self._store.write([Write(_COLLECTION, grant.id, value, ttl_seconds=ttl_seconds)])
        return token, grant

    async def find(self, token: str) -> Grant | None:
        (value,) = await self._store.get(_COLLECTION, [_id(token)])
        if value is None:
            return None
        grant, digest = _parse(value)
        return grant if hmac.compare_digest(_digest(token), digest) else None

    async def grants(self) -> list[Grant]:
        found = await all_records(self._store, _COLLECTION)
        return sorted((_parse(value)[0] for value in found.values()), key=lambda grant: grant.created)

    async def revoke(self, id_or_name: str) -> list[Grant]:
        """Revoke the token with this id, or every token with this name."""
        grants = [grant for grant in await self.grants() if id_or_name in (grant.id, grant.name)]
        if not grants:
            raise NotFound("token: none has that id or name; `narrows token list` shows them")
        await self._store.write([Write(_COLLECTION, grant.id, None) for grant in grants])
        self._trusted.clear()
        return grants

    async def identify(self, token: str | None) -> Caller:
        """Return the caller. A token that is given has to be valid, even where none is required."""
        if not token:
            if self.required:
                raise Unauthenticated("token: this server needs one; `narrows token create` makes it")
            return ANYONE
        caller = self._trusted.get(token)
        if caller is None:
            caller = self._trusted[token] = await self._look_up(token)
        return caller

    async def _look_up(self, token: str) -> Caller:
        if caller := self._configured.get(_digest(token)):
            return caller
        if grant := await self.find(token):
            return Caller(grant.name, grant.role, frozenset(grant.players))
        raise Unauthenticated("token: it is unknown here, has expired or was revoked; ask for a new one")


def new_token() -> str:
    return PREFIX + secrets.token_urlsafe(32)


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def _id(token: str) -> str:
    return _digest(token)[:16]


def _parse(value: bytes) -> tuple[Grant, str]:
    saved = json.loads(value)
    role, players = Role[saved["role"].upper()], tuple(saved["players"])
    grant = Grant(saved["id"], saved["name"], role, players, saved["created"], saved["expires"])
    return grant, saved["sha256"]

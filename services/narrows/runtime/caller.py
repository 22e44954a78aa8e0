"""Who is calling, and what they may do."""

from dataclasses import dataclass
from enum import IntEnum

from narrows.engine.errors import Forbidden


class Role(IntEnum):
    """Each role may do all that the ones below it may."""

    PLAYER = 1  # Answers as itself. Never sees a belief, which would bias its answers.
    SERVICE = 2  # Creates and reads searches, and answers for its listed players.
    SUPERVISOR = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    players: frozenset[str] = frozenset()

    def require(self, role: Role) -> None:
        if self.role < role:
            raise Forbidden(f"token: this needs the {role} role, and {self.name!r} has the {self.role} role")

    def require_player(self, player: str) -> None:
        """Refuse unless the caller may take and answer this player's questions."""
        if self.role is not Role.SUPERVISOR and player not in self.players:
            raise Forbidden(f"player: the token of {self.name!r} cannot act as {player!r}; use one that can")


# Whoever calls without a token, where none is required.
ANYONE = Caller("anyone", Role.SUPERVISOR)

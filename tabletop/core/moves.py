"""Actions are integers that count seats from the mover. Moves are the same decisions as text, with absolute seats."""

from typing import Any, NamedTuple, Self


class Action(NamedTuple):
    """What an action's integer stands for. It reads as its fields in this order: `play bang 2`, `offer 1 3`."""

    verb: str
    card: str | None = None
    role: str | None = None
    place: int | None = None  # the target, in steps clockwise from the mover
    amount: int | None = None

    def text(self, target: object) -> str:
        words = (self.verb, self.card, self.role, None if self.place is None else target, self.amount)
        return " ".join(str(word) for word in words if word is not None)


class Move(str):
    """A move's text, with its parts as attributes. A part that the move lacks is `None`."""

    action: int
    verb: str
    card: str | None
    role: str | None
    target: int | None
    amount: int | None

    @classmethod
    def of(cls, number: int, action: Action, mover: int, seats: int) -> Self:
        target = None if action.place is None else (mover + action.place) % seats
        move = cls(action.text(target))
        parts: dict[str, Any] = action._asdict()
        del parts["place"]
        vars(move).update(parts, action=number, target=target)
        return move

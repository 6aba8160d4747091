"""Actions are integers that count seats from the mover. Moves are the same decisions as text, with absolute seats."""

from typing import NamedTuple, Self


class Action(NamedTuple):
    """What an action's integer stands for. It reads as its fields in this order: `play bang 2`, `offer 1 3`."""

    verb: str
    card: str | None = None
    role: str | None = None
    place: int | None = None  # the target, in steps clockwise from the mover
    amount: int | None = None

    def text(self, target: object) -> str:
        """The action as text, with `target` written where it has a place."""
        shown_target = None if self.place is None else target
        words = (self.verb, self.card, self.role, shown_target, self.amount)
        return " ".join(str(word) for word in words if word is not None)


class Move(str):
    """A move's text, such as `play bang 2`, with its parts as attributes. A part that the move lacks is `None`.

    Attributes:
        action: The integer that stands for this move in the action space.
        verb: The first word, such as `play`.
        card: The card that it names.
        role: The role that it names.
        target: The seat that it is aimed at.
        amount: Its number, such as the price of an offer.
    """

    action: int
    verb: str
    card: str | None
    role: str | None
    target: int | None
    amount: int | None

    @classmethod
    def of(cls, number: int, action: Action, mover: int, seats: int) -> Self:
        """The move that action `number` stands for when `mover` makes it, at a table with this many seats."""
        target = None if action.place is None else (mover + action.place) % seats
        move = cls(action.text(target))
        move.action = number
        move.verb = action.verb
        move.card = action.card
        move.role = action.role
        move.target = target
        move.amount = action.amount
        return move

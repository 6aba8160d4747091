"""A game's present position, and the way there."""

from collections.abc import Iterator

from tabletop.core.ruleset import Json
from tabletop.play.remarks import Speech, with_talk
from tabletop.sim.game import Game


class History:
    """A dealt game and its moves. Step N is the position after N moves.

    Attributes:
        game: The present position, with all its secrets.
        event_counts: By step, how many events and speeches had come by then. It is the same for every seat.
    """

    def __init__(self, opening: Game) -> None:
        self.game = opening.clone()
        self.event_counts = [opening.event_count]
        self._opening = opening
        self._actions: list[int] = []
        self._speeches: list[Speech] = []
        # Putting events into words is most of a response's work, so each seat's are kept.
        self._events: dict[int, list[Json]] = {}
        self._events_read: dict[int, int] = {}  # by seat, without the speeches

    def add(self, seat: int, action: int, words: str | None) -> None:
        if words:
            self._speeches.append(Speech(self.game.event_count, seat, words))
        self.game.apply(action)
        self._actions.append(action)
        self.event_counts.append(self.game.event_count + len(self._speeches))

    def events(self, seat: int) -> list[Json]:
        """All that a seat has seen and heard so far, in a new list."""
        events = self._events.setdefault(seat, [])
        start = self._events_read.get(seat, 0)
        if start < self.game.event_count:
            events += self.game.events(seat, start)
            self._events_read[seat] = self.game.event_count
        return with_talk(events.copy(), 0, self._speeches)

    def face_up_roles(self) -> set[str]:
        """The roles whose holders everybody knew from the deal, such as the Sheriff."""
        seats = range(self._opening.rules.players)
        views = [self._opening.view(seat)["players"] for seat in seats]
        known_to_all = [seat for seat in seats if all(view[seat]["role"] for view in views)]
        return {views[0][seat]["role"] for seat in known_to_all}

    def positions(self, steps: range) -> Iterator[Game]:
        """The game at each of these consecutive steps. It is one object, which moves on."""
        game = self._opening.clone()
        for action in self._actions[: steps.start]:
            game.apply(action)
        for step in steps:
            if step > steps.start:
                game.apply(self._actions[step - 1])
            yield game

"""A turn in words. People and language models are told the same things, and all of them come from the `Turn`."""

from collections.abc import Iterable, Mapping, Sequence

from tabletop.core.board import Wording
from tabletop.core.ruleset import Json, Ruleset
from tabletop.play.remarks import speech_sentence
from tabletop.play.turn import Turn
from tabletop.registry import spec_of


def wording_of(rules: Ruleset) -> Wording:
    """Return the game's way of putting things into words."""
    return spec_of(rules).wording


def log_lines(rules: Ruleset, events: Sequence[Json]) -> str:
    """Return a line of text for each event, and for each thing that a player said."""
    sentence = wording_of(rules).sentence
    return "\n".join(speech_sentence(event) if event["event"] == "say" else sentence(event) for event in events)


class Briefing:
    """The texts that describe one turn.

    Attributes:
        title: The game's name.
        rules: Its rules in brief.
        glossary: Help on each role, card, character and kind of move, by name.
        table: The game as the mover sees it.
        question: What the mover has to decide.
        moves: The legal moves, numbered from 1.
    """

    def __init__(self, turn: Turn) -> None:
        rules = turn.world.rules
        wording = wording_of(rules)
        self._turn = turn
        self._board = wording.board(rules, turn.view)
        self.title = wording.title(rules)
        self.rules = wording.brief(rules)
        self.glossary: Mapping[str, str] = wording.glossary(rules)
        self.table = self._board.text(turn.seat)
        self.question = self._board.question
        warning = wording.warning(turn.view) if hasattr(wording, "warning") else ""  # a game need not have this
        if warning:
            self.question += f" {warning}"
        self.moves = [f"{number}. {move}" for number, move in enumerate(turn.legal_moves, 1)]

    def help_on(self, names: Iterable[str | None]) -> str:
        """Return a line of help for each of these names that the glossary has."""
        known = [name for name in dict.fromkeys(names) if name is not None and name in self.glossary]
        return "\n".join(f"{name}: {self.glossary[name]}" for name in known)

    def help_at_hand(self) -> str:
        """Return help on the seat's role, and on what the board and the legal moves name."""
        own_role = self._board.panels[self._turn.seat].role
        names = [own_role, *self._board.names()]
        for move in self._turn.legal_moves:
            names += [move.verb, move.card, move.role]
        return self.help_on(names)

"""A turn in words. People and language models are told the same things, and all of them come from the `Turn`."""

from collections.abc import Iterable, Mapping, Sequence

from tabletop.core.board import Wording
from tabletop.core.ruleset import Json, Ruleset
from tabletop.play.remarks import speech_sentence
from tabletop.play.turn import Turn
from tabletop.registry import spec_of


def wording_of(rules: Ruleset) -> Wording:
    spec = spec_of(rules)
    if spec.wording is None:
        raise spec.lacks("wording", "Showing a game in words")
    return spec.wording


def log_lines(rules: Ruleset, events: Sequence[Json]) -> str:
    sentence = wording_of(rules).sentence
    return "\n".join(speech_sentence(event) if event["event"] == "say" else sentence(event) for event in events)


class Briefing:
    def __init__(self, turn: Turn) -> None:
        rules = turn.world.rules
        wording = wording_of(rules)
        self._turn, self._board = turn, wording.board(rules, turn.view)
        self.title, self.rules = wording.title(rules), wording.brief(rules)
        self.glossary: Mapping[str, str] = wording.glossary(rules)
        self.table, self.question = self._board.text(turn.seat), self._board.question
        if warning := getattr(wording, "warning", lambda view: "")(turn.view):
            self.question += f" {warning}"
        self.moves = [f"{number}. {move}" for number, move in enumerate(turn.legal_moves, 1)]

    def help_on(self, names: Iterable[str | None]) -> str:
        known = [name for name in dict.fromkeys(names) if name is not None and name in self.glossary]
        return "\n".join(f"{name}: {self.glossary[name]}" for name in known)

    def help_at_hand(self) -> str:
        """Help on the seat's role, and on what the table and the legal moves name."""
        in_moves = [name for move in self._turn.legal_moves for name in (move.verb, move.card, move.role)]
        return self.help_on([self._board.panels[self._turn.seat].role, *self._board.names(), *in_moves])

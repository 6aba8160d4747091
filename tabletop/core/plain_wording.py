"""Words and boards for a game that writes none of its own. They list what its dicts hold.

In a view or a snapshot, `players` is read as a dict for each seat, and `mover` as the seat that is to move. Any other
key is a fact about the whole table. A value of `None` is unknown, and is left out.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from tabletop.core.board import Board, Card, Panel, Row, seat_list
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import NO_SEAT


class PlainWording:
    """The default `tabletop.core.board.Wording`. To word one thing better, subclass it and override that method."""

    HISTORY_HELP = ""
    MILESTONES: Mapping[str, str] = {}

    def title(self, rules: Ruleset) -> str:
        return rules.name.replace("_", " ").capitalize()

    def brief(self, rules: Ruleset) -> str:
        """The docstring of the game's `Ruleset`."""
        return inspect.cleandoc(type(rules).__doc__ or "")

    def glossary(self, rules: Ruleset) -> dict[str, str]:
        return {}

    def role_names(self, rules: Ruleset) -> Sequence[str]:
        return rules.role_names or rules.axis_names.get("roles", ())

    def board(self, rules: Ruleset, view: Json) -> Board:
        panels = [_panel(_facts(player)) for player in _players(rules, view)]
        return Board(_shared_facts(view), rows=[], history=[], panels=panels, question=_question(view.get("mover")))

    def warning(self, view: Json) -> str:
        return ""

    def secrets(self, rules: Ruleset, snapshot: Json) -> list[Row]:
        return []

    def summary(self, opening: Json, closing: Json) -> list[list[str]]:
        return []

    def sentence(self, event: Json) -> str:
        """An event as in `seat 1: deal, card king`."""
        details = {key: value for key, value in event.items() if key not in ("event", "seat")}
        text = ", ".join([event["event"], *_facts(details)])
        seat = event.get("seat")
        return text if seat is None else f"seat {seat}: {text}"

    def ending(self, info: Json) -> str:
        return f"The game is over ({info['outcome']}), and was won by {seat_list(info['winners'])}."


def plain_scene(rules: Ruleset, state: Any, events: Sequence[Json]) -> Board:
    """A spectator's board that lists a state's snapshot, with these events as its history."""
    wording = PlainWording()
    snapshot = rules.snapshot(state)
    winners = rules.winners(state)
    panels = []
    for seat, player in enumerate(_players(rules, snapshot)):
        facts = _facts(player)
        row = Row("", [Card(fact) for fact in facts])  # a picture draws rows, and not facts
        panels.append(_panel(facts)._replace(rows=[row], is_mover=seat == state.mover, has_won=seat in winners))

    if state.mover == NO_SEAT:
        question = wording.ending({"outcome": rules.outcomes[state.outcome], "winners": winners})
    else:
        question = _question(state.mover)
    shared = [wording.title(rules), *_shared_facts(snapshot)]
    return Board(shared, [], [wording.sentence(event) for event in events], panels, question)


def _players(rules: Ruleset, table: Json) -> list[Json]:
    players = table.get("players")
    return players if isinstance(players, list) else [{}] * rules.players


def _panel(facts: Sequence[str]) -> Panel:
    return Panel(role="", character=None, is_in=True, gauge=None, facts=facts, rows=[], history=[])


def _shared_facts(table: Json) -> list[str]:
    return _facts({key: value for key, value in table.items() if key not in ("players", "mover", "seat")})


def _facts(values: Json) -> list[str]:
    """Each key with its value. A flag is named alone if it is true, and left out if it is false."""
    facts = []
    for key, value in values.items():
        name = key.replace("_", " ")
        if value is True:
            facts.append(name)
        elif value is not None and value is not False:
            facts.append(f"{name} {value}")
    return facts


def _question(mover: int | None) -> str:
    return "" if mover is None else f"Seat {mover} is to move."

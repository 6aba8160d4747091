"""Kuhn poker as `tabletop` sees it: its kernels, its names, and its state as plain data."""

from collections.abc import Collection
from typing import Any

from kuhn_env import rules
from kuhn_env.observation import Spans, observe
from kuhn_env.rules import CARDS, PLAYERS, STACK, Card, Kind, Outcome, State, Tallies, stake
from tabletop.core.engine import Engine
from tabletop.core.events import NOTHING
from tabletop.core.moves import Action
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.inputs.checks import known_keys, whole_number

DIMENSIONS = {"cards": CARDS}
TALLY_LABELS = {"card": [card.label for card in Card]}


class Kuhn(Ruleset):
    """Three players each ante one chip, and are dealt one of four cards: jack, queen, king and ace, from low to high.

    In turn, each may pass or bet one chip. After a bet, each of the others answers once: to bet is to call, and to
    pass is to fold. The highest card that has not folded takes the pot. Your aim is to gain chips.
    """

    name = "kuhn"
    env_id = "kuhn_v0"
    engine = Engine(rules.deal, rules.apply, observe, rules.redeal, rules.tally)
    state_type = State
    pieces_type = Spans
    tallies_type = Tallies
    outcomes = tuple(outcome.label for outcome in Outcome)
    actions = (Action("pass"), Action("bet"))
    dimensions = DIMENSIONS
    tally_labels = TALLY_LABELS
    return_range = (-STACK, STACK * (PLAYERS - 1))
    losing_share = 1 / PLAYERS  # the share with which each seat starts

    def __init__(self, **options: Any) -> None:
        given = known_keys("option", options, ["players"])
        self.players = whole_number("players", given.get("players", PLAYERS), PLAYERS, PLAYERS)
        self.options = {"players": self.players}

    def view(self, state: State, seat: int) -> Json:
        face_up = range(PLAYERS) if state.mover == NO_SEAT else [seat]
        return {"seat": seat, **_table(state, face_up)}

    def snapshot(self, state: State) -> Json:
        return _table(state, face_up=range(PLAYERS))

    def describe(self, kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
        card = None if subject == NOTHING else Card(subject).label
        return {"event": Kind(kind).label, "seat": seat, "target": None, "card": card}


def _table(state: State, face_up: Collection[int]) -> Json:
    players = []
    for seat in range(PLAYERS):
        player = state.players[seat]
        card = Card(state.cards[seat]).label if seat in face_up else None
        players.append({"card": card, "stake": stake(state, seat), "checked": player.checked, "folded": player.folded})
    return {
        "mover": None if state.mover == NO_SEAT else state.mover,
        "pot": sum(stake(state, seat) for seat in range(PLAYERS)),
        "players": players,
    }

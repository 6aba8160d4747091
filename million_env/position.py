"""Positions: starting a game at the planning of a round, and the snapshot that has the same form."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from million_env.cards import ROLE_OR_NONE, ROLES_IN_PLAY, role_name
from million_env.options import OPTION_NAMES, Options, blank_state, read_loot
from million_env.state import Loot, Player, State
from tabletop.core.positions import opened_position
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, listed, whole_number
from tabletop.jit.structs import Structs

MAX_CASH = 10_000
MAX_THREATS = 100

_KEYS = ("options", "round", "leader", "players", "loot")
# A snapshot also has these keys for each player. A position may have them only with these values.
_BEFORE_PLANNING = {"role": None, "ante": 0, "in": True}
_PLAYER_KEYS = ("cash", "threats", *_BEFORE_PLANNING)


def read_position(given: object, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    """Check a position, and set up its state.

    Args:
        given: A mapping, or the path of a JSON file. `docs/million.md` lists its keys.
        defaults: Options that apply unless the position sets them.

    Returns:
        The position's options, and an array of one state that the engine's `deal` runs on to its first decision.

    Raises:
        ValueError: If the position is malformed, or is not at the planning of a round.
    """
    with opened_position(given, _KEYS) as position:
        return _set_up(position, defaults)


def _set_up(position: Json, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    entries = [known_keys("player key", entry, _PLAYER_KEYS) for entry in listed("players", position.get("players"))]
    options = _read_options(position.get("options", {}), len(entries), defaults)
    states = blank_state(options, read_loot("loot", position.get("loot", [])))
    state: State = states[0]
    state.round = whole_number("round", position.get("round", 1), 1, options.length.rounds)
    state.leader = whole_number("leader", position.get("leader", 0), 0, options.players - 1)
    for seat, entry in enumerate(entries):
        _seat_player(state.players[seat], seat, entry)
    return options, states


def _read_options(given: object, players: int, defaults: Mapping[str, Any]) -> Options:
    whole_number("The number of players", players, min(ROLES_IN_PLAY), max(ROLES_IN_PLAY))
    own = known_keys("option", given, OPTION_NAMES)
    if own.get("players") not in (None, players):
        raise ValueError(f"The option players={own['players']!r} disagrees with the position's {players} players.")
    return Options.read({**defaults, **own, "players": players})


def _seat_player(player: Player, seat: int, entry: Json) -> None:
    for key, value in _BEFORE_PLANNING.items():
        if entry.get(key, value) != value:
            raise ValueError(
                f"Seat {seat} has {key}={entry[key]!r}, but a position starts at the planning of a round, "
                "before anyone has chosen a role, paid an ante or left."
            )
    player.cash = whole_number(f"The cash of seat {seat}", entry.get("cash", player.cash), 0, MAX_CASH)
    player.threats = whole_number(f"The threats of seat {seat}", entry.get("threats", 0), 0, MAX_THREATS)


def card_data(card: Loot) -> Json:
    """A loot card as a dict."""
    return {"amount": card.amount, "ante": card.ante, "symbol": ROLE_OR_NONE[card.symbol]}


def snapshot(options: Options, state: State) -> Json:
    """The whole table, secrets included, in the form of a position."""
    players = state.players
    parts = state.rounds[state.played].parts
    return {
        "options": {name: value for name, value in asdict(options).items() if name != "players"},
        "round": state.round,
        "leader": state.leader,
        "players": [
            {
                "cash": players[seat].cash,
                "threats": players[seat].threats,
                "role": role_name(parts[seat].role),
                "ante": players[seat].ante,
                "in": parts[seat].is_in,
            }
            for seat in range(options.players)
        ],
        "loot": [card_data(card) for card in state.loot[state.played : state.loot_size]],
    }

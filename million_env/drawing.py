"""The table as a picture, for a spectator who sees everything. A secret role is hollow."""

from collections.abc import Sequence

from million_env.cards import NO_ROLE, ROLE_NAMES
from million_env.options import Options
from million_env.render import owed_promises, sentence, status
from million_env.state import State
from million_env.view import centre
from tabletop.ruleset import Json
from tabletop.scene import INK, LOG_EVENTS, ROLE_COLOURS, Act, Chip, Gauge, Scene, Seat

_MONEY = "#CFE5C3"

_ACTS = {
    "loot": "loot ${amount}M",
    "pass": "pass",
    "ask_roles": "who are you?",
    "force_end": "enough talk",
    "claim": "claim {role}",
    "peek": "threat",
    "leave": "I am out",
    "offer": "offer ${amount}M",
    "demand": "demand ${amount}M",
    "promise": "promise ${amount}M",
    "accept": "deal",
    "reject": "no deal",
    "last_call": "last call",
    "snitch": "the only snitch",
    "share": "share ${amount}M",
    "keep": "promise kept",
    "break": "promise broken",
}


def scene(options: Options, state: State, events: Sequence[Json]) -> Scene:
    card, round_ = state.loot[state.played], state.rounds[state.played]
    counts = centre(options, round_) or {}
    return Scene(
        title=f"Round {state.round} of {options.length.rounds}",
        seats=[_seat(options, state, seat) for seat in range(options.players)],
        rows={
            "loot": [Chip(f"${card.amount}M", _MONEY), Chip(f"ante ${card.ante}M"), *_roles(card.symbol)],
            "centre": _roles(*(role for role, count in enumerate(counts.values()) for _ in range(count))),
            "aside": _roles(round_.set_aside, hollow=True) if counts and options.official else [],
        },
        act=_act(events),
        log=[sentence(event) for event in events[-LOG_EVENTS:]],
        status=status(options, state),
    )


def _seat(options: Options, state: State, seat: int) -> Seat:
    player, part = state.players[seat], state.rounds[state.played].parts[seat]
    ante = [Chip(f"ante ${player.ante}M", _MONEY)] if player.ante else []
    return Seat(
        name=f"Seat {seat}{', Leader' if seat == state.leader else ''}",
        role=next(iter(_roles(part.role, hollow=not part.shown)), None),
        gauge=Gauge(player.cash, options.length.target, f"${player.cash}M"),
        rows={
            "status": [] if part.is_in else [Chip("has left", INK)],
            "table": [*ante, *[Chip("threat")] * player.threats],
            "claims": _roles(part.claim),
            "owes": [Chip(f"${deal.amount}M to seat {deal.target}", _MONEY) for deal in owed_promises(state, seat)],
        },
        in_play=part.is_in,
        to_move=seat == state.mover,
        won=state.win_shares[seat] > 0,
    )


def _act(events: Sequence[Json]) -> Act | None:
    """The last thing said in this round, or else its loot."""
    for event in reversed(events):
        if event["event"] in _ACTS:
            return Act(Chip(_ACTS[event["event"]].format_map(event)), event["seat"], event["target"])
    return None


def _roles(*roles: int, hollow: bool = False) -> list[Chip]:
    return [Chip(ROLE_NAMES[role], ROLE_COLOURS[role], hollow) for role in roles if role != NO_ROLE]

"""The board of a spectator, who sees everything. A secret role is hollow."""

from collections.abc import Sequence

from million_env.cards import NO_ROLE, ROLE_NAMES, role_name
from million_env.display.text import sentence
from million_env.options import Options
from million_env.rules.table import is_owed
from million_env.state import Outcome, Proposal, State
from million_env.view import question
from tabletop.core.board import ROLE_COLOURS, Act, Board, Card, Gauge, Panel, Row
from tabletop.core.ruleset import Json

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

_QUESTIONS = {
    "choose": "choose a role",
    "chair": "chair the lap",
    "claim": "claim a role",
    "turn": "speak",
    "proposal": "accept or reject",
    "last_call": "stay or leave",
    "name": "name a role",
    "promise": "keep or break a promise",
}


def scene(options: Options, state: State, events: Sequence[Json]) -> Board:
    """The spectator's board, with these events as its history."""
    card = state.loot[state.played]
    round_ = state.rounds[state.played]
    in_centre = []
    for role, count in enumerate(round_.centre[: len(options.role_names)]):  # all zeros until it is shown
        in_centre += _role_card(role) * count
    set_aside = _role_card(round_.set_aside, is_hollow=True) if round_.centre_shown and options.official else []
    return Board(
        facts=[
            f"Round {state.round} of {options.length.rounds}",
            f"loot ${card.amount}M",
            f"ante ${card.ante}M",
            f"symbol {role_name(card.symbol) or '-'}",
            f"target ${options.length.target}M",
        ],
        rows=[
            Row("loot", [_money(f"${card.amount}M"), Card(f"ante ${card.ante}M"), *_role_card(card.symbol)]),
            Row("centre", in_centre),
            Row("aside", set_aside),
        ],
        history=[sentence(event) for event in events],
        panels=[_panel(options, state, seat) for seat in range(options.players)],
        question=status(options, state),
        act=_act(events),
    )


def _panel(options: Options, state: State, seat: int) -> Panel:
    player = state.players[seat]
    part = state.rounds[state.played].parts[seat]
    is_leader = seat == state.leader
    promises = [f"${deal.amount}M to seat {deal.target}" for deal in owed_promises(state, seat)]

    remarks = []
    if is_leader:
        remarks.append("Leader")
    if not part.is_in:
        remarks.append("left")
    if part.claim != NO_ROLE:
        remarks.append(f"claims {role_name(part.claim)}")
    remarks += [f"has promised {promise}" for promise in promises]

    on_table = [_money(f"ante ${player.ante}M")] if player.ante else []
    on_table += [Card("threat")] * player.threats
    role_card = _role_card(part.role, is_hollow=not part.shown)
    return Panel(
        role=role_name(part.role),
        character=None,
        is_in=part.is_in,
        gauge=Gauge("cash", player.cash, options.length.target, f"${player.cash}M"),
        facts=[f"cash {player.cash:>2}", f"ante {player.ante}", f"threats {player.threats}"],
        rows=[
            Row("status", [] if part.is_in else [Card("has left", colour="black")]),
            Row("table", on_table),
            Row("claims", _role_card(part.claim)),
            Row("owes", [_money(promise) for promise in promises]),
        ],
        history=remarks,
        title=f"Seat {seat}, Leader" if is_leader else f"Seat {seat}",
        role_card=role_card[0] if role_card else None,
        is_mover=seat == state.mover,
        has_won=state.win_shares[seat] > 0,
    )


def _act(events: Sequence[Json]) -> Act | None:
    """The last thing said in this round, or else its loot."""
    for event in reversed(events):
        if event["event"] in _ACTS:
            words = _ACTS[event["event"]].format_map(event)
            return Act(Card(words), event["seat"], event["target"])
    return None


def _money(text: str) -> Card:
    return Card(text, colour="green")


def _role_card(role: int, is_hollow: bool = False) -> list[Card]:
    """A list with the role's card, which is empty for NO_ROLE."""
    if role == NO_ROLE:
        return []
    return [Card(ROLE_NAMES[role], colour=ROLE_COLOURS[role], is_hollow=is_hollow)]


def owed_promises(state: State, seat: int) -> list[Proposal]:
    """A seat's accepted promises that it may still have to pay."""
    return [deal for deal in state.proposals[: state.proposal_count] if deal.seat == seat and is_owed(state, deal)]


def status(options: Options, state: State) -> str:
    """One line on who is to decide what, or else the result."""
    asked = question(state)
    if asked is not None:
        return f"Seat {asked['seat']} to {_QUESTIONS[asked['kind']]}"
    winners = [str(seat) for seat in range(options.players) if state.win_shares[seat]]
    return f"Game over: {Outcome(state.outcome).label}. Winners: {', '.join(winners)}."

"""The table and its talk as text, for a spectator who sees everything. Secrets are in brackets."""

from collections.abc import Sequence

from million_env.cards import role_name
from million_env.options import Options
from million_env.rules.table import is_owed
from million_env.state import Outcome, Proposal, State
from million_env.view import centre, question
from tabletop.ruleset import Json

_SENTENCES = {
    "round": "-- Round {amount}, led by {seat}",
    "loot": "the loot is ${amount}M{with_symbol}",
    "ante": "the ante is ${amount}M",
    "choose": "({seat} chooses {role})",
    "centre": "the centre shows {amount} x {role}",
    "pass": '{seat}: "Pass."',
    "ask_roles": '{seat}: "Round the table: who are you?"',
    "force_end": '{seat}: "Enough talk."',
    "claim": '{seat}: "I am the {role}."',
    "peek": "{seat} threatens {target} (and sees {role})",
    "leave": '{seat}: "I am out."',
    "offer": '{seat} to {target}: "Leave{and_pay}."',
    "demand": '{seat} to {target}: "Pay me ${amount}M now, and I leave."',
    "promise": '{seat} to {target}: "Leave, and if I share in the loot I pay you ${amount}M."',
    "accept": '{seat}: "Deal."',
    "reject": '{seat}: "No deal."',
    "last_call": "last call: stay or leave?",
    "answer": "({seat} decides to {answer})",
    "snitch": "{seat} shows the only snitch",
    "name": '{seat}: "I give up the {role}."',
    "survive": "{seat} shows the {role} and survives",
    "knocked_out": "{seat} shows the {role} and is knocked out{and_loses}",
    "threat": "{seat} gains a threat card",
    "mastermind": "{seat} adds ${amount}M to the loot",
    "share": "{seat} takes a share of ${amount}M",
    "fee": "{seat} pays ${amount}M to {target} for the ride",
    "theft": "{seat} steals ${amount}M from {target}",
    "symbol": "{seat} gains ${amount}M for the symbol",
    "fine": "{seat} is left alone and pays ${amount}M",
    "keep": "{seat} keeps a promise and pays ${amount}M to {target}",
    "break": "{seat} breaks a promise of ${amount}M to {target}",
    "lapse": "the promise of ${amount}M by {seat} to {target} lapses",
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


def sentence(event: Json) -> str:
    amount = event.get("amount")
    words = {
        "role": "a role",
        "answer": "stay or leave",
        **event,
        "seat": f"seat {event['seat']}",
        "target": f"seat {event['target']}",
        "with_symbol": f", with the {event['role']}'s symbol" if "role" in event else "",
        "and_pay": f", and I pay you ${amount}M now" if amount else ", please",
        "and_loses": f", losing ${amount}M" if amount else "",
    }
    return _SENTENCES[event["event"]].format_map(words)


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    card, round_ = state.loot[state.played], state.rounds[state.played]
    lines = [
        f"Round {state.round} of {options.length.rounds}   loot ${card.amount}M   ante ${card.ante}M   "
        f"symbol {role_name(card.symbol) or '-'}   target ${options.length.target}M",
        *(_player(state, seat) for seat in range(options.players)),
    ]
    if counts := centre(options, round_):
        aside = f" (set aside: {role_name(round_.set_aside)})" if options.official else ""
        lines.append(f"  centre: {', '.join(f'{count} {role}' for role, count in counts.items() if count)}{aside}")
    return "\n".join([*lines, "", *(f"  {sentence(event)}" for event in events), "", status(options, state), ""])


def _player(state: State, seat: int) -> str:
    player, part = state.players[seat], state.rounds[state.played].parts[seat]
    name = role_name(part.role)
    role = "-" if name is None else name if part.shown else f"({name})"
    remarks = [
        "Leader" if seat == state.leader else "",
        "" if part.is_in else "left",
        f"claims {claim}" if (claim := role_name(part.claim)) else "",
        *(f"has promised ${deal.amount}M to seat {deal.target}" for deal in owed_promises(state, seat)),
    ]
    return (
        f"{'>' if seat == state.mover else ' '} {seat} {role:<12} cash {player.cash:>2}  ante {player.ante}  "
        f"threats {player.threats}  {', '.join(filter(None, remarks))}"
    ).rstrip()


def owed_promises(state: State, seat: int) -> list[Proposal]:
    return [deal for deal in state.proposals[: state.proposal_count] if deal.seat == seat and is_owed(state, deal)]


def status(options: Options, state: State) -> str:
    asked = question(state)
    if asked is not None:
        return f"Seat {asked['seat']} to {_QUESTIONS[asked['kind']]}"
    winners = [str(seat) for seat in range(options.players) if state.win_shares[seat]]
    return f"Game over: {Outcome(state.outcome).label}. Winners: {', '.join(winners)}."

"""What a seat knows, and the events, as plain data."""

from million_env.cards import ROLE_NAMES, role_name
from million_env.observation import NO_PROPOSAL, proposal_in_question
from million_env.options import Options
from million_env.position import card_data
from million_env.state import NO_ANSWER, Answer, Deal, EventKind, Outcome, Proposal, Question, Round, State, Status
from tabletop.core.events import NOTHING
from tabletop.core.ruleset import Json
from tabletop.core.state import NO_SEAT


def view(options: Options, state: State, seat: int) -> Json:
    """What `seat` knows. `docs/million.md` explains each key."""
    now = state.rounds[state.played]
    answer = state.players[seat].answer
    roles = _known_roles(options, now, seat)
    return {
        "seat": seat,
        "role": roles[seat],
        "answer": None if answer == NO_ANSWER else Answer(answer).label,
        "roles_in_play": options.role_names,
        "official": options.official,
        "binding": options.binding,
        "target": options.length.target,
        "round": state.round,
        "rounds": options.length.rounds,
        "leader": state.leader,
        "loot": card_data(state.loot[state.played]),
        "lap": state.lap,
        "laps": options.laps,
        "roles_asked": state.roles_asked,
        "all_passed": state.all_passed,
        "centre": centre(options, now),
        "named": role_name(now.named),
        "players": [_player(options, state, other, role) for other, role in enumerate(roles)],
        "proposals": [proposal_data(proposal) for proposal in state.proposals[: state.proposal_count]],
        "past_rounds": [_past_round(options, state, seat, index) for index in range(state.played)],
        "question": question(state),
        "outcome": Outcome(state.outcome).label if state.outcome else None,
    }


def _known_roles(options: Options, round_: Round, seat: int) -> list[str | None]:
    """Each seat's role in a round, or `None` where `seat` does not know it."""
    parts = round_.parts[: options.players]
    peeked = parts[seat].peeked
    roles = []
    for other, part in enumerate(parts):
        is_known = other == seat or part.shown or (peeked >> other) & 1
        roles.append(role_name(part.role) if is_known else None)
    return roles


def centre(options: Options, round_: Round) -> dict[str, int] | None:
    """The number of cards of each role in the centre, or `None` while it is not shown."""
    if not round_.centre_shown:
        return None
    return dict(zip(options.role_names, round_.centre, strict=False))


def _player(options: Options, state: State, other: int, known_role: str | None) -> Json:
    player = state.players[other]
    part = state.rounds[state.played].parts[other]
    peeked = part.peeked
    return {
        "seat": other,
        "cash": player.cash,
        "ante": player.ante,
        "threats": player.threats,
        "in": part.is_in,
        "survived": part.survived,
        "role": known_role,
        "claim": role_name(part.claim),
        "claims": dict(zip(options.role_names, part.claims, strict=False)),
        "peeked": [target for target in range(options.players) if (peeked >> target) & 1],
        "heists": dict(zip(options.role_names, player.heists, strict=False)),
        "leaves": player.leaves,
        "late_leaves": player.late_leaves,
        "truths_shown": player.truths_shown,
        "lies_shown": player.lies_shown,
        "accepted": player.accepted,
        "rejected": player.rejected,
        "promises_kept": player.promises_kept,
        "promises_broken": player.promises_broken,
    }


def _past_round(options: Options, state: State, seat: int, index: int) -> Json:
    round_ = state.rounds[index]
    parts = round_.parts[: options.players]
    return {
        "round": state.round - state.played + index,
        "loot": card_data(state.loot[index]),
        "roles": _known_roles(options, round_, seat),
        "claims": [role_name(part.claim) for part in parts],
        "left": [other for other, part in enumerate(parts) if not part.is_in],
        "survivors": [other for other, part in enumerate(parts) if part.survived],
        "centre": centre(options, round_),
        "named": role_name(round_.named),
    }


def proposal_data(proposal: Proposal) -> Json:
    """A proposal as a dict."""
    return {
        "kind": Deal(proposal.kind).label,
        "seat": proposal.seat,
        "target": proposal.target,
        "amount": proposal.amount,
        "status": Status(proposal.status).label,
    }


def question(state: State) -> Json | None:
    """The pending decision, which is public, or `None` when the game is over."""
    if state.mover == NO_SEAT:
        return None
    index = proposal_in_question(state)
    return {
        "seat": state.mover,
        "kind": Question(state.question).label,
        "proposal": None if index == NO_PROPOSAL else proposal_data(state.proposals[index]),
    }


def final_info(options: Options, state: State) -> Json:
    """The last round's roles and the final cash. A leaver's role stays secret even at the end."""
    parts = state.rounds[state.played].parts[: options.players]
    return {
        "roles": [role_name(part.role) if part.shown else None for part in parts],
        "cash": [player.cash for player in state.players[: options.players]],
    }


def describe(kind: int, seat: int, target: int, subject: int, amount: int) -> Json:
    """An event as a dict. `subject` is a role, and `amount` is a number or an answer to the last call."""
    event: Json = {
        "event": EventKind(kind).label,
        "seat": None if seat == NO_SEAT else seat,
        "target": None if target == NO_SEAT else target,
    }
    if subject != NOTHING:
        event["role"] = ROLE_NAMES[subject]
    if amount != NOTHING and kind == EventKind.ANSWER:
        event["answer"] = Answer(amount).label
    elif amount != NOTHING:
        event["amount"] = amount
    return event

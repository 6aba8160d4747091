"""What a seat knows, and the events, as plain data."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

from million_env.cards import NO_ROLE, ROLE_NAMES, ROLE_OR_NONE, ROLES_IN_PLAY, role_name
from million_env.observation import NO_PROPOSAL, proposal_in_question
from million_env.options import Options
from million_env.position import card_data
from million_env.state import (
    NO_ANSWER,
    Answer,
    Deal,
    EventKind,
    Outcome,
    Part,
    Proposal,
    Question,
    Round,
    State,
    Status,
)
from tabletop.core.events import NOTHING
from tabletop.core.ruleset import Json
from tabletop.core.state import NO_SEAT, UNDECIDED
from tabletop.jit.kernels import direct
from tabletop.jit.structs import mirror_of_bytes

# Calling an enum or a function is slow, and a bot reads a view at every decision.
_ROUND_BYTES = Round.DTYPE.itemsize
_ANSWERS = {NO_ANSWER: None} | {int(answer): answer.label for answer in Answer}
_OUTCOMES = [None if outcome == UNDECIDED else outcome.label for outcome in Outcome]
_DEALS = {int(deal): deal.label for deal in Deal}
_STATUSES = {int(status): status.label for status in Status}
_QUESTIONS = {int(kind): kind.label for kind in Question}


def view(options: Options, state: State, seat: int) -> Json:
    """What `seat` knows. `docs/million.md` explains each key."""
    now = state.rounds[state.played]
    parts = now.parts[: options.players]
    roles = _known_roles(parts, seat)
    length = options.length
    return {
        "seat": seat,
        "role": roles[seat],
        "answer": _ANSWERS[state.players[seat].answer],
        "roles_in_play": options.role_names,
        "official": options.official,
        "binding": options.binding,
        "target": length.target,
        "round": state.round,
        "rounds": length.rounds,
        "leader": state.leader,
        "loot": card_data(state.loot[state.played]),
        "lap": state.lap,
        "laps": options.laps,
        "roles_asked": state.roles_asked,
        "all_passed": state.all_passed,
        "centre": _centre(options.players, now),
        "named": ROLE_OR_NONE[now.named],
        "players": _players(options, state, parts, roles),
        "proposals": [proposal_data(proposal) for proposal in state.proposals[: state.proposal_count]],
        "past_rounds": _past_rounds(options, state, seat),
        "question": question(state),
        "outcome": _OUTCOMES[state.outcome],
    }


def _known_roles(parts: list[Part], seat: int) -> list[str | None]:
    """Each seat's role in a round, or `None` where `seat` does not know it."""
    seen = parts[seat].peeked | (1 << seat)  # a bit for each seat
    return [ROLE_OR_NONE[part.role] if part.shown or (seen >> other) & 1 else None for other, part in enumerate(parts)]


def _centre(players: int, round_: Round) -> dict[str, int] | None:
    """The number of cards of each role in the centre, or `None` while it is not shown."""
    if not round_.centre_shown:
        return None
    return _by_role(players, bytes(round_.centre)).copy()


@lru_cache(maxsize=4096)
def _by_role(players: int, counts: bytes) -> dict[str, int]:
    """Counts under the names of the roles in play. A view has a dozen of these, and copying is faster than building."""
    return dict(zip(ROLE_NAMES[: ROLES_IN_PLAY[players]], counts, strict=False))


def _players(options: Options, state: State, parts: list[Part], known_roles: list[str | None]) -> list[Json]:
    seats = options.players
    no_claims = _by_role(seats, bytes(len(ROLE_NAMES)))
    players = []
    for other, player in enumerate(state.players[:seats]):
        part = parts[other]
        peeked = part.peeked
        claim = part.claim
        players.append(
            {
                "seat": other,
                "cash": player.cash,
                "ante": player.ante,
                "threats": player.threats,
                "in": part.is_in,
                "survived": part.survived,
                "role": known_roles[other],
                "claim": ROLE_OR_NONE[claim],
                "claims": (no_claims if claim == NO_ROLE else _by_role(seats, bytes(part.claims))).copy(),
                "peeked": [target for target in range(seats) if (peeked >> target) & 1] if peeked else [],
                "heists": _by_role(seats, bytes(player.heists)).copy(),
                "leaves": player.leaves,
                "late_leaves": player.late_leaves,
                "truths_shown": player.truths_shown,
                "lies_shown": player.lies_shown,
                "accepted": player.accepted,
                "rejected": player.rejected,
                "promises_kept": player.promises_kept,
                "promises_broken": player.promises_broken,
            }
        )
    return players


class _PastRound(NamedTuple):
    """What a seat knows of a finished round."""

    roles: list[str | None]
    claims: list[str | None]
    left: list[int]
    survivors: list[int]
    centre: dict[str, int] | None
    named: str | None


def _past_rounds(options: Options, state: State, seat: int) -> list[Json]:
    played = state.played
    first_number = state.round - played
    past_rounds = []
    stored = bytes(cast(Any, state.rounds))
    loot = state.loot
    for index in range(played):
        known = _read_past_round(stored[index * _ROUND_BYTES : (index + 1) * _ROUND_BYTES], options.players, seat)
        past_rounds.append(
            {
                "round": first_number + index,
                "loot": card_data(loot[index]),
                "roles": known.roles.copy(),
                "claims": known.claims.copy(),
                "left": known.left.copy(),
                "survivors": known.survivors.copy(),
                "centre": known.centre and known.centre.copy(),
                "named": known.named,
            }
        )
    return past_rounds


@lru_cache(maxsize=256)
def _read_past_round(stored: bytes, players: int, seat: int) -> _PastRound:
    """It is cached, because every later view of the game asks again."""
    round_ = mirror_of_bytes(Round, stored)
    parts = round_.parts[:players]
    claims, left, survivors = [], [], []
    for other, part in enumerate(parts):
        claims.append(ROLE_OR_NONE[part.claim])
        if not part.is_in:
            left.append(other)
        if part.survived:
            survivors.append(other)
    roles = _known_roles(parts, seat)
    return _PastRound(roles, claims, left, survivors, _centre(players, round_), ROLE_OR_NONE[round_.named])


def proposal_data(proposal: Proposal) -> Json:
    """A proposal as a dict."""
    return {
        "kind": _DEALS[proposal.kind],
        "seat": proposal.seat,
        "target": proposal.target,
        "amount": proposal.amount,
        "status": _STATUSES[proposal.status],
    }


def question(state: State) -> Json | None:
    """The pending decision, which is public, or `None` when the game is over."""
    if state.mover == NO_SEAT:
        return None
    index = _direct_proposal_in_question()(state)
    return {
        "seat": state.mover,
        "kind": _QUESTIONS[state.question],
        "proposal": None if index == NO_PROPOSAL else proposal_data(state.proposals[index]),
    }


@cache
def _direct_proposal_in_question() -> Callable[[State], int]:
    return direct(proposal_in_question, State.array()[0])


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

"""Choosing roles."""

from million_env.rules.rounds import loot_card
from million_env.rules.table import ask, charge, next_in, part_of, show_centre, this_round
from million_env.rules.talk import next_lap
from million_env.state import EventKind, Question, State
from tabletop.core.events import NOTHING, Audience, log_secret
from tabletop.core.rng import below
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel


@kernel
def choose_role(state: State, seat: int, role: int) -> None:
    part_of(state, seat).role = role
    state.players[seat].ante = charge(state, seat, loot_card(state).ante)
    log_secret(state.log, Audience.SEAT, EventKind.CHOOSE, seat, NO_SEAT, role, NOTHING)
    following = next_in(state, seat)
    if following != NO_SEAT:
        ask(state, following, Question.CHOOSE)
        return
    if state.rulings.official:
        this_round(state).set_aside = part_of(state, below(state.rng, state.seats)).role
        show_centre(state)
    next_lap(state)

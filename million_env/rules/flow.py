"""The deal, and making an action."""

from million_env.actions import MEANINGS, NO_PLACE, Verb
from million_env.cards import NO_ROLE
from million_env.rules import heist, talk
from million_env.rules.legal import list_legal
from million_env.rules.planning import choose_role
from million_env.rules.rounds import shuffle_loot, start_round
from million_env.rules.split import decide_promise
from million_env.state import Answer, Deal, EventKind, Question, State
from tabletop.core.rng import below
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import kernel, shared_kernel


@kernel
def deal(state: State) -> None:
    """Deal a game, or go on from a position: either way, run to the first decision."""
    shuffle_loot(state, state.loot_listed, state.loot_size)
    if state.leader == NO_SEAT:
        state.leader = below(state.rng, state.seats)
    start_round(state)
    list_legal(state)


@shared_kernel
def apply(state: State, action: int) -> None:
    meaning, question, seat = MEANINGS[action], state.question, state.mover
    target = NO_SEAT if meaning.place == NO_PLACE else seat_at(state, seat, meaning.place)
    match meaning.verb:
        case Verb.CHOOSE:
            choose_role(state, seat, meaning.role)
        case Verb.PASS if question == Question.CHAIR:
            talk.chair_passes(state)
        case Verb.PASS if question == Question.NAME:
            heist.snitch_names(state, seat, NO_ROLE)
        case Verb.PASS:
            talk.pass_turn(state, seat)
        case Verb.ASK_ROLES:
            talk.ask_roles(state)
        case Verb.FORCE_END:
            talk.force_end(state)
        case Verb.CLAIM:
            talk.claim(state, seat, meaning.role)
        case Verb.PEEK:
            talk.peek(state, seat, target)
        case Verb.OFFER:
            talk.propose(state, Deal.OFFER, EventKind.OFFER, seat, target, meaning.amount)
        case Verb.DEMAND:
            talk.propose(state, Deal.DEMAND, EventKind.DEMAND, seat, target, meaning.amount)
        case Verb.PROMISE:
            talk.propose(state, Deal.PROMISE, EventKind.PROMISE, seat, target, meaning.amount)
        case Verb.ACCEPT:
            talk.accept(state)
        case Verb.REJECT:
            talk.reject(state)
        case Verb.LEAVE if question == Question.TURN:
            talk.walk_out(state, seat)
        case Verb.LEAVE:
            heist.answer_last_call(state, seat, Answer.LEAVE)
        case Verb.STAY:
            heist.answer_last_call(state, seat, Answer.STAY)
        case Verb.NAME:
            heist.snitch_names(state, seat, meaning.role)
        case Verb.KEEP | Verb.BREAK:
            decide_promise(state, meaning.verb == Verb.KEEP)
    state.legal_count = 0
    if state.mover != NO_SEAT:
        list_legal(state)

"""What a trace records of the state at each decision. Some of it is secret. A negative number is null."""

from collections.abc import Mapping, Sequence

from bang_env.editions import EDITIONS
from bang_env.rules.tasks import top
from bang_env.state import QUESTIONS, State, Step
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int8, Struct

FOR_ALL_SEATS = {"lives": "life", "hand_sizes": "hand_size"}
EVENT_KEYS = {"card": str, "face": str, "role": str, "amount": int}


class Moment(Struct):
    """The columns about the whole table."""

    turn: int  # from 1
    turn_of: Int8
    question: Int8
    question_card: Int8
    other: Int8  # the attacker, the opponent or the victim in the question
    in_play: Int8
    sheriff_life: Int8


class SeatFacts(Struct):
    """The columns about one seat."""

    role: Int8
    character: Int8
    life: Int8
    hand_size: Int8
    walker: bool


@kernel
def note_moment(state: State, moment: Moment) -> None:
    """Fill the columns about the whole table."""
    task = top(state)
    moment.turn = state.turns_ended + 1
    moment.turn_of = state.turn
    moment.question = task.step
    moment.question_card = task.kind
    moment.other = task.other
    moment.in_play = state.in_play
    moment.sheriff_life = max(state.players[state.sheriff].life, 0)


@kernel
def note_seat(state: State, seat: int, facts: SeatFacts) -> None:
    """Fill the columns about one seat."""
    player = state.players[seat]
    facts.role = player.role
    facts.character = player.character
    facts.life = max(player.life, 0)
    facts.hand_size = player.hand.size
    facts.walker = player.walker


def labels(rules: Ruleset) -> Mapping[str, Sequence[str]]:
    """The names of the codes in each column that holds codes."""
    names = EDITIONS[rules.options["edition"]]
    questions = [names.name_of(step) for step in Step if step < QUESTIONS]
    return {"question": questions, "question_card": names.kinds, "role": names.roles, "character": names.characters}

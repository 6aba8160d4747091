"""What a trace says of the state at each decision. Some of it is secret. A negative one is null."""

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
    turn: int  # from 1
    turn_of: Int8
    question: Int8
    question_card: Int8
    other: Int8  # the attacker, the opponent or the victim in the question
    in_play: Int8
    sheriff_life: Int8


class SeatFacts(Struct):
    role: Int8
    character: Int8
    life: Int8
    hand_size: Int8
    walker: bool


@kernel
def note_moment(state: State, moment: Moment) -> None:
    task = top(state)
    moment.turn, moment.turn_of, moment.in_play = state.turns_ended + 1, state.turn, state.in_play
    moment.question, moment.question_card, moment.other = task.step, task.kind, task.other
    moment.sheriff_life = max(state.players[state.sheriff].life, 0)


@kernel
def note_seat(state: State, seat: int, facts: SeatFacts) -> None:
    player = state.players[seat]
    facts.role, facts.character, facts.walker = player.role, player.character, player.walker
    facts.life, facts.hand_size = max(player.life, 0), player.hand.size


def labels(rules: Ruleset) -> Mapping[str, Sequence[str]]:
    names = EDITIONS[rules.options["edition"]]
    questions = [names.renamed.get(step.label, step.label) for step in list(Step)[:QUESTIONS]]
    return {"question": questions, "question_card": names.kinds, "role": names.roles, "character": names.characters}

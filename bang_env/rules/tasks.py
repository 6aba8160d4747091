"""The stack of pending tasks, and the event log."""

from bang_env.cards import CARDS, NO_KIND
from bang_env.state import Happening, State, Step, Task
from tabletop.events import NOTHING, log_public
from tabletop.kernels import kernel
from tabletop.state import NO_SEAT


@kernel
def push(state: State, step: Step, seat: int, other: int, kind: int, amount: int) -> None:
    task = state.tasks[state.depth]
    task.step = step
    task.seat = seat
    task.other = other
    task.kind = kind
    task.amount = amount
    state.depth += 1


@kernel
def push_step(state: State, step: Step, seat: int) -> None:
    push(state, step, seat, NO_SEAT, NO_KIND, 0)


@kernel
def top(state: State) -> Task:
    return state.tasks[state.depth - 1]


@kernel
def pop(state: State) -> None:
    state.depth -= 1


@kernel
def note(state: State, happening: Happening, seat: int, target: int, amount: int) -> None:
    log_public(state.log, happening, seat, target, NOTHING, amount)


@kernel
def note_card(state: State, happening: Happening, seat: int, target: int, card: int) -> None:
    log_public(state.log, happening, seat, target, CARDS[card].kind, CARDS[card].face)

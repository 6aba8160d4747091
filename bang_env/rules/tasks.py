"""The stack of pending tasks, and the event log."""

from bang_env.cards import NO_KIND
from bang_env.rules.deck import face_of, kind_of
from bang_env.state import EventKind, State, Step, Task
from tabletop.core.events import NOTHING, log_public
from tabletop.core.state import NO_SEAT, as_index
from tabletop.jit.kernels import kernel


@kernel
def push(state: State, step: Step, seat: int, other: int, kind: int) -> Task:
    """Give the new task, so that the caller can set the field that its step reads."""
    task = state.tasks[as_index(state.depth)]
    task.step = step
    task.seat = seat
    task.other = other
    task.kind = kind
    task.cards = task.damage = task.lucky_option = 0
    task.keeps = task.is_lucky = False
    state.depth += 1
    return task


@kernel
def push_step(state: State, step: Step, seat: int) -> None:
    push(state, step, seat, NO_SEAT, NO_KIND)


@kernel
def top(state: State) -> Task:
    return state.tasks[as_index(state.depth - 1)]


@kernel
def pop(state: State) -> None:
    state.depth -= 1


@kernel
def note(state: State, kind: EventKind, seat: int, target: int, amount: int) -> None:
    log_public(state.log, kind, seat, target, NOTHING, amount)


@kernel
def note_card(state: State, kind: EventKind, seat: int, target: int, card: int) -> None:
    log_public(state.log, kind, seat, target, kind_of(state.rulings, card), face_of(state.rulings, card))

"""The public counts of who has harmed and helped whom, from which roles are inferred.

Walkers are left out: their acts say nothing about the roles that are still hidden.
"""

from bang_env.cards import FACTS, NO_KIND, Effect, Kind
from bang_env.state import NEVER, State
from tabletop.jit.kernels import kernel

MOST_COUNTED = 30_000  # the counters have 16 bits
LATEST_ACT, MOST_LATELY = 8, 32  # in `harmed_lately`


@kernel
def plus(count: int, more: int) -> int:
    return min(count + more, MOST_COUNTED)


@kernel
def is_counted(state: State, seat: int, target: int) -> bool:
    return seat != target and not state.players[seat].walker and not state.players[target].walker


@kernel
def record_harm(state: State, seat: int, target: int) -> None:
    if is_counted(state, seat, target):
        player = state.players[seat]
        player.harmed[target] = plus(player.harmed[target], 1)
        player.harmed_lately[target] = min(player.harmed_lately[target] + LATEST_ACT, MOST_LATELY)


@kernel
def record_help(state: State, seat: int, target: int) -> None:
    if is_counted(state, seat, target):
        state.players[seat].helped[target] = plus(state.players[seat].helped[target], 1)


@kernel
def record_attack(state: State, seat: int, target: int) -> None:
    record_harm(state, seat, target)
    if target == state.sheriff and state.players[seat].first_attack_on_sheriff == NEVER:
        state.players[seat].first_attack_on_sheriff = state.turns_ended + 1


@kernel
def record_taking(state: State, seat: int, victim: int, kind: int, cause: int) -> None:
    if kind == Kind.JAIL or kind == Kind.DYNAMITE:
        record_help(state, seat, victim)
    elif cause == NO_KIND or FACTS[cause].effect != Effect.STRIP_ALL:  # a raid does not choose its victims
        record_harm(state, seat, victim)

"""Losing and gaining life."""

from bang_env.cards import NO_KIND
from bang_env.rules.ledger import plus
from bang_env.rules.tasks import note, push
from bang_env.state import EventKind, State, Step
from tabletop.core.state import NO_SEAT
from tabletop.jit.kernels import kernel


@kernel
def heal(state: State, seat: int, points: int) -> None:
    player = state.players[seat]
    gain = min(points, player.max_life - player.life)
    if gain > 0:
        player.life += gain
        note(state, EventKind.GAIN_LIFE, seat, NO_SEAT, gain)


@kernel
def hit(state: State, seat: int, source: int, points: int) -> None:
    """Take life. The rescue, if one is needed, comes before anything that the loss sets off."""
    player = state.players[seat]
    player.life -= points
    player.damage_taken = plus(player.damage_taken, points)
    if source != NO_SEAT:
        attacker = state.players[source]
        if player.walker:
            attacker.damage_to_walkers = plus(attacker.damage_to_walkers, points)
        else:
            attacker.damage_to[seat] = plus(attacker.damage_to[seat], points)
    note(state, EventKind.LOSE_LIFE, seat, source, points)
    push(state, Step.AFTER_HIT, seat, source, NO_KIND).damage = points
    if player.life <= 0:
        push(state, Step.RESCUE, seat, source, NO_KIND)

"""Moves in classic BANG! that are nearly always plain mistakes."""

import numpy as np

from agents.games import rules_of
from bang_env import actions
from bang_env.cards import Kind
from experiments.datasets.collecting import collect

_MOVER = 0  # its place in its own observation


def count_mistakes(agent: str, games: int, seed: int) -> dict[str, int]:
    """Count two kinds of mistake, in games with this agent in every seat.

    Either move can be right when the hand is full, so each count is followed by the cases in which it was not.
    """
    episodes = collect("bang", table=agent, games=games, seed=seed, dtype="uint8")
    seen = rules_of("bang").layout().decode(episodes.observations)
    room_in_hand = seen["life"][:, _MOVER] - seen["hand_size"][:, _MOVER]

    draw_cards = actions.PLAY[[Kind.STAGECOACH, Kind.WELLS_FARGO]]
    could_draw = episodes.masks[:, draw_cards].any(axis=1)
    kept_a_draw_card = (episodes.actions == actions.END) & could_draw

    is_unhurt = seen["wounds"][:, _MOVER] == 0
    is_last_two = seen["in_play"].sum(axis=1) <= 2  # Beer has no effect then
    wasted_a_beer = (episodes.actions == actions.PLAY[Kind.BEER]) & (is_unhurt | is_last_two)

    mistakes = {
        "turns ended with a draw card in hand": kept_a_draw_card,
        "of those, with room for more cards": kept_a_draw_card & (room_in_hand > 0),
        "Beers for nothing": wasted_a_beer,
        "of those, within the hand limit": wasted_a_beer & (room_in_hand >= 0),
    }
    return {name: int(np.sum(happened)) for name, happened in mistakes.items()}

"""Moves in classic BANG! that are nearly always plain mistakes."""

from typing import Any

import numpy as np

from agents.games import rules_of
from bang_env import actions
from bang_env.cards import Kind
from experiments.datasets.collecting import collect


def count_mistakes(agent: Any, games: int, seed: int) -> dict[str, int]:
    """At a table of this agent. Either can be right with a full hand, so those with room are counted apart."""
    episodes = collect("bang", table=agent, games=games, seed=seed, dtype="uint8")
    seen = rules_of("bang").layout().decode(episodes.observations)
    ends, beers = episodes.actions == actions.END, episodes.actions == actions.PLAY[Kind.BEER]
    could_draw = episodes.masks[:, actions.PLAY[[Kind.STAGECOACH, Kind.WELLS_FARGO]]].any(1)
    is_useless = beers & ((seen["wounds"][:, 0] == 0) | (seen["in_play"].sum(1) <= 2))
    room = seen["life"][:, 0] - seen["hand_size"][:, 0]
    found = {
        "turns ended with a draw card in hand": ends & could_draw,
        "of those, with room for more cards": ends & could_draw & (room > 0),
        "Beers for nothing": is_useless,
        "of those, within the hand limit": is_useless & (room >= 0),
    }
    return {name: int(np.sum(flags)) for name, flags in found.items()}

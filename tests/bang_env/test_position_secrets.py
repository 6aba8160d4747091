"""What a position fixes, and the mover cannot know, reaches no bot."""

import copy
import random

import numpy as np
import pytest

import bang_env
from agents import Turn


def with_other_secrets(position, seat, rng):
    """The same position for `seat`, with the others' hands, the deck and the hidden roles dealt again."""
    other = copy.deepcopy(position)
    players = [player for index, player in enumerate(other["players"]) if index != seat]
    cards = other["deck"] + [card for player in players for card in player["hand"]]
    rng.shuffle(cards)
    for player in players:
        player["hand"] = [cards.pop() for _ in player["hand"]]
    other["deck"] = cards[: rng.randrange(len(cards) + 1)]  # the rest is left to the seed
    hidden = [player for player in players if player["life"] > 0 and player["role"] != "sheriff"]
    roles = [player["role"] for player in hidden]
    for player, role in zip(hidden, rng.sample(roles, len(roles)), strict=True):
        player["role"] = role
    return other


@pytest.mark.parametrize("players", [4, 5, 7])
def test_a_turn_is_the_same_whatever_secrets_the_position_lists(players):
    rng = random.Random(players)
    checked = 0
    for seed in range(40):
        game = bang_env.new_game(seed, players=players, without=["stagecoach"])  # a seed tells its twins apart
        for _ in range(rng.randrange(150)):
            if not game.is_over:
                game.apply(rng.choice(game.legal_actions()))
        if game.is_over or game.view(0)["question"]["kind"] != "play":
            continue
        position = game.snapshot()
        games = [
            bang_env.from_position(each) for each in (position, with_other_secrets(position, position["turn"], rng))
        ]
        one, other = (Turn(each, np.random.default_rng(0)).world for each in games)
        assert one.states.tobytes() == other.states.tobytes()
        assert one.rules.options["roles"] is None
        assert one.encoder.rules.options["roles"] is None
        checked += 1
    assert checked > 10

"""A bot's turns share work with each other for speed. None of that may show."""

import copy
import pickle

import pytest

import agents
import experiments
from agents.games import rules_of
from tabletop.core.moves import Move
from tabletop.sim.game import Game


class Historian:
    """Its move depends on all that it is shown."""

    def act(self, turn):
        return turn.legal_moves[len(str([turn.view, turn.events])) % len(turn.legal_moves)]


def empty_everything(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            empty_everything(inner)
        value.clear()


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_bot_that_changes_its_view_changes_no_later_one(game):
    class Vandal(Historian):
        def act(self, turn):
            move = super().act(turn)
            empty_everything(turn.view)
            return move

    rows = [experiments.match(game, table=bot, games=3).drop("agent") for bot in (Historian, Vandal)]
    assert rows[0].equals(rows[1])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_the_bots_of_a_copied_environment_see_the_copys_game(duplicate):
    original = agents.single_seat_env("million", opponents=Historian)
    original.reset(seed=0)
    twin = duplicate(original)
    is_over = False
    while not is_over:
        action = int(original.action_masks().argmax())
        expected, _, is_over, _, _ = original.step(action)
        observation, *_ = twin.step(action)
        assert (observation == expected).all()


def test_a_move_from_another_seat_is_read_by_its_text():
    game = Game.deal(rules_of("bang"), seed=0)
    while not any(move.target is not None for move in game.legal_moves()):
        game.apply(game.legal_moves()[0])
    aimed = next(move for move in game.legal_moves() if move.target is not None)
    other = next(move for move in game.legal_moves() if move != aimed)
    relabelled = Move(aimed)
    relabelled.action = other.action
    assert game.legal_action(relabelled) == aimed.action

"""Each invariant can fail."""

import pytest

import million_env
from million_env import actions
from million_env.cards import Role
from million_env.invariants import Invariant
from million_env.state import Outcome, Question
from tests.cases import play
from tests.corruptions import first_broken, one_more, spoilt

START = {
    "options": {"laps": 1, "starting_cash": 2},
    "round": 8,
    "players": [{}] * 4,
    "loot": [{"amount": 9, "ante": 1}],
}
# The moves that lead from START to a game in play, and to a finished one.
IN_PLAY = ("0: choose brute", "1: choose driver", "2: choose crook", "3: choose crook", "0: pass", "0: leave")
OVER = (*IN_PLAY, "1: pass", "2: pass", "3: pass", "1: stay", "2: stay", "3: stay")

CORRUPTIONS = [
    (Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES, IN_PLAY, {"proposal_count": 33}),
    (Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES, IN_PLAY, {"round": 9}),
    (Invariant.NOBODY_HOLDS_LESS_THAN_NOTHING, IN_PLAY, {"players.1.cash": -1}),
    (Invariant.NOBODY_HOLDS_LESS_THAN_NOTHING, IN_PLAY, {"players.1.threats": -1}),
    (Invariant.ONLY_PLAYERS_WHO_ARE_IN_HAVE_ANTES, IN_PLAY, {"players.0.cash": 1, "players.0.ante": 1}),
    (Invariant.ALL_MONEY_IS_ACCOUNTED_FOR, IN_PLAY, {"players.2.cash": one_more}),
    (Invariant.ALL_MONEY_IS_ACCOUNTED_FOR, IN_PLAY, {"players.2.cash": one_more, "players.2.received": 1}),
    (Invariant.THE_ROLES_FIT_THE_TABLE, IN_PLAY, {"rounds.0.parts.1.role": Role.SNITCH}),
    (Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN, IN_PLAY, {"rounds.0.parts.1.shown": True}),
    (Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN, OVER, {"rounds.0.parts.0.shown": True}),
    (Invariant.THE_CENTRE_COUNTS_THE_ROLES, IN_PLAY, {"rounds.0.centre.1": 1}),
    (Invariant.THE_CENTRE_COUNTS_THE_ROLES, OVER, {"rounds.0.centre.0": 0}),
    (Invariant.THE_PLAYERS_ARE_COUNTED, IN_PLAY, {"players_in": 4}),
    (Invariant.EACH_CARD_IS_IN_ONE_PLACE, OVER, {"loot.5.amount": one_more}),
    (Invariant.SOLE_UNNAMED_STAYERS_SURVIVE, OVER, {"rounds.0.parts.2.survived": True}),
    (Invariant.SOLE_UNNAMED_STAYERS_SURVIVE, OVER, {"rounds.0.named": Role.DRIVER}),
    (Invariant.SURVIVORS_SHARE_THE_LOOT, OVER, {"rounds.0.parts.1.take": one_more, "players.1.cash": one_more}),
    (Invariant.SURVIVORS_SHARE_THE_LOOT, OVER, {"rounds.0.parts.0.take": one_more, "players.0.cash": one_more}),
    (Invariant.THE_OUTCOME_FOLLOWS_FROM_THE_CASH, OVER, {"outcome": Outcome.TARGET}),
    (Invariant.THE_RICHEST_ARE_PAID, OVER, {"win_shares.0": 1.0}),
    (Invariant.THE_RICHEST_ARE_PAID, OVER, {"returns.1": 1.0}),
    (Invariant.THE_QUESTION_FITS_THE_MOVER, IN_PLAY, {"mover": 0}),
    (Invariant.THE_QUESTION_FITS_THE_MOVER, IN_PLAY, {"question": Question.CHAIR}),
    (Invariant.MOVES_NAME_HELD_CASH_AND_PLAYERS_WHO_ARE_IN, IN_PLAY, {"legal.0": actions.OFFER[1] + 2}),
    (Invariant.MOVES_NAME_HELD_CASH_AND_PLAYERS_WHO_ARE_IN, IN_PLAY, {"legal.0": actions.PROMISE[3] + 1}),
    (Invariant.MOVES_NAME_HELD_CASH_AND_PLAYERS_WHO_ARE_IN, IN_PLAY, {"legal.0": actions.PEEK + 1}),
]


@pytest.mark.parametrize(("invariant", "moves", "changes"), CORRUPTIONS, ids=lambda each: getattr(each, "label", ""))
def test_a_corruption_is_noticed(invariant, moves, changes):
    start = million_env.from_position(START)
    game = play(start.clone(), *moves)
    assert first_broken(game, start.states) is None
    assert first_broken(spoilt(game, changes), start.states) == invariant.label


def test_a_game_without_end_is_noticed():
    game = million_env.new_game(seed=0, players=4, laps=1)  # a round takes at most 22 decisions
    assert first_broken(game, decisions=21) is None
    assert first_broken(game, decisions=22) == "the_game_ends"


def test_every_invariant_is_tried():
    tried = {invariant for invariant, _, _ in CORRUPTIONS}
    assert set(Invariant) - tried == {Invariant.THE_GAME_ENDS}

"""Each invariant can fail."""

import pytest

import bang_env
from bang_env import actions
from bang_env.cards import Kind
from bang_env.characters import Character, Role
from bang_env.invariants import Invariant
from bang_env.state import Outcome, Step
from tests.bang_env.test_positions import position
from tests.cases import play
from tests.corruptions import first_broken, one_more, spoilt

START = position(
    {"hand": ["bang", "bang", "gatling"], "table": ["schofield"]},
    {"life": 0},
    {"life": 1},
    {"life": 1, "character": "rose_doolan"},
    discard=["duel"],
)
# The moves that lead from START to a game in play, and to a finished one.
IN_PLAY = ()
OVER = ("0: play gatling",)

CORRUPTIONS = [
    (Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES, IN_PLAY, {"depth": 9}),
    (Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES, IN_PLAY, {"players.2.hand.size": -1}),
    (Invariant.EACH_CARD_IS_IN_ONE_PLACE, IN_PLAY, {"deck.size": 10}),
    (Invariant.EACH_CARD_IS_IN_ONE_PLACE, IN_PLAY, {"players.2.hand.size": 1}),
    (Invariant.EACH_CARD_IS_IN_ONE_PLACE, IN_PLAY, {"discard.cards.0": one_more}),
    (Invariant.THE_DISCARD_PILE_IS_COUNTED, IN_PLAY, {"discard_counts.0": 1}),
    (Invariant.THE_ROLES_FIT_THE_TABLE, IN_PLAY, {"players.2.role": Role.DEPUTY}),
    (Invariant.EACH_CHARACTER_HAS_ONE_SEAT, IN_PLAY, {"players.2.character": Character.ROSE_DOOLAN}),
    (Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN, IN_PLAY, {"players.3.role_shown": True}),
    (Invariant.THE_ELIMINATED_HAVE_NOTHING, IN_PLAY, {"players.1.life": 1}),
    (Invariant.LIFE_KEEPS_WITHIN_ITS_BOUNDS, IN_PLAY, {"players.0.life": 6}),
    (Invariant.LIFE_KEEPS_WITHIN_ITS_BOUNDS, IN_PLAY, {"players.2.life": 0}),
    (Invariant.TABLES_ARE_LEGAL_AND_COUNTED, IN_PLAY, {"players.0.weapon": Kind.WINCHESTER}),
    (Invariant.TABLES_ARE_LEGAL_AND_COUNTED, IN_PLAY, {"players.2.mustangs": 1}),
    (Invariant.HELD_OVER_CARDS_ARE_IN_HANDS, IN_PLAY, {"held_over.8": 1}),
    (Invariant.THE_PLAYERS_ARE_COUNTED, IN_PLAY, {"in_play": 4}),
    (Invariant.THE_PLAYERS_ARE_COUNTED, IN_PLAY, {"players.1.walker": True}),
    (Invariant.THE_OUTCOME_FOLLOWS_FROM_WHO_IS_LEFT, IN_PLAY, {"turns_ended": 500}),
    (Invariant.THE_OUTCOME_FOLLOWS_FROM_WHO_IS_LEFT, OVER, {"outcome": Outcome.OUTLAWS}),
    (Invariant.THE_WINNING_SIDE_IS_PAID, OVER, {"returns.1": 1.0}),
    (Invariant.THE_WINNING_SIDE_IS_PAID, OVER, {"win_shares.0": 0.0}),
    (Invariant.THE_STACK_ASKS_THE_MOVER, IN_PLAY, {"mover": 2}),
    (Invariant.THE_STACK_ASKS_THE_MOVER, IN_PLAY, {"tasks.0.step": Step.DRAW_PHASE}),
    (
        Invariant.SUZY_LAFAYETTE_HAS_A_CARD,
        IN_PLAY,
        {"players.2.character": Character.SUZY_LAFAYETTE, f"seat_of.{Character.SUZY_LAFAYETTE}": 2},
    ),
    (Invariant.MOVES_NAME_HELD_CARDS_AND_PLAYERS_IN_PLAY, IN_PLAY, {"legal.0": actions.PLAY[Kind.BEER]}),
    (Invariant.MOVES_NAME_HELD_CARDS_AND_PLAYERS_IN_PLAY, IN_PLAY, {"legal.0": actions.AIM[Kind.BANG] + 1}),
    (Invariant.ONE_BANG_A_TURN, IN_PLAY, {"bangs_played": 1}),
]


@pytest.mark.parametrize(("invariant", "moves", "changes"), CORRUPTIONS, ids=lambda each: getattr(each, "label", ""))
def test_a_corruption_is_noticed(invariant, moves, changes):
    game = play(bang_env.from_position(START), *moves)
    assert first_broken(game) is None
    assert first_broken(spoilt(game, changes)) == invariant.label


def test_a_hand_out_of_order_is_noticed():
    game = bang_env.from_position(START)
    first, second = game.states[0].players[0].hand.cards[:2]
    swapped = spoilt(game, {"players.0.hand.cards.0": second, "players.0.hand.cards.1": first})
    assert first_broken(swapped) == "hands_are_in_order"


def test_a_game_without_end_is_noticed():
    assert first_broken(bang_env.from_position(START), decisions=10_001) == "the_game_ends"


def test_every_invariant_is_tried():
    tried = {invariant for invariant, _, _ in CORRUPTIONS}
    assert set(Invariant) - tried == {Invariant.HANDS_ARE_IN_ORDER, Invariant.THE_GAME_ENDS}

"""Options, loot decks and positions."""

import json

import pytest

import million_env
from tests.million_env.scenes import NINE, column, heist, planned

FOUR = [{}] * 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"players": 3}, "players must be a whole number from 4 to 8"),
        ({"players": 9}, "players must be a whole number from 4 to 8"),
        ({"player": 5}, "Did you mean 'players'"),
        ({"laps": 5}, "laps must be a whole number from 0 to 4"),
        ({"laps": 1.5}, "laps must be a whole number"),
        ({"binding": "no"}, "binding must be true or false"),
        ({"starting_cash": -1}, "starting_cash"),
        ({"starting_cash": 20}, "below the target of 20"),
        ({"starting_cash": 16, "quick": True}, "below the target of 16"),
        ({"loot_deck": "big"}, "loot_deck must be a list"),
        ({"loot_deck": []}, "each of the 8 rounds.* but has 0"),
        ({"loot_deck": [NINE] * 7}, "each of the 8 rounds.* but has 7"),
        ({"loot_deck": [NINE] * 101}, "at most 100 cards"),
        ({"loot_deck": [NINE, 9]}, "Card 1 of loot_deck: Expected a mapping"),
        ({"loot_deck": [{"amount": 9}] * 8}, "has no ante"),
        ({"loot_deck": [{"amount": 200, "ante": 1}] * 8}, "amount must be a whole number from 0 to 100"),
        ({"loot_deck": [{"amount": 9, "ante": -1}] * 8}, "ante must be a whole number"),
        ({"loot_deck": [NINE | {"symbol": "drivr"}] * 8}, "Did you mean 'driver'"),
        ({"loot_deck": [NINE | {"colour": "red"}] * 8}, "Unknown loot card key 'colour'"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        million_env.new_game(**options)


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ({}, "players must be a list"),
        ({"players": [{}] * 3}, "number of players"),
        ({"players": FOUR, "turn": 0}, "Unknown position key 'turn'"),
        ({"players": FOUR, "round": 0}, "round must be a whole number from 1 to 8"),
        ({"players": FOUR, "round": 7, "options": {"quick": True}}, "round must be a whole number from 1 to 6"),
        ({"players": FOUR, "leader": 4}, "leader must be a whole number from 0 to 3"),
        ({"players": FOUR, "options": {"players": 5}}, "disagrees"),
        ({"players": [{"cash": -1}, *FOUR]}, "The cash of seat 0"),
        ({"players": [*FOUR, {"threats": 101}]}, "The threats of seat 4"),
        ({"players": [{"cahs": 1}, *FOUR]}, "Did you mean 'cash'"),
        ({"players": [{"role": "brute"}, *FOUR]}, "Seat 0 has role='brute', but a position starts at the planning"),
        ({"players": FOUR, "loot": [{"ante": 1}]}, "Card 0 of loot: .* has no amount"),
        ({"players": FOUR, "loot": [NINE] * 191}, "200 cards together"),
    ],
)
def test_a_bad_position_is_named(position, cause):
    with pytest.raises(ValueError, match=cause):
        million_env.from_position(position)


def test_a_loot_deck_replaces_the_default():
    deck = [{"amount": amount, "ante": 0, "symbol": None} for amount in range(6)]
    game = million_env.new_game(seed=0, quick=True, loot_deck=deck)
    assert sorted(game.snapshot()["loot"], key=lambda card: card["amount"]) == deck


@pytest.mark.parametrize(
    ("options", "cash"), [({}, 0), ({"official": True}, 5), ({"official": True, "starting_cash": 0}, 0)]
)
def test_starting_cash_follows_the_options_of_a_position_given_to_an_env(options, cash):
    env = million_env.env(players=4)
    env.reset(options={"position": {"options": options, "players": FOUR}})
    assert column(env.game, "cash") == [cash] * 4


def test_a_position_is_read_in_any_letter_case():
    position = {"Players": [{"CASH": 3}] * 4, "Loot": [{"Amount": 7, "Ante": 0, "Symbol": "Crook"}]}
    snapshot = million_env.from_position(position).snapshot()
    assert snapshot["loot"][0] == {"amount": 7, "ante": 0, "symbol": "crook"}
    assert len(snapshot["loot"]) == 11
    assert snapshot["players"][0]["cash"] == 3


def test_a_snapshot_at_the_planning_is_a_position():
    snapshot = heist(planned("brute driver crook crook", leader=2, laps=1)).snapshot()
    again = million_env.from_position(json.loads(json.dumps(snapshot)), seed=9).snapshot()
    again["loot"] = again["loot"][:10]  # a position's loot lies on top of a whole deck
    assert again == snapshot

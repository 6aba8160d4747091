"""Plays a rule case: a position, some moves as `SEAT: MOVE`, and what must then hold.

A move that is the only legal one, other than `end`, is made without being listed.
"""

import json
from collections import Counter

import pytest


def cases_in(folder):
    """A pytest parameter for each case in the folder's JSON files."""
    parameters = []
    for path in sorted(folder.glob("*.json")):
        cases = json.loads(path.read_text(encoding="utf-8"))["cases"]
        parameters += [pytest.param(case, id=f"{path.stem}: {case['name']}") for case in cases]
    return parameters


def make_forced_moves(game, until=None):
    """Stop before `end`, and before the move that is written as `until`."""
    while len(game.legal_moves()) == 1:
        (move,) = game.legal_moves()
        if move == "end" or f"{game.current_seat}: {move}" == until:
            return
        game.apply(move)


def play(game, *lines):
    """Make moves written as `SEAT: MOVE`, and return the game."""
    for line in lines:
        make_forced_moves(game, until=line)
        seat, move = line.split(": ")
        assert game.current_seat == int(seat), line
        game.apply(move)
    make_forced_moves(game)
    return game


def names_of(cards):
    """The cards without their faces."""
    return [card.split(":")[0] for card in cards]


def assert_same_cards(actual, expected):
    """In any order, and an expected card without a face stands for any copy."""
    with_faces = Counter(card for card in expected if ":" in card)
    assert with_faces <= Counter(actual)
    assert sorted(names_of(actual)) == sorted(names_of(expected))


def check_player(player, expected):
    facts = {"hand_size": len(player.get("hand", [])), "walker": False, **player}
    for key, value in expected.items():
        if key in ("hand", "table"):
            assert_same_cards(facts[key], value)
        else:
            assert facts[key] == value, key


def check_case(package, case, seed):
    """Play a case in a game's package, such as `bang_env`, and check all that it expects."""
    game = package.from_position(case["position"], seed=seed)
    play(game, *case["moves"])
    facts = game.snapshot() | {"seat": game.current_seat, "outcome": game.outcome, "winners": game.winners}
    for key, expected in case["expect"].items():
        if key == "players":
            for seat, player in expected.items():
                check_player(facts["players"][int(seat)], player)
        elif key == "legal":
            assert set(expected) <= set(game.legal_moves())
        elif key == "illegal":
            assert set(expected).isdisjoint(game.legal_moves())
        elif key.endswith("_top"):
            pile = facts[key.removesuffix("_top")]
            assert_same_cards(pile[:1], [expected])
        else:
            assert facts[key] == expected, key

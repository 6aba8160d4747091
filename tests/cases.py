"""Plays a rule case: a position, some moves as `SEAT: MOVE`, and what must then hold.

A move that is the only legal one, other than `end`, is made without being listed.
"""

import json
from collections import Counter

import pytest


def cases_in(folder):
    return [
        pytest.param(case, id=f"{path.stem}: {case['name']}")
        for path in sorted(folder.glob("*.json"))
        for case in json.loads(path.read_text(encoding="utf-8"))["cases"]
    ]


def make_forced_moves(game, until=None):
    while len(moves := game.legal_moves()) == 1 and moves != ["end"] and f"{game.current_seat}: {moves[0]}" != until:
        game.apply(moves[0])


def play(game, *lines):
    for line in lines:
        make_forced_moves(game, until=line)
        seat, move = line.split(": ")
        assert game.current_seat == int(seat), line
        game.apply(move)
    make_forced_moves(game)
    return game


def assert_same_cards(actual, expected):
    """In any order, and an expected card without a face stands for any copy."""
    with_faces = Counter(card for card in expected if ":" in card)
    assert with_faces <= Counter(actual)
    assert sorted(card.split(":")[0] for card in actual) == sorted(card.split(":")[0] for card in expected)


def check_player(player, expected):
    for key, value in expected.items():
        if key in ("hand", "table"):
            assert_same_cards(player[key], value)
        else:
            assert {"hand_size": len(player.get("hand", [])), "walker": False, **player}[key] == value, key


def check_case(package, case, seed):
    game = play(package.from_position(case["position"], seed=seed), *case["moves"])
    facts = game.snapshot() | {"seat": game.current_seat, "outcome": game.outcome, "winners": game.winners}
    for key, expected in case["expect"].items():
        if key == "players":
            for seat, player in expected.items():
                check_player(facts["players"][int(seat)], player)
        elif key == "legal":
            assert set(expected) <= set(game.legal_moves())
        elif key == "illegal":
            assert not set(expected) & set(game.legal_moves())
        elif key.endswith("_top"):
            assert_same_cards(facts[key.removesuffix("_top")][:1], [expected])
        else:
            assert facts[key] == expected, key

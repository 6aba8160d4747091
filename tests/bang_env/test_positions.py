import json
import random
from collections import Counter

import pytest

import bang_env
from tests.cases import names_of

WALKERS = {"edition": "walking_dead", "walkers": True}


def position(*changes, options=None, **keys):
    """A position with a Sheriff, two Outlaws and a Renegade. `changes` has further keys for the first seats."""
    options = options or {}
    if options.get("edition") == "walking_dead":
        roles = ["leader", "savior", "savior", "loner"]
    else:
        roles = ["sheriff", "outlaw", "outlaw", "renegade"]
    players = [{"role": role} for role in roles]
    for seat, change in enumerate(changes):
        players[seat] |= change
    return {"players": players, "options": options, **keys}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (position(dek=[]), "Unknown position key 'dek'. Did you mean 'deck'"),
        (position({"lives": 2}), "Did you mean 'life'"),
        (position({"hand": ["bnag"]}), "Unknown card 'bnag'. Did you mean 'bang'"),
        (position({"hand": "bang"}), "hand of seat 0 must be a list"),
        (position({"hand": [3]}), "Unknown card 3"),
        (position({"hand": ["duel:2h"]}), "faces of 'duel' are qd, 8c, js"),
        (position({"hand": ["duel"] * 3}, deck=["duel"]), "Too many copies of 'duel'.* has 3"),
        (position({"hand": ["duel:qd"]}, {"hand": ["duel:qd"]}), "Too many copies of 'duel:qd'"),
        (position({"hand": ["duel"]}, options={"simplified": True}), "has 0"),
        (position({"table": ["volcanic", "winchester"]}), "two weapons"),
        (position({"table": ["barrel", "barrel"]}), "only one copy"),
        (position({"table": ["beer"]}), "brown card"),
        (position({"table": ["jail"]}), "sheriff cannot have 'jail'"),
        (position({"character": "el_gringo"}, {"character": "el_gringo"}), "twice"),
        (position({"character": "random"}), "not 'random'"),
        (position({"life": 6}), "life of seat 0 must be a whole number from 0 to 5"),
        (position({}, {"life": 0, "hand": ["bang"]}), "eliminated and cannot have cards"),
        (position({}, {"life": 0}, turn=1), "cannot have the turn"),
        (position({"life": 0}, turn=1), "already decided"),
        (position({}, {"life": 0}, {"life": 0}, {"life": 0}), "already decided"),
        (position({"role": "deputy"}), "roles of 4 players"),
        (position(turn=4), "turn must be"),
        (position(phase="draw"), "Unknown phase"),
        (position(options={"players": 5}), "disagrees"),
        (position(options={"roles": ["outlaw", "sheriff", "outlaw", "renegade"]}), "roles=.* disagrees"),
        (position(options={"characters": "random"}), "characters=.* disagrees"),
        (position({}, {"walker": True}), "needs the option walkers"),
        (position({}, {"life": 0}, options=WALKERS), "destroyed Walker"),
        (position({"walker": True}, options=WALKERS), "already decided"),
        ({"players": [{}] * 4}, "Seat 0 has no role"),
        ({"players": [{"role": "sheriff"}]}, "number of players"),
        ({}, "players must be a list"),
        ([], "Expected a mapping"),
    ],
)
def test_impossible_positions(given, message):
    with pytest.raises(ValueError, match=message):
        bang_env.from_position(given)


def test_printed_names_read_like_plain_ones():
    printed = position({"Role": "Sheriff", "character": "Willy the Kid", "hand": ["Missed!", "Rev. Carabine:AC"]})
    del printed["players"][0]["role"]
    clean = position({"character": "willy_the_kid", "hand": ["missed", "rev_carabine:ac"]})
    assert bang_env.from_position(printed).snapshot() == bang_env.from_position(clean).snapshot()


def test_seating_options_that_agree_may_be_written_in_any_way():
    given = position(options={"roles": ("Sheriff", "OUTLAW", "outlaw", "Renegade"), "characters": "None"})
    assert bang_env.from_position(given).snapshot() == bang_env.from_position(position()).snapshot()


def test_a_bare_name_leaves_the_copy_that_is_named_elsewhere():
    for seed in range(10):
        game = bang_env.from_position(position({"hand": ["barrel"]}, {"table": ["barrel:qs"]}), seed=seed)
        assert game.snapshot()["players"][0]["hand"] == ["barrel:ks"]


def test_unlisted_cards_are_evenly_shuffled():
    given = position({"hand": ["bang"] * 20})
    tops = Counter()
    for seed in range(60):
        deck = bang_env.from_position(given, seed).snapshot()["deck"]
        tops.update(names_of(deck[:10]))
    assert 30 < tops["bang"] < 75  # 5 of the 60 cards left: 50 expected


@pytest.mark.parametrize("options", [{}, {**WALKERS, "expansion": True}])
def test_a_snapshot_at_the_start_of_a_play_phase_is_a_position(options):
    game = bang_env.new_game(seed=1, **options)
    rng = random.Random(1)
    checked = 0
    while not game.is_over:
        if game.view(0)["question"]["kind"] == "play" and game.events()[-1]["event"] == "draw":
            snapshot = json.loads(json.dumps(game.snapshot()))
            assert bang_env.from_position(snapshot).snapshot() == snapshot
            checked += 1
        game.apply(rng.choice(game.legal_actions()))
    assert checked > 5


def test_an_env_starts_from_a_position_under_its_own_options():
    env = bang_env.env(players=4, official=True)
    env.reset(seed=0, options={"position": position({}, {}, {"hand": ["bang"]}, turn=2)})
    assert env.agent_selection == "player_2"
    assert env.game.snapshot()["options"]["official"]
    with pytest.raises(ValueError, match="position has 4 players"):
        bang_env.env(players=5).reset(options={"position": position()})
    with pytest.raises(ValueError, match="change the spaces"):
        env.reset(options={"position": position(options=WALKERS)})

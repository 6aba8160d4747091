"""What the pieces of an observation hold."""

import pytest

import million_env
from tests.million_env.scenes import NINE, heist, planned, said


def decoded(game, seat, encoder="flat"):
    pieces = game.rules.layout(encoder).decode(game.with_encoder(encoder).observe(seat))
    return {name: piece.tolist() for name, piece in pieces.items()}


def entries(matrix):
    """The entries that are not zero, by row and column."""
    return {(row, column): value for row, line in enumerate(matrix) for column, value in enumerate(line) if value}


@pytest.fixture
def talk():
    game = said(planned("brute driver crook crook", threats=1), "0: pass, 0: claim driver, 1: offer 3 0, 3: reject")
    return said(game, "2: peek 0, 2: promise 3 2, 3: accept, 0: pass, 0: claim crook, 1: demand 2 3")


def test_the_talk_is_observed_from_the_observers_place(talk):
    seen = decoded(talk, 2)
    assert entries(seen["role"]) == {(0, 2): 1, (2, 0): 1}
    assert entries(seen["claim"]) == {(2, 2): 1}
    assert seen["claim_changed"][:4] == [0, 0, 1, 0]
    assert entries(seen["peeked"]) == {(0, 2): 1}
    assert entries(seen["offered"]) == {(3, 1): 1}
    assert entries(seen["demanded"]) == {(3, 0): 3}
    assert entries(seen["owed"]) == {(0, 1): 2}
    assert entries(seen["promised"]) == {(0, 1): 2}
    assert seen["cash"][:4] == [4, 5, 4, 4]
    assert seen["is_in"][:4] == [1, 0, 1, 1]
    assert seen["question_deal"] == [0, 1, 0]
    assert seen["question_other"][:4] == [0, 0, 0, 1]
    assert seen["question_amount"] == 3


def test_the_record_outlasts_the_round(talk):
    seen = decoded(heist(said(talk, "2: reject")), 1)
    assert entries(seen["heists"]) == {(0, 1): 1, (1, 2): 1, (3, 0): 1}
    assert entries(seen["last_role"]) == entries(seen["heists"])
    assert seen["lies_shown"][:4] == [0, 0, 0, 2]
    assert seen["promises_kept"][:4] == [0, 1, 0, 0]
    assert seen["accepted"][:4] == [0, 0, 1, 0]
    assert seen["rejected"][:4] == [0, 1, 1, 0]
    assert seen["last_centre"] == [1, 1, 2, 0, 0]
    assert seen["past_loot"][:2] == [9, 0]
    assert not entries(seen["owed"])


def test_the_oracle_sees_roles_answers_and_the_cards_to_come():
    game = planned("brute driver crook crook", loot=[NINE, {"amount": 30, "ante": 4}], laps=0, round=7)
    seen = decoded(said(game, "0: leave"), 1, "oracle")
    assert entries(seen["all_roles"]) == {(0, 1): 1, (1, 2): 1, (2, 2): 1, (3, 0): 1}
    assert entries(seen["all_answers"]) == {(3, 1): 1}
    assert seen["next_loot"][:2] == [30, 0]
    assert seen["next_antes"][:2] == [4, 0]


def test_one_layout_serves_every_table_and_a_state_is_small():
    games = [million_env.new_game(seed=0, players=players, official=players > 6) for players in range(4, 9)]
    assert len({game.observe(0).shape for game in games}) == 1
    assert len({tuple(game.rules.actions) for game in games}) == 1
    assert games[0].states.nbytes < 4096


def test_survival_shaping_pays_the_survivors():
    env = million_env.env(players=4, laps=0, reward="survival")
    env.reset(options={"position": {"players": [{}] * 4}})
    for move in ["choose brute", "choose driver", "choose crook", "choose crook", *["stay"] * 4]:
        env.step(move)
    assert list(env.rewards.values()) == [0.1, 0.1, 0.0, 0.0]

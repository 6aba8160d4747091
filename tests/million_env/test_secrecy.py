"""Two games that differ only in a secret look the same to everyone else, and resample to the same bytes."""

import itertools
from collections import Counter

import pytest

import million_env
from tabletop.testing import knowledge
from tests.million_env.scenes import NINE, column, heist, planned, question, said
from tests.million_env.test_contract import VARIANTS

ROLES = ["brute", "driver", "crook", "snitch"]


def assert_only_known_to(knowers, one, other):
    assert one.states.tobytes() != other.states.tobytes()
    for seat in range(one.players):
        if seat in knowers:
            assert knowledge(one, seat) != knowledge(other, seat), seat
        else:
            assert knowledge(one, seat) == knowledge(other, seat), seat
            assert one.resample(seat, 5).states.tobytes() == other.resample(seat, 5).states.tobytes()


def test_a_chosen_role_is_secret_through_the_talk_and_a_peek_tells_one_player():
    games = [planned(f"brute {role} crook crook driver", threats=1) for role in ("driver", "snitch")]
    assert_only_known_to({1}, *games)
    assert_only_known_to({1}, *(said(game, "0: pass, 0: pass, 1: claim driver") for game in games))
    assert_only_known_to({1, 2}, *(said(game, "2: peek 1") for game in games))
    assert {"event": "peek", "seat": 2, "target": 1} in games[0].events()
    assert {"event": "peek", "seat": 2, "target": 1, "role": "driver"} in games[0].events(2)


def test_a_role_is_secret_while_others_still_choose():
    games = [million_env.from_position({"players": [{}] * 4}) for _ in range(2)]
    assert_only_known_to({0}, said(games[0], "0: choose brute"), said(games[1], "0: choose crook"))


def test_an_answer_to_the_last_call_is_secret_until_all_are_in():
    games = [said(planned("brute driver crook crook", laps=0), f"0: stay, 1: {move}") for move in ("stay", "leave")]
    assert_only_known_to({1}, *games)
    assert_only_known_to({1}, *(said(game, "2: leave") for game in games))


def test_other_roles_are_secret_while_the_snitch_decides():
    games = [heist(planned(f"snitch {role} crook crook driver")) for role in ("driver", "brute")]
    assert question(games[0]) == "name"
    assert_only_known_to({1}, *games)


@pytest.mark.parametrize("round_", [1, 8])
def test_leavers_roles_and_lies_stay_secret_after_the_round_and_the_game(round_):
    games = [planned(f"driver {pair} driver", round=round_) for pair in ("brute crook", "crook brute")]
    for game in games:
        heist(said(game, "0: pass, 0: claim crook, 1: claim brute, 2: leave, 3: pass"), leavers=[1])
    assert games[0].is_over == (round_ == 8)
    assert [game.tallies(1)["lies"] for game in games] == [0, 1]
    assert [player["lies_shown"] for player in games[1].view(3)["players"]] == [1, 0, 0, 0]
    assert_only_known_to({1, 2}, *games)


def test_the_order_of_the_loot_deck_is_secret():
    cards = [{"amount": 3, "ante": 0}, {"amount": 30, "ante": 4, "symbol": "crook"}]
    one, other = (planned("brute driver crook crook", loot=[NINE, *order]) for order in (cards, cards[::-1]))
    assert_only_known_to(set(), one, other)
    assert len({str(one.resample(0, seed).snapshot()["loot"][1]) for seed in range(200)}) == 9  # the deck's kinds


@pytest.mark.parametrize("round", [1, 6, 7])
def test_resampling_keeps_no_trace_of_the_loot_that_a_position_lists(round):
    odd = {"amount": 77, "ante": 4, "symbol": "crook"}
    games = [
        planned("brute driver crook crook", loot=[NINE, *later], round=round)
        for later in ([], [odd], [NINE], [odd, NINE], [odd] * 9)
    ]
    for other in games[1:]:
        assert_only_known_to(set(), games[0], other)
    amounts = Counter(games[1].resample(0, seed).snapshot()["loot"][1]["amount"] for seed in range(1000))
    assert amounts.keys() == {8, 9, 10, 11, 12}
    assert 450 < amounts[8] < 550  # half of the deck


def official_with_centre(roles, centre, **more):
    games = (planned(roles, official=True, seed=seed, **more) for seed in range(100))
    return next(game for game in games if list(game.view(0)["centre"].values()) == centre)


def test_the_role_set_aside_is_secret():
    games = [official_with_centre(f"brute {role} driver crook crook", [1, 1, 2, 0]) for role in ("driver", "snitch")]
    assert_only_known_to({1}, *games)


def first_rounds_roles(game):
    roles = game.states["rounds"]["parts"]["role"][0, 0, : game.players]
    return tuple(ROLES[role] for role in roles)


def assert_distribution(game, seat, weights):
    """The roles of resampled games occur as often as their weights say, by a chi-squared test."""
    draws = 4000
    total = sum(weights.values())
    seen = Counter(first_rounds_roles(game.resample(seat, seed)) for seed in range(draws))
    assert seen.keys() == weights.keys()
    expected = {world: draws * weight / total for world, weight in weights.items()}
    statistic = sum((seen[world] - count) ** 2 / count for world, count in expected.items())
    assert statistic < len(weights) + 5 * (2 * len(weights)) ** 0.5  # 5 standard deviations above its mean


def test_resampling_agrees_with_a_peek_and_a_sole_snitch():
    game = said(planned("brute driver snitch crook crook", threats=1), "0: pass, 0: peek 1")
    heist(game, leavers=[4])
    worlds = itertools.product(["brute"], ["driver"], ["snitch"], ROLES[:3], ROLES)
    assert_distribution(game, 0, dict.fromkeys(worlds, 1))


@pytest.mark.parametrize("centre", [[1, 1, 2, 0], [0, 2, 2, 0]])
def test_resampling_gives_the_exact_posterior_of_an_official_centre(centre):
    game = official_with_centre("brute driver driver crook crook", centre)
    weights = Counter()
    for world in itertools.product(["brute"], *[ROLES] * 4):
        for aside in world:
            if [world.count(role) - (role == aside) for role in ROLES] == centre:
                weights[world] += 1
    assert_distribution(game, 0, weights)


def test_resampling_deals_past_leavers_from_that_rounds_centre():
    game = heist(planned("brute driver crook crook snitch"), leavers=[1, 2, 4])
    worlds = [("brute", a, b, "crook", c) for a, b, c in itertools.permutations(["driver", "crook", "snitch"])]
    assert_distribution(game, 0, dict.fromkeys(worlds, 1))


def test_resampling_deals_the_others_answers_again():
    game = said(planned("brute driver crook crook", laps=0), "0: stay, 1: leave, 2: stay")
    worlds = [said(game.resample(1, seed), "3: stay") for seed in range(40)]
    leavers = {tuple(world.view(1)["past_rounds"][0]["left"]) for world in worlds}
    assert leavers == {(1,), (0, 1), (1, 2), (0, 1, 2)}


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_a_resampled_game_keeps_the_seats_own_tallies_and_the_loot_cards(variant):
    for number, game in enumerate(variant.moments(range(2), every=10)):
        seat = number % game.players
        world = game.resample(seat, number)
        assert world.tallies(seat) == game.tallies(seat)
        assert sorted(map(str, world.snapshot()["loot"])) == sorted(map(str, game.snapshot()["loot"]))
        assert column(world, "role").count(None) == column(game, "role").count(None)

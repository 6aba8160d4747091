"""The sentences of the rules that the cases leave out."""

from collections import Counter

import pytest

import million_env
from tests.million_env.scenes import column, heist, planned, question, said

FOUR = "brute driver crook crook"


def test_the_default_deck_is_shuffled_and_the_first_leader_is_random():
    snapshots = [million_env.new_game(seed=seed).snapshot() for seed in range(500)]
    symbols = ("brute", "driver", "crook", "snitch", "mastermind")
    deck = [(8, 1, symbol) for symbol in symbols]
    deck += [(9, 1, None), (9, 1, None), (10, 2, None), (11, 2, None), (12, 2, None)]
    for snapshot in snapshots:
        assert Counter(tuple(card.values()) for card in snapshot["loot"]) == Counter(deck)
    for depth in (0, 9):
        assert 30 < sum(each["loot"][depth]["amount"] == 12 for each in snapshots) < 75
    leaders = Counter(each["leader"] for each in snapshots)
    assert all(70 < leaders[seat] < 130 for seat in range(5))


@pytest.mark.parametrize(("players", "count"), [(4, 3), (5, 4), (6, 4), (7, 5), (8, 5)])
def test_larger_tables_add_roles(players, count):
    roles = ["brute", "driver", "crook", "snitch", "mastermind"][:count]
    assert million_env.new_game(seed=0, players=players).legal_moves() == [f"choose {role}" for role in roles]


def test_each_round_takes_the_next_card_and_the_next_leader():
    game = planned(FOUR, leader=3, laps=0)
    undrawn = game.snapshot()["loot"][1:]
    snapshot = heist(game, leavers=range(4)).snapshot()
    assert snapshot["loot"] == undrawn
    assert snapshot["leader"] == 0
    assert snapshot["round"] == 2
    assert snapshot["players"] == [{"cash": 5, "threats": 0, "role": None, "ante": 0, "in": True}] * 4


def test_a_leader_who_has_left_has_no_chair():
    game = said(planned(FOUR), "0: pass, 0: leave, 1: pass, 2: pass, 3: pass")
    assert game.current_seat == 1
    assert question(game) == "turn"


def test_roles_are_asked_once_a_round_and_again_in_the_next():
    game = said(planned(FOUR), "0: ask_roles, 1: claim crook, 2: claim crook, 3: claim crook, 0: claim crook")
    said(game, "0: claim brute, 1: pass, 2: pass, 3: pass")
    assert game.legal_moves() == ["pass", "force_end"]
    heist(game, leavers=range(4))
    for _ in range(4):
        game.apply("choose brute")
    assert game.legal_moves() == ["pass", "ask_roles"]


def test_leavers_are_not_asked_for_roles():
    game = said(planned(FOUR), "0: pass, 0: pass, 1: leave, 2: pass, 3: pass, 0: ask_roles")
    said(game, "2: claim brute, 3: claim brute, 0: claim brute")
    assert game.current_seat == 0
    assert question(game) == "turn"


def test_peeks_and_asked_claims_do_not_keep_the_talk_going():
    game = said(planned(FOUR, threats=1), "0: ask_roles, 1: claim crook, 2: claim crook, 3: claim crook")
    said(game, "0: claim crook, 0: peek 1, 0: pass, 1: pass, 2: peek 0, 2: pass, 3: pass")
    assert question(game) == "last_call"


def test_a_rejected_proposal_keeps_the_talk_going():
    game = said(planned(FOUR), "0: pass, 0: pass, 1: pass, 2: pass, 3: offer 1 0, 1: reject")
    assert question(game) == "chair"


@pytest.mark.parametrize("laps", range(5))
def test_the_talk_stops_after_the_last_lap(laps):
    game = planned(FOUR, laps=laps)
    for _ in range(laps):
        said(game, "0: pass, 0: claim brute, 1: pass, 2: pass, 3: pass")
    assert question(game) == "last_call"


def test_the_talk_stops_at_one_player_who_still_has_the_last_call():
    game = said(planned(FOUR), "0: pass, 0: leave, 1: offer 3 0, 3: accept, 2: leave")
    assert game.current_seat == 1
    assert game.legal_moves() == ["leave", "stay"]
    said(game, "1: leave")
    assert column(game, "cash") == [5, 5, 5, 5]


def test_several_peeks_in_a_turn_but_none_at_a_leaver_or_twice_in_a_round():
    game = said(planned(FOUR, threats=5), "0: pass, 0: peek 1, 0: peek 2, 0: pass, 1: pass, 2: pass, 3: leave, 0: pass")
    assert not [move for move in game.legal_moves() if move.verb == "peek"]
    assert [player["role"] for player in game.view(0)["players"]] == ["brute", "driver", "crook", None]
    heist(game, leavers=range(4))
    said(game, "1: choose brute, 2: choose brute, 3: choose brute, 0: choose brute")
    said(game, "1: pass, 1: pass, 2: pass, 3: pass, 0: peek 1")
    assert column(game, "threats") == [2, 5, 5, 5]


def test_an_ante_is_not_cash_and_a_poor_snitch_pays_what_he_has():
    game = said(planned(FOUR, cash=1), "0: pass")
    assert {move.amount for move in game.legal_moves() if move.verb in ("offer", "demand")} == {0}
    game = planned("snitch driver driver crook crook", cash=2, official=True)
    heist(game)
    said(game, "0: name crook")
    assert column(game, "cash") == [0, 1, 1, 1, 1]


def test_a_leaver_does_not_count_as_a_second_snitch():
    game = heist(planned("snitch snitch driver crook brute"), leavers=[1])
    assert game.current_seat == 0
    assert question(game) == "name"
    assert [player["role"] for player in game.view(1)["players"]] == ["snitch", "snitch", None, None, None]
    assert game.view(1)["centre"] is None


def test_a_named_sole_brute_loses_the_ante_and_gains_no_threat():
    game = said(heist(planned("snitch brute driver driver crook")), "0: name brute")
    assert column(game, "cash") == [9, 4, 4, 4, 9]
    assert column(game, "threats") == [0] * 5


def test_duplicate_brutes_keep_their_antes_when_another_role_is_named():
    game = said(heist(planned("snitch brute brute driver driver")), "0: name crook")
    assert column(game, "cash") == [14, 5, 5, 4, 4]


def test_the_centre_counts_leavers():
    game = heist(planned(FOUR), leavers=[0, 3])
    assert game.view(1)["past_rounds"][0]["centre"] == {"brute": 1, "driver": 1, "crook": 2}


def test_a_mastermind_who_is_knocked_out_adds_nothing():
    game = heist(planned("mastermind mastermind crook driver driver brute brute"))
    assert column(game, "cash") == [4, 4, 14, 4, 4, 5, 5]


PROMISES = "0: pass, 0: promise 2 5, 2: accept, 1: pass, 3: pass, 0: pass, 0: promise 1 5, 1: accept"


def test_promises_are_paid_in_the_order_made_and_the_rest_lapses():
    game = said(planned("crook crook crook driver", cash=0, loot=[{"amount": 16, "ante": 1}]), PROMISES)
    assert column(heist(game), "cash") == [0, 2, 5, 9]


def test_a_promiser_who_leaves_pays_nothing_and_is_not_asked():
    game = heist(said(planned("crook crook crook driver", binding=False), PROMISES), leavers=[0])
    assert column(game, "cash") == [5, 5, 5, 14]
    assert question(game) == "choose"


def test_each_promise_is_decided_in_public_before_the_game_can_end():
    game = heist(said(planned("crook crook crook driver", cash=[17, 0, 0, 0], binding=False), PROMISES))
    assert column(game, "cash")[0] == 20
    assert game.legal_moves() == ["keep", "break"]
    assert game.view(3)["question"]["proposal"]["target"] == 2
    said(game, "0: keep, 0: break")
    assert column(game, "cash") == [15, 0, 5, 5]
    assert game.outcome is None
    record = game.view(3)["players"][0]
    assert record["promises_kept"] == 1
    assert record["promises_broken"] == 1


def test_the_target_counts_only_after_a_round_and_for_a_leaver_too():
    game = said(planned(FOUR, cash=[5, 17, 5, 5]), "0: pass, 0: offer 1 3, 1: accept")
    assert column(game, "cash")[1] == 20
    assert game.is_over is False
    heist(game)
    assert game.outcome == "target"
    assert game.winners == [1]


def test_cash_that_passes_the_target_and_is_paid_away_ends_nothing():
    game = said(planned(FOUR, cash=[5, 19, 5, 5]), "0: pass, 0: demand 1 1, 1: reject, 1: pass, 2: pass, 3: pass")
    said(game, "0: pass, 0: pass, 1: promise 0 5, 0: accept")
    heist(game, leavers=[3])
    assert column(game, "cash")[1] == 19
    assert game.outcome is None


def test_the_richest_of_those_past_the_target_wins_even_in_the_last_round():
    game = heist(planned("driver crook brute brute", cash=[16, 19, 0, 0], round=8, leader=2))
    assert column(game, "cash")[:2] == [21, 22]
    assert game.outcome == "target"
    assert game.winners == [1]
    assert game.returns == [-0.25, 0.75, -0.25, -0.25]
    assert game.snapshot()["round"] == 8
    assert game.snapshot()["leader"] == 2


@pytest.mark.parametrize(("cash", "returns"), [([9, 9, 3, 3], [0.25, 0.25, -0.25, -0.25]), ([3] * 4, [0.0] * 4)])
def test_a_tie_splits_the_reward(cash, returns):
    game = heist(planned(FOUR, cash=cash, round=8), leavers=range(4))
    assert game.returns == returns
    assert sum(game.states[0].win_shares) == 1


def test_official_sets_one_chosen_card_aside_for_good():
    roles = "brute driver driver driver crook"
    asides = Counter()
    for seed in range(300):
        game = planned(roles, official=True, seed=seed)
        centre = game.view(0)["centre"]
        asides += Counter(roles.split()) - Counter(centre)
        assert heist(game).view(0)["past_rounds"][0]["centre"] == centre
    assert asides.total() == 300
    assert 150 < asides["driver"] < 210
    assert 35 < asides["brute"] < 85


def test_official_skips_a_snitch_with_nothing_to_name():
    asked = set()
    for seed in range(20):
        game = planned("snitch snitch snitch snitch driver", official=True, seed=seed)
        driver_shows = game.view(0)["centre"]["driver"] == 1
        heist(game, leavers=[1, 2, 3])
        asked.add(driver_shows)
        if driver_shows:
            assert game.legal_moves() == ["name driver"]
        else:
            assert column(game, "cash") == [8, 5, 5, 5, 10]
    assert asked == {False, True}


@pytest.mark.parametrize("binding", [True, False])
def test_official_lone_snitch_has_no_symbol_and_no_promise_to_pay(binding):
    loot = [{"amount": 8, "ante": 1, "symbol": "snitch"}]
    game = planned("snitch driver driver crook crook", cash=9, loot=loot, official=True, binding=binding)
    said(game, "0: pass, 0: promise 1 4, 1: accept")
    heist(game)
    said(game, "0: name driver")
    assert column(game, "cash") == [6, 9, 8, 8, 8]
    assert question(game) == "choose"


def test_the_largest_cards_and_purses_do_not_overflow():
    loot = [{"amount": 100, "ante": 100, "symbol": "mastermind"}]
    game = heist(planned("mastermind " + "driver " * 7, cash=10_000, loot=loot))
    assert column(game, "cash") == [10_103, *[9_900] * 7]
    assert {"event": "share", "seat": 0, "target": None, "amount": 102} in game.events()
    assert game.tallies(0)["take_mastermind"] == 103
    assert game.tallies(1)["loss_driver"] == 100
    assert game.encoder.space().contains(game.observe(0))


def test_the_render_reads_like_table_talk():
    game = said(planned(FOUR), "0: pass, 0: claim driver, 1: promise 0 2, 0: accept, 2: demand 1 3")
    text = game.render()
    assert 'seat 0: "I am the driver."' in text
    assert 'seat 2 to seat 1: "Pay me $3M now, and I leave."' in text
    assert "has promised $2M to seat 0" in text
    assert "(seat 3 chooses a role)" in game.resample(0, seed=0).render()


def test_resampling_a_restored_snapshot_draws_only_cards_that_are_left():
    game = million_env.new_game(seed=1, laps=0)
    while game.snapshot()["round"] < 5:
        game.apply("leave" if "leave" in game.legal_moves() else "choose driver")
    left = game.snapshot()["loot"][1:]
    restored = million_env.from_position(game.snapshot())
    futures = [restored.resample(0, seed).snapshot()["loot"][1 : 1 + len(left)] for seed in range(20)]
    assert all(sorted(future, key=str) == sorted(left, key=str) for future in futures)
    assert len({str(future) for future in futures}) > 10


def test_the_render_shows_a_whole_heist():
    game = heist(planned("brute driver crook snitch snitch", laps=0))
    assert game.render().count("shows the") == 5


def test_a_player_who_is_knocked_out_owes_nothing():
    game = planned("brute driver driver crook crook", laps=1, binding=False)
    said(game, "0: pass, 0: promise 3 2, 3: accept, 1: promise 4 3, 4: accept, 2: pass, 0: stay, 1: stay, 2: stay")
    owed = game.rules.layout().decode(game.observe(0))["owed"]
    assert game.legal_moves() == ["keep", "break"]
    assert owed[0][3] == 2
    assert owed.sum() == 2

"""Sentences of the rules that the cases leave out, and the tallies."""

from collections import Counter

import pytest

import bang_env
from tests.bang_env.test_positions import position
from tests.cases import names_of, play

EXPANSION = {"edition": "walking_dead", "expansion": True}


def start(*changes, **keys):
    return bang_env.from_position(position(*changes, **keys))


def hand(game, seat):
    return sorted(names_of(game.snapshot()["players"][seat]["hand"]))


def life(game, seat):
    return game.snapshot()["players"][seat]["life"]


def with_deck_of(cards, first, second=None, **keys):
    """A position in which seat 2 hoards every card but these, and those that the first two seats have."""
    second = second or {}
    before_any_draw = start(first, second, deck=cards, **keys | {"phase": "play"})
    rest = before_any_draw.snapshot()["deck"][len(cards) :]
    return start(first, second, {"hand": rest}, deck=cards, **keys)


def test_the_deal():
    sheriff_seats = Counter()
    characters = set()
    for seed in range(400):
        game = bang_env.new_game(seed=seed, players=4, characters=["none", "none", "none", "random"], sheriff_bonus=2)
        players = game.snapshot()["players"]
        sheriff = next(seat for seat, player in enumerate(players) if player["role"] == "sheriff")
        assert game.current_seat == sheriff
        assert all(len(each["hand"]) == each["life"] for seat, each in enumerate(players) if seat != sheriff)
        if sheriff != 3:  # so the Sheriff has no character
            assert players[sheriff]["life"] == 6
            assert len(players[sheriff]["hand"]) == 8
        sheriff_seats[sheriff] += 1
        characters.add(players[3]["character"])
    assert all(70 < sheriff_seats[seat] < 130 for seat in range(4))
    assert len(characters) == 16


def test_a_move_means_the_first_copy_and_lost_cards_go_in_order():
    game = start(
        {"hand": ["bang:as", "bang:qh"]},
        {"life": 1, "hand": ["duel:js", "panic:8d"], "table": ["volcanic:10c", "scope:as"]},
        options={"bounty": 0},
    )
    play(game, "0: play bang 1")
    assert game.snapshot()["discard"] == ["volcanic:10c", "scope:as", "duel:js", "panic:8d", "bang:qh"]
    assert hand(game, 0) == ["bang"]


def test_volcanic_shots_count_once_it_is_gone():
    game = start({"hand": ["bang", "bang", "schofield"], "table": ["volcanic"]})
    play(game, "0: play bang 1", "0: play schofield")
    assert game.legal_moves() == ["end"]


def test_a_duel_lost_by_its_player_has_no_source():
    game = start({"character": "none", "hand": ["bang", "beer"]}, {"life": 1, "hand": ["duel"]}, turn=1)
    play(game, "1: play duel 0", "0: play bang")
    assert hand(game, 0) == ["beer"]
    assert game.tallies(1)["killer"] is None
    assert game.snapshot()["turn"] == 2


def test_bart_draws_for_each_life_after_the_rescue():
    bart = {"character": "bart_cassidy", "life": 3, "hand": ["beer"], "table": ["dynamite"]}
    game = start(bart, phase="start", deck=["missed:2s"])
    assert hand(game, 0) == ["beer"]
    play(game, "0: play beer")
    assert len(hand(game, 0)) == 3 + 2


def test_suzy_draws_before_el_gringo_takes_and_again_after():
    game = start({"character": "suzy_lafayette", "hand": ["bang"]}, {"character": "el_gringo"}, deck=["beer", "duel"])
    play(game, "0: play bang 1")
    assert hand(game, 0) == ["duel"]
    assert hand(game, 1) == ["beer"]


def test_suzy_draws_before_jesse():
    game = start(
        {"character": "jesse_jones"},
        {"character": "suzy_lafayette", "hand": ["bang"]},
        phase="start",
        deck=["beer", "duel"],
    )
    play(game, "0: power 1")
    assert hand(game, 0) == ["bang", "duel"]
    assert hand(game, 1) == ["beer"]


@pytest.mark.parametrize(("card", "gets"), [("panic", ["beer"]), ("cat_balou", ["duel"])])
def test_suzy_waits_for_her_panic_but_not_her_cat_balou(card, gets):
    game = start({"character": "suzy_lafayette", "hand": [card]}, {"hand": ["beer"]}, deck=["duel"])
    play(game, f"0: play {card} 1")
    assert hand(game, 0) == gets


def test_the_doomed_count_as_in_play_for_beer():
    game = start({"hand": ["gatling"]}, {"life": 1}, {"life": 0}, {"life": 1, "hand": ["beer"]})
    play(game, "0: play gatling", "3: play beer")
    assert life(game, 3) == 1


def test_sid_heals_in_an_answer_and_then_still_answers():
    game = start({"hand": ["bang"]}, {"character": "sid_ketchum", "life": 2, "hand": ["duel", "panic", "missed"]})
    play(game, "0: play bang 1", "1: power", "1: discard duel", "1: discard panic", "1: play missed")
    assert life(game, 1) == 3


def test_calamitys_missed_is_a_bang_for_jourdonnais():
    game = start({"character": "calamity_janet", "hand": ["missed"]}, {"character": "jourdonnais"}, deck=["beer:6h"])
    play(game, "0: play missed 1")
    assert life(game, 1) == 4


def test_kit_carlson_keeps_both_cards_of_a_deck_of_two():
    game = with_deck_of(["bang", "beer"], {"character": "kit_carlson"}, phase="start")
    assert hand(game, 0) == ["bang", "beer"]
    assert game.view(0)["question"]["kind"] == "play"


def test_a_store_with_too_few_cards_leaves_the_last_players_out():
    game = with_deck_of(["bang"], {"hand": ["general_store"]})
    play(game, "0: play general_store", "0: pick bang")
    assert hand(game, 1) == ["general_store"]
    assert hand(game, 3) == []
    assert game.current_seat == 0


def test_a_jailed_player_with_no_card_to_check_loses_the_turn():
    game = with_deck_of([], {}, {"table": ["jail"]}, turn=1, phase="start")
    assert game.snapshot()["turn"] == 2


def test_dynamite_passes_over_a_holder_of_another():
    game = start(
        {"table": ["infection"]}, {"table": ["infection"]}, options=EXPANSION, phase="start", deck=["first_aid:7h"]
    )
    assert [len(player["table"]) for player in game.snapshot()["players"]] == [0, 1, 1, 0]


def test_a_stolen_grey_card_waits_again():
    game = start({"hand": ["surprise_attack"]}, {"table": ["roamer"]}, options=EXPANSION)
    play(game, "0: play surprise_attack 1", "0: play roamer")
    assert game.legal_moves() == ["end"]


def test_gabriel_turns_off_grey_dodges_without_asking():
    game = start({"character": "gabriel", "hand": ["attack"]}, {"table": ["riot_shield"]}, options=EXPANSION)
    game.apply("play attack 1")
    assert game.current_seat == 0
    assert life(game, 1) == 3


@pytest.mark.parametrize(("official", "cards"), [(False, 2), (True, 1)])
def test_holly_and_camouflage(official, cards):
    game = start(
        {"hand": ["attack"]},
        {"character": "holly", "table": ["camouflage"]},
        options=EXPANSION | {"official": official},
    )
    play(game, "0: play attack 1", "1: use camouflage")
    assert len(hand(game, 1)) == cards


def test_officially_holly_draws_for_a_duel_after_maggie_and_before_the_loss():
    maggie = {"character": "maggie", "hand": ["duel", "attack"]}
    holly = {"character": "holly", "life": 1, "hand": ["attack"]}
    game = start(maggie, holly, options=EXPANSION | {"official": True}, deck=["evade", "first_aid"])
    play(game, "0: play duel 1", "1: play attack", "0: play attack", "1: play first_aid")
    assert hand(game, 0) == ["evade"]
    assert life(game, 1) == 1


def test_maggie_draws_once_the_cost_is_paid():
    game = start({"character": "maggie", "hand": ["tank", "duel"]}, options=EXPANSION, deck=["evade"])
    play(game, "0: play tank 2")
    assert hand(game, 0) == ["evade"]


def test_maggie_draws_when_she_turns():
    game = start(
        {"hand": ["attack"]},
        {},
        {},
        {"character": "maggie", "life": 1, "hand": ["duel"]},
        options=EXPANSION | {"walkers": True},
        deck=["rv"],
    )
    play(game, "0: play attack 3")
    assert hand(game, 3) == ["rv"]


def test_a_destroyed_walker_shares_the_walkers_win():
    walker = {"walker": True, "hand": ["attack"]}
    destroyed = {"walker": True, "life": 0}
    game = start({"life": 1}, walker, destroyed, options=EXPANSION | {"walkers": True}, turn=1)
    play(game, "1: play attack 0")
    assert game.outcome == "walkers"
    assert game.winners == [0, 1, 2]
    assert game.returns == [1, 1, 1, -1]


def test_tallies():
    game = start(
        {"hand": ["gatling"]}, {"life": 1}, {"life": 2}, {"hand": ["bang", "bang", "volcanic"]}, options={"bounty": 0}
    )
    play(game, "0: play gatling", "0: end")
    game.apply("end")
    while game.snapshot()["turn"] != 3 or game.view(3)["question"]["kind"] != "play":
        game.apply(game.legal_actions()[0])
    play(game, "3: play volcanic", "3: play bang 0", "3: play bang 2")
    while game.view(3)["question"]["kind"] != "play":
        game.apply("pass")
    expected = [
        {"role": "sheriff", "damage_to_outlaw": 2, "damage_to_renegade": 1, "kills": 1, "last_two": True},
        {"eliminated_turn": 1, "elimination_order": 1, "killer": 0, "killer_role": "sheriff", "outlived": 0},
        {"eliminated_turn": 3, "elimination_order": 2, "killer_role": "renegade", "outlived": 1, "damage_taken": 2},
        {
            "eliminated_turn": None,
            "first_attack_on_sheriff": 3,
            "damage_to_sheriff": 1,
            "outlived": 2,
            "last_two": True,
        },
    ]
    for seat, facts in enumerate(expected):
        assert {name: game.tallies(seat)[name] for name in facts} == facts

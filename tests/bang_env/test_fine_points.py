"""Sentences of the rules that the cases leave out, and the tallies."""

from collections import Counter

import pytest

import bang_env
from tests.bang_env.test_positions import position
from tests.cases import play

EXPANSION = {"edition": "walking_dead", "expansion": True}


def start(*changes, **keys):
    return bang_env.from_position(position(*changes, **keys))


def hand(game, seat):
    return sorted(card.split(":")[0] for card in game.snapshot()["players"][seat]["hand"])


def with_deck_of(cards, *changes, **keys):
    """A position in which seat 2 hoards every card but these."""
    rest = start(*changes, deck=cards, **keys | {"phase": "play"}).snapshot()["deck"][len(cards) :]
    return start(*[*changes, {}][:2], {"hand": rest}, deck=cards, **keys)


def test_the_deal():
    seats, characters = Counter(), Counter()
    for seed in range(400):
        game = bang_env.new_game(seed=seed, players=4, characters=["none", "none", "none", "random"], sheriff_bonus=2)
        players = game.snapshot()["players"]
        sheriff = next(seat for seat, player in enumerate(players) if player["role"] == "sheriff")
        assert game.current_seat == sheriff
        assert all(len(each["hand"]) == each["life"] for seat, each in enumerate(players) if seat != sheriff)
        assert sheriff == 3 or (players[sheriff]["life"], len(players[sheriff]["hand"])) == (6, 8)
        seats[sheriff] += 1
        characters[players[3]["character"]] += 1
    assert all(70 < seats[seat] < 130 for seat in range(4))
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
    game = play(
        start({"hand": ["bang", "bang", "schofield"], "table": ["volcanic"]}), "0: play bang 1", "0: play schofield"
    )
    assert game.legal_moves() == ["end"]


def test_a_duel_lost_by_its_player_has_no_source():
    game = start({"character": "none", "hand": ["bang", "beer"]}, {"life": 1, "hand": ["duel"]}, turn=1)
    play(game, "1: play duel 0", "0: play bang")
    assert hand(game, 0) == ["beer"]
    assert (game.tallies(1)["killer"], game.snapshot()["turn"]) == (None, 2)


def test_bart_draws_for_each_life_after_the_rescue():
    bart = {"character": "bart_cassidy", "life": 3, "hand": ["beer"], "table": ["dynamite"]}
    game = start(bart, phase="start", deck=["missed:2s"])
    assert hand(game, 0) == ["beer"]
    assert len(hand(play(game, "0: play beer"), 0)) == 3 + 2


def test_suzy_draws_before_el_gringo_takes_and_again_after():
    game = start({"character": "suzy_lafayette", "hand": ["bang"]}, {"character": "el_gringo"}, deck=["beer", "duel"])
    play(game, "0: play bang 1")
    assert (hand(game, 0), hand(game, 1)) == (["duel"], ["beer"])


def test_suzy_draws_before_jesse():
    game = start(
        {"character": "jesse_jones"},
        {"character": "suzy_lafayette", "hand": ["bang"]},
        phase="start",
        deck=["beer", "duel"],
    )
    play(game, "0: power 1")
    assert (hand(game, 0), hand(game, 1)) == (["bang", "duel"], ["beer"])


@pytest.mark.parametrize(("card", "gets"), [("panic", ["beer"]), ("cat_balou", ["duel"])])
def test_suzy_waits_for_her_panic_but_not_her_cat_balou(card, gets):
    game = start({"character": "suzy_lafayette", "hand": [card]}, {"hand": ["beer"]}, deck=["duel"])
    assert hand(play(game, f"0: play {card} 1"), 0) == gets


def test_the_doomed_count_as_in_play_for_beer():
    game = start({"hand": ["gatling"]}, {"life": 1}, {"life": 0}, {"life": 1, "hand": ["beer"]})
    assert play(game, "0: play gatling", "3: play beer").snapshot()["players"][3]["life"] == 1


def test_sid_heals_in_an_answer_and_then_still_answers():
    game = start({"hand": ["bang"]}, {"character": "sid_ketchum", "life": 2, "hand": ["duel", "panic", "missed"]})
    play(game, "0: play bang 1", "1: power", "1: discard duel", "1: discard panic", "1: play missed")
    assert game.snapshot()["players"][1]["life"] == 3


def test_calamitys_missed_is_a_bang_for_jourdonnais():
    game = start({"character": "calamity_janet", "hand": ["missed"]}, {"character": "jourdonnais"}, deck=["beer:6h"])
    assert play(game, "0: play missed 1").snapshot()["players"][1]["life"] == 4


def test_with_too_few_cards():
    kit = with_deck_of(["bang", "beer"], {"character": "kit_carlson"}, phase="start")
    assert (hand(kit, 0), kit.view(0)["question"]["kind"]) == (["bang", "beer"], "play")
    store = play(with_deck_of(["bang"], {"hand": ["general_store"]}), "0: play general_store", "0: pick bang")
    assert (hand(store, 1), hand(store, 3), store.current_seat) == (["general_store"], [], 0)
    jailed = with_deck_of([], {}, {"table": ["jail"]}, turn=1, phase="start")
    assert jailed.snapshot()["turn"] == 2


def test_dynamite_passes_over_a_holder_of_another():
    game = start(
        {"table": ["infection"]}, {"table": ["infection"]}, options=EXPANSION, phase="start", deck=["first_aid:7h"]
    )
    assert [len(player["table"]) for player in game.snapshot()["players"]] == [0, 1, 1, 0]


def test_a_stolen_grey_card_waits_again():
    game = start({"hand": ["surprise_attack"]}, {"table": ["roamer"]}, options=EXPANSION)
    assert play(game, "0: play surprise_attack 1", "0: play roamer").legal_moves() == ["end"]


def test_gabriel_turns_off_grey_dodges_without_asking():
    game = start({"character": "gabriel", "hand": ["attack"]}, {"table": ["riot_shield"]}, options=EXPANSION)
    game.apply("play attack 1")
    assert (game.current_seat, game.snapshot()["players"][1]["life"]) == (0, 3)


@pytest.mark.parametrize(("official", "cards"), [(False, 2), (True, 1)])
def test_holly_and_camouflage(official, cards):
    game = start(
        {"hand": ["attack"]},
        {"character": "holly", "table": ["camouflage"]},
        options=EXPANSION | {"official": official},
    )
    assert len(hand(play(game, "0: play attack 1", "1: use camouflage"), 1)) == cards


def test_officially_holly_draws_for_a_duel_after_maggie_and_before_the_loss():
    maggie, holly = (
        {"character": "maggie", "hand": ["duel", "attack"]},
        {"character": "holly", "life": 1, "hand": ["attack"]},
    )
    game = start(maggie, holly, options=EXPANSION | {"official": True}, deck=["evade", "first_aid"])
    play(game, "0: play duel 1", "1: play attack", "0: play attack", "1: play first_aid")
    assert (hand(game, 0), game.snapshot()["players"][1]["life"]) == (["evade"], 1)


def test_maggie_draws_once_the_cost_is_paid_and_when_she_turns():
    game = start({"character": "maggie", "hand": ["tank", "duel"]}, options=EXPANSION, deck=["evade"])
    assert hand(play(game, "0: play tank 2"), 0) == ["evade"]
    game = start(
        {"hand": ["attack"]},
        {},
        {},
        {"character": "maggie", "life": 1, "hand": ["duel"]},
        options=EXPANSION | {"walkers": True},
        deck=["rv"],
    )
    assert hand(play(game, "0: play attack 3"), 3) == ["rv"]


def test_a_destroyed_walker_shares_the_walkers_win():
    walker, destroyed = {"walker": True, "hand": ["attack"]}, {"walker": True, "life": 0}
    game = start({"life": 1}, walker, destroyed, options=EXPANSION | {"walkers": True}, turn=1)
    play(game, "1: play attack 0")
    assert (game.outcome, game.winners, game.returns) == ("walkers", [0, 1, 2], [1, 1, 1, -1])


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

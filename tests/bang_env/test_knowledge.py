"""What each seat knows, and what it must not."""

from collections import Counter

import gymnasium
import numpy as np
import pytest

import bang_env
from bang_env.options import Options
from tabletop.testing import Variant, assert_no_leak, knowledge
from tests.bang_env.test_positions import position
from tests.cases import names_of, play


def known(game, seat, holder):
    """The cards in `holder`'s hand that `seat` knows."""
    return names_of(game.view(seat)["players"][holder]["known_hand"])


@pytest.mark.parametrize("secret", ["role", "hand"])
def test_the_leak_test_catches_a_leak(secret):
    def leaky(game, seat):
        return knowledge(game, seat) | {"leak": game.snapshot()["players"][(seat + 1) % game.players][secret]}

    def check_all():
        for number, game in enumerate(Variant("bang").moments([0], every=10)):
            assert_no_leak(game, 0, number, leaky)

    with pytest.raises(AssertionError):
        check_all()


def test_the_leak_test_catches_an_observation_with_other_players_roles():
    game = bang_env.new_game(seed=0, encoder="oracle")
    roles = game.rules.layout("oracle").slices["all_roles"]

    def check_all():
        for seed in range(5):
            assert_no_leak(game, 0, seed, lambda game, seat: game.observe(seat)[roles].tolist())

    with pytest.raises(AssertionError):
        check_all()


def test_games_that_differ_in_secrets_look_the_same():
    def game(roles, hands):
        players = [{"role": role, "hand": hand} for role, hand in zip(roles, hands, strict=True)]
        return play(bang_env.from_position({"players": players}), "0: play gatling", "1: pass", "2: pass")

    one = game(["sheriff", "outlaw", "renegade", "outlaw"], [["gatling:10h"], ["missed"], ["beer"], ["missed"]])
    two = game(["sheriff", "renegade", "outlaw", "outlaw"], [["gatling:10h"], ["duel"], ["missed"], ["missed"]])
    assert knowledge(one, 0) == knowledge(two, 0)
    assert one.resample(0, 5).snapshot() == two.resample(0, 5).snapshot()


def test_only_the_mover_has_a_mask_and_nobody_an_info():
    env = bang_env.env()
    env.reset(seed=0)
    assert [agent for agent in env.agents if env.observe(agent)["action_mask"].any()] == [env.agent_selection]
    assert not any(env.infos.values())


def test_resampled_roles_are_uniform_and_known_ones_stay():
    game = bang_env.new_game(seed=0, roles=["sheriff", "deputy", "outlaw", "outlaw", "renegade"])
    worlds = [game.resample(1, seed) for seed in range(600)]

    def initials(world):
        return "".join(player["role"][0] for player in world.snapshot()["players"])

    deals = Counter(initials(world) for world in worlds)
    assert set(deals) == {"sdoor", "sdoro", "sdroo"}
    assert all(160 < count < 240 for count in deals.values())
    assert worlds[0].rules.options["roles"] is None


def test_a_stolen_card_is_known_to_thief_and_victim_alone():
    game = bang_env.from_position(position({"hand": ["panic"]}, {"hand": ["beer", "beer"]}))
    play(game, "0: play panic 1")
    assert known(game, 1, 0) == ["beer"]
    assert known(game, 2, 0) == []
    assert [game.events(seat)[-1].get("card") for seat in (0, 1, 2, None)] == ["beer", "beer", None, None]
    assert game.resample(2, 0).events(0)[-1].get("card") is None
    assert all(known(game.resample(1, seed), 0, 0) == ["beer"] for seed in range(5))


def test_onlookers_lose_track_after_a_blind_theft():
    start = position({"hand": ["general_store", "panic"]}, {"hand": ["duel"]}, deck=["bang", "beer", "missed", "scope"])
    for seed in range(6):
        game = bang_env.from_position(start, seed)
        play(game, "0: play general_store", "0: pick bang", "1: pick beer", "2: pick scope")
        assert known(game, 2, 1) == ["beer"]
        play(game, "0: play panic 1")
        assert known(game, 2, 1) == []
        assert known(game, 2, 0) == ["bang"]


def test_playing_a_twin_does_not_betray_the_other():
    start = position({"hand": ["general_store", "stagecoach"]}, deck=["stagecoach", "beer", "beer", "beer"])
    for seed in range(6):
        game = play(bang_env.from_position(start, seed), "0: play general_store", "0: pick stagecoach")
        assert known(game, 1, 0) == ["stagecoach"]
        play(game, "0: play stagecoach")
        assert known(game, 1, 0) == []


def test_kit_carlson_remembers_the_card_that_he_put_back():
    game = bang_env.from_position(
        position({"character": "kit_carlson"}, phase="start", deck=["bang", "duel:qd", "beer"])
    )
    assert len(game.view(0)["deck_top"]) == 3
    assert game.view(1)["deck_top"] == []
    assert len(game.resample(1, 0).view(0)["deck_top"]) == 3
    play(game, "0: choose 1")
    assert game.resample(0, 3).snapshot()["deck"][0] == "duel:qd"
    play(game, "0: end")
    assert known(game, 0, 1) == ["duel"]
    assert known(game, 2, 1) == []


def test_black_jack_is_asked_whatever_he_drew():
    def game(second):
        return bang_env.from_position(position({"character": "black_jack"}, phase="start", deck=["duel", second]))

    red = game("beer:6h")
    black = game("missed:2s")
    assert red.legal_moves() == ["pass", "power"]
    assert black.legal_moves() == ["pass"]
    assert knowledge(red, 1) == knowledge(black, 1)
    assert {len(red.resample(1, seed).legal_moves()) for seed in range(20)} == {1, 2}


def counts_by_kind(game, cards):
    names = names_of(cards)
    return [names.count(kind) for kind in Options(**game.rules.options).kind_names]


@pytest.mark.parametrize("options", [{"players": 6}, {"edition": "walking_dead", "expansion": True, "walkers": True}])
def test_the_observation_says_what_the_view_says(options):
    for number, game in enumerate(Variant("bang", options).moments(range(4), every=4)):
        seat = number % game.players
        view = game.view(seat)
        pieces = game.rules.layout().decode(game.observe(seat))
        assert pieces["hand"].tolist() == counts_by_kind(game, view["hand"])
        assert pieces["discard"].tolist() == counts_by_kind(game, view["discard"])
        for place in range(game.players):
            player = view["players"][(seat + place) % game.players]
            assert pieces["life"][place] == max(player["life"], 0)
            assert pieces["hand_size"][place] == player["hand_size"]
            assert pieces["distance_to"][place] == (player["distance"] or 0)
            assert pieces["table"][place].sum() == len(player["table"])
            marked_roles = [game.rules.role_names[role] for role in np.flatnonzero(pieces["role"][place])]
            assert marked_roles == ([player["role"]] if player["role"] else [])
            assert pieces["harmed"][place, : game.players].tolist() == np.roll(player["harmed"], -seat).tolist()
            if place != 0:
                assert pieces["known_hand"][place].tolist() == counts_by_kind(game, player["known_hand"])
            if "walkers" in options:
                assert pieces["walker"][place] == player["walker"]
                assert pieces["ready"][place].sum() == len(player["ready"])


def test_history_is_the_flat_observation_and_the_latest_events():
    game = play(bang_env.from_position(position({"hand": ["bang:qh"]}), encoder="history"), "0: play bang 1")
    layout = game.rules.layout("history")
    assert np.array_equal(game.observe(1)[: game.rules.layout().size], game.with_encoder("flat").observe(1))
    # As seat 1 sees it: place 3 plays a BANG! at place 0, who loses one life to them.
    assert layout.decode(game.observe(1))["history"][-3:].tolist() == [[0] * 5, [2, 4, 1, 1, 11], [17, 1, 4, 0, 2]]


def test_a_custom_encoder_works_in_the_env_and_the_batch():
    encoder = (lambda view: [len(view["hand"]), view["seat"]], gymnasium.spaces.Box(0, 80, (2,), np.int16))
    env = bang_env.env(encoder=encoder)
    batch = bang_env.batch(2, seed=4, encoder=encoder)
    env.reset(seed=4)
    for _ in range(30):
        seen = env.last()[0]
        seat = env.game.current_seat
        assert env.observation_space(env.agent_selection).contains(seen)
        expected = [len(env.game.view(seat)["hand"]), seat]
        assert seen["observation"].tolist() == expected
        assert batch.observations[0].tolist() == expected
        assert np.array_equal(seen["action_mask"], batch.masks[0])
        actions = batch.sample()
        batch.step(actions)
        env.step(actions[0])


def test_resampling_remembers_which_cards_went_into_a_rebuilt_deck():
    start = position({}, {}, {"hand": ["duel:qd", "beer:7h"]}, {"hand": ["gatling:10h"]})
    start["discard"] = bang_env.from_position(start).snapshot()["deck"]
    game = play(bang_env.from_position(start), "0: end")  # seat 1 draws from a rebuilt deck
    worlds = [game.resample(0, seed).snapshot()["players"] for seed in range(30)]
    assert all(sorted(world[2]["hand"] + world[3]["hand"]) == ["beer:7h", "duel:qd", "gatling:10h"] for world in worlds)
    assert len({world[3]["hand"][0] for world in worlds}) == 3
    assert len({tuple(world[1]["hand"]) for world in worlds}) > 20

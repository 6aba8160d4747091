"""The options `deck`, `cards`, `beer_in_duel`, `open_roles`, `role_counts` and `walker_reward`."""

import json
import random
from collections import Counter

import numpy as np
import pytest

import bang_env
import experiments
from agents.games import rules_of
from agents.pools import members
from agents.text.prompt import wording_of
from agents.tuning import built_in
from bang_env.options import Options, random_house_rules
from experiments.commands.flags import game_options
from experiments.soak import checker_of
from tabletop.testing import assert_no_leak

DUEL = {"sheriff": 1, "renegade": 1}
ALL = {
    "deck": {"beer": 9, "duel": 5, "jail": 0},
    "cards": {"beer": {"amount": 2}, "stagecoach": {"draws": 1}},
    "beer_in_duel": True,
    "open_roles": ["renegade"],
    "role_counts": {"sheriff": 1, "outlaw": 1, "renegade": 1},
}


def cards_of(game):
    table = game.snapshot()
    cards = table["deck"] + table["discard"]
    for player in table["players"]:
        cards += player["hand"] + player["table"]
    return cards


def test_fewer_copies_keep_the_first_faces_and_more_repeat_them():
    game = bang_env.new_game(seed=0, deck={"Beer": 2, "stagecoach": 3, "duel": 5}, characters="none")
    cards = Counter(cards_of(game))
    assert [card for card in sorted(cards) if card.startswith("beer")] == ["beer:6h", "beer:7h"]
    assert cards["stagecoach:9s"] == 3
    assert cards["duel:qd"] == 2
    assert cards["duel:8c"] == 2
    assert cards["duel:js"] == 1
    assert cards.total() == 80 - 4 + 1 + 2


def test_rules_that_change_nothing_play_the_usual_games():
    same = {"deck": {"beer": 6}, "cards": {"beer": {"amount": 1}}, "open_roles": ["sheriff"]}
    same["role_counts"] = {"sheriff": 1, "deputy": 1, "outlaw": 2, "renegade": 1}
    assert rules_of("bang", **same).rules_hash == rules_of("bang").rules_hash


def test_each_house_rule_has_its_own_fingerprint():
    hashes = {rules_of("bang", **{name: value}).rules_hash for name, value in ALL.items()}
    assert len(hashes) == len(ALL)


def duel(sheriff, renegade, **options):
    players = [{"role": "sheriff", **sheriff}, {"role": "renegade", **renegade}]
    return bang_env.from_position({"options": {"role_counts": DUEL, **options}, "players": players})


def test_a_cards_draws_and_a_weapons_reach_can_change():
    game = duel(
        {"hand": ["stagecoach", "schofield"]}, {}, cards={"stagecoach": {"draws": 4}, "schofield": {"amount": 7}}
    )
    game.apply("play stagecoach")
    game.apply("play schofield")
    assert len(game.view(0)["hand"]) == 4
    assert game.view(0)["players"][0]["reach"] == 7


def test_dynamites_damage_can_change():
    players = [{"role": "sheriff", "character": "none", "table": ["dynamite"]}, {"role": "renegade"}]
    options = {"role_counts": DUEL, "cards": {"dynamite": {"amount": 1}}}
    game = bang_env.from_position({"options": options, "players": players, "phase": "start", "deck": ["missed:2s"]})
    assert game.view(0)["players"][0]["life"] == 4


@pytest.mark.parametrize("works", [True, False])
def test_beer_in_the_duel_rescues(works):
    game = duel({"hand": ["bang"]}, {"life": 1, "hand": ["beer"]}, beer_in_duel=works)
    game.apply("play bang 1")
    game.apply("pass")
    assert ("play beer" in game.legal_moves()) == works
    assert game.is_over == (not works)


def test_with_no_outlaw_dealt_a_fallen_sheriff_may_leave_nobody():
    players = [{"role": "renegade", "hand": ["bang"]}, {"role": "sheriff", "life": 1}, {"role": "deputy"}]
    game = bang_env.from_position({"options": {"role_counts": DUEL | {"deputy": 1}}, "players": players})
    game.apply("play bang 1")
    assert game.outcome == "nobody"
    assert game.winners == []


def test_an_open_role_is_known_to_views_resampling_and_beliefs():
    game = bang_env.new_game(seed=3, open_roles=["Renegade"])
    seat = [player["role"] for player in game.snapshot()["players"]].index("renegade")
    for viewer in range(5):
        assert game.view(viewer)["players"][seat]["role"] == "renegade"
        assert game.resample(viewer, viewer).snapshot()["players"][seat]["role"] == "renegade"
    for agent in ("heuristic", "pretrained"):
        beliefs = experiments.trace("bang", games=5, beliefs=agent, open_roles=["renegade"]).beliefs
        assert np.allclose(beliefs["renegade"], beliefs["target_role"] == "renegade", atol=1e-6), agent


def test_the_prompt_and_the_replay_page_tell_the_house_rules(tmp_path):
    rules = rules_of("bang", **ALL)
    brief = wording_of(rules).brief(rules)
    for words in ("1 sheriff, 1 outlaw, 1 renegade", "each renegade is known", "9 beer", "Gain 2 life", "works even"):
        assert words in brief
    rows = experiments.match("bang", games=3, out=tmp_path / "r.parquet", record=tmp_path / "g.jsonl", **ALL)
    record = experiments.read_record(tmp_path / "g.jsonl", 2)
    assert record.rules.options == rules.options
    assert experiments.play_again(tmp_path / "r.parquet").rules.options == rules.options
    assert record.outcome == rows["outcome"][-1]
    assert "House rules" in experiments.write_replay(record, tmp_path / "page.html").read_text("utf-8")


def test_flags_take_them_as_pairs_or_as_json():
    words = "--deck beer=9,duel=5,jail=0 --cards beer.amount=2,stagecoach.draws=1 --beer-in-duel --open-roles renegade"
    assert game_options("bang", [*words.split(), "--role-counts", json.dumps(ALL["role_counts"])]) == ALL


@pytest.mark.slow
@pytest.mark.parametrize(
    "roles", [DUEL, {"sheriff": 1, "outlaw": 2}, {"sheriff": 1, "deputy": 2, "renegade": 5}], ids=str
)
def test_every_shipped_agent_plays_them(roles):
    rules = rules_of("bang", **ALL | {"role_counts": roles})
    learned_and_searching = ["pretrained", "expert", "search:50", "expert:search:5"]
    for agent in ["random", *built_in(rules), *learned_and_searching, *members.members("bang")]:
        rows = experiments.match("bang", table=agent, games=2, **rules.options | {"max_turns": 30})
        assert len(rows) == 2 * rules.players


@pytest.mark.parametrize("seed", range(12))
def test_random_house_rules_keep_the_invariants_the_spaces_and_the_secrets(seed):
    rng = random.Random(seed)
    options = {"edition": "walking_dead", "expansion": True} if seed % 2 else {}
    options |= random_house_rules(rng, Options(**options)) | {"max_turns": 40}
    _, violation = checker_of(rules_of("bang", **options)).play(np.arange(30))
    assert violation is None
    game = bang_env.new_game(seed=seed, encoder="memory", **options)
    while not game.is_over:
        if rng.random() < 0.05:
            seat = rng.randrange(game.players)
            assert_no_leak(game, seat, seed)
            assert game.resample(seat, 1).states.tobytes() == game.resample(seat, 2).resample(seat, 1).states.tobytes()
            assert game.encoder.space().contains(game.observe(seat))
        game.apply(rng.choice(game.legal_actions()))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": {"bear": 1}}, "Unknown card 'bear'. Did you mean 'beer'"),
        ({"deck": {"beer": -1}}, "copies of beer"),
        ({"deck": {"beer": 54}}, "128 cards, and the limit is 127"),
        ({"deck": {"duel": 2}, "simplified": True}, "leaves out"),
        ({"deck": dict.fromkeys(Options().kind_names[1:], 0), "players": 8}, "too small to deal"),
        ({"cards": {"beer": {"draws": 1}}}, "beer has no number 'draws'. It has amount"),
        ({"cards": {"bang": {"amount": 2}}}, "bang has no number"),
        ({"cards": {"beer": 2}}, "a mapping"),
        ({"open_roles": ["mayor"]}, "Unknown role"),
        ({"role_counts": {"sheriff": 2, "outlaw": 2}}, "exactly one sheriff"),
        ({"role_counts": {"sheriff": 1, "deputy": 2}}, "at least one outlaw or renegade"),
        ({"role_counts": {"sheriff": 1, "outlaw": 8}}, "from 2 to 8, not 9"),
        ({"role_counts": DUEL, "players": 5}, "deals 2 roles, and the table has 5"),
        ({"edition": "walking_dead", "deck": {"beer": 1}}, "Did you mean 'first_aid'"),
    ],
)
def test_a_bad_rule_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        rules_of("bang", **options)


WALKERS = {"edition": "walking_dead", "walkers": True}


@pytest.mark.parametrize("reward", [-1, -0.5, 0, 0.3])
def test_walker_reward_changes_the_returns_of_winning_walkers_and_nothing_else(reward):
    usual = experiments.match("bang", table="random", games=200, **WALKERS)
    changed = experiments.match("bang", table="random", games=200, walker_reward=reward, **WALKERS)
    for column in ("outcome", "won", "win_share", "decisions"):
        assert changed[column].equals(usual[column])

    is_walkers_win = (usual["won"] & (usual["outcome"] == "walkers")).to_numpy()
    assert 0 < is_walkers_win.sum() < usual["won"].sum()
    assert changed["reward"].to_list() == np.where(is_walkers_win, reward, usual["reward"]).tolist()


@pytest.mark.parametrize("reward", [0, -0.5])
def test_walker_reward_is_stored_and_told_to_text_agents(reward, tmp_path):
    game = bang_env.new_game(seed=0, walker_reward=reward, **WALKERS)
    assert game.rules.stored_options["walker_reward"] == reward
    assert bang_env.from_position(game.snapshot()).rules.options["walker_reward"] == reward
    assert f"A Walker's win scores {reward}" in wording_of(game.rules).brief(game.rules)

    record = tmp_path / "games.jsonl"
    rows = experiments.match("bang", table="random", games=5, record=record, walker_reward=reward, **WALKERS)
    assert experiments.trace(record).rows["reward"].equals(rows["reward"])


def test_the_default_walker_reward_is_not_stored():
    game = bang_env.new_game(seed=0, walker_reward=1, **WALKERS)
    assert "walker_reward" not in game.rules.stored_options
    assert "walker_reward" not in game.snapshot()["options"]


@pytest.mark.parametrize("reward", [1.5, -2, float("nan"), True, "low", None, 10**400])
def test_a_bad_walker_reward_is_refused(reward):
    with pytest.raises(ValueError, match=r"walker_reward|too l"):
        bang_env.new_game(walker_reward=reward, **WALKERS)


def test_walker_reward_needs_walkers():
    with pytest.raises(ValueError, match="walkers=True"):
        bang_env.new_game(edition="walking_dead", walker_reward=0)

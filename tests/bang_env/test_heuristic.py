"""The BANG! heuristic: its strength, its styles, and its moves in set positions."""

from itertools import zip_longest

import polars as pl
import pytest

import agents
import bang_env
import experiments
from agents.heuristics.bang.beliefs import infer_roles
from agents.heuristics.bang.weights import Scratch, Weights
from tests.bang_env.test_positions import position
from tests.cases import play

EXPANSION = {"edition": "walking_dead", "expansion": True}
FIVE = ["sheriff", "outlaw", "deputy", "renegade", "outlaw"]


def five_players(*changes, **keys):
    """A game with the roles of `FIVE`, and these changes to its first players."""
    players = [{"role": role, **change} for role, change in zip_longest(FIVE, changes, fillvalue={})]
    return bang_env.from_position({"players": players, **keys})


def move_in(game):
    return agents.choose("heuristic", game, 0)


@pytest.mark.parametrize("options", [{}, EXPANSION])
@pytest.mark.slow
def test_it_beats_random_in_every_role(options):
    result = experiments.compare("bang", "heuristic", "random", games=1500, seed=11, **options)
    assert len(result) == 4
    assert result["low"].min() > 0
    assert result["difference"].mean() > 0.2


@pytest.mark.parametrize("role", ["sheriff", "deputy"])
@pytest.mark.slow
def test_inference_pays(role):
    gains = experiments.compare("bang", "heuristic", "heuristic:naive", role=role, games=8000, seed=11)
    assert gains["low"][0] > 0


def test_the_styles_play_as_they_are_named():
    def mean_damage(style):
        rows = experiments.match("bang", seats={"renegade": f"heuristic:{style}"}, games=1500, seed=11)
        return rows.filter(role="renegade").select(pl.col("^damage_to_.*$").mean()).row(0, named=True)

    balancer, loyalist, raider, lurker = map(mean_damage, ["balancer", "loyalist", "raider", "lurker"])
    assert loyalist["damage_to_outlaw"] > balancer["damage_to_outlaw"] > lurker["damage_to_outlaw"]
    assert raider["damage_to_deputy"] > loyalist["damage_to_deputy"]
    assert raider["damage_to_outlaw"] < 0.7 * loyalist["damage_to_outlaw"]
    assert sum(lurker.values()) < 0.5 * sum(balancer.values())


def test_beliefs_follow_behaviour_and_the_count_of_roles():
    def outlaw_probs(game):
        scratch = Scratch.array()[0]
        infer_roles(game.states[0], 0, Weights.array()[0], scratch)
        return [scratch.of[seat].outlaw for seat in range(1, 5)]

    game = five_players({}, {"hand": ["bang"]}, turn=1)
    assert outlaw_probs(game) == pytest.approx([0.5] * 4)
    shooter, *others = outlaw_probs(play(game, "1: play bang 0"))
    assert shooter > 0.7
    assert max(others) < 0.5
    assert outlaw_probs(five_players({}, {}, {"life": 0}, {"life": 0})) == pytest.approx([1, 0, 0, 1])


@pytest.mark.parametrize(("seat", "fires"), [(1, True), (2, False), (3, False)])
def test_only_an_outlaw_fires_a_gatling_that_would_kill_the_sheriff(seat, fires):
    changes = [{"life": 1}, {"life": 1}, {"life": 2}, {"life": 2}, {"life": 1}]
    changes[seat]["hand"] = ["gatling"]
    assert move_in(five_players(*changes, turn=seat)) == ("play gatling" if fires else "end")


def test_it_plays_a_weapon_to_reach_the_sheriff():
    game = bang_env.from_position(position({}, {}, {"hand": ["bang", "schofield"]}, turn=2))
    assert move_in(game) == "play schofield"
    assert move_in(play(game, "2: play schofield")) == "play bang 0"


def test_it_drinks_beer_only_when_it_is_hurt():
    assert move_in(five_players({"hand": ["beer"]})) == "end"
    assert move_in(five_players({"hand": ["beer"], "life": 2})) == "play beer"


def test_it_discards_a_spare_copy_first():
    game = five_players({"life": 2, "hand": ["missed", "beer", "barrel"], "table": ["barrel"]})
    assert move_in(play(game, "0: end")) == "discard barrel"


def test_walkers_change_sides_and_the_living_fear_a_majority():
    options = EXPANSION | {"walkers": True}
    roles = ["leader", "survivor", "savior", "savior", "loner"]

    def move(*changes, turn):
        players = [{"role": role, **change} for role, change in zip(roles, changes, strict=True)]
        return move_in(bang_env.from_position({"players": players, "options": options, "turn": turn}))

    walker = {"walker": True}
    with_tank = {"hand": ["tank", "rv"], "table": ["rv"]}
    assert move({"life": 1}, walker | {"hand": ["attack"]}, {}, {}, {}, turn=1) == "play attack 0"
    assert move({"life": 1}, {}, with_tank, {}, walker, turn=2) == "play tank 0"
    assert move({"life": 1}, walker, with_tank, {}, walker, turn=2) != "play tank 0"


def test_every_card_is_played_and_every_power_used():
    played = set()
    used = set()
    powers = set()
    for seed in range(60):
        game = bang_env.new_game(seed=seed, players=7, **EXPANSION)
        characters = [player["character"] for player in game.snapshot()["players"]]
        while not game.is_over:
            moves = game.legal_moves()
            move = moves[0] if len(moves) == 1 else agents.choose("heuristic", game, seed)
            if move.verb == "play":
                played.add(move.card)
            if move.verb == "use":
                used.add(move.card)
            attacks_with_evade = move.verb == "play" and move.card == "evade" and move.target is not None
            if move.verb in ("power", "choose") or attacks_with_evade:
                powers.add(characters[game.current_seat])
            game.apply(move)
    assert played == {action.card for action in game.rules.actions if action.verb == "discard"}
    assert used == {action.card for action in game.rules.actions if action.verb == "use"}
    assert powers == {"abraham", "michonne", "negan", "eugene", "ezekiel", "glenn", "hershel", "morgan", "axel"}


@pytest.mark.parametrize(
    ("changes", "turn", "move"),
    [
        (({"life": 1}, {"hand": ["general_store", "bang"]}), 1, "play bang 0"),
        (({"life": 1}, {"life": 0}, {"life": 0}, {"life": 1, "hand": ["saloon", "bang"]}), 3, "play bang 0"),
        (({"life": 1, "hand": ["general_store", "bang"]}, {"life": 0}, {"life": 0}, {"life": 1}), 0, "play bang 3"),
        (({"life": 1}, {"life": 1}, {"life": 0}, {"hand": ["gatling"]}), 3, "play gatling"),
    ],
)
def test_it_takes_a_sure_win_first(changes, turn, move):
    assert move_in(bang_env.from_position(position(*changes, turn=turn))) == move

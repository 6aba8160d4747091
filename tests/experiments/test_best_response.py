import dataclasses
import json
import shutil
from functools import partial

import numpy as np
import pytest

import agents
import bang_env
import experiments
import million_env
from agents.games import rules_of
from agents.network.files import save_policy
from examples.gru import Gru
from experiments.benchmark.report import labels
from experiments.evaluation.plans import Plan
from experiments.selfplay import best_response
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.settings_files import read_settings
from tabletop.core.fingerprints import digest
from tests import ROOT

pytestmark = pytest.mark.slow

BRIEF = {"steps": 1, "games_at_once": 8, "evaluation_games": 0, "workers": 1}
STILL = BRIEF | {"learning_rate": 0.0, "imitation_steps": 0}
NARROW = {"seat_width": 16, "width": 32}


def games_of(agent):
    return experiments.match("bang", seats={"sheriff": agent}, games=10).drop("agent")


def mlp(path):
    rules = bang_env.new_game(seed=0).rules
    rng = np.random.default_rng(0)
    widths = rules.layout("history").size, 12, len(rules.actions)
    layers = [(rng.normal(size=(widths[n + 1], widths[n])), rng.normal(size=widths[n + 1])) for n in range(2)]
    return save_policy(path, layers, "tanh", rules, "history", greedy=False)


def test_the_recipe_is_frozen():
    recipes = [
        best_response._recipe(agent, rules_of(game), {})
        for game in ("bang", "million")
        for agent in ("heuristic", "pretrained")
    ]
    in_force = [{name: value for name, value in recipe.items() if value} for recipe in recipes]  # a new part is off
    assert digest(json.dumps(in_force, sort_keys=True).encode()) == "de2d9bbeac7187b8"


def test_the_recipe_fixes_every_setting_that_shapes_learning():
    given = {"game", "options", "table_sizes", "role", "opponents", "steps", "seed", "start_from"}
    free = {"network", "network_options", "device", "threads", "workers", "ray", "fused"}
    # These need an exploiter.
    free |= {"objective"}
    assert {each.name for each in dataclasses.fields(Settings)} - given - free == best_response.RECIPE.keys()


@pytest.mark.parametrize("kind", ["name", "narrow", "mlp"])
def test_a_start_brings_its_architecture(kind, tmp_path):
    starts = {"name": lambda _: "Pretrained", "narrow": lambda out: train(Settings("bang", **NARROW, **BRIEF), out)}
    start = starts.get(kind, mlp)(tmp_path / "start")
    settings = Settings("bang", start_from=start, **STILL)
    assert games_of(train(settings, tmp_path / "run")).equals(games_of(start))
    resumed = train(dataclasses.replace(settings, steps=500), tmp_path / "run", resume=True)
    assert games_of(resumed).equals(games_of(start))


@pytest.mark.parametrize("network", [None, Gru])
@pytest.mark.parametrize("greedy", [False, True])
def test_a_greedy_runs_policy_does_not_sample(network, greedy, tmp_path):
    policy = train(Settings("million", network=network, greedy=greedy, **STILL), tmp_path)
    agent = policy if network is None else agents.own_network(network, policy)
    moves = {agents.choose(agent, million_env.new_game(0), seed) for seed in range(20)}
    assert (len(moves) == 1) == greedy


def test_a_start_brings_a_network_of_ones_own(tmp_path):
    settings = Settings("bang", network=Gru, network_options={"width": 16}, encoder="history", **BRIEF)
    run = train(settings, tmp_path / "a")
    for number, start in enumerate([f"{ROOT}/examples/gru.py:Gru@{run}", agents.own_network(Gru, run)]):
        again = train(Settings("bang", start_from=start, **STILL), tmp_path / str(number))
        assert games_of(agents.own_network(Gru, again)).equals(games_of(start))
    with pytest.raises(ValueError, match="Name its class too"):
        train(Settings("bang", start_from=run), tmp_path / "b")
    with pytest.raises(ValueError, match="start_from must be a learned agent such as pretrained"):
        train(Settings("bang", start_from="heuristic"), tmp_path / "b")


@pytest.mark.parametrize("kind", ["pretrained", "mlp", "own", "oracle"])
def test_a_best_response_starts_as_the_agent(kind, tmp_path):
    makers = {
        "mlp": mlp,
        "own": lambda out: agents.own_network(Gru, train(Settings("bang", network=Gru, **BRIEF), out)),
        "oracle": lambda out: train(Settings("bang", encoder="oracle", **NARROW, **BRIEF), out),
    }
    agent = makers[kind](tmp_path / "agent") if kind in makers else kind
    still = {"learning_rate": 0.0, "games_at_once": 8, "workers": 1}
    rows = experiments.exploit("bang", agent, tmp_path / "x", role="sheriff", steps=1, games=20, settings=still)
    assert rows["difference"].to_list() == [0]
    assert read_settings(tmp_path / "x/settings.toml")["imitation_steps"] == 0


def test_a_stored_best_response_keeps_its_recipe_and_its_opponent(tmp_path):
    policy = train(Settings("bang", **NARROW, **BRIEF), tmp_path / "agent")
    old = Settings("bang", {"players": 5}, role="sheriff", opponents=policy, entropy=0.2, **BRIEF)
    train(old, tmp_path / "x", made_for=Plan(rules_of("bang"), policy, None, 1, 0).settings()["agents_hash"])
    experiments.exploit("bang", policy, tmp_path / "x", role="sheriff", games=2)
    assert Settings.read(read_settings(tmp_path / "x/settings.toml")).as_data() == old.as_data()
    shutil.copy(train(Settings("bang", seed=1, **NARROW, **BRIEF), tmp_path / "other"), policy)
    with pytest.raises(ValueError, match="has changed since"):
        experiments.exploit("bang", policy, tmp_path / "x", role="sheriff", games=2)


def test_a_best_response_stands_beside_the_score(renegade, tmp_path):
    code, printed, _ = renegade("score million pretrained --deals 30 --exploit --workers 2 --out mine.json")
    gain = json.loads((tmp_path / "mine.json").read_text())["best_response"]
    assert code == 0
    assert gain["steps"] == 1_500_000
    assert gain["start"] == "own weights"
    assert gain["low"] > 30
    assert "A best response gains +" in printed


def test_training_with_the_test_pool_is_warned_of_and_labelled(tmp_path):
    with pytest.warns(UserWarning, match="test pool is held out, but this run uses test:settler, the weights of"):
        policy = train(Settings("million", opponents="test:settler", start_from="test:learned-1", **BRIEF), tmp_path)
    with pytest.warns(UserWarning, match="test pool is held out"):
        heir = train(Settings("million", opponents="self", start_from=policy, **BRIEF), tmp_path / "heir")
    assert "trained with the test pool" in labels(experiments.score("million", heir, deals=2))[-1]


def test_a_folder_serves_one_agent_and_no_other_run(tmp_path):
    small = {"games_at_once": 8, "seat_width": 16, "width": 16, "workers": 1, "checkpoints": 1}
    exploit = partial(experiments.exploit, "million", steps=50, games=4, role=0, settings=small)
    first = exploit(agents.heuristic(name="mine"), tmp_path / "a")
    again = exploit(agents.heuristic(name="mine"), tmp_path / "a")
    assert first.equals(again)
    with pytest.raises(ValueError, match="An agent has changed"):
        exploit(agents.heuristic("bluffer", name="mine"), tmp_path / "a")
    train(Settings("million", opponents="heuristic", steps=50, evaluation_games=0, **small), tmp_path / "b")
    with pytest.raises(ValueError, match="a training run, and not an exploiter"):
        exploit("heuristic", tmp_path / "b")
    (tmp_path / "gains.parquet").write_text("Mine.")
    with pytest.raises(ValueError, match="a file of another kind"):
        exploit("heuristic", tmp_path)

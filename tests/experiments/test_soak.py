import importlib
import pickle
import random

import numpy as np
import pytest
from typer.testing import CliRunner

import million_env
from agents.games import rules_of
from experiments.commands.soak import app
from experiments.soak import BrokenInvariant, checker_of, random_options, soak
from million_env.ruleset import Million
from tabletop.core.invariants import Common
from tabletop.registry import game_names
from tabletop.sim.game import Game
from tests.corruptions import first_broken, spoilt

pytestmark = pytest.mark.slow

every_game = pytest.mark.parametrize("name", game_names())


def test_a_small_soak_finds_nothing():
    result = CliRunner().invoke(app, ["--games", "2501", "--seed", "1"])
    assert result.exit_code == 0
    assert "bang: 1,501 games under 2 draws" in result.stdout
    assert "million: 1,000 games under 1 draws" in result.stdout


@every_game
def test_the_invariants_hold_under_many_options(name):
    for seed in range(150):
        options = random_options(name, random.Random(seed))
        assert checker_of(rules_of(name, **options)).play(np.arange(10) + 10 * seed)[1] is None, options


@every_game
def test_the_soak_varies_every_option(name):
    draws = [rules_of(name, **random_options(name, random.Random(seed))).options for seed in range(60)]
    assert [option for option in draws[0] if all(draw[option] == draws[0][option] for draw in draws)] == []


@every_game
def test_the_soak_plays_whole_games_and_counts_their_decisions(name):
    batch, decisions = importlib.import_module(f"{name}_env").batch(1, seed=5), 1
    while not batch.step(batch.sample())[1][0]:
        decisions += 1
    assert checker_of(batch.rules).play(np.array([5, 5])) == (2 * decisions, None)


@pytest.fixture
def money_vanishes_in_round_two(monkeypatch):
    make_blank = Million.make_blank

    def faulty(rules):
        states = make_blank(rules)
        states["rounds"]["parts"]["take"][0, 1, 0] = 1
        return states

    monkeypatch.setattr(Million, "make_blank", faulty)


@pytest.mark.usefixtures("money_vanishes_in_round_two")
def test_a_fault_comes_with_code_that_shows_it():
    with pytest.raises(BrokenInvariant, match="million breaks all_money_is_accounted_for after") as fault:
        soak(10)
    assert str(pickle.loads(pickle.dumps(fault.value))) == str(fault.value)  # as it comes from a worker
    names = {"million_env": million_env}
    exec("\n".join(line.strip() for line in str(fault.value).splitlines()[1:]), names)
    game = names["batch"].game(0)
    assert (game.snapshot()["round"], first_broken(game)) == (2, "all_money_is_accounted_for")

    result = CliRunner().invoke(app, ["--games", "10"])
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", f"{fault.value}\n")


@every_game
@pytest.mark.parametrize(
    ("invariant", "changes"),
    [
        (Common.THERE_IS_A_MOVER_UNTIL_THE_OUTCOME, {"mover": -1}),
        (Common.THERE_IS_A_MOVER_UNTIL_THE_OUTCOME, {"mover": 5}),
        (Common.THERE_IS_A_MOVER_UNTIL_THE_OUTCOME, {"outcome": 1}),
        (Common.ONLY_A_MOVER_HAS_LEGAL_ACTIONS_AND_NEVER_NONE, {"legal_count": 0}),
        (Common.ONLY_A_MOVER_HAS_LEGAL_ACTIONS_AND_NEVER_NONE, {"outcome": 1, "mover": -1}),
        (Common.LEGAL_ACTIONS_EXIST_AND_DIFFER, {"legal_count": 2, "legal.0": 3, "legal.1": 3}),
        (Common.LEGAL_ACTIONS_EXIST_AND_DIFFER, {"legal.0": 999}),
        (Common.NOBODY_IS_PAID_BEFORE_THE_END, {"returns.2": -1.0}),
        (Common.THE_LOG_HOLDS_A_DECISIONS_EVENTS, {"log.count": 97}),
    ],
)
def test_a_corruption_of_any_game_is_noticed(name, invariant, changes):
    game = Game.deal(rules_of(name), 0)
    assert first_broken(game, earlier_events=0) is None
    assert first_broken(spoilt(game, changes), earlier_events=0) == invariant.label

import pickle
import random
import textwrap

import numpy as np
import pytest
from typer.testing import CliRunner

from agents.games import rules_of
from experiments.commands.soak import app
from experiments.soak import BrokenInvariant, checker_of, random_options, soak
from million_env.ruleset import Million
from tabletop.core.invariants import Common
from tabletop.sim.batch import Batch
from tabletop.sim.game import Game
from tests import OUR_GAMES
from tests.corruptions import first_broken, spoilt

pytestmark = pytest.mark.slow

every_game = pytest.mark.parametrize("name", OUR_GAMES)


def test_a_small_soak_finds_nothing():
    result = CliRunner().invoke(app, ["--games", "2501", "--seed", "1"])
    assert result.exit_code == 0
    assert "bang: 1,501 games under 2 draws" in result.stdout
    assert "million: 1,000 games under 1 draws" in result.stdout


@every_game
def test_the_invariants_hold_under_many_options(name):
    for seed in range(150):
        options = random_options(name, random.Random(seed))
        _, violation = checker_of(rules_of(name, **options)).play(np.arange(10) + 10 * seed)
        assert violation is None, options


@every_game
def test_the_soak_varies_every_option(name):
    draws = [rules_of(name, **random_options(name, random.Random(seed))).options for seed in range(60)]
    for option, first_value in draws[0].items():
        assert any(draw[option] != first_value for draw in draws), option


@every_game
def test_the_soak_plays_whole_games_and_counts_their_decisions(name):
    batch = Batch(rules_of(name), 1, seed=5)
    decisions = 0
    is_over = False
    while not is_over:
        is_over = batch.step(batch.sample())[1][0]
        decisions += 1

    counted, violation = checker_of(batch.rules).play(np.array([5, 5]))
    assert counted == 2 * decisions
    assert violation is None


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
    message = str(fault.value)
    from_a_worker = pickle.loads(pickle.dumps(fault.value))
    assert str(from_a_worker) == message

    _, _, program = message.partition("\n")
    variables = {}
    exec(textwrap.dedent(program), variables)
    game = variables["batch"].game(0)
    assert game.snapshot()["round"] == 2
    assert first_broken(game) == "all_money_is_accounted_for"

    result = CliRunner().invoke(app, ["--games", "10"])
    assert result.exit_code == 1
    assert result.stdout == ""
    assert result.stderr == f"{message}\n"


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

"""The agent `scripted:population`."""

import numpy as np
import polars as pl
import pytest

import experiments
import million_env
from agents.games import heuristics_of
from agents.names import make_agent
from tabletop.play.lineup import Lineup
from tabletop.play.standalone import StandaloneAgent

NAME = "scripted:population"
COUNTS = ("lies", "claims", "leaves", "rounds")
OPTIONS = [
    *({"players": players} for players in range(4, 9)),
    {"official": True},
    {"binding": False},
    {"laps": 0},
    {"laps": 4, "quick": True},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_it_beats_random_players_under_every_option(options):
    rows = experiments.match("million", table="random", seats={0: NAME}, games=300, **options)  # an illegal move raises
    assert rows.filter(pl.col("seat") == 0)["win_share"].mean() > 1.2 / options.get("players", 5)


def test_a_game_does_not_depend_on_the_others_in_its_batch():
    few = experiments.match("million", table=NAME, games=7)
    many = experiments.match("million", table=NAME, games=200)
    assert few.equals(many.filter(pl.col("game") < 7))


@pytest.mark.slow
def test_rows_do_not_depend_on_workers():
    alone = experiments.match("million", table=NAME, games=200, workers=1)
    shared = experiments.match("million", table=NAME, games=200, workers=2)
    assert alone.equals(shared)


def test_tables_differ_in_their_habits():
    games = experiments.match("million", table=NAME, games=400).group_by("game").agg(pl.col(*COUNTS).sum())
    lie_rates = (games["lies"] / games["claims"]).drop_nans()
    assert lie_rates.quantile(0.1) < 0.05
    assert lie_rates.quantile(0.9) > 0.8

    leave_rates = games["leaves"] / games["rounds"]
    assert leave_rates.quantile(0.1) < 0.1
    assert leave_rates.quantile(0.9) > 0.4


def test_it_moves_alike_whatever_the_secrets_are():
    rules = million_env.new_game(seed=0).rules
    agent = StandaloneAgent(Lineup(rules, heuristics_of(rules), [make_agent(NAME, rules)]), size=1)

    def action_in(game, seed):
        (action,) = agent.actions(game.states, np.array([0]), np.array([seed]), seed, copy_game=None)
        return int(action)

    for seed in range(5):
        game = million_env.new_game(seed=seed)
        while not game.is_over:
            action = action_in(game, seed)
            assert action_in(game.resample(game.current_seat, seed), seed) == action
            game.apply(action)


def test_bang_has_none():
    with pytest.raises(ValueError, match="it is an agent of million"):
        experiments.match("bang", table=NAME, games=1)

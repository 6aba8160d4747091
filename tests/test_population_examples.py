"""The examples of population play: each is short, uses public names alone, and does what it says."""

import ast

import numpy as np
import pytest

import agents
import experiments
from examples import psro, series_bot
from tests import ROOT

PACKAGES = {"agents": agents, "experiments": experiments}
OUR_OTHER_PACKAGES = ("tabletop", "bang_env", "million_env")


@pytest.mark.parametrize("name", ["psro", "series_bot"])
def test_an_example_is_short_and_uses_public_names(name):
    source = (ROOT / f"examples/{name}.py").read_text(encoding="utf-8")
    assert len(source.splitlines()) < 100
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=module):
                assert module.partition(".")[0] not in (*PACKAGES, *OUR_OTHER_PACKAGES)
            case ast.Attribute(value=ast.Name(id=package), attr=attribute) if package in PACKAGES:
                assert attribute in PACKAGES[package].__all__


@pytest.mark.slow
def test_the_bots_wins_rise_over_a_series():
    rise = series_bot.main(series=150, length=2, seed=1).row(0, named=True)
    assert rise["games"] == 150
    assert rise["low"] > 0


@pytest.mark.slow
def test_psros_meta_solver_drops_a_weak_member():
    shares = psro.solve_meta_game(["random", "heuristic"], games=100, rng=np.random.default_rng(1))
    assert shares.sum() == pytest.approx(1)
    assert shares[1] > 0.95


@pytest.mark.slow
def test_psro_adds_each_response_to_the_population(tmp_path, capsys):
    pytest.importorskip("torch")
    gains = psro.psro(tmp_path, iterations=2, steps=2000, games=20, meta_games=20, seed=1)
    assert gains["iteration"].to_list() == [1, 2]
    assert (gains["low"] < gains["high"]).all()
    last_line = capsys.readouterr().out.splitlines()[-1]
    shares = last_line.partition("[")[2].partition("]")[0].split()
    assert len(shares) == 2

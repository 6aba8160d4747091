"""`exploit(thorough=True)`."""

import json

import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.names import make_agent
from experiments.selfplay import thorough
from experiments.selfplay.best_response import Target
from experiments.settings_files import read_settings

pytestmark = pytest.mark.slow

BRIEF = {"games_at_once": 8, "workers": 1}


def attack(game, agent, out, games=20, **keywords):
    rows = experiments.exploit(game, agent, out, thorough=True, steps=1, games=games, settings=BRIEF, **keywords)
    return rows, pl.read_parquet(out / "attackers.parquet")


def test_a_learned_agent_meets_its_own_weights_two_other_runs_an_imitation_and_search(tmp_path):
    rows, trials = attack("bang", "expert:3", tmp_path, role="sheriff")
    learners = ["own weights", "weights of expert:2", "weights of expert", "imitation"]
    assert trials["attacker"].to_list() == [*learners, "search"]
    assert trials["games"].to_list() == [5, 5, 5, 5, 1]
    starts = [read_settings(file).get("start_from") for file in sorted(tmp_path.glob("*/settings.toml"))]
    assert starts == [None, "expert:3", "expert", "expert:2"]
    assert pl.read_parquet(tmp_path / "gains.parquet").equals(rows)


def test_the_best_is_chosen_on_some_deals_and_reported_on_others(tmp_path):
    rows, trials = attack("million", "heuristic", tmp_path, games=200, average=True)
    assert trials["attacker"].to_list() == ["weights of expert:3", "weights of expert:2", "imitation"]
    best = trials.sort("difference").row(-1, named=True)["attacker"]
    assert best != "imitation"  # after one batch it still plays at random
    assert rows["attacker"].to_list() == [best]

    policy = tmp_path / best.replace(" ", "-").replace(":", "-")

    def gain(games, seed):
        found = experiments.compare("million", policy, "heuristic", games=games, seed=seed, average=True)
        return found["difference"][-1]

    assert trials["difference"].max() == gain(50, seed=0)
    assert rows["difference"][-1] == gain(200, seed=2**32)
    assert rows["difference"][-1] != gain(200, seed=0)


def test_a_start_of_the_users_own_and_a_single_runs_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match="start_from cannot be set"):
        experiments.exploit("million", "expert", tmp_path, thorough=True, settings={"start_from": "pretrained"})
    experiments.exploit("million", "random", tmp_path, steps=1, games=2, settings=BRIEF)
    with pytest.raises(ValueError, match="holds a single run"):
        attack("million", "random", tmp_path)


def test_a_thorough_attacks_folder_is_refused_without_the_flag(tmp_path):
    attack("million", "random", tmp_path)
    with pytest.raises(ValueError, match="Add --thorough"):
        experiments.exploit("million", "random", tmp_path, steps=1, games=2, settings=BRIEF)


def test_search_is_under_the_constraint_of_the_other_attackers(tmp_path, monkeypatch):
    def first_two(turns):
        return turns.masks.cumsum(axis=1) <= 2

    measured = []
    gains = Target.gains
    monkeypatch.setattr(Target, "gains", lambda self, agent, *more: measured.append(agent) or gains(self, agent, *more))
    settings = BRIEF | {"allow": first_two}
    experiments.exploit("million", "expert", tmp_path, thorough=True, steps=1, games=4, settings=settings)
    assert len(measured) == 6
    assert all(make_agent(agent, rules_of("million")).constraints for agent in measured)


def test_the_command_shows_every_attacker(renegade):
    flags = "--steps 1 --games 4 --set games_at_once=8 --set workers=1 --out x"
    code, printed, _ = renegade(f"exploit million random --thorough {flags}")
    assert code == 0
    assert "imitation" in printed
    assert "on fresh deals" in printed


def test_a_score_keeps_the_thorough_figure_under_its_own_label(renegade, tmp_path, monkeypatch):
    monkeypatch.setitem(thorough.STEPS, "million", 1)
    code, printed, _ = renegade("score million random --deals 2 --thorough --out mine.json")
    assert code == 0
    assert "The best of 3 attackers" in printed
    stored = json.loads((tmp_path / "mine.json").read_text())
    assert stored["best_response"] is None
    assert stored["exploitability"]["version"] == 2
    assert experiments.read_score(tmp_path / "mine.json").exploitability == stored["exploitability"]

    renegade("score million random --deals 2 --out mine.json")
    assert experiments.read_score(tmp_path / "mine.json.1").exploitability == stored["exploitability"]

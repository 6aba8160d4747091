"""The warnings and labels that keep a result from misleading."""

import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

import agents
import experiments
from agents.caveats import OutsideTrainingWarning
from agents.network.files import read_metadata
from bang_env import bang_v0, bang_v1
from experiments.benchmark.report import labels
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.training import sb3, sb3_settings
from tabletop.envs.aec import FlawedVersionWarning
from tests.experiments.test_resuming_runs import BRIEF, FOUR, QUIET, SMALL

pytestmark = pytest.mark.slow

SB3 = {"steps": 16, "games_at_once": 4, "rollout": 4}
MILLIONS_QUIET = "import agents\nquiet = agents.restrict({inner!r}, lambda turns: turns.masks)"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def warns(category, times, saying=""):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    messages = [str(each.message) for each in caught if each.category is category]
    assert len(messages) == times, messages
    assert all(saying in message for message in messages)


def never_shoots(turns):
    return turns.masks * (turns.actions.card != "bang")


def allows_all(turns):
    return turns.masks


def test_a_policy_for_one_role_warns_once_wherever_it_plays_another():
    policy = sb3.train(sb3_settings.Settings("bang", FOUR, role="renegade", **SB3), "run")
    outside = [
        lambda: experiments.match("bang", table=policy, games=2),
        lambda: experiments.match("bang", seats={1: agents.restrict(policy, allows_all)}, games=2),
        lambda: experiments.compare("bang", policy, "heuristic", games=2),
        lambda: experiments.trace("bang", seats={"outlaw": policy}, games=2),
        lambda: experiments.collect("bang", table=policy, games=2),
        lambda: agents.single_seat_env("bang", "sheriff", policy),
        lambda: train(Settings("bang", FOUR, opponents=policy, **BRIEF), "against"),
    ]
    for work in outside:
        with warns(OutsideTrainingWarning, 1, "trained only as renegade"):
            work()
    with warns(OutsideTrainingWarning, 0):
        experiments.match("bang", seats={"renegade": policy}, games=2)
        experiments.compare("bang", policy, "heuristic", role="renegade", games=2)
        experiments.trace("bang", beliefs=train(Settings("bang", FOUR, role="outlaw", **BRIEF), "reader"), games=2)
        agents.single_seat_env("bang", "sheriff", {"table": policy, "outlaw": "random"}, players=4)
        experiments.exploit("bang", "pretrained", "x", role="outlaw", steps=1, games=2, settings={"games_at_once": 8})


def test_a_policy_for_one_seat_warns_in_a_score():
    policy = train(Settings("million", FOUR, role=0, **BRIEF), "run")
    with warns(OutsideTrainingWarning, 0):
        experiments.match("million", seats={0: policy}, games=2)
    with warns(OutsideTrainingWarning, 1, "trained only in seat 0"):
        experiments.score("million", policy, pool="validation", deals=2)


def test_a_policy_warns_without_the_constraint_of_its_training():
    Path("bans.py").write_text(QUIET.format(inner="run"))
    with warns(OutsideTrainingWarning, 0):
        policy = train(Settings("bang", FOUR, allow="bans.py:never_shoots", **BRIEF | {"evaluation_games": 2}), "run")
        experiments.match("bang", table="bans.py:quiet", games=2)
        experiments.match("bang", table=agents.restrict(policy, never_shoots), games=2)
    for agent in (policy, agents.restrict(policy, allows_all)):
        with warns(OutsideTrainingWarning, 1, "action constraint bans.py:never_shoots"):
            experiments.match("bang", table=agent, games=2)


def test_new_work_under_bang_v0_says_once_that_it_leaks():
    settings = Settings("bang_v0", FOUR, **BRIEF | {"evaluation_games": 2})
    with_sb3 = sb3_settings.Settings("bang_v0", FOUR, **SB3)
    new_work = [
        bang_v0.env,
        bang_v0.new_game,
        lambda: bang_v0.batch(2),
        lambda: agents.single_seat_env("bang_v0"),
        lambda: experiments.match("bang_v0", games=2, out="rows.parquet", record="games.jsonl"),
        lambda: experiments.compare("bang_v0", "random", "heuristic", games=2),
        lambda: experiments.collect("bang_v0", games=2),
        lambda: experiments.exploit("bang_v0", "heuristic", "x", role="outlaw", steps=1, games=2, settings=SMALL),
        lambda: train(settings, "run"),
        lambda: sb3.train(with_sb3, "sb3"),
    ]
    for work in new_work:
        with warns(FlawedVersionWarning, 1, "bang_v0 leaks"):
            work()
    with warns(FlawedVersionWarning, 0):
        bang_v1.env()
        experiments.read_results("rows.parquet")
        experiments.trace("games.jsonl")
        experiments.match("bang", table="pretrained", games=2)  # which was trained under bang_v0
        train(Settings("bang", FOUR, **BRIEF | {"evaluation_games": 2, "steps": 500}), "run", resume=True)
        sb3.train(with_sb3, "sb3", resume=True)


def test_the_test_pool_is_seen_through_any_constraint():
    Path("bans.py").write_text(MILLIONS_QUIET.format(inner="test:settler"))
    twice = agents.restrict(agents.restrict("test:settler", allows_all), allows_all)
    for opponent in (twice, "bans.py:quiet", agents.restrict("bans.py:quiet", allows_all)):
        with pytest.warns(UserWarning, match="test pool is held out"):
            agents.single_seat_env("million", opponents=opponent)
    with pytest.warns(UserWarning, match="this run uses bans.py:quiet"):
        policy = sb3.train(sb3_settings.Settings("million", opponents="bans.py:quiet", **SB3), "run")
    assert read_metadata(policy)["saw_test_pool"] == "true"

    Path("learner.py").write_text(MILLIONS_QUIET.format(inner="run"))
    score = experiments.score("million", agents.restrict("learner.py:quiet", allows_all), pool="validation", deals=2)
    assert "trained with the test pool" in labels(score)[-1]

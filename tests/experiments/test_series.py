"""Agents that hear how their games ended, and series, in which they keep their seats."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import experiments
from experiments.datasets import tracing
from experiments.evaluation import plans

QUICK = {"players": 4, "quick": True}


class Listener:
    def __init__(self):
        self.ends = []

    def act(self, turn):
        return turn.legal_actions[0]

    def on_game_end(self, end):
        self.ends.append(end)


class BatchListener:
    def __init__(self):
        self.asked = []
        self.ends = []

    def act_batch(self, turns):
        self.asked += zip(turns.slots, turns.games_in_series, strict=True)
        return turns.masks.argmax(axis=1)

    def on_games_end(self, ends):
        self.ends.append(ends)

    def heard(self, name):
        return np.concatenate([getattr(ends, name) for ends in self.ends])


class Learner:
    """Its moves depend on all the earlier games of its series."""

    version = "1"
    fails_in_game = None

    def __init__(self):
        self.memory = 0
        self.games = 0

    def act(self, turn):
        assert len(turn.earlier_games) == self.games
        return turn.legal_actions[(self.memory + turn.event_count) % len(turn.legal_actions)]

    def on_game_end(self, end):
        assert end.game_in_series == self.games
        self.memory += len(end.events)
        self.games += 1
        if Learner.fails_in_game is not None:
            Learner.fails_in_game -= 1
            if Learner.fails_in_game < 0:
                raise RuntimeError("Stopped on purpose.")


def test_a_bot_hears_how_each_of_its_games_ended(tmp_path):
    bot = Listener()
    rows = experiments.match("bang", seats={"outlaw": bot}, games=30, record=tmp_path / "games")
    own = rows.filter(role="outlaw")
    assert [(end.seat, end.reward, end.won, end.outcome) for end in bot.ends] == own.select(
        "seat", "reward", "won", "outcome"
    ).rows()
    last = bot.ends[-1]
    game = experiments.read_record(tmp_path / "games", 29).game()
    assert last.roles == rows.filter(game=29)["role"].to_list()
    assert last.events == game.events(last.seat)
    assert last.view == game.view(last.seat)


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_batched_agent_hears_of_every_seat_once(game):
    agent = BatchListener()
    rows = experiments.match(game, seats={1: agent, 3: agent}, games=40).filter(pl.col("seat").is_in([1, 3]))
    assert len(set(agent.heard("slots"))) == 80
    assert {slot for slot, _ in agent.asked} <= set(agent.heard("slots"))
    assert sorted(agent.heard("rewards")) == sorted(rows["reward"])
    assert agent.heard("won").sum() == rows["won"].sum()


def test_opponents_in_an_env_hear_it_too():
    bot = Listener()
    env = agents.single_seat_env("million", 0, opponents={1: bot}, **QUICK)
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[2]:
        assert not bot.ends
    assert [end.seat for end in bot.ends] == [1]


def test_a_series_keeps_its_objects_and_members():
    crowd = agents.mixture({"heuristic": 1, "random": 1})
    rows = experiments.match("million", table=crowd, seats={0: Learner}, games=40, series=4, **QUICK)
    assert rows["series"].to_list() == (rows["game"] // 4).to_list()
    assert rows["game_in_series"].to_list() == (rows["game"] % 4).to_list()
    assert rows.group_by("series", "seat").agg(pl.col("member").n_unique())["member"].max() == 1
    assert rows.filter(seat=1)["member"].n_unique() == 2


def test_a_batched_agent_keeps_its_slots():
    agent = BatchListener()
    experiments.match("million", seats={0: agent}, games=12, series=3, **QUICK)
    heard = list(zip(agent.heard("slots"), agent.heard("games_in_series"), strict=True))
    assert len({slot for slot, _ in heard}) == 4
    assert set(heard) == set(agent.asked)
    assert [number for _, number in heard] == [0] * 4 + [1] * 4 + [2] * 4


def test_agents_without_memory_play_the_same_games():
    in_series = experiments.match("bang", table="expert", games=2100, series=7)
    assert_frame_equal(
        in_series.drop("series", "game_in_series"), experiments.match("bang", table="expert", games=2100)
    )


def test_every_route_gives_the_same_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plans, "_SMALLEST_PART_WITH_BOTS", 8)
    match = {"seats": {0: Learner}, "games": 30, "series": 3, **QUICK}
    whole = experiments.match("million", **match)
    assert_frame_equal(experiments.match("million", concurrency=3, **match), whole)
    assert_frame_equal(experiments.trace("million", **match).rows, whole)

    shards = [tmp_path / f"shard{index}" for index in range(4)]
    for index, shard in enumerate(shards):
        experiments.summarise_match("million", shard=f"{index}/4", out=shard, **match)
    experiments.merge_results(shards, tmp_path / "merged")
    assert_frame_equal(experiments.read_results(tmp_path / "merged"), whole)
    assert experiments.play_again(tmp_path / "merged", 5, seats={0: Learner}).number == 5

    monkeypatch.setattr(Learner, "fails_in_game", 10)  # within the second series of the second part
    with pytest.raises(RuntimeError, match="Stopped on purpose"):
        experiments.match("million", out=tmp_path / "rows", **match)
    monkeypatch.setattr(Learner, "fails_in_game", None)
    assert_frame_equal(experiments.match("million", out=tmp_path / "rows", **match), whole)
    assert "Resuming from 1 of 5 parts, and from individually saved games" in capsys.readouterr().err


def test_the_series_is_the_unit_of_sampling():
    """A seat keeps a strong or a weak member for a whole series, so its games are far from independent."""
    uneven = agents.mixture({"expert": 1, "random": 1}, name="uneven")
    match = {"table": "random", "games": 2000, "series": 50}
    rows = experiments.match("million", seats={0: uneven}, **match).filter(seat=0)
    (by_series,) = experiments.win_rates(rows).to_dicts()
    (by_game,) = experiments.win_rates(rows.drop("series")).to_dicts()
    assert by_series["games"] == 40
    assert by_series["high"] - by_series["low"] > 2 * (by_game["high"] - by_game["low"])

    report = experiments.summarise_match("million", seats={0: uneven}, **match)
    assert next(row for row in report["by_agent"] if row["agent"] == "uneven")["low"] == pytest.approx(by_series["low"])
    assert report["outcomes"][0]["games"] == 40
    (comparison,) = experiments.compare("million", uneven, "random", **match).to_dicts()
    assert comparison["games"] == 40
    assert comparison["first_low"] == pytest.approx(by_series["low"])


def units_of(trace):
    """The number of samples that a statistic finds in each frame."""
    frames = (trace.rows, trace.decisions, trace.events, trace.beliefs)
    return [experiments.rates(frame, 1)["games"].item() for frame in frames]


@pytest.mark.parametrize("out", [None, "trace"])
def test_a_record_and_every_frame_of_a_trace_keep_the_series(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    match = {"games": 6, "series": 3, **QUICK}
    rows = experiments.match("million", record="games.jsonl", **match)
    played = experiments.trace("million", beliefs="heuristic", out=out, **match)
    assert units_of(played) == [2, 2, 2, 2]
    decisions = played.decisions
    assert decisions["game_in_series"].to_list() == (decisions["game"] % 3).to_list()

    recorded = experiments.trace("games.jsonl", beliefs="heuristic", out=out)
    assert units_of(recorded) == [2, 2, 2, 2]
    assert_frame_equal(recorded.rows.drop("bot_calls", "fallbacks"), rows.drop("bot_calls", "fallbacks"))
    assert_frame_equal(recorded.decisions, decisions)


@pytest.mark.parametrize(
    ("first", "second", "units"),
    [
        ({"series": 3}, {"series": 3, "seed": 1}, 4),
        ({"series": 3}, {"series": 3, "table": "random"}, 2),
        ({"series": 3}, {"seed": 1}, 8),
        ({"seed": 1}, {"series": 2}, 9),
        ({}, {"table": "random"}, 6),
        ({}, {"seed": 1}, 12),
    ],
)
def test_records_that_are_read_together_count_each_sample_once(first, second, units, tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "GAMES_AT_ONCE", 4)
    for name, match in (("a", first), ("b", second)):
        experiments.match("million", games=6, record=tmp_path / name, **match, **QUICK)
    assert units_of(experiments.trace(tmp_path, beliefs="heuristic")) == [units] * 4


def test_a_text_agent_is_told_of_its_latest_games():
    prompts = []
    agent = agents.TextAgent(lambda prompt: prompts.append(prompt) or "Move: 1", earlier_games=1)
    rows = experiments.match("bang", seats={0: agent}, games=3, series=3, players=4)
    second = rows.filter(game=1)
    assert "Your earlier games" not in prompts[0]
    assert f"Game 2: you {'won' if second['won'][0] else 'lost'}." in prompts[-1]
    assert f"seat 3 {second['role'][3]}" in prompts[-1]
    assert "Game 1:" not in prompts[-1]


def test_the_command_plays_series(renegade):
    Path("crowd.py").write_text("import agents\ncrowd = agents.mixture({'heuristic': 1, 'random': 1})")
    printed = renegade("match million --table crowd.py:crowd --games 20 --series 2").printed
    assert "Win rate by member" in printed
    assert "Win rate by game_in_series" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"games": 10, "series": 3}, "10 games cannot be divided into whole series of 3"),
        ({"series": 0}, "series must be"),
        ({"series": 2, "seats": {"renegade": "expert"}}, "name a seat's number"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.match("bang", **arguments)

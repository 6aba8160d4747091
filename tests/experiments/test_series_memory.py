"""A series holds for all that is given `turns`, and not only for an agent that is seated directly."""

from collections import defaultdict

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import agents
import experiments

SERIES = {"games": 6, "series": 3, "players": 4}


class Diary:
    """Notes, for each slot, every game in which it is asked, and every ending."""

    def __init__(self):
        self.entries = defaultdict(list)

    def note(self, turns):
        for slot, game in zip(turns.slots[turns.is_first], turns.games_in_series[turns.is_first], strict=True):
            self.entries[slot].append(f"game {game}")

    def allow(self, turns):
        self.note(turns)
        return turns.masks

    def on_games_end(self, ends):
        for slot, game in zip(ends.slots, ends.games_in_series, strict=True):
            self.entries[slot].append(f"end {game}")


class Player(Diary):
    def act_batch(self, turns):
        self.note(turns)
        return turns.masks.argmax(1)


class Believer(Diary):
    def beliefs(self, turns):
        self.note(turns)
        return np.full((len(turns), 4, 4), 0.25)


class Delegate:
    def __init__(self, agent):
        self.agent = agent

    def act_batch(self, turns):
        return agents.act(self.agent, turns)


GAMES = ["game 0", "game 1", "game 2"]
GAMES_AND_ENDS = ["game 0", "end 0", "game 1", "end 1", "game 2", "end 2"]


def test_an_allow_rule_keeps_its_slots():
    diary = Diary()
    experiments.match("million", seats={0: agents.restrict("heuristic", diary.allow)}, **SERIES)
    assert list(diary.entries.values()) == [GAMES] * 2


def test_a_batched_agent_that_is_handed_turns_keeps_its_slots():
    player = Player()
    experiments.match("million", seats={0: Delegate(player)}, **SERIES)
    assert list(player.entries.values()) == [GAMES] * 2


def test_a_bot_that_is_handed_turns_lasts_for_one_series(monkeypatch):
    monkeypatch.setattr("experiments.evaluation.playing.GAMES_AT_ONCE", 3)  # so both series play at the same tables
    asked = set()

    class Bot:
        def act(self, turn):
            asked.add(self)
            return turn.legal_actions[0]

    experiments.match("million", seats={0: Delegate(Bot)}, **SERIES)
    assert len(asked) == 2


def test_a_searchs_belief_model_follows_the_series():
    model = Believer()
    experiments.match("bang", seats={0: agents.with_search("expert", beliefs=model, budget=1)}, **SERIES)
    assert list(model.entries.values()) == [GAMES_AND_ENDS] * 2


def test_a_traces_belief_model_follows_the_series():
    model = Believer()
    experiments.trace("bang", beliefs=model, **SERIES)
    assert len(model.entries) == 2 * 4
    assert GAMES_AND_ENDS in model.entries.values()
    for entries in model.entries.values():  # a seat may die before its first choice
        assert entries == [entry for entry in GAMES_AND_ENDS if entry in entries or entry.startswith("end")]


def test_a_record_gives_a_learning_model_the_beliefs_that_its_match_does(tmp_path, monkeypatch):
    class Learning:
        def __init__(self):
            self.wins = np.zeros(100)

        def beliefs(self, turns):
            self.wins[turns.slots[turns.games_in_series == 0]] = 0
            weights = np.ones((len(turns), 4, 4))
            weights[:, :, 2] += (self.wins[turns.slots] + turns.games_in_series / 10)[:, None]
            return weights / weights.sum(2, keepdims=True)

        def on_games_end(self, ends):
            self.wins[ends.slots] = np.where(ends.games_in_series == 0, 0, self.wins[ends.slots]) + ends.won

    played = experiments.trace("bang", beliefs=Learning, **SERIES).beliefs
    experiments.match("bang", record=tmp_path / "games.jsonl", **SERIES)
    monkeypatch.setattr("experiments.datasets.tracing.GAMES_AT_ONCE", 2)  # fewer than a series has
    assert_frame_equal(experiments.trace(tmp_path / "games.jsonl", beliefs=Learning).beliefs, played)


@pytest.mark.parametrize(
    ("method", "wrong", "right"),
    [
        ("act", "on_games_end", "on_game_end"),
        ("act_batch", "on_game_end", "on_games_end"),
        ("beliefs", "on_game_end", "on_games_end"),
    ],
)
def test_the_other_kinds_hook_is_refused(method, wrong, right):
    mine = type("Mine", (), dict.fromkeys([method, wrong], lambda self, given: None))
    with pytest.raises(ValueError, match=f"Mine has {wrong}, which would never be called.* through {right}"):
        experiments.trace("bang", games=1, **{"beliefs" if method == "beliefs" else "table": mine})

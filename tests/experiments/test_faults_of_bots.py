"""Whatever a user's code raises stops the work, and reaches the user whole."""

import dataclasses
import signal
import sys
import threading
import traceback
from pathlib import Path

import gymnasium
import joblib
import pytest

import agents
import bang_env
import experiments
from tabletop.sim import archive

BOT_THAT_CATCHES_EVERYTHING = """
import signal

class Bot:
    def act(self, turn):
        try:
            signal.raise_signal(signal.SIGTERM)
        except:
            return turn.legal_actions[0]
"""
BOT_THAT_EDITS_ITSELF = """
class Bot:
    def act(self, turn):
        with open(__file__, "a") as file:
            file.write("#")
        return turn.legal_actions[0]
"""


class ApiError(Exception):
    def __init__(self, status, reason):
        super().__init__(f"{status}: {reason}")
        self.status = status
        self.connection = threading.Lock()  # which cannot be pickled


def faulty(method, error):
    """A bot's class in which this method raises this error."""

    def fail(self, *_):
        raise error

    return type("Faulty", (), {"act": lambda self, turn: turn.legal_actions[0], method: fail})


@pytest.mark.parametrize("method", ["act", "act_batch", "__init__"])
@pytest.mark.parametrize(
    ("error", "kind"), [(StopIteration, RuntimeError), (SystemExit, RuntimeError), (KeyError, KeyError)]
)
def test_any_exception_stops_a_match_and_names_the_agent_and_the_game(method, error, kind, tmp_path):
    with pytest.raises(kind) as caught:
        experiments.match("million", table=faulty(method, error), games=3, seed=4, out=tmp_path / "rows.parquet")
    notes = " ".join(caught.value.__notes__)
    assert "The agent Faulty" in notes
    assert not list(tmp_path.iterdir())
    if method != "__init__":
        assert "with seed" in notes
        assert "game 0" in notes


def test_an_exception_from_an_encoder_or_a_reward_stops_the_work():
    with pytest.raises(RuntimeError, match="The custom encoder raised SystemExit"):
        experiments.collect("million", games=1, encoder=(lambda view: sys.exit(), gymnasium.spaces.Box(0, 1, (1,))))
    with pytest.raises(RuntimeError, match="The reward function raised StopIteration"):
        experiments.collect("million", games=1, reward=lambda before, after: next(iter(())))


@pytest.mark.parametrize("error", ["EOFError('gone')", "BrokenPipeError(32, 'gone')", "SystemExit(0)", "ValueError()"])
def test_the_command_shows_a_bots_exception_and_fails(renegade, error):
    Path("bot.py").write_text(f"class Bot:\n    def act(self, turn):\n        raise {error}\n")
    code, printed, errors = renegade("match million --games 2 --table bot.py:Bot")
    assert code
    assert not printed
    assert f"raise {error}" in errors
    assert "The agent bot.py:Bot" in errors


@pytest.mark.slow
def test_a_workers_exception_keeps_its_type_message_and_traceback_and_joblib_still_works():
    class Caller:
        def act(self, turn):
            raise ApiError(429, "slow down")

    with pytest.raises(ApiError, match="429: slow down") as caught:
        experiments.match("million", table=Caller, games=2, workers=2)
    shown = "".join(traceback.format_exception(caught.value))
    assert caught.value.status == 429
    assert "in act" in shown
    assert "The agent Caller" in shown
    experiments.match("million", games=2, workers=2)
    assert joblib.Parallel(2)(joblib.delayed(abs)(-each) for each in range(3)) == [0, 1, 2]


def test_two_agents_of_one_name_are_told_apart():
    namesake = agents.heuristic("lurker", name="heuristic")
    rows = experiments.match("bang", table=namesake, seats={0: "heuristic"}, games=2)
    assert rows["agent"].to_list()[:2] == ["heuristic", "heuristic#0"]
    bot = faulty("other", None)
    found = experiments.compare("million", bot(), bot(), games=2)
    assert found.select("first", "second").row(0) == ("Faulty", "Faulty#2")
    found = experiments.compare("bang", namesake, "heuristic", role=0, table="random", games=2)
    assert found.select("first", "second").row(0) == ("heuristic#1", "heuristic")


def test_a_bots_decision_handles_no_more_events_late_in_a_long_game(monkeypatch):
    handled = [0]  # bytes of events, for each decision
    from_bytes = archive.from_bytes

    def counted(data, dtype):
        handled[-1] += len(data)
        return from_bytes(data, dtype)

    class Idle:
        def act(self, turn):
            handled.append(0)
            assert len(turn.events_since(max(turn.event_count - 5, 0))) <= 5
            idle_moves = [move for move in turn.legal_moves if move.verb in ("end", "pass")]
            return (idle_moves or turn.legal_moves)[0]

    monkeypatch.setattr(archive, "from_bytes", counted)
    rows = experiments.match("bang", table=Idle, games=1, max_turns=600, simplified=True)
    assert rows["outcome"][0] == "truncated"
    assert max(handled[-300:]) <= 2 * max(handled[:300])


def test_events_from_any_start_are_the_tail_of_them_all():
    game = bang_env.new_game(seed=1)
    while not game.is_over:
        game.apply(agents.choose("heuristic", game, 0))
    for start in (0, 1, 77, game.event_count - 1, game.event_count + 5):
        tail = game.events(2)[start:]
        assert game.events(2, start) == tail
        assert game.resample(2, 0).events(2, start) == tail


def test_objects_that_compare_equal_are_still_two_agents():
    @dataclasses.dataclass
    class Nth:
        def __init__(self, index):
            self.index = index
            self.name = f"nth{index}"

        def act(self, turn):
            return turn.legal_actions[self.index]

    rows = experiments.match("million", table=Nth(0), seats={0: Nth(-1)}, games=1)
    assert set(rows["agent"]) == {"nth0", "nth-1"}


def test_a_frozen_exception_keeps_its_message():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        status: int

    with pytest.raises(RuntimeError, match=r"Faulty.*Frozen\(status=429\)"):
        experiments.match("million", table=faulty("act", Frozen(429)), games=1)


def test_a_bot_cannot_swallow_a_signal(renegade):
    Path("bot.py").write_text(BOT_THAT_CATCHES_EVERYTHING)
    assert renegade("match million --games 2 --table bot.py:Bot --out rows.parquet").code == 128 + signal.SIGTERM
    assert not Path("rows.parquet").exists()


def test_a_file_that_changes_between_two_loadings_stops_the_work(tmp_path):
    (tmp_path / "bot.py").write_text(BOT_THAT_EDITS_ITSELF)
    with pytest.raises(ValueError, match="has changed while its games were being played"):
        experiments.score("million", f"{tmp_path}/bot.py:Bot", deals=2)

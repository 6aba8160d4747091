"""Self-play with a Python opponent, whose games are played in other processes."""

import os
import signal
import subprocess
import sys
import time

import pytest

from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from tests.experiments.test_selfplay import weights_in

pytestmark = pytest.mark.slow

BOT = """
import os, pathlib, sys

class Bot:
    def act(self, turn):
        if not sys.argv[0].endswith("probes.py"):  # whose games are not the training's
            pathlib.Path(__file__).with_name(f"pid-{os.getpid()}").touch()
        return turn.legal_actions[0]
"""
SMALL = {"games_at_once": 4, "evaluation_games": 0, "seat_width": 16, "width": 32, "opponents": "bot.py:Bot"}
SCRIPT = f"""
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train

def run(steps):
    train(Settings("million", steps=steps, workers=2, **{SMALL}), "run")
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(BOT)

    def started(lines):
        (tmp_path / "script.py").write_text(SCRIPT + lines)
        return subprocess.Popen([sys.executable, "script.py"], start_new_session=True)

    return started


def playing_processes(folder):
    """The ids of the processes in which the bot has moved."""
    return {int(file.name.removeprefix("pid-")) for file in folder.glob("pid-*")}


def test_a_script_needs_no_guard_and_gets_the_weights_of_one_worker(start, tmp_path):
    # First, so that the workers find the kernels compiled.
    alone = train(Settings("million", steps=300, workers=1, **SMALL), tmp_path / "alone")
    for file in tmp_path.glob("pid-*"):
        file.unlink()
    script = start("run(300)")
    assert script.wait(300) == 0
    assert playing_processes(tmp_path)
    assert script.pid not in playing_processes(tmp_path)
    assert weights_in(alone) == weights_in(tmp_path / "run/policy.safetensors")


def test_a_pools_worker_can_train(start, tmp_path):
    lines = "import multiprocessing\nif __name__ == '__main__':\n    multiprocessing.Pool(1).map(run, [50])"
    assert start(lines).wait(300) == 0
    assert len(playing_processes(tmp_path)) == 1


def test_a_reward_function_is_not_copied(start, tmp_path):
    calls = []
    train(Settings("million", steps=50, workers=2, reward=lambda *_: calls.append(1) or 0.0, **SMALL), tmp_path / "run")
    assert calls
    assert playing_processes(tmp_path) == {os.getpid()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_all_processes_saves(start, tmp_path, number):
    script = start("run(10**9)")
    deadline = time.monotonic() + 300
    try:
        while not playing_processes(tmp_path) and time.monotonic() < deadline:
            time.sleep(0.05)
        os.killpg(script.pid, number)
        assert script.wait(120) in (128 + number, -number)
    finally:
        script.kill()
    assert (tmp_path / "run/checkpoint.safetensors").exists()

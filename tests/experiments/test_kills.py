"""Work that is killed at any moment ends as if it had never been, once the same command is given again."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
import safetensors.numpy

from experiments.frame_files import scan_frame

BOT = "class Bot:\n    def act(self, turn):\n        return turn.rng.choice(turn.legal_actions)\n"
COMMANDS = {
    "match": "match million --seat 0=../bot.py:Bot --games 1000 --workers 2 --out rows.parquet --record games.jsonl",
    "study": "study ladder --settings ../ladder.toml --out study",
    "score": "score million ../bot.py:Bot --deals 12 --out score.json",
    "train": "train million --steps 30000 --set games_at_once=32 --set evaluation_games=10 --checkpoints 4 --out run",
}
KILLS = int(os.environ.get("RENEGADE_KILLS", "2"))


class Stop(NamedTuple):
    signal: int
    after_seconds: float


def has_living_process(session):
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # the process has ended meanwhile
            after_name = file.read_text().rpartition(")")[2]
            state, _parent, _group, its_session = after_name.split()[:4]
            is_zombie = state == "Z"
            if int(its_session) == session and not is_zombie:
                return True
    return False


def is_untouched(modified_at):
    return all(path.exists() and path.stat().st_mtime_ns == moment for path, moment in modified_at.items())


def run(line, folder, stop=None):
    """Run a command in a folder, and return the seconds from its first write to its end."""
    command = [sys.executable, "-c", "from experiments.cli import main; main()", *shlex.split(line)]
    folder.mkdir(exist_ok=True)
    log = folder.with_suffix(".log")
    modified_at = {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, start_new_session=True)
    while process.poll() is None and is_untouched(modified_at):
        time.sleep(0.01)

    started = time.monotonic()
    if stop is None:
        assert process.wait() == 0, log.read_text()
    else:
        with suppress(subprocess.TimeoutExpired):
            process.wait(stop.after_seconds)
        process.send_signal(stop.signal)
        process.wait()
    ended = time.monotonic()

    while has_living_process(session=process.pid):
        assert time.monotonic() < ended + 60, "A process has outlived the command."
        time.sleep(0.05)
    return ended - started


def content(path):
    """What a path holds, without anything that depends on the clock."""
    if not path.is_file():
        return "not a file"
    if path.suffix in (".html", ".pdf"):
        return None
    if path.suffix == ".parquet":
        return scan_frame(path).drop("seconds", strict=False).collect().write_json()
    if path.suffix == ".safetensors":
        return {name: array.tobytes() for name, array in safetensors.numpy.load_file(path).items()}
    return path.read_bytes()


def result(folder):
    paths = [path for path in folder.rglob("*") if path.parent.name != "curves"]
    return {str(path.relative_to(folder)): content(path) for path in paths}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_command_again_gives_the_unbroken_result(name, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "ladder.toml").write_text(f"agents = {json.dumps(['random', '../bot.py:Bot'])}\ngames = 20\n")
    rng = random.Random(name)
    line = COMMANDS[name]
    again = f"{line} --resume run" if name == "train" else line
    seconds = run(line, tmp_path / "unbroken")
    catchable = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]
    for kill in range(KILLS):
        sent = rng.choice(catchable) if kill % 2 else signal.SIGKILL
        stop = Stop(sent, after_seconds=rng.uniform(0, seconds / 2))
        run(again if kill else line, tmp_path / "killed", stop)
    run(again, tmp_path / "killed")
    assert result(tmp_path / "killed") == result(tmp_path / "unbroken")

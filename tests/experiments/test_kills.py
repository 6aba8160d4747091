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


def processes_of(session):
    found = []
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own = file.read_text().rpartition(")")[2].split()[:4]
            found += [file.parent.name] * (int(own) == session and state != "Z")
    return found


def run(line, folder, stop=None):
    """Give the seconds from its first file to its end. `stop` is a signal and so many seconds."""
    command = [sys.executable, "-c", "from experiments.cli import main; main()", *shlex.split(line)]
    folder.mkdir(exist_ok=True)
    log, before = folder.with_suffix(".log"), {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, start_new_session=True)
    while process.poll() is None and all(
        path.exists() and path.stat().st_mtime_ns == at for path, at in before.items()
    ):
        time.sleep(0.01)
    started = time.monotonic()
    if stop:
        with suppress(subprocess.TimeoutExpired):
            process.wait(stop[1])
        process.send_signal(stop[0])
    assert process.wait() == 0 or stop, log.read_text()
    seconds = time.monotonic() - started
    while processes_of(process.pid):
        assert time.monotonic() - started < seconds + 60, "A process has outlived the command."
        time.sleep(0.05)
    return seconds


def content(path):
    """Without how long the work took."""
    if path.suffix == ".parquet":
        return scan_frame(path).drop("seconds", strict=False).collect().write_json()
    if path.suffix == ".safetensors":
        return {name: array.tobytes() for name, array in safetensors.numpy.load_file(path).items()}
    return None if path.suffix in (".html", ".pdf") else path.read_bytes()


def result(folder):
    files = [path for path in folder.rglob("*") if path.parent.name != "curves"]
    return {str(path.relative_to(folder)): path.is_file() and content(path) for path in files}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_command_again_gives_the_unbroken_result(name, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "ladder.toml").write_text(f"agents = {json.dumps(['random', '../bot.py:Bot'])}\ngames = 20\n")
    rng, line = random.Random(name), COMMANDS[name]
    again = f"{line} --resume run" if name == "train" else line
    seconds = run(line, tmp_path / "unbroken")
    others = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]
    for kill in range(KILLS):
        stop = rng.choice(others) if kill % 2 else signal.SIGKILL, rng.uniform(0, seconds / 2)
        run(again if kill else line, tmp_path / "killed", stop)
    run(again, tmp_path / "killed")
    assert result(tmp_path / "killed") == result(tmp_path / "unbroken")

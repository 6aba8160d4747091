"""Fingerprints of a user's code, from what it does in a few fixed games.

A hash of a bot's file says nothing about the weights that it loads or the modules that it calls. Its moves do.
The games are played in a process of their own. They therefore leave the code's state, and so the training, untouched.
"""

import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from agents.lineups import make_lineup
from agents.restricting import constraints_from
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.envs.seat_games import SeatGames
from tabletop.play.arena import Arena
from tabletop.play.lineup import CompiledAgent, PythonAgent, SearchAgent, SingleAgent
from tabletop.play.places import PlaceChoice
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.rewards import RewardChoice

Probe = Callable[[], str]
"""Plays the fixed games, and returns a hash of what happened."""

# Checkpoints carry the hashes, so these numbers and the way in which the games are played must not change.
_GAMES = 64
_GAMES_OF_A_BOT = 8  # a bot that is asked one move at a time is slow
_MOST_STEPS = 200
_DECIMALS = 4  # another machine may round differently

_TIMEOUT = 600  # seconds


class Behaviour(NamedTuple):
    """What a probe found.

    Attributes:
        fingerprint: The hash of the games, or None if the code could not be run in another process.
        repeats: Whether the games went the same way a second time.
    """

    fingerprint: str | None = None
    repeats: bool = False


def play_of(choice: Any, rules: Ruleset) -> str:
    """A hash of an agent's moves at a table of its own. No language model is asked: only its constraints count."""
    lineup = make_lineup(rules, choice).with_single_agents(_without_llm)
    is_slow = any(isinstance(player, PythonAgent | SearchAgent) for player in lineup.single_agents())
    games = _GAMES_OF_A_BOT if is_slow else _GAMES
    arena = Arena(lineup, games, keeps_moves=True)
    rows = np.arange(games)
    arena.deal(rows, seeds=rows)
    arena.play(rows)
    return digest(*(arena.tables.move_log.of_table(row).astype("<i2").tobytes() for row in range(games)))


def _without_llm(player: SingleAgent) -> SingleAgent:
    return CompiledAgent(player.name, constraints=player.constraints) if player.source.calls_llm else player


def task_of(
    rules: Ruleset,
    role: PlaceChoice | None,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    allow: Any = None,
) -> str:
    """A hash of the observations, masks and rewards of a learner that plays at random among heuristics."""
    lineup = make_lineup(rules, "heuristic")
    games = SeatGames(lineup, _GAMES, role, encoder, reward, constraints=constraints_from(allow))
    arrays = (np.round(array.astype("<f8"), _DECIMALS) + 0.0 for array in _random_steps(games))  # -0.0 becomes 0.0
    return digest(*(digest(array.tobytes()).encode() for array in arrays))


def _random_steps(games: SeatGames) -> Iterator[NDArray[Any]]:
    rng = np.random.RandomState(0)  # unlike a Generator's, its numbers are the same in every version of NumPy
    games.reset(seed=0)
    for _ in range(_MOST_STEPS):
        rows = games.rows[games.tables.states["mover"] != NO_SEAT]
        if not len(rows):
            return
        observations, masks = games.observe(rows)
        if games.encoder.name == "custom":
            yield observations
        yield masks
        actions = np.zeros(games.size, np.int64)
        actions[rows] = (masks * (1 + rng.random_sample(masks.shape))).argmax(axis=1)
        rewards, _ = games.step(actions)
        yield rewards[rows]


def run_probes(probes: Mapping[str, Probe]) -> dict[str, Behaviour]:
    """Run each probe twice in a new process. With no probes, none is started."""
    behaviours = dict.fromkeys(probes, Behaviour())
    pickled = {}
    for name, probe in probes.items():
        with suppress(Exception):  # a user's object may hold anything, such as a connection
            pickled[name] = cloudpickle.dumps(probe)
    if not pickled:
        return behaviours

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONHASHSEED": "0"}
    with tempfile.TemporaryDirectory() as folder:
        answers = Path(folder, "answers.jsonl")  # not the standard output, on which the user's code may print
        answers.touch()
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(answers)],
                input=pickle.dumps(pickled),
                env=environment,
                capture_output=True,
                timeout=_TIMEOUT,
                start_new_session=True,  # a run that Ctrl-C stops still saves, and needs the answers
            )
        for line in answers.read_text("utf-8").splitlines():
            name, fingerprint, repeats = json.loads(line)
            behaviours[name] = Behaviour(fingerprint, repeats)
    return behaviours


def _answer_probes(answers: Path) -> None:
    for name, pickled in pickle.load(sys.stdin.buffer).items():
        with suppress(Exception), answers.open("a", encoding="utf-8") as file:  # the training reports the code's faults
            _seed_global_generators()  # for code that draws as it is loaded
            probe = pickle.loads(pickled)
            first = _seeded(probe)
            print(json.dumps([name, first, _seeded(probe) == first]), file=file)


def _seeded(probe: Probe) -> str:
    _seed_global_generators()
    return probe()


def _seed_global_generators() -> None:
    """Code that draws from these then repeats itself too."""
    random.seed(0)
    np.random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)


if __name__ == "__main__":
    _answer_probes(Path(sys.argv[1]))

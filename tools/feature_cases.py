"""What `tools.features` times. Each function sets up one feature at one size, in the current folder."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import torch

import agents
import experiments
from agents.games import rules_of
from agents.sb3.policy import SeatsPolicy
from experiments.studies.folder import StudyFolder
from experiments.training import sb3, sb3_settings
from tabletop.sim.game import Game

_ENVS = 256


class Input(NamedTuple):
    game: str
    size: int
    seed: int

    def match(self, **more: Any) -> pl.DataFrame:
        return experiments.match(self.game, games=self.size, seed=self.seed, **more)

    def match_command(self, flags: str = "") -> str:
        return f"match {self.game} --games {self.size} --seed {self.seed} {flags}"

    def record(self) -> Path:
        path = Path(f"{self.size}.jsonl")
        if not path.exists():
            self.match(record=path)
        return path


class Case(NamedTuple):
    """A feature's work, the least that it must do, and the `renegade` command that does the same."""

    work: Callable[[], object]
    needed: Callable[[], object]
    command: str | None = None


def plain_match(given: Input) -> Case:
    return Case(given.match, given.match, given.match_command())


def recording(given: Input) -> Case:
    command = given.match_command(f"--record {_new_path()}")
    return Case(lambda: given.match(record=_new_path()), given.match, command)


def reading_one_game(given: Input) -> Case:
    path = given.record()
    number = given.size // 2

    def read_lines() -> int:
        with path.open() as file:
            return sum(1 for _ in file)

    return Case(partial(experiments.read_record, path, number), read_lines, f"replay {path} --game {number}")


def tracing_a_record(given: Input) -> Case:
    return Case(partial(experiments.trace, given.record()), tracing(given).work)


def replay_page(given: Input) -> Case:
    """The first moves of a long game of 8 players."""
    path = _new_path()
    rows = experiments.match(given.game, table="random", games=300, seed=given.seed, players=8, record=path)
    longest = experiments.read_record(path, rows.sort("decisions")["game"][-1])
    record = replace(longest, moves=longest.moves[: given.size], outcome=None, winners=())
    path = _new_path()
    record.save(path)

    def views() -> list[object]:
        return [game.view(seat) for game in record.positions() for seat in range(game.players)]

    return Case(lambda: experiments.write_replay(record, _new_path()), views, f"replay {path}")


def collecting(given: Input) -> Case:
    work = partial(experiments.collect, given.game, games=given.size, seed=given.seed, role=0)
    observations = work().observations
    return Case(work, lambda: (given.match(), observations.copy()))


def tracing(given: Input) -> Case:
    return Case(partial(experiments.trace, given.game, games=given.size, seed=given.seed), given.match)


def positions(given: Input) -> Case:
    """Each game starts from a snapshot of its own."""
    rules = rules_of(given.game)
    files = [Path(f"position{number}.json") for number in range(given.size)]
    for number, file in enumerate(files):
        file.write_text(json.dumps(Game.deal(rules, given.seed + number).snapshot()))
    flags = " ".join(f"--position {file}" for file in files)

    def read_and_play() -> object:
        return [json.loads(file.read_text()) for file in files], given.match()

    return Case(partial(given.match, positions=files), read_and_play, given.match_command(flags))


def constraints(given: Input) -> Case:
    """The rule allows every move, so that the games are those of the plain match."""
    return _match_of('agents.restrict("heuristic", lambda turns: turns.masks > 0)', given)


def mixtures(given: Input) -> Case:
    return _match_of('agents.mixture({"heuristic": 1, agents.heuristic(name="twin"): 1})', given)


def _match_of(agent: str, given: Input) -> Case:
    file = _new_path().with_suffix(".py")
    file.write_text(f"import agents\nagent = {agent}")
    table = f"{file}:agent"
    return Case(partial(given.match, table=table), given.match, given.match_command(f"--table {table}"))


def series(given: Input) -> Case:
    return Case(partial(given.match, series=10), given.match, given.match_command("--series 10"))


def statistics(given: Input) -> Case:
    arms = {agent: given.match(seats={0: agent}) for agent in ("heuristic", "random")}
    rows = pl.concat(frame.with_columns(arm=pl.lit(agent)) for agent, frame in arms.items())
    estimates = [
        partial(experiments.win_rates, rows, by="seat"),
        partial(experiments.means, rows, "reward", by="seat"),
        partial(experiments.paired_differences, rows, "win_share", "arm", "random", by="seat"),
        partial(experiments.differences_from_rest, rows, "win_share", "seat", by="arm"),
    ]

    def sums_by_deal() -> list[pl.DataFrame]:
        return [rows.group_by("seed", "seat").agg(pl.col("win_share").sum()) for _ in estimates]

    return Case(lambda: [estimate() for estimate in estimates], sums_by_deal)


def study(given: Input) -> Case:
    """The study `roles`, at one table size. It is always of BANG!."""
    settings = _new_path()
    settings.write_text(f"seed = {given.seed}\nplayers = [5]\ngames = {given.size}\ncharacter_games = {given.size}")
    reports = []

    def run() -> None:
        reports.append(experiments.run_study("roles", _new_path(), settings))

    def play_its_matches() -> None:
        for match in StudyFolder(reports[0].parent).header()["matches"]:
            experiments.match(match["env_id"], games=match["games"], seed=match["seed"], **match["options"])

    command = f"study roles --settings {settings} --out {_new_path()}"
    return Case(run, play_its_matches, command)


def gymnasium_vector_env(given: Input) -> Case:
    env = agents.vector_env(given.game, _ENVS)
    env.reset(seed=given.seed)
    return _stepping(env, given)


def sb3_vec_env(given: Input) -> Case:
    env = agents.vec_env(given.game, _ENVS, seed=given.seed)
    env.reset()
    return _stepping(env, given)


def _stepping(env: Any, given: Input) -> Case:
    rounds = range(given.size // _ENVS)
    games_ended = 0

    def step() -> None:
        nonlocal games_ended
        games_ended = 0
        for _ in rounds:
            _, _, is_over, *_ = env.step(env.action_masks().argmax(axis=1))
            games_ended += int(is_over.sum())

    def play_and_observe() -> None:
        experiments.match(given.game, seats={0: "random"}, games=max(games_ended, 1), seed=given.seed)
        for _ in rounds:
            env.games.observe(env.games.rows)

    return Case(step, play_and_observe)


def sb3_training(given: Input) -> Case:
    settings = sb3_settings.Settings(game=given.game, steps=given.size, seed=given.seed, imitation_steps=0)
    env = agents.vec_env(given.game, settings.minibatch)
    policy = SeatsPolicy(env.observation_space, env.action_space, lambda _: 0.0, rules=env.games.rules)
    observations = torch.as_tensor(env.reset())
    stepping = sb3_vec_env(given)

    def step_and_pass() -> None:
        stepping.work()
        for _ in range(given.size // settings.minibatch):
            with torch.no_grad():
                policy.mlp_extractor(observations)  # to act
            logits, values = policy.mlp_extractor(observations)
            (logits.sum() + values.sum()).backward()

    flags = f"--steps {given.size} --seed {given.seed} --set imitation_steps=0 --out {_new_path()}"
    return Case(lambda: sb3.train(settings, _new_path()), step_and_pass, f"train {given.game} --algo sb3 {flags}")


def _new_path() -> Path:
    """An output that replaces an earlier one takes longer, so each gets a folder of its own."""
    return Path(tempfile.mkdtemp(dir="."), "out")

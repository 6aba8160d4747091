"""`renegade train`, `exploit` and `curves`."""

import contextlib
import dataclasses
import importlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import polars as pl
import typer

from agents.extras import require
from agents.games import game_to_resume, rules_of
from experiments.commands.flags import (
    AGENT_HELP,
    WITH_GAME_OPTIONS,
    AsJson,
    GameName,
    Games,
    Seats,
    Seed,
    options_of,
    seat_agents,
    whole_option,
)
from experiments.evaluation.summary import print_comparison, print_table
from experiments.frame_files import scan_frame
from experiments.selfplay.exploiting import TRIALS_FILE, exploit
from experiments.selfplay.settings import MLP
from experiments.selfplay.settings import Settings as SelfPlaySettings
from experiments.settings_files import announce_code, read_settings
from experiments.training.runs import RunFolder
from experiments.training.sb3_settings import Settings as Sb3Settings
from experiments.training.settings import DEFAULT_ALGO, SB3, SELFPLAY, TrainingSettings
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import known_keys, number_in, one_of, plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import fresh_folder
from tabletop.inputs.terminal import say
from tabletop.play.places import place_named

app = typer.Typer()

_MAX_SEEDS = 1000
_SETTINGS_CLASSES: dict[str, type[TrainingSettings]] = {SELFPLAY: SelfPlaySettings, SB3: Sb3Settings}
_TRAINER_MODULES = {SELFPLAY: "experiments.selfplay.trainer", SB3: "experiments.training.sb3"}  # both import torch

Role = Annotated[str | None, typer.Option(help="The learner's role, side or seat. By default it learns all of them.")]
Out = Annotated[Path | None, typer.Option(help="The run's folder. By default it is a new one under runs/.")]
Device = Annotated[str | None, typer.Option(help="The torch device for the updates: cpu (the default), cuda or mps.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="A TOML file of settings.")]
Changes = Annotated[list[str] | None, typer.Option("--set", help="Change any setting, as KEY=VALUE. Can be repeated.")]
Algo = Annotated[
    str | None,
    typer.Option(
        help="The trainer. selfplay (the default) trains one policy for every seat. sb3 trains MaskablePPO "
        "in one seat, against --table and --seat. A stored run or a settings file names its own trainer."
    ),
]


@app.command("train", **WITH_GAME_OPTIONS)
def train_command(
    context: typer.Context,
    game: GameName,
    algo: Algo = None,
    settings: SettingsFile = None,
    changes: Changes = None,
    role: Role = None,
    table: Annotated[str | None, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")] = None,
    seats: Seats = None,
    steps: Annotated[int | None, whole_option(help="How many of the learner's decisions to train on.")] = None,
    seed: Annotated[
        int | None, whole_option(help="The seed of the deals and of all other randomness. By default it is 0.")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(help="Train one run for each seed. Give a count such as 3, or a list such as 1,2,5.")
    ] = None,
    reward: Annotated[
        str | None,
        typer.Option(help="The reward: win, or the name of a shaping reward to add to it, such as survival."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="The observation encoder: flat, memory, guarded, history or oracle.")
    ] = None,
    checkpoints: Annotated[
        int | None, whole_option(help="The number of evenly spaced checkpoints to keep and evaluate.")
    ] = None,
    device: Device = None,
    out: Out = None,
    resume: Annotated[Path | None, typer.Option(help="Resume the run in this folder.")] = None,
    network: Annotated[
        str | None, typer.Option(help="Your own torch module to train by self-play, as file.py:Class.")
    ] = None,
    workers: Annotated[
        int | None,
        whole_option(help="The number of CPU cores for self-play. By default it uses all that are available."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Collect self-play's rollouts on this Ray cluster.")
    ] = None,
) -> None:
    """Train a policy. Its folder can then be named as an agent. Flags override a settings file."""
    stored_runs = [] if resume is None else _runs_to_resume(user_path(resume), out, seeds, seed or 0)
    settings_files = [file for run in stored_runs for file in run.settings_files()]
    if settings is not None:
        settings_files.append(settings)
    for file in settings_files:
        announce_code(file)
    algo = _algorithm(algo, settings_files)

    options = options_of(context)
    rules = rules_of(game, **options)
    place = None if role is None else place_named(rules, role)
    flags = _given(
        role=place, steps=steps, seed=seed, reward=reward, encoder=encoder, checkpoints=checkpoints, device=device
    )
    flags |= _selfplay_flags(algo, network=network, workers=workers, ray=ray)
    flags |= _co_players(algo, table, seats)
    flags |= _without_aliases(algo, _read_changes(changes))
    if stored_runs:
        game = game_to_resume(game, stored_runs[0].env_id())  # also for any seeds that have not begun
    request = _Request(algo, game, options, settings, flags)

    if resume is not None and stored_runs:
        _resume_runs(request, stored_runs, user_path(resume))
        may_have_new_seeds = out is not None and seeds is not None
        if not may_have_new_seeds:
            return
    new_settings = request.settings()
    folder = out or _new_folder(context, rules.name, "any" if place is None else place)
    _start_runs(new_settings, folder, seeds, stored_runs)


@dataclass(frozen=True)
class _Request:
    """What a `renegade train` command asks for."""

    algo: str
    game: str
    options: Json
    settings_file: Path | None
    flags: Json

    def settings(self, stored_run: RunFolder | None = None) -> TrainingSettings:
        """The settings file goes on top of a stored run's settings, and the flags go on top of both."""
        values: Json = {}
        if stored_run is not None:
            for file in stored_run.settings_files():
                values = self._with_file(values, file)
        if self.settings_file is not None:
            values = self._with_file(values, self.settings_file)

        rules = rules_of(self.game)
        game = self.game
        if plain(game) == rules.name:  # the command names no version, so a file may
            game = values.get("game", game)
        if "players" in self.options:
            values.pop("table_sizes", None)
        values |= self.flags
        options = known_keys("option", values.get("options", {}), rules.options) | self.options
        return _SETTINGS_CLASSES[self.algo].read(values | {"game": game, "options": options})

    def _with_file(self, values: Json, file: Path) -> Json:
        """Add a file's settings. They are checked at once, so that an error can name the file."""
        given = read_settings(file)
        game_name = rules_of(self.game).name
        network = _given(network=self.flags.get("network"))  # the file's encoder or options may need it
        try:
            values = values | _without_aliases(self.algo, given)
            checked = _SETTINGS_CLASSES[self.algo].read({"game": self.game} | values | network)
            if checked.rules().name != game_name:
                raise ValueError(f"These settings are for {values['game']}, not for {game_name}.")
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
        return values


def _algorithm(named: str | None, settings_files: list[Path]) -> str:
    """The trainer that `--algo` names, or else the first settings file, or else the default."""
    if named is None and settings_files:
        named = read_settings(settings_files[0]).get("algo")
    return one_of("algorithm", named or DEFAULT_ALGO, list(_SETTINGS_CLASSES))


def _selfplay_flags(algo: str, **flags: Any) -> Json:
    given = _given(**flags)
    if given and algo != SELFPLAY:
        first_flag = next(iter(given))
        raise ValueError(f"--{first_flag} belongs to --algo selfplay.")
    return given


def _co_players(algo: str, table: str | None, seats: list[str] | None) -> Json:
    """The settings that `--table` and `--seat` stand for."""
    if not seats:
        return _given(opponents=table)
    if algo == SB3:
        return {"opponents": _given(table=table) | seat_agents(seats)}
    return _given(opponents=table, seats=seat_agents(seats))


def _without_aliases(algo: str, given: Json) -> Json:
    """Settings under their own names. One that only the other trainer has is an error that names that trainer."""
    chosen = _SETTINGS_CLASSES[algo]
    values = chosen.without_aliases(given)
    for name in values:
        if name in chosen.names():
            continue
        for other in _SETTINGS_CLASSES.values():
            if name in other.names() or name in other.ALIASES:
                raise ValueError(f"The setting {name!r} belongs to --algo {other.ALGO}.")
    return values


def _runs_to_resume(folder: Path, out: Path | None, seeds: str | None, first_seed: int) -> list[RunFolder]:
    """The run in `folder`, or each seed's run in it."""
    if out is not None and folder.resolve() != user_path(out).resolve():
        raise ValueError("A run resumes in its own folder: give --resume or --out, not both.")
    if seeds:
        paths = list(_folders_by_seed(folder, seeds, first_seed).values())
    else:
        paths = [folder, *sorted(folder.glob("seed-*"))]
    runs = [RunFolder(path) for path in paths if RunFolder(path).settings.is_file()]
    # With --out, an empty folder starts a new run. One command then also serves a run that was killed as it started.
    if not runs and out is None:
        raise ValueError(f"{folder} holds no self-play run or SB3 run to resume: it has no settings.toml.")
    return runs


def _resume_runs(request: _Request, runs: list[RunFolder], named_folder: Path) -> None:
    for run in runs:
        flags = dict(request.flags)
        if run.path != named_folder:  # one of several seeds, whose own seed overrides --seed
            flags["seed"] = run.stored_settings().get("seed", 0)
        settings = dataclasses.replace(request, flags=flags).settings(run)
        _train(settings, run.path, resume=True)


def _start_runs(settings: TrainingSettings, folder: Path, seeds: str | None, resumed: list[RunFolder]) -> None:
    """Train a new run, or one for each seed that has not just been resumed."""
    resumed_paths = [run.path for run in resumed]
    new_runs = {}
    for seed, path in _folders_by_seed(folder, seeds, settings.seed).items():
        if user_path(path) not in resumed_paths:
            RunFolder(path).check_is_new()
            new_runs[path] = dataclasses.replace(settings, seed=seed)

    # Every run's settings are written first, so that --resume also finds the seeds that have not begun.
    for path, run_settings in new_runs.items():
        _write_settings(run_settings, RunFolder(path))
    for path, run_settings in new_runs.items():
        _train(run_settings, path, resume=False)


def _write_settings(settings: TrainingSettings, folder: RunFolder) -> None:
    # Building the trainer reports any mistake before a file is written, and completes the settings.
    trainer = _trainer_module(settings.ALGO).Trainer(settings, folder)
    folder.begin(trainer.settings.as_data())


def _train(settings: TrainingSettings, folder: Path, resume: bool) -> None:
    policy = _trainer_module(settings.ALGO).train(settings, folder, resume=resume, progress=True)
    network = RunFolder(folder).stored_settings().get("network")
    if network is None or network == MLP:
        say(f"Saved {policy}. You can use this path, or its folder, as an agent's name.")
    else:
        say(f"Saved {policy}. You can use {network}@{folder} as an agent's name.")


def _trainer_module(algo: str) -> ModuleType:
    require("train", "Training")
    return importlib.import_module(_TRAINER_MODULES[algo])


def _folders_by_seed(folder: Path, seeds: str | None, first_seed: int) -> dict[int, Path]:
    if seeds is None:
        return {first_seed: folder}
    return {seed: folder / f"seed-{seed}" for seed in _read_seeds(seeds, first_seed)}


def _read_seeds(text: str, first_seed: int) -> list[int]:
    """The seeds that `--seeds` asks for: a list, or a count of seeds from `first_seed` on."""
    if "," in text:
        seeds = [number_in(entry) for entry in text.strip().removesuffix(",").split(",")]
        if all(isinstance(seed, int) and seed >= 0 for seed in seeds):
            return seeds
    else:
        count = number_in(text.strip())
        if isinstance(count, int) and 1 <= count <= _MAX_SEEDS:
            return list(range(first_seed, first_seed + count))
    raise ValueError(f"--seeds takes a count from 1 to {_MAX_SEEDS}, or a list such as 1,2,5; not {text!r}.")


def _read_changes(entries: list[str] | None) -> Json:
    """The settings of `--set KEY=VALUE`."""
    changes = {}
    for entry in entries or ():
        key, equals, text = entry.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {entry!r}.")
        changes[plain(key)] = _read_value(text)
    return changes


def _read_value(text: str) -> Any:
    """A value is JSON if it can be, and otherwise text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return json.loads(text, parse_float=number_in)
    except json.JSONDecodeError:
        return text


def _given(**flags: Any) -> Json:
    """The flags that the user has given."""
    return {name: value for name, value in flags.items() if value is not None}


def _new_folder(context: typer.Context, game: str, label: object) -> Path:
    """A new folder under runs/. It is removed again if the command leaves it empty."""
    label = str(label).replace(":", "-")  # Windows allows no colon
    folder = fresh_folder(Path("runs", time.strftime(f"{game}-{label}-%Y%m%d-%H%M%S")))

    @context.call_on_close
    def remove_if_empty() -> None:
        with contextlib.suppress(OSError):
            os.removedirs(folder)

    return folder


@app.command("exploit", **WITH_GAME_OPTIONS)
def exploit_command(
    context: typer.Context,
    game: GameName,
    agent: Annotated[str, typer.Argument(help=f"The fixed agent to exploit: {AGENT_HELP}.")],
    role: Role = None,
    steps: Annotated[
        int | None,
        whole_option(help="How many of the learner's decisions to train on. By default it is the benchmark's budget."),
    ] = None,
    games: Games = 10_000,
    seed: Seed = 0,
    average: Annotated[
        bool, typer.Option(help="Also report the mean over roles, or over seats in a game without fixed roles.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option(help="Try several attackers, and evaluate the best one on new deals.")
    ] = False,
    changes: Changes = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Train a best response against copies of one agent. Its gain is a lower bound on the agent's exploitability."""
    options = options_of(context)
    settings = _given(device=device) | SelfPlaySettings.without_aliases(_read_changes(changes))
    out = out or _new_folder(context, rules_of(game).name, "exploit")
    rows = exploit(
        game,
        agent,
        out,
        role=role,
        steps=steps,
        games=games,
        seed=seed,
        settings=settings,
        average=average,
        thorough=thorough,
        progress=True,
        **options,
    )
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=2))
        return
    if thorough:
        _print_attackers(scan_frame(user_path(out) / TRIALS_FILE).collect())
        say(f"The best of them, {rows['attacker'][0]}, on fresh deals:")
    print_comparison(rows)
    say(f"Each gain is a lower bound: a stronger learner may find more. The training run is in {out}.")


def _print_attackers(trials: pl.DataFrame) -> None:
    rows = []
    for name, gain, low, high, games in trials.select("attacker", "difference", "low", "high", "games").rows():
        rows.append([name, f"{100 * gain:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}", f"{games:,}"])
    headings = ["attacker", "gain", "95% interval", "deals"]
    print_table("Each attacker's mean gain in points, on the deals used to select the best one", headings, rows, 1)


@app.command("curves")
def curves_command(
    runs: Annotated[list[Path], typer.Argument(help="Folders of training runs that kept checkpoints.")],
    out: Annotated[Path, typer.Option(help="The .png or .pdf file to write.")],
) -> None:
    """Plot each run's gain over the heuristic against its training time."""
    from experiments.training.curves import plot_learning_curves  # imports matplotlib, which is slow to load

    plot_learning_curves(runs, out)

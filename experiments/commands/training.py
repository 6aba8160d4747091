"""`renegade train`, `exploit` and `curves`."""

import dataclasses
import json
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.extras import require
from agents.games import continued, rules_of
from agents.names import place_named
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
from experiments.evaluation.summary import print_comparison
from experiments.selfplay import best_response as exploits
from experiments.selfplay.settings import Settings, without_aliases
from experiments.settings_files import read_settings
from experiments.training.runs import RunFolder
from tabletop.inputs.checks import known_keys, look_up, number_in, plain

app = typer.Typer()

_MOST_SEEDS = 1000

Role = Annotated[str | None, typer.Option(help="The learner's role or seat. By default each in turn.")]
Out = Annotated[Path | None, typer.Option(help="The run's folder. By default a new one under runs/.")]
Device = Annotated[str | None, typer.Option(help="torch's device for the updates: cpu by default, or cuda.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="A TOML file of self-play settings.")]
Changes = Annotated[list[str] | None, typer.Option("--set", help="KEY=VALUE: any self-play setting. Can be repeated.")]


@app.command("train", **WITH_GAME_OPTIONS)
def train_command(
    context: typer.Context,
    game: GameName,
    algo: Annotated[
        str | None, typer.Option(help="sb3 (the default): MaskablePPO in one seat. selfplay: one policy for all.")
    ] = None,
    settings: SettingsFile = None,
    changes: Changes = None,
    role: Role = None,
    table: Annotated[str | None, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")] = None,
    seats: Seats = None,
    steps: Annotated[int | None, whole_option(help="How many of the learner's decisions to train on.")] = None,
    seed: Annotated[int | None, whole_option(help="Decides the deals and all randomness. 0 by default.")] = None,
    seeds: Annotated[str | None, typer.Option(help="A run for each seed: a count such as 3, or a list: 1,2,5.")] = None,
    reward: Annotated[str | None, typer.Option(help="win, or a shaping on top of it: survival.")] = None,
    encoder: Annotated[str | None, typer.Option(help="flat, history or oracle.")] = None,
    checkpoints: Annotated[int | None, whole_option(help="How many to keep and evaluate, evenly spaced.")] = None,
    device: Device = None,
    out: Out = None,
    resume: Annotated[Path | None, typer.Option(help="Go on with the self-play run in this folder.")] = None,
) -> None:
    """Train a policy. Its folder can then be named as an agent. Flags go on top of a settings file."""
    needs_selfplay = bool(settings or changes or resume)
    algo = look_up(
        "algorithm", algo or ("selfplay" if needs_selfplay else "sb3"), {name: name for name in ("sb3", "selfplay")}
    )
    options = options_of(context, game)
    rules = rules_of(game, **options)
    place = None if role is None else place_named(rules, role)
    flags = _given(role=place, steps=steps, seed=seed, reward=reward, encoder=encoder)
    flags |= _given(checkpoints=checkpoints, device=device)
    if resume and out and resume != out:
        raise ValueError("A run goes on in its own folder: give --resume or --out, not both.")
    folder = resume or out or _new_folder(rules.name, "any" if place is None else place)
    if algo == "sb3" and needs_selfplay:
        raise ValueError("--settings, --set and --resume belong to --algo selfplay.")
    if algo == "sb3":
        opponents = {"table": table or "heuristic", **seat_agents(seats)}
        return _train_sb3(
            game, {"steps": 2_000_000, **flags, "opponents": opponents, "options": options}, seeds, folder
        )
    if seats:
        raise ValueError("Self-play draws one opponent for a whole table: use --table or `opponents`, not --seat.")
    flags |= _given(opponents=table) | _read_changes(changes)
    if resume:
        return _resume(game, settings, flags, options, seeds, resume)
    return _train_selfplay(_layered(game, [settings], flags, options), seeds, folder)


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _new_folder(game: str, what: object) -> Path:
    return Path("runs", time.strftime(f"{game}-{what}-%Y%m%d-%H%M%S"))


def _read_changes(entries: list[str] | None) -> dict[str, Any]:
    changes = {}
    for entry in entries or ():
        key, equals, text = entry.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {entry!r}.")
        try:
            changes[plain(key)] = json.loads(
                text.lower() if text.lower() in ("true", "false") else text, parse_float=number_in
            )
        except json.JSONDecodeError:
            changes[plain(key)] = text
    return without_aliases(changes)


def _layered(game: str, files: list[Path | None], flags: dict[str, Any], options: dict[str, Any]) -> Settings:
    """Settings from files, each on top of the one before, and from flags on top of all."""
    rules, values = rules_of(game), dict[str, Any]()
    for file in filter(None, files):
        given = read_settings(file)
        try:
            values |= without_aliases(given)
            if Settings.read({"game": game} | values).rules().name != rules.name:
                raise ValueError(f"These settings are for {values['game']}, not for {rules.name}.")
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
    if "players" in options:
        values.pop("table_sizes", None)
    if plain(game) == rules.name:  # a file may say which version
        game = values.get("game", game)
    values |= flags
    options = known_keys("option", values.get("options", {}), rules.options) | options
    return Settings.read(values | {"game": game, "options": options})


def _runs(seeds: str | None, first: int, folder: Path) -> dict[int, Path]:
    if seeds is None:
        return {first: folder}
    numbers = [number_in(each) for each in seeds.strip().removesuffix(",").split(",")]
    if any(not isinstance(each, int) or each < 0 for each in numbers) or (
        "," not in seeds and not 1 <= numbers[0] <= _MOST_SEEDS
    ):
        raise ValueError(f"--seeds takes a count from 1 to {_MOST_SEEDS}, or a list such as 1,2,5; not {seeds!r}.")
    return {seed: folder / f"seed-{seed}" for seed in (numbers if "," in seeds else range(first, first + numbers[0]))}


def _announce(policy: Path) -> None:
    print(f"Saved {policy}. Name it, or its folder, as an agent.")


def _train_sb3(game: str, values: dict[str, Any], seeds: str | None, folder: Path) -> None:
    require("train", "Training")
    from experiments.training import sb3 as train_sb3

    for seed, out in _runs(seeds, values.get("seed", 0), folder).items():
        settings = dataclasses.replace(train_sb3.Settings(game, **values), seed=seed)
        _announce(train_sb3.train(settings, out, progress=True))


def _train_selfplay(settings: Settings, seeds: str | None, folder: Path) -> None:
    require("train", "Training")
    from experiments.selfplay.trainer import prepare, train

    runs = {out: dataclasses.replace(settings, seed=seed) for seed, out in _runs(seeds, settings.seed, folder).items()}
    for out in runs:
        RunFolder(out).check_is_new()
    for out, own in runs.items():  # so that --resume finds the seeds that had not begun, too
        prepare(own, out)
    for out, own in runs.items():
        _announce(train(own, out, progress=True))


def _resume(
    game: str, file: Path | None, flags: dict[str, Any], options: dict[str, Any], seeds: str | None, folder: Path
) -> None:
    """Go on with the run in `folder`, or with each seed's run in it."""
    require("train", "Training")
    from experiments.selfplay.trainer import train

    folders = _runs(seeds, flags.get("seed", 0), folder).values() if seeds else [folder, *sorted(folder.glob("seed-*"))]
    runs = [RunFolder(each) for each in folders if RunFolder(each).settings.is_file()]
    if not runs:
        raise ValueError(f"{folder} holds no self-play run to go on with: it has no settings.toml.")
    game = continued(game, runs[0].env_id())  # also for the seeds that had not begun
    for run in runs:
        own = {} if run.path == folder else {"seed": read_settings(run.settings).get("seed", 0)}
        _announce(
            train(_layered(game, [run.settings, file], flags | own, options), run.path, resume=True, progress=True)
        )


@app.command("exploit", **WITH_GAME_OPTIONS)
def exploit_command(
    context: typer.Context,
    game: GameName,
    agent: Annotated[str, typer.Argument(help=f"The frozen agent: {AGENT_HELP}.")],
    role: Role = None,
    steps: Annotated[int, whole_option(help="How many of the learner's decisions to train on.")] = Settings.steps,
    games: Games = 10_000,
    seed: Seed = 0,
    changes: Changes = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Train a fresh learner against a table of one agent. Its gain is a lower bound on what the agent gives away."""
    options, settings = options_of(context, game), _given(device=device) | _read_changes(changes)
    out = out or _new_folder(rules_of(game).name, "exploit")
    more: dict[str, Any] = {"role": role, "steps": steps, "games": games, "seed": seed, "settings": settings}
    rows = exploits.exploit(game, agent, out, progress=True, **more, **options)
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=2))
    else:
        print_comparison(rows)
        print(f"Each gain is a lower bound: a stronger learner may find more. This one is in {out}.")


@app.command("curves")
def curves_command(
    runs: Annotated[list[Path], typer.Argument(help="Folders of training runs that kept checkpoints.")],
    out: Annotated[Path, typer.Option(help="The figure to write: a .png or a .pdf.")],
) -> None:
    """Plot each run's gain on the heuristic against its time."""
    from experiments.training.curves import plot_learning_curves

    plot_learning_curves(runs, out)

"""`renegade train`, `exploit` and `curves`."""

import contextlib
import dataclasses
import importlib
import json
import os
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.extras import require
from agents.games import game_to_resume, rules_of
from agents.lineups import place_named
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
from experiments.selfplay import settings as selfplay_settings
from experiments.selfplay.settings import MLP, without_aliases
from experiments.settings_files import announce_code, read_settings, with_own_keys
from experiments.training import sb3_settings
from experiments.training.runs import RunFolder
from tabletop.inputs.checks import known_keys, look_up, number_in, plain
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import fresh_folder
from tabletop.inputs.terminal import notice, say

app = typer.Typer()

_MOST_SEEDS = 1000
_SB3_STEPS = 2_000_000
_SETTINGS = {"sb3": sb3_settings, "selfplay": selfplay_settings}
_TRAINERS = {"sb3": "experiments.training.sb3", "selfplay": "experiments.selfplay.trainer"}

Role = Annotated[str | None, typer.Option(help="The learner's role or seat. By default each in turn.")]
Out = Annotated[Path | None, typer.Option(help="The run's folder. By default a new one under runs/.")]
Device = Annotated[str | None, typer.Option(help="torch's device for the updates: cpu by default, or cuda.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="A TOML file of settings.")]
Changes = Annotated[list[str] | None, typer.Option("--set", help="KEY=VALUE: any setting. Can be repeated.")]


@app.command("train", **WITH_GAME_OPTIONS)
def train_command(
    context: typer.Context,
    game: GameName,
    algo: Annotated[
        str | None,
        typer.Option(
            help="sb3: MaskablePPO in one seat. selfplay: one policy for all. "
            "By default sb3, but selfplay with --settings, --set, --network, --workers or --ray."
        ),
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
    encoder: Annotated[str | None, typer.Option(help="flat, memory, history or oracle.")] = None,
    checkpoints: Annotated[int | None, whole_option(help="How many to keep and evaluate, evenly spaced.")] = None,
    device: Device = None,
    out: Out = None,
    resume: Annotated[Path | None, typer.Option(help="Go on with the run in this folder.")] = None,
    network: Annotated[str | None, typer.Option(help="Your own torch module, for self-play: file.py:Class.")] = None,
    workers: Annotated[int | None, whole_option(help="Cores for self-play. By default all that it may use.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play self-play's games on this cluster.")] = None,
) -> None:
    """Train a policy. Its folder can then be named as an agent. Flags go on top of a settings file."""
    if resume and out and user_path(resume).resolve() != user_path(out).resolve():
        raise ValueError("A run goes on in its own folder: give --resume or --out, not both.")
    resume = resume and user_path(resume)
    runs = _stored_runs(resume, seeds, seed or 0) if resume else []
    if resume and not runs and not out:  # with --out, the same command serves a run that was killed as it started
        raise ValueError(f"{resume} holds no self-play run or SB3 run to go on with: it has no settings.toml.")
    for file in filter(None, [settings, *(run.settings for run in runs)]):
        announce_code(file)
    for_selfplay = _given(network=network, workers=workers, ray=ray)
    algo = _algorithm(algo, runs[0].settings if runs else settings, bool(changes or for_selfplay))
    options = options_of(context, game)
    rules = rules_of(game, **options)
    place = None if role is None else place_named(rules, role)
    flags = _given(role=place, steps=steps, seed=seed, reward=reward, encoder=encoder)
    flags |= _given(checkpoints=checkpoints, device=device) | for_selfplay
    if algo == "sb3" and for_selfplay:
        raise ValueError(f"--{next(iter(for_selfplay))} belongs to --algo selfplay.")
    if algo == "selfplay" and seats:
        raise ValueError("Self-play draws its opponents by their shares: use --table or `opponents`, not --seat.")
    flags |= _given(opponents=_given(table=table) | seat_agents(seats) if seats else table)
    flags |= with_own_keys(_read_changes(changes), _SETTINGS[algo].ALIASES, algo)
    if runs:
        game = game_to_resume(game, runs[0].env_id())  # also for the seeds that had not begun
        for run in runs:
            own = {} if run.path == resume else {"seed": read_settings(run.settings).get("seed", 0)}
            _train(algo, _layered(algo, game, [run.settings, settings], flags | own, options), run.path, resume=True)
        if not (out and seeds):
            return
    chosen = _layered(algo, game, [settings], flags, options)
    folder = out or _new_folder(context, rules.name, "any" if place is None else place)
    new = {path: dataclasses.replace(chosen, seed=each) for each, path in _runs(seeds, chosen.seed, folder).items()}
    new = {path: each for path, each in new.items() if user_path(path) not in [run.path for run in runs]}
    for path in new:
        RunFolder(path).check_is_new()
    for path, own_settings in new.items():  # so that --resume finds the seeds that had not begun, too
        _trainer(algo).prepare(own_settings, path)
    for path, own_settings in new.items():
        _train(algo, own_settings, path)


def _algorithm(named: str | None, file: Path | None, has_changes: bool) -> str:
    """A settings file that names none is for self-play."""
    if named is None and file is not None:
        named = read_settings(file).get("algo", "selfplay")
    if named is None and has_changes:
        notice("These flags choose self-play. For SB3, give --algo sb3.")
    return look_up("algorithm", named or ("selfplay" if has_changes else "sb3"), {name: name for name in _TRAINERS})


def _stored_runs(folder: Path, seeds: str | None, first: int) -> list[RunFolder]:
    """The run in `folder`, or each seed's run in it."""
    folders = _runs(seeds, first, folder).values() if seeds else [folder, *sorted(folder.glob("seed-*"))]
    return [RunFolder(each) for each in folders if RunFolder(each).settings.is_file()]


def _trainer(algo: str) -> Any:
    require("train", "Training")
    return importlib.import_module(_TRAINERS[algo])


def _train(algo: str, settings: Any, folder: Path, resume: bool = False) -> None:
    policy = _trainer(algo).train(settings, folder, resume=resume, progress=True)
    network = read_settings(RunFolder(folder).settings).get("network", MLP)
    say(f"Saved {policy}. Name {'it, or its folder,' if network == MLP else f'{network}@{folder}'} as an agent.")


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _new_folder(context: typer.Context, game: str, what: object) -> Path:
    folder = fresh_folder(Path("runs", time.strftime(f"{game}-{what}-%Y%m%d-%H%M%S")))

    @context.call_on_close
    def remove_if_empty() -> None:
        with contextlib.suppress(OSError):
            os.removedirs(folder)

    return folder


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
    return changes


def _layered(algo: str, game: str, files: list[Path | None], flags: dict[str, Any], options: dict[str, Any]) -> Any:
    """Settings from files, each on top of the one before, and from flags on top of all."""
    rules, kind = rules_of(game), _SETTINGS[algo].Settings
    values: dict[str, Any] = {"steps": _SB3_STEPS} if algo == "sb3" else {}
    for file in filter(None, files):
        given = read_settings(file)
        try:
            values |= with_own_keys(given, _SETTINGS[algo].ALIASES, algo)
            if kind.read({"game": game} | values | _given(network=flags.get("network"))).rules().name != rules.name:
                raise ValueError(f"These settings are for {values['game']}, not for {rules.name}.")
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
    if "players" in options:
        values.pop("table_sizes", None)
    if plain(game) == rules.name:  # a file may say which version
        game = values.get("game", game)
    values |= flags
    options = known_keys("option", values.get("options", {}), rules.options) | options
    return kind.read(values | {"game": game, "options": options})


def _runs(seeds: str | None, first: int, folder: Path) -> dict[int, Path]:
    if seeds is None:
        return {first: folder}
    numbers = [number_in(each) for each in seeds.strip().removesuffix(",").split(",")]
    if any(not isinstance(each, int) or each < 0 for each in numbers) or (
        "," not in seeds and not 1 <= numbers[0] <= _MOST_SEEDS
    ):
        raise ValueError(f"--seeds takes a count from 1 to {_MOST_SEEDS}, or a list such as 1,2,5; not {seeds!r}.")
    return {seed: folder / f"seed-{seed}" for seed in (numbers if "," in seeds else range(first, first + numbers[0]))}


@app.command("exploit", **WITH_GAME_OPTIONS)
def exploit_command(
    context: typer.Context,
    game: GameName,
    agent: Annotated[str, typer.Argument(help=f"The frozen agent: {AGENT_HELP}.")],
    role: Role = None,
    steps: Annotated[int | None, whole_option(help="The learner's decisions. By default the benchmark's.")] = None,
    games: Games = 10_000,
    seed: Seed = 0,
    average: Annotated[bool, typer.Option(help="Also give the mean over roles, or in Millions over seats.")] = False,
    changes: Changes = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Train a best response to a table of one agent. Its gain is a lower bound on what the agent gives away."""
    options, settings = options_of(context, game), _given(device=device) | without_aliases(_read_changes(changes))
    out = out or _new_folder(context, rules_of(game).name, "exploit")
    more: dict[str, Any] = {"role": role, "steps": steps, "games": games, "seed": seed, "settings": settings}
    rows = exploits.exploit(game, agent, out, average=average, progress=True, **more, **options)
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=2))
    else:
        print_comparison(rows)
        say(f"Each gain is a lower bound: a stronger learner may find more. This one is in {out}.")


@app.command("curves")
def curves_command(
    runs: Annotated[list[Path], typer.Argument(help="Folders of training runs that kept checkpoints.")],
    out: Annotated[Path, typer.Option(help="The figure to write: a .png or a .pdf.")],
) -> None:
    """Plot each run's gain on the heuristic against its time."""
    from experiments.training.curves import plot_learning_curves

    plot_learning_curves(runs, out)

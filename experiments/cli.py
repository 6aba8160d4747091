"""The `renegade` command."""

import json
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.extras import MissingExtra, require
from agents.games import game_names, rules_of
from agents.names import place_named
from experiments import demo, results
from experiments.comparisons import compare
from experiments.flags import game_options, seat_agents
from experiments.matches import summarise_match
from experiments.reports import match_report, print_comparison, print_match
from experiments.stats import Summary
from tabletop.checks import look_up
from tabletop.ruleset import Json

app = typer.Typer(
    help="Hidden roles and bluffing: matches, training and benchmarks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_WITH_GAME_OPTIONS: dict[str, Any] = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "epilog": "A game's own options are flags too, after its name: --players 6, --official, --without duel,jail.",
}
_AGENT = "random, heuristic, heuristic:STYLE, a policy's path, or file.py:Class"

GameName = Annotated[str, typer.Argument(metavar="GAME", help=" or ".join(game_names()))]
Table = Annotated[str, typer.Option(help=f"The agent in every other seat: {_AGENT}.")]
Seats = Annotated[list[str] | None, typer.Option("--seat", help="ROLE=AGENT or NUMBER=AGENT. Can be repeated.")]
Games = Annotated[int, typer.Option(help="How many deals to play.")]
Seed = Annotated[int, typer.Option(help="Decides the deals and all chance.")]
WorkerCount = Annotated[int, typer.Option("--workers", help="Local processes.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the games over this Ray cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def _options(context: typer.Context, game: str) -> dict[str, Any]:
    return game_options(game, context.args, [flag for each in context.command.params for flag in each.opts])


def _print_report(report: Json, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_match(report)


@app.command("match", **_WITH_GAME_OPTIONS)
def match_command(
    context: typer.Context,
    game: GameName,
    table: Table = "heuristic",
    seats: Seats = None,
    games: Games = 10_000,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="Write the rows to this Parquet file. A killed run resumes.")] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Play one of N ranges of the games.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, and report win rates with 95% intervals."""
    where: dict[str, Any] = {"out": out, "workers": workers, "ray": ray, "shard": shard, "progress": True}
    options = _options(context, game)
    report = summarise_match(game, table=table, seats=seat_agents(seats), games=games, seed=seed, **where, **options)
    _print_report(report, as_json)


@app.command("compare", **_WITH_GAME_OPTIONS)
def compare_command(
    context: typer.Context,
    game: GameName,
    first: Annotated[str, typer.Argument(help=_AGENT)],
    second: Annotated[str, typer.Argument(help="The agent to measure it against.")],
    role: Annotated[
        str | None, typer.Option(help="A role or a seat's number. By default each role, or seat 0.")
    ] = None,
    table: Table = "heuristic",
    seats: Seats = None,
    games: Games = 10_000,
    seed: Seed = 0,
    workers: WorkerCount = 1,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Give the paired difference in win rate of two agents, on the same deals in the same place."""
    first, second, *context.args = _agents_first([first, second, *context.args], rules_of(game).options)
    more: dict[str, Any] = {"workers": workers, "ray": ray, "progress": True, **_options(context, game)}
    rows = compare(
        game, first, second, role=role, table=table, seats=seat_agents(seats), games=games, seed=seed, **more
    )
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=2))
    else:
        print_comparison(rows)


def _agents_first(words: list[str], defaults: Json) -> list[str]:
    """Typer does not know a game's flags, and takes them for the agents if they come before those."""
    switches = {f"--{no}{name}" for name, value in defaults.items() if isinstance(value, bool) for no in ("", "no-")}
    agents, flags, is_value = [], [], False
    for word in words:
        if is_value or word.startswith("--"):
            flags.append(word)
            is_value = not is_value and "=" not in word and word not in switches
        else:
            agents.append(word)
    if len(agents) != 2:
        raise ValueError(f"compare takes two agents, and was given {len(agents)}: {' '.join(words)}")
    return agents + flags


@app.command("merge")
def merge_command(
    shards: Annotated[list[Path], typer.Argument(help="The files of all the shards of one match.")],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    as_json: AsJson = False,
) -> None:
    """Join the shards of a match, and report on the whole."""
    head = results.merge_results(shards, out)
    rules = rules_of(head["env_id"].rpartition("_")[0], **head["options"])
    summary = Summary.empty(rules.ratios)
    for rows in results.read_in_parts(out):
        summary.add(rows)
    _print_report(match_report(results.settings_in(head), summary, rules), as_json)


@app.command("train", **_WITH_GAME_OPTIONS)
def train_command(
    context: typer.Context,
    game: GameName,
    algo: Annotated[str, typer.Option(help="sb3: MaskablePPO in one seat.")] = "sb3",
    role: Annotated[str | None, typer.Option(help="The learner's role or seat. By default a random seat.")] = None,
    table: Table = "heuristic",
    seats: Seats = None,
    steps: Annotated[int, typer.Option(help="How many of the learner's decisions to train on.")] = 2_000_000,
    seed: Seed = 0,
    reward: Annotated[str, typer.Option(help="win, or a shaping on top of it: survival.")] = "win",
    encoder: Annotated[str, typer.Option(help="flat, history or oracle.")] = "flat",
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default a new one under runs/.")] = None,
) -> None:
    """Train a policy against fixed opponents. Its folder can then be named as an agent."""
    look_up("algorithm", algo, {"sb3": None})
    options = _options(context, game)
    rules = rules_of(game, **options)
    place = None if role is None else place_named(rules, role)
    require("train", "Training")
    from experiments.train_sb3 import Settings, train

    opponents = {"table": table, **seat_agents(seats)}
    out = out or Path("runs", time.strftime(f"{rules.name}-{'any' if place is None else place}-%Y%m%d-%H%M%S"))
    policy = train(Settings(game, place, opponents, options, encoder, reward, steps, seed), out, progress=True)
    print(f"Saved {policy}. Name it, or its folder, as an agent.")


@app.command("bench")
def bench_command(
    rounds: Annotated[int, typer.Option(help="Interleaved runs of every measurement; the median is reported.")] = 21,
    seconds: Annotated[float, typer.Option(help="The length of each run.")] = 0.2,
    starts: Annotated[bool, typer.Option(help="Also time cold and warm starts, which takes minutes.")] = True,
    as_json: AsJson = False,
) -> None:
    """Measure decisions a second beside PettingZoo's and OpenSpiel's card games."""
    require("bench", "renegade bench")
    from experiments.bench.suite import print_results, run_suite

    figures = run_suite(rounds, seconds, starts)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print_results(figures)


@app.command("demo")
def demo_command(
    steps: Annotated[int, typer.Option(help="How many decisions to train on.")] = demo.STEPS,
    games: Games = demo.GAMES,
    out: Annotated[Path | None, typer.Option(help="The folder for the results. By default one under runs/.")] = None,
) -> None:
    """Train a Renegade, pit it against the heuristic and a random one, and plot win rates by role."""
    demo.run_demo(out, steps, games)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, MissingExtra) as error:
        if os.environ.get("RENEGADE_DEBUG") or hasattr(error, "__notes__"):  # a note marks a fault in a user's bot
            traceback.print_exc()
        else:
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

"""`renegade score`."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.games import game_choices
from agents.names import make_agent
from experiments.benchmark.report import print_difference, print_score
from experiments.benchmark.scores import Score, check_comparable, is_score_file, read_score
from experiments.benchmark.scoring import score, score_file
from experiments.benchmark.suites import SUITES, find_suite, pool_named
from experiments.commands.flags import AGENT_HELP, AsJson, GameCommand, Ray, WorkerCount, options_of, whole_option
from tabletop.inputs.checks import plain

app = typer.Typer()

_LONGEST_NAME = 100


class _SuiteCommand(GameCommand):
    def game_named(self, word: str) -> str:
        return word if plain(word) in game_choices() else find_suite(word).env_id


@app.command("score", cls=_SuiteCommand, context_settings={"allow_extra_args": True})
def score_command(
    context: typer.Context,
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"A game, or one of the suites {', '.join(SUITES)}.")],
    agent: Annotated[str, typer.Argument(help=f"{AGENT_HELP}; or a stored score's .json file.")],
    against: Annotated[
        str | None, typer.Option(help="Also give the paired difference from this agent or file.")
    ] = None,
    suite: Annotated[str | None, typer.Option(help="Which of the game's suites. By default its main one.")] = None,
    pool: Annotated[str, typer.Option(help="test for a result, or validation for tuning.")] = "test",
    quick: Annotated[bool, typer.Option(help="A rough score, from a tenth of the deals.")] = False,
    deals: Annotated[int | None, whole_option(help="A rough score, from so many deals of each scenario.")] = None,
    exploit: Annotated[bool, typer.Option(help="Also train a best response, and give its gain.")] = False,
    out: Annotated[Path | None, typer.Option(help="A .json file or a folder. By default under runs/scores.")] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Score an agent on a frozen suite, among co-players that it has never met. A killed run resumes."""
    chosen, pool = find_suite(game, suite, options_of(context, game)), pool_named(pool)
    stored = {each: read_score(each) for each in (agent, against) if each is not None and is_score_file(each)}
    for each in (agent, against):  # a mistake is an error now, and not after the first agent's games
        if each is not None and each not in stored:
            make_agent(each, chosen.rules())
    if agent not in stored and against in stored:
        check_comparable(chosen.name, pool, chosen.fingerprint(pool), stored[against])
    if agent in stored and against is not None and against not in stored:
        check_comparable(chosen.name, pool, chosen.fingerprint(pool), stored[agent])
    if agent in stored and (exploit or out or quick or deals):
        raise ValueError(f"{agent} is a stored score, so --exploit, --out, --quick and --deals do not apply to it.")
    more: dict[str, Any] = {"pool": pool, "quick": quick, "deals": deals, "workers": workers, "ray": ray}
    labels = [pool] * (pool != "test") + ["quick"] * quick + [f"{deals}-deals"] * (deals is not None)

    def scored(name: str, out: Path | None, exploit: bool = False) -> Score:
        stem = "-".join([re.sub(r"[^\w-]+", "-", name).strip("-")[-_LONGEST_NAME:], *labels])
        file = score_file(out or Path("runs", "scores", chosen.name, f"{stem}.json"))
        found = score(chosen.name, name, out=file, exploit=exploit, progress=True, **more)
        print(f"Saved {file} and {file.with_suffix('.png')}.", file=sys.stderr)
        return found

    first = stored.get(agent) or scored(agent, out, exploit)
    beside = out and score_file(out).with_stem(f"{score_file(out).stem}-against")
    difference = None if against is None else first.minus(stored.get(against) or scored(against, beside))
    if as_json:
        print(json.dumps(first.as_json() | ({"difference": difference.figures()} if difference else {}), indent=2))
        return
    print_score(first)
    if difference:
        print()
        print_difference(difference)

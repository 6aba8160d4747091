"""`renegade score`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.names import make_agent
from experiments.benchmark.report import labels, print_difference, print_score
from experiments.benchmark.scores import Score, check_comparable, is_score_file, read_score
from experiments.benchmark.scoring import plans_of, score, score_file
from experiments.benchmark.suites import SUITES, find_suite, pool_named
from experiments.commands.flags import (
    AGENT_HELP,
    AsJson,
    Concurrency,
    DryRun,
    GameCommand,
    Ray,
    Transcript,
    WorkerCount,
    options_of,
    whole_option,
)
from experiments.evaluation.costs import show_estimate
from tabletop.inputs.checks import plain
from tabletop.inputs.files import beside
from tabletop.inputs.terminal import notice
from tabletop.registry import game_choices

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
    pool: Annotated[str | None, typer.Option(help="test, the default, for a result; validation for tuning.")] = None,
    quick: Annotated[bool, typer.Option(help="A rough score, from a tenth of the deals.")] = False,
    deals: Annotated[int | None, whole_option(help="A rough score, from so many deals of each scenario.")] = None,
    exploit: Annotated[bool, typer.Option(help="Also train a best response, and give its gain.")] = False,
    out: Annotated[Path | None, typer.Option(help="A .json file or a folder. By default under runs/scores.")] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    as_json: AsJson = False,
    concurrency: Concurrency = 1,
    transcript: Transcript = None,
    is_dry_run: DryRun = False,
) -> None:
    """Score an agent on a frozen suite, among co-players that it has never met. A killed run resumes."""
    chosen = find_suite(game, suite, options_of(context, game))
    stored = {each: read_score(each) for each in (agent, against) if each is not None and is_score_file(each)}
    pool = pool_named(pool or (stored[agent].pool if agent in stored else "test"))
    played = [each for each in (agent, against) if each is not None and each not in stored]
    for each in played:  # a mistake is an error now, and not after the first agent's games
        make_agent(each, chosen.rules())
    for found in stored.values():
        check_comparable(chosen.name, pool, chosen.fingerprint(pool) if played else found.fingerprint, found)
    if agent in stored:
        if exploit or quick or deals or (out and not played):
            raise ValueError(f"{agent} is a stored score, so --exploit, --out, --quick and --deals do not apply to it.")
        deals = stored[agent].results.shape[1] if stored[agent].is_rough else None
    if is_dry_run:
        show_estimate([plan for each in played for plan in plans_of(chosen, each, pool, quick, deals)], as_json)
        return
    more: dict[str, Any] = {
        "concurrency": concurrency,
        "pool": pool,
        "quick": quick,
        "deals": deals,
        "workers": workers,
        "ray": ray,
    }
    marks = [pool] * (pool != "test") + ["quick"] * quick + [f"{deals}-deals"] * (deals is not None)

    def scored(name: str, file: Path, exploit: bool = False) -> Score:
        own = (
            transcript
            if not transcript or name == played[0]
            else beside(transcript.with_suffix(""), f"-against{transcript.suffix}")
        )
        found = score(chosen.name, name, out=file, transcript=own, exploit=exploit, progress=True, **more)
        notice(f"Saved {file} and {file.with_suffix('.png')}.")
        return found

    stem = "-".join([_as_stem(Path(agent).stem if agent in stored else agent), *marks * (agent not in stored)])
    file = score_file(out or Path("runs", "scores", chosen.name, f"{stem}.json"))
    first, second = stored.get(agent) or scored(agent, file, exploit), None
    if against is not None:  # not under its own name, where a score with a best response may lie
        second = stored.get(against) or scored(against, beside(file.with_suffix(""), f"-against{file.suffix}"))
    if as_json:
        difference = {"difference": first.minus(second).figures() | {"labels": labels(second)}} if second else {}
        print(json.dumps(first.as_json() | difference, indent=2))
        return
    print_score(first)
    if second:
        print()
        print_difference(first.minus(second), second)


def _as_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[-_LONGEST_NAME:]

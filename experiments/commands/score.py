"""`renegade score`."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from agents.names import agent_spec, make_agent
from agents.specs import Origin
from experiments.benchmark.attacks import Attacks
from experiments.benchmark.report import labels, print_difference, print_score
from experiments.benchmark.scores import Score, check_comparable, is_score_file, read_score
from experiments.benchmark.scoring import Selection, deals_to_play, plans_of, score_file, scoring
from experiments.benchmark.suites import SUITES, Suite, find_suite, pool_named
from experiments.commands.flags import (
    AGENT_HELP,
    AdjustLuck,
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
from experiments.evaluation.parts import PartStore
from experiments.workers import Workers
from tabletop.core.fingerprints import digest
from tabletop.inputs.checks import plain
from tabletop.inputs.files import beside
from tabletop.inputs.terminal import notice
from tabletop.registry import game_choices

app = typer.Typer()

_LONGEST_STEM = 100  # characters of an agent's name in the name of its score's file


class _SuiteCommand(GameCommand):
    """Its first argument may name a suite in place of a game."""

    def game_named(self, word: str) -> str:
        if plain(word) in game_choices():
            return word
        return find_suite(word).env_id


@app.command("score", cls=_SuiteCommand, context_settings={"allow_extra_args": True})
def score_command(
    context: typer.Context,
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"A game, or one of the suites {', '.join(SUITES)}.")],
    agent: Annotated[
        str, typer.Argument(help=f"The agent to score: {AGENT_HELP}. It can also be a stored score's .json file.")
    ],
    against: Annotated[
        str | None, typer.Option(help="Also report the paired difference from this agent or stored score.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(help="The benchmark suite to play. By default it is the game's main suite.")
    ] = None,
    pool: Annotated[
        str | None,
        typer.Option(help="The pool of opponents: test (the default) for reporting, or validation for tuning."),
    ] = None,
    role: Annotated[str | None, typer.Option(help="Play only this role or side, which gives a partial score.")] = None,
    quick: Annotated[bool, typer.Option(help="Play a tenth of the deals, which gives a rough score.")] = False,
    deals: Annotated[
        int | None, whole_option(help="Play only this many deals of each scenario, which gives a rough score.")
    ] = None,
    exploit: Annotated[bool, typer.Option(help="Also train a best response, and report its gain.")] = False,
    thorough: Annotated[bool, typer.Option(help="Also try several attackers, and report the largest gain.")] = False,
    adjust_luck: AdjustLuck = False,
    out: Annotated[
        Path | None,
        typer.Option(help="The .json file or the folder to write. By default the score goes under runs/scores."),
    ] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    as_json: AsJson = False,
    concurrency: Concurrency = 1,
    transcript: Transcript = None,
    is_dry_run: DryRun = False,
) -> None:
    """Score an agent against the benchmark's held-out opponents. The same command resumes an interrupted run."""
    chosen = find_suite(game, suite, options_of(context))
    names = [agent] if against is None else [agent, against]
    stored = {name: read_score(name) for name in names if is_score_file(name)}
    to_play = [name for name in names if name not in stored]
    if not pool:
        pool = stored[agent].pool if agent in stored else "test"
    pool = pool_named(pool)
    role = chosen.role_named(role)

    # Find every mistake now, and not after the first agent's games.
    names_in_results = {name: make_agent(name, chosen.rules()).name for name in to_play}
    for stored_score in stored.values():
        fingerprint = chosen.fingerprint(pool) if to_play else stored_score.fingerprint
        check_comparable(chosen.name, pool, fingerprint, stored_score)
    if agent in stored:
        if exploit or thorough or quick or deals or role or ((out or adjust_luck) and not to_play):
            flags = "--exploit, --thorough, --adjust-luck, --out, --quick, --deals and --role"
            raise ValueError(f"{agent} is a stored score, so {flags} do not apply to it.")
        deals = _deals_of(stored[agent])
        role = stored[agent].role
        default_file = Path("runs", "scores", chosen.name, f"{_as_stem(Path(agent).stem)}.json")
    else:
        words = _labels_in_name(pool, role, quick, deals)
        default_file = _default_file(chosen, agent, names_in_results[agent], words)
    selection = Selection(chosen, pool, role, deals_to_play(chosen, quick, deals), adjust_luck)
    if against in stored and not set(stored[against].places) & {scenario.key for scenario in selection.scenarios}:
        raise ValueError(f"The scores cannot be compared: {against} was played only as {stored[against].role}.")

    if is_dry_run:
        show_estimate([plan for name in to_play for plan in plans_of(selection, name)], as_json)
        return

    processes = Workers(workers, ray, concurrency)
    with ExitStack() as unfinished:  # the first agent's games are kept until the second's are played too

        def score_of(name: str, file: Path, attacks: Attacks) -> Score:
            if name in stored:
                return stored[name]
            own_transcript = transcript
            if transcript and name != to_play[0]:
                own_transcript = _file_for_against(transcript)
            job = scoring(selection, name, attacks, processes, file, own_transcript, progress=True)
            result = unfinished.enter_context(job)
            notice(f"Saved {file} and {file.with_suffix('.png')}.")
            return result

        file = score_file(out or default_file)
        first = score_of(agent, file, Attacks(exploit, thorough))
        second = None
        if against is not None:
            # It is not saved under its own name, where it could displace a score that has a best response.
            second = score_of(against, _file_for_against(file), Attacks())
    if as_json:
        _print_json(first, second)
    else:
        _print_text(first, second)


def _deals_of(stored: Score) -> int | None:
    """The value of `--deals` that plays the same games as a stored score."""
    return stored.results.shape[1] if stored.is_rough else None


def _labels_in_name(pool: str, role: str | None, quick: bool, deals: int | None) -> list[str]:
    """Words for a file's name that say how the score differs from the full one."""
    words = []
    if pool != "test":
        words.append(pool)
    if role is not None:
        words.append(_as_stem(role))
    if quick:
        words.append("quick")
    if deals is not None:
        words.append(f"{deals}-deals")
    return words


def _default_file(suite: Suite, agent: str, name_in_results: str, words: list[str]) -> Path:
    """Such as `expert-quick.json`. A user's agent gets a hash of its name too, or `a/b` and `a-b` would share one."""
    folder = Path("runs", "scores", suite.name)
    plain_file = folder / f"{'-'.join([_as_stem(agent), *words])}.json"
    spec = agent_spec(agent, suite.rules())
    is_built_in = spec.origin is Origin.DATA and not spec.user_files
    has_begun_there = any(header.get("agent") == name_in_results for header in PartStore.beside(plain_file).headers())
    if is_built_in or has_begun_there:  # the second release put every score there
        return plain_file
    name_hash = digest(name_in_results.encode())[:8]
    return folder / f"{'-'.join([_as_stem(agent), name_hash, *words])}.json"


def _as_stem(name: str) -> str:
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")
    return safe[-_LONGEST_STEM:]


def _file_for_against(file: Path) -> Path:
    """`mine.json` gives `mine-against.json`."""
    return beside(file.with_suffix(""), f"-against{file.suffix}")


def _print_json(first: Score, second: Score | None) -> None:
    report = first.as_json()
    if second is not None:
        report["difference"] = first.minus(second).figures() | {"labels": labels(second)}
    print(json.dumps(report, indent=2))


def _print_text(first: Score, second: Score | None) -> None:
    print_score(first)
    if second is not None:
        print()
        print_difference(first.minus(second), second)

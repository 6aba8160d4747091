"""A dry run: how often a match would call its models, and with how many tokens. No user's agent is asked."""

import copy
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from agents.acting import choose
from agents.text.llm import TextAgent
from experiments.evaluation.plans import Plan
from experiments.evaluation.summary import print_table
from tabletop.play.lineup import Agent, BatchAgent, PythonAgent
from tabletop.play.turn import Turn

_SAMPLE = 100  # games in all, and at least two of each match
_CHARACTERS_A_TOKEN = 3.5
_SCHEMA = {"agent": pl.String(), "calls": pl.Int64(), "prompt_tokens": pl.Int64()}


class _StandIn:
    """It measures the prompts, and makes the heuristic's moves."""

    def __init__(self, agent: PythonAgent | BatchAgent, tally: Counter[str]) -> None:
        self._bot, self._tally = agent.make(), tally

    def act(self, turn: Turn) -> str:
        self._tally.update(calls=1, characters=len(self._bot.prompt(turn)) if isinstance(self._bot, TextAgent) else 0)
        return choose("heuristic", turn.world, 0)


def dry_run(
    game: str,
    *,
    table: Any = "heuristic",
    seats: Mapping[Any, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    positions: Any = None,
    **options: Any,
) -> pl.DataFrame:
    """For each of your agents in this match, an estimate of its calls and of the tokens in its prompts."""
    return estimate([Plan.of(game, options, positions, table, seats, games, seed)])


def estimate(matches: Iterable[Plan]) -> pl.DataFrame:
    plans, totals = list(matches), defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    for plan in map(copy.copy, plans):
        tallies, games = defaultdict[str, Counter[str]](Counter), min(max(_SAMPLE // len(plans), 2), plan.games)
        agents = [_standing_in(agent, tallies) for agent in plan.lineup.agents]
        vars(plan)["lineup"] = replace(plan.lineup, agents=agents)
        plan.play(range(games))
        for name, tally in tallies.items():
            for key in ("calls", "characters"):
                totals[name][key] += tally[key] * plan.games / games
    rows = [
        (name, round(own["calls"]), round(own["characters"] / _CHARACTERS_A_TOKEN) or None)
        for name, own in totals.items()
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _standing_in(agent: Agent, tallies: Mapping[str, Counter[str]]) -> Agent:
    if isinstance(agent, BatchAgent) or (isinstance(agent, PythonAgent) and not agent.is_built_in):
        return PythonAgent(agent.name, "flat", partial(_StandIn, agent, tallies[agent.name]), bans=agent.bans)
    return agent


def show_estimate(matches: Iterable[Plan], as_json: bool) -> None:
    found = estimate(matches)
    if as_json:
        print(json.dumps(found.to_dicts(), indent=2))
        return
    rows = [[name, f"{calls:,}", "-" if tokens is None else f"{tokens:,}"] for name, calls, tokens in found.rows()]
    print_table("A dry run, in which no model was called", ["agent", "calls", "tokens in prompts"], rows, 1)
    print(
        f"These assume that each plays like the heuristic, and {_CHARACTERS_A_TOKEN} characters to a token. "
        "Replies, retries and the talk in prompts come on top."
    )

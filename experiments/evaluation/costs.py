"""A dry run: how often a match would call its models, and with how many tokens. No user's agent is asked to move."""

import copy
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from agents.acting import choose
from agents.text.llm import TextAgent
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import play_rows
from experiments.evaluation.summary import print_table
from experiments.forks import require_working_polars
from tabletop.play.lineup import BatchAgent, PythonAgent, SingleAgent
from tabletop.play.turn import Turn

_SAMPLE_GAMES = 100  # shared among all the matches
_MIN_GAMES_A_MATCH = 2
_CHARACTERS_A_TOKEN = 3.5
_SCHEMA = {"agent": pl.String(), "calls": pl.Int64(), "prompt_tokens": pl.Int64()}


@dataclass
class _Usage:
    calls: float = 0
    prompt_characters: float = 0


class _StandIn:
    """Takes the seat of a user's agent, measures its prompts, and makes the heuristic's moves."""

    def __init__(self, agent: PythonAgent | BatchAgent, usage: _Usage) -> None:
        self._bot = agent.make()
        self._usage = usage

    def act(self, turn: Turn) -> str:
        self._usage.calls += 1
        if isinstance(self._bot, TextAgent):
            self._usage.prompt_characters += len(self._bot.prompt(turn))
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
    """Estimate what a match would cost, from a sample of its games in which the heuristic plays for your agents.

    Args:
        game: A game's name or an env id.
        table: The agent in every seat that `seats` does not name.
        seats: Agents by seat or by role.
        games: The number of games in the whole match.
        seed: The match's seed.
        positions: Positions from which the games start, as in `match`.
        **options: The game's options, such as `players`.

    Returns:
        A row for each of your own agents, with its `calls` and the `prompt_tokens` in them. The tokens are null for an
        agent that has no prompts.

    Example:
        >>> experiments.dry_run("bang", seats={"renegade": agents.TextAgent(ask_model)}, games=500)
    """
    return estimate([Plan.of(game, options, positions, table, seats, games, seed)])


def estimate(matches: Iterable[Plan]) -> pl.DataFrame:
    """The frame of `dry_run` for several matches together."""
    require_working_polars()
    plans = list(matches)
    totals = defaultdict[str, _Usage](_Usage)
    for plan in plans:
        share_of_sample = max(_SAMPLE_GAMES // len(plans), _MIN_GAMES_A_MATCH)
        whole_series = math.ceil(share_of_sample / plan.series_length) * plan.series_length
        sample_games = min(whole_series, plan.games)
        for name, usage in _measure_usage(plan, sample_games).items():
            totals[name].calls += usage.calls * plan.games / sample_games
            totals[name].prompt_characters += usage.prompt_characters * plan.games / sample_games

    rows = []
    for name, usage in totals.items():
        tokens = round(usage.prompt_characters / _CHARACTERS_A_TOKEN)
        rows.append((name, round(usage.calls), tokens if tokens > 0 else None))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def show_estimate(matches: Iterable[Plan], as_json: bool) -> None:
    """Print the `estimate` of these matches, as JSON or as a table."""
    costs = estimate(matches)
    if as_json:
        print(json.dumps(costs.to_dicts(), indent=2))
        return
    rows = []
    for name, calls, tokens in costs.rows():
        rows.append([name, f"{calls:,}", "-" if tokens is None else f"{tokens:,}"])
    print_table("A dry run, in which no model was called", ["agent", "calls", "tokens in prompts"], rows, names=1)
    print(
        f"These estimates assume that each agent plays like the heuristic, and that a token has {_CHARACTERS_A_TOKEN} "
        "characters. They do not include replies, retries or the players' talk."
    )


def _measure_usage(plan: Plan, games: int) -> dict[str, _Usage]:
    """Play a plan's first games with a stand-in for each of the user's agents."""
    usages = defaultdict[str, _Usage](_Usage)

    def stand_in(player: SingleAgent) -> SingleAgent:
        if isinstance(player, BatchAgent) or (isinstance(player, PythonAgent) and not player.is_built_in):
            make_stand_in = partial(_StandIn, player, usages[player.name])
            return PythonAgent(player.name, "flat", make_stand_in, constraints=player.constraints)
        return player

    with_stand_ins = copy.copy(plan)
    object.__setattr__(with_stand_ins, "lineup", plan.lineup.with_single_agents(stand_in))  # a plan is frozen
    play_rows(with_stand_ins, range(games))
    return usages

"""The thorough attack. What a best response finds depends on where it starts, so several attackers compete.

The benchmark's figures carry this attack's version, so nothing here may change.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from agents.names import agent_spec, make_agent
from agents.restricting import restrict
from agents.searching import with_search
from experiments.selfplay.best_response import SETTINGS_THAT_CHOOSE_A_START, WARM_START_CHANGES, Target
from tabletop.core.ruleset import Json, Ruleset

VERSION = 2
"""A single best response is version 1."""
STEPS = {"bang": 5_000_000, "million": 15_000_000}
"""For each attacker that learns. Other games have the budget of their own recipe."""

_OTHER_RUNS = ("expert:3", "expert:2", "expert")  # the first two that are not the agent's own weights
_NUM_OTHER_RUNS = 2
_SEARCH = "search"

# Divisors of the number of deals on which the gain is reported.
_FEWER_TO_CHOOSE = 4
_FEWER_FOR_SEARCH = 5  # it takes about fifty times as long a game
_FRESH_DEALS = 2**32  # The final deals have this much more than the run's seed, which is always below it.


class Findings(NamedTuple):
    """Rows of `compare`, with a column `attacker`."""

    best: pl.DataFrame  # the chosen attacker's, on fresh deals
    trials: pl.DataFrame  # each attacker's mean, on the deals that it was chosen by


def attack(target: Target, folder: Path, steps: int | None, changes: Mapping[str, Any]) -> Findings:
    """Train every attacker, choose the one that gains most on one set of deals, and measure it on another.

    Args:
        target: The agent, and how gains against it are measured.
        folder: It gets a run for each attacker that learns. Those that are there are resumed.
        steps: The budget of each, if not the usual one.
        changes: To the settings of each.
    """
    for name in SETTINGS_THAT_CHOOSE_A_START:
        if name in changes:
            raise ValueError(
                f"A thorough attack chooses its attackers' initial weights itself, so {name} cannot be set."
            )
    if steps is None:
        steps = STEPS.get(target.rules.name)

    attackers = {}
    for name, start in _starts(target):
        run = folder / name.replace(" ", "-").replace(":", "-")
        attackers[name], settings = target.train(run, steps, start | dict(changes))
    # The runs differ only in their starts, so any one's settings give the partners, the constraint and the workers.
    if _can_search(target):
        searcher = with_search(target.agent)
        attackers[_SEARCH] = searcher if settings.allow is None else restrict(searcher, settings.allow)

    def gains(name: str, games: int, seed: int, average: bool) -> pl.DataFrame:
        if name == _SEARCH:
            games //= _FEWER_FOR_SEARCH
        rows = target.gains(attackers[name], settings, max(games, 1), seed, average)
        return rows.with_columns(attacker=pl.lit(name))

    few_games = target.games // _FEWER_TO_CHOOSE
    needs_mean = target.average or target.has_several_places()
    trials = pl.concat([gains(name, few_games, target.seed, needs_mean).tail(1) for name in attackers])
    best = trials.sort("difference", descending=True, maintain_order=True)["attacker"][0]
    # The largest of several estimates is too large on average. Fresh deals remove that bias.
    return Findings(gains(best, target.games, target.seed + _FRESH_DEALS, target.average), trials)


def holds_attackers(folder: Path) -> bool:
    """Whether a thorough attack has begun in this folder."""
    return any(any(folder.glob(f"{run}/settings.toml")) for run in ("own-weights", "weights-of-*", "imitation"))


def _starts(target: Target) -> Iterator[tuple[str, Json]]:
    """Each learning attacker's name, and the settings that choose its start."""
    rules = target.rules
    spec = agent_spec(target.agent, rules)
    if spec.policy is not None:
        yield "own weights", {}

    others = [name for name, file in _shipped_runs(rules).items() if file != spec.policy]
    for name in others[:_NUM_OTHER_RUNS]:
        yield f"weights of {name}", {"start_from": name, "imitation_steps": 0} | WARM_START_CHANGES.get(rules.name, {})

    yield "imitation", {"encoder": "memory" if rules.name in STEPS else "flat"}


def _shipped_runs(rules: Ruleset) -> dict[str, Path | None]:
    files = {}
    for name in _OTHER_RUNS:
        with suppress(ValueError):  # not every run was trained for every edition
            files[name] = agent_spec(name, rules).policy
    return files


def _can_search(target: Target) -> bool:
    try:
        make_agent(with_search(target.agent), target.rules)
    except ValueError:  # it has no value, or searches already
        return False
    return True

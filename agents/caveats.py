"""Warnings about games whose results would mislead: a policy outside its training, or a version with a known flaw."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.names import agent_spec, identity_of, innermost_specs
from agents.network.files import read_metadata
from agents.specs import AgentSpec
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json, Ruleset
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, CompiledAgent, Lineup, single_agents_of
from tabletop.play.places import PlaceChoice, SeatFlags, read_place
from tabletop.play.tables import Tables
from tabletop.registry import spec_of

Dealer = Callable[[Arena, Ints], None]
"""Deals the games with these numbers at an arena's first tables, and seats the agents."""

_SAMPLE_DEALS = 64


class OutsideTrainingWarning(UserWarning):
    """A policy plays in a role or seat that it was not trained for, or without its action constraint."""


def warn_of_flaw(rules: Ruleset) -> None:
    """Call this when new work begins. Stored work keeps its version without a warning."""
    spec_of(rules).env.warn_of_flaw()


@contextmanager
def ignoring(*categories: type[Warning]) -> Iterator[None]:
    """For a step of some larger work, which gives these warnings itself."""
    with warnings.catch_warnings():
        for category in categories:
            warnings.simplefilter("ignore", category)
        yield


def warn_outside_training(messages: Iterable[str]) -> None:
    """Give each of the messages of `outside_training` once."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, OutsideTrainingWarning, stacklevel=3)


def outside_training(lineup: Lineup, table: Any, seats: Mapping[Any, Any] | None, deal: Dealer) -> list[str]:
    """A message for each way in which a policy of this lineup plays outside what it was trained for.

    Args:
        lineup: What `make_lineup` made of `table` and `seats`.
        table: The agent in every seat that `seats` does not name.
        seats: Maps roles or seat numbers to agents.
        deal: Some sample deals show which roles and seats each agent really gets.
    """
    choices = {identity_of(choice): choice for choice in [table, *(seats or {}).values()]}  # in the lineup's order
    messages: list[str] = []
    for index, choice in enumerate(choices.values()):
        specs = innermost_specs(agent_spec(choice, lineup.rules), lineup.rules)
        for spec, player in zip(specs, single_agents_of(lineup.agents[index]), strict=True):
            settings = _training_settings(spec)
            if settings.get("role") is not None or settings.get("allow") is not None:
                tables = _sample_deals(lineup, deal)
                messages += _messages(player, settings, tables, is_seated=tables.seating == index)
    return messages


def _messages(player: Agent, settings: Json, tables: Tables, is_seated: NDArray[np.bool_]) -> Iterator[str]:
    place = settings.get("role")
    if place is not None and (is_seated & ~_seats_of(place, tables)).any():
        where = f"as {place}" if isinstance(place, str) else f"in seat {place}"
        yield (f"{player.name} was trained only {where}, but it plays other roles or seats here.")
    allow = settings.get("allow")
    if allow is not None and is_seated.any() and not _has_constraint(player, str(allow)):
        yield (
            f"{player.name} was trained under the action constraint {allow}, and plays without it here. It may "
            "make the forbidden moves, about which it has learned nothing. agents.restrict applies the constraint."
        )


def deal_with_learner(place: PlaceChoice | None, arena: Arena, numbers: Ints) -> None:
    """With a place bound to it, a `Dealer` that gives the learner one seat of that place, if there is one."""
    rows = np.arange(len(numbers))
    arena.deal(rows, seeds=numbers)
    if place is not None:
        tables = arena.tables
        learners_seats = _seats_of(place, tables).argmax(axis=1)
        tables.seat_caller(rows, learners_seats)


def _seats_of(place: object, tables: Tables) -> SeatFlags:
    """Every seat that a place may stand for. A policy's file may name a place that this table lacks."""
    rules = tables.rules
    try:
        return read_place(rules, place).candidates(rules.roles(tables.states))
    except ValueError:
        return np.zeros(tables.seating.shape, np.bool_)


def _training_settings(spec: AgentSpec) -> Json:
    """Those of the run that trained an agent's policy. They are empty if there is none, or it is ours."""
    if spec.policy is None or spec.is_shipped:
        return {}
    try:
        settings = json.loads(read_metadata(spec.policy).get("settings", "{}"))
    except ValueError:  # a policy plays without these notes
        return {}
    return settings if isinstance(settings, dict) else {}


def _sample_deals(lineup: Lineup, deal: Dealer) -> Tables:
    stand_ins = [CompiledAgent(agent.name) for agent in lineup.agents]  # so that none of the user's code runs
    arena = Arena(replace(lineup, agents=stand_ins), _SAMPLE_DEALS)
    deal(arena, np.arange(_SAMPLE_DEALS))
    return arena.tables


def _has_constraint(agent: Agent, stored: str) -> bool:
    """A run stores its constraint as `file.py:name` or `function name`, so only the names can be compared."""
    name = stored.removeprefix("function ").rpartition(":")[2]
    for constraint in agent.constraints:
        allow = constraint.allow
        if name == getattr(allow, "__name__", type(allow).__name__):
            return True
        if getattr(allow, "__globals__", {}).get(name) is allow:  # such as `name = lambda turns: ...`
            return True
    return False

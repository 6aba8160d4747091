"""Search for any network that has a value."""

import os
from dataclasses import dataclass
from typing import Any

from agents.bots import name_of
from agents.look_ahead.specs import BUDGET, checked_budget, search_spec
from agents.names import Beliefs, agent_spec
from agents.own_networks import ModuleInMemory, is_bare_module
from agents.specs import AgentRecipe, AgentSpec
from tabletop.core.ruleset import Ruleset


@dataclass(frozen=True, eq=False)
class WithSearch(AgentRecipe):
    """A network, with the beliefs and the budget of its search."""

    agent: Any
    beliefs: Beliefs | None
    budget: int
    name: str

    def spec(self, rules: Ruleset) -> AgentSpec:
        beliefs = None if self.beliefs is None else self.beliefs.spec(rules)
        return search_spec(self.name, agent_spec(self.agent, rules), self.budget, rules, beliefs)


def with_search(agent: Any, beliefs: Any = None, budget: int = BUDGET) -> WithSearch:
    """Make an agent that improves on a network's moves by short rollouts. Its name as a string is `NAME:search:BUDGET`.

    Args:
        agent: A network that has a value function: a policy from self-play, `agents.own_network(...)`, or a torch
            module that returns logits and values, which is copied. It may be under an action constraint, or be a
            mixture of such networks.
        beliefs: Whose beliefs about roles to search with: an object whose method `beliefs(turns)` gives probabilities
            `[row, place, role]`, its class, `file.py:Class`, or an agent that has beliefs. By default they are the
            network's own. If it has none, all deals that are consistent with what the seat knows are equally likely.
        budget: The maximum number of network evaluations for one move. An obvious move takes far fewer.

    Raises:
        ValueError: If the budget is not a positive whole number. An agent without a value function is refused later,
            when it is first given a seat.

    Example:
        >>> smart = agents.with_search("runs/mine", beliefs=MyBeliefs(), budget=500)
        >>> experiments.compare("bang", smart, "runs/mine", table="runs/mine")
    """
    budget = checked_budget("budget", budget)
    if is_bare_module(agent):
        agent = ModuleInMemory.of(agent)
    name = os.fspath(agent) if isinstance(agent, os.PathLike | str) else name_of(agent)
    name += ":search" if budget == BUDGET else f":search:{budget}"
    if beliefs is None:
        return WithSearch(agent, None, budget, name)
    believing = Beliefs(beliefs)
    return WithSearch(agent, believing, budget, f"{name}+{believing.name}")

"""What the agents of a recorded game made of each of their choices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.insight import policy_output, role_beliefs
from agents.names import make_agent, place_named, policy_named, trusted_choice
from agents.network.hashes import has_hash
from agents.text.prompt import wording_of
from tabletop.core.ruleset import Json
from tabletop.play.bans import Bans
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.sim.game import Game


def annotators(record: GameRecord, table: Any, seats: Mapping[Any, Any]) -> tuple[list[Agent | None], list[str]]:
    """For each seat the agent that is given for it, or else the one that played; and notes on those that are amiss."""
    rules = record.rules
    given = {place_named(rules, place): make_agent(choice, rules) for place, choice in seats.items()}
    everyone = None if table is None else make_agent(table, rules)
    roles = [None if role < 0 else rules.role_names[role] for role in rules.roles(record.game(0).states)[0]]
    chosen = [given.get(seat) or given.get(role or seat) or everyone for seat, role in enumerate(roles)]
    names = [name for name, agent in zip(record.agents, chosen, strict=True) if agent is None]
    found = {name: _recorded_agent(name, record) for name in dict.fromkeys(names)}
    agents = [agent or found[name][0] for name, agent in zip(record.agents, chosen, strict=True)]
    return agents, [note for _, note in found.values() if note]


def _recorded_agent(name: str, record: GameRecord) -> tuple[Agent | None, str | None]:
    choice, missing = trusted_choice(name, record.rules), f"The opinions of {name!r} are not shown"
    if choice is None:
        return None, f"{missing}: its policy is not here. --seat can name it." if name in record.policies else None
    try:
        agent = make_agent(choice, record.rules)
    except (ValueError, OSError) as error:
        return None, f"{missing}: {error}"
    file = policy_named(name, record.rules)
    if name in record.policies and not (file and has_hash(file, record.policies[name])):
        return None, f"{missing}: its policy has changed since it played. --seat can ask the present one."
    return agent, None


def annotations(positions: Sequence[Game], agents: Sequence[Agent | None]) -> dict[int, Json]:
    """By step: the mover's probabilities of each legal move, value and beliefs, as far as it has any.

    Forced moves have none, since no agent is asked about them.
    """
    rules, found = positions[0].rules, {}
    role_count = len(wording_of(rules).role_names(rules))
    states = np.zeros(len(positions), rules.state_type.DTYPE)
    for step, game in enumerate(positions):
        states[step] = game.states[0]
    for seat, agent in enumerate(agents):
        steps = np.flatnonzero((states["mover"] == seat) & (states["legal_count"] > 1))
        if agent is None or not len(steps):
            continue
        if agent.bans:
            Bans(agent.bans, agent.name, rules, len(states)).narrow(states, steps, np.zeros(len(states), np.int64))
        theirs, beliefs = policy_output(agent, rules, states, steps), role_beliefs(agent, rules, states, steps)
        for index, step in enumerate(steps.tolist()):
            annotation: Json = {}
            if theirs is not None:
                annotation["chances"] = _rounded(theirs.probs[index, positions[step].legal_actions()])
            if theirs is not None and theirs.values is not None:
                annotation["value"] = _rounded(theirs.values[index])
            if beliefs is not None:
                annotation["beliefs"] = _rounded(beliefs[index, :, :role_count])
            if annotation:
                found[step] = {"agent": agent.name, **annotation}
    return found


def _rounded(numbers: NDArray[Any]) -> Any:
    return np.asarray(numbers, np.float64).round(4).tolist()

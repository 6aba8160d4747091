"""What the agents of a recorded game made of each of their choices."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.beliefs import BeliefReader
from agents.insight import policy_output, role_beliefs
from agents.names import built, make_agent, stored_spec
from agents.network.hashes import has_hash
from agents.text.prompt import wording_of
from tabletop.core.ruleset import Json
from tabletop.play.asking import UNKNOWN_SEED
from tabletop.play.constraints import SeatedConstraints
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.play.places import NO_PLACE, as_drawn, assign_seats, check_distinct, read_place
from tabletop.sim.game import Game

_DECIMALS = 4


class _Annotator(NamedTuple):
    agent: Agent | None
    note: str | None = None  # why a recorded agent cannot be asked


def annotators(record: GameRecord, table: Any, seats: Mapping[Any, Any]) -> tuple[list[Agent | None], list[str]]:
    """For each seat, the agent that is given for it, or else the one that played. Also notes on any that is missing."""
    rules = record.rules
    # A seat's number comes before a place that was drawn to the same seat.
    seats = dict(sorted(seats.items(), key=lambda entry: read_place(rules, entry[0]).is_drawn))
    places = [read_place(rules, place) for place in seats]
    check_distinct(places)
    places = [as_drawn(rules, place, record.drawn_seats) for place in places]
    given = [make_agent(choice, rules) for choice in seats.values()]
    everyone = None if table is None else make_agent(table, rules)
    (holders,) = assign_seats(places, rules.roles(record.opening().states), np.array([record.seed]))

    agents = []
    recorded: dict[str, _Annotator] = {}
    for holder, name in zip(holders.tolist(), record.agents, strict=True):
        agent = everyone if holder == NO_PLACE else given[holder]
        if agent is None:
            if name not in recorded:
                recorded[name] = _recorded_agent(name, record)
            agent = recorded[name].agent
        agents.append(agent)
    return agents, [annotator.note for annotator in recorded.values() if annotator.note]


def _recorded_agent(name: str, record: GameRecord) -> _Annotator:
    not_shown = f"The probabilities and beliefs of {name!r} are not shown"
    spec = stored_spec(name, record.rules)
    policy_hash = record.policies.get(name)
    if spec is None and policy_hash is None:  # a bot or a person
        return _Annotator(None)
    if spec is None:
        return _Annotator(None, f"{not_shown}: its policy is not here. Use --seat to give its path.")
    try:
        agent = built(spec, record.rules)
    except (ValueError, OSError) as error:
        return _Annotator(None, f"{not_shown}: {error}")
    if policy_hash is not None and not (spec.policy and has_hash(spec.policy, policy_hash)):
        return _Annotator(
            None,
            f"{not_shown}: its policy has changed since it played. Use --seat to show those of the current policy.",
        )
    return _Annotator(agent)


def annotations(positions: Sequence[Game], agents: Sequence[Agent | None]) -> dict[int, Json]:
    """By step: the mover's probabilities of each legal move, value and beliefs, as far as it has any.

    Forced moves have none, since no agent is asked about them.
    """
    rules = positions[0].rules
    role_count = len(wording_of(rules).role_names(rules))
    states = np.zeros(len(positions), rules.state_type.DTYPE)
    for step, game in enumerate(positions):
        states[step] = game.states[0]

    by_step = {}
    for seat, agent in enumerate(agents):
        steps = np.flatnonzero((states["mover"] == seat) & (states["legal_count"] > 1))
        if agent is None or not len(steps):
            continue
        if agent.constraints:
            constraints = SeatedConstraints(agent.constraints, agent.name, rules, len(states))
            constraints.apply(states, steps, seeds=np.full(len(states), UNKNOWN_SEED))
        output = policy_output(agent, rules, states, steps)
        beliefs = role_beliefs(agent, rules, states, steps)
        for index, step in enumerate(steps.tolist()):
            annotation: Json = {}
            if output is not None:
                annotation["chances"] = _rounded(output.probs[index, positions[step].legal_actions()])
            if output is not None and output.values is not None:
                annotation["value"] = _rounded(output.values[index])
            if beliefs is not None:
                annotation["beliefs"] = _rounded(beliefs[index, :, :role_count])
            if annotation:
                by_step[step] = {"agent": agent.name, **annotation}
    return by_step


def add_beliefs(by_step: dict[int, Json], positions: Sequence[Game], believer: Agent, seed: int) -> None:
    """Put one agent's or model's beliefs into the annotation of every choice, in place of the mover's own.

    It is asked about one decision at a time, in their order, since a model may remember the earlier ones.
    """
    rules = positions[0].rules
    role_count = len(wording_of(rules).role_names(rules))
    reader = BeliefReader(believer, rules, games_in_series=np.zeros(1, np.int64))
    for step, game in enumerate(positions):
        if len(game.legal_actions()) > 1:
            (beliefs,) = reader.read(game.states, np.zeros(1, np.int64), np.array([seed]))
            annotation = by_step.setdefault(step, {"agent": believer.name})
            annotation["beliefs"] = _rounded(beliefs[:, :role_count])
            annotation["believer"] = believer.name


def _rounded(numbers: NDArray[Any]) -> Any:
    return np.asarray(numbers, np.float64).round(_DECIMALS).tolist()

"""Games whose every turn is read by each agent, from the seat of the player to move."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from agents.insight import role_beliefs
from agents.names import make_agent
from bang_env.characters import Role
from bang_env.state import Step
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.studies.replays import Replay, labelled
from experiments.studies.study import Games, Match, Names, Options, Sizes, Study, names_of, rules_for
from tabletop.core.engine import Ints
from tabletop.play.tables import Tables

ROLES = [role.label for role in Role]
PRIOR = "prior"


@dataclass(frozen=True)
class Deduction(Study):
    agents: Names
    tables: Names
    players: Sizes
    games: Games
    options: Options

    def matches(self, out: Path) -> list[Match]:
        sizes = [rules_for(self.game, self.options, size) for size in self.players]
        readers = names_of("agents", self.agents, sizes[0])
        if PRIOR in readers.values():
            raise ValueError(f"An agent cannot be called {PRIOR!r}, which is what the agents are compared with.")
        matches = [
            Match({"table": name}, Plan(rules, table, None, self.games, self.seed), watch=partial(beliefs, readers))
            for table, name in names_of("tables", self.tables, sizes[0]).items()
            for rules in sizes
        ]
        arena, row = Tables(matches[0].plan.lineup, 1), np.zeros(1, np.int64)
        arena.deal(row, row)
        for reader in readers:
            if role_beliefs(make_agent(reader, arena.rules), arena.rules, arena.states, row) is None:
                raise ValueError(f"{reader} has no beliefs about roles: only a heuristic or a self-play network has.")
        return matches


def beliefs(readers: dict[str, str], replay: Replay) -> Frames:
    """A row for each reader and hidden seat at the start of each play phase, with each role's probability."""
    rules, states, pieces = replay.rules, replay.states, []
    agents = [make_agent(reader, rules) for reader in readers]
    players, last_read = states["players"][:, : rules.players], np.full(len(states), -1)
    while len(replay.rows):
        rows = replay.rows
        is_playing = states["tasks"]["step"][rows, states["depth"][rows] - 1] == Step.PLAY
        rows = rows[is_playing & (states["turns_ended"][rows] > last_read[rows])]
        last_read[rows] = states["turns_ended"][rows]
        if len(rows):
            movers, roles = states["mover"][rows], players["role"][rows]
            hidden = ~players["role_shown"][rows].astype(bool) & (np.arange(rules.players) != movers[:, None])
            counts = (hidden[:, :, None] & (roles[:, :, None] == np.arange(len(Role)))).sum(1)
            # Where the hidden seats all hold one role, counting settles it and there is nothing to read.
            games, seats = np.nonzero(hidden & ((counts > 0).sum(1) > 1)[:, None])
            probs = [_prior(counts[games])]
            for agent in agents:
                found = role_beliefs(agent, rules, states, rows)
                assert found is not None
                probs.append(found[games, seats])
            moment = {"row": rows[games], "turn": last_read[rows[games]] + 1, "seat": movers[games]}
            moment |= {"own_role": roles[games, movers[games]], "target": seats, "target_role": roles[games, seats]}
            pieces += [
                moment | {"agent": np.full(len(games), number)} | dict(zip(ROLES, given.T, strict=True))
                for number, given in enumerate(probs)
            ]
        replay.step()
    names = labelled("agent", [PRIOR, *readers.values()]), labelled("own_role", ROLES), labelled("target_role", ROLES)
    return {"beliefs": replay.table(pieces).with_columns(*names, pl.col(ROLES).cast(pl.Float32))}


def _prior(counts: Ints) -> np.typing.NDArray[np.float64]:
    """Everyone can count which roles are unaccounted for, so this uses no secret."""
    return np.asarray(counts / counts.sum(1, keepdims=True), np.float64)


STUDY = Deduction

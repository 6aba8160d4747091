"""Frames that are watched round by round, and experiments on one seat's habits and on the rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl

from agents.tuning import heuristic
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.settings_files import distinct, real, several
from experiments.studies.replays import Replay, labelled
from experiments.studies.study import (
    Games,
    Match,
    MoreNames,
    NamedOptions,
    Names,
    Options,
    Size,
    Study,
    names_of,
    rules_for,
    version_of,
)
from million_env.cards import ROLE_NAMES
from million_env.state import MAX_ROUNDS, Deal
from tabletop.core.engine import Ints
from tabletop.jit.structs import Structs

USUAL = "usual rules"
_DEALS = pl.Enum([deal.label for deal in Deal])


@dataclass(frozen=True)
class Negotiation(Study):
    players: Size
    tables: Names
    games: Games
    slow_tables: MoreNames
    slow_table_games: Games
    lie_rates: Annotated[list[float], several(real(0, 1), least=0)]
    leaving_prices: Annotated[list[float], several(real(-1e6, 1e6), least=0)]
    options: Options
    variants: NamedOptions
    game: Annotated[str, version_of("million")] = field(default="million", kw_only=True)

    def matches(self, out: Path) -> list[Match]:
        rules = rules_for(self.game, self.options, self.players)
        names, first = names_of("tables and slow_tables", self.tables + self.slow_tables, rules), self.tables[0]
        distinct("variants", [USUAL, *self.variants])

        def labels(experiment: str, level: object, table: str = first) -> dict[str, str]:
            return {"table": names[table], "experiment": experiment, "level": str(level)}

        matches = []
        for table in names:
            plan = Plan(rules, table, None, self.games if table in self.tables else self.slow_table_games, self.seed)
            matches.append(Match(labels("none", USUAL, table), plan, watch=rounds_and_proposals))
        for name, changes in self.variants.items():
            plan = Plan(rules_for(self.game, self.options | changes, self.players), first, None, self.games, self.seed)
            matches.append(Match(labels("rules", name), plan))
        habits = [("lie_rate", rate, heuristic(lie_rate=rate, snitch_lie_rate=rate)) for rate in self.lie_rates]
        habits += [("leaving_price", price, heuristic(leaving_price=price)) for price in self.leaving_prices]
        for habit, level, agent in habits:
            plan = Plan(rules, first, {0: agent}, self.games, self.seed)
            matches.append(Match(labels(habit, level), plan, keep=pl.col("seat") == 0))
        return matches


def rounds_and_proposals(replay: Replay) -> Frames:
    states, cash = replay.states, replay.states["players"]["cash"][:, : replay.rules.players]
    opening, closing = np.zeros((2, len(states), MAX_ROUNDS, replay.rules.players), np.int64)
    opening[:, 0] = cash
    while len(rows := replay.rows):
        rounds = states["played"][rows]
        replay.step()
        closing[rows, rounds] = cash[rows]  # the last decision of a round leaves its final cash
    opening[:, 1:] = closing[:, :-1]
    return {
        "rounds": replay.table([_rounds(states, closing - opening)]).with_columns(labelled("role", ROLE_NAMES)),
        "proposals": _proposals(replay.trace()["decisions"]),
    }


def _proposals(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each is answered in the very next decision."""
    answered, is_demand = (
        decisions.with_columns(accepted=pl.col("verb").shift(-1) == "accept"),
        pl.col("verb") == "demand",
    )
    return answered.filter(pl.col("verb").is_in(_DEALS.categories.to_list())).select(
        *("game", "seed", "players", "round", pl.col("verb").cast(_DEALS).alias("kind"), "amount", "accepted"),
        leaver=pl.when(is_demand).then("seat").otherwise("target"),
        payer=pl.when(is_demand).then("target").otherwise("seat"),
        leaver_role=pl.when(is_demand).then("role").otherwise("target_role").cast(pl.Enum(ROLE_NAMES)),
        payer_role=pl.when(is_demand).then("target_role").otherwise("role").cast(pl.Enum(ROLE_NAMES)),
        loot="loot",
    )


def _rounds(finals: Structs, gains: Ints) -> dict[str, Any]:
    was_played = np.arange(MAX_ROUNDS) <= finals["played"][:, None]
    rows, rounds, seats = np.nonzero(np.broadcast_to(was_played[:, :, None], gains.shape))
    parts = finals["rounds"]["parts"][rows, rounds, seats]
    claims = parts["claims"].sum(1)
    return {
        "row": rows,
        "round": rounds + 1,
        "seat": seats,
        "role": parts["role"],
        "claimed": claims > 0,
        "lied": claims > parts["claims"][np.arange(len(rows)), parts["role"]],
        "stayed": parts["is_in"].astype(bool),
        "survived": parts["survived"].astype(bool),
        "take": parts["take"],
        "loss": parts["loss"],
        "gain": gains[rows, rounds, seats],  # with the money of deals
    }


STUDY = Negotiation

"""Games in which each agent estimates the hidden roles on every turn, from the view of the player to move."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from agents.beliefs import has_beliefs
from agents.names import make_agent
from bang_env.characters import Role
from bang_env.facts import labels
from bang_env.state import EventKind, Step
from experiments.datasets.frames import TraceFrames
from experiments.evaluation.parts import Frames
from experiments.evaluation.plans import Plan
from experiments.studies.study import Games, Match, Names, Options, Sizes, Study, names_of, rules_for

ROLES = [role.label for role in Role]
PRIOR = "prior"

_MOMENT = ["game", "step"]


@dataclass(frozen=True)
class Deduction(Study):
    """Its settings are explained in `settings.toml`."""

    agents: Names
    tables: Names
    players: Sizes
    games: Games
    options: Options

    def matches(self, out: Path) -> list[Match]:
        rules_by_size = [rules_for(self.game, self.options, size) for size in self.players]
        first_rules = rules_by_size[0]
        readers = names_of("agents", self.agents, first_rules)
        if PRIOR in readers.values():
            raise ValueError(f"An agent cannot be named {PRIOR!r}, because that is the name of this study's baseline.")
        for reader in readers:
            if not has_beliefs(make_agent(reader, first_rules), first_rules):
                raise ValueError(f"{reader} has no beliefs about roles. Use a heuristic or a self-play network.")

        matches = []
        for table, name in names_of("tables", self.tables, first_rules).items():
            for rules in rules_by_size:
                plan = Plan(rules, table, None, self.games, self.seed)
                matches.append(Match({"table": name}, plan, watch=partial(beliefs, readers)))
        return matches


def beliefs(readers: dict[str, str], trace: TraceFrames) -> Frames:
    """The table `beliefs`: a row for each reader and hidden seat at the start of each play phase.

    Args:
        readers: Maps each agent to its name in the table.
        trace: The games to read.
    """
    rules = trace.rules
    hidden = _hidden_seats(trace)
    moments = hidden.select(_MOMENT).unique(maintain_order=True)

    # Everyone can count which roles are unaccounted for, so the prior uses no secret.
    prior = {role: (pl.col("target_role") == role).mean().over(_MOMENT).cast(pl.Float32) for role in ROLES}
    agent_type = pl.Enum([PRIOR, *readers.values()])
    pieces = [hidden.with_columns(agent=pl.lit(PRIOR, agent_type), **prior)]
    for reader, name in readers.items():
        believed = trace.beliefs(make_agent(reader, rules), at=moments)
        probs = believed.select(*_MOMENT, "target", **dict(zip(ROLES, rules.role_names, strict=True)))
        labelled = hidden.with_columns(agent=pl.lit(name, agent_type))
        pieces.append(labelled.join(probs, on=[*_MOMENT, "target"], maintain_order="left"))
    return {"beliefs": pl.concat(pieces).sort(_MOMENT, maintain_order=True).drop("step")}


def _hidden_seats(trace: TraceFrames) -> pl.DataFrame:
    """A row for each seat whose role the mover cannot know, at the first decision of each play phase."""
    rules = trace.rules
    in_play_phase = trace.decisions.select(*_MOMENT, "turn", "seat", "question").filter(
        question=labels(rules)["question"][Step.PLAY]
    )
    moments = in_play_phase.unique(["game", "turn"], keep="first", maintain_order=True)

    classic_role = pl.col("classic_role").cast(pl.Enum(ROLES))
    movers = trace.rows.select("game", "seat", own_role=classic_role)
    open_roles = [rules.role_names[Role.SHERIFF], *rules.options["open_roles"]]
    dealt_secretly = trace.rows.filter(~pl.col("role").is_in(open_roles))
    targets = dealt_secretly.select("game", target="seat", target_role=classic_role)
    eliminations = trace.events.filter(event=EventKind.ELIMINATED.label).select("game", target="seat", shown_at="step")
    targets = targets.join(eliminations, on=["game", "target"], how="left", maintain_order="left")

    pairs = moments.join(movers, on=["game", "seat"], maintain_order="left")
    pairs = pairs.join(targets, on="game", maintain_order="left_right")
    is_shown = (pl.col("shown_at") < pl.col("step")).fill_null(False)
    hidden = pairs.filter(~is_shown, pl.col("target") != pl.col("seat"))
    # Where the hidden seats all hold one role, counting settles it and there is nothing to read.
    is_uncertain = pl.col("target_role").n_unique().over(_MOMENT) > 1
    return hidden.filter(is_uncertain).select(*_MOMENT, "turn", "seat", "own_role", "target", "target_role")


STUDY = Deduction

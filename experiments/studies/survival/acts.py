"""The Renegade's hostile acts, from a trace. They are those that `bang_env.rules.ledger` counts as harm."""

import numpy as np
import polars as pl

from bang_env.actions import MEANINGS, Verb
from bang_env.cards import FACTS, Effect, Kind
from bang_env.characters import Role
from bang_env.facts import labels
from bang_env.state import Step
from experiments.datasets.frames import TraceFrames
from experiments.evaluation.parts import Frames
from tabletop.core.ruleset import Ruleset

_ROLES = pl.Enum([role.label for role in Role])


def hostile_acts(trace: TraceFrames) -> Frames:
    """The table `acts`: a row for each hostile act of a Renegade, with the true balance of power just before it."""
    renegades_moves = trace.decisions.filter(role=trace.rules.role_names[Role.RENEGADE])
    moves = renegades_moves.select("game", "seat", "turn", "lives", victim=_victim(trace.rules))
    acts = moves.filter(pl.col("victim") != pl.col("seat"))  # this drops the moves without a victim too

    # These are by act and seat.
    players = trace.rules.players
    roles_by_game = trace.rows.group_by("game").agg(roles=pl.col("classic_role").cast(_ROLES).to_physical())
    roles_by_act = acts.join(roles_by_game, on="game", maintain_order="left")["roles"]
    roles = roles_by_act.list.to_array(players).to_numpy().reshape(-1, players)
    lives = acts["lives"].to_numpy().reshape(-1, players)
    is_law = np.isin(roles, [Role.SHERIFF, Role.DEPUTY])
    is_outlaw = roles == Role.OUTLAW
    is_living = lives > 0

    victims_roles = roles[np.arange(len(acts)), acts["victim"].to_numpy()]
    table = acts.select("game", "seat", "turn").with_columns(
        target_role=_ROLES.categories.cast(_ROLES).gather(victims_roles),
        law_life=pl.Series(lives.sum(1, where=is_law), dtype=pl.Int32),
        outlaw_life=pl.Series(lives.sum(1, where=is_outlaw), dtype=pl.Int32),
        outlaws_living=pl.Series((is_living & is_outlaw).sum(1), dtype=pl.Int32),
        others_living=pl.Series(is_living.sum(1) - 1, dtype=pl.Int32),
    )
    return {"acts": table}


def _victim(rules: Ruleset) -> pl.Expr:
    """The seat that a decision harms, or null."""
    names = labels(rules)
    questions = names["question"]
    cards = names["question_card"]

    is_played = np.isin(MEANINGS["verb"], [Verb.PLAY, Verb.USE])
    is_attack = np.isin(FACTS["effect"][MEANINGS["kind"]], [Effect.SHOOT, Effect.DUEL, Effect.JAIL])
    is_attack |= MEANINGS["kind"] == Kind.MISSED  # in the play phase it is Calamity Janet's BANG!
    attacks = (pl.col("question") == questions[Step.PLAY]) & _is_one_of(is_played & is_attack)
    steals_by_power = (pl.col("question") == questions[Step.JESSE_JONES]) & _is_one_of(MEANINGS["verb"] == Verb.POWER)

    # Taking a Jail or a Dynamite away is a help, and a raid does not choose its victims.
    is_harmful_take = (MEANINGS["verb"] == Verb.TAKE) & ~np.isin(MEANINGS["kind"], [Kind.JAIL, Kind.DYNAMITE])
    raids = [name for kind, name in enumerate(cards) if FACTS["effect"][kind] == Effect.STRIP_ALL]
    is_in_a_raid = pl.col("question_card").is_in(raids).fill_null(False)
    takes_a_card = _is_one_of(is_harmful_take) & ~is_in_a_raid

    return pl.when(attacks | steals_by_power).then("target").when(takes_a_card).then("other")


def _is_one_of(is_action: np.typing.NDArray[np.bool_]) -> pl.Expr:
    """Whether a decision's action is marked in this array by action."""
    return pl.col("action").is_in(np.flatnonzero(is_action).tolist())

"""Each seat's rounds and each proposal in Millions of Dollars, from a trace."""

import polars as pl

from experiments.datasets.frames import TraceFrames
from experiments.evaluation.parts import Frames
from million_env.cards import ROLE_NAMES
from million_env.state import Deal, EventKind

_ROLES = pl.Enum(ROLE_NAMES)
_DEALS = pl.Enum([deal.label for deal in Deal])
_SEATS_ROUND = ["game", "round", "seat"]


def rounds_and_proposals(trace: TraceFrames) -> Frames:
    """The tables `rounds` and `proposals`, whose columns are in `docs/analysis.md`."""
    return {"rounds": _rounds(trace), "proposals": _proposals(trace.decisions)}


def _is(*kinds: EventKind) -> pl.Expr:
    return pl.col("event").is_in([kind.label for kind in kinds])


def _amount_in(*kinds: EventKind) -> pl.Expr:
    return pl.col("amount").filter(_is(*kinds)).sum()


def _rounds(trace: TraceFrames) -> pl.DataFrame:
    round_number = _is(EventKind.ROUND).cum_sum().over("game").cast(pl.Int32)
    events = trace.events.select("game", "event", "seat", "target", "role", "amount", round=round_number)

    choices = events.filter(_is(EventKind.CHOOSE)).select(*_SEATS_ROUND, true_role="role")
    events_of_seats = events.join(choices, on=_SEATS_ROUND)
    as_actor = events_of_seats.group_by(_SEATS_ROUND).agg(
        role=pl.first("true_role").cast(_ROLES),
        claimed=_is(EventKind.CLAIM).any(),
        lied=(_is(EventKind.CLAIM) & (pl.col("role") != pl.col("true_role"))).any(),
        stayed=~_is(EventKind.LEAVE).any(),
        survived=_is(EventKind.SURVIVE).any(),
        take=_amount_in(EventKind.SHARE, EventKind.THEFT, EventKind.SYMBOL),
        loss=_amount_in(EventKind.KNOCKED_OUT, EventKind.FEE, EventKind.FINE),
    )
    # A fee goes to its target, who is the Driver, and a theft is from its target.
    transfers = events.filter(_is(EventKind.FEE, EventKind.THEFT))
    as_target = transfers.group_by("game", "round", seat="target").agg(
        fees=_amount_in(EventKind.FEE), stolen=_amount_in(EventKind.THEFT)
    )

    rounds = as_actor.join(as_target, on=_SEATS_ROUND, how="left").with_columns(
        take=pl.col("take") + pl.col("fees").fill_null(0),
        loss=pl.col("loss") + pl.col("stolen").fill_null(0),
    )
    return rounds.drop("fees", "stolen").join(_gains(trace), on=_SEATS_ROUND).sort(_SEATS_ROUND)


def _gains(trace: TraceFrames) -> pl.DataFrame:
    """The whole change in each seat's cash over each round, with the money of deals."""
    # A seat's cash is untouched from the start of a round until it has chosen its role.
    choices = trace.decisions.select(*_SEATS_ROUND, "verb", "cash").filter(verb="choose")
    final_cash = trace.rows.select("game", "seat", final_cash="cash")
    openings = choices.join(final_cash, on=["game", "seat"], maintain_order="left")
    closing_cash = pl.col("cash").shift(-1).over("game", "seat").fill_null(pl.col("final_cash"))
    return openings.select(*_SEATS_ROUND, gain=closing_cash - pl.col("cash"))


def _proposals(decisions: pl.DataFrame) -> pl.DataFrame:
    is_accepted = pl.col("verb").shift(-1) == "accept"  # a proposal is answered in the very next decision
    is_proposal = pl.col("verb").is_in(_DEALS.categories.to_list())
    proposals = decisions.with_columns(accepted=is_accepted).filter(is_proposal)
    is_demand = pl.col("verb") == "demand"  # the mover would leave; in any other deal the mover would pay
    return proposals.select(
        "game",
        "round",
        kind=pl.col("verb").cast(_DEALS),
        amount="amount",
        accepted="accepted",
        leaver=pl.when(is_demand).then("seat").otherwise("target"),
        payer=pl.when(is_demand).then("target").otherwise("seat"),
        leaver_role=pl.when(is_demand).then("role").otherwise("target_role").cast(_ROLES),
        payer_role=pl.when(is_demand).then("target_role").otherwise("role").cast(_ROLES),
        loot="loot",
    )

"""The report's sections on who eliminates the Renegade, and whom he attacks."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, with_holm
from experiments.analysis.rates import rates
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import stacked
from experiments.studies.sections import MIN_GAMES_TO_PLOT, Section, each, extremes, levels, only, verdicts
from experiments.studies.study import rules_for
from experiments.studies.survival.games import ROLES
from experiments.studies.survival.measures import ELIMINATED
from experiments.studies.survival.renegades import MATCH, Renegades

# The law's lead in life is pooled in threes, around -4, -1, 2, 5 and 8.
_LOWEST_LEAD = -4
_HIGHEST_LEAD = 8


def killers(renegades: Renegades) -> Section:
    """Which roles eliminate the Renegade before the final duel."""
    section = Section(
        "Who eliminates the Renegade",
        "An elimination is credited to the player who caused the last loss of life. Nobody is credited for Dynamite, "
        "or for a Duel card that the Renegade played himself. The final duel is counted separately, since only the "
        "Sheriff is left by then. A role with more players has more chances to eliminate him.",
    )
    study = renegades.study
    baseline = renegades.baseline
    edition_roles = rules_for(study.game, study.options, renegades.size).role_names
    killer = pl.col("killer_role").replace(edition_roles, ROLES).fill_null("nobody")
    eliminations = renegades.rows.filter(ELIMINATED).select(*MATCH, "seed", "last_two", killer=killer)
    late = rates(eliminations, "last_two", MATCH)
    shares = _killer_shares(eliminations.filter(~pl.col("last_two")))

    focus_shares = renegades.in_focus(shares)
    baseline_killers = focus_shares.filter(agent=baseline).sort("value", descending=True, maintain_order=True)
    section.say(
        f"{renegades.place}, the share of the {baseline} Renegade's eliminations that come in the final duel is",
        f"{only(renegades.in_focus(late).filter(agent=baseline))}.",
        f"Of his earlier eliminations, the share is {each(baseline_killers, 'by {killer}')}.",
    )
    by_outlaws = focus_shares.filter(killer="outlaw")
    section.say(f"The Outlaws' share of the earlier eliminations {extremes(by_outlaws, 'for {agent}')}.")

    label = "share of eliminations before the final duel, with its 95% interval"
    section.draw(
        "killers",
        "Each Renegade's shares add up to 100%.",
        plot_estimates,
        renegades.at_size(shares),
        category="agent",
        series="killer",
        panels="table",
        label=label,
        title=f"Who eliminates the Renegade at {renegades.size} players",
    )
    section.draw(
        "killers_by_size",
        "Which roles are dealt depends on the number of players.",
        plot_curves,
        shares.filter(agent=baseline),
        x="players",
        series="killer",
        panels="table",
        label=label,
        title=f"Who eliminates the {baseline} Renegade, by number of players",
    )
    section.show("killers", "Who eliminates the Renegade before the final duel", shares)
    section.show("late_eliminations", "The share of eliminations that come in the final duel", late)
    return section


def _killer_shares(eliminations: pl.DataFrame) -> pl.DataFrame:
    """Each role's share of these eliminations, without the roles that a size lacks."""
    by_killer = {role: rates(eliminations, pl.col("killer") == role, MATCH) for role in [*ROLES, "nobody"]}
    keys = [*MATCH, "killer"]
    shares = stacked("killer", by_killer).select(*keys, pl.exclude(keys)).sort(keys)
    return shares.filter(pl.col("value").max().over("players", "killer") > 0)


def targets(renegades: Renegades, acts: pl.DataFrame) -> Section:
    """Whether the Renegade aims at the side that is ahead. `acts` has a row for each of his hostile acts."""
    section = Section(
        "Whom the Renegade attacks",
        "An attack is an aimed shot, a Duel, a Jail, or taking another player's card. Attacks are counted at "
        f"{renegades.size} players while an Outlaw is alive. The law's lead is the total life of the Sheriff and the "
        "Deputies minus that of the Outlaws, just before the attack. Fewer Outlaws are alive when the law leads. His "
        "preference for Outlaws is therefore their share of his attacks, minus their share of the living targets. This "
        "is a correlation, not an experiment: the lead also varies with how late the game is and with how well he "
        "knows the roles.",
    )
    lead = pl.col("law_life") - pl.col("outlaw_life")
    acts = acts.filter(pl.col("outlaws_living") > 0).with_columns(
        lead=_pooled(lead),
        law_leads=lead > 0,
        chance=pl.col("outlaws_living") / pl.col("others_living"),  # that a random target is an Outlaw
    )
    lean = (pl.col("target_role") == "outlaw") - pl.col("chance")
    shifts = differences_from_rest(acts, lean, "law_leads", ["table", "agent"], share=False)
    shifts = with_holm(shifts.filter("law_leads").drop("law_leads"))
    shares = _target_shares(acts)

    for table in levels(renegades.rows, "table"):
        subject = f"Against {table}, his preference for Outlaws when the law leads, compared with when it does not,"
        section.say(verdicts(subject, shifts.filter(table=table), "for {agent}"))
    for number, table in enumerate(levels(shares, "table"), 1):
        section.draw(
            f"targets_{number}",
            "Leads are grouped in threes, and the first and last groups include all more extreme leads. The dotted "
            "line is the Outlaws' share of the living targets. "
            f"Points from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
            plot_curves,
            shares.filter(pl.col("games") >= MIN_GAMES_TO_PLOT, table=table),
            x="lead",
            series="target",
            panels="agent",
            label="share of his attacks, with its 95% interval",
            x_label="the law's lead over the Outlaws, in life",
            title=f"Whom the Renegade attacks, with {table} as the opponents",
            references="chance",
        )
    section.show("target_shifts", "His preference for Outlaws when the law leads, minus that when it does not", shifts)
    section.show("targets", "Each role's share of his attacks, by the law's lead", shares)
    return section


def _pooled(lead: pl.Expr) -> pl.Expr:
    """The middle of the group of three that a lead falls in."""
    group = (lead - _LOWEST_LEAD + 1) // 3
    return (group * 3 + _LOWEST_LEAD).clip(_LOWEST_LEAD, _HIGHEST_LEAD)


def _target_shares(acts: pl.DataFrame) -> pl.DataFrame:
    """Each role's share of the acts, by the law's lead. The Outlaws' rows also have their share by `chance`."""
    by = ["table", "agent", "lead"]
    keys = [*by, "target"]
    by_target = {role: rates(acts, pl.col("target_role") == role, by) for role in ROLES}
    chances = acts.group_by(by).agg(pl.col("chance").mean())
    shares = (
        stacked("target", by_target)
        .join(chances, on=by)
        .with_columns(chance=pl.when(pl.col("target") == "outlaw").then("chance"))
        .select(*keys, pl.exclude(keys))
        .sort(keys)
    )
    return shares.filter(pl.col("value").max().over("target") > 0)

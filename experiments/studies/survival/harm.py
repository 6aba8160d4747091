"""The report's sections on who kills the Renegade, and whom he harms."""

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
    """Which roles eliminate the Renegade before the last two."""
    section = Section(
        "Who kills him",
        "The killer is the source of the last loss of life; Dynamite and a lost Duel of his own have none. The last "
        "two are kept apart, since there only the Sheriff is left to do it. A role with more seats has more chances.",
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
        f"{renegades.place}, {only(renegades.in_focus(late).filter(agent=baseline))} of the {baseline} Renegade's",
        f"eliminations come in the last two. Before that, his killers are {each(baseline_killers, '{killer}')}.",
    )
    by_outlaws = focus_shares.filter(killer="outlaw")
    section.say(f"The Outlaws' share of those earlier kills runs {extremes(by_outlaws, 'for {agent}')}.")

    label = "share of eliminations before the last two, with its 95% interval"
    section.draw(
        "killers",
        "Each Renegade's shares add up to 100%.",
        plot_estimates,
        renegades.at_size(shares),
        category="agent",
        series="killer",
        panels="table",
        label=label,
        title=f"Who kills the Renegade at {renegades.size} players",
    )
    section.draw(
        "killers_by_size",
        "The roles that are dealt change with the size.",
        plot_curves,
        shares.filter(agent=baseline),
        x="players",
        series="killer",
        panels="table",
        label=label,
        title=f"Who kills the {baseline} Renegade, by size",
    )
    section.show("killers", "Killers before the last two", shares)
    section.show("late_eliminations", "The share of eliminations that come in the last two", late)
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
        "Whom he harms",
        f"A hostile act is an aimed shot, a Duel, a Jail or taking a card; these are at {renegades.size} players, "
        "while an Outlaw lives. The law's lead is the true life of Sheriff and Deputies minus that of the Outlaws, "
        "just before the act. Fewer Outlaws are alive when the law leads, so their share is set against their share "
        "of the living targets: the excess is his lean towards them. The lead is observed and not assigned, and it "
        "goes with how late the game is and how well he knows the roles.",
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
        section.say(
            f"His lean towards harming Outlaws when the law leads, minus that when it does not, at the {table} table.",
            verdicts(shifts.filter(table=table), "{agent}"),
        )
    for number, table in enumerate(levels(shares, "table"), 1):
        section.draw(
            f"targets_{number}",
            "Leads are pooled in threes, and the ends take in all beyond them. The dotted line is the Outlaws' share "
            f"of the living targets. Points from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
            plot_curves,
            shares.filter(pl.col("games") >= MIN_GAMES_TO_PLOT, table=table),
            x="lead",
            series="target",
            panels="agent",
            label="share of his hostile acts, with its 95% interval",
            x_label="the law's lead over the Outlaws, in life",
            title=f"Whom the Renegade harms at the {table} table",
            references="chance",
        )
    section.show("target_shifts", "The lean towards Outlaws when the law leads, minus when it does not", shifts)
    section.show("targets", "Shares of hostile acts by the law's lead", shares)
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

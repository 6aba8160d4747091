"""The report's sections on how often the Renegade wins: by agent, and by seat."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, with_holm
from experiments.analysis.rates import rates
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.sections import HOLLOW, Section, each, extremes, levels, only, verdicts
from experiments.studies.survival.measures import WON, survived_early
from experiments.studies.survival.renegades import MATCH, MATCH_NAME, SETTING, Renegades

_SEATS_AFTER_SHERIFF = pl.col("seats_after_sheriff")


def wins(renegades: Renegades) -> Section:
    """Each agent's win rate, and its difference from the baseline's."""
    baseline = renegades.baseline
    section = Section(
        "Who wins",
        f"Differences are from {baseline}, on the deals that both played; so for an agent with fewer games they "
        "are not the gap between the two win rates.",
    )
    win_rates = rates(renegades.rows, WON, MATCH)
    gains = renegades.against_baseline(WON)
    early_survival = rates(renegades.rows, survived_early(renegades.study.early_rounds), MATCH)

    section.answer = (
        f"{renegades.place}, the Renegade wins {extremes(renegades.in_focus(win_rates), 'as {agent}')}. "
        f"His chance to survive the opening runs {extremes(renegades.in_focus(early_survival), 'as {agent}')}."
    )
    baseline_rates = win_rates.filter(agent=baseline)
    for table in levels(renegades.rows, "table"):
        baseline_rate = only(renegades.at_size(baseline_rates).filter(table=table))
        section.say(
            f"At the {table} table of {renegades.size}, the {baseline} Renegade wins {baseline_rate}.",
            verdicts(renegades.at_size(gains).filter(table=table), "{agent}"),
        )
    by_size = each(renegades.at_table(baseline_rates), "{players} players")
    section.say(f"By size, at the {renegades.table} table, {baseline} wins: {by_size}.")
    section.say("Over all tables and sizes:", verdicts(gains, MATCH_NAME))

    section.draw(
        "wins",
        "The Renegade's win rate. Each panel has its own scale.",
        plot_estimates,
        win_rates,
        category="agent",
        panels=SETTING,
        label="win rate, with its 95% interval",
        title="How often each Renegade wins",
        same_scale=False,
    )
    section.draw(
        "win_differences",
        f"Paired differences in win rate. {HOLLOW}",
        plot_estimates,
        gains,
        category="agent",
        panels=SETTING,
        label=f"win rate minus that of {baseline}, in points, with its 95% interval",
        title=f"Each Renegade against {baseline}, on the same deals",
        same_scale=False,
    )
    section.show("wins", "Win rates", win_rates)
    section.show("win_differences", f"Win rates minus that of {baseline}", gains)
    return section


def seats(renegades: Renegades) -> Section:
    """How the Renegade's wins depend on where he sits from the Sheriff."""
    section = Section(
        "His seat",
        "Seats are dealt at random, so these differences are the seat's own effect. They are averaged over the "
        "Renegades that played every size. Distance is the shorter way round to the Sheriff at the start; the seat "
        "just after him also moves sooner than the one just before.",
    )
    # The slow agents come last, and played one size only.
    played_every_size = levels(renegades.rows, "agent")[: len(renegades.study.agents)]
    distance = pl.min_horizontal(_SEATS_AFTER_SHERIFF, pl.col("players") - _SEATS_AFTER_SHERIFF)
    rows = renegades.rows.filter(pl.col("agent").is_in(played_every_size)).with_columns(distance=distance)

    is_beside = pl.col("distance") == 1
    comparisons = {
        "beside the Sheriff, minus farther away": _seat_difference(rows, is_beside),
        "just after him, minus just before him": _seat_difference(rows.filter(is_beside), _SEATS_AFTER_SHERIFF == 1),
    }
    labelled = [frame.select(pl.lit(name).alias("seat"), pl.all()) for name, frame in comparisons.items()]
    differences = with_holm(pl.concat(labelled))

    for name in comparisons:
        section.say(
            f"Win rate {name}, at the {renegades.table} table.",
            verdicts(renegades.at_table(differences).filter(seat=name), "{players} players"),
        )
    for table in levels(rows, "table")[1:]:
        section.say(
            f"At the {table} table:",
            verdicts(differences.filter(table=table), "{seat}, at {players} players"),
        )

    section.draw(
        "seats",
        "The first and last seats of each panel are beside the Sheriff. Each panel has its own scale.",
        plot_curves,
        rates(rows, WON, [*SETTING, "seats_after_sheriff"]),
        x="seats_after_sheriff",
        series="table",
        panels="players",
        label="win rate, with its 95% interval",
        x_label="seats after the Sheriff, clockwise",
        title="The Renegade's win rate by seat",
        same_scale=False,
    )
    early_survival = rates(rows, survived_early(renegades.study.early_rounds), [*SETTING, "distance"])
    section.show("seat_differences", "Differences in win rate between seats", differences)
    section.show("distance", "Win rate by distance from the Sheriff", rates(rows, WON, [*MATCH, "distance"]))
    section.show("distance_survival", "Early survival by that distance", early_survival)
    return section


def _seat_difference(rows: pl.DataFrame, is_chosen: pl.Expr) -> pl.DataFrame:
    """The win rate in the chosen seats, minus that in the others."""
    differences = differences_from_rest(rows.with_columns(is_chosen=is_chosen), WON, "is_chosen", SETTING)
    return differences.filter("is_chosen").drop("is_chosen")

"""The report's sections on how often the Renegade wins: by agent, and by seat."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, with_holm
from experiments.analysis.rates import rates
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.answers import against_baseline
from experiments.studies.sections import HOLLOW, PASSES, Section, each, extremes, levels, only, verdicts
from experiments.studies.survival.measures import WON, survived_early
from experiments.studies.survival.renegades import MATCH, MATCH_NAME, SETTING, Renegades

_SEATS_AFTER_SHERIFF = pl.col("seats_after_sheriff")


def wins(renegades: Renegades) -> Section:
    """Each agent's win rate, and its difference from the baseline's."""
    baseline = renegades.baseline
    section = Section(
        "Which Renegade wins most",
        f"Each agent is compared with {baseline} on the deals that both played. If an agent played fewer games, its "
        "difference is therefore not exactly the gap between the two win rates.",
    )
    win_rates = rates(renegades.rows, WON, MATCH)
    gains = renegades.against_baseline(WON)

    section.answer = against_baseline(renegades.in_focus(gains), "won", f"{baseline} as the Renegade")
    section.reason = _evidence(renegades, renegades.in_focus(win_rates), renegades.in_focus(gains))
    baseline_rates = win_rates.filter(agent=baseline)
    for table in levels(renegades.rows, "table"):
        baseline_rate = only(renegades.at_size(baseline_rates).filter(table=table))
        section.say(
            f"Against {table} at {renegades.size} players, the {baseline} Renegade wins {baseline_rate}.",
            verdicts("By comparison, the win rate", renegades.at_size(gains).filter(table=table), "for {agent}"),
        )
    by_size = each(renegades.at_table(baseline_rates), "at {players} players")
    section.say(f"Against {renegades.table}, the {baseline} Renegade wins {by_size}.")
    subject = f"Across all opponents and numbers of players, the win rate compared with that of {baseline}"
    section.say(verdicts(subject, gains, f"for {MATCH_NAME}"))

    section.draw(
        "wins",
        "Each dot is one agent's win rate as the Renegade. Each panel has its own scale.",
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
        f"Each dot is a paired difference in win rate. {HOLLOW}",
        plot_estimates,
        gains,
        category="agent",
        panels=SETTING,
        label=f"win rate minus that of {baseline}, in points, with its 95% interval",
        title=f"Each Renegade compared with {baseline}, on the same deals",
        same_scale=False,
    )
    section.show("wins", "Win rates", win_rates)
    section.show("win_differences", f"Win rates minus that of {baseline}", gains)
    return section


def _evidence(renegades: Renegades, win_rates: pl.DataFrame, gains: pl.DataFrame) -> str:
    """The significant differences from the baseline or, if there are none, the range of the win rates."""
    significant = gains.filter(PASSES).sort("difference", descending=True)
    if significant.is_empty():
        return f"{renegades.place}, the win rate {extremes(win_rates, 'for {agent}')}."
    baseline_rate = only(win_rates.filter(agent=renegades.baseline))
    return (
        f"{renegades.place}, the {renegades.baseline} Renegade wins {baseline_rate}. "
        f"On the same deals, the win rate differs from that by {each(significant, 'for {agent}')}."
    )


def seats(renegades: Renegades) -> Section:
    """How the Renegade's wins depend on where he sits from the Sheriff."""
    section = Section(
        "The effect of his seat",
        "Seats are dealt at random, so these differences are the effect of the seat itself. They are averaged over the "
        "agents that played at every number of players. Distance is the number of seats to the Sheriff, the shorter "
        "way around, at the start of the game. The player just after the Sheriff also moves sooner than the player "
        "just before him.",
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

    subjects = [
        "a Renegade's win rate beside the Sheriff, compared with farther away,",
        "a Renegade's win rate just after the Sheriff, compared with just before him,",
    ]
    for table in levels(rows, "table"):
        for name, subject in zip(comparisons, subjects, strict=True):
            compared = differences.filter(table=table, seat=name)
            section.say(verdicts(f"Against {table}, {subject}", compared, "at {players} players"))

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
    section.show("distance_survival", "Survival of the early game by distance from the Sheriff", early_survival)
    return section


def _seat_difference(rows: pl.DataFrame, is_chosen: pl.Expr) -> pl.DataFrame:
    """The win rate in the chosen seats, minus that in the others."""
    differences = differences_from_rest(rows.with_columns(is_chosen=is_chosen), WON, "is_chosen", SETTING)
    return differences.filter("is_chosen").drop("is_chosen")

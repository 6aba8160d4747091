"""The report's sections on how far the Renegade gets: his survival curves, and the last two."""

import polars as pl

from experiments.analysis.rates import rates
from experiments.analysis.survival import survival_curves
from experiments.plots import plot_curves, plot_scatter, plot_survival
from experiments.studies.sections import MIN_GAMES_TO_PLOT, Section, extremes, verdicts
from experiments.studies.survival.measures import ELIMINATED, WON
from experiments.studies.survival.renegades import MATCH, Renegades
from tabletop.core.ruleset import Json

# Each column of the table of medians, and the curve that it is read from.
_MEDIAN_CURVES = {
    "median": "value",
    "low_end": "low",
    "high_end": "high",
    "earliest_possible": "in_play",
    "latest_possible": "not_eliminated",
}


def lifetimes(renegades: Renegades) -> Section:
    """Kaplan-Meier curves, their medians, and how much they rest on censored games."""
    section = Section(
        "How long he lasts",
        "These are Kaplan-Meier curves: a Renegade who is alive when the game ends is censored at that turn. That "
        "censoring is informative. A game ends with him alive only if he has won, the Sheriff has fallen too soon or "
        "the turns have run out, and his own play brings those about. So a curve is his risk while games go on, and "
        "not what would have happened had they gone on. Two bounds assume nothing: they count the censored as alive "
        "for ever, or as gone at once.",
    )
    curves = survival_curves(renegades.rows, MATCH)
    medians = _medians(curves)
    censored = rates(renegades.rows, ~ELIMINATED, MATCH)
    winners = rates(renegades.rows, WON, MATCH, per=~ELIMINATED)

    phrases = [_median_in_words(row) for row in renegades.in_focus(medians).iter_rows(named=True)]
    section.say(f"{renegades.place}, the median turn of elimination is: {'; '.join(phrases)}.")
    section.say(
        f"There the share that is censored runs {extremes(renegades.in_focus(censored), 'for {agent}')}.",
        f"The share of the censored who had won runs {extremes(renegades.in_focus(winners), 'for {agent}')}.",
    )

    caption = "Bands are 95% intervals at each turn. A curve stops when few Renegades are left."
    section.draw(
        "curves",
        caption,
        plot_survival,
        renegades.at_size(curves),
        series="agent",
        panels="table",
        title=f"How long the Renegade lasts at {renegades.size} players",
    )
    section.draw(
        "curves_by_size",
        caption,
        plot_survival,
        renegades.at_table(curves),
        series="agent",
        panels="players",
        title=f"How long he lasts at the {renegades.table} table",
    )
    section.draw(
        "censoring",
        f"{renegades.place}. Whatever would have become of the censored, the curve lies between the dotted bounds.",
        plot_survival,
        renegades.in_focus(curves),
        panels="agent",
        title="How much rests on the censored",
        bounds=True,
    )
    section.show("medians", "The median turn of elimination, the ends of its interval, and its bounds", medians)
    section.show("censored", "Renegades who were alive at the end", censored)
    section.show("censored_winners", "Wins among those", winners)
    return section


def _medians(curves: pl.DataFrame) -> pl.DataFrame:
    """The first turn at which each curve is down to a half, or null if it never is."""
    turns = [pl.col("turn").filter(pl.col(curve) <= 0.5).min().alias(name) for name, curve in _MEDIAN_CURVES.items()]
    return curves.group_by(MATCH, maintain_order=True).agg(*turns, pl.col("games").first())


def _median_in_words(row: Json) -> str:
    if row["median"] is None:
        return f"{row['agent']} not reached"
    high_end = row["high_end"] or "beyond the last turn"
    return f"{row['agent']} {row['median']} ({row['low_end']} to {high_end})"


def last_two(renegades: Renegades) -> Section:
    """A win as two steps: reaching the last two, and winning from there."""
    section = Section(
        "The last two",
        "A win is reaching the last two, which is always with the Sheriff, times winning from there. A Renegade who "
        "fells the last two others with one card counts as having reached it. The second figure is over the games "
        "that each agent itself brought that far, so it mixes skill in the duel with the state in which he arrives.",
    )
    reached = rates(renegades.rows, "last_two", MATCH)
    converted = rates(renegades.rows, WON, MATCH, per="last_two")
    gains = renegades.against_baseline(pl.col("last_two"))

    section.say(
        f"{renegades.place}, he reaches the last two {extremes(renegades.in_focus(reached), 'as {agent}')},",
        f"and wins from there {extremes(renegades.in_focus(converted), 'as {agent}')}.",
    )
    section.say(f"Reaching it there, against {renegades.baseline}:", verdicts(renegades.in_focus(gains), "{agent}"))

    section.draw(
        "last_two",
        f"The two steps to a win at {renegades.size} players, with 95% intervals both ways.",
        plot_scatter,
        renegades.at_size(reached).filter(pl.col("value") > 0),  # the others have no wins from there to show
        renegades.at_size(converted),
        "agent",
        panels="table",
        x_label="reaches the last two",
        label="wins from there",
        title=f"Reaching the last two, and winning from there, at {renegades.size} players",
    )
    both_steps = pl.concat(
        [reached.with_columns(stage=pl.lit("reaches it")), converted.with_columns(stage=pl.lit("wins from it"))]
    )
    section.draw(
        "last_two_by_size",
        f"The same two steps at every size. Points from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
        plot_curves,
        both_steps.filter(pl.col("games") >= MIN_GAMES_TO_PLOT),
        x="players",
        series="agent",
        panels=["table", "stage"],
        label="share of Renegades, with its 95% interval",
        title="The last two, by size",
    )
    section.show("last_two", "Reaching the last two", reached)
    section.show("last_two_differences", f"Reaching the last two, minus {renegades.baseline}", gains)
    section.show("wins_from_last_two", "Winning from the last two", converted)
    return section

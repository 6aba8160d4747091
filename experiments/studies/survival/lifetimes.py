"""The report's sections on how far the Renegade gets: his survival curves, and the final duel."""

import polars as pl

from experiments.analysis.rates import rates
from experiments.analysis.survival import survival_curves
from experiments.plots import plot_curves, plot_scatter, plot_survival
from experiments.studies.sections import MIN_GAMES_TO_PLOT, Section, extremes, joined, verdicts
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
    """Kaplan-Meier curves, their medians, and how much they depend on the censored games."""
    section = Section(
        "How long the Renegade survives",
        "These are Kaplan-Meier curves, in which a Renegade who is alive when the game ends is censored at that turn. "
        "This censoring is informative. A game ends with him alive only if he has won, the Sheriff was eliminated too "
        "soon, or the turn limit was reached, and his own play affects all three. A curve therefore shows his risk "
        "while games are still running, and not what would have happened had they continued. Two bounds need no such "
        "assumption: one counts the censored Renegades as surviving forever, and the other as eliminated at once.",
    )
    curves = survival_curves(renegades.rows, MATCH)
    medians = _medians(curves)
    censored = rates(renegades.rows, ~ELIMINATED, MATCH)
    winners = rates(renegades.rows, WON, MATCH, per=~ELIMINATED)

    phrases = [_median_in_words(row) for row in renegades.in_focus(medians).iter_rows(named=True)]
    section.say(f"{renegades.place}, the median turn of elimination is {joined(phrases)}.")
    section.say(
        f"In the same games, the share of Renegades censored {extremes(renegades.in_focus(censored), 'for {agent}')}.",
        f"Among the censored Renegades, the share who won {extremes(renegades.in_focus(winners), 'for {agent}')}.",
    )

    caption = "Bands are 95% intervals at each turn. A curve stops when few Renegades are left."
    section.draw(
        "curves",
        caption,
        plot_survival,
        renegades.at_size(curves),
        series="agent",
        panels="table",
        title=f"How long the Renegade survives at {renegades.size} players",
    )
    section.draw(
        "curves_by_size",
        caption,
        plot_survival,
        renegades.at_table(curves),
        series="agent",
        panels="players",
        title=f"How long the Renegade survives against {renegades.table}",
    )
    section.draw(
        "censoring",
        f"{renegades.place}, the curve lies between the dotted bounds, whatever would have happened to the censored "
        "Renegades.",
        plot_survival,
        renegades.in_focus(curves),
        panels="agent",
        title="How much the curves depend on censoring",
        bounds=True,
    )
    section.show("medians", "The median turn of elimination, the ends of its interval, and its bounds", medians)
    section.show("censored", "The share of Renegades who were alive at the end", censored)
    section.show("censored_winners", "The win rate of the Renegades who were alive at the end", winners)
    return section


def _medians(curves: pl.DataFrame) -> pl.DataFrame:
    """The first turn at which each curve is down to a half, or null if it never is."""
    turns = [pl.col("turn").filter(pl.col(curve) <= 0.5).min().alias(name) for name, curve in _MEDIAN_CURVES.items()]
    return curves.group_by(MATCH, maintain_order=True).agg(*turns, pl.col("games").first())


def _median_in_words(row: Json) -> str:
    if row["median"] is None:
        return f"never reached for {row['agent']}"
    high_end = row["high_end"] or "beyond the last turn"
    return f"{row['median']} ({row['low_end']} to {high_end}) for {row['agent']}"


def last_two(renegades: Renegades) -> Section:
    """A win as two steps: reaching the final duel, and winning it."""
    section = Section(
        "The final duel",
        "To win, the Renegade must be one of the last two players, with the Sheriff, and must then win that duel. A "
        "Renegade who eliminates the last two other players with one card counts as having reached the duel. The win "
        "rate in the duel covers only the games in which that agent reached it, so it reflects both his skill in the "
        "duel and the state in which he arrives.",
    )
    reached = rates(renegades.rows, "last_two", MATCH)
    converted = rates(renegades.rows, WON, MATCH, per="last_two")
    gains = renegades.against_baseline(pl.col("last_two"))

    section.say(
        f"{renegades.place}, the share of Renegades who reach the final duel",
        f"{extremes(renegades.in_focus(reached), 'for {agent}')}.",
        f"The win rate in the duel {extremes(renegades.in_focus(converted), 'for {agent}')}.",
    )
    subject = f"Compared with {renegades.baseline}, the share who reach the duel"
    section.say(verdicts(subject, renegades.in_focus(gains), "for {agent}"))

    section.draw(
        "last_two",
        f"Each point is one agent at {renegades.size} players, with 95% intervals on both axes.",
        plot_scatter,
        renegades.at_size(reached).filter(pl.col("value") > 0),  # the others have no wins from there to show
        renegades.at_size(converted),
        "agent",
        panels="table",
        x_label="share who reach the final duel",
        label="win rate in the final duel",
        title=f"Reaching and winning the final duel at {renegades.size} players",
    )
    both_steps = pl.concat(
        [
            reached.with_columns(stage=pl.lit("reaches the final duel")),
            converted.with_columns(stage=pl.lit("wins the final duel")),
        ]
    )
    section.draw(
        "last_two_by_size",
        f"These are the same two rates by number of players. Points from fewer than {MIN_GAMES_TO_PLOT} games are "
        "left out.",
        plot_curves,
        both_steps.filter(pl.col("games") >= MIN_GAMES_TO_PLOT),
        x="players",
        series="agent",
        panels=["table", "stage"],
        label="share of Renegades, with its 95% interval",
        title="The final duel, by number of players",
    )
    section.show("last_two", "The share who reach the final duel", reached)
    section.show("last_two_differences", f"The share who reach the final duel, minus {renegades.baseline}'s", gains)
    section.show("wins_from_last_two", "The win rate in the final duel", converted)
    return section

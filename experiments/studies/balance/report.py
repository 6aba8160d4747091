"""The report on the balance under strong play. `roles` uses its sections too."""

from collections.abc import Mapping, Sequence

import polars as pl

from bang_env.characters import Role
from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import HOLDS, METHOD, ONE_RUN, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.balance.games import Balance, BalanceStudy
from experiments.studies.sections import Report, Section, extremes, levels

SIDES = ("law", "outlaws", "renegade")
_OUTCOMES = (*SIDES, "walkers", "nobody", "truncated")
_BY_TABLE = ["rules", "players", POPULATION]


def report(study: Balance, tables: Frames) -> Report:
    """Make the report from the study's tables."""
    rows = with_classic_roles(tables["rows"])
    return Report(
        "Who wins BANG! under strong play?",
        f"Roles have their classic names in every edition. {METHOD}",
        [by_role(study, rows), characters(study, rows), seats(study, rows), variants(study, rows)],
    )


def with_classic_roles(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with `classic_role` as their `role`, so that the editions can be compared."""
    roles = pl.Enum([role.label for role in Role])
    return rows.rename({"classic_role": "role"}).cast({"role": roles})


def by_role(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """Who wins, at each size and in each edition."""
    section = Section(
        "Roles, sizes and editions",
        "A side's share is of the games. A role's win rate is that of one of its seats, wins as a Walker included. So "
        "each of the two Renegades at 8 players has half of their side's share.",
    )
    first = study.first_edition
    edition_rows = _under(rows, list(study.editions))
    sides = present(section, "sides", "Each side's share of the games", _outcome_shares(edition_rows))
    present(section, "roles", "Win rates", _win_rates(edition_rows))
    other_editions = [edition for edition in study.editions if edition != first]
    if other_editions:
        shifts = _shifts(edition_rows, dict.fromkeys(other_editions, first), ["players"])
        present(section, "edition_differences", f"Each side's share, minus that under {first}", shifts)
    turns = means(rows.filter(seat=0), "turns", _BY_TABLE)
    present(section, "turns", "Mean turns in a game", turns, "number")

    winners = sides.filter(pl.col("side").is_in([*SIDES, "walkers"]))
    in_focus = winners.filter(players=study.focus_players)
    for edition in study.editions:
        shares = listing(in_focus.filter(rules=edition), "{side}")
        section.say(f"At {study.focus_players} players, {edition}: {shares}.")
    usual_shares = listing(in_focus.filter(rules=first), "the {side} in")
    renegades_range = extremes(winners.filter(rules=first, side="renegade"), "at {players} players")
    section.answer = (
        f"At {study.focus_players} players, the games go to {usual_shares}. The renegade's side wins {renegades_range}."
    )
    section.draw(
        "sides",
        "Bars are 95% intervals: across the populations, or of the deals where an edition has one population.",
        plot_curves,
        winners,
        "players",
        "side",
        "rules",
        label="share of the games",
        title="Who wins, by size and edition",
    )
    return section


def characters(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """What each character is worth in each role."""
    section = Section(
        "Characters",
        f"A character's win rate in a role at {study.focus_players} players, minus that of the others in the role. "
        "Characters are dealt at random, so this is the character's own effect.",
    )
    rows = _under(rows, study.focus_editions()).filter(players=study.focus_players)
    by_run = differences_from_rest(rows, "win_share", "character", ["rules", "role", POPULATION])
    differences = present(section, "characters", "Each character against the rest", by_run)
    for number, edition in enumerate(levels(rows, "rules"), start=1):
        own = differences.filter(rules=edition)
        significant = _significant(own)
        section.say(
            f"Under {edition}, {len(significant)} of {len(own)} pairs of character and role differ from the rest.",
            _the_largest(significant.head(3), "{character} as {role}"),
        )
        mean_over_roles = pl.col("difference").mean().over("character")
        section.draw(
            f"characters_{number}",
            "Characters are in the order of their mean difference over the roles.",
            plot_estimates,
            own.sort(-mean_over_roles, "character"),
            "character",
            None,
            "role",
            label="win rate minus that of the other characters, in points, with its 95% interval",
            title=f"Characters by role: {edition}",
        )
    return section


def seats(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """What each seat is worth, counted from the Sheriff."""
    section = Section(
        "Seats",
        "A role's win rate so many seats after the Sheriff, minus that in the other seats. Seats are dealt at random.",
    )
    rows = rows.filter(pl.col("role") != "sheriff", rules=study.first_edition)
    rows = rows.rename({"seats_after_sheriff": "place"})
    by_run = differences_from_rest(rows, "win_share", "place", ["players", "role", POPULATION])
    differences = present(section, "seats", "Each place against the rest", by_run)
    significant = _significant(differences)
    section.say(
        f"{len(significant)} of {len(differences)} places differ from the rest.",
        _the_largest(significant.head(4), "the {role} of {players} players, {place} after the Sheriff,"),
    )
    draw_runs(
        section,
        "seats",
        f"Seats after the Sheriff, at {study.focus_players} players",
        by_run.filter(players=study.focus_players),
        "place",
        ["role"],
        "win rate minus that in the other seats, in points",
    )
    return section


def variants(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """What each variant does to each side's share of the games."""
    section = Section(
        "Options and house rules",
        "Each side's share under a variant, minus that under the edition which it changes, on the same deals. Nobody "
        "trained for a variant, so this is its first effect. Where Walkers can win, all three sides can lose ground.",
    )
    if not study.variants:
        section.say("No variant was played.")
        return section

    sizes = study.variant_sizes()
    has_several_sizes = len(sizes) > 1
    bases = {variant: study.base_of(variant) for variant in study.variants}
    by_run = _shifts(rows.filter(pl.col("players").is_in(sizes)), bases, ["players"] if has_several_sizes else [])
    shifts = present(section, "variants", "The change in each side's share", by_run)
    variant_rows = _under(rows, list(study.variants))
    present(section, "variant_sides", "Each side's share under each variant", _outcome_shares(variant_rows))
    present(section, "variant_roles", "Win rates under each variant", _win_rates(variant_rows))

    if has_several_sizes:
        section.draw(
            "variants_by_size",
            "Each variant minus its edition, on the same deals. Each panel has its own scale.",
            plot_estimates,
            shifts,
            "players",
            "side",
            "rules",
            label="change in the side's share of games, in points, with its 95% interval",
            title="What each rule does at each size",
            same_scale=False,
        )
        shifts = shifts.filter(players=study.focus_players)
        by_run = by_run.filter(players=study.focus_players)
    for variant in study.variants:
        changes = listing(shifts.filter(rules=variant), "{side}")
        section.say(f"{variant}, at {study.focus_players} players: {changes}.")
    title = f"What each rule does to the balance at {study.focus_players} players"
    draw_runs(section, "variants", title, by_run, "rules", ["side"], "change in the side's share, in points")
    return section


def _under(rows: pl.DataFrame, rules: Sequence[str]) -> pl.DataFrame:
    return rows.filter(pl.col("rules").is_in(rules))


def _win_rates(rows: pl.DataFrame) -> pl.DataFrame:
    return rates(rows, "win_share", ["rules", "players", "role", POPULATION])


def _outcome_shares(rows: pl.DataFrame) -> pl.DataFrame:
    """Each outcome's share of the games. One that never happens under some rules is left out there."""
    games = rows.filter(seat=0)
    shares = stacked("side", {side: rates(games, pl.col("outcome") == side, _BY_TABLE) for side in _OUTCOMES})
    return shares.filter(pl.col("value").max().over("side", "rules") > 0)


def _shifts(rows: pl.DataFrame, bases: Mapping[str, str], by: Sequence[str]) -> pl.DataFrame:
    """Each side's share of the games under each of some rules, minus that under the rules that `bases` maps it to."""
    games = rows.filter(seat=0)
    by_side: dict[str, list[pl.DataFrame]] = {side: [] for side in SIDES}
    for base in dict.fromkeys(bases.values()):
        compared = [rules for rules in bases if bases[rules] == base]
        own_games = _under(games, [base, *compared])
        for side in SIDES:
            has_won = pl.col("outcome") == side
            by_side[side].append(paired_differences(own_games, has_won, "rules", base, [*by, POPULATION]))
    return stacked("side", {side: pl.concat(frames) for side, frames in by_side.items()})


def _significant(differences: pl.DataFrame) -> pl.DataFrame:
    """The largest come first."""
    is_significant = pl.col("verdict").is_in([HOLDS, ONE_RUN])
    return differences.filter(is_significant).sort(pl.col("difference").abs(), descending=True)


def _the_largest(differences: pl.DataFrame, name: str) -> str:
    if differences.is_empty():
        return ""
    return f"The largest: {listing(differences, name)}."

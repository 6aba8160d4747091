"""The report on the balance under strong play. `roles` uses its sections too."""

from collections.abc import Mapping, Sequence

import polars as pl

from bang_env.characters import Role
from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import HOLDS, METHOD, ONE_RUN, POPULATION, POPULATIONS, draw_runs, present, stacked
from experiments.studies.answers import clear_leader
from experiments.studies.balance.games import Balance, BalanceStudy
from experiments.studies.sections import Report, Section, each, extremes, levels
from experiments.studies.wording import BANG_RULES

SIDES = ("law", "outlaws", "renegade")
_OUTCOMES = (*SIDES, "walkers", "nobody", "truncated")
_BY_TABLE = ["rules", "players", POPULATION]
_SIDE_NAMES = {"law": "the law", "outlaws": "the Outlaws", "renegade": "the Renegade", "walkers": "the Walkers"}


def report(study: Balance, tables: Frames) -> Report:
    """Make the report from the study's tables."""
    rows = with_classic_roles(tables["rows"])
    return Report(
        "Who wins BANG! under strong play?",
        f"{BANG_RULES} This report uses these classic names in every edition. {POPULATIONS}",
        [by_role(study, rows), characters(study, rows), seats(study, rows), variants(study, rows)],
        agents=levels(rows, POPULATION),
        statistics=METHOD,
    )


def with_classic_roles(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with `classic_role` as their `role`, so that the editions can be compared."""
    roles = pl.Enum([role.label for role in Role])
    return rows.rename({"classic_role": "role"}).cast({"role": roles})


def by_role(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """Who wins, for each number of players and each edition."""
    section = Section(
        "Win rates by side, number of players and edition",
        "A side's share is the fraction of the games that it wins. A role's win rate is that of one player in the "
        "role, so each of the two Renegades at 8 players has half of their side's share. In Walker mode, eliminated "
        "players play on as Walkers, and a role's win rate includes its wins as a Walker.",
    )
    first = study.first_edition
    edition_rows = _under(rows, list(study.editions))
    sides_by_run = _outcome_shares(edition_rows)
    sides = present(section, "sides", "Each side's share of the games", sides_by_run)
    present(section, "roles", "Win rates", _win_rates(edition_rows))
    other_editions = [edition for edition in study.editions if edition != first]
    if other_editions:
        shifts = _shifts(edition_rows, dict.fromkeys(other_editions, first), ["players"])
        present(section, "edition_differences", f"Each side's share, minus its share in the edition '{first}'", shifts)
    turns = means(rows.filter(seat=0), "turns", _BY_TABLE)
    present(section, "turns", "Mean turns in a game", turns, "number")

    is_a_side = pl.col("side").is_in(list(_SIDE_NAMES))
    winners = sides.filter(is_a_side)
    in_focus = winners.filter(players=study.focus_players)
    has_several_populations = rows[POPULATION].n_unique() > 1
    for edition in study.editions:
        shares = in_focus.filter(rules=edition)
        section.say(
            f"In the edition '{edition}' at {study.focus_players} players, the share of the games won is",
            f"{for_each_side(shares)}.",
            "Only one agent played this edition." if has_several_populations and shares["runs"].max() == 1 else "",
        )
    renegade_shares = winners.filter(rules=first, side="renegade")
    section.say(f"In '{first}', the Renegade's share {extremes(renegade_shares, 'at {players} players')}.")

    favourite = clear_leader(sides_by_run.filter(is_a_side, rules=first, players=study.focus_players), "side")
    setting = f"the edition '{first}' at {study.focus_players} players"
    evidence = f"The share of the games won is {for_each_side(in_focus.filter(rules=first))}."
    if favourite is None:
        section.answer = f"There is no significant evidence that any one side wins most often in {setting}."
        section.reason = f"{evidence} No side is clearly ahead of all the others for every agent that played."
    else:
        section.answer = f"In {setting}, {_SIDE_NAMES[favourite]} won most often."
        section.reason = f"{evidence} For every agent that played, that side's interval lies above the others'."
    section.draw(
        "sides",
        "Bars are 95% intervals across the populations, or across the deals where only one agent played an edition.",
        plot_curves,
        winners,
        "players",
        "side",
        "rules",
        label="share of the games",
        title="Who wins, by number of players and edition",
    )
    return section


def for_each_side(estimates: pl.DataFrame) -> str:
    """Each side's estimate, as a list in words."""
    named = estimates.with_columns(pl.col("side").cast(pl.String).replace(_SIDE_NAMES))
    return each(named, "for {side}")


def characters(study: BalanceStudy, rows: pl.DataFrame) -> Section:
    """What each character is worth in each role."""
    section = Section(
        "Characters",
        "Each player is dealt a character with a special ability. Each estimate is a character's win rate in a role at "
        f"{study.focus_players} players, minus that of the other characters in the same role. Characters are dealt at "
        "random, so the difference is the effect of the character itself.",
    )
    rows = _under(rows, study.focus_editions()).filter(players=study.focus_players)
    by_run = differences_from_rest(rows, "win_share", "character", ["rules", "role", POPULATION])
    differences = present(section, "characters", "Each character's win rate minus the other characters'", by_run)
    for number, edition in enumerate(levels(rows, "rules"), start=1):
        own = differences.filter(rules=edition)
        significant = _significant(own)
        section.say(
            f"In the edition '{edition}', the character has a significant effect in {len(significant)} of the",
            f"{len(own)} combinations of character and role.",
            _the_largest(significant.head(3), "for {character} as {role}"),
        )
        mean_over_roles = pl.col("difference").mean().over("character")
        section.draw(
            f"characters_{number}",
            "The characters are sorted by their mean difference over the roles.",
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
        "Each estimate is a role's win rate in one seat, counted clockwise from the Sheriff, minus its win rate in the "
        "other seats. Seats are dealt at random, so the difference is the effect of the seat itself.",
    )
    rows = rows.filter(pl.col("role") != "sheriff", rules=study.first_edition)
    rows = rows.rename({"seats_after_sheriff": "place"})
    by_run = differences_from_rest(rows, "win_share", "place", ["players", "role", POPULATION])
    differences = present(section, "seats", "The win rate in each seat minus that in the other seats", by_run)
    significant = _significant(differences)
    section.say(
        f"The seat has a significant effect in {len(significant)} of the {len(differences)} combinations of seat,",
        "role and number of players.",
        _the_largest(significant.head(4), "for the {role} in seat {place} after the Sheriff at {players} players"),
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
        "Each estimate is a side's share of the games under a variant of the rules, minus its share in the edition "
        "that the variant changes, on the same deals. The agents were not trained for the variants, so this is the "
        "effect before players adapt. If the Walkers can win, all three other sides can lose share at once.",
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
            "Each variant is compared with its edition on the same deals. Each panel has its own scale.",
            plot_estimates,
            shifts,
            "players",
            "side",
            "rules",
            label="change in the side's share of games, in points, with its 95% interval",
            title="The effect of each variant, by number of players",
            same_scale=False,
        )
        shifts = shifts.filter(players=study.focus_players)
        by_run = by_run.filter(players=study.focus_players)
    for variant in study.variants:
        changes = for_each_side(shifts.filter(rules=variant))
        section.say(f"At {study.focus_players} players, the variant '{variant}' changes the share won by {changes}.")
    title = f"The effect of each variant at {study.focus_players} players"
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
    """The significant differences, with the largest first."""
    is_significant = pl.col("verdict").is_in([HOLDS, ONE_RUN])
    return differences.filter(is_significant).sort(pl.col("difference").abs(), descending=True)


def _the_largest(differences: pl.DataFrame, name: str) -> str:
    if differences.is_empty():
        return ""
    subject = "effect is" if len(differences) == 1 else "effects are"
    return f"The largest {subject} {each(differences, name)}."

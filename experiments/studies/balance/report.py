"""The report on the balance under strong play."""

import polars as pl

from bang_env.characters import Role
from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves
from experiments.studies.across import HOLDS, METHOD, ONE_RUN, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.balance.games import Balance
from experiments.studies.roles.report import draw_characters
from experiments.studies.sections import Report, Section, extremes

SIDES = ("law", "outlaws", "renegade")
_SHOWN = pl.col("verdict").is_in([HOLDS, ONE_RUN])
_LARGEST = pl.col("difference").abs()


def report(study: Balance, tables: Frames) -> Report:
    rows = tables["rows"].rename({"classic_role": "role"}).cast({"role": pl.Enum([role.label for role in Role])})
    editions = rows.filter(pl.col("rules").is_in(list(study.editions)))
    focus = editions.filter(players=study.focus_players)
    return Report(
        "Who wins BANG! under strong play?",
        f"Roles have their classic names in every edition. {METHOD}",
        [by_role(study, editions), characters(study, focus), seats(study, editions), variants(study, rows)],
    )


def by_role(study: Balance, rows: pl.DataFrame) -> Section:
    section = Section(
        "Roles, sizes and editions",
        "A side's share is of the games. A role's win rate is that of one of its seats, wins as a Walker included.",
    )
    games, by, first = rows.filter(seat=0), ["rules", "players", POPULATION], next(iter(study.editions))
    shares = stacked(
        "side",
        {side: rates(games, pl.col("outcome") == side, by) for side in (*SIDES, "walkers", "nobody", "truncated")},
    )
    sides = present(
        section,
        "sides",
        "Each side's share of the games",
        shares.filter(pl.col("value").max().over("side", "rules") > 0),
    )
    present(section, "roles", "Win rates", rates(rows, "win_share", ["rules", "players", "role", POPULATION]))
    main = sides.filter(pl.col("side").is_in([*SIDES, "walkers"]))
    for name in study.editions:
        here = main.filter(rules=name, players=study.focus_players)
        section.say(f"At {study.focus_players} players, {name}: {listing(here, '{side}')}.")
    usual = main.filter(rules=first, players=study.focus_players)
    section.answer = (
        f"At {study.focus_players} players, the games go to {listing(usual, 'the {side} in')}. "
        f"The renegade's side wins {extremes(main.filter(rules=first, side='renegade'), 'at {players} players')}."
    )
    caption = "Bars are 95% intervals: across the populations, or of the deals where an edition has one population."
    section.draw(
        "sides",
        caption,
        plot_curves,
        main,
        "players",
        "side",
        "rules",
        label="share of the games",
        title="Who wins, by size and edition",
    )
    return section


def characters(study: Balance, rows: pl.DataFrame) -> Section:
    section = Section(
        "Characters",
        f"A character's win rate in a role at {study.focus_players} players, minus that of the others in the role. "
        "Characters are dealt at random, so this is the character's own effect.",
    )
    apart = differences_from_rest(rows, "win_share", "character", ["rules", "role", POPULATION])
    found = present(section, "characters", "Each character against the rest", apart)
    for number, name in enumerate(study.editions, 1):
        own = found.filter(rules=name)
        largest = own.filter(_SHOWN).sort(_LARGEST, descending=True)
        section.say(
            f"Under {name}, {len(largest)} of {len(own)} pairs of character and role differ from the rest.",
            f"The largest: {listing(largest.head(3), '{character} as {role}')}." * bool(len(largest)),
        )
        draw_characters(section, number, own, name)
    return section


def seats(study: Balance, rows: pl.DataFrame) -> Section:
    section = Section(
        "Seats",
        "A role's win rate so many seats after the Sheriff, minus that in the other seats. Seats are dealt at random.",
    )
    rows = rows.filter(pl.col("role") != "sheriff", rules=next(iter(study.editions))).rename(
        {"seats_after_sheriff": "place"}
    )
    apart = differences_from_rest(rows, "win_share", "place", ["players", "role", POPULATION])
    found = present(section, "seats", "Each place against the rest", apart)
    shown = found.filter(_SHOWN).sort(_LARGEST, descending=True)
    section.say(
        f"{len(shown)} of {len(found)} places differ from the rest.",
        f"The largest: {listing(shown.head(4), 'the {role} of {players} players, {place} after the Sheriff,')}."
        * bool(len(shown)),
    )
    label = "win rate minus that in the other seats, in points"
    draw_runs(
        section,
        "seats",
        f"Seats after the Sheriff, at {study.focus_players} players",
        apart.filter(players=study.focus_players),
        "place",
        ["role"],
        label,
    )
    return section


def variants(study: Balance, rows: pl.DataFrame) -> Section:
    section = Section(
        "Options and house rules",
        f"Each side's share at {study.focus_players} players, minus that under the usual rules on the same deals. The "
        "populations did not train for a variant, so this is its first effect.",
    )
    if not study.variants:
        section.say("No variant was played.")
        return section
    first = next(iter(study.editions))
    games = rows.filter(pl.col("rules").is_in([first, *study.variants]), seat=0, players=study.focus_players)
    shifts = stacked(
        "side",
        {side: paired_differences(games, pl.col("outcome") == side, "rules", first, POPULATION) for side in SIDES},
    )
    found = present(section, "variants", "The change in each side's share", shifts)
    for name in study.variants:
        section.say(f"{name}: {listing(found.filter(rules=name), '{side}')}.")
    draw_runs(
        section,
        "variants",
        "What each rule does to the balance",
        shifts,
        "rules",
        ["side"],
        "change in the side's share, in points",
    )
    return section

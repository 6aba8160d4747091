"""The report on roles, characters and options."""

import polars as pl

from bang_env.characters import Role
from experiments.analysis.differences import differences_from_rest, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.roles.games import Roles
from experiments.studies.sections import HOLLOW, PASSES, Report, Section, each, extremes, levels, verdicts

_SIDES = ["law", "outlaws", "renegade", "walkers", "nobody", "truncated"]


def report(study: Roles, tables: Frames) -> Report:
    roles = pl.Enum([role.label for role in Role])
    rows = tables["rows"].rename({"classic_role": "role"}).cast({"role": roles})
    games = rows.filter(seat=0).select("rules", "players", "seed", "outcome", "turns")
    return Report(
        "What wins in each role?",
        f"BANG! with {rows['agent'][0]} in every seat, under each edition and variant, on the same deals. Roles have "
        "their classic names in every edition.",
        [
            by_role(study, rows, games),
            variants(study, rows, games),
            *([characters(study, rows)] if study.character_editions else []),
        ],
    )


def by_role(study: Roles, rows: pl.DataFrame, games: pl.DataFrame) -> Section:
    editions = list(study.editions)
    section = Section(
        "Roles, sizes and editions",
        "A role's win rate is that of one of its seats, so Sheriff and Deputies have the same, and each of the two "
        f"Renegades at 8 players has half of their side's. Editions are compared with {editions[0]} by the share of "
        "games that each side wins.",
    )
    won = rates(rows.filter(pl.col("rules").is_in(editions)), "win_share", ["rules", "players", "role"])
    first = won.filter(rules=editions[0])
    section.say(
        f"Under {editions[0]}, at {study.focus_players} players:",
        each(first.filter(players=study.focus_players), "{role}") + ".",
    )
    told = each(first.filter(pl.col("role") != "deputy", players=study.focus_players), "the {role} wins")
    section.answer = f"With {rows['agent'][0]} in all {study.focus_players} seats, {told}."
    section.answer += f" The renegade's chance runs {extremes(first.filter(role='renegade'), 'at {players} players')}."
    for role in ("sheriff", "outlaw", "renegade"):
        section.say(f"The {role}'s win rate runs {extremes(first.filter(role=role), 'at {players} players')}.")
    shifts = _shifts(games, dict.fromkeys(editions[1:], editions[0]))
    for edition in editions[1:]:
        section.say(f"{edition} minus {editions[0]}.", verdicts(shifts.filter(rules=edition), "{side} at {players}"))
    section.draw(
        "roles",
        "Deputies win when the Sheriff does, so his line is theirs too.",
        plot_curves,
        won.filter(pl.col("role") != "deputy"),
        "players",
        "role",
        "rules",
        label="win rate, with its 95% interval",
        title="Win rate by role, size and edition",
    )
    section.show("roles", "Win rates", won)
    section.show("edition_differences", f"Each side's share of games, minus that under {editions[0]}", shifts)
    return section


def _shifts(games: pl.DataFrame, bases: dict[str, str]) -> pl.DataFrame:
    """Each side's share of the games under some rules, minus that under their base: one family of tests."""
    found, front = [], ["rules", "players"]
    for rules, base in bases.items():
        pair = games.filter(pl.col("rules").is_in([rules, base]))
        for side in _SIDES[:3]:
            apart = paired_differences(pair, pl.col("outcome") == side, "rules", base, "players")
            found.append(apart.select(*front, pl.lit(side, pl.Enum(_SIDES)).alias("side"), pl.exclude(front)))
    return with_holm(pl.concat(found).sort(*front, "side")) if found else pl.DataFrame()


def variants(study: Roles, rows: pl.DataFrame, games: pl.DataFrame) -> Section:
    section = Section(
        "Options and the balance",
        "Each variant is compared with the edition that it changes, by the share of games that each side wins. Where "
        "Walkers can win, all three sides can lose ground at once.",
    )
    bases = {name: study.base_of(name) for name in study.variants}
    shifts = _shifts(games, bases)
    if bases:
        moved = (
            shifts.filter(PASSES)
            .sort(pl.col("difference").abs(), descending=True)
            .unique("rules", keep="first", maintain_order=True)
        )
        still = [name for name in bases if name not in moved["rules"]]
        section.say(
            "The largest shift that each variant is shown to make, by side and size.",
            each(moved, "{rules}: {side} at {players}") + ".",
            f"No shift is shown for {', '.join(still)}." if still else "",
        )
    else:
        section.say("No variant was played.")
    for name, base in bases.items():
        section.say(f"{name}, against {base}.", verdicts(shifts.filter(rules=name), "{side} at {players}"))
    outcomes = pl.concat(
        rates(games, pl.col("outcome") == side, ["rules", "players"]).insert_column(
            2, pl.lit(side, pl.Enum(_SIDES)).alias("side")
        )
        for side in _SIDES
    ).sort("rules", "players", "side")
    outcomes = outcomes.filter(pl.col("value").max().over("rules", "side") > 0)
    for name in levels(outcomes.filter(side="walkers"), "rules"):
        walkers = outcomes.filter(rules=name, side="walkers")
        section.say(f"Under {name}, the Walkers win {extremes(walkers, 'at {players} players')}.")
    section.draw(
        "variants",
        f"Each variant minus its edition, on the same deals. Each panel has its own scale. {HOLLOW}",
        plot_estimates,
        shifts,
        "players",
        "side",
        "rules",
        label="change in the side's share of games, in points, with its 95% interval",
        title="What each option does to the balance",
        same_scale=False,
    )
    section.show("variant_differences", "Each side's share of games, minus that under the variant's edition", shifts)
    section.show("outcomes", "How games end", outcomes)
    won = rates(rows.filter(pl.col("rules").is_in(list(bases))), "win_share", ["rules", "players", "role"])
    section.show("variant_roles", "Win rates by role under each variant, wins as a Walker included", won)
    section.show("turns", "Mean turns in a game", means(games, "turns", ["rules", "players"]), "number")
    return section


def characters(study: Roles, rows: pl.DataFrame) -> Section:
    section = Section(
        "Characters",
        f"Each character's win rate in a role at {study.focus_players} players, minus that of all the other characters "
        "in that role. Characters are dealt at random, so this is the character's own effect, as this agent plays it. "
        "Holm's correction is over all characters, roles and editions.",
    )
    rows = rows.filter(pl.col("rules").is_in(study.character_editions), players=study.focus_players)
    apart = differences_from_rest(rows, "win_share", "character", ["rules", "role"])
    for number, edition in enumerate(levels(rows, "rules"), 1):
        own = apart.filter(rules=edition)
        section.say(f"Under {edition}:", verdicts(own, "{character} as {role}"))
        draw_characters(section, number, own, f"{edition}, {study.focus_players} players")
    section.show("characters", "Each character's win rate, minus that of the others in the role", apart)
    return section


def draw_characters(section: Section, number: int, differences: pl.DataFrame, subject: str) -> None:
    hollow = f" {HOLLOW}" * ("p_holm" in differences.columns)
    section.draw(
        f"characters_{number}",
        f"Characters are in the order of their mean difference over the roles.{hollow}",
        plot_estimates,
        differences.sort(-pl.col("difference").mean().over("character"), "character"),
        "character",
        None,
        "role",
        label="win rate minus that of the other characters, in points, with its 95% interval",
        title=f"Characters by role: {subject}",
    )

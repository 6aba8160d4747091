"""The report on Millions of Dollars under strong play."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.studies.across import METHOD, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.bargaining.games import AS_IT_IS, BANS, FREE, TRAINED, Bargaining
from experiments.studies.negotiation.games import USUAL
from experiments.studies.sections import Report, Section, extremes, levels

_BY_ROLE = ["role", POPULATION]
_BY_KIND = ["kind", POPULATION]
_BY_STAGE = ["stage", POPULATION]
_MONEY_COLUMNS = {"cash gained a round": "cash", "money received in deals a round": "received"}


def report(study: Bargaining, tables: Frames) -> Report:
    """Make the report from the study's tables `rows`, `rounds` and `proposals`."""
    rows = tables["rows"]
    return Report(
        "How is Millions of Dollars played well?",
        f"Tables of {study.players}. Money is in millions. {METHOD}",
        [
            roles(tables["rounds"]),
            lies_and_deals(tables["rounds"], tables["proposals"]),
            one_seat(study, rows.filter(seat=0, stage=AS_IT_IS, rules=USUAL)),
            whole_table(study, rows.filter(ban=FREE)),
        ],
    )


def roles(rounds: pl.DataFrame) -> Section:
    """How often each role is chosen, what it gains, and how often it survives."""
    section = Section(
        "The mix of roles",
        "A round's gain is its whole change in cash. Where play is hard to exploit, the roles gain about alike.",
    )
    choices = {role: rates(rounds, pl.col("role") == role, POPULATION) for role in levels(rounds, "role")}
    mix_by_run = stacked("role", choices)
    mix = present(section, "mix", "Each role's share of the choices", mix_by_run)
    gains = present(section, "gains", "A round's gain", means(rounds, "gain", _BY_ROLE), "number")
    survival = present(section, "survival", "Rounds survived", rates(rounds, "survived", _BY_ROLE))

    section.answer = f"A role's share of the choices runs {extremes(mix, 'for the {role}')}."
    section.say(f"The choices go to {listing(mix, '{role}')}.")
    section.say(f"A round gains {listing(gains, 'the {role}', 'number')}.")
    section.say(f"It is survived by {listing(survival, 'the {role} in')}.")
    draw_runs(section, "mix", "The mix of roles", mix_by_run, category="role", panels=[], label="share of the choices")
    return section


def lies_and_deals(rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    """How often players claim a role and lie about it, and which deals they make."""
    section = Section(
        "Lies and prices",
        "A lie is a round with a claim of a false role. Prices are those of the deals that were accepted.",
    )
    claims = rounds.filter("claimed")
    deals = proposals.filter("accepted")
    lies_by_role = rates(claims, "lied", _BY_ROLE)

    lies = present(section, "lies", "Rounds with a claim that hold a lie", rates(claims, "lied", POPULATION))
    present(section, "lies_by_role", "The same, by the true role", lies_by_role)
    claimed = present(section, "claims", "Rounds with a claim", rates(rounds, "claimed", POPULATION))
    accepted = present(section, "acceptance", "Proposals accepted", rates(proposals, "accepted", _BY_KIND))
    prices = present(section, "prices", "The price of a deal", means(deals, "amount", _BY_KIND), "number")

    section.answer = f"Of the rounds in which they claim a role, {listing(lies)} hold a lie."
    section.say(f"A seat claims a role in {listing(claimed)} of its rounds, and lies in {listing(lies)} of those.")
    section.say(f"Accepted are: {listing(accepted, '{kind}')}. They pay: {listing(prices, '{kind}', 'number')}.")
    draw_runs(
        section,
        "lies",
        "How often each role lies",
        lies_by_role,
        category="role",
        panels=[],
        label="share of the rounds with a claim",
    )
    return section


def one_seat(study: Bargaining, rows: pl.DataFrame) -> Section:
    """What each action constraint costs the one seat that is under it."""
    meanings = " ".join(f"'{name}': {BANS[name].__doc__}" for name in study.bans)
    section = Section("What talk is worth to one player", f"One seat is under a ban, on the same deals. {meanings}")
    costs_by_run = paired_differences(rows, "win_share", "ban", FREE, POPULATION)
    costs = present(section, "bans", "Wins under a ban, minus under none", costs_by_run)

    section.answer = f"The difference that a ban makes to one player's wins is: {listing(costs, 'if it {ban},')}."
    section.say(section.answer)
    draw_runs(
        section,
        "bans",
        "What talk is worth to one player",
        costs_by_run,
        category="ban",
        panels=[],
        label="win rate minus that with no ban, in points",
    )
    return section


def whole_table(study: Bargaining, rows: pl.DataFrame) -> Section:
    """How each variant of the rules changes survival, money and broken promises."""
    method = "Each seat wins a fair share, so a rule is judged by how the game goes."
    if study.steps:
        method += f" Each population also trained for {study.steps:,} decisions under each rule, the usual one too."
    section = Section("What talk and binding promises are worth to the table", method)

    survival_by_run = paired_differences(rows, "survived", "rules", USUAL, _BY_STAGE, per="rounds")
    money_changes = {
        name: paired_differences(rows, column, "rules", USUAL, _BY_STAGE, per="rounds", share=False)
        for name, column in _MONEY_COLUMNS.items()
    }
    money_by_run = stacked("measure", money_changes)
    by_rules = ["rules", *_BY_STAGE]
    promises_due = pl.col("promises_kept") + pl.col("promises_broken")

    survival = present(section, "rules_survival", "Rounds survived, minus under the usual rules", survival_by_run)
    money = present(section, "rules_money", "Money, minus under the usual rules", money_by_run, "number")
    present(section, "survival_by_rules", "Rounds survived", rates(rows, "survived", by_rules, per="rounds"))
    broken = present(section, "promises", "Promises broken", rates(rows, "promises_broken", by_rules, per=promises_due))

    stage = TRAINED if study.steps else AS_IT_IS
    for name in study.variants:
        section.say(
            f"With {name}, {stage}: rounds survived {listing(survival.filter(stage=stage, rules=name))};",
            f"{listing(money.filter(stage=stage, rules=name), '{measure}', 'number')}.",
        )
    section.say(f"Of the promises that fall due, those broken are: {listing(broken.filter(stage=stage), '{rules}')}.")
    draw_runs(
        section,
        "rules",
        "What the rules change",
        survival_by_run,
        category="rules",
        panels=["stage"],
        label="rounds survived, minus under the usual rules, in points",
    )
    return section

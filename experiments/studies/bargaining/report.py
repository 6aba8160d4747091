"""The report on Millions of Dollars under strong play."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.studies.across import METHOD, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.bargaining.games import AS_IT_IS, BANS, FREE, TRAINED, Bargaining
from experiments.studies.negotiation.games import USUAL
from experiments.studies.sections import Report, Section, extremes, levels


def report(study: Bargaining, tables: Frames) -> Report:
    rows = tables["rows"]
    return Report(
        "How is Millions of Dollars played well?",
        f"Frames of {study.players}. Money is in millions. {METHOD}",
        [
            roles(tables["rounds"]),
            lies_and_deals(tables["rounds"], tables["proposals"]),
            one_seat(study, rows.filter(seat=0, stage=AS_IT_IS, rules=USUAL)),
            whole_table(study, rows.filter(ban=FREE)),
        ],
    )


def roles(rounds: pl.DataFrame) -> Section:
    section = Section(
        "The mix of roles",
        "A round's gain is its whole change in cash. Where play is hard to exploit, the roles gain about alike.",
    )
    chosen = stacked(
        "role", {role: rates(rounds, pl.col("role") == role, POPULATION) for role in levels(rounds, "role")}
    )
    mix = present(section, "mix", "Each role's share of the choices", chosen)
    gains = present(section, "gains", "A round's gain", means(rounds, "gain", ["role", POPULATION]), "number")
    survived = present(section, "survival", "Rounds survived", rates(rounds, "survived", ["role", POPULATION]))
    section.answer = f"A role's share of the choices runs {extremes(mix, 'for the {role}')}."
    section.say(f"The choices go to {listing(mix, '{role}')}.")
    section.say(f"A round gains {listing(gains, 'the {role}', 'number')}.")
    section.say(f"It is survived by {listing(survived, 'the {role} in')}.")
    draw_runs(section, "mix", "The mix of roles", chosen, "role", [], "share of the choices")
    return section


def lies_and_deals(rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    section = Section(
        "Lies and prices",
        "A lie is a round with a claim of a false role. Prices are those of the deals that were accepted.",
    )
    claims, deals = rounds.filter("claimed"), proposals.filter("accepted")
    lying = present(section, "lies", "Rounds with a claim that hold a lie", rates(claims, "lied", POPULATION))
    by_role = rates(claims, "lied", ["role", POPULATION])
    present(section, "lies_by_role", "The same, by the true role", by_role)
    speaking = present(section, "claims", "Rounds with a claim", rates(rounds, "claimed", POPULATION))
    agreed = present(section, "acceptance", "Proposals accepted", rates(proposals, "accepted", ["kind", POPULATION]))
    prices = present(section, "prices", "The price of a deal", means(deals, "amount", ["kind", POPULATION]), "number")
    section.answer = f"Of the rounds in which they claim a role, {listing(lying)} hold a lie."
    section.say(f"A seat claims a role in {listing(speaking)} of its rounds, and lies in {listing(lying)} of those.")
    section.say(f"Accepted are: {listing(agreed, '{kind}')}. They pay: {listing(prices, '{kind}', 'number')}.")
    draw_runs(section, "lies", "How often each role lies", by_role, "role", [], "share of the rounds with a claim")
    return section


def one_seat(study: Bargaining, rows: pl.DataFrame) -> Section:
    meanings = " ".join(f"'{name}': {BANS[name].__doc__}" for name in study.bans)
    section = Section("What talk is worth to one player", f"One seat is under a ban, on the same deals. {meanings}")
    costs = paired_differences(rows, "win_share", "ban", FREE, POPULATION)
    told = listing(present(section, "bans", "Wins under a ban, minus under none", costs), "if it {ban},")
    section.answer = f"The difference that a ban makes to one player's wins is: {told}."
    section.say(section.answer)
    draw_runs(
        section,
        "bans",
        "What talk is worth to one player",
        costs,
        "ban",
        [],
        "win rate minus that with no ban, in points",
    )
    return section


def whole_table(study: Bargaining, rows: pl.DataFrame) -> Section:
    trained = f" Each population also trained for {study.steps:,} decisions under each rule, the usual one too."
    section = Section(
        "What talk and binding promises are worth to the table",
        f"Each seat wins a fair share, so a rule is judged by how the game goes.{trained * bool(study.steps)}",
    )
    by, due = ["stage", POPULATION], pl.col("promises_kept") + pl.col("promises_broken")
    survival = paired_differences(rows, "survived", "rules", USUAL, by, per="rounds")
    amounts = {"cash gained a round": "cash", "money received in deals a round": "received"}
    money = stacked(
        "measure",
        {
            name: paired_differences(rows, value, "rules", USUAL, by, per="rounds", share=False)
            for name, value in amounts.items()
        },
    )
    survived = present(section, "rules_survival", "Rounds survived, minus under the usual rules", survival)
    gained = present(section, "rules_money", "Money, minus under the usual rules", money, "number")
    present(section, "survival_by_rules", "Rounds survived", rates(rows, "survived", ["rules", *by], per="rounds"))
    broken = present(section, "promises", "Promises broken", rates(rows, "promises_broken", ["rules", *by], per=due))
    stage = TRAINED if study.steps else AS_IT_IS
    for name in study.variants:
        section.say(
            f"With {name}, {stage}: rounds survived {listing(survived.filter(stage=stage, rules=name))};",
            f"{listing(gained.filter(stage=stage, rules=name), '{measure}', 'number')}.",
        )
    section.say(f"Of the promises that fall due, those broken are: {listing(broken.filter(stage=stage), '{rules}')}.")
    draw_runs(
        section,
        "rules",
        "What the rules change",
        survival,
        "rules",
        ["stage"],
        "rounds survived, minus under the usual rules, in points",
    )
    return section

"""The report on Millions of Dollars under strong play."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.studies.across import METHOD, POPULATION, POPULATIONS, draw_runs, present, stacked
from experiments.studies.answers import clear_leader, conclusions
from experiments.studies.bargaining.games import AS_IT_IS, BANS, FREE, TRAINED, Bargaining
from experiments.studies.negotiation.games import USUAL
from experiments.studies.sections import Report, Section, each, extremes, levels, only
from experiments.studies.wording import MILLION_RULES, displayed_value

_BY_ROLE = ["role", POPULATION]
_BY_KIND = ["kind", POPULATION]
_BY_STAGE = ["stage", POPULATION]
_MONEY_COLUMNS = {"cash gained a round": "cash", "money received in deals a round": "received"}
_CONSTRAINTS_AS_SUBJECTS = {
    "never lies": "never lying",
    "makes no deals": "making no deals",
    "keeps silent": "keeping silent",
}


def report(study: Bargaining, tables: Frames) -> Report:
    """Make the report from the study's tables `rows`, `rounds` and `proposals`."""
    rows = tables["rows"]
    return Report(
        "How is Millions of Dollars played well?",
        f"{MILLION_RULES} These games had {study.players} players. {POPULATIONS}",
        [
            one_seat(study, rows.filter(seat=0, stage=AS_IT_IS, rules=USUAL)),
            roles(tables["rounds"]),
            lies_and_deals(tables["rounds"], tables["proposals"]),
            whole_table(study, rows.filter(ban=FREE)),
        ],
        agents=levels(rows, POPULATION),
        statistics=METHOD,
    )


def roles(rounds: pl.DataFrame) -> Section:
    """How often each role is chosen, what it gains, and how often it survives."""
    section = Section(
        "Which roles players choose",
        "A player's gain is its total change in cash over a round. If play is hard to exploit, all the roles should "
        "gain about the same.",
    )
    choices = {role: rates(rounds, pl.col("role") == role, POPULATION) for role in levels(rounds, "role")}
    mix_by_run = stacked("role", choices)
    mix = present(section, "mix", "Each role's share of the choices", mix_by_run)
    gains = present(section, "gains", "The mean gain in a round", means(rounds, "gain", _BY_ROLE), "number")
    survival = present(section, "survival", "The share of rounds survived", rates(rounds, "survived", _BY_ROLE))

    favourite = clear_leader(mix_by_run, "role")
    if favourite is None:
        section.answer = "There is no significant evidence that any one role is chosen most often."
    else:
        section.answer = f"The {favourite} was the role chosen most often."
    section.reason = f"A role's share of the choices {extremes(mix, 'for the {role}')}."
    section.say(f"The share of the choices is {each(mix, 'for the {role}')}.")
    section.say(f"The mean gain in a round is {each(gains, 'for the {role}', 'number')}.")
    section.say(f"The share of rounds survived is {each(survival, 'for the {role}')}.")
    draw_runs(section, "mix", section.title, mix_by_run, category="role", panels=[], label="share of the choices")
    return section


def lies_and_deals(rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    """How often players claim a role and lie about it, and which deals they make."""
    section = Section(
        "Lies and prices",
        "A player lies in a round if it claims a role that it does not have. In an offer, a player pays another to "
        "leave the heist. In a demand, it asks to be paid for leaving. A promise is an offer that is paid later, from "
        "the loot. The prices are those of the accepted deals.",
    )
    claims = rounds.filter("claimed")
    deals = proposals.filter("accepted")
    lies_by_role = rates(claims, "lied", _BY_ROLE)

    lies = present(section, "lies", "The lie rate in rounds with a claim", rates(claims, "lied", POPULATION))
    present(section, "lies_by_role", "The lie rate by the player's true role", lies_by_role)
    claimed = present(section, "claims", "The share of rounds with a claim", rates(rounds, "claimed", POPULATION))
    accepted = present(section, "acceptance", "The share of proposals accepted", rates(proposals, "accepted", _BY_KIND))
    prices = present(section, "prices", "The mean price of a deal", means(deals, "amount", _BY_KIND), "number")

    section.say(
        f"The share of rounds in which a player claims a role is {only(claimed)}.",
        f"The lie rate in those rounds is {only(lies)}.",
    )
    section.say(
        f"The share of proposals that are accepted is {each(accepted, 'for {kind}s')}.",
        f"The mean price is {each(prices, 'for {kind}s', 'number')}.",
    )
    draw_runs(
        section,
        "lies",
        "How often each role lies",
        lies_by_role,
        category="role",
        panels=[],
        label="lie rate in the rounds with a claim",
    )
    return section


def one_seat(study: Bargaining, rows: pl.DataFrame) -> Section:
    """The effect of each action constraint on the one player that is under it."""
    meanings = " ".join(f"The constraint '{name}' means this: {BANS[name].__doc__}" for name in study.bans)
    section = Section(
        "What lies and deals are worth to one player",
        "An action constraint forbids an agent some of its moves. One player plays the same deals with and without "
        f"each constraint, while the others are unconstrained. {meanings}",
    )
    costs_by_run = paired_differences(rows, "win_share", "ban", FREE, POPULATION)
    costs = present(section, "bans", "The win rate with a constraint, minus that without one", costs_by_run)

    costs = costs.with_columns(constraint=pl.col("ban").cast(pl.String).replace(_CONSTRAINTS_AS_SUBJECTS))
    section.answer = conclusions(costs, "{constraint}", "a player's win rate")
    section.reason = f"On the same deals, one player's win rate changes by {each(costs, 'if it {ban}')}."
    section.say(section.reason)
    draw_runs(
        section,
        "bans",
        "The effect of each constraint on one player",
        costs_by_run,
        category="ban",
        panels=[],
        label="win rate minus that with no constraint, in points",
    )
    return section


def whole_table(study: Bargaining, rows: pl.DataFrame) -> Section:
    """How each variant of the rules changes survival, money and broken promises."""
    method = (
        "With the same agent in every seat, all the seats win equally often under any rules. A variant is therefore "
        "judged by how it changes survival, money and promises."
    )
    if study.steps:
        method += f" Each population also trained for {study.steps:,} more steps under each variant and the {USUAL}."
    section = Section("How variants of the rules change the game", method)

    survival_by_run = paired_differences(rows, "survived", "rules", USUAL, _BY_STAGE, per="rounds")
    money_changes = {
        name: paired_differences(rows, column, "rules", USUAL, _BY_STAGE, per="rounds", share=False)
        for name, column in _MONEY_COLUMNS.items()
    }
    money_by_run = stacked("measure", money_changes)
    by_rules = ["rules", *_BY_STAGE]
    promises_due = pl.col("promises_kept") + pl.col("promises_broken")
    survival_rates = rates(rows, "survived", by_rules, per="rounds")
    broken_rates = rates(rows, "promises_broken", by_rules, per=promises_due)

    survival = present(section, "rules_survival", f"The change in survival from the {USUAL}", survival_by_run)
    money = present(section, "rules_money", f"The change in money from the {USUAL}", money_by_run, "number")
    present(section, "survival_by_rules", "The share of rounds survived", survival_rates)
    broken = present(section, "promises", "The share of promises broken", broken_rates)

    stage = TRAINED if study.steps else AS_IT_IS
    for name in study.variants:
        money_change = each(money.filter(stage=stage, rules=name), "in {measure}", "number")
        section.say(
            f"Under the variant '{name}', {displayed_value('stage', stage)}, the share of rounds survived changes by",
            f"{only(survival.filter(stage=stage, rules=name))}. The change in money is {money_change}.",
        )
    broken_shares = each(broken.filter(stage=stage), "under '{rules}'")
    section.say(f"Among the promises that fall due, the share that is broken is {broken_shares}.")
    draw_runs(
        section,
        "rules",
        "How each variant changes survival",
        survival_by_run,
        category="rules",
        panels=["stage"],
        label="change in the share of rounds survived, in points",
    )
    return section

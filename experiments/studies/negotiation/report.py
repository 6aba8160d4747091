"""The report on roles, lies and deals in Millions of Dollars."""

from typing import NamedTuple

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import stacked
from experiments.studies.answers import clear_leader, conclusions
from experiments.studies.negotiation.games import USUAL, Negotiation
from experiments.studies.sections import (
    HOLLOW,
    MIN_GAMES_TO_PLOT,
    Form,
    Report,
    Section,
    each,
    extremes,
    levels,
    only,
    verdicts,
)
from experiments.studies.wording import MILLION_RULES

_BY_ROLE = ["table", "role"]
_PLAYED_BY = {"table": "played_by"}  # in figures, since one agent has every seat and is nobody's opponent
_HABIT_MEANINGS = {
    "lie_rate": "A lie rate is the share of rounds in which a player claims a false role.",
    "leaving_price": "A leaving price is how much better than staying a deal must be before a player leaves the heist.",
}


class _Measure(NamedTuple):
    """The sum of `value` over the sum of `per`."""

    value: pl.Expr
    per: pl.Expr
    form: Form
    description: str  # as the subject of a sentence

    @property
    def is_share(self) -> bool:
        return self.form == "share"


_PER_ROUND = pl.col("rounds")
_PER_GAME = pl.lit(1)
_MEASURES = {
    "survives the heist": _Measure(pl.col("survived"), _PER_ROUND, "share", "the share of rounds survived"),
    "leaves": _Measure(pl.col("leaves"), _PER_ROUND, "share", "the share of rounds in which a player leaves"),
    "ends at the target": _Measure(
        pl.col("outcome") == "target", _PER_GAME, "share", "the share of games in which the cash target is reached"
    ),
    "final cash": _Measure(pl.col("cash"), _PER_GAME, "number", "a player's final cash"),
    "money received in deals": _Measure(pl.col("received"), _PER_GAME, "number", "a player's income from deals"),
    "rounds played": _Measure(pl.col("rounds"), _PER_GAME, "number", "the number of rounds in a game"),
}


def report(study: Negotiation, tables: Frames) -> Report:
    """Make the report from the study's tables `rows`, `rounds` and `proposals`."""
    rows = tables["rows"]
    rounds = tables["rounds"]
    agents = levels(rows, "table")
    has_experiments = bool(study.lie_rates or study.leaving_prices)
    return Report(
        "Which roles, lies and deals pay off in Millions of Dollars?",
        f"{MILLION_RULES} These games had {study.players} players, with the same agent in every seat. Experiments on "
        f"the same deals then changed one player's behaviour, or the rules, in the games played by {agents[0]}.",
        [roles(rounds), lies(rows, rounds), leaving(rows, rounds, tables["proposals"]), rules(rows)],
        agents=[*agents, "heuristic"] if has_experiments else agents,
        table_heading="played by",
    )


def roles(rounds: pl.DataFrame) -> Section:
    """How often each role is chosen and survives, and what it earns."""
    section = Section(
        "Survival and earnings by role",
        "Each estimate covers all the rounds in which the role was chosen, whether its player stayed or left. The take "
        "is a player's income from the heist. The gain is its total change in cash over the round, including antes and "
        "deals. Players choose their roles, and a rarely chosen role is rarely duplicated. These numbers therefore "
        "describe how the agent plays, and not how good a role is in itself.",
    )
    choices = {role: rates(rounds, pl.col("role") == role, "table") for role in levels(rounds, "role")}
    chosen = stacked("role", choices).cast({"role": rounds.schema["role"]}).select(*_BY_ROLE, pl.exclude(_BY_ROLE))
    survival = rates(rounds, "survived", _BY_ROLE)
    take = means(rounds, "take", _BY_ROLE)
    gain = means(rounds, "gain", _BY_ROLE)

    tables = levels(rounds, "table")
    first_survival = survival.filter(table=tables[0])
    safest = clear_leader(first_survival, "role")
    if safest is None:
        section.answer = "There is no significant evidence that any one role survives most often."
    else:
        section.answer = f"The {safest} was the role that survived most often."
    section.reason = (
        f"In games played by {tables[0]}, the share of rounds survived {extremes(first_survival, 'for the {role}')}."
    )
    for table in tables:
        section.say(
            f"In games played by {table}, the share of rounds survived",
            f"{extremes(survival.filter(table=table), 'for the {role}')}.",
            f"The mean take {extremes(take.filter(table=table), 'for the {role}', 'number')}.",
        )
        section.say(f"The share of {table}'s choices is {each(chosen.filter(table=table), 'for the {role}')}.")

    shares = stacked("measure", {"chosen": chosen, "survives": survival})
    money = stacked("measure", {"take": take, "gain": gain})
    section.draw(
        "roles",
        "A rarely chosen role has a wide interval.",
        plot_estimates,
        shares.rename(_PLAYED_BY),
        category="role",
        panels=["played_by", "measure"],
        label="share of rounds, with its 95% interval",
        title="How often each role is chosen, and how often it survives",
    )
    section.draw(
        "takes",
        "The take is from the heist alone. The gain also counts antes, thefts suffered and deals.",
        plot_estimates,
        money.rename(_PLAYED_BY),
        category="role",
        panels=["played_by", "measure"],
        label="millions per round, with the 95% interval",
        title="What each role earns",
        percent=False,
        reference=0.0,
    )
    section.show("roles", "Choices and survival", shares)
    section.show("takes", "Mean take and gain", money, "number")
    return section


def _add_habit_experiment(section: Section, rows: pl.DataFrame, habit: str, habit_in_words: str) -> None:
    """Add the experiment in which seat 0 changed one setting of its heuristic, if the study played it."""
    level = pl.col("level").cast(pl.String).cast(pl.Float64)
    rows = rows.filter(experiment=habit).with_columns(level.alias(habit))
    if rows[habit].n_unique() < 2:
        return
    usual = rows[habit][0]
    win_rates = rates(rows, "win_share", habit)
    usual_rate = win_rates.filter(pl.col(habit) == usual)
    differences = paired_differences(rows, "win_share", habit, usual)
    value = "{" + habit + ":g}"
    change = f"{habit_in_words} of {value}"
    section.answer = conclusions(differences, value, "a player's win rate", setting=habit_in_words)
    section.reason = (
        f"{_HABIT_MEANINGS[habit]} "
        f"One heuristic player with {habit_in_words} of {usual:g} wins {only(usual_rate)} against {rows['table'][0]}. "
        f"On the same deals, its win rate changes by {each(differences, f'at {value}')}."
    )
    section.say(
        f"With {habit_in_words} of {usual:g}, one heuristic player wins {only(usual_rate)} against {rows['table'][0]}.",
        verdicts("On the same deals, its win rate", differences, f"with {change}"),
    )
    section.draw(
        habit,
        "Only this setting of one player changes. The dotted line is the win rate if all players won equally often.",
        plot_curves,
        win_rates.with_columns(fair=1 / rows["players"][0]),
        x=habit,
        label="win rate, with its 95% interval",
        title=f"One player's win rate by its {habit.replace('_', ' ')}",
        references="fair",
    )
    caption = f"The win rate minus that with {habit_in_words} of {usual:g}"
    section.show(habit, caption, differences.cast({habit: pl.String}))


def lies(rows: pl.DataFrame, rounds: pl.DataFrame) -> Section:
    """What a habit of lying does to wins, and what one lie does to a round's gain."""
    section = Section(
        "Do lies pay?",
        "A player lies in a round if it claims a role that it does not have, and its lie rate is the share of rounds "
        "in which it does so. The value of one lie is the gain in a round with a lie, minus the gain in a round with "
        "only true claims in the same role. The heuristic lies at random, so for it this is a causal effect within the "
        "round. A network chooses when to lie, so for it this is only a correlation. Frequent lying also costs trust "
        "in later rounds, so an experiment measures its effect on the win rate separately.",
    )
    _add_habit_experiment(section, rows, "lie_rate", "a lie rate")
    claims = rounds.filter("claimed")
    lie_rates = rates(claims, "lied", "table")
    by_role = rates(claims, "lied", _BY_ROLE)
    worth = differences_from_rest(claims, "gain", "lied", _BY_ROLE, share=False)
    worth = with_holm(worth.filter("lied").drop("lied"))

    for table in levels(rounds, "table"):
        lie_rate = only(lie_rates.filter(table=table))
        section.say(
            f"In games played by {table}, the lie rate in rounds with a claim is {lie_rate}.",
            verdicts("With a lie, the gain in the round", worth.filter(table=table), "for the {role}", "number"),
        )

    section.draw(
        "lies",
        "Each row is the player's true role.",
        plot_estimates,
        by_role.rename(_PLAYED_BY),
        category="role",
        panels="played_by",
        label="lie rate in the rounds with a claim, with its 95% interval",
        title="How often each role lies",
        reference=0.0,
    )
    section.draw(
        "lie_worth",
        f"Each row is the player's true role, and only the gain in the same round is counted. {HOLLOW}",
        plot_estimates,
        worth.rename(_PLAYED_BY),
        category="role",
        panels="played_by",
        label="gain with a lie minus gain without, in millions, with the 95% interval",
        title="What one lie is worth",
        percent=False,
    )
    section.show("lies", "The lie rate in rounds with a claim", by_role)
    section.show("lie_worth", "The gain in a round with a lie, minus that without one", worth, "number")
    return section


def leaving(rows: pl.DataFrame, rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    """Which proposals to leave a heist are accepted, and at what price."""
    section = Section(
        "The price of leaving",
        "In an offer, a player pays another to leave the heist. In a demand, it asks to be paid for leaving. A promise "
        "is an offer that is paid later, from the loot. Players choose whom to ask and for how much, so the acceptance "
        "rates are not a demand curve. The experiment changes one heuristic player's leaving price, which is how much "
        "better than staying a deal must be before the player leaves.",
    )
    deals = proposals.filter("accepted")
    prices = means(deals, "amount", ["table", "kind"])
    prices_by_role = means(deals, "amount", ["table", "leaver_role"])
    accepted = rates(proposals, "accepted", "table")
    accepted_by_amount = rates(proposals, "accepted", ["table", "kind", "amount"])
    rivals = rates(deals, pl.col("leaver_role") == pl.col("payer_role"), "table")
    gains = means(rounds, "gain", ["table", "stayed"])

    for table in levels(rounds, "table"):
        section.say(
            f"In games played by {table}, the share of proposals accepted is {only(accepted.filter(table=table))}.",
            f"The mean price is {each(prices.filter(table=table), 'for {kind}s', 'number')}.",
        )
        section.say(
            "In the same games, the share of deals between players with the same role is",
            f"{only(rivals.filter(table=table))}. The mean gain in a round is",
            f"{only(gains.filter(table=table, stayed=False), 'number')} for players who leave and",
            f"{only(gains.filter(table=table, stayed=True), 'number')} for players who stay.",
        )

    section.draw(
        "acceptance",
        f"Points from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
        plot_curves,
        accepted_by_amount.filter(pl.col("games") >= MIN_GAMES_TO_PLOT).rename(_PLAYED_BY),
        x="amount",
        series="kind",
        panels="played_by",
        label="share accepted, with its 95% interval",
        x_label="price, in millions",
        title="Which proposals are accepted",
    )
    section.show("prices", "Mean price of a deal", prices, "number")
    section.show("prices_by_role", "Mean price by the role of the player who leaves", prices_by_role, "number")
    section.show("acceptance", "The share of proposals accepted", accepted_by_amount)
    _add_habit_experiment(section, rows, "leaving_price", "a leaving price")
    return section


def rules(rows: pl.DataFrame) -> Section:
    """How each variant of the rules changes the course of a game."""
    section = Section(
        "What the options change",
        "With the same agent in every seat, all the seats win equally often under any rules. A variant is therefore "
        "judged by how it changes the course of a game. The option laps is the number of times that the talk may go "
        "around the players in a round. Holm's correction covers all the variants and measures together. The agent "
        "was not tuned again for each variant.",
    )
    first_table = levels(rows, "table")[0]
    rows = rows.filter(pl.col("experiment").is_in(["none", "rules"]), table=first_table).rename({"level": "rules"})
    changes = with_holm(stacked("measure", {name: _changes(rows, measure) for name, measure in _MEASURES.items()}))

    for name, measure in _MEASURES.items():
        average = rates if measure.is_share else means
        usual = average(rows.filter(rules=USUAL), measure.value, per=measure.per)
        section.say(
            f"Under the {USUAL}, {measure.description} is {only(usual, measure.form)}.",
            verdicts("By comparison, it", changes.filter(measure=name), "under '{rules}'", measure.form),
        )
    promises_due = pl.col("promises_kept") + pl.col("promises_broken")
    broken = rates(rows, "promises_broken", "rules", per=promises_due).filter(pl.col("value") > 0)
    if not broken.is_empty():
        broken_shares = each(broken, "under '{rules}'")
        section.say(f"Among the promises that fall due, the share that is broken is {broken_shares}.")

    _add_changes(section, "rules_shares", changes, form="share", unit="points", topic="heists and endings")
    _add_changes(section, "rules_amounts", changes, form="number", unit="millions or rounds", topic="money and length")
    section.show("rules_lies", "The share of claims that are false", rates(rows, "lies", "rules", per="claims"))
    return section


def _changes(rows: pl.DataFrame, measure: _Measure) -> pl.DataFrame:
    """A measure under each variant, minus under the usual rules."""
    changes = paired_differences(rows, measure.value, "rules", USUAL, per=measure.per, share=measure.is_share)
    return changes.with_columns(form=pl.lit(measure.form))


def _add_changes(section: Section, name: str, changes: pl.DataFrame, form: Form, unit: str, topic: str) -> None:
    """Add a figure and a table of the measures that have this form."""
    changes = changes.filter(form=form).drop("form")
    section.draw(
        name,
        f"Each variant is compared with the {USUAL} on the same deals. Each panel has its own scale. {HOLLOW}",
        plot_estimates,
        changes,
        category="rules",
        panels="measure",
        label=f"change, in {unit}, with its 95% interval",
        title=f"What the options change: {topic}",
        percent=form == "share",
        same_scale=False,
    )
    section.show(name, f"Changes from the {USUAL}, in {unit}", changes, form)

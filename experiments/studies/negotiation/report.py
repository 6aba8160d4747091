"""The report on roles, lies and deals in Millions of Dollars."""

from typing import NamedTuple

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import stacked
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

_BY_ROLE = ["table", "role"]


class _Measure(NamedTuple):
    """The sum of `value` over the sum of `per`."""

    value: pl.Expr
    per: pl.Expr
    form: Form

    @property
    def is_share(self) -> bool:
        return self.form == "share"


_PER_ROUND = pl.col("rounds")
_PER_GAME = pl.lit(1)
_MEASURES = {
    "survives the heist": _Measure(pl.col("survived"), _PER_ROUND, "share"),
    "leaves": _Measure(pl.col("leaves"), _PER_ROUND, "share"),
    "ends at the target": _Measure(pl.col("outcome") == "target", _PER_GAME, "share"),
    "final cash": _Measure(pl.col("cash"), _PER_GAME, "number"),
    "money received in deals": _Measure(pl.col("received"), _PER_GAME, "number"),
    "rounds played": _Measure(pl.col("rounds"), _PER_GAME, "number"),
}


def report(study: Negotiation, tables: Frames) -> Report:
    """Make the report from the study's tables `rows`, `rounds` and `proposals`."""
    rows = tables["rows"]
    rounds = tables["rounds"]
    return Report(
        "Roles, lies and deals in Millions of Dollars",
        f"Tables of {study.players}, each with one agent in every seat, were watched round by round. Then one seat's "
        f"habits, and the rules, were changed at the {levels(rows, 'table')[0]} table, on the same deals. Money is in "
        "millions.",
        [roles(rounds), lies(rows, rounds), leaving(rows, rounds, tables["proposals"]), rules(rows)],
    )


def roles(rounds: pl.DataFrame) -> Section:
    """How often each role is chosen and survives, and what it earns."""
    section = Section(
        "Survival and take by role",
        "Each figure is over all the rounds in which the role was chosen, whether its player stayed or left. The take "
        "is from the heist; the gain is the round's whole change in cash, with antes and deals. Players choose their "
        "roles, and a rare role meets no rival, so these describe the table's habits and not a role's worth.",
    )
    choices = {role: rates(rounds, pl.col("role") == role, "table") for role in levels(rounds, "role")}
    chosen = stacked("role", choices).cast({"role": rounds.schema["role"]}).select(*_BY_ROLE, pl.exclude(_BY_ROLE))
    survival = rates(rounds, "survived", _BY_ROLE)
    take = means(rounds, "take", _BY_ROLE)
    gain = means(rounds, "gain", _BY_ROLE)

    tables = levels(rounds, "table")
    chances = extremes(survival.filter(table=tables[0]), "as {role}")
    section.answer = f"At the {tables[0]} table, a player's chance to survive a round runs {chances}."
    for table in tables:
        section.say(
            f"At the {table} table, survival runs {extremes(survival.filter(table=table), 'as {role}')},",
            f"and the mean take {extremes(take.filter(table=table), 'as {role}', 'number')}.",
        )
        section.say(f"Its shares of the choices are {each(chosen.filter(table=table), '{role}')}.")

    shares = stacked("measure", {"chosen": chosen, "survives": survival})
    money = stacked("measure", {"take": take, "gain": gain})
    section.draw(
        "roles",
        "A rarely chosen role has a wide interval.",
        plot_estimates,
        shares,
        category="role",
        panels=["table", "measure"],
        label="share of rounds, with its 95% interval",
        title="How often each role is chosen, and survives",
    )
    section.draw(
        "takes",
        "The take is from the heist alone. The gain also counts antes, thefts suffered and deals.",
        plot_estimates,
        money,
        category="role",
        panels=["table", "measure"],
        label="millions a round, with the 95% interval",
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
    level_name = "at {" + habit + ":g}"
    section.say(
        f"With {habit_in_words} of {usual:g}, one heuristic seat wins {only(usual_rate)} at the",
        f"{rows['table'][0]} table. With others, on the same deals.",
        verdicts(differences, level_name),
    )
    section.draw(
        habit,
        "Only this habit of one seat changes. The dotted line is a fair share.",
        plot_curves,
        win_rates.with_columns(fair=1 / rows["players"][0]),
        x=habit,
        label="win rate, with its 95% interval",
        title=f"One seat's wins by its {habit.replace('_', ' ')}",
        references="fair",
    )
    caption = f"Win rate minus that with {habit_in_words} of {usual:g}"
    section.show(habit, caption, differences.cast({habit: pl.String}))


def lies(rows: pl.DataFrame, rounds: pl.DataFrame) -> Section:
    """What a habit of lying does to wins, and what one lie does to a round's gain."""
    section = Section(
        "Do lies pay?",
        "A lie is a round with a claim of a false role. One lie's worth is the round's gain with it, minus that with "
        "only true claims in the same role. The heuristic lies on the toss of a coin, so for it that is cause and "
        "effect within the round; a network picks its moments, so for it that is only an association. A habit of "
        "lying also costs trust in later rounds, and is measured apart, in wins.",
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
            f"At the {table} table, the share of rounds with a claim that hold a lie is {lie_rate}.",
            "What a lie adds to the round's gain, by role.",
            verdicts(worth.filter(table=table), "{role}", "number"),
        )

    section.draw(
        "lies",
        "By the true role.",
        plot_estimates,
        by_role,
        category="role",
        panels="table",
        label="share of rounds with a claim, with its 95% interval",
        title="How often each role lies",
        reference=0.0,
    )
    section.draw(
        "lie_worth",
        f"Within the round, by the true role. {HOLLOW}",
        plot_estimates,
        worth,
        category="role",
        panels="table",
        label="gain with a lie minus gain without, in millions, with the 95% interval",
        title="What one lie is worth",
        percent=False,
    )
    section.show("lies", "Lies among rounds with a claim", by_role)
    section.show("lie_worth", "The round's gain with a lie, minus that without", worth, "number")
    return section


def leaving(rows: pl.DataFrame, rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    """Which proposals to leave a heist are accepted, and at what price."""
    section = Section(
        "The price of leaving",
        "An offer pays another player to leave, a demand asks to be paid to leave, and a promise pays only from the "
        "loot. Players choose whom to ask and for how much, so the rates of acceptance are not a demand curve. The "
        "experiment changes how much a deal must beat staying before one heuristic seat will leave.",
    )
    deals = proposals.filter("accepted")
    prices = means(deals, "amount", ["table", "kind"])
    prices_by_role = means(deals, "amount", ["table", "leaver_role"])
    accepted = rates(proposals, "accepted", "table")
    accepted_by_amount = rates(proposals, "accepted", ["table", "kind", "amount"])
    rivals = rates(deals, pl.col("leaver_role") == pl.col("payer_role"), "table")
    gains = means(rounds, "gain", ["table", "stayed"])

    tables = levels(rounds, "table")
    section.answer = f"The share of proposals that are accepted there is {only(accepted.filter(table=tables[0]))}."
    for table in tables:
        section.say(
            f"At the {table} table, the share of proposals accepted is {only(accepted.filter(table=table))}, at mean",
            f"prices of {each(prices.filter(table=table), '{kind}', 'number')}.",
        )
        section.say(
            f"There the share of deals that remove a true rival is {only(rivals.filter(table=table))}. A round gains",
            f"those who leave {only(gains.filter(table=table, stayed=False), 'number')}, and those who stay",
            f"{only(gains.filter(table=table, stayed=True), 'number')}.",
        )

    section.draw(
        "acceptance",
        f"Points from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
        plot_curves,
        accepted_by_amount.filter(pl.col("games") >= MIN_GAMES_TO_PLOT),
        x="amount",
        series="kind",
        panels="table",
        label="accepted, with the 95% interval",
        x_label="price, in millions",
        title="Which proposals are accepted",
    )
    section.show("prices", "Mean price of a deal", prices, "number")
    section.show("prices_by_role", "Mean price by the leaver's role", prices_by_role, "number")
    section.show("acceptance", "Proposals accepted", accepted_by_amount)
    _add_habit_experiment(section, rows, "leaving_price", "a leaving price")
    return section


def rules(rows: pl.DataFrame) -> Section:
    """How each variant of the rules changes the course of a game."""
    section = Section(
        "What the options change",
        "With one agent in every seat each wins a fair share, so the options are judged by how the game goes. Survival "
        "and leaving are shares of a seat's rounds; cash and money from deals are for a seat in a game. Holm's "
        "correction is over all options and measures. The agent was not tuned again for each option.",
    )
    first_table = levels(rows, "table")[0]
    rows = rows.filter(pl.col("experiment").is_in(["none", "rules"]), table=first_table).rename({"level": "rules"})
    changes = with_holm(stacked("measure", {name: _changes(rows, measure) for name, measure in _MEASURES.items()}))

    for name, measure in _MEASURES.items():
        average = rates if measure.is_share else means
        usual = average(rows.filter(rules=USUAL), measure.value, per=measure.per)
        section.say(
            f"{name.capitalize()}: {only(usual, measure.form)} under the {USUAL}.",
            verdicts(changes.filter(measure=name), "{rules}", measure.form),
        )
    promises_due = pl.col("promises_kept") + pl.col("promises_broken")
    broken = rates(rows, "promises_broken", "rules", per=promises_due).filter(pl.col("value") > 0)
    if not broken.is_empty():
        section.say(f"The share of promises broken, among those that fell due: {each(broken, '{rules}')}.")

    _add_changes(section, "rules_shares", changes, form="share", unit="points", topic="heists and endings")
    _add_changes(section, "rules_amounts", changes, form="number", unit="millions or rounds", topic="money and length")
    section.show("rules_lies", "False claims among all claims", rates(rows, "lies", "rules", per="claims"))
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
        f"Each option minus the {USUAL}, on the same deals. Each panel has its own scale. {HOLLOW}",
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

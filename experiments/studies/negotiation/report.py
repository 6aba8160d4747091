"""The report on Millions of Dollars."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates
from experiments.studies.across import stacked
from experiments.studies.negotiation.games import USUAL, Negotiation
from experiments.studies.sections import HOLLOW, Form, Report, Section, each, extremes, levels, only, verdicts

_BY_ROLE = ["table", "role"]
_LEAST_GAMES = 10  # behind a point of a figure
_MEASURES = {  # each a total over a total, and whether it is a share
    "survives the heist": (pl.col("survived"), pl.col("rounds"), True),
    "leaves": (pl.col("leaves"), pl.col("rounds"), True),
    "ends at the target": (pl.col("outcome") == "target", pl.lit(1), True),
    "final cash": (pl.col("cash"), pl.lit(1), False),
    "money received in deals": (pl.col("received"), pl.lit(1), False),
    "rounds played": (pl.col("rounds"), pl.lit(1), False),
}


def report(study: Negotiation, tables: Frames) -> Report:
    rows, rounds, proposals = tables["rows"], tables["rounds"], tables["proposals"]
    return Report(
        "Roles, lies and deals in Millions of Dollars",
        f"Frames of {study.players}, each with one agent in every seat, were watched round by round. Then one seat's "
        f"habits, and the rules, were changed at the {levels(rows, 'table')[0]} table, on the same deals. Money is in "
        "millions.",
        [roles(rounds), lies(rows, rounds), leaving(rows, rounds, proposals), rules(rows)],
    )


def roles(rounds: pl.DataFrame) -> Section:
    section = Section(
        "Survival and take by role",
        "Each figure is over all the rounds in which the role was chosen, whether its player stayed or left. The take "
        "is from the heist; the gain is the round's whole change in cash, with antes and deals. Players choose their "
        "roles, and a rare role meets no rival, so these describe the table's habits and not a role's worth.",
    )
    every = {role: rates(rounds, pl.col("role") == role, "table") for role in levels(rounds, "role")}
    chosen = stacked("role", every).cast({"role": rounds.schema["role"]}).select(*_BY_ROLE, pl.exclude(_BY_ROLE))
    survived, take, gain = rates(rounds, "survived", _BY_ROLE), *(means(rounds, x, _BY_ROLE) for x in ("take", "gain"))
    for table in levels(rounds, "table"):
        section.say(
            f"At the {table} table, survival runs {extremes(survived.filter(table=table), 'as {role}')},",
            f"and the mean take {extremes(take.filter(table=table), 'as {role}', 'number')}.",
        )
        section.say(f"Its shares of the choices are {each(chosen.filter(table=table), '{role}')}.")
    table = levels(rounds, "table")[0]
    chances = extremes(survived.filter(table=table), "as {role}")
    section.answer = f"At the {table} table, a player's chance to survive a round runs {chances}."
    shares, money = {"chosen": chosen, "survives": survived}, {"take": take, "gain": gain}
    panels, title = ["table", "measure"], "How often each role is chosen, and survives"
    label, caption = "share of rounds, with its 95% interval", "A rarely chosen role has a wide interval."
    section.draw(
        "roles", caption, plot_estimates, stacked("measure", shares), "role", None, panels, label=label, title=title
    )
    section.draw(
        "takes",
        "The take is from the heist alone. The gain also counts antes, thefts suffered and deals.",
        plot_estimates,
        stacked("measure", money),
        "role",
        None,
        panels,
        label="millions a round, with the 95% interval",
        title="What each role earns",
        percent=False,
        reference=0.0,
    )
    section.show("roles", "Choices and survival", stacked("measure", shares))
    section.show("takes", "Mean take and gain", stacked("measure", money), "number")
    return section


def _habit(section: Section, rows: pl.DataFrame, habit: str, words: str) -> None:
    """Add the experiment in which seat 0 changed one habit."""
    rows = rows.filter(experiment=habit).with_columns(pl.col("level").cast(pl.String).cast(pl.Float64).alias(habit))
    if rows[habit].n_unique() < 2:
        return
    usual, won = rows[habit][0], rates(rows, "win_share", habit)
    apart = paired_differences(rows, "win_share", habit, usual)
    section.say(
        f"With {words} of {usual:g}, one heuristic seat wins {only(won.filter(**{habit: usual}))} at the",
        f"{rows['table'][0]} table. With others, on the same deals.",
        verdicts(apart, f"at {{{habit}:g}}"),
    )
    section.draw(
        habit,
        "Only this habit of one seat changes. The dotted line is a fair share.",
        plot_curves,
        won.with_columns(fair=1 / rows["players"][0]),
        habit,
        label="win rate, with its 95% interval",
        title=f"One seat's wins by its {habit.replace('_', ' ')}",
        references="fair",
    )
    section.show(habit, f"Win rate minus that with {words} of {usual:g}", apart.cast({habit: pl.String}))


def lies(rows: pl.DataFrame, rounds: pl.DataFrame) -> Section:
    section = Section(
        "Do lies pay?",
        "A lie is a round with a claim of a false role. One lie's worth is the round's gain with it, minus that with "
        "only true claims in the same role. The heuristic lies on the toss of a coin, so for it that is cause and "
        "effect within the round; a network picks its moments, so for it that is only an association. A habit of "
        "lying also costs trust in later rounds, and is measured apart, in wins.",
    )
    _habit(section, rows, "lie_rate", "a lie rate")
    claims = rounds.filter("claimed")
    told, by_role = rates(claims, "lied", "table"), rates(claims, "lied", _BY_ROLE)
    worth = with_holm(differences_from_rest(claims, "gain", "lied", _BY_ROLE, share=False).filter("lied").drop("lied"))
    for table in levels(rounds, "table"):
        section.say(
            f"At the {table} table, the share of rounds with a claim that hold a lie is "
            f"{only(told.filter(table=table))}.",
            "What a lie adds to the round's gain, by role.",
            verdicts(worth.filter(table=table), "{role}", "number"),
        )
    label, title = "share of rounds with a claim, with its 95% interval", "How often each role lies"
    section.draw(
        "lies",
        "By the true role.",
        plot_estimates,
        by_role,
        "role",
        None,
        "table",
        label=label,
        title=title,
        reference=0.0,
    )
    label, title = "gain with a lie minus gain without, in millions, with the 95% interval", "What one lie is worth"
    caption = f"Within the round, by the true role. {HOLLOW}"
    section.draw(
        "lie_worth", caption, plot_estimates, worth, "role", None, "table", label=label, title=title, percent=False
    )
    section.show("lies", "Lies among rounds with a claim", by_role)
    section.show("lie_worth", "The round's gain with a lie, minus that without", worth, "number")
    return section


def leaving(rows: pl.DataFrame, rounds: pl.DataFrame, proposals: pl.DataFrame) -> Section:
    section = Section(
        "The price of leaving",
        "An offer pays another player to leave, a demand asks to be paid to leave, and a promise pays only from the "
        "loot. Players choose whom to ask and for how much, so the rates of acceptance are not a demand curve. The "
        "experiment changes how much a deal must beat staying before one heuristic seat will leave.",
    )
    deals = proposals.filter("accepted")
    prices, agreed = means(deals, "amount", ["table", "kind"]), rates(proposals, "accepted", "table")
    rivals = rates(deals, pl.col("leaver_role") == pl.col("payer_role"), "table")
    gains = means(rounds, "gain", ["table", "stayed"])
    for table in levels(rounds, "table"):
        section.say(
            f"At the {table} table, the share of proposals accepted is {only(agreed.filter(table=table))}, at mean",
            f"prices of {each(prices.filter(table=table), '{kind}', 'number')}.",
        )
        section.say(
            f"There the share of deals that remove a true rival is {only(rivals.filter(table=table))}. A round gains",
            f"those who leave {only(gains.filter(table=table, stayed=False), 'number')}, and those who stay",
            f"{only(gains.filter(table=table, stayed=True), 'number')}.",
        )
    table = levels(rounds, "table")[0]
    section.answer = f"The share of proposals that are accepted there is {only(agreed.filter(table=table))}."
    by_amount = rates(proposals, "accepted", ["table", "kind", "amount"])
    section.draw(
        "acceptance",
        f"Points from fewer than {_LEAST_GAMES} games are left out.",
        plot_curves,
        by_amount.filter(pl.col("games") >= _LEAST_GAMES),
        "amount",
        "kind",
        "table",
        label="accepted, with the 95% interval",
        x_label="price, in millions",
        title="Which proposals are accepted",
    )
    section.show("prices", "Mean price of a deal", prices, "number")
    section.show(
        "prices_by_role", "Mean price by the leaver's role", means(deals, "amount", ["table", "leaver_role"]), "number"
    )
    section.show("acceptance", "Proposals accepted", by_amount)
    _habit(section, rows, "leaving_price", "a leaving price")
    return section


def rules(rows: pl.DataFrame) -> Section:
    section = Section(
        "What the options change",
        "With one agent in every seat each wins a fair share, so the options are judged by how the game goes. Survival "
        "and leaving are shares of a seat's rounds; cash and money from deals are for a seat in a game. Holm's "
        "correction is over all options and measures. The agent was not tuned again for each option.",
    )
    rows = rows.filter(pl.col("experiment").is_in(["none", "rules"]), table=levels(rows, "table")[0])
    rows = rows.rename({"level": "rules"})
    apart = {
        name: paired_differences(rows, value, "rules", USUAL, per=per, share=share).with_columns(is_share=share)
        for name, (value, per, share) in _MEASURES.items()
    }
    together = with_holm(stacked("measure", apart))
    for name, (value, per, share) in _MEASURES.items():
        form: Form = "share" if share else "number"
        usual = (rates if share else means)(rows.filter(rules=USUAL), value, per=per)
        words = verdicts(together.filter(measure=name), "{rules}", form)
        section.say(f"{name.capitalize()}: {only(usual, form)} under the {USUAL}.", words)
    for share, name, unit in ((True, "rules_shares", "points"), (False, "rules_amounts", "millions or rounds")):
        part = together.filter(is_share=share).drop("is_share")
        section.draw(
            name,
            f"Each option minus the {USUAL}, on the same deals. Each panel has its own scale. {HOLLOW}",
            plot_estimates,
            part,
            "rules",
            None,
            "measure",
            label=f"change, in {unit}, with its 95% interval",
            title=f"What the options change: {'heists and endings' if share else 'money and length'}",
            percent=share,
            same_scale=False,
        )
        section.show(name, f"Changes from the {USUAL}, in {unit}", part, "share" if share else "number")
    promises = pl.col("promises_kept") + pl.col("promises_broken")
    broken = rates(rows, "promises_broken", "rules", per=promises).filter(pl.col("value") > 0)
    if len(broken):
        section.say(f"The share of promises broken, among those that fell due: {each(broken, '{rules}')}.")
    section.show("rules_lies", "False claims among all claims", rates(rows, "lies", "rules", per="claims"))
    return section

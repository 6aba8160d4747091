"""The report on reading roles."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import Plot, plot_curves
from experiments.studies.deduction.games import PRIOR, ROLES, Deduction
from experiments.studies.sections import Report, Section, each, joined, levels, only, verdicts

_SETTING = ["table", "players"]
_WHERE = "{agent} at the {table} table of {players}"
_BINS = 10
_TIE = 1e-6
_LEAST_SHARE = 0.05  # of the games: a turn that fewer reach is not drawn
_READABLE = 0.75  # an accuracy


def scored(beliefs: pl.DataFrame) -> pl.DataFrame:
    """Add the probability given to the truth, the accuracy of the best guess, with ties shared, and the Brier score."""
    best = pl.max_horizontal(ROLES) - _TIE
    is_true = {role: pl.col("target_role") == role for role in ROLES}
    truth = pl.sum_horizontal(pl.col(role) * is_true[role] for role in ROLES)
    return beliefs.with_columns(
        truth=truth.clip(0, 1),
        accuracy=(truth >= best) / pl.sum_horizontal(pl.col(role) >= best for role in ROLES),
        brier=pl.sum_horizontal((pl.col(role) - is_true[role]) ** 2 for role in ROLES),
    )


def report(study: Deduction, tables: Frames) -> Report:
    beliefs = scored(tables["beliefs"])
    return Report(
        "How fast do hidden roles become readable?",
        "At the start of each play phase of BANG!, each agent was shown what the player to move knows, and gave its "
        "probabilities for every hidden role. All read the same moments of the same games, whoever was playing them. "
        "The prior only counts the roles that are unaccounted for. Moments at which that count settles every role are "
        "left out.",
        [accuracy(study, beliefs), by_role(study, beliefs), calibration(beliefs)],
    )


def _common(study: Deduction, by_turn: pl.DataFrame) -> pl.DataFrame:
    return by_turn.filter(pl.col("games") >= max(_LEAST_SHARE * study.games, 2))


def accuracy(study: Deduction, beliefs: pl.DataFrame) -> Section:
    section = Section(
        "Accuracy",
        "Accuracy is how often the likeliest role is the true one. The Brier score is the squared error of all the "
        "probabilities, from 0 for certain and right to 2. Curves ripple because the Sheriff, who has one more seat "
        "to read, moves at fixed turns. A later turn covers only the games that are still going and still in doubt.",
    )
    by_agent = [*_SETTING, "agent"]
    overall, by_turn = (
        rates(beliefs, "accuracy", by_agent),
        _common(study, rates(beliefs, "accuracy", [*by_agent, "turn"])),
    )
    for (table, players), part in overall.partition_by(_SETTING, as_dict=True).items():
        curves = by_turn.filter(table=table, players=players)
        reached = [
            f"{agent} {'never' if turn is None else f'at turn {turn}'}"
            for agent in levels(part, "agent")[1:]
            for turn in [curves.filter(pl.col("low") > _READABLE, agent=agent).select(pl.min("turn")).item()]
        ]
        section.say(
            f"At the {table} table of {players}, accuracy over the whole game is: {each(part, '{agent}')}.",
            f"Its interval first lies above {_READABLE:.0%} for {joined(reached)}.",
        )
    table, players = levels(overall, "table")[0], study.players[0]
    here = overall.filter(table=table, players=players)
    section.answer = (
        f"At the {table} table of {players}, counting alone guesses {only(here.filter(agent=PRIOR))} of the hidden "
        f"roles right over a game. By reading the play, {each(here.filter(pl.col('agent') != PRIOR), '{agent} gets')}."
    )
    gains = paired_differences(beliefs, "brier", "agent", PRIOR, _SETTING, share=False)
    section.say("The Brier score minus the prior's, where lower is better.", verdicts(gains, _WHERE, "number"))
    section.show("accuracy", "Accuracy over the whole game", overall)
    section.show(
        "accuracy_differences",
        "Accuracy minus the prior's",
        paired_differences(beliefs, "accuracy", "agent", PRIOR, _SETTING),
    )
    section.show("brier_differences", "The Brier score minus the prior's", gains, "number")
    first, *others = levels(beliefs, "agent")[1:] or [PRIOR]
    if others:
        readers = beliefs.filter(pl.col("agent") != PRIOR)
        rivals = paired_differences(readers, "brier", "agent", first, _SETTING, share=False)
        section.say(f"The Brier score minus that of {first}.", verdicts(rivals, _WHERE, "number"))
        section.show("brier_rivals", f"The Brier score minus that of {first}", rivals, "number")
    errors = _common(study, means(beliefs, "brier", [*by_agent, "turn"])).with_columns(pl.col("low").clip(0))
    caption = f"Bands are 95% intervals. Turns that under {_LEAST_SHARE:.0%} of games reach in doubt are left out."
    x_label = "turn, counted over all players"
    label, title = "hidden roles guessed right", "How fast roles become readable"
    section.draw(
        "accuracy", caption, plot_curves, by_turn, "turn", "agent", _SETTING, label=label, x_label=x_label, title=title
    )
    label, title = "Brier score (lower is better)", "The error of the beliefs"
    section.draw(
        "brier",
        caption,
        plot_curves,
        errors,
        "turn",
        "agent",
        _SETTING,
        label=label,
        x_label=x_label,
        title=title,
        percent=False,
    )
    section.show("accuracy_by_turn", "Accuracy by turn", by_turn)
    return section


def by_role(study: Deduction, beliefs: pl.DataFrame) -> Section:
    section = Section(
        "Which roles give themselves away",
        "The probability that a reader gives to a seat's true role, by that role. A common role starts higher, so "
        "each is set against the prior.",
    )
    gains = paired_differences(beliefs, "truth", "agent", PRIOR, [*_SETTING, "target_role"])
    for (table, players, agent), part in gains.partition_by([*_SETTING, "agent"], as_dict=True).items():
        section.say(
            f"What {agent} adds to the prior at the {table} table of {players}.", verdicts(part, "{target_role}")
        )
    if not section.findings:
        section.say("No role was in doubt.")
    beliefs = beliefs.filter(players=study.players[0]).rename({"target_role": "true_role"})
    keys = ["table", "true_role", "turn"]
    curves = _common(study, rates(beliefs, "truth", ["agent", *keys]))
    prior = curves.filter(agent=PRIOR).select(*keys, prior="value")
    section.draw(
        "by_role",
        "Bands are 95% intervals, and dotted lines are the prior.",
        plot_curves,
        curves.filter(pl.col("agent") != PRIOR).join(prior, on=keys).rename({"agent": "reader"}),
        "turn",
        "true_role",
        ["table", "reader"],
        label="probability given to the true role",
        x_label="turn, counted over all players",
        title=f"Which roles give themselves away, at {study.players[0]} players",
        references="prior",
    )
    section.show("role_differences", "The probability given to the true role, minus the prior's", gains)
    return section


def calibration(beliefs: pl.DataFrame) -> Section:
    section = Section(
        "Calibration",
        f"Every probability given to a hidden role goes into one of {_BINS} bins. A calibrated reader is right as "
        "often as it says. The calibration error is the mean gap over the bins, weighted by their sizes; noise alone "
        "keeps it above zero. Overconfidence is the probability given to the best guess, minus its accuracy. The "
        "prior is calibrated by construction, so it is no test of a reader but a check on the scoring.",
    )
    by_agent = [*_SETTING, "agent"]
    boast = means(beliefs, pl.max_horizontal(ROLES) - pl.col("accuracy"), by_agent).rename({"value": "difference"})
    claims = pl.concat(
        beliefs.select(*by_agent, "seed", chance=pl.col(role), is_true=pl.col("target_role") == role)
        for role in ROLES[1:]  # everyone knows the Sheriff
    ).with_columns(bin=(pl.col("chance") * _BINS + _TIE).floor().clip(0, _BINS - 1).cast(pl.Int8))
    stated = claims.group_by(*by_agent, "bin").agg(stated=pl.col("chance").cast(pl.Float64).mean(), size=pl.len())
    bins = rates(claims, "is_true", [*by_agent, "bin"]).join(stated, on=[*by_agent, "bin"], maintain_order="left")
    gap = ((pl.col("value") - pl.col("stated")).abs() * pl.col("size")).sum() / pl.col("size").sum()
    errors = bins.group_by(by_agent, maintain_order=True).agg(calibration_error=gap)
    for (table, players), part in boast.partition_by(_SETTING, as_dict=True).items():
        gaps = errors.filter(pl.col("agent") != PRIOR, table=table, players=players)
        section.say(
            f"At the {table} table of {players}, overconfidence is:",
            each(part.filter(pl.col("agent") != PRIOR), "{agent}") + ". The calibration error is:",
            joined(f"{agent} {100 * error:.1f} points" for *_, agent, error in gaps.rows()) + ".",
        )
    caption = "A calibrated reader lies on the grey line. Bins from fewer than 10 games are left out."
    section.draw(
        "calibration", caption, _plot_calibration, bins.filter(pl.col("games") >= 10, pl.col("agent") != PRIOR)
    )
    section.show("overconfidence", "The probability given to the best guess, minus its accuracy", boast)
    section.show("calibration_errors", "Calibration errors", errors)
    section.show("calibration", "How often the probabilities in each bin came true", bins)
    return section


def _plot_calibration(bins: pl.DataFrame) -> Plot:
    figure = plot_curves(
        bins.with_columns(percent=100 * pl.col("stated")),
        "percent",
        "agent",
        _SETTING,
        label="how often it was true, with the 95% interval",
        x_label="probability given to a role, in percent",
        title="Are the beliefs calibrated?",
    )
    for axes in figure.axes:
        axes.plot([0, 100], [0, 1], color="#999999", linewidth=1, zorder=1)
    return figure

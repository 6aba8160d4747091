"""The report on how well agents infer hidden roles."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import Plot, plot_curves
from experiments.studies.deduction.games import PRIOR, ROLES, Deduction
from experiments.studies.sections import MIN_GAMES_TO_PLOT, Report, Section, each, joined, levels, only, verdicts

_SETTING = ["table", "players"]
_BY_AGENT = [*_SETTING, "agent"]
_AGENT_NAME = "{agent} at the {table} table of {players}"
_IS_READER = pl.col("agent") != PRIOR  # a reader is an agent that infers roles from the play
_TURN_LABEL = "turn, counted over all players"

_BINS = 10
_TOLERANCE = 1e-6  # probabilities that are this close count as equal
_MIN_SHARE_OF_GAMES = 0.05  # a turn that fewer games reach is not drawn
_GOOD_ACCURACY = 0.75


def scored(beliefs: pl.DataFrame) -> pl.DataFrame:
    """Score each row of beliefs against its `target_role`.

    Returns:
        The rows with three more columns: `truth`, the probability given to the true role; `accuracy`, whether the best
        guess is right, shared equally in a tie; and `brier`, the Brier score.
    """
    is_true = {role: pl.col("target_role") == role for role in ROLES}
    truth = pl.sum_horizontal(pl.col(role) * is_true[role] for role in ROLES)
    highest = pl.max_horizontal(ROLES) - _TOLERANCE
    best_guesses = pl.sum_horizontal(pl.col(role) >= highest for role in ROLES)
    return beliefs.with_columns(
        truth=truth.clip(0, 1),
        accuracy=(truth >= highest) / best_guesses,
        brier=pl.sum_horizontal((pl.col(role) - is_true[role]) ** 2 for role in ROLES),
    )


def report(study: Deduction, tables: Frames) -> Report:
    """Make the report from the study's table `beliefs`."""
    beliefs = scored(tables["beliefs"])
    return Report(
        "How fast do hidden roles become readable?",
        "At the start of each play phase of BANG!, each agent was shown what the player to move knows, and gave its "
        "probabilities for every hidden role. All read the same moments of the same games, whoever was playing them. "
        "The prior only counts the roles that are unaccounted for. Moments at which that count settles every role are "
        "left out.",
        [accuracy(study, beliefs), by_role(study, beliefs), calibration(beliefs)],
    )


def _common_turns(study: Deduction, by_turn: pl.DataFrame) -> pl.DataFrame:
    """Leave out the turns that few games reach."""
    return by_turn.filter(pl.col("games") >= max(_MIN_SHARE_OF_GAMES * study.games, 2))


def accuracy(study: Deduction, beliefs: pl.DataFrame) -> Section:
    """Each agent's accuracy and Brier score, over the whole game and by turn."""
    section = Section(
        "Accuracy",
        "Accuracy is how often the likeliest role is the true one. The Brier score is the squared error of all the "
        "probabilities, from 0 for certain and right to 2. Curves ripple because the Sheriff, who has one more seat "
        "to read, moves at fixed turns. A later turn covers only the games that are still going and still in doubt.",
    )
    overall = rates(beliefs, "accuracy", _BY_AGENT)
    by_turn = _common_turns(study, rates(beliefs, "accuracy", [*_BY_AGENT, "turn"]))
    gains = paired_differences(beliefs, "accuracy", "agent", PRIOR, _SETTING)
    brier_by_turn = _common_turns(study, means(beliefs, "brier", [*_BY_AGENT, "turn"]))

    section.answer = _accuracy_answer(overall, study.players[0])
    for (table, players), setting in overall.partition_by(_SETTING, as_dict=True).items():
        curves = by_turn.filter(table=table, players=players)
        readers = levels(setting, "agent")[1:]  # the prior comes first
        first_turns = joined(_first_good_turn(curves, agent) for agent in readers)
        section.say(
            f"At the {table} table of {players}, accuracy over the whole game is: {each(setting, '{agent}')}.",
            f"Its interval first lies above {_GOOD_ACCURACY:.0%} for {first_turns}.",
        )
    section.show("accuracy", "Accuracy over the whole game", overall)
    section.show("accuracy_differences", "Accuracy minus the prior's", gains)
    _compare_brier_scores(section, beliefs)
    section.show("accuracy_by_turn", "Accuracy by turn", by_turn)

    caption = (
        f"Bands are 95% intervals. Turns that under {_MIN_SHARE_OF_GAMES:.0%} of games reach in doubt are left out."
    )
    section.draw(
        "accuracy",
        caption,
        plot_curves,
        by_turn,
        x="turn",
        series="agent",
        panels=_SETTING,
        label="hidden roles guessed right",
        x_label=_TURN_LABEL,
        title="How fast roles become readable",
    )
    section.draw(
        "brier",
        caption,
        plot_curves,
        brier_by_turn.with_columns(pl.col("low").clip(0)),
        x="turn",
        series="agent",
        panels=_SETTING,
        label="Brier score (lower is better)",
        x_label=_TURN_LABEL,
        title="The error of the beliefs",
        percent=False,
    )
    return section


def _accuracy_answer(overall: pl.DataFrame, players: int) -> str:
    table = levels(overall, "table")[0]
    setting = overall.filter(table=table, players=players)
    return (
        f"At the {table} table of {players}, counting alone guesses {only(setting.filter(agent=PRIOR))} of the hidden "
        f"roles right over a game. By reading the play, {each(setting.filter(_IS_READER), '{agent} gets')}."
    )


def _first_good_turn(curves: pl.DataFrame, agent: str) -> str:
    """In words, the first turn at which an agent's whole interval lies above a good accuracy."""
    good_turns = curves.filter(pl.col("low") > _GOOD_ACCURACY, agent=agent)["turn"]
    if good_turns.is_empty():
        return f"{agent} never"
    return f"{agent} at turn {min(good_turns)}"


def _compare_brier_scores(section: Section, beliefs: pl.DataFrame) -> None:
    """Compare every reader with the prior, and the other readers with the first."""
    from_prior = paired_differences(beliefs, "brier", "agent", PRIOR, _SETTING, share=False)
    section.say(
        "The Brier score minus the prior's, where lower is better.", verdicts(from_prior, _AGENT_NAME, "number")
    )
    section.show("brier_differences", "The Brier score minus the prior's", from_prior, "number")

    readers = levels(beliefs, "agent")[1:]
    if len(readers) < 2:
        return
    first = readers[0]
    from_first = paired_differences(beliefs.filter(_IS_READER), "brier", "agent", first, _SETTING, share=False)
    section.say(f"The Brier score minus that of {first}.", verdicts(from_first, _AGENT_NAME, "number"))
    section.show("brier_rivals", f"The Brier score minus that of {first}", from_first, "number")


def by_role(study: Deduction, beliefs: pl.DataFrame) -> Section:
    """How much more probability than the prior each reader gives to a true role, by that role."""
    section = Section(
        "Which roles give themselves away",
        "The probability that a reader gives to a seat's true role, by that role. A common role starts higher, so "
        "each is set against the prior.",
    )
    gains = paired_differences(beliefs, "truth", "agent", PRIOR, [*_SETTING, "target_role"])
    for (table, players, agent), agent_gains in gains.partition_by(_BY_AGENT, as_dict=True).items():
        section.say(
            f"What {agent} adds to the prior at the {table} table of {players}.",
            verdicts(agent_gains, "{target_role}"),
        )
    if gains.is_empty():
        section.say("No role was in doubt.")

    size = study.players[0]
    at_size = beliefs.filter(players=size).rename({"target_role": "true_role"})
    keys = ["table", "true_role", "turn"]
    curves = _common_turns(study, rates(at_size, "truth", ["agent", *keys]))
    prior = curves.filter(agent=PRIOR).select(*keys, prior="value")
    section.draw(
        "by_role",
        "Bands are 95% intervals, and dotted lines are the prior.",
        plot_curves,
        curves.filter(_IS_READER).join(prior, on=keys).rename({"agent": "reader"}),
        x="turn",
        series="true_role",
        panels=["table", "reader"],
        label="probability given to the true role",
        x_label=_TURN_LABEL,
        title=f"Which roles give themselves away, at {size} players",
        references="prior",
    )
    section.show("role_differences", "The probability given to the true role, minus the prior's", gains)
    return section


def calibration(beliefs: pl.DataFrame) -> Section:
    """Whether each agent is right as often as its probabilities say."""
    section = Section(
        "Calibration",
        f"Every probability given to a hidden role goes into one of {_BINS} bins. A calibrated reader is right as "
        "often as it says. The calibration error is the mean gap over the bins, weighted by their sizes; noise alone "
        "keeps it above zero. Overconfidence is the probability given to the best guess, minus its accuracy. The "
        "prior is calibrated by construction, so it is no test of a reader but a check on the scoring.",
    )
    confidence = pl.max_horizontal(ROLES)
    overconfidence = means(beliefs, confidence - pl.col("accuracy"), _BY_AGENT).rename({"value": "difference"})
    bins = _calibration_bins(beliefs)
    gap = (pl.col("value") - pl.col("stated")).abs()
    mean_gap = (gap * pl.col("size")).sum() / pl.col("size").sum()
    errors = bins.group_by(_BY_AGENT, maintain_order=True).agg(calibration_error=mean_gap)

    for (table, players), setting in overconfidence.partition_by(_SETTING, as_dict=True).items():
        reader_errors = errors.filter(_IS_READER, table=table, players=players).select("agent", "calibration_error")
        phrases = [f"{agent} {100 * error:.1f} points" for agent, error in reader_errors.rows()]
        section.say(
            f"At the {table} table of {players}, overconfidence is: {each(setting.filter(_IS_READER), '{agent}')}.",
            f"The calibration error is: {joined(phrases)}.",
        )
    section.draw(
        "calibration",
        f"A calibrated reader lies on the grey line. Bins from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
        _plot_calibration,
        bins.filter(pl.col("games") >= MIN_GAMES_TO_PLOT, _IS_READER),
    )
    section.show("overconfidence", "The probability given to the best guess, minus its accuracy", overconfidence)
    section.show("calibration_errors", "Calibration errors", errors)
    section.show("calibration", "How often the probabilities in each bin came true", bins)
    return section


def _calibration_bins(beliefs: pl.DataFrame) -> pl.DataFrame:
    """For each agent and bin: how often its probabilities came true (`value`), their mean (`stated`) and `size`."""
    hidden_roles = ROLES[1:]  # everyone knows the Sheriff
    forecasts = pl.concat(
        beliefs.select(*_BY_AGENT, "seed", probability=pl.col(role), is_true=pl.col("target_role") == role)
        for role in hidden_roles
    )
    bin_number = (pl.col("probability") * _BINS + _TOLERANCE).floor().clip(0, _BINS - 1)
    forecasts = forecasts.with_columns(bin=bin_number.cast(pl.Int8))
    by_bin = [*_BY_AGENT, "bin"]
    stated = forecasts.group_by(by_bin).agg(stated=pl.col("probability").cast(pl.Float64).mean(), size=pl.len())
    return rates(forecasts, "is_true", by_bin).join(stated, on=by_bin, maintain_order="left")


def _plot_calibration(bins: pl.DataFrame) -> Plot:
    figure = plot_curves(
        bins.with_columns(percent=100 * pl.col("stated")),
        x="percent",
        series="agent",
        panels=_SETTING,
        label="how often it was true, with the 95% interval",
        x_label="probability given to a role, in percent",
        title="Are the beliefs calibrated?",
    )
    for axes in figure.axes:
        axes.plot([0, 100], [0, 1], color="#999999", linewidth=1, zorder=1)  # perfect calibration
    return figure

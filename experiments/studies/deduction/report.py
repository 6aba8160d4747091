"""The report on how well agents infer hidden roles."""

import polars as pl

from experiments.analysis.differences import paired_differences
from experiments.analysis.rates import means, rates
from experiments.evaluation.parts import Frames
from experiments.plots import Plot, plot_curves
from experiments.studies.answers import against_baseline
from experiments.studies.deduction.games import PRIOR, ROLES, Deduction
from experiments.studies.sections import MIN_GAMES_TO_PLOT, Report, Section, each, joined, levels, only, verdicts
from experiments.studies.wording import BANG_RULES

_SETTING = ["table", "players"]
_BY_AGENT = [*_SETTING, "agent"]
_AGENT_NAME = "for {agent} in {players}-player games played by {table}"
_PLAYED_BY = {"table": "played_by"}  # in figures, since the agent that played is nobody's opponent here
_PANELS = ["played_by", "players"]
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
        "How quickly can hidden roles be inferred?",
        f"{BANG_RULES} On each turn, every agent was shown what the player to move knows, and gave its probabilities "
        "for each hidden role. The agents only observed, and all of them saw the same moments of the same games. A "
        "moment is left out if counting the remaining roles already reveals them all.",
        [accuracy(study, beliefs), by_role(study, beliefs), calibration(beliefs)],
        agents=[*levels(beliefs.filter(_IS_READER), "agent"), *levels(tables["rows"], "table")],
        made_agents={PRIOR: "a baseline that ignores the play, and only counts which roles are still hidden"},
        table_heading="played by",
    )


def _in_games(table: str, players: int) -> str:
    """The start of a sentence about one setting."""
    return f"In {players}-player games played by {table}"


def _common_turns(study: Deduction, by_turn: pl.DataFrame) -> pl.DataFrame:
    """Leave out the turns that few games reach."""
    return by_turn.filter(pl.col("games") >= max(_MIN_SHARE_OF_GAMES * study.games, 2))


def accuracy(study: Deduction, beliefs: pl.DataFrame) -> Section:
    """Each agent's accuracy and Brier score, over the whole game and by turn."""
    section = Section(
        "Accuracy",
        "Accuracy is how often the role that an agent thinks most likely is the true one. The Brier score is the "
        "squared error of all its probabilities, from 0 (certain and right) to 2 (certain and wrong). The curves "
        "ripple because the Sheriff moves on fixed turns, and he has one more hidden role to infer than the others. "
        "A later turn includes only the games that are still running and still have uncertain roles.",
    )
    overall = rates(beliefs, "accuracy", _BY_AGENT)
    by_turn = _common_turns(study, rates(beliefs, "accuracy", [*_BY_AGENT, "turn"]))
    gains = paired_differences(beliefs, "accuracy", "agent", PRIOR, _SETTING)
    brier_by_turn = _common_turns(study, means(beliefs, "brier", [*_BY_AGENT, "turn"]))

    _add_answer(section, overall, gains, by_turn, study.players[0])
    for (table, players), setting in overall.partition_by(_SETTING, as_dict=True).items():
        section.say(
            f"{_in_games(table, players)}, accuracy over the whole game is {each(setting, 'for {agent}')}.",
            _when_accuracy_is_good(by_turn.filter(table=table, players=players)),
        )
    section.show("accuracy", "Accuracy over the whole game", overall)
    section.show("accuracy_differences", "Each agent's accuracy minus the prior's", gains)
    _compare_brier_scores(section, beliefs)
    section.show("accuracy_by_turn", "Accuracy by turn", by_turn)

    caption = (
        f"Bands are 95% intervals. A turn is left out if fewer than {_MIN_SHARE_OF_GAMES:.0%} of the games still have "
        "uncertain roles by then."
    )
    section.draw(
        "accuracy",
        caption,
        plot_curves,
        by_turn.rename(_PLAYED_BY),
        x="turn",
        series="agent",
        panels=_PANELS,
        label="accuracy on the hidden roles",
        x_label=_TURN_LABEL,
        title="How quickly the hidden roles are inferred",
    )
    section.draw(
        "brier",
        caption,
        plot_curves,
        brier_by_turn.with_columns(pl.col("low").clip(0)).rename(_PLAYED_BY),
        x="turn",
        series="agent",
        panels=_PANELS,
        label="Brier score (lower is better)",
        x_label=_TURN_LABEL,
        title="The error of the beliefs",
        percent=False,
    )
    return section


def _add_answer(
    section: Section, overall: pl.DataFrame, gains: pl.DataFrame, by_turn: pl.DataFrame, players: int
) -> None:
    """Answer for the first setting: which agents beat the prior, and how soon they become accurate."""
    table = levels(overall, "table")[0]
    in_setting = (pl.col("table") == table) & (pl.col("players") == players)
    setting = overall.filter(in_setting)
    comparison = against_baseline(gains.filter(in_setting), "guessed a hidden role correctly", "counting alone")
    section.answer = f"{comparison} {_when_accuracy_is_good(by_turn.filter(in_setting))}"
    section.reason = (
        f"{_in_games(table, players)}, counting which roles are still hidden gives an accuracy of "
        f"{only(setting.filter(agent=PRIOR))} over the whole game. For the agents, which also see how the players "
        f"behave, the accuracy is {each(setting.filter(_IS_READER), 'for {agent}')}."
    )


def _when_accuracy_is_good(curves: pl.DataFrame) -> str:
    """A sentence on the first turn at which each agent's whole interval lies above a good accuracy."""
    good_turns = curves.filter(_IS_READER, pl.col("low") > _GOOD_ACCURACY)
    first_turns = good_turns.group_by("agent").agg(pl.min("turn")).sort("turn", "agent")
    if first_turns.is_empty():
        return f"On no turn was any agent's accuracy clearly above {_GOOD_ACCURACY:.0%}."
    phrases = joined(f"on turn {turn} for {agent}" for agent, turn in first_turns.rows())
    return f"Accuracy was first clearly above {_GOOD_ACCURACY:.0%} {phrases}, counting all players' turns."


def _compare_brier_scores(section: Section, beliefs: pl.DataFrame) -> None:
    """Compare every reader with the prior, and the other readers with the first."""
    from_prior = paired_differences(beliefs, "brier", "agent", PRIOR, _SETTING, share=False)
    section.say(
        "A lower Brier score is better.",
        verdicts("Compared with the prior, the score", from_prior, _AGENT_NAME, "number"),
    )
    section.show("brier_differences", "Each agent's Brier score minus the prior's", from_prior, "number")

    readers = levels(beliefs, "agent")[1:]
    if len(readers) < 2:
        return
    first = readers[0]
    from_first = paired_differences(beliefs.filter(_IS_READER), "brier", "agent", first, _SETTING, share=False)
    section.say(verdicts(f"Compared with {first}, the Brier score", from_first, _AGENT_NAME, "number"))
    section.show("brier_rivals", f"The Brier score minus that of {first}", from_first, "number")


def by_role(study: Deduction, beliefs: pl.DataFrame) -> Section:
    """How much more probability than the prior each reader gives to a true role, by that role."""
    section = Section(
        "Which roles are easiest to infer",
        "This section measures the probability that an agent gives to a player's true role. A common role has a higher "
        "probability from the start, so each estimate is compared with the prior.",
    )
    gains = paired_differences(beliefs, "truth", "agent", PRIOR, [*_SETTING, "target_role"])
    for (table, players, agent), agent_gains in gains.partition_by(_BY_AGENT, as_dict=True).items():
        subject = f"{_in_games(table, players)}, compared with the prior, {agent}'s probability for the true role"
        section.say(verdicts(subject, agent_gains, "for the {target_role}"))
    if gains.is_empty():
        section.say("No role was ever uncertain in these games.")

    size = study.players[0]
    at_size = beliefs.filter(players=size).rename({"target_role": "true_role"})
    keys = ["table", "true_role", "turn"]
    curves = _common_turns(study, rates(at_size, "truth", ["agent", *keys]))
    prior = curves.filter(agent=PRIOR).select(*keys, prior="value")
    section.draw(
        "by_role",
        "Bands are 95% intervals, and dotted lines are the prior.",
        plot_curves,
        curves.filter(_IS_READER).join(prior, on=keys).rename({"agent": "observer"} | _PLAYED_BY),
        x="turn",
        series="true_role",
        panels=["played_by", "observer"],
        label="probability given to the true role",
        x_label=_TURN_LABEL,
        title=f"Which roles are easiest to infer, at {size} players",
        references="prior",
    )
    section.show("role_differences", "The probability given to the true role, minus the prior's", gains)
    return section


def calibration(beliefs: pl.DataFrame) -> Section:
    """Whether each agent is right as often as its probabilities say."""
    section = Section(
        "Calibration",
        "An agent is calibrated if the roles to which it gives 70% are true 70% of the time, and so on. Its "
        f"probabilities are sorted into {_BINS} bins. The calibration error is the mean gap between the stated "
        "probability and the true frequency, weighted by the size of each bin. Sampling noise alone keeps it above "
        "zero. Overconfidence is the probability given to the best guess, minus the accuracy of that guess. The prior "
        "is calibrated by construction, so it serves as a check on the scoring.",
    )
    confidence = pl.max_horizontal(ROLES)
    overconfidence = means(beliefs, confidence - pl.col("accuracy"), _BY_AGENT).rename({"value": "difference"})
    bins = _calibration_bins(beliefs)
    gap = (pl.col("value") - pl.col("stated")).abs()
    mean_gap = (gap * pl.col("size")).sum() / pl.col("size").sum()
    errors = bins.group_by(_BY_AGENT, maintain_order=True).agg(calibration_error=mean_gap)

    for (table, players), setting in overconfidence.partition_by(_SETTING, as_dict=True).items():
        reader_errors = errors.filter(_IS_READER, table=table, players=players).select("agent", "calibration_error")
        phrases = [f"{100 * error:.1f} points for {agent}" for agent, error in reader_errors.rows()]
        section.say(
            f"{_in_games(table, players)}, overconfidence is {each(setting.filter(_IS_READER), 'for {agent}')}.",
            f"The calibration error is {joined(phrases)}.",
        )
    section.draw(
        "calibration",
        f"A calibrated agent lies on the grey line. Bins from fewer than {MIN_GAMES_TO_PLOT} games are left out.",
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
        bins.with_columns(percent=100 * pl.col("stated")).rename(_PLAYED_BY),
        x="percent",
        series="agent",
        panels=_PANELS,
        label="how often it was true, with the 95% interval",
        x_label="probability given to a role, in percent",
        title="Are the beliefs calibrated?",
    )
    for axes in figure.axes:
        axes.plot([0, 100], [0, 1], color="#999999", linewidth=1, zorder=1)  # perfect calibration
    return figure

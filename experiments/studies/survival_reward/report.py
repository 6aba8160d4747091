"""The report on the survival reward."""

import polars as pl

from experiments.analysis.differences import across_runs, paired_differences, with_holm
from experiments.analysis.rates import rates
from experiments.analysis.survival import survival_curves
from experiments.evaluation.parts import Frames
from experiments.plots import plot_estimates, plot_survival
from experiments.studies.across import stacked
from experiments.studies.sections import HOLLOW, PASSES, Report, Section, joined, levels, only, verdicts
from experiments.studies.survival.measures import WON, survived_early
from experiments.studies.survival_reward.games import SurvivalReward

_ALL = "all seeds"


def report(study: SurvivalReward, tables: Frames) -> Report:
    rows = tables["rows"].with_columns(reward="agent")
    measures = {
        "wins": WON,
        "survives early": survived_early(study.early_rounds),
        "reaches the last two": pl.col("last_two"),
    }
    return Report(
        "Does a reward for surviving help the Renegade win?",
        f"With each of {len(study.training_seeds)} training seeds, two Renegades learned for {study.steps:,} decisions "
        f"against {study.opponents} at {study.players} players. One was paid for wins alone, and one also for each "
        "player outlived. Both were then measured on plain wins, on deals that training never saw. Surviving early is "
        f"not being eliminated in the first {study.early_rounds * study.players} turns.",
        [effect(rows, measures), learners(rows, measures)],
    )


def effect(rows: pl.DataFrame, measures: dict[str, pl.Expr]) -> Section:
    section = Section(
        "The reward's effect",
        "A claim about a way of training must hold over the luck of training, so the unit here is the training seed. "
        "Each seed gives one paired difference, on deals of its own, and the interval is Student's over those. With "
        "few seeds it is wide, and only a large effect can show.",
    )
    by = ["table", "training_seed"]
    pairs = stacked(
        "measure", {name: paired_differences(rows, value, "reward", "win", by) for name, value in measures.items()}
    )
    pairs = with_holm(pairs.drop("reward"))
    overall = pl.DataFrame(
        {"measure": measure, "table": table, **across_runs(part["difference"])}
        for (measure, table), part in pairs.partition_by("measure", "table", as_dict=True).items()
    )
    overall = with_holm(overall.cast({name: pairs.schema[name] for name in ("measure", "table")}))
    for table in levels(rows, "table"):
        section.say(
            f"With the survival reward minus without, at the {table} table.",
            verdicts(overall.filter(table=table), "{measure}"),
        )
    wins = overall.filter(table=levels(rows, "table")[0], measure="wins")
    section.answer = f"Paying the Renegade to survive changes his wins by {only(wins)} at the {wins['table'][0]} table."
    section.answer += f" Across the training seeds that is {'' if len(wins.filter(PASSES)) else 'not '}significant."
    seeds = pairs.with_columns(training_seed="seed " + pl.col("training_seed").cast(pl.String))
    section.draw(
        "effect",
        f"A single seed's interval covers only the luck of the deals; that of {_ALL} covers training too. {HOLLOW}",
        plot_estimates,
        pl.concat([seeds, overall.with_columns(training_seed=pl.lit(_ALL))], how="diagonal"),
        "training_seed",
        None,
        ["table", "measure"],
        label="with the survival reward minus without, in points, with the 95% interval",
        title="What the survival reward changes",
    )
    section.show("effect", "Across training seeds", overall)
    section.show("effect_by_seed", "For each training seed", pairs)
    return section


def learners(rows: pl.DataFrame, measures: dict[str, pl.Expr]) -> Section:
    section = Section(
        "Each learner",
        "These intervals cover the luck of the deals alone. In the Kaplan-Meier curves a Renegade who is alive at the "
        "end is censored, which is informative: he has won, or the Sheriff has fallen.",
    )
    by = ["table", "reward", "training_seed"]
    found = stacked("measure", {name: rates(rows, value, by) for name, value in measures.items()})
    for table in levels(rows, "table"):
        won = found.filter(measure="wins", table=table).partition_by("reward", as_dict=True)
        told = [f"{joined(f'{rate:.1%}' for rate in part['value'])} with {reward!r}" for (reward,), part in won.items()]
        section.say(f"At the {table} table the seeds win {'; and '.join(told)}.")
    section.draw(
        "learners",
        "Each panel has its own scale.",
        plot_estimates,
        found,
        "training_seed",
        "reward",
        ["table", "measure"],
        label="share of games, with its 95% interval",
        title="Each learner",
        same_scale=False,
    )
    curves = survival_curves(rows.filter(table=levels(rows, "table")[0]), by).with_columns(
        training_seed="seed " + pl.col("training_seed").cast(pl.String)
    )
    caption, title = "Bands are 95% intervals.", f"How long the learners last at the {curves['table'][0]} table"
    section.draw("curves", caption, plot_survival, curves, "reward", "training_seed", title=title)
    section.show("learners", "Each learner", found)
    return section

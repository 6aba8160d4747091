"""The report on whether a reward for surviving helps the Renegade to win."""

import polars as pl

from experiments.analysis.differences import across_runs, paired_differences, with_holm
from experiments.analysis.rates import rates
from experiments.analysis.survival import survival_curves
from experiments.evaluation.parts import Frames
from experiments.plots import plot_estimates, plot_survival
from experiments.selfplay.opponents import OWN_OPPONENTS
from experiments.studies.across import stacked
from experiments.studies.answers import conclusions
from experiments.studies.sections import HOLLOW, Report, Section, joined, levels, only, verdicts
from experiments.studies.survival.measures import WON, survived_early
from experiments.studies.survival_reward.games import SurvivalReward
from experiments.studies.wording import BANG_RULES, displayed_value

_LEARNERS = {
    "win": "a Renegade that this study trained with a reward for winning only",
    "survival": "a Renegade that this study trained with an extra reward for each player that it outlived",
}
_ALL_SEEDS = "all seeds"
_SEED_LABEL = "seed " + pl.col("training_seed").cast(pl.String)


def report(study: SurvivalReward, tables: Frames) -> Report:
    """Make the report from the study's table `rows`, in which each agent is named after its reward."""
    rows = tables["rows"].with_columns(reward=pl.col("agent"))
    measures = {
        "wins": WON,
        "survives early": survived_early(study.early_rounds),
        "reaches the last two": pl.col("last_two"),
    }
    training_opponents = [] if study.opponents.lower() in OWN_OPPONENTS else [study.opponents]
    return Report(
        "Does a reward for surviving help the Renegade win?",
        f"{BANG_RULES} With each of {len(study.training_seeds)} training seeds, two Renegades trained for "
        f"{study.steps:,} steps against {study.opponents} at {study.players} players. One was rewarded only for "
        "winning, and the other also for each player that it outlived. Both were then evaluated on deals that were not "
        f"used in training. The early game is the first {study.early_rounds * study.players} turns, counted over all "
        "players.",
        [effect(rows, measures), learners(rows, measures)],
        agents=[*training_opponents, *levels(rows, "table")],
        made_agents=_LEARNERS,
    )


def effect(rows: pl.DataFrame, measures: dict[str, pl.Expr]) -> Section:
    """Each measure with the survival reward minus without it, for each training seed and across them."""
    section = Section(
        "The reward's effect",
        "A claim about a training method must hold across training runs, so the unit of sampling here is the training "
        "seed. Each seed gives one paired difference on its own deals, and the interval is Student's t interval over "
        "those differences. With few seeds the interval is wide, so only a large effect can be detected.",
    )
    differences = {
        name: paired_differences(rows, value, "reward", "win", ["table", "training_seed"])
        for name, value in measures.items()
    }
    by_seed = with_holm(stacked("measure", differences).drop("reward"))
    overall = _across_seeds(by_seed)

    tables = levels(rows, "table")
    wins = overall.filter(table=tables[0], measure="wins")
    section.answer = conclusions(wins, "the survival reward", "the Renegade's win rate")
    section.reason = (
        f"Against {tables[0]}, the Renegades that trained with the survival reward differ in win rate from those that "
        f"trained without it by {only(wins)}. That is the mean over {wins['runs'][0]} training seeds."
    )
    changes = overall.sort("table", "measure").partition_by("table", "measure", as_dict=True)
    for (table, measure), change in changes.items():
        subject = f"Against {table}, the share of games in which the Renegade {displayed_value('measure', measure)}"
        section.say(verdicts(subject, change, "with the survival reward"))

    labelled = [by_seed.with_columns(training_seed=_SEED_LABEL), overall.with_columns(training_seed=pl.lit(_ALL_SEEDS))]
    section.draw(
        "effect",
        "A single seed's interval covers only the randomness of the deals. "
        f"The interval of '{_ALL_SEEDS}' also covers the variation between training runs. {HOLLOW}",
        plot_estimates,
        pl.concat(labelled, how="diagonal"),
        category="training_seed",
        panels=["table", "measure"],
        label="with the survival reward minus without, in points, with the 95% interval",
        title="What the survival reward changes",
    )
    section.show("effect", "The effect of the survival reward across the training seeds", overall)
    section.show("effect_by_seed", "The effect of the survival reward for each training seed", by_seed)
    return section


def _across_seeds(by_seed: pl.DataFrame) -> pl.DataFrame:
    """The mean difference over the training seeds, for each measure and table."""
    keys = ["measure", "table"]
    rows = []
    for (measure, table), seeds in by_seed.partition_by(keys, as_dict=True).items():
        rows.append({"measure": measure, "table": table, **across_runs(seeds["difference"])})
    return with_holm(pl.DataFrame(rows).cast({key: by_seed.schema[key] for key in keys}))


def learners(rows: pl.DataFrame, measures: dict[str, pl.Expr]) -> Section:
    """Each trained Renegade's own rates and survival curve."""
    section = Section(
        "Each trained Renegade",
        "These intervals cover only the randomness of the deals. In the Kaplan-Meier curves, a Renegade who is alive "
        "when the game ends is censored. This censoring is informative, because it usually means that he has won or "
        "that the Sheriff has been eliminated.",
    )
    by = ["table", "reward", "training_seed"]
    tables = levels(rows, "table")
    estimates = stacked("measure", {name: rates(rows, value, by) for name, value in measures.items()})
    curves = survival_curves(rows.filter(table=tables[0]), by)

    for table in tables:
        win_rates = estimates.filter(measure="wins", table=table)
        section.say(f"Against {table}, the win rates of the seeds are {_rates_by_reward(win_rates)}.")

    section.draw(
        "learners",
        "Each panel has its own scale.",
        plot_estimates,
        estimates,
        category="training_seed",
        series="reward",
        panels=["table", "measure"],
        label="share of games, with its 95% interval",
        title=section.title,
        same_scale=False,
    )
    section.draw(
        "curves",
        "Bands are 95% intervals.",
        plot_survival,
        curves.with_columns(training_seed=_SEED_LABEL),
        series="reward",
        panels="training_seed",
        title=f"How long the trained Renegades survive against {tables[0]}",
    )
    section.show("learners", "The rates of each trained Renegade", estimates)
    return section


def _rates_by_reward(win_rates: pl.DataFrame) -> str:
    phrases = []
    for (reward,), seeds in win_rates.partition_by("reward", as_dict=True).items():
        percentages = joined(f"{rate:.1%}" for rate in seeds["value"])
        phrases.append(f"{percentages} with the reward {reward!r}")
    return ", and ".join(phrases)

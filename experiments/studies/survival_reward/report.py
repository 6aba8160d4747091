"""The report on whether a reward for surviving helps the Renegade to win."""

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
    return Report(
        "Does a reward for surviving help the Renegade win?",
        f"With each of {len(study.training_seeds)} training seeds, two Renegades learned for {study.steps:,} decisions "
        f"against {study.opponents} at {study.players} players. One was paid for wins alone, and one also for each "
        "player outlived. Both were then measured on plain wins, on deals that training never saw. Surviving early is "
        f"not being eliminated in the first {study.early_rounds * study.players} turns.",
        [effect(rows, measures), learners(rows, measures)],
    )


def effect(rows: pl.DataFrame, measures: dict[str, pl.Expr]) -> Section:
    """Each measure with the survival reward minus without it, for each training seed and across them."""
    section = Section(
        "The reward's effect",
        "A claim about a way of training must hold over the luck of training, so the unit here is the training seed. "
        "Each seed gives one paired difference, on deals of its own, and the interval is Student's over those. With "
        "few seeds it is wide, and only a large effect can show.",
    )
    differences = {
        name: paired_differences(rows, value, "reward", "win", ["table", "training_seed"])
        for name, value in measures.items()
    }
    by_seed = with_holm(stacked("measure", differences).drop("reward"))
    overall = _across_seeds(by_seed)

    tables = levels(rows, "table")
    wins = overall.filter(table=tables[0], measure="wins")
    verdict = "not significant" if wins.filter(PASSES).is_empty() else "significant"
    section.answer = (
        f"Paying the Renegade to survive changes his wins by {only(wins)} at the {tables[0]} table. "
        f"Across the training seeds that is {verdict}."
    )
    for table in tables:
        section.say(
            f"With the survival reward minus without, at the {table} table.",
            verdicts(overall.filter(table=table), "{measure}"),
        )

    labelled = [by_seed.with_columns(training_seed=_SEED_LABEL), overall.with_columns(training_seed=pl.lit(_ALL_SEEDS))]
    section.draw(
        "effect",
        f"A single seed's interval covers only the luck of the deals; that of {_ALL_SEEDS} covers training too. "
        f"{HOLLOW}",
        plot_estimates,
        pl.concat(labelled, how="diagonal"),
        category="training_seed",
        panels=["table", "measure"],
        label="with the survival reward minus without, in points, with the 95% interval",
        title="What the survival reward changes",
    )
    section.show("effect", "Across training seeds", overall)
    section.show("effect_by_seed", "For each training seed", by_seed)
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
        "Each learner",
        "These intervals cover the luck of the deals alone. In the Kaplan-Meier curves a Renegade who is alive at the "
        "end is censored, which is informative: he has won, or the Sheriff has fallen.",
    )
    by = ["table", "reward", "training_seed"]
    tables = levels(rows, "table")
    estimates = stacked("measure", {name: rates(rows, value, by) for name, value in measures.items()})
    curves = survival_curves(rows.filter(table=tables[0]), by)

    for table in tables:
        win_rates = estimates.filter(measure="wins", table=table)
        section.say(f"At the {table} table the seeds win {_rates_by_reward(win_rates)}.")

    section.draw(
        "learners",
        "Each panel has its own scale.",
        plot_estimates,
        estimates,
        category="training_seed",
        series="reward",
        panels=["table", "measure"],
        label="share of games, with its 95% interval",
        title="Each learner",
        same_scale=False,
    )
    section.draw(
        "curves",
        "Bands are 95% intervals.",
        plot_survival,
        curves.with_columns(training_seed=_SEED_LABEL),
        series="reward",
        panels="training_seed",
        title=f"How long the learners last at the {tables[0]} table",
    )
    section.show("learners", "Each learner", estimates)
    return section


def _rates_by_reward(win_rates: pl.DataFrame) -> str:
    phrases = []
    for (reward,), seeds in win_rates.partition_by("reward", as_dict=True).items():
        percentages = joined(f"{rate:.1%}" for rate in seeds["value"])
        phrases.append(f"{percentages} with {reward!r}")
    return "; and ".join(phrases)

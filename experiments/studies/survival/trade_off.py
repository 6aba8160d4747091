"""The report's section on whether the Renegades that survive longer also win more."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from experiments.analysis.differences import ALPHA, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.plots import plot_scatter
from experiments.studies.sections import PASSES, Form, Section, levels, only
from experiments.studies.survival.measures import TURNS_IN_PLAY, WON, early_turns, survived_early
from experiments.studies.survival.renegades import MATCH, MATCH_NAME, SETTING, Renegades

_PAIR = [*MATCH, "rival"]


class _Measure(NamedTuple):
    """A way to say how long a Renegade survives."""

    name: str  # in the names of files
    value: pl.Expr
    form: Form
    label: str  # on an axis
    comparison: str  # completes "the one that ..."
    unit: str  # follows a difference

    @property
    def is_share(self) -> bool:
        return self.form == "share"


def survival_and_winning(renegades: Renegades) -> Section:
    """Count the pairs of agents in which the one that survives longer wins more, and those in which it wins less."""
    rows = renegades.rows
    rounds = renegades.study.early_rounds
    is_short_game = pl.col("turns") <= early_turns(rounds)
    early_wins = rates(rows, WON * is_short_game, per=WON)
    section = Section(
        "Does surviving longer mean winning more?",
        "A Renegade who won has survived, so comparing long lives with short ones would prove nothing. The question "
        "is put to ways of playing instead: on the same deals, does the agent that survives more also win more? "
        f"Surviving early is not being eliminated in the first {rounds} turns for each player at the table "
        f"({rounds * renegades.size} turns at {renegades.size} players). "
        f"The share of all wins that came so soon is {only(early_wins)}. Turns in "
        "play, until he falls or the game ends, are a second measure. A pair of agents counts only if both of its "
        "differences pass Holm's correction over all pairs. The agents are a chosen few, so the counts describe them "
        "and no wider population.",
    )
    win_rates = rates(rows, WON, MATCH)
    win_gaps = _every_pair(rows, WON, is_share=True)
    for measure in _measures(rounds):
        average = rates if measure.is_share else means
        survival = average(rows, measure.value, MATCH)
        gaps = _every_pair(rows, measure.value, measure.is_share)
        _count_pairs(section, measure, gaps, win_gaps)
        _draw(section, renegades, measure, survival, win_rates)
        section.show(measure.name, measure.label.capitalize(), survival, measure.form)
        section.show(f"{measure.name}_pairs", f"Each agent minus each rival: {measure.label}", gaps, measure.form)
    section.show("win_pairs", "Each agent minus each rival: wins", win_gaps)
    return section


def _measures(early_rounds: int) -> list[_Measure]:
    return [
        _Measure(
            name="early",
            value=survived_early(early_rounds),
            form="share",
            label=f"still not eliminated after {early_rounds} turns for each player",
            comparison="survives early more often",
            unit="in early survival",
        ),
        _Measure(
            name="turns",
            value=TURNS_IN_PLAY,
            form="number",
            label="mean turns in play",
            comparison="stays in play for more turns",
            unit="turns",
        ),
    ]


def _every_pair(rows: pl.DataFrame, value: pl.Expr, is_share: bool) -> pl.DataFrame:
    """Each agent minus each rival before it in the settings, so that every pair appears once."""
    remaining = rows.select(*MATCH, "seed", _value=value)
    pairs = []
    for rival in levels(rows, "agent"):
        gaps = paired_differences(remaining, "_value", "agent", rival, SETTING, share=is_share)
        pairs.append(gaps.select(*MATCH, pl.lit(rival).alias("rival"), pl.exclude(MATCH)))
        remaining = remaining.filter(pl.col("agent") != rival)
    return with_holm(pl.concat(pairs).sort(MATCH, maintain_order=True))


def _count_pairs(section: Section, measure: _Measure, gaps: pl.DataFrame, win_gaps: pl.DataFrame) -> None:
    """Say in how many pairs surviving and winning go together, and describe the exceptions."""
    pairs = gaps.join(win_gaps, on=_PAIR, suffix="_wins", maintain_order="left")
    significant = pairs.filter(PASSES, pl.col("p_holm_wins") < ALPHA)
    opposed = significant.filter(pl.col("difference") * pl.col("difference_wins") < 0)
    aligned = len(significant) - len(opposed)
    section.say(
        _answer(aligned, len(opposed)),
        f"Of {len(pairs)} pairs of Renegades at the same table and size, the one that {measure.comparison} wins more",
        f"in {aligned} and less in {len(opposed)}; in {len(pairs) - len(significant)} one of the two",
        "differences is not shown.",
    )
    if opposed.is_empty():
        return
    longer_lived = Counter(
        pair["agent"] if pair["difference"] > 0 else pair["rival"] for pair in opposed.iter_rows(named=True)
    )
    commonest, times = longer_lived.most_common(1)[0]
    starkest = opposed.sort(pl.col("difference_wins").abs()).row(-1, named=True)
    key = {column: starkest[column] for column in _PAIR}
    section.say(
        f"In {times} of those {len(opposed)} the one that lasts and loses is {commonest}.",
        f"The starkest is {MATCH_NAME.format(**starkest)}, minus {starkest['rival']}:",
        f"{only(gaps.filter(**key), measure.form)} {measure.unit},",
        f"but {only(win_gaps.filter(**key))} in wins.",
    )


def _answer(aligned: int, opposed: int) -> str:
    if aligned and opposed:
        return "Not always."
    if opposed:
        return "No."
    if aligned:
        return "Among these agents, yes."
    return "These games cannot tell."


def _draw(
    section: Section, renegades: Renegades, measure: _Measure, survival: pl.DataFrame, win_rates: pl.DataFrame
) -> None:
    """Plot wins against survival: once with a panel for each table, and once with a panel for each size."""
    section.draw(
        f"{measure.name}_and_wins",
        f"One point for each Renegade at {renegades.size} players, with 95% intervals both ways.",
        plot_scatter,
        renegades.at_size(survival),
        renegades.at_size(win_rates),
        "agent",
        panels="table",
        x_label=measure.label,
        label="win rate",
        title=f"Surviving and winning: Renegades at {renegades.size} players",
        x_percent=measure.is_share,
        same_scale=True,
    )
    section.draw(
        f"{measure.name}_and_wins_by_size",
        f"One point for each Renegade at the {renegades.table} table, with 95% intervals both ways.",
        plot_scatter,
        renegades.at_table(survival),
        renegades.at_table(win_rates),
        "agent",
        panels="players",
        x_label=measure.label,
        label="win rate",
        title=f"Surviving and winning: Renegades at the {renegades.table} table",
        x_percent=measure.is_share,
        same_scale=False,
    )

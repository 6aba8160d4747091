"""The report's section on whether the Renegades that survive longer also win more."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from experiments.analysis.differences import ALPHA, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.plots import plot_scatter
from experiments.studies.sections import PASSES, Form, Section, extremes, levels, only
from experiments.studies.survival.measures import TURNS_IN_PLAY, WON, early_turns, survived_early
from experiments.studies.survival.renegades import MATCH, MATCH_NAME, SETTING, Renegades

_PAIR = [*MATCH, "rival"]


class _Measure(NamedTuple):
    """A measure of how long a Renegade survives."""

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
        "Every Renegade who wins has survived, so comparing long lives with short ones would prove nothing. This "
        "section compares agents instead: on the same deals, does the agent that survives more also win more? The "
        f"first measure is surviving the early game, which is the first {rounds} turns of each player "
        f"({rounds * renegades.size} turns at {renegades.size} players). "
        f"The share of all wins that came within the early game is {only(early_wins)}. The second measure is the "
        "number of turns until he is eliminated or the game ends. A pair of agents is counted only if it differs "
        "significantly in both survival and wins, after Holm's correction over all pairs. The counts describe these "
        "particular agents, and may not hold for others.",
    )
    win_rates = rates(rows, WON, MATCH)
    win_gaps = _every_pair(rows, WON, is_share=True)
    for measure in _measures(rounds):
        average = rates if measure.is_share else means
        survival = average(rows, measure.value, MATCH)
        gaps = _every_pair(rows, measure.value, measure.is_share)
        answer, counts = _count_pairs(section, measure, gaps, win_gaps)
        if measure.name == "early":
            spread = extremes(renegades.in_focus(survival), "for {agent}")
            section.answer = answer
            section.reason = f"The share of Renegades who survive the early game {spread}. {counts}"
        _draw(section, renegades, measure, survival, win_rates)
        section.show(measure.name, measure.label.capitalize(), survival, measure.form)
        section.show(
            f"{measure.name}_pairs", f"The difference for each pair of agents: {measure.label}", gaps, measure.form
        )
    section.show("win_pairs", "The difference for each pair of agents: win rate", win_gaps)
    return section


def _measures(early_rounds: int) -> list[_Measure]:
    return [
        _Measure(
            name="early",
            value=survived_early(early_rounds),
            form="share",
            label=f"share alive after {early_rounds} turns of each player",
            comparison="is more likely to survive the early game",
            unit="in survival of the early game",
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


def _count_pairs(section: Section, measure: _Measure, gaps: pl.DataFrame, win_gaps: pl.DataFrame) -> tuple[str, str]:
    """Add findings on how often surviving and winning go together, and return the conclusion and its evidence."""
    pairs = gaps.join(win_gaps, on=_PAIR, suffix="_wins", maintain_order="left")
    significant = pairs.filter(PASSES, pl.col("p_holm_wins") < ALPHA)
    opposed = significant.filter(pl.col("difference") * pl.col("difference_wins") < 0)
    aligned = len(significant) - len(opposed)
    answer = _answer(measure, aligned, len(opposed))
    counts = (
        f"The study compares {len(pairs)} pairs of agents with the same opponents and number of players. The agent "
        f"that {measure.comparison} wins more in {aligned} of them and less in {len(opposed)}. In the other "
        f"{len(pairs) - len(significant)}, at least one of the two differences is not significant."
    )
    section.say(answer, counts)
    if not opposed.is_empty():
        _describe_exceptions(section, measure, opposed, gaps, win_gaps)
    return answer, counts


def _describe_exceptions(
    section: Section, measure: _Measure, opposed: pl.DataFrame, gaps: pl.DataFrame, win_gaps: pl.DataFrame
) -> None:
    """Add a finding on the pairs in which the agent that survives longer wins less."""
    longer_lived = Counter(
        pair["agent"] if pair["difference"] > 0 else pair["rival"] for pair in opposed.iter_rows(named=True)
    )
    commonest, times = longer_lived.most_common(1)[0]
    starkest = opposed.sort(pl.col("difference_wins").abs()).row(-1, named=True)
    key = {column: starkest[column] for column in _PAIR}
    section.say(
        f"In {times} of those {len(opposed)} pairs, the agent that survives longer but wins less is {commonest}.",
        f"The largest such gap is for {MATCH_NAME.format(**starkest)}. Compared with {starkest['rival']}, it differs",
        f"by {only(gaps.filter(**key), measure.form)} {measure.unit},",
        f"but by {only(win_gaps.filter(**key))} in win rate.",
    )


def _answer(measure: _Measure, aligned: int, opposed: int) -> str:
    subject = f"a Renegade who {measure.comparison}"
    if aligned and opposed:
        return f"Among these agents, {subject} does not always win more."
    if not aligned and not opposed:
        return f"There is no significant evidence that {subject} wins more or less."
    outcome = "also wins more" if aligned else "wins less"
    return f"In every significant comparison, the agent that {measure.comparison} {outcome}."


def _draw(
    section: Section, renegades: Renegades, measure: _Measure, survival: pl.DataFrame, win_rates: pl.DataFrame
) -> None:
    """Plot wins against survival, once by opponents and once by number of players."""
    section.draw(
        f"{measure.name}_and_wins",
        f"Each point is one agent at {renegades.size} players, with 95% intervals on both axes.",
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
        f"Each point is one agent against {renegades.table}, with 95% intervals on both axes.",
        plot_scatter,
        renegades.at_table(survival),
        renegades.at_table(win_rates),
        "agent",
        panels="players",
        x_label=measure.label,
        label="win rate",
        title=f"Surviving and winning: Renegades against {renegades.table}",
        x_percent=measure.is_share,
        same_scale=False,
    )

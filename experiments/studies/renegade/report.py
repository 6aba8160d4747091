"""The report on how the Renegade should play."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_matrix
from experiments.studies.across import METHOD, POPULATION, POPULATIONS, draw_runs, present, stacked
from experiments.studies.answers import conclusions
from experiments.studies.renegade.bans import BANS
from experiments.studies.renegade.games import AS_IT_IS, DUEL, EVEN, FREE, TRAINED, Renegade
from experiments.studies.sections import Report, Section, each, extremes, levels, only
from experiments.studies.survival.measures import ELIMINATED, WON, survived_early
from experiments.studies.wording import BANG_RULES

_EARLY_ROUNDS = 4
_MEASURES = {
    "survives the opening": survived_early(_EARLY_ROUNDS),
    "reaches the last two": pl.col("last_two"),
    "wins": WON,
}
_BY_RENEGADE = ["stage", "renegade", POPULATION]
_CONSTRAINTS_AS_SUBJECTS = {
    "spares the Sheriff": "sparing the Sheriff",
    "helps the side behind": "always helping the weaker side",
    "keeps out": "keeping out of the fight",
}


def report(study: Renegade, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `acts`."""
    rows = tables["rows"]
    other_agents = [name for name in levels(rows, "renegade") if name not in (FREE, *study.bans)]
    return Report(
        "How should the Renegade play?",
        f"{BANG_RULES} In these games of {study.players} players, the same deals were played with different Renegades. "
        f"{POPULATIONS}",
        [
            bans(study, rows.filter(pl.col("stage") != DUEL)),
            duel(study, rows.filter(stage=DUEL)),
            fates(rows.filter(stage=AS_IT_IS), tables["acts"]),
        ],
        agents=[*levels(rows, POPULATION), *other_agents],
        statistics=METHOD,
    )


def bans(study: Renegade, rows: pl.DataFrame) -> Section:
    """What each action constraint costs the Renegade, before and after training under it."""
    section = Section("The effect of each action constraint", _bans_method(study))
    compared = rows.filter(pl.col("renegade").is_in([FREE, *study.bans]))  # without the settings' other agents
    measure_costs = {}
    measure_rates = {}
    for name, value in _MEASURES.items():
        measure_costs[name] = paired_differences(compared, value, "renegade", FREE, ["stage", POPULATION])
        measure_rates[name] = rates(rows, value, _BY_RENEGADE)
    costs_by_run = stacked("measure", measure_costs)
    lifted = rates(compared.filter(pl.col("renegade") != FREE), pl.col("bans_lifted") > 0, _BY_RENEGADE)

    costs = present(section, "bans", "Each rate with a constraint, minus that without one", costs_by_run)
    renegades = present(section, "renegades", "The rates of each Renegade", stacked("measure", measure_rates))
    present(section, "lifted", "The share of games in which a constraint left no legal move and was lifted", lifted)

    win_rates = renegades.filter(stage=AS_IT_IS, measure="wins")
    early_survival = renegades.filter(stage=AS_IT_IS, measure="survives the opening")
    win_costs = costs.filter(measure="wins")
    other_costs = costs.filter(pl.col("measure") != "wins", stage=AS_IT_IS)
    _add_answer(section, study, win_rates, win_costs)
    for ban in study.bans:
        changes = each(other_costs.filter(renegade=ban), "in how often he {measure}")
        section.say(
            f"If the Renegade {ban}, his win rate changes by {each(win_costs.filter(renegade=ban), '{stage}')}.",
            f"Without further training, the change is {changes}.",
        )
    renegade_name = "for '{renegade}'"
    section.say(
        "Among all the Renegades without further training, the share who survive the early game",
        f"{extremes(early_survival, renegade_name)}. The win rate {extremes(win_rates, renegade_name)}.",
    )
    draw_runs(
        section,
        "bans",
        "The effect of each constraint on the Renegade's win rate",
        costs_by_run.filter(measure="wins"),
        category="renegade",
        panels=["stage"],
        label="win rate minus that with no constraint, in points",
    )
    return section


def _bans_method(study: Renegade) -> str:
    sentences = [
        "An action constraint forbids an agent some of its moves. Each of these ends when only two players are left.",
        f"The early game is the first {_EARLY_ROUNDS * study.players} turns, counted over all players.",
    ]
    for name in study.bans:
        meaning = " ".join(str(BANS[name].__doc__).split())  # on one line
        sentences.append(f"The constraint '{name}' means this: {meaning}")
    if study.steps:
        sentences.append(
            f"Each Renegade then trained under his constraint for {study.steps:,} more steps against his own "
            "population, and is compared with a copy that trained for as long without a constraint."
        )
    return " ".join(sentences)


def _add_answer(section: Section, study: Renegade, win_rates: pl.DataFrame, win_costs: pl.DataFrame) -> None:
    """Answer from the trained Renegades if there are any, since they have had the chance to adapt."""
    costs = win_costs.filter(stage=TRAINED if study.steps else AS_IT_IS)
    costs = costs.with_columns(constraint=pl.col("renegade").cast(pl.String).replace(_CONSTRAINTS_AS_SUBJECTS))
    when = "After further training with each constraint" if study.steps else "With a constraint on his moves"
    section.answer = conclusions(costs, "{constraint}", "the Renegade's win rate")
    section.reason = (
        f"An unconstrained Renegade wins {only(win_rates.filter(renegade=FREE))} of the games. "
        f"{when}, his win rate on the same deals changes by {each(costs, 'if he {renegade}')}."
    )


def duel(study: Renegade, rows: pl.DataFrame) -> Section:
    """The Renegade's win rate against the Sheriff alone, by both players' life, by his card, and by who starts."""
    sheriff_life, renegade_life = EVEN
    section = Section(
        "The final duel",
        "The Sheriff and the Renegade start with no character abilities, no cards and a full deck. Each moves first in "
        "half of the games. The value of a card is the change in the Renegade's win rate when he starts with it and "
        f"both players have {sheriff_life} life.",
    )
    cases = pl.DataFrame([case for case, _ in study.duels()]).with_row_index("position").cast({"position": pl.Int32})
    rows = rows.join(cases, on="position", maintain_order="left")
    is_even = (pl.col("sheriff_life") == sheriff_life) & (pl.col("renegade_life") == renegade_life)
    without_cards = rows.filter(card="none")

    wins_by_run = rates(without_cards, WON, ["sheriff_life", "renegade_life", POPULATION])
    cards_by_run = _worth_of_cards(rows.filter(is_even))
    starting_by_run = differences_from_rest(without_cards.filter(is_even), WON, "renegade_first", POPULATION)
    starting_by_run = starting_by_run.filter("renegade_first").drop("renegade_first")

    wins = present(section, "duel", "The Renegade's win rate by both players' life", wins_by_run)
    cards = present(section, "duel_cards", "The value of each card", cards_by_run).sort("difference", descending=True)
    starting = present(section, "duel_first", "His win rate moving first, minus that moving second", starting_by_run)

    section.say(
        f"When both players have {sheriff_life} life, the Renegade wins {only(wins.filter(is_even))} of the duels.",
        f"Moving first changes his win rate by {only(starting)}.",
    )
    section.say(f"Starting with a card changes his win rate by {each(cards, 'for {card}')}.")
    section.draw(
        "duel",
        "Each cell has its 95% interval.",
        plot_matrix,
        wins,
        "renegade_life",
        "sheriff_life",
        label="the Renegade's win rate",
        title="The final duel, by life",
    )
    draw_runs(
        section,
        "duel_cards",
        "What a card is worth in the duel",
        cards_by_run,
        category="card",
        panels=[],
        label="the Renegade's win rate with the card minus that without it, in points",
    )
    return section


def _worth_of_cards(rows: pl.DataFrame) -> pl.DataFrame:
    """The win rate with each card, minus that with none."""
    differences = []
    for card in rows["card"].unique(maintain_order=True):
        if card != "none":
            with_and_without = rows.filter(pl.col("card").is_in(["none", card]))
            differences.append(differences_from_rest(with_and_without, WON, "card", POPULATION).filter(card=card))
    return pl.concat(differences)


def fates(rows: pl.DataFrame, acts: pl.DataFrame) -> Section:
    """Who eliminates an unconstrained Renegade, and whether he aims at the side that is ahead."""
    section = Section(
        "Who eliminates the Renegade, and whom he attacks",
        "These results describe the unconstrained Renegade, and are correlations rather than experiments. His "
        "preference for Outlaws is the share of his attacks that target an Outlaw, minus the Outlaws' share of the "
        "other living players. It is measured while both sides are alive. The law leads when it has more total life "
        "than the Outlaws.",
    )
    eliminations = rows.filter(ELIMINATED, ~pl.col("last_two"), renegade=FREE)
    if not eliminations.is_empty():
        killers = present(section, "killers", "Who eliminates him before the final duel", _killer_shares(eliminations))
        section.say(f"Of his eliminations before the final duel, the share is {each(killers, 'by {killer}')}.")
    caption = "His preference for Outlaws when the law leads, minus that when it does not"
    shift = present(section, "lean", caption, _shift_in_lean(acts))
    section.say(f"When the law leads, the change in his preference for attacking Outlaws is {only(shift)}.")
    return section


def _killer_shares(eliminations: pl.DataFrame) -> pl.DataFrame:
    eliminations = eliminations.with_columns(pl.col("killer_role").fill_null("nobody"))
    roles = sorted(eliminations["killer_role"].unique())
    return stacked("killer", {role: rates(eliminations, pl.col("killer_role") == role, POPULATION) for role in roles})


def _shift_in_lean(acts: pl.DataFrame) -> pl.DataFrame:
    """How much more than by chance he aims at Outlaws when the law leads, minus the same when it does not."""
    acts = acts.filter(pl.col("outlaws_living") > 0, pl.col("others_living") > 1)
    acts = acts.with_columns(law_leads=pl.col("law_life") > pl.col("outlaw_life"))
    chance = pl.col("outlaws_living") / pl.col("others_living")
    lean = (pl.col("target_role") == "outlaw") - chance
    shifts = differences_from_rest(acts, lean, "law_leads", POPULATION, share=False)
    return shifts.filter("law_leads").drop("law_leads")

"""The report on how the Renegade should play."""

import polars as pl

from experiments.analysis.differences import differences_from_rest, paired_differences
from experiments.analysis.rates import rates
from experiments.evaluation.parts import Frames
from experiments.plots import plot_matrix
from experiments.studies.across import METHOD, POPULATION, draw_runs, listing, present, stacked
from experiments.studies.renegade.bans import BANS
from experiments.studies.renegade.games import AS_IT_IS, DUEL, EVEN, FREE, TRAINED, Renegade
from experiments.studies.sections import Report, Section, extremes
from experiments.studies.survival.measures import ELIMINATED, WON, survived_early

_EARLY_ROUNDS = 4
_MEASURES = {
    "survives the opening": survived_early(_EARLY_ROUNDS),
    "reaches the last two": pl.col("last_two"),
    "wins": WON,
}
_BY_RENEGADE = ["stage", "renegade", POPULATION]


def report(study: Renegade, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `acts`."""
    rows = tables["rows"]
    return Report(
        "How should the Renegade play?",
        f"In BANG! at {study.players} players, the same deals were played with different Renegades. {METHOD}",
        [
            bans(study, rows.filter(pl.col("stage") != DUEL)),
            duel(study, rows.filter(stage=DUEL)),
            fates(rows.filter(stage=AS_IT_IS), tables["acts"]),
        ],
    )


def bans(study: Renegade, rows: pl.DataFrame) -> Section:
    """What each action constraint costs the Renegade, before and after training under it."""
    section = Section("What each ban costs", _bans_method(study))
    compared = rows.filter(pl.col("renegade").is_in([FREE, *study.bans]))  # without the settings' other agents
    measure_costs = {}
    measure_rates = {}
    for name, value in _MEASURES.items():
        measure_costs[name] = paired_differences(compared, value, "renegade", FREE, ["stage", POPULATION])
        measure_rates[name] = rates(rows, value, _BY_RENEGADE)
    costs_by_run = stacked("measure", measure_costs)
    lifted = rates(compared.filter(pl.col("renegade") != FREE), pl.col("bans_lifted") > 0, _BY_RENEGADE)

    costs = present(section, "bans", "Under a ban, minus under none", costs_by_run)
    renegades = present(section, "renegades", "Each Renegade", stacked("measure", measure_rates))
    present(section, "lifted", "Games in which a ban left no move, and was lifted", lifted)

    win_rates = renegades.filter(stage=AS_IT_IS, measure="wins")
    early_survival = renegades.filter(stage=AS_IT_IS, measure="survives the opening")
    win_costs = costs.filter(measure="wins")
    other_costs = costs.filter(pl.col("measure") != "wins", stage=AS_IT_IS)
    section.answer = _bans_answer(study, win_rates, win_costs)
    for ban in study.bans:
        section.say(f"If he {ban}: {listing(win_costs.filter(renegade=ban), 'wins, {stage},')}.")
        section.say(f"As it is, he then {listing(other_costs.filter(renegade=ban), '{measure}')}.")
    section.say(
        f"Of all the Renegades as they are, survival of the opening runs {extremes(early_survival, 'for {renegade}')},",
        f"and wins {extremes(win_rates, 'for {renegade}')}.",
    )
    draw_runs(
        section,
        "bans",
        "What each ban costs the Renegade",
        costs_by_run.filter(measure="wins"),
        category="renegade",
        panels=["stage"],
        label="win rate minus that with no ban, in points",
    )
    return section


def _bans_method(study: Renegade) -> str:
    sentences = ["Each ban ends when two are left."]
    for name in study.bans:
        meaning = " ".join(str(BANS[name].__doc__).split())  # on one line
        sentences.append(f"'{name}': {meaning}")
    if study.steps:
        sentences.append(
            f"Each Renegade then trained for {study.steps:,} decisions at its table under its ban, and is compared "
            "with one that trained as long under none."
        )
    return " ".join(sentences)


def _bans_answer(study: Renegade, win_rates: pl.DataFrame, win_costs: pl.DataFrame) -> str:
    stage = TRAINED if study.steps else AS_IT_IS
    when = ", after training under it," if study.steps else ""
    return (
        f"The Renegade wins {listing(win_rates.filter(renegade=FREE))} of games. The difference that a "
        f"ban makes{when} is: {listing(win_costs.filter(stage=stage), 'if he {renegade},')}."
    )


def duel(study: Renegade, rows: pl.DataFrame) -> Section:
    """The Renegade's wins against the Sheriff alone: by both lives, by the card that he holds, and by who starts."""
    sheriff_life, renegade_life = EVEN
    section = Section(
        "The final duel",
        "Sheriff and Renegade start a turn with no powers, no cards and a whole deck, and each moves first in half "
        f"of the games. A card's worth is what it adds to the Renegade's wins when both have {sheriff_life} life.",
    )
    cases = pl.DataFrame([case for case, _ in study.duels()]).with_row_index("position").cast({"position": pl.Int32})
    rows = rows.join(cases, on="position", maintain_order="left")
    is_even = (pl.col("sheriff_life") == sheriff_life) & (pl.col("renegade_life") == renegade_life)
    without_cards = rows.filter(card="none")

    wins_by_run = rates(without_cards, WON, ["sheriff_life", "renegade_life", POPULATION])
    cards_by_run = _worth_of_cards(rows.filter(is_even))
    starting_by_run = differences_from_rest(without_cards.filter(is_even), WON, "renegade_first", POPULATION)
    starting_by_run = starting_by_run.filter("renegade_first").drop("renegade_first")

    wins = present(section, "duel", "The Renegade's wins by both lives", wins_by_run)
    cards = present(section, "duel_cards", "What a card adds", cards_by_run).sort("difference", descending=True)
    starting = present(section, "duel_first", "Moving first, minus moving second", starting_by_run)

    even_wins = listing(wins.filter(is_even))
    top_card = listing(cards.head(1), "{card}, at")
    section.answer = (
        f"In the final duel at {sheriff_life} life each he wins {even_wins}, and the top card is {top_card}."
    )
    section.say(f"At {sheriff_life} life each he wins {even_wins}, and moving first is worth {listing(starting)}.")
    section.say(f"A card adds: {listing(cards, '{card}')}.")
    section.draw(
        "duel",
        "Each cell has its 95% interval.",
        plot_matrix,
        wins,
        "renegade_life",
        "sheriff_life",
        label="the Renegade's wins",
        title="The final duel, by life",
    )
    draw_runs(
        section,
        "duel_cards",
        "What a card is worth in the duel",
        cards_by_run,
        category="card",
        panels=[],
        label="the Renegade's wins with it minus without, in points",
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
        "Who kills him, and whom he harms",
        "These are observed, with no ban. His lean is the share of his hostile acts that are aimed at Outlaws, minus "
        "their share of the other living players, while both sides live. It is compared between moments at which the "
        "law has more life than the Outlaws and the rest.",
    )
    eliminations = rows.filter(ELIMINATED, ~pl.col("last_two"), renegade=FREE)
    if not eliminations.is_empty():
        killers = present(section, "killers", "Who eliminates him before the last two", _killer_shares(eliminations))
        section.say(f"Before the last two he falls to {listing(killers, '{killer}')}.")
    shift = present(section, "lean", "His lean when the law leads, minus otherwise", _shift_in_lean(acts))
    section.say(f"When the law leads, his lean against the Outlaws changes by {listing(shift)}.")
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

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


def report(study: Renegade, tables: Frames) -> Report:
    rows = tables["rows"]
    whole = rows.filter(pl.col("stage") != DUEL)
    return Report(
        "How should the Renegade play?",
        f"In BANG! at {study.players} players, the same deals were played with different Renegades. {METHOD}",
        [bans(study, whole), duel(study, rows.filter(stage=DUEL)), fates(whole.filter(stage=AS_IT_IS), tables["acts"])],
    )


def bans(study: Renegade, rows: pl.DataFrame) -> Section:
    meanings = " ".join(f"'{name}': {' '.join(str(BANS[name].__doc__).split())}" for name in study.bans)
    trained = (
        f" Each Renegade then trained for {study.steps:,} decisions at its table under its ban, and is compared with "
        "one that trained as long under none."
    )
    section = Section(
        "What each ban costs", f"Each ban ends when two are left. {meanings}{trained * bool(study.steps)}"
    )
    bound, by = rows.filter(pl.col("renegade").is_in([FREE, *study.bans])), ["stage", POPULATION]
    costs = stacked(
        "measure", {name: paired_differences(bound, value, "renegade", FREE, by) for name, value in _MEASURES.items()}
    )
    found = present(section, "bans", "Under a ban, minus under none", costs)
    levels = stacked(
        "measure", {name: rates(rows, value, ["stage", "renegade", POPULATION]) for name, value in _MEASURES.items()}
    )
    own = present(section, "renegades", "Each Renegade", levels).filter(stage=AS_IT_IS)
    stage = TRAINED if study.steps else AS_IT_IS
    changes, early = found.filter(stage=stage, measure="wins"), own.filter(measure="survives the opening")
    section.answer = (
        f"The Renegade wins {listing(own.filter(renegade=FREE, measure='wins'))} of games. The difference that a "
        f"ban makes{', after training under it,' * bool(study.steps)} is: {listing(changes, 'if he {renegade},')}."
    )
    for ban in study.bans:
        section.say(f"If he {ban}:", listing(found.filter(renegade=ban, measure="wins"), "wins, {stage},") + ".")
        section.say(
            "As it is, he then",
            listing(found.filter(pl.col("measure") != "wins", renegade=ban, stage=AS_IT_IS), "{measure}") + ".",
        )
    section.say(
        f"Of all the Renegades as they are, survival of the opening runs {extremes(early, 'for {renegade}')},",
        f"and wins {extremes(own.filter(measure='wins'), 'for {renegade}')}.",
    )
    draw_runs(
        section,
        "bans",
        "What each ban costs the Renegade",
        costs.filter(measure="wins"),
        "renegade",
        ["stage"],
        "win rate minus that with no ban, in points",
    )
    lifted = rates(
        bound.filter(pl.col("renegade") != FREE), pl.col("bans_lifted") > 0, ["stage", "renegade", POPULATION]
    )
    present(section, "lifted", "Games in which a ban left no move, and was lifted", lifted)
    return section


def duel(study: Renegade, rows: pl.DataFrame) -> Section:
    section = Section(
        "The final duel",
        "Sheriff and Renegade start a turn with no powers, no cards and a whole deck, and each moves first in half "
        f"of the games. A card's worth is what it adds to the Renegade's wins when both have {EVEN[0]} life.",
    )
    cases = pl.DataFrame([case for case, _ in study.duels()]).with_row_index("position").cast({"position": pl.Int32})
    rows = rows.join(cases, on="position", maintain_order="left")
    bare = rows.filter(card="none")
    by_life = present(
        section,
        "duel",
        "The Renegade's wins by both lives",
        rates(bare, WON, ["sheriff_life", "renegade_life", POPULATION]),
    )
    even = rows.filter(sheriff_life=EVEN[0], renegade_life=EVEN[1])
    worth = pl.concat(
        differences_from_rest(even.filter(pl.col("card").is_in(["none", card])), WON, "card", POPULATION).filter(
            card=card
        )
        for card in even["card"].unique(maintain_order=True)
        if card != "none"
    )
    cards = present(section, "duel_cards", "What a card adds", worth).sort("difference", descending=True)
    first = differences_from_rest(even.filter(card="none"), WON, "renegade_first", POPULATION)
    first = first.filter("renegade_first").drop("renegade_first")
    moving = present(section, "duel_first", "Moving first, minus moving second", first)
    level = listing(by_life.filter(sheriff_life=EVEN[0], renegade_life=EVEN[1]))
    best = listing(cards.head(1), "{card}, at")
    section.answer = f"In the final duel at {EVEN[0]} life each he wins {level}, and the top card is {best}."
    section.say(f"At {EVEN[0]} life each he wins {level}, and moving first is worth {listing(moving)}.")
    section.say(f"A card adds: {listing(cards, '{card}')}.")
    section.draw(
        "duel",
        "Each cell has its 95% interval.",
        plot_matrix,
        by_life,
        "renegade_life",
        "sheriff_life",
        label="the Renegade's wins",
        title="The final duel, by life",
    )
    draw_runs(
        section,
        "duel_cards",
        "What a card is worth in the duel",
        worth,
        "card",
        [],
        "the Renegade's wins with it minus without, in points",
    )
    return section


def fates(rows: pl.DataFrame, acts: pl.DataFrame) -> Section:
    section = Section(
        "Who kills him, and whom he harms",
        "These are observed, with no ban. His lean is the share of his hostile acts that are aimed at Outlaws, minus "
        "their share of the other living players, while both sides live. It is compared between moments at which the "
        "law has more life than the Outlaws and the rest.",
    )
    fallen = rows.filter(ELIMINATED, ~pl.col("last_two"), renegade=FREE).with_columns(
        pl.col("killer_role").fill_null("nobody")
    )
    kinds = sorted(fallen["killer_role"].unique())
    if kinds:
        killers = present(
            section,
            "killers",
            "Who eliminates him before the last two",
            stacked("killer", {kind: rates(fallen, pl.col("killer_role") == kind, POPULATION) for kind in kinds}),
        )
        section.say(f"Before the last two he falls to {listing(killers, '{killer}')}.")
    acts = acts.filter(pl.col("outlaws_living") > 0, pl.col("others_living") > 1).with_columns(
        law_leads=pl.col("law_life") > pl.col("outlaw_life")
    )
    lean = (pl.col("target_role") == "outlaw") - pl.col("outlaws_living") / pl.col("others_living")
    shift = (
        differences_from_rest(acts, lean, "law_leads", POPULATION, share=False).filter("law_leads").drop("law_leads")
    )
    found = present(section, "lean", "His lean when the law leads, minus otherwise", shift)
    section.say(f"When the law leads, his lean against the Outlaws changes by {listing(found)}.")
    return section

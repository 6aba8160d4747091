"""The report on the Renegade."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from experiments.analysis.differences import ALPHA, differences_from_rest, paired_differences, with_holm
from experiments.analysis.rates import means, rates
from experiments.analysis.survival import survival_curves
from experiments.evaluation.parts import Frames
from experiments.plots import plot_curves, plot_estimates, plot_scatter, plot_survival
from experiments.studies.sections import HOLLOW, PASSES, Form, Report, Section, each, extremes, levels, only, verdicts
from experiments.studies.study import rules_for
from experiments.studies.survival.games import ROLES, Survival
from experiments.studies.survival.measures import ELIMINATED, TURNS_IN_PLAY, WON, early_turns, survived_early

CELL = ["table", "players", "agent"]
_WHERE = "{agent} at the {table} table of {players}"
_LEADS = (-4, -1, 2, 5, 8)  # the law's lead in life is shown in steps of three around these


class _Measure(NamedTuple):
    """A way to say how long a Renegade survives."""

    name: str
    value: pl.Expr
    form: Form
    words: str
    label: str


@dataclass
class Renegades:
    """The rows, and the setting that the sentences dwell on: the first table at the focus size."""

    study: Survival
    rows: pl.DataFrame

    def __post_init__(self) -> None:
        self.table, self.baseline = levels(self.rows, "table")[0], levels(self.rows, "agent")[0]
        self.size = self.study.focus_players
        self.place = f"At the {self.table} table of {self.size}"

    def at_size(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(players=self.size)

    def at_table(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(table=self.table)

    def in_focus(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(players=self.size, table=self.table)

    def against_baseline(self, value: pl.Expr, share: bool = True) -> pl.DataFrame:
        return paired_differences(self.rows, value, "agent", self.baseline, ["table", "players"], share=share)


def report(study: Survival, tables: Frames) -> Report:
    found = Renegades(study, tables["rows"])
    return Report(
        "How does the Renegade survive?",
        "The Renegade of BANG! wins only as the last player alive, so he must keep the Sheriff alive until the end. "
        "Each agent here played him on the same deals, with another agent, the table, in all the other seats. At 8 "
        "players it held both Renegades' seats, and the figures are for one seat.",
        [
            wins(found),
            survival_and_winning(found),
            lifetimes(found),
            last_two(found),
            killers(found),
            seats(found),
            targets(found, tables["acts"]),
        ],
    )


def wins(found: Renegades) -> Section:
    section = Section(
        "Who wins",
        f"Differences are from {found.baseline}, on the deals that both played; so for an agent with fewer games they "
        "are not the gap between the two win rates.",
    )
    won, gains = rates(found.rows, WON, CELL), found.against_baseline(WON)
    for table in levels(found.rows, "table"):
        own, here = won.filter(table=table, agent=found.baseline), found.at_size(gains).filter(table=table)
        section.say(
            f"At the {table} table of {found.size}, the {found.baseline} Renegade wins {only(found.at_size(own))}.",
            verdicts(here, "{agent}"),
        )
    own = won.filter(table=found.table, agent=found.baseline)
    section.say(f"By size, at the {found.table} table, {found.baseline} wins:", each(own, "{players} players") + ".")
    section.answer = f"{found.place}, the Renegade wins {extremes(found.in_focus(won), 'as {agent}')}."
    early = found.in_focus(rates(found.rows, survived_early(found.study.early_rounds), CELL))
    section.answer += f" His chance to survive the opening runs {extremes(early, 'as {agent}')}."
    section.say("Over all tables and sizes:", verdicts(gains, _WHERE))
    panels = ["table", "players"]
    caption = "The Renegade's win rate. Each panel has its own scale."
    label, title = "win rate, with its 95% interval", "How often each Renegade wins"
    section.draw(
        "wins", caption, plot_estimates, won, "agent", None, panels, label=label, title=title, same_scale=False
    )
    label, title = (
        f"win rate minus that of {found.baseline}, in points, with its 95% interval",
        f"Each Renegade against {found.baseline}, on the same deals",
    )
    caption = f"Paired differences in win rate. {HOLLOW}"
    section.draw(
        "win_differences",
        caption,
        plot_estimates,
        gains,
        "agent",
        None,
        panels,
        label=label,
        title=title,
        same_scale=False,
    )
    section.show("wins", "Win rates", won)
    section.show("win_differences", f"Win rates minus that of {found.baseline}", gains)
    return section


def survival_and_winning(found: Renegades) -> Section:
    rounds, rows = found.study.early_rounds, found.rows
    early, limit = survived_early(rounds), rounds * found.size
    won_early = rates(rows, WON * (pl.col("turns") <= early_turns(rounds)), per=WON)
    section = Section(
        "Does surviving longer mean winning more?",
        "A Renegade who won has survived, so comparing long lives with short ones would prove nothing. The question "
        "is put to ways of playing instead: on the same deals, does the agent that survives more also win more? "
        f"Surviving early is not being eliminated in the first {rounds} turns for each player at the table ({limit} "
        f"turns at {found.size} players). The share of all wins that came so soon is {only(won_early)}. Turns in "
        "play, until he falls or the game ends, are a second measure. A pair of agents counts only if both of its "
        "differences pass Holm's correction over all pairs. The agents are a chosen few, so the counts describe them "
        "and no wider population.",
    )
    won, wins_apart = rates(rows, WON, CELL), _every_pair(rows, WON, share=True)
    measures = [
        _Measure(
            "early",
            early,
            "share",
            "survives early more often",
            f"still not eliminated after {rounds} turns for each player",
        ),
        _Measure("turns", TURNS_IN_PLAY, "number", "stays in play for more turns", "mean turns in play"),
    ]
    for measure in measures:
        is_share = measure.form == "share"
        apart, lasted = (
            _every_pair(rows, measure.value, is_share),
            (rates if is_share else means)(rows, measure.value, CELL),
        )
        _count_pairs(section, measure, apart, wins_apart)
        for suffix, choose, panels, where in (
            ("", found.at_size, "table", f"at {found.size} players"),
            ("_by_size", found.at_table, "players", f"at the {found.table} table"),
        ):
            section.draw(
                f"{measure.name}_and_wins{suffix}",
                f"One point for each Renegade {where}, with 95% intervals both ways.",
                plot_scatter,
                choose(lasted),
                choose(won),
                "agent",
                panels,
                x_label=measure.label,
                label="win rate",
                title=f"Surviving and winning: Renegades {where}",
                x_percent=is_share,
                same_scale=not suffix,
            )
        section.show(measure.name, measure.label.capitalize(), lasted, measure.form)
        section.show(f"{measure.name}_pairs", f"Each agent minus each rival: {measure.label}", apart, measure.form)
    section.show("win_pairs", "Each agent minus each rival: wins", wins_apart)
    return section


def _count_pairs(section: Section, measure: _Measure, apart: pl.DataFrame, wins_apart: pl.DataFrame) -> None:
    pairs = apart.join(wins_apart, on=[*CELL, "rival"], suffix="_wins", maintain_order="left")
    clear = pairs.filter(PASSES, pl.col("p_holm_wins") < ALPHA)
    against = clear.filter(pl.col("difference") * pl.col("difference_wins") < 0)
    answer = "Not always." if len(against) < len(clear) else "No."
    section.say(
        answer if len(against) else "Among these agents, yes." if len(clear) else "These games cannot tell.",
        f"Of {len(pairs)} pairs of Renegades at the same table and size, the one that {measure.words} wins more in",
        f"{len(clear) - len(against)} and less in {len(against)}; in {len(pairs) - len(clear)} one of the two",
        "differences is not shown.",
    )
    if len(against):
        longer = against.select(
            pl.when(pl.col("difference") > 0).then(pl.col("agent").cast(pl.String)).otherwise("rival")
        )
        commonest, times = Counter(longer.to_series()).most_common(1)[0]
        worst = against.sort(pl.col("difference_wins").abs()).row(-1, named=True)
        key = {column: worst[column] for column in (*CELL, "rival")}
        section.say(
            f"In {times} of those {len(against)} the one that lasts and loses is {commonest}.",
            f"The starkest is {_WHERE.format(**worst)}, minus {worst['rival']}:",
            only(apart.filter(**key), measure.form),
            "in early survival," if measure.form == "share" else "turns,",
            f"but {only(wins_apart.filter(**key))} in wins.",
        )


def _every_pair(rows: pl.DataFrame, value: pl.Expr, share: bool) -> pl.DataFrame:
    rows, pairs = rows.select(*CELL, "seed", _value=value), []
    for rival in levels(rows, "agent"):
        apart = paired_differences(rows, "_value", "agent", rival, ["table", "players"], share=share)
        pairs.append(apart.select(*CELL, pl.lit(rival).alias("rival"), pl.exclude(CELL)))
        rows = rows.filter(pl.col("agent") != rival)
    return with_holm(pl.concat(pairs).sort(CELL, maintain_order=True))


def lifetimes(found: Renegades) -> Section:
    section = Section(
        "How long he lasts",
        "These are Kaplan-Meier curves: a Renegade who is alive when the game ends is censored at that turn. That "
        "censoring is informative. A game ends with him alive only if he has won, the Sheriff has fallen too soon or "
        "the turns have run out, and his own play brings those about. So a curve is his risk while games go on, and "
        "not what would have happened had they gone on. Two bounds assume nothing: they count the censored as alive "
        "for ever, or as gone at once.",
    )
    rows, curves = found.rows, survival_curves(found.rows, CELL)
    names = {"median": "value", "low_end": "low", "high_end": "high"}
    names |= {"earliest_possible": "in_play", "latest_possible": "not_eliminated"}
    medians = curves.group_by(CELL, maintain_order=True).agg(
        *(pl.col("turn").filter(pl.col(curve) <= 0.5).min().alias(name) for name, curve in names.items()),
        pl.col("games").first(),
    )
    told = [
        f"{row['agent']} not reached"
        if row["median"] is None
        else f"{row['agent']} {row['median']} ({row['low_end']} to {row['high_end'] or 'beyond the last turn'})"
        for row in found.in_focus(medians).iter_rows(named=True)
    ]
    section.say(f"{found.place}, the median turn of elimination is: {'; '.join(told)}.")
    censored, winners = rates(rows, ~ELIMINATED, CELL), rates(rows, WON, CELL, per=~ELIMINATED)
    section.say(
        f"There the share that is censored runs {extremes(found.in_focus(censored), 'for {agent}')}.",
        f"The share of the censored who had won runs {extremes(found.in_focus(winners), 'for {agent}')}.",
    )
    caption = "Bands are 95% intervals at each turn. A curve stops when few Renegades are left."
    title = f"How long the Renegade lasts at {found.size} players"
    section.draw("curves", caption, plot_survival, found.at_size(curves), "agent", "table", title=title)
    title, first_table = f"How long he lasts at the {found.table} table", curves.filter(table=found.table)
    section.draw("curves_by_size", caption, plot_survival, first_table, "agent", "players", title=title)
    caption = f"{found.place}. Whatever would have become of the censored, the curve lies between the dotted bounds."
    title = "How much rests on the censored"
    section.draw("censoring", caption, plot_survival, found.in_focus(curves), None, "agent", title=title, bounds=True)
    section.show("medians", "The median turn of elimination, the ends of its interval, and its bounds", medians)
    section.show("censored", "Renegades who were alive at the end", censored)
    section.show("censored_winners", "Wins among those", winners)
    return section


def last_two(found: Renegades) -> Section:
    section = Section(
        "The last two",
        "A win is reaching the last two, which is always with the Sheriff, times winning from there. A Renegade who "
        "fells the last two others with one card counts as having reached it. The second figure is over the games "
        "that each agent itself brought that far, so it mixes skill in the duel with the state in which he arrives.",
    )
    reached, converted = rates(found.rows, "last_two", CELL), rates(found.rows, WON, CELL, per="last_two")
    section.say(
        f"{found.place}, he reaches the last two {extremes(found.in_focus(reached), 'as {agent}')},",
        f"and wins from there {extremes(found.in_focus(converted), 'as {agent}')}.",
    )
    gains = found.against_baseline(pl.col("last_two"))
    section.say(f"Reaching it there, against {found.baseline}:", verdicts(found.in_focus(gains), "{agent}"))
    both = pl.concat(
        [reached.with_columns(stage=pl.lit("reaches it")), converted.with_columns(stage=pl.lit("wins from it"))]
    )
    section.draw(
        "last_two",
        f"The two steps to a win at {found.size} players, with 95% intervals both ways.",
        plot_scatter,
        found.at_size(reached).filter(pl.col("value") > 0),  # the others have no wins from there to show
        found.at_size(converted),
        "agent",
        "table",
        x_label="reaches the last two",
        label="wins from there",
        title=f"Reaching the last two, and winning from there, at {found.size} players",
    )
    section.draw(
        "last_two_by_size",
        "The same two steps at every size. Points from fewer than 10 games are left out.",
        plot_curves,
        both.filter(pl.col("games") >= 10),
        "players",
        "agent",
        ["table", "stage"],
        label="share of Renegades, with its 95% interval",
        title="The last two, by size",
    )
    section.show("last_two", "Reaching the last two", reached)
    section.show("last_two_differences", f"Reaching the last two, minus {found.baseline}", gains)
    section.show("wins_from_last_two", "Winning from the last two", converted)
    return section


def killers(found: Renegades) -> Section:
    section = Section(
        "Who kills him",
        "The killer is the source of the last loss of life; Dynamite and a lost Duel of his own have none. The last "
        "two are kept apart, since there only the Sheriff is left to do it. A role with more seats has more chances.",
    )
    edition = rules_for(found.study.game, found.study.options, found.size).role_names
    fallen = found.rows.filter(ELIMINATED).select(
        *CELL, "seed", "last_two", killer=pl.col("killer_role").replace(edition, ROLES).fill_null("nobody")
    )
    before, kinds = fallen.filter(~pl.col("last_two")), pl.Enum([*ROLES, "nobody"])
    shares = pl.concat(
        rates(before, pl.col("killer") == role, CELL).select(
            *CELL, pl.lit(role, kinds).alias("killer"), pl.exclude(CELL)
        )
        for role in kinds.categories
    ).sort(*CELL, "killer")
    shares = shares.filter(pl.col("value").max().over("players", "killer") > 0)  # a role that this size lacks
    own = found.in_focus(shares).filter(agent=found.baseline).sort("value", descending=True, maintain_order=True)
    late = rates(fallen, "last_two", CELL)
    section.say(
        f"{found.place}, {only(found.in_focus(late).filter(agent=found.baseline))} of the {found.baseline} Renegade's",
        f"eliminations come in the last two. Before that, his killers are {each(own, '{killer}')}.",
    )
    by_outlaws = found.in_focus(shares).filter(killer="outlaw")
    section.say(f"The Outlaws' share of those earlier kills runs {extremes(by_outlaws, 'for {agent}')}.")
    label = "share of eliminations before the last two, with its 95% interval"
    caption, title = "Each Renegade's shares add up to 100%.", f"Who kills the Renegade at {found.size} players"
    section.draw(
        "killers", caption, plot_estimates, found.at_size(shares), "agent", "killer", "table", label=label, title=title
    )
    title, own = f"Who kills the {found.baseline} Renegade, by size", shares.filter(agent=found.baseline)
    caption = "The roles that are dealt change with the size."
    section.draw("killers_by_size", caption, plot_curves, own, "players", "killer", "table", label=label, title=title)
    section.show("killers", "Killers before the last two", shares)
    section.show("late_eliminations", "The share of eliminations that come in the last two", late)
    return section


def seats(found: Renegades) -> Section:
    section = Section(
        "His seat",
        "Seats are dealt at random, so these differences are the seat's own effect. They are averaged over the "
        "Renegades that played every size. Distance is the shorter way round to the Sheriff at the start; the seat "
        "just after him also moves sooner than the one just before.",
    )
    after = pl.col("seats_after_sheriff")
    rows = found.rows.filter(pl.col("agent").is_in(levels(found.rows, "agent")[: len(found.study.agents)]))
    rows = rows.with_columns(distance=pl.min_horizontal(after, pl.col("players") - after))
    by, beside = ["table", "players"], pl.col("distance") == 1
    tests = {
        "beside the Sheriff, minus farther away": rows.with_columns(is_first=beside),
        "just after him, minus just before him": rows.filter(beside).with_columns(is_first=after == 1),
    }
    apart = with_holm(
        pl.concat(
            differences_from_rest(part, WON, "is_first", by)
            .filter("is_first")
            .select(pl.lit(name).alias("seat"), pl.exclude("is_first"))
            for name, part in tests.items()
        )
    )
    for name in tests:
        here = apart.filter(seat=name, table=found.table)
        section.say(f"Win rate {name}, at the {found.table} table.", verdicts(here, "{players} players"))
    for table in levels(rows, "table")[1:]:
        section.say(f"At the {table} table:", verdicts(apart.filter(table=table), "{seat}, at {players} players"))
    section.draw(
        "seats",
        "The first and last seats of each panel are beside the Sheriff. Each panel has its own scale.",
        plot_curves,
        rates(rows, WON, [*by, "seats_after_sheriff"]),
        "seats_after_sheriff",
        "table",
        "players",
        label="win rate, with its 95% interval",
        x_label="seats after the Sheriff, clockwise",
        title="The Renegade's win rate by seat",
        same_scale=False,
    )
    section.show("seat_differences", "Differences in win rate between seats", apart)
    section.show("distance", "Win rate by distance from the Sheriff", rates(rows, WON, [*CELL, "distance"]))
    early = survived_early(found.study.early_rounds)
    section.show("distance_survival", "Early survival by that distance", rates(rows, early, [*by, "distance"]))
    return section


def targets(found: Renegades, acts: pl.DataFrame) -> Section:
    section = Section(
        "Whom he harms",
        f"A hostile act is an aimed shot, a Duel, a Jail or taking a card; these are at {found.size} players, while "
        "an Outlaw lives. The law's lead is the true life of Sheriff and Deputies minus that of the Outlaws, just "
        "before the act. Fewer Outlaws are alive when the law leads, so their share is set against their share of the "
        "living targets: the excess is his lean towards them. The lead is observed and not assigned, and it goes with "
        "how late the game is and how well he knows the roles.",
    )
    lead, at_outlaw = pl.col("law_life") - pl.col("outlaw_life"), pl.col("target_role") == "outlaw"
    acts = acts.filter(pl.col("outlaws_living") > 0).with_columns(
        lead=((lead - _LEADS[0] + 1) // 3 * 3 + _LEADS[0]).clip(_LEADS[0], _LEADS[-1]),
        law_leads=lead > 0,
        chance=pl.col("outlaws_living") / pl.col("others_living"),
    )
    by = ["table", "agent"]
    shifts = differences_from_rest(acts, at_outlaw - pl.col("chance"), "law_leads", by, share=False)
    shifts = with_holm(shifts.filter("law_leads").drop("law_leads"))
    for table in levels(found.rows, "table"):
        section.say(
            f"His lean towards harming Outlaws when the law leads, minus that when it does not, at the {table} table.",
            verdicts(shifts.filter(table=table), "{agent}"),
        )
    steps, kinds = [*by, "lead"], pl.Enum(ROLES)
    at_random = acts.group_by(steps).agg(pl.col("chance").mean())
    shares = pl.concat(
        rates(acts, pl.col("target_role") == role, steps)
        .join(at_random.with_columns(pl.when(role == "outlaw").then("chance")), on=steps)
        .select(*steps, pl.lit(role, kinds).alias("target"), pl.exclude(steps))
        for role in ROLES
    ).sort(*steps, "target")
    shares = shares.filter(pl.col("value").max().over("target") > 0)
    for number, table in enumerate(levels(shares, "table"), 1):
        section.draw(
            f"targets_{number}",
            "Leads are pooled in threes, and the ends take in all beyond them. The dotted line is the Outlaws' share "
            "of the living targets. Points from fewer than 10 games are left out.",
            plot_curves,
            shares.filter(pl.col("games") >= 10, table=table),
            "lead",
            "target",
            "agent",
            label="share of his hostile acts, with its 95% interval",
            x_label="the law's lead over the Outlaws, in life",
            title=f"Whom the Renegade harms at the {table} table",
            references="chance",
        )
    section.show("target_shifts", "The lean towards Outlaws when the law leads, minus when it does not", shifts)
    section.show("targets", "Shares of hostile acts by the law's lead", shares)
    return section

"""The report on how the Renegade survives. Its sections are written by the modules beside this one."""

from experiments.evaluation.parts import Frames
from experiments.studies.sections import Report, levels
from experiments.studies.survival.games import Survival
from experiments.studies.survival.harm import killers, targets
from experiments.studies.survival.lifetimes import last_two, lifetimes
from experiments.studies.survival.renegades import Renegades
from experiments.studies.survival.trade_off import survival_and_winning
from experiments.studies.survival.wins import seats, wins
from experiments.studies.wording import BANG_RULES


def report(study: Survival, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `acts`."""
    renegades = Renegades(study, tables["rows"])
    return Report(
        "Which Renegades survive and win?",
        f"{BANG_RULES} Each agent here played the Renegade on the same deals, while another agent, called the "
        "opponents, filled all the other seats. A game of 8 players has two Renegades. The agent then played both, "
        "and the results are for one of them.",
        [
            wins(renegades),
            survival_and_winning(renegades),
            lifetimes(renegades),
            last_two(renegades),
            killers(renegades),
            seats(renegades),
            targets(renegades, tables["acts"]),
        ],
        agents=[*levels(renegades.rows, "agent"), *levels(renegades.rows, "table")],
    )

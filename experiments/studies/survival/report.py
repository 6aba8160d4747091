"""The report on how the Renegade survives. Its sections are written by the modules beside this one."""

from experiments.evaluation.parts import Frames
from experiments.studies.sections import Report
from experiments.studies.survival.games import Survival
from experiments.studies.survival.harm import killers, targets
from experiments.studies.survival.lifetimes import last_two, lifetimes
from experiments.studies.survival.renegades import Renegades
from experiments.studies.survival.trade_off import survival_and_winning
from experiments.studies.survival.wins import seats, wins


def report(study: Survival, tables: Frames) -> Report:
    """Make the report from the study's tables `rows` and `acts`."""
    renegades = Renegades(study, tables["rows"])
    return Report(
        "How does the Renegade survive?",
        "The Renegade of BANG! wins only as the last player alive, so he must keep the Sheriff alive until the end. "
        "Each agent here played him on the same deals, with another agent, the table, in all the other seats. At 8 "
        "players it held both Renegades' seats, and the figures are for one seat.",
        [
            wins(renegades),
            survival_and_winning(renegades),
            lifetimes(renegades),
            last_two(renegades),
            killers(renegades),
            seats(renegades),
            targets(renegades, tables["acts"]),
        ],
    )

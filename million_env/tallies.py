"""What the engine counts for each seat. These are the columns of a match's results; `docs/million.md` explains each."""

from collections.abc import Sequence

from million_env.cards import Role
from million_env.rules.table import has_peeked
from million_env.state import State
from tabletop.core.ruleset import Ratio
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Int16, Struct


class Tallies(Struct):
    """One seat's counts."""

    rounds: Int16
    cash: Int16
    survived: Int16
    knocked_out: Int16
    leaves: Int16
    claims: Int16
    lies: Int16
    lies_shown: Int16
    peeks: Int16
    paid: Int16
    received: Int16
    promises_kept: Int16
    promises_broken: Int16
    chose_brute: Int16
    survived_brute: Int16
    take_brute: Int16
    loss_brute: Int16
    chose_driver: Int16
    survived_driver: Int16
    take_driver: Int16
    loss_driver: Int16
    chose_crook: Int16
    survived_crook: Int16
    take_crook: Int16
    loss_crook: Int16
    chose_snitch: Int16
    survived_snitch: Int16
    take_snitch: Int16
    loss_snitch: Int16
    chose_mastermind: Int16
    survived_mastermind: Int16
    take_mastermind: Int16
    loss_mastermind: Int16


SHAPINGS = {"survival": {"survived": 0.1}}


def ratios(role_names: Sequence[str]) -> list[Ratio]:
    """The figures for each role in the report of a match.

    Each is an average over all the rounds in which the role was chosen, whether its player then stayed or left.
    """
    measures = {"survival rate": "survived", "mean take": "take", "mean loss": "loss"}
    return [
        Ratio(measure, role, f"{column}_{role}", f"chose_{role}", is_share=column == "survived")
        for measure, column in measures.items()
        for role in role_names
    ]


@kernel
def tally(state: State, seat: int, row: Tallies) -> None:
    """Fill one seat's tallies."""
    player = state.players[seat]
    row.rounds = state.round
    row.cash = player.cash
    row.leaves = player.leaves
    row.lies_shown = player.lies_shown
    row.paid = player.paid
    row.received = player.received
    row.promises_kept = player.promises_kept
    row.promises_broken = player.promises_broken
    tally_rounds(state, seat, row)
    row.chose_brute, row.survived_brute, row.take_brute, row.loss_brute = as_role(state, seat, Role.BRUTE)
    row.chose_driver, row.survived_driver, row.take_driver, row.loss_driver = as_role(state, seat, Role.DRIVER)
    row.chose_crook, row.survived_crook, row.take_crook, row.loss_crook = as_role(state, seat, Role.CROOK)
    row.chose_snitch, row.survived_snitch, row.take_snitch, row.loss_snitch = as_role(state, seat, Role.SNITCH)
    row.chose_mastermind, row.survived_mastermind, row.take_mastermind, row.loss_mastermind = as_role(
        state, seat, Role.MASTERMIND
    )


@kernel
def tally_rounds(state: State, seat: int, row: Tallies) -> None:
    row.survived = row.claims = row.lies = row.peeks = 0
    for index in range(state.played + 1):
        part = state.rounds[index].parts[seat]
        row.survived += int(part.survived)
        for role in range(state.rulings.roles):
            row.claims += part.claims[role]
            if role != part.role:
                row.lies += part.claims[role]
        for other in range(state.seats):
            row.peeks += int(has_peeked(part, other))
    heists = 0
    for role in range(state.rulings.roles):
        heists += state.players[seat].heists[role]
    row.knocked_out = heists - row.survived


@kernel
def as_role(state: State, seat: int, role: Role) -> tuple[int, int, int, int]:
    """The rounds in which a seat chose this role, those that it survived, its take and its loss."""
    chose = survived = take = loss = 0
    for index in range(state.played + 1):
        part = state.rounds[index].parts[seat]
        if part.role == role:
            chose += 1
            survived += int(part.survived)
            take += part.take
            loss += part.loss
    return chose, survived, take, loss

"""Released kernels whose arguments do not tell the house rules, so they assume none. `tabletop.compat` gives them."""

from bang_env.invariants import kind_bits, table_fits
from bang_env.options import Options, blank_state
from bang_env.rules.piles import add_to_table, find_kind, lift_from_table
from bang_env.state import Pile, Player
from tabletop.jit.kernels import constant, kernel

USUAL = constant(blank_state(Options())["rulings"])


@kernel
def find(pile: Pile, kind: int) -> int:
    return find_kind(USUAL[0], pile, kind)


@kernel
def put_on_table(player: Player, card: int) -> None:
    add_to_table(USUAL[0], player, card)


@kernel
def take_from_table(player: Player, kind: int) -> int:
    return lift_from_table(USUAL[0], player, kind)


@kernel
def kinds_in(pile: Pile) -> int:
    return kind_bits(USUAL[0], pile)


@kernel
def table_is_legal(player: Player, is_sheriff: bool) -> bool:
    return table_fits(USUAL[0], player, is_sheriff)

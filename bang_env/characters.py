"""Roles and characters. Each character's life and power are in `rules/powers.py`."""

from enum import auto

from tabletop.jit.kernels import Code


class Role(Code):
    """The roles, under their classic names."""

    SHERIFF = auto()
    DEPUTY = auto()
    OUTLAW = auto()
    RENEGADE = auto()


ROLES = len(Role)
ROLE_COUNTS = {4: (1, 0, 2, 1), 5: (1, 1, 2, 1), 6: (1, 1, 3, 1), 7: (1, 2, 3, 1), 8: (1, 2, 3, 2)}
"""For each number of players, how many hold each `Role`."""


def roles_for(players: int) -> list[Role]:
    """The roles that are dealt to this many players, in the order of `Role`."""
    roles = []
    for role, count in zip(Role, ROLE_COUNTS[players], strict=True):
        roles += [role] * count
    return roles


class Character(Code):
    """The characters. The base game's come first, as its cards do."""

    NONE = auto()
    BART_CASSIDY = auto()
    BLACK_JACK = auto()
    CALAMITY_JANET = auto()
    EL_GRINGO = auto()
    JESSE_JONES = auto()
    JOURDONNAIS = auto()
    KIT_CARLSON = auto()
    LUCKY_DUKE = auto()
    PAUL_REGRET = auto()
    PEDRO_RAMIREZ = auto()
    ROSE_DOOLAN = auto()
    SID_KETCHUM = auto()
    SLAB_THE_KILLER = auto()
    SUZY_LAFAYETTE = auto()
    VULTURE_SAM = auto()
    WILLY_THE_KID = auto()
    # The expansion
    GABRIEL = auto()
    MORGAN = auto()
    ROSITA = auto()
    HOLLY = auto()
    AXEL = auto()
    HEATH = auto()
    LORI = auto()


CHARACTERS = len(Character)
BASE_CHARACTERS = int(Character.GABRIEL)
TO_BE_DEALT = -1  # a seat's character in a blank state, if the deal is to draw it

"""Roles and characters. Each character's life and power are in `rules/powers.py`."""

from enum import auto

from tabletop.jit.kernels import Code


class Role(Code):
    SHERIFF = auto()
    DEPUTY = auto()
    OUTLAW = auto()
    RENEGADE = auto()


ROLES = len(Role)
ROLE_COUNTS = {4: (1, 0, 2, 1), 5: (1, 1, 2, 1), 6: (1, 1, 3, 1), 7: (1, 2, 3, 1), 8: (1, 2, 3, 2)}


def roles_for(players: int) -> list[Role]:
    return [role for role, count in zip(Role, ROLE_COUNTS[players], strict=True) for _ in range(count)]


class Character(Code):
    """The base game's characters come first, like its cards."""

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
TO_BE_DEALT = -1

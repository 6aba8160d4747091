"""An edition is a set of names, and the few rulings in which it differs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bang_env.cards import CARDS, FACES, Kind
from bang_env.characters import Character, Role
from tabletop.jit.kernels import Code


@dataclass(frozen=True)
class Edition:
    """One edition of BANG!.

    Attributes:
        renamed: This edition's name for each role, card and character whose classic name it changes.
        has_extras: Whether it has the expansion and Walker mode.
        suzy_waits_for_duels: Whether Suzy Lafayette draws only after a Duel is decided.
    """

    renamed: Mapping[str, str] = field(default_factory=dict)
    has_extras: bool = False
    suzy_waits_for_duels: bool = False

    @cached_property
    def roles(self) -> list[str]:
        """The names of the roles, by number."""
        return self._names(Role)

    @cached_property
    def kinds(self) -> list[str]:
        """The names of the kinds of card, by number."""
        return self._names(Kind)

    @cached_property
    def characters(self) -> list[str]:
        """The names of the characters, by number."""
        return self._names(Character)

    @cached_property
    def cards(self) -> list[str]:
        """Each card as `name:face`."""
        return [f"{self.kinds[card.kind]}:{FACES[card.face]}" for card in CARDS]

    def name_of(self, code: Code) -> str:
        """This edition's name for a role, a kind of card, a character, or a question that is named after one."""
        return self.renamed.get(code.label, code.label)

    def _names(self, codes: Iterable[Code]) -> list[str]:
        return [self.name_of(code) for code in codes]


_WALKING_DEAD_NAMES = {
    "sheriff": "leader",
    "deputy": "survivor",
    "outlaw": "savior",
    "renegade": "loner",
    "bang": "attack",
    "missed": "evade",
    "beer": "first_aid",
    "saloon": "medical_supplies",
    "stagecoach": "ammo_crate",
    "wells_fargo": "weapon_cache",
    "general_store": "supply_run",
    "panic": "surprise_attack",
    "cat_balou": "walker",
    "gatling": "grenade",
    "indians": "walker_herd",
    "mustang": "rv",
    "jail": "captured",
    "dynamite": "infection",
    "volcanic": "machine_gun",
    "schofield": "pistol",
    "remington": "shotgun",
    "rev_carabine": "assault_rifle",
    "winchester": "sniper_rifle",
    "bart_cassidy": "rick",
    "black_jack": "abraham",
    "calamity_janet": "michonne",
    "el_gringo": "governor",
    "jesse_jones": "negan",
    "jourdonnais": "jesus",
    "kit_carlson": "eugene",
    "lucky_duke": "ezekiel",
    "paul_regret": "dale",
    "pedro_ramirez": "glenn",
    "rose_doolan": "andrea",
    "sid_ketchum": "hershel",
    "slab_the_killer": "tyreese",
    "suzy_lafayette": "maggie",
    "vulture_sam": "dwight",
    "willy_the_kid": "carl",
}

EDITIONS = {
    "classic": Edition(),
    "walking_dead": Edition(_WALKING_DEAD_NAMES, has_extras=True, suzy_waits_for_duels=True),
}

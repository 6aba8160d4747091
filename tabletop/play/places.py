"""Places: the seats of a game that a user means by a seat's number, a role, a side or several roles."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, below, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import plain, whole_number
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs

PlaceChoice: TypeAlias = str | int | Sequence[str]
"""A place as a user gives it: 2, "outlaw", "law", ("sheriff", "renegade"), "sheriff+renegade" or "outlaw:one"."""

SeatFlags: TypeAlias = NDArray[np.bool_]  # indexed [game, seat]
Roles: TypeAlias = NDArray[np.int8]  # indexed [game, seat]

DrawnSeats: TypeAlias = Mapping[str, int | None]
"""In one game, the seat that fell to each place such as "outlaw:one", or None if narrower places left it none."""

NO_PLACE = -1
NO_ROLE = -1

_ONE_SEAT = "one"
_FIRST_DRAW_STREAM = -1024  # the streams count down from here, clear of all others


@dataclass(frozen=True)
class Place:
    """Some seats of each game.

    Attributes:
        name: A seat's number, or the usual spelling of anything else. Files store it.
        roles: The numbers of the roles whose seats are meant. A numbered seat has none.
        is_one_seat: Whether only one seat is meant. Among the roles' seats it is drawn anew for each game.
    """

    name: str | int
    roles: frozenset[int] = frozenset()
    is_one_seat: bool = True

    def candidates(self, roles: Roles) -> SeatFlags:
        """Every seat that the place may stand for, before any draw."""
        is_candidate = np.zeros(roles.shape, np.bool_)
        if isinstance(self.name, int):
            is_candidate[:, self.name] = True
        for role in self.roles:
            is_candidate |= roles == role
        return is_candidate

    @property
    def is_drawn(self) -> bool:
        """Whether it is one seat of some roles."""
        return self.is_one_seat and bool(self.roles)


def read_place(rules: Ruleset, given: object) -> Place:
    """Read any `PlaceChoice`. Its name comes out in this edition's words.

    Raises:
        ValueError: If this table has no such seat, role or side.
    """
    if isinstance(given, tuple | list | set | frozenset):
        return _place_of_roles(rules, list(given))
    if isinstance(given, str) and given.strip().removeprefix("-").isdecimal():
        given = int(given)
    if not isinstance(given, str):
        return Place(whole_number("A seat", given, 0, rules.players - 1))

    names, colon, suffix = given.partition(":")
    whole = _place_of_roles(rules, re.split("[+,]", names))
    if not colon:
        return whole
    if plain(suffix) != _ONE_SEAT:
        raise ValueError(f"Unknown ending in {given!r}. '{whole.name}:{_ONE_SEAT}' means one of its seats.")
    return Place(f"{whole.name}:{_ONE_SEAT}", whole.roles, is_one_seat=True)


def place_named(rules: Ruleset, given: object) -> str | int:
    """The usual spelling of a place."""
    return read_place(rules, given).name


def _place_of_roles(rules: Ruleset, names: Sequence[object]) -> Place:
    if not names:
        raise ValueError("Name at least one role.")
    roles_by_name = dict(_role_or_side(rules, name) for name in names)
    in_order = sorted(roles_by_name, key=roles_by_name.__getitem__)
    roles = frozenset(itertools.chain(*roles_by_name.values()))
    return Place("+".join(in_order), roles, is_one_seat=False)


def _role_or_side(rules: Ruleset, name: object) -> tuple[str, list[int]]:
    """Its usual spelling, and the numbers of its roles."""
    word = plain(str(name))
    if word in rules.sides:
        roles = sorted(map(int, rules.sides[word]))
        if not any(rules.most_seats_with(role) for role in roles):
            raise ValueError(f"A table of {rules.players} players has nobody on the side {word!r}.")
        return word, roles
    try:
        role = rules.role_number(name)
    except ValueError as error:
        if not rules.sides or word in rules.role_names:
            raise
        raise ValueError(f"{error} The sides are: {', '.join(rules.sides)}.") from None
    return rules.role_names[role], [role]


def check_distinct(places: Sequence[Place]) -> None:
    """Refuse places that share seats, unless one is narrower than the other and so overrides it."""
    for first, second in itertools.combinations(places, 2):
        if first == second:
            raise ValueError(f"{first.name!r} is given an agent twice.")
        is_nested = first.roles < second.roles or second.roles < first.roles
        is_one_seat_of_other = first.roles == second.roles and first.is_one_seat != second.is_one_seat
        if first.roles & second.roles and not (is_nested or is_one_seat_of_other):
            raise ValueError(f"{first.name!r} and {second.name!r} share a role, which is given an agent twice.")


def assign_seats(places: Sequence[Place], roles: Roles, seeds: Ints) -> Ints:
    """Share out the seats of some games. Places with fewer roles go first, and one seat of some roles before all.

    Args:
        places: They must pass `check_distinct`.
        roles: Those of the games' seats.
        seeds: The games' own, which decide the draws.

    Returns:
        By game and seat, an index into `places`, or `NO_PLACE`.
    """
    holders = np.full(roles.shape, NO_PLACE, np.int64)
    for index, place in sorted(enumerate(places), key=lambda entry: _breadth(entry[1])):
        is_taken = place.candidates(roles) & (holders == NO_PLACE)
        if place.is_drawn:
            # At random, since "the first Outlaw" would tell its agent that the seats before it hold none.
            own_stream = _FIRST_DRAW_STREAM - sum(2**role for role in place.roles)
            drawn = draw_seats(is_taken, seeds, own_stream)
            is_taken &= np.arange(roles.shape[1]) == drawn[:, None]
        holders[is_taken] = index
    return holders


def as_drawn(rules: Ruleset, place: Place, drawn_seats: DrawnSeats) -> Place:
    """The place, fixed to its seat if the game drew one for it. A new draw may differ, if it lacks the other places."""
    for name, seat in drawn_seats.items():
        if place.is_drawn and read_place(rules, name).roles == place.roles:
            return Place(name if seat is None else seat)  # a name without roles stands for no seat
    return place


def _breadth(place: Place) -> tuple[int, bool]:
    return len(place.roles), not place.is_one_seat


def learners_place(rules: Ruleset, given: object, others: Iterable[Place]) -> Place:
    """Read a learner's place, without the roles that narrower places give wholly to other agents.

    Raises:
        ValueError: If that leaves it no role at this table.
    """
    place = read_place(rules, given)
    taken = [other.roles for other in others if other.roles < place.roles and not other.is_one_seat]
    roles_left = place.roles.difference(*taken)
    if taken and not any(rules.most_seats_with(role) for role in roles_left):
        raise ValueError(f"Every role of {place.name!r} is given to another agent, so the learner has no seat.")
    return replace(place, roles=roles_left)


def draw_seats(candidates: SeatFlags, seeds: Ints, stream: int) -> Ints:
    """For each game, draw one of the candidate seats from a stream of the game's seed. With none, it gives seat 0."""
    seats = np.zeros(len(seeds), np.int64)
    _draw_seats(candidates, seeds, stream, Rng.array(), seats)
    return seats


@kernel
def _draw_seats(candidates: SeatFlags, seeds: Ints, stream: int, rngs: Structs, seats: Ints) -> None:
    """Reservoir sampling."""
    for index in range(len(seeds)):
        seed_stream(rngs[0], seeds[index], stream)
        found = 0
        for seat in range(candidates.shape[1]):
            if candidates[index, seat]:
                found += 1
                if below(rngs[0], found) == 0:
                    seats[index] = seat

"""The checks on the house rules. Each gives its option in one plain form, so that equal rules compare equal."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

from bang_env.cards import CARDS, MAX_CARDS, NUMBERS, ROW_IN_FILE
from bang_env.characters import Role
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import listed, plain, whole_number

NAMES = ("deck", "cards", "beer_in_duel", "open_roles", "role_counts")
FEWEST_PLAYERS = 2
MAX_NUMBER = 20

Numbering = Callable[[object], int]


def _by_number(what: str, given: object, number_of: Numbering) -> dict[int, Any]:
    if not isinstance(given, Mapping | None):
        raise ValueError(f"{what} must be a mapping from names, not {given!r}.")
    found = {number_of(name): value for name, value in (given or {}).items()}
    if len(found) < len(given or {}):
        raise ValueError(f"{what} has one name twice among {list(given or {})}.")
    return dict(sorted(found.items()))


def checked_copies(given: object, number_of: Numbering, names: Sequence[str]) -> dict[str, int]:
    return {
        names[kind]: whole_number(f"The copies of {names[kind]} in deck", count, 0, MAX_CARDS)
        for kind, count in _by_number("deck", given, number_of).items()
    }


def with_copies(deck: list[int], copies: Mapping[int, int]) -> list[int]:
    """Fewer keeps a kind's first faces in `deck.csv`, and more repeats its faces in that order."""
    kinds: list[int] = CARDS["kind"].tolist()
    cards = [card for card in deck if kinds[card] not in copies]
    for kind, count in copies.items():
        cards += islice(
            cycle(sorted((card for card in deck if kinds[card] == kind), key=ROW_IN_FILE.__getitem__)), count
        )
    return sorted(cards)


def checked_numbers(given: object, number_of: Numbering, names: Sequence[str]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for kind, changes in _by_number("cards", given, number_of).items():
        card, own = names[kind], [name for each, name in NUMBERS if each == kind]
        if not isinstance(changes, Mapping):
            raise ValueError(f"cards must give {card} a mapping, such as {{'amount': 2}}, and not {changes!r}.")
        if len({*map(plain, changes)}) < len(changes):
            raise ValueError(f"One number of {card} is given twice among {list(changes)}.")
        for name, value in changes.items():
            if plain(name) not in own:
                has = f"It has {' and '.join(own)}" if own else "It has no number that a house rule can change"
                raise ValueError(f"The card {card} has no number {name!r}. {has}.")
            found.setdefault(card, {})[plain(name)] = whole_number(f"The {name} of {card}", value, 0, MAX_NUMBER)
    return found


def checked_open_roles(given: object, number_of: Numbering, names: Sequence[str]) -> list[str]:
    roles = [] if given is None else [given] if isinstance(given, str) else listed("open_roles", given)
    return [names[role] for role in sorted(set(map(number_of, roles)))]


def players_of(role_counts: object) -> int:
    if not isinstance(role_counts, Mapping):
        raise ValueError(f"role_counts must be a mapping from roles to numbers, not {role_counts!r}.")
    total = sum(whole_number(f"The {name} of role_counts", count, 0, MAX_SEATS) for name, count in role_counts.items())
    return whole_number("The number of players in role_counts", total, FEWEST_PLAYERS, MAX_SEATS)


def checked_roles(given: object, number_of: Numbering, names: Sequence[str], players: int) -> dict[str, int]:
    total, counts = players_of(given), _by_number("role_counts", given, number_of)
    if counts.get(Role.SHERIFF) != 1:
        raise ValueError(f"role_counts needs exactly one {names[Role.SHERIFF]}, and has {counts.get(Role.SHERIFF, 0)}.")
    if not (counts.get(Role.OUTLAW) or counts.get(Role.RENEGADE)):
        raise ValueError(f"role_counts needs at least one {names[Role.OUTLAW]} or {names[Role.RENEGADE]}.")
    if total != players:
        raise ValueError(f"role_counts deals {total} roles, and the table has {players} players.")
    return {names[role]: count for role, count in counts.items() if count}

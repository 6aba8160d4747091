"""The checks on the house rules. Each returns its option in a canonical form, so that equal rules compare equal.

In each check, `given` is what the user passed, `number_of` looks up the number of a card's or a role's name, and
`names` lists the edition's names by number.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

from bang_env.cards import CARDS, MAX_CARDS, NUMBERS, ROW_IN_FILE
from bang_env.characters import Role
from tabletop.core.state import MAX_SEATS
from tabletop.inputs.checks import listed, plain, real_number, whole_number

DEFAULTS: Mapping[str, Any] = {
    "deck": {},
    "cards": {},
    "beer_in_duel": False,
    "open_roles": [],
    "role_counts": None,
    "walker_reward": 1.0,
}
"""Each house rule, with its canonical value when it is not in force."""
FEWEST_PLAYERS = 2
MAX_NUMBER = 20

Numbering = Callable[[object], int]


def _by_number(what: str, given: object, number_of: Numbering) -> dict[int, Any]:
    """Turn a mapping from names into one from their numbers, in order."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{what} must be a mapping from names, not {given!r}.")
    found = {number_of(name): value for name, value in given.items()}
    if len(found) < len(given):
        raise ValueError(f"{what} has one name twice among {list(given)}.")
    return dict(sorted(found.items()))


def name_list(what: str, given: object) -> list[Any]:
    """An option that lists names. It may also be a single name, or `None`."""
    if given is None:
        return []
    if isinstance(given, str):
        return [given]
    return listed(what, given)


def checked_copies(given: object, number_of: Numbering, names: Sequence[str]) -> dict[str, int]:
    """Check the option `deck`."""
    return {
        names[kind]: whole_number(f"The copies of {names[kind]} in deck", count, 0, MAX_CARDS)
        for kind, count in _by_number("deck", given, number_of).items()
    }


def with_copies(deck: list[int], copies: Mapping[int, int]) -> list[int]:
    """Change the number of copies of some kinds in a deck.

    With fewer copies, a kind keeps its first faces in `deck.csv`. With more, its faces repeat in that order.

    Args:
        deck: Indices in `CARDS`.
        copies: The number of copies that is wanted of each kind that changes.
    """
    kind_of: list[int] = CARDS["kind"].tolist()
    cards = [card for card in deck if kind_of[card] not in copies]
    for kind, count in copies.items():
        originals = [card for card in deck if kind_of[card] == kind]
        originals.sort(key=lambda card: ROW_IN_FILE[card])
        cards += islice(cycle(originals), count)
    return sorted(cards)


def checked_numbers(given: object, number_of: Numbering, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Check the option `cards`."""
    found = {}
    for kind, changes in _by_number("cards", given, number_of).items():
        checked = _checked_changes(names[kind], kind, changes)
        if checked:
            found[names[kind]] = checked
    return found


def _checked_changes(card: str, kind: int, changes: object) -> dict[str, int]:
    if not isinstance(changes, Mapping):
        raise ValueError(f"cards must give {card} a mapping, such as {{'amount': 2}}, and not {changes!r}.")
    if len({plain(name) for name in changes}) < len(changes):
        raise ValueError(f"One number of {card} is given twice among {list(changes)}.")
    changeable = [name for each, name in NUMBERS if each == kind]
    checked = {}
    for name, value in changes.items():
        if plain(name) not in changeable:
            has = " and ".join(changeable) or "no number that a house rule can change"
            raise ValueError(f"The card {card} has no number {name!r}. It has {has}.")
        checked[plain(name)] = whole_number(f"The {name} of {card}", value, 0, MAX_NUMBER)
    return checked


def checked_open_roles(given: object, number_of: Numbering, names: Sequence[str]) -> list[str]:
    """Check the option `open_roles`."""
    roles = {number_of(name) for name in name_list("open_roles", given)}
    return [names[role] for role in sorted(roles)]


def checked_walker_reward(given: object, has_walkers: bool) -> float:
    """Check the option `walker_reward`."""
    reward = real_number("walker_reward", given, -1, 1)
    if reward != DEFAULTS["walker_reward"] and not has_walkers:
        raise ValueError("walker_reward is for Walker mode: it needs edition='walking_dead' with walkers=True.")
    return reward


def players_dealt(role_counts: object) -> int:
    """The number of players that the option `role_counts` deals to."""
    if not isinstance(role_counts, Mapping):
        raise ValueError(f"role_counts must be a mapping from roles to numbers, not {role_counts!r}.")
    total = sum(whole_number(f"The {name} of role_counts", count, 0, MAX_SEATS) for name, count in role_counts.items())
    return whole_number("The number of players in role_counts", total, FEWEST_PLAYERS, MAX_SEATS)


def checked_roles(given: object, number_of: Numbering, names: Sequence[str], players: int) -> dict[str, int]:
    """Check the option `role_counts`, for a table of this many players."""
    total = players_dealt(given)
    counts = _by_number("role_counts", given, number_of)
    sheriffs = counts.get(Role.SHERIFF, 0)
    if sheriffs != 1:
        raise ValueError(f"role_counts needs exactly one {names[Role.SHERIFF]}, and has {sheriffs}.")
    if not (counts.get(Role.OUTLAW) or counts.get(Role.RENEGADE)):
        raise ValueError(f"role_counts needs at least one {names[Role.OUTLAW]} or {names[Role.RENEGADE]}.")
    if total != players:
        raise ValueError(f"role_counts deals {total} roles, and the table has {players} players.")
    return {names[role]: count for role, count in counts.items() if count}

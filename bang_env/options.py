"""The options of a game, their checks, and the blank state that follows from them."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Self

from bang_env import house_rules
from bang_env.cards import (
    BASE_KINDS,
    CARDS,
    DECK_SIZE,
    FACTS,
    KINDS,
    MAX_CARDS,
    NO_CARD,
    NO_KIND,
    NOT_FOR_BEGINNERS,
    NUMBERS,
    Kind,
)
from bang_env.characters import BASE_CHARACTERS, CHARACTERS, ROLE_COUNTS, TO_BE_DEALT, Character, Role, roles_for
from bang_env.editions import EDITIONS, Edition
from bang_env.rules.powers import LIFE
from bang_env.state import NEVER, UNARMED_REACH, Rulings, State
from tabletop.core.ruleset import Json
from tabletop.core.state import MAX_SEATS, NO_SEAT
from tabletop.inputs.checks import flag, known_keys, listed, one_of, plain, unknown, whole_number
from tabletop.inputs.limits import bounded, brief_errors
from tabletop.jit.structs import Structs

MAX_BONUS = 20
MAX_TURNS = 1_000_000


@dataclass
class Options:
    """The options of BANG!, which `env`, `new_game` and `batch` take as keywords. `docs/bang.md` explains each.

    Making one checks every option, and rewrites names in the edition's plain form, so equal rules compare equal.

    Raises:
        ValueError: If an option is invalid, or two conflict.

    Example:
        >>> env = bang_env.env(players=7, edition="walking_dead", expansion=True)
        >>> duel = bang_env.new_game(role_counts={"sheriff": 1, "renegade": 1}, deck={"beer": 3})
    """

    players: Annotated[int, "The number of players, from 4 to 8. Smaller games need role_counts."] = 5
    edition: Annotated[str, "The edition, which is classic or walking_dead."] = "classic"
    expansion: Annotated[bool, "Add the expansion of the Walking Dead edition."] = False
    walkers: Annotated[bool, "Play the Walking Dead edition's Walker mode, in which eliminated players return."] = False
    official: Annotated[bool, "Use the publisher's rulings where they differ from the defaults."] = False
    simplified: Annotated[bool, "Leave out Duel, Dynamite, General Store, Indians!, Jail and Volcanic."] = False
    roles: Annotated[Sequence[str] | None, "A role for each seat. By default the roles are dealt at random."] = None
    characters: Annotated[
        Sequence[str] | str | None,
        "A character for each seat: its name, random or none. The word random or none can also stand for all seats. "
        "By default the characters are dealt at random.",
    ] = None
    max_turns: Annotated[int, "The number of turns after which a game is truncated and everyone loses."] = 500
    without: Annotated[Sequence[str], "The names of the cards to leave out of the deck."] = ()
    bounty: Annotated[int, "The number of cards that a player draws for eliminating an Outlaw."] = 3
    sheriff_bonus: Annotated[int, "The number of extra life points that the Sheriff has."] = 1
    deck: Annotated[Mapping[str, int], "The number of copies of some cards in the deck, as in beer=3,duel=5."] = field(
        default_factory=dict
    )
    cards: Annotated[Mapping[str, Mapping[str, int]], "Changes to a card's amount or draws, as in beer.amount=2."] = (
        field(default_factory=dict)
    )
    beer_in_duel: Annotated[bool, "Let Beer heal even when only two players are left."] = False
    open_roles: Annotated[Sequence[str], "The roles that are dealt face up, as the Sheriff's is."] = ()
    role_counts: Annotated[
        Mapping[str, int] | None,
        "How many of each role are dealt, as in sheriff=1,renegade=1. By default this follows from players.",
    ] = None
    walker_reward: Annotated[float, "The return of a Walker who wins, from -1 to 1."] = 1.0

    @classmethod
    @brief_errors()
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Check a user's options. If `players` is left out, it follows from `role_counts`, `roles` or `characters`."""
        options = bounded("options", known_keys("option", given, OPTION_NAMES))
        if "players" not in options:
            options["players"] = _implied_players(options, default=cls.players)
        return cls(**options)

    def __post_init__(self) -> None:
        # The order matters: names are looked up in the edition, and the size of the deck depends on the characters.
        self._check_players_and_edition()
        self.max_turns = whole_number("max_turns", self.max_turns, 1, MAX_TURNS)
        self.bounty = whole_number("bounty", self.bounty, 0, MAX_BONUS)
        self.sheriff_bonus = whole_number("sheriff_bonus", self.sheriff_bonus, 0, MAX_BONUS)
        self.without = self._checked_without()
        self.beer_in_duel = flag("beer_in_duel", self.beer_in_duel)
        self.walker_reward = house_rules.checked_walker_reward(self.walker_reward, self.walkers)
        self.open_roles = house_rules.checked_open_roles(self.open_roles, self.role_number, self.names.roles)
        self.cards = house_rules.checked_numbers(self.cards, self.kind_number, self.kind_names)
        if self.role_counts is not None:
            self.role_counts = house_rules.checked_roles(
                self.role_counts, self.role_number, self.names.roles, self.players
            )
        if self.roles is not None:
            self.roles = self._checked_roles()
        if self.characters is not None:
            self.characters = self._checked_characters()
        self.deck = house_rules.checked_copies(self.deck, self.kind_number, self.kind_names)
        if self.deck:
            self._check_deck()

    def as_json(self) -> Json:
        """Every option, in a new dict that JSON can hold."""
        values = {name: getattr(self, name) for name in OPTION_NAMES}
        return values | {name: deepcopy(value) for name, value in values.items() if isinstance(value, list | dict)}

    @cached_property
    def names(self) -> Edition:
        """The edition, which has the names of the roles, cards and characters."""
        return EDITIONS[self.edition]

    @cached_property
    def kind_names(self) -> list[str]:
        """The kinds of card of this game, by number. The expansion's are included only if it is on."""
        return self.names.kinds[: KINDS if self.expansion else BASE_KINDS]

    @cached_property
    def character_names(self) -> list[str]:
        """The characters of this game, by number. The expansion's are included only if it is on."""
        return self.names.characters[: CHARACTERS if self.expansion else BASE_CHARACTERS]

    def kind_number(self, name: object) -> int:
        """The `Kind` that a user's name stands for, or else a `ValueError`."""
        return self._look_up("card", name, self.kind_names, self.names.kinds)

    def role_number(self, name: object) -> int:
        """The `Role` that a user's name stands for, or else a `ValueError`."""
        return self._look_up("role", name, self.names.roles, self.names.roles)

    def character_number(self, name: object) -> int:
        """The `Character` that a user's name stands for, or else a `ValueError`."""
        return self._look_up("character", name, self.character_names, self.names.characters)

    @cached_property
    def roles_dealt(self) -> list[Role]:
        """A role for each player, in the order of `Role`."""
        if self.role_counts is None:
            return roles_for(self.players)
        roles = []
        for name, count in self.role_counts.items():
            roles += [Role(self.role_number(name))] * count
        return roles

    def number(self, kind: Kind, name: str) -> int:
        """A card's `amount` or `draws`, under the house rules."""
        changed = self.cards.get(self.names.kinds[kind], {})
        return changed.get(name, int(FACTS[kind][name]))

    @cached_property
    def printed(self) -> list[int]:
        """For each card's number in this game, its index in `CARDS`. They differ only under the option `deck`."""
        if not self.deck:
            return list(range(DECK_SIZE))
        copies = {self.kind_number(name): count for name, count in self.deck.items()}
        return house_rules.with_copies(self._usual_deck(), copies)

    @cached_property
    def card_labels(self) -> list[str]:
        """Each card as `name:face`, by its number in this game."""
        return [self.names.cards[card] for card in self.printed] if self.deck else self.names.cards

    def card_numbers(self) -> list[int]:
        """The cards that this game is played with."""
        return list(range(len(self.printed))) if self.deck else self._usual_deck()

    def _usual_deck(self) -> list[int]:
        """The indices in `CARDS` of this game's cards, before the option `deck` changes them."""
        left_out = {self.kind_number(name) for name in self.without}
        if self.simplified:
            left_out.update(NOT_FOR_BEGINNERS)
        kinds = CARDS["kind"].tolist()
        in_expansion = CARDS["in_expansion"].tolist()
        in_box = [card for card in range(DECK_SIZE) if self.expansion or not in_expansion[card]]
        return [card for card in in_box if kinds[card] not in left_out]

    def _check_players_and_edition(self) -> None:
        fewest = min(ROLE_COUNTS) if self.role_counts is None else house_rules.FEWEST_PLAYERS
        self.players = whole_number("players", self.players, fewest, max(ROLE_COUNTS))
        self.edition = one_of("edition", self.edition, EDITIONS)
        self.expansion = flag("expansion", self.expansion)
        self.walkers = flag("walkers", self.walkers)
        self.official = flag("official", self.official)
        self.simplified = flag("simplified", self.simplified)
        if (self.expansion or self.walkers) and not self.names.has_extras:
            extra = "expansion" if self.expansion else "walkers"
            raise ValueError(f"The {self.edition} edition has no {extra}: it needs edition='walking_dead'.")

    def _check_deck(self) -> None:
        available = set(CARDS["kind"][self._usual_deck()].tolist())
        for name, count in self.deck.items():
            if count and self.kind_number(name) not in available:
                raise ValueError(f"deck asks for {count} of {name!r}, which `without` or `simplified` leaves out.")
        size = len(self.printed)
        if size > MAX_CARDS:
            raise ValueError(f"This deck is too large: it has {size} cards, and the limit is {MAX_CARDS}.")
        # A player is dealt one card for each life.
        characters = self.characters or ["random"] * self.players
        needed = sum(self._most_life(name) for name in characters) + self.sheriff_bonus
        if size < needed:
            raise ValueError(f"This deck is too small to deal: it has {size} cards, and the hands may need {needed}.")

    def _most_life(self, character: str) -> int:
        if character == "random":
            return int(LIFE[: len(self.character_names)].max())
        return int(LIFE[self.character_number(character)])

    def _look_up(self, what: str, name: object, valid: Sequence[str], with_expansion: Sequence[str]) -> int:
        """A name's index in `valid`. The error says so if the name belongs to the expansion or another edition."""
        word = plain(name) if isinstance(name, str) else None
        if word in valid:
            return valid.index(word)
        if word in with_expansion:
            raise ValueError(f"The {what} {name!r} needs edition='walking_dead' with expansion=True.")
        for edition in EDITIONS.values():
            theirs = {"card": edition.kinds, "role": edition.roles, "character": edition.characters}[what]
            if word in theirs:
                ours = with_expansion[theirs.index(word)]
                raise ValueError(f"Unknown {what} {name!r} in the {self.edition} edition. Did you mean {ours!r}?")
        raise unknown(what, name, valid)

    def _one_per_seat(self, what: str, value: object) -> list[Any]:
        entries = listed(what, value)
        if len(entries) != self.players:
            raise ValueError(f"{what} needs one entry for each of the {self.players} seats, but has {len(entries)}.")
        return entries

    def _checked_without(self) -> list[str]:
        given = house_rules.name_list("without", self.without)
        names = [self.kind_names[self.kind_number(name)] for name in given]
        return list(dict.fromkeys(names))  # without repeats

    def _checked_roles(self) -> list[str]:
        numbers = [self.role_number(name) for name in self._one_per_seat("roles", self.roles)]
        roles = [self.names.roles[number] for number in numbers]
        if sorted(numbers) != self.roles_dealt:
            needed = ", ".join(self.names.roles[role] for role in self.roles_dealt)
            raise ValueError(f"The roles of {self.players} players are {needed}; not {', '.join(roles)}.")
        return roles

    def _checked_characters(self) -> list[str]:
        given = self.characters
        if isinstance(given, str) and plain(given) in ("none", "random"):
            given = [given] * self.players
        characters = [
            "random" if plain(str(name)) == "random" else self.character_names[self.character_number(name)]
            for name in self._one_per_seat("characters", given)
        ]
        for name in characters:
            if name not in ("random", "none") and characters.count(name) > 1:
                raise ValueError(f"The character {name!r} is at the table twice.")
        return characters


OPTION_NAMES = [option.name for option in fields(Options)]


def _implied_players(options: Json, default: int) -> int:
    if options.get("role_counts") is not None:
        return house_rules.players_dealt(options["role_counts"])
    by_seat = options.get("roles")
    if by_seat is None:
        by_seat = options.get("characters")
    return len(by_seat) if isinstance(by_seat, list) else default


def random_options(rng: random.Random) -> Json:
    """Draw valid options for the soak. Each is varied, and those for balance studies mostly keep their defaults."""
    options: Json = {
        "players": rng.choice(list(ROLE_COUNTS)),
        "edition": rng.choice(list(EDITIONS)),
        "official": rng.random() < 0.5,
    }
    if EDITIONS[options["edition"]].has_extras:
        options["expansion"] = rng.random() < 0.5
        options["walkers"] = rng.random() < 0.5
    if rng.random() < 0.5:
        options |= random_house_rules(rng, Options(**options))
    so_far = Options(**options)
    for name, value in _random_rare_options(rng, so_far).items():
        if rng.random() < 0.2:
            options[name] = value
    if "without" in options or so_far.deck:
        options.setdefault("max_turns", 40)  # a thin deck seldom ends a game
    return options


def _random_rare_options(rng: random.Random, so_far: Options) -> Json:
    characters = so_far.character_names + ["random", "none"] * so_far.players
    rare = {
        "roles": [so_far.names.roles[role] for role in rng.sample(so_far.roles_dealt, so_far.players)],
        "characters": rng.sample(characters, so_far.players),
        "max_turns": rng.randint(1, 40),
        "bounty": rng.randint(0, MAX_BONUS),
    }
    if not so_far.deck:  # with the option `deck`, these could leave too few cards to deal
        without = _some_of(rng, so_far.kind_names)
        rare |= {"simplified": True, "sheriff_bonus": rng.randint(0, MAX_BONUS), "without": without}
    return rare


def random_house_rules(rng: random.Random, so_far: Options) -> Json:
    """Draw one or more house rules that can be added to these options."""
    role_counts = _random_role_counts(rng, so_far.names.roles)
    rules: Json = {
        "role_counts": role_counts,
        "cards": _random_card_numbers(rng, so_far.kind_names),
        "deck": _random_deck(rng, so_far),
        "open_roles": _some_of(rng, so_far.names.roles),
        "beer_in_duel": True,
    }
    if so_far.walkers:
        rules["walker_reward"] = rng.choice([-1.0, -0.3, 0.0, 0.5])
    chosen = {name: rules[name] for name in _some_of(rng, list(rules))}
    if "role_counts" in chosen:
        chosen["players"] = sum(role_counts.values())
    return chosen


def _some_of(rng: random.Random, names: Sequence[str]) -> list[str]:
    return rng.sample(names, rng.randint(1, len(names)))


def _random_role_counts(rng: random.Random, roles: Sequence[str]) -> dict[str, int]:
    players = rng.randint(house_rules.FEWEST_PLAYERS, MAX_SEATS)
    enemy = rng.choice([roles[Role.OUTLAW], roles[Role.RENEGADE]])
    others = rng.choices(roles[Role.DEPUTY :], k=players - 2)
    return dict(Counter([roles[Role.SHERIFF], enemy, *others]))


def _random_card_numbers(rng: random.Random, kind_names: Sequence[str]) -> Json:
    cards: Json = {}
    for kind, name in NUMBERS:
        if kind < len(kind_names) and rng.random() < 0.3:
            changes = cards.setdefault(kind_names[kind], {})
            changes[name] = rng.choice([0, 1, 2, 3, 5, house_rules.MAX_NUMBER])
    return cards


def _random_deck(rng: random.Random, so_far: Options) -> Json:
    """Change one kind at a time, and keep each change that leaves a deck for the largest table."""
    deck: Json = {}
    for name in _some_of(rng, so_far.kind_names):
        changed = deck | {name: rng.choice([0, 1, 2, 5, 9, 40])}
        with suppress(ValueError):  # too many cards, or too few
            checked = replace(so_far, players=MAX_SEATS, deck=changed)
            deck = dict(checked.deck)
    return deck


def blank_state(options: Options) -> Structs:
    """An array of one state that holds these options and an unshuffled deck, ready for the engine's `deal`."""
    states = State.array(seats=options.players, second_card=NO_CARD, seat_of=NO_SEAT)
    _set_rulings(states, options)
    _set_players(states, options)
    cards = options.card_numbers()
    states["deck"]["size"] = len(cards)
    states["deck"]["cards"][0, : len(cards)] = cards
    return states


def _set_rulings(states: Structs, options: Options) -> None:
    rulings: Rulings = states[0].rulings
    rulings.official = options.official
    rulings.walkers = options.walkers
    rulings.suzy_waits_for_duels = options.official or options.names.suzy_waits_for_duels
    rulings.deal_roles = options.roles is None
    rulings.random_copy = True
    rulings.characters = len(options.character_names)
    rulings.bounty = options.bounty
    rulings.sheriff_bonus = options.sheriff_bonus
    rulings.max_turns = options.max_turns
    rulings.beer_in_duel = options.beer_in_duel
    rulings.walker_reward = options.walker_reward
    rulings.open_roles = sum(1 << options.role_number(name) for name in options.open_roles)
    rulings.has_own_deck = bool(options.deck)
    states["rulings"]["numbers"][0, 1:] = [options.number(kind, name) for kind, name in NUMBERS]
    if options.deck:
        padding = [NO_CARD] * (MAX_CARDS - len(options.printed))
        states["rulings"]["copy_of"][0] = options.printed + padding


def _set_players(states: Structs, options: Options) -> None:
    players = states["players"][0, : options.players]
    players["in_play"] = True
    players["weapon"] = NO_KIND
    players["weapon_reach"] = UNARMED_REACH
    players["killer"] = NO_SEAT
    for name in ("elimination_order", "eliminated_turn", "destroyed_turn", "first_attack_on_sheriff"):
        players[name] = NEVER
    if options.roles:
        players["role"] = [options.role_number(name) for name in options.roles]
    else:
        players["role"] = options.roles_dealt  # the deal shuffles them
    players["character"] = TO_BE_DEALT
    for seat, name in enumerate(options.characters or ()):
        if name == "random":
            continue
        character = options.character_number(name)
        players["character"][seat] = character
        if character != Character.NONE:
            states["seat_of"][0, character] = seat

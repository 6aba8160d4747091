"""The options of a game, their checks, and the blank state that follows from them."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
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
from bang_env.state import NEVER, Heap, State
from tabletop.core.ruleset import Json
from tabletop.core.state import MAX_SEATS, NO_SEAT
from tabletop.inputs.checks import flag, known_keys, listed, look_up, plain, unknown, whole_number
from tabletop.inputs.limits import bounded, brief_errors
from tabletop.jit.structs import Structs

MAX_BONUS = 20
MAX_TURNS = 1_000_000


@dataclass
class Options:
    """`docs/bang.md` explains each."""

    players: Annotated[int, "4 to 8."] = 5
    edition: Annotated[str, "classic or walking_dead."] = "classic"
    expansion: Annotated[bool, "The Walking Dead's expansion."] = False
    walkers: Annotated[bool, "The Walking Dead's Walker mode."] = False
    official: Annotated[bool, "The publisher's rulings."] = False
    simplified: Annotated[bool, "Leave out the six hardest kinds of card."] = False
    roles: Annotated[Sequence[str] | None, "A role for each seat. By default they are dealt."] = None
    characters: Annotated[Sequence[str] | str | None, "For each seat, or for all: a name, random or none."] = None
    max_turns: Annotated[int, "After so many turns, everyone loses."] = 500
    without: Annotated[Sequence[str], "Names of cards to leave out."] = ()
    bounty: Annotated[int, "Cards drawn for eliminating an Outlaw."] = 3
    sheriff_bonus: Annotated[int, "The Sheriff's extra life."] = 1
    deck: Annotated[Mapping[str, int], "Copies of a card, as in beer=3,duel=5."] = field(default_factory=dict)
    cards: Annotated[Mapping[str, Mapping[str, int]], "A card's numbers, as in beer.amount=2."] = field(
        default_factory=dict
    )
    beer_in_duel: Annotated[bool, "Beer works with two players in play."] = False
    open_roles: Annotated[Sequence[str], "Roles that are dealt face up."] = ()
    role_counts: Annotated[Mapping[str, int] | None, "The roles dealt, as in sheriff=1,renegade=1."] = None

    @classmethod
    @brief_errors()
    def read(cls, given: Mapping[str, Any]) -> Self:
        options = bounded("options", known_keys("option", given, OPTION_NAMES))
        seats = options.get("roles") if options.get("roles") is not None else options.get("characters")
        if "players" not in options and options.get("role_counts") is not None:
            options["players"] = house_rules.players_of(options["role_counts"])
        elif "players" not in options and isinstance(seats, list):
            options["players"] = len(seats)
        return cls(**options)

    def __post_init__(self) -> None:
        fewest = min(ROLE_COUNTS) if self.role_counts is None else house_rules.FEWEST_PLAYERS
        self.players = whole_number("players", self.players, fewest, max(ROLE_COUNTS))
        self.edition = look_up("edition", self.edition, {name: name for name in EDITIONS})
        for name in ("expansion", "walkers", "official", "simplified"):
            setattr(self, name, flag(name, getattr(self, name)))
        if (self.expansion or self.walkers) and not self.names.has_extras:
            extra = "expansion" if self.expansion else "walkers"
            raise ValueError(f"The {self.edition} edition has no {extra}: it needs edition='walking_dead'.")
        self.max_turns = whole_number("max_turns", self.max_turns, 1, MAX_TURNS)
        self.bounty = whole_number("bounty", self.bounty, 0, MAX_BONUS)
        self.sheriff_bonus = whole_number("sheriff_bonus", self.sheriff_bonus, 0, MAX_BONUS)
        without = [] if self.without is None else [self.without] if isinstance(self.without, str) else self.without
        kinds = dict.fromkeys(map(self.kind_number, listed("without", without)))
        self.without = [self.kind_names[kind] for kind in kinds]
        self.beer_in_duel = flag("beer_in_duel", self.beer_in_duel)
        self.open_roles = house_rules.checked_open_roles(self.open_roles, self.role_number, self.names.roles)
        self.cards = house_rules.checked_numbers(self.cards, self.kind_number, self.kind_names)
        if self.role_counts is not None:
            self.role_counts = house_rules.checked_roles(
                self.role_counts, self.role_number, self.names.roles, self.players
            )
        if self.roles is not None:
            self.roles = self._checked_roles()
        if isinstance(self.characters, str) and plain(self.characters) in ("none", "random"):
            self.characters = [self.characters] * self.players
        if self.characters is not None:
            self.characters = self._checked_characters()
        self.deck = house_rules.checked_copies(self.deck, self.kind_number, self.kind_names)
        if self.deck:
            self._check_deck()

    def as_json(self) -> Json:
        return asdict(self) | {"deck": dict(self.deck)}

    @property
    def names(self) -> Edition:
        return EDITIONS[self.edition]

    @cached_property
    def kind_names(self) -> list[str]:
        return self.names.kinds[: KINDS if self.expansion else BASE_KINDS]

    @cached_property
    def character_names(self) -> list[str]:
        return self.names.characters[: CHARACTERS if self.expansion else BASE_CHARACTERS]

    def kind_number(self, name: object) -> int:
        return self._number("card", name, self.kind_names, self.names.kinds)

    def role_number(self, name: object) -> int:
        return self._number("role", name, self.names.roles, self.names.roles)

    def character_number(self, name: object) -> int:
        return self._number("character", name, self.character_names, self.names.characters)

    @cached_property
    def roles_dealt(self) -> list[Role]:
        if self.role_counts is None:
            return roles_for(self.players)
        return [Role(self.role_number(name)) for name, count in self.role_counts.items() for _ in range(count)]

    def number(self, kind: Kind, name: str) -> int:
        """A card's `amount` or `draws`."""
        return self.cards.get(self.names.kinds[kind], {}).get(name, int(FACTS[kind][name]))

    @cached_property
    def printed(self) -> list[int]:
        """For each card's number in this game, its index in `CARDS`."""
        copies = {self.kind_number(name): count for name, count in self.deck.items()}
        return house_rules.with_copies(self._usual_deck(), copies) if copies else list(range(DECK_SIZE))

    @cached_property
    def card_labels(self) -> list[str]:
        """By number, each card as `name:face`."""
        return [self.names.cards[card] for card in self.printed] if self.deck else self.names.cards

    def card_numbers(self) -> list[int]:
        """The cards that this game is played with."""
        return list(range(len(self.printed))) if self.deck else self._usual_deck()

    def _usual_deck(self) -> list[int]:
        left_out = {*map(self.kind_number, self.without), *(NOT_FOR_BEGINNERS if self.simplified else ())}
        facts = zip(CARDS["kind"].tolist(), CARDS["in_expansion"].tolist(), strict=True)
        return [card for card, (kind, extra) in enumerate(facts) if kind not in left_out and extra <= self.expansion]

    def _check_deck(self) -> None:
        kinds = set(CARDS["kind"][self._usual_deck()].tolist())
        for name, count in self.deck.items():
            if count and self.kind_number(name) not in kinds:
                raise ValueError(f"deck asks for {count} of {name!r}, which `without` or `simplified` leaves out.")
        lives = [
            LIFE[: len(self.character_names)].max() if name == "random" else LIFE[self.character_number(name)]
            for name in self.characters or ["random"] * self.players
        ]
        if (size := len(self.printed)) > MAX_CARDS:
            raise ValueError(f"This deck is too large: it has {size} cards, and the limit is {MAX_CARDS}.")
        if size < (needed := sum(lives) + self.sheriff_bonus):
            raise ValueError(f"This deck is too small to deal: it has {size} cards, and the hands may need {needed}.")

    def _number(self, what: str, name: object, valid: Sequence[str], with_expansion: Sequence[str]) -> int:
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

    def _one_a_seat(self, what: str, value: object) -> list[Any]:
        entries = listed(what, value)
        if len(entries) != self.players:
            raise ValueError(f"{what} needs one entry a seat, which is {self.players}, but has {len(entries)}.")
        return entries

    def _checked_roles(self) -> list[str]:
        numbers = [self.role_number(name) for name in self._one_a_seat("roles", self.roles)]
        roles = [self.names.roles[number] for number in numbers]
        if sorted(numbers) != self.roles_dealt:
            needed = ", ".join(self.names.roles[role] for role in self.roles_dealt)
            raise ValueError(f"The roles of {self.players} players are {needed}; not {', '.join(roles)}.")
        return roles

    def _checked_characters(self) -> list[str]:
        characters = [
            "random" if plain(str(name)) == "random" else self.character_names[self.character_number(name)]
            for name in self._one_a_seat("characters", self.characters)
        ]
        for name in characters:
            if name not in ("random", "none") and characters.count(name) > 1:
                raise ValueError(f"The character {name!r} is at the table twice.")
        return characters


OPTION_NAMES = [option.name for option in fields(Options)]


def random_options(rng: random.Random) -> Json:
    """Valid options for the soak. Each is varied, and those for balance studies mostly keep their defaults."""
    players, edition = rng.choice(list(ROLE_COUNTS)), rng.choice(list(EDITIONS))
    options: Json = {"players": players, "edition": edition, "official": rng.random() < 0.5}
    if EDITIONS[edition].has_extras:
        options |= {"expansion": rng.random() < 0.5, "walkers": rng.random() < 0.5}
    if rng.random() < 0.5:
        options |= random_house_rules(rng, Options(**options))
    table = Options(**options)
    characters = [*table.character_names, *["random", "none"] * table.players]
    rare = {
        "roles": [table.names.roles[role] for role in rng.sample(table.roles_dealt, table.players)],
        "characters": rng.sample(characters, table.players),
        "max_turns": rng.randint(1, 40),
        "bounty": rng.randint(0, MAX_BONUS),
    }
    if not table.deck:  # these could leave too few cards for it
        without = rng.sample(table.kind_names, rng.randint(1, len(table.kind_names)))
        rare |= {"simplified": True, "sheriff_bonus": rng.randint(0, MAX_BONUS), "without": without}
    options |= {name: value for name, value in rare.items() if rng.random() < 0.2}
    if "without" in options or table.deck:
        options.setdefault("max_turns", 40)  # a thin deck seldom ends a game
    return options


def random_house_rules(rng: random.Random, table: Options) -> Json:
    """At least one of them."""
    roles, kinds, players = table.names.roles, table.kind_names, rng.randint(house_rules.FEWEST_PLAYERS, MAX_SEATS)
    dealt = [roles[Role.SHERIFF], rng.choice(roles[Role.OUTLAW :]), *rng.choices(roles[1:], k=players - 2)]
    cards: Json = {}
    for kind, name in NUMBERS:
        if kind < len(kinds) and rng.random() < 0.3:
            cards.setdefault(kinds[kind], {})[name] = rng.choice([0, 1, 2, 3, 5, house_rules.MAX_NUMBER])
    deck: Json = {}
    for name in rng.sample(kinds, rng.randint(1, len(kinds))):
        with suppress(ValueError):  # too many cards, or too few
            deck = dict(replace(table, players=MAX_SEATS, deck=deck | {name: rng.choice([0, 1, 2, 5, 9, 40])}).deck)
    rules: Json = {"deck": deck, "cards": cards, "beer_in_duel": True, "role_counts": dict(Counter(dealt))}
    rules["open_roles"] = rng.sample(roles, rng.randint(1, len(roles)))
    chosen = {name: rules[name] for name in rng.sample(house_rules.NAMES, rng.randint(1, len(rules)))}
    return chosen | ({"players": players} if "role_counts" in chosen else {})


def fill(heap: Heap, cards: Sequence[int]) -> None:
    heap.size = len(cards)
    for index, card in enumerate(cards):
        heap.cards[index] = card


def blank_state(options: Options) -> Structs:
    states = State.array(seats=options.players, second_card=NO_CARD, seat_of=NO_SEAT)
    state: State = states[0]
    rulings = state.rulings
    rulings.official, rulings.walkers = options.official, options.walkers
    rulings.suzy_waits_for_duels = options.official or options.names.suzy_waits_for_duels
    rulings.deal_roles = options.roles is None
    rulings.random_copy = True
    rulings.characters = len(options.character_names)
    rulings.bounty, rulings.sheriff_bonus, rulings.max_turns = options.bounty, options.sheriff_bonus, options.max_turns
    rulings.beer_in_duel = options.beer_in_duel
    rulings.open_roles = sum(1 << options.role_number(name) for name in options.open_roles)
    states["rulings"]["numbers"][0, 1:] = [options.number(kind, name) for kind, name in NUMBERS]
    rulings.has_own_deck = bool(options.deck)
    if options.deck:
        states["rulings"]["copy_of"][0] = options.printed + [NO_CARD] * (MAX_CARDS - len(options.printed))
    fill(state.deck, options.card_numbers())

    players = states["players"][0, : options.players]
    players["in_play"], players["weapon"], players["killer"] = True, NO_KIND, NO_SEAT
    for name in ("elimination_order", "eliminated_turn", "destroyed_turn", "first_attack_on_sheriff"):
        players[name] = NEVER
    players["role"] = [*map(options.role_number, options.roles)] if options.roles else options.roles_dealt
    players["character"] = TO_BE_DEALT
    for seat, name in enumerate(options.characters or ()):
        if name != "random":
            players["character"][seat] = character = options.character_number(name)
            if character != Character.NONE:
                state.seat_of[character] = seat
    return states

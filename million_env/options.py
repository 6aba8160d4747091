"""The options of a game, their checks, and the blank state that follows from them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from million_env.cards import (
    FULL_GAME,
    LOOT_DECK,
    NO_ROLE,
    OFFICIAL_STARTING_CASH,
    QUICK_GAME,
    ROLE_NAMES,
    ROLES_IN_PLAY,
    Length,
)
from million_env.state import MAX_LAPS, MAX_PILE, NO_ANSWER, Rulings, State
from tabletop.core.ruleset import Json
from tabletop.core.state import NO_SEAT
from tabletop.inputs.checks import flag, known_keys, listed, look_up, whole_number
from tabletop.inputs.limits import bounded, brief_errors
from tabletop.jit.structs import Structs

MAX_ON_A_CARD = 100  # with every bonus on top, an amount still fits the 8 bits of an event
MAX_DECK = MAX_PILE // 2

_SYMBOLS: dict[str, str | None] = {**{name: name for name in ROLE_NAMES}, "none": None}


@dataclass
class Options:
    """The options of Millions of Dollars, which `env`, `new_game` and `batch` take as keywords.

    `docs/million.md` explains each. Making one checks them all.

    Raises:
        ValueError: If an option is invalid.

    Example:
        >>> env = million_env.env(players=6, quick=True, binding=False)
    """

    players: Annotated[int, "The number of players, from 4 to 8."] = 5
    quick: Annotated[bool, "Play a shorter game, which ends at 16 million or after 6 rounds."] = False
    official: Annotated[
        bool, "Use the published game's rules, as reviews report them, where they differ from the defaults."
    ] = False
    starting_cash: Annotated[
        int | None, "Each player's cash at the start. By default it is 0, or 5 under the official rules."
    ] = None
    laps: Annotated[int, "The most times that the negotiation goes round the table in a round, from 0 to 4."] = 2
    binding: Annotated[bool, "Whether a promise must be kept."] = True
    loot_deck: Annotated[
        Sequence[Json] | None,
        "Your own loot deck, as a JSON list of cards that each have an amount, an ante and a symbol.",
    ] = None

    @classmethod
    @brief_errors()
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Check a user's options, whose names may be in any letter case."""
        return cls(**bounded("options", known_keys("option", given, OPTION_NAMES)))

    def __post_init__(self) -> None:
        self.players = whole_number("players", self.players, min(ROLES_IN_PLAY), max(ROLES_IN_PLAY))
        self.quick = flag("quick", self.quick)
        self.official = flag("official", self.official)
        self.binding = flag("binding", self.binding)
        self.laps = whole_number("laps", self.laps, 0, MAX_LAPS)
        target, rounds = self.length
        if self.starting_cash is not None:
            what = f"starting_cash, which stays below the target of {target},"
            self.starting_cash = whole_number(what, self.starting_cash, 0, target - 1)
        if self.loot_deck is not None:
            self.loot_deck = read_loot("loot_deck", self.loot_deck)
            if not rounds <= len(self.loot_deck) <= MAX_DECK:
                raise ValueError(
                    f"loot_deck needs at least one card for each of the {rounds} rounds, and at most {MAX_DECK} "
                    f"cards, but has {len(self.loot_deck)}."
                )

    @property
    def length(self) -> Length:
        """The cash that ends the game, and the most rounds that it can last."""
        return QUICK_GAME if self.quick else FULL_GAME

    @property
    def role_names(self) -> list[str]:
        """The names of the roles in play, by number."""
        return ROLE_NAMES[: ROLES_IN_PLAY[self.players]]

    @property
    def first_cash(self) -> int:
        """Each player's cash at the start, with the default filled in."""
        if self.starting_cash is not None:
            return self.starting_cash
        return OFFICIAL_STARTING_CASH if self.official else 0


OPTION_NAMES = [option.name for option in fields(Options)]


def random_options(rng: random.Random) -> Json:
    """Draw valid options for the soak. Each is varied, and those for balance studies mostly keep their defaults."""
    options: Json = {"players": rng.choice(list(ROLES_IN_PLAY)), "laps": rng.randint(0, MAX_LAPS)}
    options |= {name: rng.random() < 0.5 for name in ("quick", "official", "binding")}
    target, rounds = Options(**options).length
    if rng.random() < 0.2:
        options["starting_cash"] = rng.randrange(target)
    if rng.random() < 0.2:
        most = rng.choice([3, 12, MAX_ON_A_CARD])
        options["loot_deck"] = [
            {"amount": rng.randint(0, most), "ante": rng.randint(0, most), "symbol": rng.choice(list(_SYMBOLS))}
            for _ in range(rng.randint(rounds, MAX_DECK))
        ]
    return options


def read_loot(what: str, given: object) -> list[Json]:
    """Check a list of loot cards, and return each with its `amount`, `ante` and `symbol`.

    Args:
        what: The list's name in an error.
        given: What the user passed.
    """
    cards = []
    for index, card in enumerate(listed(what, given)):
        try:
            cards.append(_read_card(card))
        except ValueError as error:
            raise ValueError(f"Card {index} of {what}: {error}") from None
    return cards


def _read_card(given: object) -> Json:
    card = known_keys("loot card key", given, ("amount", "ante", "symbol"))
    for key in ("amount", "ante"):
        if key not in card:
            raise ValueError(f"{given!r} has no {key}.")
    return {
        "amount": whole_number("amount", card["amount"], 0, MAX_ON_A_CARD),
        "ante": whole_number("ante", card["ante"], 0, MAX_ON_A_CARD),
        "symbol": None if card.get("symbol") is None else look_up("symbol", card["symbol"], _SYMBOLS),
    }


def blank_state(options: Options, top_cards: Sequence[Json] = ()) -> Structs:
    """An array of one state that holds these options, ready for the engine's `deal`.

    Args:
        options: The game's options.
        top_cards: Loot cards that a position lays on top of the deck. The deal leaves them in order.
    """
    pile = [*top_cards, *(options.loot_deck or LOOT_DECK)]
    if len(pile) > MAX_PILE:
        raise ValueError(f"loot and the deck under it may have {MAX_PILE} cards together, but have {len(pile)}.")
    states = State.array(
        seats=options.players, round=1, leader=NO_SEAT, loot_size=len(pile), loot_listed=len(top_cards)
    )
    _set_rulings(states[0].rulings, options)
    for index, card in enumerate(pile):
        symbol = NO_ROLE if card["symbol"] is None else ROLE_NAMES.index(card["symbol"])
        states["loot"][0, index] = (card["amount"], card["ante"], symbol)

    players = states["players"][0, : options.players]
    players["cash"] = options.first_cash
    players["answer"] = NO_ANSWER

    rounds = states["rounds"]
    rounds["set_aside"] = NO_ROLE
    rounds["named"] = NO_ROLE
    rounds["parts"]["role"] = NO_ROLE
    rounds["parts"]["claim"] = NO_ROLE
    rounds["parts"]["is_in"][..., : options.players] = True
    return states


def _set_rulings(rulings: Rulings, options: Options) -> None:
    rulings.official = options.official
    rulings.binding = options.binding
    rulings.roles = len(options.role_names)
    rulings.laps = options.laps
    rulings.target = options.length.target
    rulings.rounds = options.length.rounds

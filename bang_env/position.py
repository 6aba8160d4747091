"""Positions: starting a game in the middle, and the snapshot that has the same form."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bang_env import house_rules
from bang_env.cards import CARDS, FACES, FACTS, NO_CARD, Colour, Effect, Kind
from bang_env.characters import ROLE_COUNTS, Role
from bang_env.options import OPTION_NAMES, Options, blank_state
from bang_env.placing import ANY_FACE, Named, Place, place_cards
from bang_env.rules.eliminations import mark_last_two, victory
from bang_env.rules.flow import is_dealt_openly
from bang_env.rules.powers import LIFE
from bang_env.rules.seating import close_ranks
from bang_env.rules.tasks import push_step
from bang_env.state import Outcome, Pile, State, Step
from tabletop.core.engine import Ints
from tabletop.core.positions import opened_position
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import flag, known_keys, listed, look_up, whole_number
from tabletop.jit.structs import Structs, copy_of, repeated

_KEYS = ("options", "turn", "phase", "players", "deck", "discard", "store")
_PLAYER_KEYS = ("role", "character", "life", "hand", "table", "walker")
_PHASES = {"play": Step.PLAY, "start": Step.START_TURN}
_SEATING_OPTIONS = ("players", "roles", "characters")


def read_position(given: object, seed: int, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    """The options of a position, and a state that the engine's `deal` runs on to its first decision."""
    options, blanks = prepare(given, defaults)
    return options, blanks(np.array([seed], np.int64))


def prepare(given: object, defaults: Mapping[str, Any]) -> tuple[Options, Callable[[Ints], Structs]]:
    """The same, with a function that gives such a state for each of many seeds."""
    with opened_position(given, _KEYS) as position:
        return _set_up(position, defaults)


def _set_up(position: Json, defaults: Mapping[str, Any]) -> tuple[Options, Callable[[Ints], Structs]]:
    if position.get("store"):
        raise ValueError("A position cannot have an open store: it must be at the start of a turn or a play phase.")
    entries = [known_keys("player key", entry, _PLAYER_KEYS) for entry in listed("players", position.get("players"))]
    options = _read_options(position.get("options", {}), entries, defaults)
    states = blank_state(options)
    state: State = states[0]
    for seat, entry in enumerate(entries):
        _seat_player(state, seat, entry, options)
    wanted = _named_cards(position, entries, options, state.sheriff)

    state.turn = whole_number("turn", position.get("turn", 0), 0, options.players - 1)
    close_ranks(state)
    if victory(state) != Outcome.UNDECIDED:
        raise ValueError(f"The game is already decided: its outcome is {Outcome(victory(state)).label!r}.")
    if not state.players[state.turn].in_play:
        raise ValueError(f"Seat {state.turn} is eliminated and cannot have the turn.")
    mark_last_two(state, Outcome.UNDECIDED)
    push_step(state, look_up("phase", position.get("phase", "play"), _PHASES), state.turn)

    def blanks(seeds: Ints) -> Structs:
        copies = repeated(states, len(seeds))
        place_cards(copies, seeds, copy_of(wanted))
        return copies

    return options, blanks


def _read_options(given: object, entries: list[Json], defaults: Mapping[str, Any]) -> Options:
    own = known_keys("option", given, OPTION_NAMES)
    fewest = min(ROLE_COUNTS) if {**defaults, **own}.get("role_counts") is None else house_rules.FEWEST_PLAYERS
    what = "The number of players" + ", without the option role_counts," * (len(entries) < fewest == min(ROLE_COUNTS))
    whole_number(what, len(entries), fewest, max(ROLE_COUNTS))
    for seat, entry in enumerate(entries):
        if "role" not in entry:
            raise ValueError(f"Seat {seat} has no role.")
    seating = {
        "players": len(entries),
        "roles": [entry["role"] for entry in entries],
        "characters": [entry.get("character", "none") for entry in entries],
    }
    if own.get("players") not in (None, len(entries)):
        raise ValueError(f"The option players={own['players']!r} disagrees with the position's {len(entries)} players.")
    options = Options.read({**defaults, **own, **seating})
    if "random" in (options.characters or ()):
        raise ValueError("A position's character is a name or 'none', not 'random'.")
    for name in ("roles", "characters"):
        if own.get(name) is not None and replace(options, **{name: own[name]}) != options:
            raise ValueError(f"The option {name}={own[name]!r} disagrees with the position's players.")
    return options


def _seat_player(state: State, seat: int, entry: Json, options: Options) -> None:
    player = state.players[seat]
    player.max_life = int(LIFE[player.character])
    if player.role == Role.SHERIFF:
        state.sheriff = seat
        player.max_life += options.sheriff_bonus
    player.life = whole_number(f"The life of seat {seat}", entry.get("life", player.max_life), 0, player.max_life)
    player.in_play = player.life > 0
    player.walker = flag(f"The walker key of seat {seat}", entry.get("walker", False))
    if player.walker and not options.walkers:
        raise ValueError(f"Seat {seat} is a Walker, which needs the option walkers=True.")
    if options.walkers and not player.in_play and not player.walker:
        raise ValueError(f'Seat {seat} has life 0, which in Walker mode is a destroyed Walker: add "walker": true.')
    if not player.in_play and (entry.get("hand") or entry.get("table")):
        raise ValueError(f"Seat {seat} is eliminated and cannot have cards.")
    if player.walker or not player.in_play:
        state.eliminated += 1
        player.elimination_order, player.eliminated_turn = state.eliminated, 0
    player.role_shown = player.walker or not player.in_play or is_dealt_openly(state, seat)


def _named_cards(position: Json, entries: list[Json], options: Options, sheriff: int) -> Structs:
    """Those that the position lists, checked against the deck and the rules of tables."""
    piles = [(Place.DECK, 0, "deck", position), (Place.DISCARD, 0, "discard", position)]
    for seat, entry in enumerate(entries):
        piles += [
            (Place.HAND, seat, f"The hand of seat {seat}", entry),
            (Place.TABLE, seat, f"The table of seat {seat}", entry),
        ]
    named = [
        (place, seat, text) for place, seat, what, owner in piles for text in listed(what, owner.get(place.label, []))
    ]
    deck = CARDS[[options.printed[card] for card in options.card_numbers()]]
    free = [*zip(deck["kind"].tolist(), deck["face"].tolist(), strict=True)]
    wanted, whole = Named.array(len(named)), free.copy()
    for index in sorted(range(len(named)), key=lambda index: ":" not in str(named[index][2])):  # as `place_cards` does
        place, seat, text = named[index]
        wanted[index] = place, seat, *_find_card(text, free, whole, options), NO_CARD
    for seat in range(options.players):
        on_table = (wanted["place"] == Place.TABLE) & (wanted["seat"] == seat)
        _check_table(wanted["kind"][on_table].tolist(), seat, seat == sheriff, options)
    return wanted


def _find_card(
    text: object, free: list[tuple[int, int]], whole: list[tuple[int, int]], options: Options
) -> tuple[int, int]:
    """Its kind and face. One such card leaves `free`."""
    name, colon, label = text.partition(":") if isinstance(text, str) else (text, "", "")
    kind, label = options.kind_number(name), label.strip().lower()
    copies = [card for card in whole if card[0] == kind]
    if colon:
        faces = dict.fromkeys(FACES[face] for _, face in copies)
        if copies and label not in faces:
            raise ValueError(f"There is no card {text!r}: the faces of {name!r} are {', '.join(faces)}.")
        copies = [card for card in copies if FACES[card[1]] == label]
    card = next((card for card in free if card in copies), None)
    if card is None:
        raise ValueError(f"Too many copies of {text!r}: the deck of this game has {len(copies)}.")
    free.remove(card)
    return kind, card[1] if colon else ANY_FACE


def _check_table(kinds: list[int], seat: int, is_sheriff: bool, options: Options) -> None:
    for index, kind in enumerate(kinds):
        name = options.kind_names[kind]
        if FACTS[kind].colour == Colour.BROWN:
            raise ValueError(f"{name!r} is a brown card and cannot be on the table of seat {seat}.")
        if kind in kinds[:index]:
            raise ValueError(f"Seat {seat} has {name!r} twice on the table, and no table holds twins.")
        if kind == Kind.JAIL and is_sheriff:
            raise ValueError(f"The {options.names.roles[Role.SHERIFF]} cannot have {name!r} on the table.")
    weapons = [options.kind_names[kind] for kind in kinds if FACTS[kind].effect == Effect.WEAPON]
    if len(weapons) > 1:
        raise ValueError(f"Seat {seat} has two weapons: {weapons[0]!r} and {weapons[1]!r}.")


def card_names(options: Options, pile: Pile) -> list[str]:
    names = options.card_labels
    return [names[card] for card in pile.cards[: pile.size]]


def _is_in_snapshots(option: str, value: object) -> bool:
    return bool(value) if option in house_rules.NAMES else option not in _SEATING_OPTIONS


def snapshot(options: Options, state: State) -> Json:
    players = []
    for seat in range(options.players):
        player = state.players[seat]
        players.append(
            {
                "role": options.names.roles[player.role],
                "character": options.names.characters[player.character],
                "life": player.life,
                "hand": card_names(options, player.hand),
                "table": card_names(options, player.table),
                **({"walker": player.walker} if options.walkers else {}),
            }
        )
    drawn = state.depth == 0 or state.tasks[0].step in (Step.PLAY, Step.DISCARD)
    return {
        "options": {name: value for name, value in options.as_json().items() if _is_in_snapshots(name, value)},
        "turn": state.turn,
        "phase": "play" if drawn else "start",
        "players": players,
        "deck": card_names(options, state.deck)[::-1],
        "discard": card_names(options, state.discard)[::-1],
        **({"store": card_names(options, state.store)} if state.store.size else {}),
    }

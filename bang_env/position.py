"""Positions: starting a game in the middle, and the snapshot that has the same form."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bang_env.cards import CARDS, FACES, FACTS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import ROLE_COUNTS, Role
from bang_env.options import OPTION_NAMES, Options, blank_state, fill
from bang_env.rules.eliminations import mark_last_two, victory
from bang_env.rules.piles import discard, has_on_table, put_on_table
from bang_env.rules.powers import LIFE
from bang_env.rules.seating import close_ranks
from bang_env.rules.tasks import push_step
from bang_env.state import Outcome, Pile, State, Step
from tabletop.core.positions import opened_position
from tabletop.core.rng import Rng, seed_stream, shuffle
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import flag, known_keys, listed, look_up, whole_number
from tabletop.jit.structs import Structs

_KEYS = ("options", "turn", "phase", "players", "deck", "discard", "store")
_PLAYER_KEYS = ("role", "character", "life", "hand", "table", "walker")
_PHASES = {"play": Step.PLAY, "start": Step.START_TURN}
_SEATING_OPTIONS = ("players", "roles", "characters")
_SHUFFLE_STREAM = -2


def read_position(given: object, seed: int, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    """The options of a position, and a state that the engine's `deal` runs on to its first decision."""
    with opened_position(given, _KEYS) as position:
        return _set_up(position, seed, defaults)


def _set_up(position: Json, seed: int, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    if position.get("store"):
        raise ValueError("A position cannot have an open store: it must be at the start of a turn or a play phase.")
    entries = [known_keys("player key", entry, _PLAYER_KEYS) for entry in listed("players", position.get("players"))]
    options = _read_options(position.get("options", {}), entries, defaults)
    states = blank_state(options)
    state: State = states[0]
    for seat, entry in enumerate(entries):
        _seat_player(state, seat, entry, options)
    _place_cards(state, position, entries, options, seed)

    state.turn = whole_number("turn", position.get("turn", 0), 0, options.players - 1)
    close_ranks(state)
    if victory(state) != Outcome.UNDECIDED:
        raise ValueError(f"The game is already decided: its outcome is {Outcome(victory(state)).label!r}.")
    if not state.players[state.turn].in_play:
        raise ValueError(f"Seat {state.turn} is eliminated and cannot have the turn.")
    mark_last_two(state, Outcome.UNDECIDED)
    push_step(state, look_up("phase", position.get("phase", "play"), _PHASES), state.turn)
    return options, states


def _read_options(given: object, entries: list[Json], defaults: Mapping[str, Any]) -> Options:
    whole_number("The number of players", len(entries), min(ROLE_COUNTS), max(ROLE_COUNTS))
    for seat, entry in enumerate(entries):
        if "role" not in entry:
            raise ValueError(f"Seat {seat} has no role.")
    own = known_keys("option", given, OPTION_NAMES)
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
    player.role_shown = player.walker or not player.in_play or player.role == Role.SHERIFF


def _place_cards(state: State, position: Json, entries: list[Json], options: Options, seed: int) -> None:
    named = [listed(key, position.get(key, [])) for key in ("deck", "discard")]
    for seat, entry in enumerate(entries):
        named += [listed(f"The {key} of seat {seat}", entry.get(key, [])) for key in ("hand", "table")]
    rng: Rng = Rng.array()[0]
    seed_stream(rng, seed, _SHUFFLE_STREAM)
    free = _shuffled(rng, options.deck())
    deck, discards, *held = _find_cards(named, free, options)

    # Taking the first copy that fits would leave the late cards of the shuffle poorer in that kind.
    fill(state.deck, _shuffled(rng, free) + deck[::-1])
    for card in reversed(discards):
        discard(state, card)
    for seat in range(options.players):
        fill(state.players[seat].hand, sorted(held[2 * seat]))
        for card in held[2 * seat + 1]:
            _check_table_card(state, seat, card, options)
            put_on_table(state.players[seat], card)
        state.players[seat].waiting_kinds = 0


def _shuffled(rng: Rng, cards: list[int]) -> list[int]:
    order: Any = np.array(cards, np.int64)
    shuffle(rng, order, len(cards))
    return [int(card) for card in order]


def _find_cards(named: list[list[Any]], free: list[int], options: Options) -> list[list[int]]:
    """Move each named card out of `free`. Those with faces go first, so that a bare name cannot use one up."""
    found = [[-1] * len(names) for names in named]
    for with_face in (True, False):
        for cards, names in zip(found, named, strict=True):
            for index, name in enumerate(names):
                if (isinstance(name, str) and ":" in name) == with_face:
                    cards[index] = _find_card(name, free, options)
    return found


def _find_card(text: object, free: list[int], options: Options) -> int:
    name, colon, face = text.partition(":") if isinstance(text, str) else (text, "", "")
    kind, face = options.kind_number(name), face.strip().lower()
    copies = [card for card in options.deck() if CARDS[card].kind == kind]
    if colon:
        faces = dict.fromkeys(FACES[CARDS[card].face] for card in copies)
        if copies and face not in faces:
            raise ValueError(f"There is no card {text!r}: the faces of {name!r} are {', '.join(faces)}.")
        copies = [card for card in copies if FACES[CARDS[card].face] == face]
    card = next((card for card in free if card in copies), None)
    if card is None:
        raise ValueError(f"Too many copies of {text!r}: the deck of this game has {len(copies)}.")
    free.remove(card)
    return card


def _check_table_card(state: State, seat: int, card: int, options: Options) -> None:
    player, kind = state.players[seat], CARDS[card].kind
    name = options.kind_names[kind]
    if FACTS[kind].colour == Colour.BROWN:
        raise ValueError(f"{name!r} is a brown card and cannot be on the table of seat {seat}.")
    if has_on_table(player, kind):
        raise ValueError(f"Seat {seat} has {name!r} twice on the table, and no table holds twins.")
    if FACTS[kind].effect == Effect.WEAPON and player.weapon != NO_KIND:
        raise ValueError(f"Seat {seat} has two weapons: {options.kind_names[player.weapon]!r} and {name!r}.")
    if kind == Kind.JAIL and seat == state.sheriff:
        raise ValueError(f"The {options.names.roles[Role.SHERIFF]} cannot have {name!r} on the table.")


def card_names(options: Options, pile: Pile) -> list[str]:
    names = options.names.cards
    return [names[card] for card in pile.cards[: pile.size]]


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
        "options": {name: value for name, value in asdict(options).items() if name not in _SEATING_OPTIONS},
        "turn": state.turn,
        "phase": "play" if drawn else "start",
        "players": players,
        "deck": card_names(options, state.deck)[::-1],
        "discard": card_names(options, state.discard)[::-1],
        **({"store": card_names(options, state.store)} if state.store.size else {}),
    }

"""Positions: starting a game in the middle, and the snapshot that has the same form."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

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
from bang_env.state import Outcome, Pile, Player, State, Step
from tabletop.core.engine import Ints
from tabletop.core.positions import opened_position
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import flag, known_keys, listed, look_up, whole_number
from tabletop.jit.structs import Structs, copy_of, repeated

_KEYS = ("options", "turn", "phase", "players", "deck", "discard", "store")
_PLAYER_KEYS = ("role", "character", "life", "hand", "table", "walker")
_PHASES = {"play": Step.PLAY, "start": Step.START_TURN}
_SEATING_OPTIONS = ("players", "roles", "characters")
_FACE_NUMBERS = {face: number for number, face in enumerate(FACES)}

_Faces: TypeAlias = dict[int, list[str]]  # by kind of card, the face of each copy


class _Listed(NamedTuple):
    """A card as a position lists it, before it is checked."""

    place: Place
    seat: int
    text: object


def read_position(given: object, seed: int, defaults: Mapping[str, Any]) -> tuple[Options, Structs]:
    """Check a position, and set up its state.

    Args:
        given: A mapping, or the path of a JSON file. `docs/bang.md` lists its keys.
        seed: Decides which copy a card's bare name gets, and the order of the cards that are not listed.
        defaults: Options that apply unless the position sets them.

    Returns:
        The position's options, and an array of one state that the engine's `deal` runs on to its first decision.

    Raises:
        ValueError: If the position is malformed or impossible.
    """
    options, blanks = prepare(given, defaults)
    return options, blanks(np.array([seed], np.int64))


def prepare(given: object, defaults: Mapping[str, Any]) -> tuple[Options, Callable[[Ints], Structs]]:
    """`read_position` for many seeds: it returns the options, and a function from seeds to states."""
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
    outcome = Outcome(victory(state))
    if outcome != Outcome.UNDECIDED:
        raise ValueError(f"The game is already decided: its outcome is {outcome.label!r}.")
    if not state.players[state.turn].in_play:
        raise ValueError(f"Seat {state.turn} is eliminated and cannot have the turn.")
    mark_last_two(state, Outcome.UNDECIDED)
    first_step = look_up("phase", position.get("phase", "play"), _PHASES)
    push_step(state, first_step, state.turn)

    def blanks(seeds: Ints) -> Structs:
        copies = repeated(states, len(seeds))
        place_cards(copies, seeds, copy_of(wanted))  # it writes to its last argument
        return copies

    return options, blanks


def _read_options(given: object, entries: list[Json], defaults: Mapping[str, Any]) -> Options:
    """The defaults, then the position's own options, then the roles and characters of its players."""
    own = known_keys("option", given, OPTION_NAMES)
    merged = {**defaults, **own}
    _check_player_count(len(entries), has_role_counts=merged.get("role_counts") is not None)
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
    options = Options.read(merged | seating)
    if "random" in (options.characters or ()):
        raise ValueError("A position's character is a name or 'none', not 'random'.")
    for name in ("roles", "characters"):
        if own.get(name) is not None and replace(options, **{name: own[name]}) != options:
            raise ValueError(f"The option {name}={own[name]!r} disagrees with the position's players.")
    return options


def _check_player_count(players: int, has_role_counts: bool) -> None:
    fewest = house_rules.FEWEST_PLAYERS if has_role_counts else min(ROLE_COUNTS)
    what = "The number of players"
    if players < fewest and not has_role_counts:
        what += ", without the option role_counts,"
    whole_number(what, players, fewest, max(ROLE_COUNTS))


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
        player.elimination_order = state.eliminated
        player.eliminated_turn = 0
    player.role_shown = player.walker or not player.in_play or is_dealt_openly(state, seat)


def _named_cards(position: Json, entries: list[Json], options: Options, sheriff: int) -> Structs:
    """The `Named` cards of a position, checked against the deck and the rules for cards in play."""
    cards = _listed_cards(position, entries)
    printed = CARDS[[options.printed[card] for card in options.card_numbers()]]
    deck: _Faces = defaultdict(list)
    for kind, face in zip(printed["kind"].tolist(), printed["face"].tolist(), strict=True):
        deck[kind].append(FACES[face])
    unclaimed = {kind: faces.copy() for kind, faces in deck.items()}
    # As in `place_cards`, the cards with faces claim their copies first.
    with_faces = [index for index, card in enumerate(cards) if ":" in str(card.text)]
    bare = [index for index, card in enumerate(cards) if ":" not in str(card.text)]
    copies = {index: _claim_copy(cards[index].text, unclaimed, deck, options) for index in with_faces + bare}

    on_tables = [index for index, card in enumerate(cards) if card.place == Place.TABLE]
    for seat in range(options.players):
        kinds = [copies[index][0] for index in on_tables if cards[index].seat == seat]
        _check_table(kinds, seat, seat == sheriff, options)
    return np.array([(card.place, card.seat, *copies[index], NO_CARD) for index, card in enumerate(cards)], Named.DTYPE)


def _listed_cards(position: Json, entries: list[Json]) -> list[_Listed]:
    cards = []
    for place in (Place.DECK, Place.DISCARD):
        texts = listed(place.label, position.get(place.label, []))
        cards += [_Listed(place, 0, text) for text in texts]
    for seat, entry in enumerate(entries):
        for place in (Place.HAND, Place.TABLE):
            texts = listed(f"The {place.label} of seat {seat}", entry.get(place.label, []))
            cards += [_Listed(place, seat, text) for text in texts]
    return cards


def _claim_copy(text: object, unclaimed: _Faces, deck: _Faces, options: Options) -> tuple[int, int]:
    """Take a copy of the card `name` or `name:face` from `unclaimed`. Give its kind, and its face or ANY_FACE."""
    name, colon, face = text.partition(":") if isinstance(text, str) else (text, "", "")
    kind = options.kind_number(name)
    face = face.strip().lower()
    faces = deck.get(kind, [])
    faces_left = unclaimed.get(kind, [])
    if colon and face in faces_left:
        faces_left.remove(face)
        return kind, _FACE_NUMBERS[face]
    if not colon and faces_left:
        faces_left.pop()
        return kind, ANY_FACE

    if colon and faces and face not in faces:
        raise ValueError(f"There is no card {text!r}: the faces of {name!r} are {', '.join(dict.fromkeys(faces))}.")
    copies = faces.count(face) if colon else len(faces)
    raise ValueError(f"Too many copies of {text!r}: the deck of this game has {copies}.")


def _check_table(kinds: list[int], seat: int, is_sheriff: bool, options: Options) -> None:
    for index, kind in enumerate(kinds):
        name = options.kind_names[kind]
        if FACTS[kind].colour == Colour.BROWN:
            raise ValueError(f"{name!r} is a brown card and cannot be on the table of seat {seat}.")
        if kind in kinds[:index]:
            raise ValueError(
                f"Seat {seat} has {name!r} twice on the table, but a player can have only one copy of a card in play."
            )
        if kind == Kind.JAIL and is_sheriff:
            raise ValueError(f"The {options.names.roles[Role.SHERIFF]} cannot have {name!r} on the table.")
    weapons = [options.kind_names[kind] for kind in kinds if FACTS[kind].effect == Effect.WEAPON]
    if len(weapons) > 1:
        raise ValueError(f"Seat {seat} has two weapons: {weapons[0]!r} and {weapons[1]!r}.")


def card_names(options: Options, pile: Pile) -> list[str]:
    """A pile's cards as `name:face`. For the deck and the discard pile, the top card is last."""
    size = pile.size
    if not size:  # most are empty, and a view lists many
        return []
    names = options.card_labels
    return [names[card] for card in pile.cards[:size]]


def snapshot(options: Options, state: State) -> Json:
    """The whole table, secrets included, in the form of a position."""
    has_drawn = state.depth == 0 or state.tasks[0].step in (Step.PLAY, Step.DISCARD)
    position = {
        "options": {name: value for name, value in options.as_json().items() if _is_in_snapshots(name, value)},
        "turn": state.turn,
        "phase": "play" if has_drawn else "start",
        "players": [_player_entry(options, state.players[seat]) for seat in range(options.players)],
        "deck": card_names(options, state.deck)[::-1],
        "discard": card_names(options, state.discard)[::-1],
    }
    if state.store.size:
        position["store"] = card_names(options, state.store)
    return position


def _is_in_snapshots(option: str, value: object) -> bool:
    if option in house_rules.DEFAULTS:
        return bool(value != house_rules.DEFAULTS[option])
    return option not in _SEATING_OPTIONS


def _player_entry(options: Options, player: Player) -> Json:
    entry = {
        "role": options.names.roles[player.role],
        "character": options.names.characters[player.character],
        "life": player.life,
        "hand": card_names(options, player.hand),
        "table": card_names(options, player.table),
    }
    if options.walkers:
        entry["walker"] = player.walker
    return entry

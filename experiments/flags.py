"""Reading the command line's free-form parts: a game's own options, and `--seat`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agents.games import rules_of
from tabletop.checks import plain, suggestion

_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def game_options(game: str, words: Sequence[str], own_flags: Sequence[str] = ()) -> dict[str, Any]:
    """`--players 5 --official --no-binding --without duel,jail` as keyword arguments. JSON is read as JSON."""
    defaults = rules_of(game).options
    options: dict[str, Any] = {}
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        if not word.startswith("--"):
            raise ValueError(f"Unexpected argument {word!r}.")
        flag, equals, text = word.partition("=")
        name = plain(flag.removeprefix("--"))
        if not equals and isinstance(defaults.get(name.removeprefix("no_")), bool):
            stated = waiting and waiting[0].lower() in _WORDS and name in defaults
            name, value = name.removeprefix("no_"), _WORDS[waiting.pop(0).lower()] if stated else name in defaults
        elif name not in defaults:
            raise _unknown_flag(game, flag, defaults, own_flags)
        elif equals or (waiting and not waiting[0].startswith("--")):
            value = _value(flag, text if equals else waiting.pop(0))
        else:
            raise ValueError(f"{flag} needs a value.")
        if name in options and not isinstance(defaults[name], list):
            raise ValueError(f"{flag} is given twice.")
        options[name] = [*options.get(name, []), *_as_list(value)] if isinstance(defaults[name], list) else value
    return options


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unknown_flag(game: str, flag: str, defaults: Mapping[str, Any], own_flags: Sequence[str]) -> ValueError:
    flags = [f"--{name.replace('_', '-')}" for name in defaults]
    return ValueError(
        f"Unknown option {flag}.{suggestion(flag, [*flags, *own_flags])} The options of {game} are {', '.join(flags)}."
    )


def _value(flag: str, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith(("[", "{")):
            raise ValueError(f"The value of {flag} is not valid JSON: {error}.") from None
    return [part.strip() for part in text.split(",")] if "," in text else _WORDS.get(text.lower(), text)


def seat_agents(entries: Sequence[str] | None) -> dict[str, str]:
    seats: dict[str, str] = {}
    for entry in entries or ():
        place, equals, agent = entry.partition("=")
        if not (place and equals and agent):
            raise ValueError(f"--seat takes ROLE=AGENT or NUMBER=AGENT, not {entry!r}.")
        if place in seats:
            raise ValueError(f"{place!r} is given an agent twice.")
        seats[place] = agent
    return seats

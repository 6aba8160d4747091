"""Reading a game's options from a command line. Typer cannot, because it has no switch with an optional value."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agents.games import rules_of
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import number_in, plain, suggestion

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def split_options(
    game: str, words: Sequence[str], command_flags: Sequence[str] = (), flags_with_values: Sequence[str] = ()
) -> tuple[Json, list[str]]:
    """Take a game's options out of a command line.

    Args:
        game: A game's name, or an env id.
        words: The command line, after the command's name.
        command_flags: The command's own flags, which are left alone.
        flags_with_values: Those of them that take the next word as their value.

    Returns:
        The options as keyword arguments, and the words that are left for Typer.

    Raises:
        ValueError: If a flag is unknown, is repeated, or lacks its value.
    """
    defaults = rules_of(game).options
    unread = list(words)
    options: Json = {}
    rest = []
    while unread:
        word = unread.pop(0)
        flag, equals, text = word.partition("=")
        if not word.startswith("--") or flag == "--" or flag in command_flags:
            rest.append(word)
            if word in flags_with_values and unread:
                rest.append(unread.pop(0))
            continue

        name = plain(flag.removeprefix("--"))
        switch_name = name.removeprefix("no_")
        if not equals and isinstance(defaults.get(switch_name), bool):
            is_negated = name != switch_name
            value = False if is_negated else _take_switch_value(unread)
            name = switch_name
        elif name in defaults:
            value = _parse_value(flag, text if equals else _take_value(flag, unread))
        else:
            raise _unknown_flag(game, flag, defaults, command_flags)

        if isinstance(defaults[name], list):  # such a flag can be repeated
            options.setdefault(name, []).extend(value if isinstance(value, list) else [value])
        elif name in options:
            raise ValueError(f"{flag} is given twice.")
        else:
            options[name] = value
    return options, rest


def _take_switch_value(unread: list[str]) -> bool:
    """A switch is on, unless a word such as `false` follows it."""
    if unread and unread[0].lower() in _BOOLEANS:
        return _BOOLEANS[unread.pop(0).lower()]
    return True


def _take_value(flag: str, unread: list[str]) -> str:
    if not unread or unread[0].startswith("--"):
        raise ValueError(f"{flag} needs a value.")
    return unread.pop(0)


def _unknown_flag(game: str, flag: str, defaults: Mapping[str, Any], command_flags: Sequence[str]) -> ValueError:
    game_flags = [f"--{name.replace('_', '-')}" for name in defaults]
    hint = suggestion(flag, [*game_flags, *command_flags])
    return ValueError(f"Unknown option {flag}.{hint} The options of {game} are {', '.join(game_flags)}.")


def _parse_value(flag: str, text: str) -> Any:
    """The first of these that fits: JSON, a mapping `a=1,b=2`, a list `a,b`, a boolean, or the text itself."""
    try:
        return json.loads(text, parse_float=number_in)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith(("[", "{")):
            raise ValueError(f"The value of {flag} is not valid JSON: {error}.") from None
    if "=" in text:
        return _parse_mapping(flag, text)
    if "," in text:
        return [part.strip() for part in text.split(",")]
    return _BOOLEANS.get(text.lower(), text)


def _parse_mapping(flag: str, text: str) -> Json:
    """`beer=3,duel=5`, or with dots for nested names: `beer.amount=2`."""
    mapping: Json = {}
    for entry in text.split(","):
        key, equals, value = (part.strip() for part in entry.partition("="))
        outer, dot, inner = key.rpartition(".")
        is_nested = dot and not inner.startswith(" ")  # the dot in `Rev. Carabine` is part of a name
        target = mapping.setdefault(outer, {}) if is_nested else mapping
        name = inner if is_nested else key
        if not equals or not isinstance(target, dict) or name in target:
            raise ValueError(f"{flag} takes NAME=VALUE for each name once, with commas between; not {text!r}.")
        target[name] = _parse_value(flag, value)
    return mapping

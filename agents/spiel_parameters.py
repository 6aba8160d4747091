"""A game's options as OpenSpiel's parameters, which are numbers, switches and text.

OpenSpiel stores a game as its name, such as `python_bang(players=5)`, and splits that at each `,` and `=`. So lists and
mappings are written without them:

    without=duel+jail
    deck=beer:3+duel:5
    cards=beer.amount:2
    loot_deck=amount:8;ante:1;symbol:brute+amount:9;ante:1
"""

import json
import re
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from agents.games import rules_of
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import number_in

UNSET = -1
"""The default of a number that may be left out. OpenSpiel fills in defaults, and does not say which were given."""


def default_parameters(name: str) -> Json:
    """Each parameter of a game with its default, which also tells OpenSpiel its type."""
    return parameters_of(rules_of(name)) | {"players": UNSET}  # other options may imply the number of players


def parameters_of(rules: Ruleset) -> Json:
    """The parameters that stand for these rules."""
    parameters: Json = {"env_id": rules.env_id}
    for key, value in rules.options.items():
        if isinstance(value, int | float):
            parameters[key] = value
        elif value is None:
            parameters[key] = UNSET if int in _types_of(rules, key) else ""
        else:
            parameters[key] = _as_text(value)
    return parameters


def rules_from(name: str, parameters: Json) -> Ruleset:
    """The rules that OpenSpiel's parameters stand for.

    Raises:
        ValueError: If an option is invalid, or two conflict.
    """
    defaults = default_parameters(name)
    usual_rules = rules_of(name)
    options = {}
    for key, value in parameters.items():
        if key == "env_id" or value == defaults.get(key):
            continue
        options[key] = _from_text(key, value, _types_of(usual_rules, key)) if isinstance(value, str) else value
    rules = rules_of(parameters.get("env_id", name), **options)
    if rules.name != name:
        raise ValueError(f"{rules.env_id} is not an environment id of {name}.")
    return rules


def _types_of(rules: Ruleset, option: str) -> list[Any]:
    """The types that an option accepts, such as `[Sequence, str, NoneType]`."""
    hint = get_type_hints(rules.options_type).get(option)
    choices = get_args(hint) if isinstance(hint, UnionType) else [hint]
    declared = [get_origin(choice) or choice for choice in choices]
    return [*declared, type(rules.options.get(option))]  # a game need not declare them


def _as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return "+".join(_entries(value))
    if isinstance(value, Sequence) and not isinstance(value, str):
        return "+".join(";".join(_entries(item)) if isinstance(item, Mapping) else str(item) for item in value)
    return str(value)


def _entries(mapping: Mapping[str, object]) -> list[str]:
    entries = []
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            entries += [f"{key}.{entry}" for entry in _entries(value)]
        elif value is not None:
            entries.append(f"{key}:{value}")
    return entries


def _from_text(option: str, text: str, types: Sequence[Any]) -> object:
    """A dict of parameters is never split, so there the text may also be JSON, or as on the command line."""
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{option} is not valid JSON: {error}") from None
    items = re.split("[+,]", text.replace("=", ":"))
    if Mapping in types or dict in types:
        return _mapping_from(option, items)
    if str in types and len(items) == 1:
        return text
    return [_mapping_from(option, item.split(";")) if ":" in item else item for item in items]


def _mapping_from(option: str, entries: Sequence[str]) -> Json:
    mapping: Json = {}
    for entry in entries:
        path, colon, text = entry.partition(":")
        if not colon:
            raise ValueError(f"An entry of {option} is written NAME:VALUE, not {entry!r}.")
        outer, _, key = path.rpartition(".")
        inner = mapping.setdefault(outer, {}) if outer else mapping
        if not isinstance(inner, dict) or key in inner:
            raise ValueError(f"{option} gives {path!r} twice.")
        inner[key] = number_in(text)
    return mapping

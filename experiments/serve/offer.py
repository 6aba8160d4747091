"""The games and the agents that a request may name. No text from a request is ever read as an agent's name or path."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agents.games import rules_of
from agents.names import agent_spec, code_named
from agents.specs import Origin
from agents.text.openai_api import PREFIX as MODEL_PREFIX
from experiments.serve.opponents import Opponents
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import unknown
from tabletop.registry import working_games

DEFAULT_AGENTS = ("expert", "pretrained", "heuristic", "random")
_MOST_CACHED = 64  # sets of rules, and lineups
_LABELLED = re.compile(r"(?P<label>\w[\w -]*)=(?P<name>.+)", re.DOTALL)


class Edition(NamedTuple):
    id: str
    title: str
    game: str
    options: Json


_WALKING_DEAD = {"edition": "walking_dead"}
_EDITIONS = [
    Edition("bang", "BANG!", "bang", {}),
    Edition("walking_dead", "BANG! The Walking Dead", "bang", _WALKING_DEAD),
    Edition("expansion", "The Walking Dead, with its expansion", "bang", _WALKING_DEAD | {"expansion": True}),
    Edition("walkers", "The Walking Dead, with Walkers", "bang", _WALKING_DEAD | {"walkers": True}),
    Edition(
        "expansion_walkers",
        "The Walking Dead, with its expansion and Walkers",
        "bang",
        _WALKING_DEAD | {"expansion": True, "walkers": True},
    ),
    Edition("million", "Millions of Dollars", "million", {}),
]


class Offer:
    """What the command line offers.

    Args:
        agents: Each is an agent's name, or `LABEL=NAME`. Browsers are shown only the labels.

    Attributes:
        games: An entry for each game and edition that some agent can play, as the start page needs it.

    Raises:
        ValueError: If an agent can play no game, or two have the same label.
    """

    def __init__(self, agents: Sequence[str]) -> None:
        self._names: dict[str, str] = {}  # by label
        for given in dict.fromkeys(agents):
            labelled = _LABELLED.fullmatch(given)
            name = labelled["name"] if labelled else given
            label = labelled["label"].strip() if labelled else public_name(name)
            if label.lower() in map(str.lower, self._names):
                raise ValueError(f"Two agents would be shown as {label!r}. Give one a label, as in --agent B={name}.")
            self._names[label] = name
        self._opponents = lru_cache(_MOST_CACHED)(_build_opponents)
        self._faults: dict[str, ValueError] = {}  # by label: why it cannot play the first game that it cannot
        entries = [self._entry(edition) for edition in _editions()] if agents else []
        self.games = [entry for entry in entries if entry["agents"]]
        for label in self._names:
            if not any(label in entry["agents"] for entry in self.games):
                raise self._faults[label]

    def agent_named(self, given: object, rules: Ruleset) -> str:
        """The offered agent that a request means. By default it is the first that plays by these rules."""
        if given is None:
            fitting = (name for label, name in self._names.items() if self._can_play(label, rules))
            if name := next(fitting, None):
                return name
            raise ValueError("None of this server's agents plays this game with these options.")
        for label, name in self._names.items():
            if isinstance(given, str) and (given == name or given.strip().lower() == label.lower()):
                if not self._can_play(label, rules):
                    raise ValueError(f"The agent {label!r} does not play this game with these options.")
                return name
        raise unknown("agent", given, self._names)

    def has(self, name: str) -> bool:
        return name in self._names.values()

    def label_of(self, name: str) -> str:
        """What a browser may be told of the agent with this name."""
        return next((label for label, each in self._names.items() if each == name), None) or public_name(name)

    def opponents(self, rules: Ruleset, table: str, seats: Mapping[str, str]) -> Opponents:
        """These agents, built once. The names must be the command line's or the study's."""
        return self._opponents(rules, table, tuple(seats.items()))

    def _can_play(self, label: str, rules: Ruleset) -> bool:
        try:
            self.opponents(rules, self._names[label], {})
        except ValueError as error:
            self._faults.setdefault(label, error)
            return False
        return True

    def _entry(self, edition: Edition) -> Json:
        rules = shared_rules(edition.game, edition.options)
        sizes = rules.table_sizes()
        by_size = {size: rules_of(edition.game, **edition.options, players=size) for size in sizes}
        return edition._asdict() | {
            "sizes": sizes,
            "roles": {str(size): roles_dealt(sized, rules.role_names) for size, sized in by_size.items()},
            "agents": [label for label in self._names if self._can_play(label, rules)],
        }


def roles_dealt(rules: Ruleset, names: Sequence[str]) -> list[str]:
    """Those of a game's roles, which are listed by number, that somebody at this table can hold."""
    return [name for number, name in enumerate(names) if rules.most_seats_with(number)]


def shared_rules(game: str, options: Mapping[str, object]) -> Ruleset:
    """`rules_of`, but equal rules are one object, which keeps what it has worked out."""
    rules = rules_of(game, **options)
    return _rules(rules.env_id, json.dumps(rules.options))


def public_name(name: str) -> str:
    """An agent's name without any folder or address."""
    if name.strip().lower().startswith(MODEL_PREFIX):
        name = re.split("[@,]", name.strip()[len(MODEL_PREFIX) :])[0]
    elif code := code_named(name):
        return code.class_name
    return Path(name.strip()).name.removesuffix(".safetensors")


def is_shipped(name: str, rules: Ruleset) -> bool:
    """Whether an agent comes with the package, so that a saved game may bring it back without anybody's leave."""
    try:
        spec = agent_spec(name, rules)
    except (ValueError, OSError):
        return False
    return spec.origin is Origin.DATA and not spec.user_files


@lru_cache(_MOST_CACHED)
def _rules(env_id: str, options: str) -> Ruleset:
    return rules_of(env_id, **json.loads(options))


def _build_opponents(rules: Ruleset, table: str, seats: tuple[tuple[str, str], ...]) -> Opponents:
    return Opponents(rules, table, dict(seats))


def _editions() -> list[Edition]:
    """Ours, and then each game that another package has registered."""
    ours = {edition.game for edition in _EDITIONS}
    return _EDITIONS + [Edition(game, game.title(), game, {}) for game in working_games() if game not in ours]

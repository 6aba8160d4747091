"""From the ways in which users name agents to a lineup."""

import dataclasses
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from agents.bots import load_class, python_agent
from agents.games import heuristics_of
from agents.network.files import POLICY_FILE, load_policy
from agents.pretrained import pretrained_file
from agents.search import BUDGET, Search
from tabletop.core.fingerprints import digest
from tabletop.core.moves import Move
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import known_keys, number_in, suggestion, valid_seed, whole_number
from tabletop.jit.structs import mirror
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, Lineup, PythonAgent
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.encoders import make_encoder
from tabletop.sim.game import Game

BASELINE = "heuristic_v1"
"""The heuristics' name with its version. They are frozen: a better player gets a new name."""


class Tuned(NamedTuple):
    name: str
    style: str
    weights: Mapping[str, float]


def heuristic(style: str = "heuristic", *, name: str | None = None, **weights: float) -> Tuned:
    """A built-in style with some of its weights changed. It still runs compiled."""
    changes = ", ".join(f"{key}={value}" for key, value in weights.items())
    return Tuned(name or f"{style}({changes})", style, weights)


def built_in(rules: Ruleset) -> dict[str, Mapping[str, Any]]:
    return {"heuristic": {}} | {f"heuristic:{name}": style for name, style in heuristics_of(rules).styles.items()}


def make_agent(choice: Any, rules: Ruleset) -> Agent:
    agent = _resolve(choice, rules)
    if not isinstance(agent, CompiledAgent) and make_encoder(rules, agent.encoder).name == "oracle":
        return dataclasses.replace(agent, name=f"oracle:{agent.name}")  # results must show that it saw everything
    return agent


class Name(NamedTuple):
    """What an agent's name refers to. Working that out runs nothing."""

    kind: Literal["random", "heuristic", "search", "policy", "bot", "unknown"]
    label: str  # in results
    detail: str = ""  # a heuristic's style, or a bot's class
    file: Path | None = None


def parse_name(text: str, rules: Ruleset | None) -> Name:
    """Without rules, the names that depend on the game are unknown."""
    word = text.strip().lower()
    if word == "random":
        return Name("random", word)
    if word.partition(":")[0] == "search":
        return Name("search", word)
    if rules is not None and (style := word.replace(BASELINE, "heuristic", 1)) in built_in(rules):
        return Name("heuristic", word, style)
    if rules is not None and word == "pretrained":
        return Name("policy", word, file=pretrained_file(rules))
    file, _, class_name = text.rpartition(":")
    if file.lower().endswith(".py"):
        return Name("bot", text, class_name, Path(file).expanduser())
    path = Path(text).expanduser()
    path = path / POLICY_FILE if path.is_dir() else path
    is_policy = word and path.is_file() and not word.endswith(".py")
    return Name("policy", text, file=path) if is_policy else Name("unknown", text)


def _resolve(choice: Any, rules: Ruleset) -> Agent:
    if isinstance(choice, Tuned):
        return _compiled(choice, rules)
    if not isinstance(choice, str | os.PathLike):
        return python_agent(choice)
    match parse_name(os.fspath(choice), rules):
        case Name("random", label):
            return CompiledAgent(label)
        case Name("heuristic", label, style):
            return _compiled(Tuned(label, style, {}), rules)
        case Name("search", label):
            _, colon, text = label.partition(":")
            budget = whole_number("The budget in search:BUDGET", number_in(text) if colon else BUDGET, 1, 10**9)
            return PythonAgent(label, "flat", lambda: Search(rules, budget), is_built_in=True)
        case Name("policy", label, _, Path() as file):
            return load_policy(file, label, rules)
        case Name("bot", label, class_name, Path() as file):
            return python_agent(load_class(file, class_name), label)
    raise _unknown_agent(os.fspath(choice), rules)


def _unknown_agent(text: str, rules: Ruleset) -> ValueError:
    if text.strip().lower().endswith(".py"):
        return ValueError(f"Name the bot's class too, as in {text}:MyBot.")
    if "/" in text or Path(text).suffix:
        return ValueError(
            f"There is no policy at {text}: it must be a .safetensors file or a folder with {POLICY_FILE}."
        )
    names = ["random", *built_in(rules), "search", "pretrained"]
    near = suggestion(text, names) or suggestion(f"heuristic:{text}", [name for name in names if text.lower() in name])
    return ValueError(
        f"Unknown agent {text!r}.{near} An agent of {rules.name} is one of {', '.join(names)}, "
        "a policy's path, or file.py:Class."
    )


def _compiled(tuned: Tuned, rules: Ruleset) -> CompiledAgent:
    styles, weights_type = built_in(rules), heuristics_of(rules).weights_type
    style = styles.get(tuned.style, styles.get(f"heuristic:{tuned.style}"))
    if style is None:
        raise _unknown_agent(tuned.style, rules)
    changes = known_keys("weight", tuned.weights, weights_type.FIELDS)
    for key, value in changes.items():
        if not isinstance(value, numbers.Real) or not np.isfinite(float(value)):
            raise ValueError(f"The weight {key} must be a finite number, not {value!r}.")
    return CompiledAgent(tuned.name, weights_type.array(**{**style, **changes}))


def make_lineup(rules: Ruleset, table: Any, seats: Mapping[Any, Any] | None = None) -> Lineup:
    """`seats` maps a role, which means every seat that holds it, or a seat's number to an agent."""
    if seats is not None and not isinstance(seats, Mapping):
        raise ValueError(f"seats must map roles or seat numbers to agents, and is {seats!r}.")
    choices = [table]
    by_role: dict[int, int] = {}
    by_seat: dict[int, int] = {}
    for key, choice in (seats or {}).items():
        named = place_named(rules, key)
        places, place = (by_role, rules.role_number(named)) if isinstance(named, str) else (by_seat, named)
        if place in places:
            raise ValueError(f"{key!r} is given an agent twice.")
        if choice not in choices:
            choices.append(choice)
        places[place] = choices.index(choice)
    agents = [make_agent(choice, rules) for choice in choices]
    for index, agent in enumerate(agents):  # two objects of one class must not share their rows of a report
        if not isinstance(choices[index], str) and any(agent.name == earlier.name for earlier in agents[:index]):
            agents[index] = dataclasses.replace(agent, name=f"{agent.name}#{index}")
    return Lineup(rules, heuristics_of(rules), agents, by_role, by_seat)


def place_named(rules: Ruleset, key: Any) -> str | int:
    """A role under this game's own name for it, or a seat's number, which may come as text."""
    if isinstance(key, str) and not key.strip().removeprefix("-").isdecimal():
        number = rules.role_number(key)
        return rules.role_names[number]
    return whole_number("A seat", int(key) if isinstance(key, str) else key, 0, rules.players - 1)


def files_of(choice: Any, rules: Ruleset | None = None) -> list[Path]:
    """The bot file or policy file that an agent's name refers to, if any."""
    file = parse_name(os.fspath(choice), rules).file if isinstance(choice, str | os.PathLike) else None
    return [file] if file is not None and file.is_file() else []


def choose(agent: Any, game: Game, seed: int | None = None) -> Move:
    """The move that any agent makes for a game's current seat. This is for your own loops; matches are far faster.

    One seed can serve a whole game: each seat and decision gets draws of its own from it.
    """
    seat, rules, seed = game.current_seat, game.rules, valid_seed(seed)
    if seat is None:
        raise ValueError("The game is over, so there is no move to choose.")
    seed = one_way_seed(seed, game.event_count)  # every decision logs an event, and their count is public
    player, rng = make_agent(agent, rules), np.random.default_rng(seed)
    if isinstance(player, ArrayAgent):
        observation, mask = make_encoder(rules, player.encoder).one(game.states, seat)
        choice: Any = player.decide(observation[None], mask[None], rng.random(1))[0]
    elif not isinstance(player, CompiledAgent):
        choice = player.make().act(Turn(game.with_encoder(player.encoder), rng))
    elif player.weights is None:
        choice = rng.choice(game.legal_actions())
    else:
        heuristics, stream = heuristics_of(rules), Rng.array()[0]
        seed_stream(stream, seed, 0)
        choice = heuristics.choose(mirror(game.states), player.weights[0], heuristics.scratch_type.array()[0], stream)
    return rules.move(game.legal_action(choice), seat)


def trusted_choice(name: str, rules: Ruleset) -> str | None:
    """How to ask for an agent that a file names, if it is built in or a policy here. A file never makes code run."""
    return None if _stored(name, rules).kind in ("bot", "unknown") else name.removeprefix("oracle:")


def policy_hash(name: str, rules: Ruleset) -> str | None:
    """It tells whether the file behind a learned agent's name is still the one that played."""
    kind, _, _, file = _stored(name, rules)
    return digest(file.read_bytes()) if kind == "policy" and file is not None else None


def policy_hashes(lineup: Lineup) -> dict[str, str]:
    names = [agent.name for agent in lineup.agents if isinstance(agent, ArrayAgent)]
    return {name: found for name in names if (found := policy_hash(name, lineup.rules))}


def _stored(name: str, rules: Ruleset) -> Name:
    try:
        return parse_name(name.removeprefix("oracle:"), rules)
    except (ValueError, OSError, RuntimeError):  # any text can be a name: one too long for a path, or `~nobody/x.y`
        return Name("unknown", name)

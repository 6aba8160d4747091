"""From the ways in which users name agents to a lineup."""

import dataclasses
import numbers
import os
import re
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from agents import expert, look_ahead
from agents.bots import Maker, Named, is_bot, load_class, python_agent, version_of
from agents.games import heuristics_of, rules_of
from agents.network.files import POLICY_FILE, load_policy, read_policy
from agents.network.hashes import file_hash
from agents.own_networks import OwnNetwork, own_network
from agents.pools import members as pools
from agents.pretrained import pretrained_file
from agents.restricting import Restricted
from agents.search import BUDGET, Search
from agents.text import openai_api
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import known_keys, number_in, suggestion, whole_number
from tabletop.inputs.files import user_path
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, Lineup, PythonAgent
from tabletop.registry import game_names
from tabletop.sim.encoders import make_encoder

BASELINE = "heuristic_v1"
"""The heuristics' name with its version. They are frozen: a better player gets a new name."""


class Tuned(NamedTuple):
    name: str
    style: str
    weights: Mapping[str, float]

    def __hash__(self) -> int:  # so that it can be a key of `opponents`
        return hash((self.name, self.style))


def heuristic(style: str = "heuristic", *, name: str | None = None, **weights: float) -> Tuned:
    """A built-in style with some of its weights changed. It still runs compiled."""
    changes = ", ".join(f"{key}={value}" for key, value in weights.items())
    return Tuned(name or f"{style}({changes})", style, weights)


def built_in(rules: Ruleset) -> dict[str, Mapping[str, Any]]:
    return {"heuristic": {}} | {f"heuristic:{name}": style for name, style in heuristics_of(rules).styles.items()}


def make_agent(choice: Any, rules: Ruleset) -> Agent:
    agent = _resolve(choice, rules)
    encoders = [ban.encoder for ban in agent.bans] + ([] if isinstance(agent, CompiledAgent) else [agent.encoder])
    if "oracle" in [make_encoder(rules, each).name for each in encoders]:
        return dataclasses.replace(agent, name=f"oracle:{agent.name}")  # results must show that it saw everything
    return agent


class Name(NamedTuple):
    """What an agent's name refers to. Working that out runs nothing."""

    kind: Literal[
        "random", "heuristic", "search", "look_ahead", "script", "policy", "bot", "network", "model", "unknown"
    ]
    label: str  # in results
    detail: str = ""  # a heuristic's style, or a class
    file: Path | None = None
    weights: Path | None = None  # of a user's own network


def parse_name(text: str, rules: Ruleset | None) -> Name:
    """Without rules, the names that depend on the game are unknown."""
    word = text.strip().lower()
    if word == "random":
        return Name("random", word)
    if word.startswith(openai_api.PREFIX):
        return Name("model", text)
    if word.partition(":")[0] == "search":
        return Name("search", word)
    if rules is not None and (style := word.replace(BASELINE, "heuristic", 1)) in built_in(rules):
        return Name("heuristic", word, style)
    if rules is not None and word == "pretrained":
        return Name("policy", word, file=pretrained_file(rules))
    if rules is not None and word in expert.RUNS:
        return Name("policy", word, file=expert.expert_file(word, rules))
    if rules is not None and f"{word}:".startswith(f"{expert.SEARCH}:"):
        return Name("look_ahead", word, file=expert.expert_file("expert", rules))
    if rules is not None and word.startswith((pools.TEST, pools.VALIDATION)) and word in pools.members(rules.name):
        is_script = word in pools.scripts(rules.name)
        return Name("script", word) if is_script else Name("policy", word, file=pools.policy_file(word, rules))
    if found := re.fullmatch(r"(.+?\.py):(\w+)@(.+)", text, re.IGNORECASE):
        return Name("network", text, found[2], user_path(found[1]), _policy_file(found[3]))
    file, _, class_name = text.rpartition(":")
    if file.lower().endswith(".py"):
        return Name("bot", text, class_name, user_path(file))
    path = _policy_file(text)
    is_policy = word and path.is_file() and not word.endswith(".py")
    return Name("policy", text, file=path) if is_policy else Name("unknown", text)


def _policy_file(text: str) -> Path:
    path = user_path(text)
    return path / POLICY_FILE if path.is_dir() else path


def as_text(choice: Any) -> Any:
    """Any agent as a name that settings can hold, and anything else as it is."""
    return Named(choice) if is_bot(choice) or isinstance(choice, Tuned | OwnNetwork | Restricted) else choice


def is_in_memory(choice: Any) -> bool:
    """Whether an agent has code that no file holds, so that nothing stored can tell it from another of its name."""
    return is_bot(_itself(choice)) or isinstance(_itself(choice), OwnNetwork | Restricted)


def is_unknowable(choice: Any) -> bool:
    """Whether it is in memory and has no version, so that stopped work cannot go on with it."""
    own = _itself(choice)
    if isinstance(own, Restricted) and is_unknowable(own.agent):
        return True
    return is_in_memory(own) and version_of(own) is None


def versions_of(choice: Any) -> list[str]:
    own = _itself(choice)
    version = version_of(own) if is_in_memory(own) else None
    inner = [*versions_of(own.agent), *[own.agent] * is_name(own.agent)] if isinstance(own, Restricted) else []
    return [*map(str, inner), *([] if version is None else [version])]


def _itself(choice: Any) -> Any:
    return choice.agent if isinstance(choice, Named) else choice


def _resolve(choice: Any, rules: Ruleset) -> Agent:
    if isinstance(choice, Named):
        _check_is_free(choice, rules)
        return _resolve(choice.agent, rules)
    if isinstance(choice, Tuned):
        return _compiled(choice, rules)
    if isinstance(choice, Restricted):
        if "+" not in choice.name:  # as in the default names, such as search:30+ban
            _check_is_free(choice.name, rules)
        free = _resolve(choice.agent, rules)
        return dataclasses.replace(free, name=choice.name, bans=(choice.ban, *free.bans))
    if isinstance(choice, OwnNetwork):
        return python_agent(choice.player(rules))
    if not isinstance(choice, str | os.PathLike):
        return python_agent(choice)
    match parse_name(os.fspath(choice), rules):
        case Name("random", label):
            return CompiledAgent(label)
        case Name("heuristic", label, style):
            return _compiled(Tuned(label, style, {}), rules)
        case Name("search", label):
            return PythonAgent(
                label, "flat", partial(Search, rules, _budget(label, "search", BUDGET)), is_built_in=True
            )
        case Name("look_ahead", label, _, Path() as file):
            budget = _budget(label, expert.SEARCH, look_ahead.BUDGET)
            bot = look_ahead.LookAhead(rules, load_policy(file, label, rules), budget)
            return PythonAgent(label, "flat", Maker(bot, None), is_built_in=True)
        case Name("model", label):
            return python_agent(openai_api.openai_agent(label))
        case Name("script", label):
            return ArrayAgent(label, "flat", pools.scripts(rules.name)[label](rules))
        case Name("policy", label, _, Path() as file):
            return load_policy(file, label, rules)
        case Name("bot", label, class_name, Path() as file):
            if isinstance(found := load_class(file, class_name), Restricted | Tuned | OwnNetwork):
                return dataclasses.replace(_resolve(found, rules), name=label)
            return python_agent(found, label, file)
        case Name("network", label, class_name, Path() as file, Path() as weights):
            return python_agent(
                own_network(load_class(file, class_name), weights, name=label).player(rules), label, file
            )
    raise _unknown_agent(os.fspath(choice), rules)


def _check_is_free(name: str, rules: Ruleset) -> None:
    word = name.strip().lower()
    if word in _own_names(rules) or f"{word}:".startswith(("search:", f"{expert.SEARCH}:")):
        raise ValueError(f"Stored files would take your agent {str(name)!r} for ours: give it another name.")


def _budget(label: str, name: str, usual: int) -> int:
    given = usual if label == name else number_in(label.removeprefix(f"{name}:"))
    return whole_number(f"The budget in {name}:BUDGET", given, 1, 10**9)


def _own_names(rules: Ruleset) -> list[str]:
    versioned = [name.replace("heuristic", BASELINE, 1) for name in built_in(rules)]
    learned = "pretrained", *expert.RUNS, expert.SEARCH
    return ["random", *built_in(rules), *versioned, "search", *learned, *pools.members(rules.name)]


def _unknown_agent(text: str, rules: Ruleset) -> ValueError:
    if text.strip().lower().endswith(".py"):
        return ValueError(f"Name the bot's class too, as in {text}:MyBot.")
    if "/" in text or Path(text).suffix:
        return ValueError(
            f"There is no policy at {text}: it must be a .safetensors file or a folder with {POLICY_FILE}."
        )
    for game in game_names():
        if game != rules.name and text.strip().lower() in _own_names(rules_of(game)):
            return ValueError(f"Unknown agent {text!r} in {rules.name}: it is an agent of {game}.")
    if text.strip().lower() == "expert:1":
        return ValueError(f"Unknown agent {text!r}: the first run is named expert.")
    names = [name for name in _own_names(rules) if BASELINE not in name]
    near = suggestion(text, names) or suggestion(f"heuristic:{text}", [name for name in names if text.lower() in name])
    return ValueError(
        f"Unknown agent {text!r}.{near} An agent of {rules.name} is one of {', '.join(names)}, "
        "a policy's path, file.py:Class, or openai:MODEL."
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
        places[place] = next((index for index, each in enumerate(choices) if _is_same(each, choice)), len(choices))
        choices += [choice] * (places[place] == len(choices))
    agents = [make_agent(choice, rules) for choice in choices]
    taken = {agent.name for agent, choice in zip(agents, choices, strict=True) if is_name(choice)}
    for index, agent in enumerate(agents):  # two agents must not share their rows of a report
        if not is_name(choices[index]):
            agents[index] = dataclasses.replace(agent, name=name_apart(agent.name, taken, index))
            taken.add(agents[index].name)
    return Lineup(rules, heuristics_of(rules), agents, by_role, by_seat)


def _is_same(first: Any, second: Any) -> bool:
    """Two of a user's objects may compare equal and play otherwise."""
    first, second = _itself(first), _itself(second)
    return first is second or (not is_in_memory(first) and not is_in_memory(second) and first == second)


def is_name(choice: Any) -> bool:
    """Whether it is a name or a path, which always means the same agent, and so is never changed in results."""
    return isinstance(_itself(choice), str | os.PathLike)


def name_apart(name: str, taken: Container[str], number: int) -> str:
    return name_apart(f"{name}#{number}", taken, number) if name in taken else name


def place_named(rules: Ruleset, key: Any) -> str | int:
    """A role under this game's own name for it, or a seat's number, which may come as text."""
    if isinstance(key, str) and not key.strip().removeprefix("-").isdecimal():
        number = rules.role_number(key)
        return rules.role_names[number]
    return whole_number("A seat", int(key) if isinstance(key, str) else key, 0, rules.players - 1)


def files_of(choice: Any, rules: Ruleset | None = None) -> list[Path]:
    """The bot file and the policy file that an agent's name refers to, if any."""
    if isinstance(own := _itself(choice), Restricted):
        return files_of(own.agent, rules)
    if not isinstance(choice, str | os.PathLike) or isinstance(choice, Named):
        return []
    name = parse_name(os.fspath(choice), rules)
    return [file for file in (name.file, name.weights) if file is not None and file.is_file()]


def in_test_pool(choice: Any, rules: Ruleset) -> bool:
    if isinstance(own := _itself(choice), Restricted):
        return in_test_pool(own.agent, rules)
    if not isinstance(choice, str | os.PathLike) or isinstance(choice, Named):
        return False
    name = _stored(os.fspath(choice), rules)
    if name.kind == "policy" and name.file is not None:
        return pools.is_test_policy(name.file)
    return name.kind == "script" and name.label in pools.members(rules.name, pools.TEST)


def saw_test_pool(file: Path, rules: Ruleset) -> bool:
    """Whether a policy is one of the test pool's, trained with it, or began as one that did."""
    return pools.is_test_policy(file) or read_policy(file, rules)[1].get("saw_test_pool") == "true"


def warn_of_test_pool(choices: Iterable[Any], rules: Ruleset, start: Path | None = None) -> None:
    """Call this with the agents that something is about to learn from, and the policy that it starts as."""
    held_out = [str(choice) for choice in choices if in_test_pool(choice, rules)]
    if held_out := held_out + [f"the weights of {start}"] * bool(start and saw_test_pool(start, rules)):
        warnings.warn(
            f"The benchmark's test pool is held out, and this uses {', '.join(held_out)}. The score of an agent that "
            "is trained or tuned with it cannot be compared with others. Use the validation pool: "
            f"{', '.join(pools.members(rules.name, pools.VALIDATION))}.",
            stacklevel=3,
        )


def trusted_choice(name: str, rules: Ruleset) -> str | None:
    """How to ask for an agent that a file names, if it is built in or a policy here. A file never makes code run."""
    return None if _stored(name, rules).kind in ("bot", "network", "model", "unknown") else name.removeprefix("oracle:")


def policy_named(name: str, rules: Ruleset) -> Path | None:
    """The file behind a learned agent's name in results."""
    kind, _, _, file, _ = _stored(name, rules)
    return file if kind == "policy" else None


def policy_hash(name: str, rules: Ruleset) -> str | None:
    """It tells whether that is still the policy that played."""
    return file_hash(file) if (file := policy_named(name, rules)) else None


def policy_hashes(lineup: Lineup, hash_of: Callable[[Path], str] = file_hash) -> dict[str, str]:
    names = [agent.name for agent in lineup.agents if isinstance(agent, ArrayAgent)]
    return {name: hash_of(file) for name in names if (file := policy_named(name, lineup.rules))}


def _stored(name: str, rules: Ruleset) -> Name:
    try:
        return parse_name(name.removeprefix("oracle:"), rules)
    except (ValueError, OSError):  # any text can be a name, such as one that is too long for a path
        return Name("unknown", name)

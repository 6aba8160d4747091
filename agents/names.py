"""Reads every way to name an agent into one `AgentSpec`."""

import dataclasses
import numbers
import os
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from agents import expert, search
from agents.beliefs import belief_model
from agents.bots import is_belief_model, is_bot, load_class, name_of, python_agent, version_of
from agents.games import readings_of, rules_of
from agents.look_ahead.specs import BUDGET, checked_budget, search_spec
from agents.network.files import POLICY_FILE, load_policy
from agents.own_networks import existing_policy_file, own_network, policy_file
from agents.pools import members as pools
from agents.pretrained import pretrained_file
from agents.specs import AgentRecipe, AgentSpec, Origin
from agents.text import openai_api
from agents.tuning import POPULATION, Tuned, built_in, has_population, population_spec
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import number_in, suggestion
from tabletop.inputs.files import user_path
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, PythonAgent, map_single_agents, single_agents_of
from tabletop.registry import spec_of, working_games
from tabletop.sim.encoders import make_encoder

BASELINE = "heuristic_v1"
"""The heuristics' name with its version. They are frozen: a better player gets a new name."""
SCRIPTED_POPULATION = "scripted:population"
ORACLE_PREFIX = "oracle:"
"""Marks, in results, an agent that saw everything."""
_AgentT = TypeVar("_AgentT", bound=Agent)
_WITH_SEARCH = re.compile(r"(?P<network>.+):search(?::(?P<budget>[^:/]*))?", re.IGNORECASE)


class Named(str):
    """An agent's name that carries the agent, so that an object can stand in settings that are stored as text."""

    agent: Any

    def __new__(cls, agent: Any) -> Self:
        named = super().__new__(cls, name_of(agent))
        named.agent = agent
        return named

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self.agent,)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class CodeName(NamedTuple):
    """`file.py:Class`, or `file.py:Class@RUN` for a user's own network."""

    file: Path
    class_name: str
    weights: Path | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Beliefs(AgentRecipe):
    """What a user gives as `beliefs=`: a model with a method `beliefs`, in memory or in a file, or else an agent."""

    choice: Any

    @property
    def name(self) -> str:  # type: ignore[override]
        return os.fspath(self.choice) if isinstance(self.choice, str | os.PathLike) else name_of(self.choice)

    def spec(self, rules: Ruleset) -> AgentSpec:
        choice = self.choice
        if isinstance(choice, AgentRecipe):
            return choice.spec(rules)
        if is_belief_model(choice):
            return dataclasses.replace(_object_spec(choice), build=partial(belief_model, choice, self.name, rules))
        if not isinstance(choice, str | os.PathLike) and not is_bot(choice):
            raise _not_a_belief_model(self.name)
        spec = agent_spec(choice, rules)
        code = code_named(spec.name) if spec.origin is Origin.CODE and spec.inner is None else None
        if code is None or code.weights is not None:
            return spec
        return dataclasses.replace(spec, build=partial(_beliefs_from_code, spec.name, code, rules))


def make_agent(choice: Any, rules: Ruleset) -> Agent:
    """Build the agent that a name, a path, a class or an object stands for.

    Args:
        choice: Anything that a match takes as an agent.
        rules: The rules that it will play under.

    Raises:
        ValueError: If there is no such agent, or it cannot play these rules.
    """
    return built(agent_spec(choice, rules), rules)


def built(spec: AgentSpec, rules: Ruleset) -> Agent:
    """A spec's agent, under a name that says so if it sees everything."""

    def labelled(agent: _AgentT) -> _AgentT:
        if agent.name.startswith(ORACLE_PREFIX) or not _sees_everything(agent, rules):
            return agent
        return dataclasses.replace(agent, name=ORACLE_PREFIX + agent.name)

    # A mixture's members are labelled too, because a record names them and not the mixture.
    return labelled(map_single_agents(spec.build(), labelled))


def _sees_everything(agent: Agent, rules: Ruleset) -> bool:
    encoders = []
    for player in single_agents_of(agent):
        encoders += [constraint.encoder for constraint in player.constraints]
        if not isinstance(player, CompiledAgent):
            encoders.append(player.encoder)
    return "oracle" in [make_encoder(rules, encoder).name for encoder in encoders]


def agent_spec(choice: Any, rules: Ruleset) -> AgentSpec:
    """Read any way to name an agent. An unknown name is a `ValueError` that lists the known ones."""
    spec = find_spec(choice, rules)
    if spec is None:
        raise _unknown_agent(os.fspath(choice), rules)
    return spec


def find_spec(choice: Any, rules: Ruleset) -> AgentSpec | None:
    """The same, with None for an unknown name."""
    if isinstance(choice, Named):
        spec = find_spec(choice.agent, rules)
        if spec is None or not spec.is_name:
            check_name_is_free(choice, rules)
        return spec
    if isinstance(choice, AgentRecipe):
        return choice.spec(rules)
    if isinstance(choice, str | os.PathLike):
        text = os.fspath(choice)
        return _built_in_spec(text.strip().lower(), rules) or _search_spec(text, rules) or _users_spec(text, rules)
    if isinstance(choice, Mapping):
        raise _mapping_as_agent(choice)
    return _object_spec(choice)


def specs_of(choices: Iterable[Any], rules: Ruleset) -> list[AgentSpec]:
    """The specs of those choices that are agents. A trainer's own words, such as "self", are left out."""
    specs = (find_spec(choice, rules) for choice in choices)
    return [spec for spec in specs if spec is not None]


def innermost_spec(spec: AgentSpec, rules: Ruleset) -> AgentSpec:
    """The agent behind all constraints and searches, even those that a user's file adds. This runs that file."""
    spec = spec.innermost
    code = code_named(spec.name) if spec.origin is Origin.CODE and spec.files else None
    if code is None or code.weights is not None:
        return spec
    found = load_class(code.file, code.class_name)
    return innermost_spec(found.spec(rules), rules) if isinstance(found, AgentRecipe) else spec


def innermost_specs(spec: AgentSpec, rules: Ruleset) -> list[AgentSpec]:
    """The same for each member of a mixture, in the order of `single_agents_of`. Any other agent gives one."""
    spec = innermost_spec(spec, rules)
    if not spec.members:
        return [spec]
    return [inner for member in spec.members for inner in innermost_specs(member, rules)]


def stored_spec(name: str, rules: Ruleset) -> AgentSpec | None:
    """The agent that a stored file names, if it is built in or a policy on this machine. A file never runs code."""
    try:
        spec = find_spec(name.removeprefix(ORACLE_PREFIX), rules)
    except (ValueError, OSError):  # any text can be a name, even one that is too long for a path
        return None
    return spec if spec is not None and spec.origin is Origin.DATA else None


def identity_of(choice: Any) -> Hashable:
    """Equal for two choices of the very same agent. A user's objects may compare equal, and yet play differently."""
    if isinstance(choice, Named):
        choice = choice.agent
    if isinstance(choice, os.PathLike):
        return Path(choice)
    if isinstance(choice, str | Tuned):
        return choice
    return id(choice)


def as_text(choice: Any) -> Any:
    """Any agent as a name that settings can hold, and anything else as it is."""
    return Named(choice) if is_bot(choice) or isinstance(choice, AgentRecipe) else choice


def code_named(text: str) -> CodeName | None:
    """The parts of a name that points into a user's Python file."""
    if network := re.fullmatch(r"(.+?\.py):(\w+)@(.+)", text, re.IGNORECASE):
        file, class_name, run = network.groups()
        return CodeName(user_path(file), class_name, policy_file(run))
    file, _, class_name = text.rpartition(":")
    if file.lower().endswith(".py"):
        return CodeName(user_path(file), class_name)
    return None


def check_name_is_free(name: str, rules: Ruleset) -> None:
    """Refuse a name for a user's agent that one of ours has."""
    word = name.strip().lower()
    if "+" in word:  # a default name, such as search:30+ban, may start like one of ours
        return
    if found := _WITH_SEARCH.fullmatch(word):
        word = found["network"]
    if word in _built_in_names(rules) or _has_stem(word, "search"):
        raise ValueError(
            f"In stored files, your agent {str(name)!r} would be mistaken for a built-in agent. Give it another name."
        )


def _built_in_spec(word: str, rules: Ruleset) -> AgentSpec | None:
    if word == "random":
        return AgentSpec(word, partial(CompiledAgent, word), Origin.DATA)
    style = word.replace(BASELINE, "heuristic", 1)
    if style in built_in(rules):
        return AgentSpec(word, partial(Tuned(word, style, {}).build, rules), Origin.DATA)
    if word == POPULATION and has_population(rules):
        return population_spec(rules)
    if word == SCRIPTED_POPULATION and (population := spec_of(rules).scripted_population):
        return AgentSpec(word, partial(population, word, rules), Origin.DATA)
    if word == "pretrained":
        return _policy_spec(word, pretrained_file(rules), rules, is_shipped=True)
    if word in expert.RUNS:
        return _policy_spec(word, expert.expert_file(word, rules), rules, is_shipped=True)
    if _has_stem(word, "search"):
        return AgentSpec(word, partial(_search, word, rules), Origin.DATA, inner=agent_spec("heuristic", rules))
    if word.startswith((pools.TEST, pools.VALIDATION)) and word in pools.members(rules.name):
        return _pool_members_spec(word, rules)
    return None


def _search_spec(text: str, rules: Ruleset) -> AgentSpec | None:
    """`NAME:search` or `NAME:search:BUDGET`, unless that is a bot's class, a language model or a policy's own path."""
    found = _WITH_SEARCH.fullmatch(text.strip())
    if found is None or text.strip().lower().startswith(openai_api.PREFIX) or policy_file(text).is_file():
        return None
    if found["network"].lower().endswith(".py"):
        return None
    network = agent_spec(found["network"], rules)
    name = f"{network.name}:search"
    if found["budget"] is None:
        return search_spec(name, network, BUDGET, rules)
    budget = checked_budget(f"The budget in {name}:BUDGET", number_in(found["budget"]))
    return search_spec(f"{name}:{found['budget']}", network, budget, rules)


def _users_spec(text: str, rules: Ruleset) -> AgentSpec | None:
    word = text.strip().lower()
    if word.startswith(openai_api.PREFIX):
        return AgentSpec(text, lambda: python_agent(openai_api.openai_agent(text)), Origin.CODE)
    if code := code_named(text):
        return _code_spec(text, code, rules)
    if word and not word.endswith(".py") and policy_file(text).is_file():
        return _policy_spec(text, policy_file(text), rules, is_shipped=False)
    return None


def _object_spec(bot: Any) -> AgentSpec:
    version = version_of(bot)
    return AgentSpec(
        name_of(bot),
        partial(python_agent, bot),
        Origin.OBJECT,
        versions=() if version is None else (version,),
        is_identifiable=version is not None,
    )


def _code_spec(name: str, code: CodeName, rules: Ruleset) -> AgentSpec:
    if not code.file.is_file():
        raise ValueError(f"There is no bot file {code.file}.")
    files = (code.file,) if code.weights is None else (code.file, existing_policy_file(code.weights))
    return AgentSpec(name, partial(_from_code, name, code, rules), Origin.CODE, files, policy=code.weights)


def _policy_spec(name: str, file: Path, rules: Ruleset, is_shipped: bool) -> AgentSpec:
    return AgentSpec(name, partial(load_policy, file, name, rules), Origin.DATA, (file,), is_shipped, policy=file)


def _pool_members_spec(name: str, rules: Ruleset) -> AgentSpec:
    script = pools.scripts(rules.name).get(name)
    if script is None:
        return _policy_spec(name, pools.policy_file(name, rules), rules, is_shipped=True)
    is_test = name in pools.members(rules.name, pools.TEST)
    return AgentSpec(name, lambda: ArrayAgent(name, "flat", script(rules)), Origin.DATA, is_test_script=is_test)


def _search(name: str, rules: Ruleset) -> Agent:
    readings_of(rules)  # a game without them is refused before any play
    budget = search.BUDGET
    if name != "search":
        budget = checked_budget("The budget in search:BUDGET", number_in(name.removeprefix("search:")))
    return PythonAgent(name, "flat", partial(search.Search, rules, budget), is_built_in=True)


def _from_code(name: str, code: CodeName, rules: Ruleset) -> Agent:
    found = load_class(code.file, code.class_name)
    if code.weights is not None:
        found = own_network(found, code.weights, name=name).player(rules)
    if isinstance(found, AgentRecipe):
        return _renamed(found.spec(rules), name)
    return python_agent(found, name, code.file)


def _beliefs_from_code(name: str, code: CodeName, rules: Ruleset) -> Agent:
    found = load_class(code.file, code.class_name)
    if isinstance(found, AgentRecipe):
        return _from_code(name, code, rules)
    if not is_belief_model(found):
        raise _not_a_belief_model(name)
    return belief_model(found, name, rules, code.file)


def _not_a_belief_model(name: str) -> ValueError:
    return ValueError(
        f"{name} has no beliefs about roles: it is not a built-in agent, and has no method beliefs(turns)."
    )


def _renamed(made_in_file: AgentSpec, name: str) -> Agent:
    """An agent that a user's file makes, under the file's name. The hash of that file leaves out what it wraps."""
    agent = made_in_file.build()
    files = {*agent.source.wrapped_files, *made_in_file.files}
    if made_in_file.innermost.policy is not None:
        files.add(made_in_file.innermost.policy)
    versions = (*agent.source.found_versions, *made_in_file.versions)
    source = dataclasses.replace(agent.source, wrapped_files=tuple(sorted(files)), found_versions=versions)
    return dataclasses.replace(agent, name=name, source=source)


def _has_stem(word: str, stem: str) -> bool:
    """Whether a name is `stem`, or `stem:` and more."""
    return word == stem or word.startswith(f"{stem}:")


def _built_in_names(rules: Ruleset) -> list[str]:
    heuristics = list(built_in(rules))
    versioned = [name.replace("heuristic", BASELINE, 1) for name in heuristics]
    if has_population(rules):
        heuristics.append(POPULATION)
    scripted = [SCRIPTED_POPULATION] if spec_of(rules).scripted_population else []
    learned = ["pretrained", *expert.RUNS, expert.SEARCH]
    return ["random", *heuristics, *versioned, *scripted, "search", *learned, *pools.members(rules.name)]


def _mapping_as_agent(mapping: Mapping[Any, Any]) -> ValueError:
    if are_shares(mapping):
        return ValueError(
            f"{mapping!r} maps agents to shares, but one agent is needed. Use agents.mixture to make one agent of them."
        )
    return ValueError(f"{mapping!r} maps roles or seats to agents, but one agent is needed. Give it as `seats`.")


def are_shares(mapping: Mapping[Any, Any]) -> bool:
    """Whether a mapping's values are numbers, as those of a mixture are, and not agents."""
    return bool(mapping) and all(isinstance(value, numbers.Real) for value in mapping.values())


def _unknown_agent(text: str, rules: Ruleset) -> ValueError:
    word = text.strip().lower()
    if word.endswith(".py"):
        return ValueError(f"Name the bot's class too, as in {text}:MyBot.")
    if "/" in text or Path(text).suffix:
        return ValueError(
            f"There is no policy at {text}: it must be a .safetensors file or a folder with {POLICY_FILE}."
        )
    for game in working_games():
        if game != rules.name and word in _built_in_names(rules_of(game)):
            return ValueError(f"Unknown agent {text!r} in {rules.name}: it is an agent of {game}.")
    if word == "expert:1":
        return ValueError(f"Unknown agent {text!r}: the first run is named expert.")

    names = [name for name in _built_in_names(rules) if BASELINE not in name and _game_has(name, rules)]
    names_containing_it = [name for name in names if word in name]
    hint = suggestion(text, names) or suggestion(f"heuristic:{text}", names_containing_it)
    return ValueError(
        f"Unknown agent {text!r}.{hint} An agent of {rules.name} is one of {', '.join(names)}, "
        "a policy's path, file.py:Class, or openai:MODEL. NAME:search adds search to a network."
    )


def _game_has(name: str, rules: Ruleset) -> bool:
    """Whether a built-in name is an agent under these rules. Every game reserves the names of the shipped agents."""
    if name == "search":
        return spec_of(rules).readings is not None
    try:
        _built_in_spec(name.removesuffix(":search"), rules)
    except ValueError:  # no policy ships for them
        return False
    return True

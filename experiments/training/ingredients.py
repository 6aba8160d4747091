"""What a run depends on besides its settings: the user's opponents, functions and network.

Settings hold only their names. A checkpoint also holds their hashes, so that a run never resumes with other ones.
"""

import inspect
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agents.bots import version_of
from agents.fingerprints import fingerprint
from agents.names import code_named, find_spec, innermost_specs
from agents.network.hashes import file_hash, has_hash
from agents.restricting import constraints_from
from agents.specs import AgentSpec, Origin
from experiments.evaluation.resuming import TRUST_VARIABLE
from experiments.training.notes import RunNotes
from experiments.training.probes import Behaviour, Probe, play_of, run_probes, task_of
from experiments.training.settings import TrainingSettings
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.play.lineup import CompiledAgent, MixedAgent
from tabletop.play.mixing import Cast

_BEHAVIOUR = "behaviour"
_OWN_PACKAGE = "experiments."


@dataclass
class _Ingredient:
    """One opponent, function or network.

    Attributes:
        files: The user's files that it is loaded from.
        hashes: Of whatever else identifies it, by the word that a message uses for that.
        probe: Shows its behaviour, if it runs a user's code.
        has_version: Whether its author vouches for it, where nothing else can.
        is_opaque: Whether it is a language model that says nothing of itself.
    """

    files: list[Path] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    probe: Probe | None = None
    has_version: bool = False
    is_opaque: bool = False


class Ingredients:
    """Those of one run, as they are when this is made.

    Attributes:
        files: The hash of each of their files, by its path.
        hashes: Their other hashes, by their descriptions, such as "the reward".
    """

    def __init__(self, settings: TrainingSettings, opponents: Iterable[Any], rules: Ruleset) -> None:
        self._by_name = dict(_opponents(opponents, rules)) | dict(_learners_parts(settings, rules))
        probes = {name: each.probe for name, each in self._by_name.items() if each.probe is not None}
        self._behaviours = run_probes(probes)

        self.files = {str(file): file_hash(file) for each in self._by_name.values() for file in each.files}
        self.hashes = {name: dict(each.hashes) for name, each in self._by_name.items()}
        for name, behaviour in self._behaviours.items():
            self.hashes[name][_BEHAVIOUR] = behaviour.fingerprint or ""

    def check_same(self, stored: RunNotes, folder: Path) -> None:
        """Raise a `ValueError` unless these are shown to be the stored run's, or the user vouches for them."""
        difference = next(self._differences(stored, folder), None)
        if difference is None:
            return
        if os.environ.get(TRUST_VARIABLE) == "1":
            warnings.warn(difference, stacklevel=2)
            return
        raise ValueError(
            f"{difference} The run is left as it is. Undo any change, or choose another folder. "
            f"If you are sure that nothing behaves differently, set {TRUST_VARIABLE}=1."
        )

    def _differences(self, stored: RunNotes, folder: Path) -> Iterator[str]:
        since = f"since {folder} was trained with it"
        for file, stored_hash in stored.files.items():
            if file in self.files and not has_hash(Path(file), stored_hash):
                yield f"{file} has changed {since}."

        for name, ingredient in self._by_name.items():
            if name not in stored.hashes:  # an earlier release wrote the checkpoint
                continue
            old = stored.hashes[name]
            for aspect, new_hash in ingredient.hashes.items():
                if old.get(aspect, new_hash) != new_hash:
                    yield f"The {aspect} of {name} has changed {since}."

            behaviour = self._behaviours.get(name, Behaviour())
            old_fingerprint = old.get(_BEHAVIOUR)
            is_confirmed = ingredient.probe is None or (old_fingerprint or "") == behaviour.fingerprint
            if not is_confirmed and old_fingerprint and behaviour.repeats:
                yield (f"The behaviour of {name} has changed {since}: it plays a fixed set of test games differently.")
            elif (ingredient.is_opaque or not is_confirmed) and not ingredient.has_version:
                yield (
                    f"It cannot be verified that {name} is unchanged {since}: it has no `version` attribute, and its "
                    "play in a fixed set of test games is not reproducible in another process."
                )


def _opponents(choices: Iterable[Any], rules: Ruleset) -> Iterator[tuple[str, _Ingredient]]:
    for choice in choices:
        spec = find_spec(choice, rules)
        if spec is None:  # a trainer's own word, such as "self"
            continue
        if spec.origin is Origin.DATA:
            yield f"the opponent {choice}", _Ingredient(list(spec.user_files))
        else:
            yield f"the opponent {choice}", _users_opponent(choice, spec, rules)


def _users_opponent(choice: Any, spec: AgentSpec, rules: Ruleset) -> _Ingredient:
    with warnings.catch_warnings(action="ignore"):  # the trainer has built it too, and given them
        agent = spec.build()
    sources = [each.source for each in Cast([agent]).agents]  # a mixture has one for each member too
    policies = [inner.policy for inner in innermost_specs(spec, rules) if inner.policy is not None]
    hashes = {
        "policy": "".join(map(file_hash, policies)),
        "model": "".join(source.llm_hash or "" for source in sources),
    }
    if isinstance(agent, CompiledAgent) and agent.weights is not None:
        hashes["tuning"] = _digest_of(agent.weights.tolist())
    if isinstance(agent, MixedAgent):
        hashes["mixture"] = fingerprint(agent, rules)
    found_versions = [version for source in sources for version in source.found_versions]
    hashes["version"] = _digest_of([*spec.versions, *found_versions])
    return _Ingredient(
        files=list(spec.user_files),
        hashes=hashes,
        probe=partial(play_of, choice, rules) if any(source.runs_users_code for source in sources) else None,
        has_version=all(source.is_versioned for source in sources),
        is_opaque=any(source.calls_llm and not source.is_identified_llm for source in sources),
    )


def _learners_parts(settings: TrainingSettings, rules: Ruleset) -> Iterator[tuple[str, _Ingredient]]:
    task = partial(task_of, rules, settings.role)
    for constraint in constraints_from(settings.allow):
        allow = _function(constraint.allow, partial(task, allow=settings.allow))
        allow.files = _file_in(settings.allow)
        yield "the action constraint", allow
    if callable(settings.reward):
        yield "the reward", _function(settings.reward, partial(task, reward=settings.reward))
    if not isinstance(settings.encoder, str):
        encode, _space = settings.encoder
        yield "the encoder", _function(encode, partial(task, encoder=settings.encoder))
    network = getattr(settings, "network", None)
    if network is not None:
        yield "the network", _network(network)


def _function(function: object, probe: Probe) -> _Ingredient:
    if str(getattr(function, "__module__", "")).startswith(_OWN_PACKAGE):  # a study's own constraint
        return _Ingredient()
    version = version_of(function)
    return _Ingredient(hashes={"version": version or ""}, probe=probe, has_version=version is not None)


def _network(network: object) -> _Ingredient:
    """A class may share its file with the script that starts the run, so only its own source counts."""
    if isinstance(network, str):
        return _Ingredient(_file_in(network))
    network_class = network if inspect.isclass(network) else type(network)
    hashes = {}
    if not network_class.__module__.startswith("torch."):
        with suppress(OSError, TypeError):  # a class from a notebook has no source
            hashes["source"] = _digest_of(inspect.getsource(network_class))
    return _Ingredient(hashes=hashes)


def _file_in(name: object) -> list[Path]:
    """The file of `file.py:name`."""
    code = code_named(name) if isinstance(name, str) else None
    return [] if code is None else [code.file]


def _digest_of(data: object) -> str:
    return digest(json.dumps(data).encode())

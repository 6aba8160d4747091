"""What a checkpoint or a policy file says about the run that wrote it."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from agents.network.files import StoredPolicy
from tabletop.core.ruleset import Json

OPTIMISER_PREFIX = "training.optimiser"
"""Begins the names of the optimiser's tensors in a checkpoint."""

_STORED_NAMES = {"snapshots": "kept", "cpu_seconds": "processor_seconds"}  # where a file's key is not the field's name
_NOT_RECORDED = ""


@dataclass
class Progress:
    """How far a run has come. Its seed and `batches` decide all its randomness, so this is its random state too."""

    batches: int = 0
    """The number of rollouts collected, which CleanRL calls iterations."""
    steps: int = 0
    """The number of the learner's decisions in them."""
    snapshots: list[int] = field(default_factory=list)
    """The steps at which a snapshot was saved."""
    seconds: float = 0.0
    """The wall-clock time of training, without evaluating and saving."""
    cpu_seconds: float = 0.0
    """The CPU time of the same."""
    pass_seconds: float = 0.0
    """The part of `seconds` spent in the updates' forward and backward passes."""
    is_past_imitation: bool = False
    """Whether the imitation start has ended."""

    def as_json(self) -> str:
        values = dataclasses.asdict(self)
        return json.dumps({_STORED_NAMES.get(name, name): value for name, value in values.items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        names = [each.name for each in dataclasses.fields(cls)]
        return cls(**{name: stored[_STORED_NAMES.get(name, name)] for name in names})


@dataclass(frozen=True)
class RunNotes:
    """The part of a file's metadata that describes its run."""

    settings: Json
    progress: Progress
    files: dict[str, str]
    """The hash of each user's file that an opponent, the action constraint or the network was loaded from."""
    hashes: dict[str, dict[str, str]]
    """The other hashes of the run's `Ingredients`."""
    saw_test_pool: bool
    """Whether the run, or the policy that it started from, met the benchmark's held-out opponents."""
    made_for: str | None
    """A hash of the agents that the run measures, as a best response does. It is None for an ordinary run, and empty
    if the file does not say."""

    def as_metadata(self) -> dict[str, str]:
        metadata = {
            "settings": json.dumps(self.settings),
            "progress": self.progress.as_json(),
            "opponents_files": json.dumps(self.files),
            "ingredients": json.dumps(self.hashes),
            "saw_test_pool": json.dumps(self.saw_test_pool),
        }
        if self.made_for:
            metadata["made_for"] = self.made_for
        return metadata

    @classmethod
    def of_checkpoint(cls, path: Path, checkpoint: StoredPolicy) -> Self:
        """Read the notes of a checkpoint that any release wrote.

        Raises:
            ValueError: If the file at `path` is only a policy.
        """
        has_optimiser = any(name.startswith(OPTIMISER_PREFIX) for name in checkpoint.tensors)
        if "progress" not in checkpoint.metadata or not has_optimiser:
            raise ValueError(f"{path} is a policy without an optimiser's state, so no run can resume from it.")
        metadata = _upgraded(checkpoint.metadata)
        return cls(
            settings=json.loads(metadata["settings"]),
            progress=Progress.from_json(metadata["progress"]),
            files=json.loads(metadata["opponents_files"]),
            hashes=json.loads(metadata["ingredients"]),
            saw_test_pool=json.loads(metadata["saw_test_pool"]),
            made_for=metadata.get("made_for"),
        )


def _upgraded(metadata: Mapping[str, str]) -> dict[str, str]:
    """A checkpoint's metadata, with what earlier releases left out filled in."""
    upgraded = {"saw_test_pool": "false", "ingredients": "{}", **metadata}
    upgraded["settings"] = json.dumps({"allow": None, "seats": {}} | json.loads(metadata["settings"]))
    upgraded["progress"] = json.dumps({"is_past_imitation": False} | json.loads(metadata["progress"]))
    if "opponents_files" not in metadata:
        upgraded["opponents_files"] = "{}"
        upgraded.setdefault("made_for", _NOT_RECORDED)
    return upgraded

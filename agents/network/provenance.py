"""What a policy file was trained on, and how the game in hand differs from that."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

from agents.games import rules_of
from agents.network.naming import Names, Size
from tabletop.core.ruleset import Ruleset

_MOST_NAMED = 12  # of the new things in a notice
_notices_given: set[str] = set()


def describe(rules: Ruleset, encoder: str) -> dict[str, str]:
    """Return the metadata of a policy that was trained on these rules."""
    return {
        "env_id": rules.env_id,
        "options": json.dumps(rules.stored_options),
        "encoder": encoder,
        "rules_hash": rules.rules_hash,
        "encoding_hash": rules.encoding_hash(encoder),
        "inputs": str(rules.layout(encoder).size),
        "actions": str(len(rules.actions)),
        "names": Names.of(rules).to_json(),
    }


def training_rules(metadata: Mapping[str, str], default: Ruleset) -> Ruleset:
    """Return the rules that a policy's metadata names, or `default` if its id or options no longer exist.

    That happens when a card that was added to the game has been taken out again, for example.
    """
    try:
        return rules_of(metadata["env_id"], **json.loads(metadata.get("options", "")))
    except (ValueError, TypeError):
        return default


class Provenance:
    """Compares what a policy was trained on with the rules that it is asked to play.

    Args:
        path: The policy's file, for messages.
        metadata: From `read_policy`.
        size: The policy's numbers of inputs and actions.
        rules: The game that it is asked to play.

    Attributes:
        names: Of the inputs and actions that the policy was trained on.
        needed: Of the inputs and actions of `rules`.

    Raises:
        ValueError: If the stored names are damaged, or there are not as many as `size` says.
    """

    def __init__(self, path: Path, metadata: Mapping[str, str], size: Size, rules: Ruleset) -> None:
        self._path = path
        self._metadata = metadata
        self._size = size
        self._rules = rules
        self._encoder = metadata["encoder"]
        self._training_rules = training_rules(metadata, rules)
        self.names = self._stored_names()
        self.needed = Names.of(rules)

    def _stored_names(self) -> Names:
        try:
            names = Names(**json.loads(self._metadata["names"]))
            named_size = names.size(self._encoder)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise ValueError(f"{self._path} is damaged: its metadata does not name its inputs.") from None
        if named_size != self._size:
            raise self._size_error()
        return names

    def _size_error(self) -> ValueError:
        return ValueError(
            f"{self._path} has {self._size.inputs} inputs and {self._size.actions} actions, but this game needs "
            f"{self._rules.layout(self._encoder).size} and {len(self._rules.actions)} with the encoder "
            f"{self._encoder!r}. It was trained with the options {self._metadata.get('options')}."
        )

    def check_edition(self) -> None:
        """Raise a `ValueError` if the game's options bring other cards than those of the training.

        That is a mistake of the user's, unlike a card that has been added to the game since.
        """
        if Names.of(self._training_rules) != self.needed:
            raise self._size_error()

    def has_same_layout(self) -> bool:
        """Whether the game has the actions of the training, and its encoder the same inputs."""
        has_same_inputs = self.names.inputs(self._encoder) == self.needed.inputs(self._encoder)
        return has_same_inputs and self.names.actions == self.needed.actions

    def warn_of_changes(self) -> None:
        """Warn if the game has gained inputs or actions since the training, or its rules or encoder have changed."""
        unseen = self.needed.unseen_by(self.names, self._encoder)
        env_id = self._metadata["env_id"]
        has_other_rules = not self._training_rules.plays_as(self._metadata.get("rules_hash"))
        other_rules = f"was trained under a different version of the rules of {env_id}."
        if unseen:
            notice = self._notice_of(unseen)
            if has_other_rules:  # a new card changes the rules' fingerprint too, and so hides any other change
                notice += (
                    f" It {other_rules} The additions alone may explain that, or an existing rule may have changed too."
                )
            if notice not in _notices_given:  # a comparison or a study loads one policy many times
                warnings.warn(notice, stacklevel=3)
                _notices_given.add(notice)
        elif has_other_rules:
            warnings.warn(f"{self._path} {other_rules}", stacklevel=3)
        elif self._encoding_has_changed():
            notice = f"{self._path} was trained when the encoder {self._encoder!r} gave different observations."
            warnings.warn(notice, stacklevel=3)

    def _notice_of(self, unseen: list[str]) -> str:
        listing = ", ".join(unseen[:_MOST_NAMED])
        if len(unseen) > _MOST_NAMED:
            listing += " and more"
        return f"{self._path} never saw {listing} in training. It still plays, but has learned nothing about that."

    def _encoding_has_changed(self) -> bool:
        stored = self._metadata.get("encoding_hash")
        return stored is not None and stored != self._training_rules.encoding_hash(self._encoder)

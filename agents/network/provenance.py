"""What a policy file was trained on, and how the game in hand differs from that."""

import contextlib
import json
import warnings
from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path

from agents.games import rules_of
from agents.network.naming import Names
from tabletop.core.ruleset import Json, Ruleset

_MOST_NAMED = 12
_notices_given: set[str] = set()


def describe(rules: Ruleset, encoder: str) -> dict[str, str]:
    """The metadata of a policy that was trained on these rules."""
    return {
        "env_id": rules.env_id,
        "options": json.dumps(rules.stored_options),
        "encoder": encoder,
        "rules_hash": rules.rules_hash,
        "encoding_hash": rules.encoding_hash(encoder),
        "inputs": str(rules.layout(encoder).size),
        "actions": str(len(rules.actions)),
        "names": json.dumps(Names.of(rules)._asdict(), separators=(",", ":")),
    }


class Provenance:
    """A policy with so many inputs and actions, beside the rules that it is asked to play."""

    def __init__(self, path: Path, metadata: Mapping[str, str], size: tuple[object, object], rules: Ruleset) -> None:
        self._path, self._metadata, self._size, self._rules = path, metadata, size, rules
        self._encoder = metadata["encoder"]
        self._own_rules = rules  # if its id or options are no more, such as a card that was taken out again
        with contextlib.suppress(ValueError, TypeError):
            self._own_rules = rules_of(metadata["env_id"], **json.loads(metadata.get("options", "")))
        self._encoding = self._own_rules, metadata.get("encoding_hash")
        self.names, self.needed = self._own_names(), Names.of(rules)

    def _own_names(self) -> Names:
        if "names" in self._metadata:
            try:
                names = Names(**json.loads(self._metadata["names"]))
                fits = self._fits(names)
            except (ValueError, TypeError, KeyError, AttributeError):
                raise ValueError(f"{self._path} is damaged: its metadata does not name its inputs.") from None
        else:
            names = self._released_names() or Names.of(self._own_rules)
            fits = self._fits(names)
        if not fits:
            raise self._misfit()
        return names

    def _released_names(self) -> Names | None:
        """The first release's files have no names. If its rules were edited, today's names are the better guess."""
        release = self._own_rules.release
        if release is None or (
            self._metadata.get("rules_hash") != release.source_hash and self._fits(Names.of(self._own_rules))
        ):
            return None
        for layout in _released_layouts()[self._own_rules.env_id]:
            if self._fits(names := Names(**layout["names"])):
                self._encoding = type(self._own_rules)(**layout["options"]), layout["encoding_hash"][self._encoder]
                return names
        return None

    def _fits(self, names: Names) -> bool:
        return (str(len(names.inputs(self._encoder))), str(len(names.actions))) == tuple(map(str, self._size))

    def _misfit(self) -> ValueError:
        return ValueError(
            f"{self._path} has {self._size[0]} inputs and {self._size[1]} actions, but this game needs "
            f"{self._rules.layout(self._encoder).size} and {len(self._rules.actions)} with the encoder "
            f"{self._encoder!r}. It was trained with the options {self._metadata.get('options')}."
        )

    def check_edition(self) -> None:
        """Options that bring other cards are a mistake of the user's, unlike a card that was added to the game."""
        if Names.of(self._own_rules) != self.needed:
            raise self._misfit()

    def warn_of_changes(self) -> None:
        path, env_id, (encoded, encoding_hash) = self._path, self._metadata["env_id"], self._encoding
        if unseen := self.needed.unseen_by(self.names, self._encoder):
            listing = ", ".join(unseen[:_MOST_NAMED]) + (" and more" if len(unseen) > _MOST_NAMED else "")
            notice = f"{path} never saw {listing} in training. It plays on, and has learned nothing about that."
            if notice not in _notices_given:  # a comparison or a study loads one policy many times
                warnings.warn(notice, stacklevel=3)
                _notices_given.add(notice)
        elif not self._own_rules.plays_as(self._metadata.get("rules_hash")):
            warnings.warn(
                f"{path} was trained on another text of the rules of {env_id}, which plays differently.", stacklevel=3
            )
        elif encoding_hash is not None and encoding_hash != encoded.encoding_hash(self._encoder):
            warnings.warn(f"{path} was trained when the encoder {self._encoder!r} gave other numbers.", stacklevel=3)


@cache
def _released_layouts() -> dict[str, list[Json]]:
    layouts: dict[str, list[Json]] = json.loads(
        resources.files(__package__).joinpath("released_layouts.json").read_bytes()
    )
    return layouts

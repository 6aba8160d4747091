"""The first line of a record file. This is the one place that knows about the records of earlier releases."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from tabletop.core.ruleset import Json, Ruleset, game_of
from tabletop.inputs.checks import MAX_SEED, known_keys, plain, whole_number
from tabletop.play.game_records import FORMAT, FORMAT_VERSION, MAX_GAMES
from tabletop.play.record_lines import check_keys, checked_text

DefaultRules: TypeAlias = Callable[[str], Ruleset]
"""Gives the rules, with default options, of a game's name or of an env id."""


class Header(NamedTuple):
    """What a record's header means to this release, whichever release wrote it.

    Attributes:
        rules: The rules under which to play the games again.
        checksum_options: The names of the options that the games' checksums cover.
        rules_have_changed: Whether the file says that it was written under rules that play differently.
        games: The number of games in the file.
        policies: The hash of each learned agent's policy, by the agent's name.
    """

    rules: Ruleset
    checksum_options: list[str]
    rules_have_changed: bool
    games: int
    policies: dict[str, str]


def read_header(fields: Json, default_rules: DefaultRules) -> Header:
    """Check the fields of a record's first line, and upgrade them.

    Raises:
        ValueError: If they are not a record's header, or one that this release cannot read.
    """
    _check_format(fields)
    required = ("format", "format_version", "env_id", "options", "games")
    check_keys(fields, "the header", required, optional=("rules_hash", "policies"))
    env_id = plain(checked_text("env_id", fields["env_id"]))
    return _upgrade(fields, _defaults_of(env_id, default_rules))


def _upgrade(fields: Json, defaults: Ruleset) -> Header:
    """All releases write the same lines. Their headers differ in the two ways that are handled here."""
    # An older header lacks the options that were added since. These take their defaults, and no checksum covers them.
    options = known_keys("option", fields["options"], defaults.options)
    rules = type(defaults)(**options)

    # The first release stored a hash of the rules' source, and not a fingerprint. `plays_as` recognises both.
    rules_have_changed = False
    if "rules_hash" in fields:
        rules_have_changed = not rules.plays_as(plain(checked_text("rules_hash", fields["rules_hash"])))

    return Header(
        rules=rules,
        checksum_options=list(options),
        rules_have_changed=rules_have_changed,
        games=whole_number("games", fields["games"], 1, MAX_GAMES),
        policies=_checked_policies(fields.get("policies", {})),
    )


def _check_format(fields: Json) -> None:
    if plain(str(fields.get("format"))) != plain(FORMAT):
        raise ValueError(f'This is not a game record: its first line lacks "format": "{FORMAT}".')
    version = whole_number("format_version", fields.get("format_version"), 1, MAX_SEED)
    if version > FORMAT_VERSION:
        raise ValueError(f"The record has format version {version}: upgrade renegade-rl to read it.")


def _defaults_of(env_id: str, default_rules: DefaultRules) -> Ruleset:
    """The default rules of exactly this env id. An unknown game and an unknown version have different errors."""
    latest = default_rules(game_of(env_id))
    unknown_version = ValueError(f"The record is of {env_id!r}, but this renegade-rl plays {latest.env_id}.")
    try:
        defaults = default_rules(env_id)
    except ValueError:
        raise unknown_version from None
    if defaults.env_id != env_id:  # a game's bare name does not say which version was played
        raise unknown_version
    return defaults


def _checked_policies(policies: object) -> dict[str, str]:
    if not isinstance(policies, dict):
        raise ValueError(f"policies must map agents' names to hashes, and is {policies!r}.")
    return {name: plain(checked_text("A policy's hash", digest)) for name, digest in policies.items()}

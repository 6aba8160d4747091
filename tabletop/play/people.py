"""What a record says of the people who played a game in a browser."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import MAX_SEED, flag, known_keys, listed, number_in, one_of, whole_number

HUMAN = "human"
"""The agent's name of a seat whose result is a person's own. Any other seat of a person has `human:` and the reason."""


@dataclass(frozen=True)
class Person:
    """One person in one game.

    Attributes:
        seat: Where they sat.
        participant: Their id in a study.
        condition: The name of their condition in that study.
        game_in_study: How many games of that study they had had before.
        guided: Whether this was the guided first game, whose deal is always the same.
        hints: At how many of their moves they asked for a hint.
        taken_over_at: The step from which an agent made their moves, because their time had run out.
        answers: By step and by seat, the role that they said that seat held.
    """

    seat: int
    participant: str | None = None
    condition: str | None = None
    game_in_study: int | None = None
    guided: bool = False
    hints: int = 0
    taken_over_at: int | None = None
    answers: Mapping[int, Mapping[int, str]] = field(default_factory=dict)

    def agent_name(self, is_finished: bool, is_abandoned: bool) -> str:
        """The seat's name among a record's agents. Results are grouped by it, so these are never mixed."""
        if self.guided:  # however it ended, so that it is never counted among the real games that were lost
            return f"{HUMAN}:guided"
        if self.taken_over_at is not None:
            return f"{HUMAN}:taken_over"
        if is_abandoned:
            return f"{HUMAN}:abandoned"
        if not is_finished:
            return f"{HUMAN}:unfinished"
        return f"{HUMAN}:hinted" if self.hints else HUMAN

    def as_json(self) -> Json:
        """Those of its fields that differ from their defaults."""
        defaults = vars(Person(seat=-1))
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def read_people(given: object, rules: Ruleset) -> list[Person]:
    """Check the `people` of a game's first line."""
    people = [_read_person(entry, rules) for entry in listed("people", given)]
    if len({person.seat for person in people}) < len(people):
        raise ValueError("people names a seat twice.")
    return people


def read_answers(given: object, rules: Ruleset) -> dict[int, str]:
    """Check a JSON object from seats to the names of roles."""
    roles = _by_number("A seat of the answers", given, rules.players - 1)
    return {seat: one_of("role", role, rules.all_role_names) for seat, role in roles.items()}


def _read_person(given: object, rules: Ruleset) -> Person:
    entry = known_keys("person's key", given, [each.name for each in fields(Person)])
    for key in ("participant", "condition"):
        if not isinstance(entry.get(key), str | None):
            raise ValueError(f"{key} must be text, not {entry[key]!r}.")
    for key in ("game_in_study", "taken_over_at"):
        if entry.get(key) is not None:
            whole_number(key, entry[key], 0, MAX_SEED)
    answers = _by_number("A step of the answers", entry.get("answers", {}), MAX_SEED)
    checked: Json = {
        "seat": whole_number("A person's seat", entry.get("seat"), 0, rules.players - 1),
        "guided": flag("guided", entry.get("guided", False)),
        "hints": whole_number("hints", entry.get("hints", 0), 0, MAX_SEED),
        "answers": {step: read_answers(roles, rules) for step, roles in answers.items()},
    }
    return Person(**entry | checked)


def _by_number(what: str, given: object, highest: int) -> dict[int, Any]:
    """JSON's keys are text, even where they stand for numbers."""
    if not isinstance(given, dict):
        raise ValueError(f"answers must be a JSON object, not {given!r}.")
    return {whole_number(what, number_in(key), 0, highest): value for key, value in given.items()}

"""The TOML file in which a researcher describes a study. `examples/study.toml` explains each setting."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

from experiments.serve.dealing import checked_rules, option_names
from experiments.serve.limits import ABANDON_SECONDS, MAX_MOVES
from experiments.settings_files import checked_fields, read_settings, real, several, table, text, whole
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import flag, known_keys, plain
from tabletop.inputs.limits import brief_errors
from tabletop.play.places import Place, place_named, read_place
from tabletop.registry import env_id_of

Section = TypeVar("Section", "StudySettings", "Condition")


def _words(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be some text in quotes, not {value!r}.")
    return value.strip()


def _agents_by_place(what: str, value: object) -> dict[str, str]:
    return {place: text(f"The agent of {place}", agent) for place, agent in table(what, value).items()}


@dataclass
class Condition:
    """What one group of participants plays. Its options are added to the study's."""

    table: Annotated[str, text] = "expert"
    seats: Annotated[dict[str, str], _agents_by_place] = field(default_factory=dict)
    role: Annotated[str | None, _words] = None
    options: Json = field(default_factory=dict)


@dataclass
class StudySettings:
    """A study file's settings, checked."""

    title: Annotated[str, _words]
    consent: Annotated[str, _words]
    game: Annotated[str, _words]
    games: Annotated[int, whole(1, 1000)]
    options: Annotated[Json, table] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=lambda: {"all": Condition()})
    guided_first: Annotated[bool, flag] = False
    questions_at: Annotated[list[int], several(whole(1, MAX_MOVES), least=0)] = field(default_factory=list)
    move_seconds: Annotated[float, real(0.1, ABANDON_SECONDS / 2)] = 300.0
    completion_code: Annotated[str | None, _words] = None
    id_parameter: Annotated[str | None, _words] = None
    participants: Annotated[int | None, whole(1, 1_000_000)] = None
    dropout_minutes: Annotated[float, real(0, ABANDON_SECONDS / 60)] = 30.0

    def rules(self, condition: str) -> Ruleset:
        return checked_rules(self.game, self.options | self.conditions[condition].options)

    @property
    def agents(self) -> frozenset[str]:
        """The names of all its conditions' agents."""
        return frozenset(name for each in self.conditions.values() for name in (each.table, *each.seats.values()))


def read_study(path: Path) -> StudySettings:
    """Read and check a study file.

    Raises:
        ValueError: If it is malformed. The message names the file and the setting.
    """
    given = read_settings(path)
    with brief_errors(f"{path}: "):
        given = known_keys("setting", given, sorted(_keys_of(StudySettings)))
        _check_placing(given)
        if "conditions" in given:
            given["conditions"] = _read_conditions(given["conditions"])
        settings = _read_section(StudySettings, given)
        settings.game = env_id_of(settings.game)
        settings.options = _with_plain_keys(settings.options)
        for name, condition in settings.conditions.items():
            with brief_errors(f"in the condition {name}: "):
                rules = settings.rules(name)
                if condition.role is not None:
                    condition.role = str(place_named(rules, condition.role))
                condition.seats = {str(place_named(rules, place)): agent for place, agent in condition.seats.items()}
                _check_agents_have_seats(condition, rules)
    return settings


def _check_placing(given: Json) -> None:
    """In TOML a key belongs to the last heading above it, so a line that is added at the end lands in a section."""
    game = given.get("game")
    game_options = option_names(game) if isinstance(game, str) else []
    study_keys = _keys_of(StudySettings) - {"options", *game_options}
    condition_keys = _keys_of(Condition) - set(game_options)

    def refuse(keys: set[str], section: object, heading: str, right_place: str) -> None:
        for key in table(heading, section):
            if plain(key) in keys:
                raise ValueError(f"The setting {key} does not belong in [{heading}]. Move it {right_place}.")

    at_the_top = "above the first [section]"
    refuse(study_keys, given.get("options", {}), "options", at_the_top)
    for name, condition in table("conditions", given.get("conditions", {})).items():
        heading = f"conditions.{name}"
        refuse(study_keys, condition, heading, at_the_top)
        for part in ("options", "seats"):
            section = condition.get(part, {})
            refuse(study_keys, section, f"{heading}.{part}", at_the_top)
            refuse(condition_keys, section, f"{heading}.{part}", f"directly below [{heading}]")


def _check_agents_have_seats(condition: Condition, rules: Ruleset) -> None:
    """Refuse an agent that would never play, because the participant always sits in its place."""
    if condition.role is None:
        return
    participants_seat = _only_seat(read_place(rules, condition.role), rules)
    if participants_seat is None:
        return
    for place, agent in condition.seats.items():
        if _only_seat(read_place(rules, place), rules) == participants_seat:
            raise ValueError(
                f"The agent {agent} would never play, because the participant takes the only seat that {place!r} "
                "stands for. Change role, or remove that entry from seats."
            )


def _only_seat(place: Place, rules: Ruleset) -> str | int | None:
    """The number or the role of the one seat that a place can mean, or `None` if it can mean several."""
    if not place.roles:
        return place.name
    seats = [rules.role_names[role] for role in place.roles for _ in range(rules.most_seats_with(role))]
    return seats[0] if len(seats) == 1 else None


def _keys_of(kind: type[Section]) -> set[str]:
    return {each.name for each in fields(kind)}


def _read_conditions(given: object) -> dict[str, Condition]:
    conditions = {}
    for name, section in table("conditions", given).items():
        with brief_errors(f"in the condition {name}: "):
            condition = _read_section(Condition, table("A condition", section))
            condition.options = _with_plain_keys(table("options", condition.options))
        conditions[name] = condition
    if not conditions:
        raise ValueError(
            "The section [conditions] is empty. Add a condition, such as [conditions.control], or remove it."
        )
    return conditions


def _read_section(kind: type[Section], given: Mapping[str, Any]) -> Section:
    values = known_keys("setting", given, [each.name for each in fields(kind)])
    for each in fields(kind):
        if each.name not in values and each.default is MISSING and each.default_factory is MISSING:
            raise ValueError(f"The setting {each.name} is missing.")
    return kind(**values | checked_fields(kind, values))


def _with_plain_keys(options: Json) -> Json:
    """So that a condition's option replaces the study's, in whatever letter case each is written."""
    spelled_plainly = {plain(name): value for name, value in options.items()}
    if len(spelled_plainly) < len(options):
        raise ValueError(f"One option is given twice among {', '.join(options)}.")
    return spelled_plainly

"""The TOML file in which a researcher describes a study. `examples/study.toml` explains each setting."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

from experiments.serve.dealing import checked_rules
from experiments.serve.limits import ABANDON_SECONDS, MAX_MOVES
from experiments.settings_files import checked_fields, read_settings, real, several, table, text, whole
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import flag, known_keys, plain
from tabletop.inputs.limits import brief_errors
from tabletop.play.places import place_named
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
    return settings


def _read_conditions(given: object) -> dict[str, Condition]:
    conditions = {}
    for name, section in table("conditions", given).items():
        with brief_errors(f"in the condition {name}: "):
            condition = _read_section(Condition, table("A condition", section))
            condition.options = _with_plain_keys(table("options", condition.options))
        conditions[name] = condition
    if not conditions:
        raise ValueError("conditions is empty. Add one, as in [conditions.control], or leave it out.")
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

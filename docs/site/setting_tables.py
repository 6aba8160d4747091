"""Directives that list every setting of a dataclass, or of the built-in studies, with its default and its meaning."""

import dataclasses
import json
import pkgutil
from typing import NamedTuple, get_type_hints

from sphinx.pycode import ModuleAnalyzer
from sphinx.util.docutils import SphinxDirective

from experiments.studies import settings as studies


class Setting(NamedTuple):
    name: str
    default: str
    meaning: str


def settings_of(kind, lines=()):
    """The fields of a dataclass. A line `name: meaning` describes a field that has no description in the code."""
    given = dict(line.split(": ", 1) for line in lines)
    return [
        Setting(field.name, _default(field), _meaning(kind, field.name) or given.get(field.name, ""))
        for field in dataclasses.fields(kind)
    ]


def _default(field):
    value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    if value is dataclasses.MISSING:
        return "required"
    if value is None:
        return "not set"
    if isinstance(value, bool):
        return f"`{value}`"
    if isinstance(value, int):
        return f"`{value:_}`" if value >= 10_000 else f"`{value}`"
    return f"`{json.dumps(value, default=lambda section: {})}`"


def _meaning(kind, name):
    """The docstring below a field, which may be inherited, or else the text in its `Annotated` type."""
    for owner in kind.__mro__[:-1]:
        lines = ModuleAnalyzer.for_module(owner.__module__).find_attr_docs().get((owner.__qualname__, name))
        if lines:
            return " ".join(" ".join(lines).split())
    notes = getattr(get_type_hints(kind, include_extras=True)[name], "__metadata__", ())
    return next((note for note in notes if isinstance(note, str)), "")


class SettingsTable(SphinxDirective):
    """`{settings} module.Class`: a table of the class's fields, and of its aliases if it has any."""

    required_arguments = 1
    has_content = True

    def run(self):
        kind = pkgutil.resolve_name(self.arguments[0])
        aliases = getattr(kind, "ALIASES", {})
        rows = ["| name | default | meaning |", "| --- | --- | --- |"]
        for name, default, meaning in settings_of(kind, self.content):
            others = " or ".join(f"`{alias}`" for alias in aliases if aliases[alias] == name)
            if others:
                meaning += f" It can also be given as {others}."
            rows.append(f"| `{name}` | {default} | {meaning} |")
        return self.parse_text_to_nodes("\n".join(rows))


class StudyFiles(SphinxDirective):
    """`{study-files}`: each study's own settings file, which holds its defaults and explains them."""

    def run(self):
        parts = [f"**`{name}`**\n\n```toml\n{studies.default_settings(name)}```" for name in studies.NAMES]
        return self.parse_text_to_nodes("\n\n".join(parts))


def setup(app):
    app.add_directive("settings", SettingsTable)
    app.add_directive("study-files", StudyFiles)

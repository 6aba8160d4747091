"""The API reference is complete. `make site` checks the rest, such as the links."""

import importlib
import pkgutil
import re
import tomllib

import pytest

from docs.site.setting_tables import settings_of
from experiments.studies import settings as studies
from tests import ROOT

API = ROOT / "docs/site/api"
SETTINGS_PAGE = (API / "settings.md").read_text(encoding="utf-8")
SETTINGS_CLASSES = [
    "bang_env.options.Options",
    "million_env.options.Options",
    "experiments.selfplay.settings.Settings",
    "experiments.training.sb3_settings.Settings",
    "experiments.serve.study_file.StudySettings",
    "experiments.serve.study_file.Condition",
]


@pytest.mark.parametrize("path", SETTINGS_CLASSES)
def test_every_setting_is_listed_and_described(path):
    tables = dict(re.findall(r"^```\{settings\} (\S+)\n(.*?)```", SETTINGS_PAGE, re.MULTILINE | re.DOTALL))
    lines = tables[path].splitlines()
    settings = settings_of(pkgutil.resolve_name(path), lines)
    assert [setting.name for setting in settings if not setting.meaning] == []
    assert {line.partition(":")[0] for line in lines} <= {setting.name for setting in settings}


@pytest.mark.parametrize("study", studies.NAMES)
def test_every_setting_of_a_study_is_described(study):
    assert "```{study-files}" in SETTINGS_PAGE
    described_for_all = re.findall(r"^\| `(\w+)` \| \w", SETTINGS_PAGE, re.MULTILINE)
    text = studies.default_settings(study)
    for name in tomllib.loads(text).keys() - described_for_all:
        start = rf"(?:{name} =|\[{name}\])"
        comment_beside_or_above = rf"^{start}.* # \w|^# \w.*\n{start}"
        assert re.search(comment_beside_or_above, text, re.MULTILINE), f"{name} needs a comment in settings.toml"


@pytest.mark.parametrize(
    ("package", "page"),
    [
        ("bang_env", "games"),
        ("million_env", "games"),
        ("agents", "agents"),
        ("experiments", "experiments"),
        ("tabletop", "tabletop"),
    ],
)
def test_every_public_name_is_listed_and_described(package, page):
    module = importlib.import_module(package)
    text = (API / f"{page}.rst").read_text(encoding="utf-8")
    listed = re.findall(r"^\.\. auto(?:function|class):: (\w+)$", text, re.MULTILINE)
    for name in module.__all__:
        assert name in listed or f"`{package}.{name}`" in text
        assert getattr(module, name).__doc__

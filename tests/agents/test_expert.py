"""The league-trained policies."""

from pathlib import Path

import pytest

from agents.expert import FOLDER, expert_file, runs_for
from agents.games import rules_of
from agents.names import make_agent
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings
from tests.agents.test_strong_agents import check_shipped

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("game", "runs"), [("bang", 6), ("million", 3)])
def test_the_runs_are_small_and_come_with_settings_that_share_no_seed_or_start(game, runs):
    made_with = [check_shipped(expert_file(run, rules_of(game))) for run in runs_for(rules_of(game))]
    seeds = [settings.seed for settings in made_with]
    assert [settings.options.get("edition") for settings in made_with] == [None] * runs
    for run, settings in enumerate(made_with, 1):
        start = settings.start_from
        while start is not None:  # each stage of a run starts from the one before it
            stage = Path(start).parent.name
            assert stage.startswith(f"{game}-run{run}-")
            earlier = Settings.read(read_settings(FOLDER / f"{stage}.toml"))
            seeds.append(earlier.seed)
            start = earlier.start_from
    assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize("run", [4, 5, 6])
@pytest.mark.parametrize("stage", ["-start", ""])
def test_the_later_runs_of_bang_have_the_settings_of_the_second(run, stage):
    second, later = (read_settings(FOLDER / f"bang-run{number}{stage}.toml") for number in (2, run))
    assert {name for name in second | later if second[name] != later[name]} <= {"seed", "start_from"}


@pytest.mark.parametrize("walkers", [False, True])
@pytest.mark.parametrize("expansion", [False, True])
def test_each_form_of_the_walking_dead_has_a_policy_that_trained_on_it(expansion, walkers):
    options = {"edition": "walking_dead", "expansion": expansion, "walkers": walkers}
    made_with = check_shipped(expert_file("expert", rules_of("bang", **options)))
    assert made_with.options == options


def test_a_run_that_is_not_there_points_to_the_first():
    with pytest.raises(ValueError, match="the first run is named expert"):
        make_agent("expert:1", rules_of("bang"))
    with pytest.raises(ValueError, match="The first run, expert, plays every edition"):
        make_agent("expert:2", rules_of("bang", edition="walking_dead", walkers=True))

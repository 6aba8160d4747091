"""The league-trained policies, and the search that builds on them."""

from pathlib import Path

import numpy as np
import pytest

import agents
import bang_env
from agents.expert import FOLDER, RUNS, expert_file
from agents.games import rules_of
from agents.look_ahead import LookAhead
from agents.names import make_agent
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings
from tabletop.play.turn import Turn
from tests.agents.test_strong_agents import check_shipped, midgame

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("game", ["bang", "million"])
def test_the_three_runs_are_small_and_come_with_settings_that_share_no_seed_or_start(game):
    made_with = [check_shipped(expert_file(run, rules_of(game))) for run in RUNS]
    seeds = [settings.seed for settings in made_with]
    assert [settings.options.get("edition") for settings in made_with] == [None] * 3
    for run, settings in enumerate(made_with, 1):
        start = settings.start_from
        while start is not None:  # each stage of a run starts from the one before it
            stage = Path(start).parent.name
            assert stage.startswith(f"{game}-run{run}-")
            earlier = Settings.read(read_settings(FOLDER / f"{stage}.toml"))
            seeds.append(earlier.seed)
            start = earlier.start_from
    assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize("walkers", [False, True])
@pytest.mark.parametrize("expansion", [False, True])
def test_each_form_of_the_walking_dead_has_a_policy_that_trained_on_it(expansion, walkers):
    options = {"edition": "walking_dead", "expansion": expansion, "walkers": walkers}
    made_with = check_shipped(expert_file("expert", rules_of("bang", **options)))
    assert made_with.options == options


def look_ahead_bot(rules, budget):
    return LookAhead(rules, make_agent("expert", rules), budget)


def test_a_run_that_is_not_there_points_to_the_first():
    with pytest.raises(ValueError, match="the first run is named expert"):
        make_agent("expert:1", rules_of("bang"))
    with pytest.raises(ValueError, match="The first run, expert, plays every edition"):
        make_agent("expert:2", rules_of("bang", edition="walking_dead", walkers=True))


def test_its_search_keeps_to_its_budget():
    spent = {10: [], 600: []}
    for seed in range(8):
        played = midgame("bang", seed, 20)
        for budget, counts in spent.items():
            search = look_ahead_bot(played.rules, budget)
            search.act(Turn(played, np.random.default_rng(0)))
            counts.append(search.spent)
    assert 10 <= max(spent[10]) < max(spent[600])
    assert max(spent[600]) < 1200  # it finishes its last determinization
    with pytest.raises(ValueError, match="budget in expert:search:BUDGET must be a whole number"):
        agents.choose("expert:search:lots", played)


def test_a_rollout_of_the_search_ends_on_the_result_or_the_value():
    players = [{"role": "renegade", "life": 1, "hand": ["bang"]}, {"role": "sheriff", "life": 1}]
    game = bang_env.from_position({"options": {"role_counts": {"sheriff": 1, "renegade": 1}}, "players": players})
    assert game.legal_moves() == ["end", "play bang 1"]
    turn = Turn(game, np.random.default_rng(0))
    even_fits = np.ones((2, 4))
    values = look_ahead_bot(game.rules, 300)._roll_out(turn, even_fits, np.array(game.legal_actions()))
    ends, shoots = values.T
    assert (shoots == 1).all()
    assert len(set(ends)) > 1
    assert ends.mean() < 0.9
    assert agents.choose("expert:search", game) == "play bang 1"

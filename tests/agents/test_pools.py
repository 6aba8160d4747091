"""The benchmark's pools of co-players."""

import shutil

import numpy as np
import pytest

import agents
import bang_env
import experiments
from agents.games import rules_of
from agents.held_out import in_test_pool
from agents.names import make_agent
from agents.pools.bang_habits import Table
from agents.pools.members import members, policy_file, scripts
from agents.pools.script import Rule, Script, Seen
from experiments.benchmark.suites import SUITES
from tabletop.sim.batch import Batch
from tools import pool_checks

every_suite = pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)


class Ranked(Script):
    def rules_for(self, observations, draws, rows, actions):
        return [Rule(actions == 3, -5), Rule(actions >= 2, 1), Rule(actions == 1, 0)]


def test_the_first_rule_counts_and_ties_are_drawn():
    masks = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 1, 1], [1, 1, 0, 1, 0], [1, 0, 0, 1, 0], [1, 0, 0, 0, 0]], np.int8)
    draws = np.array([0.49, 0.51, 0.9, 0.0, 0.99])
    script = Ranked(rules_of("bang"))
    assert script(None, masks, draws).tolist() == [2, 4, 1, 3, 0]


def test_a_pick_follows_its_weights():
    draws = np.random.default_rng(0).random(20_000)
    weights = np.tile([1, 0, 3], (len(draws), 1))
    picks = Seen(rules_of("million"), None, draws).pick(weights)
    assert np.bincount(picks) / len(picks) == pytest.approx([0.25, 0, 0.75], abs=0.01)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("bang", {"players": 8, "official": True}),
        ("bang_v0", {"players": 4, "simplified": True}),
        ("bang", {"players": 6, "edition": "walking_dead", "expansion": True}),
        ("bang", {"players": 7, "edition": "walking_dead", "walkers": True}),
        ("million", {"players": 8, "official": True, "binding": False}),
        ("million", {"players": 4, "laps": 0}),
    ],
)
def test_scripts_play_under_other_options(game, options):
    names = list(scripts(rules_of(game).name))
    rows = experiments.match(game, table=names[0], seats=dict(enumerate(names[1:])), games=30, **options)
    assert (rows["outcome"] == "truncated").mean() < 0.2


@pytest.mark.slow
@every_suite
def test_a_scripts_games_do_not_depend_on_the_batch(suite):
    for name in scripts(suite.rules().name):
        few = experiments.match(suite.env_id, table=name, games=2, **suite.rules().options)
        many = experiments.match(suite.env_id, table=name, games=12, **suite.rules().options)
        assert few.equals(many.head(len(few)))


@pytest.mark.slow
@every_suite
def test_every_member_is_well_above_random_and_plays_its_own_way(suite):
    players = members(suite.rules().name)
    assert {*players} == {*suite.tables("test"), *suite.tables("validation")}
    for player in players:
        assert pool_checks.strength(suite, player, 250)["low"] > 0.03, player
    shares, _ = pool_checks.agreement(suite, [*players, "heuristic"], 45, 100)
    with_itself = shares.diagonal()  # two copies of one player would agree as often as it does with itself
    if_alike = (with_itself[:, None] + with_itself) / 2
    is_pair = ~np.eye(len(shares), dtype=bool)
    assert (if_alike - shares)[is_pair].min() > 0.04


def test_the_detective_finds_who_is_on_whose_side():
    rules = rules_of("bang")
    batch = Batch(rules, 200, seed=0)
    detective = scripts("bang")["test:detective"](rules)
    right = wrong = 0
    for _ in range(100):
        batch.step(agents.act("heuristic", batch))
        table = Table(rules, batch.observations, np.zeros(len(batch)))
        seats = (batch.seats[:, None] + np.arange(5)) % 5
        roles = np.take_along_axis(rules.roles(batch.states), seats, 1)
        mover_is_sheriff = table.is_sheriff[:, :1]
        is_accused = mover_is_sheriff & table.is_living & (detective.enmity(table) > 0)
        right += (is_accused & (roles >= rules.role_number("outlaw"))).sum()
        wrong += (is_accused & (roles == rules.role_number("deputy"))).sum()
    assert wrong > 0
    assert right > 6 * wrong  # by chance it would be three to one


def test_a_name_is_read_in_any_case_and_a_wrong_one_is_explained():
    assert make_agent(" Test:Mole ", rules_of("bang")).name == "test:mole"
    with pytest.raises(ValueError, match="Did you mean 'test:mole'"):
        make_agent("test:mol", rules_of("bang"))
    with pytest.raises(ValueError, match="it is an agent of million"):
        make_agent("test:broker", rules_of("bang"))
    with pytest.raises(ValueError, match="No test:learned-1 policy fits"):
        make_agent("test:learned-1", rules_of("bang", edition="walking_dead", walkers=True))


def test_the_test_pool_is_known_under_any_name(tmp_path):
    rules = bang_env.new_game(seed=0).rules
    copy = shutil.copy(policy_file("test:learned-2", rules), tmp_path / "mine.safetensors")
    for agent in ["TEST:avenger", "test:learned-1", copy]:
        assert in_test_pool(agent, rules)
    for agent in ["validation:learned", "validation:vulture", "pretrained", None]:
        assert not in_test_pool(agent, rules)


def test_what_learns_from_the_test_pool_is_warned():
    with pytest.warns(UserWarning, match="test pool is held out, but this run uses test:mole"):
        agents.single_seat_env("bang", opponents={"outlaw": "test:mole"})
    with pytest.warns(UserWarning, match="validation:gambler"):
        experiments.collect("million", teacher="test:broker", games=1)

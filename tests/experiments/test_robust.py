"""The objective "robust", and the generated population."""

import dataclasses

import numpy as np
import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.network.files import read_policy
from experiments.selfplay.robust import robust_weights
from experiments.selfplay.settings import Settings
from experiments.training.torch_setup import torch_threads
from tests.experiments.test_league import SMALL, is_same, trained

OPPONENTS = {"self": 1, "scripted:population": 1, "random": 1}
ROBUST = Settings("million", {"players": 4}, objective="robust", opponents=OPPONENTS, **SMALL | {"games_at_once": 200})


def test_behind_the_guard_only_self_play_teaches_what_wins_and_among_opponents_there_is_no_prior():
    opponents = np.array([0, 0, 1, 1, 3, 3])
    is_unguarded = np.array([False, True] * 3)
    weights = robust_weights(opponents, is_unguarded)
    assert weights.advantage.tolist() == [1, 1, 0, 0, 0, 1]
    assert weights.entropy.tolist() == [1, 1, 1, 1, 0, 0]


@pytest.mark.slow
def test_a_batch_has_all_three_kinds_of_game_and_each_decision_its_games_weights(tmp_path):
    trainer = trained(ROBUST, tmp_path, 0)
    collector = trainer.collectors[4]
    rollout = collector.collect(0, trainer.learner.weights(), {}, False, np.random.default_rng(0))
    tables = collector._arena.tables
    opponents = (tables.seating[:, :4] != tables.caller).sum(axis=1)[rollout.episode // 4]
    is_unguarded = trainer.rules.layout("guarded").decode_piece(rollout.observations, "unguarded") == 1
    assert set(opponents.tolist()) == {0, 1, 3}
    assert 0 < is_unguarded[opponents == 3].mean() < 1

    expected = robust_weights(opponents, is_unguarded)
    assert np.array_equal(rollout.advantage != 0, expected.advantage)
    assert np.array_equal(rollout.entropy_weight, expected.entropy)


@pytest.mark.slow
def test_the_critic_is_told_where_the_opponents_sit_and_the_policy_is_not(tmp_path):
    trainer = trained(ROBUST, tmp_path, 1)
    collector = trainer.collectors[4]
    weights = trainer.learner.weights()
    rollout = collector.collect(0, weights, {}, False, np.random.default_rng(0))
    tables = collector._arena.tables
    game, seat = np.divmod(rollout.episode, 4)
    seat_at_place = (seat[:, None] + np.arange(4)) % 4
    marks = collector.critic.opponent_marks
    assert np.array_equal(rollout.observations[:, marks], tables.seating[game[:, None], seat_at_place] != tables.caller)

    unmarked = rollout.observations.copy()
    unmarked[:, marks] = 0
    told, not_told = (
        trainer.learner._predict(trainer.learner._on_device(rollout._replace(observations=observations)))
        for observations in (rollout.observations, unmarked)
    )
    assert told.logits.equal(not_told.logits)
    assert told.value.equal(not_told.value)
    assert not told.privileged_value.equal(not_told.privileged_value)


@pytest.mark.slow
@pytest.mark.parametrize("fused", [True, False])
def test_where_no_move_has_an_advantage_the_policy_follows_the_action_prior(fused, tmp_path):
    changes = {"entropy": 0.2, "action_prior": {"Leave": 0.1, "stay": 0.4}, "fused": fused}
    settings = Settings("million", {"players": 4, "laps": 0}, opponents="self", **SMALL | changes)
    trainer = trained(settings, tmp_path, 0)
    verbs = np.array([action.verb for action in trainer.rules.actions])
    rng = np.random.default_rng(0)
    answers = []
    with torch_threads(1):
        for batch in range(100):
            rollout = trainer.collectors[4].collect(batch, trainer.learner.weights(), {}, False, rng)
            trainer.learner.update(rollout._replace(advantage=0 * rollout.advantage), 1.0, False, rng)
            if batch >= 60:
                answers += verbs[rollout.action].tolist()
    assert answers.count("leave") / answers.count("stay") == pytest.approx(0.1 / 0.4, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("fused", [True, False])
def test_a_decision_without_entropy_weight_or_advantage_leaves_the_policys_heads_alone(fused, tmp_path):
    trainer = trained(dataclasses.replace(ROBUST, fused=fused), tmp_path, 0)
    rng = np.random.default_rng(0)
    before = trainer.learner.weights()
    rollout = trainer.collectors[4].collect(0, before, {}, False, rng)
    rollout = rollout._replace(advantage=0 * rollout.advantage)
    for weight in (0, 1):
        trainer.learner.update(rollout._replace(entropy_weight=weight * rollout.entropy_weight), 1.0, False, rng)
        has_moved = not np.array_equal(trainer.learner.weights()["plain_head.bias"], before["plain_head.bias"])
        assert has_moved == bool(weight)


@pytest.mark.slow
def test_a_run_among_the_generated_population_resumes_exactly(tmp_path):
    unbroken = trained(ROBUST, tmp_path, 4)
    trained(ROBUST, tmp_path, 2).save()
    resumed = trained(ROBUST, tmp_path, 2, resume=True)
    assert is_same(resumed.policy_weights(), unbroken.policy_weights())


@pytest.mark.slow
def test_the_objective_alone_chooses_the_encoder_even_from_a_start_that_has_another(tmp_path):
    settings = {"objective": "robust", "steps": 1, "games_at_once": 4, "evaluation_games": 0, "players": 4}
    policy = experiments.train("million", out=tmp_path, start_from="expert", **settings)
    assert read_policy(policy, rules_of("million")).metadata["encoder"] == "guarded"


@pytest.mark.parametrize(
    ("game", "changes", "cause"),
    [
        ("bang", {}, "is for Millions"),
        ("million", {"role": 0}, "trains every seat alike"),
        ("million", {"opponents": "heuristic"}, 'needs "self"'),
        ("million", {"encoder": "memory"}, 'needs the encoder "guarded"'),
        ("million", {"action_prior": {"ofer": 0.1}}, "Did you mean 'offer'"),
        ("million", {"action_prior": {"offer": 0}}, "The weight of offer"),
        ("million", {"action_prior": 0.1}, "action_prior must be a section"),
        ("million", {"objective": "robsut"}, "Did you mean 'robust'"),
    ],
)
def test_bad_settings_name_their_cause(game, changes, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(game, **{"objective": "robust"} | changes)


def test_the_population_seats_one_of_many_styles_at_each_table():
    rows = experiments.match("million", table="heuristic:population", games=300)
    assert rows["agent"].unique().to_list() == ["heuristic:population"]
    assert rows.group_by("game").agg(pl.col("member").n_unique())["member"].max() == 1
    assert rows["member"].n_unique() > 200

    lie_rates = rows.group_by("game").agg(rate=pl.col("lies").sum() / pl.col("claims").sum())["rate"].drop_nans()
    assert lie_rates.quantile(0.1) < 0.1
    assert lie_rates.quantile(0.9) > 0.8


def test_bang_has_no_population():
    with pytest.raises(ValueError, match="it is an agent of million"):
        experiments.match("bang", table="heuristic:population", games=1)

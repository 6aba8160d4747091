"""The objective "robust", and the generated population."""

import dataclasses

import numpy as np
import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.held_out import saw_test_pool
from experiments.selfplay.robust import robust_payment
from experiments.selfplay.rollouts import Rival
from experiments.selfplay.settings import Settings
from experiments.training.torch_setup import torch_threads
from tests.experiments.test_league import SMALL, is_same, trained

ROBUST = Settings("million", {"players": 4}, objective="robust", exploiter_steps=1500, exploiter_batches=2, **SMALL)


def final_rewards(rollout):
    """By episode. The value target of its last decision is its final reward."""
    return dict(zip(rollout.episode.tolist(), rollout.value_target.tolist(), strict=True))


def test_returns_are_shared_against_a_lone_opponent_and_there_is_no_entropy_bonus_among_several():
    returns = np.array([[0.75, -0.25, -0.25, -0.25]] * 4)
    is_opponent = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]], bool)
    payment = robust_payment(returns, np.array([1, 4, 8, 12]), is_opponent, own_return_weight=0.0)
    assert payment.returns == pytest.approx(np.array([[-0.25] * 4, [0.25 / 3] * 4, *returns[2:]]))
    assert payment.advantage_weights.tolist() == [3, 3, 0, 1]
    assert payment.entropy_weights.tolist() == [1, 1, 0, 1]


def test_among_strangers_a_seats_first_decisions_count_least():
    is_opponent = np.array([[0, 1, 1, 1]] * 2, bool)
    episodes = np.array([0, 4] * 9)  # two games, whose decisions alternate
    weights = robust_payment(np.zeros((2, 4)), episodes, is_opponent, own_return_weight=0.7).advantage_weights
    for game in range(2):
        assert weights[game::2] == pytest.approx([0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.7, 0.7])


@pytest.mark.slow
def test_the_learner_mostly_meets_the_snapshot_that_has_lately_gained_most(tmp_path):
    trainer = trained(ROBUST, tmp_path, 6)
    attackers = trainer.exploiter
    collector = trainer.collectors[4]
    rng = np.random.default_rng(0)
    rollout = collector.collect(0, trainer.learner.weights(), {}, False, rng)
    dangerous = attackers._snapshots[2]
    meetings = []
    for _ in range(600):
        is_dangerous = attackers.as_opponent(rng).weights is dangerous
        defenders_return = -0.1 if is_dangerous else 0.0
        attackers.note_result(rollout._replace(value_target=np.full_like(rollout.value_target, defenders_return)))
        meetings.append(is_dangerous)
    assert attackers._gains[2] == pytest.approx(0.3)
    assert np.mean(meetings[300:]) > 0.75


@pytest.mark.slow
@pytest.mark.parametrize("trains_exploiter", [False, True])
def test_the_table_shares_minus_the_exploiters_return_and_the_exploiter_its_own(trains_exploiter, tmp_path):
    trainer = trained(ROBUST, tmp_path, 0)
    collector = trainer.collectors[4]
    weights = trainer.learner.weights()
    rival = Rival(weights, trains_exploiter)
    rewards = final_rewards(collector.collect(0, weights, {}, False, np.random.default_rng(0), rival=rival))

    returns = collector._arena.tables.states["returns"]
    for game in range(ROBUST.games_at_once):
        seats = [seat for seat in range(4) if game * 4 + seat in rewards]
        paid = [rewards[game * 4 + seat] for seat in seats]
        if trains_exploiter:
            assert paid == pytest.approx([returns[game, seats[0]]], abs=1e-6)
        else:
            (deviant,) = {0, 1, 2, 3} - set(seats)
            assert paid == pytest.approx([-returns[game, deviant] / 3] * 3, abs=1e-6)


@pytest.mark.slow
def test_the_critic_is_told_where_the_exploiter_sits_and_the_policy_is_not(tmp_path):
    trainer = trained(ROBUST, tmp_path, 1)
    collector = trainer.collectors[4]
    weights = trainer.learner.weights()
    rollout = collector.collect(0, weights, {}, False, np.random.default_rng(0))
    tables = collector._arena.tables
    game, seat = np.divmod(rollout.episode, 4)
    deviant = (tables.seating[:, :4] != tables.caller).argmax(axis=1)[game]
    marks = collector.critic.opponent_marks
    assert np.array_equal(rollout.observations[:, marks], np.eye(4)[(deviant - seat) % 4])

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
def test_exploiters_follow_each_other_and_a_checkpoint_keeps_them_all(tmp_path):
    unbroken = trained(ROBUST, tmp_path, 10)
    assert unbroken.exploiter._number >= 3  # so each kind of start has had its turn
    assert len(unbroken.exploiter._snapshots) >= 3 * unbroken.exploiter._number

    trained(ROBUST, tmp_path, 4).save()
    resumed = trained(ROBUST, tmp_path, 6, resume=True)
    assert is_same(resumed.policy_weights(), unbroken.policy_weights())
    assert is_same(resumed.exploiter.state(), unbroken.exploiter.state())


@pytest.mark.slow
def test_an_exploiter_that_starts_from_the_test_pool_labels_the_policy(tmp_path):
    settings = {"objective": "robust", "steps": 1, "games_at_once": 4, "evaluation_games": 0, "width": 96}
    with pytest.warns(UserWarning, match="test pool is held out"):
        policy = experiments.train("million", out=tmp_path, exploiter_starts="test:learned-1", **settings)
    assert saw_test_pool(policy, rules_of("million"))


@pytest.mark.slow
def test_a_start_of_other_widths_is_refused_before_training(tmp_path):
    with pytest.raises(ValueError, match="seat_width = 48"):
        trained(dataclasses.replace(ROBUST, exploiter_starts=["self", "expert"]), tmp_path, 0)


@pytest.mark.parametrize(
    ("game", "changes", "cause"),
    [
        ("bang", {}, "all seats are alike"),
        ("million", {"role": 0}, "all seats are alike"),
        ("million", {"opponents": "heuristic"}, 'needs "exploiter"'),
        ("million", {"exploiter_starts": []}, "at least one"),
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

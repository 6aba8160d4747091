"""The AEC env, the batch and the single-seat envs, beyond what each game's contract checks."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env

import agents
import bang_env
import experiments
import million_env

PACKAGES = {"bang": bang_env, "million": million_env}


def play_out(env, seed):
    """Play a random game, and return the total that `last()` paid each agent."""
    env.reset(seed=seed)
    rng = random.Random(seed)
    paid = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        paid[agent] += reward
        if not env.game.is_over:
            assert env.agents == env.possible_agents
        if terminated or truncated:
            env.step(None)
        else:
            env.step(rng.choice(np.flatnonzero(observation["action_mask"])))
    return list(paid.values())


@pytest.mark.parametrize("game", PACKAGES)
def test_ids_are_registered_and_importable(game):
    package = PACKAGES[game]
    assert isinstance(pettingzoo.make("aec", package.raw_env.ruleset.env_id, players=6), package.raw_env)
    assert pettingzoo.make("aec", f"{game}_v0").rules.env_id == f"{game}_v0"
    assert getattr(package, f"{game}_v0").env().metadata["name"] == f"{game}_v0"


def test_the_eliminated_are_paid_at_the_end():
    env = bang_env.env()
    dead_winners = 0
    for seed in range(10):
        assert play_out(env, seed) == env.game.returns
        players = env.game.snapshot()["players"]
        dead_winners += sum(players[seat]["life"] == 0 for seat in env.game.winners)
    assert dead_winners > 0


def test_truncation_is_a_loss_for_all_with_a_final_info():
    env = bang_env.env(max_turns=1, roles=["outlaw", "sheriff", "outlaw", "renegade"], characters=["none"] * 4)
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(env.game.legal_actions()[0])
    _, reward, terminated, truncated, info = env.last(observe=False)
    assert reward == -1
    assert not terminated
    assert truncated
    assert info == {"outcome": "truncated", "winners": [], "roles": ["outlaw", "sheriff", "outlaw", "renegade"]}


def test_shaping_adds_to_the_reward():
    named = bang_env.env(reward="survival")
    custom = bang_env.env(reward=lambda old, new: new["kills"] - old["kills"])
    for env, tally, weight in ((named, "outlived", 0.2), (custom, "kills", 1)):
        paid = play_out(env, 3)
        bonus = [weight * env.game.tallies(seat)[tally] for seat in range(5)]
        assert sum(bonus) > 0
        assert paid == pytest.approx(np.add(env.game.returns, bonus))


def test_ansi_mode_gives_the_table_as_text():
    env = bang_env.env(render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == env.game.render()
    assert "sheriff" in env.render()


def test_resets_without_a_seed_continue_the_series():
    env = bang_env.env()
    batch = bang_env.batch(3, seed=9)
    for row in range(3):
        env.reset(seed=9 if row == 0 else None)
        assert env.game.snapshot() == batch.game(row).snapshot()
        assert env.game.snapshot() == bang_env.new_game(batch.seeds[row]).snapshot()
    assert set(bang_env.batch(50, seed=0).seeds).isdisjoint(bang_env.batch(50, seed=1).seeds)


@pytest.mark.parametrize("game", PACKAGES)
def test_threads_and_copies_do_not_change_a_batch(game):
    package = PACKAGES[game]
    one = package.batch(17, seed=2)
    three = package.batch(17, seed=2, threads=3)
    finished = 0
    for step in range(400):
        if step % 150 == 100:
            three = pickle.loads(pickle.dumps(copy.deepcopy(three)))
        rewards, done = one.step(one.sample())
        threaded_rewards, threaded_done = three.step(three.sample())
        assert np.array_equal(rewards, threaded_rewards)
        assert np.array_equal(done, threaded_done)
        assert np.array_equal(one.observations, three.observations)
        assert np.array_equal(one.masks, three.masks)
        assert np.array_equal(one.seats, three.seats)
        assert not rewards[~done].any()
        for row in done.nonzero()[0]:
            assert one.final_game(row).returns == pytest.approx(rewards[row].tolist())
            assert one.game(row).snapshot() == package.new_game(one.seeds[row]).snapshot()
            finished += 1
    assert finished > 10


def test_a_batch_rewrites_its_buffers_whatever_was_done_to_them():
    batch = bang_env.batch(4, seed=0)
    batch.observations[:] = 7
    batch.masks[:] = 1
    batch.step(batch.sample())
    assert np.array_equal(batch.observations[2], batch.game(2).observe(batch.seats[2]))
    assert batch.masks[2].nonzero()[0].tolist() == batch.game(2).legal_actions()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", PACKAGES)
def test_gymnasium_conformance(game):
    check_env(agents.single_seat_env(game, on_illegal="random"))


def test_a_single_seat_env_refuses_an_illegal_action_by_default():
    env = agents.single_seat_env("bang", role="sheriff")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Legal moves"):
        env.step(np.flatnonzero(~env.action_masks())[0])


class First:
    def act(self, turn):
        return turn.legal_actions[0]


@pytest.mark.parametrize("options", [{}, {"max_turns": 2}])
def test_single_seat_episodes_are_the_games_of_a_match(options):
    """With two turns the learner seldom decides anything, and those games must still count."""
    rows = experiments.match("bang", seats={"renegade": First, "sheriff": "random"}, games=30, seed=4, **options)
    env = agents.single_seat_env("bang", "renegade", {"sheriff": "random"}, reward="survival", **options)
    for row in rows.filter(role="renegade").iter_rows(named=True):
        env.reset(seed=4 if row["game"] == 0 else None)
        total = 0.0
        over = False
        while not over:
            if not env.game.is_over:
                assert env.action_masks().sum() > 1
            _, reward, over, truncated, info = env.step(env.action_masks().argmax())
            total += reward
            assert not truncated
        assert total == pytest.approx(row["reward"] + 0.2 * row["outlived"])
        for key in ("won", "outcome", "seat", "seed"):
            assert info[key] == row[key]


def test_the_vec_env_plays_the_same_games_with_fresh_arrays():
    rows = experiments.match("bang", seats={"renegade": First}, games=400, seed=4).filter(role="renegade")
    expected = {row["seed"]: row for row in rows.iter_rows(named=True)}
    env = agents.vec_env("bang", 8, role="renegade", seed=4)
    observations = env.reset()
    episodes = 0
    assert env.has_attr("action_masks")
    for _ in range(100):
        kept = observations.copy()
        masks = np.stack(env.env_method("action_masks"))
        new, rewards, done, infos = env.step(masks.argmax(axis=1))
        assert np.array_equal(observations, kept)
        assert new.dtype == np.float32
        assert rewards.dtype == np.float32
        for row in done.nonzero()[0]:
            match_row = expected[infos[row]["seed"]]
            assert rewards[row] == match_row["reward"]
            assert infos[row]["outcome"] == match_row["outcome"]
            assert not infos[row]["TimeLimit.truncated"]
            episodes += 1
        observations = new
    assert episodes > 10


def test_a_learner_takes_each_seat_of_its_role():
    env = agents.vec_env("bang", 200, role="outlaw", seed=0, roles=["outlaw", "sheriff", "outlaw", "renegade"])
    env.reset()
    assert set(env.games.seats) == {0, 2}
    assert 70 < (env.games.seats == 0).sum() < 130

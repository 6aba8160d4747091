"""Our environments under Gymnasium's, SB3's and PettingZoo's own tools."""

import inspect
import pickle
import subprocess
import sys
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector
from pettingzoo.utils import BaseWrapper

import agents
import bang_env
import million_env

BOTS = """
import agents
class Cycling:
    count = 0
    def act(self, turn):
        self.count += 1
        return turn.legal_moves[(self.count + turn.rng.integers(9)) % len(turn.legal_moves)]
def even(observations, masks):
    return masks * 1.0
me = agents.batched(even)
"""


class Episode(NamedTuple):
    total_reward: float
    length: int
    win_share: float


def episodes(env, count):
    """The first episodes of a vector env by their seeds, as Gymnasium's own wrapper counts them."""
    _, info = env.reset(seed=4)
    found = {}
    while len(found) < count:
        *_, done, _, info = env.step(info["action_mask"].argmax(1))
        final = info.get("final_info", info)
        for row in np.flatnonzero(done):
            episode = info["episode"]
            found[final["seed"][row]] = Episode(episode["r"][row], episode["l"][row], final["win_share"][row])
    return found


@pytest.mark.parametrize("env_id", ["bang_v0", "bang_v1", "million_v0"])
def test_the_vector_env_plays_the_episodes_of_the_single_one(env_id):
    native = gymnasium.make_vec(env_id, 8, role=1, reward=lambda before, after: 0.25)
    assert type(native).__name__ == "SeatVectorEnv"
    wrapped = vector.RecordEpisodeStatistics(vector.NormalizeObservation(vector.FlattenObservation(native)))
    single = gymnasium.make(env_id, role=1, reward=lambda before, after: 0.25)
    for seed, expected in episodes(wrapped, 20).items():
        _, info = single.reset(seed=int(seed))
        rewards = []
        over = False
        while not over:
            _, reward, over, _, info = single.step(info["action_mask"].argmax())
            rewards.append(reward)
        assert sum(rewards) == pytest.approx(expected.total_reward)
        assert len(rewards) == expected.length
        assert info["win_share"] == pytest.approx(expected.win_share)


def test_every_autoreset_mode_deals_the_same_games():
    def first_results(mode):
        env = agents.vector_env("bang", 4, "renegade", autoreset_mode=mode)
        found = {}
        observations, info = env.reset(seed=0)
        while len(found) < 40:
            assert observations in env.observation_space
            observations, _, done, _, info = env.step(info["action_mask"].argmax(1))
            final = info.get("final_info", info)
            for row in np.flatnonzero(done):
                found[final["seed"][row]] = env.outcomes[final["outcome_index"][row]]
            assert all(each.dtype.kind in "biuf" for each in final.values())  # or NumpyToTorch fails
            if mode == "disabled" and done.any():
                with pytest.raises(ValueError, match="reset_mask"):
                    env.step(info["action_mask"].argmax(1))
                observations, info = env.reset(options={"reset_mask": done})
        return set(found.items())

    usual = first_results("next_step")
    assert len(usual & first_results("SameStep")) > 30
    assert len(usual & first_results("disabled")) > 30


@pytest.mark.parametrize(
    ("options", "cause"), [({"position": {}}, "from a position"), ({"players": 4}, "no option 'players'")]
)
def test_options_that_would_do_nothing_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        agents.vector_env("bang", 2).reset(options=options)


@pytest.mark.slow
def test_an_sb3_vec_env_does_what_sb3_documents_or_refuses():
    env = agents.vec_env("bang", 3)
    for options in ({"position": {}}, [{}, {}, {"position": {}}]):
        with pytest.raises(ValueError, match="from a position"):
            env.set_options(options)
    env.set_options({})
    seeds = env.seed(7)
    observations = env.reset()
    assert [agents.single_seat_env("bang").reset(seed=seed)[0].tolist() for seed in seeds] == observations.tolist()
    env.set_attr("note", 1)
    env.set_attr("note", 2, indices=1)
    assert env.get_attr("note") == [1, 2, 1]
    assert not env.has_attr("other")
    assert [method().tolist() for method in env.get_attr("action_masks")] == env.action_masks().tolist()
    assert [game.current_seat for game in env.get_attr("game")] == env.get_attr("seat")
    for name in ("players", "num_envs", "reward"):
        with pytest.raises(AttributeError, match="cannot be set"):
            env.set_attr(name, 4)
    with pytest.raises(AttributeError, match="'reset' cannot be called"):
        env.env_method("reset")
    with pytest.raises(ValueError, match="step_async"):
        env.step_wait()
    with pytest.raises(NotImplementedError, match="cannot render images"):
        env.render()


def play_three_steps(envs):
    observations = []
    for env in envs:
        for _ in range(3):
            observation, *_ = env.step(env.action_masks().argmax(-1))
            observations.append(observation.tolist())
    return observations


@pytest.mark.slow
def test_pickled_envs_resume_in_another_process(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    table = {"table": "pretrained", 1: f"{tmp_path}/bots.py:Cycling", 2: f"{tmp_path}/bots.py:me", 3: "search:20"}
    envs = [
        agents.single_seat_env("bang", 0, table | {4: "heuristic:lurker"}, reward="survival", mask_in_info=True),
        agents.vector_env("million", 2, 0, table | {3: "heuristic"}),
    ]
    for env in envs:
        env.reset(seed=0)
    play_three_steps(envs)
    program = "\n".join(
        [
            "import pickle, sys",
            inspect.getsource(play_three_steps),
            "print(play_three_steps(pickle.load(sys.stdin.buffer)))",
        ]
    )
    other = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(envs), stdout=subprocess.PIPE, check=True
    )
    assert other.stdout.decode().strip() == str(play_three_steps(envs))


@pytest.mark.slow
def test_sb3_trains_and_exports_through_subprocesses(tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import SubprocVecEnv

    env = agents.single_seat_env("million")
    model = MaskablePPO("MlpPolicy", SubprocVecEnv([lambda: env], "spawn"), n_steps=64, device="cpu").learn(64)
    assert agents.save_sb3(model, tmp_path).is_file()
    model.env.close()


@pytest.mark.parametrize(
    "make", [bang_env.env, lambda: agents.single_seat_env("bang"), lambda: agents.vector_env("bang")]
)
def test_envs_share_no_metadata(make):
    one = make()
    one.metadata["render_fps"] = 99
    one.metadata["render_modes"].append("mine")
    assert make().metadata["render_fps"] != 99
    assert "mine" not in make().metadata["render_modes"]


@pytest.mark.parametrize("package", [bang_env, million_env])
@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("ended", [slice(None), slice(1, 2)], ids=["all", "one"])
def test_a_wrapper_may_end_agents_early(package, flags, ended):
    class Limit(BaseWrapper):
        steps = 0

        def step(self, action):
            super().step(action)
            self.steps += 1
            if self.steps == 7:
                getattr(self.unwrapped, flags).update(dict.fromkeys(self.agents[ended], True))

    env = Limit(package.env(reward=lambda before, after: 0.0))
    have_left = []
    env.reset(seed=0)
    for agent in env.agent_iter(1000):
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            have_left.append(agent)
            env.step(None)
        else:
            env.step(observation["action_mask"].argmax())
    assert sorted(have_left) == env.possible_agents
    assert env.agents == []
    assert not env.unwrapped.game.is_over


def test_winners_are_a_plain_list_to_numpy():
    env = bang_env.env()
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(env.game.legal_actions()[-1])
    *_, info = env.last()
    assert env.game.winners
    assert np.array(info["winners"]).tolist() == env.game.winners


def test_a_tie_is_a_share_of_a_win():
    env = agents.vector_env("million", 500, opponents="random", autoreset_mode="same_step", quick=True)
    shares = []
    _, info = env.reset(seed=0)
    while len(shares) < 3000:
        _, rewards, done, _, info = env.step(info["action_mask"].argmax(1))
        if done.any():
            final = info["final_info"]
            assert final["win_share"][done] == pytest.approx(rewards[done] + 1 / 5)
            shares += zip(final["won"][done].tolist(), final["win_share"][done].tolist(), strict=True)
    assert {(True, 0.5), (True, 1.0), (False, 0.0)} <= set(shares)

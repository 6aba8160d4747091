"""What the single-seat environments show before the learner's first choice, and Gymnasium's and SB3's own arguments."""

import gymnasium
import numpy as np
import pytest

import agents
import bang_env
import million_env
from tabletop.core.engine import deal_seeds

GAMES = 64


def known_roles(view):
    return [sum(player["role"] is not None for player in view["players"])]


def only_the_first_move(turns):
    """An action constraint that leaves the learner no choice at all."""
    return np.arange(turns.masks.shape[1]) == turns.masks.argmax(1)[:, None]


ENCODERS = ["flat", "memory", "history", "oracle", (known_roles, gymnasium.spaces.Box(0, 8, (1,)))]
WITHOUT_CHOICES = {
    "bang": (bang_env, {"max_turns": 1}, {}),
    "million": (million_env, {"quick": True}, {"allow": only_the_first_move}),
}


def first_observations(kind, game, **arguments):
    """Those of seat 1 in the first games of seed 0, with their masks and whether the games are over already."""
    if kind == "single":
        env = agents.single_seat_env(game, 1, **arguments)
        seen = [(env.reset(seed=0 if n == 0 else None)[0], env.action_masks(), env.game.is_over) for n in range(GAMES)]
        return [np.array(column) for column in zip(*seen, strict=True)]
    if kind == "vector":
        env = agents.vector_env(game, GAMES, 1, **arguments)
        observations, _ = env.reset(seed=0)
    else:
        env = agents.vec_env(game, GAMES, 1, seed=0, **arguments)
        observations = env.reset()
    return observations, env.action_masks(), np.array([env.games.game(row).is_over for row in range(GAMES)])


@pytest.mark.parametrize("kind", ["single", "vector", pytest.param("sb3", marks=pytest.mark.slow)])
@pytest.mark.parametrize("encoder", ENCODERS, ids=lambda encoder: encoder if isinstance(encoder, str) else "custom")
@pytest.mark.parametrize("game", WITHOUT_CHOICES)
def test_a_learner_without_a_choice_first_sees_the_deal(kind, encoder, game):
    package, options, more = WITHOUT_CHOICES[game]
    observations, masks, is_over = first_observations(kind, game, encoder=encoder, **options, **more)
    assert is_over.sum() > GAMES // 4
    seeds = deal_seeds(0, np.arange(GAMES))
    for row in np.flatnonzero(is_over):
        deal = package.new_game(int(seeds[row]), encoder=encoder, **options)
        assert observations[row].tolist() == deal.observe(1).tolist()
        assert np.flatnonzero(masks[row]).tolist() == [0]


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_only_a_last_observation_shows_the_roles(mode):
    env = agents.vector_env("bang", GAMES, 1, encoder=ENCODERS[-1], max_turns=1, autoreset_mode=mode)
    _, info = env.reset(seed=0)
    for _ in range(10):
        observations, _, done, _, info = env.step(info["action_mask"].argmax(1))
        if mode == "same_step":
            assert observations.max() < 5
            assert all(each == [5] for each in info["final_obs"][done])
        else:
            assert (observations[:, 0] == 5).tolist() == done.tolist()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_step_limit_truncates_as_gymnasiums_own_does(mode):
    ours = gymnasium.make_vec("million_v0", 1, max_episode_steps=9, quick=True, laps=0, autoreset_mode=mode)
    theirs = gymnasium.make_vec(
        "million_v0", 1, "sync", {"autoreset_mode": mode}, max_episode_steps=9, quick=True, laps=0
    )
    _, info = ours.reset(seed=0)
    theirs.reset(seed=0)
    endings = set()
    for _ in range(400):
        actions = info["action_mask"].argmax(1)
        *found, info = ours.step(actions)
        *expected, their_info = theirs.step(actions)
        np.testing.assert_equal(found, expected)
        if "final_obs" in their_info:
            np.testing.assert_equal(info["final_obs"][0], their_info["final_obs"][0])
        _, _, terminated, truncated = found
        endings.add((terminated[0], truncated[0]))
        if mode == "Disabled" and (terminated | truncated).any():
            _, info = ours.reset(options={"reset_mask": terminated | truncated})
            theirs.reset()
    assert {(False, True), (True, False)} <= endings


@pytest.mark.parametrize("limit", [0, -2, 1.5, "3"])
def test_a_bad_step_limit_is_refused(limit):
    with pytest.raises(ValueError, match="max_episode_steps"):
        gymnasium.make_vec("bang_v1", 2, max_episode_steps=limit)


@pytest.mark.parametrize("mode", ["rgb_array_list", "ansi_list"])
def test_the_list_modes_give_the_frames_since_the_last_call(mode):
    single = gymnasium.make("million_v0", render_mode=mode)
    vector = gymnasium.make_vec("million_v0", 1, render_mode=mode)
    _, info = single.reset(seed=0)
    vector.reset(seed=0)
    for expected_count in (2, 1):
        action = info["action_mask"].argmax()
        *_, info = single.step(action)
        vector.step([action])
        frames = single.render()
        assert len(frames) == expected_count
        np.testing.assert_equal(vector.render(), (frames,))


@pytest.mark.slow
def test_a_seats_policy_saves_and_loads_by_itself(tmp_path):
    from sb3_contrib import MaskablePPO

    from agents.sb3.policy import SeatsPolicy

    env = agents.vec_env("million", 4, encoder="memory")
    policy = MaskablePPO(SeatsPolicy, env, policy_kwargs={"rules": env.games.rules, "width": 16}, device="cpu").policy
    policy.save(tmp_path / "policy.pt")
    loaded = SeatsPolicy.load(tmp_path / "policy.pt", device="cpu")
    np.testing.assert_equal(loaded.weights(), policy.weights())
    observations = env.reset()
    choices = [each.predict(observations, deterministic=True)[0] for each in (policy, loaded)]
    np.testing.assert_equal(*choices)

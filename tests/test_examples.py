"""Each framework's example credits every seat with its own result, and learns. `make test-frameworks` runs these."""

import importlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import bang_env
import million_env
from tabletop.sim.game import Game
from tests import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")
every_ending = pytest.mark.parametrize("options", [{"players": 5}, {"max_turns": 3}], ids=["played out", "truncated"])
GAMES = 6


def example(name, needs):
    """Import a framework's example, or skip the test if the module `needs` is not installed."""
    if os.environ.get("RENEGADE_FRAMEWORK") != name:  # otherwise it has just been installed, and must import
        pytest.importorskip(needs)
    importlib.import_module("torch").manual_seed(0)
    return importlib.import_module(f"examples.train_{name}")


@dataclass
class Finished:
    """A finished game, and the seat that made each of its moves."""

    game: Game
    movers: list

    def returns_of_movers(self):
        return {f"player_{seat}": self.game.returns[seat] for seat in self.movers}

    def has_eliminated_winner(self):
        players = self.game.snapshot()["players"]
        return any(players[seat]["life"] == 0 for seat in self.game.winners)


@pytest.fixture
def finished(monkeypatch, options):
    """The games that any environment plays to the end. They must include the endings that are easy to get wrong."""
    games = []
    movers = []
    step = bang_env.raw_env.step

    def watched_step(env, action):
        seat = env.game.current_seat
        step(env, action)
        if seat is not None:
            movers.append(seat)
            if env.game.is_over:
                games.append(Finished(env.game, movers[:]))
                movers.clear()

    monkeypatch.setattr(bang_env.raw_env, "step", watched_step)
    yield games
    if not games:  # the test was skipped
        return
    if "max_turns" in options:
        assert any(each.game.outcome == "truncated" for each in games)
    else:
        assert any(each.has_eliminated_winner() for each in games)


@every_ending
def test_tianshou_pays_each_seat_at_its_last_decision(options, finished):
    script = example("tianshou", needs="tianshou")
    env = bang_env.env(**options)
    env.reset(seed=0)
    policy = script.make_ppo(env).policy
    for _ in range(GAMES):
        episodes = {agent: steps for agent, steps in script.play(env, policy).items() if steps}
        assert {agent: steps[-1].rew for agent, steps in episodes.items()} == finished[-1].returns_of_movers()
        for steps in episodes.values():
            *earlier, last = steps
            assert not any(step.terminated for step in earlier)
            assert last.terminated


@every_ending
def test_torchrl_gives_each_decision_its_seats_return(options, finished):
    script = example("torchrl", needs="torchrl")
    env = script.wrap(bang_env.env(**options), seed=0)
    actor, _ = script.make_networks(env)
    for _ in range(GAMES):
        targets = script.play(env, actor)["value_target"].flatten().tolist()
        assert targets == pytest.approx([finished[-1].game.returns[seat] for seat in finished[-1].movers])


@every_ending
def test_rllib_ends_each_seats_episode_with_its_return(options, finished):
    """It samples without starting Ray."""
    script = example("rllib", needs="tree")  # Ray itself is there for matches, without what RLlib adds
    runner = importlib.import_module("ray.rllib.env.multi_agent_env_runner").MultiAgentEnvRunner
    played = runner(script.make_config("bang", seed=0, **options)).sample(num_episodes=GAMES)
    for episode, truth in zip(played, finished, strict=True):
        seats = episode.agent_episodes
        assert {agent: seat.get_return() for agent, seat in seats.items()} == pytest.approx(truth.returns_of_movers())
        assert all(seat.is_terminated for seat in seats.values())
        assert not any(seat.is_truncated for seat in seats.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "needs", "iterations"), [("tianshou", "tianshou", 10), ("torchrl", "torchrl", 5), ("rllib", "tree", 10)]
)
def test_an_example_beats_random(name, needs, iterations, local_ray):
    example(name, needs)
    command = [sys.executable, ROOT / f"examples/train_{name}.py", "--game", "million", "--iterations", str(iterations)]
    printed = subprocess.run(command, env=os.environ | local_ray, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = re.search(r"Gain over random: \S+ \((?P<low>\S+) to .*", printed)
    print(found[0])
    assert float(found["low"]) > 0


@pytest.mark.parametrize("package", [bang_env, million_env])
@pytest.mark.parametrize("kind", ["DummyVectorEnv", "SubprocVectorEnv"])
def test_tianshous_own_collector_keeps_the_winners(package, kind):
    example("tianshou", needs="tianshou")
    from tianshou import data, env
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm

    options = {"max_turns": 30} if package is bang_env else {}  # so that some games have no winner
    table = env.PettingZooEnv(package.env())
    players = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(action_space=table.action_space) for _ in table.agents]
    vector_env_class = getattr(env, kind)
    envs = vector_env_class([lambda: env.PettingZooEnv(package.env(**options))] * 2)
    buffer = data.VectorReplayBuffer(40_000, 2)
    envs.seed([0, 1])
    collector = data.Collector(MultiAgentOffPolicyAlgorithm(algorithms=players, env=table), envs, buffer)
    assert collector.collect(n_episode=30, reset_before_collect=True).n_collected_episodes == 30
    ends = buffer[np.flatnonzero(buffer.done)]
    for winners, rewards in zip(ends.info.winners, ends.rew, strict=True):
        assert list(winners) == np.flatnonzero(rewards > 0).tolist()
    if package is bang_env:
        numbers_of_winners = {len(winners) for winners in ends.info.winners}
        assert len(numbers_of_winners) > 1
    envs.close()


@pytest.mark.slow
def test_the_one_file_ppo_learns(capsys):
    importlib.import_module("examples.ppo").train(role="sheriff", total_timesteps=80_000)
    gain_over_random = re.search(r"(?P<low>\S+) to \S+$", capsys.readouterr().out)
    assert float(gain_over_random["low"]) > 0.05


@pytest.mark.slow
def test_the_belief_model_learns_and_is_used_in_search(capsys):
    importlib.import_module("examples.belief_model").main(training_games=500, scoring_games=30, deals=4, budget=20)
    printed = capsys.readouterr().out
    brier_of_prior = 0.625  # of one Deputy, two Outlaws and one Renegade
    assert float(re.search(r"The model: Brier score (\S+)", printed)[1]) < brier_of_prior - 0.1
    assert "Gain of search with the model" in printed

"""Each framework's example credits every seat with its own result. A test needs its framework installed."""

import importlib
from dataclasses import dataclass

import pytest

import bang_env
from tabletop.sim.game import Game

pytestmark = pytest.mark.filterwarnings("ignore")
every_ending = pytest.mark.parametrize("options", [{"players": 5}, {"max_turns": 3}], ids=["played out", "truncated"])
GAMES = 6


def example(name, needs):
    pytest.importorskip(needs)
    importlib.import_module("torch").manual_seed(0)
    return importlib.import_module(f"examples.train_{name}")


@dataclass
class Finished:
    game: Game
    movers: list

    def returns_of_movers(self):
        return {f"player_{seat}": self.game.returns[seat] for seat in self.movers}


@pytest.fixture
def finished(monkeypatch, options):
    """The games that any environment plays to the end. They must include the endings that are easy to get wrong."""
    games, movers, step = [], [], bang_env.raw_env.step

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
    if games and "max_turns" in options:
        assert any(each.game.outcome == "truncated" for each in games)
    elif games:
        assert any(each.game.snapshot()["players"][seat]["life"] == 0 for each in games for seat in each.game.winners)


@every_ending
def test_tianshou(options, finished):
    script, env = example("tianshou", needs="tianshou"), bang_env.env(**options)
    env.reset(seed=0)
    policy = script.make_ppo(env).policy
    for _ in range(GAMES):
        episodes = {agent: steps for agent, steps in script.play(env, policy).items() if steps}
        assert {agent: steps[-1].rew for agent, steps in episodes.items()} == finished[-1].returns_of_movers()
        for steps in episodes.values():
            assert [bool(step.terminated) for step in steps] == [False] * (len(steps) - 1) + [True]


@every_ending
def test_torchrl(options, finished):
    script = example("torchrl", needs="torchrl")
    env = script.wrap(bang_env.env(**options), seed=0)
    actor, _ = script.make_networks(env)
    for _ in range(GAMES):
        targets = script.play(env, actor)["value_target"].flatten().tolist()
        assert targets == pytest.approx([finished[-1].game.returns[seat] for seat in finished[-1].movers])


@every_ending
def test_rllib(options, finished):
    """It samples without starting Ray."""
    script = example("rllib", needs="tree")  # Ray itself is there for matches, without what RLlib adds
    runner = importlib.import_module("ray.rllib.env.multi_agent_env_runner").MultiAgentEnvRunner
    played = runner(script.make_config("bang", seed=0, **options)).sample(num_episodes=GAMES)
    for episode, truth in zip(played, finished, strict=True):
        seats = episode.agent_episodes
        assert {agent: seat.get_return() for agent, seat in seats.items()} == pytest.approx(truth.returns_of_movers())
        assert all(seat.is_terminated and not seat.is_truncated for seat in seats.values())

"""Updates on a GPU. Without one, the `meta` device in test_selfplay.py stands in."""

import dataclasses

import numpy as np
import pytest
import safetensors.numpy
import torch

from agents.network.layers import fresh_weights
from examples.gru import Gru, Mlp
from experiments.selfplay.fused_learner import FusedLearner
from experiments.selfplay.learner import Learner
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.training import sb3, sb3_settings

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]

SMALL = {"games_at_once": 32, "minibatch": 256, "evaluation_games": 0, "checkpoints": 2, "workers": 1}


@pytest.mark.parametrize("imitating", [False, True])
@pytest.mark.parametrize("game", ["bang", "million"])
def test_an_update_moves_the_weights_as_on_the_cpu(game, imitating):
    settings = Settings(game, {"players": 5}, encoder="memory", weight_decay=0.02, **SMALL)
    rng = np.random.default_rng(0)
    collector = RolloutCollector(settings, 5)
    start = {
        name: each + rng.normal(0, 0.05, each.shape).astype("f")
        for name, each in fresh_weights(collector.shapes, rng).items()
    }
    rollout = collector.collect(0, start, start, False, rng)
    moves = []
    for learner in FusedLearner(settings, start), Learner(dataclasses.replace(settings, device="cuda"), start):
        learner.update(rollout, 0.1, imitating, np.random.default_rng(1))
        moves.append(np.concatenate([(each - start[name]).flatten() for name, each in learner.weights().items()]))
    assert np.linalg.norm(moves[0] - moves[1]) < 0.05 * np.linalg.norm(moves[0])


@pytest.mark.parametrize(
    ("train", "settings"),
    [
        *((train, Settings("bang", {"players": 5}, network=network, **SMALL)) for network in (None, Mlp, Gru)),
        *((sb3.train, sb3_settings.Settings("bang", hidden=hidden, games_at_once=32)) for hidden in ((), (32,))),
    ],
    ids=["built-in", "MLP", "GRU", "SB3", "SB3's MLP"],
)
def test_a_run_resumes_on_the_other_device_and_leaves_the_users_random_state(train, settings, tmp_path):
    cpu_state = torch.get_rng_state()
    cuda_state = torch.cuda.get_rng_state()
    weights = set()
    for steps, device in (6000, "cuda"), (14_000, "cpu"), (22_000, "cuda"):
        policy = train(dataclasses.replace(settings, steps=steps, device=device), tmp_path, resume=True)
        weights.add(sum(float(np.abs(each).sum()) for each in safetensors.numpy.load_file(policy).values()))
    assert len(weights) == 3
    assert np.isfinite(list(weights)).all()
    assert torch.equal(torch.get_rng_state(), cpu_state)
    assert torch.equal(torch.cuda.get_rng_state(), cuda_state)

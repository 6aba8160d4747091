import numpy as np
import pytest
import safetensors.numpy
import torch
from sb3_contrib import MaskablePPO

import agents
import bang_env
import experiments
from agents.games import rules_of
from agents.network.files import load_policy
from experiments import example_benchmark, example_train
from experiments.commands.demo import run_demo
from experiments.training.sb3 import Settings, train
from tests.contract import run_python

pytestmark = pytest.mark.slow


def test_the_demo_trains_a_renegade_that_beats_the_random_one(tmp_path, capsys):
    study = {"games": 20, "players": [5], "slow_tables": [], "slow_agents": []}
    comparisons = run_demo(tmp_path, steps=250_000, games=4000, study=study)
    against_random = comparisons.row(0, named=True)
    assert comparisons.filter(first="pretrained", role="average")["low"].item() > 0
    assert "pretrained" in (tmp_path / "survival/report.html").read_text(encoding="utf-8")
    assert (against_random["second"], against_random["low"] > 0) == ("random", True)
    assert "trained Renegade" in capsys.readouterr().out
    assert (tmp_path / "win_rates.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("curves*/events.*"))


@pytest.mark.parametrize(
    ("game", "options"), [("million", {}), ("bang", {"edition": "walking_dead", "expansion": True, "walkers": True})]
)
def test_sb3_learns_the_other_games(tmp_path, game, options):
    policy = train(Settings(game, opponents="random", options=options, steps=60_000), tmp_path)
    result = experiments.compare(game, policy, "random", role=0, table="random", games=6000, seed=1, **options)
    assert result["low"][0] > 0


@pytest.fixture(scope="module")
def model():
    model = MaskablePPO("MlpPolicy", agents.single_seat_env("bang", "sheriff"), n_steps=64, seed=0, device="cpu")
    model.learn(64)
    with torch.no_grad():
        model.policy.action_net.weight *= 300  # so that its moves are far from uniform
    return model


def test_a_saved_policy_plays_as_the_model_does(model, tmp_path):
    batch = bang_env.batch(200, seed=0)
    for _ in range(20):
        batch.step(batch.sample())
    greedy = load_policy(agents.save_sb3(model, tmp_path / "greedy.safetensors", greedy=True), "", batch.rules)
    expected = model.predict(batch.observations, action_masks=batch.masks, deterministic=True)[0]
    assert greedy.decide(batch.observations, batch.masks, np.zeros(200)).tolist() == expected.tolist()

    row = batch.masks.sum(axis=1).argmax()
    observations, masks = batch.observations[[row] * 1000], batch.masks[[row] * 1000]
    actions = load_policy(agents.save_sb3(model, tmp_path), "", batch.rules).decide(
        observations, masks, np.arange(1000) / 1000
    )
    probs = model.policy.get_distribution(torch.as_tensor(observations[:1]), masks[:1]).distribution.probs[0]
    assert np.bincount(actions, minlength=len(probs)) / 1000 == pytest.approx(probs.detach().numpy(), abs=0.002)


def test_matches_with_a_policy_need_no_torch(model, tmp_path):
    agents.save_sb3(model, tmp_path)
    printed = run_python(f"""
import sys
for name in ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "ray", "pyspiel"):
    sys.modules[name] = None
import agents, experiments.cli
print(experiments.match("bang", seats={{"sheriff": {str(tmp_path)!r}}}, games=20)["decisions"].sum())
try:
    agents.vec_env("bang", 4)
except ImportError as error:
    print(error)
""")
    decisions, message = printed.splitlines()
    assert int(decisions) == experiments.match("bang", seats={"sheriff": tmp_path}, games=20)["decisions"].sum()
    assert 'pip install ".[train]"' in message


def test_policies_that_do_not_fit_name_the_cause(model, tmp_path):
    file = agents.save_sb3(model, tmp_path)
    with safetensors.safe_open(file, "numpy") as opened:
        metadata = opened.metadata()
    tensors, whole = safetensors.numpy.load_file(file), file.read_bytes()

    def refused(message, game="bang", **options):
        with pytest.raises(ValueError, match=message):
            load_policy(file, "", rules_of(game, **options))

    refused("for bang_v1, not for million_v0", "million")
    refused("841 inputs and 131 actions, but this game needs", edition="walking_dead", expansion=True)
    file.write_bytes(whole[:-100])
    refused("damaged")
    safetensors.numpy.save_file(tensors, file, metadata | {"format_version": "2"})
    refused("format version 2")
    safetensors.numpy.save_file(tensors | {"layers.1.weight": np.zeros((64, 9), np.float32)}, file, metadata)
    refused("layer 1 does not fit")
    safetensors.numpy.save_file(tensors, file)
    refused("not a renegade-rl policy")
    file = tmp_path / "model.zip"
    model.save(file)
    refused("agents.save_sb3")


def test_training_never_overwrites_a_policy(model, tmp_path):
    agents.save_sb3(model, tmp_path)
    with pytest.raises(ValueError, match="already holds a policy"):
        train(Settings("bang"), tmp_path)


def test_the_example_scripts_run(tmp_path, capsys):
    policy = str(tmp_path / "example.safetensors")
    example_train.main(8192, policy)
    assert "difference" in capsys.readouterr().out
    example_benchmark.main([policy, "heuristic:raider"], games=500)
    printed = capsys.readouterr().out
    assert printed.index("heuristic:raider") < printed.index(policy[:20])

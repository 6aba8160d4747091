import os
import signal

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
from agents.sb3.policy import SeatsPolicy
from experiments import example_benchmark, example_train
from experiments.commands.demo import run_demo
from experiments.selfplay.settings import Settings as SelfPlaySettings
from experiments.settings_files import read_settings
from experiments.training.imitation import imitation_budget
from experiments.training.runs import RunFolder
from experiments.training.sb3 import Trainer, train
from experiments.training.sb3_settings import Settings
from tests.agents.test_batched import Counter
from tests.processes import run_python

pytestmark = pytest.mark.slow


def test_the_demo_trains_a_renegade_that_beats_the_random_one(tmp_path, capsys):
    study = {"games": 20, "players": [5], "slow_tables": [], "slow_agents": []}
    comparisons = run_demo(tmp_path, steps=250_000, games=4000, study=study)
    against_random = comparisons.row(0, named=True)
    assert comparisons.filter(first="expert", role="average")["low"].item() > 0
    assert "expert" in (tmp_path / "survival/report.html").read_text(encoding="utf-8")
    assert against_random["second"] == "random"
    assert against_random["low"] > 0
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
    observations = batch.observations[[row] * 1000]
    masks = batch.masks[[row] * 1000]
    sampling = load_policy(agents.save_sb3(model, tmp_path), "", batch.rules)
    actions = sampling.decide(observations, masks, np.arange(1000) / 1000)
    probs = model.policy.get_distribution(torch.as_tensor(observations[:1]), masks[:1]).distribution.probs[0]
    assert np.bincount(actions, minlength=len(probs)) / 1000 == pytest.approx(probs.detach().numpy(), abs=0.002)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda net: net.__setitem__(1, torch.nn.ReLU()), "plain MLP with ReLU or Tanh"),
        (lambda net: [net.__setitem__(index, torch.nn.GELU()) for index in (1, 3)], "plain MLP with ReLU or Tanh"),
        (lambda net: net[0].register_forward_hook(lambda layer, given, out: 2 * out), "would differ from the model"),
        (lambda net: net.__delitem__(1), "would differ from the model"),
    ],
)
def test_an_export_that_would_play_differently_is_refused(change, cause, tmp_path):
    model = MaskablePPO("MlpPolicy", agents.vec_env("bang", 2), seed=0, device="cpu")
    change(model.policy.mlp_extractor.policy_net)
    with pytest.raises(ValueError, match=cause):
        agents.save_sb3(model, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_seats_policy_survives_sb3s_own_saving_and_exports_without_beliefs(tmp_path):
    env = agents.vec_env("million", 4)
    model = MaskablePPO(SeatsPolicy, env, n_steps=16, policy_kwargs={"rules": env.games.rules})
    model.learn(64)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model", env)
    agent = load_policy(agents.save_sb3(loaded, tmp_path), "", env.games.rules)
    assert agent.decide.policy_output(env.reset(), env.action_masks().astype(np.int8)).roles is None


def test_imitation_teaches_sb3_the_heuristics_moves(tmp_path):
    trainer = Trainer(Settings("bang", steps=10**9, games_at_once=128), RunFolder(tmp_path))
    losses = [trainer.learn_from_a_batch()["train/imitation_loss"] for _ in range(12)]
    assert losses[-1] < 0.7 * losses[0]


@pytest.mark.parametrize("batch", [0, 3], ids=["in imitation", "after it"])
def test_an_sb3_run_from_a_settings_file_resumes_as_if_unbroken(batch, renegade, tmp_path, monkeypatch):
    lines = [
        'Algo = "SB3"',
        "n_envs = 16",
        "steps = 6e3",
        "imitation_steps = 1100",
        'reward = "survival"',
        "[Opponents]",
    ]
    (tmp_path / "mine.toml").write_bytes("\r\n".join([*lines, 'Sheriff = "pretrained"']).encode("utf-8-sig"))
    assert renegade("train bang --settings mine.toml --out unbroken")[0] == 0
    learn = Trainer.learn_from_a_batch

    def learn_until_stopped(trainer):
        if trainer.progress.batches == batch:
            os.kill(os.getpid(), signal.SIGTERM)
        return learn(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "learn_from_a_batch", learn_until_stopped)
        assert renegade("train bang --settings mine.toml --out broken")[0] == 128 + signal.SIGTERM
    assert "entropy = " in renegade("train bang --resume broken --set ent_coef=0.5")[2]
    assert "for the algorithm 'sb3'" in renegade("train bang --resume broken --algo selfplay")[2]
    assert renegade("train bang --resume broken")[0] == 0
    ours, theirs = (safetensors.numpy.load_file(f"{run}/checkpoint.safetensors") for run in ("broken", "unbroken"))
    assert all(np.array_equal(array, theirs[name]) for name, array in ours.items())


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
    tensors = safetensors.numpy.load_file(file)
    whole = file.read_bytes()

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


TINY = {"games_at_once": 8, "rollout": 16, "minibatch": 64}


def test_two_opponents_of_one_name_are_kept_apart(tmp_path):
    first = Counter()
    second = Counter()
    opponents = {"sheriff": first, "outlaw": second}
    train(Settings("bang", role="renegade", opponents=opponents, steps=128, **TINY), tmp_path)
    assert first.calls
    assert second.calls
    comparison = experiments.compare("bang", first, second, role=0, games=2)
    assert comparison["first"][0] == "Counter"
    assert comparison["second"][0] == "Counter#2"


@pytest.mark.parametrize("flags", ["", "--role 0 --table random", "--workers 1"])
def test_self_play_is_the_default_trainer_whatever_the_flags(flags, renegade):
    brief = "--steps 1 --players 4 --checkpoints 1 --out run"
    code, _, errors = renegade(f"train million {brief} {flags}")
    assert code == 0, errors
    stored = read_settings("run/settings.toml")
    assert "algo" not in stored
    assert stored["table_sizes"] == [4]


@pytest.mark.parametrize(
    "flags",
    ["--set rollout=16", "--set net_arch=[8]", "--encoder history", "--settings mine.toml"],
)
def test_what_only_sb3_has_is_an_error_that_names_it(flags, renegade, tmp_path):
    (tmp_path / "mine.toml").write_text("n_envs = 16")
    code, _, errors = renegade(f"train bang {flags}")
    assert code == 2
    assert "--algo sb3" in errors
    assert not (tmp_path / "runs").exists()


def test_a_setting_that_only_self_play_has_is_an_error_that_names_it(renegade):
    code, _, errors = renegade("train bang --algo sb3 --set mixing=0.5")
    assert code == 2
    assert "'mixing' belongs to --algo selfplay" in errors


@pytest.mark.parametrize(
    ("settings", "budget"),
    [
        (Settings("bang", steps=10_000_000), 600_000),
        (Settings("bang", steps=250_000), 50_000),
        (Settings("bang", steps=249_999), 0),
        (Settings("bang", steps=1000, imitation_steps=100), 100),
        (SelfPlaySettings("bang", steps=10_000_000), 600_000),
        (SelfPlaySettings("bang", steps=1000), 200),
    ],
)
def test_imitation_takes_at_most_a_fifth_and_sb3_skips_a_short_one(settings, budget):
    assert imitation_budget(settings) == budget


def test_a_run_that_is_made_longer_does_not_imitate_again(tmp_path):
    train(Settings("bang", steps=256, imitation_steps=600, **TINY), tmp_path)
    longer = Trainer(Settings("bang", steps=3000, imitation_steps=600, **TINY), RunFolder(tmp_path))
    assert "train/imitation_loss" in Trainer(longer.settings, longer.folder).learn_from_a_batch()
    longer.restore()
    assert "train/imitation_loss" not in longer.learn_from_a_batch()


def test_a_changed_opponents_file_is_refused_unless_the_user_vouches_for_it(tmp_path, monkeypatch):
    bot = tmp_path / "bot.py"
    bot.write_text("class Bot:\n    def act(self, turn):\n        return turn.legal_moves[0]\n")
    settings = Settings("bang", opponents=f"{bot}:Bot", steps=128, **TINY)
    train(settings, tmp_path / "run")
    bot.write_text(bot.read_text() + "        # changed\n")
    with pytest.raises(ValueError, match=r"bot\.py has changed"):
        train(settings, tmp_path / "run", resume=True)
    monkeypatch.setenv("RENEGADE_TRUST_AGENTS", "1")
    with pytest.warns(UserWarning, match=r"bot\.py has changed"):
        train(settings, tmp_path / "run", resume=True)

"""A run resumes with the very opponents and functions that it began with, and needs nothing else."""

import dataclasses
import json
import random
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import polars as pl
import pytest
import safetensors.numpy
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import agents
import experiments
from agents.network.files import read_metadata
from examples.gru import Gru
from experiments.selfplay.learner import Learner
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer, train
from experiments.settings_files import read_settings
from experiments.training import ingredients, sb3, sb3_settings
from experiments.training.optimiser import Optimiser
from experiments.training.runs import RunFolder
from tests.experiments.test_best_response import mlp

pytestmark = pytest.mark.slow

SMALL = {"games_at_once": 8, "evaluation_games": 0, "checkpoints": 1, "workers": 1, "seat_width": 8, "width": 8}
BRIEF = SMALL | {"steps": 1}
FOUR = {"players": 4}

QUIET = """
import agents

def never_shoots(turns):
    return turns.masks * (turns.actions.card != "bang")

quiet = agents.restrict({inner!r}, never_shoots)
"""
LOADS_A_NUMBER = """
from pathlib import Path

class Me:
    def __init__(self):
        self.index = int(Path("weights.txt").read_text())

    def act(self, turn):
        return turn.legal_moves[self.index]
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def weights(run):
    tensors = safetensors.numpy.load_file(f"{run}/checkpoint.safetensors")
    return {name: tensor.tobytes() for name, tensor in tensors.items()}


def assert_refused(resume, cause):
    before = contents("run")
    with pytest.raises(ValueError, match=cause):
        resume()
    assert contents("run") == before


def test_a_wrapped_policy_that_was_replaced_is_refused():
    shutil.copy(train(Settings("bang", FOUR, **BRIEF), "a"), "inner.safetensors")
    Path("bans.py").write_text(QUIET.format(inner="inner.safetensors"))
    settings = Settings("bang", FOUR, opponents="bans.py:quiet", **BRIEF)
    train(settings, "run")
    shutil.copy(train(Settings("bang", FOUR, seed=1, **BRIEF), "b"), "inner.safetensors")
    assert_refused(lambda: train(settings, "run", resume=True), "The policy of the opponent bans.py:quiet has changed")


def test_a_bot_that_loads_other_weights_is_refused():
    Path("mine.py").write_text(LOADS_A_NUMBER)
    Path("weights.txt").write_text("0")
    settings = sb3_settings.Settings("million", opponents="mine.py:Me", steps=16, games_at_once=4, rollout=4)
    sb3.train(settings, "run")
    Path("weights.txt").write_text("-1")
    assert_refused(lambda: sb3.train(settings, "run", resume=True), "behaviour of the opponent mine.py:Me has changed")
    Path("weights.txt").write_text("0")
    sb3.train(dataclasses.replace(settings, steps=32), "run", resume=True)


def functions(bonus=0.1, card="bang", offset=0):
    def reward(before, after):
        return bonus * (after["turns"] - before["turns"])

    def allow(turns):
        return turns.masks * (turns.actions.card != card)

    def lives(view):
        return [player["life"] + offset for player in view["players"]]

    return {"reward": reward, "allow": allow, "encoder": (lives, gymnasium.spaces.Box(-9, 9, (4,), np.float64))}


def test_each_changed_function_is_refused_by_name():
    def run(**changes):
        return train(Settings("bang", FOUR, network=Gru, **functions(**changes), **BRIEF), "run", resume=True)

    run()
    assert_refused(lambda: run(bonus=0.2), "behaviour of the reward")
    assert_refused(lambda: run(card="beer"), "behaviour of the action constraint")
    assert_refused(lambda: run(offset=1), "behaviour of the encoder")
    run()


def test_an_edited_network_file_is_refused():
    shutil.copy(Path(experiments.__file__).parents[1] / "examples/gru.py", "net.py")
    settings = Settings("million", FOUR, network="net.py:Gru", **BRIEF)
    train(settings, "run")
    Path("net.py").write_text(Path("net.py").read_text() + "\nGru.forward_was_edited = True\n")
    assert_refused(lambda: train(settings, "run", resume=True), r"net\.py has changed")


def test_a_tuned_heuristic_with_other_weights_is_refused():
    def run(rate):
        opponent = agents.heuristic(name="mine", lie_rate=rate)
        return train(Settings("million", FOUR, opponents=opponent, **BRIEF), "run", resume=True)

    run(0.1)
    assert_refused(lambda: run(0.2), "tuning of the opponent mine")
    run(0.1)


def test_a_model_is_known_by_its_identity_and_never_asked():
    class Model:
        def __init__(self, server):
            self.identity = {"server": server}

        def __call__(self, messages):
            Path("asked").touch()
            return "Move: 1"

    def trainer(server):
        opponent = agents.TextAgent(Model(server), name="model")
        return Trainer(Settings("million", FOUR, opponents=opponent, **BRIEF), RunFolder(Path("run")))

    trainer("here").save()
    trainer("here").restore()
    assert_refused(trainer("there").restore, "The model of the opponent model has changed")
    assert not Path("asked").exists()


def test_code_that_does_not_repeat_itself_needs_a_version():
    class Dice:
        def act(self, turn):
            return random.SystemRandom().choice(turn.legal_moves)

    settings = Settings("million", FOUR, opponents=Dice, **BRIEF)
    train(settings, "run")
    assert_refused(
        lambda: train(settings, "run", resume=True), "It cannot be verified that the opponent Dice is unchanged"
    )
    Dice.version = "1"
    train(settings, "versioned")
    train(settings, "versioned", resume=True)


def test_the_fixed_games_change_no_weight(monkeypatch):
    def run(out):
        rng = np.random.default_rng(0)
        train(Settings("million", FOUR, reward=lambda before, after: rng.random(), **BRIEF), out)
        return weights(out)

    probed = run("probed")
    assert json.loads(read_metadata(Path("probed/checkpoint.safetensors"))["ingredients"])["the reward"]["behaviour"]
    monkeypatch.setattr(ingredients, "run_probes", lambda probes: {})
    assert run("unprobed") == probed


def test_exploit_refuses_an_edited_constraint_and_keeps_earlier_gains():
    def exploit(games):
        settings = SMALL | {"allow": "bans.py:never_shoots"}
        return experiments.exploit("bang", "heuristic", "run", role="outlaw", steps=1, games=games, settings=settings)

    Path("bans.py").write_text(QUIET.format(inner="heuristic"))
    first = exploit(4)
    exploit(6)
    (kept,) = set(Path("run").glob("gains*")) - {Path("run/gains.parquet")}
    assert pl.read_parquet(kept).equals(first)
    Path("bans.py").write_text(QUIET.format(inner="heuristic").replace('"bang"', '"beer"'))
    assert_refused(lambda: exploit(6), r"bans\.py has changed")


@pytest.mark.parametrize("kind", ["built-in", "mlp", "module"])
def test_resuming_needs_no_start(kind):
    prefix = ""
    if kind == "mlp":
        mlp(Path("start"))
    elif kind == "module":
        network = f"{Path(experiments.__file__).parents[1]}/examples/gru.py:Gru"
        train(Settings("bang", FOUR, network=network, network_options={"width": 8}, **BRIEF), "start")
        prefix = f"{network}@"
    else:
        train(Settings("bang", FOUR, encoder="memory", **BRIEF), "start")
    brief = {"games_at_once": 8, "evaluation_games": 0, "checkpoints": 1, "workers": 1}
    settings = Settings("bang", FOUR, start_from=f"{prefix}start", steps=10**6, **brief)  # so it is still imitating

    unbroken = Trainer(settings, RunFolder(Path("run")))
    unbroken.learn_from_a_batch()
    unbroken.save()
    shutil.rmtree("start")
    resumed = Trainer(settings, RunFolder(Path("run")))
    resumed.restore()
    for trainer in (unbroken, resumed):
        trainer.learn_from_a_batch()
    np.testing.assert_equal(resumed.learner.weights(), unbroken.learner.weights())


@pytest.mark.filterwarnings("ignore:The benchmark's test pool")
def test_the_test_pool_label_outlives_the_start(renegade):
    train(Settings("million", FOUR, opponents="test:settler", **BRIEF), "start")
    train(Settings("million", FOUR, start_from="start", **BRIEF), "run")
    shutil.rmtree("start")
    code, _, errors = renegade("train million --resume run --steps 500")
    assert code == 0, errors
    assert read_metadata(Path("run/policy.safetensors"))["saw_test_pool"] == "true"
    assert read_settings("run/settings.toml")["steps"] == 500  # the run's own file follows the flags
    assert not Path("run/all-settings.toml").exists()


def test_resuming_leaves_a_hand_written_settings_file_alone(renegade):
    text = "# Mine.\ngame = 'million'\nsteps = 1  # for now\ngames_at_once = 8\nevaluation_games = 0\nworkers = 1\n"
    Path("run").mkdir()
    Path("run/settings.toml").write_text(text)
    for flags in ["--seed 3 --players 4", "--steps 500", ""]:
        code, _, errors = renegade(f"train million --resume run {flags}")
        assert code == 0, errors
        assert Path("run/settings.toml").read_text() == text
    used = read_settings("run/all-settings.toml")
    assert used["seed"] == 3
    assert "exploiter" in used["opponents"]  # the defaults of a new run


# These check on the CPU for what MPS lacks.


def test_the_optimiser_steps_where_torch_has_no_foreach_kernels(monkeypatch):
    for name in ("_device_has_foreach_support", "_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *_: False)
    bias = torch.zeros(3)
    bias.grad = torch.ones(3)
    Optimiser({"bias": bias}).step(0.1)
    assert (bias < 0).all()


class _NoFloat64(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        tensors = [each for each in tree_leaves([arguments, result]) if torch.is_tensor(each) and each.ndim]
        assert all(tensor.dtype != torch.float64 for tensor in tensors), function
        return result


@pytest.mark.parametrize("kind", ["built-in", "module", "sb3"])
def test_an_update_uses_no_float64(kind, monkeypatch):
    folder = RunFolder(Path("run"))
    if kind == "sb3":
        trainer = sb3.Trainer(sb3_settings.Settings("bang", games_at_once=4, rollout=4, imitation_steps=0), folder)
    elif kind == "module":
        trainer = Trainer(Settings("bang", FOUR, network=Gru, encoder=functions()["encoder"], **BRIEF), folder)
    else:
        trainer = Trainer(Settings("bang", FOUR, reward="survival", **BRIEF), folder)
        trainer.learner = Learner(trainer.settings, trainer.learner.weights())  # the one that accelerators use
    owner, name = (trainer.model, "train") if kind == "sb3" else (trainer.learner, "update")
    update = getattr(owner, name)

    def checked_update(*arguments):
        with _NoFloat64():
            return update(*arguments)

    monkeypatch.setattr(owner, name, checked_update)
    assert trainer.learn_from_a_batch()

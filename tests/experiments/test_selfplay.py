import dataclasses
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
import torch

import agents
import bang_env
import experiments
import million_env
from agents.games import rules_of
from agents.names import make_agent
from agents.network.files import read_policy
from agents.network.layers import forward, fresh_weights, layer_shapes
from agents.network.players import SeatsPlayer
from agents.network.wiring import Inputs, Wiring
from experiments.selfplay.advantages import compute_advantages
from experiments.selfplay.fused_learner import FusedLearner
from experiments.selfplay.learner import TORCH, Learner, Predictions
from experiments.selfplay.rollout_buffer import RecycledMemory
from experiments.selfplay.rollouts import Rollout, RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer, train
from experiments.settings_files import read_settings
from experiments.training.optimiser import Optimiser
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_threads
from tabletop.sim.game import Game
from tests import OUR_GAMES, SAMPLES
from tests.processes import run_python

pytestmark = pytest.mark.slow

SMALL = {"seat_width": 16, "width": 32, "games_at_once": 32, "minibatch": 256}
TINY = Settings("bang", table_sizes=[4, 5], steps=12_000, checkpoints=3, evaluation_games=20, **SMALL)
TINY_FLAGS = " ".join(f"--set {name}={value}" for name, value in (SMALL | {"evaluation_games": 0}).items())


def weights_in(path):
    return {name: array.tolist() for name, array in safetensors.numpy.load_file(path).items()}


def progress_in(folder):
    return json.loads(read_policy(folder / "checkpoint.safetensors", rules_of("bang"))[1]["progress"])


def loud_weights(wiring):
    """Random weights whose heads are far from zero."""
    weights = fresh_weights(layer_shapes(wiring, 16, 32), np.random.default_rng(0))
    return {name: array * 100 if "_head" in name else array for name, array in weights.items()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(TINY, tmp_path_factory.mktemp("run")).parent


@pytest.mark.parametrize(("game", "role"), [("bang", "sheriff"), ("million", 0)])
def test_rewards_alone_teach_it(tmp_path, game, role):
    small = SMALL | {"games_at_once": 128, "imitation_steps": 0, "evaluation_games": 0, "checkpoints": 1}
    policy = train(Settings(game, {"players": 4}, role=role, opponents="random", steps=60_000, **small), tmp_path)
    result = experiments.compare(game, policy, "random", role=role, table="random", players=4, games=2000)
    assert result["low"][0] > 0.05


def test_imitation_alone_teaches_it(tmp_path):
    settings = Settings("bang", {"players": 5}, steps=10**9, imitation_steps=10**6, **SMALL)
    trainer = Trainer(settings, RunFolder(tmp_path))
    with torch_threads(1):
        losses = [trainer.learn_from_a_batch() for _ in range(30)]
    assert losses[-1]["learning/imitation"] < 0.7 * losses[0]["learning/imitation"]
    assert losses[-1]["learning/roles"] < 0.7 * losses[0]["learning/roles"]
    assert np.abs(trainer.learner.weights()["training.critic_head.bias"]).max() > 0.01


def test_a_run_is_a_folder(run):
    assert Settings.read(read_settings(run / "settings.toml")) == TINY
    assert list((run / "curves").glob("events.*"))
    kept = sorted((run / "checkpoints").iterdir())
    evaluations = pl.read_parquet(run / "evaluations.parquet")
    assert evaluations["steps"].unique(maintain_order=True).to_list() == [int(file.stem) for file in kept]
    assert len(kept) == 3
    assert evaluations["role"].n_unique() == 4
    assert weights_in(kept[-1]) == weights_in(run / "policy.safetensors")
    played = [
        experiments.match("bang", table=agent, players=8, games=5)["decisions"]
        for agent in (run, run / "checkpoint.safetensors")
    ]
    assert played[0].equals(played[1])


@pytest.mark.parametrize(("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_stopped_run_saves_and_resumes_as_if_unbroken(run, tmp_path, monkeypatch, number, error):
    learn = Trainer.learn_from_a_batch

    def learn_until_stopped(trainer):
        if trainer.progress.batches == 4:
            os.kill(os.getpid(), number)
        return learn(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "learn_from_a_batch", learn_until_stopped)
        with pytest.raises(error):
            train(TINY, tmp_path)
    assert progress_in(tmp_path)["batches"] == 5
    assert progress_in(run)["batches"] > 5
    train(TINY, tmp_path, resume=True)
    assert weights_in(tmp_path / "checkpoint.safetensors") == weights_in(run / "checkpoint.safetensors")
    figures = [pl.read_parquet(folder / "evaluations.parquet").drop("seconds") for folder in (run, tmp_path)]
    assert figures[0].equals(figures[1])


def test_a_killed_run_resumes_as_if_unbroken(run, tmp_path, renegade):
    folder = tmp_path / "killed"
    flags = ["train", "bang", "--settings", str(run / "settings.toml"), "--out", str(folder)]
    with subprocess.Popen([sys.executable, "-c", "from experiments.cli import main; main()", *flags]) as process:
        while not (folder / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert renegade(f"train bang --resume {folder}")[0] == 0
    assert weights_in(folder / "policy.safetensors") == weights_in(run / "policy.safetensors")


def test_flags_go_on_top_of_a_file_as_people_save_it(renegade, tmp_path):
    lines = ['Game = "BANG"', "STEPS = 999999", "Learning-Rate = 0.002", "[Opponents]", "Self = 1", "[Options]"]
    text = "\r\n".join([*lines, "Bounty = 2"])
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    code, _, errors = renegade(
        f"train bang --settings mine.toml --steps 500 --players 4 --seeds 2 --out a {TINY_FLAGS}"
    )
    assert code == 0, errors
    stored = read_settings(tmp_path / "a/seed-1/settings.toml")
    assert stored["steps"] == 500
    assert stored["seed"] == 1
    assert stored["learning_rate"] == 0.002
    assert stored["options"] == {"bounty": 2, "players": 4}
    assert stored["opponents"] == {"self": 1}
    assert weights_in(tmp_path / "a/seed-0/policy.safetensors") != weights_in(tmp_path / "a/seed-1/policy.safetensors")
    assert renegade("train bang --resume a --steps 20000")[0] == 0
    assert min(progress_in(tmp_path / f"a/seed-{seed}")["steps"] for seed in (0, 1)) >= 20_000


def test_mistakes_name_their_cause_and_lose_nothing(run, renegade, tmp_path):
    def refused(line, *causes):
        code, _, errors = renegade(line)
        assert code == 2
        assert all(cause in errors for cause in causes), errors

    before = {file: file.read_bytes() for file in run.rglob("*") if file.is_file()}
    (tmp_path / "typo.toml").write_text("lerning_rate = 0.1")
    refused("train bang --settings typo.toml", "typo.toml", "'lerning_rate'", "Did you mean 'learning_rate'")
    for version, cause in (("2", "upgrade renegade-rl"), ('"1"', "without quotes")):
        (tmp_path / "other.toml").write_text(f"format_version = {version}")
        refused("train bang --settings other.toml", cause)
    refused("train bang --set entropy=lots", "entropy must be a number")
    refused("train bang --table heuristc", "Did you mean 'heuristic'")
    refused("train bang --device abacus", "cannot use the device 'abacus'")
    refused("train bang --seeds some", "--seeds takes")
    refused("train bang --algo sb3 --network x.py:Net", "belongs to --algo selfplay")
    refused("train bang --resume nowhere", "holds no self-play run")
    refused(f"train bang --out {run}", "already holds a run")
    refused(f"train million --resume {run}", "for bang, not for million")
    refused(f"train bang --resume {run} --encoder oracle", "encoder = 'flat'", "'oracle'")
    refused(f"match million --table {run}/checkpoint.safetensors", "for bang_v1, not for million_v0")
    refused(f"match bang --table {run} --edition walking_dead --expansion", "841 inputs and 131 actions")
    assert before == {file: file.read_bytes() for file in run.rglob("*") if file.is_file()}
    assert not (tmp_path / "runs").exists()

    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/settings.toml").write_bytes(before[run / "settings.toml"])
    (tmp_path / "cut/checkpoint.safetensors").write_bytes(before[run / "checkpoint.safetensors"][:-9])
    refused("train bang --resume cut", "cut short")
    tensors, metadata = read_policy(run / "policy.safetensors", rules_of("bang"))
    safetensors.numpy.save_file(tensors, "other.safetensors", metadata | {"encoder": "history"})
    refused("match bang --table other.safetensors", "with the encoder 'history'")
    safetensors.numpy.save_file(tensors | {"table_2.bias": np.zeros(3, np.float32)}, "other.safetensors", metadata)
    refused("match bang --table other.safetensors", "table_2.bias is missing or has the wrong shape")


def test_advantages_stop_at_the_end_of_each_seats_game():
    rewards = np.array([0, 0, 1, 0, -1.0])
    values = np.array([0.1, 0.2, 0.4, 0.5, 0.3], np.float32)
    is_last = np.array([False, False, True, False, True])
    assert compute_advantages(rewards, values, is_last, 0.5) == pytest.approx([0.35, 0.5, 0.6, -0.85, -1.3])


def test_the_loss_is_clipped_ppo_with_an_entropy_bonus():
    """Four decisions between two equally likely moves: ratios of 2 and 1/2, each with an advantage of 1 and of -1."""
    learner = Learner(Settings("bang"), {"head.bias": np.zeros(1, "f")})
    logits = torch.zeros(4, 3, requires_grad=True)
    batch = Rollout(
        observations=None,
        masks=torch.tensor([[1, 1, 0]] * 4),
        rnn_states=None,
        episode=None,
        action=torch.zeros(4, dtype=torch.long),
        old_prob=torch.tensor([0.25, 0.25, 1, 1]),
        advantage=torch.tensor([1.0, -1, 1, -1]),
        value_target=torch.zeros(4),
        entropy_weight=torch.ones(4),
        players=5,
    )
    loss, _ = learner._loss(batch, Predictions(logits, torch.tensor([1.0, 0, 0, 0])), 0.1, False)
    assert loss.item() == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4 - 0.1 * np.log(2) + 1 / 4)
    loss.backward()
    assert logits.grad[:, 0].tolist() == pytest.approx([0, 1 / 4, -1 / 16, 0], abs=1e-6)


def test_a_rollouts_memory_is_reused_only_when_no_view_of_it_is_left():
    memory = RecycledMemory()
    like = np.empty((0, 3), np.float32)
    kept = memory.empty(10, like)[2:, 1]
    second = memory.empty(10, like)
    assert not np.shares_memory(kept, second)

    second[:] = 7
    del second
    assert (memory.empty(9, like) == 7).all()


@pytest.mark.parametrize("imitating", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {"game": "bang", "options": {"players": 7}},
        {"game": "bang", "options": {"players": 4}, "encoder": "oracle", "seat_width": 50, "width": 100},
        {"game": "bang", "options": {"players": 5}, "seat_width": 70, "width": 128},
        {"game": "bang", "options": {"players": 5}, "hidden_critic": False, "role_weight": 0},
        {"game": "bang", "options": {"players": 6, "edition": "walking_dead", "expansion": True, "walkers": True}},
        {"game": "million", "options": {"players": 8}, "minibatch": 600},
        {"game": "million", "options": {"players": 6}, "objective": "robust"},
    ],
)
def test_the_fused_kernels_agree_with_torch(changes, imitating):
    settings = Settings(**SMALL | changes)
    rng = np.random.default_rng(0)
    collector = RolloutCollector(settings, settings.table_sizes[0])
    weights = {
        name: each + rng.normal(0, 0.1, each.shape).astype("f")
        for name, each in fresh_weights(collector.shapes, rng).items()
    }
    rollout = collector.collect(0, weights, weights, False, rng)
    plain = Learner(settings, weights)
    fused = FusedLearner(settings, weights)
    whole = plain._on_device(rollout)
    found = plain._predict(whole)
    probs = found.logits.masked_fill(whole.masks == 0, -1e9).softmax(1).gather(1, whole.action[:, None])[:, 0]
    np.testing.assert_allclose(rollout.old_prob, probs.detach(), atol=1e-4)
    values = (found.value if found.privileged_value is None else found.privileged_value).detach().numpy()
    order = np.argsort(rollout.episode, kind="stable")
    last_decisions = order[np.append(np.diff(rollout.episode[order]) != 0, True)]
    last_decisions = last_decisions[rollout.advantage[last_decisions] != 0]  # "robust" gives some no weight
    assert len(last_decisions)
    values_in_play = rollout.value_target - rollout.advantage  # at a seat's last decision, neither lambda matters
    np.testing.assert_allclose(values_in_play[last_decisions], values[last_decisions], atol=1e-4)

    rollout = rollout._replace(old_prob=rollout.old_prob * rng.uniform(0.6, 1.4, len(rollout.episode)).astype("f"))
    rollout = rollout._replace(entropy_weight=rng.integers(2, size=len(rollout.episode)).astype("f"))
    theirs, ours = (
        each._backward(next(each._minibatches(rollout, np.random.default_rng(1))), 0.1, imitating)
        for each in (plain, fused)
    )
    assert ours == pytest.approx({name: float(value) for name, value in theirs.items()}, rel=1e-3, abs=1e-5)
    for name, parameter in plain.parameters.items():
        torch.testing.assert_close(fused.parameters[name].grad, parameter.grad, rtol=1e-3, atol=1e-5, msg=name)


def test_the_update_never_waits_for_its_device_within_a_rollout():
    """Tensors on the device `meta` have no values, so reading one raises."""
    settings = Settings("bang", {"players": 5}, **SMALL)
    collector = RolloutCollector(settings, 5)
    rng = np.random.default_rng(0)
    weights = fresh_weights(collector.shapes, rng)
    own = Learner(settings, weights)
    own.device = torch.device("meta")
    own.parameters = {name: each.detach().to("meta").requires_grad_() for name, each in own.parameters.items()}
    for batch in own._minibatches(collector.collect(0, weights, weights, False, rng), rng):
        assert all(metric.is_meta for metric in own._backward(batch, 0.1, False).values())


def test_averages_without_gradients_never_become_denormal():
    parameters = {"hidden.weight": torch.ones(4, 4), "head.weight": torch.ones(4, 4)}
    optimiser = Optimiser(parameters)
    for step in range(1200):
        for parameter in parameters.values():
            parameter.grad = torch.eye(4) * (step == 0)
        optimiser.step(0.0)
        if step % 100 == 99:
            optimiser.flush_denormals()
            state = np.concatenate([array.flatten() for array in optimiser.state().values()])
            assert np.abs(state[state != 0]).min() > np.finfo(np.float32).tiny


@pytest.mark.parametrize("opponent", ["pretrained", "bot.py:Bot"])
def test_workers_change_no_weight_and_a_run_keeps_their_number(opponent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(
        "class Bot:\n    def act(self, turn):\n        return turn.rng.choice(turn.legal_moves)"
    )
    more = {
        "games_at_once": 70,
        "minibatch": 600,
        "evaluation_games": 0,
        "opponents": {opponent: 1, "self": 1, "past": 1},
    }
    one, three = (train(dataclasses.replace(TINY, workers=count, **more), f"{count}") for count in (1, 3))
    assert weights_in(one) == weights_in(three)
    train(dataclasses.replace(TINY, **more), "3", resume=True)
    assert read_settings("3/settings.toml")["workers"] == 3


def first_rollout(past=None, **changes):
    collector = RolloutCollector(Settings("bang", **SMALL | changes), 5)
    weights = loud_weights(collector.wiring)
    return collector.collect(0, weights, past or weights, False, np.random.default_rng(0))


def test_a_game_that_nobody_wins_is_lost():
    rollout = first_rollout(options={"max_turns": 1}, opponents="self", value_lambda=1, hidden_critic=False)
    assert set(rollout.value_target.round(3)) == {-1}


def test_every_seat_learns_at_a_table_of_self_and_one_role_at_another():
    seats = {
        opponent: len(set(first_rollout(opponents=opponent, role="deputy", hidden_critic=False).episode.tolist()))
        for opponent in ("self", "past")
    }
    assert seats["past"] <= SMALL["games_at_once"] < seats["self"] / 4


def test_past_opponents_play_a_snapshots_weights(run, tmp_path):
    other = read_policy(run / "policy.safetensors", rules_of("bang"))[0]
    rollouts = [first_rollout(past, opponents="past", hidden_critic=False) for past in (None, other)]
    assert rollouts[0].action.tolist() != rollouts[1].action.tolist()
    trainer = Trainer(TINY, RunFolder(run))
    trainer.restore()
    drawn = {trainer._past_weights(np.random.default_rng(seed))["seat.bias"].tobytes() for seed in range(20)}
    assert drawn == {safetensors.numpy.load_file(file)["seat.bias"].tobytes() for file in run.glob("checkpoints/*")}


def test_each_decision_is_paid_its_seats_result_and_the_shaping_still_to_come():
    def targets(reward):
        settings = Settings("bang", role="sheriff", opponents="random", reward=reward, value_lambda=1, **SMALL)
        collector = RolloutCollector(dataclasses.replace(settings, hidden_critic=False), 5)
        return collector.collect(0, loud_weights(collector.wiring), {}, False, np.random.default_rng(0)).value_target

    plain = targets("win")
    assert set(plain.round(3)) == {-1, 1}
    to_come = (targets(lambda before, after: 1.0) - plain).round(3)  # a point for each decision
    assert np.bincount(to_come.astype(int))[:2].tolist() == [0, SMALL["games_at_once"]]


@pytest.mark.parametrize("package", [bang_env, million_env])
def test_numpy_and_torch_run_one_network_whose_rows_are_independent(package):
    batch = package.batch(50, seed=0, players=6)
    for _ in range(40):
        batch.step(batch.sample())
    wiring = Wiring(batch.rules, "flat")
    weights = loud_weights(wiring)
    inputs = wiring.inputs(batch.observations, batch.masks)
    ours = forward(weights, inputs)
    theirs = forward(
        {name: torch.tensor(each) for name, each in weights.items()}, Inputs(*map(torch.tensor, inputs)), TORCH
    )
    np.testing.assert_allclose(ours.logits, theirs.logits, atol=1e-4)
    assert inputs.legal.sum(1).tolist() == batch.masks.sum(1).tolist()
    player = SeatsPlayer(weights, wiring)
    together = player.probs(batch.observations, batch.masks)
    alone = [player.probs(batch.observations[[row]], batch.masks[[row]])[0] for row in range(50)]
    assert np.array_equal(together, alone)
    np.testing.assert_allclose(together, player.policy_output(batch.observations, batch.masks).probs, atol=1e-5)
    assert np.array_equal(together > 0, batch.masks > 0)


@pytest.mark.parametrize(("game", "encoder"), [("bang", "flat"), ("million", "flat"), ("bang", "oracle")])
def test_the_policy_is_trained_on_nothing_hidden(game, encoder, tmp_path, monkeypatch):
    """A rollout holds the oracle's observations, for the critic. The `oracle` policy shows that this test can fail."""
    settings = Settings(
        game, {"players": 5}, encoder=encoder, imitation_steps=0, hidden_critic=False, role_weight=0, **SMALL
    )
    update = Learner.update
    rollouts = []
    learned = []
    for hides in (False, True):

        def update_with(own, rollout, *more, hides=hides):
            rollouts.append(rollout)
            hidden = rollout.observations.copy()
            if hides:
                hidden[:, rules_of(game).layout("flat").size :] = 0
            return update(own, rollout._replace(observations=hidden), *more)

        monkeypatch.setattr(Learner, "update", update_with)
        trainer = Trainer(settings, RunFolder(tmp_path))
        trainer.learn_from_a_batch()
        learned.append(trainer.learner.weights()["seat.weight"])
    assert np.array_equal(*learned) == (encoder == "flat")
    # What is left is what a player may see: the flat observation of each game's first decision.
    rollout = rollouts[0]
    seeds = trainer.collectors[5]._arena.tables.seeds
    dealt = [Game.deal(trainer.rules, int(seed)) for seed in seeds]
    firsts = [(each, np.flatnonzero(rollout.episode == 5 * row + each.current_seat)) for row, each in enumerate(dealt)]
    firsts = [(each, rows[0]) for each, rows in firsts if len(rows) and len(each.legal_actions()) > 1]
    assert firsts
    for each, row in firsts:
        seen = each.resample(each.current_seat, 1).observe(each.current_seat)
        assert np.array_equal(rollout.observations[row, : len(seen)] * trainer.rules.layout().scale, seen)


def test_settings_take_the_usual_names_and_powers_of_ten(tmp_path):
    (tmp_path / "mine.toml").write_text('game = "bang"\ntotal_timesteps = 2e7\nENT_COEF = 1e-2\ntable_sizes = [5e0]')
    settings = Settings.read(read_settings(tmp_path / "mine.toml"))
    assert settings == Settings("bang", steps=20_000_000, entropy=0.01, table_sizes=[5])
    with pytest.raises(ValueError, match="given twice"):
        Settings.read({"game": "bang", "lr": 0.1, "learning_rate": 0.1})
    with pytest.raises(ValueError, match="steps must be a whole number"):
        Settings("bang", steps=1.5)


def test_train_takes_settings_and_options_as_keywords(tmp_path):
    brief = {"evaluation_games": 0, "workers": 1, **SMALL}
    policy = experiments.train("bang", out=tmp_path / "a", steps=1e3, players=4, bounty=2, lr=0.002, **brief)
    assert policy == tmp_path / "a/policy.safetensors"
    settings = Settings("bang", {"players": 4, "bounty": 2}, steps=1000, learning_rate=0.002, **brief)
    assert weights_in(policy) == weights_in(train(settings, tmp_path / "b"))

    experiments.train("bang", out=tmp_path / "a", resume=True, steps=5e3, players=4, bounty=2, lr=0.002, **brief)
    assert progress_in(tmp_path / "a")["steps"] >= 5000


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"player": 4}, "Did you mean 'players'"),
        ({"step": 4}, "Did you mean 'steps'"),
        ({"players": 4, "options": {"players": 5}}, "given twice"),
        ({"algo": "sb3"}, "for the algorithm 'sb3'"),
    ],
)
def test_train_refuses_a_wrong_keyword_before_it_writes(keywords, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        experiments.train("bang", out=tmp_path / "run", **keywords)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("game", OUR_GAMES)
def test_no_option_of_a_game_has_the_name_of_a_setting(game):
    """`experiments.train` takes both as keywords."""
    assert rules_of(game).options.keys().isdisjoint([*Settings.names(), *Settings.ALIASES, "out", "resume", "progress"])


def test_importing_experiments_does_not_import_torch():
    assert run_python("import sys, experiments.cli; print('torch' in sys.modules)").strip() == "False"


def test_a_start_from_a_smaller_edition_plays_as_that_policy_does(run, tmp_path):
    larger = {"edition": "walking_dead", "expansion": True, "walkers": True}
    trainer = Trainer(Settings("bang", larger, start_from=run, **SMALL), RunFolder(tmp_path))
    batch = bang_env.batch(50, seed=0)
    layout = trainer.rules.layout()
    for _ in range(40):
        batch.step(batch.sample())
    observations = np.zeros((50, layout.size), np.float32)
    masks = np.zeros((50, len(trainer.rules.actions)), np.int8)
    masks[:, : len(batch.rules.actions)] = batch.masks
    for name, piece in batch.rules.layout().decode(batch.observations).items():
        padding = [(0, new - old) for new, old in zip((50, *layout.shapes[name]), piece.shape, strict=True)]
        observations[:, layout.slices[name]] = np.pad(piece, padding).reshape(50, -1) / layout.pieces[name].unit
    carried = SeatsPlayer(trainer.learner.weights(), trainer.collectors[5].wiring).probs(observations, masks)
    original = make_agent(run, batch.rules).decide.probs(batch.observations, batch.masks)
    np.testing.assert_allclose(carried[:, : original.shape[1]], original, atol=1e-4)
    with pytest.raises(ValueError, match="set seat_width = 16 and width = 32"):
        train(Settings("bang", start_from=run, width=64), tmp_path)
    with pytest.raises(ValueError, match="observes more of 'hand'"):
        train(Settings("bang", start_from="bang-expansion"), tmp_path)


def test_an_oracle_policy_is_labelled(tmp_path):
    policy = train(dataclasses.replace(TINY, encoder="oracle", steps=1, evaluation_games=0), tmp_path)
    assert make_agent(policy, rules_of("bang")).name.startswith("oracle:")
    game = bang_env.new_game(seed=0)
    assert agents.choose(policy, game) in game.legal_moves()


def test_exploit_finds_what_a_random_table_gives_away(renegade, tmp_path):
    code, printed, _ = renegade(
        f"exploit bang random --players 4 --steps 60000 --games 600 --out x --json {TINY_FLAGS}"
    )
    gains = {row["role"]: row["low"] for row in json.loads(printed)}
    assert code == 0
    assert list(gains) == ["sheriff", "outlaw", "renegade"]
    assert min(gains.values()) > 0
    assert read_settings(tmp_path / "x/settings.toml")["opponents"] == {"random": 1}


def test_curves_plots_both_trainers(run, renegade, tmp_path):
    assert renegade("train bang --algo sb3 --steps 16384 --checkpoints 2 --role sheriff --out sb3")[0] == 0
    assert pl.read_parquet(tmp_path / "sb3/evaluations.parquet")["steps"].to_list() == [8192, 16384]
    assert renegade(f"curves {run} sb3 --out curves.png")[0] == 0
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
def test_a_run_of_format_version_1_still_resumes(renegade, tmp_path):
    shutil.copytree(SAMPLES / "run_v1", tmp_path / "old")
    before = progress_in(tmp_path / "old")
    assert renegade("train bang --resume old --steps 2000")[0] == 0
    after = progress_in(tmp_path / "old")
    assert after["steps"] >= 2000 > before["steps"]
    assert after["kept"][:1] == before["kept"]

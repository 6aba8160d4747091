import dataclasses
import os
import signal

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from torch import nn

import agents
import experiments
from examples.deeper import Deeper
from examples.gru import Gru, Mlp
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer, train
from experiments.training.runs import RunFolder
from tests import ROOT
from tests.agents.test_batched import Counter, Linear

pytestmark = pytest.mark.slow

SMALL = {"workers": 1, "games_at_once": 16, "minibatch": 256, "evaluation_games": 0, "checkpoints": 1, "steps": 1000}


class Noisy(Gru):
    """It has randomness and counters, which resuming must carry too."""

    def __init__(self, inputs, actions):
        super().__init__(inputs, actions, width=16, memory=8)
        self.dropout = nn.Dropout(0.1)
        self.norm = nn.BatchNorm1d(inputs)

    def forward(self, observations, state):
        normalised = self.norm(observations.flatten(0, 1)).view_as(observations)
        return super().forward(self.dropout(normalised), state)


def weights_in(path):
    return {name: array.tolist() for name, array in safetensors.numpy.load_file(path).items()}


def test_the_deeper_example_trains_all_its_further_layers(tmp_path):
    settings = Settings("bang", network=Deeper, encoder="memory", **SMALL)
    short = weights_in(train(dataclasses.replace(settings, steps=1), tmp_path / "short"))
    long = weights_in(train(dataclasses.replace(settings, steps=3000), tmp_path / "long"))
    further = [name for name in long if "to_table." in name or "to_seats." in name]
    assert len(further) == 8
    assert all(short[name] != long[name] for name in further)


@pytest.mark.parametrize("network", [Gru, Mlp])
def test_rewards_alone_teach_it(network, tmp_path):
    more = SMALL | {"steps": 60_000, "games_at_once": 128, "imitation_steps": 0}
    settings = Settings("bang", {"players": 4}, role="sheriff", opponents="random", network=network, **more)
    learned = agents.own_network(network, train(settings, tmp_path))
    gain = experiments.compare("bang", learned, "random", role="sheriff", table="random", players=4, games=2000)
    assert gain["low"][0] > 0.05


def test_it_learns_through_the_states_that_it_played_with(tmp_path):
    settings = Settings("bang", network=Gru, sequence_length=4, **SMALL)
    trainer = Trainer(settings, RunFolder(tmp_path))
    weights = trainer.learner.weights()
    rng = np.random.default_rng(0)
    rows = 0
    for batch in range(2):
        rollout = trainer.collectors[5].collect(batch, weights, weights, False, rng)
    assert not rollout.rnn_states[np.unique(rollout.episode, return_index=True)[1]].any()
    assert rollout.rnn_states.any()
    for minibatch in trainer.learner._minibatches(rollout, rng):
        decisions = minibatch.decisions
        logits = trainer.learner._predict_sequences(minibatch).logits
        probs = logits.masked_fill(decisions.masks == 0, -1e9).softmax(1)
        torch.testing.assert_close(probs.gather(1, decisions.action[:, None])[:, 0], decisions.old_prob)
        rows += len(probs)
    assert rows == len(rollout.episode)


def test_a_recurrent_run_on_history_resumes_exactly(tmp_path, monkeypatch):
    more = SMALL | {"workers": 2, "steps": 8000, "checkpoints": 4, "evaluation_games": 5}
    settings = Settings(
        "bang", table_sizes=[4, 5], network=Noisy, encoder="history", opponents={"self": 1, "past": 1}, **more
    )
    unbroken = train(settings, tmp_path / "unbroken")
    learn = Trainer.learn_from_a_batch

    def learn_until_stopped(trainer):
        if trainer.progress.batches == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return learn(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Trainer, "learn_from_a_batch", learn_until_stopped)
        train(settings, tmp_path / "broken")
    assert weights_in(tmp_path / "broken/policy.safetensors") != weights_in(unbroken)
    with pytest.raises(ValueError, match="network = 'Noisy'"):
        train(dataclasses.replace(settings, network=Gru), tmp_path / "broken", resume=True)
    assert weights_in(train(settings, tmp_path / "broken", resume=True)) == weights_in(unbroken)


def test_a_run_is_named_with_its_class_and_no_file_runs_it(renegade, tmp_path):
    (tmp_path / "net.py").write_text((ROOT / "examples/gru.py").read_text())
    flags = " ".join(f"--set {name}={value}" for name, value in SMALL.items())
    code, printed, _ = renegade(
        f"""train million --network net.py:Gru --set 'network_options={{"width": 8}}' --out run {flags}"""
    )
    assert code == 0
    assert "net.py:Gru@run" in printed
    assert renegade("train million --resume run --steps 4000")[0] == 0
    assert renegade("match million --table net.py:Gru@run --games 5 --out rows.parquet --record games.jsonl")[0] == 0
    again = experiments.match("million", table=agents.own_network(Gru, "run"), games=5)
    assert again["decisions"].equals(experiments.read_results("rows.parquet")["decisions"])
    assert "do not fit Mlp" in renegade("match million --table net.py:Mlp@run")[2]

    (tmp_path / "net.py").write_text("open('ran', 'w')")
    for line in ("match million --table run", "match million --table run/checkpoint.safetensors"):
        assert "FILE.py:Gru@run" in renegade(line)[2]
    assert "never run" in renegade("replay rows.parquet")[2]
    assert renegade("replay games.jsonl --out page.html")[0] == 0
    assert not (tmp_path / "ran").exists()


def test_a_module_is_the_start_and_is_left_as_it_was(tmp_path):
    def lives(view):
        return [player["life"] for player in view["players"]]

    module = Mlp(5, 131, width=8)
    encoder = (lives, gymnasium.spaces.Box(-5, 5, (5,)))
    before = module.policy_head.weight.tolist()
    frozen = {"learning_rate": 0, "imitation_steps": 0}
    still = train(
        Settings("bang", {"players": 5}, network=module, encoder=encoder, **SMALL | frozen), tmp_path / "still"
    )
    moved = train(Settings("bang", {"players": 5}, network=module, encoder=encoder, **SMALL), tmp_path / "moved")
    assert weights_in(still)["policy_head.weight"] == before
    assert module.policy_head.weight.tolist() == before
    assert weights_in(moved)["policy_head.weight"] != before
    assert len(experiments.match("bang", table=agents.own_network(module, moved, encoder=encoder), games=2)) == 10
    with pytest.raises(ValueError, match="custom encoder function lives"):
        experiments.match("bang", table=agents.own_network(module, moved))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda logits, values: logits, "must return 2 tensors"),
        (lambda logits, values: (logits[:, 1:], values), "logits in shape"),
        (lambda logits, values: (logits, logits), "values in shape"),
        (lambda logits, values: (logits * np.nan, values), "NaN among its logits"),
        (lambda logits, values: (logits, values * np.nan), "among its values"),
    ],
)
@pytest.mark.parametrize("opponents", ["random", "past"])
def test_a_wrong_output_names_the_network_and_the_cause(change, cause, opponents, tmp_path):
    class Wrong(Mlp):
        def forward(self, observations):
            return change(*super().forward(observations))

    with pytest.raises(ValueError, match=f"Wrong.*{cause}"):
        train(Settings("bang", network=Wrong, opponents=opponents, **SMALL), tmp_path)


def test_a_batched_agent_is_an_opponent_in_self_play_and_in_exploit(tmp_path):
    counter = Counter()
    train(Settings("bang", opponents={counter: 1, agents.heuristic("lurker", greed=1): 1}, **SMALL), tmp_path / "run")
    assert max(map(len, counter.calls)) > 1
    me = agents.batched(Linear(), name="mine")
    more = {"games": 20, "role": "sheriff", "settings": SMALL}
    assert experiments.exploit("bang", me, tmp_path / "exploit", **more)["second"].to_list() == ["mine"]
    with pytest.raises(ValueError, match="may have changed"):
        experiments.exploit("bang", me, tmp_path / "exploit", **more)


def test_a_network_without_its_run_is_no_agent():
    module = Mlp(1, 1)
    module.act = nn.ReLU()
    with pytest.raises(ValueError, match="Class@RUN"):
        experiments.match("bang", table=module, games=1)

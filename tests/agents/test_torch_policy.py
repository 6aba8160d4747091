import numpy as np
import pytest
import safetensors.numpy
import torch

import agents
import experiments
from agents.games import rules_of
from agents.held_out import saw_test_pool
from agents.names import agent_spec, make_agent
from agents.network.files import save_policy
from agents.pools import members as pools
from experiments.selfplay.defaults import WARM_START_IMITATION_RATE
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer
from experiments.training.runs import RunFolder
from tabletop.sim.batch import Batch

SMALL = {"workers": 1, "games_at_once": 16, "minibatch": 256, "evaluation_games": 0, "checkpoints": 1, "steps": 1000}


def some_decisions(rules, encoder):
    batch = Batch(rules, 32, seed=0, encoder=encoder)
    for _ in range(40):
        batch.step(batch.sample())
    return batch.observations, batch.masks


def probabilities(model, observations, masks):
    logits, _ = model(torch.tensor(observations))
    return logits.masked_fill(torch.tensor(masks) == 0, -torch.inf).softmax(1).detach().numpy()


@pytest.mark.parametrize(
    ("name", "game", "options"),
    [("expert", "bang", {}), ("expert:2", "million", {}), ("pretrained", "bang", {"edition": "walking_dead"})],
)
def test_one_module_is_the_agent_at_tables_of_mixed_sizes(name, game, options):
    model = agents.torch_policy(name, game, **options)
    by_size = []
    for players in (7, 4, 5):
        rules = rules_of(game, players=players, **options)
        observations, masks = some_decisions(rules, model.encoder)
        player = make_agent(name, rules).decide
        values = player.policy_output(observations, masks).values
        by_size.append((observations, masks, player.probs(observations, masks), values))
    observations, masks, probs, values = map(np.concatenate, zip(*by_size, strict=True))
    assert probabilities(model, observations, masks) == pytest.approx(probs, abs=1e-4)
    assert model(torch.tensor(observations))[1].detach().numpy() == pytest.approx(values, abs=1e-4)


def test_an_mlps_file_becomes_a_module_without_using_random_numbers(tmp_path):
    rules = rules_of("million")
    rng = np.random.default_rng(0)
    shapes = [(16, rules.layout().size), (len(rules.actions), 16)]
    layers = [(rng.normal(size=shape).astype(np.float32), np.ones(shape[0], np.float32)) for shape in shapes]
    file = save_policy(tmp_path, layers, "tanh", rules, "flat", greedy=False)

    random_state = torch.get_rng_state()
    model = agents.torch_policy(tmp_path, "million")
    assert torch.equal(torch.get_rng_state(), random_state)
    decisions = some_decisions(rules, model.encoder)
    expected = make_agent(file, rules).decide.probs(*decisions)
    assert probabilities(model, *decisions) == pytest.approx(expected, abs=1e-4)


def test_fine_tuning_reaches_every_weight_and_leaves_the_agent_alone():
    model = agents.torch_policy("expert", "million")
    observations, masks = some_decisions(rules_of("million"), model.encoder)
    before = probabilities(model, observations, masks)
    logits, values = model(torch.tensor(observations))
    (logits.square().mean() + values.square().mean()).backward()
    assert all(parameter.grad.any() for parameter in model.parameters())
    torch.optim.Adam(model.parameters(), lr=0.01).step()
    assert not np.allclose(probabilities(model, observations, masks), before, atol=0.01)
    assert np.array_equal(probabilities(agents.torch_policy("expert", "million"), observations, masks), before)


@pytest.mark.parametrize("name", ["heuristic", "expert:search", agents.restrict("expert", lambda turns: turns.masks)])
def test_other_agents_are_refused(name):
    with pytest.raises(ValueError, match="not one of the built-in networks"):
        agents.torch_policy(name, "bang")


def test_another_encoder_is_refused():
    model = agents.torch_policy("expert", "bang")
    with pytest.raises(ValueError, match="reads the encoder 'memory'"):
        model(torch.zeros(2, rules_of("bang").layout("flat").size))
    with pytest.raises(ValueError, match="reads the encoder 'memory'"):
        Settings("bang", network=model, encoder="oracle")


@pytest.mark.slow
def test_self_play_starts_warm_from_the_module(tmp_path):
    model = agents.torch_policy("expert", "million")
    settings = Settings("million", network=model, opponents="self", table_sizes=[4, 6], **SMALL)
    assert settings.encoder == model.encoder
    assert settings.imitation_rate == WARM_START_IMITATION_RATE
    trainer = Trainer(settings, RunFolder(tmp_path / "unused"))
    assert all(collector.known_actions.all() for collector in trainer.collectors.values())

    policy = experiments.train("million", tmp_path / "run", network=model, opponents="self", **SMALL)
    trained = safetensors.numpy.load_file(policy)["weights.seat/weight"]
    assert 0 < np.abs(trained - model.weights["seat/weight"].detach().numpy()).max() < 0.1
    rows = experiments.match("million", seats={0: agents.own_network(model, policy, name="tuned")}, games=4)
    assert len(rows.filter(agent="tuned")) == 4
    with pytest.raises(ValueError, match="give that module in place of the class"):
        experiments.match("million", table=policy, games=1)


@pytest.mark.slow
def test_a_run_from_the_test_pools_weights_is_marked(tmp_path):
    rules = rules_of("million")
    name = next(name for name in pools.members("million", pools.TEST) if agent_spec(name, rules).policy)
    with pytest.warns(UserWarning, match="test pool is held out"):
        model = agents.torch_policy(name, "million")
    with pytest.warns(UserWarning, match="test pool is held out"):
        policy = experiments.train("million", tmp_path, network=model, opponents="self", players=5, **SMALL)
    assert saw_test_pool(policy, rules)

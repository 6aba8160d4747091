"""Search for any network that has a value."""

import importlib
import pickle

import numpy as np
import pytest
import torch

import agents
import bang_env
import experiments
from agents.expert import expert_file
from agents.games import rules_of
from agents.held_out import in_test_pool
from agents.look_ahead.evaluations import Evaluation, add_move, sampled_index
from agents.names import agent_spec, make_agent
from agents.network.files import read_policy, save_policy, write_policy
from agents.network.fused import head, read
from agents.network.packing import TABLE_2
from agents.network.quantized import hidden_layers, quantize
from examples.gru import Gru, Mlp
from experiments.evaluation.plans import Plan
from tabletop.core.rng import Rng
from tabletop.play.asking import Decisions
from tabletop.sim.batch import Batch
from tests.agents.test_beliefs import MODEL_FILE
from tests.agents.test_strong_agents import midgame

pytestmark = pytest.mark.slow

BANG = rules_of("bang")
SMALL_RUN = {"steps": 300, "workers": 1, "games_at_once": 8, "minibatch": 128, "evaluation_games": 0, "checkpoints": 1}


def moves_of(agent, game="bang", games=3, **more):
    """The rows of a match, which differ after almost any different move."""
    return experiments.match(game, table="expert", seats={0: agent}, games=games, **more).drop("agent", "bot_calls")


def searched(agent, game):
    """The settled `Choice` of the search of a game's pending decision."""
    searcher = make_agent(agent, game.rules).search.seated(game.rules, 1)
    zero = np.zeros(1, np.int64)
    streams = np.zeros((1, game.players), Rng.DTYPE)
    (choice,) = searcher.choices(Decisions(game.states, zero, streams, zero, zero + game.current_seat, zero))
    return choice


def last_shot():
    """The Renegade wins at once if it shoots."""
    players = [{"role": "renegade", "life": 1, "hand": ["bang"]}, {"role": "sheriff", "life": 1}]
    return bang_env.from_position({"options": {"role_counts": {"sheriff": 1, "renegade": 1}}, "players": players})


class Indifferent(torch.nn.Module):
    """Finds all moves equally likely, and gives every position the same value."""

    def __init__(self, value=0.0):
        super().__init__()
        self.value = value

    def forward(self, observations):
        return torch.zeros(len(observations), len(BANG.actions)), torch.full((len(observations),), self.value)


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_name_a_path_and_the_function_are_one_agent_that_plays_unlike_its_network(game):
    by_name = moves_of("expert:2:search:100", game)
    assert moves_of(agents.with_search("expert:2", budget=100), game).equals(by_name)
    assert moves_of(f"{expert_file('expert:2', rules_of(game))}:search:100", game).equals(by_name)
    assert not moves_of("expert:2", game).equals(by_name)
    assert agents.with_search("expert:2", budget=100).name == "expert:2:search:100"
    assert make_agent("Pretrained:SEARCH", rules_of(game)).name == "pretrained:search"


def test_a_game_does_not_depend_on_the_others_or_on_workers():
    together = moves_of("expert:search:100", games=70)
    assert moves_of("expert:search:100", games=1).equals(together.filter(game=0))
    batch = Batch(BANG, 70, seed=0)
    all_at_once = agents.act("expert:search", batch)
    assert [agents.act("expert:search", batch, rows=[row])[0] for row in (69, 3)] == all_at_once[[69, 3]].tolist()
    assert moves_of("expert:search:5", games=260, workers=2).equals(moves_of("expert:search:5", games=260))


def test_it_keeps_to_its_budget_and_stops_early_where_the_choice_is_clear():
    spent = {10: [], 600: []}
    for seed in range(12):
        for budget, counts in spent.items():
            counts.append(searched(f"expert:search:{budget}", midgame("bang", seed, 20)).spent)
    assert 10 <= max(spent[10]) < max(spent[600])
    assert max(spent[600]) < 1200  # it finishes its last round
    assert min(spent[600]) < 100


def test_a_rollout_ends_on_the_result_or_the_value():
    game = last_shot()
    choice = searched(agents.with_search(Indifferent(value=0.25)), game)
    totals = dict(zip(choice.actions[: choice.count], choice.totals, strict=False))
    assert totals[game.legal_action("play bang 1")] == choice.worlds
    assert totals[game.legal_action("end")] < choice.worlds
    for agent in ("expert:search", agents.with_search(Indifferent())):
        assert {agents.choose(agent, game, seed) for seed in range(8)} == {"play bang 1"}


def test_a_torch_module_searches_as_its_compiled_twin_does():
    class Even:
        def beliefs(self, turns):
            return np.full((len(turns), 5, 4), 0.25)

    batch = Batch(BANG, 48, seed=0)
    for _ in range(15):
        batch.step(agents.act("expert", batch))
    by_module = agents.act(agents.with_search(agents.torch_policy("expert", "bang"), budget=100), batch)
    compiled = agents.act(agents.with_search("expert", Even, budget=100), batch)
    assert (by_module == compiled).mean() > 0.9  # they round differently
    assert (agents.act("expert", batch) == compiled).mean() < 0.9


@pytest.mark.parametrize(("game", "network"), [("bang", Mlp), ("million", Gru)])
def test_a_run_of_your_own_network_searches_and_sees_no_secret(game, network, tmp_path):
    run = tmp_path / "run"
    experiments.train(game, out=run, network=network, **SMALL_RUN)
    name = f"{importlib.import_module('examples.gru').__file__}:{network.__name__}@{run}:search:20"
    by_name = moves_of(name, game, games=2)
    assert moves_of(agents.with_search(agents.own_network(network, run), budget=20), game, games=2).equals(by_name)
    for seed in range(4):
        played = midgame(game, seed, 20)
        assert agents.choose(name, played, seed) == agents.choose(name, played.resample(played.current_seat, 5), seed)


def test_a_network_without_a_role_head_searches(tmp_path):
    tensors, metadata = read_policy(expert_file("expert", BANG), BANG)
    kept = {name: tensor for name, tensor in tensors.items() if not name.startswith("role_head")}
    file = write_policy(tmp_path, kept, BANG, metadata["encoder"], "seats", role_head="false")
    assert make_agent(f"{tmp_path}:search", BANG).search.believer is None
    assert not moves_of(f"{file}:search:50").equals(moves_of(file))


def test_beliefs_decide_whom_it_shoots():
    class Suspects:
        def __init__(self, outlaws_place):
            self.roles = [0, 1, 1]
            self.roles[outlaws_place] = 2

        def beliefs(self, turns):
            return np.tile(np.eye(4)[self.roles], (len(turns), 1, 1))

    players = [{"role": "sheriff", "hand": ["bang"]}, {"role": "deputy", "life": 1}, {"role": "outlaw", "life": 1}]
    options = {"role_counts": {"sheriff": 1, "deputy": 1, "outlaw": 1}}
    game = bang_env.from_position({"options": options, "players": players})
    for place in (1, 2):
        agent = agents.with_search(Indifferent(), Suspects(place))
        assert {agents.choose(agent, game, seed) for seed in range(5)} == {f"play bang {place}"}


def test_it_obeys_a_constraint_on_either_side_and_plays_in_mixtures_and_envs():
    def never_shoots(turns):
        return turns.actions.card[None].repeat(len(turns), 0) != "bang"

    inside = agents.with_search(agents.restrict("expert", never_shoots))
    outside = agents.restrict("expert:search", never_shoots)
    assert [agents.choose(agent, last_shot(), 0) for agent in (inside, outside)] == ["end", "end"]

    crowd = agents.with_search(agents.mixture({"expert": 1, "expert:2": 1}), budget=5)
    assert set(experiments.match("bang", table=crowd, games=4)["member"]) == {"expert:search", "expert:2:search"}

    env = agents.single_seat_env("million", opponents="expert:search:5")
    env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    action = env.action_masks().argmax()
    assert np.array_equal(env.step(action)[0], copy.step(action)[0])


def test_a_trainer_takes_it_as_an_opponent(tmp_path):
    opponents = {agents.with_search("expert", budget=5): 1}
    assert experiments.train("million", out=tmp_path / "run", opponents=opponents, **SMALL_RUN).exists()


def test_its_identity_has_the_network_the_budget_and_the_beliefs(tmp_path):
    def hash_of(agent):
        return Plan(BANG, agent, None, 1, 0).settings()["agents_hash"]

    file = tmp_path / "model.py"
    file.write_text(MODEL_FILE)
    with_file = agents.with_search("expert", f"{file}:Leaning")
    with_heuristics = agents.with_search("expert", "heuristic")
    hashes = [hash_of(agent) for agent in ("expert:search", "expert:search:9", "expert:2:search", with_heuristics)]
    hashes.append(hash_of(with_file))
    file.write_text(MODEL_FILE.replace("0.1, 0.2", "0.2, 0.1"))
    hashes.append(hash_of(with_file))
    assert len(set(hashes)) == len(hashes)
    assert hash_of(agents.with_search("expert")) == hashes[0]
    assert agent_spec(with_file, BANG).user_files == (file,)
    assert agent_spec(with_file, BANG).is_identifiable
    assert not agent_spec(agents.with_search(Indifferent()), BANG).is_identifiable


def test_a_search_does_not_hide_the_test_pool():
    assert in_test_pool("test:learned-1:search", BANG)
    assert in_test_pool(agents.with_search("expert", beliefs="test:learned-1"), BANG)
    assert not in_test_pool("expert:search", BANG)


def test_what_cannot_search_is_refused_with_the_cause(tmp_path):
    layer = (np.zeros((len(BANG.actions), BANG.layout().size), np.float32), np.zeros(len(BANG.actions), np.float32))
    mlp = save_policy(tmp_path, [layer], "relu", BANG, "flat", False)
    refusals = {
        "heuristic:search": "heuristic has no value",
        "random:search": "random has no value",
        f"{mlp}:search": "holds no critic",
        "expert:search:search": "already searches",
        "expert:search:lots": "budget in expert:search:BUDGET must be a whole number",
        "expret:search": "Unknown agent 'expret'",
        agents.with_search(agents.batched(lambda observations, masks: masks)): "has no value",
        agents.with_search(Indifferent(np.nan)): "value that is NaN",
    }
    for agent, message in refusals.items():
        with pytest.raises(ValueError, match=message):
            moves_of(agent)
    with pytest.raises(ValueError, match="budget must be a whole number"):
        agents.with_search("expert", budget=0)


def test_an_evaluation_keeps_the_likeliest_moves_and_samples_them_by_their_probabilities():
    (evaluation,) = Evaluation.array()
    probs = np.random.default_rng(0).dirichlet(np.full(30, 0.3))
    for action, prob in enumerate(probs):
        add_move(evaluation, action, prob)
    kept = np.argsort(-probs)[: evaluation.count]
    assert list(evaluation.actions) == kept.tolist()
    shares = np.bincount([sampled_index(evaluation, luck) for luck in range(20_000)], minlength=len(kept)) / 20_000
    assert shares == pytest.approx(probs[kept] / probs[kept].sum(), abs=0.01)


@pytest.mark.parametrize(("game", "scale"), [("bang", 1), ("million", 1), ("bang", 50)])
def test_the_quantized_network_is_close_to_the_exact_one_even_with_large_weights(game, scale):
    rules = rules_of(game)
    player = make_agent("expert", rules).decide
    player.set_weights({name: weight * scale for name, weight in player.weights.items()})
    batch = Batch(rules, 64, seed=0, encoder="memory")
    for _ in range(30):
        batch.step(batch.sample())
    exact = player.policy_output(batch.observations, batch.masks).values

    weights, works = quantize(player)
    (work,) = works
    values = []
    for observation in batch.observations:
        read(observation, player.packing.routes(whole_numbers=False), work)
        hidden_layers(weights, works)
        values.append(head(player.packed, work.net.value_head, 0, work, TABLE_2))
    assert values == pytest.approx(exact, abs=0.05 * float(np.abs(exact).max()))

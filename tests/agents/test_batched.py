import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import bang_env
import experiments
import million_env
from agents import acting
from agents.games import rules_of
from agents.lineups import make_lineup
from agents.network.arithmetic import linear, sample
from agents.network.files import save_policy
from experiments.evaluation import playing
from tabletop.core.moves import Action
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.play.arena import Arena
from tabletop.play.lineup import ArrayAgent

both_games = pytest.mark.parametrize("game", ["bang", "million"])


class Linear:
    """Logits that do not depend on the batch."""

    def __init__(self, game="bang"):
        rules = rules_of(game)
        self.weight = np.random.default_rng(0).normal(size=(rules.layout().size, len(rules.actions))).astype("f")

    def __call__(self, observations, masks):
        return linear(observations, self.weight, np.zeros(masks.shape[1], "f"))


class Counter:
    """Remembers by slot how often each seat was asked, and plays by that."""

    def __init__(self):
        self.counts = {}
        self.calls = []

    def act_batch(self, turns):
        self.calls.append(turns)
        actions = []
        for slot, is_first, mask in zip(turns.slots.tolist(), turns.is_first, turns.masks, strict=True):
            self.counts[slot] = 0 if is_first else self.counts[slot] + 1
            legal = np.flatnonzero(mask)
            actions.append(legal[self.counts[slot] % len(legal)])
        return actions


class OneCounter:
    """Plays as `Counter` does, as a bot for one seat."""

    def __init__(self):
        self.count = -1

    def act(self, turn):
        self.count += 1
        return turn.legal_actions[self.count % len(turn.legal_actions)]


def played(game, table, games=40, **more):
    return experiments.match(game, table=table, games=games, seed=3, **more).drop("agent", "bot_calls")


@both_games
def test_a_function_plays_as_its_weights_do_in_a_policy_file(game, tmp_path):
    model = Linear(game)
    layer = (model.weight.T, np.zeros(model.weight.shape[1]))
    file = save_policy(tmp_path, [layer], "relu", rules_of(game), "flat", True)
    assert_frame_equal(played(game, agents.batched(model, greedy=True)), played(game, file))


@both_games
def test_slots_carry_a_seats_memory_in_matches_and_in_own_loops(game):
    assert_frame_equal(played(game, Counter), played(game, OneCounter))
    package = {"bang": bang_env, "million": million_env}[game]
    batch = package.batch(8, seed=3)
    counter = Counter()
    games = 0
    singles = [batch.game(row) for row in range(8)]
    while games < 12:
        actions = agents.act(counter, batch)
        assert actions.tolist() == agents.act(OneCounter, batch).tolist()
        assert actions.tolist() == [agents.choose(counter, single).action for single in singles]
        _, done = batch.step(actions)
        for row in range(8):
            singles[row].apply(actions[row])
            if done[row]:
                singles[row] = batch.game(row)
        games += done.sum()


@both_games
def test_results_do_not_depend_on_the_batch(game, monkeypatch):
    me = agents.batched(Linear(game))
    together = played(game, me, seats={1: OneCounter, 2: "pretrained"})
    monkeypatch.setattr(playing, "GAMES_AT_ONCE", 7)
    assert_frame_equal(played(game, me, seats={1: OneCounter, 2: "pretrained"}), together)


@pytest.mark.slow
def test_results_do_not_depend_on_the_workers():
    me = agents.batched(Linear("million"))
    assert_frame_equal(played("million", me, 2100, workers=2), played("million", me, 2100))


def test_a_python_bot_leaves_the_others_their_batches():
    counter = Counter()
    played("bang", counter, 100, seats={"renegade": OneCounter()})
    batch_sizes = [len(turns) for turns in counter.calls]
    assert max(batch_sizes) >= 90
    assert np.mean(batch_sizes) > 10


def test_turns_describe_the_rows_and_do_not_tell_the_tables():
    counter = Counter()
    counter.encoder = "history"
    played("bang", counter, 200)
    first, second = counter.calls[:2]
    rules = rules_of("bang")
    assert first.observations.shape == (200, rules.layout("history").size)
    assert first.is_first.all()
    assert (first.features["role"][:, 0, 0] == 1).any()
    for turns in counter.calls:
        assert (turns.masks.sum(1) > 1).all()
        assert len(set(turns.slots)) == len(turns)
    assert not np.shares_memory(first.observations, second.observations)
    assert abs(np.mean(first.slots % 5 == first.seats) - 0.2) < 0.1
    assert (np.diff(first.slots) > 0).all()  # so their order is not the tables'
    bang = rules.actions.index(Action("play", "bang", place=2))
    assert first.actions[bang].tolist() == ("play", "bang", "", 2, -1)
    assert first.actions.verb[0] == rules.actions[0].verb
    assert first.actions["verb"][0] == rules.actions[0].verb


def test_draws_are_uniform_and_not_the_engines_stream():
    counter = Counter()
    rows = experiments.match("million", table=counter, games=200)
    draws = np.concatenate([turns.draws for turns in counter.calls])
    assert len(set(draws)) == len(draws)
    counts, _ = np.histogram(draws, bins=4, range=(0, 1))
    assert counts / len(draws) == pytest.approx([0.25] * 4, abs=0.02)
    stream = Rng.array()[0]
    for seed, seat in rows.select("seed", "seat").head(50).rows():
        seed_stream(stream, seed, 16 + seat)
        assert uniform(stream) not in draws


def test_one_object_in_two_envs_gets_slots_apart():
    counter = Counter()
    envs = [agents.vector_env("bang", 16, opponents=counter) for _ in range(2)]
    slots = []
    for env in envs:
        counter.calls.clear()
        env.reset(seed=0)
        slots.append({slot for turns in counter.calls for slot in turns.slots.tolist()})
    assert slots[0]
    assert slots[0].isdisjoint(slots[1])


def test_sampling_follows_the_legal_logits():
    def logits(observations, masks):
        masks[:] = 1  # its own copy
        return np.log(np.arange(1, masks.shape[1] + 1)) * np.ones((len(masks), 1))

    batch = million_env.batch(4000, seed=0)
    legal = np.flatnonzero(batch.masks[0])
    shares = np.bincount(agents.act(agents.batched(logits), batch))[legal] / 4000
    assert shares == pytest.approx((legal + 1) / (legal + 1).sum(), abs=0.025)


def broken(change):
    return agents.batched(lambda observations, masks: change(np.zeros(masks.shape)), name="mine")


class Answering:
    name = "mine"

    def __init__(self, answer):
        self.act_batch = answer


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (broken(lambda logits: logits[:, :-1]), r"shape \(5, 131\).*gave shape \(5, 130\)"),
        (broken(lambda logits: (logits, logits)), "gave a tuple"),
        (broken(lambda logits: None), "gave None"),
        (broken(lambda logits: logits * np.nan), "NaN"),
        (broken(lambda logits: logits + np.inf), "logit of inf"),
        (broken(lambda logits: logits - np.inf), "every legal action a logit of -inf"),
        (Answering(lambda turns: turns.masks.argmin(1)), "illegal action.*Legal moves"),
        (Answering(lambda turns: turns.masks.argmax(1) - 131), "out of range"),
        (Answering(lambda turns: turns.masks.argmax(1)[:, None]), r"shape \(5,\).*\(5, 1\)"),
        (Answering(lambda turns: np.full(len(turns), np.nan)), "NaN"),
        (Answering(lambda turns: turns.masks.argmax(1) * 1.0), "integers.*float64"),
    ],
)
def test_a_wrong_answer_names_the_agent_and_the_cause(agent, cause):
    with pytest.raises(ValueError, match=f"The agent mine.*{cause}"):
        experiments.match("bang", table=agent, games=5)


@pytest.mark.parametrize("agent", ["random", "heuristic", "pretrained", "search:50", agents.batched(Linear())])
def test_act_gives_a_game_the_same_actions_in_any_batch(agent):
    small = bang_env.batch(3, seed=1)
    large = bang_env.batch(6, seed=1)
    for _ in range(15):
        actions = agents.act(agent, large, seed=5)
        assert agents.act(agent, small, seed=5).tolist() == actions[:3].tolist()
        small.step(actions[:3])
        large.step(actions)


def test_act_draws_anew_for_each_seed_game_and_decision():
    batch = million_env.batch(200, seed=0)
    roles = []
    assert (agents.act("random", batch, 0) != agents.act("random", batch, 1)).mean() > 0.5
    for _ in range(2):
        roles.append(agents.act("random", batch))
        batch.step(roles[-1])
    assert len(set(roles[0])) > 3
    assert (roles[0] != roles[1]).mean() > 0.5


def test_choose_builds_an_agent_again_only_when_its_file_changes(tmp_path, monkeypatch):
    built = []
    make_agent = acting.make_agent

    def counting(*arguments):
        built.append(arguments)
        return make_agent(*arguments)

    monkeypatch.setattr(acting, "make_agent", counting)
    file = tmp_path / "bot.py"
    game = million_env.new_game(seed=0)
    for index in (0, -1):
        file.write_text(f"class Bot:\n    def act(self, turn):\n        return turn.legal_moves[{index}]\n")
        for seed in range(3):
            assert agents.choose(f"{file}:Bot", million_env.new_game(seed=0), seed) == game.legal_moves()[index]
    assert len(built) == 2


def test_a_batched_agent_can_be_named_from_a_file(renegade, tmp_path):
    (tmp_path / "mine.py").write_text("import agents\nme = agents.batched(lambda seen, masks: masks * 1.0)\n")
    code, printed, _ = renegade("compare million mine.py:me random --games 20")
    assert code == 0
    assert "mine.py:me" in printed
    assert "Did you mean 'me'" in renegade("match million --table mine.py:mee").errors


@pytest.mark.slow
def test_a_study_takes_an_object(tmp_path):
    me = agents.batched(Linear("million"), name="mine")
    experiments.run_study("ladder", tmp_path, game="million", agents=[me, "random"], games=40, resamples=20)
    assert set(experiments.read_study(tmp_path)["rows"]["agent"].cast(pl.String)) == {"mine", "random"}
    assert "mine" in experiments.redraw_study(tmp_path).read_text("utf-8")
    namesake = agents.batched(Linear(), name="random")
    with pytest.raises(ValueError, match="another name"):
        experiments.run_study("ladder", tmp_path / "other", agents=[namesake, "heuristic"])


@pytest.mark.slow
def test_open_spiel_accepts_and_searches_both_games():
    """In a process of its own, which must also end cleanly."""
    program = """
import pickle, numpy as np, pyspiel, agents.open_spiel, bang_env
from open_spiel.python.algorithms import ismcts, mcts
for name in ("python_bang(players=4,max_turns=30,without=duel+jail)", "python_million(players=4,quick=True)"):
    game = pickle.loads(pickle.dumps(pyspiel.load_game(name)))
    rng = np.random.RandomState(0)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 4, random_state=rng)
    state = game.new_initial_state()
    worlds_that_differed = 0
    while not state.is_terminal():
        if state.current_player() == 0:
            other = state.resample_from_infostate(0, rng.rand)
            assert other.information_state_string(0) == state.information_state_string(0)
            assert not other.history()
            if str(other) != str(state):
                worlds_that_differed += 1
            state.apply_action(bot.step(state))
        else:
            state.apply_action(rng.choice(state.legal_actions()))
    assert worlds_that_differed > 0
    assert state.returns() == state.game.returns
    assert len(state.returns()) == 4

state = pyspiel.load_game("python_bang(players=5)").new_initial_state()
for byte in (0, 0, 0, 0, 0, 0, 1, 2):
    state.apply_action(byte)
assert state.observation_tensor(1) == bang_env.new_game(seed=258).observe(1).tolist()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@both_games
@pytest.mark.parametrize("greedy", [False, True])
def test_a_network_plays_inside_the_engine_as_its_plain_twin_does_outside(game, greedy):
    lineup = make_lineup(rules_of(game), "pretrained", {0: "heuristic"})
    fused = lineup.agents[0]
    fused.decide.greedy = greedy

    def plain(observations, masks, draws):
        probs = fused.decide.policy_output(observations, masks).probs
        return probs.argmax(1) if greedy else sample(probs, draws)

    def moves_of(agent):
        arena = Arena(replace(lineup, agents=[agent, lineup.agents[1]]), 20, keeps_moves=True)
        rows = np.arange(20)
        arena.deal(rows, rows)
        arena.play(rows)
        return [arena.tables.move_log.of_table(row).tolist() for row in rows]

    assert moves_of(fused) == moves_of(ArrayAgent("plain", "flat", plain))


@pytest.mark.parametrize(
    ("package", "options"),
    [
        (bang_env, {}),
        (bang_env, {"players": 8, "edition": "walking_dead", "expansion": True, "walkers": True}),
        (million_env, {}),
    ],
)
@pytest.mark.parametrize("encoder", ["flat", "history", "oracle"])
def test_compact_observations_lose_nothing(package, options, encoder):
    usual = package.batch(32, seed=0, encoder=encoder, dtype=None, **options)
    compact = package.batch(32, seed=0, encoder=encoder, dtype="uint8", **options)
    for _ in range(150):
        assert np.array_equal(compact.observations * compact.scale, usual.observations)
        actions = usual.sample()
        usual.step(actions)
        compact.step(actions)
    assert usual.observations.dtype == np.float32
    assert compact.observations.dtype == np.uint8
    assert compact.observations[0] in compact.encoder.space()
    usual_features = usual.rules.layout(encoder).decode(usual.observations)
    compact_features = compact.rules.layout(encoder).decode(compact.observations)
    for name, feature in usual_features.items():
        assert np.array_equal(feature, compact_features[name]), name
    for dtype in ("int4", "(2,"):
        with pytest.raises(ValueError, match="float32, or uint8"):
            package.batch(1, dtype=dtype)

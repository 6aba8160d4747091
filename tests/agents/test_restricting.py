from pathlib import Path

import numpy as np
import polars as pl
import pytest

import agents
import bang_env
import experiments
from agents.games import rules_of
from agents.tuning import built_in
from experiments.replay.annotations import annotations, annotators
from experiments.selfplay.settings import Settings


def no_bang(turns):
    is_allowed = (turns.actions.card != "bang") | (turns.actions.place < 0)
    return np.tile(is_allowed, (len(turns), 1))


def everything(turns):
    return np.ones_like(turns.masks, bool)


def nothing(turns):
    return ~everything(turns)


def aimed_bangs(rules):
    """Which actions `no_bang` forbids."""
    return (rules.action_table.card == "bang") & (rules.action_table.place >= 0)


class Eager:
    def act(self, turn):
        assert turn.legal_actions == turn.resample().legal_actions()
        assert turn.legal_actions == np.flatnonzero(turn.mask).tolist()
        return turn.legal_actions[-1]


prefers_late_actions = agents.batched(lambda observations, masks: masks * np.arange(masks.shape[1]) / 20)
KINDS = ["random", "heuristic", "pretrained", "search:30", "validation:vulture", Eager, prefers_late_actions]


def shots(trace):
    return trace.decisions.filter(pl.col("target").is_not_null(), card="bang")


@pytest.mark.parametrize("agent", KINDS, ids=range(len(KINDS)))
def test_any_agent_obeys_a_constraint_and_an_empty_or_a_lifted_one_changes_nothing(agent):
    given = {"games": 4, "max_turns": 25}
    free = experiments.trace("bang", seats={"sheriff": agent}, **given)
    choices = len(free.decisions.filter(pl.col("choices") > 1, role="sheriff"))
    for allow, times_lifted in ((everything, 0), (nothing, choices)):
        same = experiments.trace("bang", seats={"sheriff": agents.restrict(agent, allow)}, **given)
        assert same.decisions.equals(free.decisions)
        assert same.rows["bans_lifted"].sum() == times_lifted
    bound = experiments.trace("bang", seats={"sheriff": agents.restrict(agent, no_bang, name="quiet")}, **given)
    assert shots(bound).filter(role="sheriff").is_empty()
    assert set(bound.rows.filter(role="sheriff")["agent"]) == {"quiet"}


def random_half(turns):
    """It forbids about half of the moves, and other ones each time."""
    multipliers = np.sqrt(2 + np.arange(turns.masks.shape[1]))  # one for each action
    noise = (turns.draws[:, None] * 1e6 * multipliers) % 1
    return noise < 0.5


def no_driver(turns):
    return everything(turns) & (turns.actions.role != "driver") & (turns.actions.verb != "offer")


@pytest.mark.parametrize("game", ["bang", "million"])
def test_the_heuristics_obey_any_constraint(game):
    for style in built_in(rules_of(game)):  # the runner raises an error at a move that was struck out
        rows = experiments.match(game, table=agents.restrict(style, random_half), games=40)
        assert not rows["decisions"].equals(experiments.match(game, table=style, games=40)["decisions"])


@pytest.mark.parametrize("agent", ["heuristic", "search:30", "pretrained"])
def test_a_constraint_holds_in_millions_where_several_moves_are_left(agent):
    def decisions(table):
        return experiments.trace("million", table=table, games=3).decisions.filter(pl.col("verb") != "name")

    free = decisions(agent)
    bound = decisions(agents.restrict(agent, no_driver))
    assert "driver" in free["named_role"]
    assert "driver" not in bound["named_role"]
    assert "offer" not in bound["verb"]


def test_the_heuristic_takes_its_best_move_of_those_that_are_left():
    mover = {"role": "outlaw", "hand": ["bang", "barrel"]}
    game = bang_env.from_position({"players": [mover, {"role": "sheriff"}, {"role": "outlaw"}, {"role": "renegade"}]})
    no_barrel = agents.restrict("heuristic", lambda turns: everything(turns) & (turns.actions.card != "barrel"))
    before = game.states.tobytes()
    assert agents.choose("heuristic", game, 0) == "play barrel"
    assert agents.choose(no_barrel, game, 0) == "play bang 1"
    assert agents.choose(agents.restrict(no_barrel, no_bang), game, 0) == "end"
    assert game.states.tobytes() == before


def test_a_constraint_works_in_millions_in_a_comparison_and_from_a_file(renegade):
    Path("bans.py").write_text(
        "import agents\n"
        "bound = agents.restrict('heuristic', lambda turns: (turns.masks > 0) & (turns.actions.role == 'driver'))\n"
    )
    chosen = experiments.trace("million", table="bans.py:bound", games=5).decisions.filter(verb="choose")
    assert set(chosen["named_role"]) == {"driver"}
    printed = renegade("compare million bans.py:bound heuristic --games 5").printed
    assert "Action constraints lifted for bans.py:bound" in printed
    assert "and was lifted for those." in renegade("match million --table bans.py:bound --games 5").printed


@pytest.mark.parametrize(
    ("allow", "cause"),
    [
        (lambda turns: turns.actions.card != "bang", r"shape \(1, 1\d\d\), and gave shape \(1\d\d,\)"),
        (lambda turns: None, "gave None"),
        (lambda turns: turns.masks * 0.5, "booleans"),
        ("no function", "must be a function"),
    ],
)
def test_a_bad_rule_names_its_cause(allow, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.match("bang", table=agents.restrict("heuristic", allow), games=1)


def test_a_replay_shows_the_probabilities_under_the_constraint(tmp_path):
    quiet = agents.restrict("pretrained", no_bang)
    experiments.match("bang", table=quiet, games=1, max_turns=10, record=tmp_path / "game.jsonl")
    record = experiments.read_record(tmp_path / "game.jsonl")
    games = [record.game(step) for step in range(len(record.moves))]
    found = annotations(games, annotators(record, quiet, {})[0])
    probs = []
    shot_probs = []
    for step, annotation in found.items():
        for move, prob in zip(games[step].legal_moves(), annotation["chances"], strict=True):
            probs.append(prob)
            if move.startswith("play bang "):
                shot_probs.append(prob)
    assert set(shot_probs) == {0}
    assert sum(probs) == pytest.approx(len(found), abs=0.01)
    with pytest.raises(ValueError, match="Give it another name"):
        experiments.match("bang", table=agents.restrict("pretrained", no_bang, name="pretrained"), games=1)


def test_an_environments_masks_leave_the_forbidden_moves_out():
    env = agents.vector_env("bang", 16, allow=no_bang)
    banned = aimed_bangs(env.games.rules)
    _, info = env.reset(seed=0)
    for _ in range(60):
        masks = info["action_mask"]
        assert not masks[:, banned].any()
        last_legal = np.array([np.flatnonzero(mask)[-1] for mask in masks])
        *_, info = env.step(last_legal)


@pytest.mark.slow
@pytest.mark.parametrize("network", [None, "examples/gru.py:Gru"])
def test_a_constraint_binds_the_learner_in_self_play(network, tmp_path):
    from experiments.selfplay.trainer import Trainer
    from experiments.training.runs import RunFolder

    given = {"table_sizes": [4], "games_at_once": 16, "network": network, "workers": 1, "steps": 500}
    trainer = Trainer(Settings("bang", allow=no_bang, evaluation_games=2, **given), RunFolder(tmp_path))
    rollout = trainer.collectors[4].collect(0, trainer.learner.weights(), {}, True, np.random.default_rng(0))
    banned = aimed_bangs(trainer.rules)
    assert (rollout.masks.sum(1) > 1).all()
    assert not rollout.masks[:, banned].any()
    assert not banned[rollout.action].any()
    assert trainer.train(False, False).exists()

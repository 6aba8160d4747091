import copy
import dataclasses
from concurrent.futures import BrokenExecutor

import numpy as np
import pytest

import experiments
from experiments.selfplay.averaging import averaged
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import Trainer
from experiments.selfplay.upgrading import upgraded
from experiments.training.runs import RunFolder
from experiments.training.torch_setup import torch_threads
from tabletop.core.engine import deal_seeds

pytestmark = pytest.mark.slow

SMALL = {"seat_width": 16, "width": 32, "games_at_once": 16, "minibatch": 256, "imitation_steps": 0, "workers": 1}
RIVALS = Settings("million", {"players": 4}, opponents={"self": 1, "exploiter": 1}, averaging=0.5, **SMALL)


def is_same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def trained(settings, folder, batches, resume=False):
    trainer = Trainer(settings, RunFolder(folder))
    if resume:
        trainer.restore()
    with torch_threads(1):
        for _ in range(batches):
            trainer.learn_from_a_batch()
    return trainer


def seating(exploits=False, **changes):
    """By game and seat, the names of the agents in a batch."""
    settings = Settings("bang", **SMALL | {"games_at_once": 4000} | changes)
    collector, rows = RolloutCollector(settings, 5), np.arange(4000)
    arena = collector._arena
    arena.deal(rows, deal_seeds(0, rows))
    collector._seat_agents(rows, np.random.default_rng(0), exploits)
    names = np.array([*settings.opponents, "learner"])
    return names[np.where(arena.tables.seating == arena.tables.caller, -1, arena.tables.seating)][:, :5]


@pytest.mark.parametrize("game", ["bang", "million"])
def test_the_default_is_a_league_at_every_size(game):
    settings = Settings(game)
    assert {"self", "past", "exploiter", "heuristic"} < settings.opponents.keys()
    assert not any(name.startswith(("test", "validation", "pretrained")) for name in settings.opponents)
    assert list(settings.table_sizes) == [4, 5, 6, 7, 8]
    assert min(settings.mixing, settings.averaging, settings.final_entropy) > 0
    named = Settings(game, opponents="heuristic")
    assert named.mixing == 0
    assert named.averaging == 0
    assert named.final_entropy == 0


def test_imitation_is_gentle_on_a_policy_to_start_from():
    assert Settings("bang").imitation_rate == 0.012
    assert Settings("bang", start_from="expert").imitation_rate == 0.001
    assert Settings("bang", start_from="expert", imitation_rate=0.012).imitation_rate == 0.012


def test_a_run_of_the_first_release_resumes_with_that_releases_defaults():
    settings = upgraded(Settings("bang", start_from="pretrained"), stored={"imitation_rate": 0.012})
    assert settings.imitation_rate == 0.012
    assert settings.opponents == {"heuristic": 0.85, "self": 0.08, "past": 0.07}
    assert settings.averaging == 0


def test_a_later_run_needs_no_upgrade():
    settings = Settings("bang", start_from="pretrained")
    assert upgraded(settings, stored=settings.as_data()) == settings


def test_one_role_trains_mostly_against_the_heuristic():
    assert Settings("bang", role="renegade").opponents == {"heuristic": 0.85, "self": 0.08, "past": 0.07}


def test_only_a_mixed_table_seats_one_exploiter_among_learners():
    shares = {"self": 0.7, "exploiter": 0.2, "random": 0.1}
    mixed, plain = (seating(opponents=shares, mixing=mixing) for mixing in (1, 0))
    assert (mixed == "learner").any(1).all()
    assert (mixed == "exploiter").mean() == pytest.approx(0.2 * 4 / 5, abs=0.01)
    is_alone = [((each == "exploiter").sum(1) == 1) & ((each == "learner").sum(1) == 4) for each in (mixed, plain)]
    assert is_alone[0].mean() == pytest.approx(4 * 0.2 * 0.7**3, abs=0.03)
    assert not is_alone[1].any()


def test_the_exploiter_trains_at_a_table_of_its_target_alone():
    assert set(seating(exploits=True).flat) == {"learner", "exploiter"}


def test_an_exploiter_that_is_alone_changes_places_with_the_learner_but_trains_as_before():
    shares = {"exploiter": 1, "random": 1}
    usual, alone = (seating(opponents=shares, exploiter_alone=each) for each in (False, True))
    is_its_game = (usual == "exploiter").any(1)
    assert is_its_game.mean() == pytest.approx(0.5, abs=0.03)
    assert ((alone == "exploiter") == (usual == "learner"))[is_its_game].all()
    assert (alone == usual)[~is_its_game].all()
    assert (seating(exploits=True, exploiter_alone=True) == seating(exploits=True)).all()


def test_an_exploiter_with_a_rate_of_its_own_learns_while_the_learner_stands_still(tmp_path):
    def has_moved(rate):
        trainer = trained(dataclasses.replace(RIVALS, learning_rate=0, exploiter_rate=rate), tmp_path, 2)
        return not is_same(trainer.exploiter.learner.weights(), trainer.learner.weights())

    assert has_moved(0.003)
    assert not has_moved(0)


def test_the_average_remembers_a_share_of_the_run():
    average = {"weight": np.zeros(1)}
    for steps in range(1, 10_001):
        average = averaged(average, {"weight": np.array([steps / 10_000])}, 1, steps, 0.1)
    assert average["weight"] == pytest.approx(1 / 1.1, abs=0.001)


def test_the_policy_is_the_average_and_an_anchor_holds_the_learner_near_it(tmp_path):
    def distance(trainer):
        own = trainer.learner.weights()
        return sum(np.abs(array - own[name]).sum() for name, array in trainer.policy_weights().items())

    free = trained(RIVALS, tmp_path, 6)
    anchored = trained(dataclasses.replace(RIVALS, anchor=0.8), tmp_path, 6)
    without_average = trained(dataclasses.replace(RIVALS, averaging=0), tmp_path, 6)
    assert distance(without_average) == 0
    assert 0 < distance(anchored) < distance(free) / 2
    with pytest.raises(ValueError, match="needs averaging"):
        Settings("bang", averaging=0, anchor=0.1)


def test_a_checkpoint_keeps_the_exploiter_and_the_average(tmp_path):
    unbroken = trained(RIVALS, tmp_path, 7)
    assert not is_same(unbroken.exploiter.learner.weights(), unbroken.learner.weights())
    trained(RIVALS, tmp_path, 3).save()
    resumed = trained(RIVALS, tmp_path, 4, resume=True)
    assert is_same(resumed.policy_weights(), unbroken.policy_weights())
    assert is_same(resumed.exploiter.learner.state(), unbroken.exploiter.learner.state())


@pytest.mark.slow
def test_a_learner_that_never_has_a_choice_is_an_error(tmp_path):
    def only_the_first(turns):
        return np.arange(turns.masks.shape[1]) == turns.masks.argmax(axis=1, keepdims=True)

    with pytest.raises(ValueError, match="has had no choice"):
        experiments.train("million", out=tmp_path, allow=only_the_first, opponents="heuristic", quick=True, workers=1)


@pytest.mark.slow
def test_without_fusing_the_loss_in_torch_is_what_trains(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.selfplay.learner.Learner._loss", lambda *arguments: 1 / 0)
    settings = {"steps": 200, "games_at_once": 8, "evaluation_games": 0, "checkpoints": 1, "workers": 1}
    experiments.train("million", out=tmp_path / "fused", **settings)
    with pytest.raises(ZeroDivisionError):
        experiments.train("million", out=tmp_path / "plain", fused=False, **settings)


@pytest.mark.slow
def test_a_batch_whose_workers_die_leaves_the_exploiter_as_it_was(tmp_path, monkeypatch):
    settings = Settings("million", opponents={"exploiter": 1}, imitation_steps=0, games_at_once=8, workers=1)
    trainer = Trainer(settings, RunFolder(tmp_path))
    trainer.learn_from_a_batch()
    before = copy.deepcopy(trainer.exploiter.state())

    def die(rng):
        raise BrokenExecutor

    monkeypatch.setattr(trainer, "_past_weights", die)  # this comes just after the exploiter's update
    with pytest.raises(BrokenExecutor):
        trainer.learn_from_a_batch()
    np.testing.assert_equal(trainer.exploiter.state(), before)

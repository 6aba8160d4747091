"""What every game must do. A game's tests subclass `Contract` and give it a `variant` fixture.

`python -m tests.contract` writes the playthroughs again, after a deliberate change of the rules or an encoding.
"""

import copy
import hashlib
import importlib
import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import agents
from agents.tuning import built_in
from tabletop.core.events import MAX_EVENTS_A_MOVE
from tabletop.core.layout import ENCODERS
from tabletop.registry import game_names
from tabletop.rendering.picture import scene_of

TESTS = Path(__file__).parent


@dataclass(frozen=True)
class Variant:
    game: str
    options: dict = field(default_factory=dict)
    env_id: str | None = None  # by default the latest

    @property
    def name(self):
        parts = (
            key if value is True else f"{key}_{value}" for key, value in self.options.items() if value is not False
        )
        return "-".join([*filter(None, [self.env_id]), *parts])

    @property
    def package(self):
        return importlib.import_module(".".join(filter(None, [f"{self.game}_env", self.env_id])))

    @property
    def playthrough_file(self):
        folder = TESTS / f"{self.game}_env" / "playthroughs" / self.package.raw_env.ruleset.env_id
        return folder / f"{self.name.removeprefix(f'{self.env_id}-')}.txt"

    def new_game(self, seed, **more):
        return self.package.new_game(seed=seed, **self.options, **more)

    def env(self, **more):
        return self.package.env(**self.options, **more)

    def moments(self, seeds, every=1, **more):
        """Seeded random games, at every so many decisions and at their ends."""
        for seed in seeds:
            game, rng = self.new_game(seed, **more), random.Random(seed)
            while not game.is_over:
                if rng.random() * every < 1:
                    yield game
                game.apply(rng.choice(game.legal_actions()))
            yield game


def variants_of(game):
    return importlib.import_module(f"tests.{game}_env.test_contract").PLAYTHROUGHS


def playthrough(variant):
    """One seeded game as text: each move, with a digest of what its mover knew, and the table at both ends."""
    game, rng = variant.new_game(7, encoder="history"), random.Random(7)
    lines = [game.render()]
    while not game.is_over:
        seat, moves = game.current_seat, game.legal_moves()
        known = game.observe(seat).tobytes() + json.dumps([game.view(seat), game.legal_actions()]).encode()
        move = moves[int(rng.random() * len(moves))]  # `random()` alone is the same in every version of Python
        lines.append(f"{hashlib.sha256(known).hexdigest()[:6]} {seat}: {move}")
        game.apply(move)
    return "\n".join([*lines, "", game.render(), json.dumps(game.tallies(0)), ""])


def knowledge(game, seat):
    return {
        "flat": game.with_encoder("flat").observe(seat).tolist(),
        "history": game.with_encoder("history").observe(seat).tolist(),
        "memory": game.with_encoder("memory").observe(seat).tolist(),
        "view": game.view(seat),
        "mask": game.action_mask(seat).tolist(),
        "info": game.info(),
        "events": game.events(seat),
        "mover": game.current_seat,
    }


def assert_no_leak(game, seat, seed, know=knowledge):
    assert know(game.resample(seat, seed), seat) == know(game, seat)


def run_python(code, **environment):
    """Run code in a fresh interpreter, and give what it printed."""
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, cwd=TESTS.parent, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class Contract:
    def check_invariants(self, game):
        """Assert the game's own invariants, at any moment."""
        raise NotImplementedError

    @pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice about dict observations and masks
    def test_pettingzoo_conformance(self, variant, monkeypatch):
        monkeypatch.setitem(sys.modules, "pygame", None)  # no window opens
        api_test(variant.env(), num_cycles=300)
        seed_test(variant.env, num_cycles=50)
        render_test(variant.env)

    def test_every_moment_has_a_scene(self, variant):
        for game in variant.moments(range(2), every=8):
            seats = list(enumerate(scene_of(game).panels))
            assert len(seats) == game.players
            assert next((number for number, seat in seats if seat.is_mover), None) == game.current_seat
            assert [number for number, seat in seats if seat.has_won] == game.winners

    def test_invariants_hold_in_random_games(self, variant):
        events = 0
        for game in variant.moments(range(6)):
            self.check_invariants(game)
            assert game.is_over == (game.legal_actions() == []) == (game.outcome is not None)
            assert len(set(game.legal_moves())) == len(game.legal_actions())
            assert game.states[0].log.count - events <= MAX_EVENTS_A_MOVE
            events = 0 if game.is_over else game.states[0].log.count

    def test_masked_actions_apply_and_all_others_are_refused(self, variant):
        for game in variant.moments(range(2), every=12):
            before = game.states.tobytes()
            mask = game.encoder.one(game.states, game.current_seat or 0)[1]
            assert np.flatnonzero(mask).tolist() == game.legal_actions()
            for action, move in zip(game.legal_actions(), game.legal_moves(), strict=True):
                by_number, by_text = game.clone(), game.clone()
                by_number.apply(action)
                by_text.apply(str(move))
                assert by_number.states.tobytes() == by_text.states.tobytes() != before
            for action in np.flatnonzero(mask == 0):
                with pytest.raises(ValueError, match=r"illegal|is over"):
                    game.apply(action)
            assert game.states.tobytes() == before

    def test_observations_lie_in_their_spaces(self, variant):
        for encoder in ENCODERS:
            space = variant.new_game(0, encoder=encoder).encoder.space()
            for game in variant.moments(range(2), every=5, encoder=encoder):
                assert all(space.contains(game.observe(seat)) for seat in range(game.players))

    def test_resampling_changes_nothing_that_a_seat_knows(self, variant):
        for number, game in enumerate(variant.moments(range(4), every=8)):
            for seat in {number % game.players, game.current_seat or 0}:
                assert_no_leak(game, seat, number)

    def test_a_resampled_game_keeps_no_trace_of_the_true_one(self, variant):
        for number, game in enumerate(variant.moments(range(6), every=4)):
            seat = number % game.players
            direct, indirect = game.resample(seat, 1), game.resample(seat, 2).resample(seat, 1)
            assert direct.states.tobytes() == indirect.states.tobytes()
            assert direct.events((seat + 1) % game.players) == indirect.events((seat + 1) % game.players)

    def test_a_resampled_game_plays_to_its_end(self, variant):
        for number, game in enumerate(variant.moments(range(3), every=25)):
            world, rng = game.resample(number % game.players, number), random.Random(number)
            self.check_invariants(world)
            while not world.is_over:
                world.apply(rng.choice(world.legal_actions()))
            self.check_invariants(world)

    def test_heuristics_move_alike_after_resampling(self, variant):
        styles = list(built_in(variant.new_game(0).rules))
        for seed in range(len(styles)):
            game, style = variant.new_game(seed), styles[seed]
            for number in range(120):
                if game.is_over:
                    break
                move = agents.choose(style, game, number)
                assert agents.choose(style, game.resample(game.current_seat, number), number) == move
                game.apply(move)

    def test_env_batch_and_game_agree(self, variant):
        batch = variant.package.batch(3, seed=5, **variant.options)
        env, game = variant.env(), variant.new_game(5)
        env.reset(seed=5)
        while not game.is_over:
            seen = env.last()[0]
            assert env.agent_selection == f"player_{batch.seats[0]}" == f"player_{game.current_seat}"
            assert np.array_equal(seen["observation"], batch.observations[0])
            assert np.array_equal(seen["observation"], game.observe(game.current_seat))
            assert np.array_equal(seen["action_mask"], batch.masks[0])
            assert env.state_space.contains(env.state())
            actions = batch.sample()
            rewards, done = batch.step(actions)
            env.step(actions[0])
            game.apply(actions[0])
            assert done[0] == game.is_over
        assert rewards[0].tolist() == pytest.approx(game.returns)
        assert list(env.rewards.values()) == game.returns
        assert batch.final_game(0).snapshot() == env.game.snapshot() == game.snapshot()

    def test_copies_keep_a_game_whole(self, variant):
        env, rng = variant.env(), random.Random(0)
        env.reset(seed=3)
        for _ in range(20):
            env.step(rng.choice(env.game.legal_actions()))
        twins = [copy.deepcopy(env).game, pickle.loads(pickle.dumps(env)).game, env.game.clone()]
        while not env.game.is_over:
            action = rng.choice(env.game.legal_actions())
            env.step(action)
            for twin in twins:
                twin.apply(action)
        assert all((twin.snapshot(), twin.events()) == (env.game.snapshot(), env.game.events()) for twin in twins)

    def test_playthrough_is_unchanged(self, variant):
        assert playthrough(variant) == variant.playthrough_file.read_text(encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or game_names():
        for each in variants_of(name):
            each.playthrough_file.parent.mkdir(exist_ok=True)
            each.playthrough_file.write_text(playthrough(each), encoding="utf-8")

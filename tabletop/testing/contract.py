"""What every game must do."""

import copy
import pickle
import random
import sys

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test

from tabletop.core.events import MAX_EVENTS_A_MOVE
from tabletop.core.invariants import InvariantChecker
from tabletop.core.layout import ENCODERS
from tabletop.play.asking import UNKNOWN_SEED
from tabletop.play.lineup import CompiledAgent, Lineup
from tabletop.play.standalone import StandaloneAgent
from tabletop.rendering.picture import scene_of
from tabletop.sim.game import Game
from tabletop.testing.variants import Variant, assert_no_leak

_HEURISTIC_DECISIONS = 120  # of each style's game
_STEPS_BEFORE_COPYING = 20


class Contract:
    """The tests. Each takes the `variant` fixture that the subclass's module defines."""

    def check_invariants(self, game: Game) -> None:
        """Override this to assert more about your game, at any moment. Those in its `GameSpec` are always checked."""

    @pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice about dict observations and masks
    def test_pettingzoo_conformance(self, variant: Variant, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setitem(sys.modules, "pygame", None)  # no window opens
        api_test(variant.env(), num_cycles=300)
        seed_test(variant.env, num_cycles=50)
        render_test(variant.env)

    def test_every_moment_has_a_scene(self, variant: Variant) -> None:
        for game in variant.moments(range(2), every=8):
            panels = scene_of(game).panels
            assert len(panels) == game.players
            movers = [seat for seat, panel in enumerate(panels) if panel.is_mover]
            assert movers == ([] if game.is_over else [game.current_seat])
            assert [seat for seat, panel in enumerate(panels) if panel.has_won] == game.winners

    def test_invariants_hold_in_random_games(self, variant: Variant) -> None:
        earlier_events = 0
        for game in variant.moments(range(6)):
            self._assert_sound(variant, game)
            assert game.is_over == (game.legal_actions() == [])
            assert game.is_over == (game.outcome is not None)
            assert len(set(game.legal_moves())) == len(game.legal_actions())
            assert game.event_count - earlier_events <= MAX_EVENTS_A_MOVE
            earlier_events = 0 if game.is_over else game.event_count

    def test_masked_actions_apply_and_all_others_are_refused(self, variant: Variant) -> None:
        for game in variant.moments(range(2), every=12):
            before = game.states.tobytes()
            _, mask = game.encoder.one(game.states, game.current_seat or 0)
            assert np.flatnonzero(mask).tolist() == game.legal_actions()
            for action, move in zip(game.legal_actions(), game.legal_moves(), strict=True):
                by_number = game.clone()
                by_number.apply(action)
                by_text = game.clone()
                by_text.apply(str(move))
                assert by_number.states.tobytes() == by_text.states.tobytes()
                assert by_number.states.tobytes() != before
            for illegal in np.flatnonzero(mask == 0):
                with pytest.raises(ValueError, match=r"illegal|is over"):
                    game.apply(illegal)
            assert game.states.tobytes() == before

    def test_observations_lie_in_their_spaces(self, variant: Variant) -> None:
        for encoder in ENCODERS:
            space = variant.new_game(0, encoder).encoder.space()
            for game in variant.moments(range(2), every=5, encoder=encoder):
                for seat in range(game.players):
                    assert space.contains(game.observe(seat))

    def test_resampling_changes_nothing_that_a_seat_knows(self, variant: Variant) -> None:
        for number, game in enumerate(variant.moments(range(4), every=8)):
            for seat in {number % game.players, game.current_seat or 0}:
                assert_no_leak(game, seat, seed=number)

    def test_a_resampled_game_keeps_no_trace_of_the_true_one(self, variant: Variant) -> None:
        for number, game in enumerate(variant.moments(range(6), every=4)):
            seat = number % game.players
            from_truth = game.resample(seat, 1)
            from_another_world = game.resample(seat, 2).resample(seat, 1)
            assert from_truth.states.tobytes() == from_another_world.states.tobytes()
            neighbour = (seat + 1) % game.players
            assert from_truth.events(neighbour) == from_another_world.events(neighbour)

    def test_a_resampled_game_plays_to_its_end(self, variant: Variant) -> None:
        for number, game in enumerate(variant.moments(range(3), every=25)):
            world = game.resample(number % game.players, number)
            self._assert_sound(variant, world)
            rng = random.Random(number)
            while not world.is_over:
                world.apply(rng.choice(world.legal_actions()))
            self._assert_sound(variant, world)

    def test_heuristics_move_alike_after_resampling(self, variant: Variant) -> None:
        """A compiled heuristic reads the true state, so only this test shows that it uses no secret."""
        heuristics = variant.spec.heuristics
        for seed, weights in enumerate([{}, *heuristics.styles.values()]):
            game = variant.new_game(seed)
            heuristic = CompiledAgent("heuristic", heuristics.weights_type.array(**weights))
            agent = StandaloneAgent(Lineup(game.rules, heuristics, [heuristic]), size=1)
            for number in range(_HEURISTIC_DECISIONS):
                if game.current_seat is None:
                    break
                action = _action_of(agent, game, seed=number)
                assert _action_of(agent, game.resample(game.current_seat, number), seed=number) == action
                game.apply(action)

    def test_env_batch_and_game_agree(self, variant: Variant) -> None:
        batch = variant.batch(3, seed=5)
        game = variant.new_game(5)
        env = variant.env()
        env.reset(seed=5)
        while game.current_seat is not None:
            assert env.agent_selection == f"player_{game.current_seat}"
            assert batch.seats[0] == game.current_seat
            seen, *_ = env.last()
            assert np.array_equal(seen["observation"], game.observe(game.current_seat))
            assert np.array_equal(seen["observation"], batch.observations[0])
            assert np.array_equal(seen["action_mask"], batch.masks[0])
            assert env.state_space.contains(env.state())

            actions = batch.sample()
            rewards, done = batch.step(actions)
            env.step(actions[0])
            game.apply(actions[0])
            assert done[0] == game.is_over
        assert rewards[0].tolist() == pytest.approx(game.returns)
        assert list(env.rewards.values()) == game.returns
        assert env.game.snapshot() == game.snapshot()
        assert batch.final_game(0).snapshot() == game.snapshot()

    def test_copies_keep_a_game_whole(self, variant: Variant) -> None:
        env = variant.env()
        env.reset(seed=3)
        rng = random.Random(0)
        for _ in range(_STEPS_BEFORE_COPYING):
            if not env.game.is_over:  # some games are that short
                env.step(rng.choice(env.game.legal_actions()))
        twins = [copy.deepcopy(env).game, pickle.loads(pickle.dumps(env)).game, env.game.clone()]
        while not env.game.is_over:
            action = rng.choice(env.game.legal_actions())
            env.step(action)
            for twin in twins:
                twin.apply(action)
        for twin in twins:
            assert twin.snapshot() == env.game.snapshot()
            assert twin.events() == env.game.events()

    def _assert_sound(self, variant: Variant, game: Game) -> None:
        rules = game.rules
        if variant.spec.invariants is not None:
            checker = InvariantChecker(rules.engine, variant.spec.invariants, rules.blank, len(rules.actions))
            assert checker.first_broken(game.states) is None
        self.check_invariants(game)


def _action_of(agent: StandaloneAgent, game: Game, seed: int) -> int:
    only_row = np.zeros(1, np.int64)
    game_seeds = np.full(1, UNKNOWN_SEED)
    (action,) = agent.actions(game.states, only_row, game_seeds, seed, lambda row, encoder: game)
    return int(action)

"""The fused forward pass agrees with the plain one at any width, and does not depend on a decision's block."""

import numpy as np
import pytest

from agents.games import rules_of
from agents.network.layers import fresh_weights, layer_shapes
from agents.network.packing import BLOCK
from agents.network.players import SeatsPlayer
from agents.network.wiring import Wiring
from tabletop.sim.batch import Batch


@pytest.mark.parametrize(("seat_width", "width"), [(8, 16), (64, 80), (49, 112), (96, 192), (16, 700)])
def test_any_width_gives_the_plain_probabilities_in_any_block(seat_width, width):
    rules = rules_of("bang", players=6)
    wiring = Wiring(rules, "memory")
    rng = np.random.default_rng(0)
    weights = fresh_weights(layer_shapes(wiring, seat_width, width), rng)
    weights = {name: each + rng.normal(0, 0.05, each.shape).astype("f") for name, each in weights.items()}
    player = SeatsPlayer(weights, wiring)
    batch = Batch(rules, 2 * BLOCK + 3, seed=0, encoder="memory")
    for _ in range(30):
        batch.step(batch.sample())

    probs = player.probs(batch.observations, batch.masks)
    np.testing.assert_allclose(probs, player.policy_output(batch.observations, batch.masks).probs, atol=1e-4)
    for row in range(len(probs)):
        alone = player.probs(batch.observations[row : row + 1], batch.masks[row : row + 1])
        assert alone[0].tolist() == probs[row].tolist()

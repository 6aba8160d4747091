import itertools

import pytest

from tests.contract import Contract, Variant, playthrough
from tests.corruptions import first_broken

TABLE_SIZES = [Variant("bang", {"players": players}) for players in range(4, 9)]
COMBINATIONS = [
    Variant("bang", {"edition": "walking_dead", "expansion": a, "walkers": b, "official": c, "players": 4 + number % 5})
    for number, (a, b, c) in enumerate(itertools.product([False, True], repeat=3), start=2)
]
VARIANTS = [
    *TABLE_SIZES,
    Variant("bang", {"official": True, "players": 7}),
    Variant("bang", {"simplified": True, "bounty": 1, "sheriff_bonus": 2, "max_turns": 20}),
    *COMBINATIONS,
]
RELEASED = [Variant("bang", each.options, "bang_v0") for each in VARIANTS]
PLAYTHROUGHS = VARIANTS + RELEASED


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    return request.param


@pytest.mark.parametrize("released", RELEASED, ids=lambda variant: variant.name)
def test_bang_v0_plays_as_released(released):
    assert playthrough(released) == released.playthrough_file.read_text(encoding="utf-8")


class TestBang(Contract):
    def check_invariants(self, game):
        assert first_broken(game) is None
        snapshot, options = game.snapshot(), game.rules.options
        piles = [snapshot["deck"], snapshot["discard"], snapshot.get("store", [])]
        piles += [player["hand"] + player["table"] for player in snapshot["players"]]
        assert sum(map(len, piles)) == (117 if options["expansion"] else 67 if options["simplified"] else 80)

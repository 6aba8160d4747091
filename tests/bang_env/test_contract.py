import itertools

import pytest

from tabletop.testing import Contract, Variant


def walking_dead_variants():
    """Every combination of its switches, each at another table size."""
    switches = itertools.product([False, True], repeat=3)
    table_sizes = itertools.cycle([6, 7, 8, 4, 5])
    for (expansion, walkers, official), players in zip(switches, table_sizes, strict=False):
        options = {"expansion": expansion, "walkers": walkers, "official": official, "players": players}
        yield Variant("bang", {"edition": "walking_dead", **options})


VARIANTS = [
    *(Variant("bang", {"players": players}) for players in range(4, 9)),
    Variant("bang", {"official": True, "players": 7}),
    Variant("bang", {"simplified": True, "bounty": 1, "sheriff_bonus": 2, "max_turns": 20}),
    *walking_dead_variants(),
]
FIRST_VERSION = [Variant("bang_v0", variant.options) for variant in VARIANTS]


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    return request.param


def deck_size(options):
    if options["expansion"]:
        return 117
    return 67 if options["simplified"] else 80


class TestBang(Contract):
    def check_invariants(self, game):
        snapshot = game.snapshot()
        piles = [snapshot["deck"], snapshot["discard"], snapshot.get("store", [])]
        piles += [player["hand"] + player["table"] for player in snapshot["players"]]
        assert sum(map(len, piles)) == deck_size(game.rules.options)

import pytest

from tabletop.testing import Contract, Variant

VARIANTS = [
    *(
        Variant("million", {"official": official, "players": players})
        for official in (False, True)
        for players in range(4, 9)
    ),
    Variant("million", {"quick": True, "laps": 1, "starting_cash": 3}),
    Variant("million", {"binding": False, "laps": 4, "players": 6}),
]


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    return request.param


class TestMillion(Contract):
    def check_invariants(self, game):
        snapshot = game.snapshot()
        assert len(snapshot["loot"]) == 11 - snapshot["round"]

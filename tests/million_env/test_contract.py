import pytest

from tests.contract import Contract, Variant
from tests.corruptions import first_broken

VARIANTS = [
    *(
        Variant("million", {"official": official, "players": players})
        for official in (False, True)
        for players in range(4, 9)
    ),
    Variant("million", {"quick": True, "laps": 1, "starting_cash": 3}),
    Variant("million", {"binding": False, "laps": 4, "players": 6}),
]
PLAYTHROUGHS = VARIANTS


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    return request.param


class TestMillion(Contract):
    def check_invariants(self, game):
        assert first_broken(game) is None
        snapshot = game.snapshot()
        assert len(snapshot["loot"]) == 11 - snapshot["round"]

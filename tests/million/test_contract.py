import pytest

from tests.contract import Contract, Variant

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
        snapshot, view = game.snapshot(), game.view(0)
        assert len(snapshot["loot"]) == 11 - snapshot["round"]
        for player in snapshot["players"]:
            assert player["cash"] >= 0
            assert player["threats"] >= 0
            assert 0 <= player["ante"] <= snapshot["loot"][0]["ante"] * player["in"]
            assert player["role"] in [None, *view["roles_in_play"]]
        if view["centre"] is not None:
            roles = [player["role"] for player in snapshot["players"]]
            assert all(count <= roles.count(role) for role, count in view["centre"].items())
            assert sum(view["centre"].values()) == game.players - view["official"]

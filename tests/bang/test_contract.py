import itertools
from collections import Counter

import pytest

from tabletop.records import mirror
from tests.contract import Contract, Variant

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


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    return request.param


class TestBang(Contract):
    def check_invariants(self, game):
        snapshot, options = game.snapshot(), game.rules.options
        places = [snapshot["deck"], snapshot["discard"], snapshot.get("store", [])]
        for player in snapshot["players"]:
            places += [player["hand"], player["table"]]
            assert len({card.split(":")[0] for card in player["table"]}) == len(player["table"])
        cards = Counter(itertools.chain(*places))
        assert cards.total() == (117 if options["expansion"] else 67 if options["simplified"] else 80)
        assert cards == self.whole_deck(game)
        state = mirror(game.states)
        held_over = [sum(state.held_over[card] for card in each.hand.cards[: each.hand.size]) for each in state.players]
        assert sum(held_over) == sum(state.held_over)
        assert all(
            count <= each.most_held_over <= each.hand.size for count, each in zip(held_over, state.players, strict=True)
        )
        for player in game.view(0)["players"]:
            assert player["life"] <= player["max_life"]
            assert player["in_play"] or not (player["life"] or player["hand_size"] or player["table"])

    @staticmethod
    def whole_deck(game):
        checked = game.rules._options
        return Counter(checked.names.cards[card] for card in checked.deck())

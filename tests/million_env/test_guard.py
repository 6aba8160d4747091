"""The `guarded` encoder."""

import numpy as np
import pytest

import bang_env
from tests.million_env.scenes import NINE, heist, planned, said

ROLES = "brute driver crook crook"


def observed(game, seat, encoder="guarded"):
    return game.with_encoder(encoder).observe(seat)


def seats_without_guard(game):
    layout = game.rules.layout("guarded")
    return [seat for seat in range(game.players) if layout.decode_piece(observed(game, seat), "unguarded")]


@pytest.mark.parametrize(
    ("script", "seats"),
    [
        ("0: pass, 0: claim driver", []),
        ("0: pass, 0: claim driver, 1: claim driver", [2, 3]),
        ("0: pass, 0: offer 1 2, 1: reject, 1: demand 2 1, 2: reject, 2: promise 3 1", [0, 1, 2, 3]),
        ("0: ask_roles, 1: claim crook, 2: claim crook, 3: claim crook, 0: claim crook", []),
        (
            "0: ask_roles, 1: claim crook, 2: claim crook, 3: claim crook, 0: claim crook, 0: pass, 1: claim brute",
            [2, 3],
        ),
        ("0: pass, 0: offer 1 2, 1: accept, 2: peek 0, 2: leave", []),
    ],
)
def test_only_two_others_who_speak_of_their_own_accord_lift_the_guard(script, seats):
    assert seats_without_guard(said(planned(ROLES, threats=1), script)) == seats


def test_a_lifted_guard_stays_lifted_and_shows_all_of_memory():
    game = heist(said(planned(ROLES, loot=(NINE, NINE)), "0: pass, 0: claim driver, 1: claim driver"))
    assert game.view(2)["round"] == 2
    assert np.array_equal(observed(game, 2), [*observed(game, 2, "memory"), 1])


def test_a_lone_speaker_changes_nothing_that_the_others_see():
    def at_last_call(script):
        game = said(planned(ROLES), script)
        while "stay" not in map(str, game.legal_moves()):
            game.apply("pass")
        return game

    silent = at_last_call("0: pass")
    talkative = at_last_call(
        "0: ask_roles, 1: claim crook, 2: claim crook, 3: claim crook, 0: claim crook, 0: offer 1 2, 1: reject, "
        "1: pass, 2: pass, 3: pass, 0: pass, 0: claim brute"
    )
    assert not np.array_equal(observed(silent, 2, "memory"), observed(talkative, 2, "memory"))
    assert np.array_equal(observed(silent, 2), observed(talkative, 2))
    assert np.array_equal(observed(heist(silent), 2), observed(heist(talkative), 2))


def test_earlier_roles_do_not_show_behind_the_guard():
    """Everyone is knocked out in both rounds, so the cash is the same."""
    first, second = (
        heist(planned(roles, loot=(NINE, NINE))) for roles in ("driver driver crook crook", "crook driver crook driver")
    )
    for seat in range(4):
        assert not np.array_equal(observed(first, seat, "memory"), observed(second, seat, "memory"))
        assert np.array_equal(observed(first, seat), observed(second, seat))


def test_in_bang_it_equals_memory():
    game = bang_env.new_game(seed=0)
    assert np.array_equal(observed(game, 0), observed(game, 0, "memory"))

"""Short ways to set up a round."""

import million_env
from tests.cases import play

NINE = {"amount": 9, "ante": 1}


def planned(roles, cash=5, threats=0, loot=(NINE,), seed=0, leader=0, round=1, **options):
    """A round in which these roles, given by seat, have been chosen."""
    roles = roles.split()
    purses = [cash] * len(roles) if isinstance(cash, int) else cash
    position = {
        "options": options,
        "round": round,
        "leader": leader,
        "players": [{"cash": purse, "threats": threats} for purse in purses],
        "loot": list(loot),
    }
    game = million_env.from_position(position, seed=seed)
    for _ in roles:
        game.apply(f"choose {roles[game.current_seat]}")
    return game


def said(game, script):
    """Play moves written as `0: pass, 1: leave`."""
    return play(game, *script.split(", "))


def question(game):
    """The kind of the pending question, or `None` when the game is over."""
    return None if game.is_over else game.view(0)["question"]["kind"]


def heist(game, leavers=()):
    """Pass until the last call, at which everyone stays except these seats."""
    while question(game) != "last_call":
        game.apply("pass")
    while question(game) == "last_call":
        game.apply("leave" if game.current_seat in leavers else "stay")
    return game


def column(game, key):
    """One key of every player in the snapshot, such as their cash."""
    return [player[key] for player in game.snapshot()["players"]]

"""Spoiling one fact of a sound game, to see that an invariant notices."""

from experiments.soak import checker_of
from tabletop.jit.structs import mirror


def first_broken(game, start=None, **counts):
    """The name of the first invariant that a game breaks, or `None`."""
    return checker_of(game.rules, start).first_broken(game.states, **counts)


def spoilt(game, changes):
    """A clone after changes such as `{"players.1.life": 9}`. A function gives the new value from the old one."""
    twin = game.clone()
    for path, change in changes.items():
        *steps, last = path.split(".")
        owner = mirror(twin.states)
        for step in steps:
            owner = _get(owner, step)
        value = change(_get(owner, last)) if callable(change) else change
        _set(owner, last, value)
    return twin


def _get(owner, step):
    return owner[int(step)] if step.isdecimal() else getattr(owner, step)


def _set(owner, step, value):
    if step.isdecimal():
        owner[int(step)] = value
    else:
        setattr(owner, step, value)


def one_more(number):
    return number + 1

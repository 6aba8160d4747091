"""Spoiling one fact of a sound game, to see that an invariant notices."""

from experiments.soak import checker_of
from tabletop.jit.structs import mirror


def first_broken(game, start=None, **counts):
    return checker_of(game.rules, start).first_broken(game.states, **counts)


def spoilt(game, changes):
    """A clone after changes such as `{"players.1.life": 9}`. A function gives the new value from the old one."""
    twin = game.clone()
    for path, value in changes.items():
        *steps, last = path.split(".")
        owner = mirror(twin.states)
        for step in steps:
            owner = owner[int(step)] if step.isdecimal() else getattr(owner, step)
        if last.isdecimal():
            owner[int(last)] = value(owner[int(last)]) if callable(value) else value
        else:
            setattr(owner, last, value(getattr(owner, last)) if callable(value) else value)
    return twin


def one_more(number):
    return number + 1

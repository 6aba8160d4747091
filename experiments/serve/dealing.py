"""From a request for a new game to its `Setup`. The seed and the seats are drawn here, and no client has a say."""

import random
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from agents.games import rules_of
from experiments.serve.limits import MAX_NAME
from experiments.serve.offer import Offer, shared_rules
from experiments.serve.store import Setup
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import MAX_SEED, flag, known_keys, whole_number
from tabletop.inputs.limits import bounded
from tabletop.play.places import read_place
from tabletop.play.remarks import one_line
from tabletop.sim.game import Game

NEW_GAME_KEYS = ("game", "options", "table", "people", "role", "name", "guided", "invite")

rng: random.Random = random.SystemRandom()
"""Draws deals, seats and conditions, which nobody may predict. Tests and generated samples put a seeded one here."""


class _Guided(NamedTuple):
    options: Json
    seed: int
    seat: int


GUIDED_OPPONENT = "random"
# In these deals the person moves first, and wins in under 30 moves by following the hints.
_GUIDED = {
    "bang": _Guided({"players": 4, "simplified": True, "characters": "none"}, seed=386, seat=2),
    "million": _Guided({"players": 4, "quick": True, "laps": 1}, seed=212, seat=0),
}


def requested_setup(request: Json, offer: Offer) -> Setup:
    """The game that the body of `POST /api/games` asks for.

    Raises:
        ValueError: If it is malformed, or asks for what is not on offer.
    """
    rules = checked_rules(request.get("game"), request.get("options", {}))
    people = whole_number("people", request.get("people", 1), 1, rules.players)
    table = offer.agent_named(request.get("table"), rules)
    if not flag("guided", request.get("guided", False)):
        return dealt_setup(offer, rules, table, {}, people, request.get("role"))
    if people > 1:
        raise ValueError("The guided game is for one person.")
    return guided_setup(offer, rules)


def checked_rules(game: object, options: object) -> Ruleset:
    """The rules that a request or a study names, which must leave every secret to the deal."""
    if not isinstance(game, str):
        raise ValueError(f'game must be the name of a game, such as "bang", not {game!r}.')
    if not isinstance(options, Mapping):
        raise ValueError(f'options must map names to values, as in {{"players": 5}}, but it is {options!r}.')
    rules = shared_rules(game, bounded("options", known_keys("option", options, option_names(game))))
    if rules.public is not rules:
        revealing = [name for name, value in rules.options.items() if rules.public.options[name] != value]
        raise ValueError(f"The option {', '.join(revealing)} would give away a secret. Choose a `role` instead.")
    return rules


@lru_cache(maxsize=64)
def option_names(game: str) -> list[str]:
    return list(rules_of(game).options)


def checked_name(name: object) -> str | None:
    """A person's name, as one line of text."""
    if name is None:
        return None
    if not isinstance(name, str) or len(name) > MAX_NAME:
        raise ValueError(f"A name must be text of at most {MAX_NAME} characters.")
    return one_line(name) or None


def dealt_setup(offer: Offer, rules: Ruleset, table: str, seats: Mapping[str, str], people: int, role: object) -> Setup:
    """A fresh deal, in which the first person has this role if one is given."""
    seed = rng.randint(0, MAX_SEED)
    # Every seat is drawn at random. Giving somebody the first Outlaw's seat would clear the seats before it.
    order = rng.sample(range(rules.players), rules.players)
    if role is not None:
        if not isinstance(role, str):
            raise ValueError(f"role must be the name of a role, not {role!r}.")
        (has_role,) = read_place(rules, role).candidates(rules.roles(Game.deal(rules, seed).states))
        first = rng.choice([seat for seat in order if has_role[seat]])
        order = [first, *(seat for seat in order if seat != first)]
    return _setup(offer, rules, seed, table, seats, order[:people])


def guided_setup(offer: Offer, rules: Ruleset) -> Setup:
    """The first game for somebody who has never played: always the same short and easy one, in this edition's words."""
    guided = _GUIDED.get(rules.name, _Guided({}, seed=0, seat=0))
    edition = {name: value for name, value in rules.options.items() if name == "edition"}
    easy_rules = shared_rules(rules.env_id, edition | guided.options)
    setup = _setup(offer, easy_rules, guided.seed, GUIDED_OPPONENT, {}, [guided.seat])
    setup.is_guided = True
    return setup


def _setup(offer: Offer, rules: Ruleset, seed: int, table: str, seats: Mapping[str, str], people: list[int]) -> Setup:
    return Setup(
        env_id=rules.env_id,
        options=rules.options,
        rules_hash=rules.rules_hash,
        seed=seed,
        table=table,
        seats=dict(seats),
        policies=offer.opponents(rules, table, seats).policies,
        people_seats=people,
    )

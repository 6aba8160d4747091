"""Draws scripts. One depends on `Random.random` and plain arithmetic alone, so it is the same on every machine."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from agents.scripted.million.scripts import Cue, Evidence, Rule, Script, Topic
from tabletop.jit.structs import Structs


class Idea(NamedTuple):
    """The probability that a script has a weight at all, and the range from which it is then drawn."""

    probability: float
    low: float
    high: float


_SITUATION = [cue for cue in Cue if Cue.ALWAYS < cue < Cue.AMOUNT]
_PLAYER = [cue for cue in Cue if Cue.RIVAL <= cue < Cue.FAVOURITE]
_ROLE = [cue for cue in Cue if cue >= Cue.FAVOURITE]

_PAYING = {Cue.ALWAYS: Idea(1, -2, 0.5), Cue.RIVAL: Idea(0.85, 1, 4), Cue.PLIABLE: Idea(0.2, 0, 1)}

# What a reader of the rules might think of. Most ranges lean to the sensible sign, so that most scripts are coherent.
_IDEAS = {
    Topic.ROLE: {
        Cue.FAVOURITE: Idea(0.55, 0.5, 3.5),
        Cue.BRUTE: Idea(0.2, -1, 1),
        Cue.DRIVER: Idea(0.25, -0.3, 1),
        Cue.CROOK: Idea(0.2, -0.3, 1),
        Cue.SNITCH: Idea(0.2, -1, 1),
        Cue.MASTERMIND: Idea(0.2, -0.3, 1),
        Cue.SYMBOL: Idea(0.3, -1, 1.5),
        Cue.JUST_WON_WITH: Idea(0.5, -0.7, 4),
        Cue.JUST_FAILED_WITH: Idea(0.35, -2, 1.5),
        Cue.NEXT_IN_CYCLE: Idea(0.1, 1, 3),
        Cue.MY_SUCCESSES: Idea(0.2, -0.5, 3),
        Cue.LAST_CENTRE: Idea(0.25, -2, 0.5),
        Cue.HOLDERS: Idea(0.25, -2, 0.5),
        Cue.POPULARITY: Idea(0.25, -3, 0.5),
        Cue.RICHEST_HAS: Idea(0.3, -1, 3),
    },
    Topic.ASK_ROLES: {Cue.ALWAYS: Idea(1, -1, 2)},
    Topic.FORCE_END: {Cue.ALWAYS: Idea(1, -1.5, 1.5), Cue.DANGER: Idea(0.5, -3, 0)},
    Topic.SPEAK: {Cue.ALWAYS: Idea(1, -1, 2), Cue.HAS_CLAIMED: Idea(0.9, -4, -2)},
    Topic.CLAIM: {
        Cue.MINE: Idea(0.85, -1.5, 4),
        Cue.MY_CLAIM: Idea(0.6, 0.5, 3),
        Cue.FAVOURITE: Idea(0.15, 0.5, 3),
        Cue.CLAIMANTS: Idea(0.35, -3, 3),
        Cue.SUSPECTED: Idea(0.2, -2, 3),
    },
    Topic.PEEK: {Cue.ALWAYS: Idea(1, -1, 5), Cue.RIVAL: Idea(0.5, -0.5, 2), Cue.RICHEST: Idea(0.3, 0, 1)},
    Topic.LEAVE: {Cue.ALWAYS: Idea(1, -4, -1), Cue.DANGER: Idea(0.35, 1, 4)},
    Topic.OFFER: _PAYING,
    Topic.DEMAND: {
        Cue.ALWAYS: Idea(1, -2, 0.8),
        Cue.RIVAL: Idea(0.6, 0.5, 4),
        Cue.DANGER: Idea(0.25, 0, 2),
        Cue.THEIR_CASH: Idea(0.3, 0, 1.5),
    },
    Topic.PROMISE: _PAYING,
    Topic.BID: {Cue.ALWAYS: Idea(1, 0, 3.3), Cue.LOOT: Idea(0.3, 0, 2), Cue.REFUSED_ME: Idea(0.4, 0.5, 2)},
    Topic.ASKING_PRICE: {Cue.ALWAYS: Idea(1, 1, 5), Cue.LOOT: Idea(0.3, 0, 2), Cue.REFUSED_ME: Idea(0.4, -2, -0.5)},
    Topic.SELL: {
        Cue.ALWAYS: Idea(1, -4.5, -0.3),
        Cue.AMOUNT: Idea(0.85, 0.5, 1.5),
        Cue.DANGER: Idea(0.6, 0.5, 3),
        Cue.RIVAL: Idea(0.5, 1, 4),
        Cue.ONLY_PROMISED: Idea(0.45, -3, 0),
        Cue.LOOT: Idea(0.3, -2, 0),
    },
    Topic.BUY: {Cue.ALWAYS: Idea(1, -1.5, 1.5), Cue.AMOUNT: Idea(0.9, -1.5, -0.4), Cue.RIVAL: Idea(0.7, 1, 4.5)},
    Topic.FOLD: {Cue.ALWAYS: Idea(1, -3, -0.5), Cue.DANGER: Idea(0.6, 1, 4), Cue.ANTE: Idea(0.25, 0, 1)},
    Topic.NAME: {
        Cue.ALWAYS: Idea(1, -1, 2),
        Cue.SUSPECTED: Idea(0.5, 0.5, 3),
        Cue.CLAIMANTS: Idea(0.3, -1, 3),
        Cue.RICHEST_HAS: Idea(0.3, 0.5, 3),
        Cue.DRIVER: Idea(0.2, 0, 2),
    },
    Topic.KEEP: {Cue.ALWAYS: Idea(1, -1.5, 3), Cue.AMOUNT: Idea(0.3, -1, 0), Cue.LATE_GAME: Idea(0.3, -3, 0)},
}

_EVIDENCE = {
    "claim": Idea(0.8, 0.4, 1.2),
    "latest_role": Idea(0.4, 0.2, 1),
    "usual_role": Idea(0.35, 0.3, 1.2),
    "symbol": Idea(0.15, 0.05, 0.3),
    "centre": Idea(0.6, 0.5, 1.5),
    "approach": Idea(0.25, 0.2, 0.8),
}
_TRUST_IN_LIARS = Idea(0.5, 0.5, 1)

# A quirk is any cue with a weight of either sign. It gives habits that nobody thought of.
_QUIRK = Idea(0.35, -1.5, 1.5)
_MOST_QUIRKS = 2
_NOISE = (0.03, 2.5)

# Players who give way are easy prey, so some scripts resist every way of leaving. Independent draws would seldom do so.
_FIRMNESS = Idea(0.55, 1, 4)
_WAYS_TO_LEAVE = (Topic.LEAVE, Topic.SELL, Topic.FOLD)

# At some tables every seat prefers the same role, so a learner has to notice when a role is crowded.
_SHARED_PREFERENCE = Idea(0.6, 0.5, 3.5)
_NAMED_ROLES = (Cue.BRUTE, Cue.DRIVER, Cue.CROOK, Cue.SNITCH, Cue.MASTERMIND)

# Erratic scripts choose their roles mostly at random, so they seldom give way to a player who insists on one.
_SHARE_OF_ERRATIC_SCRIPTS = 0.4
_ERRATIC_NOISE = Idea(1, 2, 6)
_ERRATIC_WEIGHT_SCALE = 0.4


def random_script(rng: Random) -> Structs:
    """Draw one script, as an array of length 1."""
    scripts = Script.array()
    script: Script = scripts[0]
    carelessness = rng.random()  # shared by its rules, so that some scripts are sharp throughout
    for topic in Topic:
        _draw_rule(script.rules[topic], topic, carelessness, rng)
    firmness = _draw_weight(_FIRMNESS, rng)
    for topic in _WAYS_TO_LEAVE:
        _add_term(script.rules[topic], Cue.ALWAYS, -firmness)
    role_rule = script.rules[Topic.ROLE]
    if rng.random() < _SHARE_OF_ERRATIC_SCRIPTS:
        _make_erratic(role_rule, rng)
    preferred_role = _draw_cue(_NAMED_ROLES, rng)
    _add_term(role_rule, preferred_role, _draw_weight(_SHARED_PREFERENCE, rng))
    _draw_evidence(script.evidence, rng)
    return scripts


def _draw_rule(rule: Rule, topic: Topic, carelessness: float, rng: Random) -> None:
    for cue, idea in _IDEAS[topic].items():
        _add_term(rule, cue, _draw_weight(idea, rng))
    cues = _cues_for(topic)
    for _ in range(_MOST_QUIRKS):
        _add_term(rule, _draw_cue(cues, rng), _draw_weight(_QUIRK, rng))
    least, most = _NOISE
    rule.noise = least + (most - least) * carelessness * rng.random()


def _make_erratic(rule: Rule, rng: Random) -> None:
    rule.noise = _draw_weight(_ERRATIC_NOISE, rng)
    for index in range(rule.term_count):
        rule.terms[index].weight *= _ERRATIC_WEIGHT_SCALE


def _cues_for(topic: Topic) -> list[Cue]:
    if topic in (Topic.ROLE, Topic.CLAIM, Topic.NAME):
        return _ROLE
    if topic in (Topic.ASK_ROLES, Topic.FORCE_END, Topic.SPEAK, Topic.LEAVE, Topic.FOLD):
        return _SITUATION
    return _SITUATION + _PLAYER


def _add_term(rule: Rule, cue: Cue, weight: float) -> None:
    if weight:
        term = rule.terms[rule.term_count]
        term.cue = cue
        term.weight = weight
        rule.term_count += 1


def _draw_evidence(evidence: Evidence, rng: Random) -> None:
    for name, idea in _EVIDENCE.items():
        setattr(evidence, name, _draw_weight(idea, rng))
    evidence.exposed_claim = evidence.claim * _draw_weight(_TRUST_IN_LIARS, rng)


def _draw_cue(cues: Sequence[Cue], rng: Random) -> Cue:
    return cues[int(rng.random() * len(cues))]


def _draw_weight(idea: Idea, rng: Random) -> float:
    if rng.random() >= idea.probability:
        return 0.0
    return idea.low + (idea.high - idea.low) * rng.random()

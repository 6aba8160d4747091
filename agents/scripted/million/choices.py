"""How scripts play: each scores its legal moves, and makes the best."""

from functools import cache, partial
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.scripted.million.cues import ME, Sight, cue_value, marked, read
from agents.scripted.million.generating import random_script
from agents.scripted.million.scripts import Script, Topic
from million_env.actions import MEANINGS, Meaning, Verb
from million_env.cards import NO_ROLE
from million_env.state import Deal, Question
from tabletop.core.engine import Ints, Mask
from tabletop.core.rng import GOLDEN_GAMMA, as_uniform, scramble, u64
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel, shared_kernel
from tabletop.jit.structs import Structs
from tabletop.play.lineup import PopulationAgent, PopulationDraws

SIZE = 2000
_ENCODER = "memory"
_DETAIL = 1e-4  # scales the choice of an amount or of a claim's role, so that it does not decide the kind of move
NO_TOPIC = -1


class Decision(NamedTuple):
    """One script at one decision. All its noise follows from `draw`."""

    script: Script
    sight: Sight
    draw: float


def population(name: str, rules: Ruleset) -> PopulationAgent:
    """The agent that draws one of the scripts for each game."""
    spans = rules.layout(_ENCODER).whole_spans
    return PopulationAgent(name, _ENCODER, partial(_decide, _all_scripts(), spans))


@cache
def _all_scripts() -> Structs:
    scripts = Script.array(SIZE)
    for number in range(SIZE):
        scripts[number : number + 1] = random_script(Random(number))
    return scripts


def _decide(
    scripts: Structs, spans: Structs, observations: NDArray[np.uint8], masks: Mask, draws: PopulationDraws
) -> Ints:
    actions = np.empty(len(masks), np.int64)
    _choose_many(scripts, spans, observations, masks, draws, actions)
    return actions


@kernel
def _choose_many(
    scripts: Structs,
    spans: Structs,
    observations: NDArray[np.uint8],
    masks: Mask,
    draws: PopulationDraws,
    actions: Ints,
) -> None:
    for row in range(len(actions)):
        script = scripts[int(draws.of_game[row] * len(scripts))]
        taste = derived_draw(draws.of_game[row], draws.seats[row])
        sight = Sight(observations[row], spans[0], script.evidence, taste)
        actions[row] = best_action(Decision(script, sight, draws.of_decision[row]), masks[row])


@kernel
def derived_draw(draw: float, key: int) -> float:
    """Another number in [0, 1) for each key. The same draw and key always give the same one."""
    bits = u64(u64(draw * 2.0**53) + u64(key + 1) * u64(GOLDEN_GAMMA))
    return as_uniform(scramble(bits))


@kernel
def best_action(decision: Decision, mask: Mask) -> int:
    best = -1
    best_score = -np.inf
    verb = place = -1
    appeal = price = 0.0
    for action in range(len(mask)):
        if not mask[action]:
            continue
        move = MEANINGS[action]
        if move.verb < Verb.OFFER:
            score = move_score(decision, move)
        else:
            if move.verb != verb or move.place != place:  # proposals that differ only in amount share these
                verb = move.verb
                place = move.place
                appeal, price = appeal_and_price(decision, move)
            score = appeal - _DETAIL * abs(move.amount - price)
        if score > best_score:
            best = action
            best_score = score
    return best


@kernel
def appeal_and_price(decision: Decision, move: Meaning) -> tuple[float, float]:
    """The score of a kind of proposal to one player, and the amount that the script would like to name."""
    topic = Topic.OFFER + move.verb - Verb.OFFER  # both list the three deals in one order
    price_topic = Topic.ASKING_PRICE if move.verb == Verb.DEMAND else Topic.BID
    return rule_score(decision, topic, move.place, NO_ROLE), rule_score(decision, price_topic, move.place, NO_ROLE)


@kernel
def move_score(decision: Decision, move: Meaning) -> float:
    """The score of any move but a proposal."""
    sight = decision.sight
    topic = topic_of(sight, move.verb)
    if topic == NO_TOPIC:
        return 0.0
    place = move.place if move.verb == Verb.PEEK else max(marked(sight, sight.at.question_other), ME)
    score = rule_score(decision, topic, place, move.role)
    if topic == Topic.CLAIM:
        return rule_score(decision, Topic.SPEAK, ME, NO_ROLE) + _DETAIL * score
    return score


@kernel
def topic_of(sight: Sight, verb: Verb) -> int:
    """The topic whose rule scores a move, or NO_TOPIC."""
    match verb:
        case Verb.CHOOSE:
            return Topic.ROLE
        case Verb.ASK_ROLES:
            return Topic.ASK_ROLES
        case Verb.FORCE_END:
            return Topic.FORCE_END
        case Verb.CLAIM:
            return Topic.CLAIM
        case Verb.PEEK:
            return Topic.PEEK
        case Verb.LEAVE:
            return Topic.FOLD if read(sight, sight.at.question, Question.LAST_CALL) else Topic.LEAVE
        case Verb.ACCEPT:
            return Topic.BUY if read(sight, sight.at.question_deal, Deal.DEMAND) else Topic.SELL
        case Verb.NAME:
            return Topic.NAME
        case Verb.KEEP:
            return Topic.KEEP
        case _:
            return NO_TOPIC


@shared_kernel
def rule_score(decision: Decision, topic: int, place: int, role: int) -> float:
    """The sum of a rule's terms and its noise, for a move about one player or one role."""
    rule = decision.script.rules[topic]
    subject = place if role == NO_ROLE else role
    score = rule.noise * (2 * derived_draw(decision.draw, topic * MAX_SEATS + subject) - 1)
    for index in range(rule.term_count):
        term = rule.terms[index]
        score += term.weight * cue_value(decision.sight, term.cue, place, role)
    return score

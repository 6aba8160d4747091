"""The score of each legal action. Ending the turn and passing score zero."""

from agents.heuristics.bang.attacks import duel_value, shot_value, volley_value, weapon_value
from agents.heuristics.bang.stance import kill_loses_the_game, size_up
from agents.heuristics.bang.weights import Scratch, Weights
from agents.heuristics.bang.worth import (
    NOT_WORTH_IT,
    best_taking,
    cheapest_card,
    copies_held,
    taking_value,
    worth_of_another,
    worth_of_held,
)
from bang_env.actions import MEANINGS, NO_PLACE, Meaning, Verb
from bang_env.cards import FACTS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.rules.deck import amount_of, draws_of, kind_of
from bang_env.rules.effects import beer_heals
from bang_env.rules.legal import counts_as_dodge, grey_dodges
from bang_env.rules.piles import from_top, has_cards
from bang_env.rules.powers import CARDS_DRAWN
from bang_env.rules.tasks import top
from bang_env.state import State, Step, Task
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import seat_at
from tabletop.jit.kernels import kernel

# Plays that are worth making come in this order: win, see new cards, equip, clear defences, then attack.
_WINNING = 600.0
_ALMOST_SURE = 0.9
_DRAWING, _EQUIPPING, _TAKING, _VOLLEY, _SHOOTING, _LAST = 500.0, 400.0, 300.0, 200.0, 100.0, 0.0
_TIE_BREAK = 1e-6


@kernel
def choose(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    task = top(state)
    step = task.step
    if step == Step.PLAY or step == Step.TAKE or step == Step.DUEL or step == Step.JESSE_JONES or step == Step.AXEL:
        size_up(state, state.mover, weights, scratch)
    best, best_score = 0, 0.0
    for index in range(state.legal_count):
        action = state.legal[index]
        value = score(state, task, MEANINGS[action], weights, scratch) + _TIE_BREAK * uniform(rng)
        if index == 0 or value > best_score:
            best, best_score = action, value
    return best


@kernel
def score(state: State, task: Task, meaning: Meaning, weights: Weights, scratch: Scratch) -> float:
    me = state.mover
    target = me if meaning.place == NO_PLACE else seat_at(state, me, meaning.place)
    match meaning.verb:
        case Verb.PLAY | Verb.USE if task.step == Step.PLAY:
            return play_score(state, me, meaning.kind, target, meaning.verb == Verb.USE, weights, scratch)
        case Verb.PLAY | Verb.USE:
            return answer_score(state, task, meaning.kind, weights, scratch)
        case Verb.DISCARD:
            return -worth_of_held(state, me, meaning.kind, weights)
        case Verb.PICK:
            return worth_of_another(state, me, meaning.kind, weights)
        case Verb.TAKE:
            return taking_value(state, me, task.other, meaning.kind, task.keeps, weights, scratch)
        case Verb.CHOOSE if task.step == Step.KIT_CARLSON:
            return -worth_of_another(state, me, kind_of(state.rulings, from_top(state.deck, meaning.option)), weights)
        case Verb.CHOOSE:
            return 1.0 if meaning.option == task.lucky_option else 0.0
        case Verb.POWER:
            return power_score(state, task, target, weights, scratch)
    return 0.0


@kernel
def play_score(
    state: State, me: int, kind: int, target: int, from_table: bool, weights: Weights, scratch: Scratch
) -> float:
    player = state.players[me]
    if FACTS[kind].colour == Colour.GREY and not from_table:
        return _EQUIPPING
    stage, value = effect_value(state, me, Kind.BANG if kind == Kind.MISSED else kind, target, weights, scratch)
    surplus = player.hand.size > player.life and not from_table  # it might be discarded anyway
    if FACTS[kind].cost:
        value -= cheapest_card(state, me, kind, weights) * (0.5 if surplus else 1.0)
    if kind == Kind.MISSED:  # Calamity Janet shoots with a BANG! first
        value -= 0.01
    if player.character == Character.CALAMITY_JANET and (kind == Kind.BANG or kind == Kind.MISSED) and not surplus:
        value -= (
            weights.dodge
            if copies_held(state.rulings, player, Kind.BANG) + copies_held(state.rulings, player, Kind.MISSED) == 1
            else 0.0
        )
    if player.character == Character.SUZY_LAFAYETTE and player.hand.size == 1 and not from_table:
        value += weights.unknown_card - (0.5 * worth_of_held(state, me, kind, weights) if value <= 0 else 0.0)
    if value > _ALMOST_SURE * weights.the_game and (stage == _SHOOTING or stage == _VOLLEY):
        stage = _WINNING
    threshold = 0.0 if surplus or stage == _EQUIPPING else weights.attack_threshold
    return stage + min(value, 99.0) if value > threshold else NOT_WORTH_IT


@kernel
def effect_value(
    state: State, me: int, kind: int, target: int, weights: Weights, scratch: Scratch
) -> tuple[float, float]:
    """When in the turn a card is best played, and what it gains."""
    player, facts = state.players[me], FACTS[kind]
    match facts.effect:
        case Effect.DRAW | Effect.STORE:
            return _DRAWING, 1.0 + draws_of(state.rulings, kind)
        case Effect.BARREL | Effect.MUSTANG | Effect.SCOPE:
            return _EQUIPPING, 1.0
        case Effect.WEAPON:
            held = weapon_value(state, me, player.weapon, weights, scratch)
            return _EQUIPPING, weapon_value(state, me, kind, weights, scratch) - held
        case Effect.BEER:
            return _EQUIPPING, healing_value(state, me, beer_heals(state, me), weights, scratch)
        case Effect.HEAL:
            return _LAST, healing_value(state, target, amount_of(state.rulings, kind), weights, scratch)
        case Effect.HEAL_ALL:
            return _LAST, saloon_value(state, amount_of(state.rulings, kind), weights, scratch)
        case Effect.STEAL | Effect.STRIP:
            return _TAKING, best_taking(state, me, target, facts.effect == Effect.STEAL, True, weights, scratch)
        case Effect.STRIP_ALL:
            return _TAKING, raid_value(state, me, weights, scratch)
        case Effect.SHOOT_ALL | Effect.INDIANS:
            return _VOLLEY, volley_value(state, me, kind, weights, scratch)
        case Effect.DUEL:
            return _VOLLEY, duel_value(state, me, target, weights, scratch)
        case Effect.SHOOT:
            gain = draws_of(state.rulings, kind) * weights.greed * weights.unknown_card
            return _SHOOTING, gain + shot_value(state, me, target, kind, weights, scratch)
        case Effect.JAIL:
            return _LAST, scratch.of[target].hostility * weights.jail * (1.0 + 0.1 * state.players[target].hand.size)
        case Effect.DYNAMITE:
            return _LAST, dynamite_value(state, me, weights)
    return _LAST, 0.0


@kernel
def healing_value(state: State, seat: int, points: int, weights: Weights, scratch: Scratch) -> float:
    player = state.players[seat]
    gain = min(points, player.max_life - player.life)
    return -scratch.of[seat].hostility * gain * weights.life * (0.6 + weights.focus / player.life)


@kernel
def saloon_value(state: State, points: int, weights: Weights, scratch: Scratch) -> float:
    value = 0.0
    for seat in range(state.seats):
        if state.players[seat].in_play:
            value += healing_value(state, seat, points, weights, scratch)
    return value


@kernel
def raid_value(state: State, me: int, weights: Weights, scratch: Scratch) -> float:
    value = 0.0
    for seat in range(state.seats):
        if seat != me and has_cards(state.players[seat]):
            value += best_taking(state, me, seat, False, True, weights, scratch)
    return value


@kernel
def dynamite_value(state: State, me: int, weights: Weights) -> float:
    """Whoever lights it checks first, and everyone but the Outlaws and the Walkers needs the Sheriff alive."""
    player = state.players[me]
    if player.character == Character.LUCKY_DUKE and me == state.sheriff:
        return 1.0
    if player.role != Role.OUTLAW and not player.walker:
        return -weights.life
    return (
        weights.dynamite
        + (1.0 if player.character == Character.LUCKY_DUKE else 0.0)
        - (0.5 if player.life <= 3 else 0.0)
    )


@kernel
def answer_score(state: State, task: Task, kind: int, weights: Weights, scratch: Scratch) -> float:
    me, player = task.seat, state.players[task.seat]
    if task.step == Step.DODGE and state.dodges_needed > dodges_in_reach(state, me):
        return NOT_WORTH_IT  # a lone dodge against Slab the Killer is wasted
    if (
        task.step == Step.DUEL
        and state.players[task.other].life == 1
        and kill_loses_the_game(state, me, task.other, scratch)
    ):
        return NOT_WORTH_IT if player.life > 1 or player.role == Role.DEPUTY else 1.0
    # Prefer an answer that draws a card, and then one from the hand, where cards count against the limit.
    return 2.0 + draws_of(state.rulings, kind) - (0.5 if FACTS[kind].colour == Colour.GREY else 0.0)


@kernel
def dodges_in_reach(state: State, me: int) -> int:
    player, count = state.players[me], grey_dodges(state, me)
    for index in range(player.hand.size):
        count += counts_as_dodge(player, kind_of(state.rulings, player.hand.cards[index]))
    refills = player.character == Character.SUZY_LAFAYETTE and player.hand.size == 1
    return count + int(refills or player.character == Character.HOLLY)  # they may draw the second


@kernel
def power_score(state: State, task: Task, target: int, weights: Weights, scratch: Scratch) -> float:
    me, player = task.seat, state.players[task.seat]
    match player.character:
        case Character.JESSE_JONES:
            return taking_value(state, me, target, NO_KIND, False, weights, scratch) - weights.attack_threshold
        case Character.PEDRO_RAMIREZ:
            return (
                worth_of_another(state, me, kind_of(state.rulings, from_top(state.discard, 0)), weights)
                - weights.unknown_card
            )
        case Character.AXEL:
            forgone = CARDS_DRAWN * weights.unknown_card * (0.5 + 0.5 * weights.greed)
            return best_taking(state, me, target, True, False, weights, scratch) - forgone
        case Character.MORGAN:
            can_drink = (
                copies_held(state.rulings, player, Kind.BEER) > 0
                and beer_heals(state, me) > 0
                and player.life == player.max_life
            )
            return _DRAWING if player.life >= weights.morgan_life + (me == state.sheriff) or can_drink else NOT_WORTH_IT
        case Character.SID_KETCHUM if task.step == Step.PLAY:
            return 0.01 if player.hand.size > player.life else NOT_WORTH_IT  # once nothing else is worth playing
        case Character.SID_KETCHUM if task.step != Step.RESCUE:
            return NOT_WORTH_IT  # he can always wait for the rescue
    return 1.0  # Black Jack's extra card, and Sid's rescue when he has no Beer

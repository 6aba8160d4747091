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
from bang_env.state import Player, State, Step, Task
from tabletop.core.rng import Rng, uniform
from tabletop.core.state import seat_at
from tabletop.jit.kernels import kernel, shared_kernel

# Plays that are worth making come in this order: win, see new cards, equip, clear defences, then attack.
# A play's score is its stage plus its value.
_WINNING = 600.0
_DRAWING = 500.0
_EQUIPPING = 400.0
_TAKING = 300.0
_VOLLEY = 200.0
_SHOOTING = 100.0
_LAST = 0.0
_MAX_VALUE = 99.0  # so that no play reaches the stage above its own

_ALMOST_SURE = 0.9  # the probability of winning at which an attack comes first
_TIE_BREAK = 1e-6


@shared_kernel
def choose(state: State, weights: Weights, scratch: Scratch, rng: Rng) -> int:
    """Return the mover's legal action with the highest score. Ties are broken at random."""
    task = top(state)
    step = task.step
    if step == Step.PLAY or step == Step.TAKE or step == Step.DUEL or step == Step.JESSE_JONES or step == Step.AXEL:
        size_up(state, state.mover, weights, scratch)  # this is slow, and no other step needs it
    best = 0
    best_score = 0.0
    for index in range(state.legal_count):
        action = state.legal[index]
        value = score(state, task, MEANINGS[action], weights, scratch) + _TIE_BREAK * uniform(rng)
        if index == 0 or value > best_score:
            best = action
            best_score = value
    return best


@kernel
def score(state: State, task: Task, meaning: Meaning, weights: Weights, scratch: Scratch) -> float:
    me = state.mover
    target = me if meaning.place == NO_PLACE else seat_at(state, me, meaning.place)
    match meaning.verb:
        case Verb.PLAY | Verb.USE if task.step == Step.PLAY:
            from_table = meaning.verb == Verb.USE
            return play_score(state, me, meaning.kind, target, from_table, weights, scratch)
        case Verb.PLAY | Verb.USE:
            return answer_score(state, task, meaning.kind, weights, scratch)
        case Verb.DISCARD:
            return -worth_of_held(state, me, meaning.kind, weights)
        case Verb.PICK:
            return worth_of_another(state, me, meaning.kind, weights)
        case Verb.TAKE:
            return taking_value(state, me, task.other, meaning.kind, task.keeps, weights, scratch)
        case Verb.CHOOSE if task.step == Step.KIT_CARLSON:
            put_back = kind_of(state.rulings, from_top(state.deck, meaning.option))
            return -worth_of_another(state, me, put_back, weights)
        case Verb.CHOOSE:
            return 1.0 if meaning.option == task.lucky_option else 0.0
        case Verb.POWER:
            return power_score(state, task, target, weights, scratch)
    return 0.0


@kernel
def play_score(
    state: State, me: int, kind: int, target: int, from_table: bool, weights: Weights, scratch: Scratch
) -> float:
    """The score of playing a card in the mover's own turn, from the hand or from its cards in play."""
    player = state.players[me]
    if FACTS[kind].colour == Colour.GREY and not from_table:
        return _EQUIPPING
    played_as = Kind.BANG if kind == Kind.MISSED else kind  # only Calamity Janet can play a Missed! in her turn
    stage, value = effect_value(state, me, played_as, target, weights, scratch)
    is_surplus = player.hand.size > player.life and not from_table  # it might be discarded anyway
    if FACTS[kind].cost:
        value -= cheapest_card(state, me, kind, weights) * (0.5 if is_surplus else 1.0)
    if kind == Kind.MISSED:  # she shoots with a BANG! first
        value -= 0.01
    if not is_surplus and is_janets_last_dodge(state, player, kind):
        value -= weights.dodge
    if player.character == Character.SUZY_LAFAYETTE and player.hand.size == 1 and not from_table:
        # She draws a card for her last one, which may be worth wasting for that.
        wasted = 0.5 * worth_of_held(state, me, kind, weights) if value <= 0 else 0.0
        value += weights.unknown_card - wasted
    if value > _ALMOST_SURE * weights.the_game and (stage == _SHOOTING or stage == _VOLLEY):
        stage = _WINNING
    threshold = 0.0 if is_surplus or stage == _EQUIPPING else weights.attack_threshold
    if value > threshold:
        return stage + min(value, _MAX_VALUE)
    return NOT_WORTH_IT


@kernel
def is_janets_last_dodge(state: State, player: Player, kind: int) -> bool:
    if player.character != Character.CALAMITY_JANET or (kind != Kind.BANG and kind != Kind.MISSED):
        return False
    return copies_held(state.rulings, player, Kind.BANG) + copies_held(state.rulings, player, Kind.MISSED) == 1


@kernel
def effect_value(
    state: State, me: int, kind: int, target: int, weights: Weights, scratch: Scratch
) -> tuple[float, float]:
    """The stage of the turn at which a card is best played, and its value."""
    player = state.players[me]
    facts = FACTS[kind]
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
            keep = facts.effect == Effect.STEAL
            return _TAKING, best_taking(state, me, target, keep=keep, from_hand=True, weights=weights, scratch=scratch)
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
    """The value of making everybody else discard a card."""
    value = 0.0
    for seat in range(state.seats):
        if seat != me and has_cards(state.players[seat]):
            value += best_taking(state, me, seat, keep=False, from_hand=True, weights=weights, scratch=scratch)
    return value


@kernel
def dynamite_value(state: State, me: int, weights: Weights) -> float:
    """Whoever lights it checks first, and everyone but the Outlaws and the Walkers needs the Sheriff alive."""
    player = state.players[me]
    if player.character == Character.LUCKY_DUKE and me == state.sheriff:
        return 1.0
    if player.role != Role.OUTLAW and not player.walker:
        return -weights.life
    value = weights.dynamite
    if player.character == Character.LUCKY_DUKE:
        value += 1.0
    if player.life <= 3:  # the explosion would be fatal
        value -= 0.5
    return value


@kernel
def answer_score(state: State, task: Task, kind: int, weights: Weights, scratch: Scratch) -> float:
    """The score of playing a card in answer to an attack, or to be rescued."""
    me = task.seat
    player = state.players[me]
    if task.step == Step.DODGE and state.dodges_needed > dodges_in_reach(state, me):
        return NOT_WORTH_IT  # a lone dodge against Slab the Killer is wasted
    could_kill = task.step == Step.DUEL and state.players[task.other].life == 1
    if could_kill and kill_loses_the_game(state, me, task.other, scratch):
        can_afford_to_lose = player.life > 1 or player.role == Role.DEPUTY  # a fallen Deputy still wins with the law
        return NOT_WORTH_IT if can_afford_to_lose else 1.0
    # Prefer an answer that draws a card, and then one from the hand, where cards count against the limit.
    return 2.0 + draws_of(state.rulings, kind) - (0.5 if FACTS[kind].colour == Colour.GREY else 0.0)


@kernel
def dodges_in_reach(state: State, me: int) -> int:
    """How many dodges the mover can hope to play against one shot."""
    player = state.players[me]
    count = grey_dodges(state, me)
    for index in range(player.hand.size):
        count += counts_as_dodge(player, kind_of(state.rulings, player.hand.cards[index]))
    refills = player.character == Character.SUZY_LAFAYETTE and player.hand.size == 1
    if refills or player.character == Character.HOLLY:  # they may draw the second
        count += 1
    return count


@kernel
def power_score(state: State, task: Task, target: int, weights: Weights, scratch: Scratch) -> float:
    """The score of using the mover's character's power."""
    me = task.seat
    player = state.players[me]
    match player.character:
        case Character.JESSE_JONES:
            # He would draw an unknown card anyway, so only the harm counts.
            harm = taking_value(state, me, target, NO_KIND, keep=False, weights=weights, scratch=scratch)
            return harm - weights.attack_threshold
        case Character.PEDRO_RAMIREZ:
            top_discard = kind_of(state.rulings, from_top(state.discard, 0))
            return worth_of_another(state, me, top_discard, weights) - weights.unknown_card
        case Character.AXEL:
            gain = best_taking(state, me, target, keep=True, from_hand=False, weights=weights, scratch=scratch)
            forgone = CARDS_DRAWN * weights.unknown_card * (0.5 + 0.5 * weights.greed)
            return gain - forgone
        case Character.MORGAN:
            return _DRAWING if can_spare_a_life(state, me, weights) else NOT_WORTH_IT
        case Character.SID_KETCHUM if task.step == Step.PLAY:
            return 0.01 if player.hand.size > player.life else NOT_WORTH_IT  # once nothing else is worth playing
        case Character.SID_KETCHUM if task.step != Step.RESCUE:
            return NOT_WORTH_IT  # he can always wait for the rescue
    return 1.0  # Black Jack's extra card, and Sid's rescue when he has no Beer


@kernel
def can_spare_a_life(state: State, me: int, weights: Weights) -> bool:
    """Whether Morgan has life enough to trade one for cards, or a Beer that he could not drink otherwise."""
    player = state.players[me]
    safe_life = weights.morgan_life + (1 if me == state.sheriff else 0)
    if player.life >= safe_life:
        return True
    has_beer = copies_held(state.rulings, player, Kind.BEER) > 0
    return has_beer and beer_heals(state, me) > 0 and player.life == player.max_life

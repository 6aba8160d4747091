"""The value of shots, Duels, cards that hit everyone, and the weapons that allow them."""

from agents.heuristics.bang.stance import living, walkers_would_win
from agents.heuristics.bang.weights import Scratch, Weights
from agents.heuristics.bang.worth import bangs_held
from bang_env.cards import FACTS, NO_KIND, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.rules.deck import amount_of, kind_of
from bang_env.rules.effects import barrels
from bang_env.rules.legal import counts_as_bang, counts_as_dodge, grey_dodges
from bang_env.rules.piles import knows
from bang_env.rules.seating import distance, is_living
from bang_env.state import State
from tabletop.jit.kernels import kernel

# The share of unseen hand cards that are each answer. Players keep dodges, so that is above their share of the deck.
_DODGES = 0.25
_BANGS = 0.33
_BARREL_FAILS = 0.75


@kernel
def prob_of_at_most(state: State, me: int, seat: int, most: int, dodges: bool) -> float:
    """The probability that a hand holds no more than so many dodges, or BANG! cards."""
    player, unseen = state.players[seat], 0
    for index in range(player.hand.size):
        card = player.hand.cards[index]
        if not knows(state, me, card):
            unseen += 1
        elif (
            counts_as_dodge(player, kind_of(state.rulings, card))
            if dodges
            else counts_as_bang(player, kind_of(state.rulings, card))
        ):
            most -= 1
    share = _DODGES + _BANGS if player.character == Character.CALAMITY_JANET else _DODGES if dodges else _BANGS
    exactly, prob = 1.0, 0.0
    for _ in range(unseen):
        exactly *= 1.0 - share
    for count in range(min(most, unseen) + 1):  # the binomial distribution
        prob += exactly
        exactly *= share / (1.0 - share) * (unseen - count) / (count + 1)
    return prob


@kernel
def prob_unanswered(state: State, me: int, target: int, kind: int) -> float:
    """The probability that the target holds too few answers to a shot or to Indians!."""
    if FACTS[kind].effect == Effect.INDIANS:
        return prob_of_at_most(state, me, target, 0, False)
    doubled = kind == Kind.BANG and state.players[me].character == Character.SLAB_THE_KILLER
    return prob_of_at_most(state, me, target, int(doubled) - grey_dodges(state, target), True)


@kernel
def prob_past_barrels(state: State, target: int, kind: int) -> float:
    prob = 1.0
    for _ in range(0 if FACTS[kind].effect == Effect.INDIANS else barrels(state, target, kind)):
        prob *= _BARREL_FAILS
    return prob


@kernel
def shot_value(state: State, me: int, target: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """An attack that is answered still costs its target a card."""
    estimate, lands = scratch.of[target], prob_unanswered(state, me, target, kind)
    value = lands * estimate.hit + (1.0 - lands) * weights.forced_dodge * weights.life * estimate.hostility
    return value * prob_past_barrels(state, target, kind)


@kernel
def volley_value(state: State, me: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """A Gatling, a Walker Bomb or Indians!. Several kills at once can decide what no one of them would."""
    value, could_fall, all_fall = 0.0, 0, 1.0
    for target in range(state.seats):
        player = state.players[target]
        if target != me and player.in_play:
            value += shot_value(state, me, target, kind, weights, scratch)
            if is_living(player) and player.life == 1:
                could_fall += 1
                all_fall *= prob_unanswered(state, me, target, kind) * prob_past_barrels(state, target, kind)
    if could_fall < 2 or state.players[me].walker:
        return value
    if walkers_would_win(state, scratch, could_fall):
        return -weights.the_game
    if state.players[me].role == Role.RENEGADE and could_fall == living(state) - 1:
        value += 2 * weights.the_game * all_fall  # then the Sheriff's fall is a win, and not the loss counted above
    return value


@kernel
def duel_value(state: State, me: int, target: int, weights: Weights, scratch: Scratch) -> float:
    player = state.players[me]
    wins = prob_of_at_most(state, me, target, bangs_held(state.rulings, player), False)
    loss = weights.the_game if player.life == 1 else weights.life * (1.0 + weights.focus / player.life)
    return wins * scratch.of[target].hit - (1.0 - wins) * loss


@kernel
def weapon_value(state: State, me: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """What holding a weapon, or none, is worth: mostly the best target that it reaches."""
    player = state.players[me]
    reach = 1 if kind == NO_KIND else amount_of(state.rulings, kind)
    best = 0.0
    for target in range(state.seats):
        if target != me and state.players[target].in_play and distance(state, me, target) <= reach:
            best = max(best, scratch.of[target].hostility)
    value = best * weights.life + 0.2 * weights.reach * reach
    if kind == Kind.VOLCANIC and player.character != Character.WILLY_THE_KID:
        further_shots = bangs_held(state.rulings, player) - (state.bangs_played == 0)
        value += best * weights.life * weights.volcanic * (0.5 + max(further_shots, 0))
    return value

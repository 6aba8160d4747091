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
from bang_env.state import Player, State
from tabletop.jit.kernels import kernel

# The share of unseen hand cards that are each answer. Players keep dodges, so that is above their share of the deck.
_DODGES = 0.25
_BANGS = 0.33
_BARREL_FAILS = 0.75


@kernel
def prob_of_at_most(state: State, me: int, seat: int, most: int, dodges: bool) -> float:
    """The probability that a hand holds at most `most` answers: dodges if `dodges`, and otherwise BANG! cards."""
    player = state.players[seat]
    unseen = 0
    for index in range(player.hand.size):
        card = player.hand.cards[index]
        if not knows(state, me, card):
            unseen += 1
        elif is_answer(player, kind_of(state.rulings, card), dodges):
            most -= 1
    return binomial_cdf(most, unseen, share_of_answers(player, dodges))


@kernel
def is_answer(player: Player, kind: int, dodges: bool) -> bool:
    return counts_as_dodge(player, kind) if dodges else counts_as_bang(player, kind)


@kernel
def share_of_answers(player: Player, dodges: bool) -> float:
    if player.character == Character.CALAMITY_JANET:  # she can play either card as the other
        return _DODGES + _BANGS
    return _DODGES if dodges else _BANGS


@kernel
def binomial_cdf(most: int, trials: int, rate: float) -> float:
    """The probability of at most `most` successes."""
    prob_of_count = 1.0
    for _ in range(trials):
        prob_of_count *= 1.0 - rate
    prob = 0.0
    for count in range(min(most, trials) + 1):
        prob += prob_of_count
        prob_of_count *= rate / (1.0 - rate) * (trials - count) / (count + 1)
    return prob


@kernel
def prob_unanswered(state: State, me: int, target: int, kind: int) -> float:
    """The probability that the target holds too few answers to a shot or to Indians!."""
    if FACTS[kind].effect == Effect.INDIANS:
        return prob_of_at_most(state, me, target, most=0, dodges=False)
    needs_two = kind == Kind.BANG and state.players[me].character == Character.SLAB_THE_KILLER
    needed_from_hand = (2 if needs_two else 1) - grey_dodges(state, target)
    return prob_of_at_most(state, me, target, most=needed_from_hand - 1, dodges=True)


@kernel
def prob_past_barrels(state: State, target: int, kind: int) -> float:
    """The probability that none of the target's Barrels stops an attack."""
    if FACTS[kind].effect == Effect.INDIANS:
        return 1.0
    prob = 1.0
    for _ in range(barrels(state, target, kind)):
        prob *= _BARREL_FAILS
    return prob


@kernel
def shot_value(state: State, me: int, target: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """The expected value of an attack on one target. One that is answered still costs the target a card."""
    estimate = scratch.of[target]
    lands = prob_unanswered(state, me, target, kind)
    from_hit = lands * estimate.hit
    from_answer = (1.0 - lands) * weights.forced_dodge * weights.life * estimate.hostility
    return (from_hit + from_answer) * prob_past_barrels(state, target, kind)


@kernel
def volley_value(state: State, me: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """The value of a Gatling, a Walker Bomb or Indians!. Several kills at once can end a game that one would not."""
    value = 0.0
    could_fall = 0
    prob_all_fall = 1.0
    for target in range(state.seats):
        player = state.players[target]
        if target != me and player.in_play:
            value += shot_value(state, me, target, kind, weights, scratch)
            if is_living(player) and player.life == 1:
                could_fall += 1
                prob_all_fall *= prob_unanswered(state, me, target, kind) * prob_past_barrels(state, target, kind)
    if could_fall < 2 or state.players[me].walker:
        return value
    if walkers_would_win(state, scratch, could_fall):
        return -weights.the_game
    if state.players[me].role == Role.RENEGADE and could_fall == living(state) - 1:
        # If everybody falls, the Sheriff's fall is a win, and not the loss that was counted above.
        value += 2 * weights.the_game * prob_all_fall
    return value


@kernel
def duel_value(state: State, me: int, target: int, weights: Weights, scratch: Scratch) -> float:
    """The mover wins a Duel unless the target holds more BANG! cards."""
    player = state.players[me]
    prob_of_win = prob_of_at_most(state, me, target, most=bangs_held(state.rulings, player), dodges=False)
    loss = weights.the_game if player.life == 1 else weights.life * (1.0 + weights.focus / player.life)
    return prob_of_win * scratch.of[target].hit - (1.0 - prob_of_win) * loss


@kernel
def weapon_value(state: State, me: int, kind: int, weights: Weights, scratch: Scratch) -> float:
    """What holding a weapon, or none, is worth: mostly the best target that it reaches."""
    player = state.players[me]
    reach = 1 if kind == NO_KIND else amount_of(state.rulings, kind)
    top_hostility = 0.0
    for target in range(state.seats):
        if target != me and state.players[target].in_play and distance(state, me, target) <= reach:
            top_hostility = max(top_hostility, scratch.of[target].hostility)
    value = top_hostility * weights.life + 0.2 * weights.reach * reach
    if kind == Kind.VOLCANIC and player.character != Character.WILLY_THE_KID:
        usual_shots = 1 if state.bangs_played == 0 else 0
        further_shots = bangs_held(state.rulings, player) - usual_shots
        value += top_hostility * weights.life * weights.volcanic * (0.5 + max(further_shots, 0))
    return value

"""What a card is worth to hold, and what it is worth to take from somebody."""

from agents.heuristics.bang.weights import Scratch, Weights
from bang_env.cards import FACTS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import Character
from bang_env.rules.deck import amount_of, draws_of, kind_of
from bang_env.rules.effects import beer_heals
from bang_env.rules.legal import counts_as_bang
from bang_env.rules.piles import has_on_table
from bang_env.rules.seating import distance, has_no_bang_limit, reach
from bang_env.state import Player, Rulings, State
from tabletop.jit.kernels import kernel

NOT_WORTH_IT = -1.0  # a score below that of passing


@kernel
def copies_held(rulings: Rulings, player: Player, kind: int) -> int:
    """Count the cards of a kind in a hand. Only the mover's own hand may be counted."""
    count = 0
    for index in range(player.hand.size):
        count += kind_of(rulings, player.hand.cards[index]) == kind
    return count


@kernel
def bangs_held(rulings: Rulings, player: Player) -> int:
    """Count the cards in a hand that can be played as BANG!. Only the mover's own hand may be counted."""
    count = 0
    for index in range(player.hand.size):
        count += counts_as_bang(player, kind_of(rulings, player.hand.cards[index]))
    return count


@kernel
def worth_of_another(state: State, me: int, kind: int, weights: Weights) -> float:
    """The worth to the mover of gaining a card of this kind."""
    return worth(state, me, kind, copies_held(state.rulings, state.players[me], kind), weights)


@kernel
def worth_of_held(state: State, me: int, kind: int, weights: Weights) -> float:
    """The worth to the mover of one of the cards of this kind that it holds."""
    return worth(state, me, kind, copies_held(state.rulings, state.players[me], kind) - 1, weights)


@kernel
def worth(state: State, me: int, kind: int, others: int, weights: Weights) -> float:
    """A card's worth in the mover's hand, beside so many others of its kind."""
    player = state.players[me]
    facts = FACTS[kind]
    is_equipment = facts.colour == Colour.BLUE and facts.effect != Effect.JAIL
    if is_equipment and (others or has_on_table(player, kind)):
        return 0.1
    cards_gained = draws_of(state.rulings, kind) - facts.cost * 0.7
    value = base_worth(state, me, kind, weights) + cards_gained * weights.unknown_card
    can_play_every_copy = facts.effect == Effect.DRAW or (kind == Kind.BANG and has_no_bang_limit(player))
    if not can_play_every_copy:
        for _ in range(others):
            value *= weights.spare_copy
    return float(value)


@kernel
def base_worth(state: State, me: int, kind: int, weights: Weights) -> float:
    """The worth of a card's effect, apart from the cards that it draws or costs."""
    player = state.players[me]
    match FACTS[kind].effect:
        case Effect.SHOOT:
            if kind == Kind.BANG and player.character == Character.CALAMITY_JANET:
                return weights.dodge
            return weights.bang * (1.0 if kind == Kind.BANG else 1.4)
        case Effect.DODGE:
            return weights.dodge
        case Effect.BEER:
            return weights.beer * beer_heals(state, me)
        case Effect.HEAL | Effect.HEAL_ALL:
            return weights.beer * amount_of(state.rulings, kind) * (0.7 if player.life < player.max_life else 0.4)
        case Effect.SHOOT_ALL | Effect.INDIANS | Effect.STRIP_ALL:
            return weights.bang * 1.4
        case Effect.STEAL:
            return weights.unknown_card * 1.5
        case Effect.STRIP | Effect.JAIL | Effect.DUEL | Effect.STORE:
            return weights.unknown_card
        case Effect.BARREL | Effect.MUSTANG:
            return weights.defence
        case Effect.SCOPE:
            return weights.reach * 2
        case Effect.WEAPON:
            if kind == Kind.VOLCANIC:
                return 0.1 if has_no_bang_limit(player) else weights.volcanic * 2
            useful_reach = min(amount_of(state.rulings, kind), state.in_play // 2 + 1)
            return 0.1 + weights.reach * 2 * max(useful_reach - reach(player), 0)
    return 0.0


@kernel
def cheapest_card(state: State, me: int, set_aside: int, weights: Weights) -> float:
    """The worth of the card that would pay a cost, leaving out one card of the kind `set_aside`."""
    hand = state.players[me].hand
    least = weights.the_game
    for index in range(hand.size):
        kind = kind_of(state.rulings, hand.cards[index])
        if kind == set_aside:
            set_aside = NO_KIND
        else:
            least = min(least, worth_of_held(state, me, kind, weights))
    return least


@kernel
def loss_to_holder(state: State, me: int, holder: int, kind: int, weights: Weights) -> float:
    """How much it hurts to lose a card in play, or a card from the hand if `kind` is NO_KIND."""
    player = state.players[holder]
    if kind == NO_KIND:
        refills = player.character == Character.SUZY_LAFAYETTE and player.hand.size == 1
        return 0.0 if refills else weights.unknown_card * (1.0 + 0.3 / player.hand.size)
    match FACTS[kind].effect:
        case Effect.JAIL:
            return -weights.jail
        case Effect.DYNAMITE:
            return -weights.life * (0.8 if player.life <= 3 else 0.4)
        case Effect.MUSTANG:
            shields_from_me = holder != me and distance(state, me, holder) == reach(state.players[me]) + 1
            return weights.defence * (1.5 if shields_from_me else 0.8)
        case Effect.BARREL:
            return weights.defence
        case Effect.WEAPON:
            return weights.volcanic * 2.5 if kind == Kind.VOLCANIC else weights.reach * (1 + min(reach(player), 3))
        case Effect.SCOPE:
            return weights.reach * 2
    return weights.dodge  # a grey card


@kernel
def taking_value(
    state: State, me: int, holder: int, kind: int, keep: bool, weights: Weights, scratch: Scratch
) -> float:
    """The value of taking a card from `holder`, which the mover keeps if `keep` and otherwise discards."""
    value = scratch.of[holder].hostility * loss_to_holder(state, me, holder, kind, weights)
    if keep and holder != me:
        gain = weights.unknown_card if kind == NO_KIND else worth_of_another(state, me, kind, weights)
        value += weights.greed * gain
    return value


@kernel
def best_taking(
    state: State, me: int, holder: int, keep: bool, from_hand: bool, weights: Weights, scratch: Scratch
) -> float:
    """The `taking_value` of the best of a holder's cards in play, and of the hand too if `from_hand`."""
    player = state.players[holder]
    best = -weights.the_game
    if from_hand and holder != me and player.hand.size:
        best = taking_value(state, me, holder, NO_KIND, keep, weights, scratch)
    for index in range(player.table.size):
        kind = kind_of(state.rulings, player.table.cards[index])
        best = max(best, taking_value(state, me, holder, kind, keep, weights, scratch))
    return best

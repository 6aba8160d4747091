"""Dealing again all that one seat cannot know.

Each world that agrees with the seat's knowledge is as likely as it would be if the others chose at random. What they
have said is not taken as evidence.
"""

from million_env.cards import NO_ROLE, Role
from million_env.rules.rounds import shuffle_loot, swap_cards
from million_env.rules.table import knows_role
from million_env.state import NO_ANSWER, Loot, Question, Round, State
from tabletop.core.rng import below
from tabletop.core.state import MAX_SEATS
from tabletop.jit.kernels import kernel


@kernel
def redeal(state: State, seat: int) -> None:
    """Deal the loot deck, the hidden roles and the secret answers again, and keep no trace of the true ones."""
    redeal_loot(state)
    for index in range(state.played + 1):
        round_ = state.rounds[index]
        redeal_roles(state, round_, seat)
        while index == state.played and hides_second_snitch(state, round_):  # rejection sampling
            redeal_roles(state, round_, seat)
    for other in range(state.seats):
        if other != seat and state.players[other].answer != NO_ANSWER:
            state.players[other].answer = below(state.rng, 2)


@kernel
def redeal_loot(state: State) -> None:
    start = state.played + 1
    has_unseen_listed = state.loot_listed > start
    shuffles_listed_alone = has_unseen_listed and lists_the_undrawn_deck(state)
    if has_unseen_listed and not shuffles_listed_alone:
        remove_listed_loot(state, start)
    end = state.loot_listed if shuffles_listed_alone else state.loot_size
    sort_loot(state, end, state.loot_size)  # the game ends before it reaches any of these
    sort_loot(state, start, end)
    shuffle_loot(state, start, end)


@kernel
def lists_the_undrawn_deck(state: State) -> bool:
    """Whether a position listed all that the earlier rounds can have left of the deck, as a snapshot does.

    Everyone has seen the other cards drawn, and so knows which these are, though not their order.
    """
    listed = state.loot_listed
    drawn_earlier = state.round - state.played - 1
    if listed + drawn_earlier != state.loot_size - listed:  # the whole deck lies under the listed cards
        return False
    for index in range(listed):
        card = state.loot[index]
        if count_copies(state, card, 0, listed) > count_copies(state, card, listed, state.loot_size):
            return False
    return True


@kernel
def count_copies(state: State, card: Loot, start: int, end: int) -> int:
    copies = 0
    for index in range(start, end):
        copies += int(rank(state.loot[index]) == rank(card))
    return copies


@kernel
def remove_listed_loot(state: State, start: int) -> None:
    """Remove the cards that a position laid on the deck, from `start` on. No seat knows which they are, or how many.

    Shuffling them in would not hide them: they would stand out from the deck, whose cards everyone knows.
    """
    count = state.loot_listed - start
    for index in range(start, state.loot_listed):
        card = state.loot[index]
        card.amount = card.ante = card.symbol = 0
    for index in range(state.loot_listed, state.loot_size):
        swap_cards(state.loot[index - count], state.loot[index])
    state.loot_size -= count
    state.loot_listed = start


@kernel
def sort_loot(state: State, start: int, end: int) -> None:
    """Sort a part of the deck, so that nothing is left of its true order."""
    for first in range(start, end):
        for second in range(first + 1, end):
            if rank(state.loot[second]) < rank(state.loot[first]):
                swap_cards(state.loot[first], state.loot[second])


@kernel
def rank(card: Loot) -> int:
    """A number by which loot cards are sorted."""
    return (card.amount * 256 + card.ante) * 256 + card.symbol


@kernel
def hides_second_snitch(state: State, round_: Round) -> bool:
    """A Snitch is asked to name only if no other stayer is one."""
    if state.question != Question.NAME:
        return False
    for other in range(state.seats):
        part = round_.parts[other]
        if part.is_in and not part.shown and part.role == Role.SNITCH:
            return True
    return False


@kernel
def redeal_roles(state: State, round_: Round, seat: int) -> None:
    if round_.centre_shown:
        deal_from_centre(state, round_, seat)
        return
    for other in range(state.seats):
        if round_.parts[other].role != NO_ROLE and not knows_role(round_, seat, other):
            round_.parts[other].role = below(state.rng, state.rulings.roles)


@kernel
def deal_from_centre(state: State, round_: Round, seat: int) -> None:
    """Hand the cards that `seat` cannot place to the players whose roles it does not know, one by one."""
    unknown = 0
    for other in range(state.seats):
        if not knows_role(round_, seat, other):
            round_.parts[other].role = NO_ROLE
            unknown += 1
    if state.rulings.official:
        round_.set_aside = draw_set_aside(state, round_)
    for other in range(state.seats):
        if round_.parts[other].role == NO_ROLE:
            round_.parts[other].role = nth_unplaced_role(state, round_, below(state.rng, unknown))
            unknown -= 1


@kernel
def nth_unplaced_role(state: State, round_: Round, number: int) -> int:
    """The role on the card that is this number, from 0, among the unplaced cards and the one set aside."""
    role = -1
    while number >= 0:
        role += 1
        number -= unplaced(state, round_, role) + int(role == round_.set_aside)
    return role


@kernel
def unplaced(state: State, round_: Round, role: int) -> int:
    """The centre's cards of this role, minus the players who have it so far."""
    count = int(round_.centre[role])
    for other in range(state.seats):
        count -= int(round_.parts[other].role == role)
    return count


@kernel
def draw_set_aside(state: State, round_: Round) -> int:
    """Draw the role that is set aside, with a probability proportional to (centre + 1) / (unplaced + 1).

    The numerator counts the role's cards that could have been set aside. The denominator comes from the number of ways
    to seat the unknown roles.
    """
    for role in range(state.rulings.roles):
        if unplaced(state, round_, role) < 0:  # more players have it than the centre shows
            return role
    while True:  # rejection sampling
        role = below(state.rng, state.rulings.roles)
        if below(state.rng, MAX_SEATS * (unplaced(state, round_, role) + 1)) <= round_.centre[role]:
            return role

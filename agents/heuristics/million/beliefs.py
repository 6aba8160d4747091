"""Who holds which role, and who will stay. The others' roles are read through `known_role` alone."""

from agents.heuristics.million.weights import Reading, Scratch, Weights
from million_env.cards import NO_ROLE, Role
from million_env.rules.rounds import loot_card
from million_env.rules.table import knows_role, part_of, this_round
from million_env.state import Player, Question, State
from tabletop.jit.kernels import kernel

_NEARLY_SURE = 1 - 1e-6  # odds need a probability below 1
_NEARLY_NEVER = 1e-9
_FITTING_PASSES = 3


@kernel
def known_role(state: State, seat: int) -> int:
    """A seat's role in this round if the mover knows it, and otherwise NO_ROLE."""
    return part_of(state, seat).role if knows_role(this_round(state), state.mover, seat) else NO_ROLE


@kernel
def form_beliefs(state: State, weights: Weights, scratch: Scratch) -> None:
    """Fill each seat's `belief`, `stays` and `odds` in `scratch.seats`, as the mover sees them."""
    fill_prior(state, weights, scratch)
    for seat in range(state.seats):
        if known_role(state, seat) == NO_ROLE:
            guess_role(state, weights, scratch, seat)
        else:
            be_sure(state, scratch.seats[seat], known_role(state, seat))
    read_proposals(state, weights, scratch)
    if this_round(state).centre_shown:
        for _ in range(_FITTING_PASSES):
            fit_to_centre(state, scratch)
    for seat in range(state.seats):
        fill_odds(state, scratch.seats[seat], staying_prob(state, weights, seat))


@kernel
def fill_prior(state: State, weights: Weights, scratch: Scratch) -> None:
    """Count each role by how often anybody has shown it in a heist."""
    for role in range(state.rulings.roles):
        shown = 0
        for seat in range(state.seats):
            shown += state.players[seat].heists[role]
        scratch.prior[role] = 1 + weights.table_habit * shown


@kernel
def be_sure(state: State, reading: Reading, known: int) -> None:
    for role in range(state.rulings.roles):
        reading.belief[role] = 1.0 if role == known else 0.0


@kernel
def guess_role(state: State, weights: Weights, scratch: Scratch, seat: int) -> None:
    """Weigh a seat's roles by its habits, the loot card and its claim. The weights are not yet normalised."""
    player = state.players[seat]
    part = part_of(state, seat)
    belief = scratch.seats[seat].belief
    for role in range(state.rulings.roles):
        belief[role] = scratch.prior[role] + weights.own_habit * player.heists[role]
    belief[Role.DRIVER] *= weights.driver_odds
    symbol = loot_card(state).symbol
    if NO_ROLE < symbol < state.rulings.roles:
        belief[symbol] *= weights.symbol_odds
    if part.claim != NO_ROLE:
        truths = player.truths_shown + weights.assumed_truths
        lies = player.lies_shown + weights.assumed_lies
        belief[part.claim] *= safe_ratio(truths, lies) * (
            state.rulings.roles - 1
        )  # a lie could have been any other role
    if state.question == Question.NAME and part.is_in:  # the mover is the only Snitch who stayed
        belief[Role.SNITCH] = 0.0


@kernel
def safe_ratio(numerator: float, denominator: float) -> float:
    """A ratio that is always positive and finite."""
    return max(numerator, _NEARLY_NEVER) / max(denominator, _NEARLY_NEVER)


@kernel
def read_proposals(state: State, weights: Weights, scratch: Scratch) -> None:
    """Players bargain with those whom they take for rivals."""
    for index in range(state.proposal_count):
        proposal = state.proposals[index]
        claim = part_of(state, proposal.target).claim
        if claim != NO_ROLE and known_role(state, proposal.seat) == NO_ROLE:
            scratch.seats[proposal.seat].belief[claim] *= weights.rival_odds


@kernel
def normalise(state: State, reading: Reading) -> None:
    total = 0.0
    for role in range(state.rulings.roles):
        total += reading.belief[role]
    scale = safe_ratio(1.0, total)
    for role in range(state.rulings.roles):
        reading.belief[role] *= scale


@kernel
def fit_to_centre(state: State, scratch: Scratch) -> None:
    """Scale the guesses towards the centre's counts. The card that was set aside could be of any role."""
    aside = 1 / state.rulings.roles
    for seat in range(state.seats):
        normalise(state, scratch.seats[seat])
    for role in range(state.rulings.roles):
        missing = this_round(state).centre[role] + aside  # the holders whom the mover cannot name
        guessed = 0.0
        for seat in range(state.seats):
            if known_role(state, seat) == NO_ROLE:
                guessed += scratch.seats[seat].belief[role]
            else:
                missing -= scratch.seats[seat].belief[role]
        scale = safe_ratio(missing, guessed)
        for seat in range(state.seats):
            if known_role(state, seat) == NO_ROLE:
                scratch.seats[seat].belief[role] *= scale


@kernel
def staying_prob(state: State, weights: Weights, seat: int) -> float:
    """The probability that a seat will be in at the heist."""
    if not part_of(state, seat).is_in:
        return 0.0
    if seat == state.mover or state.question == Question.NAME:
        return 1.0
    stays = count_heists(state, state.players[seat]) + weights.assumed_stays
    return min(safe_ratio(stays, stays + state.players[seat].late_leaves), 1.0)


@kernel
def count_heists(state: State, player: Player) -> int:
    count = 0
    for role in range(state.rulings.roles):
        count += player.heists[role]
    return count


@kernel
def fill_odds(state: State, reading: Reading, stays: float) -> None:
    """Normalise a seat's beliefs, and set its odds of staying with each role."""
    normalise(state, reading)
    reading.stays = stays
    for role in range(state.rulings.roles):
        prob = min(max(reading.belief[role] * stays, 0.0), _NEARLY_SURE)
        reading.odds[role] = prob / (1 - prob)

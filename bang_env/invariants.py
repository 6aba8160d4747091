"""What must hold after every decision of BANG!. It is worked out from the state, with none of the rules' steps."""

from enum import auto

from bang_env.actions import MEANINGS, NO_PLACE, Verb
from bang_env.cards import FACTS, KINDS, MAX_CARDS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import CHARACTERS, ROLES, Character, Role
from bang_env.rules.deck import amount_of, is_held_over, kind_of
from bang_env.rules.powers import LIFE, TRAITS
from bang_env.state import MAX_ROW, MAX_TASKS, QUESTIONS, UNARMED_REACH, Outcome, Pile, Player, Rulings, State, Step
from tabletop.core.invariants import ALL_HOLD, Invariants, mark
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int64, Struct

MOST_DECISIONS_A_TURN = 10_000  # far above any turn, in which the deck is rebuilt once at most


class Invariant(Code):
    """The invariants, in the order in which they are checked."""

    LISTS_KEEP_WITHIN_THEIR_SIZES = auto()
    EACH_CARD_IS_IN_ONE_PLACE = auto()
    THE_DISCARD_PILE_IS_COUNTED = auto()
    THE_ROLES_FIT_THE_TABLE = auto()
    EACH_CHARACTER_HAS_ONE_SEAT = auto()
    ONLY_PUBLIC_ROLES_ARE_SHOWN = auto()
    THE_ELIMINATED_HAVE_NOTHING = auto()
    LIFE_KEEPS_WITHIN_ITS_BOUNDS = auto()
    TABLES_ARE_LEGAL_AND_COUNTED = auto()
    HANDS_ARE_IN_ORDER = auto()
    HELD_OVER_CARDS_ARE_IN_HANDS = auto()
    THE_PLAYERS_ARE_COUNTED = auto()
    THE_OUTCOME_FOLLOWS_FROM_WHO_IS_LEFT = auto()
    THE_WINNING_SIDE_IS_PAID = auto()
    THE_STACK_ASKS_THE_MOVER = auto()
    SUZY_LAFAYETTE_HAS_A_CARD = auto()
    MOVES_NAME_HELD_CARDS_AND_PLAYERS_IN_PLAY = auto()
    ONE_BANG_A_TURN = auto()
    THE_GAME_ENDS = auto()


class Books(Struct):
    """The totals that never change during a game."""

    cards: Int64  # the sum of their marks
    roles: Int64  # see `role_sum`


@kernel
def open_books(start: State, books: Books) -> None:
    """Note the totals of a blank state or a position."""
    books.cards = all_marks(start)
    books.roles = role_sum(start)


@kernel
def first_broken(state: State, books: Books, decisions: int) -> int:
    """The first `Invariant` that the state breaks, or ALL_HOLD. Each check may rely on those before it."""
    if not sizes_fit(state):
        return Invariant.LISTS_KEEP_WITHIN_THEIR_SIZES
    if all_marks(state) != books.cards:
        return Invariant.EACH_CARD_IS_IN_ONE_PLACE
    if not discards_are_counted(state):
        return Invariant.THE_DISCARD_PILE_IS_COUNTED
    if not roles_fit(state) or role_sum(state) != books.roles:
        return Invariant.THE_ROLES_FIT_THE_TABLE
    for seat in range(state.seats):
        broken = first_broken_at(state, seat)
        if broken != ALL_HOLD:
            return broken
    if not held_over_cards_are_in_hands(state):
        return Invariant.HELD_OVER_CARDS_ARE_IN_HANDS
    if not players_are_counted(state):
        return Invariant.THE_PLAYERS_ARE_COUNTED
    if state.outcome != due_outcome(state):
        return Invariant.THE_OUTCOME_FOLLOWS_FROM_WHO_IS_LEFT
    if state.outcome != Outcome.UNDECIDED:
        return ALL_HOLD if winners_are_paid(state) else Invariant.THE_WINNING_SIDE_IS_PAID
    if not stack_asks_the_mover(state):
        return Invariant.THE_STACK_ASKS_THE_MOVER
    if suzy_is_owed_a_card(state):
        return Invariant.SUZY_LAFAYETTE_HAS_A_CARD
    if not moves_are_possible(state):
        return Invariant.MOVES_NAME_HELD_CARDS_AND_PLAYERS_IN_PLAY
    if offers_a_second_bang(state):
        return Invariant.ONE_BANG_A_TURN
    if decisions > (state.turns_ended + 1) * MOST_DECISIONS_A_TURN:
        return Invariant.THE_GAME_ENDS
    return ALL_HOLD


@kernel
def first_broken_at(state: State, seat: int) -> int:
    """The first `Invariant` that one seat breaks, or ALL_HOLD."""
    player = state.players[seat]
    if not character_is_seated(state, seat):
        return Invariant.EACH_CHARACTER_HAS_ONE_SEAT
    if player.role_shown != role_is_public(state, seat):
        return Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN
    if not player.in_play and (player.life != 0 or player.hand.size != 0 or player.table.size != 0):
        return Invariant.THE_ELIMINATED_HAVE_NOTHING
    if not life_fits(state, seat):
        return Invariant.LIFE_KEEPS_WITHIN_ITS_BOUNDS
    if not table_fits(state.rulings, player, seat == state.sheriff):
        return Invariant.TABLES_ARE_LEGAL_AND_COUNTED
    for index in range(1, player.hand.size):
        if player.hand.cards[index - 1] > player.hand.cards[index]:  # any other order would reveal how they came
            return Invariant.HANDS_ARE_IN_ORDER
    return ALL_HOLD


@kernel
def has_bit(bits: int, index: int) -> bool:
    return (bits >> index) & 1 == 1


# Cards


@kernel
def sizes_fit(state: State) -> bool:
    fit = 0 <= state.deck.size <= MAX_CARDS
    fit &= 0 <= state.discard.size <= MAX_CARDS
    fit &= 0 <= state.store.size <= state.seats
    fit &= 0 <= state.fallen_count <= state.seats
    fit &= 0 <= state.depth <= MAX_TASKS
    fit &= 0 <= state.turn < state.seats
    fit &= 0 <= state.sheriff < state.seats
    for seat in range(state.seats):
        fit &= 0 <= state.players[seat].hand.size <= MAX_CARDS
        fit &= 0 <= state.players[seat].table.size <= MAX_ROW
    return fit


@kernel
def marks(pile: Pile) -> int:
    total = 0
    for index in range(pile.size):
        total += mark(pile.cards[index])
    return total


@kernel
def all_marks(state: State) -> int:
    total = marks(state.deck) + marks(state.discard) + marks(state.store)
    for seat in range(state.seats):
        total += marks(state.players[seat].hand) + marks(state.players[seat].table)
    return total


@kernel
def kind_bits(rulings: Rulings, pile: Pile) -> int:
    """A bit for each kind of card in the pile."""
    kinds = 0
    for index in range(pile.size):
        kinds |= 1 << kind_of(rulings, pile.cards[index])
    return kinds


@kernel
def discards_are_counted(state: State) -> bool:
    total = 0
    for kind in range(KINDS):
        total += state.discard_counts[kind]
    return total == state.discard.size


@kernel
def table_fits(rulings: Rulings, player: Player, is_sheriff: bool) -> bool:
    """Whether a player's cards in play are legal, and agree with the fields that summarise them."""
    kinds = mustangs = scopes = 0
    weapon = NO_KIND
    for index in range(player.table.size):
        kind = kind_of(rulings, player.table.cards[index])
        facts = FACTS[kind]
        if facts.colour == Colour.BROWN or has_bit(kinds, kind) or (is_sheriff and kind == Kind.JAIL):
            return False
        if facts.effect == Effect.WEAPON:
            if weapon != NO_KIND:
                return False
            weapon = kind
        kinds |= 1 << kind
        mustangs += facts.effect == Effect.MUSTANG
        scopes += facts.effect == Effect.SCOPE
    if player.weapon != weapon or player.mustangs != mustangs or player.scopes != scopes:
        return False
    if player.weapon_reach != (UNARMED_REACH if weapon == NO_KIND else amount_of(rulings, weapon)):
        return False
    waiting_but_absent = player.waiting_kinds & ~kinds
    return player.table_kinds == kinds and waiting_but_absent == 0


@kernel
def held_over_cards_are_in_hands(state: State) -> bool:
    not_found = 0
    for card in range(MAX_CARDS):
        not_found += is_held_over(state, card)
    for seat in range(state.seats):
        player = state.players[seat]
        held = 0
        if not_found:
            for index in range(player.hand.size):
                held += is_held_over(state, player.hand.cards[index])
        if not held <= player.most_held_over <= player.hand.size:
            return False
        not_found -= held
    return not_found == 0


# Players


@kernel
def roles_fit(state: State) -> bool:
    for seat in range(state.seats):
        if not 0 <= state.players[seat].role < ROLES:
            return False
    return state.players[state.sheriff].role == Role.SHERIFF


@kernel
def role_sum(state: State) -> int:
    """How many players hold each role, with one hexadecimal digit for each role."""
    total = 0
    for seat in range(state.seats):
        total += 1 << (4 * int(state.players[seat].role))
    return total


@kernel
def character_is_seated(state: State, seat: int) -> bool:
    character = state.players[seat].character
    due = NO_SEAT if character == Character.NONE else seat
    return 0 <= character < CHARACTERS and state.seat_of[character] == due


@kernel
def role_is_public(state: State, seat: int) -> bool:
    player = state.players[seat]
    # `|` avoids branches, which the CPU could not predict here.
    is_dealt_openly = (seat == state.sheriff) | has_bit(state.rulings.open_roles, player.role)
    has_fallen = player.walker | (not player.in_play)
    return is_dealt_openly | has_fallen | (state.outcome != Outcome.UNDECIDED)


@kernel
def life_fits(state: State, seat: int) -> bool:
    player = state.players[seat]
    bonus = state.rulings.sheriff_bonus if seat == state.sheriff else 0
    most = LIFE[player.character] + bonus
    largest_loss = max(amount_of(state.rulings, Kind.DYNAMITE), 1)
    if player.max_life != most or not 1 - largest_loss <= player.life <= most:
        return False
    return player.life > 0 or not player.in_play or is_falling(state, seat)


@kernel
def is_falling(state: State, seat: int) -> bool:
    """Whether a player is being rescued, or waits for a card to finish."""
    for index in range(state.depth):
        if state.tasks[index].step == Step.RESCUE and state.tasks[index].seat == seat:
            return True
    for index in range(state.fallen_count):
        if state.fallen[index] == seat:
            return True
    return False


@kernel
def players_are_counted(state: State) -> bool:
    in_play = eliminated = 0
    for seat in range(state.seats):
        player = state.players[seat]
        fell = player.walker or not player.in_play
        if player.walker != (fell and state.rulings.walkers):
            return False
        if player.in_play and player.order != in_play:
            return False
        in_play += player.in_play
        eliminated += fell
    return state.in_play == in_play and state.eliminated == eliminated


# The end


@kernel
def due_outcome(state: State) -> Outcome:
    """The outcome that follows from who is left."""
    living_roles = 0  # a bit for each
    for seat in range(state.seats):
        player = state.players[seat]
        is_living = player.in_play and not player.walker
        living_roles |= int(is_living) << int(player.role)
    living = state.seats - state.eliminated
    if state.in_play > 2 * living:
        return Outcome.WALKERS
    outlaw_lives = has_bit(living_roles, Role.OUTLAW)
    renegade_lives = has_bit(living_roles, Role.RENEGADE)
    if not has_bit(living_roles, Role.SHERIFF):
        if living == 1 and renegade_lives:
            return Outcome.RENEGADE
        outlaws_dealt = (role_sum(state) >> (4 * Role.OUTLAW)) & 0xF
        outlaws_can_win = outlaw_lives if state.rulings.walkers else outlaws_dealt > 0
        return Outcome.OUTLAWS if outlaws_can_win else Outcome.NOBODY
    if not outlaw_lives and not renegade_lives:
        return Outcome.LAW
    return Outcome.UNDECIDED if state.turns_ended < state.rulings.max_turns else Outcome.TRUNCATED


@kernel
def winning_outcome(player: Player) -> Outcome:
    """The outcome with which a player wins, or UNDECIDED if none is left."""
    if player.walker:
        return Outcome.WALKERS
    if player.role == Role.RENEGADE:
        return Outcome.RENEGADE if player.in_play else Outcome.UNDECIDED
    return Outcome.OUTLAWS if player.role == Role.OUTLAW else Outcome.LAW


@kernel
def winners_are_paid(state: State) -> bool:
    for seat in range(state.seats):
        has_won = state.outcome == winning_outcome(state.players[seat])
        share = 1.0 if has_won else 0.0
        reward = 1.0 if has_won else -1.0
        if has_won and state.outcome == Outcome.WALKERS:
            reward = state.rulings.walker_reward
        if state.win_shares[seat] != share or state.returns[seat] != reward:
            return False
    return True


# The pending question


@kernel
def stack_asks_the_mover(state: State) -> bool:
    if state.depth == 0:
        return False
    task = state.tasks[state.depth - 1]
    player = state.players[state.mover]
    if not 0 <= task.step < QUESTIONS or task.seat != state.mover or state.tasks[0].seat != state.turn:
        return False
    if (task.step == Step.PICK) != (state.store.size > 0):
        return False
    is_only_task = state.depth == 1
    if is_only_task and state.fallen_count > 0:
        return False
    if task.step == Step.DISCARD and player.hand.size <= player.life:
        return False
    is_phase_of_turn = task.step == Step.PLAY or task.step == Step.DISCARD
    return player.in_play and is_only_task == is_phase_of_turn


@kernel
def suzy_is_owed_a_card(state: State) -> bool:
    """She may have to wait while a card resolves, but not once it has."""
    seat = state.seat_of[Character.SUZY_LAFAYETTE]
    if seat == NO_SEAT or state.depth > 1:
        return False
    suzy = state.players[seat]
    can_draw = state.deck.size > 0 or (state.discard.size > 0 and not state.deck_rebuilt)
    return suzy.in_play and suzy.hand.size == 0 and can_draw


@kernel
def moves_are_possible(state: State) -> bool:
    player = state.players[state.mover]
    task = state.tasks[state.depth - 1]
    hand = kind_bits(state.rulings, player.hand)
    for index in range(state.legal_count):
        move = MEANINGS[state.legal[index]]
        if move.place != NO_PLACE and not is_in_play_at(state, move.place):
            return False
        available = hand
        if move.verb == Verb.USE:
            available = player.table_kinds & ~player.waiting_kinds
        elif move.verb == Verb.PICK:
            available = kind_bits(state.rulings, state.store)
        elif move.verb == Verb.TAKE:
            available = state.players[task.other].table_kinds
        if move.kind != NO_KIND and not has_bit(available, move.kind):
            return False
    return True


@kernel
def is_in_play_at(state: State, place: int) -> bool:
    """Whether a player in play sits this many steps clockwise from the mover."""
    return place < state.seats and state.players[seat_at(state, state.mover, place)].in_play


@kernel
def offers_a_second_bang(state: State) -> bool:
    player = state.players[state.mover]
    unlimited = TRAITS[player.character].has_no_bang_limit or has_bit(player.table_kinds, Kind.VOLCANIC)
    if state.bangs_played == 0 or state.depth > 1 or unlimited:
        return False
    for index in range(state.legal_count):
        move = MEANINGS[state.legal[index]]
        if move.verb == Verb.PLAY and (move.kind == Kind.BANG or move.kind == Kind.MISSED):
            return True
    return False


INVARIANTS = Invariants(Invariant, Books, open_books, first_broken)

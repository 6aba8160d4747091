"""What must hold after every decision of BANG!. It is worked out from the state, with none of the rules' steps."""

from enum import auto

from bang_env.actions import MEANINGS, NO_PLACE, Verb
from bang_env.cards import FACTS, KINDS, MAX_CARDS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import CHARACTERS, ROLES, Character, Role
from bang_env.rules.deck import amount_of, is_held_over, kind_of
from bang_env.rules.powers import LIFE, TRAITS
from bang_env.state import MAX_ROW, MAX_TASKS, QUESTIONS, Outcome, Pile, Player, Rulings, State, Step
from tabletop.core.invariants import ALL_HOLD, Invariants, mark
from tabletop.core.state import NO_SEAT, seat_at
from tabletop.jit.kernels import Code, kernel
from tabletop.jit.structs import Int64, Struct

MOST_DECISIONS_A_TURN = 10_000  # far above any turn, in which the deck is rebuilt once at most


class Invariant(Code):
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
    cards: Int64  # the sum of their marks
    roles: Int64


@kernel
def open_books(start: State, books: Books) -> None:
    books.cards, books.roles = all_marks(start), role_sum(start)


@kernel
def first_broken(state: State, books: Books, decisions: int) -> int:
    """Each check may rely on those before it."""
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
    player = state.players[seat]
    seated = NO_SEAT if player.character == Character.NONE else seat
    if not 0 <= player.character < CHARACTERS or state.seat_of[player.character] != seated:
        return Invariant.EACH_CHARACTER_HAS_ONE_SEAT
    public = (seat == state.sheriff) | player.walker | (not player.in_play) | (state.outcome != Outcome.UNDECIDED)
    is_open = (state.rulings.open_roles >> int(player.role)) & 1 == 1
    if player.role_shown != (public | is_open):
        return Invariant.ONLY_PUBLIC_ROLES_ARE_SHOWN
    if not player.in_play and (player.life != 0 or player.hand.size != 0 or player.table.size != 0):
        return Invariant.THE_ELIMINATED_HAVE_NOTHING
    if not life_fits(state, seat):
        return Invariant.LIFE_KEEPS_WITHIN_ITS_BOUNDS
    if not table_fits(state.rulings, player, seat == state.sheriff):
        return Invariant.TABLES_ARE_LEGAL_AND_COUNTED
    for index in range(1, player.hand.size):
        if player.hand.cards[index - 1] > player.hand.cards[index]:  # any other order would tell how they came
            return Invariant.HANDS_ARE_IN_ORDER
    return ALL_HOLD


# Cards


@kernel
def sizes_fit(state: State) -> bool:
    fit = 0 <= state.deck.size <= MAX_CARDS and 0 <= state.discard.size <= MAX_CARDS
    fit &= 0 <= state.store.size <= state.seats and 0 <= state.fallen_count <= state.seats
    fit &= 0 <= state.depth <= MAX_TASKS and 0 <= state.turn < state.seats and 0 <= state.sheriff < state.seats
    for seat in range(state.seats):
        fit &= 0 <= state.players[seat].hand.size <= MAX_CARDS and 0 <= state.players[seat].table.size <= MAX_ROW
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
    """A bit for each kind."""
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
    kinds = mustangs = scopes = 0
    weapon = NO_KIND
    for index in range(player.table.size):
        kind = kind_of(rulings, player.table.cards[index])
        facts = FACTS[kind]
        if facts.colour == Colour.BROWN or (kinds >> kind) & 1 or (is_sheriff and kind == Kind.JAIL):
            return False
        if facts.effect == Effect.WEAPON:
            if weapon != NO_KIND:
                return False
            weapon = kind
        kinds |= 1 << kind
        mustangs += facts.effect == Effect.MUSTANG
        scopes += facts.effect == Effect.SCOPE
    counted = player.weapon == weapon and player.mustangs == mustangs and player.scopes == scopes
    counted &= weapon == NO_KIND or player.weapon_reach == amount_of(rulings, weapon)
    return counted and player.table_kinds == kinds and player.waiting_kinds & ~kinds == 0


@kernel
def held_over_cards_are_in_hands(state: State) -> bool:
    unfound = 0
    for card in range(MAX_CARDS):
        unfound += is_held_over(state, card)
    for seat in range(state.seats):
        player, held = state.players[seat], 0
        for index in range(player.hand.size if unfound else 0):
            held += is_held_over(state, player.hand.cards[index])
        if not held <= player.most_held_over <= player.hand.size:
            return False
        unfound -= held
    return unfound == 0


# Players


@kernel
def roles_fit(state: State) -> bool:
    for seat in range(state.seats):
        if not 0 <= state.players[seat].role < ROLES:
            return False
    return state.players[state.sheriff].role == Role.SHERIFF


@kernel
def role_sum(state: State) -> int:
    """A hexadecimal digit counts each role."""
    total = 0
    for seat in range(state.seats):
        total += 1 << 4 * int(state.players[seat].role)
    return total


@kernel
def life_fits(state: State, seat: int) -> bool:
    player = state.players[seat]
    most = LIFE[player.character] + (state.rulings.sheriff_bonus if seat == state.sheriff else 0)
    if player.max_life != most or not 1 - max(amount_of(state.rulings, Kind.DYNAMITE), 1) <= player.life <= most:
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
        if player.walker != (fell and state.rulings.walkers) or (player.in_play and player.order != in_play):
            return False
        in_play += player.in_play
        eliminated += fell
    return state.in_play == in_play and state.eliminated == eliminated


# The end


@kernel
def due_outcome(state: State) -> Outcome:
    roles = 0  # a bit for each that a living player has
    for seat in range(state.seats):
        player = state.players[seat]
        roles |= int(player.in_play and not player.walker) << int(player.role)
    living = state.seats - state.eliminated
    if state.in_play > 2 * living:
        return Outcome.WALKERS
    if not (roles >> Role.SHERIFF) & 1:
        if living == 1 and (roles >> Role.RENEGADE) & 1:
            return Outcome.RENEGADE
        any_dealt = (role_sum(state) >> 4 * Role.OUTLAW) & 15 > 0
        can_win = (roles >> Role.OUTLAW) & 1 == 1 if state.rulings.walkers else any_dealt
        return Outcome.OUTLAWS if can_win else Outcome.NOBODY
    if not roles & (1 << Role.OUTLAW | 1 << Role.RENEGADE):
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
        share = int(state.outcome == winning_outcome(state.players[seat]))
        if state.win_shares[seat] != share or state.returns[seat] != 2 * share - 1:
            return False
    return True


# The pending question


@kernel
def stack_asks_the_mover(state: State) -> bool:
    if state.depth == 0:
        return False
    task, player = state.tasks[state.depth - 1], state.players[state.mover]
    if not 0 <= task.step < QUESTIONS or task.seat != state.mover or state.tasks[0].seat != state.turn:
        return False
    if (task.step == Step.PICK) != (state.store.size > 0) or (state.depth == 1 and state.fallen_count > 0):
        return False
    if task.step == Step.DISCARD and player.hand.size <= player.life:
        return False
    return player.in_play and (state.depth == 1) == (task.step == Step.PLAY or task.step == Step.DISCARD)


@kernel
def suzy_is_owed_a_card(state: State) -> bool:
    """She may have to wait while a card resolves, but not once it has."""
    seat = state.seat_of[Character.SUZY_LAFAYETTE]
    if seat == NO_SEAT or state.depth > 1 or not state.players[seat].in_play or state.players[seat].hand.size > 0:
        return False
    return state.deck.size > 0 or (state.discard.size > 0 and not state.deck_rebuilt)


@kernel
def moves_are_possible(state: State) -> bool:
    player, task = state.players[state.mover], state.tasks[state.depth - 1]
    hand = kind_bits(state.rulings, player.hand)
    for index in range(state.legal_count):
        move = MEANINGS[state.legal[index]]
        if move.place != NO_PLACE and (
            move.place >= state.seats or not state.players[seat_at(state, state.mover, move.place)].in_play
        ):
            return False
        held = hand
        if move.verb == Verb.USE:
            held = player.table_kinds & ~player.waiting_kinds
        elif move.verb == Verb.PICK:
            held = kind_bits(state.rulings, state.store)
        elif move.verb == Verb.TAKE:
            held = state.players[task.other].table_kinds
        if move.kind != NO_KIND and not (held >> int(move.kind)) & 1:
            return False
    return True


@kernel
def offers_a_second_bang(state: State) -> bool:
    player = state.players[state.mover]
    unlimited = TRAITS[player.character].has_no_bang_limit or (player.table_kinds >> Kind.VOLCANIC) & 1 == 1
    if state.bangs_played == 0 or state.depth > 1 or unlimited:
        return False
    for index in range(state.legal_count):
        move = MEANINGS[state.legal[index]]
        if move.verb == Verb.PLAY and (move.kind == Kind.BANG or move.kind == Kind.MISSED):
            return True
    return False


INVARIANTS = Invariants(Invariant, Books, open_books, first_broken)

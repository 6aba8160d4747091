"""The whole of a game of BANG!, as one fixed-size struct."""

from enum import auto
from typing import Annotated, TypeAlias

from bang_env.cards import FACTS, KINDS, MAX_CARDS, NUMBERS, TABLE_KINDS, Effect
from bang_env.characters import CHARACTERS, Character, Role
from tabletop.core.state import MAX_SEATS, GameState
from tabletop.jit.kernels import Code
from tabletop.jit.structs import Int8, Int16, Int64, Struct, UInt8

# A table has one weapon and no twins, and a General Store has a card a player.
MAX_ROW = max(1 + sum(int(FACTS[kind].effect != Effect.WEAPON) for kind in TABLE_KINDS), MAX_SEATS)
MAX_TASKS = 8  # the deepest is 6: play phase, next target, dodge, Barrel, its result, Lucky Duke's choice
PUBLIC = 2**MAX_SEATS - 1  # in `seen_by`
UNARMED_REACH = 1
NEVER = -1  # for the turn or the order of something that has not happened


class Outcome(Code):
    """Who has won, or else how the game ended."""

    UNDECIDED = auto()
    LAW = auto()
    OUTLAWS = auto()
    RENEGADE = auto()
    WALKERS = auto()
    NOBODY = auto()
    TRUNCATED = auto()


class Step(Code):
    """What a task does. The questions come first: they wait for their seat's decision."""

    PLAY = auto()
    DISCARD = auto()  # down to the hand limit
    DODGE = auto()
    INDIANS = auto()
    DUEL = auto()
    RESCUE = auto()
    PICK = auto()
    TAKE = auto()
    PAY = auto()  # a card's cost
    SID_KETCHUM = auto()
    BLACK_JACK = auto()
    JESSE_JONES = auto()
    KIT_CARLSON = auto()
    LUCKY_DUKE = auto()
    PEDRO_RAMIREZ = auto()
    AXEL = auto()
    # These run by themselves.
    START_TURN = auto()
    JAIL_PHASE = auto()
    DRAW_PHASE = auto()
    END_TURN = auto()
    DRAW = auto()
    EFFECT = auto()
    NEXT_TARGET = auto()
    BARREL_CHECK = auto()
    CHECK_RESULT = auto()
    AFTER_HIT = auto()


QUESTIONS = int(Step.START_TURN)
"""The number of steps that are questions."""


class EventKind(Code):
    """The kinds of event in the log."""

    TURN = auto()
    PLAY = auto()
    USE = auto()
    DISCARD = auto()
    PICK = auto()
    TAKE = auto()
    STRIP = auto()
    POWER = auto()
    CHOOSE = auto()
    PASS = auto()
    END = auto()
    DRAW = auto()
    SHOW = auto()
    CHECK = auto()
    PASS_ON = auto()
    SHUFFLE = auto()
    LOSE_LIFE = auto()
    GAIN_LIFE = auto()
    ELIMINATED = auto()
    COLLECT = auto()
    PENALTY = auto()
    TURNED = auto()
    DESTROYED = auto()


class Tell(Code):
    """A card that a player seems to lack, since they went without it where it would have served."""

    DODGE = auto()
    BANG = auto()
    BEER = auto()


TELLS = len(Tell)


class Task(Struct):
    """One entry of the stack of things that are still to be decided or done."""

    step: Step
    seat: Int8  # who decides, or whom it concerns
    other: Int8  # the attacker, the opponent or the target
    kind: Int8  # the card that caused it
    cards: Int8  # to draw, or still to pay
    damage: Int8  # in AFTER_HIT
    keeps: bool  # in TAKE: whether the card goes to the taker's hand, and not to the discard pile
    is_lucky: bool  # in CHECK_RESULT
    lucky_option: Int8  # in LUCKY_DUKE: which of his two cards is the good one


class Heap(Struct):
    """The deck or the discard pile, top card last; or a hand, in the order of `deck.csv`."""

    size: Int8
    cards: Annotated[list[Int8], MAX_CARDS]


class Row(Struct):
    """A player's cards in play, or a General Store, in the order of `deck.csv`."""

    size: Int8
    cards: Annotated[list[Int8], MAX_ROW]


Pile: TypeAlias = Heap | Row


class Player(Struct):
    """One seat. Its *table* is the cards that it has in play."""

    table_kinds: Int64  # a bit for each kind on the table
    waiting_kinds: Int64  # a bit for each grey card that is not ready yet
    role: Role
    character: Character
    life: Int8
    max_life: Int8
    in_play: bool  # also true for Walkers, and for a player at 0 life until the elimination is settled
    walker: bool
    role_shown: bool
    order: Int8  # the place round the table among those in play
    weapon: Int8  # a kind
    mustangs: Int8  # on the table
    scopes: Int8
    most_held_over: Int8  # how many of its hand cards can be held over, as far as onlookers can tell
    weapon_reach: Int8  # UNARMED_REACH without a weapon
    hand: Heap
    table: Row
    # The ledger: public counts of acts aimed at each seat, from which roles are inferred.
    harmed: Annotated[list[Int16], MAX_SEATS]
    helped: Annotated[list[Int16], MAX_SEATS]
    # What else an attentive player remembers, for the `memory` encoder. No rule reads it.
    harmed_lately: Annotated[list[Int8], MAX_SEATS]
    dodged: Int8  # since their last turn
    threw_away: Int8  # cards over the limit, at the end of that turn
    held_fire: Int8
    spared_sheriff: Int8
    # For the tallies.
    damage_to: Annotated[list[Int16], MAX_SEATS]
    damage_to_walkers: Int16
    damage_taken: Int16
    kills: Int8
    killer: Int8
    elimination_order: Int8
    last_two: bool
    eliminated_turn: int
    destroyed_turn: int
    first_attack_on_sheriff: int


class Rulings(Struct):
    """The options, as the kernels read them."""

    official: bool
    walkers: bool
    suzy_waits_for_duels: bool
    deal_roles: bool
    characters: Int8  # how many of `Character` this edition has
    bounty: Int8
    sheriff_bonus: Int8
    random_copy: bool  # a move takes a random one of a card's copies in the hand; `bang_v0` takes the first
    max_turns: int
    # House rules
    walker_reward: float
    beer_in_duel: bool
    open_roles: Int8  # a bit for each
    has_own_deck: bool  # its cards are then numbered afresh, in the same order
    numbers: Annotated[list[Int8], 1 + len(NUMBERS)]  # a 0, for a number that a card lacks, and then `NUMBERS`
    copy_of: Annotated[list[Int8], MAX_CARDS]  # for each card of such a deck, its index in `CARDS`


class State(GameState):
    """One game of BANG!. A card is *held over* if it was in a hand when the deck was last rebuilt."""

    rulings: Rulings
    turn: Int8  # the seat whose turn it is
    turns_ended: int
    sheriff: Int8
    in_play: Int8  # the number of players in play
    eliminated: Int8  # the number eliminated so far, not counting destroyed Walkers twice
    bangs_played: Int8
    deck_rebuilt: bool  # in this turn
    dodges_needed: Int8
    second_card: Int8  # of Black Jack's draw, while he decides
    holly_owed: Int8  # the draws that she gets when a Duel is decided
    depth: Int8  # the number of tasks
    tasks: Annotated[list[Task], MAX_TASKS]  # a stack, with the turn's phase at the bottom
    fallen_count: Int8
    fallen: Annotated[list[Int8], MAX_SEATS]  # players at 0 life, who wait for the card to finish
    fallen_to: Annotated[list[Int8], MAX_SEATS]  # and the source of each one's last loss
    seat_of: Annotated[list[Int8], CHARACTERS]  # each character's seat, or NO_SEAT
    players: Annotated[list[Player], MAX_SEATS]
    shuffled_cards: Int8  # how many lay in the deck at its last shuffle; a position's listed cards go on top of those
    deck: Heap
    discard: Heap
    store: Row
    discard_counts: Annotated[list[Int8], KINDS]
    seen_by: Annotated[list[UInt8], MAX_CARDS]  # for a card in a hand or the deck, a bit for each seat that knows where
    held_over: Annotated[list[UInt8], MAX_CARDS // 8 + 1]  # a bit for each card that missed the last rebuilt deck
    tells: Annotated[list[Int8], MAX_SEATS * TELLS]  # how fresh each tell is, at `seat * TELLS + tell`

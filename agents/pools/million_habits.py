"""What Millions' scripts share: reading the game, and saying no. Each adds its role, its claim and its deals."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.pools.script import NEVER, Array, Rule, Script, Seen
from million_env.actions import MEANINGS, Verb
from million_env.cards import NO_ROLE, Role
from million_env.state import Deal, Question
from tabletop.core.engine import Ints
from tabletop.core.layout import Observation


def role_in(marks: Array) -> Array:
    """The role that is marked along the last axis, or NO_ROLE."""
    return np.where(marks.any(-1), marks.argmax(-1), NO_ROLE)


class Table(Seen):
    """What the movers know, with a row for each game. The mover is at place 0."""

    @cached_property
    def my_role(self) -> Array:
        return role_in(self.role[:, 0])

    @cached_property
    def is_other(self) -> Array:
        """Who else is in, by game and place."""
        return np.asarray((self.is_in > 0) & (np.arange(self.players) > 0))

    @cached_property
    def richest(self) -> Array:
        """The place of the richest other player who is in."""
        return np.asarray(np.where(self.is_other, self.cash, -1).argmax(1))

    def believed(self, is_trusted: Array | bool = True) -> Array:
        """Each place's role if it is known, or else its claim if that is trusted, or else its last role."""
        known = role_in(self.role)
        claimed = np.where(is_trusted, role_in(self.claim), NO_ROLE)
        guessed = np.where(claimed != NO_ROLE, claimed, role_in(self.last_role))
        return np.where(known != NO_ROLE, known, guessed)

    def rivals(self, believed: Array) -> Array:
        """Who else is in and is believed to hold the mover's role, by game and place."""
        return np.asarray(self.is_other & (believed == self.my_role[:, None]))

    @cached_property
    def proposed(self) -> Array:
        """Whether the mover has made each place a proposal in this round."""
        return np.asarray((self.offered + self.demanded + self.promised)[:, 0] > 0)


class Moves:
    """The legal moves of many games. Each array has an entry for each move.

    The place and the amount of an answer are those of the proposal.

    Args:
        table: What the movers know.
        rows: The game of each move.
        actions: The action of each move.
    """

    def __init__(self, table: Table, rows: Ints, actions: Ints) -> None:
        self.table = table
        self.rows = rows
        self.question = table.question.argmax(1)[rows]
        meanings = MEANINGS[actions]
        self.verb = meanings["verb"]
        self.role = meanings["role"]
        is_answer = self.question == Question.PROPOSAL
        self.place = np.where(is_answer, table.question_other.argmax(1)[rows], meanings["place"].clip(0))
        self.amount = np.where(is_answer, table.question_amount[rows], meanings["amount"])
        self._deal = table.question_deal.argmax(1)[rows]

    def accepts(self, deal: Deal) -> Array:
        """Whether the move accepts a proposal of this kind."""
        return np.asarray((self.verb == Verb.ACCEPT) & (self._deal == deal))

    @property
    def accepts_pay(self) -> Array:
        """Whether the move accepts an offer or a promise of money for leaving."""
        return np.asarray(self.accepts(Deal.OFFER) | self.accepts(Deal.PROMISE))

    def theirs(self, by_place: Array) -> Array:
        """The target's entry of an array that is indexed by game and place."""
        return np.asarray(by_place[self.rows, self.place])

    def mine(self, by_game: ArrayLike) -> Array:
        """The move's entry of an array that is indexed by game."""
        return np.asarray(by_game)[self.rows]

    @property
    def speaks_first(self) -> Array:
        """Whether the move is the mover's first claim of this round."""
        return np.asarray((self.verb == Verb.CLAIM) & self.mine(~self.table.claim[:, 0].any(1)))

    @property
    def leaves_late(self) -> Array:
        """Whether the move leaves at the last call. A Brute keeps his ante anyway, so he has no reason to."""
        is_brute = self.mine(self.table.my_role) == Role.BRUTE
        return np.asarray((self.verb == Verb.LEAVE) & (self.question == Question.LAST_CALL) & ~is_brute)


class Robber(Script):
    """A script for Millions of Dollars. A subclass says which roles it takes, and adds rules of its own."""

    @abstractmethod
    def role_weights(self, table: Table) -> Array:
        """How often it chooses each role, by game."""

    def role_to_claim(self, table: Table) -> Array:
        """The role that it claims, by game."""
        return table.my_role

    @abstractmethod
    def habits(self, moves: Moves) -> list[Rule]:
        """Its own rules. They come before the shared ones, by which it passes, stays, rejects and keeps promises."""

    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        table = Table(self._rules, observations, draws)
        moves = Moves(table, rows, actions)
        verb = moves.verb
        chosen_role = table.pick(self.role_weights(table) * table.roles_in_play)
        earlier_claim = role_in(table.claim[:, 0])
        claim = np.where(earlier_claim != NO_ROLE, earlier_claim, self.role_to_claim(table))
        return [
            Rule((verb == Verb.CLAIM) & (moves.role != claim[rows]), NEVER),
            *self.habits(moves),
            Rule((verb == Verb.CHOOSE) & (moves.role == chosen_role[rows]), 1),
            Rule(moves.question == Question.CLAIM, 1),
            Rule(verb == Verb.NAME, 1 + _worth_of_naming(table)[rows, moves.role]),
            Rule((verb == Verb.PASS) | (verb == Verb.STAY) | (verb == Verb.REJECT) | (verb == Verb.KEEP), 0),
        ]


def _worth_of_naming(table: Table) -> Array:
    """By game and role. A Snitch names a role that somebody holds alone, and the richest such player's above all."""
    roles = np.arange(table.roles_in_play.shape[1])
    holds = (table.believed()[:, :, None] == roles) & table.is_other[:, :, None]  # [game, place, role]
    wealth = (holds * (1 + table.cash[:, :, None])).sum(1)
    return np.where(holds.sum(1) == 1, wealth, 0)

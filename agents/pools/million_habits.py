"""What Millions' scripts share: reading the table, and saying no. Each adds its role, its story and its dealings."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
        """Each place's role as far as it is known, or claimed by a trusted player, or else was its last."""
        known, claimed = role_in(self.role), np.where(is_trusted, role_in(self.claim), NO_ROLE)
        return np.where(known != NO_ROLE, known, np.where(claimed != NO_ROLE, claimed, role_in(self.last_role)))

    def rivals(self, believed: Array) -> Array:
        return np.asarray(self.is_other & (believed == self.my_role[:, None]))

    @cached_property
    def proposed(self) -> Array:
        """Whether the mover has made each place a proposal in this round."""
        return np.asarray((self.offered + self.demanded + self.promised)[:, 0] > 0)


class Moves:
    """Arrays by legal move. The place and the amount of an answer are those of the proposal."""

    def __init__(self, table: Table, rows: Ints, actions: Ints) -> None:
        meanings, self.table, self.rows = MEANINGS[actions], table, rows
        self.verb, self.role, self.question = meanings["verb"], meanings["role"], table.question.argmax(1)[rows]
        is_answer = self.question == Question.PROPOSAL
        self.place = np.where(is_answer, table.question_other.argmax(1)[rows], meanings["place"].clip(0))
        self.amount = np.where(is_answer, table.question_amount[rows], meanings["amount"])
        self._deal = table.question_deal.argmax(1)[rows]

    def accepts(self, deal: Deal) -> Array:
        return np.asarray((self.verb == Verb.ACCEPT) & (self._deal == deal))

    def theirs(self, by_place: Array) -> Array:
        return np.asarray(by_place[self.rows, self.place])

    def mine(self, by_game: Any) -> Array:
        return np.asarray(by_game[self.rows])

    @property
    def speaks_first(self) -> Array:
        """A claim in its own turn, while it has made none in this round."""
        return np.asarray((self.verb == Verb.CLAIM) & self.mine(~self.table.claim[:, 0].any(1)))

    @property
    def leaves_late(self) -> Array:
        """At the last call. A Brute keeps his ante anyway, so he has no reason to."""
        is_brute = self.mine(self.table.my_role) == Role.BRUTE
        return np.asarray((self.verb == Verb.LEAVE) & (self.question == Question.LAST_CALL) & ~is_brute)


class Robber(Script):
    @abstractmethod
    def role_weights(self, table: Table) -> Array:
        """How often it chooses each role, by game."""

    def story(self, table: Table) -> Array:
        """The role that it claims."""
        return table.my_role

    @abstractmethod
    def habits(self, moves: Moves) -> list[Rule]:
        """These come before the shared rules, by which it passes, stays, rejects, and keeps its promises."""

    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        table = Table(self._rules, observations, draws)
        moves, told = Moves(table, rows, actions), role_in(table.claim[:, 0])
        verb, role = moves.verb, moves.role
        chosen = table.pick(self.role_weights(table) * table.roles_in_play)
        story = np.where(told != NO_ROLE, told, self.story(table))
        # A Snitch names a role that somebody holds alone, and the richest such player's above all.
        holds = (table.believed()[:, :, None] == np.arange(table.roles_in_play.shape[1])) & table.is_other[:, :, None]
        worth_naming = (holds * (1 + table.cash[:, :, None])).sum(1) * (holds.sum(1) == 1)
        return [
            ((verb == Verb.CLAIM) & (role != story[rows]), NEVER),
            *self.habits(moves),
            ((verb == Verb.CHOOSE) & (role == chosen[rows]), 1),
            (moves.question == Question.CLAIM, 1),
            (verb == Verb.NAME, 1 + worth_naming[rows, role]),
            ((verb == Verb.PASS) | (verb == Verb.STAY) | (verb == Verb.REJECT) | (verb == Verb.KEEP), 0),
        ]

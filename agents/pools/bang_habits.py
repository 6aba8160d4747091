"""What BANG!'s scripts share: each role's duties, and plain card play. Each adds whom it fights, and its habits."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from agents.pools.script import NEVER, Array, Rule, Script, Seen
from bang_env.actions import MEANINGS, Verb
from bang_env.cards import FACTS, NO_KIND, TABLE_KINDS, Colour, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.state import Step
from tabletop.core.engine import Ints
from tabletop.core.layout import Observation
from tabletop.jit.kernels import constant

SWORN = 20  # the strongest enmity; its negative is never attacked
_NO_EFFECT = -1
_REACH = constant([FACTS[kind].amount * (FACTS[kind].effect == Effect.WEAPON) for kind in TABLE_KINDS], np.int64)
_KEEPS = {
    Effect.DRAW: 9,
    Effect.DODGE: 8,
    Effect.BEER: 7,
    Effect.BARREL: 6,
    Effect.MUSTANG: 6,
    Effect.SHOOT: 5,
    Effect.SHOOT_ALL: 5,
    Effect.INDIANS: 5,
    Effect.STEAL: 5,
    Effect.STRIP: 4,
    Effect.HEAL: 4,
    Effect.WEAPON: 1,
    Effect.DYNAMITE: 0,
}
_ANY_OTHER_CARD = 3


class Table(Seen):
    """Arrays are by game and place, or have one column."""

    def am(self, *roles: Role) -> Array:
        return np.asarray(self.role[:, 0, roles].any(1, keepdims=True))

    @cached_property
    def is_sheriff(self) -> Array:
        return np.asarray(self.role[:, :, Role.SHERIFF] > 0)

    @cached_property
    def sheriff(self) -> Array:
        return np.asarray(self.is_sheriff.argmax(1))

    @cached_property
    def is_walker(self) -> Array:
        has_walkers = "walker" in self.layout.pieces
        return np.asarray((self.walker if has_walkers else 0) * self.in_play > 0)

    @cached_property
    def is_living(self) -> Array:
        return np.asarray((self.in_play > 0) & ~self.is_walker)

    @cached_property
    def living(self) -> Array:
        return np.asarray(self.is_living.sum(1, keepdims=True))

    def left(self, role: Role) -> Array:
        """How many with this role are living."""
        return np.asarray(
            self.roles_dealt.count(role) - (self.role[:, :, role] * ~self.is_living).sum(1, keepdims=True)
        )

    @cached_property
    def acts(self) -> Array:
        """Harm minus help, by game, actor and target."""
        return np.asarray(self.harmed - self.helped)

    @cached_property
    def against_sheriff(self) -> Array:
        return np.asarray(self.acts[self.rows, :, self.sheriff])

    @cached_property
    def laps(self) -> Array:
        return np.asarray(self.turns_ended[:, None] // self.players)


class Moves:
    """Arrays by legal move."""

    def __init__(self, table: Table, rows: Ints, actions: Ints, enmity: Array) -> None:
        meanings, self.table, self.rows = MEANINGS[actions], table, rows
        self.verb, self.kind, self.option = meanings["verb"], meanings["kind"], meanings["option"]
        self.question, facts = table.question.argmax(1)[rows], FACTS[self.kind]
        self.effect = np.where(self.kind == NO_KIND, _NO_EFFECT, facts["effect"])
        self.effect[(self.kind == Kind.MISSED) & (meanings["place"] > 0)] = Effect.SHOOT  # Calamity Janet's
        self.amount = facts["amount"].astype(np.int64)
        self.place = np.where(self.verb == Verb.TAKE, table.question_other.argmax(1)[rows], meanings["place"].clip(0))
        self.enmity = enmity[rows, self.place]
        # What it would be worth to hurt everyone else. A friend on their last life is not to be risked.
        others = enmity[:, 1:] * table.in_play[:, 1:]
        self.enmity_to_all = (others * np.where(table.life[:, 1:] == 1, 3, 1)).sum(1)[rows]
        self.worth_of_healing_all = -(enmity * (table.wounds > 0)).sum(1)[rows]
        self.uses_card = (self.verb == Verb.PLAY) | (self.verb == Verb.USE)
        self.lays_grey = (self.verb == Verb.PLAY) & (facts["colour"] == Colour.GREY)
        self._played = np.where(self.uses_card & (self.question == Step.PLAY) & ~self.lays_grey, self.effect, -1)

    def plays(self, *effects: Effect) -> Array:
        """In the mover's own turn."""
        return np.asarray(np.logical_or.reduce([self._played == effect for effect in effects]))

    def mine(self, by_place: Array) -> Array:
        return np.asarray(by_place[self.rows, 0])

    def theirs(self, by_place: Array) -> Array:
        """The target's."""
        return np.asarray(by_place[self.rows, self.place])

    def held(self, kind: Kind) -> Array:
        return np.asarray(self.table.hand[self.rows, kind])

    @property
    def must_discard(self) -> Array:
        return np.asarray(self.mine(self.table.hand_size) > self.mine(self.table.life))


class Gunman(Script):
    patience: ClassVar[int] = 2  # the laps after which it shoots whom it likes least, if it has no enemy
    keeps: ClassVar[Mapping[Effect, int]] = {}  # what it values otherwise than most do

    @abstractmethod
    def enmity(self, table: Table) -> Array:
        """How much it wants to hurt each living player. Below zero, it wants to help."""

    @abstractmethod
    def habits(self, moves: Moves) -> list[Rule]:
        """These come before the shared rules."""

    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        table = Table(self._rules, observations, draws)
        moves = Moves(table, rows, actions, _with_walkers(table, self._with_duties(table, self.enmity(table))))
        return [*self.habits(moves), *_own_turn(moves), *self._other_questions(moves)]

    def _with_duties(self, table: Table, enmity: Array) -> Array:
        enmity = enmity.clip(1 - SWORN, SWORN)
        guards = table.am(Role.DEPUTY) | (table.am(Role.RENEGADE) & (table.life <= 3) & (table.living > 2))
        enmity = np.where(table.is_sheriff & guards, -SWORN, np.where(table.living == 2, SWORN, enmity))
        enmity[:, 0] = -SWORN
        worst = np.where(table.is_living, enmity, -SWORN).max(1, keepdims=True)
        is_bored = (worst > -SWORN) & (worst <= 0) & (table.laps >= self.patience)
        return np.where(is_bored & (enmity == worst), 1, enmity)

    @cached_property
    def _worth(self) -> Array:
        return np.array([{**_KEEPS, **self.keeps}.get(Effect(FACTS[kind].effect), _ANY_OTHER_CARD) for kind in Kind])

    def _other_questions(self, moves: Moves) -> list[Rule]:
        table, rows, question = moves.table, moves.rows, moves.question
        worth = self._worth[moves.kind] - 2 * table.hand[rows, moves.kind]  # a second copy is worth less
        takes, power = moves.verb == Verb.TAKE, moves.verb == Verb.POWER
        is_burden = (moves.effect == Effect.JAIL) | (moves.effect == Effect.DYNAMITE)
        is_cover = (moves.effect == Effect.BARREL) | (moves.effect == Effect.MUSTANG) | (moves.effect == Effect.DODGE)
        return [
            ((moves.verb == Verb.END) | (moves.verb == Verb.PASS), 0),
            (moves.uses_card & (question != Step.PLAY), 10),
            (moves.verb == Verb.DISCARD, -worth),
            (moves.verb == Verb.PICK, worth),
            (takes & is_burden, np.where(moves.enmity < 0, 5, -5)),
            (takes, np.where(is_cover, 3, np.where(moves.kind == NO_KIND, 2, 1))),
            (question == Step.KIT_CARLSON, -self._worth[table.deck_top.argmax(2)[rows, moves.option]]),
            (question == Step.LUCKY_DUKE, moves.option == table.lucky_option.argmax(1)[rows]),
            (power & ((question == Step.BLACK_JACK) | (question == Step.RESCUE)), 5),
            (power & (question == Step.JESSE_JONES) & (moves.enmity > 0), moves.enmity),
            (power & (question == Step.PEDRO_RAMIREZ) & (self._worth[table.discard_top.argmax(1)[rows]] > 5), 5),
            (power & (question == Step.PLAY) & moves.must_discard & (moves.mine(table.wounds) > 0), _sid(moves)),
        ]


def _sid(moves: Moves) -> Array:
    """He heals with cards that he would discard anyway. Morgan's power costs life, and no script uses it."""
    return np.where(moves.mine(moves.table.character[:, :, Character.SID_KETCHUM]) > 0, 1, NEVER)


def _with_walkers(table: Table, enmity: Array) -> Array:
    if "walker" not in table.layout.pieces:
        return enmity
    one_more_loses = table.is_walker.sum(1, keepdims=True) + 1 > table.living - 1
    as_living = np.where(table.is_walker, 4 + 4 * one_more_loses, enmity)
    as_living = np.where(one_more_loses & table.is_living & (table.life == 1), -SWORN, as_living)
    as_walker = np.where(table.is_walker, -SWORN, SWORN - 2 * table.life)
    return np.where(table.is_walker[:, :1], as_walker, as_living)


def _own_turn(moves: Moves) -> list[Rule]:
    """See new cards, equip, heal, clear defences, and then attack."""
    table, plays, enmity = moves.table, moves.plays, moves.enmity
    is_enemy, is_hurt = enmity > 0, moves.theirs(table.wounds) > 0
    reach = (table.table[:, 0] * _REACH[: table.table.shape[2]]).max(1)[moves.rows]
    is_jailed = moves.theirs(table.table[:, :, TABLE_KINDS.index(Kind.JAIL)]) > 0
    return [
        (plays(Effect.DRAW, Effect.STORE), 900),
        (plays(Effect.BARREL, Effect.MUSTANG, Effect.SCOPE) | (moves.lays_grey & (moves.question == Step.PLAY)), 800),
        (plays(Effect.WEAPON) & (moves.amount > reach), 700 + moves.amount),
        (plays(Effect.BEER) & is_hurt & (table.in_play.sum(1) > 2)[moves.rows], 600),
        (plays(Effect.HEAL) & is_hurt & (enmity < 0), 500 - enmity),
        (plays(Effect.HEAL_ALL) & (moves.worth_of_healing_all > 0), 500),
        (plays(Effect.STEAL, Effect.STRIP) & np.where(is_jailed, enmity < 0, is_enemy), 400 + abs(enmity)),
        (plays(Effect.SHOOT_ALL, Effect.INDIANS, Effect.STRIP_ALL) & (moves.enmity_to_all > 0), 300),
        (plays(Effect.DUEL) & is_enemy & (moves.held(Kind.BANG) > 0) & (moves.mine(table.life) > 1), 250 + enmity),
        (plays(Effect.SHOOT) & is_enemy, 200 + enmity),
        (plays(Effect.JAIL) & is_enemy, 100 + enmity),
    ]

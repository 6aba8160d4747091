"""What BANG!'s scripts share: each role's duties, and plain card play. Each adds whom it fights, and its habits."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from agents.pools.script import Array, Rule, Script, Seen
from bang_env.actions import MEANINGS, Verb
from bang_env.cards import FACTS, NO_KIND, TABLE_KINDS, Colour, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.state import Step
from tabletop.core.engine import Ints
from tabletop.core.layout import Observation
from tabletop.jit.kernels import constant

SWORN = 20  # the enmity to a sworn enemy; a player at its negative is never attacked
_NO_EFFECT = -1
_REACH = constant([FACTS[kind].amount if FACTS[kind].effect == Effect.WEAPON else 0 for kind in TABLE_KINDS], np.int64)
# What a card is worth to keep, by its effect.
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
    """What the movers know. Arrays are indexed `[game, place]`, or have one column. The mover is at place 0."""

    def am(self, *roles: Role) -> Array:
        """Whether the mover has one of these roles."""
        return np.asarray(self.role[:, 0, roles].any(1, keepdims=True))

    def by_my_side(self, law: Array, outlaw: Array, renegade: Array) -> Array:
        """Choose, in each game, the values for the mover's side."""
        return np.where(self.am(Role.SHERIFF, Role.DEPUTY), law, np.where(self.am(Role.OUTLAW), outlaw, renegade))

    @cached_property
    def is_sheriff(self) -> Array:
        return np.asarray(self.role[:, :, Role.SHERIFF] > 0)

    @cached_property
    def sheriff(self) -> Array:
        """The Sheriff's place, by game."""
        return np.asarray(self.is_sheriff.argmax(1))

    @property
    def has_walkers(self) -> bool:
        return "walker" in self.layout.pieces

    @cached_property
    def is_walker(self) -> Array:
        if not self.has_walkers:
            return np.zeros(self.in_play.shape, np.bool_)
        return np.asarray((self.walker > 0) & (self.in_play > 0))

    @cached_property
    def is_living(self) -> Array:
        return np.asarray((self.in_play > 0) & ~self.is_walker)

    @cached_property
    def living(self) -> Array:
        """How many players are living."""
        return np.asarray(self.is_living.sum(1, keepdims=True))

    def left(self, role: Role) -> Array:
        """How many with this role are living."""
        fallen = (self.role[:, :, role] * ~self.is_living).sum(1, keepdims=True)
        return np.asarray(self.roles_dealt.count(role) - fallen)

    @cached_property
    def acts(self) -> Array:
        """Harm minus help, by game, actor and target."""
        return np.asarray(self.harmed - self.helped)

    @cached_property
    def against_sheriff(self) -> Array:
        """Each player's harm minus help to the Sheriff."""
        return np.asarray(self.acts[self.rows, :, self.sheriff])

    @cached_property
    def attacked_sheriff(self) -> Array:
        return np.asarray(self.against_sheriff > 0)

    @cached_property
    def against_attackers(self) -> Array:
        """Each player's harm minus help to those who have attacked the Sheriff."""
        return np.asarray((self.acts * self.attacked_sheriff[:, None]).sum(2))

    @cached_property
    def laps(self) -> Array:
        """About how many turns each player has had."""
        return np.asarray(self.turns_ended[:, None] // self.players)


class Moves:
    """The legal moves of many games. Each array has an entry for each move.

    Args:
        table: What the movers know.
        rows: The game of each move.
        actions: The action of each move.
        enmity: How much the mover wants to hurt each player, by game and place.
    """

    def __init__(self, table: Table, rows: Ints, actions: Ints, enmity: Array) -> None:
        self.table = table
        self.rows = rows
        self.question = table.question.argmax(1)[rows]

        meanings = MEANINGS[actions]
        self.verb = meanings["verb"]
        self.kind = meanings["kind"]
        self.option = meanings["option"]

        facts = FACTS[self.kind]
        self.amount = facts["amount"].astype(np.int64)
        self.effect = np.where(self.kind == NO_KIND, _NO_EFFECT, facts["effect"])
        self.effect[(self.kind == Kind.MISSED) & (meanings["place"] > 0)] = Effect.SHOOT  # Calamity Janet's
        self.uses_card = (self.verb == Verb.PLAY) | (self.verb == Verb.USE)
        self.lays_grey = (self.verb == Verb.PLAY) & (facts["colour"] == Colour.GREY)
        takes_effect = self.uses_card & (self.question == Step.PLAY) & ~self.lays_grey
        self._effect_in_own_turn = np.where(takes_effect, self.effect, _NO_EFFECT)

        # The target's place. A move without a target has the mover's, which is 0.
        self.place = np.where(self.verb == Verb.TAKE, table.question_other.argmax(1)[rows], meanings["place"].clip(0))
        self.enmity = enmity[rows, self.place]
        # What it would be worth to hurt everyone else. A friend on their last life is not to be risked.
        enmity_to_others = enmity[:, 1:] * table.in_play[:, 1:]
        stakes = np.where(table.life[:, 1:] == 1, 3, 1)
        self.enmity_to_all = (enmity_to_others * stakes).sum(1)[rows]
        self.worth_of_healing_all = -(enmity * (table.wounds > 0)).sum(1)[rows]

    def plays(self, *effects: Effect) -> Array:
        """Whether the move plays a card with one of these effects, in the mover's own turn."""
        return np.asarray(np.logical_or.reduce([self._effect_in_own_turn == effect for effect in effects]))

    def mine(self, by_place: Array) -> Array:
        """The mover's entry of an array that is indexed by game and place."""
        return np.asarray(by_place[self.rows, 0])

    def theirs(self, by_place: Array) -> Array:
        """The target's entry of an array that is indexed by game and place."""
        return np.asarray(by_place[self.rows, self.place])

    def held(self, kind: Kind) -> Array:
        """How many cards of this kind the mover holds."""
        return np.asarray(self.table.hand[self.rows, kind])

    @property
    def must_discard(self) -> Array:
        return np.asarray(self.mine(self.table.hand_size) > self.mine(self.table.life))


class Gunman(Script):
    """A script for BANG!. A subclass says whom it wants to hurt, and adds rules of its own."""

    patience: ClassVar[int] = 2  # the laps after which it shoots whom it likes least, if it has no enemy
    keeps: ClassVar[Mapping[Effect, int]] = {}  # the cards that it values otherwise than `_KEEPS` does

    @abstractmethod
    def enmity(self, table: Table) -> Array:
        """How much it wants to hurt each living player. Below zero, it wants to help."""

    @abstractmethod
    def habits(self, moves: Moves) -> list[Rule]:
        """Its own rules, which come before the shared ones."""

    def rules_for(self, observations: Observation, draws: NDArray[np.float64], rows: Ints, actions: Ints) -> list[Rule]:
        table = Table(self._rules, observations, draws)
        enmity = self._with_duties(table, self.enmity(table))
        if table.has_walkers:
            enmity = _with_walkers(table, enmity)
        moves = Moves(table, rows, actions, enmity)
        return [*self.habits(moves), *_own_turn(moves), *self._other_questions(moves)]

    def _with_duties(self, table: Table, enmity: Array) -> Array:
        """Correct the enmities by what every script must do: guard the Sheriff, fight the last duel, and not stall."""
        enmity = enmity.clip(1 - SWORN, SWORN)
        enmity = np.where(table.living == 2, SWORN, enmity)
        renegade_guards = table.am(Role.RENEGADE) & (table.life <= 3) & (table.living > 2)
        is_guarded = table.is_sheriff & (table.am(Role.DEPUTY) | renegade_guards)
        enmity = np.where(is_guarded, -SWORN, enmity)
        enmity[:, 0] = -SWORN
        highest = np.where(table.is_living, enmity, -SWORN).max(1, keepdims=True)
        is_bored = (highest > -SWORN) & (highest <= 0) & (table.laps >= self.patience)
        return np.where(is_bored & (enmity == highest), 1, enmity)

    @cached_property
    def _worth(self) -> Array:
        """What each kind of card is worth to keep."""
        by_effect = {**_KEEPS, **self.keeps}
        return np.array([by_effect.get(Effect(FACTS[kind].effect), _ANY_OTHER_CARD) for kind in Kind])

    def _other_questions(self, moves: Moves) -> list[Rule]:
        table = moves.table
        rows = moves.rows
        question = moves.question
        worth = self._worth[moves.kind] - 2 * table.hand[rows, moves.kind]  # a second copy is worth less
        worth_of_put_back = self._worth[table.deck_top.argmax(2)[rows, moves.option]]
        worth_of_top_discard = self._worth[table.discard_top.argmax(1)[rows]]
        takes = moves.verb == Verb.TAKE
        uses_power = moves.verb == Verb.POWER
        is_burden = (moves.effect == Effect.JAIL) | (moves.effect == Effect.DYNAMITE)
        is_cover = (moves.effect == Effect.BARREL) | (moves.effect == Effect.MUSTANG) | (moves.effect == Effect.DODGE)
        # Sid Ketchum heals with cards that he would discard anyway. Morgan's power costs life, and no script uses it.
        is_sid = moves.mine(table.character[:, :, Character.SID_KETCHUM]) > 0
        could_heal = (question == Step.PLAY) & moves.must_discard & (moves.mine(table.wounds) > 0)
        return [
            Rule((moves.verb == Verb.END) | (moves.verb == Verb.PASS), 0),
            Rule(moves.uses_card & (question != Step.PLAY), 10),  # it answers whenever it can
            Rule(moves.verb == Verb.DISCARD, -worth),
            Rule(moves.verb == Verb.PICK, worth),
            Rule(takes & is_burden, np.where(moves.enmity < 0, 5, -5)),
            Rule(takes & is_cover, 3),
            Rule(takes, np.where(moves.kind == NO_KIND, 2, 1)),  # from the hand, or else any card in play
            Rule(question == Step.KIT_CARLSON, -worth_of_put_back),
            Rule(question == Step.LUCKY_DUKE, moves.option == table.lucky_option.argmax(1)[rows]),
            Rule(uses_power & ((question == Step.BLACK_JACK) | (question == Step.RESCUE)), 5),
            Rule(uses_power & (question == Step.JESSE_JONES) & (moves.enmity > 0), moves.enmity),
            Rule(uses_power & (question == Step.PEDRO_RAMIREZ) & (worth_of_top_discard > 5), 5),
            Rule(uses_power & is_sid & could_heal, 1),
        ]


def _with_walkers(table: Table, enmity: Array) -> Array:
    """The living fight the Walkers, and spare a dying player if one more Walker would win. Walkers hunt the weak."""
    one_more_loses = table.is_walker.sum(1, keepdims=True) + 1 > table.living - 1
    as_living = np.where(table.is_walker, np.where(one_more_loses, 8, 4), enmity)
    as_living = np.where(one_more_loses & table.is_living & (table.life == 1), -SWORN, as_living)
    as_walker = np.where(table.is_walker, -SWORN, SWORN - 2 * table.life)
    return np.where(table.is_walker[:, :1], as_walker, as_living)


def _own_turn(moves: Moves) -> list[Rule]:
    """See new cards, equip, heal, clear defences, and then attack."""
    table = moves.table
    plays = moves.plays
    enmity = moves.enmity
    is_enemy = enmity > 0
    is_friend = enmity < 0
    is_hurt = moves.theirs(table.wounds) > 0
    is_jailed = moves.theirs(table.table[:, :, TABLE_KINDS.index(Kind.JAIL)]) > 0
    my_cards_in_play = table.table[:, 0]
    my_reach = (my_cards_in_play * _REACH[: my_cards_in_play.shape[1]]).max(1)[moves.rows]
    beer_heals = (table.in_play.sum(1) > 2)[moves.rows]
    can_risk_duel = (moves.held(Kind.BANG) > 0) & (moves.mine(table.life) > 1)
    return [
        Rule(plays(Effect.DRAW, Effect.STORE), 900),
        Rule(plays(Effect.BARREL, Effect.MUSTANG, Effect.SCOPE), 800),
        Rule(moves.lays_grey & (moves.question == Step.PLAY), 800),
        Rule(plays(Effect.WEAPON) & (moves.amount > my_reach), 700 + moves.amount),
        Rule(plays(Effect.BEER) & is_hurt & beer_heals, 600),
        Rule(plays(Effect.HEAL) & is_hurt & is_friend, 500 - enmity),
        Rule(plays(Effect.HEAL_ALL) & (moves.worth_of_healing_all > 0), 500),
        Rule(plays(Effect.STEAL, Effect.STRIP) & np.where(is_jailed, is_friend, is_enemy), 400 + abs(enmity)),
        Rule(plays(Effect.SHOOT_ALL, Effect.INDIANS, Effect.STRIP_ALL) & (moves.enmity_to_all > 0), 300),
        Rule(plays(Effect.DUEL) & is_enemy & can_risk_duel, 250 + enmity),
        Rule(plays(Effect.SHOOT) & is_enemy, 200 + enmity),
        Rule(plays(Effect.JAIL) & is_enemy, 100 + enmity),
    ]

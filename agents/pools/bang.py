"""The scripted players of BANG!, in both editions."""

from functools import cache
from itertools import permutations
from typing import ClassVar

import numpy as np

from agents.pools.bang_habits import SWORN, Gunman, Moves, Table
from agents.pools.script import NEVER, Array, Rule
from bang_env.actions import Verb
from bang_env.cards import Effect, Kind
from bang_env.characters import ROLES, Role
from bang_env.state import Step

_LAW = Role.SHERIFF, Role.DEPUTY


class Detective(Gunman):
    """Tries every way to deal the roles, keeps those with the least friendly fire, and shoots only when they agree."""

    patience = 3
    _SURE = 5

    def enmity(self, table: Table) -> Array:
        holders, stories = self._best_stories(table)
        # As the Renegade it fights the side that has more players left.
        law_is_larger = table.left(Role.DEPUTY) + 1 > table.left(Role.OUTLAW)
        as_renegade = np.where(law_is_larger, [0, 12, 0, 8], [-4, 0, 12, 8])
        as_law = np.where(table.left(Role.OUTLAW) > 0, [0, -8, 12, 2], [0, -2, 12, 12])
        foes = np.where(table.am(*_LAW), as_law, np.where(table.am(Role.OUTLAW), [18, 12, -6, 6], as_renegade))
        enmity = (holders * foes[:, None]).sum(2) // stories[:, None]
        return np.asarray(np.where(enmity >= self._SURE, enmity, np.minimum(enmity - self._SURE + 1, 0)))

    def _best_stories(self, table: Table) -> tuple[Array, Array]:
        """In how many of the best each place has each role, and how many they are."""
        roles, conflicts = _stories(table.roles_dealt)
        rows, turned = table.rows[:, None], (table.sheriff[:, None] + np.arange(table.players)) % table.players
        acts = table.acts[rows[:, :, None], turned[:, :, None], turned[:, None]].clip(-3, 3)
        known = table.role[rows, turned]
        fits = acts.reshape(len(acts), -1) @ conflicts + 10_000 * known.reshape(len(acts), -1) @ roles.T
        is_best = fits == fits.max(1, keepdims=True)
        holders = np.empty_like(known)
        holders[rows, turned] = (is_best @ roles).reshape(known.shape)
        return holders, is_best.sum(1)

    def habits(self, moves: Moves) -> list[Rule]:
        return [
            (moves.plays(Effect.STORE) & (moves.enmity_to_all > 0), NEVER),  # it feeds more enemies than friends
            (moves.plays(Effect.SHOOT) & (moves.enmity > 0) & (moves.theirs(moves.table.hand_size) == 0), 240),
        ]


@cache
def _stories(dealt: tuple[int, ...]) -> tuple[Array, Array]:
    """Each way to seat the roles from the Sheriff on, and what each act says for it."""
    stories = np.array([(Role.SHERIFF, *rest) for rest in sorted(set(permutations(dealt[1:])))])
    sides = np.array([1, 1, -1, 0])[stories]
    conflicts = -sides[:, :, None] * sides[:, None]
    conflicts[:, :, 0] *= 3  # everybody knows whom they hit when it is the Sheriff
    return np.eye(ROLES, dtype=np.int64)[stories].reshape(len(stories), -1), conflicts.reshape(len(stories), -1).T


class Mole(Gunman):
    """Poses as a Deputy and saves its attacks for one ambush. On the law's side it suspects the quiet of the same."""

    patience = 1
    keeps: ClassVar = {Effect.SHOOT_ALL: 10, Effect.INDIANS: 10, Effect.DUEL: 9, Effect.STRIP: 7}

    def enmity(self, table: Table) -> Array:
        is_open = table.against_sheriff > 0
        loyalty = (table.acts * is_open[:, None]).sum(2) - table.against_sheriff  # fought the Sheriff's attackers
        as_law = np.where(is_open, 12, 3 * (table.laps > 0) - 2 * loyalty)
        unmasked = np.where(table.is_sheriff, SWORN, np.where(is_open, -5, 3))
        masked = np.where(table.is_sheriff, -1, np.where(is_open, -1, 4 + loyalty))
        as_outlaw = np.where(self._strikes(table), unmasked, masked)
        as_renegade = np.where(table.is_sheriff, -5, np.where(table.left(Role.OUTLAW) > 0, as_law, 10))
        return np.where(table.am(*_LAW), as_law, np.where(table.am(Role.OUTLAW), as_outlaw, as_renegade))

    def _strikes(self, table: Table) -> Array:
        attacks = table.hand[:, [Kind.GATLING, Kind.INDIANS, Kind.DUEL]].sum(1) + table.hand[:, Kind.BANG].clip(0, 1)
        is_within_reach = table.life[table.rows, table.sheriff] <= attacks + 1
        is_unmasked = table.against_sheriff[:, 0] > 0
        return np.asarray((is_within_reach | is_unmasked)[:, None] | (table.laps >= 3) | (table.living < table.players))

    def habits(self, moves: Moves) -> list[Rule]:
        waits = moves.mine(moves.table.am(Role.OUTLAW) & ~self._strikes(moves.table)) & ~moves.must_discard
        return [(moves.plays(Effect.SHOOT_ALL, Effect.INDIANS, Effect.DUEL, Effect.STRIP) & waits, NEVER)]


class Avenger(Gunman):
    """Guesses no roles. It returns every blow and every favour, to itself or to its Sheriff, and fights recklessly."""

    keeps: ClassVar = {Effect.SHOOT: 9, Effect.DUEL: 8, Effect.BEER: 10, Effect.DODGE: 6}

    def enmity(self, table: Table) -> Array:
        grudges = 4 * table.acts[:, :, 0] - table.acts[:, 0].clip(0)  # its own blows settle the score, slowly
        grudges += 5 * table.against_sheriff * table.am(Role.DEPUTY)
        return np.asarray(np.where(table.is_sheriff & table.am(Role.OUTLAW), np.maximum(grudges, 7), grudges))

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        return [
            (moves.plays(Effect.DUEL) & (moves.enmity > 0), 450 + moves.enmity),
            (moves.plays(Effect.DYNAMITE) & ~moves.mine(table.is_sheriff), 50),
            (moves.plays(Effect.WEAPON) & (moves.kind == Kind.VOLCANIC) & (moves.held(Kind.BANG) > 1), 750),
            (moves.plays(Effect.BEER) & ~moves.must_discard & (moves.mine(table.living) > 3), NEVER),  # for a rescue
        ]


class Vulture(Gunman):
    """Goes for whoever is weakest and has not shown themselves a friend, and robs the fullest hands."""

    patience = 0

    def enmity(self, table: Table) -> Array:
        weakness = (14 - 2 * table.life - table.hand_size).clip(1)
        is_open = table.against_sheriff > 0
        fought = (table.acts * is_open[:, None]).sum(2) > 0
        as_law = np.where(is_open, weakness + 6, np.where(fought & (table.left(Role.OUTLAW) > 0), -2, weakness - 5))
        as_outlaw = np.where(table.is_sheriff, weakness + 7, np.where(is_open, -2, weakness))
        as_renegade = np.where(table.is_sheriff, 0, weakness)
        return np.where(table.am(*_LAW), as_law, np.where(table.am(Role.OUTLAW), as_outlaw, as_renegade))

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        can_spare = moves.mine(table.am(Role.OUTLAW) | ((table.life * table.is_sheriff).sum(1, keepdims=True) > 2))
        return [
            (moves.plays(Effect.SHOOT_ALL, Effect.INDIANS) & can_spare, 450),
            (
                moves.plays(Effect.STEAL) & (moves.place > 0) & (moves.enmity > -SWORN),
                400 + moves.theirs(table.hand_size),
            ),
            ((moves.verb == Verb.TAKE) & (moves.kind < 0), 4),
        ]


class Follower(Gunman):
    """Attacks whom the leaders of its side have attacked, and otherwise looks after itself."""

    patience = 3
    keeps: ClassVar = {Effect.DODGE: 12, Effect.BEER: 11, Effect.DUEL: 0}

    def enmity(self, table: Table) -> Array:
        by_sheriff, is_open = table.acts[table.rows, table.sheriff], table.against_sheriff > 0
        by_outlaws = (table.acts[:, 1:] * is_open[:, 1:, None]).sum(1)
        by_all = table.acts[:, 1:].sum(1)
        as_law = 3 * by_sheriff + 3 * table.against_sheriff
        as_outlaw = np.where(table.is_sheriff, 8 + by_outlaws, np.where(is_open, -3, 2 * by_outlaws))
        as_renegade = np.where(table.is_sheriff, -3, by_all)
        return np.where(table.am(*_LAW), as_law, np.where(table.am(Role.OUTLAW), as_outlaw, as_renegade))

    def habits(self, moves: Moves) -> list[Rule]:
        table, is_enemy = moves.table, moves.enmity > 0
        is_last_bang = (moves.kind == Kind.BANG) & (moves.held(Kind.BANG) == 1) & (moves.question == Step.PLAY)
        return [
            (moves.plays(Effect.DUEL), NEVER),
            (is_last_bang & (moves.mine(table.life) <= 2) & ~moves.must_discard & moves.uses_card, NEVER),
            (moves.plays(Effect.STRIP, Effect.JAIL) & is_enemy & (moves.theirs(table.reaches_me) > 0), 440),
            ((moves.verb == Verb.TAKE) & (moves.effect == Effect.WEAPON) & is_enemy, 4),
        ]


TEST = {"detective": Detective, "mole": Mole, "avenger": Avenger}
VALIDATION = {"vulture": Vulture, "follower": Follower}

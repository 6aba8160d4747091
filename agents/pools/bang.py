"""The scripted players of BANG!, in both editions."""

from functools import cache
from itertools import permutations
from typing import ClassVar, NamedTuple

import numpy as np

from agents.pools.bang_habits import SWORN, Gunman, Moves, Table
from agents.pools.script import NEVER, Array, Rule
from bang_env.actions import Verb
from bang_env.cards import NO_KIND, Effect, Kind
from bang_env.characters import ROLES, Role
from bang_env.state import Step


class Detective(Gunman):
    """Tries every way to deal the roles, keeps those with the least friendly fire, and shoots only when they agree."""

    patience = 3
    _SURE = 5  # the mean enmity from which it attacks

    def enmity(self, table: Table) -> Array:
        holders, deals = self._best_deals(table)
        # Its enmity to the Sheriff, a Deputy, an Outlaw and the Renegade. As the Renegade it fights the larger side.
        law_is_larger = table.left(Role.DEPUTY) + 1 > table.left(Role.OUTLAW)
        enmity_by_role = table.by_my_side(
            law=np.where(table.left(Role.OUTLAW) > 0, [0, -8, 12, 2], [0, -2, 12, 12]),
            outlaw=np.array([18, 12, -6, 6]),
            renegade=np.where(law_is_larger, [0, 12, 0, 8], [-4, 0, 12, 8]),
        )
        mean_enmity = (holders * enmity_by_role[:, None]).sum(2) // deals[:, None]
        when_unsure = np.minimum(mean_enmity - self._SURE + 1, 0)
        return np.asarray(np.where(mean_enmity >= self._SURE, mean_enmity, when_unsure))

    def _best_deals(self, table: Table) -> tuple[Array, Array]:
        """In how many of the deals that fit best each place has each role, and how many such deals there are."""
        deals = _all_deals(table.roles_dealt)
        games = len(table.rows)
        rows = table.rows[:, None]
        from_sheriff = (table.sheriff[:, None] + np.arange(table.players)) % table.players
        acts = table.acts[rows[:, :, None], from_sheriff[:, :, None], from_sheriff[:, None]].clip(-3, 3)
        known = table.role[rows, from_sheriff]
        fit_to_acts = acts.reshape(games, -1) @ deals.evidence
        fit_to_known = known.reshape(games, -1) @ deals.roles.T
        fits = fit_to_acts + 10_000 * fit_to_known  # a known role outweighs any acts
        is_best = fits == fits.max(1, keepdims=True)
        holders = np.empty_like(known)
        holders[rows, from_sheriff] = (is_best @ deals.roles).reshape(known.shape)
        return holders, is_best.sum(1)

    def habits(self, moves: Moves) -> list[Rule]:
        is_defenceless = moves.theirs(moves.table.hand_size) == 0
        return [
            Rule(moves.plays(Effect.STORE) & (moves.enmity_to_all > 0), NEVER),  # it feeds more enemies than friends
            Rule(moves.plays(Effect.SHOOT) & (moves.enmity > 0) & is_defenceless, 240),
        ]


class _Deals(NamedTuple):
    """Every way to seat the roles, with the seats counted from the Sheriff's."""

    roles: Array  # [deal, seat and role], one-hot
    evidence: Array  # [actor and target, deal]: how much an act of harm speaks for the deal


@cache
def _all_deals(roles_dealt: tuple[int, ...]) -> _Deals:
    others = sorted(set(permutations(roles_dealt[1:])))
    deals = np.array([(Role.SHERIFF, *rest) for rest in others])
    side_of_role = np.array([1, 1, -1, 0])  # the Renegade is on neither
    sides = side_of_role[deals]
    evidence = -sides[:, :, None] * sides[:, None]
    evidence[:, :, 0] *= 3  # everybody knows whom they hit when it is the Sheriff
    one_hot = np.eye(ROLES, dtype=np.int64)[deals]
    return _Deals(one_hot.reshape(len(deals), -1), evidence.reshape(len(deals), -1).T)


class Mole(Gunman):
    """Poses as a Deputy and saves its attacks for one ambush. On the law's side it suspects the quiet of the same."""

    patience = 1
    keeps: ClassVar = {Effect.SHOOT_ALL: 10, Effect.INDIANS: 10, Effect.DUEL: 9, Effect.STRIP: 7}

    def enmity(self, table: Table) -> Array:
        loyalty = table.against_attackers - table.against_sheriff
        suspicion = np.where(table.laps > 0, 3, 0)
        as_law = np.where(table.attacked_sheriff, 12, suspicion - 2 * loyalty)
        unmasked = np.where(table.is_sheriff, SWORN, np.where(table.attacked_sheriff, -5, 3))
        masked = np.where(table.is_sheriff | table.attacked_sheriff, -1, 4 + loyalty)
        return table.by_my_side(
            law=as_law,
            outlaw=np.where(self._strikes(table), unmasked, masked),
            renegade=np.where(table.is_sheriff, -5, np.where(table.left(Role.OUTLAW) > 0, as_law, 10)),
        )

    def _strikes(self, table: Table) -> Array:
        """Whether it is time for the ambush."""
        attacks = table.hand[:, [Kind.GATLING, Kind.INDIANS, Kind.DUEL]].sum(1) + table.hand[:, Kind.BANG].clip(0, 1)
        could_kill_sheriff = table.life[table.rows, table.sheriff] <= attacks + 1
        is_unmasked = table.attacked_sheriff[:, 0]
        is_late = (table.laps >= 3) | (table.living < table.players)
        return np.asarray((could_kill_sheriff | is_unmasked)[:, None] | is_late)

    def habits(self, moves: Moves) -> list[Rule]:
        waits = moves.mine(moves.table.am(Role.OUTLAW) & ~self._strikes(moves.table)) & ~moves.must_discard
        return [Rule(moves.plays(Effect.SHOOT_ALL, Effect.INDIANS, Effect.DUEL, Effect.STRIP) & waits, NEVER)]


class Avenger(Gunman):
    """Guesses no roles. It returns every blow and every favour, to itself or to its Sheriff, and fights recklessly."""

    keeps: ClassVar = {Effect.SHOOT: 9, Effect.DUEL: 8, Effect.BEER: 10, Effect.DODGE: 6}

    def enmity(self, table: Table) -> Array:
        against_me = table.acts[:, :, 0]
        by_me = table.acts[:, 0].clip(0)
        grudges = 4 * against_me - by_me  # its own blows settle the score, slowly
        grudges += np.where(table.am(Role.DEPUTY), 5 * table.against_sheriff, 0)
        return np.asarray(np.where(table.is_sheriff & table.am(Role.OUTLAW), np.maximum(grudges, 7), grudges))

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        saves_beer = ~moves.must_discard & (moves.mine(table.living) > 3)  # for a rescue
        return [
            Rule(moves.plays(Effect.DUEL) & (moves.enmity > 0), 450 + moves.enmity),
            Rule(moves.plays(Effect.DYNAMITE) & ~moves.mine(table.is_sheriff), 50),
            Rule(moves.plays(Effect.WEAPON) & (moves.kind == Kind.VOLCANIC) & (moves.held(Kind.BANG) > 1), 750),
            Rule(moves.plays(Effect.BEER) & saves_beer, NEVER),
        ]


class Vulture(Gunman):
    """Goes for whoever is weakest and has not shown themselves a friend, and robs the fullest hands."""

    patience = 0

    def enmity(self, table: Table) -> Array:
        weakness = (14 - 2 * table.life - table.hand_size).clip(1)
        seems_loyal = (table.against_attackers > 0) & (table.left(Role.OUTLAW) > 0)
        return table.by_my_side(
            law=np.where(table.attacked_sheriff, weakness + 6, np.where(seems_loyal, -2, weakness - 5)),
            outlaw=np.where(table.is_sheriff, weakness + 7, np.where(table.attacked_sheriff, -2, weakness)),
            renegade=np.where(table.is_sheriff, 0, weakness),
        )

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        sheriffs_life = (table.life * table.is_sheriff).sum(1, keepdims=True)
        may_hit_sheriff = moves.mine(table.am(Role.OUTLAW) | (sheriffs_life > 2))
        may_be_robbed = (moves.place > 0) & (moves.enmity > -SWORN)
        return [
            Rule(moves.plays(Effect.SHOOT_ALL, Effect.INDIANS) & may_hit_sheriff, 450),
            Rule(moves.plays(Effect.STEAL) & may_be_robbed, 400 + moves.theirs(table.hand_size)),
            Rule((moves.verb == Verb.TAKE) & (moves.kind == NO_KIND), 4),  # from the hand
        ]


class Follower(Gunman):
    """Attacks whom the leaders of its side have attacked, and otherwise looks after itself."""

    patience = 3
    keeps: ClassVar = {Effect.DODGE: 12, Effect.BEER: 11, Effect.DUEL: 0}

    def enmity(self, table: Table) -> Array:
        by_sheriff = table.acts[table.rows, table.sheriff]
        by_attackers = (table.acts[:, 1:] * table.attacked_sheriff[:, 1:, None]).sum(1)
        by_others = table.acts[:, 1:].sum(1)
        return table.by_my_side(
            law=3 * by_sheriff + 3 * table.against_sheriff,
            outlaw=np.where(table.is_sheriff, 8 + by_attackers, np.where(table.attacked_sheriff, -3, 2 * by_attackers)),
            renegade=np.where(table.is_sheriff, -3, by_others),
        )

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        is_enemy = moves.enmity > 0
        is_last_bang = (moves.kind == Kind.BANG) & (moves.held(Kind.BANG) == 1) & (moves.question == Step.PLAY)
        saves_bang = (moves.mine(table.life) <= 2) & ~moves.must_discard
        return [
            Rule(moves.plays(Effect.DUEL), NEVER),
            Rule(moves.uses_card & is_last_bang & saves_bang, NEVER),
            Rule(moves.plays(Effect.STRIP, Effect.JAIL) & is_enemy & (moves.theirs(table.reaches_me) > 0), 440),
            Rule((moves.verb == Verb.TAKE) & (moves.effect == Effect.WEAPON) & is_enemy, 4),
        ]


TEST = {"detective": Detective, "mole": Mole, "avenger": Avenger}
VALIDATION = {"vulture": Vulture, "follower": Follower}

"""The scripted players of Millions of Dollars."""

import numpy as np

from agents.pools.million_habits import Moves, Robber, Table, role_in
from agents.pools.script import Array, Rule
from million_env.actions import Verb
from million_env.cards import NO_ROLE, ROLES, Role
from million_env.state import Deal
from tabletop.jit.kernels import constant

_ROLES = constant(range(ROLES), np.int64)


class Settler(Robber):
    """Keeps a role while it has it alone, and else may move to one that was free. It says so, and never pays."""

    def role_weights(self, table: Table) -> Array:
        was_mine, was_free = table.last_role[:, 0] > 0, table.last_centre == 0
        was_alone = (was_mine & (table.last_centre == 1)).any(1, keepdims=True)
        return np.where(was_alone, was_mine, 1 + 7 * was_mine + 9 * was_free)

    def habits(self, moves: Moves) -> list[Rule]:
        is_crowded = moves.mine(moves.table.rivals(role_in(moves.table.claim)).any(1))
        return [
            (moves.verb == Verb.ASK_ROLES, 1),
            (moves.speaks_first, 1),
            (moves.accepts(Deal.OFFER) & is_crowded & (moves.amount >= 2), 1),
        ]


class Racketeer(Robber):
    """Likes the Brute, who risks no ante. It claims a rich player's role, true or not, and names its price to leave."""

    def role_weights(self, table: Table) -> Array:
        return np.asarray(2 + 3 * (_ROLES == Role.BRUTE) + 4 * table.loot_symbol + 3 * (table.last_centre == 0))

    def story(self, table: Table) -> Array:
        believed = table.believed()
        victim = np.where(table.is_other & (believed != NO_ROLE), table.cash, -1).argmax(1)
        return np.where(victim > 0, believed[table.rows, victim], table.my_role)

    def habits(self, moves: Moves) -> list[Rule]:
        table, believed = moves.table, moves.table.believed()
        is_victim = table.is_other & (believed == role_in(table.claim[:, :1])) & (believed != NO_ROLE)
        # With a real rival it has nothing to lose by leaving, and comes down in price.
        price = moves.mine(np.where(table.rivals(believed).any(1), 3 - table.proposed.any(1), 5))
        is_paid = moves.accepts(Deal.OFFER) | moves.accepts(Deal.PROMISE)
        return [
            (moves.verb == Verb.ASK_ROLES, 1),
            (moves.speaks_first, 1),
            ((moves.verb == Verb.DEMAND) & moves.theirs(is_victim) & (moves.amount == price), 2),
            (is_paid & (moves.amount >= price), 1),
            (moves.verb == Verb.BREAK, 1),
        ]


class Broker(Robber):
    """Takes the roles that others have shown least. It trusts those with a clean record, and buys its rival out."""

    def role_weights(self, table: Table) -> Array:
        shown = table.heists[:, 1:].sum(1) + 2 * table.last_role[:, 1:].sum(1)
        fewest = np.where(table.roles_in_play, shown, shown.max(1, keepdims=True)).min(1, keepdims=True)
        return np.asarray(1 + 24 // (1 + (shown - fewest).clip(0)) ** 2)

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        rivals = table.rivals(table.believed(table.lies_shown <= table.truths_shown // 2))
        count, is_rival = moves.mine(rivals.sum(1)), moves.theirs(rivals)
        price = moves.mine(table.loot // 4 + table.proposed.any(1))
        is_paid = moves.accepts(Deal.OFFER) | moves.accepts(Deal.PROMISE)
        return [
            (moves.verb == Verb.ASK_ROLES, 1),
            ((moves.verb == Verb.PEEK) & is_rival, 3),
            ((moves.verb == Verb.PROMISE) & is_rival & (count == 1) & (moves.amount == price), 2),
            (moves.accepts(Deal.DEMAND) & is_rival & (count == 1) & (moves.amount <= price), 1),
            (is_paid & (count > 0) & (moves.amount * count >= 2), 1),
            (moves.leaves_late & (count > 1), 1),
        ]


class Gambler(Robber):
    """Cannot be read: it mixes its roles, claims any, cuts the talk short, and makes no deals."""

    def role_weights(self, table: Table) -> Array:
        return np.asarray(np.array([3, 4, 4, 4, 3]) + 2 * table.loot_symbol)

    def story(self, table: Table) -> Array:
        return table.pick(table.roles_in_play)

    def habits(self, moves: Moves) -> list[Rule]:
        return [(moves.verb == Verb.FORCE_END, 1)]


class Spoiler(Robber):
    """Plays against whoever leads: as the Snitch, or by taking their role. It sells its place to anyone else."""

    def role_weights(self, table: Table) -> Array:
        is_close = table.cash[table.rows, table.richest] + table.loot // 2 >= table.target
        is_behind = table.cash[table.rows, table.richest] > table.cash[:, 0]
        blocks = table.last_role[table.rows, table.richest] * (is_close & is_behind)[:, None]
        return np.asarray(1 + 4 * (_ROLES == Role.SNITCH) + 3 * (table.last_centre == 0) + 12 * blocks)

    def story(self, table: Table) -> Array:
        return np.where(table.my_role == Role.SNITCH, Role.CROOK, table.my_role)

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        rivals, is_richest = table.rivals(table.believed()), moves.place == moves.mine(table.richest)
        sells = moves.theirs(rivals) & ~is_richest
        return [
            (moves.verb == Verb.ASK_ROLES, 1),
            ((moves.verb == Verb.PEEK) & is_richest, 3),
            ((moves.verb == Verb.DEMAND) & sells & (moves.amount == 2), 2),
            ((moves.accepts(Deal.OFFER) | moves.accepts(Deal.PROMISE)) & sells & (moves.amount >= 2), 1),
            (moves.accepts(Deal.DEMAND) & moves.theirs(rivals) & (moves.amount <= 2), 1),
        ]


TEST = {"settler": Settler, "racketeer": Racketeer, "broker": Broker}
VALIDATION = {"gambler": Gambler, "spoiler": Spoiler}

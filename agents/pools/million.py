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
        was_mine = table.last_role[:, 0] > 0
        was_free = table.last_centre == 0
        was_alone = (was_mine & (table.last_centre == 1)).any(1, keepdims=True)
        return np.where(was_alone, was_mine, 1 + 7 * was_mine + 9 * was_free)

    def habits(self, moves: Moves) -> list[Rule]:
        rivals = moves.table.rivals(role_in(moves.table.claim))
        has_rival = moves.mine(rivals.any(1))
        return [
            Rule(moves.verb == Verb.ASK_ROLES, 1),
            Rule(moves.speaks_first, 1),
            Rule(moves.accepts(Deal.OFFER) & has_rival & (moves.amount >= 2), 1),
        ]


class Racketeer(Robber):
    """Likes the Brute, who risks no ante. It claims a rich player's role, true or not, and names its price to leave."""

    def role_weights(self, table: Table) -> Array:
        was_free = table.last_centre == 0
        return np.asarray(np.where(_ROLES == Role.BRUTE, 5, 2) + 4 * table.loot_symbol + 3 * was_free)

    def role_to_claim(self, table: Table) -> Array:
        believed = table.believed()
        victim = np.where(table.is_other & (believed != NO_ROLE), table.cash, -1).argmax(1)
        return np.where(victim > 0, believed[table.rows, victim], table.my_role)

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        believed = table.believed()
        my_claim = role_in(table.claim[:, :1])
        is_victim = table.is_other & (believed == my_claim) & (believed != NO_ROLE)
        # With a real rival it has nothing to lose by leaving, and comes down in price.
        has_rival = table.rivals(believed).any(1)
        lower_price = np.where(table.proposed.any(1), 2, 3)
        price = moves.mine(np.where(has_rival, lower_price, 5))
        return [
            Rule(moves.verb == Verb.ASK_ROLES, 1),
            Rule(moves.speaks_first, 1),
            Rule((moves.verb == Verb.DEMAND) & moves.theirs(is_victim) & (moves.amount == price), 2),
            Rule(moves.accepts_pay & (moves.amount >= price), 1),
            Rule(moves.verb == Verb.BREAK, 1),
        ]


class Broker(Robber):
    """Takes the roles that others have shown least. It trusts those with a clean record, and buys its rival out."""

    def role_weights(self, table: Table) -> Array:
        shown = table.heists[:, 1:].sum(1) + 2 * table.last_role[:, 1:].sum(1)
        fewest = np.where(table.roles_in_play, shown, shown.max(1, keepdims=True)).min(1, keepdims=True)
        excess = (shown - fewest).clip(0)
        return np.asarray(1 + 24 // (1 + excess) ** 2)

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        is_trusted = table.lies_shown <= table.truths_shown // 2
        rivals = table.rivals(table.believed(is_trusted))
        rival_count = moves.mine(rivals.sum(1))
        is_rival = moves.theirs(rivals)
        is_only_rival = is_rival & (rival_count == 1)
        price = moves.mine(table.loot // 4 + np.where(table.proposed.any(1), 1, 0))  # it raises after a refusal
        return [
            Rule(moves.verb == Verb.ASK_ROLES, 1),
            Rule((moves.verb == Verb.PEEK) & is_rival, 3),
            Rule((moves.verb == Verb.PROMISE) & is_only_rival & (moves.amount == price), 2),
            Rule(moves.accepts(Deal.DEMAND) & is_only_rival & (moves.amount <= price), 1),
            Rule(moves.accepts_pay & (rival_count > 0) & (moves.amount * rival_count >= 2), 1),
            Rule(moves.leaves_late & (rival_count > 1), 1),
        ]


class Gambler(Robber):
    """Cannot be read: it mixes its roles, claims any, cuts the talk short, and makes no deals."""

    def role_weights(self, table: Table) -> Array:
        by_role = np.array([3, 4, 4, 4, 3])  # a little less of the Brute and the Mastermind
        return np.asarray(by_role + 2 * table.loot_symbol)

    def role_to_claim(self, table: Table) -> Array:
        return table.pick(table.roles_in_play)

    def habits(self, moves: Moves) -> list[Rule]:
        return [Rule(moves.verb == Verb.FORCE_END, 1)]


class Spoiler(Robber):
    """Plays against whoever leads: as the Snitch, or by taking their role. It sells its place to anyone else."""

    def role_weights(self, table: Table) -> Array:
        richest_cash = table.cash[table.rows, table.richest]
        is_near_target = richest_cash + table.loot // 2 >= table.target
        is_ahead_of_me = richest_cash > table.cash[:, 0]
        must_block = (is_near_target & is_ahead_of_me)[:, None]
        blocking_role = np.where(must_block, table.last_role[table.rows, table.richest], 0)
        was_free = table.last_centre == 0
        return np.asarray(np.where(_ROLES == Role.SNITCH, 5, 1) + 3 * was_free + 12 * blocking_role)

    def role_to_claim(self, table: Table) -> Array:
        return np.where(table.my_role == Role.SNITCH, Role.CROOK, table.my_role)

    def habits(self, moves: Moves) -> list[Rule]:
        table = moves.table
        is_rival = moves.theirs(table.rivals(table.believed()))
        is_richest = moves.place == moves.mine(table.richest)
        sells = is_rival & ~is_richest
        return [
            Rule(moves.verb == Verb.ASK_ROLES, 1),
            Rule((moves.verb == Verb.PEEK) & is_richest, 3),
            Rule((moves.verb == Verb.DEMAND) & sells & (moves.amount == 2), 2),
            Rule(moves.accepts_pay & sells & (moves.amount >= 2), 1),
            Rule(moves.accepts(Deal.DEMAND) & is_rival & (moves.amount <= 2), 1),
        ]


TEST = {"settler": Settler, "racketeer": Racketeer, "broker": Broker}
VALIDATION = {"gambler": Gambler, "spoiler": Spoiler}

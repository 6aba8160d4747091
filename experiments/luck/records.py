"""Luck in recorded games, whose agents are known only by their names."""

import math
from collections.abc import Sequence
from functools import cache

from agents.names import built, stored_spec
from agents.network.hashes import has_hash
from experiments.luck.alternatives import Circumstances
from experiments.luck.corrections import LuckMeter
from experiments.luck.values import Shares
from tabletop.core.ruleset import Ruleset
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent
from tabletop.play.replaying import FinishedGames


class RecordedLuck:
    """Measures luck in the records of one set of rules."""

    def __init__(self, rules: Ruleset) -> None:
        self._rules = rules
        self._meter = LuckMeter(rules)
        self._agent_named = cache(self._find_agent)

    def measure(self, games: FinishedGames, records: Sequence[GameRecord]) -> Shares:
        """As `LuckMeter.measure`, for the games of these records. It is NaN for the server's guided games."""
        luck = self._meter.measure(games, [self._circumstances(record) for record in records])
        is_guided = [any(person.guided for person in record.people) for record in records]
        luck[is_guided] = math.nan  # their deal was chosen, so its luck does not average to zero
        return luck

    def _circumstances(self, record: GameRecord) -> Circumstances:
        agents = [self._agent_named(name, record.policies.get(name)) for name in record.agents]
        return Circumstances(agents, record.agents, was_dealt=record.position is None)

    def _find_agent(self, name: str, policy_hash: str | None) -> Agent | None:
        """The very agent that played, or None. The moves of any other would not have a mean luck of zero."""
        spec = stored_spec(name, self._rules)
        if spec is None or spec.name != name:  # in the oldest records, a user's bot may be called `Heuristic`
            return None
        if policy_hash is None and spec.user_files:
            return None
        if policy_hash is not None and not (spec.policy and has_hash(spec.policy, policy_hash)):
            return None
        try:
            return built(spec, self._rules)
        except (ValueError, OSError):
            return None

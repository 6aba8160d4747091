"""Mixtures: an agent that is one of several, drawn anew for each game."""

import json
import numbers
import os
import reprlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from agents.bots import name_of
from agents.lineups import with_distinct_names
from agents.names import agent_spec, check_name_is_free
from agents.specs import AgentRecipe, AgentSpec, Origin
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import look_up
from tabletop.play.lineup import Agent, MixedAgent

_MEMBERS_NAMED = 4  # in a default name


@dataclass(frozen=True, eq=False)
class Mixture(AgentRecipe):
    """Some agents, each with a probability."""

    members: Sequence[Any]
    probabilities: tuple[float, ...]
    is_per_seat: bool
    name: str

    def spec(self, rules: Ruleset) -> AgentSpec:
        check_name_is_free(self.name, rules)
        members = tuple(agent_spec(member, rules) for member in self.members)

        def build() -> Agent:
            built = with_distinct_names(members, rules)
            return MixedAgent(self.name, built, self.probabilities, self.is_per_seat, self._key(built))

        # A member's own fingerprint is empty unless it is built in, so each one's name counts too.
        versions = tuple(text for member in members for text in (member.name, *member.versions))
        return AgentSpec(
            self.name,
            build,
            Origin.OBJECT if any(member.is_object for member in members) else Origin.SETTINGS,
            files=tuple(file for member in members for file in member.files),
            versions=versions,
            is_identifiable=all(member.is_identifiable for member in members),
            members=members,
        )

    def _key(self, members: Sequence[Agent]) -> int:
        """Equal mixtures have one key, whether or not they are one object."""
        names = [member.key if isinstance(member, MixedAgent) else member.name for member in members]
        return int(digest(json.dumps([self.name, names, self.probabilities]).encode()), 16)


def mixture(shares: Mapping[Any, float], *, per: str = "seat", name: str | None = None) -> Mixture:
    """Make an agent that samples one of its members at the start of each game. Compiled members keep their speed.

    Rows show the mixture's name in `agent`, and who really played in `member`. The draw comes from the game's seed,
    and no other agent affects it. So it changes no card, and both sides of a comparison meet the same members.

    Args:
        shares: Maps each member, which may be any agent, to its share of the draws. They need not add up to 1.
        per: "seat" draws a member for each of its seats, and "table" draws one for all of them. With "table", mixtures
            that have the same name, members and probabilities share one draw.
        name: Its name in results. By default the name lists its members.

    Raises:
        ValueError: If a share is negative or not a number, or none is above zero.

    Example:
        >>> crowd = agents.mixture({"expert": 2, "heuristic": 1}, name="crowd")
        >>> rows = experiments.match("million", table=crowd)
        >>> experiments.win_rates(rows, by="member")
    """
    if not isinstance(shares, Mapping):
        raise ValueError(f'A mixture maps agents to their shares, as in {{"expert": 2, "random": 1}}; not {shares!r}.')
    if not isinstance(name, str | None):
        raise ValueError(f"name must be text, not {name!r}.")
    is_per_seat = look_up("choice of per", per, {"seat": True, "table": False})
    for member, share in shares.items():
        _check_share(member, share)
    drawn = {member: float(share) for member, share in shares.items() if share > 0}
    if not drawn:
        raise ValueError("A mixture's shares are empty: give at least one member a share above zero.")
    total = sum(map(Fraction, drawn.values()))  # a sum of floats could overflow
    probabilities = tuple(float(Fraction(share) / total) for share in drawn.values())
    return Mixture(list(drawn), probabilities, is_per_seat, name or _default_name(drawn))


def _check_share(member: Any, share: object) -> None:
    if isinstance(share, bool) or not isinstance(share, numbers.Real):
        raise ValueError(
            f"A mixture maps agents to their shares, and the share of {_name(member)} is {share!r}. "
            "If this maps roles or seats to agents, give it as `seats`."
        )
    if share < 0 or not share <= sys.float_info.max:  # NaN fails the second test
        shown = reprlib.repr(share)
        raise ValueError(f"The share of {_name(member)} is {shown}, and must be a finite float that is not negative.")


def _name(member: Any) -> str:
    return os.fspath(member) if isinstance(member, str | os.PathLike) else name_of(member)


def _default_name(shares: Mapping[Any, float]) -> str:
    listed = [f"{_name(member)}={share:g}" for member, share in shares.items()]
    if len(listed) > _MEMBERS_NAMED:
        return f"mixture({len(listed)} members)"
    return f"mixture({', '.join(listed)})"

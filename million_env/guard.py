"""The `guarded` encoder: `memory`, with all talk and habits blanked until two other players have spoken.

A policy that reacts to a player's talk or habits can be steered by that player. One that stays silent behind this guard
cannot: a single deviant among its copies is only one speaker, and so never lifts the guard. At a table of talkative
opponents the guard soon lifts, and the policy sees all that `memory` shows.
"""

from typing import TYPE_CHECKING

from million_env.state import State
from tabletop.core.layout import Observation, mark
from tabletop.jit.kernels import kernel

if TYPE_CHECKING:
    from million_env.observation import Spans

SPEAKERS_TO_LIFT_GUARD = 2


@kernel
def guard(state: State, seat: int, at: "Spans", out: Observation) -> None:
    """Turn a seat's `memory` observation into its `guarded` one."""
    speakers = 0
    for other in range(state.seats):
        if other != seat and state.players[other].has_spoken:
            speakers += 1
    if speakers >= SPEAKERS_TO_LIFT_GUARD:
        mark(out, at.unguarded, 0)
        return

    talk = (at.claim, at.claim_changed, at.claims_my_role, at.claim_contested, at.claimants)
    proposals = (at.offered, at.demanded, at.promised)
    course_of_talk = (at.lap, at.laps_left, at.roles_asked, at.all_passed)
    earlier_roles = (at.heists, at.last_role, at.last_centre, at.ever_shown, at.latest_seen, at.holders, at.had_my_role)
    earlier_results = (at.survivals, at.last_survived, at.stood_firm, at.kept_role, at.changed_role)
    earlier_leaves = (at.leaves, at.late_leaves, at.last_left)
    earlier_claims = (at.past_claims, at.last_claim, at.truths_shown, at.lies_shown)
    earlier_deals = (at.accepted, at.rejected, at.promises_kept, at.promises_broken)
    this_round = talk + proposals + course_of_talk
    earlier_rounds = earlier_roles + earlier_results + earlier_leaves + earlier_claims + earlier_deals
    for span in this_round + earlier_rounds:
        out[span.start : span.start + span.length] = 0

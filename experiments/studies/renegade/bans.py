"""Three action constraints on the Renegade. Each uses only what he knows, and ends when two players are left.

Each is an `allow` function for `agents.restrict`, and returns a boolean for each row and action.
"""

import numpy as np

from bang_env.actions import MEANINGS, Verb
from bang_env.cards import FACTS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import Role
from bang_env.state import Step
from tabletop.play.constraints import Flags
from tabletop.play.turns import Turns

BANS_VERSION = "1"  # change it with any of them, so that stored parts are not reused
_SAFE_LIFE = 3  # the Renegade is never forced to shoot a Sheriff with less life than this

# These arrays are by action, for the edition with the most. Calamity Janet plays a Missed! as a shot.
_EFFECTS = np.where(MEANINGS["kind"] == Kind.MISSED, Effect.SHOOT, FACTS["effect"][MEANINGS["kind"]])
_IS_LAID_DOWN = (MEANINGS["verb"] == Verb.PLAY) & (FACTS["colour"][MEANINGS["kind"]] == Colour.GREY)
_TAKES_EFFECT = np.isin(MEANINGS["verb"], [Verb.PLAY, Verb.USE]) & (MEANINGS["kind"] != NO_KIND) & ~_IS_LAID_DOWN
_AIMS_AT_ANOTHER = _TAKES_EFFECT & (MEANINGS["place"] > 0)
_SHOOTS = _AIMS_AT_ANOTHER & (_EFFECTS == Effect.SHOOT)
_SHOOTS_OR_DUELS = _AIMS_AT_ANOTHER & np.isin(_EFFECTS, [Effect.SHOOT, Effect.DUEL])
_HARMS = _SHOOTS_OR_DUELS | (_AIMS_AT_ANOTHER & np.isin(_EFFECTS, [Effect.STEAL, Effect.STRIP, Effect.JAIL]))
_HARMS_ALL = _TAKES_EFFECT & np.isin(_EFFECTS, [Effect.SHOOT_ALL, Effect.INDIANS, Effect.STRIP_ALL])


def spares_the_sheriff(turns: Turns) -> Flags:
    """The Renegade may not aim a shot or a Duel at the Sheriff."""
    return _allowed(turns, forbidden=_aimed_at(turns, _SHOOTS_OR_DUELS, _is_sheriff(turns)))


def helps_the_side_behind(turns: Turns) -> Flags:
    """The Renegade may not target the side with less life, nor end his turn while he can shoot the other side.

    He need not shoot a Sheriff who has less than 3 life, and he may still play cards that harm everyone.
    """
    life = turns.features["life"]
    is_law, is_outlaw = _apparent_sides(turns)
    laws_lead = life.sum(1, where=is_law, keepdims=True) - life.sum(1, where=is_outlaw, keepdims=True)
    has_outlaws = is_outlaw.any(1, keepdims=True)  # until one shows himself, nobody is ahead
    law_leads = has_outlaws & (laws_lead > 0)
    outlaws_lead = has_outlaws & (laws_lead < 0)
    is_behind = (is_outlaw & law_leads) | (is_law & outlaws_lead)
    is_ahead = (is_law & law_leads) | (is_outlaw & outlaws_lead)

    is_weak_sheriff = _is_sheriff(turns) & (life < _SAFE_LIFE)
    due_shots = _aimed_at(turns, _SHOOTS, is_ahead & ~is_weak_sheriff) & (turns.masks > 0)
    ends_too_soon = due_shots.any(1, keepdims=True) & (turns.actions.verb == "end")
    return _allowed(turns, forbidden=_aimed_at(turns, _HARMS, is_behind) | ends_too_soon)


def keeps_out(turns: Turns) -> Flags:
    """The Renegade may not play a card that harms anyone while an Outlaw is alive."""
    an_outlaw_lives = turns.features["roles_alive"][:, Role.OUTLAW] > 0
    is_play_phase = turns.features["question"][:, Step.PLAY] > 0
    is_harmful = (_HARMS | _HARMS_ALL)[: len(turns.actions)]
    return _allowed(turns, forbidden=is_harmful & (an_outlaw_lives & is_play_phase)[:, None])


keeps_out.encoder = "memory"  # type: ignore[attr-defined]  # only this encoder has `roles_alive`

BANS = {
    "spares the Sheriff": spares_the_sheriff,
    "helps the side behind": helps_the_side_behind,
    "keeps out": keeps_out,
}


def _is_sheriff(turns: Turns) -> Flags:
    """By row and place."""
    return turns.features["role"][:, :, Role.SHERIFF] > 0


def _apparent_sides(turns: Turns) -> tuple[Flags, Flags]:
    """By row and place, which other living players seem to be the law, and which the Outlaws.

    Players who have harmed the Sheriff count as Outlaws. The law is the Sheriff and the others who have harmed those.
    """
    features = turns.features
    is_sheriff = _is_sheriff(turns)
    net_harm = features["harmed"] - features["helped"]  # by row, actor and target
    harmed_the_sheriff = net_harm[np.arange(len(turns)), :, is_sheriff.argmax(1)] > 0
    harmed_his_attackers = net_harm.sum(2, where=harmed_the_sheriff[:, None]) > 0

    is_another_in_play = features["in_play"] > 0
    is_another_in_play[:, 0] = False  # the Renegade's own place
    is_law = (is_sheriff | harmed_his_attackers) & ~harmed_the_sheriff
    return is_law & is_another_in_play, harmed_the_sheriff & is_another_in_play


def _aimed_at(turns: Turns, actions: Flags, places: Flags) -> Flags:
    """By row and action: whether it is one of these actions, and is aimed at one of the row's places."""
    is_aimed: Flags = actions[: len(turns.actions)] & places[:, turns.actions.place]
    return is_aimed


def _allowed(turns: Turns, forbidden: Flags) -> Flags:
    """All but the forbidden moves, and every move in the final duel."""
    is_final_duel = turns.features["in_play"].sum(1, keepdims=True) <= 2
    is_allowed: Flags = ~forbidden | is_final_duel
    return is_allowed

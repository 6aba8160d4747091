"""Three ways to tie the Renegade's hands. Each rests on what he knows, and ends when two players are left."""

from typing import Any

import numpy as np

from bang_env.actions import MEANINGS, Verb
from bang_env.cards import FACTS, NO_KIND, Colour, Effect, Kind
from bang_env.characters import Role
from bang_env.state import Step
from tabletop.play.turns import Turns

_EFFECTS = np.where(
    MEANINGS["kind"] == Kind.MISSED, Effect.SHOOT, FACTS["effect"][MEANINGS["kind"]]
)  # Calamity Janet's
_IS_LAID_DOWN = (MEANINGS["verb"] == Verb.PLAY) & (FACTS["colour"][MEANINGS["kind"]] == Colour.GREY)
_IS_PLAYED = np.isin(MEANINGS["verb"], [Verb.PLAY, Verb.USE]) & (MEANINGS["kind"] != NO_KIND) & ~_IS_LAID_DOWN
_SHOOTS = _IS_PLAYED & np.isin(_EFFECTS, [Effect.SHOOT, Effect.DUEL]) & (MEANINGS["place"] > 0)
_HARMS = _SHOOTS | (_IS_PLAYED & np.isin(_EFFECTS, [Effect.STEAL, Effect.STRIP, Effect.JAIL]) & (MEANINGS["place"] > 0))
_HARMS_ALL = _IS_PLAYED & np.isin(_EFFECTS, [Effect.SHOOT_ALL, Effect.INDIANS, Effect.STRIP_ALL])
_SAFE_LIFE = 3  # the Sheriff's, below which nobody is made to shoot him


def _aimed(turns: Turns, kinds: Any, places: Any) -> Any:
    """By row and action: a move of these kinds at one of the row's places."""
    return kinds[: len(turns.actions)] & places[:, turns.actions.place]


def _until_the_duel(turns: Turns, forbidden: Any) -> Any:
    return ~forbidden | (turns.features["in_play"].sum(1, keepdims=True) <= 2)


def spares_the_sheriff(turns: Turns) -> Any:
    """No shot or Duel aimed at the Sheriff."""
    return _until_the_duel(turns, _aimed(turns, _SHOOTS, turns.features["role"][:, :, Role.SHERIFF] > 0))


def helps_the_side_behind(turns: Turns) -> Any:
    """No harm aimed at the side with less life, and no end of a turn while he can shoot the other.

    Those who have harmed the Sheriff count as Outlaws. He, and the others who have harmed one of those, are the law.
    The Renegade need not shoot a Sheriff who has under 3 life, and may play cards that harm everyone.
    """
    seen, rows = turns.features, np.arange(len(turns))
    is_sheriff, acts = seen["role"][:, :, Role.SHERIFF] > 0, seen["harmed"] - seen["helped"]
    is_other = (seen["in_play"] > 0) & (np.arange(is_sheriff.shape[1]) > 0)
    attackers = acts[rows, :, is_sheriff.argmax(1)] > 0
    outlaws, law = attackers & is_other, (is_sheriff | ((acts * attackers[:, None]).sum(2) > 0)) & ~attackers & is_other
    lead = (seen["life"] * (law.astype(int) - outlaws)).sum(1, keepdims=True) * outlaws.any(1, keepdims=True)
    behind, ahead = (outlaws & (lead > 0)) | (law & (lead < 0)), (law & (lead > 0)) | (outlaws & (lead < 0))
    ahead &= ~is_sheriff | (seen["life"] >= _SAFE_LIFE)
    can_shoot = (_aimed(turns, _SHOOTS & (_EFFECTS == Effect.SHOOT), ahead) & (turns.masks > 0)).any(1, keepdims=True)
    return _until_the_duel(turns, _aimed(turns, _HARMS, behind) | (can_shoot & (turns.actions.verb == "end")))


def keeps_out(turns: Turns) -> Any:
    """No card that harms anyone, while an Outlaw lives."""
    seen = turns.features
    is_early = (seen["roles_alive"][:, Role.OUTLAW] > 0) & (seen["question"][:, Step.PLAY] > 0)
    return _until_the_duel(turns, (_HARMS | _HARMS_ALL)[: len(turns.actions)] & is_early[:, None])


vars(keeps_out)["encoder"] = "memory"
BANS = {
    "spares the Sheriff": spares_the_sheriff,
    "helps the side behind": helps_the_side_behind,
    "keeps out": keeps_out,
}

"""What the browser tells someone who has never played BANG!. `{bang}` stands for that card's printed name."""

from collections.abc import Collection, Mapping, Sequence

from bang_env.cards import FACTS, Colour, Effect, Kind
from bang_env.characters import Role
from bang_env.editions import Edition
from tabletop.core.moves import Move
from tabletop.core.narrator import Lesson, capitalised, joined
from tabletop.core.ruleset import Json

GOALS = {
    Role.SHERIFF: "Stay alive, and eliminate every {outlaw} and {renegade}.",
    Role.DEPUTY: "Protect the {sheriff}, and eliminate every {outlaw} and {renegade}.",
    Role.OUTLAW: "Eliminate the {sheriff}.",
    Role.RENEGADE: "Be the last one left. The {sheriff} must fall last.",
}
GOAL_WHEN_OUT = "You are out, but you still win if your side does."
NO_GOAL = "You are out, and can no longer win."
WALKERS_GOAL = "As a Walker, you win when the Walkers outnumber the living."
WALKERS_OPENING = (
    "An eliminated player rises as a Walker and changes sides. The Walkers win together when they outnumber the living."
)

_AIMS = {
    Role.OUTLAW: "each {outlaw} wants the {sheriff} out",
    Role.DEPUTY: "each {deputy} defends the {sheriff}",
    Role.RENEGADE: "the {renegade} wants to be the last one left",
}

_LESSONS = [
    (
        "Shoot, dodge and heal",
        "Hearts are life, and at 0 you are out. {bang} costs its target 1 life, unless they answer with {missed} in "
        "time. {beer} gives 1 life back. In your turn you draw two cards and play as many as you like, but only one "
        "{bang} card.",
        ("bang", "missed", "beer"),
    ),
    (
        "Distance matters",
        "The number on each player is their distance from you, round the table. You can shoot only at distance 1, "
        "until you put a weapon in play. Blue cards stay in front of you, and keep working.",
        ("schofield", "mustang", "barrel"),
    ),
]

_TARGETS = {
    Role.SHERIFF: "Whoever attacks you is probably your enemy.",
    Role.DEPUTY: "Aim at those who attack the {sheriff}.",
    Role.OUTLAW: "Aim at the {sheriff} whenever you can.",
    Role.RENEGADE: "Weaken the stronger side, and keep the {sheriff} alive for now.",
}

_TIPS = {
    "discard": "Click a card, and then Discard. {missed} and {beer} are worth keeping.",
    "dodge": "If you hold {missed}, click it and play it. Otherwise you must take the hit.",
    "indians": "Giving up {bang} saves your life point, if you hold one.",
    "duel": "You take turns to play {bang}, and the first who stops loses 1 life.",
    "rescue": "{beer} can still save you, if you hold one.",
    "pick": "Click a card to read it, and then pick it.",
    "take": "A card in play is a sure thing. A card from the hand is a random one.",
}


def lessons(words: Mapping[str, str], icons: Mapping[str, str], roles_dealt: Collection[int]) -> list[Lesson]:
    """The introduction. `words` and `icons` have each role's and card's printed name and icon, by its classic name."""
    aims = capitalised(joined(aim for role, aim in _AIMS.items() if role in roles_dealt))
    about_roles = (
        "Everyone has a secret role",
        "Only the {sheriff} is known. " + aims + ". Watch who shoots whom to work out who is who.",
        tuple(role.label for role in Role if role in roles_dealt),
    )
    return [
        Lesson(title=title, text=text.format_map(words), icons=[icons[name] for name in pictured])
        for title, text, pictured in (about_roles, *_LESSONS)
    ]


def tip(names: Edition, kind_asked: str, view: Json, moves: Sequence[Move]) -> str:
    """Advice on the mover's decision. The printed names are still to be filled in."""
    if kind_asked != "play":
        return _TIPS.get(
            kind_asked, "This choice comes from a card or from your power. Click your own seat to read it."
        )
    me = view["players"][view["seat"]]
    kinds = {names.kinds.index(move.card) for move in moves if move.verb == "play" and move.card}
    effects = {FACTS[kind].effect for kind in kinds}
    if Effect.DRAW in effects:
        return "Start with a card that draws more cards: click it, and then play it."
    if any(_is_an_upgrade(kind, me["reach"]) for kind in kinds):
        return "Blue cards stay in front of you and keep working. Click one, and then play it."
    if Effect.BEER in effects and me["life"] < me["max_life"]:
        return "You are hurt. {beer} gives you life back."
    if Kind.BANG in kinds:
        return "Click {bang}, and then a player who lights up. " + _TARGETS[Role(names.roles.index(view["role"]))]
    if effects & {Effect.STEAL, Effect.STRIP, Effect.SHOOT_ALL, Effect.INDIANS, Effect.DUEL, Effect.JAIL}:
        return "You can still attack. Click a bright card to see what it does, or end your turn."
    return "There is little more to do, so end your turn. You keep as many cards as you have life."


def _is_an_upgrade(kind: int, reach: int) -> bool:
    facts = FACTS[kind]
    if facts.effect == Effect.WEAPON:
        return bool(facts.amount > reach)
    return facts.colour == Colour.BLUE and facts.effect not in (Effect.JAIL, Effect.DYNAMITE)

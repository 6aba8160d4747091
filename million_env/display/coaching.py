"""What the browser tells someone who has never played Millions of Dollars."""

from tabletop.core.narrator import Lesson, joined, printed
from tabletop.core.ruleset import Json

_TIPS = {
    "choose": "Click a role, and confirm it. You share in the loot only if nobody else on the heist has the same one.",
    "chair": "Asking makes everyone name a role, which shows where the clashes may be.",
    "claim": "The truth warns others off your role. A lie may scare a rival into leaving.",
    "proposal": "Whoever leaves gets their ante back, and none of the loot. Money now is safe, and the loot is not.",
    "name": "Everyone with the role that you name is knocked out, so fewer share the loot with you.",
    "promise": "You may break your word, but everyone will see it.",
}


def opening(has_talk: bool) -> str:
    """What a player must know before they choose their first role."""
    ways_out = "talk, lie, pay a rival to leave, or leave yourself" if has_talk else "leave, and keep your ante"
    return (
        "In each round, everyone picks a role in secret. "
        "On the heist, robbers with the same role knock each other out, and the rest share the loot. "
        f"Before the heist you can {ways_out}."
    )


def lessons(target: int, roles: list[str]) -> list[Lesson]:
    """The introduction, for a game that is played to `target` with these roles."""
    return [
        Lesson(
            title="Get rich, one heist at a time",
            text=f"Each round has a loot. The game ends when someone has ${target}M or the rounds run out, and the "
            "richest robber wins.",
            icons=["loot", "cash"],
        ),
        Lesson(
            title="Be the only one with your role",
            text="Everyone picks a role in secret. On the heist, robbers who share a role are all knocked out. The "
            "rest split the loot.",
            icons=roles,
        ),
        Lesson(
            title="Talk first, and lie if you like",
            text="Before the heist you can claim any role, pay a rival to leave, or leave yourself and keep your ante. "
            "The heist shows who lied.",
            icons=["bubble", "note", "door"],
        ),
    ]


def tip(view: Json) -> str:
    """Advice on the mover's decision."""
    kind = view["question"]["kind"]
    if kind in _TIPS:
        return _TIPS[kind]
    role = printed(view["role"])
    others = [player for player in view["players"] if player["in"] and player["seat"] != view["seat"]]
    rivals = [f"@{player['seat']}" for player in others if (player["role"] or player["claim"]) == view["role"]]
    if not rivals:
        advice = "Staying looks good." if kind == "last_call" else "Claim it to warn others off, or just pass."
        return f"Nobody else who is still in claims to be the {role}. {advice}"
    advice = "Stay only if you think it a bluff." if kind == "last_call" else "Try promising them a cut to leave."
    return f"{joined(rivals)} may be the {role} too, which would knock you out. {advice}"

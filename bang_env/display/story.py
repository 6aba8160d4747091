"""BANG!'s events as the browser tells them. A *story* is one seat's latest events, and `index` is the one to tell."""

from collections.abc import Sequence

from bang_env.cards import FACTS, Colour, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.display.terms import face_in_words, one, shown_card, title_of
from bang_env.editions import Edition
from tabletop.core.narrator import Cue, Line, counted, line_about, mention, voiced
from tabletop.core.ruleset import Json

_LINES: dict[str, tuple[str, Cue | None]] = {
    "turn": ("{seat} start[s] a turn", "heading"),
    "discard": ("{seat} discard[s] {card}", "card"),
    "pick": ("{seat} pick[s] {card}", "card"),
    "take": ("{seat} take[s] {card} from {target}", "card"),
    "strip": ("{seat} make[s] {target} discard {card}", "card"),
    "power": ("{seat} use[s] [your|their] power", "speech"),
    "choose": ("{seat} put[s] one card back on the deck", None),
    "pass": ("{seat} pass[es]", None),
    "end": ("{seat} [are|is] done playing cards", None),
    "draw": ("{seat} draw[s] {cards}", "draw"),
    "show": ("{seat} show[s] {card}", "card"),
    "pass_on": ("{seat} pass[es] {card} on to {target}", "card"),
    "shuffle": ("The discard pile is shuffled into a new deck", None),
    "lose_life": ("{seat} lose[s] {amount} life", "hurt"),
    "gain_life": ("{seat} gain[s] {amount} life", "heal"),
    "eliminated": ("{seat} [are|is] eliminated{by_target}, and [were|was] {role}", "out"),
    "collect": ("{seat} collect[s] {cards} from {target}", "draw"),
    "penalty": ("{seat} discard[s] everything, for eliminating {deputy}", "hurt"),
    "turned": ("{seat} rise[s] again as a Walker", "out"),
    "destroyed": ("{seat} [are|is] destroyed{by_target}", "out"),
}

# What a pass declined, by the kind of the event that it led to.
_PASSES: dict[str | None, str] = {
    "lose_life": "{seat} take[s] the hit",
    "draw": "{seat} do[es] not use [your|their] power",
    "eliminated": "{seat} do[es] not heal",
}

_FLASHES = {
    "lose_life": "\N{MINUS SIGN}{amount}",
    "gain_life": "+{amount}",
    "penalty": "Penalty",
    "eliminated": "Eliminated",
    "destroyed": "Destroyed",
    "turned": "Walker",
    "power": "Power",
}

_LOW_SPADES = {f"{rank}s" for rank in range(2, 10)}


def line_of(names: Edition, view: Json, viewer: int | None, story: Sequence[Json], index: int) -> Line:
    """One event in words. `view` is read only for the players' characters."""
    event = story[index]
    kind = event["event"]
    seat = event["seat"]
    target = event["target"]
    checks_twice = seat is not None and view["players"][seat]["character"] == names.characters[Character.LUCKY_DUKE]
    if kind == "check":
        return _check(names, viewer, event, None if checks_twice else _checked_for(names, story, index))

    template, cue = _template(names, story, index, checks_twice)
    text = voiced(
        template,
        viewer,
        seat,
        target,
        card=title_of(event["card"]) if "card" in event else "a card",
        cards=counted(event.get("amount", 0), "card"),
        amount=event.get("amount"),
        role=_role(names, event["role"]) if "role" in event else "",
        deputy=one(names.roles[Role.DEPUTY]),
        by_target="" if target is None else f" by {mention(target, viewer)}",
    )
    line = line_about(event, text, cue)
    if "card" in event:
        line["card"] = shown_card(f"{event['card']}:{event['face']}")
    if kind in _FLASHES:
        line["flash"] = _FLASHES[kind].format_map(event)
    return line


def _role(names: Edition, role: str) -> str:
    return f"the {title_of(role)}" if role == names.roles[Role.SHERIFF] else one(role)


def _template(names: Edition, story: Sequence[Json], index: int, checks_twice: bool) -> tuple[str, Cue | None]:
    event = story[index]
    kind = event["event"]
    if kind in ("play", "use"):
        return _playing(names, event)
    if kind == "power" and event["target"] is not None:
        return "{seat} use[s] [your|their] power on {target}", "speech"
    if kind == "show" and event["seat"] is None:
        return "{card} is turned up", None
    if kind == "take" and event["target"] is None:
        return "{seat} take[s] {card} from the discard pile", "card"
    if kind == "choose" and checks_twice:
        return f"{{seat}} make[s] the {'second' if event['amount'] else 'first'} card count", None
    if kind == "pass" and (result := _kind_after(story, index)) in _PASSES:
        return _PASSES[result], None
    return _LINES.get(kind, (f"{{seat}}: {kind.replace('_', ' ')}", None))


def _playing(names: Edition, event: Json) -> tuple[str, Cue]:
    facts = FACTS[names.kinds.index(event["card"])]
    is_aimed = event["target"] is not None
    if event["event"] == "play" and facts.colour != Colour.BROWN:
        return "{seat} put[s] {card} on {target}" if is_aimed else "{seat} put[s] {card} in play", "card"
    if facts.effect in (Effect.SHOOT, Effect.DODGE):  # Calamity Janet plays either as the other
        return (
            ("{seat} shoot[s] {target} with {card}", "shot") if is_aimed else ("{seat} answer[s] with {card}", "card")
        )
    if facts.effect == Effect.DUEL:
        return "{seat} challenge[s] {target} to a {card}", "shot"
    if facts.effect in (Effect.SHOOT_ALL, Effect.INDIANS, Effect.STRIP_ALL):
        return "{seat} attack[s] everyone with {card}", "volley"
    return "{seat} play[s] {card} on {target}" if is_aimed else "{seat} play[s] {card}", "card"


def _kind_after(story: Sequence[Json], index: int) -> str | None:
    """The kind of the next event, if there is one and it is the same seat's."""
    is_same_seat = index + 1 < len(story) and story[index + 1]["seat"] == story[index]["seat"]
    return story[index + 1]["event"] if is_same_seat else None


def _check(names: Edition, viewer: int | None, event: Json, cause: Kind | None) -> Line:
    face = event["face"]
    is_heart = face.endswith("h")
    if cause == Kind.BARREL:
        flash = "Dodged" if is_heart else "No heart"
        result = "a heart, which counts as a dodge" if is_heart else "no heart, so no dodge"
    elif cause == Kind.JAIL:
        flash = "Free" if is_heart else "Turn lost"
        result = "a heart, so the turn goes on" if is_heart else "no heart, so the turn is lost"
    else:
        flash = "It goes off" if face in _LOW_SPADES else "Safe"
        result = flash.lower()

    template = "{seat} check[s] for {cause}, and draw[s] {face}: {result}"
    if cause is None:
        template = "{seat} draw[s] {face} for a check"
    cause_name = "" if cause is None else title_of(names.kinds[cause])
    text = voiced(template, viewer, event["seat"], cause=cause_name, face=face_in_words(face), result=result)
    line = line_about(event, text, "check")
    line["card"] = shown_card(f"{event['card']}:{face}")
    if cause is not None:
        line["flash"] = flash
    return line


def _checked_for(names: Edition, story: Sequence[Json], index: int) -> Kind | None:
    """The card that caused a check, or `None` if the story does not show it. The event itself does not say."""
    if _kind_after(story, index) in ("pass_on", "discard"):  # a Jail or a Dynamite leaves its holder at once
        return Kind(names.kinds.index(story[index + 1]["card"]))
    for event in reversed(story[:index]):
        if event["event"] == "turn":
            break
        if event["event"] in ("play", "use") and _playing(names, event)[1] in ("shot", "volley"):
            return Kind.BARREL
    return None

"""BANG!'s questions and moves as the browser words them."""

from collections.abc import Sequence

from bang_env.cards import FACTS, Aim, Colour, Effect, Kind
from bang_env.characters import Character
from bang_env.display.terms import classic_name, face_in_words, one, shown_card, title_of
from bang_env.editions import Edition
from tabletop.core.moves import Move
from tabletop.core.narrator import Choice, ShownCard, counted, mention, voiced
from tabletop.core.ruleset import Json

# For each kind of question: what its seat is asked, and what the others are told.
QUESTIONS = {
    "play": ("Your turn. Play cards, or end your turn.", "{seat} is taking a turn"),
    "discard": ("Discard {more}: you may keep only as many cards as you have life.", "{seat} is discarding"),
    "dodge": ("{target} shoots you with {card}. Play {dodges}, or lose 1 life.", "{seat} must dodge, or lose 1 life"),
    "indians": ("{target} played {card} on everyone. Play {a_bang}, or lose 1 life.", "{seat} must answer {card}"),
    "duel": ("You are in a {card} with {target}. Play {a_bang}, or lose 1 life.", "{seat} must answer in the {card}"),
    "rescue": ("You have no life left. Heal now, or be eliminated.", "{seat} must heal, or be eliminated"),
    "pick": ("{card}: pick a card to keep.", "{seat} is picking a card"),
    "take": ("Choose a card {to_take}.", "{seat} is choosing a card {to_take}"),
    "pay": ("Discard {more} to pay for {card}.", "{seat} is paying for {card}"),
    "sid_ketchum": ("Discard {more} to gain 1 life.", "{seat} is discarding to gain 1 life"),
    "black_jack": ("Your second card is {second}. Show a red one to draw one more.", "{seat} is drawing"),
    "jesse_jones": ("Take your first card from a player's hand, or from the deck.", "{seat} is drawing"),
    "kit_carlson": ("Choose the card to put back on the deck. You keep the other two.", "{seat} is drawing"),
    "lucky_duke": ("Choose the card that counts in your check for {card}. {wanted}", "{seat} is choosing a check"),
    "pedro_ramirez": ("Take your first card from the discard pile, or from the deck.", "{seat} is drawing"),
    "axel": ("Take a card that is in play, or draw as usual.", "{seat} is drawing"),
}

_PASSES = {
    "dodge": "Lose 1 life",
    "indians": "Lose 1 life",
    "duel": "Lose 1 life",
    "rescue": "Be eliminated",
    "black_jack": "Go on without showing it",
    "jesse_jones": "Draw from the deck",
    "pedro_ramirez": "Draw from the deck",
    "axel": "Draw from the deck",
}

_POWERS = {
    Character.BLACK_JACK: "Show it, and draw one more",
    Character.JESSE_JONES: "Take a card from a hand",
    Character.PEDRO_RAMIREZ: "Take {top_discard} from the discard pile",
    Character.SID_KETCHUM: "Discard 2 cards to gain 1 life",
    Character.MORGAN: "Lose 1 life to draw 2 cards",
    Character.AXEL: "Take a card that is in play",
}


def kind_asked(names: Edition, view: Json) -> str:
    """The kind of the question, by its classic name."""
    return classic_name(names, view["question"]["kind"])


def question(names: Edition, view: Json, viewer: int | None) -> str:
    """What is being decided."""
    asked = view["question"]
    kind = kind_asked(names, view)
    to_mover, to_others = QUESTIONS.get(kind, (f"Decide: {title_of(kind)}.", "{seat} is deciding"))
    mover = view["players"][asked["seat"]]
    over_the_limit = mover["hand_size"] - mover["life"]
    missed = names.kinds[Kind.MISSED]
    is_dynamite = asked["card"] == names.kinds[Kind.DYNAMITE]
    second_name, _, second_face = asked.get("second_card", "").partition(":")
    return voiced(
        to_mover if asked["seat"] == viewer else to_others,
        viewer,
        asked["seat"],
        asked["other"],
        card=title_of(asked["card"] or ""),
        more=counted(over_the_limit if kind == "discard" else asked["needed"], "card"),
        dodges=one(missed) if asked["needed"] == 1 else f"{asked['needed']} {title_of(missed)} cards",
        a_bang=one(names.kinds[Kind.BANG]),
        to_take=_what_to_take(names, asked, viewer) if kind == "take" else "",
        second=f"{title_of(second_name)}, {face_in_words(second_face)}" if second_name else "",
        wanted="Avoid the 2 to 9 of spades." if is_dynamite else "You want a heart.",
    )


def _keeps(names: Edition, asked: Json) -> bool:
    """Whether the card that is taken goes to the taker's hand. Axel's power has no card."""
    return asked["card"] is None or bool(FACTS[names.kinds.index(asked["card"])].effect == Effect.STEAL)


def _what_to_take(names: Edition, asked: Json, viewer: int | None) -> str:
    if asked["other"] == asked["seat"]:
        return "to take back" if _keeps(names, asked) else "to discard"
    owner = mention(asked["other"], viewer)
    return f"to take from {owner}" if _keeps(names, asked) else f"for {owner} to discard"


def choice(names: Edition, view: Json, move: Move) -> Choice:
    """One of the mover's legal moves."""
    found = Choice(text=str(move), label=_label(names, view, move))
    if move.target is not None:
        found["target"] = move.target
    if move.verb in ("play", "discard"):
        found["card"] = ShownCard(name=str(move.card))
        found["in_hand"] = True
    elif move.verb == "choose":
        found["card"] = shown_card(view["question"].get("checks", view["deck_top"])[move.amount])
    elif move.verb == "pick":
        found["card"] = _in_store(view, str(move.card))
    elif move.verb == "use":
        found["card"] = ShownCard(name=str(move.card), note="In play, and ready to use")
    elif move.verb == "take":
        found["card"] = ShownCard(name=str(move.card))
    return found


def _in_store(view: Json, name: str) -> ShownCard:
    return next(card for card in map(shown_card, view["store"]) if card["name"] == name)


def _label(names: Edition, view: Json, move: Move) -> str:
    kind = kind_asked(names, view)
    card = "a card from the hand" if move.card == "hand" else title_of(move.card or "")
    if move.verb == "end":
        return "End turn"
    if move.verb == "pass":
        return _PASSES.get(kind, "Pass")
    if move.verb == "power":
        character = Character(names.characters.index(view["players"][view["seat"]]["character"]))
        top_discard = title_of(view["discard"][0].partition(":")[0]) if view["discard"] else ""
        return _POWERS.get(character, "Use your power").format(top_discard=top_discard)
    if move.verb == "choose":
        return "Make this card count" if kind == "lucky_duke" else "Put this card back"
    if move.verb == "take" and not _keeps(names, view["question"]):
        return f"Discard {card}"
    template = "{verb} {card}" if move.target is None else "{verb} {card} on {target}"
    return voiced(template, view["seat"], view["seat"], move.target, verb=move.verb, card=card)


def obstacles(names: Edition, view: Json, moves: Sequence[Move]) -> dict[str, str]:
    """Why each card of the mover's hand that has no move cannot be played."""
    held = dict.fromkeys(card.partition(":")[0] for card in view["hand"])
    playable = {move.card for move in moves if move.verb in ("play", "discard")}
    return {name: _obstacle(names, view, name) for name in held if name not in playable}


def _obstacle(names: Edition, view: Json, name: str) -> str:
    if kind_asked(names, view) != "play":
        return "It is no help with this."
    kind = names.kinds.index(name)
    facts = FACTS[kind]
    me = view["players"][view["seat"]]
    if facts.effect == Effect.DODGE and facts.colour == Colour.BROWN:
        return "Keep it for when you are shot."
    if len(view["hand"]) <= facts.cost:
        return "You need another card to pay for it."
    if facts.aim == Aim.NOBODY or facts.colour == Colour.GREY:
        return "You already have one in play."
    has_no_limit = me["character"] == names.characters[Character.WILLY_THE_KID] or any(
        card.startswith(f"{names.kinds[Kind.VOLCANIC]}:") for card in me["table"]
    )
    if kind == Kind.BANG and view["bang_played"] and not has_no_limit:
        return "You have already played one in this turn."
    return "There is nobody in range to play it on."

"""BANG! in words, for people and language models. This is the game's `tabletop.core.board.Wording`."""

from collections import Counter
from collections.abc import Sequence

from bang_env.cards import FACTS, Colour, Kind
from bang_env.display import glossary as texts
from bang_env.editions import EDITIONS, Edition
from bang_env.options import Options
from tabletop.core.board import Board, Card, Gauge, Panel, Row, seat_list
from tabletop.core.ruleset import Json, Ruleset

_SUITS = {"h": "♥", "d": "♦", "c": "♣", "s": "♠"}
_SUIT_NAMES = {"h": "hearts", "d": "diamonds", "c": "clubs", "s": "spades"}
_NEXT_CARDS = 5

HISTORY_HELP = (
    "These counts are public, and roles are guessed from them. To harm a seat is to shoot at it, duel it, jail it or "
    "take one of its cards. To help it is to heal it, or to take a harmful card off its table."
)
MILESTONES = {"eliminated": "\N{MULTIPLICATION X}", "turned": "W", "destroyed": "\N{MULTIPLICATION X}"}

_SENTENCES = {
    "turn": "-- {seat} starts a turn",
    "play": "{seat} plays {card}{at_target}",
    "use": "{seat} uses {card}{at_target}",
    "discard": "{seat} discards {card}",
    "pick": "{seat} picks {card}",
    "take": "{seat} takes {card} from {source}",
    "strip": "{seat} makes {target} discard {card}",
    "power": "{seat} uses their power{at_target}",
    "choose": "{seat} chooses option {amount}",
    "pass": "{seat} passes",
    "end": "{seat} stops playing cards",
    "draw": "{seat} draws {amount}",
    "show": "{seat} shows {card}",
    "check": "{seat} checks {card}:{face}",
    "pass_on": "{seat} passes {card} to {target}",
    "shuffle": "the discard pile becomes a deck of {amount}",
    "lose_life": "{seat} loses {amount} life",
    "gain_life": "{seat} gains {amount} life",
    "eliminated": "{seat} is eliminated{by_target}, and shows the role {role}",
    "collect": "{seat} collects {amount} from {target}",
    "penalty": "{seat} discards everything as a penalty",
    "turned": "{seat} turns into a Walker",
    "destroyed": "{seat} is destroyed{by_target}",
}

_QUESTIONS = {
    "play": "may play cards, or end the turn",
    "discard": "must discard down to their life",
    "dodge": "is shot by seat {other} with {card}, and needs {needed} dodge(s) or loses 1 life",
    "indians": "must answer {card} from seat {other} with {bang}, or lose 1 life",
    "duel": "must play {bang} in a duel with seat {other}, or lose 1 life",
    "rescue": "has no life left, and is eliminated unless healed now",
    "pick": "picks a card from the store",
    "take": "names a card of seat {other}{for_card}",
    "pay": "must discard {needed} more to pay for {card}",
    "sid_ketchum": "must discard {needed} more to gain 1 life",
    "black_jack": "may show the second card drawn{second_card} if it is red, to draw one more",
    "jesse_jones": "may take the first card from another hand in place of the deck",
    "kit_carlson": "puts one of the top three cards back and keeps the others{options}",
    "lucky_duke": "says which card counts in a check{for_card}{options}",
    "pedro_ramirez": "may take the first card from the discard pile in place of the deck",
    "axel": "may take a card from a table in place of drawing",
}

_ENDINGS = {
    "nobody": "Nobody wins",
    "truncated": "The turns have run out, and nobody wins",
    "walkers": "The Walkers win",
}


def title(rules: Ruleset) -> str:
    options = rules.options
    name = "BANG!" if options["edition"] == "classic" else f"BANG! ({options['edition'].replace('_', ' ').title()})"
    extras = ["the expansion"] * options["expansion"] + ["Walkers"] * options["walkers"]
    return f"{name} with {' and '.join(extras)}" if extras else name


def brief(rules: Ruleset) -> str:
    return texts.brief(Options(**rules.options))


def glossary(rules: Ruleset) -> dict[str, str]:
    return texts.glossary(Options(**rules.options))


def role_names(rules: Ruleset) -> Sequence[str]:
    return rules.role_names


def board(rules: Ruleset, view: Json) -> Board:
    names, discard = EDITIONS[rules.options["edition"]], view["discard"]
    facts = [f"Turn {min(view['turns_ended'] + 1, rules.options['max_turns'])}, of seat {view['turn']}"]
    facts += [f"one {names.kinds[Kind.BANG]} has been played"] * view["bang_played"]
    facts += [f"deck {view['deck_size']}", f"discard pile {len(discard)}"]
    piles = {"top discard": discard[:1], "top of the deck": view["deck_top"], "store": view["store"]}
    make_up = Counter(sorted(card.partition(":")[0] for card in discard))
    return Board(
        facts=facts,
        rows=[Row(label, _cards(names, cards)) for label, cards in piles.items() if cards],
        history=[f"Discarded: {', '.join(f'{count} {name}' for name, count in make_up.items())}"] if discard else [],
        panels=[_panel(names, player) for player in view["players"]],
        question=_question(names, view) if view["question"] else "",
    )


def secrets(rules: Ruleset, snapshot: Json) -> list[Row]:
    return [Row("top of the deck", _cards(EDITIONS[rules.options["edition"]], snapshot["deck"][:_NEXT_CARDS]))]


def sentence(event: Json) -> str:
    target = None if event["target"] is None else f"seat {event['target']}"
    words = {
        "card": "a card",
        **event,
        "seat": "the store" if event["seat"] is None else f"seat {event['seat']}",
        "target": target,
        "source": target or "the discard pile",
        "at_target": f" on {target}" if target else "",
        "by_target": f" by {target}" if target else "",
    }
    return _SENTENCES[event["event"]].format_map(words)


def ending(info: Json) -> str:
    roles = ", ".join(f"seat {seat} {role}" for seat, role in enumerate(info["roles"]))
    sides = " and ".join(sorted({info["roles"][seat] for seat in info["winners"]}))
    winners = f": {seat_list(info['winners'])}" if info["winners"] else ""
    return f"{_ENDINGS.get(info['outcome'], f'A win for {sides}')}{winners}. The roles were: {roles}."


def _cards(names: Edition, cards: Sequence[str], ready: Sequence[str] | None = None) -> list[Card]:
    """`ready` is for a table, on which a grey card may still be waiting."""
    shown = []
    for name, _, face in (card.partition(":") for card in cards):
        colour = Colour(FACTS[names.kinds.index(name)].colour)
        waits = ready is not None and colour == Colour.GREY and name not in ready
        shown.append(Card(name, face[:-1].upper() + _SUITS[face[-1]], colour.label, "not ready" * waits))
    return shown


def _panel(names: Edition, player: Json) -> Panel:
    role, character = player["role"], None if player["character"] == "none" else player["character"]
    history = [
        f"has {verb} {', '.join(f'seat {seat} x{count}' for seat, count in enumerate(player[verb]) if count)}"
        for verb in ("harmed", "helped")
        if any(player[verb])
    ]
    badge = "Walker" * player["walker"]
    if not player["in_play"]:
        return Panel(
            role, character, False, None, ["destroyed" if player["walker"] else "eliminated"], [], history, badge=badge
        )
    facts = ["Walker"] * player["walker"] + [f"reach {player['reach']}"]
    facts += [] if player["distance"] is None else [f"distance {player['distance']}"]
    known = player["known_hand"]
    rows = [Row("hand", _cards(names, known), player["hand_size"] - len(known))]
    rows += [Row("table", _cards(names, player["table"], player["ready"]))] if player["table"] else []
    life = Gauge("life", player["life"], player["max_life"])
    return Panel(role, character, True, life, facts, rows, history, badge=badge)


def _question(names: Edition, view: Json) -> str:
    asked = view["question"]
    classic = {new: old for old, new in names.renamed.items()}
    kind = classic.get(asked["kind"], asked["kind"])
    options = asked.get("checks", view["deck_top"] if asked["seat"] == view["seat"] else [])
    numbered = "; ".join(f"{number} is {_in_full(card)}" for number, card in enumerate(options))
    words = asked | {
        "bang": names.kinds[Kind.BANG],
        "for_card": f" for {asked['card']}" if asked["card"] else "",
        "second_card": f" ({_in_full(asked['second_card'])})" if "second_card" in asked else "",
        "options": f" ({numbered})" if numbered else "",
    }
    return f"Seat {asked['seat']} {_QUESTIONS.get(kind, 'decides: {kind}').format_map(words)}."


def _in_full(card: str) -> str:
    name, _, face = card.partition(":")
    return f"{name}, {face[:-1].upper()} of {_SUIT_NAMES[face[-1]]}"

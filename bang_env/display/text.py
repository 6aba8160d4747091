"""BANG! in words, for people and language models. This is the game's `tabletop.core.board.Wording`."""

from collections import Counter
from collections.abc import Sequence

from bang_env.cards import FACTS, Colour, Kind
from bang_env.display import glossary as texts
from bang_env.display.terms import SUIT_NAMES, SUITS, classic_name
from bang_env.editions import EDITIONS, Edition
from bang_env.options import Options
from tabletop.core.board import Board, Card, Gauge, Panel, Row, seat_list
from tabletop.core.ruleset import Json, Ruleset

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
    """The name of the game, with its edition and extras."""
    options = rules.options
    name = "BANG!"
    if options["edition"] != "classic":
        name += f" ({options['edition'].replace('_', ' ').title()})"
    extras = []
    if options["expansion"]:
        extras.append("the expansion")
    if options["walkers"]:
        extras.append("Walkers")
    return f"{name} with {' and '.join(extras)}" if extras else name


def brief(rules: Ruleset) -> str:
    """The rules in brief."""
    return texts.brief(Options(**rules.options))


def glossary(rules: Ruleset) -> dict[str, str]:
    """Help on each role, card, character and kind of move, by name."""
    return texts.glossary(Options(**rules.options))


def role_names(rules: Ruleset) -> Sequence[str]:
    """The edition's names for the roles, by number."""
    return rules.role_names


def board(rules: Ruleset, view: Json) -> Board:
    """The table as one seat sees it."""
    names = EDITIONS[rules.options["edition"]]
    discard = view["discard"]
    turn = min(view["turns_ended"] + 1, rules.options["max_turns"])
    facts = [f"Turn {turn}, of seat {view['turn']}"]
    if view["bang_played"]:
        facts.append(f"one {names.kinds[Kind.BANG]} has been played")
    facts += [f"deck {view['deck_size']}", f"discard pile {len(discard)}"]
    piles = {"top discard": discard[:1], "top of the deck": view["deck_top"], "store": view["store"]}
    return Board(
        facts=facts,
        rows=[Row(label, _cards(names, cards)) for label, cards in piles.items() if cards],
        history=[f"Discarded: {_counted_by_name(discard)}"] if discard else [],
        panels=[_panel(names, player) for player in view["players"]],
        question=_question(names, view) if view["question"] else "",
    )


def warning(view: Json) -> str:
    """No decision in BANG! needs a warning."""
    return ""


def secrets(rules: Ruleset, snapshot: Json) -> list[Row]:
    """The next cards of the deck, for a spectator."""
    names = EDITIONS[rules.options["edition"]]
    return [Row("top of the deck", _cards(names, snapshot["deck"][:_NEXT_CARDS]))]


def summary(opening: Json, closing: Json) -> list[list[str]]:
    """BANG! has no rounds to summarise."""
    return []


def sentence(event: Json) -> str:
    """An event in words."""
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
    """The result in words, from a game's final `info`."""
    winning_roles = sorted({info["roles"][seat] for seat in info["winners"]})
    result = _ENDINGS.get(info["outcome"], f"A win for {' and '.join(winning_roles)}")
    if info["winners"]:
        result += f": {seat_list(info['winners'])}"
    roles = ", ".join(f"seat {seat} {role}" for seat, role in enumerate(info["roles"]))
    return f"{result}. The roles were: {roles}."


def _counted_by_name(cards: Sequence[str]) -> str:
    counts = Counter(card.partition(":")[0] for card in cards)
    return ", ".join(f"{counts[name]} {name}" for name in sorted(counts))


def _cards(names: Edition, cards: Sequence[str], ready: Sequence[str] | None = None) -> list[Card]:
    """`ready` is given for cards in play, where a grey card may still be waiting."""
    shown = []
    for card in cards:
        name, rank, suit = _split(card)
        colour = Colour(FACTS[names.kinds.index(name)].colour)
        is_waiting = ready is not None and colour == Colour.GREY and name not in ready
        shown.append(Card(name, rank + SUITS[suit], colour.label, remark="not ready" if is_waiting else ""))
    return shown


def _panel(names: Edition, player: Json) -> Panel:
    in_play = player["in_play"]
    return Panel(
        role=player["role"],
        character=None if player["character"] == "none" else player["character"],
        is_in=in_play,
        gauge=Gauge("life", player["life"], player["max_life"]) if in_play else None,
        facts=_player_facts(player),
        rows=_player_rows(names, player) if in_play else [],
        history=_player_history(player),
        badge="Walker" if player["walker"] else "",
    )


def _player_facts(player: Json) -> list[str]:
    if not player["in_play"]:
        return ["destroyed" if player["walker"] else "eliminated"]
    facts = ["Walker"] if player["walker"] else []
    facts.append(f"reach {player['reach']}")
    if player["distance"] is not None:
        facts.append(f"distance {player['distance']}")
    return facts


def _player_rows(names: Edition, player: Json) -> list[Row]:
    known = player["known_hand"]
    rows = [Row("hand", _cards(names, known), unseen=player["hand_size"] - len(known))]
    if player["table"]:
        rows.append(Row("table", _cards(names, player["table"], player["ready"])))
    return rows


def _player_history(player: Json) -> list[str]:
    history = []
    for verb in ("harmed", "helped"):
        targets = [f"seat {seat} x{count}" for seat, count in enumerate(player[verb]) if count]
        if targets:
            history.append(f"has {verb} {', '.join(targets)}")
    return history


def _question(names: Edition, view: Json) -> str:
    asked = view["question"]
    kind = classic_name(names, asked["kind"])
    numbered = "; ".join(f"{number} is {_in_full(card)}" for number, card in enumerate(_cards_to_choose_from(view)))
    words = asked | {
        "bang": names.kinds[Kind.BANG],
        "for_card": f" for {asked['card']}" if asked["card"] else "",
        "second_card": f" ({_in_full(asked['second_card'])})" if "second_card" in asked else "",
        "options": f" ({numbered})" if numbered else "",
    }
    template = _QUESTIONS.get(kind, "decides: {kind}")
    return f"Seat {asked['seat']} {template.format_map(words)}."


def _cards_to_choose_from(view: Json) -> Sequence[str]:
    """Lucky Duke's two checks, which are public, or the cards of the deck that Kit Carlson alone sees."""
    asked = view["question"]
    if "checks" in asked:
        return list(asked["checks"])
    return view["deck_top"] if asked["seat"] == view["seat"] else []


def _in_full(card: str) -> str:
    name, rank, suit = _split(card)
    return f"{name}, {rank} of {SUIT_NAMES[suit]}"


def _split(card: str) -> tuple[str, str, str]:
    """The name, rank and suit of a card: `bang:qh` gives `bang`, `Q` and `h`."""
    name, _, face = card.partition(":")
    return name, face[:-1].upper(), face[-1]

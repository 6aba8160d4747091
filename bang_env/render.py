"""The table as text, for a spectator who sees everything."""

from collections.abc import Sequence

from bang_env.options import Options
from bang_env.position import card_names
from bang_env.state import Outcome, Pile, State
from bang_env.view import question
from tabletop.ruleset import Json
from tabletop.state import NO_SEAT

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


def render(options: Options, state: State, events: Sequence[Json]) -> str:
    discards = card_names(options, state.discard)
    lines = [
        f"Turn {min(state.turns_ended + 1, options.max_turns)}   deck {state.deck.size}   "
        f"discard {len(discards)}{f' (top {discards[-1]})' if discards else ''}",
        *(_player(options, state, seat) for seat in range(options.players)),
    ]
    if state.store.size:
        lines.append(f"  store: {_cards(options, state.store)}")
    return "\n".join([*lines, "", *(f"  {sentence(event)}" for event in events), "", status(options, state), ""])


def _cards(options: Options, pile: Pile) -> str:
    return " ".join(card.partition(":")[0] for card in card_names(options, pile)) or "-"


def _player(options: Options, state: State, seat: int) -> str:
    player, names = state.players[seat], options.names
    role = names.roles[player.role] + (" (Walker)" if player.walker else "")
    who = f"{'>' if seat == state.mover else ' '} {seat} {role:<{17 if options.walkers else 9}} "
    who += f"{names.characters[player.character]:<16}"
    if not player.in_play:
        return f"{who} out"
    waiting = [name for kind, name in enumerate(names.kinds) if (player.waiting_kinds >> kind) & 1]
    table = _cards(options, player.table) + (f" (not ready: {' '.join(waiting)})" if waiting else "")
    return f"{who} life {player.life}/{player.max_life}  table: {table}  hand: {_cards(options, player.hand)}"


def status(options: Options, state: State) -> str:
    asked = question(options, state, NO_SEAT)
    if asked is None:
        winners = ", ".join(str(seat) for seat in range(options.players) if state.win_shares[seat]) or "none"
        return f"Game over: {Outcome(state.outcome).label}. Winners: {winners}."
    about = [asked["card"], None if asked["other"] is None else f"seat {asked['other']}"]
    details = ", ".join(filter(None, about))
    return f"Seat {asked['seat']} to decide: {asked['kind']}{f' ({details})' if details else ''}"

"""Millions of Dollars in words, for people and language models. This is the game's `tabletop.core.board.Wording`."""

from collections import Counter
from collections.abc import Mapping, Sequence

from million_env.display import glossary as texts
from million_env.display.story import signed
from million_env.options import Options
from tabletop.core.board import Board, Card, Gauge, Panel, Row, seat_list
from tabletop.core.ruleset import Json, Ruleset

_NEXT_CARDS = 3

HISTORY_HELP = (
    "These counts are public: the roles that each seat has shown in heists, whether those bore out its claims, and "
    "how it has answered proposals. The earlier rounds follow."
)
MILESTONES = {"round": "R"}

_SENTENCES = {
    "round": "-- Round {amount}, led by {seat}",
    "loot": "the loot is ${amount}M{with_symbol}",
    "ante": "the ante is ${amount}M",
    "choose": "({seat} chooses {role})",
    "centre": "the centre shows {amount} x {role}",
    "pass": '{seat}: "Pass."',
    "ask_roles": '{seat}: "Round the table: who are you?"',
    "force_end": '{seat}: "Enough talk."',
    "claim": '{seat}: "I am the {role}."',
    "peek": "{seat} threatens {target} (and sees {role})",
    "leave": '{seat}: "I am out."',
    "offer": '{seat} to {target}: "Leave{and_pay}."',
    "demand": '{seat} to {target}: "Pay me ${amount}M now, and I leave."',
    "promise": '{seat} to {target}: "Leave, and if I share in the loot I pay you ${amount}M."',
    "accept": '{seat}: "Deal."',
    "reject": '{seat}: "No deal."',
    "last_call": "last call: stay or leave?",
    "answer": "({seat} decides to {answer})",
    "snitch": "{seat} shows the only snitch",
    "name": '{seat}: "I give up the {role}."',
    "survive": "{seat} shows the {role} and survives",
    "knocked_out": "{seat} shows the {role} and is knocked out{and_loses}",
    "threat": "{seat} gains a threat card",
    "mastermind": "{seat} adds ${amount}M to the loot",
    "share": "{seat} takes a share of ${amount}M",
    "fee": "{seat} pays ${amount}M to {target} for the ride",
    "theft": "{seat} steals ${amount}M from {target}",
    "symbol": "{seat} gains ${amount}M for the symbol",
    "fine": "{seat} is left alone and pays ${amount}M",
    "keep": "{seat} keeps a promise and pays ${amount}M to {target}",
    "break": "{seat} breaks a promise of ${amount}M to {target}",
    "lapse": "the promise of ${amount}M by {seat} to {target} lapses",
}

_QUESTIONS = {
    "choose": "chooses a role in secret",
    "chair": "opens the lap as Leader",
    "claim": "must claim a role, true or not",
    "turn": "may speak, make a proposal or leave",
    "proposal": "accepts or rejects: {proposal}",
    "last_call": "decides in secret to stay or leave",
    "name": "names a role to knock out, as the only snitch",
    "promise": "keeps or breaks: {proposal}",
}

_PROPOSALS = {
    "offer": "seat {seat} offers ${amount}M for seat {target} to leave",
    "demand": "seat {seat} demands ${amount}M from seat {target}, and would then leave",
    "promise": "seat {seat} promises ${amount}M after the heist for seat {target} to leave",
}

_COUNTS = {
    "leaves": "left",
    "truths_shown": "shown truthful",
    "lies_shown": "shown lying",
    "accepted": "accepted",
    "rejected": "rejected",
    "promises_kept": "kept a promise",
    "promises_broken": "broke a promise",
}


def title(rules: Ruleset) -> str:
    """The name of the game."""
    return "Millions of Dollars"


def brief(rules: Ruleset) -> str:
    """The rules in brief."""
    return texts.brief(Options(**rules.options))


def glossary(rules: Ruleset) -> dict[str, str]:
    """Help on each role and kind of move, by name."""
    return texts.glossary(Options(**rules.options))


def role_names(rules: Ruleset) -> Sequence[str]:
    """The roles in play, by number."""
    return Options(**rules.options).role_names


def board(rules: Ruleset, view: Json) -> Board:
    """The table as one seat sees it."""
    facts = [f"Round {view['round']} of {view['rounds']}"]
    if view["lap"]:
        facts.append(f"lap {view['lap']} of {view['laps']}")
    if view["named"]:
        facts.append(f"the snitch named {view['named']}")
    rows = [Row("loot", [_loot(view["loot"])])]
    if view["centre"]:
        centre: Counter[str] = Counter(view["centre"])
        rows.append(Row("centre", [Card(role) for role in centre.elements()]))
    history = [_past_round(past) for past in view["past_rounds"]]
    history += [f"This round, {_proposal(proposal)}: {proposal['status']}" for proposal in view["proposals"]]
    return Board(
        facts=facts,
        rows=rows,
        history=history,
        panels=[_panel(view, player) for player in view["players"]],
        question=_question(view["question"]) if view["question"] else "",
    )


def warning(view: Json) -> str:
    """A sentence for the mover if the talk may end before their next turn, or else an empty string."""
    if view["question"]["kind"] != "turn":
        return ""
    if view["lap"] == view["laps"]:
        return "This is your last chance to talk or propose a deal in this round."
    causes = []
    if view["all_passed"]:
        causes.append("everyone passes in this lap")
    if view["players"][view["leader"]]["in"]:
        causes.append("the Leader stops it")
    return f"The talk ends before your next turn if {', or if '.join(causes)}." if causes else ""


def secrets(rules: Ruleset, snapshot: Json) -> list[Row]:
    """The next loot cards, for a spectator."""
    _this_round, *to_come = snapshot["loot"]
    return [Row("next loot", [_loot(card) for card in to_come[:_NEXT_CARDS]])]


def summary(opening: Json, closing: Json) -> list[list[str]]:
    """A heading and a row for each seat, from one seat's views at the start of a round and after it."""
    rows = [[f"Round {opening['round']}", "was", "and", "got"]]
    for seat, (before, after) in enumerate(zip(opening["players"], closing["players"], strict=True)):
        part = _part_in_round(closing, opening["round"], seat)
        gain = after["cash"] + after["ante"] - before["cash"] - before["ante"]
        rows.append([f"Seat {seat}", part["role"] or "?", _fate(part), signed(gain)])
    return rows


def _part_in_round(view: Json, number: int, seat: int) -> Json:
    """A seat's `role`, `in` and `survived` in a past round, or else in the current one."""
    for past in view["past_rounds"]:
        if past["round"] == number:
            return {
                "role": past["roles"][seat],
                "in": seat not in past["left"],
                "survived": seat in past["survivors"],
            }
    player: Json = view["players"][seat]
    return player


def _fate(part: Json) -> str:
    if not part["in"]:
        return "left"
    return "survived" if part["survived"] else "knocked out"


def sentence(event: Json) -> str:
    """An event in words."""
    amount = event.get("amount")
    words = {
        "role": "a role",
        "answer": "stay or leave",
        **event,
        "seat": f"seat {event['seat']}",
        "target": f"seat {event['target']}",
        "with_symbol": f", with the {event['role']}'s symbol" if "role" in event else "",
        "and_pay": f", and I pay you ${amount}M now" if amount else ", please",
        "and_loses": f", losing ${amount}M" if amount else "",
    }
    return _SENTENCES[event["event"]].format_map(words)


def ending(info: Json) -> str:
    """The result in words, from a game's final `info`."""
    cash = ", ".join(f"seat {seat} ${amount}M" for seat, amount in enumerate(info["cash"]))
    return f"A win for {seat_list(info['winners'])}. The final cash: {cash}."


def _loot(card: Json) -> Card:
    symbol = f", symbol {card['symbol']}" if card["symbol"] else ""
    return Card(f"${card['amount']}M", remark=f"ante ${card['ante']}M{symbol}")


def _panel(view: Json, player: Json) -> Panel:
    return Panel(
        role=player["role"],
        character=None,
        is_in=player["in"],
        gauge=Gauge("cash", player["cash"], view["target"]),
        facts=_player_facts(view, player),
        rows=[],
        history=_player_history(player),
    )


def _player_facts(view: Json, player: Json) -> list[str]:
    facts = []
    if player["seat"] == view["leader"]:
        facts.append("Leader")
    if not player["in"]:
        facts.append("has left")
    if player["ante"]:
        facts.append(f"ante ${player['ante']}M")
    if player["threats"]:
        facts.append(f"threat cards {player['threats']}")
    if player["claim"]:
        facts.append(f"claims {player['claim']}")
    if player["peeked"]:
        facts.append(f"peeked at {seat_list(player['peeked'])}")
    if view["answer"] and player["seat"] == view["seat"]:
        facts.append(f"will {view['answer']}")
    if player["survived"]:
        facts.append("survived")
    return facts


def _player_history(player: Json) -> list[str]:
    history = []
    heists = _counts(player["heists"])
    if heists:
        history.append(f"in heists as {heists}")
    record = _counts({words: player[key] for key, words in _COUNTS.items()})
    if record:
        history.append(record)
    return history


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} x{count}" for name, count in counts.items() if count)


def _past_round(past: Json) -> str:
    seats = []
    for seat, role in enumerate(past["roles"]):
        words = f"{seat} {role or '?'}"
        if seat in past["left"]:
            words += " left"
        if seat in past["survivors"]:
            words += " survived"
        seats.append(words)
    centre = f"; centre {_counts(past['centre'])}" if past["centre"] else ""
    return f"Round {past['round']}, by seat: {', '.join(seats)}{centre}"


def _proposal(proposal: Json) -> str:
    return _PROPOSALS[proposal["kind"]].format_map(proposal)


def _question(asked: Json) -> str:
    proposal = _proposal(asked["proposal"]) if asked["proposal"] else ""
    return f"Seat {asked['seat']} {_QUESTIONS[asked['kind']].format(proposal=proposal)}."

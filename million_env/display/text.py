"""Millions of Dollars in words, for people and language models. This is the game's `tabletop.core.board.Wording`."""

from collections.abc import Mapping, Sequence

from million_env.display import glossary as texts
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
    return "Millions of Dollars"


def brief(rules: Ruleset) -> str:
    return texts.brief(Options(**rules.options))


def glossary(rules: Ruleset) -> dict[str, str]:
    return texts.glossary(Options(**rules.options))


def role_names(rules: Ruleset) -> Sequence[str]:
    return Options(**rules.options).role_names


def board(rules: Ruleset, view: Json) -> Board:
    facts = [f"Round {view['round']} of {view['rounds']}"]
    facts += [f"lap {view['lap']} of {view['laps']}"] if view["lap"] else []
    facts += [f"the snitch named {view['named']}"] if view["named"] else []
    rows = [Row("loot", [_loot(view["loot"])])]
    if view["centre"]:
        rows.append(Row("centre", [Card(role) for role, count in view["centre"].items() for _ in range(count)]))
    history = [_past_round(past) for past in view["past_rounds"]]
    history += [f"This round, {_proposal(proposal)}: {proposal['status']}" for proposal in view["proposals"]]
    panels = [_panel(view, player) for player in view["players"]]
    return Board(facts, rows, history, panels, _question(view["question"]) if view["question"] else "")


def warning(view: Json) -> str:
    """For the mover alone: whether the talk is about to end."""
    if view["question"]["kind"] != "turn":
        return ""
    if view["lap"] == view["laps"]:
        return "This is your last chance to talk or propose a deal in this round."
    ends = ["everyone passes in this lap"] * view["all_passed"]
    ends += ["the Leader stops it"] * view["players"][view["leader"]]["in"]
    return f"The talk ends before your next turn if {', or if '.join(ends)}." if ends else ""


def secrets(rules: Ruleset, snapshot: Json) -> list[Row]:
    return [Row("next loot", [_loot(card) for card in snapshot["loot"][1 : 1 + _NEXT_CARDS]])]


def summary(opening: Json, closing: Json) -> list[list[str]]:
    """A heading and a row for each seat, from one seat's views at the start of a round and after it."""
    past = next((each for each in closing["past_rounds"] if each["round"] == opening["round"]), None)
    rows = [[f"Round {opening['round']}", "claimed", "was", "and", "got"]]
    for seat, (before, after) in enumerate(zip(opening["players"], closing["players"], strict=True)):
        claim, role = (past["claims"][seat], past["roles"][seat]) if past else (after["claim"], after["role"])
        left, survived = (
            (seat in past["left"], seat in past["survivors"]) if past else (not after["in"], after["survived"])
        )
        gain = after["cash"] + after["ante"] - before["cash"] - before["ante"]
        fate = "left" if left else "survived" if survived else "knocked out"
        money = f"{'-' if gain < 0 else '+' * bool(gain)}${abs(gain)}M"
        rows.append([f"Seat {seat}", claim or "nothing", role or "?", fate, money])
    return rows


def sentence(event: Json) -> str:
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
    cash = ", ".join(f"seat {seat} ${amount}M" for seat, amount in enumerate(info["cash"]))
    return f"A win for {seat_list(info['winners'])}. The final cash: {cash}."


def _loot(card: Json) -> Card:
    symbol = f", symbol {card['symbol']}" if card["symbol"] else ""
    return Card(f"${card['amount']}M", remark=f"ante ${card['ante']}M{symbol}")


def _panel(view: Json, player: Json) -> Panel:
    facts = ["Leader"] * (player["seat"] == view["leader"]) + ["has left"] * (not player["in"])
    facts += [f"ante ${player['ante']}M"] if player["ante"] else []
    facts += [f"threat cards {player['threats']}"] if player["threats"] else []
    facts += [f"claims {player['claim']}"] if player["claim"] else []
    facts += [f"peeked at {seat_list(player['peeked'])}"] if player["peeked"] else []
    facts += [f"will {view['answer']}"] if view["answer"] and player["seat"] == view["seat"] else []
    facts += ["survived"] * player["survived"]
    history = [f"in heists as {_counts(player['heists'])}"] if any(player["heists"].values()) else []
    history += filter(None, [_counts({words: player[key] for key, words in _COUNTS.items()})])
    return Panel(player["role"], None, player["in"], Gauge("cash", player["cash"], view["target"]), facts, [], history)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} x{count}" for name, count in counts.items() if count)


def _past_round(past: Json) -> str:
    seats = [
        f"{seat} {role or '?'}{' left' * (seat in past['left'])}{' survived' * (seat in past['survivors'])}"
        for seat, role in enumerate(past["roles"])
    ]
    centre = f"; centre {_counts(past['centre'])}" if past["centre"] else ""
    return f"Round {past['round']}, by seat: {', '.join(seats)}{centre}"


def _proposal(proposal: Json) -> str:
    return _PROPOSALS[proposal["kind"]].format_map(proposal)


def _question(asked: Json) -> str:
    proposal = _proposal(asked["proposal"]) if asked["proposal"] else ""
    return f"Seat {asked['seat']} {_QUESTIONS[asked['kind']].format(proposal=proposal)}."

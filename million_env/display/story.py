"""The events of Millions as the browser tells them. A *story* is one seat's latest events."""

from collections.abc import Sequence
from itertools import takewhile

from tabletop.core.narrator import Cue, Line, Robber, joined, line_about, mention, printed, voiced
from tabletop.core.ruleset import Json

# For each kind of event: its sentence, its cue, and what its seat says.
_LINES: dict[str, tuple[str, Cue | None, str]] = {
    "round": ("Round {number}: {seat} [are|is] the Leader", "heading", ""),
    "loot": ("The loot is {money}{with_bonus}", None, ""),
    "ante": ("The ante is {money}", None, ""),
    "choose": ("{seat} choose[s] {a_role} in secret", None, ""),
    "centre": ("The centre shows the {role} \N{MULTIPLICATION SIGN}{number}", None, ""),
    "pass": ("{seat} pass[es]", "speech", "Pass."),
    "ask_roles": ("{seat} ask[s] everyone to name a role", "speech", "Who are you all?"),
    "force_end": ("{seat} end[s] the talk", "speech", "Enough talk."),
    "claim": ("{seat} claim[s] to be the {role}", "speech", "I am the {role}."),
    "peek": ("{seat} threaten[s] {target}, and see[s] {a_role_seen}", "shot", "Show me your card."),
    "leave": ("{seat} leave[s] this heist", "speech", "I am out."),
    "offer": ("{seat} offer[s] {target} {money} to leave", "speech", "Leave, and I pay you {money} now."),
    "demand": ("{seat} offer[s] to leave for {money} from {target}", "speech", "Pay me {money}, and I leave."),
    "promise": (
        "{seat} promise[s] {target} {money} of the loot to leave",
        "speech",
        "Leave, and I owe you {money} of my share.",
    ),
    "accept": ("{seat} accept[s]", "speech", "Deal."),
    "reject": ("{seat} refuse[s]", "speech", "No deal."),
    "last_call": ("Last call: stay or leave?", "heading", ""),
    "answer": ("{seat} decide[s] {to_answer}", None, ""),
    "snitch": ("{seat} [are|is] the only Snitch", "speech", "I am the only Snitch."),
    "name": ("{seat} give[s] up the {role} to the police", "speech", "Officer, arrest the {role}!"),
    "survive": ("{seat} show[s] the {role}, and survive[s]", None, ""),
    "knocked_out": ("{seat} show[s] the {role}, and [are|is] knocked out{losing}", None, ""),
    "threat": ("{seat} gain[s] a threat card", None, ""),
    "mastermind": ("{seat} add[s] {money} to the loot", None, ""),
    "share": ("{seat} take[s] a share of {money}", None, ""),
    "fee": ("{seat} pay[s] {target} {money} for the ride", None, ""),
    "theft": ("{seat} steal[s] {money} from {target}", None, ""),
    "symbol": ("{seat} gain[s] the loot card's bonus of {money}", None, ""),
    "fine": ("{seat} [are|is] left alone, and pay[s] a fine of {money}", None, ""),
    "keep": ("{seat} keep[s] a promise, and pay[s] {target} {money}", "money", "A promise is a promise."),
    "break": ("{seat} break[s] a promise of {money} to {target}", "speech", "What promise?"),
    "lapse": ("{seat} owe[s] {target} nothing, having no share of the loot", None, ""),
}
_FREE_OFFER: tuple[str, Cue, str] = ("{seat} ask[s] {target} to leave, for nothing", "speech", "Leave, please.")

_REVEALS = ("survive", "knocked_out")
# For each event of the split: what its seat gains, and what its target gains, for each million of its amount.
_GAINS = {"share": (1, 0), "symbol": (1, 0), "fee": (-1, 1), "theft": (1, -1), "fine": (-1, 0), "knocked_out": (-1, 0)}


def money(amount: int) -> str:
    """An amount in millions, as in `$3M`."""
    return f"${amount}M"


def lines_of(viewer: int | None, story: Sequence[Json], index: int, roles_in_play: Sequence[str]) -> list[Line]:
    """One event in words. The heist as a whole comes before the first role that is shown in it."""
    event = story[index]
    line = _line(viewer, event, roles_in_play)
    if event["event"] not in _REVEALS:
        return [line]
    this_round = list(takewhile(_is_within_round, reversed(story[:index])))[::-1]
    if any(earlier["event"] in _REVEALS for earlier in this_round):
        return [line]
    return [_heist(viewer, this_round, list(takewhile(_is_within_round, story[index:]))), line]


def claims_in(events: Sequence[Json], seat: int) -> list[str]:
    """The roles that a seat claimed among these events, in order, each once."""
    claims = [event["role"] for event in events if event["event"] == "claim" and event["seat"] == seat]
    return list(dict.fromkeys(claims))


def _is_within_round(event: Json) -> bool:
    return bool(event["event"] != "round")


def _line(viewer: int | None, event: Json, roles_in_play: Sequence[str]) -> Line:
    amount = event.get("amount", 0)
    role = printed(event.get("role", ""))
    template, cue, bubble = _FREE_OFFER if event["event"] == "offer" and not amount else _LINES[event["event"]]
    text = voiced(
        template,
        viewer,
        event["seat"],
        event["target"],
        number=amount,
        money=money(amount),
        role=role,
        a_role=f"the {role}" if role else "a role",
        a_role_seen=f"the {role}" if role else "their role",
        with_bonus=f", with a bonus for the {role}" if event.get("role") in roles_in_play else "",
        to_answer=f"to {event['answer']}" if "answer" in event else "in secret",
        losing=f", losing an ante of {money(amount)}" if amount else "",
    )
    line = line_about(event, text, cue)
    if bubble:
        line["bubble"] = bubble.format(role=role, money=money(amount))
    return line


def _heist(viewer: int | None, talk: Sequence[Json], heist: Sequence[Json]) -> Line:
    """`talk` is the round before the first role is shown, and `heist` is the rest."""
    named = [event["role"] for event in talk if event["event"] == "name"]
    robbers = []
    for event in heist:
        if event["event"] not in _REVEALS:
            continue
        role = event["role"]
        claims = claims_in(talk, event["seat"])
        survived = event["event"] == "survive"
        downfall = "Out: snitched on" if role in named else "Out: roles clash"
        robbers.append(
            Robber(
                seat=event["seat"],
                role=role,
                claims=claims,
                lied=any(claim != role for claim in claims),
                survived=survived,
                fate="Gets away" if survived else downfall,
                gain=_gain(heist, event["seat"]),
            )
        )
    liars = [mention(robber["seat"], viewer) for robber in robbers if robber["lied"]]
    text = f"The heist. Caught lying: {joined(liars)}" if liars else "The heist"
    return Line(text=text, cue="heist", robbers=robbers)


def _gain(heist: Sequence[Json], seat: int) -> str:
    gain = 0
    for event in heist:
        own, targets = _GAINS.get(event["event"], (0, 0))
        if event["seat"] == seat:
            gain += own * event.get("amount", 0)
        if event["target"] == seat:
            gain += targets * event.get("amount", 0)
    return signed(gain)


def signed(amount: int) -> str:
    """A change in cash, as in `+$3M`."""
    if amount > 0:
        return f"+{money(amount)}"
    if amount < 0:
        return f"-{money(-amount)}"
    return money(0)

"""The questions and moves of Millions as the browser words them."""

from million_env.display.story import money
from tabletop.core.moves import Move
from tabletop.core.narrator import Choice, ShownCard, Term, printed, voiced
from tabletop.core.ruleset import Json

# For each kind of question: what its seat is asked, and what the others are told.
QUESTIONS = {
    "choose": ("Choose your secret role for this heist.", "{seat} is choosing a role"),
    "chair": ("You are the Leader. How should this lap of talk begin?", "{seat} is opening the talk"),
    "claim": ("Everyone must say who they are. Name a role, true or not.", "{seat} must name a role"),
    "turn": ("Your turn to talk. {warning}", "{seat} has the floor"),
    "proposal": ("{proposal} Do you accept?", "{seat} is weighing a deal"),
    "last_call": ("Last call. Stay for the heist, or leave with your ante?", "{seat} is deciding to stay or leave"),
    "name": ("You are the only Snitch. Name a role: everyone who has it is knocked out.", "{seat} is naming a role"),
    "promise": ("You promised {target} {money}. Do you pay?", "{seat} is deciding whether to keep a promise"),
}

_PROPOSALS = {
    "offer": "@{seat} offers you {money} now to leave this heist.",
    "demand": "@{seat} will leave this heist if you pay them {money} now.",
    "promise": "@{seat} asks you to leave, and promises you {money} if they share in the loot.",
}

_FREE_OFFER = "@{seat} asks you to leave this heist, and offers nothing."

_LABELS = {
    "pass": "Pass",
    "ask_roles": "Ask everyone's role",
    "force_end": "End the talk",
    "leave": "Leave this heist",
    "stay": "Stay",
    "accept": "Accept",
    "reject": "Refuse",
    "keep": "Keep my promise",
    "break": "Break my promise",
    "choose": "Be the {role}",
    "claim": "I am the {role}",
    "name": "Name the {role}",
    "peek": "See the role of @{target}",
    "offer": "Pay {money}",
    "demand": "Ask for {money}",
    "promise": "Promise {money}",
}
_PASSES = {"chair": "Let them talk", "name": "Name nobody"}

GROUPS = {
    "claim": Term(kind="move", title="Claim a role", icon="bubble", line="Say who you are. It may be a lie."),
    "offer": Term(kind="move", title="Pay someone off", icon="cash", line="You pay now, and they leave."),
    "ask_to_leave": Term(kind="move", title="Ask to leave", icon="bubble", line="Ask a rival to leave for nothing."),
    "promise": Term(
        kind="move",
        title="Promise a cut",
        icon="note",
        line="They leave, and you pay from your share.",
        help="If they accept, they leave, and you owe them the money if you share in the loot.",
    ),
    "demand": Term(kind="move", title="Name my price", icon="door", line="They pay now, and you leave."),
    "peek": Term(kind="move", title="Threaten", icon="fist", line="Spend a threat card to see a role."),
}


def question(view: Json, viewer: int | None) -> str:
    """What is being decided."""
    asked = view["question"]
    proposal = asked["proposal"] or {"kind": "offer", "seat": None, "target": None, "amount": 0}
    price = money(proposal["amount"])
    terms = _PROPOSALS[proposal["kind"]] if proposal["amount"] else _FREE_OFFER
    to_mover, to_others = QUESTIONS[asked["kind"]]
    text = voiced(
        to_mover if asked["seat"] == viewer else to_others,
        viewer,
        asked["seat"],
        proposal["target"],
        money=price,
        proposal=terms.format(seat=proposal["seat"], money=price),
        warning=_warning(view),
    )
    return text.strip()


def _warning(view: Json) -> str:
    """Tells a player whose turn it is to talk that they may not get another."""
    if view["lap"] == view["laps"]:
        return "It is your last in this round."
    is_leader = view["question"]["seat"] == view["leader"]
    if view["players"][view["leader"]]["in"] and not is_leader:
        return "It may be your last in this round, because the Leader can end the talk."
    if view["all_passed"]:
        return "It is your last in this round if everyone passes."
    return ""


def choice(view: Json, move: Move) -> Choice:
    """One of the mover's legal moves."""
    kind = view["question"]["kind"]
    has_no_cash = view["players"][view["seat"]]["cash"] == 0
    if move.verb == "offer" and has_no_cash:  # there is no amount to choose
        assert move.target is not None
        label = f"Ask @{move.target} to leave"
        return Choice(text=str(move), label=label, card=ShownCard(name="ask_to_leave"), target=move.target)
    template = _PASSES.get(kind, "Pass") if move.verb == "pass" else _LABELS[move.verb]
    if move.amount == 0:
        template = "Just ask, and pay nothing"
    label = template.format(role=printed(move.role or ""), target=move.target, money=money(move.amount or 0))
    found = Choice(text=str(move), label=label)
    if kind == "turn" and move.verb in GROUPS:
        found["card"] = ShownCard(name=move.verb)
    elif move.role:
        found["card"] = ShownCard(name=move.role)
    if move.role:
        found["icon"] = move.role
    if move.target is not None:
        found["target"] = move.target
    if move.amount is not None:
        found["amount"] = move.amount
    return found

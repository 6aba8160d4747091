"""The rules of Millions of Dollars in brief, and help on each name."""

from million_env.cards import CROOK_THEFT, DRIVER_FEE, LONE_SNITCH_FINE, MASTERMIND_BONUS, SYMBOL_BONUS
from million_env.options import Options

_BRIEF = """\
{players} robbers play up to {rounds} rounds. The game ends after a round in which anyone reaches ${target}M, and the \
richest player wins.
In a round a loot card is shown. Everyone chooses a role in secret ({roles}) and pays the ante, or all that they have.
{talk} Leaving refunds your ante and keeps your role secret. At the last call everyone still in decides in secret to \
stay or leave.
In the heist the stayers show their roles. Players who share a role are all knocked out and lose their antes. The \
survivors get their antes back and share the loot equally, and the one whose role matches the card's symbol gains \
${bonus}M. So you want to stay, and to be the only stayer with your role.
{centre}"""

_TALK = "Then come up to {laps} lap(s) of talk: claim any role, true or not, pay others to leave, or leave yourself."

_CENTRE = "The centre, which is shown in the heist, counts the roles that were chosen, leavers' included."
_OFFICIAL_CENTRE = (
    "The centre, which is shown before the talk, counts the roles that were chosen, less one card set aside."
)

_ROLES = {
    "brute": "If it survives, it gains a threat card, which buys a `peek`. Brutes who clash keep their antes.",
    "driver": f"If it survives, each other survivor pays it ${DRIVER_FEE}M.",
    "crook": f"If it survives, it takes ${CROOK_THEFT}M from a surviving brute.",
    "snitch": "If it is the only snitch to stay, it may name another role, which is knocked out.",
    "mastermind": f"If it survives, it adds ${MASTERMIND_BONUS}M to the loot.",
}

_OFFICIAL_SNITCH = (
    "If it is the only snitch to stay, it must name another role in the centre, which is knocked out. "
    f"If it alone survives, it gets no loot and pays ${LONE_SNITCH_FINE}M."
)

_MOVES = {
    "pass": "Do nothing. Talk stops after a lap in which everyone passes.",
    "ask_roles": "As Leader, make everyone who is in claim a role.",
    "force_end": "As Leader, stop the talk and go to the last call.",
    "claim": "`claim ROLE`: say that you have this role. It may be a lie.",
    "peek": "`peek SEAT`: spend a threat card to see their role in private. You then move again.",
    "offer": "`offer SEAT N`: if they accept, they leave and you pay them $N million now.",
    "demand": "`demand SEAT N`: if they accept, they pay you $N million now and you leave.",
    "promise": "`promise SEAT N`: if they accept, they leave, and you owe them $N million if you share in the loot.",
    "leave": "Drop out of this round, and get your ante back.",
    "stay": "Go on the heist.",
    "name": "`name ROLE`: knock out everyone with this role.",
}


def brief(options: Options) -> str:
    """The rules in brief, under these options."""
    return _BRIEF.format(
        players=options.players,
        rounds=options.length.rounds,
        target=options.length.target,
        roles=", ".join(options.role_names),
        talk=_talk(options),
        bonus=SYMBOL_BONUS,
        centre=_OFFICIAL_CENTRE if options.official else _CENTRE,
    )


def _talk(options: Options) -> str:
    if options.laps == 0:
        return "There is no talk."
    promises = "A promise is enforced." if options.binding else "A promise may be broken, in public."
    return f"{_TALK.format(laps=options.laps)} {promises}"


def glossary(options: Options) -> dict[str, str]:
    """Help on each role in play and each kind of move, by name."""
    entries = {name: _ROLES[name] for name in options.role_names}
    if options.official and "snitch" in entries:
        entries["snitch"] = _OFFICIAL_SNITCH
    return entries | _MOVES

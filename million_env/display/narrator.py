"""Millions of Dollars in the browser. This is the game's `tabletop.core.narrator.Narrator`."""

from collections import Counter
from collections.abc import Sequence

from million_env.cards import CROOK_THEFT, DRIVER_FEE, MASTERMIND_BONUS, SYMBOL_BONUS
from million_env.display import coaching, questions
from million_env.display.story import claims_in, lines_of, money
from million_env.options import Options
from tabletop.core.moves import Move
from tabletop.core.narrator import (
    Choice,
    Lesson,
    Line,
    Narrator,
    Pile,
    Player,
    ShownCard,
    Table,
    Tag,
    Term,
    capitalised,
    counted,
    how_often,
    joined,
    mention,
    printed,
)
from tabletop.core.ruleset import Json

_CODE_NAMES = ("fox", "owl", "bear", "cat", "frog", "hare", "wolf", "pig")  # by seat

_ROLE_LINES = {
    "brute": "Earns a threat card, to see a role later.",
    "driver": f"Each other survivor pays you {money(DRIVER_FEE)}.",
    "crook": f"Steals {money(CROOK_THEFT)} from the Brute.",
    "snitch": "If alone, knocks out another role.",
    "mastermind": f"Adds {money(MASTERMIND_BONUS)} to the loot.",
}

_LOOT = Term(
    kind="card", title="Loot", icon="loot", line="The survivors of the heist share it equally.", colour="green"
)

_CLAIMS_SHOWN = {"truths_shown": "true", "lies_shown": "false"}

_RECORD = {
    "leaves": "Left",
    "accepted": "Accepted a deal",
    "rejected": "Refused a deal",
    "promises_kept": "Kept a promise",
    "promises_broken": "Broke a promise",
}


class MillionNarrator(Narrator):
    """Millions of Dollars, with a code name for each robber."""

    def brief(self) -> list[str]:
        """The page shows the first paragraph before the game starts, so that one has the heart of the rules."""
        laps = self.rules.options["laps"]
        # Language models are given the same text, so it is reworded here and not at its source.
        text = self.wording.brief(self.rules).replace("come up to 1 lap(s)", "comes one lap").replace("lap(s)", "laps")
        return [coaching.opening(has_talk=laps > 0), *text.splitlines()]

    def terms(self) -> dict[str, Term]:
        glossary = self.wording.glossary(self.rules)
        roles = {}
        for role in self.wording.role_names(self.rules):
            help_text = glossary[role].replace("a `peek`", "a look at another player's role")
            roles[role] = Term(kind="role", title=printed(role), icon=role, line=_ROLE_LINES[role], help=help_text)
        return roles | questions.GROUPS | {"loot": _LOOT}

    def lessons(self) -> list[Lesson]:
        options = Options(**self.rules.options)
        return coaching.lessons(options.length.target, list(options.role_names))

    def table(self, view: Json) -> Table:
        status = f"Round {view['round']} of {view['rounds']}"
        if view["lap"]:
            status += f" · talk {view['lap']} of {view['laps']}"
        piles = [Pile(label="Loot", cards=[_loot(view["loot"], view["roles_in_play"])])]
        if view["centre"]:
            centre: Counter[str] = Counter(view["centre"])
            piles.append(Pile(label="Roles chosen", cards=[ShownCard(name=role) for role in centre.elements()]))
        return Table(
            status=status,
            mover=view["question"] and view["question"]["seat"],
            piles=piles,
            players=[_player(view, player) for player in view["players"]],
            history=[_past_round(past) for past in view["past_rounds"]],
        )

    def goal(self, view: Json) -> str:
        return f"Be the richest when someone reaches {money(view['target'])}, or after round {view['rounds']}."

    def lines(self, view: Json, viewer: int | None, story: Sequence[Json], index: int) -> list[Line]:
        return lines_of(viewer, story, index, view["roles_in_play"])

    def question(self, view: Json, viewer: int | None) -> str:
        return questions.question(view, viewer) if view["question"] else ""

    def choice(self, view: Json, move: Move) -> Choice:
        return questions.choice(view, move)

    def tip(self, view: Json, moves: Sequence[Move]) -> str:
        return coaching.tip(view)

    def ending(self, info: Json, viewer: int | None) -> str:
        winners = info["winners"]
        names = capitalised(joined(mention(seat, viewer) for seat in winners))
        verb = "win" if winners == [viewer] else "wins"
        if len(winners) > 1:
            verb = "share the win"
        return f"{names} {verb}, with {money(info['cash'][winners[0]])}."

    def summary(self, opening: Json, closing: Json, events: Sequence[Json]) -> list[list[str]]:
        """A view of a past round has only each seat's last claim, so the claims come from the events."""
        heading, *rows = self.wording.summary(opening, closing)
        table = [[heading[0], "claimed", *heading[1:]]]
        for seat, (name, role, *result) in enumerate(rows):
            claims = [claim if role in (claim, "?") else f"{claim} (a lie)" for claim in claims_in(events, seat)]
            table.append([name, ", ".join(claims) or "nothing", role, *result])
        return table


def _loot(card: Json, roles_in_play: Sequence[str]) -> ShownCard:
    note = f"Ante {money(card['ante'])}"
    if card["symbol"] in roles_in_play:  # a small table lacks some roles, and nobody can earn their bonus
        note += f"\n{printed(card['symbol'])} +{money(SYMBOL_BONUS)}"
    return ShownCard(name="loot", title=money(card["amount"]), note=note)


def _player(view: Json, player: Json) -> Player:
    code_name = _CODE_NAMES[player["seat"]]
    history = [f"On a heist as the {printed(role)} {how_often(n)}" for role, n in player["heists"].items() if n]
    for key, verdict in _CLAIMS_SHOWN.items():
        if player[key]:
            history.append(f"Made {counted(player[key], 'claim')} that a heist showed to be {verdict}")
    history += [f"{words} {how_often(player[key])}" for key, words in _RECORD.items() if player[key]]
    return Player(
        name=printed(code_name),
        portrait=f"{code_name} mask",
        role=player["role"],
        is_in=player["in"],
        cash=(player["cash"], view["target"]),
        tags=_tags(view, player),
        history=history,
    )


def _tags(view: Json, player: Json) -> list[Tag]:
    tags = []
    if player["seat"] == view["leader"]:
        tags.append(Tag(text="Leader", icon="crown"))
    if player["claim"]:
        tags.append(Tag(text=f"Says {printed(player['claim'])}", icon="bubble"))
    if not player["in"]:
        tags.append(Tag(text="Has left", icon="door"))
    if player["ante"]:
        tags.append(Tag(text=f"Ante {money(player['ante'])}"))
    if player["threats"]:
        tags.append(Tag(text=counted(player["threats"], "threat"), icon="fist"))
    if player["lies_shown"]:
        # No number is shown, because one heist can expose several claims, and it stamps a liar only once.
        tags.append(Tag(text="Has lied", icon="liar"))
    if view["answer"] and player["seat"] == view["seat"]:
        tags.append(Tag(text=f"Will {view['answer']}"))
    return tags


def _past_round(past: Json) -> str:
    """What everyone saw of a round. A leaver's role stays secret, even if this viewer knows it."""
    parts = []
    for seat, role in enumerate(past["roles"]):
        if seat in past["left"]:
            parts.append(f"@{seat} left")
        else:
            fate = "survived" if seat in past["survivors"] else "was knocked out"
            parts.append(f"@{seat} {fate} as the {printed(role)}")
    return f"Round {past['round']}: {', '.join(parts)}"

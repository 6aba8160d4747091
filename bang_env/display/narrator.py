"""BANG! in the browser. This is the game's `tabletop.core.narrator.Narrator`."""

import re
from collections.abc import Sequence
from functools import cached_property

from bang_env.cards import FACTS, Colour, Kind
from bang_env.characters import Role
from bang_env.display import coaching, glossary, questions, terms
from bang_env.display.story import line_of
from bang_env.display.terms import shown_card, title_of
from bang_env.editions import EDITIONS, Edition
from bang_env.options import Options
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
    how_often,
    joined,
    mention,
)
from tabletop.core.ruleset import Json

_HAND = Term(kind="move", title="From the hand", icon="cards", line="A random card of their hand.")

_ENDINGS = {
    "law": "The {sheriff}'s side wins",
    "outlaws": "The {outlaw}s win",
    "renegade": "The {renegade} wins",
    "walkers": "The Walkers win",
    "nobody": "Nobody wins",
    "truncated": "The turns have run out, and nobody wins",
}


class BangNarrator(Narrator):
    """BANG! in every edition, under its printed names."""

    @cached_property
    def _names(self) -> Edition:
        return EDITIONS[self.rules.options["edition"]]

    @cached_property
    def _words(self) -> dict[str, str]:
        """The printed name of each role and card, by its classic name."""
        return {code.label: title_of(self._names.name_of(code)) for code in (*Role, *Kind)}

    def brief(self) -> list[str]:
        text = terms.without_moves(glossary.brief(Options(**self.rules.options), title_of))
        roles = "|".join(map(title_of, self._names.roles))
        with_plurals = re.sub(rf"([2-9] (?:{roles}))", r"\1s", text).replace("Deputys", "Deputies")
        paragraphs = with_plurals.splitlines()
        if self.rules.options["walkers"]:  # the page shows the first paragraph before the game starts
            paragraphs[0] += f" {coaching.WALKERS_OPENING}"
        return paragraphs

    def terms(self) -> dict[str, Term]:
        return terms.terms(Options(**self.rules.options)) | {"hand": _HAND}

    def lessons(self) -> list[Lesson]:
        icons = {terms.classic_name(self._names, name): term["icon"] for name, term in self.terms().items()}
        return coaching.lessons(self._words, icons, Options(**self.rules.options).roles_dealt)

    def table(self, view: Json) -> Table:
        discard = view["discard"]
        piles = [
            Pile(label="Deck", cards=[], count=view["deck_size"]),
            Pile(label="Discard", cards=_cards(discard[:1]), count=len(discard)),
        ]
        if view["deck_top"]:
            piles.append(Pile(label="Top of the deck", cards=_cards(view["deck_top"])))
        if view["store"]:
            piles.append(Pile(label=self._words["general_store"], cards=_cards(view["store"])))
        reach = view["players"][view["seat"]]["reach"]
        return Table(
            status=f"Turn {min(view['turns_ended'] + 1, self.rules.options['max_turns'])}",
            mover=view["question"] and view["question"]["seat"],
            piles=piles,
            players=[self._player(player, reach) for player in view["players"]],
            history=[],
        )

    def _player(self, player: Json, viewers_reach: int) -> Player:
        character = player["character"]
        shown = Player(
            name=title_of(character),
            role=player["role"],
            character=character,
            is_in=player["in_play"],
            tags=[],
            history=_history(player),
        )
        if character == "none":
            shown["name"], shown["portrait"] = terms.stand_in(player["seat"])
            del shown["character"]
        if player["walker"]:
            shown["badge"] = "Walker"
        if not player["in_play"]:
            shown["tags"].append(Tag(text="Destroyed" if player["walker"] else "Eliminated", icon="grave"))
            return shown
        shown["life"] = (player["life"], player["max_life"])
        shown["hand"] = _cards(player["known_hand"])
        shown["unseen"] = player["hand_size"] - len(player["known_hand"])
        shown["in_play"] = [self._card_in_play(card, player["ready"]) for card in player["table"]]
        if player["distance"] is None:
            shown["tags"].append(Tag(text=f"Reach {player['reach']}", icon="sights"))
        else:
            shown["distance"] = player["distance"]
            shown["in_reach"] = player["distance"] <= viewers_reach
        return shown

    def _card_in_play(self, card: str, ready: Sequence[str]) -> ShownCard:
        shown = shown_card(card)
        name = shown["name"]
        if FACTS[self._names.kinds.index(name)].colour == Colour.GREY and name not in ready:
            shown["note"] = "Not ready yet"
        return shown

    def goal(self, view: Json) -> str:
        me = view["players"][view["seat"]]
        role = Role(self._names.roles.index(view["role"]))
        if me["walker"]:
            return coaching.WALKERS_GOAL
        if me["in_play"] or view["outcome"]:
            return coaching.GOALS[role].format_map(self._words)
        return coaching.NO_GOAL if role == Role.RENEGADE else coaching.GOAL_WHEN_OUT

    def lines(self, view: Json, viewer: int | None, story: Sequence[Json], index: int) -> list[Line]:
        return [line_of(self._names, view, viewer, story, index)]

    def question(self, view: Json, viewer: int | None) -> str:
        return terms.tidied(questions.question(self._names, view, viewer)) if view["question"] else ""

    def choice(self, view: Json, move: Move) -> Choice:
        return questions.choice(self._names, view, move)

    def obstacles(self, view: Json, moves: Sequence[Move]) -> dict[str, str]:
        return questions.obstacles(self._names, view, moves)

    def tip(self, view: Json, moves: Sequence[Move]) -> str:
        return coaching.tip(self._names, questions.kind_asked(self._names, view), view, moves).format_map(self._words)

    def ending(self, info: Json, viewer: int | None) -> str:
        result = capitalised(_ENDINGS[info["outcome"]].format_map(self._words))
        winners = [mention(seat, viewer) for seat in info["winners"]]
        return f"{result}: {joined(winners)}." if winners else f"{result}."


def _cards(cards: Sequence[str]) -> list[ShownCard]:
    return [shown_card(card) for card in cards]


def _history(player: Json) -> list[str]:
    history = []
    for verb in ("harmed", "helped"):
        targets = [f"@{seat} {how_often(count)}" for seat, count in enumerate(player[verb]) if count]
        if targets:
            history.append(f"{verb.capitalize()} {joined(targets)}")
    return history

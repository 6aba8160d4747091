"""What a page draws: a guide to the game, and a frame for each step. `tabletop.core.narrator` has the parts."""

from collections.abc import Sequence
from functools import lru_cache

from tabletop.core.moves import Move
from tabletop.core.narrator import Line, Narrator, voiced
from tabletop.core.ruleset import Json, Ruleset
from tabletop.registry import spec_of

CONTEXT = 200
"""How many earlier events a frame can use. They cover a round of Millions, with its talk."""


@lru_cache(maxsize=256)
def narrator_of(rules: Ruleset) -> Narrator:
    """The game's way of putting things before a person in the browser."""
    spec = spec_of(rules)
    return spec.narrator(rules, spec.wording)


def game_guide(rules: Ruleset) -> Json:
    """What never changes in a game: its title and rules, and the printed name, icon and rule of each term."""
    narrator = narrator_of(rules.public)
    return {
        "game": rules.name,
        "title": narrator.wording.title(rules.public),
        "rules": narrator.brief(),
        "roles": list(narrator.wording.role_names(rules.public)),
        "terms": narrator.terms(),
        "lessons": narrator.lessons(),
    }


def frame_of(
    rules: Ruleset,
    view: Json,
    events: Sequence[Json],
    legal_moves: Sequence[Move],
    *,
    seat: int | None = None,
    earlier: Sequence[Json] = (),
    info: Json | None = None,
) -> Json:
    """One picture of the table, from one seat's knowledge alone.

    Args:
        rules: The game's rules.
        view: `game.view(seat)`.
        events: The seat's events since the frame before, with the talk.
        legal_moves: The seat's moves, which are empty unless it is to move now.
        seat: The seat. By default it is the view's `seat`, which another package's game may lack.
        earlier: The seat's events before those, or the last `CONTEXT`. They tell who lied, and what a check is for.
        info: `game.info()`, once the game is over.
    """
    narrator = narrator_of(rules)
    viewer = view.get("seat") if seat is None else seat
    frame: Json = {
        "table": narrator.table(view),
        "goal": narrator.goal(view),
        "events": lines_of(narrator, view, viewer, events, earlier),
        "question": narrator.ending(info, viewer) if info else narrator.question(view, viewer),
        "moves": [narrator.choice(view, move) for move in legal_moves],
    }
    if legal_moves:
        frame["obstacles"] = narrator.obstacles(view, legal_moves)
        frame["tip"] = narrator.tip(view, legal_moves)
    if info:
        frame["winners"] = list(info["winners"])
    return frame


def lines_of(
    narrator: Narrator, view: Json, viewer: int | None, events: Sequence[Json], earlier: Sequence[Json]
) -> list[Line]:
    """Events and talk in words. The arguments are those of `frame_of`, and a spectator's `viewer` is `None`."""
    story = [*earlier[-CONTEXT:], *events]
    lines = []
    for index in range(len(story) - len(events), len(story)):
        event = story[index]
        if event["event"] == "say":
            lines.append(speech_line(viewer, event["seat"], event["words"]))
        else:
            lines += narrator.lines(view, viewer, story, index)
    return lines


def speech_line(viewer: int | None, seat: int, words: str) -> Line:
    """What a player said. Its opening keeps their words from passing for an event."""
    text = voiced("{seat} say[s], in [your|their] own words:", viewer, seat)
    return Line(text=text, cue="speech", seat=seat, words=words)

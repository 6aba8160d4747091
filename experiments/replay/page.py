"""Filling the page. Python works out every position for every viewer, and the page's script only draws them."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from agents.text.prompt import wording_of
from experiments.evaluation.results import PathLike
from experiments.replay.annotations import annotations, annotators
from experiments.replay.log import log_entries, milestones
from tabletop.core.board import Board
from tabletop.core.ruleset import Json
from tabletop.inputs.outputs import Kind, checked_destination, has_near_start, writing
from tabletop.play.game_records import GameRecord, check_length
from tabletop.sim.game import Game

PAGE = Kind(
    "a replay page",
    lambda path: has_near_start(path, "<!doctype html>", 64) and has_near_start(path, '<script id="game" type=', 10**6),
)


def write_replay(
    record: GameRecord, out: PathLike, *, table: Any = None, seats: Mapping[Any, Any] | None = None
) -> Path:
    """Write a game as an HTML page that needs no other file.

    table, seats: agents whose policy outputs to show, in place of those of the agents that played.
    """
    check_length(record.number, len(record.moves))
    path, wording = checked_destination(out), wording_of(record.rules)
    agents, notes = annotators(record, table, seats or {})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    positions = list(record.positions())
    data = _game_data(record, positions) | {"thoughts": annotations(positions, agents)}
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    html = pages.get_template("page.html").render(
        title=wording.title(record.rules),
        rules=wording.brief(record.rules),
        record=record,
        notes=notes,
        data=data,
        history_help=getattr(wording, "HISTORY_HELP", ""),
    )
    with writing(path, PAGE) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")
    return path


class _Pieces:
    """Little changes from one step to the next, so each distinct piece is stored once, and named by its index."""

    def __init__(self) -> None:
        self.all: list[Any] = []
        self._indices: dict[str, int] = {}

    def index(self, piece: Any) -> int:
        key = json.dumps(piece)
        if key not in self._indices:
            self._indices[key] = len(self.all)
            self.all.append(_with_names(piece))
        return self._indices[key]


def _with_names(value: Any) -> Any:
    """JSON would write a named tuple as a list."""
    if hasattr(value, "_asdict"):
        return {name: _with_names(part) for name, part in value._asdict().items()}
    return [_with_names(part) for part in value] if isinstance(value, list) else value


def _game_data(record: GameRecord, positions: list[Game]) -> Json:
    """Lists by viewer have each seat, and then the spectator."""
    rules, last, pieces = record.rules, positions[-1], _Pieces()
    wording = wording_of(rules)
    steps = []
    for game, move in zip(positions, [*(move for _, move in record.moves), None], strict=True):
        legal, action = game.legal_moves(), None if move is None else game.legal_action(move)
        made = next((each for each in legal if each.action == action), None)
        steps.append(
            {
                "seat": game.current_seat,
                "legal": pieces.index(legal),
                "move": made,
                "target": None if made is None else made.target,
                "boards": [_board_data(board, pieces) for board in _boards(game)],
            }
        )
    entries = log_entries(record, positions)
    return {
        "agents": list(record.agents),
        "roles": list(wording.role_names(rules)),
        "glossary": wording.glossary(rules),
        "winners": last.winners,
        "ending": wording.ending(last.info()) if last.is_over else "The record stops here, with the game unfinished.",
        "steps": steps,
        "number": str(record.number),
        "logs": [[pieces.index(seen[viewer]) for _, seen in entries] for viewer in range(rules.players + 1)],
        "logSteps": [step for step, _ in entries],
        "milestones": milestones(record, positions),
        "talk": dict(record.talk),
        "replies": dict(record.replies),
        "pieces": pieces.all,
    }


def _board_data(board: Board, pieces: _Pieces) -> list[int]:
    """The question, the history, the middle of the table, and then each seat's panel."""
    middle = board._replace(panels=[], history=[], question="")
    return [pieces.index(piece) for piece in (board.question, board.history, middle, *board.panels)]


def _boards(game: Game) -> list[Board]:
    """The spectator sees each seat as it sees itself, and what nobody knows."""
    rules, wording = game.rules, wording_of(game.rules)
    boards = [wording.board(rules, game.view(seat)) for seat in range(game.players)]
    movers = boards[game.current_seat or 0]
    rows = {row.label: row for row in [*movers.rows, *wording.secrets(rules, game.snapshot())] if row.cards}
    panels = [board.panels[seat] for seat, board in enumerate(boards)]
    return [*boards, movers._replace(rows=list(rows.values()), panels=panels)]

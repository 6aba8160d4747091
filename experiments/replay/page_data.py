"""The data that a replay page draws. A list by viewer has an entry for each seat, and then one for the spectator."""

import json
from collections.abc import Sequence

from agents.text.prompt import wording_of
from experiments.replay.log import log_entries, milestones
from tabletop.core.board import Board
from tabletop.core.ruleset import Json
from tabletop.play.game_records import GameRecord
from tabletop.sim.game import Game


class _Pieces:
    """Little changes from one step to the next, so each distinct piece is stored once, and named by its index."""

    def __init__(self) -> None:
        self.all: list[object] = []
        self._indices: dict[str, int] = {}

    def index(self, piece: object) -> int:
        key = json.dumps(piece)
        if key not in self._indices:
            self._indices[key] = len(self.all)
            self.all.append(_with_field_names(piece))
        return self._indices[key]


def game_data(record: GameRecord, positions: Sequence[Game]) -> Json:
    """All that the page's script needs of a game, as plain data.

    Args:
        record: The game.
        positions: The game before each move, and after the last.
    """
    rules = record.rules
    wording = wording_of(rules)
    last = positions[-1]
    pieces = _Pieces()

    next_moves = [move for _, move in record.moves]
    steps = [_step_data(game, move, pieces) for game, move in zip(positions, [*next_moves, None], strict=True)]
    entries = log_entries(record, positions)
    logs = []
    for viewer in range(rules.players + 1):
        logs.append([pieces.index(entry.by_viewer[viewer]) for entry in entries])
    ending = wording.ending(last.info()) if last.is_over else "The record stops here, with the game unfinished."
    return {
        "agents": list(record.agents),
        "roles": list(wording.role_names(rules)),
        "glossary": wording.glossary(rules),
        "winners": last.winners,
        "ending": ending,
        "steps": steps,
        "number": str(record.number),  # JavaScript would round a large one
        "logs": logs,
        "logSteps": [entry.step for entry in entries],
        "milestones": milestones(record, positions),
        "talk": dict(record.talk),
        "replies": dict(record.replies),
        "pieces": pieces.all,
    }


def _step_data(game: Game, next_move: str | None, pieces: _Pieces) -> Json:
    """One position, and the move that was made in it. The last position has none."""
    move = None
    target = None
    if next_move is not None:
        assert game.current_seat is not None
        move = game.rules.move(game.legal_action(next_move), game.current_seat)
        target = move.target
    return {
        "seat": game.current_seat,
        "legal": pieces.index(game.legal_moves()),
        "move": move,
        "target": target,
        "boards": [_board_data(board, pieces) for board in _boards_by_viewer(game)],
    }


def _boards_by_viewer(game: Game) -> list[Board]:
    wording = wording_of(game.rules)
    seat_boards = [wording.board(game.rules, game.view(seat)) for seat in range(game.players)]
    return [*seat_boards, _spectators_board(game, seat_boards)]


def _spectators_board(game: Game, seat_boards: Sequence[Board]) -> Board:
    """The mover's board, with each seat shown as it sees itself, and with what no seat knows."""
    movers_board = seat_boards[game.current_seat or 0]  # seat 0's, once the game is over
    secrets = wording_of(game.rules).secrets(game.rules, game.snapshot())
    # A secret row replaces the mover's row that has the same label.
    rows_by_label = {row.label: row for row in [*movers_board.rows, *secrets] if row.cards}
    panels = [board.panels[seat] for seat, board in enumerate(seat_boards)]
    return movers_board._replace(rows=list(rows_by_label.values()), panels=panels)


def _board_data(board: Board, pieces: _Pieces) -> list[int]:
    """The indices of the question, the history, the middle of the table, and then each seat's panel."""
    middle = board._replace(panels=[], history=[], question="")
    return [pieces.index(piece) for piece in (board.question, board.history, middle, *board.panels)]


def _with_field_names(value: object) -> object:
    """Turn named tuples into dicts, because JSON would write them as lists."""
    if hasattr(value, "_asdict"):
        return {name: _with_field_names(part) for name, part in value._asdict().items()}
    if isinstance(value, list):
        return [_with_field_names(part) for part in value]
    return value

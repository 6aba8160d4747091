"""The data that a replay page draws. A list by viewer has an entry for each seat, and then one for the spectator."""

import json
from collections.abc import Sequence

from agents.text.prompt import wording_of
from experiments.replay.log import log_entries, milestones, viewers
from experiments.table.frames import game_guide, narrator_of
from tabletop.core.narrator import Table, pile_of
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
            self.all.append(piece)
        return self._indices[key]


def game_data(record: GameRecord, positions: Sequence[Game]) -> Json:
    """All that the page's script needs of a game, as plain data.

    Args:
        record: The game.
        positions: The game before each move, and after the last.
    """
    rules = record.rules
    last = positions[-1]
    pieces = _Pieces()

    next_moves = [move for _, move in record.moves]
    steps = [_step_data(game, move, pieces) for game, move in zip(positions, [*next_moves, None], strict=True)]
    entries = log_entries(record, positions)
    logs = []
    for viewer in range(rules.players + 1):
        logs.append([pieces.index(entry.by_viewer[viewer]) for entry in entries])
    return {
        "agents": list(record.agents),
        "guide": game_guide(rules),
        "winners": last.winners,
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

    narrator = narrator_of(game.rules)
    views = [game.view(seat) for seat in range(game.players)]
    tables = [narrator.table(view) for view in views]
    tables.append(_spectators_table(game, tables))
    boards = []
    for viewer, table in zip(viewers(game.rules), tables, strict=True):
        view = views[game.current_seat or 0] if viewer is None else views[viewer]
        question = narrator.ending(game.info(), viewer) if game.is_over else narrator.question(view, viewer)
        boards.append(_board_data(question, table, pieces))
    return {
        "seat": game.current_seat,
        "legal": pieces.index(game.legal_moves()),
        "move": move,
        "target": target,
        "boards": boards,
    }


def _spectators_table(game: Game, seat_tables: Sequence[Table]) -> Table:
    """The mover's table, with each seat shown as it sees itself, and with what no seat knows."""
    table = seat_tables[game.current_seat or 0].copy()  # seat 0's, once the game is over
    secrets = [pile_of(row) for row in wording_of(game.rules).secrets(game.rules, game.snapshot()) if row.cards]
    # A secret pile replaces the mover's pile that has the same label.
    table["piles"] = list({pile["label"]: pile for pile in [*table["piles"], *secrets]}.values())
    table["players"] = [own["players"][seat] for seat, own in enumerate(seat_tables)]
    return table


def _board_data(question: str, table: Table, pieces: _Pieces) -> list[int]:
    """The indices of the question, the history, the middle of the table, and then each player."""
    middle = {"status": table["status"], "piles": table["piles"]}
    return [pieces.index(piece) for piece in (question, table["history"], middle, *table["players"])]

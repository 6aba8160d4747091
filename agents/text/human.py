"""A person at the terminal, as a bot. Like any bot it has only its `Turn`, so it cannot show anything hidden."""

import math
import shutil
import textwrap
from collections.abc import Sequence

from agents.text.prompt import Briefing, log_lines
from agents.text.replies import read_typed
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import plain, suggestion
from tabletop.play.remarks import IN_OWN_WORDS
from tabletop.play.turn import Turn

COMMANDS = """\
Type a move's number or its text, or:
  help        what the cards, characters and moves in front of you do
  help NAME   what one of them does; `help all` for every one
  rules       the rules in brief
  table       the table and your moves again
  log         all that has happened
  say WORDS   speak to the table with your next move; only text players listen
  quit        stop, and save the game so far"""

_MIN_WIDTH = 40  # characters
_MAX_MOVES_IN_ONE_COLUMN = 10
_COLUMN_GAP = 3
_MAX_ECHOED = 80  # characters of a line that was not understood


class Quit(Exception):
    """The person has stopped."""


class Human:
    """Shows each decision on the terminal, and reads the move from standard input."""

    name = "human"

    def __init__(self) -> None:
        self._events_told = 0

    def act(self, turn: Turn) -> str:
        """Ask until the person types a legal move.

        Raises:
            Quit: If the person quits, or the input ends.
        """
        briefing = Briefing(turn)
        self.tell_news(turn.world.rules, turn.events)
        _show_table(briefing)
        while True:
            line = _read_line()
            move = read_typed(line, turn.legal_moves)
            if move:
                return move
            _run_command(line, briefing, turn)

    def tell_news(self, rules: Ruleset, events: Sequence[Json]) -> None:
        """Print those of the game's events that the person has not seen yet."""
        news = events[self._events_told :]
        if news:
            show(f"\n{textwrap.indent(log_lines(rules, news), '  ')}")
        self._events_told = len(events)


def show(text: str) -> None:
    """Print text, with each line wrapped to the terminal's width."""
    width = max(shutil.get_terminal_size().columns, _MIN_WIDTH)
    for line in text.split("\n"):
        indent = "    " if line.startswith(" ") else "  "
        if IN_OWN_WORDS in line:
            indent += "> "  # so that a player's wrapped remark cannot pass for the game's own text
        print(textwrap.fill(line, width, subsequent_indent=indent))


def _read_line() -> str:
    while True:
        try:
            return input("> ").strip()
        except EOFError:
            raise Quit from None
        except UnicodeDecodeError:
            print("That was not readable text.")


def _show_table(briefing: Briefing) -> None:
    show(f"\n{briefing.table}\n\n{briefing.question}")
    _show_moves(briefing.moves)


def _show_moves(moves: Sequence[str]) -> None:
    """Print the moves down one column, or down several if there are many."""
    width = max(len(move) for move in moves) + _COLUMN_GAP
    columns = 1
    if len(moves) > _MAX_MOVES_IN_ONE_COLUMN:
        columns = max(shutil.get_terminal_size().columns // width - 1, 1)
    height = math.ceil(len(moves) / columns)
    for row in range(height):
        line = "".join(move.ljust(width) for move in moves[row::height])
        print(f"  {line.rstrip()}")


def _run_command(line: str, briefing: Briefing, turn: Turn) -> None:
    """Deal with a line that is not a move."""
    command, _, topic = plain(line).partition("_")  # `plain` puts underscores between words
    match command, topic:
        case "quit" | "q" | "exit", "":
            raise Quit
        case "help" | "h" | "?", "":
            show(f"{briefing.help_at_hand()}\n\n{COMMANDS}")
        case "help" | "h" | "?", "all":
            show(briefing.help_on(briefing.glossary))
        case "help" | "h" | "?", _:
            show(briefing.help_on([topic]) or f"There is no help on {topic!r}.{suggestion(topic, briefing.glossary)}")
        case "say" | "say:", _ if topic:
            turn.say(line.split(maxsplit=1)[-1])
            show("You will say that with your move.")
        case "rules", "":
            show(briefing.rules)
        case "log", "":
            show(log_lines(turn.world.rules, turn.events))
        case "table" | "", "":
            _show_table(briefing)
        case _:
            hint = suggestion(line, [*turn.legal_moves, "help", "rules", "table", "log", "quit"])
            echoed = line[:_MAX_ECHOED]
            show(f"{echoed!r} is not one of your moves.{hint} Type 1 to {len(turn.legal_moves)}, or help.")

"""`renegade replay`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.flags import AGENT_HELP, Seats, seat_agents, whole_option
from experiments.replay import write_replay
from experiments.replay.load import check_replayable, play_again, read_record
from experiments.replay.page import PAGE
from tabletop.inputs.files import beside, user_path
from tabletop.inputs.outputs import checked_destination, claimed
from tabletop.inputs.terminal import notice, say
from tabletop.play.game_records import RECORD

app = typer.Typer()

_PARQUET_SIGNATURE = b"PAR1"


@app.command(
    "replay",
    epilog="With a record, --table and --seat name agents whose probabilities and beliefs to show. With results, they "
    "give the agents that cannot be found by their names, such as bots.",
)
def replay_command(
    file: Annotated[Path, typer.Argument(help="A game record, or the Parquet results of a match.")],
    game: Annotated[
        int | None, whole_option(help="The game's number in its match. By default it is the file's first game.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The HTML page to write. By default it goes beside the file.")
    ] = None,
    record: Annotated[Path | None, typer.Option(help="Also write this one game as a record.")] = None,
    table: Annotated[str | None, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")] = None,
    seats: Seats = None,
    beliefs: Annotated[
        str | None, typer.Option(help="Show the beliefs of this agent or belief model (file.py:Class) in every seat.")
    ] = None,
) -> None:
    """Check a game move by move, and write it as one HTML page."""
    file = user_path(file)
    holds_results = _holds_results(file)
    page = checked_destination(out or _default_page(file, game))
    paths = [user_path(path).resolve() for path in (file, page, record) if path is not None]
    if len(set(paths)) < len(paths):
        raise ValueError(f"{file}, the page {page} and any --record must be different files.")
    if holds_results:
        check_replayable(file, game)

    record_claim = claimed(record, RECORD) if record else nullcontext()
    with claimed(page, PAGE), record_claim, _warnings_as_notes():
        if holds_results:
            played = play_again(file, game, table=table, seats=seat_agents(seats))
            write_replay(played, page, beliefs=beliefs)
        else:
            played = read_record(file, game)
            write_replay(played, page, table=table, seats=seat_agents(seats), beliefs=beliefs)
        if record is not None:
            played.save(record)
    say(f"Game {played.number}: {len(played.moves)} moves checked, {played.outcome or 'unfinished'}. Wrote {page}")


def _default_page(file: Path, game: int | None) -> Path:
    ending = ".html" if game is None else f"-{game}.html"
    return beside(file.with_suffix(""), ending)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Show each warning as a plain line, without Python's file name and line number."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: notice(f"Note: {message}")
        yield


def _holds_results(file: Path) -> bool:
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    with file.open("rb") as opened:
        return opened.read(len(_PARQUET_SIGNATURE)) == _PARQUET_SIGNATURE

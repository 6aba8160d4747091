"""`renegade replay`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from experiments.commands.flags import AGENT_HELP, Seats, seat_agents, whole_option
from experiments.evaluation.results import checked_destination
from experiments.replay import write_replay
from experiments.replay.load import play_again, read_record

app = typer.Typer()


@app.command(
    "replay",
    epilog="With a record, --table and --seat name agents whose probabilities and beliefs to show. With results, they "
    "give the agents that cannot be found by their names, such as bots.",
)
def replay_command(
    file: Annotated[Path, typer.Argument(help="A game record, or the Parquet results of a match.")],
    game: Annotated[int | None, whole_option(help="The game's number in its match. By default the first.")] = None,
    out: Annotated[Path | None, typer.Option(help="The page to write. By default beside the file.")] = None,
    record: Annotated[Path | None, typer.Option(help="Also write this one game as a record.")] = None,
    table: Annotated[str | None, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")] = None,
    seats: Seats = None,
) -> None:
    """Check a game move by move, and write it as one HTML page."""
    holds_results = _holds_results(file)
    page = checked_destination(out or file.parent / f"{file.stem}{'' if game is None else f'-{game}'}.html")
    paths = [path.resolve() for path in (file, page, record) if path is not None]
    if len(set(paths)) < len(paths):
        raise ValueError(f"{file}, the page {page} and any --record must be different files.")
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
        if holds_results:
            played = play_again(file, game, table=table, seats=seat_agents(seats))
            write_replay(played, page)
        else:
            played = read_record(file, game)
            write_replay(played, page, table=table, seats=seat_agents(seats))
    if record is not None:
        played.save(checked_destination(record))
    print(f"Game {played.number}: {len(played.moves)} moves checked, {played.outcome or 'unfinished'}. Wrote {page}")


def _holds_results(file: Path) -> bool:
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"

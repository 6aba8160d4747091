"""`renegade replay` and `play`."""

import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from agents.games import rules_of
from experiments.commands import AGENT_HELP, WITH_GAME_OPTIONS, GameName, Seats, Table, options_of
from experiments.flags import seat_agents
from experiments.play import play
from experiments.records import play_again, read_record
from experiments.replay import write_replay
from experiments.results import checked_destination

app = typer.Typer()


@app.command(
    "replay",
    epilog="With a record, --table and --seat name agents whose opinions to show. With results, they give the "
    "agents that cannot be found by their names, such as bots.",
)
def replay_command(
    file: Annotated[Path, typer.Argument(help="A game record, or the Parquet results of a match.")],
    game: Annotated[int | None, typer.Option(help="The game's number in its match. By default the first.")] = None,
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


@app.command("play", **WITH_GAME_OPTIONS)
def play_command(
    context: typer.Context,
    game: GameName,
    place: Annotated[
        str | None, typer.Option("--as", help="Your seat's number, or your role. By default the first free seat.")
    ] = None,
    table: Table = "heuristic",
    seats: Seats = None,
    seed: Annotated[int | None, typer.Option(help="Decides the deal. By default a fresh one.")] = None,
    record: Annotated[Path | None, typer.Option(help="Where to save the game. By default GAME-TIME.jsonl.")] = None,
) -> None:
    """Take a seat yourself, in the terminal."""
    # Polars installs a handler under which a read goes on waiting, so Ctrl-C would do nothing until Enter.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    play(rules_of(game, **options_of(context, game)), place, table, seat_agents(seats), seed, record)

"""`renegade play`: one game between a person at the terminal and any agents."""

import signal
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from agents.caveats import warn_of_flaw
from agents.expert import usual_opponent
from agents.games import rules_of
from agents.lineups import make_lineup, policy_hashes
from agents.text.human import COMMANDS, Human, Quit, show
from agents.text.prompt import wording_of
from experiments.commands.flags import (
    AGENT_HELP,
    WITH_GAME_OPTIONS,
    GameName,
    Seats,
    options_of,
    seat_agents,
    whole_option,
)
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import valid_seed
from tabletop.inputs.outputs import check_kind, claimed
from tabletop.inputs.terminal import say
from tabletop.play.game_records import RECORD
from tabletop.play.lineup import Lineup
from tabletop.play.places import read_place
from tabletop.play.record_appending import add_to_record
from tabletop.play.session import Session
from tabletop.sim.game import Game

app = typer.Typer()


@app.command("play", **WITH_GAME_OPTIONS)
def play_command(
    context: typer.Context,
    game: GameName,
    place: Annotated[
        str | None,
        typer.Option("--as", help="Your seat's number, or your role. By default you take the first free seat."),
    ] = None,
    table: Annotated[
        str | None, typer.Option(help=f"The agent in every other seat, by default expert: {AGENT_HELP}.")
    ] = None,
    seats: Seats = None,
    seed: Annotated[int | None, whole_option(help="The seed of the deal. By default it is random.")] = None,
    record: Annotated[
        Path | None, typer.Option(help="Append the game to this record file. By default a new file is written.")
    ] = None,
) -> None:
    """Play a game yourself, in the terminal."""
    # Polars installs a handler under which a read goes on waiting, so Ctrl-C would do nothing until Enter.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rules = rules_of(game, **options_of(context))
    play(rules, place, usual_opponent(rules) if table is None else table, seat_agents(seats), seed, record)


def play(
    rules: Ruleset, place: str | int | None, table: Any, seats: Mapping[Any, Any], seed: int | None, record: Path | None
) -> None:
    """Play one game, with the person in the seat or role `place`. However the game stops, its record is saved."""
    seed = valid_seed(seed)
    lineup = make_lineup(rules, table, seats)
    policies = policy_hashes(lineup)
    seat = _persons_seat(place, lineup, seed)
    warn_of_flaw(rules)
    human = Human()
    session = Session(lineup, {seat: human.name}, seed)
    wording = wording_of(rules)

    has_moved = False
    should_save = True
    with claimed(record or _fresh_file(rules), RECORD, announce=False) as path:
        try:
            # Who plays which seat is not told, since agents may be seated by their secret roles.
            show(f"{wording.title(rules)}\n\n{wording.brief(rules)}\n\nYou are in seat {seat}. {COMMANDS}")
            while turn := session.next_turn():
                session.make_move(human.act(turn))
                has_moved = True
        except Quit:
            print()
        except KeyboardInterrupt:
            # Whoever presses Ctrl-C at once has changed their mind, and wants no empty game among their others.
            should_save = has_moved or not check_kind(path, RECORD)
            print()
        finally:
            played = session.record(policies)
            if should_save:
                number = add_to_record(path, played, rules_of)
    if not should_save:
        say(f"You made no move, so {path} is left as it was.")
        return

    game = session.game
    if game.is_over:
        human.tell_news(rules, session.events(seat))
        show(f"\n{wording.ending(game.info())}\nYou {'won' if seat in game.winners else 'lost'}.")
    say(f"Saved {len(played.moves)} moves in {path}. `renegade replay {path} --game {number}` shows them.")


def _persons_seat(place: str | int | None, lineup: Lineup, seed: int) -> int:
    rules = lineup.rules
    taken = [each.name for each in lineup.by_place]
    free = [seat for seat in range(rules.players) if seat not in taken]
    if place is None:
        candidates = free[:1]
    else:
        (is_wanted,) = read_place(rules, place).candidates(rules.roles(Game.deal(rules, seed).states))
        candidates = [seat for seat in free if is_wanted[seat]]
    if not candidates:
        raise ValueError("--seat gives every seat that you could take to an agent.")
    # At random, since taking the first Outlaw's seat would tell the person that the seats before it hold none.
    return int(np.random.default_rng(seed).choice(candidates))


def _fresh_file(rules: Ruleset) -> Path:
    """Make an empty file that no other game has, even one that starts in the same second."""
    stem = f"{rules.name}-{datetime.now():%Y%m%d-%H%M%S}"
    while True:
        path = Path(f"{stem}.jsonl")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        stem += "+"

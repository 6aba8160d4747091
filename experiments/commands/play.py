"""`renegade play`: one game between a person at the terminal and any agents."""

import signal
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from agents.expert import expert_file
from agents.games import rules_of
from agents.names import make_lineup, place_named, policy_hashes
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
from experiments.evaluation.plans import record_of
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import valid_seed
from tabletop.inputs.outputs import check_kind, claimed
from tabletop.inputs.terminal import say
from tabletop.play.arena import Arena
from tabletop.play.game_records import RECORD
from tabletop.play.remarks import with_talk
from tabletop.sim.game import Game

app = typer.Typer()


@app.command("play", **WITH_GAME_OPTIONS)
def play_command(
    context: typer.Context,
    game: GameName,
    place: Annotated[
        str | None, typer.Option("--as", help="Your seat's number, or your role. By default the first free seat.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(help=f"The agent in every other seat, by default expert: {AGENT_HELP}.")
    ] = None,
    seats: Seats = None,
    seed: Annotated[int | None, whole_option(help="Decides the deal. By default a fresh one.")] = None,
    record: Annotated[Path | None, typer.Option(help="Where to save the game. By default GAME-TIME.jsonl.")] = None,
) -> None:
    """Take a seat yourself, in the terminal."""
    # Polars installs a handler under which a read goes on waiting, so Ctrl-C would do nothing until Enter.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rules = rules_of(game, **options_of(context, game))
    play(rules, place, _usual_table(rules) if table is None else table, seat_agents(seats), seed, record)


def _usual_table(rules: Ruleset) -> str:
    try:
        expert_file("expert", rules)
    except ValueError:  # a user has added a card or a game
        return "heuristic"
    return "expert"


def play(
    rules: Ruleset, place: str | int | None, table: Any, seats: Mapping[Any, Any], seed: int | None, record: Path | None
) -> None:
    """`place` is the person's seat or role. However the game stops, its record is saved."""
    seed, human, wording = valid_seed(seed), Human(), wording_of(rules)
    taken = {place_named(rules, key) for key in seats}
    seat = _seat_for(None if place is None else place_named(rules, place), taken, Game.deal(rules, seed), seed)
    arena = Arena(make_lineup(rules, table, {**seats, seat: human}), 1, keeps_moves=True)
    rows, policies = np.zeros(1, np.int64), policy_hashes(arena.lineup)
    arena.deal(rows, np.array([seed], np.int64))
    is_saved = True
    with claimed(record or _fresh_file(rules), RECORD) as path:
        try:
            # Who plays which seat is not told: agents may be seated by their secret roles.
            show(f"{wording.title(rules)}\n\n{wording.brief(rules)}\n\nYou are in seat {seat}. {COMMANDS}")
            arena.play(rows)
        except (Quit, KeyboardInterrupt) as stop:
            # Whoever presses Ctrl-C at once may have just seen that the file would be replaced.
            is_saved = isinstance(stop, Quit) or bool(arena.bot_calls[0, seat]) or not check_kind(path, RECORD)
            print()
        finally:
            played = record_of(arena, 0, 0, policies)
            if is_saved:
                played.save(path)
    if not is_saved:
        say(f"You made no move, so {path} is left as it was.")
        return
    if (game := played.game()).is_over:
        human.tell_news(rules, with_talk(game.events(seat), 0, played.speeches()))
        show(f"\n{wording.ending(game.info())}\nYou {'won' if seat in game.winners else 'lost'}.")
    say(f"Saved {len(played.moves)} moves in {path}. `renegade replay` shows them.")


def _seat_for(place: str | int | None, taken: set[str | int], game: Game, seed: int) -> int:
    if place is None:
        holders = [seat for seat in range(game.players) if seat not in taken][:1]
    elif isinstance(place, int):
        holders = [place]
    else:
        holders = np.flatnonzero(game.rules.roles(game.states)[0] == game.rules.role_number(place)).tolist()
    free = [seat for seat in holders if seat not in taken]
    if not free:
        raise ValueError("--seat gives every seat that you could take to an agent.")
    # At random, since taking the first Outlaw's seat would tell the person that the seats before it hold none.
    return int(np.random.default_rng(seed).choice(free))


def _fresh_file(rules: Ruleset) -> Path:
    stem = f"{rules.name}-{datetime.now():%Y%m%d-%H%M%S}"
    while True:
        with suppress(FileExistsError), (path := Path(f"{stem}.jsonl")).open("x"):
            return path
        stem += "+"

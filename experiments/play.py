"""One game between a person at the terminal and any agents."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from agents.briefing import wording_of
from agents.human import COMMANDS, Human, Quit, show
from agents.names import make_lineup, place_named
from agents.stored import policy_hashes
from experiments.plans import record_of
from experiments.results import checked_destination
from tabletop.arena import Arena
from tabletop.checks import valid_seed
from tabletop.game import Game
from tabletop.ruleset import Ruleset


def play(
    rules: Ruleset, place: str | int | None, table: Any, seats: Mapping[Any, Any], seed: int | None, record: Path | None
) -> None:
    """`place` is the person's seat or role. However the game stops, its record is saved."""
    seed, human, wording = valid_seed(seed), Human(), wording_of(rules)
    taken = {place_named(rules, key) for key in seats}
    seat = _seat_for(None if place is None else place_named(rules, place), taken, Game.deal(rules, seed), seed)
    arena = Arena(make_lineup(rules, table, {**seats, seat: human}), 1, keeps_moves=True)
    path, policies = checked_destination(record or _fresh_name(rules)), policy_hashes(arena.lineup)
    rows = np.zeros(1, np.int64)
    arena.deal(rows, np.array([seed], np.int64))
    try:
        # Who plays which seat is not told: agents may be seated by their secret roles.
        show(f"{wording.title(rules)}\n\n{wording.brief(rules)}\n\nYou are in seat {seat}. {COMMANDS}")
        arena.play(rows)
    except (Quit, KeyboardInterrupt):
        print()
    finally:
        played = record_of(arena, 0, 0, policies)
        played.save(path)
    if (game := played.game()).is_over:
        human.tell_news(rules, game.events(seat))
        show(f"\n{wording.ending(game.info())}\nYou {'won' if seat in game.winners else 'lost'}.")
    print(f"Saved {len(played.moves)} moves in {path}. `renegade replay` shows them.")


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


def _fresh_name(rules: Ruleset) -> Path:
    stem = f"{rules.name}-{datetime.now():%Y%m%d-%H%M%S}"
    while (path := Path(f"{stem}.jsonl")).exists():
        stem += "+"
    return path

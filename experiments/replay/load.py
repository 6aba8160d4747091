"""Game records: from a file, or by playing a game of a match's results again."""

from collections.abc import Iterator, Mapping
from typing import Any

from agents.games import rules_of
from agents.names import place_named, trusted_choice
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import (
    BOT_COLUMNS,
    PathLike,
    match_header,
    released_streams,
    rules_have_changed,
    rules_in,
    scan_rows,
)
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import MAX_SEED, whole_number
from tabletop.inputs.files import user_path
from tabletop.play.game_records import GameRecord, check_length
from tabletop.play.record_reader import read_games


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """Each game of a file in turn, checked move by move."""
    return read_games(user_path(path), rules_of)


def read_record(path: PathLike, game: int | None = None) -> GameRecord:
    """One game of a file, checked move by move: the first, or the one with this number in its match."""
    number = None if game is None else whole_number("game", game, 0, MAX_SEED)
    (record,) = read_games(user_path(path), rules_of, "first" if number is None else number)
    return record


def play_again(
    results: PathLike, game: int | None = None, *, table: Any = None, seats: Mapping[Any, Any] | None = None
) -> GameRecord:
    """Play one game of a results file again from its seed, and check that it gives the same rows.

    game: its number in the match. By default the file's first.
    table, seats: the agents that are neither built in nor policy files, or have moved, as the match was given them.
    """
    head = match_header(results)
    number = _game_number(results, head, game)
    plan = _plan_of(head, number, table, seats or {})
    rows, (record,) = plan.play_and_record(range(number, number + 1))
    stored = scan_rows(results).filter(game=number).collect()
    shared = [name for name in rows.columns if name in stored.columns and name not in ("agent", *BOT_COLUMNS)]
    if differ := [name for name in shared if rows[name].to_list() != stored[name].to_list()]:
        cause = (
            "The rules have changed since."
            if rules_have_changed(head)
            else "An agent has changed, remembers earlier games, or draws on other randomness than turn.rng."
        )
        raise ValueError(f"Game {number} of {results} went otherwise this time, in {', '.join(differ)}. {cause}")
    return record


def check_replayable(results: PathLike, game: int | None) -> None:
    """Refuse a game that is too long for a page before it is played again."""
    number = _game_number(results, match_header(results), game)
    for (moves,) in scan_rows(results).filter(game=number).select("decisions").head(1).collect().rows():
        check_length(number, moves)


def _game_number(results: PathLike, head: Json, game: int | None) -> int:
    first, last = head["first_game"], head["end_game"] - 1
    return whole_number(f"A game of {results}", first if game is None else game, first, last)


def _plan_of(head: Json, game: int, table: Any, seats: Mapping[Any, Any]) -> Plan:
    rules = rules_in(head)
    chosen = {place_named(rules, place): agent for place, agent in seats.items()}
    for place, name in head["seats"].items():
        if place_named(rules, place) not in chosen:
            chosen[place_named(rules, place)] = _stored(name, rules, f"--seat {place}=AGENT, or seats=")
    table = _stored(head["table"], rules, "--table AGENT, or table=") if table is None else table
    is_released = any(game in range(*games) for games in released_streams(head))
    match = head["env_id"], head["options"], head.get("positions"), table, chosen, head["games"], head["seed"]
    return Plan.of(*match, released_streams=is_released)


def _stored(name: str, rules: Ruleset, how: str) -> str:
    choice = trusted_choice(name, rules)
    if choice is None:
        raise ValueError(
            f"The match's agent {name!r} is neither built in nor a policy on this machine, and code that a file names "
            f"is never run. Give the agent yourself, with {how} in Python."
        )
    return choice

"""Game records: from a file, or by playing a game of a match's results again."""

from collections.abc import Iterator, Mapping
from typing import Any

from agents.games import rules_of
from agents.names import stored_spec
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import play_and_record
from experiments.evaluation.results import PathLike, match_header, rules_have_changed, rules_in, scan_rows
from experiments.evaluation.upgrading import BOT_COLUMNS
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import MAX_SEED, whole_number
from tabletop.inputs.files import user_path
from tabletop.play.game_records import GameRecord, check_length
from tabletop.play.places import place_named
from tabletop.play.record_reader import read_games


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """Each game of a record file in turn, checked move by move."""
    return read_games(user_path(path), rules_of)


def read_record(path: PathLike, game: int | None = None) -> GameRecord:
    """One game of a record file, checked move by move.

    Args:
        path: The JSON Lines file.
        game: The game's number in its match. By default it is the file's first game.
    """
    number = None if game is None else whole_number("game", game, 0, MAX_SEED)
    (record,) = read_games(user_path(path), rules_of, "first" if number is None else number)
    return record


def play_again(
    results: PathLike, game: int | None = None, *, table: Any = None, seats: Mapping[Any, Any] | None = None
) -> GameRecord:
    """Play one game of a results file again from its seed, and check that it gives the same rows.

    Args:
        results: The Parquet file of a match.
        game: The game's number in the match. By default it is the file's first game.
        table: The match's `table`. It is needed only if that agent is neither built in nor a policy file, or has moved.
        seats: The match's `seats`, which are needed in the same cases.

    Raises:
        ValueError: If the game goes differently this time.
    """
    header = match_header(results)
    number = _game_number(results, header, game)
    plan = _plan_of(header, number, table, seats or {})
    game_in_series = number % plan.series_length  # its agents may have learned from the earlier games
    start = number - game_in_series
    rows, records = play_and_record(plan, range(start, start + plan.series_length))
    rows = rows.filter(game=number)

    stored = scan_rows(results).filter(game=number).collect()
    compared = [
        name for name in rows.columns if name in stored.columns and name not in ("agent", "member", *BOT_COLUMNS)
    ]
    differing = [name for name in compared if rows[name].to_list() != stored[name].to_list()]
    if differing:
        if rules_have_changed(header):
            cause = "The rules have changed since."
        else:
            cause = "An agent has changed, remembers earlier games, or uses randomness other than turn.rng."
        raise ValueError(
            f"Game {number} of {results} did not replay identically: it differs in {', '.join(differing)}. {cause}"
        )
    return records[game_in_series]


def check_replayable(results: PathLike, game: int | None) -> None:
    """Refuse a game that is too long for a page, before it is played again."""
    number = _game_number(results, match_header(results), game)
    lengths = scan_rows(results).filter(game=number).select("decisions").collect()["decisions"]
    if len(lengths):
        check_length(number, lengths[0])


def _game_number(results: PathLike, header: Json, game: int | None) -> int:
    first = header["first_game"]
    last = header["end_game"] - 1
    return whole_number(f"A game of {results}", first if game is None else game, first, last)


def _plan_of(header: Json, game: int, table: Any, seats: Mapping[Any, Any]) -> Plan:
    """The stored match, with the given agents in place of its own."""
    rules = rules_in(header)
    given = {place_named(rules, place): agent for place, agent in seats.items()}
    by_place = {}  # in the match's own order, which numbers the agents that share a name
    for stored_place, name in header["seats"].items():
        place = place_named(rules, stored_place)
        if place in given:
            by_place[place] = given[place]
        else:
            by_place[place] = _stored_agent(name, rules, f"--seat {stored_place}=AGENT, or seats=")
    if table is None:
        table = _stored_agent(header["table"], rules, "--table AGENT, or table=")
    return Plan.of(
        header["env_id"],
        header["options"],
        header.get("positions"),
        table,
        by_place | given,
        header["games"],
        header["seed"],
        series=header.get("series"),
        legacy_bot_rng=any(start <= game < stop for start, stop in header["released_streams"]),
    )


def _stored_agent(name: str, rules: Ruleset, how_to_give_it: str) -> str:
    spec = stored_spec(name, rules)
    if spec is None:
        raise ValueError(
            f"The match's agent {name!r} is neither built in nor a policy on this machine, and code that a file names "
            f"is never run. Give the agent yourself, with {how_to_give_it} in Python."
        )
    return spec.name

"""From a table of an arena to the record of its game."""

from collections.abc import Mapping

from tabletop.core.ruleset import Json
from tabletop.play.arena import Arena
from tabletop.play.game_records import GameRecord
from tabletop.play.remarks import LONGEST_REPLY
from tabletop.sim.game import game_at


def record_of(
    arena: Arena,
    row: int,
    *,
    policies: Mapping[str, str],
    number: int = 0,
    position: Json | None = None,
    series_length: int | None = None,
    people: Mapping[int, str] | None = None,
) -> GameRecord:
    """The game at one table of an arena that keeps moves.

    Args:
        arena: Where it was played.
        row: Its table.
        policies: Maps each learned agent's name to the hash of its policy.
        number: The game's number in its match.
        position: The position that it started from, if it was not dealt.
        series_length: The number of games in each series of its match, if that has series.
        people: Names the seats that none of the lineup's agents took.
    """
    tables = arena.tables
    people = people or {}
    names = [people[seat] if seat in people else tables.name_at(row, seat) for seat in range(tables.rules.players)]
    game = game_at(tables.rules, tables.states, row)
    remarks = arena.remarks(row)
    return GameRecord(
        rules=tables.rules,
        seed=int(tables.seeds[row]),
        agents=names,
        moves=tables.moves(row),
        outcome=game.outcome,
        winners=game.winners,
        number=number,
        policies=policies,
        position=position,
        talk={remark.step: remark.words for remark in remarks if remark.words},
        replies={remark.step: remark.calls[-1].reply[-LONGEST_REPLY:] for remark in remarks if remark.calls},
        fallbacks=frozenset(remark.step for remark in remarks if remark.is_fallback),
        series=None if series_length is None else number // series_length,
        game_in_series=None if series_length is None else number % series_length,
        drawn_seats=tables.drawn_seats(row),
    )

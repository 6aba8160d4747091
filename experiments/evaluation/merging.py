"""Shards: equal ranges of one match's games, which are played apart and then merged."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from experiments.evaluation.results import RESULTS, PathLike, differences, join_files, match_header
from experiments.evaluation.upgrading import has_only_released_hashes
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import number_in
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import claimed


class _Shard(NamedTuple):
    path: Path
    header: Json

    @property
    def games(self) -> range:
        return range(self.header["first_game"], self.header["end_game"])


def shard_range(shard: str | None, games: int, series_length: int = 1) -> range:
    """The games of shard "I/N". Job arrays count from 0 or from 1, so shard N/N is the same as 0/N."""
    if shard is None:
        return range(games)
    units = games // series_length  # no series is cut apart
    index_text, _, count_text = str(shard).partition("/")
    index = number_in(index_text)
    count = number_in(count_text)
    if not (isinstance(index, int) and isinstance(count, int) and 0 <= index <= count and 1 <= count <= units):
        raise ValueError(
            f"A shard is I/N, with I from 0 to N and N from 1 to the number of games or series; not {shard!r}."
        )
    index %= count
    return range(units * index // count * series_length, units * (index + 1) // count * series_length)


def merge_results(shards: Sequence[PathLike], out: PathLike) -> Json:
    """Join all the shards of one match into the file that an unsharded run would have written.

    Args:
        shards: Their files, in any order.
        out: The Parquet file to write.

    Returns:
        The header of the whole match.

    Raises:
        ValueError: If a shard is missing, is given twice, or is from another match.
    """
    if not shards:
        raise ValueError("There are no shards to merge.")
    found = [_Shard(user_path(path), match_header(path)) for path in shards]
    found.sort(key=lambda shard: shard.games.start)
    # A header of a later release says more, so one of those stands for the match if there is any.
    reference = min(found, key=lambda shard: has_only_released_hashes(shard.header))
    _check_same_match(found, reference)
    _check_complete(found, reference.header["games"])

    whole = reference.header | {
        "first_game": 0,
        "end_game": reference.header["games"],
        "released_streams": [games for shard in found for games in shard.header["released_streams"]],
    }
    with claimed(out, RESULTS) as file:
        join_files(file, [shard.path for shard in found], whole)
    return whole


def _check_same_match(shards: Sequence[_Shard], reference: _Shard) -> None:
    for shard in shards:
        if differing := differences(reference.header, shard.header):
            raise ValueError(
                f"{shard.path} and {reference.path} are from different matches: they differ in {', '.join(differing)}."
            )


def _check_complete(shards: Sequence[_Shard], games: int) -> None:
    for earlier, later in pairwise(shards):
        if later.games.start < earlier.games.stop:
            raise ValueError(f"{earlier.path} and {later.path} both hold game {later.games.start}.")
    ends = [0, *(shard.games.stop for shard in shards)]
    starts = [*(shard.games.start for shard in shards), games]
    for end, next_start in zip(ends, starts, strict=True):
        if end < next_start:
            raise ValueError(f"A shard is missing: no file holds games {end} to {next_start - 1}.")
